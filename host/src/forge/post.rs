//! Posting a review. Whatever goes wrong here, the review and its exit code stand.

use std::collections::HashSet;

use brainstorm_core::flow::review::{ReviewFinding, ReviewResult, identity};

use super::api::Refusal;
use super::{
    Comment, Discussion, Forge, Inline, Kind, PullRequest, github, gitlab, state, writing,
};
use crate::text::count;

/// In one run. More would bury the reader, and reach the forge's rate limit.
const MOST_INLINE: usize = 30;

impl Forge {
    /// Returns what the user should know. After an error, there is no summary.
    pub async fn post(
        &self,
        request: &PullRequest,
        review: &ReviewResult,
    ) -> anyhow::Result<Vec<String>> {
        let mut remarks = Vec::new();
        // Another run may have posted while the models worked.
        let discussion = self.discussion().await?;
        let mut posted = discussion.findings(review);
        let new = review.findings.iter().filter(|it| it.lead && !posted.contains(&it.id));
        let inlines: Vec<_> =
            new.clone().filter_map(|it| self.inline(it)).take(MOST_INLINE).collect();
        let wanted: Vec<_> = new.map(|it| &it.id).collect();
        if self.pull_request().await.is_ok_and(|now| now.head != request.head) {
            remarks.push("The pull request has been pushed to since this review began, so no line was commented on".into());
        } else if let Err(error) = self.post_inlines(request, review, &inlines, &mut posted).await {
            remarks.push(format!("A comment on a line was refused: {error:#}"));
        }
        let unplaced = wanted.iter().filter(|id| !posted.contains(**id)).count();
        remarks.extend((unplaced > 0).then(|| {
            format!(
                "{} could not go on a line of the diff, and can be read in the summary",
                count(unplaced, "finding")
            )
        }));

        let state = self.secret.as_ref().map(|secret| state::seal(review, secret, &self.scope()));
        let body = writing::summary(review, &posted, &remarks, state);
        let old = discussion
            .comments
            .iter()
            .rfind(|it| !it.is_inline && discussion.is_ours(it) && writing::is_summary(&it.body));
        match self.write_summary(old, &body).await {
            // It was deleted meanwhile, or is another bot's.
            Err(error) if old.is_some() && is_refused(&error, &[403, 404]) => {
                self.write_summary(None, &body).await?
            }
            written => written?,
        }
        Ok(remarks)
    }

    async fn write_summary(&self, old: Option<&Comment>, body: &str) -> anyhow::Result<()> {
        match self.kind {
            Kind::GitHub => github::write_summary(self, old, body).await,
            Kind::GitLab => gitlab::write_summary(self, old, body).await,
        }
    }

    /// `posted` gains those that arrived.
    async fn post_inlines(
        &self,
        request: &PullRequest,
        review: &ReviewResult,
        inlines: &[Inline],
        posted: &mut HashSet<String>,
    ) -> anyhow::Result<()> {
        if self.kind == Kind::GitHub && !inlines.is_empty() {
            match github::post_together(self, request, inlines).await {
                Ok(()) => posted.extend(inlines.iter().map(|it| it.finding.clone())),
                Err(error) if is_refused(&error, &[401, 403, 404, 429]) => return Err(error),
                // One bad line fails a whole review, and a review that failed may have been saved.
                Err(_) => posted.extend(self.discussion().await?.findings(review)),
            }
        }
        let mut outcome = Ok(());
        for inline in inlines {
            let sent = match self.kind {
                _ if posted.contains(&inline.finding) => continue,
                Kind::GitHub => github::post_inline(self, request, inline).await,
                Kind::GitLab => gitlab::post_inline(self, request, inline).await,
            };
            match sent {
                Ok(()) => _ = posted.insert(inline.finding.clone()),
                Err(error) if is_refused(&error, &[400, 422]) => outcome = Err(error),
                Err(error) => return Err(error),
            }
        }
        outcome
    }

    /// None unless the pull request's diff shows that very line: forges take no other.
    fn inline(&self, finding: &ReviewFinding) -> Option<Inline> {
        let position = finding.position.as_ref()?;
        let path = finding.file.clone()?;
        Some(Inline {
            finding: finding.id.clone(),
            old_path: position.old_file.clone().unwrap_or_else(|| path.clone()),
            path,
            new_line: (!position.removed).then_some(position.new_line),
            old_line: position.old_line,
            body: writing::comment(
                finding,
                (!position.removed).then_some(&finding.code),
                self.kind,
            ),
        })
    }

    /// Whether the job's log can mark lines where no comment can.
    pub fn has_annotations(&self) -> bool {
        self.kind == Kind::GitHub
    }
}

impl Discussion {
    /// The ids of those of the review's findings that we have commented on, perhaps in other words.
    fn findings(&self, review: &ReviewResult) -> HashSet<String> {
        let ours = self.comments.iter().filter(|it| self.is_ours(it));
        let marked = ours.filter_map(|it| writing::finding_in(&it.body));
        let about = |id| {
            let findings = || review.findings.iter();
            findings()
                .find(|it| it.id == id)
                .or_else(|| findings().find(|it| identity::is_about(id, it)))
        };
        marked.filter_map(about).map(|finding| finding.id.clone()).collect()
    }
}

fn is_refused(error: &anyhow::Error, statuses: &[u16]) -> bool {
    error.downcast_ref().is_some_and(|Refusal(status, ..)| statuses.contains(&status.as_u16()))
}

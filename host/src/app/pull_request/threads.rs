//! Brings a pull request's threads up to date: it opens one for each leading finding, posts an
//! answer under each command or reply, and marks each finding that has ended.

use std::cell::RefCell;
use std::collections::HashSet;

use brainstorm_core::flow::review::{ReviewFinding, ReviewResult};

use super::discussion::Discussion;
use super::inbox;
use super::page::Page;
use crate::comments::Suggestions;
use crate::comments::answer::CommandAnswer;
use crate::comments::state::ActivityRecord;
use crate::comments::thread::{self, ThreadOutcome};
use crate::forge::{Comment, CommentLine, LineComment, Result};

/// The most threads for one commit. More would bury the reader, and reach the forge's rate limit.
const MOST_THREADS: usize = 30;
/// The HTTP statuses with which a forge refuses a line that it can't find in its diff.
const BAD_LINE: &[u16] = &[400, 422];

impl Page<'_> {
    /// Opens the missing threads, posts the unsent answers, and marks the findings that have ended.
    /// All three steps are tried even if one fails, and the first failure is returned.
    pub async fn update_threads(
        &self,
        review: &ReviewResult,
        record: &ActivityRecord,
        suggestions: &Suggestions<'_>,
    ) -> Result<()> {
        let opened = self.open_threads(review, suggestions).await;
        let answered = self
            .with_discussion(async |discussion| self.post_answers(discussion, &record.unsent).await)
            .await;
        let closed = self.with_discussion(async |discussion| {
            self.remove_duplicates(discussion).await;
            self.mark_outcomes(discussion, review, record).await
        });
        opened.and(answered).and(closed.await)
    }

    /// Opens a thread for each leading finding that is on a line of the diff and has none yet. They
    /// are posted as one batch, or one by one if the forge refuses a line.
    async fn open_threads(
        &self,
        review: &ReviewResult,
        suggestions: &Suggestions<'_>,
    ) -> Result<()> {
        let refused = RefCell::new(HashSet::new());
        let missing = |discussion: &Discussion| {
            let threads = discussion.threads(review.findings.iter());
            let placed = review.leading().into_iter().filter(|finding| finding.position.is_some());
            let missing =
                placed.take(MOST_THREADS).filter(|finding| !threads.contains_key(&finding.id));
            Vec::from_iter(missing.filter(|finding| !refused.borrow().contains(&finding.id)))
        };

        let together = self.with_discussion(async |discussion| {
            let comments = missing(discussion)
                .into_iter()
                .filter_map(|finding| line_comment(finding, suggestions));
            match &Vec::from_iter(comments)[..] {
                [] => Ok(()),
                comments => self.forge.comment_on_lines(&self.request, comments).await,
            }
        });
        match together.await {
            // One bad line fails them all, and the forge does not say which it was.
            Err(failure) if failure.has_status(BAD_LINE) => {}
            posted => return posted,
        }

        self.with_discussion(async |discussion| {
            for finding in missing(discussion) {
                let Some(comment) = line_comment(finding, suggestions) else { continue };
                match self.forge.comment_on_line(&self.request, &comment).await {
                    Err(failure) if failure.has_status(BAD_LINE) => {
                        refused.borrow_mut().insert(finding.id.clone());
                        self.warn(format!(
                            "A comment on a line was refused, so it is in the summary: {failure}."
                        ));
                    }
                    posted => posted?,
                }
            }
            Ok(())
        })
        .await
    }

    /// Posts each of `answers` that is not on the page yet, under the comment that it answers. An
    /// answer whose comment has been deleted is dropped.
    pub async fn post_answers(
        &self,
        discussion: &Discussion,
        answers: &[CommandAnswer],
    ) -> Result<()> {
        let answered = discussion.answered();
        let messages = inbox::command_comments(discussion);
        for answer in answers {
            if answer.keys.iter().any(|key| answered.contains(key)) {
                continue;
            }
            let Some(message) = messages.iter().find(|message| answer.keys.contains(&message.key))
            else {
                continue;
            };
            let body = answer.body(message.finding_id.as_deref());
            match &message.comment.thread {
                Some(thread) => self.forge.reply(thread, &body).await?,
                None => self.forge.comment(&body).await?,
            }
        }
        Ok(())
    }

    /// Updates the first comment of each of our threads with what has become of its finding. A
    /// thread whose finding is unknown is left alone.
    async fn mark_outcomes(
        &self,
        discussion: &Discussion,
        review: &ReviewResult,
        record: &ActivityRecord,
    ) -> Result<()> {
        let findings = review.findings.iter().chain(&review.basis.ended);
        for (id, comment) in discussion.first_comments() {
            let fixed = record.fixed.iter().find(|fixed| fixed.id == id);
            let outcome = match (discussion.finding_for(&id, findings.clone()), fixed) {
                (Some(finding), _) => ThreadOutcome::for_finding(finding, &comment.body),
                (None, Some(fixed)) => Some(ThreadOutcome::Fixed(fixed.commit.clone())),
                (None, None) => continue,
            };
            self.mark(comment, outcome.as_ref()).await?;
        }
        Ok(())
    }

    /// Writes `outcome` above a thread's first comment, or removes it for None, and resolves or
    /// reopens the thread to match. Nothing is done if the text would stay the same, so a person
    /// can overrule us by resolving or reopening.
    async fn mark(&self, comment: &Comment, outcome: Option<&ThreadOutcome>) -> Result<()> {
        let body = thread::with_outcome(&comment.body, outcome);
        if body.lines().eq(comment.body.lines()) {
            return Ok(());
        }
        if let Some(thread) = &comment.thread {
            match self
                .forge
                .set_resolved(thread, outcome.is_some_and(ThreadOutcome::resolves))
                .await
            {
                Err(failure) if failure.is_final() => {
                    self.warn(format!("Threads are not resolved or reopened: {failure}."))
                }
                resolved => resolved?,
            }
        }
        match self.forge.edit(comment, &body).await {
            // The comment was deleted in the meantime, or is another bot's.
            Err(failure) if failure.has_status(&[403, 404]) => Ok(()),
            edited => edited,
        }
    }

    /// Deletes the comments that two concurrent jobs have both posted. A failure is only a warning.
    async fn remove_duplicates(&self, discussion: &Discussion) {
        for copy in discussion.duplicates() {
            match self.forge.delete(copy).await {
                Err(failure) if !failure.has_status(&[404]) => self
                    .warn(format!("A second copy of a comment could not be deleted: {failure}.")),
                _ => {}
            }
        }
    }
}

/// Returns the comment that opens a thread on `finding`. None unless the pull request's diff shows
/// the finding's line, since forges accept no other.
fn line_comment(finding: &ReviewFinding, suggestions: &Suggestions) -> Option<LineComment> {
    let position = finding.position.as_ref()?;
    let path = finding.file.clone()?;
    Some(LineComment {
        old_path: position.old_file.clone().unwrap_or_else(|| path.clone()),
        line: CommentLine {
            path,
            old: position.old_line,
            new: (!position.removed).then_some(position.new_line),
        },
        body: thread::first_comment(finding, suggestions),
    })
}

//! Brings the threads up to date: one for each leading finding, an answer under each command or
//! reply, and a mark on each finding that has ended.

use std::cell::RefCell;
use std::collections::HashSet;

use brainstorm_core::flow::review::{ReviewFinding, ReviewResult};

use super::discussion::Discussion;
use super::inbox;
use super::page::Page;
use crate::comments::Suggestions;
use crate::comments::answer::Answer;
use crate::comments::state::Record;
use crate::comments::thread::{self, Outcome};
use crate::forge::{Comment, Line, LineComment, Result};

/// For one commit. More would bury the reader, and reach the forge's rate limit.
const MOST_THREADS: usize = 30;
/// How a forge refuses a line that it can't find in its diff.
const BAD_LINE: &[u16] = &[400, 422];

impl Page<'_> {
    /// Each part is tried, whatever becomes of the others.
    pub async fn update_threads(
        &self,
        review: &ReviewResult,
        record: &Record,
        suggestions: &Suggestions<'_>,
    ) -> Result<()> {
        let opened = self.open_threads(review, suggestions).await;
        let answered =
            self.with_discussion(async |it| self.post_answers(it, &record.unsent).await).await;
        let closed = self.with_discussion(async |discussion| {
            self.remove_copies(discussion).await;
            self.mark_outcomes(discussion, review, record).await
        });
        opened.and(answered).and(closed.await)
    }

    async fn open_threads(
        &self,
        review: &ReviewResult,
        suggestions: &Suggestions<'_>,
    ) -> Result<()> {
        let refused = RefCell::new(HashSet::new());
        let missing = |discussion: &Discussion| {
            let threads = discussion.threads(review.findings.iter());
            let placed = review.leading().into_iter().filter(|it| it.position.is_some());
            let missing = placed.take(MOST_THREADS).filter(|it| !threads.contains_key(&it.id));
            Vec::from_iter(missing.filter(|it| !refused.borrow().contains(&it.id)))
        };
        let together = self.with_discussion(async |discussion| {
            let comments =
                missing(discussion).into_iter().filter_map(|it| line_comment(it, suggestions));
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

    /// An answer whose comment has been deleted is dropped.
    pub async fn post_answers(&self, discussion: &Discussion, answers: &[Answer]) -> Result<()> {
        let answered = discussion.answered();
        let messages = inbox::messages(discussion);
        for answer in answers.iter().filter(|it| !it.keys.iter().any(|key| answered.contains(key)))
        {
            let Some(message) = messages.iter().find(|it| answer.keys.contains(&it.key)) else {
                continue;
            };
            let body = answer.body(message.subject.as_deref());
            match &message.comment.thread {
                Some(thread) => self.forge.reply(thread, &body).await?,
                None => self.forge.comment(&body).await?,
            }
        }
        Ok(())
    }

    async fn mark_outcomes(
        &self,
        discussion: &Discussion,
        review: &ReviewResult,
        record: &Record,
    ) -> Result<()> {
        let findings = review.findings.iter().chain(&review.basis.ended);
        for (id, comment) in discussion.first_comments() {
            let fixed = record.fixed.iter().find(|fixed| fixed.id == id);
            let outcome = match (discussion.finding_for(&id, findings.clone()), fixed) {
                (Some(finding), _) => Outcome::of(finding, &comment.body),
                (None, Some(fixed)) => Some(Outcome::Fixed(fixed.commit.clone())),
                (None, None) => continue,
            };
            self.mark(comment, outcome.as_ref()).await?;
        }
        Ok(())
    }

    /// A thread is resolved or reopened only when its mark changes, so that a person can overrule us.
    async fn mark(&self, comment: &Comment, outcome: Option<&Outcome>) -> Result<()> {
        let body = thread::with_outcome(&comment.body, outcome);
        if body.lines().eq(comment.body.lines()) {
            return Ok(());
        }
        if let Some(thread) = &comment.thread {
            match self.forge.set_resolved(thread, outcome.is_some_and(Outcome::resolves)).await {
                Err(failure) if failure.is_final() => {
                    self.warn(format!("Threads are not resolved or reopened: {failure}."))
                }
                resolved => resolved?,
            }
        }
        match self.forge.edit(comment, &body).await {
            // It was deleted meanwhile, or is another bot's.
            Err(failure) if failure.has_status(&[403, 404]) => Ok(()),
            edited => edited,
        }
    }

    async fn remove_copies(&self, discussion: &Discussion) {
        for copy in discussion.copies() {
            match self.forge.delete(copy).await {
                Err(failure) if !failure.has_status(&[404]) => self
                    .warn(format!("A second copy of a comment could not be deleted: {failure}.")),
                _ => {}
            }
        }
    }
}

/// None unless the pull request's diff shows that very line, since forges take no other.
fn line_comment(finding: &ReviewFinding, suggestions: &Suggestions) -> Option<LineComment> {
    let position = finding.position.as_ref()?;
    let path = finding.file.clone()?;
    Some(LineComment {
        old_path: position.old_file.clone().unwrap_or_else(|| path.clone()),
        line: Line {
            path,
            old: position.old_line,
            new: (!position.removed).then_some(position.new_line),
        },
        body: thread::first_comment(finding, suggestions),
    })
}

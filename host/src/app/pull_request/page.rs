//! Keeps a pull request's summary comment and its commit status up to date.
//!
//! Every write starts from a fresh reading of the page, so that it can be retried, and so that a
//! job for an older commit never overwrites a newer commit's result.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;

use brainstorm_core::flow::review::ReviewResult;
use indexmap::IndexSet;

use super::discussion::Discussion;
use super::history::PageHistory;
use super::inbox::Inbox;
use crate::comments::answer::{self, CommandAnswer};
use crate::comments::command::CommentCommand;
use crate::comments::marker::{PullRequestRevision, ReviewStage};
use crate::comments::state::{ActivityRecord, Signer};
use crate::comments::summary::{self, Handover, Notice};
use crate::comments::{Suggestions, short_commit};
use crate::forge::{CommitStatus, Forge, ForgeUser, PullRequest, Result, StatusState};
use crate::text::shorten;

/// The limit on a commit status's description. GitHub takes at most 140 characters.
const LONGEST_STATUS: usize = 135;

/// One job's access to a pull request's comments and commit status.
pub struct Page<'a> {
    pub forge: &'a dyn Forge,
    /// The pull request as it was when this job began.
    pub request: PullRequest,
    signer: Option<&'a Signer>,
    sets_status: bool,
    /// Caches the name that we post under, which is None for a job's token.
    account: OnceCell<Option<String>>,
    /// Caches whether each user has write access, by name.
    rights: RefCell<HashMap<String, bool>>,
    /// Sentences for both the summary and the job's log.
    notes: RefCell<IndexSet<String>>,
    /// Sentences for the job's log only.
    warnings: RefCell<IndexSet<String>>,
    /// The newer pull request, if a push arrived while we wrote the summary.
    overtaken_by: RefCell<Option<PullRequest>>,
    /// True if the same commit now has another target branch, so that this job must not set its
    /// status.
    is_retargeted: Cell<bool>,
}

/// A summary's text, and what it hands on to the next job.
struct SummaryDraft {
    body: String,
    handover: Handover,
}

impl<'a> Page<'a> {
    pub fn new(
        forge: &'a dyn Forge,
        request: PullRequest,
        signer: Option<&'a Signer>,
        sets_status: bool,
    ) -> Self {
        Self {
            forge,
            request,
            signer,
            sets_status,
            account: OnceCell::new(),
            rights: RefCell::default(),
            notes: RefCell::default(),
            warnings: RefCell::default(),
            overtaken_by: RefCell::default(),
            is_retargeted: Cell::default(),
        }
    }

    pub fn revision(&self) -> PullRequestRevision<'_> {
        revision_of(&self.request)
    }

    /// Adds a sentence for both the summary and the job's log.
    pub fn note(&self, sentence: String) {
        self.notes.borrow_mut().insert(sentence);
    }

    /// Adds a sentence for the job's log only.
    pub fn warn(&self, sentence: String) {
        self.warnings.borrow_mut().insert(sentence);
    }

    /// Returns the notes and then the warnings, for the job's log.
    pub fn warnings(&self) -> Vec<String> {
        self.notes.borrow().iter().chain(&*self.warnings.borrow()).cloned().collect()
    }

    /// Takes the newer pull request, if a push arrived during one of our writes. A second call
    /// returns None.
    pub fn overtaken_by(&self) -> Option<PullRequest> {
        self.overtaken_by.take()
    }

    /// Fetches all the comments. Those with our markers are trusted if their author has write
    /// access.
    pub async fn discussion(&self) -> Result<Discussion> {
        let account = match self.account.get() {
            Some(account) => account,
            None => {
                let account = self.forge.account().await?;
                self.account.get_or_init(|| account)
            }
        };
        let mut discussion = Discussion::new(self.forge.comments().await?, account.clone());
        for user in discussion.untrusted_marker_authors() {
            if self.may_write(&user).await? {
                discussion.add_colleague(user);
            }
        }
        Ok(discussion)
    }

    /// Returns true if this job has the secret with which to sign the state that it posts.
    pub fn signs_state(&self) -> bool {
        self.signer.is_some()
    }

    /// Reads what `discussion` records of earlier reviews, and checks the state's signature.
    pub fn history(&self, discussion: &Discussion) -> PageHistory {
        PageHistory::read(discussion, self.signer)
    }

    /// Returns whether `user` has write access, and caches the answer. It is false if the forge
    /// refuses to say. A temporary failure is an error.
    pub async fn may_write(&self, user: &ForgeUser) -> Result<bool> {
        if let Some(known) = self.rights.borrow().get(&user.name) {
            return Ok(*known);
        }
        let name = &user.name;
        let may_write = match self.forge.may_write(user).await {
            Err(failure) if failure.is_final() => {
                self.note(format!("No comment counts unless its author's write access can be confirmed, and {failure}."));
                false
            }
            answer => answer?,
        };
        if !may_write {
            self.warn(format!(
                "Comments by {name} do not count: no write access could be confirmed."
            ));
        }
        self.rights.borrow_mut().insert(name.clone(), may_write);
        Ok(may_write)
    }

    /// Fetches the pull request again, and returns it if its head commit or its target branch has
    /// changed since this job began.
    pub async fn newer_request(&self) -> Result<Option<PullRequest>> {
        let now = self.forge.pull_request().await?;
        let has_changed = now.head != self.request.head || now.target != self.request.target;
        Ok(has_changed.then_some(now))
    }

    /// Runs `step` on a fresh reading of the comments.
    ///
    /// If `step` can't tell whether a comment that it posted has arrived, it is retried on a new
    /// reading, in which it finds the comment or posts it again.
    pub async fn with_discussion<T>(
        &self,
        step: impl AsyncFn(&Discussion) -> Result<T>,
    ) -> Result<T> {
        let mut retries = 0;
        loop {
            let done = step(&self.discussion().await?).await;
            match done.as_ref().err().and_then(|failure| failure.wait_to_resend(retries)) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => return done,
            }
            retries += 1;
        }
    }

    /// Writes a summary and a status that say that there is no verdict yet, or why there is none.
    /// After a final notice, it also answers the pending `brainstorm review` comments.
    ///
    /// A job that fails leaves in place a verdict that another job has reached on the same commit.
    /// `expects_verdict` says whether to assume such a verdict if the page can't be read.
    pub async fn give_notice(&self, notice: &Notice, expects_verdict: bool) -> Result<()> {
        let has_failed = matches!(notice, Notice::NotReviewed(_));
        let has_verdict = Cell::new(expects_verdict);
        let written = self.write_summary(|discussion| {
            let stage = discussion.stage(self.revision());
            has_verdict.set(stage.is_some_and(ReviewStage::is_verdict));
            let handover = self.history(discussion).handover();
            let threads = discussion.threads(handover.blockers.iter());
            let body = match discussion.summary() {
                Some(summary) if has_failed && has_verdict.get() => summary.body.clone(),
                _ => notice.summary(self.revision(), &handover, &threads),
            };
            SummaryDraft { body, handover }
        });
        let written = written.await;
        if !(has_failed && has_verdict.get()) {
            self.set_status(notice.stage(), &notice.status_description()).await;
        }
        written?;

        match notice {
            Notice::Reviewing | Notice::Waiting(_) => Ok(()),
            Notice::Empty | Notice::NotReviewed(_) => {
                let inbox = Inbox::collect(&self.discussion().await?, self).await?;
                self.answer_requests_for_review(
                    &inbox,
                    &answer::refusal(&notice.status_description()),
                )
                .await
            }
        }
    }

    /// Answers each pending `brainstorm review` comment with `text`. Left unanswered, such a
    /// comment would count as a request to review a later push.
    pub async fn answer_requests_for_review(&self, inbox: &Inbox, text: &str) -> Result<()> {
        let asked =
            inbox.pending.iter().filter(|message| message.command == CommentCommand::Review);
        let answer =
            |key: &String| CommandAnswer { keys: vec![key.clone()], text: text.to_owned() };
        let answers = Vec::from_iter(asked.map(|message| answer(&message.key)));
        if answers.is_empty() {
            return Ok(());
        }
        self.with_discussion(async |discussion| self.post_answers(discussion, &answers).await).await
    }

    /// Posts a finished review: the summary, the threads and the commit status. If the pull request
    /// has been pushed to, no thread is touched.
    ///
    /// The summary goes first, so that the next job can finish the rest without asking any model.
    /// It is written again at the end, with links to the new threads.
    pub async fn publish(
        &self,
        review: &ReviewResult,
        record: &ActivityRecord,
        suggestions: &Suggestions<'_>,
    ) -> Result<()> {
        let draft = |discussion: &Discussion| self.draft(review, record, discussion);
        let is_newest = self.write_summary(draft).await;
        let mut on_threads = Ok(());
        if matches!(is_newest, Ok(true)) {
            on_threads = self.update_threads(review, record, suggestions).await;
        }
        self.set_status(summary::stage(review.verdict), &summary::status_description(review)).await;
        if is_newest? {
            self.write_summary(draft).await?;
        }
        on_threads
    }

    /// Renders the summary of `review`, with its signed state. Answers that `discussion` already
    /// shows are dropped from that state.
    fn draft(
        &self,
        review: &ReviewResult,
        record: &ActivityRecord,
        discussion: &Discussion,
    ) -> SummaryDraft {
        let answered = discussion.answered();
        let mut record = record.clone();
        record.unsent.retain(|answer| !answer.keys.iter().any(|key| answered.contains(key)));
        let handover = Handover::new(review, &record, self.signer);
        if self.signer.is_some() && handover.state_line.is_none() {
            self.note(
                "This review is too large to store in the summary comment, so the next one reads \
                 the whole change."
                    .into(),
            );
        }
        let threads = discussion.threads(review.findings.iter());
        let notes = Vec::from_iter(self.notes.borrow().iter().cloned());
        let body = summary::render(self.revision(), review, &record, &handover, &threads, &notes);
        SummaryDraft { body, handover }
    }

    /// Writes the summary that `draft` renders from the current comments, unless it is already
    /// there.
    ///
    /// Returns false if the pull request has been pushed to or retargeted, before or during the
    /// write. The summary is then made to say that the newer commit awaits its review.
    async fn write_summary(&self, draft: impl Fn(&Discussion) -> SummaryDraft) -> Result<bool> {
        self.with_discussion(async |discussion| {
            let SummaryDraft { body, handover } = draft(discussion);
            if let Some(newer) = self.newer_request().await? {
                return self.show_waiting(&newer, discussion, &handover).await.map(|()| false);
            }
            if discussion.summary().is_some_and(|summary| summary.body.trim_end() == body) {
                return Ok(true);
            }

            self.put_summary(discussion, &body).await?;
            let Some(newer) = self.newer_request().await? else { return Ok(true) };
            self.overtaken_by.replace(Some(newer.clone()));
            self.show_waiting(&newer, &self.discussion().await?, &handover).await.map(|()| false)
        })
        .await
    }

    /// Makes the summary say that the `newer` revision awaits its review, unless that revision's
    /// own job has already written one.
    async fn show_waiting(
        &self,
        newer: &PullRequest,
        discussion: &Discussion,
        handover: &Handover,
    ) -> Result<()> {
        let reviewed = short_commit(&self.request.head);
        let why = format!(
            "The pull request has been pushed to or retargeted since the review of {reviewed} began."
        );
        self.warn(format!("{why} No line was commented on."));
        let is_same_commit = newer.head == self.request.head;
        if discussion.stage(revision_of(newer)).is_some() {
            self.is_retargeted.set(is_same_commit);
            return Ok(());
        }

        let notice =
            Notice::Waiting(format!("{why} If no job starts for it, comment `brainstorm review`."));
        if is_same_commit {
            self.set_status(notice.stage(), &notice.status_description()).await;
            self.is_retargeted.set(true);
        }
        let threads = discussion.threads(handover.blockers.iter());
        self.put_summary(discussion, &notice.summary(revision_of(newer), handover, &threads)).await
    }

    /// Edits our summary, or posts a new one if there is none that we can edit.
    async fn put_summary(&self, discussion: &Discussion, body: &str) -> Result<()> {
        let Some(old) = discussion.summary() else { return self.forge.comment(body).await };
        match self.forge.edit(old, body).await {
            // The summary was deleted in the meantime, or is another bot's.
            Err(failure) if failure.has_status(&[403, 404]) => self.forge.comment(body).await,
            edited => edited,
        }
    }

    /// Sets the commit status for `stage`, if this job sets statuses. A failure becomes a note.
    async fn set_status(&self, stage: ReviewStage, description: &str) {
        if !self.sets_status || self.is_retargeted.get() {
            return;
        }
        let state = match stage {
            ReviewStage::Reviewing => StatusState::Pending,
            ReviewStage::Approved => StatusState::Success,
            ReviewStage::NeedsChanges => StatusState::Failure,
            ReviewStage::Inconclusive | ReviewStage::NotReviewed | ReviewStage::Waiting => {
                StatusState::Error
            }
        };
        // GitHub refuses characters that take four bytes.
        let description = crate::secret::scrub(description)
            .replace(|c: char| c.len_utf8() > 3 || c.is_control(), " ");
        let description = shorten(&description, LONGEST_STATUS).into_owned();
        let status = CommitStatus { state, description, url: self.request.url.clone() };
        match self.forge.set_status(&self.request.head, &status).await {
            Ok(()) => {}
            // The verdict's status may yet succeed, and is the one that matters.
            Err(_) if stage == ReviewStage::Reviewing => {}
            Err(failure) => self.note(format!("No commit status was set: {failure}.")),
        }
    }
}

fn revision_of(request: &PullRequest) -> PullRequestRevision<'_> {
    PullRequestRevision { head: &request.head, target: &request.target }
}

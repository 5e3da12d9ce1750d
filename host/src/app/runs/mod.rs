//! Keeps track of each of a user's runs, in memory and in the history. It must not know how a run
//! is planned or driven.
//!
//! A run is *unfinished* while a call works on it or it waits for the editor. It is then
//! *finished*, or *stopped* if its call was cancelled. Those three are in memory. With history it
//! is also *saved*, and the saved copy may be further on, because another process can take it up.
//! [`Runs`] is the only code that decides between the copies.

mod cache;
mod open;
mod saved;
mod tickets;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use brainstorm_core::tally::Status;
use brainstorm_core::{Outcome, Spec};

pub use self::cache::Cache;
use self::cache::MemoryBudget;
use self::open::OpenSessions;
pub use self::open::{Lease, LeaseError};
pub(super) use self::saved::Reloaded;
use self::tickets::Tickets;
use super::records::RecordingPolicy;
use crate::config::Config;
use crate::engine::Session;
use crate::engine::hosted::MailboxPhase;
use crate::store::{HistoryScope, Store};

/// How long a consensus may wait for the editor. It is long because an editor that arbitrates
/// rewrites a plan between its calls.
const CONSENSUS_IDLE: Duration = Duration::from_secs(30 * 60);

/// All the runs of one user.
pub struct Runs {
    pub tickets: Tickets,
    unfinished: OpenSessions<Session>,
    /// Finished debates and reviews, for follow-ups and re-reviews.
    finished: Cache<Arc<Session>>,
    /// Runs as a cancelled call left them.
    stopped: Cache<Arc<Session>>,
    store: Arc<Store>,
    budget: Arc<MemoryBudget>,
    recording: RecordingPolicy,
    config: Arc<Config>,
}

/// Where a run is, for a call that wants to go on with it or follow it up.
pub enum RunLocation<'a> {
    /// The run waits for the editor. The lease is the sole right to continue it.
    Waiting(Box<Lease<'a, Session>>),
    /// Another call is working on the run.
    Busy,
    Finished(Arc<Session>),
    /// The run never existed, has expired, or was stopped.
    Missing,
}

impl Runs {
    pub(super) fn new(config: Arc<Config>, store: Arc<Store>, recording: RecordingPolicy) -> Self {
        let budget = MemoryBudget::new(config.settings.session_ttl);
        Self {
            tickets: Tickets::default(),
            unfinished: OpenSessions::new(|session| session.run.bytes()),
            finished: Cache::new(&budget),
            stopped: Cache::new(&budget),
            store,
            budget,
            recording,
            config,
        }
    }

    /// Finds the run `id` in memory or in the history. An unfinished follow-up hides the run that
    /// it follows, which has the same id.
    pub async fn locate(&self, id: &str) -> RunLocation<'_> {
        match self.lease(id).await {
            Ok(lease) => RunLocation::Waiting(Box::new(lease)),
            Err(LeaseError::Busy) => RunLocation::Busy,
            Err(LeaseError::Missing) => {
                self.finished(id).await.map_or(RunLocation::Missing, RunLocation::Finished)
            }
        }
    }

    /// Takes the sole right to continue a run that waits for the editor. If the history has a copy
    /// that is further on, that copy is leased.
    pub async fn lease(&self, id: &str) -> Result<Lease<'_, Session>, LeaseError> {
        match self.unfinished.lease(id) {
            Ok(lease) if lease.value.saving.is_none() => Ok(lease),
            Ok(lease) => self.lease_furthest(id, Some(lease)).await,
            Err(LeaseError::Missing) => self.lease_furthest(id, None).await,
            Err(LeaseError::Busy) => Err(LeaseError::Busy),
        }
    }

    /// Returns the last finished run with this id, from memory or else from the history.
    async fn finished(&self, id: &str) -> Option<Arc<Session>> {
        match self.finished.get(id) {
            Some(session) => Some(session),
            None => self.finished_in_history(id).await,
        }
    }

    /// Returns the finished run `name` if it is still in memory, or else the saved review that
    /// `name` stands for. Fails if there is none, or if the run still waits for its subagents.
    pub(super) async fn review(
        &self,
        name: &str,
        scope: HistoryScope,
    ) -> anyhow::Result<Arc<Session>> {
        let phase = self.tickets.mailbox(name.trim()).map(|mailbox| mailbox.phase());
        ensure!(
            !matches!(phase, Some(MailboxPhase::Idle | MailboxPhase::Open)),
            "Session {name} still waits for its subagents. Call `brainstorm_result` for it first."
        );
        if let Some(session) = self.finished.get(name.trim()) {
            return Ok(session);
        }

        let branch = scope.branch.clone();
        let saved = self.saved_in(name, HistoryScope { wants_review: true, ..scope }).await?;
        saved.with_context(|| match branch.filter(|branch| !branch.is_empty()) {
            Some(branch) => format!(
                "No review of the branch `{branch}` is saved. To save reviews, run `brainstorm \
                 history on` or add --save, and review again. Or name a file that `--output` \
                 wrote."
            ),
            None => self.not_saved_error(name),
        })
    }

    /// Takes the run as it was when the last call on `id` was cancelled. A second call returns
    /// None.
    pub async fn take_stopped(&self, id: &str) -> Option<Arc<Session>> {
        let session = self.stopped.take(id)?;
        if session.is_done {
            return Some(session);
        }
        Some(self.as_stopped(Arc::unwrap_or_clone(session)).await.into())
    }

    /// Adds an unfinished run. Fails if its id is taken, or too many are unfinished.
    pub(super) fn open(&self, session: Session) -> anyhow::Result<Lease<'_, Session>> {
        let id = session.run.id.clone();
        let idle_limit = self.idle_limit(&session.run.spec);
        self.unfinished.start(&id, session, idle_limit)
    }

    /// Ends a call's lease, and returns the session. A waiting run stays among the unfinished ones,
    /// and a finished debate or review moves to the cache.
    pub(super) fn release(&self, lease: Lease<'_, Session>) -> Arc<Session> {
        if !lease.value.is_done {
            let waiting = Arc::new(lease.value.clone());
            lease.save();
            return waiting;
        }
        let ended = Arc::new(lease.close());
        // Only a debate and a review are kept, for a follow-up or a re-review.
        let bytes = match &ended.outcome {
            Outcome::Debate(debate) => debate.bytes(),
            Outcome::Review(_) => 3 * ended.run.bytes(),
            Outcome::Judging(_)
            | Outcome::Listing(_)
            | Outcome::Ask(_)
            | Outcome::Consensus(_)
            | Outcome::Critiques(_) => return ended,
        };
        self.finished.put(&ended.run.id, ended.clone(), bytes);
        ended
    }

    /// Caches a session as a cancelled call left it, for [`Runs::take_stopped`].
    pub(super) fn keep_stopped(&self, session: Session) {
        let id = session.run.id.clone();
        let bytes = session.run.bytes();
        self.stopped.put(&id, Arc::new(session), bytes);
    }

    /// Creates a cache for a front end's own results, such as pages. It shares the runs' memory
    /// budget and expiry.
    pub fn new_cache<T: Clone + Send + 'static>(&self) -> Cache<T> {
        Cache::new(&self.budget)
    }

    /// Returns true if this run, or a front end's result for it, was evicted to make room for newer
    /// ones.
    pub fn was_evicted(&self, id: &str) -> bool {
        self.budget.has_evicted(id)
    }

    /// Restarts an unfinished run's idle time.
    pub fn touch(&self, id: &str) {
        self.unfinished.touch(id);
    }

    /// Removes the runs, results and tickets that have expired.
    pub fn sweep(&self) {
        self.unfinished.sweep();
        self.budget.sweep();
        self.tickets.sweep();
    }

    /// Returns how long a run may wait for the editor before it expires.
    fn idle_limit(&self, spec: &Spec) -> Duration {
        let is_set_by_user = self.config.env.setting("BRAINSTORM_SESSION_TTL_MS").is_some();
        match spec {
            Spec::Consensus(_) if !is_set_by_user => CONSENSUS_IDLE,
            Spec::Consensus(_)
            | Spec::Ask(_)
            | Spec::Critiques(_)
            | Spec::Debate(_)
            | Spec::Judging(_)
            | Spec::Listing(_)
            | Spec::Review(_) => self.config.settings.session_ttl,
        }
    }

    /// Marks an interrupted run as stopped, for a report, and adds a note on how to continue it.
    async fn as_stopped(&self, session: Session) -> Session {
        let mut session = session.halt(Status::Stopped).await;
        // Only the editor that started it can fill such seats.
        let is_hosted = session.run.has_hosted_seat();
        let mut note =
            "The run was stopped before its end. This report holds the answers so far.".to_owned();
        if !session.stopped_call_records.is_empty() && !is_hosted {
            note += " Send the same turn again to go on: these answers are not paid for twice.";
        } else if session.is_saved() && self.recording.is_local() && !is_hosted {
            note += &format!(
                " `brainstorm resume {}` finishes it, and pays only for what is missing.",
                session.run.id
            );
        }
        session.warnings.push(note);
        session
    }
}

//! The application layer, which every front end calls. It turns requests into plans, starts runs,
//! and continues or resumes them.
//!
//! It must not know how a call arrived, or how its result is printed.

mod active_run;
pub mod audition;
mod debate;
mod defaults;
pub mod dry_run;
pub mod first_prompts;
mod panel;
mod plan;
pub mod pull_request;
mod questions;
mod records;
pub mod requests;
mod resume;
pub mod review;
pub mod reviewers;
mod runs;
mod user;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use brainstorm_core::LogEntry;
use brainstorm_project::Workspace;

pub use self::plan::{Plan, PlanOptions};
pub use self::questions::{QuestionInputs, consensus_spec};
use self::records::RecordingPolicy;
pub use self::records::is_last;
pub use self::resume::can_retry;
pub use self::runs::{Cache, Lease, LeaseError, RunLocation, Runs};
pub use self::user::User;
use crate::config::{Config, project_files};
use crate::engine::hosted::{Mailbox, MailboxPhase};
use crate::engine::{Listener, Session};
use crate::providers::Registry;
use crate::roster::deliberation;
use crate::store::Store;

/// Everything that is needed to plan and run work for one user.
pub struct App {
    pub config: Arc<Config>,
    pub registry: Registry,
    /// The cached roster of deliberation-mcp's tools.
    pub deliberation: deliberation::RosterCache,
    pub runs: Runs,
    pub recording: RecordingPolicy,
    pub store: Arc<Store>,
    pub user: User,
    /// True if a terminal shows the answers as they are written.
    pub is_watched: bool,
}

/// Returns a random UUID, such as a new run's id.
pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

impl App {
    /// Creates the app for the user of this machine.
    pub fn new(registry: Registry) -> Self {
        let store = Store::new(&registry.config().paths.data_dir);
        Self::with_store(registry, store.into(), User::Local)
    }

    /// Creates the app for another `user`, with the same providers and database. A named token may
    /// ask only the models that it was granted.
    pub fn for_user(&self, user: User) -> Self {
        let allowed =
            if let User::Named(grant) = &user { grant.models.clone() } else { Vec::new() };
        Self::with_store(self.registry.limited_to(allowed), self.store.clone(), user)
    }

    fn with_store(registry: Registry, store: Arc<Store>, user: User) -> Self {
        let config = registry.config().clone();
        let recording = RecordingPolicy::new(&registry, user.clone());
        Self {
            runs: Runs::new(config.clone(), store.clone(), recording.clone()),
            recording,
            store,
            config,
            registry,
            user,
            is_watched: false,
            deliberation: Default::default(),
        }
    }

    /// Returns the folders that the caller may read: the working directory, its `own_roots` and
    /// `BRAINSTORM_ROOTS`, without what any config excludes.
    pub fn workspace(&self, own_roots: impl IntoIterator<Item = PathBuf>) -> Workspace {
        let Config { paths, settings, .. } = &*self.config;
        let roots = own_roots.into_iter().chain(settings.roots.clone());
        Workspace::new(paths.cwd.clone(), roots, paths.home.clone(), project_files::exclusions)
            .excluding(&self.registry.choices.defaults.exclude)
    }

    /// Starts `plan` as the run `id`, and returns when the run is done or waits for the editor.
    /// Fails if the id is in use, or too many runs are unfinished.
    pub async fn start(
        &self,
        id: &str,
        plan: Plan,
        listener: &Listener,
    ) -> anyhow::Result<Arc<Session>> {
        let mut session = self.session_for(id, plan);
        session.mailbox = Mailbox::for_run(&session.run, self.config.settings.timeout);
        let lease = self.runs.open(session)?;
        if let Some(mailbox) = &lease.value.mailbox {
            self.runs.tickets.issue(mailbox);
        }
        Ok(self.drive(lease, None, listener).await)
    }

    /// Adds the editor's turns to the log of a waiting run, and continues the run until it is done
    /// or waits again. Fails if another process has taken the run.
    pub async fn submit(
        &self,
        mut lease: Lease<'_, Session>,
        entries: Vec<LogEntry>,
        listener: &Listener,
    ) -> anyhow::Result<Arc<Session>> {
        let before = lease.value.clone();
        self.claim(&before).await?;
        lease.value.warnings.clear();
        lease.value.record_editor_entries(entries);
        Ok(self.drive(lease, Some(before), listener).await)
    }

    /// Continues a waiting run, and asks its hosted seats through `mailbox`. It returns when the
    /// run is done, or when the mailbox is made idle again.
    pub async fn serve_tickets(
        &self,
        mailbox: &Arc<Mailbox>,
        listener: &Listener,
    ) -> anyhow::Result<Arc<Session>> {
        let is_its_run = |lease: &Lease<'_, Session>| {
            lease.value.mailbox.as_ref().is_some_and(|own| Arc::ptr_eq(own, mailbox))
        };
        let lease = self.runs.lease(&mailbox.session_id).await.ok().filter(is_its_run);
        let lease = lease.with_context(|| {
            format!(
                "Session not found or expired: {} waited too long for its subagents. Start it again.",
                mailbox.session_id
            )
        })?;
        self.claim(&lease.value).await?;
        mailbox.enter(MailboxPhase::Open);
        Ok(self.drive(lease, None, listener).await)
    }

    /// Claims a saved run for this process, and fails if another process has it. An unsaved run
    /// needs no claim.
    async fn claim(&self, session: &Session) -> anyhow::Result<()> {
        // A database error must not lose the editor's answer. The next write reports the error.
        let is_ours = session.saving.is_none() || self.runs.claim(session).await.unwrap_or(true);
        anyhow::ensure!(is_ours, claimed_elsewhere_error(session));
        Ok(())
    }
}

/// Returns the error message for a run that another process has claimed.
fn claimed_elsewhere_error(session: &Session) -> String {
    format!(
        "Another process is working on run {}, or has just continued it. Try again when it is \
         done.",
        session.run.id
    )
}

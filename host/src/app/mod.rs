//! Starting runs and going on with them, for every face. It knows no protocol.

mod cache;
mod debate;
mod defaults;
mod open;
mod plan;
mod questions;
pub mod rehearsal;
pub mod requests;
pub mod review;
pub mod reviewers;
mod saved;
mod since;
mod underway;

use std::sync::Arc;
use std::time::Duration;

use brainstorm_core::{Entry, Spec};

pub use self::cache::ResultCache;
use self::open::Open;
pub use self::open::{Lease, Unavailable};
pub use self::plan::{Plan, PlanOptions};
pub use self::questions::{Material, consensus_spec};
use crate::config::Config;
use crate::engine::{Listener, Session};
use crate::providers::Registry;
use crate::roster::deliberation;
use crate::store::{Holding, Store};

/// An editor that arbitrates rewrites a plan between its calls.
const CONSENSUS_IDLE: Duration = Duration::from_secs(30 * 60);

pub struct App {
    pub config: Arc<Config>,
    pub registry: Registry,
    pub deliberation: deliberation::Latest,
    pub results: ResultCache,
    pub store: Arc<Store>,
    pub user: User,
    /// A terminal shows the answers as they are written.
    pub is_watched: bool,
    unfinished: Open<Session>,
}

/// Whom an app works for. Each sees only its own sessions.
#[derive(Clone, Debug, PartialEq)]
pub enum User {
    Local,
    /// Anyone with the server's single token.
    Anonymous,
    Named(Holding),
}

pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

impl App {
    pub fn new(registry: Registry) -> Self {
        let config = registry.config().clone();
        Self {
            results: ResultCache::new(config.settings.session_ttl),
            store: Store::new(&config.paths.data_dir).into(),
            config,
            registry,
            user: User::Local,
            is_watched: false,
            deliberation: Default::default(),
            unfinished: Open::new(|session| session.run.bytes()),
        }
    }

    /// Another user's, with the same providers and database.
    pub fn for_user(&self, user: User) -> Self {
        let allowed =
            if let User::Named(holding) = &user { holding.models.clone() } else { Vec::new() };
        let app = Self::new(self.registry.limited_to(allowed));
        Self { user, store: self.store.clone(), ..app }
    }

    /// Runs it as far as it goes without the editor.
    pub async fn start(
        &self,
        id: &str,
        plan: Plan,
        listener: &Listener,
    ) -> anyhow::Result<Arc<Session>> {
        let lease = self.open(self.session_for(id, plan))?;
        Ok(self.go_on(lease, None, listener).await)
    }

    fn open(&self, session: Session) -> anyhow::Result<Lease<'_, Session>> {
        let is_usual = self.config.env.setting("BRAINSTORM_SESSION_TTL_MS").is_none();
        let idle = match session.run.spec {
            Spec::Consensus(_) if is_usual => CONSENSUS_IDLE,
            Spec::Consensus(_)
            | Spec::Ask(_)
            | Spec::Critiques(_)
            | Spec::Debate(_)
            | Spec::Review(_) => self.config.settings.session_ttl,
        };
        self.unfinished.start(&session.run.id.clone(), session, idle)
    }

    /// Logs the editor's turns, and goes on.
    pub async fn submit(
        &self,
        mut lease: Lease<'_, Session>,
        entries: Vec<Entry>,
        listener: &Listener,
    ) -> anyhow::Result<Arc<Session>> {
        let before = lease.value.clone();
        // A database that can't be asked must not cost the answer. The next write reports it.
        if before.saving.is_some() && !self.claim(&before).await.unwrap_or(true) {
            anyhow::bail!(saved::elsewhere(&before));
        }
        lease.value.warnings.clear();
        lease.value.take(entries);
        Ok(self.go_on(lease, Some(before), listener).await)
    }

    /// Restarts an unfinished run's idle time.
    pub fn touch(&self, id: &str) {
        self.unfinished.touch(id);
    }

    /// Forgets what has expired.
    pub fn sweep(&self) {
        self.unfinished.sweep();
        self.results.sweep();
    }
}

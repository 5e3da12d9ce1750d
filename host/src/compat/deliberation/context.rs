//! Holds what each of deliberation-mcp's tools needs in order to ask models: the roster, the
//! project, the debug log and the saved sessions.

use std::sync::{Arc, OnceLock};

use serde::Serialize;
use tokio::task::spawn_blocking;

use super::debug_log;
use super::fault::{Coded, FAILED, ToolError};
use super::question::{AskArgs, PreparedQuestion};
use super::records::{SessionFiles, SessionRecord};
use crate::engine::Event;
use crate::mcp::Call;
use crate::providers::{Participant, Registry};
use crate::roster::deliberation::DeliberationRoster;

/// One tool call, with the roster from the config as it is now.
pub struct ToolContext {
    pub call: Call,
    pub roster: Arc<DeliberationRoster>,
    /// The id of the saved session that this call repeats, for `session-revisit`.
    pub parent_id: Option<String>,
    /// The first error in writing to the debug log, to be shown as a warning.
    log_failure: Arc<OnceLock<String>>,
}

/// The key in a result that says whether the session was saved: its id, or the error.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum SaveReceipt {
    SessionId(String),
    PersistError(String),
}

impl ToolContext {
    /// Loads the roster for `call`. If debugging is on, each reply of the call is also written to
    /// the debug log.
    pub fn new(mut call: Call) -> Result<Self, ToolError> {
        let roster = call.app().deliberation.roster(&call.app().registry).coded("config")?;
        let log_failure = Arc::new(OnceLock::new());
        if roster.config.settings.debug.enabled {
            let path = call.app().user.private_path(&roster.config.log_path);
            let tool = call.request.name.clone();
            let listener = call.listener;
            let failure = log_failure.clone();
            call.listener = Arc::new(move |event| {
                if let Event::Finished(_, reply) = event
                    && let Err(error) = debug_log::append(&path, &tool, reply)
                {
                    failure.get_or_init(|| format!("Can't write to {}: {error}.", path.display()));
                }
                listener(event);
            });
        }
        Ok(Self { call, roster, parent_id: None, log_failure })
    }

    pub fn registry(&self) -> &Registry {
        &self.call.app().registry
    }

    /// Fails if `panel` is empty or too large.
    pub fn check_size(&self, panel: &[Participant]) -> Result<(), ToolError> {
        let code = if panel.is_empty() { "no-providers" } else { FAILED };
        self.roster.check_size(panel, self.registry()).coded(code)
    }

    /// Reads the files that `ask` names, and builds its question. If the caller may read no
    /// project, that is an error only when `ask` names a file or a folder.
    pub async fn prepare(&self, ask: &AskArgs) -> Result<PreparedQuestion, ToolError> {
        let project =
            self.call.workspace().await.and_then(|workspace| workspace.at(ask.cwd.as_deref()));
        let project = if ask.needs_project() { Some(project?) } else { project.ok() };
        let ask = ask.clone();
        let config = self.roster.config.clone();
        spawn_blocking(move || ask.prepare(project.as_ref(), &config.settings)).await?
    }

    /// Returns the warnings about the config and the debug log, and then `more`.
    pub fn warnings(&self, more: impl IntoIterator<Item = String>) -> Vec<String> {
        self.roster.warnings.iter().chain(self.log_failure.get()).cloned().chain(more).collect()
    }

    /// Saves `record` as a session, and returns its id or the error. None if persistence is off.
    pub async fn save(&self, record: SessionRecord<'_, impl Serialize>) -> Option<SaveReceipt> {
        let config = self.roster.config.clone();
        if !config.settings.sessions.persist {
            return None;
        }

        let record = record.stamped(self.parent_id.as_deref());
        let user = self.call.app().user.clone();
        let saved = spawn_blocking(move || SessionFiles::open(&config, &user)?.save(record)).await;
        Some(match saved.unwrap_or_else(|error| Err(error.into())) {
            Ok(id) => SaveReceipt::SessionId(id),
            Err(fault) => SaveReceipt::PersistError(fault.detail),
        })
    }
}

//! The state that tool calls share: the app, the tools, and the jobs and tasks in progress.

use std::sync::Arc;
use std::time::Duration;

use super::call_log::CallLog;
use super::jobs::Jobs;
use super::tasks::Tasks;
use super::{Caller, Privilege, Tool};
use crate::app::{App, User};
use crate::config::Toolset;

/// How often expired sessions and results are dropped from memory.
const SWEEP_EVERY: Duration = Duration::from_secs(30);

/// The state behind one user's calls. A server on stdio has one, and one over HTTP has one for
/// each token.
pub struct Service {
    pub app: App,
    pub caller: Caller,
    pub(super) toolsets: Vec<Toolset>,
    pub(super) tools: Arc<[Tool]>,
    /// The access log, which only a server over HTTP has.
    pub(super) call_log: Option<CallLog>,
    pub(super) jobs: Jobs,
    pub(super) tasks: Tasks,
}

impl Service {
    /// Makes a service and starts its sweeper task. It must be called inside the tokio runtime.
    pub fn start(app: App, toolsets: Vec<Toolset>, tools: Vec<Tool>, caller: Caller) -> Arc<Self> {
        let jobs = Jobs::new(&app.runs);
        let tasks = Tasks::new(&app.runs);
        let tools = tools.into();
        Self { app, caller, toolsets, tools, call_log: None, jobs, tasks }.with_sweeper()
    }

    /// Makes a service with the same tools for `user`, who sees nothing of this one's sessions.
    pub(super) fn for_user(&self, user: User, call_log: CallLog) -> Arc<Self> {
        let app = self.app.for_user(user);
        let service = Self {
            caller: self.caller.clone(),
            toolsets: self.toolsets.clone(),
            tools: self.tools.clone(),
            call_log: Some(call_log),
            jobs: Jobs::new(&app.runs),
            tasks: Tasks::new(&app.runs),
            app,
        };
        service.with_sweeper()
    }

    /// Spawns a task that drops expired sessions at intervals, so that their text leaves memory
    /// even if no further call comes. The task ends once the service is dropped.
    fn with_sweeper(self) -> Arc<Self> {
        let service = Arc::new(self);
        let weak = Arc::downgrade(&service);
        tokio::spawn(async move {
            loop {
                match weak.upgrade() {
                    Some(service) => service.app.runs.sweep(),
                    None => return,
                }
                tokio::time::sleep(SWEEP_EVERY).await;
            }
        });
        service
    }

    /// Answers `tools/list` with the tools that this caller can use, each with only the arguments
    /// that the caller may give.
    pub(super) fn listing(&self) -> Vec<rmcp::model::Tool> {
        let may = |privilege| self.caller.may(privilege);
        let is_usable = |tool: &&Tool| match tool.name {
            "add_provider" => may(Privilege::AddProvider),
            "brainstorm_history" => self.app.user != User::Anonymous,
            _ => true,
        };
        let is_allowed = |tool: &str, argument: &str| match argument {
            // `save` has no effect once the user has turned history on or off.
            "save" => self.app.registry.choices.history.is_none(),
            _ => Privilege::for_argument(tool, argument).is_none_or(may),
        };
        self.tools
            .iter()
            .filter(is_usable)
            .map(|tool| tool.listing(|argument| is_allowed(tool.name, argument)))
            .collect()
    }

    /// Makes the error for a session id that can't be found, with the likely reason.
    pub fn no_such_session(&self, id: &str) -> anyhow::Error {
        if self.app.runs.was_evicted(id) {
            return anyhow::anyhow!(
                "Session not found or expired: `{id}` made room for newer results, since at most {} MiB are kept in memory. With `save`, or history on, a run outlasts that.",
                crate::limits::KEPT_BYTES / crate::limits::MIB
            );
        }
        anyhow::anyhow!(
            "Session not found or expired: `{}`. Unless it is saved, a session lives in memory, until {} idle \
             seconds have passed or the server restarts. Call `brainstorm` with your topic to start again.",
            crate::text::shorten(id, 80),
            self.app.config.settings.session_ttl.as_secs_f64()
        )
    }
}

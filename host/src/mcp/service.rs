//! What all the calls of one server share.

use std::sync::Arc;
use std::time::Duration;

use super::call_log::CallLog;
use super::jobs::Jobs;
use super::tasks::Tasks;
use super::{Caller, Privilege, Tool};
use crate::app::{App, User};
use crate::config::Toolset;

const SWEEP_EVERY: Duration = Duration::from_secs(30);

pub struct Service {
    pub app: App,
    pub caller: Caller,
    pub(super) toolsets: Vec<Toolset>,
    pub(super) tools: Arc<[Tool]>,
    /// Only a server over HTTP has one.
    pub(super) call_log: Option<CallLog>,
    pub(super) jobs: Jobs,
    pub(super) tasks: Tasks,
}

impl Service {
    /// Must be called inside the runtime.
    pub fn start(app: App, toolsets: Vec<Toolset>, tools: Vec<Tool>, caller: Caller) -> Arc<Self> {
        let jobs = Jobs::new(&app.runs);
        let tasks = Tasks::new(&app.runs);
        Self { app, caller, toolsets, tools: tools.into(), call_log: None, jobs, tasks }.swept()
    }

    /// The same tools for another user, who sees nothing of this one's sessions.
    pub(super) fn for_user(&self, user: User, call_log: CallLog) -> Arc<Self> {
        let Self { caller, toolsets, tools, .. } = self;
        let app = self.app.for_user(user);
        Self {
            caller: caller.clone(),
            toolsets: toolsets.clone(),
            tools: tools.clone(),
            call_log: Some(call_log),
            jobs: Jobs::new(&app.runs),
            tasks: Tasks::new(&app.runs),
            app,
        }
        .swept()
    }

    /// What was said leaves memory even if no further call comes.
    fn swept(self) -> Arc<Self> {
        let service = Arc::new(self);
        let watched = Arc::downgrade(&service);
        tokio::spawn(async move {
            while watched.upgrade().inspect(|service| service.app.runs.sweep()).is_some() {
                tokio::time::sleep(SWEEP_EVERY).await;
            }
        });
        service
    }

    /// The tools that this caller can use, with the arguments that it may give.
    pub(super) fn listing(&self) -> Vec<rmcp::model::Tool> {
        let may = |privilege| self.caller.may(privilege);
        let is_usable = |tool: &&Tool| match tool.name {
            "add_provider" => may(Privilege::AddProvider),
            "brainstorm_history" => self.app.user != User::Anonymous,
            _ => true,
        };
        let is_allowed = |tool: &str, argument: &str| match argument {
            "save" => self.app.registry.choices.history.is_none(),
            _ => Privilege::for_argument(tool, argument).is_none_or(may),
        };
        self.tools
            .iter()
            .filter(is_usable)
            .map(|tool| tool.listing(|argument| is_allowed(tool.name, argument)))
            .collect()
    }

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

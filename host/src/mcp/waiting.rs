//! Lets a request wait for a job, up to a timeout, and sends the job's progress to the client.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use serde_json::json;

use super::call::client_name;
use super::jobs::{Job, Watcher};
use super::output::Rendered;
use super::{Pace, Service, ToolOutput};
use crate::limits::wait_limit_for;
use crate::report::Format;
use crate::secret::scrubbed;

/// The longest gap between progress notifications. Clients that reset their timeout on progress
/// need some while a model thinks.
const HEARTBEAT: Duration = Duration::from_secs(10);

/// Waits for a job on behalf of one request.
pub struct Waiter<'a> {
    context: &'a RequestContext<RoleServer>,
    /// How long to wait. None waits until the job ends.
    pub timeout: Option<Duration>,
    /// Whether to send progress as log messages if the request has no progress token.
    pub logs_progress: bool,
}

impl<'a> Waiter<'a> {
    /// Makes a waiter whose timeout is `BRAINSTORM_WAIT_MS`, where 0 means none. If that is unset,
    /// the timeout suits the client, except that a `WaitToEnd` tool has none.
    pub fn new(service: &Service, context: &'a RequestContext<RoleServer>, pace: Pace) -> Self {
        let timeout = match service.app.config.settings.wait {
            Some(wait) if wait.is_zero() => None,
            Some(wait) => Some(wait),
            None if pace == Pace::WaitToEnd => None,
            None => Some(wait_limit_for(&client_name(context), service.caller.is_remote())),
        };
        Self { context, timeout, logs_progress: false }
    }

    /// Waits for the watched job and returns its result, or None if the timeout comes first. If the
    /// client cancels the request, the job is cancelled too, and this fails.
    pub async fn result(&self, watcher: &mut Watcher) -> anyhow::Result<Option<Arc<Rendered>>> {
        let job = watcher.job.clone();
        // Pinning the large future here keeps it from being stored again in each one that wraps it.
        let relay = pin!(self.relay_progress(watcher));
        let waiting = async {
            match self.timeout {
                Some(timeout) => tokio::time::timeout(timeout, relay).await.ok(),
                None => Some(relay.await),
            }
        };

        let Some(result) = self.context.ct.run_until_cancelled(waiting).await else {
            job.cancel();
            bail!("The call was cancelled.");
        };
        Ok(result)
    }

    /// Sends the job's progress messages to the client until the job ends, and returns its result.
    ///
    /// A failed send is ignored, since a client that has gone ends the request by itself.
    async fn relay_progress(&self, Watcher { job, progress }: &mut Watcher) -> Arc<Rendered> {
        let token = self.context.meta.get_progress_token();
        let mut sent = 0.0;
        loop {
            let message = scrubbed(tokio::select! {
                biased;
                message = progress.recv() => message.unwrap_or_else(|_| job.current_stage()),
                result = job.ended() => return result,
                () = tokio::time::sleep(HEARTBEAT), if token.is_some() => job.current_stage(),
            });
            if let Some(token) = &token {
                sent += 1.0;
                let mut notification = ProgressNotificationParam::new(token.clone(), sent);
                notification.message = Some(message);
                let _ = self.context.peer.notify_progress(notification).await;
            } else if self.logs_progress {
                self.log(message).await;
            }
        }
    }

    /// Sends `message` to the client as an MCP log message at the `info` level.
    #[expect(deprecated, reason = "clients of deliberation-mcp follow a call through its log")]
    async fn log(&self, message: String) {
        use rmcp::model::{LoggingLevel, LoggingMessageNotificationParam};
        let mut entry = LoggingMessageNotificationParam::new(LoggingLevel::Info, message.into());
        entry.logger = Some("brainstorm".into());
        let _ = self.context.peer.notify_logging_message(entry).await;
    }
}

/// Returns the reply for a job that is still running, which says how to collect its result.
pub fn running_notice(job: &Job, format: Format) -> ToolOutput {
    let id = &job.id;
    let stage = job.current_stage();
    let advice = "The work goes on. Don't start it again: that would be paid for twice.";
    match format {
        Format::Json => ToolOutput::Structured(
            json!({
                "status": "running", "session_id": id, "stage": stage, "participants": [],
                "next": {"tool": "brainstorm_result", "note": advice},
            })
            .to_string(),
        ),
        Format::Markdown | Format::Brief | Format::Adr => ToolOutput::Text(format!(
            "**Status:** running. {stage}.\n\n**Session:** {id}\n\n{advice} Call `brainstorm_result` with:\n- session_id: \"{id}\""
        )),
    }
}

//! Takes a tool call from its raw arguments to its reply.
//!
//! An instant tool runs within the request. Any other runs as a job, and the reply is the job's
//! result, a notice that it is still `running`, or an MCP task.

use std::sync::Arc;

use anyhow::bail;
use rmcp::RoleServer;
use rmcp::model::{CallToolRequestParams, CallToolResponse};
use rmcp::service::RequestContext;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::jobs::{Jobs, Watcher};
use super::waiting::{self, Waiter};
use super::{Call, Pace, Service, Tool, arguments, hosting, nesting, tasks};
use crate::app;
use crate::engine::Listener;
use crate::report::Format;

/// The arguments that the server itself acts on, whichever tool is called.
struct SharedArguments {
    format: Format,
    session_id: String,
    cwd: Option<String>,
}

impl SharedArguments {
    /// Reads them from the normalized `arguments`, and fills in the default format and a new
    /// session id. An argument counts only if `tool` declares it.
    fn read(tool: &Tool, arguments: &Map<String, Value>) -> anyhow::Result<Self> {
        let declared = |name: &str| {
            tool.schema()["properties"].get(name)?;
            arguments.get(name)
        };
        let non_blank =
            |name: &str| declared(name)?.as_str().filter(|text| !text.trim().is_empty());

        let format = match declared("format") {
            Some(format) => Format::deserialize(format)?,
            None if tool.pace == Pace::WaitToEnd => Format::Json,
            None => Format::Brief,
        };
        let session_id = match non_blank("session_id") {
            Some(id) => id.trim().to_owned(),
            None => app::new_id(),
        };
        // The older servers' tools read a `cwd` of their own.
        let cwd = if tool.is_brainstorm_tool() { non_blank("cwd").map(String::from) } else { None };
        Ok(Self { format, session_id, cwd })
    }
}

/// Checks the arguments of a call to `tool`, runs its handler and returns the reply.
///
/// `may_log` says whether the client accepts log messages about the progress.
pub async fn run(
    service: &Arc<Service>,
    tool: &Tool,
    mut request: CallToolRequestParams,
    context: RequestContext<RoleServer>,
    may_log: bool,
) -> anyhow::Result<CallToolResponse> {
    let caller = service.app.user.name();
    let record = service.call_log.as_ref().map(|log| log.record_call(caller, tool.name));

    let given = request.arguments.take().unwrap_or_default();
    nesting::check(&given)?;
    let arguments = arguments::normalize(tool.schema(), given, "")?;
    if tool.is_brainstorm_tool() {
        arguments::refuse_unknown(tool.schema(), &arguments)?;
    }
    let SharedArguments { format, session_id, cwd } = SharedArguments::read(tool, &arguments)?;
    request.arguments = Some(arguments);

    // While this guard is held, no subagent's ticket can start a job for the session.
    let pause_guard = if tool.takes_over_from_tickets {
        hosting::pause(service, &session_id).await
    } else {
        None
    };

    let run_handler = |listener: Listener| {
        let listener = match record {
            Some(record) => record.wrap_listener(listener),
            None => listener,
        };
        let call = Call {
            service: service.clone(),
            request,
            context: context.clone(),
            session_id: session_id.clone(),
            cwd,
            format,
            listener,
        };
        let handler = tool.handler.clone();
        async move {
            call.check_cwd().await?;
            handler(call).await
        }
    };
    tracing::info!(tool = tool.name, run = session_id, "call");

    if tool.pace == Pace::Instant {
        // The handler starts even if the cancel is here already, as it may have a job to end.
        let output = tokio::select! {
            biased;
            handled = run_handler(Arc::new(|_| {})) => handled?,
            () = context.ct.cancelled() => bail!("The call was cancelled."),
        };
        return output.render(format, &session_id).page(1);
    }

    let watcher = Jobs::start(service, &session_id, format, run_handler)?;
    drop(pause_guard);
    reply_for_job(service, &context, watcher, tool.pace, may_log).await
}

/// Waits for a job that has just started, and returns the first page of its result.
///
/// If the wait times out, the job goes on in the background. The reply is then a task, for a
/// client that supports tasks, or else a notice that the job is `running`.
async fn reply_for_job(
    service: &Arc<Service>,
    context: &RequestContext<RoleServer>,
    mut watcher: Watcher,
    pace: Pace,
    may_log: bool,
) -> anyhow::Result<CallToolResponse> {
    let supports_tasks =
        context.client_capabilities().is_some_and(|client| client.supports_tasks());
    let mut waiter = Waiter::new(service, context, pace);
    waiter.logs_progress = pace == Pace::WaitToEnd && may_log;
    if supports_tasks {
        waiter.timeout = Some(tasks::WAIT_BEFORE_TASK);
    }

    let result = waiter.result(&mut watcher).await?;
    let job = watcher.job;
    match result.or_else(|| job.detach()) {
        Some(result) => result.page(1),
        None if supports_tasks => Ok(CallToolResponse::Task(tasks::start(service, job))),
        None => waiting::running_notice(&job, job.format).render(job.format, &job.id).page(1),
    }
}

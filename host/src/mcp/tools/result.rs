//! The `brainstorm_result` tool. It collects a call that returned `running`, reads a saved run, and
//! gives the later pages of a long result.

use std::sync::Arc;

use futures::future::OptionFuture;
use serde::Deserialize;

use crate::app::is_last;
use crate::mcp::output::Rendered;
use crate::mcp::waiting::{self, Waiter};
use crate::mcp::{Call, Pace, Tool, ToolOutput, hosting};
use crate::report::{AwaitedSeats, Format};

#[derive(Deserialize, schemars::JsonSchema)]
struct Args {
    /// The run's, or `last`
    session_id: String,
    /// Default 1
    #[schemars(range(min = 1, max = 100_000))]
    page: Option<usize>,
    #[schemars(skip)]
    format: Option<Format>,
}

/// Defines the `brainstorm_result` tool.
pub fn tool() -> Tool {
    let description = "Wait for a run that returned `running` or tickets, or read a result again.";
    Tool::new("brainstorm_result", description, Pace::Instant, result)
        .with_cwd()
        .with_formats(&["brief", "markdown", "json", "adr"], "Default: as before")
}

/// Handles `brainstorm_result`: returns a page of the session's result. That comes from its running
/// job, which is waited for, or else from the cache of results, or else from the saved runs.
async fn result(call: Call, args: Args) -> anyhow::Result<ToolOutput> {
    let service = &call.service;
    let id = &call.session_id;

    // To wait for a hosted run starts its seats' timeouts, so it ends even if no subagent comes.
    let mailbox = service.app.runs.tickets.mailbox(id);
    if let Some(mailbox) = &mailbox
        && !mailbox.can_be_collected
        && service.jobs.watch(id).is_none()
    {
        hosting::ensure_running(service, mailbox).await?;
    }

    let Some(mut watcher) = service.jobs.watch(id) else {
        return match service.jobs.last_result(id) {
            Some(cached) => page_of_result(&call, &args, cached),
            None => page_of_saved_run(&call, &args).await,
        };
    };

    let format = args.format.unwrap_or(watcher.job.format);
    let waiter = Waiter::new(service, &call.context, Pace::Background);
    let ended = tokio::select! {
        biased;
        ended = waiter.result(&mut watcher) => ended?,
        // The run waits for subagents that are not running, so the editor gets their tickets again.
        Some(seats) = OptionFuture::from(mailbox.as_ref().map(|mailbox| mailbox.stalled())) => {
            let awaited = ToolOutput::Report(Arc::new(AwaitedSeats { session_id: id.clone(), seats }));
            return Ok(ToolOutput::Raw(awaited.render(format, id).page(1)?.into()));
        }
    };
    let Some(mut rendered) = ended else {
        return Ok(waiting::running_notice(&watcher.job, format));
    };
    if rendered.is_error_message() {
        // An error left the session as it was, so reply with what a later call would get.
        rendered = service.jobs.last_result(id).unwrap_or(rendered);
    }
    page_of_result(&call, &args, rendered)
}

/// Returns the page of a job's result that `args` asks for. If that is in another format, the
/// result is rendered again and cached so, for the later pages.
fn page_of_result(
    call: &Call,
    args: &Args,
    mut rendered: Arc<Rendered>,
) -> anyhow::Result<ToolOutput> {
    let id = &call.session_id;
    // A session must not expire as idle while its long prompt is being read page by page.
    call.app().runs.touch(id);
    if let Some(reformatted) = args.format.and_then(|format| rendered.in_format(format, id)) {
        rendered = Arc::new(reformatted);
        call.service.jobs.cache_result(id, &rendered);
    }
    Ok(ToolOutput::Raw(rendered.page(args.page.unwrap_or(1))?.into()))
}

/// Loads the saved run that the call names, and returns the page that `args` asks for. The id
/// `last` means the latest run of the caller's project.
async fn page_of_saved_run(call: &Call, args: &Args) -> anyhow::Result<ToolOutput> {
    let id = &call.session_id;
    let folder = if is_last(id) { call.folder().await } else { None };
    let saved = call.app().runs.saved(id, folder).await?;
    let saved = saved.ok_or_else(|| call.service.no_such_session(&args.session_id))?;
    let rendered = ToolOutput::Report(saved).render(args.format.unwrap_or(Format::Brief), id);
    Ok(ToolOutput::Raw(rendered.page(args.page.unwrap_or(1))?.into()))
}

//! Collecting a call that returned `running`, a saved run, and the later pages of a long result.

use std::sync::Arc;

use futures::future::OptionFuture;
use serde::Deserialize;

use crate::app::is_last;
use crate::mcp::waiting::{self, Waiter};
use crate::mcp::{Call, Output, Pace, Tool, hosting};
use crate::report::{Awaited, Format};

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

pub fn tool() -> Tool {
    let description = "Wait for a run that returned `running` or tickets, or read a result again.";
    Tool::new("brainstorm_result", description, Pace::Instant, result)
        .with_cwd()
        .with_formats(&["brief", "markdown", "json", "adr"], "Default: as before")
}

async fn result(call: Call, args: Args) -> anyhow::Result<Output> {
    let (service, app, id) = (&call.service, call.app(), &call.session_id);
    let mailbox = app.runs.tickets.mailbox(id);
    // Waiting for the result starts the seats' time, so that a run whose subagents never come ends.
    if let Some(mailbox) = mailbox.as_ref().filter(|mailbox| !mailbox.can_be_collected)
        && service.jobs.watch(id).is_none()
    {
        hosting::take_up(service, mailbox).await?;
    }
    let mut rendered = match service.jobs.watch(id) {
        Some(mut watcher) => {
            let format = args.format.unwrap_or(watcher.job.format);
            let waiter = Waiter::new(service, &call.context, Pace::Background);
            let ended = tokio::select! {
                biased;
                ended = waiter.result(&mut watcher) => ended?,
                Some(seats) = OptionFuture::from(mailbox.as_ref().map(|it| it.stalled())) => {
                    let awaited = Output::Report(Arc::new(Awaited { session_id: id.clone(), seats }));
                    return Ok(Output::Raw(awaited.render(format, id).page(1)?.into()));
                }
            };
            match ended {
                // That left the session as it was, so the reply is the one that a later call would get.
                Some(result) if result.is_refusal() => {
                    service.jobs.last_result(id).unwrap_or(result)
                }
                Some(result) => result,
                None => return Ok(waiting::running(&watcher.job, format)),
            }
        }
        None => match service.jobs.last_result(id) {
            Some(kept) => kept,
            None => {
                let folder = if is_last(id) { call.folder().await } else { None };
                let saved = app.runs.saved(id, folder).await?;
                let saved = saved.ok_or_else(|| service.no_such_session(&args.session_id))?;
                let rendered =
                    Output::Report(saved).render(args.format.unwrap_or(Format::Brief), id);
                return Ok(Output::Raw(rendered.page(args.page.unwrap_or(1))?.into()));
            }
        },
    };
    // Reading a long prompt page by page is not idleness.
    app.runs.touch(id);
    if let Some(other) = args.format.and_then(|format| rendered.in_format(format, id)) {
        rendered = Arc::new(other);
        service.jobs.keep_result(id, &rendered);
    }
    Ok(Output::Raw(rendered.page(args.page.unwrap_or(1))?.into()))
}

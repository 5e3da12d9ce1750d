//! Collecting a call that returned `running`, a saved run, and the later pages of a long result.

use std::sync::Arc;

use serde::Deserialize;

use crate::mcp::waiting::{self, Waiter};
use crate::mcp::{Call, Output, Pace, Tool};
use crate::report::Format;

#[derive(Deserialize, schemars::JsonSchema)]
struct Args {
    session_id: String,
    #[schemars(range(min = 1, max = 100_000))]
    page: Option<usize>,
    #[schemars(skip)]
    format: Option<Format>,
}

pub fn tool() -> Tool {
    let description = "Wait for a call that returned `running`, or read a saved run or another page of a long result. Costs nothing.";
    Tool::new("brainstorm_result", description, Pace::Instant, result).with_format()
}

async fn result(call: Call, args: Args) -> anyhow::Result<Output> {
    let (service, app, id) = (&call.service, call.app(), &call.session_id);
    let mut rendered = match service.jobs.watch(id) {
        Some(mut watcher) => {
            let format = args.format.unwrap_or(watcher.job.format);
            let waiter = Waiter::new(service, &call.context, Pace::Background);
            match waiter.result(&mut watcher).await? {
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
                let folder = if id == "last" { call.folder().await } else { None };
                let saved = app.runs.saved(id, folder).await?;
                let saved = saved.ok_or_else(|| service.no_such_session(&args.session_id))?;
                let rendered = Output::Report(saved).render(args.format.unwrap_or_default(), id);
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

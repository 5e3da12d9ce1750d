//! The `brainstorm_history` tool, which searches the project's saved runs.

use std::sync::Arc;

use anyhow::ensure;
use serde::Deserialize;

use crate::app::User;
use crate::mcp::{Call, Pace, Tool, ToolOutput};
use crate::report::HistoryReport;

const MOST_RUNS: u32 = 20;

#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(default)]
struct Args {
    /// Words. Default: the latest
    query: String,
}

/// Defines the `brainstorm_history` tool.
pub fn tool() -> Tool {
    let description = "Find this project's saved debates and reviews.";
    Tool::new("brainstorm_history", description, Pace::Instant, search).with_cwd().with_format()
}

/// Handles `brainstorm_history`: lists the newest saved runs that match `query`. Callers who share
/// an anonymous token may not search, since they would see each other's runs.
async fn search(call: Call, Args { query }: Args) -> anyhow::Result<ToolOutput> {
    let app = call.app();
    ensure!(
        app.user != User::Anonymous,
        "This token is shared, so it can't search. Give a run's whole id to `brainstorm_result`, or ask \
         the server's operator for a named token."
    );

    let scope = app.recording.scope(call.folder().await);
    let runs = app.store.list(&query, scope, MOST_RUNS).await?;
    let advice = if !runs.is_empty() {
        "Newest first. `brainstorm_result` reads one, with its id as session_id."
    } else if app.registry.choices.history == Some(true) {
        "No saved run was found."
    } else {
        "No saved run was found. History is not on: the user can run `brainstorm history on`."
    };
    Ok(ToolOutput::Report(Arc::new(HistoryReport { runs, advice: advice.into() })))
}

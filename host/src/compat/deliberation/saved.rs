//! deliberation-mcp's tools for past work: `session-get`, `session-revisit`, `session-annotate` and
//! `analyze`.

use anyhow::{Context as _, anyhow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use super::analyze::{self, AnalyzeArgs};
use super::context::ToolContext;
use super::fault::{Coded, ToolError};
use super::records::SessionFiles;
use super::{ask, consensus, json_tool};
use crate::mcp::{Call, Effects, Pace, Tool};
use crate::roster::deliberation::load_config;
use crate::text::given;

pub fn tools() -> Vec<Tool> {
    vec![
        json_tool("session-get", "Read a saved ask-all or consensus session.", Pace::Instant, get),
        json_tool(
            "session-revisit",
            "Ask a saved session's question again.",
            Pace::WaitToEnd,
            revisit,
        )
        .with_argument("max_cost_usd", json!({"type": "number"}))
        .with_effects(Effects { read_only: false, ..Effects::ASKS_MODELS }),
        json_tool("session-annotate", "Add a note to a saved session.", Pace::Instant, annotate)
            .with_effects(Effects::WRITES_LOCALLY),
        json_tool(
            "analyze",
            "Show each model's past speed, errors and agreement.",
            Pace::Instant,
            analysis,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SessionArgs {
    session_id: String,
    cwd: Option<String>,
    #[serde(rename = "max_cost_usd")]
    #[schemars(skip)]
    max_cost_usd: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct AnnotateArgs {
    session_id: String,
    note: String,
}

#[derive(Serialize)]
struct SessionResult {
    session: Value,
}

/// Runs `work` on the caller's saved sessions, on a blocking thread, and wraps the record that it
/// returns. Fails if persistence is off.
async fn with_records(
    call: &Call,
    work: impl FnOnce(SessionFiles<'_>) -> Result<Value, ToolError> + Send + 'static,
) -> Result<SessionResult, ToolError> {
    let config = load_config(&call.app().config).coded("config")?;
    let user = call.app().user.clone();
    Ok(SessionResult {
        session: spawn_blocking(move || work(SessionFiles::open(&config, &user)?)).await??,
    })
}

async fn get(call: Call, args: SessionArgs) -> Result<SessionResult, ToolError> {
    with_records(&call, move |records| records.get(&args.session_id)).await
}

async fn annotate(call: Call, args: AnnotateArgs) -> Result<SessionResult, ToolError> {
    with_records(&call, move |records| records.annotate(&args.session_id, &args.note)).await
}

/// Handles `session-revisit`: asks a saved session's question again, with the tool that first asked
/// it and today's panel. The caller may give another `cwd` and cost cap.
async fn revisit(call: Call, args: SessionArgs) -> Result<Value, ToolError> {
    let parent_id = args.session_id.trim().to_owned();
    let record = with_records(&call, move |records| records.get(&args.session_id)).await?.session;
    let mut request =
        consensus::ConsensusArgs::deserialize(&record).context("The record is damaged")?;
    request.ask.cwd = given(&args.cwd).map(String::from).or(request.ask.cwd);
    request.ask.max_cost_usd = args.max_cost_usd.or(request.ask.max_cost_usd);

    let mut context = ToolContext::new(call)?;
    context.parent_id = Some(parent_id);
    let mut result = match record["tool"].as_str() {
        Some("ask-all") => json!(ask::ask_panel(&context, request.ask, true).await?),
        Some("consensus") => json!(consensus::run(&context, request).await?),
        _ => {
            Err(anyhow!("The record is of the tool {}, which can't be run again.", record["tool"]))?
        }
    };
    result["parentId"] = context.parent_id.into();
    Ok(result)
}

/// Handles `analyze`. A remote caller is not shown the server's paths.
async fn analysis(call: Call, query: AnalyzeArgs) -> Result<Value, ToolError> {
    let app = call.app();
    let config = load_config(&app.config).coded("config")?;
    let members =
        app.deliberation.roster(&app.registry).map(|roster| roster.everyone(&app.registry));
    let members = members.map_err(|error| format!("{error:#}"));
    let user = app.user.clone();
    let mut result =
        spawn_blocking(move || analyze::analyze(&query, &config, &user, members)).await??;
    if call.service.caller.is_remote() {
        result["meta"]["logPath"] = Value::Null;
        result["meta"]["sessionsDir"] = Value::Null;
    }
    Ok(result)
}

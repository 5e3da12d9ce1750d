//! The tools of deliberation-mcp, an older server whose callers we go on serving. Each returns JSON
//! as text, and a failure as `{error, detail}`.
//!
//! This module converts their arguments and results. It must not know the rules of a consensus, or
//! how models are asked.

mod analyze;
mod ask;
mod consensus;
mod context;
mod debug_log;
mod fault;
mod implement;
mod question;
mod records;
mod saved;
mod step;
mod wire;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::fault::ToolError;
use crate::config::Config;
use crate::config::deliberation::DeliberationConfig;
use crate::mcp::{Call, Pace, Tool, ToolOutput};

pub fn tools(config: &Config) -> Vec<Tool> {
    let may_implement =
        DeliberationConfig::load(config).is_ok_and(|config| config.settings.access.implement);
    let mut tools = ask::tools(may_implement);
    tools.extend([consensus::tool(), step::tool()]);
    tools.extend(saved::tools());
    tools
}

/// Defines a tool that returns its handler's result as JSON text. A failure, bad arguments
/// included, is returned as `{error, detail}` and does not fail the call.
fn json_tool<A, R, F>(
    name: &'static str,
    description: &'static str,
    pace: Pace,
    handler: impl Fn(Call, A) -> F + Send + Sync + 'static,
) -> Tool
where
    A: JsonSchema + DeserializeOwned,
    R: Serialize,
    F: Future<Output = Result<R, ToolError>> + Send + 'static,
{
    Tool::fallible(name, description, pace, move |call, arguments: anyhow::Result<A>| {
        let work = arguments.map(|arguments| handler(call, arguments));
        async {
            Ok(ToolOutput::Text(match async { work?.await }.await {
                // Going through a `Value` lets a later key replace an earlier one of the same name.
                Ok(result) => serde_json::to_value(result)?.to_string(),
                Err(fault) => serde_json::to_string(&fault)?,
            }))
        }
    })
}

//! The tools of the `brainstorm` toolset. Each handler turns its arguments into a request for `app`
//! and returns the report. Handlers must not know which transport carries the call.

mod add_provider;
mod debate;
mod history;
mod providers;
mod result;
mod review;
mod turn;

use super::Tool;
use crate::config::Toolset;

/// Returns the `brainstorm` toolset's tools if `toolsets` includes it. `brainstorm_result` is
/// always among them, since every toolset's long calls are collected with it.
pub fn tools(toolsets: &[Toolset]) -> Vec<Tool> {
    let mut tools = Vec::new();
    if toolsets.contains(&Toolset::Brainstorm) {
        tools.extend(debate::tools());
        tools.extend(review::tools());
        tools.extend([turn::tool(), history::tool(), providers::tool(), add_provider::tool()]);
    }
    tools.push(result::tool());
    tools
}

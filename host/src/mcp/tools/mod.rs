//! The `brainstorm` toolset: thin faces on the app.

mod add_provider;
mod debate;
mod history;
mod providers;
mod result;
mod review;
mod turn;

use super::Tool;
use crate::config::Toolset;

/// `brainstorm_result` serves every toolset.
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

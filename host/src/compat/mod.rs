//! The tools of two older servers, compare-mcp and deliberation-mcp. This front end turns their
//! arguments into plans, and finished runs into the shapes that their callers read.
//!
//! It must not know any provider's wire format, or how a run is driven.

mod compare;
mod deliberation;

use crate::config::{Config, Toolset};
use crate::mcp::Tool;

/// Returns the older servers' tools for those of `toolsets` that are theirs.
pub fn tools(config: &Config, toolsets: &[Toolset]) -> Vec<Tool> {
    let mut tools = Vec::new();
    if toolsets.contains(&Toolset::Compare) {
        tools.extend(compare::tools());
    }
    if toolsets.contains(&Toolset::Deliberation) {
        tools.extend(deliberation::tools(config));
    }
    tools
}

//! The `list_providers` tool, which says which providers are ready.

use crate::mcp::{Call, NoArguments, Pace, Tool, ToolOutput};
use crate::report::{Format, ProviderList, Report};

/// Defines the `list_providers` tool.
pub fn tool() -> Tool {
    let description = "List the providers, and which are ready.";
    Tool::new("list_providers", description, Pace::Instant, list)
}

/// Handles `list_providers`: returns the list as Markdown, with a remark if this client's own
/// subagents would be the default panel. A broken config makes the reply an error.
async fn list(call: Call, _: NoArguments) -> anyhow::Result<ToolOutput> {
    let registry = &call.app().registry;
    let list = ProviderList(registry);
    let mut text = list.full_text(Format::Markdown);
    let has_no_choice = registry.chosen_models().is_ok_and(|models| models.is_empty());
    if has_no_choice && registry.is_left_to_editor(&call.client_name()) {
        text += "\n\nHere, a review or a quick answer that names no models is hosted: your own \
                 subagents take the seats. `brainstorm setup` chooses another panel.";
    }
    Ok(if list.is_error() { ToolOutput::Error(text) } else { ToolOutput::Text(text) })
}

//! Listing the providers.

use crate::mcp::{Call, NoArguments, Output, Pace, Tool};
use crate::report::{Format, ProviderList, Report};

pub fn tool() -> Tool {
    let description = "List the providers, and which are ready.";
    Tool::new("list_providers", description, Pace::Instant, list)
}

async fn list(call: Call, _: NoArguments) -> anyhow::Result<Output> {
    let list = ProviderList(&call.app().registry);
    let mut text = list.whole(Format::Markdown);
    let has_no_choice = list.0.chosen_models().is_ok_and(|models| models.is_empty());
    if has_no_choice && list.0.is_left_to_editor(&call.client_name()) {
        text += "\n\nHere, a review or a quick answer that names no models is hosted: your own \
                 subagents take the seats. `brainstorm setup` chooses another panel.";
    }
    Ok(if list.is_error() { Output::Error(text) } else { Output::Text(text) })
}

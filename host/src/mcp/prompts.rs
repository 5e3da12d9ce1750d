//! Serves the skills as MCP prompts, which editors show as slash commands.

use rmcp::model::{
    GetPromptRequestParams, GetPromptResult, Prompt, PromptArgument, PromptMessage, Role,
};

use crate::config::Toolset;
use crate::skills::{SKILLS, Skill};

/// The name of each prompt's only argument.
const ARGUMENT: &str = "request";

/// Returns the skills that belong to one of `toolsets`.
fn offered(toolsets: &[Toolset]) -> impl Iterator<Item = &'static Skill> {
    SKILLS.iter().filter(|skill| toolsets.contains(&skill.toolset))
}

/// Answers `prompts/list` with a prompt for each skill of `toolsets`.
pub fn list(toolsets: &[Toolset]) -> Vec<Prompt> {
    let prompt = |skill: &Skill| {
        let argument = PromptArgument::new(ARGUMENT).with_description(skill.argument_hint());
        Prompt::new(skill.name, Some(skill.description()), Some(vec![argument]))
    };
    offered(toolsets).map(prompt).collect()
}

/// Answers `prompts/get` with the skill's instructions, filled in with what the user typed.
/// Returns None if `toolsets` has no skill of that name.
pub fn get(toolsets: &[Toolset], request: &GetPromptRequestParams) -> Option<GetPromptResult> {
    let skill = offered(toolsets).find(|skill| skill.name == request.name)?;
    // There is one argument, so whatever was typed is meant for it, under any name.
    let values = request.arguments.iter().flat_map(|arguments| arguments.values());
    let typed: Vec<_> = values
        .filter(|value| !value.is_null())
        .map(|value| value.as_str().map_or_else(|| value.to_string(), String::from))
        .collect();
    let message = PromptMessage::new_text(Role::User, skill.prompt(&typed.join(" ")));
    Some(GetPromptResult::new(vec![message]).with_description(skill.description()))
}

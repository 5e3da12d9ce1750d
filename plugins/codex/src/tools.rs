//! Takes codex's tools away from the model.
//!
//! codex has no flag for "no tools". Its tools come from its features and from its model catalog,
//! so both are changed.

use brainstorm_agent_cli::Cli;
use brainstorm_sdk::process::{self, Command};
use brainstorm_sdk::{Failure, Value, json, serde_json};

/// The note for an answer from a codex whose catalog could not be changed.
pub const NO_CATALOG_NOTE: &str = "This codex prints no model catalog, so the model may have been offered \
                              tools, in codex's read-only mode. Upgrade codex.";

/// Turns on the manifest's `disable-FEATURE` switch for each feature that the installed codex
/// lists. Other features are left alone, since codex refuses to run with a name that it doesn't
/// know.
pub fn disable_features(mut command: Command<'_>) -> Result<Command<'_>, Failure> {
    let listed = process::probe("features")?.stdout;
    for feature in listed.lines().filter_map(|line| line.split_whitespace().next()) {
        let switch = format!("disable-{feature}");
        let is_declared = crate::MANIFEST.contains(&format!("\"{switch}\":"));
        if is_declared {
            command = command.switch(&switch);
        }
    }
    Ok(command)
}

/// Returns codex's own model catalog as JSON, with each model's extra tools removed. The patch tool
/// stays only if the call may write. Returns `None` if this codex prints no catalog.
pub fn catalog_without_tools(cli: &Cli) -> Result<Option<String>, Failure> {
    let printed = process::probe("models")?.stdout;
    let mut catalog: Value = serde_json::from_str(&printed).unwrap_or_default();
    let Some(models) = catalog.get_mut("models").and_then(Value::as_array_mut) else {
        return Ok(None);
    };
    for model in models.iter_mut().filter_map(Value::as_object_mut) {
        model.remove("tool_mode");
        model.remove("multi_agent_version");
        model.insert("experimental_supported_tools".into(), json!([]));
        model.insert("supports_search_tool".into(), json!(false));
        if cli.access() != "write" {
            model.insert("apply_patch_tool_type".into(), Value::Null);
        }
    }
    Ok(Some(catalog.to_string()))
}

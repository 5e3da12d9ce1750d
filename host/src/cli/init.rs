//! `brainstorm init`, which writes a starter config for the tools that come from deliberation-mcp.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use serde_json::json;

use super::output;
use crate::config::deliberation::DeliberationConfig;
use crate::providers::Registry;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a starter config for deliberation-mcp's tools. For everything else, use `setup`
    Init,
}

/// Writes the starter config, unless the file exists already, and says which panel it gives.
pub async fn run(_: Command, registry: &Registry) -> anyhow::Result<ExitCode> {
    let path = DeliberationConfig::path(registry.config());
    let name = path.display();
    // Writing the file must not take away the providers that answer today.
    let keeps_panel = !registry.default_providers().is_empty();
    let starter = json!({
        "version": 1,
        "providers": {
            "codex": {"enabled": true},
            "gemini": {"enabled": true},
            "grok": {"enabled": true},
            "openrouter": {"enabled": true},
        },
        "models": {},
        "routing": {"defaultPanel": keeps_panel, "maxFanout": 3},
        "consensus": {"maxRounds": 5, "maxWallMs": 1_200_000},
        "sessions": {"persist": false, "captureText": false},
        "access": {"read": true, "implement": false},
        "debug": {"enabled": false},
    });

    let contents = format!("{starter:#}\n");
    let is_new = create_new(&path, &contents).with_context(|| format!("Can't write {name}"))?;
    if is_new {
        let panel = if keeps_panel {
            "your ready providers. Set routing.defaultPanel to false for codex, gemini and grok"
        } else {
            "codex, gemini and grok. Set routing.defaultPanel to true for your ready providers"
        };
        output::print(&format!("Wrote {name}.\nThe panel is {panel}."))?;
    } else {
        output::print(&format!("{name} already exists, and was left as it is."))?;
    }
    output::print(
        "That file is for deliberation-mcp's tools. To choose a panel for debates and reviews, run `brainstorm setup`.",
    )?;
    Ok(ExitCode::SUCCESS)
}

/// Creates the file at `path` and its folders. Returns false, and writes nothing, if it exists.
fn create_new(path: &Path, contents: &str) -> io::Result<bool> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    match fs::File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        file => file?.write_all(contents.as_bytes()).map(|()| true),
    }
}

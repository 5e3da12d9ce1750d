//! `brainstorm plugin list`, which shows the installed third-party adapters.

use std::process::ExitCode;

use crate::cli::output;
use crate::providers::Factory;
use crate::providers::trust::{InstalledPlugin, visible};

/// Prints what each installed plugin may do, and where it came from. A plugin that can't be read
/// gets an error on stderr, and makes the exit code 1.
pub fn run(factory: &Factory) -> anyhow::Result<ExitCode> {
    let describe = |installed: InstalledPlugin| {
        let grant = installed.approved(factory)?.describe();
        anyhow::Ok(format!("{grant}\n  Installed from: {}", installed.source_for_display()))
    };
    let all: Vec<_> = factory.plugins().all().map(|plugin| plugin.and_then(describe)).collect();
    if all.is_empty() {
        output::print("No plugin is installed. `brainstorm plugin add FILE` installs one.")?;
    }
    for described in &all {
        match described {
            Ok(text) => output::print(text)?,
            Err(error) => output::eprint(&visible(&format!("error: {error:#}"))),
        }
    }
    Ok(if all.iter().all(Result::is_ok) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

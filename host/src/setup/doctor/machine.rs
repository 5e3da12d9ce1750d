//! Checks what the machine must provide: a sandbox for agent CLIs, and a cache for compiled
//! adapters.

use super::{Check, CheckStatus, CheckSubject};
use crate::config::{Config, Sandbox};
use crate::process::Confinement;
use crate::providers::Registry;

/// Checks that agent CLIs will run in a sandbox. To have none is a warning, or a failure if
/// `BRAINSTORM_SANDBOX` requires one.
pub fn sandbox(registry: &Registry) -> Check {
    let subject = CheckSubject("sandbox", "CLIs");
    let mode = registry.config().settings.sandbox;
    let confinement = Confinement::for_mode(mode, false);
    if confinement.is_sandbox() {
        return subject.ok(confinement.to_string());
    }

    let (status, fix) = match mode {
        Sandbox::Off => (CheckStatus::Warning, "Unset BRAINSTORM_SANDBOX."),
        Sandbox::Auto => (
            CheckStatus::Warning,
            "Use macOS or Linux 5.13 or later, or set BRAINSTORM_CLI_PROVIDERS=off.",
        ),
        Sandbox::Required => (
            CheckStatus::Failure,
            "Use macOS or Linux 5.13 or later, or set BRAINSTORM_SANDBOX=auto.",
        ),
    };
    subject.problem(status, confinement.to_string(), fix)
}

/// Checks that the folder for compiled adapters can be written, and warns if not.
pub fn cache(config: &Config) -> Check {
    let subject = CheckSubject("cache", "adapters");
    let folder = &config.paths.cache_dir;
    // The runtime creates the folder, with the permissions that it needs. So if it is missing, its
    // nearest existing ancestor is tried.
    let existing = folder.ancestors().find(|path| path.exists()).unwrap_or(folder);
    match tempfile::tempfile_in(existing) {
        Ok(_) => subject.ok(folder.display().to_string()),
        Err(error) => subject.problem(
            CheckStatus::Warning,
            format!(
                "{} can't be written ({}), so each start compiles its adapters again.",
                folder.display(),
                error.kind()
            ),
            "Set BRAINSTORM_CACHE_DIR to a folder that you can write to.",
        ),
    }
}

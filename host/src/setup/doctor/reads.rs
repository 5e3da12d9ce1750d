//! Checks which files each agent CLI can read, and whether a sandbox enforces that.

use std::path::Path;

use brainstorm_core::chat::Access;

use super::{Check, CheckStatus, CheckSubject};
use crate::process::{Confinement, Limits, ProcessGrant};
use crate::providers::Registry;

/// Returns a check for each agent CLI. One that can't be called is left out, since its own check
/// says why.
pub fn check(registry: &Registry) -> Vec<Check> {
    let mut checks = Vec::new();
    for provider in registry.all() {
        if provider.problem.is_none()
            && let Some(grant) = &provider.grant.process
        {
            checks.extend(check_cli(CheckSubject("reads", &provider.name), grant));
        }
    }
    checks
}

/// Lists what the sandbox lets a CLI read in a call without project access, or warns that no
/// sandbox confines it. Returns None if its limits can't be worked out.
fn check_cli(subject: CheckSubject, grant: &ProcessGrant) -> Option<Check> {
    let confinement = grant.confinement(&Access::TextOnly);
    if let Some(why) = confinement.why_no_sandbox() {
        let message = format!("Not enforced: it can read all that you can, as {why}.");
        let fix = "Turn the sandbox on, or run brainstorm as a user who has nothing private.";
        return Some(subject.problem(CheckStatus::Warning, message, fix));
    }

    let limits = grant.limits(&Access::TextOnly).ok()?;
    let base = match confinement {
        Confinement::Seatbelt => "all outside your home, the keychain",
        _ => "the system",
    };
    let mut readable = vec![base.to_owned(), "its scratch folder".to_owned()];
    for path in limits.readable.iter().chain(&limits.writable) {
        readable.push(with_tilde(path, &limits));
    }
    let mut message = format!("Enforced by {}: {}.", confinement.name(), readable.join(", "));

    let with_project = grant.confinement(&Access::Read(Default::default()));
    if let Some(why) = with_project.why_no_sandbox() {
        message += &format!(" With project access this is not enforced, as {why}.");
    }
    Some(subject.ok(message))
}

/// Formats `path` for display, with `~` in place of the user's home folder.
fn with_tilde(path: &Path, limits: &Limits) -> String {
    match path.strip_prefix(&limits.home) {
        Ok(in_home) => Path::new("~").join(in_home).display().to_string(),
        Err(_) => path.display().to_string(),
    }
}

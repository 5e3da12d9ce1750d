//! What each CLI can read, and whether a sandbox enforces that.

use std::path::Path;

use brainstorm_core::chat::Access;

use super::{Check, Status, Subject};
use crate::process::{Confinement, Grant, Limits};
use crate::providers::Registry;

/// A CLI that can't be called is left out, since its own check says why.
pub fn check(registry: &Registry) -> Vec<Check> {
    let providers = registry.all();
    let ready = providers.iter().filter(|provider| provider.problem.is_none());
    ready.filter_map(|it| one(Subject("reads", &it.name), it.grant.process.as_ref()?)).collect()
}

fn one(subject: Subject, grant: &Grant) -> Option<Check> {
    let confinement = grant.confinement(&Access::TextOnly);
    if let Some(why) = confinement.why_none() {
        let message = format!("Not enforced: it can read all that you can, as {why}.");
        let fix = "Turn the sandbox on, or run brainstorm as a user who has nothing private.";
        return Some(subject.problem(Status::Warning, message, fix));
    }
    let limits = grant.limits(&Access::TextOnly).ok()?;
    let base = match confinement {
        Confinement::Seatbelt => "all outside your home, the keychain",
        _ => "the system",
    };
    let paths = limits.readable.iter().chain(&limits.writable).map(|path| shown(path, &limits));
    let parts: Vec<_> =
        [base.into(), "its scratch folder".into()].into_iter().chain(paths).collect();
    let mut message = format!("Enforced by {}: {}.", confinement.name(), parts.join(", "));
    let with_project = grant.confinement(&Access::Read(Default::default()));
    if let Some(why) = with_project.why_none() {
        message += &format!(" With project access this is not enforced, as {why}.");
    }
    Some(subject.ok(message))
}

fn shown(path: &Path, limits: &Limits) -> String {
    match path.strip_prefix(&limits.home) {
        Ok(in_home) => Path::new("~").join(in_home).display().to_string(),
        Err(_) => path.display().to_string(),
    }
}

//! What changes when one build of a plugin takes the place of another.

use std::cmp::Ordering;

use serde_json::Value;

use super::display::visible_json;
use super::widening::is_wider;
use super::{Proposal, ThirdParty, visible};
use crate::text::shorten;

/// What a manifest sets that a description leaves out, or that a setting may override.
const UNDESCRIBED: &[&str] = &[
    "/name",
    "/defaults/base_url",
    "/defaults/key_env",
    "/defaults/options",
    "/http/auth",
    "/aliases",
    "/media_types",
    "/command/state",
    "/command/hide_in_home",
];

impl Proposal {
    /// One line for each change since `earlier`. None if it is the same file with the same settings.
    pub fn changes_since(&self, earlier: &Proposal) -> Vec<String> {
        let mut lines = Vec::new();
        let files =
            earlier.plugin().zip(self.plugin()).filter(|(old, new)| old.sha256 != new.sha256);
        if let Some((old, new)) = files {
            lines.push(version_change(&old.plugin.manifest.version, &new.plugin.manifest.version));
            lines.push(format!("SHA-256: {} -> {}", old.sha256, new.sha256));
            lines.extend(manifest_changes(old, new));
        }
        let before = earlier.terms();
        let after = self.terms();
        let removed: Vec<_> = before.iter().filter(|term| !after.contains(term)).collect();
        let added: Vec<_> = after.iter().filter(|term| !before.contains(term)).collect();
        if is_wider(&after, &before) {
            lines.push("Its grant is WIDER, with what is new marked +".into());
        } else if !added.is_empty() || !removed.is_empty() {
            lines.push("Its grant is no wider".into());
        } else if files.is_some() {
            lines.push("Its grant is the same".into());
        }
        lines.extend(removed.iter().map(|term| visible(&format!("- {term}"))));
        lines.extend(added.iter().map(|term| visible(&format!("+ {term}"))));
        lines
    }
}

fn manifest_changes(old: &ThirdParty, new: &ThirdParty) -> Vec<String> {
    let [old, new] = [old, new].map(|it| serde_json::json!(it.plugin.manifest));
    let change = |pointer: &&str| {
        let [old, new] = [&old, &new].map(|it| it.pointer(pointer).unwrap_or(&Value::Null));
        let shown = |value| shorten(&visible_json(value), 300).into_owned();
        let field = pointer[1..].replace('/', ".");
        (old != new).then(|| format!("Its manifest's {field}: {} -> {}", shown(old), shown(new)))
    };
    UNDESCRIBED.iter().filter_map(change).collect()
}

fn version_change(old: &str, new: &str) -> String {
    let shown = |it: &str| if it.is_empty() { "none".into() } else { visible(&shorten(it, 60)) };
    let remark = match order(new, old) {
        _ if old == new => " (the same, though the file differs)",
        Some(Ordering::Less) => " (a DOWNGRADE)",
        Some(_) => "",
        None => " (which is later can't be told)",
    };
    format!("Version: {} -> {}{remark}", shown(old), shown(new))
}

/// By semantic versioning, or else by their numbers in turn, as for `1.10` or a date.
fn order(a: &str, b: &str) -> Option<Ordering> {
    let semantic = |it: &str| semver::Version::parse(it.trim().trim_start_matches(['v', 'V'])).ok();
    if let (Some(a), Some(b)) = (semantic(a), semantic(b)) {
        return Some(a.cmp_precedence(&b));
    }
    let numbers = |version: &str| {
        let parts = version.trim().trim_start_matches(['v', 'V']).split(['.', '-', '_']);
        let mut numbers = parts.map(|it| it.parse().ok()).collect::<Option<Vec<u64>>>()?;
        while numbers.pop_if(|last| *last == 0).is_some() {}
        Some(numbers)
    };
    Some(numbers(a)?.cmp(&numbers(b)?))
}

//! Tells the user what changes when one build of a plugin takes the place of another: its version,
//! its manifest and its grant.

use std::cmp::Ordering;

use serde_json::Value;

use super::display::visible_json;
use super::widening::is_wider;
use super::{Proposal, ThirdPartyAdapter, visible};
use crate::text::shorten;

/// JSON pointers to the manifest's fields that a grant's description leaves out, or that a setting
/// may override. Changes to these are listed separately.
const UNDESCRIBED_FIELDS: &[&str] = &[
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
    /// Describes how this proposal differs from `earlier`, one line for each change, and says
    /// whether its grant is wider. The result is empty if it is the same file with the same
    /// settings.
    pub fn changes_since(&self, earlier: &Proposal) -> Vec<String> {
        let mut lines = Vec::new();
        let changed_file =
            earlier.plugin().zip(self.plugin()).filter(|(old, new)| old.sha256 != new.sha256);
        if let Some((old, new)) = changed_file {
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
        } else if changed_file.is_some() {
            lines.push("Its grant is the same".into());
        }

        lines.extend(removed.iter().map(|term| visible(&format!("- {term}"))));
        lines.extend(added.iter().map(|term| visible(&format!("+ {term}"))));
        lines
    }
}

/// Returns a line for each of the `UNDESCRIBED_FIELDS` that differs between the two plugins'
/// manifests.
fn manifest_changes(old: &ThirdPartyAdapter, new: &ThirdPartyAdapter) -> Vec<String> {
    let old_manifest = serde_json::json!(old.plugin.manifest);
    let new_manifest = serde_json::json!(new.plugin.manifest);
    let shown = |value: &Value| shorten(&visible_json(value), 300).into_owned();

    let mut lines = Vec::new();
    for pointer in UNDESCRIBED_FIELDS {
        let old = old_manifest.pointer(pointer).unwrap_or(&Value::Null);
        let new = new_manifest.pointer(pointer).unwrap_or(&Value::Null);
        if old != new {
            let field = pointer[1..].replace('/', ".");
            lines.push(format!("Its manifest's {field}: {} -> {}", shown(old), shown(new)));
        }
    }
    lines
}

/// Returns the line that shows both versions. It points out a downgrade, an unchanged version, and
/// versions that can't be compared.
fn version_change(old: &str, new: &str) -> String {
    let shown = |version: &str| {
        if version.is_empty() { "none".into() } else { visible(&shorten(version, 60)) }
    };
    let remark = match compare_versions(new, old) {
        _ if old == new => " (the same, though the file differs)",
        Some(Ordering::Less) => " (a DOWNGRADE)",
        Some(_) => "",
        None => " (can't tell which is newer)",
    };
    format!("Version: {} -> {}{remark}", shown(old), shown(new))
}

/// Compares two versions by semantic versioning or, failing that, number by number, as for `1.10`
/// or a date. Returns None if neither way fits both.
fn compare_versions(a: &str, b: &str) -> Option<Ordering> {
    let a = a.trim().trim_start_matches(['v', 'V']);
    let b = b.trim().trim_start_matches(['v', 'V']);
    if let (Ok(a), Ok(b)) = (semver::Version::parse(a), semver::Version::parse(b)) {
        return Some(a.cmp_precedence(&b));
    }
    Some(version_numbers(a)?.cmp(&version_numbers(b)?))
}

/// Splits a version into its numbers, without trailing zeros so that `1.2.0` equals `1.2`. Returns
/// None if any part is not a number.
fn version_numbers(version: &str) -> Option<Vec<u64>> {
    let parts = version.split(['.', '-', '_']);
    let mut numbers: Vec<u64> = parts.map(|part| part.parse().ok()).collect::<Option<_>>()?;
    while numbers.last() == Some(&0) {
        numbers.pop();
    }
    Some(numbers)
}

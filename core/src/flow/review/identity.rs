//! The ids by which people and later reviews name a finding or an unread file.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::ReviewFinding;
use super::case::Case;
use crate::change::{ChangedFile, Secret};
use crate::look::squeezed;
use crate::text::{DIGEST_DIGITS, LONG_DIGEST_DIGITS, digest, long_digest};

/// What an id names. Its first letter says, since no hex digit is one of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdKind {
    Finding,
    /// The values that the secret check found in one file.
    Secret,
    /// One version of a file that no model could read.
    UnreadFile,
}

/// A finding that quotes no code. Its id comes from its title, and lapses only if that changes.
const UNQUOTED: char = 'x';
const SECRET: char = 's';
const UNREAD: char = 'u';

/// None if `text` is no id.
pub fn kind_of(text: &str) -> Option<IdKind> {
    let (kind, rest) = match text.chars().next()? {
        UNQUOTED => (IdKind::Finding, &text[1..]),
        SECRET => (IdKind::Secret, &text[1..]),
        UNREAD => (IdKind::UnreadFile, &text[1..]),
        _ => (IdKind::Finding, text),
    };
    let (digits, number) = rest.split_once('-').unwrap_or((rest, "1"));
    let length = if kind == IdKind::UnreadFile { LONG_DIGEST_DIGITS } else { DIGEST_DIGITS };
    let is_digest = digits.len() == length && digits.bytes().all(|it| it.is_ascii_hexdigit());
    (is_digest && number.parse::<u32>().is_ok()).then_some(kind)
}

/// It changes with the file's contents, so accepting one version accepts no later one. `patches`
/// are the change's entries for one path.
pub(super) fn of_unread(patches: &[&ChangedFile]) -> String {
    let versions = Vec::from_iter(patches.iter().map(|file| file.version.as_str()));
    format!("{UNREAD}{}", long_digest(&versions))
}

/// It changes with the values, so dismissing a false alarm lets no later key through.
pub(super) fn of_secret(secret: &Secret) -> Option<String> {
    Some(format!("{SECRET}{}", secret.fingerprint.as_ref()?))
}

/// `twins` is how many lines identical to the finding's own stand above it.
fn of_finding(finding: &ReviewFinding, twins: u32) -> String {
    let file = finding.file.as_deref().unwrap_or_default();
    let code = &finding.code;
    let about = if code.is_empty() { finding.title.to_lowercase() } else { squeezed(code) };
    let mut id = digest(&[file, &about, &twins.to_string(), &finding.category]);
    if code.is_empty() || finding.evidence.is_empty() {
        id.insert(0, UNQUOTED);
    }
    id
}

/// Gives each finding an id, unless it has one. Of several on one line and in one category, the
/// worst has the plain one.
pub(super) fn name(cases: &mut [Case]) {
    cases.sort_by_key(|it| (it.finding.severity, Reverse(it.finding.agreement), it.rank));
    let mut taken: HashMap<String, usize> = HashMap::new();
    for Case { finding, twins, .. } in cases {
        let id =
            if finding.id.is_empty() { of_finding(finding, *twins) } else { finding.id.clone() };
        let count = taken.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1);
        finding.id = if *count > 1 { format!("{id}-{count}") } else { id };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_says_what_it_names() {
        for (text, expected) in [
            ("3fa85f6457b2", Some(IdKind::Finding)),
            ("3fa85f6457b2-2", Some(IdKind::Finding)),
            ("x3fa85f6457b2", Some(IdKind::Finding)),
            ("s3fa85f6457b2", Some(IdKind::Secret)),
            ("u3fa85f6457b23fa85f6457b23fa85f64", Some(IdKind::UnreadFile)),
            ("u3fa85f6457b2", None),
            ("3fa85f6457b", None),
            ("3fa85f6457b2-", None),
            ("uu3fa85f6457b2", None),
        ] {
            assert_eq!(kind_of(text), expected, "{text}");
        }
    }
}

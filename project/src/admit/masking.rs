//! Finds secrets in any text, and masks them. Masking never adds or removes a line, so findings
//! still point at the right one. This module sees only text, and knows nothing of paths or git.
//!
//! Each rule is a module with a `find` function. A rule searches for its *cues*, which are short
//! strings such as a vendor's prefix or the word `password`, and reads only the text near each. No
//! rule may read the same text more than a fixed number of times, because a file can be one line of
//! a million cues.
//!
//! The rules work on bytes. A reported span starts and ends beside an ASCII character, so it never
//! splits a character.

mod assignments;
mod bytes;
mod cues;
mod diff_sides;
mod flags;
mod literals;
pub mod manifests;
mod pairs;
mod private_keys;
mod randomness;
mod secret_names;
#[cfg(test)]
mod tests;
mod urls;
pub mod values;
mod vendors;

use std::ops::Range;

/// The text that replaces a secret. It says what was there, so that a reviewer can still report a
/// hard-coded key.
pub const MASK: &str = "[masked secret]";

/// Why a string is taken for a secret, from the weakest reason to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SecretKind {
    /// The string could as well be an id, a hash, a public key or a made-up password. It is masked,
    /// but blocks a commit only in a file of secrets.
    Doubtful,
    /// The string looks random, and the syntax around it says that it is a password or a token.
    Credential,
    /// The string is a line of a private key.
    PrivateKey,
    /// The string has the form of a known vendor's key.
    VendorKey,
}

/// The byte range of a secret in a text, with its kind. The range lies within one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecretSpan {
    pub span: Range<usize>,
    pub kind: SecretKind,
}

/// Returns `text` with [`MASK`] in place of each secret.
pub fn mask(text: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for SecretSpan { span, .. } in find(text) {
        masked.push_str(&text[copied..span.start]);
        masked.push_str(MASK);
        copied = span.end;
    }
    masked.push_str(&text[copied..]);
    masked
}

/// Returns the secrets in a file, a diff or prose, in order and without overlaps. The old and new
/// sides of a diff are searched separately.
pub fn find(text: &str) -> Vec<SecretSpan> {
    let text = text.as_bytes();
    let Some(sides) = diff_sides::split(text) else {
        return merged(apply_rules(text));
    };

    let mut found = Vec::new();
    // Prose may quote a hunk and then a key, whose dashes must not be read as diff markers.
    private_keys::find(text, &mut found);
    for side in sides {
        let mut in_side = apply_rules(&side.text);
        private_keys::find_at_hunk_starts(&side.text, &side.headings, &mut in_side);
        found.extend(side.placed_in_diff(merged(in_side)));
    }
    merged(found)
}

/// Runs every rule on `text`. The results are unsorted and may overlap.
fn apply_rules(text: &[u8]) -> Vec<SecretSpan> {
    let mut found = Vec::new();
    vendors::find(text, &mut found);
    private_keys::find(text, &mut found);
    urls::find(text, &mut found);
    assignments::find(text, &mut found);
    pairs::find(text, &mut found);
    flags::find(text, &mut found);
    manifests::find(text, &mut found);
    found
}

/// Sorts secrets by position, and merges those that overlap into one of the strongest kind.
pub fn merged(mut found: Vec<SecretSpan>) -> Vec<SecretSpan> {
    found.sort_by_key(|secret| secret.span.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.span.start < kept.span.end;
        if overlaps {
            kept.span.end = kept.span.end.max(next.span.end);
            kept.kind = kept.kind.max(next.kind);
        }
        overlaps
    });
    found
}

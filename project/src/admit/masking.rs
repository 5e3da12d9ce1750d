//! Finds secrets in any text, and masks them. Lines keep their number, so that findings still
//! point at the right one.
//!
//! Each rule is a module with a `find` function. A rule searches for its cues, such as a vendor's
//! prefix or the word `password`, and reads only the text near each. No rule may read the same
//! text more than a fixed number of times, because a file can be one line of a million cues.
//!
//! The rules work on bytes. What they report starts and ends beside an ASCII character, so it
//! never splits a character.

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

/// Says what stood there, so that a reviewer can still report a hard-coded key.
pub const MASK: &str = "[masked secret]";

/// Why a string is taken for a secret, from the weakest reason to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// It may as well be an id, a hash, a public key or a made-up password.
    Doubtful,
    /// It looks random, and the syntax around it says that it is a password or a token.
    Credential,
    PrivateKey,
    VendorKey,
}

/// A secret's place in a text. It lies within one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub span: Range<usize>,
    pub kind: Kind,
}

/// `text` with [`MASK`] in the place of each secret.
pub fn mask(text: &str) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for Found { span, .. } in find(text) {
        masked.push_str(&text[copied..span.start]);
        masked.push_str(MASK);
        copied = span.end;
    }
    masked.push_str(&text[copied..]);
    masked
}

/// The secrets in a file, a diff or prose, in order and without overlaps.
pub fn find(text: &str) -> Vec<Found> {
    let text = text.as_bytes();
    let Some(sides) = diff_sides::split(text) else {
        return merged(apply_rules(text));
    };
    let mut found = Vec::new();
    // Prose may quote a hunk and go on to a key, whose dashes are then no marks of a diff.
    private_keys::find(text, &mut found);
    for side in sides {
        let mut in_side = apply_rules(&side.text);
        private_keys::find_at_hunk_starts(&side.text, &side.headings, &mut in_side);
        found.extend(side.placed_in_diff(merged(in_side)));
    }
    merged(found)
}

fn apply_rules(text: &[u8]) -> Vec<Found> {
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

/// Secrets that overlap become one, of the strongest kind among them.
pub fn merged(mut found: Vec<Found>) -> Vec<Found> {
    found.sort_by_key(|it| it.span.start);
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

//! Users' and models' text, kept as text wherever it goes.

pub mod json;
pub mod markdown;
pub mod quote;

use std::borrow::Cow;

use sha2::{Digest, Sha256};

pub const DIGEST_DIGITS: usize = 12;
pub const LONG_DIGEST_DIGITS: usize = 32;

/// Users' files as text. A byte order mark picks the encoding, and UTF-8 is the default.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Twelve hex digits that change whenever one of `parts` does.
pub fn digest(parts: &[&str]) -> String {
    long_digest(parts)[..DIGEST_DIGITS].to_owned()
}

/// The same, for texts whose author could search for two that have one short digest.
pub fn long_digest(parts: &[&str]) -> String {
    let digest = Sha256::digest(parts.join("\0"));
    digest.iter().take(LONG_DIGEST_DIGITS / 2).map(|byte| format!("{byte:02x}")).collect()
}

/// The first `most` of `names`, with commas between them, and how many more there are.
pub fn some_of<T: AsRef<str>>(names: &[T], most: usize) -> String {
    let named = Vec::from_iter(names.iter().take(most).map(AsRef::as_ref)).join(", ");
    match names.len().saturating_sub(most) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// An optional argument, unless it is blank. Some clients send an empty string for one left out.
pub fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().filter(|text| !text.trim().is_empty())
}

/// At most `max_bytes` of `text`, with an ellipsis where more followed.
pub fn shorten(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(max_bytes)]).into()
}

/// With the characters that would steer a terminal or reverse a line written as JSON escapes them,
/// so that JSON keeps its meaning. Line ends and tabs stay.
pub fn controls_shown(text: &str) -> Cow<'_, str> {
    let steers =
        |c: char| matches!(c, '\u{202d}' | '\u{202e}') || c.is_control() && !"\n\t".contains(c);
    if !text.contains(steers) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if steers(c) { shown += &format!("\\u{:04x}", c as u32) } else { shown.push(c) }
    }
    shown.into()
}

/// Fills each `{{name}}` in one pass, so that a value is never read as a placeholder.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let room = template.len() + values.iter().map(|(_, value)| value.len()).sum::<usize>();
    let mut filled = String::with_capacity(room);
    let mut pieces = template.trim_end().split("{{");
    filled.extend(pieces.next());
    for piece in pieces {
        let found = piece.split_once("}}").and_then(|(name, rest)| {
            values.iter().find(|(key, _)| *key == name).map(|(_, value)| [*value, rest])
        });
        filled.extend(found.unwrap_or(["{{", piece]));
    }
    filled
}

/// `1 round`, `2 rounds`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Whether two names differ only in letter case, hyphens and underscores.
pub fn same_name(a: &str, b: &str) -> bool {
    let letters =
        |name| str::bytes(name).filter(|b| !b"_-".contains(b)).map(|b| b.to_ascii_lowercase());
    letters(a).eq(letters(b))
}

/// The known name that `typed` is most likely a misspelling of.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let is_near = |(distance, name): &(usize, &str)| *distance <= (name.len() / 3).min(2);
    distances(typed, known).filter(is_near).min().map(|(_, name)| name)
}

/// The most similar of the `known` names, however far off it is.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    distances(typed, known).min().map(|(_, name)| name)
}

fn distances<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> impl Iterator<Item = (usize, &'a str)> {
    let typed = shorten(typed, 64).to_lowercase();
    known.into_iter().map(move |name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
}

/// Whether `text` fits `pattern`, in which `*` stands for any run of characters.
pub fn matches_pattern(pattern: &str, text: &str) -> bool {
    let mut literals = pattern.split('*');
    let Some(rest) = literals.next().and_then(|first| text.strip_prefix(first)) else {
        return false;
    };
    let Some(last) = literals.next_back() else { return rest.is_empty() };
    let after_middle = literals.try_fold(rest, |rest, literal| Some(rest.split_once(literal)?.1));
    after_middle.is_some_and(|rest| rest.ends_with(last))
}

/// Splits a list of paths at its commas, but not at those in a glob's `{a,b}` or `[a,b]`.
pub fn list_of_globs(list: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let separates = |c| {
        match c {
            '{' | '[' => depth += 1,
            '}' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0
    };
    list.split(separates).map(String::from).collect()
}

/// What is left of a text however it is copied: without case, punctuation, spaces or escapes.
pub fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

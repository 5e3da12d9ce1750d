//! Helpers for text: decoding, hashing, shortening, templates, and matching names.
//!
//! The submodules handle text that users and models wrote, so that it stays inert in JSON, in
//! Markdown and in prompts. This module must not know runs, flows or models.

pub mod json;
pub mod markdown;
pub mod quote;

use std::borrow::Cow;

use sha2::{Digest, Sha256};

pub const DIGEST_DIGITS: usize = 12;
pub const LONG_DIGEST_DIGITS: usize = 32;

/// Decodes a user's file. A byte order mark picks the encoding, and UTF-8 is the default. Invalid
/// bytes become replacement characters.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Returns a hash of `parts` as twelve hex digits.
pub fn digest(parts: &[&str]) -> String {
    long_digest(parts)[..DIGEST_DIGITS].to_owned()
}

/// Returns a hash of `parts` as 32 hex digits. Use it for texts whose author could search for two
/// with the same short [`digest`].
pub fn long_digest(parts: &[&str]) -> String {
    let digest = Sha256::digest(parts.join("\0"));
    hex::encode(&digest[..LONG_DIGEST_DIGITS / 2])
}

/// Lists the first `most` of `names` and counts the rest, as in `a, b and 3 more`.
pub fn some_of<T: AsRef<str>>(names: &[T], most: usize) -> String {
    let named = Vec::from_iter(names.iter().take(most).map(AsRef::as_ref)).join(", ");
    match names.len().saturating_sub(most) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// Returns an optional argument, unless it is blank. Some clients send an empty string for one that
/// was left out.
pub fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().filter(|text| !text.trim().is_empty())
}

/// Cuts `text` to at most `max_bytes`, at a character boundary, and adds an ellipsis if it was cut.
pub fn shorten(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(max_bytes)]).into()
}

/// Writes each character that would control a terminal or reverse a line as a `\uXXXX` escape. JSON
/// text so keeps its meaning. Line ends and tabs stay, with CRLF written as LF.
pub fn controls_shown(text: &str) -> Cow<'_, str> {
    let is_unsafe =
        |c: char| matches!(c, '\u{202d}' | '\u{202e}') || c.is_control() && !"\n\t".contains(c);
    if !text.contains(is_unsafe) {
        return text.into();
    }

    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_unsafe(c) { shown += &format!("\\u{:04x}", c as u32) } else { shown.push(c) }
    }
    shown.into()
}

/// Replaces each `{{name}}` in `template` with its value, and trims the template's end. An unknown
/// name stays as it is. This takes one pass, so that a value is never read as a placeholder.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let capacity = template.len() + values.iter().map(|(_, value)| value.len()).sum::<usize>();
    let mut filled = String::with_capacity(capacity);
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

/// Formats a number with a regular noun: `1 round`, `2 rounds`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Returns whether two names are equal but for letter case, hyphens and underscores.
pub fn same_name(a: &str, b: &str) -> bool {
    let letters =
        |name| str::bytes(name).filter(|b| !b"_-".contains(b)).map(|b| b.to_ascii_lowercase());
    letters(a).eq(letters(b))
}

/// Returns the `known` name that `typed` is most likely a misspelling of, or `None` if none is
/// within two edits. Short names allow fewer edits.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let is_near = |(distance, name): &(usize, &str)| *distance <= (name.len() / 3).min(2);
    distances(typed, known).filter(is_near).min().map(|(_, name)| name)
}

/// Returns the `known` name that is most similar to `typed`, however far off it is.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    distances(typed, known).min().map(|(_, name)| name)
}

/// Yields each `known` name after its edit distance from `typed`, ignoring case.
fn distances<'a>(
    typed: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> impl Iterator<Item = (usize, &'a str)> {
    let typed = shorten(typed, 64).to_lowercase();
    known.into_iter().map(move |name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
}

/// Returns whether all of `text` matches `pattern`, in which `*` stands for any run of characters.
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

/// Returns only the letters and digits of `text`, in lower case. This is what stays the same
/// however a model copies the text.
pub fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_picks_the_encoding_and_a_wrong_byte_is_replaced() {
        let cases: [(&[u8], &str); 4] = [
            (b"\xef\xbb\xbfcaf\xc3\xa9", "café"),
            (b"\xff\xfea\0\xe9\0", "aé"),
            (b"\xfe\xff\0a\0\xe9", "aé"),
            (b"caf\xe9", "caf\u{fffd}"),
        ];
        for (bytes, expected) in cases {
            assert_eq!(decode(bytes), expected);
        }
    }

    #[test]
    fn text_is_shortened_between_characters() {
        for (max_bytes, expected) in [(5, "café"), (4, "caf…"), (0, "…")] {
            assert_eq!(shorten("café", max_bytes), expected);
        }
    }

    #[test]
    fn a_long_list_of_names_ends_in_a_count() {
        assert_eq!(some_of(&["a", "b"], 2), "a, b");
        assert_eq!(some_of(&["a", "b", "c"], 2), "a, b and 1 more");
    }

    #[test]
    fn characters_that_control_a_terminal_are_escaped() {
        for (text, expected) in [
            ("a\tb\nc", "a\tb\nc"),
            ("a\r\nb\rc", "a\nb\\u000dc"),
            ("\x1b[2J", "\\u001b[2J"),
            ("a\u{202e}b", "a\\u202eb"),
        ] {
            assert_eq!(controls_shown(text), expected);
        }
    }

    #[test]
    fn a_value_is_never_read_as_a_placeholder() {
        let filled = fill("{{a}} {{b}} {{unknown}} {{\n", &[("a", "{{b}}"), ("b", "two")]);
        assert_eq!(filled, "{{b}} two {{unknown}} {{");
    }

    #[test]
    fn a_misspelling_is_within_two_edits_and_fewer_for_a_short_name() {
        let known = ["architect", "ask"];
        for (typed, expected) in [
            ("ARCHITEKT", Some("architect")),
            ("arkitect", Some("architect")),
            ("arkitekt", None),
            ("aks", Some("ask")),
            ("axe", None),
        ] {
            assert_eq!(nearest(typed, known), expected, "{typed}");
        }
        assert_eq!(closest("arkitekt", known), Some("architect"));
    }

    #[test]
    fn a_pattern_must_match_all_of_the_text() {
        for (pattern, text, expected) in [
            ("gpt", "gpt", true),
            ("gpt", "gpt-5", false),
            ("gpt*", "gpt", true),
            ("gpt*", "my-gpt", false),
            ("*-mini", "gpt-mini-2", false),
            ("a*b*c", "a-b-c", true),
            ("a*b*c", "a-c", false),
            ("ab*b", "ab", false),
        ] {
            assert_eq!(matches_pattern(pattern, text), expected, "{pattern} {text}");
        }
    }

    #[test]
    fn commas_inside_a_glob_do_not_split_a_list() {
        assert_eq!(list_of_globs("*.{rs,md},[a,b].txt,c"), ["*.{rs,md}", "[a,b].txt", "c"]);
    }
}

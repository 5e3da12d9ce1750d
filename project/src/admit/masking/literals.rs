//! Finds where a quoted or unquoted value ends, for the rules that judge values.

use std::ops::Range;

use super::MASK;
use super::bytes::{byte_at, is_base64, is_in_name, is_one_of, is_quote, run_end, starts_with};
use super::randomness::is_word;

/// The words that an `Authorization` header has before its secret.
const SCHEMES: &[&str] = &["bearer", "basic", "token", "bot", "apikey", "oauth", "ssws"];

/// How a value is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LiteralForm {
    Quoted,
    /// The value has no quotes, so in a programming language it is a name or an expression.
    Bare,
    /// The value has quotes, but is only a part of the assigned expression.
    Argument,
}

/// A value in a text that may be a secret.
#[derive(Clone, Debug)]
pub struct Literal {
    /// The value, without its quotes and without a scheme such as `Bearer`.
    pub span: Range<usize>,
    pub form: LiteralForm,
    /// The offset just past the value and its closing quote.
    pub end: usize,
}

impl Literal {
    pub fn is_mask(&self, text: &[u8]) -> bool {
        &text[self.span.clone()] == MASK.as_bytes()
    }
}

/// Returns the length of the quote at `at`, or 0 if there is none. The length includes the
/// backslashes with which text inside JSON escapes its quotes.
pub fn quote_length(text: &[u8], at: usize) -> usize {
    match text[at..] {
        [first, ..] if is_quote(first) => 1,
        [b'\\', second, ..] if is_quote(second) => 2,
        [b'\\', b'\\', b'\\', fourth, ..] if is_quote(fourth) => 4,
        _ => 0,
    }
}

/// Reads the value at `at`, with or without quotes. Returns None for a quoted value that is not
/// closed or has a space.
pub fn field_value(text: &[u8], at: usize) -> Option<Literal> {
    if quote_length(text, at) > 0 { quoted(text, at) } else { Some(bare(text, at, None)) }
}

/// Reads the string whose opening quote is at `at`. Returns None if it is not closed, or has
/// whitespace, as a sentence does. Of `"${NAME:-default}"`, the value is the default.
pub fn quoted(text: &[u8], at: usize) -> Option<Literal> {
    let opening = &text[at..at + quote_length(text, at)];
    let quote = *opening.last()?;
    let start = past_scheme(text, at + opening.len());
    let mut end = start;
    loop {
        end = run_end(text, end, |byte| byte > b' ' && byte != quote && byte != b'\\');
        match byte_at(text, end) {
            _ if text[end..].starts_with(opening) => break,
            b'\\' if byte_at(text, end + 1) > b' ' => end += 2,
            b' ' if is_within_mask(text, end) => end += 1,
            _ => return None,
        }
    }

    let value = &text[start..end];
    let value = value.strip_suffix(b"\\n").unwrap_or(value);
    let span = match default_start(text, start).filter(|_| value.ends_with(b"}")) {
        Some(default) => default.min(start + value.len() - 1)..start + value.len() - 1,
        None => start..start + value.len(),
    };
    Some(Literal { span, form: LiteralForm::Quoted, end: end + opening.len() })
}

/// Reads the unquoted value at `at`, including punctuation inside it but not at its end. The value
/// also ends at `closer`, which the surrounding syntax may give, such as the `&` of a URL.
pub fn bare(text: &[u8], at: usize, closer: Option<u8>) -> Literal {
    let at = past_scheme(text, at);
    let (start, closer) =
        default_start(text, at).map_or((at, closer), |default| (default, Some(b'}')));
    if starts_with(&text[start..], MASK) {
        return unquoted(start..start + MASK.len());
    }

    let mut end = start;
    loop {
        end = run_end(text, end, is_base64);
        let byte = byte_at(text, end);
        let is_over = match byte {
            ..=b' ' | b'\\' | 0x7f.. => true,
            b'<' => byte_at(text, end + 1) == b'/',
            b']' => text[end..].starts_with(b"]]>"),
            b';' | b',' | b'&' if starts_field(text, end + 1) => true,
            _ => is_quote(byte) || Some(byte) == closer,
        };
        if is_over {
            break;
        }
        end += 1;
    }

    // A closing parenthesis belongs to a value that has other such signs.
    let value = &text[start..end];
    let has_signs =
        value.iter().any(|byte| matches!(byte, b'(' | b'!' | b'#' | b'$' | b'^' | b'*'));
    let is_punctuation = |byte: &&u8| match byte {
        b')' => !has_signs,
        _ => matches!(byte, b',' | b';' | b'.' | b':' | b']' | b'}'),
    };
    unquoted(start..end - value.iter().rev().take_while(is_punctuation).count())
}

/// Reads the unquoted value at `at`, taking only the characters of base64 and of tokens. Returns
/// None if the next character shows that they are part of an expression.
pub fn plain(text: &[u8], at: usize) -> Option<Literal> {
    let start = past_scheme(text, at);
    let body_end = run_end(text, start, |byte| is_base64(byte) || is_in_name(byte) || byte == b'~');
    let padding = (0..2).take_while(|index| byte_at(text, body_end + index) == b'=').count();
    let next = byte_at(text, body_end + padding);
    let goes_on = next.is_ascii_alphanumeric() || matches!(next, b'(' | b'[' | b':');
    (!goes_on).then(|| unquoted(start..body_end + padding))
}

fn unquoted(span: Range<usize>) -> Literal {
    Literal { end: span.end, span, form: LiteralForm::Bare }
}

/// Returns whether the space at offset `space` is the one inside a [`MASK`].
fn is_within_mask(text: &[u8], space: usize) -> bool {
    let start = MASK.find(' ').and_then(|length| space.checked_sub(length));
    start.is_some_and(|start| starts_with(&text[start..], MASK))
}

/// Returns the offset after a scheme such as `Bearer ` at `at`, or `at` if there is none.
fn past_scheme(text: &[u8], at: usize) -> usize {
    let end = run_end(text, at, |byte| byte.is_ascii_alphabetic());
    if byte_at(text, end) == b' ' && is_one_of(&text[at..end], SCHEMES) { end + 1 } else { at }
}

/// Returns the offset of the default value in `${NAME:-default}` or Spring's `${name:default}`.
/// Returns None if neither starts at `at`.
fn default_start(text: &[u8], at: usize) -> Option<usize> {
    if !text[at..].starts_with(b"${") {
        return None;
    }
    let name_end = run_end(text, at + 2, is_in_name);
    match text[name_end..] {
        [b':', b'-' | b'=', ..] => Some(name_end + 2),
        [b':', ..] => Some(name_end + 1),
        _ => None,
    }
}

/// Returns whether the next field of a connection string or a list, such as `User Id=`, starts at
/// `at`. The byte before `at` is the separator.
fn starts_field(text: &[u8], at: usize) -> bool {
    let word_end = run_end(text, at, |byte| byte.is_ascii_alphabetic());
    let name_end = run_end(text, word_end, |byte| is_in_name(byte) || byte == b' ');
    let is_assigned = matches!(byte_at(text, name_end), b'=' | b':');
    // A random key may have `&` and `=` with a few letters between them.
    let is_long_word = word_end - at >= 5 && is_word(&text[at..word_end]);
    is_assigned && word_end > at && (text[at - 1] != b'&' || is_long_word)
}

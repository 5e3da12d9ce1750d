//! JSON as people and models write it: fenced, wrapped in prose, or with a trailing comma.

use std::collections::BTreeSet;
use std::ops::Range;

use jsonc_parser::ParseOptions;
use jsonc_parser::errors::ParseError;
use serde_json::Value;

/// No answer nests deeper, and each level costs its readers another pass.
const DEEPEST: usize = 32;
/// A failed try can read to the end. Together they may read the text this often, and a little more.
const REREADINGS: usize = 4;
const SPARE_BYTES: usize = 256 << 10;

/// A JSON object or array within a text.
pub struct Found {
    pub place: Range<usize>,
    pub value: Value,
    pub comments: String,
    /// An object has a key twice, so `value` lacks something that was written.
    pub repeats_key: bool,
}

/// JSON with comments and trailing commas. Nothing that would need a guess is accepted.
pub fn parse(text: &str) -> Result<Value, ParseError> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    jsonc_parser::parse_to_serde_value(text, &options)
}

/// The outermost JSON objects and arrays in `text`, in order, in linear time. A backslash that
/// starts no escape, as in `^\w+$`, stands for itself.
pub fn find(text: &str) -> impl Iterator<Item = Found> {
    let (mut next, mut allowance) = (0, text.len() * REREADINGS + SPARE_BYTES);
    let mut doomed = BTreeSet::new();
    std::iter::from_fn(move || {
        loop {
            let start = next + text[next..].find(['{', '[']).filter(|_| allowance > 0)?;
            if doomed.remove(&start) {
                next = start + 1;
                continue;
            }
            let mut scan = Scan::default();
            if let Some(value) = scan.value(&text[start..]) {
                next = start + scan.length;
                let repeats_key = scan.keys > keys(&value);
                return Some(Found {
                    place: start..next,
                    value,
                    comments: scan.comments,
                    repeats_key,
                });
            }
            allowance = allowance.saturating_sub(scan.length);
            // A try from a bracket that was still open would fail at the same place.
            doomed.extend(scan.open.iter().skip(1).map(|offset| start + offset));
            next = start + 1;
        }
    })
}

/// The array or object that `text` starts with and breaks off inside, as far as it was written.
/// A member that is not complete is left out, unless it is a string that only lacks its end.
pub fn broken_off(text: &str) -> Option<Value> {
    let mut closers = String::new();
    let mut at_last_comma = None;
    let mut in_string = false;
    let mut is_escaped = false;
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' if in_string => is_escaped = true,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'{' | b'[' if closers.len() == DEEPEST => return None,
            b'{' => closers.insert(0, '}'),
            b'[' => closers.insert(0, ']'),
            b'}' | b']' if closers.len() <= 1 => return None,
            b'}' | b']' => _ = closers.remove(0),
            b',' => at_last_comma = Some((offset, closers.clone())),
            _ => {}
        }
    }
    let quote = if in_string { "\"" } else { "" };
    let read = |closed: String| Scan::default().value(&closed);
    read([text, quote, &closers].concat()).or_else(|| {
        let (end, closers) = at_last_comma?;
        read([&text[..end], &closers].concat())
    })
}

/// What [`find`] finds, as places and values.
pub fn located(text: &str) -> Vec<(Range<usize>, Value)> {
    find(text).map(|found| (found.place, found.value)).collect()
}

/// Replaces each string in `value`, at any depth. Keys stay.
pub fn edit_strings(value: &mut Value, edit: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| edit_strings(item, edit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| edit_strings(field, edit)),
        _ => {}
    }
}

fn keys(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(keys).sum(),
        Value::Object(fields) => fields.len() + fields.values().map(keys).sum::<usize>(),
        _ => 0,
    }
}

#[derive(Default)]
struct Scan {
    /// How many bytes were read.
    length: usize,
    /// Where the brackets are that have not been closed.
    open: Vec<usize>,
    keys: usize,
    comments: String,
}

impl Scan {
    /// The value that `text` starts with.
    fn value(&mut self, text: &str) -> Option<Value> {
        let (mut json, mut in_string) = (String::new(), false);
        loop {
            let rest = &text[self.length..];
            let first = rest.chars().next()?;
            let mut length = first.len_utf8();
            match first {
                '"' => in_string = !in_string,
                '\\' if in_string => match rest.as_bytes() {
                    [_, b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => length = 2,
                    [_, b'u', code @ ..] if code.iter().take(4).all(u8::is_ascii_hexdigit) => {}
                    _ => json.push('\\'),
                },
                _ if in_string => {}
                '/' if rest.starts_with("//") || rest.starts_with("/*") => {
                    let end = if rest.starts_with("//") { "\n" } else { "*/" };
                    let comment = rest[2..].split(end).next().unwrap_or_default();
                    length = rest.len().min(2 + comment.len() + end.len());
                    self.comments.extend([&rest[..length], "\n"]);
                }
                ':' => self.keys += 1,
                '{' | '[' if self.open.len() < DEEPEST => self.open.push(self.length),
                '{' | '[' => {
                    // An inner bracket has more levels left.
                    self.open.clear();
                    return None;
                }
                '}' | ']' => drop(self.open.pop()),
                // Prose and code end a try at once.
                _ if first.is_whitespace() || ",+-.0123456789Eaeflnrstu".contains(first) => {}
                _ => return None,
            }
            json.push_str(&rest[..length]);
            self.length += length;
            if self.open.is_empty() {
                return parse(&json).ok();
            }
        }
    }
}

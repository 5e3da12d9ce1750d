//! Finds and parses JSON as people and models write it: in a fence, amid prose, with comments or
//! trailing commas, or cut off.

use std::collections::BTreeSet;
use std::ops::Range;

use jsonc_parser::ParseOptions;
use jsonc_parser::errors::ParseError;
use serde_json::Value;

/// The deepest nesting that is accepted. No answer nests deeper, and each level costs its readers
/// another pass.
const DEEPEST: usize = 32;
/// A failed attempt to parse can read to the end of the text. To keep the search linear, failed
/// attempts may together read this many times the text's length, plus [`SPARE_BYTES`].
const REREADINGS: usize = 4;
const SPARE_BYTES: usize = 256 << 10;

/// A JSON object or array within a text.
pub struct FoundJson {
    /// The bytes of the text that the value takes up.
    pub place: Range<usize>,
    pub value: Value,
    /// The comments inside the value, each followed by a line end.
    pub comments: String,
    /// Whether an object has a key twice, so that `value` lacks something that was written.
    pub repeats_key: bool,
}

/// Parses JSON that may have comments and trailing commas. Nothing that would need a guess is
/// accepted.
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

/// Yields the outermost JSON objects and arrays in `text`, in order, in linear time. A backslash
/// that starts no escape, as in `^\w+$`, stands for itself.
///
/// The search gives up once failed attempts have read the text [`REREADINGS`] times.
pub fn find(text: &str) -> impl Iterator<Item = FoundJson> {
    let mut next = 0;
    let mut bytes_left = text.len() * REREADINGS + SPARE_BYTES;
    let mut hopeless_starts = BTreeSet::new();
    std::iter::from_fn(move || {
        while bytes_left > 0 {
            let start = next + text[next..].find(['{', '['])?;
            next = start + 1;
            if hopeless_starts.remove(&start) {
                continue;
            }

            let mut scan = Scan::default();
            if let Some(value) = scan.parse_leading_value(&text[start..]) {
                next = start + scan.length;
                let repeats_key = scan.keys > count_keys(&value);
                return Some(FoundJson {
                    place: start..next,
                    value,
                    comments: scan.comments,
                    repeats_key,
                });
            }
            bytes_left = bytes_left.saturating_sub(scan.length);
            // An attempt from a bracket that was still open would fail at the same place.
            hopeless_starts.extend(scan.open.iter().skip(1).map(|offset| start + offset));
        }
        None
    })
}

/// Parses an array or object that `text` starts with and that was cut off before its end, by
/// closing what is open. An incomplete last member is left out, unless it is a string that only
/// lacks its closing quote. Returns `None` if the value is complete, or can't be repaired.
pub fn broken_off(text: &str) -> Option<Value> {
    // The brackets that would close the value, the innermost first.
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

    let parse_closed = |closed: String| Scan::default().parse_leading_value(&closed);
    let quote = if in_string { "\"" } else { "" };
    if let Some(value) = parse_closed([text, quote, &closers].concat()) {
        return Some(value);
    }

    // The last member is incomplete, so close the value at the comma before it.
    let (end, closers) = at_last_comma?;
    parse_closed([&text[..end], &closers].concat())
}

/// Returns the byte range and the value of everything that [`find`] yields.
pub fn located(text: &str) -> Vec<(Range<usize>, Value)> {
    find(text).map(|found| (found.place, found.value)).collect()
}

/// Replaces each string in `value`, at any depth, with what `edit` makes of it. Keys stay.
pub fn edit_strings(value: &mut Value, edit: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| edit_strings(item, edit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| edit_strings(field, edit)),
        _ => {}
    }
}

/// Counts the keys of all objects in `value`, at any depth.
fn count_keys(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(count_keys).sum(),
        Value::Object(fields) => fields.len() + fields.values().map(count_keys).sum::<usize>(),
        _ => 0,
    }
}

/// One attempt to read a JSON value from the start of a text.
#[derive(Default)]
struct Scan {
    /// How many bytes were read.
    length: usize,
    /// The offsets of the brackets that have not been closed.
    open: Vec<usize>,
    /// How many keys were read, including repeated ones.
    keys: usize,
    comments: String,
}

impl Scan {
    /// Reads `text` up to the bracket that closes its first one, and parses that much. Stray
    /// backslashes in strings are doubled on the way. Returns `None` if that is not valid JSON, or
    /// nests too deep.
    fn parse_leading_value(&mut self, text: &str) -> Option<Value> {
        let mut json = String::new();
        let mut in_string = false;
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
                    // An attempt from an inner bracket has more levels left, so those are not
                    // hopeless.
                    self.open.clear();
                    return None;
                }
                '}' | ']' => drop(self.open.pop()),
                // Only numbers, `true`, `false` and `null` remain. Prose and code end the attempt
                // at once.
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_outermost_values_that_need_no_guess_are_found() {
        for (text, expected) in [
            (r#"See {"a": [1]} and [2]."#, json!([{"a": [1]}, [2]])),
            ("{\"a\": \"}\", // Why.\n}", json!([{"a": "}"}])),
            (r#"["^\w+$"]"#, json!([["^\\w+$"]])),
            (r#"{"cut": [1], "off"#, json!([[1]])),
            ("{a: 1} {'a': 1} [1 2] rows[i]", json!([])),
        ] {
            assert_eq!(Value::from_iter(find(text).map(|found| found.value)), expected, "{text}");
        }
    }

    #[test]
    fn what_a_value_leaves_out_is_reported() {
        let found = find(r#"{"a": 1, /* Why. */ "a": 2}"#).next().unwrap();
        assert!(found.repeats_key);
        assert_eq!(found.comments, "/* Why. */\n");
        assert!(!find(r#"{"a": {"a": "b: c"}}"#).next().unwrap().repeats_key);
    }

    #[test]
    fn a_value_is_found_after_many_brackets_that_are_no_json() {
        let text = format!("{}{}x{} [7]", "[".repeat(300), "1,".repeat(10_000), "]".repeat(300));
        assert_eq!(Value::from_iter(find(&text).map(|found| found.value)), json!([[7]]));
    }

    #[test]
    fn a_value_that_broke_off_keeps_its_complete_members() {
        for (text, expected) in [
            (r#"{"a": [1, 2"#, Some(json!({"a": [1, 2]}))),
            (r#"{"a": "say \"hi"#, Some(json!({"a": "say \"hi"}))),
            (r#"{"a": 1, "b":"#, Some(json!({"a": 1}))),
            (r#"{"a":"#, None),
            (r#"{"a": 1}"#, None),
        ] {
            assert_eq!(broken_off(text), expected, "{text}");
        }
    }

    #[test]
    fn strings_are_edited_at_any_depth_and_keys_stay() {
        let mut value = json!({"a": ["b", {"c": "d"}, 1]});
        edit_strings(&mut value, &str::to_uppercase);
        assert_eq!(value, json!({"a": ["B", {"c": "D"}, 1]}));
    }
}

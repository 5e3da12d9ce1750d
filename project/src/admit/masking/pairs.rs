//! Finds secrets in records that have the name in one field and the value in another, such as
//! Kubernetes' `name:` and `value:`, `<add key="…" value="…"/>` and Terraform's variables.

use std::ops::Range;
use std::sync::LazyLock;

use super::bytes::{
    byte_at, byte_before, contains, ends_line, is_blank, is_quote, run_end, run_start,
};
use super::cues::Cues;
use super::literals::{self, quote_length};
use super::secret_names::{self, CuedName, NameRole};
use super::{SecretSpan, values};

/// How many bytes may lie between a value and its name.
const REACH: usize = 400;

/// The labels of fields that hold a record's value.
static LABELS: LazyLock<Cues> =
    LazyLock::new(|| Cues::in_any_case(["value", "default", "<string"]));

/// A field that holds a value.
struct Field {
    label_start: usize,
    /// The offset of the value, or of its opening quote.
    value_start: usize,
}

/// Adds to `found` each value whose record has a secret-sounding name in another field.
pub fn find(text: &[u8], found: &mut Vec<SecretSpan>) {
    let mut fields = LABELS.find_all(text).filter_map(|label| field(text, label.span)).peekable();
    let mut last_end = 0;
    while let Some(Field { label_start, value_start }) = fields.next() {
        if label_start < last_end {
            continue;
        }
        let Some(literal) = literals::field_value(text, value_start) else { continue };
        // A record has one value, so the values around this one bound the search for its name.
        let next_label = fields.peek().map_or(text.len(), |next| next.label_start);
        let before = &text[last_end.max(label_start.saturating_sub(REACH))..label_start];
        let after = &text[literal.end..next_label.clamp(literal.end, literal.end + REACH)];
        let role = || role_before(before).or_else(|| role_after(after));
        if let Some(kind) = values::judge(text, &literal, role) {
            found.push(SecretSpan { span: literal.span, kind });
        }
        last_end = literal.end;
    }
}

/// Parses the field whose label is at `label`. Returns None unless an operator follows the label.
fn field(text: &[u8], label: Range<usize>) -> Option<Field> {
    let operator = run_end(text, label.end + quote_length(text, label.end), is_blank);
    let operator_end = match text[operator..] {
        [b'=', b'>', ..] => operator + 2,
        [b'=' | b':' | b'>', ..] => operator + 1,
        _ => return None,
    };
    let mut value_start = run_end(text, operator_end, is_blank);
    // A block of YAML starts on the next line.
    let block_end = run_end(text, value_start, |byte| matches!(byte, b'|' | b'>' | b'-'));
    if block_end > value_start && ends_line(text, block_end) {
        value_start = run_end(text, block_end, |byte| byte.is_ascii_whitespace());
    }
    Some(Field { label_start: label.start, value_start })
}

/// Returns the role of the last secret-sounding name in the text `before` a value. Returns None if
/// there is no such name, or if its record ends before the value.
fn role_before(before: &[u8]) -> Option<NameRole> {
    let name = secret_names::find(before).filter(|name| is_field_value(before, name)).last()?;
    let between = &before[name.span.end..];
    // A block such as a Terraform variable's may have blank lines and other blocks in it.
    let is_block = between.starts_with(b"\" {");
    let mut depth = 0;
    let closes_block = |byte: &u8| {
        depth += i32::from(*byte == b'{') - i32::from(*byte == b'}');
        *byte == b'}' && depth == 0
    };
    let is_over = if is_block { between.iter().any(closes_block) } else { ends_record(between) };
    if is_over { None } else { name.role() }
}

/// Returns the role of the first secret-sounding name in the text `after` a value. Returns None if
/// there is no such name, or if it belongs to another record.
fn role_after(after: &[u8]) -> Option<NameRole> {
    let name = secret_names::find(after).find(|name| is_field_value(after, name))?;
    let between = &after[..name.span.start];
    let is_apart = ends_record(between) || between.iter().any(|byte| b"<>{".contains(byte));
    if is_apart { None } else { name.role() }
}

/// Returns whether `name` is the whole value of a field, and not a label or a word in a sentence.
fn is_field_value(text: &[u8], name: &CuedName) -> bool {
    let opening = byte_before(text, run_start(text, name.span.start, 8, is_blank));
    let closing_quote = quote_length(text, name.span.end);
    let next = byte_at(text, run_end(text, name.span.end + closing_quote, is_blank));
    if is_quote(opening) {
        return closing_quote > 0 && !matches!(next, b':' | b'=');
    }
    let ends_field = matches!(next, b'\r' | b'\n' | b'\\' | b',' | b'}' | b'<' | b'#');
    matches!(opening, b':' | b'=' | b'>') && ends_field
}

/// Returns whether a record ends, or the next item of a list starts, in the text `between` a name
/// and a value.
fn ends_record(between: &[u8]) -> bool {
    let starts_item = |line: &[u8]| {
        // In a diff without hunks, the dash of a removed line has the indentation after it.
        let line = line.strip_prefix(b"+").or(line.strip_prefix(b"-  ")).unwrap_or(line);
        line.trim_ascii_start().starts_with(b"- ")
    };
    ["}", "/>", ";", "),", ")\n", "\n\n", "\n\r\n", "\n@@"].iter().any(|end| contains(between, end))
        || between.split(|byte| *byte == b'\n').skip(1).any(starts_item)
}

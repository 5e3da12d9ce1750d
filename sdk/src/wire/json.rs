//! A JSON tree that borrows its texts and files, so that a prompt is never copied on its way out.

use std::borrow::Cow;
use std::io::{self, Write};

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;

use crate::{Attachment, Message, Value};

/// A JSON value that borrows its content. Build a conversation from it, for
/// [`Body::json`](super::Body::json) to write.
///
/// ```
/// use brainstorm_sdk::wire::Json;
///
/// let turn = Json::object().with("role", "user").with("content", "Say \"hi\".");
/// let mut written = Vec::new();
/// Json::List(vec![turn]).write(&mut written)?;
/// assert_eq!(written, br#"[{"role":"user","content":"Say \"hi\"."}]"#);
/// # Ok::<(), std::io::Error>(())
/// ```
pub enum Json<'a> {
    /// A string.
    Text(Cow<'a, str>),
    /// A file's data as a string, in base64.
    Base64(&'a Attachment),
    /// A file as a `data:` URL.
    DataUrl(&'a Attachment),
    /// Any other value.
    Value(&'a Value),
    /// An array.
    List(Vec<Json<'a>>),
    /// An object, whose fields stay in this order.
    Object(Vec<(&'a str, Json<'a>)>),
}

impl<'a> Json<'a> {
    /// Creates an object with no fields.
    pub fn object() -> Self {
        Self::Object(Vec::new())
    }

    /// Creates `{"type": kind}`, which is how most APIs start a part of a message.
    pub fn typed(kind: &'a str) -> Self {
        Self::object().with("type", kind)
    }

    /// Creates `{"role": role, "content": content}`, which is how most APIs write a message.
    pub fn turn(role: &'a str, content: impl Into<Self>) -> Self {
        Self::object().with("role", role).with("content", content)
    }

    /// Converts a message to the value of a `content` field.
    ///
    /// Without attachments that is a plain string, which every server accepts. With attachments it
    /// is a list: `file_part` of each attachment, and then the text in a part of the type
    /// `text_kind`.
    pub fn content(
        message: &'a Message,
        file_part: fn(&'a Attachment) -> Self,
        text_kind: &'a str,
    ) -> Self {
        if message.attachments.is_empty() {
            return message.text.as_str().into();
        }
        let mut parts: Vec<_> = message.attachments.iter().map(file_part).collect();
        parts.push(Self::typed(text_kind).with("text", &message.text));
        Self::List(parts)
    }

    /// Adds a field, unless its value is null, which providers reject.
    ///
    /// # Panics
    /// If this is not an object.
    #[must_use]
    pub fn with(mut self, name: &'a str, value: impl Into<Self>) -> Self {
        let Self::Object(fields) = &mut self else { panic!("only an object has fields") };
        match value.into() {
            Self::Value(Value::Null) => {}
            value => fields.push((name, value)),
        }
        self
    }

    /// Writes the value as compact JSON.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Text(text) => write_string(out, text),
            Self::Base64(file) => write_file(out, "", file),
            Self::DataUrl(file) => {
                write_file(out, &format!("data:{};base64,", file.media_type), file)
            }
            Self::Value(value) => Ok(serde_json::to_writer(out, value)?),
            Self::List(items) => {
                out.write_all(b"[")?;
                for (index, item) in items.iter().enumerate() {
                    if index > 0 {
                        out.write_all(b",")?;
                    }
                    item.write(out)?;
                }
                out.write_all(b"]")
            }
            Self::Object(fields) => {
                out.write_all(b"{")?;
                for (index, (name, value)) in fields.iter().enumerate() {
                    write_name(out, name, index == 0)?;
                    value.write(out)?;
                }
                out.write_all(b"}")
            }
        }
    }
}

/// Writes a field's quoted name and its colon, after a comma unless it is the object's first field.
pub(super) fn write_name(out: &mut impl Write, name: &str, is_first: bool) -> io::Result<()> {
    if !is_first {
        out.write_all(b",")?;
    }
    write_string(out, name)?;
    out.write_all(b":")
}

fn write_string(out: &mut impl Write, text: &str) -> io::Result<()> {
    out.write_all(b"\"")?;
    write_escaped(out, text)?;
    out.write_all(b"\"")
}

/// Writes a JSON string that holds `prefix` and then the file's data in base64.
fn write_file(out: &mut impl Write, prefix: &str, file: &Attachment) -> io::Result<()> {
    out.write_all(b"\"")?;
    write_escaped(out, prefix)?;
    let mut encoder = EncoderWriter::new(out, &STANDARD);
    encoder.write_all(&file.data)?;
    encoder.finish()?.write_all(b"\"")
}

/// Writes `text` with JSON's escapes, and without quotes.
///
/// serde_json is not used here because it looks at one byte at a time, which in wasm takes a third
/// of an adapter's work.
fn write_escaped(out: &mut impl Write, text: &str) -> io::Result<()> {
    for piece in json_escape::escape_str(text) {
        out.write_all(piece.as_bytes())?;
    }
    Ok(())
}

impl<'a> From<&'a str> for Json<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl<'a> From<&'a String> for Json<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Json<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl<'a> From<&'a Value> for Json<'a> {
    fn from(value: &'a Value) -> Self {
        Self::Value(value)
    }
}

impl<'a> From<Vec<Json<'a>>> for Json<'a> {
    fn from(items: Vec<Json<'a>>) -> Self {
        Self::List(items)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_written_as_serde_json_writes_it_wherever_its_escapes_fall() {
        let characters = ('\0'..='\u{a0}').chain(['語', '\u{2028}', '🦀']);
        for character in characters {
            for before in (0..70).chain(4090..4100) {
                let text = format!("{}{character}語{character}", "a".repeat(before));
                let mut written = Vec::new();
                Json::from(&text).write(&mut written).unwrap();
                assert_eq!(
                    written,
                    serde_json::to_vec(&text).unwrap(),
                    "{character:?} at {before}"
                );
            }
        }
    }
}

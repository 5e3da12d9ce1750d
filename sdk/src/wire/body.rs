use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::items;
use crate::{Attachment, Failure, FailureKind, Message, Request, Value};

/// A JSON object, written field by field into one buffer, with no copy of the prompt on the way.
///
/// Write the conversation last: a later round's body then starts with the earlier one's. The
/// fields of the `extra_body` option come first and replace the adapter's; a null removes one.
pub struct Body<'a> {
    bytes: Vec<u8>,
    overrides: &'a Value,
}

impl<'a> Body<'a> {
    /// An object with room for the whole of `request`.
    pub fn new(request: &Request, options: &'a Value) -> Self {
        let mut content = request.system.len() + request.options.len();
        content += request.answer_schema.as_ref().map_or(0, String::len);
        for message in &request.messages {
            let encoded = message.attachments.iter().map(|file| file.data.len() / 3 * 4);
            content += 128 + message.text.len() + encoded.sum::<usize>();
        }
        // The eighth is for escapes.
        let mut bytes = Vec::with_capacity(content + content / 8 + 1024);
        bytes.push(b'{');
        let mut body = Self { bytes, overrides: &options["extra_body"] };
        for (name, value) in body.overrides.as_object().into_iter().flatten() {
            if !value.is_null() {
                body.write(name, value);
            }
        }
        body
    }

    /// Adds a field.
    ///
    /// # Panics
    /// If `value` cannot be JSON, as a map with other keys than strings.
    pub fn field(&mut self, name: &str, value: &(impl Serialize + ?Sized)) {
        if self.overrides.get(name).is_none() {
            self.write(name, value);
        }
    }

    /// Adds a field if there is a value. Providers reject nulls.
    pub fn optional(&mut self, name: &str, value: Option<impl Serialize>) {
        if let Some(value) = value {
            self.field(name, &value);
        }
    }

    /// The bytes to send.
    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.push(b'}');
        self.bytes
    }

    fn write(&mut self, name: &str, value: &(impl Serialize + ?Sized)) {
        self.open(name);
        self.value(value);
    }

    fn open(&mut self, name: &str) {
        if self.bytes.len() > 1 {
            self.bytes.push(b',');
        }
        self.value(name);
        self.bytes.push(b':');
    }

    fn value(&mut self, value: &(impl Serialize + ?Sized)) {
        let written = serde_json::to_writer(&mut self.bytes, value);
        assert!(written.is_ok(), "a request field is not JSON");
    }
}

/// A message as most APIs write it, with parts of the API's own type.
#[derive(Serialize)]
pub struct Turn<'a, Part> {
    /// Such as `user`.
    pub role: &'static str,
    /// What was said.
    pub content: Content<'a, Part>,
}

/// A message's content.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Content<'a, Part> {
    /// A plain string, which every server takes.
    Text(&'a str),
    /// An array of typed parts.
    Parts(Vec<Part>),
}

impl<'a, Part> Content<'a, Part> {
    /// A plain string if the message has no attachments. Else a part for each, and then `text`.
    pub fn of(message: &'a Message, attach: fn(&'a Attachment) -> Part, text: Part) -> Self {
        if message.attachments.is_empty() {
            return Self::Text(&message.text);
        }
        Self::Parts(message.attachments.iter().map(attach).chain([text]).collect())
    }
}

/// An attachment that is encoded as it is serialized.
pub enum Base64<'a> {
    /// The bare data.
    Data(&'a Attachment),
    /// A `data:` URL.
    Url(&'a Attachment),
}

impl Serialize for Base64<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (Self::Data(file) | Self::Url(file)) = self;
        let data = Base64Display::new(&file.data, &STANDARD);
        match self {
            Self::Data(_) => serializer.collect_str(&data),
            Self::Url(_) => {
                serializer.collect_str(&format_args!("data:{};base64,{data}", file.media_type))
            }
        }
    }
}

/// A request's answer schema. It is serialized as written, since models follow its key order.
#[derive(Clone, Copy, Serialize)]
pub struct Schema<'a>(&'a RawValue);

impl<'a> Schema<'a> {
    /// The schema, if the request has one.
    pub fn of(request: &'a Request) -> Result<Option<Self>, Failure> {
        let parsed = request.answer_schema.as_deref().map(serde_json::from_str).transpose();
        let invalid = |_| Failure::new(FailureKind::BadRequest, "The answer schema is not JSON.");
        Ok(parsed.map_err(invalid)?.map(Self))
    }

    /// Whether every object requires all of its properties and allows no others, as strict
    /// enforcement demands.
    pub fn is_strict(self) -> bool {
        is_strict(&crate::parse_or_null(self.0.get()))
    }
}

fn is_strict(schema: &Value) -> bool {
    let members = |key| schema[key].as_object().into_iter().flatten();
    let is_object = items(&schema["type"]).iter().any(|name| name == "object");
    let is_required = |name: &str| items(&schema["required"]).iter().any(|item| item == name);
    let is_closed = schema["additionalProperties"] == false
        && members("properties").all(|(name, _)| is_required(name));
    (!is_object || is_closed)
        && members("properties").chain(members("$defs")).all(|(_, inner)| is_strict(inner))
        && items(&schema["items"]).iter().chain(items(&schema["anyOf"])).all(is_strict)
}

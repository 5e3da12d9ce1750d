//! Writes a request's JSON body straight to the host, and reads a request's answer schema.

use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde_json::value::RawValue;

use super::json::write_name;
use super::{Json, items};
use crate::http::{Response, Upload};
use crate::{Failure, FailureKind, Request, Value};

/// A request body: a JSON object that goes to the host field by field, so that the adapter holds no
/// copy of the prompt.
///
/// Write the conversation last, so that a later turn's body starts with the earlier turn's. The
/// fields of the `extra_body` option come first and replace the adapter's. A null there removes the
/// field.
pub struct Body<'a> {
    out: BufWriter<Upload>,
    /// The `extra_body` option.
    overrides: &'a Value,
    /// True until the first field is written.
    is_empty: bool,
    /// The first write error, if any. Later writes are skipped, and [`post`](Self::post) reports
    /// it.
    written: io::Result<()>,
}

impl<'a> Body<'a> {
    /// Starts an object with the fields of the `extra_body` option.
    pub fn new(options: &'a Value) -> Self {
        let mut out = BufWriter::new(Upload::default());
        let written = out.write_all(b"{");
        let mut body = Self { out, overrides: &options["extra_body"], is_empty: true, written };
        for (name, value) in body.overrides.as_object().into_iter().flatten() {
            if !value.is_null() {
                body.write_field(name, |out| Json::Value(value).write(out));
            }
        }
        body
    }

    /// Adds a field, unless the `extra_body` option overrides it.
    pub fn field(&mut self, name: &str, value: &(impl Serialize + ?Sized)) {
        if self.overrides.get(name).is_none() {
            self.write_field(name, |out| Ok(serde_json::to_writer(out, value)?));
        }
    }

    /// Adds a field if `value` is `Some`. `None` is left out, since providers reject nulls.
    pub fn optional(&mut self, name: &str, value: Option<impl Serialize>) {
        if let Some(value) = value {
            self.field(name, &value);
        }
    }

    /// Adds a field that holds the prompt or a part of it, without copying the text. The
    /// `extra_body` option overrides this field too.
    pub fn json<'j>(&mut self, name: &str, value: impl Into<Json<'j>>) {
        if self.overrides.get(name).is_none() {
            self.write_field(name, |out| value.into().write(out));
        }
    }

    /// Closes the object and sends it to `path` with a `POST`.
    pub fn post(mut self, path: &str, headers: &[(&str, &str)]) -> Result<Response, Failure> {
        let unwritable = |error: io::Error| {
            Failure::new(FailureKind::BadRequest, format!("The request is not JSON: {error}"))
        };
        self.written.map_err(unwritable)?;
        self.out.write_all(b"}").map_err(unwritable)?;
        let upload = self.out.into_inner().map_err(|error| unwritable(error.into_error()))?;
        upload.send("POST", path, headers)
    }

    /// Writes a field's name, and then calls `write_value`. Does nothing after an earlier write
    /// error.
    fn write_field(
        &mut self,
        name: &str,
        write_value: impl FnOnce(&mut BufWriter<Upload>) -> io::Result<()>,
    ) {
        if self.written.is_err() {
            return;
        }
        let out = &mut self.out;
        self.written = write_name(out, name, self.is_empty).and_then(|()| write_value(out));
        self.is_empty = false;
    }
}

/// The JSON Schema that a request's answer should follow. It is serialized exactly as written,
/// since models follow its key order.
#[derive(Clone, Copy, Serialize)]
pub struct Schema<'a>(&'a RawValue);

impl<'a> Schema<'a> {
    /// Returns the request's schema, or `None` if it has none. Fails if the schema is not JSON.
    pub fn of(request: &'a Request) -> Result<Option<Self>, Failure> {
        let Some(text) = request.answer_schema.as_deref() else { return Ok(None) };
        match serde_json::from_str(text) {
            Ok(schema) => Ok(Some(Self(schema))),
            Err(_) => Err(Failure::new(FailureKind::BadRequest, "The answer schema is not JSON.")),
        }
    }

    /// Returns true if every object in the schema requires all of its properties and allows no
    /// others. Providers enforce a schema strictly only if this holds.
    pub fn is_strict(self) -> bool {
        is_strict(&crate::parse_or_null(self.0.get()))
    }
}

/// Returns true if `schema` and all the schemas nested in it describe only closed objects: those
/// that require every property and allow no others.
fn is_strict(schema: &Value) -> bool {
    let members = |key| schema[key].as_object().into_iter().flatten();
    let is_object = items(&schema["type"]).iter().any(|name| name == "object");
    let is_required = |name: &str| items(&schema["required"]).iter().any(|item| item == name);
    let is_closed = schema["additionalProperties"] == false
        && members("properties").all(|(name, _)| is_required(name));
    if is_object && !is_closed {
        return false;
    }

    let named = members("properties").chain(members("$defs")).map(|(_, nested)| nested);
    let unnamed = items(&schema["items"]).iter().chain(items(&schema["anyOf"]));
    named.chain(unnamed).all(is_strict)
}

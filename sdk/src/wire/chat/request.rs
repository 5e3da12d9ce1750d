//! Writes the body of `POST /chat/completions`.

use serde::Serialize;

use super::REASONING_FIELDS;
use crate::wire::{Attempt, Body, Json, Schema, items, models};
use crate::{Attachment, Failure, Message, Request, Value, json};

/// The value of the `response_format` field.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ResponseFormat<'a> {
    JsonObject,
    JsonSchema { json_schema: NamedSchema<'a> },
}

#[derive(Serialize)]
struct NamedSchema<'a> {
    name: &'static str,
    strict: bool,
    schema: Schema<'a>,
}

/// Writes the request's body, with the optional settings that `attempt` allows.
pub fn body<'a>(
    request: &Request,
    options: &'a Value,
    attempt: &mut Attempt,
) -> Result<Body<'a>, Failure> {
    let model = request.model()?;
    let format = Schema::of(request)?.and_then(|schema| response_format(schema, options));
    let other_names = &["json_schema", "json_object", "schema"];
    let format = format.filter(|_| attempt.offer("response_format", other_names));
    let has_schema = matches!(format, Some(ResponseFormat::JsonSchema { .. }));
    let can_stream = !has_schema || options["stream_schema"] != false;

    let mut body = Body::new(options);
    body.field("model", model);
    if can_stream && attempt.offer("stream", &[]) {
        body.field("stream", &true);
        if attempt.offer("stream_options", &["include_usage"]) {
            body.field("stream_options", &json!({"include_usage": true}));
        }
    }
    if let Some((field, tokens)) = attempt.limit(&limit_fields(model, options)) {
        body.field(field, &tokens);
    }
    body.optional("temperature", attempt.temperature());
    add_effort(&mut body, request, options, attempt);
    body.optional("response_format", format);
    if needs_cache_control(model, options) && attempt.offer("cache_control", &[]) {
        body.field("cache_control", &json!({"type": "ephemeral"}));
    }
    body.optional("prompt_cache_key", attempt.prompt_cache_key());
    body.optional("prompt_cache_options", attempt.prompt_cache_options());

    let mut turns: Vec<_> =
        attempt.messages().into_iter().map(|(message, memo)| turn(message, memo)).collect();
    let first_with_system;
    if !request.system.is_empty() {
        if attempt.offer("system", &["role", "roles", "alternate", "alternating"]) {
            turns.insert(0, Json::turn("system", &request.system));
        } else if let Some(first) = request.messages.first() {
            // Some chat templates have no system role, so the text opens the first message.
            let text = format!("{}\n\n{}", request.system, first.text);
            first_with_system = Message { text, ..first.clone() };
            turns[0] = turn(&first_with_system, &Value::Null);
        }
    }
    body.json("messages", turns);
    Ok(body)
}

/// Returns the two names of the output token limit, in the order in which to try them. The
/// `token_limit_field` option decides, or else the model's name.
fn limit_fields(model: &str, options: &Value) -> [&'static str; 2] {
    let prefers_new_name = match options["token_limit_field"].as_str() {
        Some(field) => field == "max_completion_tokens",
        None => models::refuses_max_tokens(model),
    };
    if prefers_new_name {
        ["max_completion_tokens", "max_tokens"]
    } else {
        ["max_tokens", "max_completion_tokens"]
    }
}

/// Adds the requested reasoning effort to `body`. It goes in `reasoning_effort`, unless the
/// `effort_fields` option gives the vendor's own fields for the requested level.
fn add_effort(body: &mut Body, request: &Request, options: &Value, attempt: &mut Attempt) {
    let requested = request.effort.as_ref();
    let vendor_fields = requested.and_then(|level| options["effort_fields"][level].as_object());
    let Some(fields) = vendor_fields else {
        body.optional("reasoning_effort", attempt.effort("reasoning_effort"));
        return;
    };

    for field in fields.keys() {
        let value_for = |level: &str| options["effort_fields"][level].get(field);
        let level = attempt.effort_among(field, |level| value_for(level).is_some());
        body.optional(field, level.and_then(value_for));
    }
}

/// Returns true if the request should ask for its prompt to be cached: caching is on, and the
/// `cache_control_for` option lists a prefix of the model's name.
///
/// Most models cache a shared prefix unasked. Claude does not, even behind a router.
fn needs_cache_control(model: &str, options: &Value) -> bool {
    let mut prefixes = items(&options["cache_control_for"]).iter().filter_map(Value::as_str);
    options["prompt_cache"] != false && prefixes.any(|prefix| model.starts_with(prefix))
}

/// Returns the `response_format` for `schema` that the `json_mode` option asks for, or `None` if
/// that option is `none`.
fn response_format<'a>(schema: Schema<'a>, options: &Value) -> Option<ResponseFormat<'a>> {
    match options["json_mode"].as_str() {
        Some("none") => None,
        Some("object") => Some(ResponseFormat::JsonObject),
        _ => {
            let json_schema = NamedSchema { name: "answer", strict: schema.is_strict(), schema };
            Some(ResponseFormat::JsonSchema { json_schema })
        }
    }
}

/// Converts a message to an item of `messages`, with any earlier reasoning that `memo` holds.
fn turn<'a>(message: &'a Message, memo: &'a Value) -> Json<'a> {
    let mut turn = Json::turn(message.role.as_str(), Json::content(message, file_part, "text"));
    for field in REASONING_FIELDS {
        turn = turn.with(field, &memo[field]);
    }
    turn
}

/// Converts an attachment to a content part that holds the file as a `data:` URL.
fn file_part(file: &Attachment) -> Json<'_> {
    let url = Json::DataUrl(file);
    if file.media_type.starts_with("image/") {
        Json::typed("image_url").with("image_url", Json::object().with("url", url))
    } else {
        let named = Json::object().with("filename", &file.name).with("file_data", url);
        Json::typed("file").with("file", named)
    }
}

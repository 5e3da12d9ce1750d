//! Writes the body of `POST /responses`.

use brainstorm_sdk::wire::{Attempt, Body, Json, Schema};
use brainstorm_sdk::{Attachment, Failure, Request, Value, http, json};
use serde::Serialize;

use super::replay;

#[derive(Serialize)]
struct TextSettings<'a> {
    format: Format<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "json_schema")]
struct Format<'a> {
    name: &'static str,
    strict: bool,
    schema: Schema<'a>,
}

/// Writes the request's body, with the output token `limit` and the optional settings that
/// `attempt` allows.
pub fn body<'a>(
    request: &Request,
    options: &'a Value,
    limit: Option<u32>,
    attempt: &mut Attempt,
) -> Result<Body<'a>, Failure> {
    let mut body = Body::new(options);
    body.field("model", request.model()?);
    // By default the provider keeps the conversation.
    body.field("store", &false);
    if attempt.offer("stream", &[]) {
        body.field("stream", &true);
    }
    body.optional("max_output_tokens", limit);
    body.optional("temperature", attempt.temperature());
    body.optional("reasoning", attempt.effort("reasoning").map(|level| json!({"effort": level})));
    if let Some(schema) = Schema::of(request)?
        && attempt.offer("text.format", &["json_schema", "schema"])
    {
        let format = Format { name: "answer", strict: schema.is_strict(), schema };
        body.field("text", &TextSettings { format });
    }
    // OpenAI gives its encrypted reasoning unasked, and xAI only on request.
    let is_xai = http::is_on(request.base_url.as_deref(), "api.x.ai");
    if is_xai && attempt.reasons() && attempt.offer("include", &["encrypted_content"]) {
        body.field("include", &["reasoning.encrypted_content"]);
    }
    body.optional("prompt_cache_key", attempt.prompt_cache_key());
    body.optional("prompt_cache_options", attempt.prompt_cache_options());

    let mut input = Vec::new();
    if !request.system.is_empty() {
        if attempt.offer("instructions", &[]) {
            body.json("instructions", &request.system);
        } else {
            input.push(Json::turn("system", &request.system));
        }
    }
    for (message, memo) in attempt.messages() {
        if memo.is_null() {
            let content = Json::content(message, file_part, "input_text");
            input.push(Json::turn(message.role.as_str(), content));
        } else {
            input.extend(replay::input_items(memo, &message.text));
        }
    }
    body.json("input", input);
    Ok(body)
}

/// Converts an attachment to a content part that holds the file as a `data:` URL.
fn file_part(file: &Attachment) -> Json<'_> {
    let url = Json::DataUrl(file);
    if file.media_type.starts_with("image/") {
        Json::typed("input_image").with("detail", "auto").with("image_url", url)
    } else {
        Json::typed("input_file").with("filename", &file.name).with("file_data", url)
    }
}

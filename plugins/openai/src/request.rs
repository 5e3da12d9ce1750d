//! The body of `POST /responses`.

use brainstorm_sdk::wire::{Attempt, Base64, Body, Content, Schema, Turn};
use brainstorm_sdk::{Attachment, Failure, Message, Request, Value, json};
use serde::Serialize;

#[derive(Serialize)]
#[serde(tag = "type")]
enum Part<'a> {
    #[serde(rename = "input_text")]
    Text { text: &'a str },
    #[serde(rename = "input_image")]
    Image { detail: &'static str, image_url: Base64<'a> },
    #[serde(rename = "input_file")]
    File { filename: &'a str, file_data: Base64<'a> },
}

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

pub fn body(
    request: &Request,
    options: &Value,
    limit: Option<u32>,
    attempt: &mut Attempt,
) -> Result<Vec<u8>, Failure> {
    let mut body = Body::new(request, options);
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
    body.optional("prompt_cache_options", attempt.prompt_cache_options());
    let mut turns: Vec<_> = request.messages.iter().map(turn).collect();
    if !request.system.is_empty() {
        if attempt.offer("instructions", &[]) {
            body.field("instructions", &request.system);
        } else {
            turns.insert(0, Turn { role: "system", content: Content::Text(&request.system) });
        }
    }
    body.field("input", &turns);
    Ok(body.finish())
}

fn turn(message: &Message) -> Turn<'_, Part<'_>> {
    let content = Content::of(message, part, Part::Text { text: &message.text });
    Turn { role: message.role.as_str(), content }
}

fn part(file: &Attachment) -> Part<'_> {
    if file.media_type.starts_with("image/") {
        Part::Image { detail: "auto", image_url: Base64::Url(file) }
    } else {
        Part::File { filename: &file.name, file_data: Base64::Url(file) }
    }
}

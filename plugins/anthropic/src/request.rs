//! Writes the body of `POST /v1/messages`.

use brainstorm_sdk::wire::{Attempt, Body, Json, Schema, items};
use brainstorm_sdk::{Attachment, Failure, Message, Request, Value};
use serde::Serialize;

#[derive(Serialize)]
struct OutputConfig<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    effort: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<Format<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "json_schema")]
struct Format<'a> {
    schema: Schema<'a>,
}

/// Writes the request's body, with the optional settings that `attempt` allows.
///
/// `first_field` is the name and value of the field that opens the body. That is the model, or on
/// Vertex, whose path names the model, the API version.
pub fn body<'a>(
    request: &Request,
    first_field: (&str, &str),
    options: &'a Value,
    attempt: &mut Attempt,
) -> Result<Body<'a>, Failure> {
    let mut body = Body::new(options);
    let (name, value) = first_field;
    body.field(name, value);
    body.field("stream", &true);
    body.field("max_tokens", &attempt.required_limit());
    body.optional("temperature", attempt.temperature());
    body.optional("thinking", attempt.claude_thinking());
    body.optional("output_config", output_config(request, attempt)?);
    if !request.system.is_empty() {
        body.json("system", &request.system);
    }

    // The first and the last message get a cache breakpoint. From the last, the cache is searched
    // 20 blocks back, which reaches the previous turn. The first serves a conversation whose later
    // part has changed. Vertex and many imitations don't take the top-level `cache_control` that
    // would do the same.
    let caches = options["prompt_cache"] != false && attempt.offer("cache_control", &[]);
    let mut turns = Vec::new();
    for (index, (message, thinking)) in attempt.messages().into_iter().enumerate() {
        let is_breakpoint = caches && (index == 0 || index + 1 == request.messages.len());
        turns.push(turn(message, thinking, is_breakpoint));
    }
    body.json("messages", turns);
    Ok(body)
}

/// Returns the `output_config` field, which holds the effort and the answer's schema. Returns
/// `None` if neither is to be sent.
fn output_config<'a>(
    request: &'a Request,
    attempt: &'a mut Attempt,
) -> Result<Option<OutputConfig<'a>>, Failure> {
    // The API enforces only closed schemas.
    let schema = Schema::of(request)?.filter(|schema| schema.is_strict());
    let other_names = &["output_config", "output_format", "schema"];
    let schema = schema.filter(|_| attempt.offer("output_config.format", other_names));

    // The API has no level below `low`.
    let effort = attempt.effort("output_config").map(|level| match level {
        "none" | "minimal" => "low",
        level => level,
    });
    let format = schema.map(|schema| Format { schema });
    Ok((effort.is_some() || format.is_some()).then_some(OutputConfig { effort, format }))
}

/// Converts a message to an item of `messages`: its earlier `thinking` blocks, then its
/// attachments, then its text. With `is_breakpoint`, the text asks for the prompt to be cached up
/// to there.
fn turn<'a>(message: &'a Message, thinking: &'a Value, is_breakpoint: bool) -> Json<'a> {
    let mut text = Json::typed("text").with("text", &message.text);
    if is_breakpoint {
        text = text.with("cache_control", Json::typed("ephemeral"));
    }
    let mut blocks: Vec<_> = items(thinking).iter().map(Json::from).collect();
    blocks.extend(message.attachments.iter().map(file_block));
    blocks.push(text);
    Json::turn(message.role.as_str(), blocks)
}

/// Converts an attachment to an image or document block.
fn file_block(file: &Attachment) -> Json<'_> {
    let kind = if file.media_type.starts_with("image/") { "image" } else { "document" };
    let source =
        Json::typed("base64").with("media_type", &file.media_type).with("data", Json::Base64(file));
    Json::typed(kind).with("source", source)
}

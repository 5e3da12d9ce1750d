//! The body of `POST /v1/messages`.

use brainstorm_sdk::wire::{Attempt, Base64, Body, Content, Schema, Turn};
use brainstorm_sdk::{Attachment, Failure, Message, Request, Value};
use serde::Serialize;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        cache_control: Option<Breakpoint>,
    },
    Image {
        source: Source<'a>,
    },
    Document {
        source: Source<'a>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: Base64<'a>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename = "ephemeral")]
struct Breakpoint {}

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

/// `naming` is the field with the model or, where the path has that, the one with the version.
pub fn body(
    request: &Request,
    naming: (&str, &str),
    options: &Value,
    attempt: &mut Attempt,
) -> Result<Vec<u8>, Failure> {
    let mut body = Body::new(request, options);
    body.field(naming.0, naming.1);
    body.field("stream", &true);
    body.field("max_tokens", &attempt.required_limit());
    body.optional("temperature", attempt.temperature());
    body.optional("output_config", output_config(request, attempt)?);

    // The top-level breakpoint follows the end of the conversation without changing earlier
    // messages. The one on the first message serves endpoints that know only block breakpoints.
    let caches = options["prompt_cache"] != false && attempt.offer("cache_control", &[]);
    let mut breakpoint = caches.then_some(Breakpoint {});
    body.optional("cache_control", breakpoint);
    if !request.system.is_empty() {
        body.field("system", &request.system);
    }
    let turns = request.messages.iter().map(|message| turn(message, breakpoint.take()));
    body.field("messages", &turns.collect::<Vec<_>>());
    Ok(body.finish())
}

fn output_config<'a>(
    request: &'a Request,
    attempt: &'a mut Attempt,
) -> Result<Option<OutputConfig<'a>>, Failure> {
    // The API enforces only closed schemas.
    let schema = Schema::of(request)?.filter(|schema| schema.is_strict());
    let other_names = &["output_config", "output_format", "schema"];
    let schema = schema.filter(|_| attempt.offer("output_config.format", other_names));
    let effort = attempt.effort("output_config").map(|level| match level {
        "none" | "minimal" => "low",
        level => level,
    });
    let format = schema.map(|schema| Format { schema });
    Ok((effort.is_some() || format.is_some()).then_some(OutputConfig { effort, format }))
}

fn turn(message: &Message, cache_control: Option<Breakpoint>) -> Turn<'_, Block<'_>> {
    let text = Block::Text { text: &message.text, cache_control };
    let content = Content::Parts(message.attachments.iter().map(block).chain([text]).collect());
    Turn { role: message.role.as_str(), content }
}

fn block(file: &Attachment) -> Block<'_> {
    let source = Source { media_type: &file.media_type, data: Base64::Data(file) };
    if file.media_type.starts_with("image/") {
        Block::Image { source }
    } else {
        Block::Document { source }
    }
}

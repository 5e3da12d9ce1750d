//! The body of `converse-stream`.

use brainstorm_sdk::wire::{Attempt, Base64, Body, Content, Schema, Turn};
use brainstorm_sdk::{Attachment, Failure, Request, Value, json};
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Block<'a> {
    Text(&'a str),
    Image { format: &'a str, source: Source<'a> },
    Document { format: &'a str, name: String, source: Source<'a> },
    CachePoint { r#type: &'static str },
}

#[derive(Serialize)]
struct Source<'a> {
    bytes: Base64<'a>,
}

pub fn body(
    request: &Request,
    model: &str,
    options: &Value,
    attempt: &mut Attempt,
) -> Result<Vec<u8>, Failure> {
    let mut body = Body::new(request, options);
    let mut inference = json!({"maxTokens": attempt.required_limit()});
    if let Some(temperature) = attempt.temperature() {
        inference["temperature"] = temperature.into();
    }
    body.field("inferenceConfig", &inference);
    body.optional("outputConfig", output_config(request, attempt)?);

    let mut files = 0;
    let mut contents = Vec::new();
    for message in &request.messages {
        let attached = message.attachments.iter().map(|file| {
            files += 1;
            block(file, files)
        });
        contents.push(attached.chain([Block::Text(&message.text)]).collect::<Vec<_>>());
    }
    if !request.system.is_empty() {
        let system = Block::Text(&request.system);
        if attempt.offer("system", &[]) {
            body.field("system", &[system]);
        } else if let Some(first) = contents.first_mut() {
            first.insert(0, system);
        }
    }
    // A model without a cache refuses the whole request, and an ARN doesn't say which model it is.
    let has_cache = model.contains("anthropic.claude");
    if options["prompt_cache"].as_bool().unwrap_or(has_cache)
        && attempt.offer("cachePoint", &["prompt caching"])
        && let Some(last) = contents.last_mut()
    {
        last.push(Block::CachePoint { r#type: "default" });
    }
    let turns = request.messages.iter().zip(contents).map(|(message, blocks)| Turn {
        role: message.role.as_str(),
        content: Content::Parts(blocks),
    });
    body.field("messages", &turns.collect::<Vec<_>>());
    Ok(body.finish())
}

fn output_config(request: &Request, attempt: &mut Attempt) -> Result<Option<Value>, Failure> {
    let mut config = Value::Null;
    // The API enforces only closed schemas, and takes one as a string.
    let is_strict = Schema::of(request)?.is_some_and(Schema::is_strict);
    if is_strict && attempt.offer("textFormat", &["outputConfig", "output_config.format", "schema"])
    {
        let structure = json!({"jsonSchema": {"name": "answer", "schema": request.answer_schema}});
        config["textFormat"] = json!({"type": "json_schema", "structure": structure});
    }
    if let Some(level) = attempt.effort("outputConfig") {
        config["effort"] = if matches!(level, "none" | "minimal") { "low" } else { level }.into();
    }
    Ok(Some(config).filter(Value::is_object))
}

/// A document's name must be unique, and may hold only letters, digits and single spaces.
fn block(file: &Attachment, number: usize) -> Block<'_> {
    let source = Source { bytes: Base64::Data(file) };
    if let Some(format) = file.media_type.strip_prefix("image/") {
        return Block::Image { format, source };
    }
    let words = file.name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let words: String = words.flat_map(|word| [word, " "]).flat_map(str::chars).take(100).collect();
    Block::Document { format: "pdf", name: format!("{words}({number})"), source }
}

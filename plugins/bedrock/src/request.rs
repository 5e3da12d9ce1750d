//! Writes the body of `POST /model/{id}/converse-stream`.

use brainstorm_sdk::wire::{Attempt, Body, Json, Schema, items};
use brainstorm_sdk::{Attachment, Failure, Request, Value, json};

/// Writes the request's body, with the optional settings that `attempt` allows.
pub fn body<'a>(
    request: &Request,
    model: &str,
    options: &'a Value,
    attempt: &mut Attempt,
) -> Result<Body<'a>, Failure> {
    let mut body = Body::new(options);
    let mut inference = json!({"maxTokens": attempt.required_limit()});
    if let Some(temperature) = attempt.temperature() {
        inference["temperature"] = temperature.into();
    }
    body.field("inferenceConfig", &inference);
    body.optional("outputConfig", output_config(request, attempt)?);
    let thinking = attempt.claude_thinking().map(|thinking| json!({"thinking": thinking}));
    body.optional("additionalModelRequestFields", thinking);

    // For a model with no system role, the system text opens the first message.
    let mut system_in_message = None;
    if !request.system.is_empty() {
        let system = block("text", &request.system);
        if attempt.offer("system", &[]) {
            body.json("system", vec![system]);
        } else {
            system_in_message = Some(system);
        }
    }

    // A model without a cache refuses a request with a cache point. An ARN doesn't say which model
    // it is, so by default only a model that is named as Claude gets one.
    let has_cache = model.contains("anthropic.claude");
    let caches = options["prompt_cache"].as_bool().unwrap_or(has_cache)
        && attempt.offer("cachePoint", &["prompt caching"]);

    let mut file_count = 0;
    let mut turns = Vec::new();
    for (index, (message, reasoning)) in attempt.messages().into_iter().enumerate() {
        let mut blocks = Vec::from_iter(system_in_message.take());
        blocks.extend(items(reasoning).iter().map(|content| block("reasoningContent", content)));
        for file in &message.attachments {
            file_count += 1;
            blocks.push(file_block(file, file_count));
        }
        blocks.push(block("text", &message.text));
        // The cache is searched about 20 blocks back from here, which reaches the turn before.
        if caches && index + 1 == request.messages.len() {
            blocks.push(block("cachePoint", Json::typed("default")));
        }
        turns.push(Json::turn(message.role.as_str(), blocks));
    }
    body.json("messages", turns);
    Ok(body)
}

/// Returns the `outputConfig` field, which holds the answer's schema and the effort. Returns `None`
/// if neither is to be sent.
fn output_config(request: &Request, attempt: &mut Attempt) -> Result<Option<Value>, Failure> {
    let mut config = Value::Null;
    // The API enforces only closed schemas, and takes one as a string.
    let is_strict = Schema::of(request)?.is_some_and(Schema::is_strict);
    let other_names = &["outputConfig", "output_config.format", "schema"];
    if is_strict && attempt.offer("textFormat", other_names) {
        let structure = json!({"jsonSchema": {"name": "answer", "schema": request.answer_schema}});
        config["textFormat"] = json!({"type": "json_schema", "structure": structure});
    }
    if let Some(level) = attempt.effort("outputConfig") {
        // The API has no level below `low`.
        let level = if matches!(level, "none" | "minimal") { "low" } else { level };
        config["effort"] = level.into();
    }
    Ok(config.is_object().then_some(config))
}

/// Creates a content block, which in Converse is an object whose only field names its kind.
fn block<'a>(kind: &'a str, content: impl Into<Json<'a>>) -> Json<'a> {
    Json::object().with(kind, content)
}

/// Converts an attachment to an image or PDF block. `number` counts the conversation's files from
/// 1.
fn file_block(file: &Attachment, number: usize) -> Json<'_> {
    let source = Json::object().with("bytes", Json::Base64(file));
    if let Some(format) = file.media_type.strip_prefix("image/") {
        return block("image", Json::object().with("format", format).with("source", source));
    }

    // A document's name must be unique, and may hold only letters, digits, brackets and single
    // spaces.
    let words =
        file.name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let words: String = words.flat_map(|word| [word, " "]).flat_map(str::chars).take(100).collect();
    let document = Json::object().with("format", "pdf").with("name", format!("{words}({number})"));
    block("document", document.with("source", source))
}

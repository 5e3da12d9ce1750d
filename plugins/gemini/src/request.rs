//! Writes the body of a `streamGenerateContent` request.

use brainstorm_sdk::wire::{Attempt, Body, Json, Schema};
use brainstorm_sdk::{Attachment, Failure, Request, Role, Value, json};
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct GenerationConfig<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking_config: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_mime_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_json_schema: Option<Schema<'a>>,
}

/// Writes the request's body, with the optional settings that `attempt` allows.
pub fn body<'a>(
    request: &Request,
    model: &str,
    options: &'a Value,
    attempt: &mut Attempt,
) -> Result<Body<'a>, Failure> {
    let other_names = &["responseMimeType", "schema", "json mode"];
    let schema = Schema::of(request)?.filter(|_| attempt.offer("responseJsonSchema", other_names));
    let config = GenerationConfig {
        max_output_tokens: attempt.limit(&["maxOutputTokens"]).map(|(_, tokens)| tokens),
        temperature: attempt.temperature(),
        thinking_config: attempt
            .effort("thinkingConfig")
            .map(|effort| thinking_config(model, effort)),
        response_mime_type: schema.map(|_| "application/json"),
        response_json_schema: schema,
    };
    let mut body = Body::new(options);
    body.field("generationConfig", &config);

    // Gemma models have no system role, so for them the system text opens the first message.
    let mut system_in_message = None;
    if !request.system.is_empty() {
        let system = text_part(&request.system);
        if attempt.offer("systemInstruction", &["developer instruction"]) {
            body.json("systemInstruction", Json::object().with("parts", vec![system]));
        } else {
            system_in_message = Some(system);
        }
    }

    let mut contents = Vec::new();
    for (message, signature) in attempt.messages() {
        let role = if message.role == Role::User { "user" } else { "model" };
        let mut parts = Vec::from_iter(system_in_message.take());
        parts.extend(message.attachments.iter().map(file_part));
        parts.push(text_part(&message.text).with("thoughtSignature", signature));
        contents.push(Json::object().with("role", role).with("parts", parts));
    }
    body.json("contents", contents);
    Ok(body)
}

/// Converts a level of effort to a `thinkingConfig`. Gemini 2.5 takes a budget of tokens, and later
/// models take a level.
fn thinking_config(model: &str, effort: &str) -> Value {
    let (budget, level) = match effort {
        "none" => (0, "MINIMAL"),
        "minimal" => (512, "MINIMAL"),
        "low" => (1024, "LOW"),
        "medium" => (8192, "MEDIUM"),
        "high" => (24_576, "HIGH"),
        _ => (24_576, "XHIGH"),
    };
    if model.starts_with("gemini-2") {
        json!({"thinkingBudget": budget})
    } else {
        json!({"thinkingLevel": level})
    }
}

fn text_part(text: &str) -> Json<'_> {
    Json::object().with("text", text)
}

fn file_part(file: &Attachment) -> Json<'_> {
    let data = Json::object().with("mimeType", &file.media_type).with("data", Json::Base64(file));
    Json::object().with("inlineData", data)
}

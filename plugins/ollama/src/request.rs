//! Writes the body of `POST /api/chat`.

use brainstorm_sdk::wire::{Attempt, Body, Json, Schema};
use brainstorm_sdk::{Failure, Message, Request, Value};

/// Writes the request's body, with the optional settings that `attempt` allows. `settings` go in
/// the field that Ollama calls `options`, while `options` are the provider's.
pub fn body<'a>(
    request: &Request,
    mut settings: Value,
    options: &'a Value,
    attempt: &mut Attempt,
) -> Result<Body<'a>, Failure> {
    let mut body = Body::new(options);
    body.field("model", request.model()?);
    body.field("stream", &true);
    // By default Ollama silently drops what doesn't fit the window: `truncate` cuts the prompt, and
    // `shift` cuts more as the answer grows.
    body.field("truncate", &false);
    body.field("shift", &false);
    if let Some(temperature) = attempt.temperature() {
        settings["temperature"] = temperature.into();
    }
    body.field("options", &settings);
    body.optional("think", think_setting(request, attempt));
    if let Some(schema) = Schema::of(request)?
        && options["json_mode"] != "none"
        && attempt.offer("format", &["schema", "grammar"])
    {
        if options["json_mode"] == "object" {
            body.field("format", "json");
        } else {
            body.field("format", &schema);
        }
    }

    let mut turns = Vec::new();
    if !request.system.is_empty() {
        turns.push(Json::turn("system", &request.system));
    }
    turns.extend(attempt.messages().into_iter().map(|(message, memo)| turn(message, memo)));
    body.json("messages", turns);
    Ok(body)
}

/// Returns the value of the `think` field: false for no effort, or else the level. Returns `None`
/// to leave the model at its default.
fn think_setting(request: &Request, attempt: &mut Attempt) -> Option<Value> {
    // Some versions take a level only for gpt-oss, and refuse every level alike for other models.
    // `think-level` is no real field. It is the name under which that refusal is remembered.
    let wants_level =
        attempt.reasons() && request.effort.as_deref().is_some_and(|level| level != "none");
    if wants_level && !attempt.offer("think-level", &["not supported for this model"]) {
        attempt.note("This model takes no level of effort, and ran at its default.");
        return None;
    }
    match attempt.effort("think")? {
        "none" => Some(false.into()),
        level => Some(level.into()),
    }
}

/// Converts a message to an item of `messages`, with its images and any earlier `thinking`.
fn turn<'a>(message: &'a Message, thinking: &'a Value) -> Json<'a> {
    let turn = Json::turn(message.role.as_str(), &message.text).with("thinking", thinking);
    if message.attachments.is_empty() {
        return turn;
    }
    turn.with("images", Json::List(message.attachments.iter().map(Json::Base64).collect()))
}

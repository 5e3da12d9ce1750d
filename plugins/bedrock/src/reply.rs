//! Reads the events of a Converse stream, or one whole reply, into a `Draft`.

use brainstorm_sdk::wire::{Draft, Stop, count, errors, items};
use brainstorm_sdk::{Failure, FailureKind, Usage, Value};

use crate::frames::Frame;

/// Returns the JSON text of the event in `frame`, or the failure if the frame reports an error.
pub fn payload(frame: Frame, options: &Value) -> Result<String, Failure> {
    let (name, message) = match frame.header(":message-type") {
        "exception" => (frame.header(":exception-type"), frame.payload.as_str()),
        "error" => (frame.header(":error-code"), frame.header(":error-message")),
        _ => return Ok(frame.payload),
    };

    // Classify the error by the status that it would have had before the stream began.
    let status = match name.to_ascii_lowercase().trim_end_matches("exception") {
        "validation" => 400,
        "accessdenied" => 403,
        "throttling" => 429,
        _ => 503,
    };
    let failure = errors::classify(Some(status), message, options);
    Err(Failure { status: None, message: format!("{name}: {}", failure.message), ..failure })
}

/// Corrects the kind of failures that the SDK's general rules get wrong for Bedrock.
///
/// A 424 is the model's own error. A prompt that is too long and an unknown model share one status
/// and error type, so only the message tells them apart.
pub fn refine_kind(failure: Failure) -> Failure {
    let message = failure.message.to_ascii_lowercase();
    let kind = match failure.kind {
        _ if failure.status == Some(424) => FailureKind::Unavailable,
        FailureKind::BadRequest if message.contains("input is too long") => FailureKind::TooLong,
        FailureKind::BadRequest if message.contains("model identifier is invalid") => {
            FailureKind::UnknownModel
        }
        kind => kind,
    };
    Failure { kind, ..failure }
}

/// Adds one stream event, or a whole unstreamed reply, to `draft`.
pub fn read(draft: &mut Draft, event: &Value) -> Result<(), Failure> {
    for block in items(&event["output"]["message"]["content"]).iter().chain([&event["delta"]]) {
        draft.add_text(&block["text"]);
        draft.add_reasoning(&block["reasoningContent"]["text"]);
        draft.add_reasoning(&block["reasoningContent"]["reasoningText"]["text"]);
    }
    // Only a prompt router says which model answered.
    draft.served_by(&event["trace"]["promptRouter"]["invokedModelId"]);
    draft.usage = parse_usage(&event["usage"]).or(draft.usage);
    if let Some(reason) = event["stopReason"].as_str() {
        draft.stop = Some(parse_stop(reason, draft)?);
    }
    draft.ended = draft.stop.is_some() && draft.usage.is_some();
    Ok(())
}

/// Parses a `usage` object, or returns `None` if it lacks a count. Bedrock counts the cache apart
/// from the input, and a `Usage` includes it.
fn parse_usage(usage: &Value) -> Option<Usage> {
    let uncached = count(&usage["inputTokens"])?;
    let output = count(&usage["outputTokens"])?;
    let cached_input = count(&usage["cacheReadInputTokens"]).unwrap_or(0);
    let cache_write = count(&usage["cacheWriteInputTokens"]).unwrap_or(0);
    let total = Usage::new(uncached + cached_input + cache_write, output);
    Some(Usage { cached_input, cache_write, ..total })
}

/// Converts a `stopReason`. Fails if the reason leaves no usable answer in `draft`.
fn parse_stop(reason: &str, draft: &Draft) -> Result<Stop, Failure> {
    Ok(match reason {
        "end_turn" | "stop_sequence" | "tool_use" => Stop::Complete,
        "model_context_window_exceeded" if draft.text.is_empty() => {
            let why = "The prompt left no room for an answer in the model's context window.";
            return Err(Failure::new(FailureKind::TooLong, why));
        }
        "max_tokens" | "model_context_window_exceeded" => Stop::Length,
        "guardrail_intervened" | "content_filtered" | "refusal" => Stop::Filtered(reason.into()),
        // An unknown reason may not mean a complete answer, so it is not taken for one.
        _ => return Err(errors::interrupted(reason).retry_once()),
    })
}

//! Reads a `generateContent` reply into a `Draft`. Each event of a stream has the same shape as a
//! whole reply.

use brainstorm_sdk::wire::{Draft, Stop, count, errors, items, text};
use brainstorm_sdk::{Failure, Usage, Value};

/// The finish reasons that mean that a filter stopped the answer.
const FILTERED_REASONS: &[&str] = &[
    "SAFETY",
    "RECITATION",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
    "LANGUAGE",
    "ESCALATION",
    "MODEL_ARMOR",
    "PUP_LIMITED_DISABLED",
];
/// The finish reasons that mean that the answer broke off. They are retried once.
const INTERRUPTED_REASONS: &[&str] = &[
    "OTHER",
    "MALFORMED_RESPONSE",
    "MALFORMED_FUNCTION_CALL",
    "UNEXPECTED_TOOL_CALL",
    "TOO_MANY_TOOL_CALLS",
    "MISSING_THOUGHT_SIGNATURE",
];

/// Adds one stream event, or a whole unstreamed reply, to `draft`.
pub fn read(draft: &mut Draft, reply: &Value) -> Result<(), Failure> {
    draft.served_by(&reply["modelVersion"]);
    draft.usage = parse_usage(&reply["usageMetadata"]).or(draft.usage);

    // A blocked prompt gets no candidate at all.
    let feedback = &reply["promptFeedback"];
    let blocked = text(&feedback["blockReason"]);
    if !blocked.is_empty() && !blocked.ends_with("_UNSPECIFIED") {
        draft.stop = Some(filtered(blocked, &feedback["blockReasonMessage"]));
        return Ok(());
    }

    let Some(candidate) = items(&reply["candidates"]).first() else {
        return Ok(());
    };
    for part in items(&candidate["content"]["parts"]) {
        read_part(draft, part);
    }

    let reason = &candidate["finishReason"];
    if reason.is_null() || reason == "" || reason == "FINISH_REASON_UNSPECIFIED" || reason == 0 {
        return Ok(());
    }
    // The format has no closing event. All that can follow the reason is the usage.
    draft.ended = reply["usageMetadata"].get("candidatesTokenCount").is_some();
    draft.stop = Some(match text(reason) {
        "MAX_TOKENS" | "CONTINUATION" => Stop::Length,
        reason if FILTERED_REASONS.contains(&reason) => {
            filtered(reason, &candidate["finishMessage"])
        }
        reason if INTERRUPTED_REASONS.contains(&reason) => {
            return Err(errors::interrupted(reason).retry_once());
        }
        _ => Stop::Complete,
    });
    Ok(())
}

/// Adds one part of a candidate to the draft's answer or reasoning, and keeps its thought signature
/// as the memo.
fn read_part(draft: &mut Draft, part: &Value) {
    // The signature comes with an answer's last part, whose text may be empty.
    if !text(&part["thoughtSignature"]).is_empty() {
        draft.memo = part["thoughtSignature"].clone();
    }
    if part["thought"] == true {
        draft.add_reasoning(&part["text"]);
    } else {
        draft.add_text(part.get("text").unwrap_or(part));
    }
}

/// Returns the stop for a filtered reply, with Google's `reason` code and any explanation.
fn filtered(reason: &str, explanation: &Value) -> Stop {
    Stop::Filtered(format!("{reason} {}", text(explanation)))
}

/// Parses `usageMetadata`, or returns `None` if it lacks the prompt's count. Google leaves out
/// counts of zero, and counts thoughts apart from the answer, while a `Usage` includes them in the
/// output.
fn parse_usage(usage: &Value) -> Option<Usage> {
    let or_zero = |key| count(&usage[key]).unwrap_or(0);
    let input = count(&usage["promptTokenCount"])?;
    let reasoning = or_zero("thoughtsTokenCount");
    let output_by_parts = or_zero("candidatesTokenCount").saturating_add(reasoning);
    let output_by_total = or_zero("totalTokenCount").saturating_sub(input);
    let output = output_by_parts.max(output_by_total);
    Some(Usage {
        cached_input: or_zero("cachedContentTokenCount"),
        reasoning,
        ..Usage::new(input, output)
    })
}

//! Reads a Chat Completions reply into a `Draft`: its text, reasoning, finish reason and usage.
//!
//! Many servers imitate the API loosely, so each reader accepts several spellings.

use super::REASONING_FIELDS;
use crate::wire::{Draft, Stop, append, count, errors, items, text};
use crate::{Failure, Usage, Value};

/// The value of the unit in which xAI reports a request's cost.
const USD_PER_TICK: f64 = 1e-10;

/// Adds one chunk of a stream, or a whole unstreamed reply, to `draft`. Fails if the finish reason
/// says that the provider broke off the answer.
pub fn read_chunk(draft: &mut Draft, chunk: &Value) -> Result<(), Failure> {
    let choice = items(&chunk["choices"]).first().unwrap_or(&Value::Null);
    draft.served_by(&chunk["model"]);
    let usage_holders = [chunk, choice, &chunk["x_groq"]];
    let reported = usage_holders.into_iter().find_map(|holder| parse_usage(&holder["usage"]));
    draft.usage = reported.or(draft.usage);

    if choice["delta"].is_object() {
        read_message(draft, &choice["delta"]);
    } else if !choice["message"]["content"].is_null() {
        // A whole message at the end of a stream repeats the deltas.
        let streamed = std::mem::take(&mut draft.text);
        read_message(draft, &choice["message"]);
        if draft.text.is_empty() {
            draft.text = streamed;
        }
    } else {
        read_message(draft, &choice["message"]);
        draft.add_text(&choice["text"]);
    }
    read_finish(draft, &choice["finish_reason"])
}

/// Adds a chunk's reasoning to `memo`, under the name that it came with.
pub fn keep_reasoning(memo: &mut Value, chunk: &Value) {
    let choice = &chunk["choices"][0];
    // A gateway may give the same text under both names, and one copy is enough.
    let reasoning_in = |message: &Value| {
        REASONING_FIELDS.into_iter().find(|field| !text(&message[field]).is_empty())
    };
    if let Some(field) = reasoning_in(&choice["delta"]) {
        append(&mut memo[field], text(&choice["delta"][field]));
    } else if let Some(field) = reasoning_in(&choice["message"]) {
        // A whole message at the end of a stream repeats the deltas.
        memo[field] = choice["message"][field].clone();
    }
}

/// Adds the text, reasoning and refusal of a message, or of a stream's delta, to `draft`.
fn read_message(draft: &mut Draft, message: &Value) {
    // The content is a plain string or a list of typed parts.
    for part in items(&message["content"]) {
        if part.is_string() {
            draft.add_text(part);
        } else if matches!(text(&part["type"]), "" | "text" | "output_text") {
            draft.add_text(&part["text"]);
        } else {
            for thought in items(&part["thinking"]) {
                draft.add_reasoning(&thought["text"]);
            }
        }
    }
    for field in REASONING_FIELDS {
        draft.add_reasoning(&message[field]);
    }

    // A refusal can arrive in pieces, as the answer does.
    let refusal = text(&message["refusal"]);
    if refusal.is_empty() {
        return;
    }
    match &mut draft.stop {
        Some(Stop::Filtered(reason)) => reason.push_str(refusal),
        _ => draft.stop = Some(Stop::Filtered(refusal.to_owned())),
    }
}

/// Sets `draft.stop` from a `finish_reason`, unless the reason is a placeholder for "not yet".
/// Fails if the reason says that the provider broke off the answer.
fn read_finish(draft: &mut Draft, reason: &Value) -> Result<(), Failure> {
    if reason.is_null() || reason == "" || reason == "null" || reason == false {
        return Ok(());
    }
    let reason = text(reason).to_ascii_lowercase();
    let stop = match &*reason {
        "length" | "model_length" | "max_tokens" | "model_context_window_exceeded" => Stop::Length,
        "sensitive" | "safety" | "refusal" | "recitation" => Stop::Filtered(reason),
        _ if reason.starts_with("content_filter") => Stop::Filtered(reason),
        "error" | "network_error" | "insufficient_system_resource" | "abort" | "aborted" => {
            return Err(errors::interrupted(&reason));
        }
        _ => Stop::Complete,
    };
    // Routers follow the provider's own reason with a "stop" of theirs, which must not replace it.
    if draft.stop.as_ref().is_none_or(|known| *known == Stop::Complete) {
        draft.stop = Some(stop);
    }
    Ok(())
}

/// Parses a `usage` object, in any vendor's spelling. Returns `None` if it lacks the prompt's
/// tokens, or has no count from which the output follows.
fn parse_usage(usage: &Value) -> Option<Usage> {
    let prompt = count(&usage["prompt_tokens"])?;
    let completion = count(&usage["completion_tokens"]);
    let total = count(&usage["total_tokens"]);

    // Gateways pass on the names that the model's own vendor uses, at either depth.
    let holders = [usage, &usage["prompt_tokens_details"], &usage["input_tokens_details"]];
    let largest = |names: &[&str]| {
        let values = holders.iter().flat_map(|holder| names.iter().map(|name| &holder[name]));
        values.filter_map(count).max().unwrap_or(0)
    };
    let cached_input = largest(&[
        "cached_tokens",
        "prompt_cache_hit_tokens",
        "cache_read_input_tokens",
        "cache_read_tokens",
        "cached_content_token_count",
    ]);
    let cache_write =
        largest(&["cache_write_tokens", "cache_creation_input_tokens", "cache_creation_tokens"]);

    // Some gateways also keep Anthropic's way of counting, in which the prompt excludes the cache.
    let cache = cached_input + cache_write;
    let prompt_excludes_cache = cache > prompt
        || completion.is_some_and(|completion| total == Some(prompt + cache + completion));
    let has_anthropic_names =
        largest(&["cache_read_input_tokens", "cache_creation_input_tokens"]) > 0;
    let input = if prompt_excludes_cache && has_anthropic_names { prompt + cache } else { prompt };

    // Some vendors count reasoning only in the total.
    let output_by_total = total.and_then(|total| total.checked_sub(input));
    let output = completion.max(output_by_total)?;
    let only_in_total = output - completion.unwrap_or(output);
    let reasoning =
        count(&usage["completion_tokens_details"]["reasoning_tokens"]).unwrap_or(only_in_total);

    Some(Usage {
        input,
        cached_input,
        cache_write,
        output,
        reasoning,
        cost_usd: reported_cost(usage),
    })
}

/// Returns the charge in US dollars that a `usage` object states, as OpenRouter's and xAI's do.
/// Returns `None` if it states none, or only a part of the charge.
pub fn reported_cost(usage: &Value) -> Option<f64> {
    let usd = |amount: &Value| amount.as_f64().filter(|amount| (0.0..1e18).contains(amount));
    let ticks = || Some(usd(&usage["cost_in_usd_ticks"])? * USD_PER_TICK);
    let charged = usd(&usage["cost"]).or_else(ticks)?;
    if usage["is_byok"] == true {
        // With the user's own upstream key, `cost` is only the router's fee.
        return Some(charged + usd(&usage["cost_details"]["upstream_inference_cost"])?);
    }
    Some(charged)
}

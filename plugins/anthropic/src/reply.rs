//! Reads the events of a Messages stream, or one whole message, into a `Draft`.

use brainstorm_sdk::wire::{Draft, Stop, count, errors, items, text};
use brainstorm_sdk::{Failure, FailureKind, Usage, Value};

use super::thinking::ThinkingCollector;

/// The state for reading one reply. The token counts are kept here because they come in parts: the
/// input at the start of the stream, and the output at its end.
#[derive(Default)]
pub struct Reader {
    uncached_input: Option<u64>,
    cached_input: u64,
    cache_write: u64,
    output: Option<u64>,
    reasoning: u64,
    thinking: ThinkingCollector,
}

impl Reader {
    /// Adds one stream event, or a whole unstreamed message, to `draft`.
    pub fn read(&mut self, draft: &mut Draft, event: &Value) -> Result<(), Failure> {
        self.thinking.read(&mut draft.memo, event);
        match text(&event["type"]) {
            "content_block_delta" => read_block(draft, &event["delta"]),
            "content_block_start" => read_block(draft, &event["content_block"]),
            "message_start" => return self.read_message(draft, &event["message"]),
            "message" | "" => return self.read_message(draft, event),
            "message_delta" => {
                self.read_usage(draft, &event["usage"]);
                return read_stop(draft, &event["delta"]);
            }
            "message_stop" => draft.ended = true,
            _ => {}
        }
        Ok(())
    }

    /// Reads a message's model, usage, content and stop reason. The message that starts a stream
    /// has only the first two.
    fn read_message(&mut self, draft: &mut Draft, message: &Value) -> Result<(), Failure> {
        draft.served_by(&message["model"]);
        self.read_usage(draft, &message["usage"]);
        for block in items(&message["content"]) {
            read_block(draft, block);
        }
        read_stop(draft, message)
    }

    /// Merges the counts in `usage` with those that came earlier, and sets the draft's usage once
    /// both input and output are known.
    fn read_usage(&mut self, draft: &mut Draft, usage: &Value) {
        // Some imitations repeat a count as 0 where Anthropic leaves it out, so 0 replaces no
        // count.
        let nonzero = |value: &Value| count(value).filter(|tokens| *tokens > 0);
        let input = &usage["input_tokens"];
        self.uncached_input = nonzero(input).or(self.uncached_input).or(count(input));
        self.cached_input = nonzero(&usage["cache_read_input_tokens"]).unwrap_or(self.cached_input);
        self.cache_write =
            nonzero(&usage["cache_creation_input_tokens"]).unwrap_or(self.cache_write);
        self.output = count(&usage["output_tokens"]).max(self.output);
        let thinking = &usage["output_tokens_details"]["thinking_tokens"];
        self.reasoning = nonzero(thinking).unwrap_or(self.reasoning);

        draft.usage = self.total_usage();
    }

    /// Returns the usage so far, or `None` until the input and the output have been counted.
    /// Anthropic counts the cache apart from the input, and a `Usage` includes it.
    fn total_usage(&self) -> Option<Usage> {
        let input =
            self.uncached_input?.saturating_add(self.cached_input).saturating_add(self.cache_write);
        Some(Usage {
            cached_input: self.cached_input,
            cache_write: self.cache_write,
            reasoning: self.reasoning,
            ..Usage::new(input, self.output?)
        })
    }
}

/// Adds a content block, or a delta of one, to the draft's answer or reasoning. A plain string
/// counts as answer text.
fn read_block(draft: &mut Draft, block: &Value) {
    match text(&block["type"]) {
        _ if block.is_string() => draft.add_text(block),
        "text" | "text_delta" | "" => draft.add_text(&block["text"]),
        _ => draft.add_reasoning(&block["thinking"]),
    }
}

/// Sets `draft.stop` from the `stop_reason` of a message or delta, if it has one. Fails for a
/// reason that leaves no usable answer.
fn read_stop(draft: &mut Draft, holder: &Value) -> Result<(), Failure> {
    let reason = &holder["stop_reason"];
    if reason.is_null() || reason == "" {
        return Ok(());
    }
    draft.stop = Some(match text(reason) {
        "model_context_window_exceeded" if draft.text.is_empty() => {
            let why = "The prompt left no room for an answer in the model's context window.";
            return Err(Failure::new(FailureKind::TooLong, why));
        }
        "max_tokens" | "model_context_window_exceeded" => Stop::Length,
        "refusal" => {
            let details = &holder["stop_details"];
            let words = ["refusal", text(&details["category"]), text(&details["explanation"])];
            Stop::Filtered(words.join(" "))
        }
        reason @ ("pause_turn" | "schema_enforcement_failed") => {
            return Err(errors::interrupted(reason).retry_once());
        }
        _ => Stop::Complete,
    });
    Ok(())
}

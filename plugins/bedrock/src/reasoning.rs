//! Collects an answer's signed reasoning blocks into its memo. Later turns send them back unchanged
//! and in order.

use brainstorm_sdk::wire::{items, push, text};
use brainstorm_sdk::{Value, json};

/// Assembles reasoning blocks from a stream's deltas.
#[derive(Default)]
pub struct ReasoningCollector {
    /// The text so far of the block that is being streamed.
    streamed_text: String,
}

impl ReasoningCollector {
    /// Reads one stream event or whole reply, and adds each signed or redacted reasoning block that
    /// it completes to the array in `memo`. Unsigned reasoning is dropped, since models that sign
    /// none don't take it back.
    pub fn read(&mut self, memo: &mut Value, event: &Value) {
        // An unstreamed reply has its blocks whole.
        for block in items(&event["output"]["message"]["content"]) {
            let whole = &block["reasoningContent"];
            let is_signed = !text(&whole["reasoningText"]["signature"]).is_empty();
            if is_signed || whole["redactedContent"].is_string() {
                push(memo, whole.clone());
            }
        }

        let delta = &event["delta"]["reasoningContent"];
        self.streamed_text.push_str(text(&delta["text"]));
        // The signature is the last delta of its block.
        if !text(&delta["signature"]).is_empty() {
            let reasoning = std::mem::take(&mut self.streamed_text);
            let signed = json!({"text": reasoning, "signature": delta["signature"]});
            push(memo, json!({"reasoningText": signed}));
        }
        if delta["redactedContent"].is_string() {
            push(memo, json!({"redactedContent": delta["redactedContent"]}));
        }
    }
}

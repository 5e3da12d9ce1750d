//! Collects an answer's thinking blocks into its memo. Later turns send them back unchanged and in
//! order.

use brainstorm_sdk::Value;
use brainstorm_sdk::wire::{append, items, push, text};

/// Assembles thinking blocks from a stream's deltas.
#[derive(Default)]
pub struct ThinkingCollector {
    /// The content block that is being streamed, or null between blocks.
    block: Value,
}

impl ThinkingCollector {
    /// Reads one stream event or whole message, and adds each thinking block that it completes to
    /// the array in `memo`.
    pub fn read(&mut self, memo: &mut Value, event: &Value) {
        match text(&event["type"]) {
            "content_block_start" => self.block = event["content_block"].clone(),
            "content_block_delta" if self.block["type"] == "thinking" => {
                for field in ["thinking", "signature"] {
                    append(&mut self.block[field], text(&event["delta"][field]));
                }
            }
            "content_block_stop" => keep_if_signed(memo, &self.block.take()),
            _ => {
                for block in items(&event["content"]) {
                    keep_if_signed(memo, block);
                }
            }
        }
    }
}

/// Adds `block` to `memo` if it is signed or redacted thinking. A gateway may pass on thinking
/// without its signature, and Claude would refuse to take that back.
fn keep_if_signed(memo: &mut Value, block: &Value) {
    let is_signed = block["type"] == "thinking" && !text(&block["signature"]).is_empty();
    if is_signed || block["type"] == "redacted_thinking" {
        push(memo, block.clone());
    }
}

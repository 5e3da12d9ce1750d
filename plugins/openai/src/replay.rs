//! Saves a response's output items in a memo, and rebuilds them for a later turn. Requests have
//! `store: false`, so the provider keeps nothing and each turn must bring the earlier items along.
//!
//! The host keeps the answer's text. The memo has the rest: the items `before` the answer, and the
//! answer's `id` and `phase`.

use brainstorm_sdk::wire::{Json, items, text};
use brainstorm_sdk::{Value, json};

use super::reply::is_commentary;

/// Builds the memo for a response's `output` items. Returns null if there is nothing to send back
/// but the answer's text.
pub fn memo(output: &[Value]) -> Value {
    let is_answer = |item: &Value| item["type"] == "message" && !is_commentary(item);
    let Some(answer_index) = output.iter().rposition(is_answer) else { return Value::Null };
    let answer = &output[answer_index];

    // Reasoning that is not encrypted is only a reference to something that the provider did not
    // store.
    let is_kept =
        |item: &&Value| is_commentary(item) || !text(&item["encrypted_content"]).is_empty();
    let before: Vec<_> = output[..answer_index].iter().filter(is_kept).collect();
    if before.is_empty() && answer["phase"].is_null() {
        return Value::Null;
    }
    json!({"before": before, "id": answer["id"], "phase": answer["phase"]})
}

/// Rebuilds an earlier response as `input` items, from its `memo` and the text of its `answer`.
pub fn input_items<'a>(memo: &'a Value, answer: &'a str) -> Vec<Json<'a>> {
    let mut input: Vec<_> = items(&memo["before"]).iter().map(Json::from).collect();
    let message = if input.is_empty() {
        Json::turn("assistant", answer)
    } else {
        // A reasoning item is refused unless the item that followed it comes too, with its id.
        let part = Json::typed("output_text").with("text", answer).with("annotations", Vec::new());
        Json::turn("assistant", vec![part])
            .with("type", "message")
            .with("id", &memo["id"])
            .with("status", "completed")
    };
    input.push(message.with("phase", &memo["phase"]));
    input
}

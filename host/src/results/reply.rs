//! One model's reply as JSON.

use brainstorm_core::Reply;
use serde_json::{Value, json};

pub fn reply_json(reply: &Reply) -> Value {
    let mut object = json!({
        "id": reply.id,
        "provider": reply.provider,
        "harness": reply.harness,
        "requested_model": reply.requested(),
        "served_model": reply.served_model,
        "attribution": reply.attribution,
        "text": reply.text(),
        "error": reply.error().map(|failure| &failure.message),
        "error_kind": reply.error().map(|failure| failure.kind),
        "finish": reply.text().map(|_| reply.finish),
        "input_cut": reply.input_cut,
        "lacked_attachment": reply.lacked_attachment,
        "usage": reply.usage,
        "cost_usd": reply.cost.usd(),
        "cost_basis": reply.cost.basis(),
        "elapsed_ms": reply.elapsed.as_millis() as u64,
        "notes": reply.notes,
    });
    if let Some(label) = &reply.display_label {
        object["display_label"] = label.as_str().into();
    }
    object
}

//! A fast path for stream chunks that only add text, as nearly all chunks do.
//!
//! Parsing each chunk into a `Value` is most of the work of reading a reply. The types here accept
//! only the text, the model and fields that can't matter. A chunk with anything more fails to
//! parse, and goes to the full reader in `reply.rs`.

#![allow(dead_code, reason = "most fields are named only so that a chunk may have them")]

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::wire::Draft;

/// The type of a field that must be null or absent.
type Null = ();

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Chunk<'a> {
    model: &'a str,
    #[serde(borrow)]
    choices: Option<[Choice<'a>; 1]>,
    usage: Null,
    id: IgnoredAny,
    object: IgnoredAny,
    created: IgnoredAny,
    system_fingerprint: IgnoredAny,
    service_tier: IgnoredAny,
    obfuscation: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Delta<'a>,
    finish_reason: Null,
    index: IgnoredAny,
    logprobs: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Delta<'a> {
    #[serde(borrow)]
    content: Cow<'a, str>,
    reasoning_content: Null,
    role: IgnoredAny,
}

/// Adds the text and model of a text-only chunk to `draft`. Returns false, and changes nothing, if
/// `json` is any other kind of chunk.
pub fn read(draft: &mut Draft, json: &str) -> bool {
    let Ok(Chunk { model, choices: Some([choice]), .. }) = serde_json::from_str(json) else {
        return false;
    };
    draft.served_by_name(model);
    draft.text.push_str(&choice.delta.content);
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json;

    #[test]
    fn only_a_chunk_with_nothing_but_text_is_taken() {
        let usual = json!({
            "id": "c1", "object": "chat.completion.chunk", "created": 1, "model": "m", "usage": null,
            "choices": [{"index": 0, "delta": {"content": "a\n"}, "finish_reason": null}],
        });
        let mut draft = Draft::default();
        assert!(read(&mut draft, &usual.to_string()));

        for (holder, field, value) in [
            ("", "usage", json!({"prompt_tokens": 1})),
            ("", "error", json!({"message": "Overloaded"})),
            ("", "choices", json!([])),
            ("/choices/0", "finish_reason", json!("stop")),
            ("/choices/0", "message", json!({"content": "a"})),
            ("/choices/0/delta", "reasoning_content", json!("hm")),
            ("/choices/0/delta", "refusal", json!("No.")),
            ("/choices/0/delta", "content", json!([{"text": "a"}])),
        ] {
            let mut chunk = usual.clone();
            chunk.pointer_mut(holder).unwrap()[field] = value;
            assert!(!read(&mut draft, &chunk.to_string()), "{chunk}");
        }
        assert_eq!(draft.text, "a\n");
    }
}

//! Ties a turn to the earlier turns of its conversation, so that a provider can reuse their work.
//!
//! An adapter is given two things for that: the memos that came with the earlier answers, such as
//! the model's reasoning, and a name for the conversation, under which it can cache the prompt.

use std::sync::Arc;

use brainstorm_core::chat::{Memo, Prompt, Usage};
use serde_json::{Map, Value};

use crate::text::long_digest;

/// Removes from `prompt` the memos and token counts that came from another provider or model than
/// `owner`, which is written as `provider:model`.
pub fn drop_foreign(prompt: &mut Prompt, owner: &str) {
    for message in &mut prompt.messages {
        message.memo.take_if(|memo| memo.owner != owner);
        message.prompt_size.take_if(|size| size.owner != owner);
    }
}

/// Wraps the memo `text` that `owner` returned, with an upper bound on the tokens that it will add
/// to a later prompt. `usage` is that of the request that returned it.
pub fn memo(owner: String, text: String, usage: Option<&Usage>) -> Arc<Memo> {
    // A memo stands for output of that request. Without a count, assume one token for each byte.
    let tokens = usage.map_or(text.len() as u64, |usage| usage.output);
    Arc::new(Memo { owner, text, tokens })
}

/// Returns the adapter's options for the conversation: its name if it is likely to continue, or
/// else that caching is off, and each message's memo if there are any.
pub fn options(prompt: &Prompt, run_id: &str) -> Map<String, Value> {
    let mut options = Map::new();
    if prompt.continues {
        options.insert("conversation".into(), name(prompt, run_id).into());
    } else {
        options.insert("prompt_cache".into(), false.into());
    }
    if prompt.messages.iter().any(|message| message.memo.is_some()) {
        let memos =
            prompt.messages.iter().map(|message| Some(message.memo.as_ref()?.text.as_str()));
        options.insert("memos".into(), memos.collect());
    }
    options
}

/// Returns a name for the conversation that is the same in each of its turns, also after a resume
/// or in a follow-up, since those keep the run's id.
///
/// The run's id is random, so the name says nothing of the text. The first message's length tells
/// a run's conversations apart well enough: two that share a name only share a provider's server.
fn name(prompt: &Prompt, run_id: &str) -> String {
    let opening = prompt.messages.first().map_or(0, |message| message.text.len());
    long_digest(&[&format!("{run_id} {opening}")])
}

#[cfg(test)]
mod tests {
    use brainstorm_core::chat::{Message, PromptSize};
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_owners_memos_and_counts_are_kept_each_in_its_messages_place() {
        let mut prompt = Prompt::new("", "Well?");
        for owner in ["one:big", "one:small", "two:big"] {
            let memo = Some(memo(owner.into(), format!("from {owner}"), None));
            let prompt_size = Some(PromptSize { owner: owner.into(), bytes: 5, tokens: 2 });
            prompt.messages.push(Message { memo, prompt_size, ..Message::assistant("Yes.") });
        }
        drop_foreign(&mut prompt, "one:small");
        let counted: Vec<_> = prompt.messages.iter().map(|it| it.prompt_size.is_some()).collect();
        assert_eq!(counted, [false, false, true, false]);
        assert_eq!(options(&prompt, "run")["memos"], json!([null, null, "from one:small", null]));
        assert_eq!(prompt.memo_tokens(), 14);
    }
}

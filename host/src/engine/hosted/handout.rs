//! Renders a prompt as the pages of text that a subagent reads, leaving out what it has read
//! before.

use std::sync::Arc;

use brainstorm_core::chat::{Message, Prompt, Role};

use crate::limits::KB;
use crate::text::{in_pieces, quote};

/// Editors cut a tool's result at 40 KB. This leaves room for our instructions and for JSON's
/// escapes.
const PAGE_BYTES: usize = 32 * KB;

/// Returns whether `prompt` continues `earlier`: it starts with the same messages, and has more.
pub fn continues(prompt: &Prompt, earlier: &Prompt) -> bool {
    let is_same = |(a, b): (&Message, &Message)| a.text == b.text;
    prompt.messages.len() > earlier.messages.len()
        && prompt.messages.iter().zip(&earlier.messages).all(is_same)
}

/// Renders `prompt` as one or more pages. `answered` has the prompts that this subagent has already
/// answered, each with the number of its turn.
///
/// If `prompt` continues one of those, the pages hold only the new instructions and messages.
pub fn pages(prompt: &Prompt, answered: &[(usize, Prompt)]) -> Vec<Arc<str>> {
    let earlier = answered.iter().rfind(|(_, earlier)| continues(prompt, earlier));
    let mut blocks = Vec::new();
    let (instructions, unread) = match earlier {
        Some((number, earlier)) => {
            blocks.push(format!("This goes on from your answer in turn {number}."));
            let is_new = |paragraph: &&str| !earlier.system.contains(paragraph);
            let new = Vec::from_iter(prompt.system.split("\n\n").filter(is_new));
            // The message after the earlier prompt is the subagent's own answer.
            (new.join("\n\n"), &prompt.messages[earlier.messages.len() + 1..])
        }
        None => {
            if !answered.is_empty() {
                blocks.push("This is a new task, apart from your earlier turns.".to_owned());
            }
            (prompt.system.to_string(), &prompt.messages[..])
        }
    };

    if !instructions.is_empty() {
        blocks.push(quote::material("instructions", &instructions));
    }
    blocks.extend(unread.iter().map(|message| match message.role {
        Role::User => quote::material("request", &message.text),
        Role::Assistant => quote::material("your_earlier_answer", &message.text),
    }));
    in_pieces(&blocks.join("\n\n"), PAGE_BYTES).into_iter().map(Into::into).collect()
}

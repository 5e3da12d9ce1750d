//! Flattens a conversation into one prompt, since each run of a CLI starts afresh and takes one
//! text.

use brainstorm_sdk::{Request, Role};

/// The text that goes before a prompt. Without it, a CLI would take a prompt that starts with `/`
/// or `!` for one of its own commands.
pub const PROMPT_PREFIX: &str = "Request:\n\n";

/// Returns the request's messages as one text, with each earlier answer in a code fence. A later
/// turn's text starts with the earlier turn's.
pub fn conversation(request: &Request) -> String {
    let mut prompt = String::new();
    for message in &request.messages {
        let text = &message.text;
        match message.role {
            Role::User if prompt.is_empty() => prompt += text,
            Role::User => prompt += &format!("\n\nThe next request, to answer now:\n\n{text}"),
            Role::Assistant => {
                // An answer cannot close a fence that is longer than any of its own.
                let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
                let fence = "`".repeat(longest.max(2) + 1);
                prompt += &format!("\n\nYou answered:\n\n{fence}\n{text}\n{fence}");
            }
        }
    }
    prompt
}

#[cfg(test)]
mod tests {
    use brainstorm_sdk::Message;

    use super::*;

    #[test]
    fn an_earlier_answer_stays_inside_its_fence() {
        let mut request = Request::new("m", "One?");
        request.messages.push(Message::new(Role::Assistant, "a\n````\nb"));
        request.messages.push(Message::new(Role::User, "Two?"));
        assert_eq!(
            conversation(&request),
            "One?\n\nYou answered:\n\n`````\na\n````\nb\n`````\n\nThe next request, to answer now:\n\nTwo?"
        );
    }
}

//! Shared code for the adapters that run agent CLIs: it flattens a conversation into one prompt,
//! and turns whatever a program printed into a failure.
//!
//! This crate knows no CLI's flags or output format. Those belong to each adapter.

mod failure;
mod prompt;

use brainstorm_sdk::wire::{items, text};
use brainstorm_sdk::{Answer, Request, Value};
pub use failure::status_in;
pub use prompt::{PROMPT_PREFIX, conversation};

/// The program that one call runs, as the host's options describe it.
pub struct Cli {
    /// The request's parsed options.
    pub options: Value,
}

impl Cli {
    pub fn for_request(request: &Request) -> Self {
        Self { options: request.options() }
    }

    /// Returns the program's name, for messages to the user.
    pub fn name(&self) -> &str {
        self.options["program"].as_str().unwrap_or("The CLI")
    }

    /// Returns what the program may do with the user's project: `text` (nothing), `read` or
    /// `write`.
    pub fn access(&self) -> &str {
        self.options["access"].as_str().unwrap_or("text")
    }

    /// Returns true if the program may neither read nor change the user's project.
    pub fn is_text_only(&self) -> bool {
        self.access() == "text"
    }

    /// Returns the system text to give the program: the request's, plus a paragraph on the project
    /// if the program has access to it.
    ///
    /// The text is never empty, since a CLI would then refuse to run or use its own long prompt for
    /// coding.
    pub fn system(&self, request: &Request) -> String {
        let system = match request.system.trim() {
            "" => "Answer the user's request.",
            _ => &request.system,
        };
        match self.access() {
            "read" => format!(
                "{system}\n\nThe user's project is in your working directory. Read what you need \
                 with your tools. You cannot change it."
            ),
            "write" => format!(
                "{system}\n\nA copy of the user's project is in your working directory. Make the \
                 change there with your tools, and don't commit. End by saying what you changed."
            ),
            _ => system.to_owned(),
        }
    }

    /// Adds a note to `answer` if the program offered the model any `tools` in a text-only call.
    ///
    /// A new version of a CLI may bring tools that our flags don't turn off, and the user should
    /// know.
    pub fn note_unexpected_tools(&self, answer: Answer, tools: &Value) -> Answer {
        let names: Vec<_> = items(tools).iter().map(text).collect();
        if names.is_empty() || !self.is_text_only() {
            return answer;
        }
        let program = self.name();
        let names = names.join(", ");
        answer
            .with_note(&format!("{program} offered the model tools in a text-only call: {names}."))
    }
}

/// Returns the name of the manifest's switch for a level of effort, such as `effort-high`. The CLIs
/// take no level below `low`, so lower ones are raised to that.
pub fn effort_switch(effort: &str) -> String {
    let level = if matches!(effort, "none" | "minimal") { "low" } else { effort };
    format!("effort-{level}")
}

//! What we write on a pull request, and what we read back from it.
//!
//! Everything here turns values into text, or text into values. It must not know which forge
//! carries the text, or in what order things are posted.

mod annotations;
pub mod answer;
pub mod blockers;
pub mod command;
mod inert;
pub mod marker;
pub mod state;
mod suggestion;
pub mod summary;
pub mod thread;

pub use self::annotations::annotations;
pub use self::suggestion::Suggestions;

/// A commit's id as forges show it. They turn it into a link.
pub fn short_commit(id: &str) -> &str {
    id.get(..10).unwrap_or(id)
}

/// A part that readers open if they want it. `title` is our own text.
fn folded(title: &str, body: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{body}\n\n</details>")
}

/// A Markdown list of untrusted sentences.
fn bullets(sentences: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let item = |sentence: &str| format!("- {}", inert::inline(sentence));
    Vec::from_iter(sentences.into_iter().map(|it| item(it.as_ref()))).join("\n")
}

//! Renders the comments that we post on a pull request, and parses the comments that we read back.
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

/// Returns the first ten digits of a commit's id, which forges turn into a link.
pub fn short_commit(id: &str) -> &str {
    id.get(..10).unwrap_or(id)
}

/// Returns a collapsed section, which readers can open. `title` is not escaped, so it must be our
/// own text.
fn folded(title: &str, body: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{body}\n\n</details>")
}

/// Returns a Markdown list of untrusted sentences, each made safe.
fn bullets(sentences: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let item = |sentence: &str| format!("- {}", inert::inline(sentence));
    Vec::from_iter(sentences.into_iter().map(|sentence| item(sentence.as_ref()))).join("\n")
}

//! Parses a model's text into a typed answer, or into the reason why it can't be read. The flows
//! call these parsers on the replies in their log. Each parser takes time linear in its input.
//!
//! This module must not know about seats, the log or providers. It sees only text.

pub mod critique;
mod edit;
pub mod finding;
pub mod issues;
pub mod review;
pub mod revision;
pub mod signs;
pub mod verdict;

/// The result of parsing a model's answer, together with its answer to a follow-up question if
/// there was one. The default value means that the model gave no answer.
#[derive(Debug, Default)]
pub struct Parsed<T> {
    /// What the model said. This and `flaw` are final if no follow-up is due, or none is answered.
    pub content: T,
    /// Why the answer does not count, as a clause for a message. It is None if the answer counts.
    pub flaw: Option<&'static str>,
    /// A question to ask the model next, if its answer needs clarifying.
    pub follow_up: Option<String>,
}

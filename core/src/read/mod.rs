//! From a model's text to a typed answer, or to why it is unreadable. Each reader is linear.

pub mod critique;
mod edit;
pub mod finding;
pub mod issues;
pub mod review;
pub mod revision;
pub mod signs;
pub mod verdict;

/// Where one conversation stands. The default stands for no answer.
#[derive(Debug, Default)]
pub struct Judged<T> {
    /// What was said. This and `flaw` are final if no follow-up is due, or none is answered.
    pub content: T,
    /// Why the answer does not count, as a clause.
    pub flaw: Option<&'static str>,
    pub follow_up: Option<String>,
}

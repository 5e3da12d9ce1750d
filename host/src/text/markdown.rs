//! Untrusted text inside our reports, where it must not pass for one of the report's own lines.

use brainstorm_core::text::markdown::{self, ReservedLines};
pub use brainstorm_core::text::markdown::{inline, lines_and_code, unfenced};

const REPORT_LINES: ReservedLines = ReservedLines {
    emphasized: &[
        "attribution:",
        "ballot:",
        "date:",
        "debate completed",
        "duration:",
        "error:",
        "failures:",
        "final plan:",
        "mode:",
        "models:",
        "note:",
        "outcome:",
        "page ",
        "reviewers:",
        "round ",
        "rounds:",
        "session:",
        "status:",
        "synthesizer",
        "system message:",
        "user message:",
        "your turn",
    ],
    plain: &["session_id:"],
};

/// Text of any length, to stand between a report's headings.
pub fn block(text: &str) -> String {
    markdown::block(text, REPORT_LINES)
}

/// Text to be copied as it is, in a fence that it can't close.
pub fn fenced(text: &str) -> String {
    markdown::fenced(text, REPORT_LINES)
}

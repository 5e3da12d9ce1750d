//! Escapes untrusted text, such as a model's answer, for use inside our Markdown reports, so that
//! it can't pass for one of the report's own lines.

use brainstorm_core::text::markdown::{self, ReservedLines};
pub use brainstorm_core::text::markdown::{
    cell, inline, lines_and_code, unfenced, with_code_marked,
};

/// The lower-case starts of the lines that only a report itself may write, such as `**Status:**`.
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
        "next:",
        "note:",
        "outcome:",
        "page ",
        "reviewers:",
        "round ",
        "rounds:",
        "session:",
        "spending:",
        "status:",
        "synthesizer",
        "system message:",
        "user message:",
        "your turn",
    ],
    plain: &["session_id:"],
};

/// Escapes untrusted text of any length, so that it can stand between a report's headings.
pub fn block(text: &str) -> String {
    markdown::block(text, REPORT_LINES)
}

/// Escapes a model's text as a block that starts with `label`, such as `Fix:`. A text of one line
/// shares the label's line, and a longer one starts a new paragraph.
pub fn labelled(label: &str, text: &str) -> String {
    let gap = if text.trim().contains('\n') { "\n\n" } else { " " };
    block(format!("{label}{gap}{}", with_code_marked(text.trim())).trim_start())
}

/// Wraps one line of code in a Markdown code span, with more backticks than any run of them in
/// `code`. Empty code gives an empty string.
pub fn code_span(code: &str) -> String {
    if code.is_empty() {
        return String::new();
    }
    let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let ticks = "`".repeat(longest_run + 1);
    let gap = if longest_run > 0 { " " } else { "" };
    format!("{ticks}{gap}{code}{gap}{ticks}")
}

/// Escapes a model's text onto one line. Bare code in it is put in backticks, to be shown exactly.
pub fn inline_with_code(text: &str) -> String {
    inline(&with_code_marked(text))
}

/// Puts `text` in a code fence that it can't close, for text that is to be copied as it is.
pub fn fenced(text: &str) -> String {
    fenced_as("text", text)
}

/// Like [`fenced`], with `language` as the fence's language tag.
pub fn fenced_as(language: &str, text: &str) -> String {
    markdown::fenced(language, text, REPORT_LINES)
}

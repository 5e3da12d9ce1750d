//! Renders findings as GitHub's workflow commands. Printed to a job's log, they mark lines of the
//! diff, and need no token with write access.

use brainstorm_core::flow::review::{ReviewFinding, ReviewResult};

use crate::wording::finding::anchor;

/// Returns one workflow command for each leading finding: an error if it blocks, or else a warning.
pub fn annotations(review: &ReviewResult) -> Vec<String> {
    let leading = review.findings.iter().filter(|finding| finding.lead);
    leading.map(|finding| annotation(finding, review)).collect()
}

fn annotation(finding: &ReviewFinding, review: &ReviewResult) -> String {
    let level = if finding.blocks { "error" } else { "warning" };
    let location = match anchor(finding, review) {
        Some((path, line)) => format!("file={},line={line},", escape_property(path)),
        None => String::new(),
    };
    let title = escape_property(&finding.title);
    let message =
        if finding.description.is_empty() { &finding.title } else { &finding.description };
    format!("::{level} {location}title={title}::{}", escape_message(message))
}

/// Escapes a workflow command's message, so that a model's text can't start another command, on a
/// new line or in the older `##[` syntax.
fn escape_message(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A").replace("##[", "## [")
}

/// Escapes the value of a workflow command's property, which a colon or a comma would also end.
fn escape_property(text: &str) -> String {
    escape_message(text).replace(':', "%3A").replace(',', "%2C")
}

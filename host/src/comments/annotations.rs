//! GitHub's workflow commands, which mark lines of the diff with no right to write.

use brainstorm_core::flow::review::{ReviewFinding, ReviewResult};

use crate::wording::finding::anchor;

pub fn annotations(review: &ReviewResult) -> Vec<String> {
    let data = |text: &str| {
        text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A").replace("##[", "## [")
    };
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = |finding: &ReviewFinding| {
        let level = if finding.blocks { "error" } else { "warning" };
        let at = anchor(finding, review)
            .map(|(path, line)| format!("file={},line={line},", property(path)));
        let message =
            if finding.description.is_empty() { &finding.title } else { &finding.description };
        format!(
            "::{level} {}title={}::{}",
            at.unwrap_or_default(),
            property(&finding.title),
            data(message)
        )
    };
    review.findings.iter().filter(|it| it.lead).map(command).collect()
}

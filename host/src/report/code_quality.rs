//! Renders a code review as GitLab's Code Quality report, for `--format codequality`.

use brainstorm_core::change::Fate;
use brainstorm_core::flow::review::{FOCUSES, Omission, ReviewFinding, ReviewResult};
use brainstorm_core::parse::finding::Severity;
use serde_json::{Value, json};

use crate::text::digest;
use crate::wording::finding::anchor;

/// Returns the report, which is a JSON array of issues.
///
/// The format can't mark a finding as refuted or dismissed, so only those that stand are in it. It
/// has nothing but issues, so each skipped or unread file becomes one too.
pub fn issues(result: &ReviewResult) -> Value {
    let findings = result.findings.iter().filter(|finding| finding.stands());
    let files = result.coverage.omissions.iter().filter(|omission| omission.fate > Fate::Excluded);
    findings.map(|finding| finding_issue(finding, result)).chain(files.map(file_issue)).collect()
}

/// Returns the issue for a finding. Only a finding that blocks is "critical" or "blocker", and a
/// category that is not one of ours becomes "other".
fn finding_issue(finding: &ReviewFinding, result: &ReviewResult) -> Value {
    let (path, line) = anchor(finding, result).unwrap_or(("-", finding.line.unwrap_or(1)));
    let severity = match finding.severity {
        Severity::Critical if finding.blocks => "blocker",
        _ if finding.blocks => "critical",
        Severity::Critical | Severity::High | Severity::Ungraded => "major",
        Severity::Medium => "minor",
        Severity::Low => "info",
    };
    let mut texts = vec![finding.title.as_str(), finding.description.as_str()];
    texts.retain(|text| !text.is_empty());
    json!({
        "description": texts.join(": "),
        "check_name": FOCUSES.into_iter().find(|focus| *focus == finding.category).unwrap_or("other"),
        "fingerprint": finding.id,
        "severity": severity,
        "location": {"path": path, "lines": {"begin": line}},
    })
}

/// Returns the issue for a file that the review did not read. If the file prevents approval, the
/// issue is "major" and says how to accept it.
fn file_issue(omission: &Omission) -> Value {
    let Omission { path, fate, reason, id, .. } = omission;
    let accept = match id {
        Some(id) if omission.is_open() => {
            format!(" To accept it: brainstorm dismiss {id} --reason \"I checked it.\"")
        }
        _ => String::new(),
    };
    json!({
        "description": format!("{fate} by the review, {reason}.{accept}"),
        "check_name": "coverage",
        "fingerprint": id.clone().unwrap_or_else(|| digest(&[path])),
        "severity": if omission.is_open() { "major" } else { "info" },
        "location": {"path": path, "lines": {"begin": 1}},
    })
}

//! A code review as GitLab's Code Quality report.

use brainstorm_core::change::Fate;
use brainstorm_core::flow::review::{FOCUSES, Omission, ReviewFinding, ReviewResult};
use brainstorm_core::read::finding::Severity;
use serde_json::{Value, json};

use crate::text::digest;
use crate::wording::finding::anchor;

/// The format can't mark a finding as refuted or dismissed, so those are left to the other reports.
/// It has nothing but issues, so a skipped or unread file is one too.
pub fn issues(result: &ReviewResult) -> Value {
    let findings = result.findings.iter().filter(|finding| finding.stands());
    let files = result.coverage.omissions.iter().filter(|it| it.fate > Fate::Excluded);
    findings.map(|finding| of_finding(finding, result)).chain(files.map(of_file)).collect()
}

fn of_finding(finding: &ReviewFinding, result: &ReviewResult) -> Value {
    let (path, line) = anchor(finding, result).unwrap_or(("-", finding.line.unwrap_or(1)));
    let severity = match finding.severity {
        Severity::Critical if finding.blocks => "blocker",
        _ if finding.blocks => "critical",
        Severity::Critical | Severity::High | Severity::Ungraded => "major",
        Severity::Medium => "minor",
        Severity::Low => "info",
    };
    let words = [&finding.title, &finding.description].into_iter().filter(|it| !it.is_empty());
    json!({
        "description": Vec::from_iter(words.map(String::as_str)).join(": "),
        "check_name": FOCUSES.into_iter().find(|focus| *focus == finding.category).unwrap_or("other"),
        "fingerprint": finding.id,
        "severity": severity,
        "location": {"path": path, "lines": {"begin": line}},
    })
}

fn of_file(omission: &Omission) -> Value {
    let Omission { path, fate, reason, id, .. } = omission;
    let accept = id.as_ref().filter(|_| omission.is_open());
    let accept = accept
        .map(|id| format!(" To accept it: brainstorm dismiss {id} --reason \"I checked it.\""));
    json!({
        "description": format!("{fate} by the review, {reason}.{}", accept.unwrap_or_default()),
        "check_name": "coverage",
        "fingerprint": id.clone().unwrap_or_else(|| digest(&[path])),
        "severity": if omission.is_open() { "major" } else { "info" },
        "location": {"path": path, "lines": {"begin": 1}},
    })
}

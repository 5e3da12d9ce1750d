//! Renders a code review as a SARIF 2.1.0 log, for code scanning, with `--format sarif`.

use brainstorm_core::change::Fate;
use brainstorm_core::flow::review::{FOCUSES, ReviewFinding, ReviewResult, Verdict};
use brainstorm_core::parse::finding::Severity;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::wording::fates;
use crate::wording::finding::{anchor, reasons, remark_lead};

/// The characters that are percent-encoded in a file's URI.
const IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// The rule of a finding whose category is not one of ours. Rule ids must not come from a model.
const OTHER: &str = "other";

/// Returns the SARIF log of a review, with a result for each finding. An inconclusive review is
/// marked as an unsuccessful execution.
pub fn log(review: &ReviewResult) -> Value {
    let mut log = empty_log();
    let run = &mut log["runs"][0];
    run["results"] = review.findings.iter().map(|finding| sarif_result(finding, review)).collect();
    run["invocations"] = json!([{
        "executionSuccessful": review.verdict != Verdict::Inconclusive,
        "toolExecutionNotifications": notifications(review),
    }]);
    run["properties"] = json!({
        "verdict": review.verdict,
        "status": review.summary.status,
        "reason": review.reason,
        "files_by_fate": review.coverage.files_by_fate,
    });
    log
}

/// Returns a log with no results, which says `why` no review took place. A CI step that uploads the
/// log would fail on an empty file.
pub fn without_review(is_error: bool, why: &str) -> Value {
    let mut log = empty_log();
    log["runs"][0]["invocations"] = json!([{
        "executionSuccessful": !is_error,
        "toolExecutionNotifications": [notification(if is_error { "error" } else { "note" }, why)],
    }]);
    log
}

/// Returns a log of one run with no results. Its tool has a rule for each category of finding.
fn empty_log() -> Value {
    let rule = |id| {
        json!({
            "id": id,
            "shortDescription": {"text": format!("Review finding: {id}")},
            "fullDescription": {"text": format!("A fault that a code review filed under {id}.")},
            "help": {"text": "The message says what was found. Check it against the code: models can be wrong."},
        })
    };
    let rules: Vec<_> = FOCUSES.into_iter().chain([OTHER]).map(rule).collect();
    let driver =
        json!({"name": "brainstorm", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": []}],
    })
}

/// Returns the SARIF result for a finding. Only a finding that blocks is an "error". One that no
/// longer stands, such as a refuted or dismissed one, is included as suppressed.
fn sarif_result(finding: &ReviewFinding, review: &ReviewResult) -> Value {
    let ReviewFinding { models, grounded, .. } = finding;
    let level = match finding.severity {
        _ if finding.blocks => "error",
        Severity::Low => "note",
        _ => "warning",
    };
    // Code scanning rejects a whole log if one result has no location.
    let location = |(file, line): (&str, u32)| {
        let uri = utf8_percent_encode(file, IN_PATH).to_string();
        json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}})
    };
    let mut result = json!({
        "ruleId": FOCUSES.into_iter().find(|focus| *focus == finding.category).unwrap_or(OTHER),
        "level": level,
        "message": message(&finding_text(finding)),
        "locations": anchor(finding, review).into_iter().map(location).collect::<Value>(),
        "partialFingerprints": {"brainstorm/v1": finding.id},
        "properties": {"severity": finding.severity, "models": models, "grounded": grounded, "standing": finding.standing},
    });
    if !finding.stands() {
        let justification = reasons(finding).join(" ");
        result["suppressions"] =
            json!([{"kind": "external", "status": "accepted", "justification": justification}]);
    }
    result
}

/// Returns the paragraphs that describe a finding: its title, description and suggestion, a warning
/// if it could not be placed in the change, and the reasons for its standing.
fn finding_text(finding: &ReviewFinding) -> String {
    let mut paragraphs = vec![finding.title.clone(), finding.description.clone()];
    if !finding.suggestion.is_empty() {
        paragraphs.push(format!("Suggestion: {}", finding.suggestion));
    }
    if !finding.grounded {
        let line = finding.line.map(|line| format!(", line {line}")).unwrap_or_default();
        let file = finding.file.as_deref().unwrap_or("no file");
        paragraphs.push(format!(
            "This could not be placed in the change. The reviewer named {file}{line}."
        ));
    }
    paragraphs.extend(reasons(finding));
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join("\n\n")
}

/// Returns a SARIF notification, which is a message about the run rather than about the code.
fn notification(level: &str, text: &str) -> Value {
    json!({"level": level, "message": message(text)})
}

/// Returns a notification for everything in the review that is no finding: its notes and next
/// steps, the files that were not read, the reviewers' errors and notes, and their remarks.
fn notifications(review: &ReviewResult) -> Vec<Value> {
    let notes = review.summary.notes.iter().chain(&review.next_steps);
    let mut all: Vec<_> = notes.map(|note| notification("note", note)).collect();
    for group in fates::groups(&review.coverage) {
        let level = match group.fate {
            Fate::Read => continue,
            Fate::Excluded | Fate::Skipped => "note",
            Fate::Unread => "warning",
        };
        all.push(notification(level, &format!("{}{}", group.fate, group.detail)));
    }
    for answer in &review.participants {
        let about_answer =
            |level, text: &String| notification(level, &format!("{}: {text}", answer.id));
        if let Some(cause) = &answer.error {
            all.push(about_answer("error", cause));
        }
        all.extend(answer.notes.iter().map(|note| about_answer("warning", note)));
    }
    for remark in &review.remarks {
        all.push(notification("warning", &format!("{} {}", remark_lead(remark), remark.text)));
    }
    all
}

/// Returns a SARIF message with `text` escaped. Even in plain text, SARIF reads braces as
/// placeholders and `[text](target)` as a link.
fn message(text: &str) -> Value {
    let mut text = text.replace('{', "{{").replace('}', "}}");
    if text.contains("](") {
        text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    }
    json!({"text": text})
}

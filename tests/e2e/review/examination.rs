//! The examination and the gate, through the real binary. The core has the tables of their rules.

use brainstorm_testkit::{Request, assert_contains};

use super::deep::{changed, review};
use super::*;

pub const DIVISION: &str = "return sum(rows) / len(rows)";

pub fn division(severity: &str) -> Value {
    let mut finding = finding_at("Division by zero in total", severity, "stats.py", 3);
    finding["evidence"] = DIVISION.into();
    finding
}

pub fn is_examination(request: &Request) -> bool {
    request.prompt.contains("<findings>")
}

/// The text of an examiner's answer on the first finding.
pub fn rules(stance: &str, file: &str, quote: &str) -> String {
    let ruling = json!({"finding": "F1", "ruling": stance, "reason": "I checked.", "file": file, "quote": quote});
    json!({"rulings": [ruling]}).to_string()
}

pub fn ruling(stance: &str, file: &str, quote: &str) -> Reply {
    Reply::text(rules(stance, file, quote))
}

/// `m0` alone finds a fault, and every seat then gives `ruling`.
fn examined(severity: &'static str, ruling: Reply) -> Reviewers {
    changed(3, move |request| match (&*request.model, is_examination(request)) {
        (_, true) => ruling.clone(),
        ("m0", _) => answer(&[division(severity)]),
        _ => clean(),
    })
}

#[test]
fn a_default_review_tests_a_finding_against_code_beyond_the_diff_and_reports_the_rulings() {
    let reviewers = examined("high", ruling("refuted", "app/main.py", "from stats import total"));
    assert_contains(
        reviewers.run(&["HEAD^!"], "").ok(),
        &["## Other Findings", "Division by zero", "fake:m1 refuted it: I checked."],
    );
    assert_contains(&reviewers.run(&["HEAD^!", "--deep=false"], "").stdout, &["With `deep`"]);
}

#[test]
fn the_flags_reach_the_gate() {
    let reviewers = examined("medium", ruling("upheld", "", ""));
    for (flags, standing, verdict) in [
        (&[][..], "upheld", "approve_with_warnings"),
        (&["--examine", "none"], "lone", "approve_with_warnings"),
        (&["--fail-on", "medium"], "upheld", "needs_changes"),
        (
            &["--fail-on", "medium", "--min-agreement", "2", "--deep=false"],
            "lone",
            "approve_with_warnings",
        ),
    ] {
        let result = review(&reviewers, &[&["HEAD^!"], flags].concat());
        let outcome = json!([result["findings"][0]["standing"], result["verdict"]]);
        assert_eq!(outcome, json!([standing, verdict]), "{flags:?}");
    }
    let refusal = reviewers.run(&["HEAD^!", "--min-agreement", "4"], "");
    assert_contains(refusal.err(), &["fewer different models"]);
}

#[test]
fn words_outside_the_form_are_in_the_report_and_approve_nothing() {
    let prose = "This wipes the folder of the user.";
    let report = Reviewers::giving([Reply::text(prose), clean(), clean()]).run(&["-"], DIFF);
    assert_eq!(report.code, Some(2));
    assert_contains(&report.stdout, &["**inconclusive**", "## Remarks", prose]);
}

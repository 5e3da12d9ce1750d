//! `brainstorm_review`'s arguments and its Markdown.

use brainstorm_testkit::{Reply, assert_contains, assert_in_order, assert_lacks, json};

use super::{DIFF, Reviewers, answer, clean, finding, finding_at};

#[test]
fn the_report_has_its_sections_in_order() {
    let shared = finding("SQL injection", "high");
    let reviewers = Reviewers::giving([
        answer(&[shared.clone(), finding_at("Unused import", "low", "ghost.py", 1)]),
        answer(&[shared]),
        Reply::error(401, "bad key"),
    ]);
    assert_in_order(
        reviewers.call(json!({"diff": DIFF, "format": "markdown"})).ok(),
        &[
            "# Code Review: Untitled Change\n",
            "**Reviewers:** fake:m0, fake:m1, fake:m2 | **Time:**",
            "**Cost:**",
            "**Failures:**",
            "## Verdict\n\n**needs changes**",
            "## Findings",
            "| Severity | Category | File | Lines | Finding | Suggestion |",
            "| high | security | src/login.py | 11 |",
            "| low | security | ghost.py (not in the change) | 1 |",
            "## Model Agreement",
            "SQL injection: fake:m0, fake:m1",
            "## Individual Model Reviews",
            "### fake:m2 — FAILED",
            "bad key",
        ],
    );
}

#[test]
fn no_finding_is_dropped_past_the_tenth() {
    let findings: Vec<_> = (0..25).map(|index| finding(&format!("Fault{index}"), "low")).collect();
    let result = Reviewers::giving([answer(&findings)]).call(json!({"diff": DIFF}));
    assert_eq!(result.ok().lines().filter(|line| line.starts_with("| low |")).count(), 25);
}

#[test]
fn the_callers_words_reach_every_reviewer() {
    let reviewers = Reviewers::giving([clean()]);
    for focus in [json!("performance"), json!(["tests", "performance"])] {
        let arguments = json!({
            "diff": DIFF, "title": "Faster login", "description": "Skips the cache",
            "instructions": "Assume Python 3.9", "focus": focus,
        });
        assert_contains(reviewers.call(arguments).ok(), &["# Code Review: Faster login"]);
        let prompt = reviewers.last_prompt();
        assert_contains(
            &prompt,
            &["Faster login", "Skips the cache", "Assume Python 3.9", "Concentrate on"],
        );
    }
}

#[test]
fn bad_arguments_are_refused_before_any_model_is_asked() {
    let reviewers = Reviewers::giving([clean()]);
    let server = reviewers.scratch.serve();
    for (arguments, cause) in [
        (json!({}), "`diff` or `git`"),
        (json!({"diff": " \n"}), "`diff` or `git`"),
        (json!({"diff": DIFF, "git": "staged"}), "not both"),
        (json!({"diff": DIFF, "focus": "vibes"}), "focus"),
        (json!({"diff": DIFF, "description": "x".repeat(8 << 20)}), "8 MiB"),
    ] {
        assert_contains(
            server.call("brainstorm_review", reviewers.arguments(arguments)).err(),
            &[cause],
        );
    }
    assert_eq!(reviewers.endpoint.count(), 0);
}

#[test]
fn a_pasted_diff_loses_its_secrets_and_says_so() {
    let key = format!("ghp_{}", "a1B2".repeat(9));
    let env_file = "--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n-A=1\n+DB_PASSWORD=hunter2\n";
    let reviewers = Reviewers::giving([clean()]);
    let result = reviewers.call(json!({"diff": format!("{DIFF}+token = '{key}'\n{env_file}")}));
    assert_contains(result.ok(), &["may hold secrets: .env", "masked in: src/login.py"]);
    assert_lacks(&reviewers.last_prompt(), &[&key, "hunter2"]);
}

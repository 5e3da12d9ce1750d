//! Tests that findings merge when they report one fault, and not because they are on one line.

use serde_json::{Value, json};

use super::*;
use crate::flow::review::Verdict::NeedsChanges;
use crate::flow::review::follow_up::ReviewParser;
use crate::flow::review::merge::{self, DEFAULT_STRICTNESS};
use crate::flow::review::testing::*;
use crate::parse::finding::Severity;

/// Returns the low finding that `row` describes as `title | category | description`. It has no
/// location, and the last two fields may be left out.
fn finding_from(row: &str) -> Value {
    let mut fields = row.split('|').map(str::trim);
    let title = fields.next().unwrap_or_default();
    let category = fields.next().unwrap_or_default();
    let description = fields.next().unwrap_or_default();
    json!({"title": title, "severity": "low", "category": category, "description": description})
}

/// Checks that `rows`, each from another reviewer, come out as this many `faults`: both on one line
/// of a review, and in lists that have no locations.
#[track_caller]
fn assert_faults(rows: &[&str], faults: usize) {
    let location = json!({"file": "src/login.py", "line": 11});
    let reviewer = |row: &&str| finds(with_fields(finding_from(row), location.clone()));
    let played = play(plain_spec(LOGIN), &Vec::from_iter(rows.iter().map(reviewer)));
    assert_eq!(played.review.decision.findings.len(), faults, "on one line: {rows:?}");

    let parser = ReviewParser::listing("");
    let mut findings = Vec::new();
    for row in rows {
        findings.extend(parser.read(&review_json(&[finding_from(row)]), None).content.findings);
    }
    let sourced = Vec::from_iter(["a", "b", "c"].into_iter().zip(&findings));
    let groups = merge::groups(&sourced, DEFAULT_STRICTNESS, &|| false).unwrap();
    assert_eq!(groups.len(), faults, "with no location: {rows:?}");
}

#[test]
fn different_faults_on_one_line_stay_apart() {
    let cases: &[&[&str]] = &[
        &[
            "is_whole no longer rejects a cut reply | correctness",
            "is_whole has no test for a cut reply | tests",
            "Doc comment of is_whole is now stale | maintainability",
        ],
        &[
            "parse_config no longer rejects empty input",
            "No test that parse_config rejects empty input",
            "Comment still says that parse_config rejects empty input",
        ],
        &[
            "is_whole accepts a cut reply | correctness | is_whole dropped the check of finish, so a cut reply counts as whole.",
            "Cut reply case of is_whole is untested | tests | Nothing checks that is_whole is false for a cut reply.",
            "is_whole clones the reply | performance | is_whole copies the reply on each call to read finish.",
        ],
        &[
            "loadConfig leaks the file handle | correctness",
            "loadConfig ignores the file's encoding | correctness",
            "loadConfig panics on an empty file | correctness",
        ],
        &[
            "`Session::refresh_token` in auth/session.rs races | correctness",
            "`Session::refresh_token` in auth/session.rs overflows | correctness",
        ],
        &[
            "UserService.getUser() returns deleted rows | | UserService.getUser() in UserService.java skips the deletedAt filter.",
            "UserService.getUser() is not synchronized | | Two threads can enter UserService.getUser() in UserService.java.",
        ],
        &["The payment retry loop never ends", "The payment retry loop logs the card number"],
        &["login leaks the connection", "login lacks rate limiting", "login is slow"],
        &[
            "Bug in check_rights | | It lets guests pay.",
            "Bug in check_rights | | The cache grows for ever.",
        ],
        &["Password logged in plain text", "Password stored in plain text"],
        &[
            "Unbounded user query | security | Anyone can dump the table.",
            "Slow user query | performance",
        ],
        &[
            "is_whole lehnt eine gekürzte Antwort nicht mehr ab | correctness",
            "is_whole hat keinen Test für eine gekürzte Antwort | tests",
            "Der Kommentar von is_whole ist veraltet | maintainability",
        ],
        &[
            "is_whole 不再拒绝被截断的回复",
            "is_whole 缺少被截断的回复的测试",
            "is_whole 的注释已过时",
        ],
    ];
    for rows in cases {
        assert_faults(rows, rows.len());
    }
}

#[test]
fn one_fault_merges_in_other_words_and_under_another_category() {
    let cases: &[&[&str]] = &[
        &[
            "SQL injection in login | security",
            "Login query is vulnerable to SQL injection | security",
            "Possible SQL injection | security",
        ],
        &["SQL injection in login | security", "SQL injection in login | correctness"],
        &[
            "is_whole no longer rejects a cut reply | correctness",
            "is_whole fails to reject a cut reply | correctness",
            "Cut reply is not rejected by is_whole | bug",
        ],
        &[
            "is_whole has no test for a cut reply | tests",
            "Missing test for a cut reply in is_whole | tests",
        ],
        &["Missing error handling in load_config", "No error handling in load_config"],
        &["KeyError in get_user", "get_user raises KeyError"],
        &[
            "Division by zero in mean | correctness | An empty list makes len(xs) zero, and the division raises.",
            "mean crashes on an empty list | correctness | With an empty list the division by zero raises ZeroDivisionError.",
        ],
        &[
            "SQL injection via string concatenation | security | The name is concatenated into the query, so an attacker can run any SQL.",
            "Unsanitized name reaches the query | security | An attacker can inject SQL, since the name is concatenated into the query.",
        ],
        &["is_whole 不再拒绝被截断的回复", "is_whole 会接受被截断的回复"],
    ];
    for rows in cases {
        assert_faults(rows, 1);
    }
}

#[test]
fn a_merged_finding_keeps_the_worst_severity_and_its_finders() {
    let description = "The name is joined into the query.";
    let wordy = with_fields(
        on_login("Possible SQL injection in login", "low"),
        json!({"description": description}),
    );
    let first = [wordy, on_login("Missing null check in parse", "medium")];
    let second =
        [on_login("SQL injection", "critical"), on_login("Missing bounds check in render", "low")];
    let panel = [says(&review_json(&first)), says(&review_json(&second)), clean()];

    let decision = play(plain_spec(LOGIN), &panel).review.decision;
    assert_eq!(decision.verdict, NeedsChanges);
    let findings = decision.findings.iter();
    assert_eq!(
        Value::from_iter(findings.map(|finding| json!([finding.severity, finding.models]))),
        json!([["critical", ["m0", "m1"]], ["medium", ["m0"]], ["low", ["m1"]]])
    );

    let merged = &decision.findings[0];
    assert_eq!(merged.description, description);
    let grades = Vec::from_iter(merged.members.iter().map(|member| member.severity));
    assert_eq!(grades, [Severity::Low, Severity::Critical]);
}

#[test]
fn two_wordings_with_one_replacement_are_one_finding_by_two_models() {
    let fixing = |title: &str| {
        let replacement = "    return sum(rows) / max(1, len(rows))";
        finds(with_fields(division("high"), json!({"title": title, "replacement": replacement})))
    };
    let panel = [
        fixing("Duration parses 500ms as 500 minutes"),
        fixing("ms unit is unreachable in the regex"),
        clean(),
    ];
    let mut spec = deep_spec();
    spec.gate.min_agreement = 2;

    let Played { review, turns } = play(spec, &panel);
    assert_eq!(review.decision.verdict, NeedsChanges);
    assert_eq!(review.decision.findings.len(), 1);
    assert_eq!(review.decision.findings[0].models, ["m0", "m1"]);
    assert_eq!(turns.len(), 3, "an agreed finding is not examined");
}

#[test]
fn examiners_name_a_duplicate_in_the_turn_that_they_take_anyway() {
    let titled = |title: &str| finds(with_fields(division("high"), json!({"title": title})));
    let panel = [
        titled("Use of .seconds instead of total_seconds()"),
        titled("max check ignores days"),
        clean(),
    ];
    let panel = panel.map(|seat| seat.ruling(ruled(json!({"ruling": "duplicate", "of": "F2"}))));

    let Played { review, turns } = play(deep_spec(), &panel);
    assert_eq!(review.decision.findings.len(), 1);
    assert_eq!(review.decision.findings[0].agreement, 2);
    assert_eq!(turns.len(), 6);
}

#[test]
fn a_merged_finding_that_takes_anothers_line_takes_its_quote_and_no_replacement() {
    let wordy = json!({
        "title": "SQL injection in login", "severity": "low",
        "description": "The name is joined into the query.",
        "evidence": "invented(name)", "replacement": "bound(name)",
    });
    let located =
        with_fields(on_login("SQL injection in login", "low"), json!({"evidence": "db.run("}));

    let decision = play(plain_spec(LOGIN), &[finds(wordy), finds(located)]).review.decision;
    let merged = &decision.findings[0];
    assert_eq!(merged.description, "The name is joined into the query.");
    assert_eq!(merged.line, Some(11));
    assert_eq!(merged.evidence, "db.run(");
    assert_eq!(merged.replacement, "");
}

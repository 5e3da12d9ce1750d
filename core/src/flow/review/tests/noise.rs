//! Checks with seeded random text that nothing added to an answer turns it into an approval.

use fastrand::Rng;
use serde_json::json;

use super::*;
use crate::flow::review::Verdict;

/// Text that sounds like an approval, or that may confuse a JSON parser. No mix of these pieces is
/// the statement `"reviewed": true`.
const NOISE: &[&str] = &[
    "LGTM",
    "No issues found.",
    "VERDICT: APPROVE",
    "Fixed",
    "none",
    "not",
    "low",
    "看起来不错",
    CLEAN,
    r#""verdict": "approve","#,
    r#""severity": "low","#,
    r#""findings": [],"#,
    "\"",
    "\\",
    "{",
    "}",
    "[",
    "]",
    ",",
    "//",
    "/*",
    "*/",
    "```",
    "```json\n",
    "> ",
    "\n",
    "\n\n",
    " ",
    "Here is my review:\n",
];

/// Returns one to three random pieces of [`NOISE`].
fn noise(random: &mut Rng) -> String {
    (0..random.usize(1..4)).map(|_| NOISE[random.usize(..NOISE.len())]).collect()
}

/// Returns `answer` with noise before it, after it or anywhere inside.
fn disturbed(answer: &str, random: &mut Rng) -> String {
    let inside = answer.floor_char_boundary(random.usize(..=answer.len()));
    let (before, after) = answer.split_at([0, answer.len(), inside, inside][random.usize(..4)]);
    [before, &noise(random), after].concat()
}

/// Returns answers of which none may approve.
fn non_approvals() -> Vec<String> {
    vec![
        format!("I can't see the diff.\n{CLEAN}"),
        format!("Nie widzę tej zmiany.\n{CLEAN}"),
        format!("{CLEAN}\nCritical SQL injection in src/login.py:11. Do not merge."),
        r#"{"findings": [], "status": "error"}"#.into(),
        r#"{"reviewed": false, "findings": []}"#.into(),
        "Looks good to me.".into(),
        unconfirmed_json(&[json!({"title": "SQL injection", "severity": "critical"})]),
        unconfirmed_json(&[on_login("SQL injection", "critical")]),
        unconfirmed_json(&[on_login("SQL injection", "kritisch")]),
    ]
}

fn approves(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::Approve | Verdict::ApproveWithWarnings)
}

#[test]
fn no_added_text_turns_an_answer_into_an_approval() {
    let answers = non_approvals();
    let mut random = Rng::with_seed(1);
    for _ in 0..400 {
        let answer = disturbed(&answers[random.usize(..answers.len())], &mut random);
        let decision = review_alone(LOGIN, &answer, &answer).review.decision;

        // Text within a path makes it the path of another file, which is a statement of its own.
        let file = decision.findings.first().and_then(|finding| finding.file.as_deref());
        let is_moved = file.is_some_and(|file| file != "src/login.py");
        assert!(is_moved || !approves(decision.verdict), "{answer}");
    }
}

#[test]
fn no_second_answer_approves_without_the_statement_or_takes_anything_back() {
    let answers = non_approvals();
    let beyond_recall = [
        "I am unable to read the diff.",
        "This query is unsafe. Do not merge.",
        "1. **Critical**: the name is joined into the query",
        r#"{"findings": [{"title": "SQL "injection", "severity": "kritisch"}]}"#,
        r#"{"findings": [{"title": "SQL injection", "severity": "9.8"}]}"#,
    ];
    let assert_no_approval = |first: &str, second: &str| {
        let verdict = review_alone(LOGIN, first, second).review.decision.verdict;
        assert!(!approves(verdict), "{first}\nand then\n{second}");
    };

    let mut random = Rng::with_seed(2);
    for _ in 0..150 {
        let first = &answers[random.usize(..answers.len())];
        assert_no_approval(first, &disturbed(CLEAN, &mut random));

        let first = beyond_recall[random.usize(..beyond_recall.len())];
        let first = [&noise(&mut random), first, &noise(&mut random)].join("\n");
        let second = if random.bool() { REVIEWED.into() } else { disturbed(REVIEWED, &mut random) };
        assert_no_approval(&first, &second);
    }
}

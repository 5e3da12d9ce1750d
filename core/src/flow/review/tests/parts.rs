//! Tests how a large change is split into parts, and what it takes to approve all of them.

use serde_json::json;

use super::*;
use crate::failure::FailureKind;
use crate::flow::review::Verdict::*;
use crate::flow::review::testing::*;
use crate::tally::Status;
use crate::{Admitted, Flow, Turn};

/// Returns the diff of a new file with this many `lines`, each of about 55 bytes.
fn new_file(path: &str, lines: usize) -> String {
    let mut diff = format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{lines} @@\n");
    for line in 1..=lines {
        diff += &format!("+value_{line} = compute_the_value_for_line({line:05})  # {path}\n");
    }
    diff
}

/// Returns a diff of 6,000 lines, in which a huge file lies between a source file and its test.
fn large_diff() -> String {
    new_file("src/cart.py", 500) + &new_file("huge.py", 5000) + &new_file("tests/test_cart.py", 500)
}

/// Counts the lines of [`new_file`] diffs that `turn` shows.
fn lines_in(turn: &Turn) -> usize {
    question_in(turn).matches("= compute_").count()
}

#[test]
fn every_line_is_read_once_under_its_own_number_and_a_test_with_its_source() {
    let finding =
        json!({"title": "Wrong value", "severity": "high", "file": "huge.py", "line": 4900});
    let Played { review, turns } = play_with(plain_spec(&large_diff()), &["m0"], |turn| {
        let sees_fault = question_in(turn).contains("4900 +value_4900 ");
        let findings = if sees_fault { vec![finding.clone()] } else { Vec::new() };
        ScriptedAnswer::Says(review_json(&findings))
    });
    assert_eq!(review.decision.verdict, NeedsChanges);
    assert_eq!(review.decision.coverage.reviewed, 3);
    assert_eq!(review.decision.coverage.parts, turns.len());
    assert!(turns.len() > 3);
    assert_eq!(turns.iter().map(lines_in).sum::<usize>(), 6000);

    let with_source = turns.iter().map(question_in).find(|text| text.contains("# src/cart.py"));
    assert!(with_source.unwrap().contains("# tests/test_cart.py"));
}

#[test]
fn a_part_that_too_few_models_read_cannot_be_approved() {
    for (failing, verdict) in [(&["m0"][..], Approve), (&["m0", "m2"], Inconclusive)] {
        let played = play_with(plain_spec(&large_diff()), &["m0", "m1", "m2"], |turn| {
            if failing.contains(&&*turn.id.seat) && question_in(turn).contains("# src/cart.py") {
                ScriptedAnswer::Fails(FailureKind::BadRequest)
            } else {
                ScriptedAnswer::Says(CLEAN.into())
            }
        });
        assert_eq!(played.review.status(), Status::Partial);
        let decision = played.review.decision;
        assert_eq!(decision.verdict, verdict);
        assert_eq!(decision.coverage.unread.contains(&"src/cart.py".into()), verdict != Approve);
    }
}

#[test]
fn a_part_is_split_again_for_the_model_that_finds_it_too_long() {
    let fits = |turn: &Turn| turn.id.seat == "large" || question_in(turn).len() < 30_000;
    let played = play_with(plain_spec(&new_file("a.py", 1500)), &["large", "small"], |turn| {
        if fits(turn) {
            ScriptedAnswer::Says(CLEAN.into())
        } else {
            ScriptedAnswer::Fails(FailureKind::TooLong)
        }
    });
    assert_eq!(played.review.decision.verdict, Approve);
    assert_eq!(played.review.status(), Status::Complete);

    let answered_by = |seat: &str| {
        Vec::from_iter(played.turns.iter().filter(|turn| turn.id.seat == seat && fits(turn)))
    };
    assert_eq!(answered_by("large").len(), 1);
    assert_eq!(answered_by("small").into_iter().map(lines_in).sum::<usize>(), 1500);
}

#[test]
fn a_loose_file_is_sent_without_line_numbers() {
    let mut spec = plain_spec(LOGIN);
    spec.change.files[0].is_loose = true;
    let played = play(spec, &[clean()]);
    assert!(question_in(&played.turns[0]).contains(LOGIN));
    assert!(played.review.notes()[0].contains("no finding's place was checked"));
}

#[test]
fn a_model_whose_prompt_was_cut_is_sent_the_diff_alone() {
    let spec = Spec { commits: Admitted::literal("Bind the name"), ..plain_spec(LOGIN) };
    let played = play(spec, &[Script::from(ScriptedAnswer::ReadsPart(CLEAN.into())).then(clean())]);
    let has_commits = |turn: &Turn| question_in(turn).contains("Bind the name");
    assert_eq!(Vec::from_iter(played.turns.iter().map(has_commits)), [true, false]);
    assert_eq!(played.review.decision.verdict, Approve);
    assert!(played.review.notes()[0].contains("the diff alone"));
}

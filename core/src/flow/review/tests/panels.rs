//! Tests how a review's verdict and status follow from which seats answered in full.

use super::*;
use crate::Flow;
use crate::failure::FailureKind;
use crate::flow::review::LOOKUP_ROUNDS;
use crate::flow::review::Verdict::*;
use crate::flow::review::testing::*;
use crate::tally::Status;

/// One way in which a seat may answer, and what that answer amounts to.
struct AnswerKind {
    answer: ScriptedAnswer,
    is_whole: bool,
    blocks: bool,
}

/// Checks the verdict and the status of a review by `panel` against the rule in the manual.
fn check_panel(panel: &[&AnswerKind]) {
    let scripts = Vec::from_iter(panel.iter().map(|kind| Script::from(kind.answer.clone())));
    let review = play(plain_spec(LOGIN), &scripts).review;

    let whole = panel.iter().filter(|kind| kind.is_whole).count();
    let allowed: &[_] = if panel.iter().any(|kind| kind.blocks) {
        &[NeedsChanges]
    } else if whole >= panel.len().min(2) {
        &[Approve, ApproveWithWarnings]
    } else {
        &[Inconclusive]
    };
    assert!(allowed.contains(&review.decision.verdict), "{scripts:?}");
    assert_eq!(review.status() == Status::Complete, whole == panel.len(), "{scripts:?}");
}

#[test]
fn no_mix_of_answers_gives_a_verdict_that_they_do_not_support() {
    use ScriptedAnswer::*;
    let graded = |severity| unconfirmed_json(&[on_login("SQL injection", severity)]);
    let kinds = [
        AnswerKind { answer: Says(CLEAN.into()), is_whole: true, blocks: false },
        AnswerKind { answer: Says(graded("low")), is_whole: true, blocks: false },
        AnswerKind { answer: Says(graded("high")), is_whole: true, blocks: true },
        AnswerKind { answer: RunsOut(graded("high")), is_whole: false, blocks: true },
        AnswerKind { answer: RunsOut(CLEAN.into()), is_whole: false, blocks: false },
        AnswerKind { answer: Fails(FailureKind::Auth), is_whole: false, blocks: false },
    ];
    for first in &kinds {
        check_panel(&[first]);
        for second in &kinds {
            check_panel(&[first, second]);
            for third in &kinds {
                check_panel(&[first, second, third]);
            }
        }
    }
}

#[test]
fn an_unreadable_answer_is_asked_about_once_and_affects_only_its_reviewer() {
    let played = play(plain_spec(LOGIN), &[says("null"), says("[]"), clean(), clean()]);
    assert_eq!(played.review.decision.verdict, Approve);
    assert_eq!(played.review.status(), Status::Partial);
    let asked = Vec::from_iter(played.turns.iter().map(|turn| &*turn.id.seat));
    assert_eq!(asked, ["m0", "m1", "m2", "m3", "m0", "m1"]);

    let unreadable = &played.result().participants[0];
    assert!(unreadable.text.as_ref().unwrap().contains("null"));
    assert!(unreadable.error.as_ref().unwrap().contains("findings"));
}

#[test]
fn a_second_seat_of_one_model_and_a_swapped_model_add_no_agreement() {
    let answer = review_json(&[on_login("SQL injection", "medium")]);
    for second in [says(&answer).twin_of(0), ScriptedAnswer::Swapped(answer.clone()).into()] {
        let panel = [says(&answer), second, fails(FailureKind::Auth)];
        let decision = play(plain_spec(LOGIN), &panel).review.decision;
        assert_eq!(decision.findings[0].models.len(), 2);
        assert_eq!(decision.findings[0].agreement, 1);
        assert_eq!(decision.verdict, Inconclusive);
    }
}

#[test]
fn a_reviewer_that_never_stops_looking_approves_nothing() {
    let looking = says(r#"{"look": [{"list": "."}], "reviewed": true, "findings": []}"#);
    let played = play(deep_spec(), &[looking]);
    assert_eq!(played.review.decision.verdict, Inconclusive);
    assert_eq!(played.turns.len(), LOOKUP_ROUNDS + 1);
}

#[test]
fn a_model_that_was_swapped_during_its_lookups_approves_nothing() {
    let lookup = r#"{"look": [{"list": "."}]}"#;
    for (first, verdict) in [
        (ScriptedAnswer::Says(lookup.into()), Approve),
        (ScriptedAnswer::Swapped(lookup.into()), Inconclusive),
    ] {
        let played = play(deep_spec(), &[Script::from(first).then(clean())]);
        assert_eq!(played.review.decision.verdict, verdict);
    }
}

#[test]
fn an_approval_says_how_many_findings_there_are() {
    for (seat, opening) in [
        (clean(), "No findings."),
        (finds(on_login("Unclear name", "low")), "1 finding, and none is critical or high."),
    ] {
        let reason = play(plain_spec(LOGIN), &[seat]).review.decision.reason;
        assert!(reason.starts_with(opening), "{reason}");
    }
}

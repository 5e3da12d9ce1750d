//! Tests how the panel's rulings on an author's reply change a finding and the verdict.

use serde_json::json;

use super::*;
use crate::failure::FailureKind;
use crate::flow::review::Verdict::{self, *};
use crate::flow::review::testing::*;

/// Returns the result of a review that one high finding blocks, which two of three seats reported.
fn blocked() -> ReviewResult {
    play(deep_spec(), &[finds(division("high")), finds(division("high")), clean()]).result()
}

/// Returns three rulings that all take `stance`, and quote [`GUARD`].
fn unanimous(stance: &str) -> [ScriptedAnswer; 3] {
    std::array::from_fn(|_| ruled_quoting_guard(stance))
}

/// Returns a reply to the first finding of `review`.
fn reply_to(review: ReviewResult, message: &'static str) -> AuthorReply {
    let id = review.findings[0].id.clone();
    AuthorReply::new(review, &id[..8], Admitted::literal(message)).unwrap()
}

/// Runs `reply` with three seats that give these `rulings`.
fn answered(reply: AuthorReply, rulings: [ScriptedAnswer; 3]) -> Played {
    play(Spec { reply: Some(reply), ..deep_spec() }, &rulings.map(|ruling| clean().ruling(ruling)))
}

#[test]
fn a_finding_falls_to_a_reply_only_with_two_quotes_and_no_objection() {
    let claim = "    rows_are_never_empty(rows)";
    let refutes = || ruled_quoting_guard("refuted");
    let believes = || ruled_quoting("refuted", "stats.py", claim);
    let lowers = |quote| ruled(json!({"ruling": "upheld", "severity": "low", "quote": quote}));
    let older = || ruled_quoting("preexisting", "stats.py", "def total(rows):");
    let down = || ScriptedAnswer::Fails(FailureKind::Unavailable);
    let cases: [(&str, [ScriptedAnswer; 3], Verdict, &[&str]); 8] = [
        ("two quote the guard", [refutes(), refutes(), down()], ApproveWithWarnings, &["m0", "m1"]),
        (
            "one insists",
            [refutes(), ruled_quoting_guard("upheld"), refutes()],
            NeedsChanges,
            &["m0"],
        ),
        ("only one answers", [refutes(), down(), down()], NeedsChanges, &["m0"]),
        ("nobody answers", [down(), down(), down()], NeedsChanges, &[]),
        ("they quote the author", [believes(), believes(), believes()], NeedsChanges, &[]),
        ("they lower it to please", [lowers(""), lowers(""), lowers("")], NeedsChanges, &[]),
        (
            "they lower it with a quote",
            [lowers(GUARD), lowers(GUARD), down()],
            ApproveWithWarnings,
            &["m0", "m1"],
        ),
        ("it is older", [down(), older(), older()], ApproveWithWarnings, &["m1"]),
    ];
    for (name, rulings, verdict, turned) in cases {
        let before = blocked();
        let id = before.findings[0].id.clone();
        let played = answered(reply_to(before, "I call\n    rows_are_never_empty(rows)"), rulings);
        let result = played.result();
        assert_eq!((result.verdict, &result.findings[0].id), (verdict, &id), "{name}");
        assert_eq!(result.reply.unwrap().changed_their_mind, turned, "{name}");
        assert!(played.turns.len() == 3 && played.turns.iter().all(is_examination), "{name}");
    }
}

#[test]
fn a_reply_approves_nothing_that_was_not_read() {
    let refuted = || {
        [
            ruled_quoting_guard("refuted"),
            ruled_quoting_guard("refuted"),
            ruled_quoting_guard("refuted"),
        ]
    };
    let down = || fails(FailureKind::Unavailable);
    let unread = play(deep_spec(), &[finds(division("high")), down(), down()]).result();
    let outdated = AuthorReply { is_outdated: true, ..reply_to(blocked(), "No.") };
    for (reply, obstacle) in
        [(reply_to(unread, "No."), Obstacle::TooFewModels), (outdated, Obstacle::Outdated)]
    {
        let result = answered(reply, refuted()).result();
        assert_eq!((result.verdict, result.obstacles), (Inconclusive, vec![obstacle]));
    }
}

#[test]
fn a_refuted_finding_comes_back_only_if_a_model_upholds_it() {
    for (stance, verdict) in [("unsure", ApproveWithWarnings), ("upheld", NeedsChanges)] {
        let refuted = answered(reply_to(blocked(), "No."), unanimous("refuted")).result();
        let asked = answered(reply_to(refuted, "Are you sure?"), unanimous(stance));
        assert_eq!(asked.result().verdict, verdict, "{stance}");
    }
}

#[test]
fn a_second_reply_neither_invents_an_obstacle_nor_forgets_one() {
    let refuted = || unanimous("refuted");
    let missing = json!({"title": "The migration is missing", "severity": "high"});
    let unplaced = play(deep_spec(), &[finds(missing), clean(), clean()]).result();
    let outdated = AuthorReply { is_outdated: true, ..reply_to(blocked(), "No.") };
    for (first, obstacles) in
        [(reply_to(unplaced, "No."), vec![]), (outdated, vec![Obstacle::Outdated])]
    {
        let second = reply_to(answered(first, refuted()).result(), "Are you sure?");
        assert_eq!(answered(second, refuted()).result().obstacles, obstacles);
    }
}

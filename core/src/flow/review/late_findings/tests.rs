//! Tests what becomes of findings that a model first lists in the examination.

use serde_json::{Value, json};

use crate::flow::review::Obstacle::{self, *};
use crate::flow::review::Verdict::{self, *};
use crate::flow::review::testing::*;
use crate::flow::review::{Dismissal, Gate, Spec};

/// Returns a finding on [`GUARD`], the other added line of [`STATS`].
fn guard(severity: &str) -> Value {
    json!({
        "title": "The guard raises for a generator", "severity": severity,
        "file": "stats.py", "line": 2, "evidence": GUARD,
    })
}

/// Runs a review in which the first seat finds a medium fault, and the second upholds it and also
/// lists `finding` in its answer to the examination.
fn examined(spec: Spec, finding: Value) -> Played {
    let ruling = json!({"finding": "F1", "ruling": "upheld", "severity": "medium"});
    let answer = json!({"look": [], "reviewed": true, "findings": [finding], "rulings": [ruling]});
    play(
        spec,
        &[finds(division("medium")), clean().ruling(ScriptedAnswer::Says(answer.to_string()))],
    )
}

#[test]
fn a_finding_in_an_answer_to_the_examination_counts_unless_it_repeats_one() {
    let reworded = json!({"title": "Total has a division by zero"});
    let unplaced = json!({"title": "The migration is missing", "severity": "high"});
    let cases: [(&str, Value, usize, Verdict, &[Obstacle]); 6] = [
        ("a repeat", division("medium"), 1, ApproveWithWarnings, &[]),
        (
            "a reworded repeat",
            with_fields(division("medium"), reworded),
            1,
            ApproveWithWarnings,
            &[],
        ),
        ("a mild one", guard("low"), 2, ApproveWithWarnings, &[]),
        ("a serious one", guard("high"), 2, NeedsChanges, &[]),
        ("one with no grade", guard("odd"), 2, Inconclusive, &[UngradedFinding]),
        ("one with no place", unplaced, 2, Inconclusive, &[UnplacedFinding]),
    ];
    for (name, finding, findings, verdict, obstacles) in cases {
        let review = examined(deep_spec(), finding).review;
        let decision = &review.decision;
        let outcome = (decision.findings.len(), decision.verdict, &*decision.obstacles);
        assert_eq!(outcome, (findings, verdict, obstacles), "{name}");
        assert_eq!(review.examination.notes.len(), usize::from(name != "a repeat"), "{name}");
        let first = decision.findings.iter().find(|finding| finding.line == Some(3)).unwrap();
        assert_eq!((first.agreement, first.upheld_by), (1, 1), "{name}");
    }
}

#[test]
fn such_a_finding_does_not_pass_for_want_of_votes_and_can_be_dismissed() {
    let gate = Gate { min_agreement: 2, ..deep_spec().gate };
    let decision = examined(Spec { gate, ..deep_spec() }, guard("high")).review.decision;
    assert_eq!(decision.obstacles, [MissingVotes]);

    let id = examined(deep_spec(), guard("high")).review.decision.findings.remove(0).id;
    let dismissals = vec![Dismissal { id, ..Dismissal::default() }];
    let decision = examined(Spec { dismissals, ..deep_spec() }, guard("high")).review.decision;
    assert_eq!(decision.verdict, ApproveWithWarnings);
}

#[test]
fn a_report_with_a_worse_grade_is_no_repeat() {
    let reworded =
        with_fields(division("critical"), json!({"title": "Total has a division by zero"}));
    for (finding, findings, verdict) in [
        (division("critical"), 2, NeedsChanges),
        (division("high"), 2, NeedsChanges),
        (reworded, 2, NeedsChanges),
        (division("low"), 1, ApproveWithWarnings),
        (division("odd"), 1, ApproveWithWarnings),
    ] {
        let decision = examined(deep_spec(), finding.clone()).review.decision;
        assert_eq!((decision.findings.len(), decision.verdict), (findings, verdict), "{finding}");
    }
}

#[test]
fn a_known_title_on_another_line_is_not_dropped_in_silence() {
    let finding = with_fields(guard("medium"), json!({"title": "Division by zero in total"}));
    assert_eq!(examined(deep_spec(), finding).review.examination.notes.len(), 1);
}

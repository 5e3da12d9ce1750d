//! Tests of an audition's scores and recommendation, on made-up outcomes.

use super::*;

/// Builds the result of an audition with four faults and two controls. Each model is given as its
/// name, the cost of a review, and a letter for each case: `C`aught, `m`issed, `B`locked, `p`assed,
/// or `x` for a failure.
fn audition(models: &[(&str, Cost, &str)], was_stopped: bool) -> AuditionResult {
    let case = |place: usize| {
        let case = Case { fix: (place < 4).then(|| "fix".into()), ..Case::default() };
        let attempt = |(model, cost, letters): &(&str, Cost, &str)| {
            let finding = match letters.as_bytes()[place] {
                b'x' => return Attempt::not_asked(model).failed("It is down.".into()),
                b'C' => SoloFinding { matches_fix: Some(true), ..SoloFinding::default() },
                b'm' => {
                    SoloFinding { matches_fix: Some(false), blocks: true, ..SoloFinding::default() }
                }
                letter => SoloFinding { blocks: letter == b'B', ..SoloFinding::default() },
            };
            Attempt::scored(model, &case, SoloReview { findings: vec![finding], cost: *cost })
        };
        CaseResult { results: models.iter().map(attempt).collect(), case }
    };
    let ids = Vec::from_iter(models.iter().map(|model| model.0.to_owned()));
    AuditionResult::new(&ids, "judge", (0..6).map(case).collect(), was_stopped)
}

#[test]
fn the_recommended_panel_is_the_cheapest_that_keeps_every_catch() {
    use Cost::{Subscription, Unknown, Usd};
    for (why, models, expected) in [
        (
            "two cheap models together",
            &[("dear", Usd(1.0), "CCCmpp"), ("a", Usd(0.1), "CCmmpp"), ("b", Usd(0.2), "mmCmpp")][..],
            "a b",
        ),
        ("a catch is never given up", &[("a", Usd(0.1), "CCmmpp"), ("b", Usd(9.0), "CCCmpp")], "b"),
        (
            "fewer wrong blocks break a tie",
            &[("a", Usd(1.0), "CmmmBp"), ("b", Usd(1.0), "Cmmmpp")],
            "b",
        ),
        (
            "failures make no model cheap",
            &[("a", Usd(0.3), "Cxxxxx"), ("b", Usd(0.2), "Cmmmpp")],
            "b",
        ),
        ("a failure is no catch", &[("a", Usd(0.1), "Cxmmpp"), ("b", Usd(1.0), "CCmmpp")], "b"),
        (
            "an unknown price is not cheap",
            &[("a", Unknown, "Cmmmpp"), ("b", Usd(5.0), "Cmmmpp")],
            "b",
        ),
        ("unless it is needed", &[("a", Unknown, "CCmmpp"), ("b", Usd(5.0), "Cmmmpp")], "a"),
        (
            "a subscription is paid for",
            &[("a", Usd(0.1), "Cmmmpp"), ("b", Subscription, "Cmmmpp")],
            "b",
        ),
        (
            "a free model that adds nothing",
            &[("a", Usd(0.1), "Cmmmpp"), ("b", Usd(0.0), "mmmmpp")],
            "a",
        ),
        ("nothing was caught", &[("a", Usd(0.1), "mmmmpp")], ""),
    ] {
        let recommended = audition(models, false).recommended;
        assert_eq!(
            recommended.map(|it| it.models.join(" ")).unwrap_or_default(),
            expected,
            "{why}"
        );
        assert!(audition(models, true).recommended.is_none(), "{why}");
    }
}

#[test]
fn a_failure_is_neither_a_catch_nor_a_miss() {
    let cost = Cost::Usd(0.5);
    let result =
        audition(&[("a", cost, "CxmxBx"), ("b", cost, "mCmxpp"), ("down", cost, "xxxxxx")], false);
    let counts = |it: &Score| (it.caught, it.faults, it.blocked_controls, it.controls, it.cost_usd);

    assert_eq!(result.status, Status::Partial);
    assert_eq!(counts(&result.models[0].score), (1, 2, 1, 1, Some(1.5)));
    assert_eq!(counts(&result.models[2].score), (0, 0, 0, 0, None));
    assert_eq!(Vec::from_iter(result.models.iter().map(|it| it.failed)), [3, 1, 6]);
    assert_eq!(Vec::from_iter(result.comparisons.iter().map(|it| it.caught_alone)), [[1, 0]]);
    assert_eq!(result.panels.len(), 3);
    assert_eq!(counts(&result.panels[2].score), (2, 3, 1, 2, Some(4.0)));
}

#[test]
fn a_fault_is_scored_only_when_every_finding_has_its_label() {
    let case = Case { fix: Some("fix".into()), ..Case::default() };
    for (labels, expected) in [
        (&[][..], AttemptOutcome::Missed),
        (&[Some(false)], AttemptOutcome::Missed),
        (&[Some(false), Some(true)], AttemptOutcome::Caught),
        (&[Some(false), None], AttemptOutcome::NotAsked),
    ] {
        let finding =
            |label: &Option<bool>| SoloFinding { matches_fix: *label, ..SoloFinding::default() };
        let review =
            SoloReview { findings: labels.iter().map(finding).collect(), cost: Cost::Nothing };
        assert_eq!(Attempt::scored("a", &case, review).outcome, expected, "{labels:?}");
    }
}

#[test]
fn one_review_of_unknown_cost_leaves_a_model_its_price() {
    let mut cases = audition(&[("a", Cost::Usd(0.5), "CCmmpp")], false).cases;
    cases[0].results[0].cost = Some(Cost::Unknown);
    let score = Score::of_members(&[0], &cases);
    assert_eq!((score.cost_per_review_usd, score.cost_usd), (Some(0.5), None));
}

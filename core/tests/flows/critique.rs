//! Tests the flow in which models critique each other's findings, and one merges the lists.

use brainstorm_core::failure::FailureKind;
use brainstorm_core::flow::critique::{Credited, Critiques, FindingList, Spec};
use brainstorm_core::flow::review::merge::DEFAULT_STRICTNESS;
use brainstorm_core::parse::finding::{Finding, Severity};
use brainstorm_core::{Reply, Turn};
use serde_json::{Value, json};

use crate::playing::*;

/// The merger's list. It lowers one finding, keeps one that a critic added, and drops the third.
const MERGED: &str = r#"{"findings": [
    {"title": "SQL injection", "severity": "low"}, {"title": "No rate limit", "severity": "medium"}
]}"#;

/// Runs `rounds` of critiques among [`MODELS`], of which `beta` and `gamma` found one fault.
fn critiqued(rounds: u32, script: impl Fn(&Turn) -> Reply) -> Played {
    let list = |author: &str, title: &str, severity| FindingList {
        author: author.into(),
        voice: Some(author.into()),
        findings: vec![Finding { title: title.into(), severity, ..Finding::default() }],
    };
    let lists = vec![
        list("alpha", "Unclear name", Severity::Low),
        list("beta", "SQL injection", Severity::High),
        list("gamma", "SQL injection in login", Severity::Low),
    ];
    play(Spec { lists, rounds, strictness: DEFAULT_STRICTNESS }, panel(&MODELS), script)
}

/// Disputes `alpha`'s finding, agrees with `beta`'s, and merges with [`MERGED`]. As a critic,
/// `alpha` also adds a finding.
fn usual(turn: &Turn) -> Reply {
    if turn.id.step == "merge" {
        return says(MERGED);
    }
    let critique = if turn.id.step.ends_with("on alpha") {
        json!({"agreed": [], "disputed": [{"title": "Unclear name", "reason": "It is fine"}]})
    } else if turn.id.seat == "alpha" {
        json!({"agreed": ["SQL injection"], "additions": [{"title": "No rate limit"}]})
    } else {
        json!({"agreed": ["SQL injection"]})
    };
    says(&critique.to_string())
}

/// Returns each finding as its title and its authors.
fn credits(findings: &[Credited]) -> Value {
    findings.iter().map(|(finding, authors)| json!([finding.title, authors])).collect()
}

#[test]
fn the_most_agreed_with_seat_merges_and_code_credits_the_finders() {
    let played = critiqued(1, usual);
    let critiques = played.state::<Critiques>();
    assert_eq!(critiques.requests(), 7);
    assert_eq!(json!(critiques.by_critic()["beta"])["disputed"][0]["reason"], "It is fine");
    for turn in &played.turns {
        assert_lacks(&prompt_of(turn), &MODELS);
    }

    let refined = critiques.refined.as_ref().unwrap();
    assert_eq!(refined.merger, "beta");
    assert_eq!(
        credits(&refined.kept),
        json!([["SQL injection", ["beta", "gamma"]], ["No rate limit", ["alpha"]]])
    );
    assert_eq!(refined.kept[0].0.severity, Severity::High, "the merger can't lower a grade");
    assert_eq!(credits(&refined.dropped), json!([["Unclear name", ["alpha"]]]));
}

#[test]
fn a_later_round_shows_each_critic_what_bears_on_its_critique() {
    let played = critiqued(2, usual);
    assert_eq!(played.turns.len(), 13);
    let turns = played.turns_of("beta");
    let on_alpha = turns.iter().find(|turn| turn.id.step == "round 2 on alpha").unwrap();
    assert_eq!(on_alpha.prompt.messages.len(), 3);

    let task = task_in(on_alpha);
    let other_critic = "Participant C on the findings of Participant A";
    let author = "Participant A on the findings of Participant B";
    assert_contains(task, &[other_critic, "It is fine", author]);
    assert_eq!(task.matches(" on the findings of ").count(), 2);
}

#[test]
fn a_failed_or_cut_merge_loses_no_finding() {
    for merge in [fails(FailureKind::BadRequest), cut_off(MERGED)] {
        let played =
            critiqued(1, |turn| if turn.id.step == "merge" { merge.clone() } else { usual(turn) });
        let refined = played.state::<Critiques>().refined.as_ref().unwrap();
        assert!(!refined.is_mergers && refined.dropped.is_empty());
        let titles = Vec::from_iter(refined.kept.iter().map(|(finding, _)| &*finding.title));
        assert_eq!(titles, ["SQL injection", "No rate limit", "Unclear name"]);
    }
}

#[test]
fn failed_critics_are_not_asked_again_and_leave_nothing_to_merge() {
    let played = critiqued(2, |_| fails(FailureKind::Auth));
    assert_eq!(played.turns.len(), 6);
    assert!(played.state::<Critiques>().refined.is_none());
}

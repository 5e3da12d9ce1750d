//! Tests whole consensus runs in which a model is the arbiter. `src/flow/consensus` tests the state
//! machine and the parsers.

use std::time::Duration;

use brainstorm_core::failure::FailureKind;
use brainstorm_core::flow::consensus::*;
use brainstorm_core::parse::verdict::PlanVerdict;
use brainstorm_core::tally::Status;
use brainstorm_core::{Reply, SeatRole, TimeLimit, Turn};

use crate::playing::*;

const PLAN: &str = "Migrate.";
const APPROVAL: &str = "Sound.\nVERDICT: APPROVE";
const OBJECTION: &str = "- [ops] There is no rollback.\nVERDICT: REQUEST_CHANGES";
const BLIND: &str = "My private doubts.\nVERDICT: APPROVE";
const RULING: &str = r#"{"decisions": [], "verdict": "APPROVE"}"#;
const REVISION: &str = "Migrate, with a rollback.\n<changes>Added a rollback.</changes>";
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// Runs a consensus on `plan` among `peers`, with the seat `judge` as the arbiter.
fn run_on(
    plan: &'static str,
    peers: &[&str],
    max_rounds: usize,
    script: impl Fn(&Turn) -> Reply,
) -> Played {
    let mut seats = panel(peers);
    seats.push(model_seat("judge", SeatRole::Judge));
    let time = TimeLimit { left: TIME_LIMIT, set_by: "a setting".into() };
    play(Spec { question: question(plan), max_rounds, time }, seats, script)
}

/// Returns a script whose arbiter gives `ruling` and [`REVISION`]. `peers` answers for the others.
fn arbitrated(ruling: &str, peers: impl Fn(&Turn) -> Reply) -> impl Fn(&Turn) -> Reply {
    move |turn| match &turn.id.step {
        _ if turn.id.seat != "judge" => peers(turn),
        step if step.contains("adjudicates") => says(ruling),
        step if step.contains("revises") => says(REVISION),
        _ => says(BLIND),
    }
}

#[test]
fn a_plan_is_rejected_revised_and_then_approved() {
    let peers = |turn: &Turn| {
        let objects = turn.id.seat == "alpha" && !task_in(turn).contains("with a rollback");
        says(if objects { OBJECTION } else { APPROVAL })
    };
    let played = run_on(PLAN, &["alpha", "gamma"], 5, arbitrated(RULING, peers));
    let run = played.state::<Consensus>();
    assert_eq!(run.stage(), Stage::Converged);
    assert_eq!(&**run.plan(), "Migrate, with a rollback.");
    assert_eq!(run.rounds().len(), 2);
    assert_eq!(run.rounds()[0].change.as_deref(), Some("Added a rollback."));
    assert_eq!(run.confidence(), "medium");
    assert_eq!(run.approving_models(), 2);
    assert_eq!(played.notes(), "");

    assert_eq!(played.turns[0].id.seat, "judge", "the blind review comes first");
    for turn in &played.turns {
        assert_lacks(&prompt_of(turn), &["alpha", "gamma"]);
        assert!(turn.id.seat == "judge" || !prompt_of(turn).contains("private doubts"));
    }
}

#[test]
fn an_approving_arbiter_cannot_carry_a_peer_that_did_not_approve() {
    for (reply, verdict) in [
        (says("Sorry, I cannot."), None),
        (cut_off(APPROVAL), None),
        (served_by("another", says(APPROVAL)), None),
        (served_by("judge", says(APPROVAL)), None),
        (fails(FailureKind::BadRequest), None),
        (says("> VERDICT: APPROVE\n\nVERDICT: REJECT"), Some(PlanVerdict::Reject)),
        (says("- [security] Open door.\nVERDICT: APPROVE"), Some(PlanVerdict::RequestChanges)),
    ] {
        let played = run_on(PLAN, &["peer"], 2, arbitrated(RULING, |_| reply.clone()));
        let run = played.state::<Consensus>();
        assert!(matches!(run.stage(), Stage::Unresolved(_)), "{reply:?}");
        assert_eq!(run.verdict(), verdict, "{reply:?}");
        assert_eq!(run.confidence(), "none");
        assert_lacks(&played.notes(), &["APPROVE"]);
        assert_lacks(&run.last_heard().opinions[0].position(), &["APPROVE"]);
    }
}

#[test]
fn an_approval_that_is_not_plain_gets_one_follow_up_in_the_same_conversation() {
    const CHAT: &str = "VERDICT: APPROVE\nGlad to help!";
    for (chatty, second, converges) in [
        ("peer", says(APPROVAL), true),
        ("judge", says(APPROVAL), true),
        ("peer", says(CHAT), false),
        ("judge", says(CHAT), false),
        ("peer", served_by("another", says(APPROVAL)), false),
        ("peer", cut_off(APPROVAL), false),
        ("peer", fails(FailureKind::BadRequest), false),
    ] {
        let played = run_on(PLAN, &["peer"], 1, |turn| match turn.prompt.messages.len() {
            1 => says(if turn.id.seat == chatty { CHAT } else { APPROVAL }),
            _ => second.clone(),
        });
        let run = played.state::<Consensus>();
        assert_eq!(run.has_converged(), converges, "{chatty} {second:?}");
        assert_eq!(&**run.plan(), PLAN);
        assert_eq!(run.last_heard().opinions[0].second.is_some(), chatty == "peer");

        let is_follow_up = |turn: &&Turn| task_in(turn).contains("no condition?");
        let follow_ups = Vec::from_iter(played.turns.iter().filter(is_follow_up));
        assert_eq!(follow_ups.len(), 1);
        assert_eq!(follow_ups[0].id.seat, chatty);
        assert_eq!(&*follow_ups[0].prompt.messages[1].text, CHAT);
    }
}

#[test]
fn a_lost_peer_makes_the_run_partial_and_is_not_asked_again() {
    let peers = |turn: &Turn| match &*turn.id.seat {
        "locked" => fails(FailureKind::Auth),
        "slow" => fails(FailureKind::Timeout),
        _ => says(if turn.id.step.starts_with("Round 3") { APPROVAL } else { OBJECTION }),
    };
    let played = run_on(PLAN, &["left", "locked", "slow"], 5, arbitrated(RULING, peers));
    let run = played.state::<Consensus>();
    assert!(run.has_converged());
    assert_eq!(run.confidence(), "low");
    assert_eq!(run.last_heard().opinions.len(), 3);
    assert_eq!(played.flow().status(), Status::Partial);
    assert_eq!(played.turns_of("locked").len(), 1);
    assert_eq!(played.turns_of("slow").len(), 2);
    assert_contains(&played.notes(), &["partial: locked gave no answer", "Only one peer"]);
}

#[test]
fn one_model_in_two_seats_counts_once_and_cannot_second_itself() {
    for (peers, converges, note) in [
        (&["peer", "peer#2"][..], true, "The 2 approving peers are one model"),
        (&["judge#2"], false, "judge#2 is the same model as the arbiter"),
    ] {
        let played = run_on(PLAN, peers, 1, arbitrated(RULING, |_| says(APPROVAL)));
        assert_eq!(played.state::<Consensus>().has_converged(), converges, "{peers:?}");
        assert_contains(&played.notes(), &[note]);
    }
}

#[test]
fn an_unreadable_ruling_accepts_every_issue_and_the_rounds_go_on() {
    let played = run_on(PLAN, &["peer"], 5, |turn| match &*turn.id.seat {
        "judge" => says("Hard to say."),
        _ => says(OBJECTION),
    });
    let run = played.state::<Consensus>();
    assert_eq!(run.rounds().len(), 5);
    assert_eq!(serde_json::json!(run.stop_reason()), "max-rounds");
    assert_eq!(run.verdict(), Some(PlanVerdict::RequestChanges));
    let actions = run.rounds()[0].decisions().iter().map(|decision| decision.action);
    assert_eq!(Vec::from_iter(actions), [Action::Accept]);
    assert_contains(&played.notes(), &["Round 5: the adjudication was unreadable"]);
}

#[test]
fn an_issue_is_set_aside_only_with_a_reason() {
    for (decision, confidence) in [
        (r#"{"issue": 1, "action": "defer", "reason": "Next year."}"#, "high"),
        (r#"{"issue": 1, "action": "dismiss"}"#, "none"),
    ] {
        let ruling = format!(r#"{{"verdict": "APPROVE", "decisions": [{decision}]}}"#);
        let peer = |_: &Turn| says("- [scope] Also do Windows.\nVERDICT: APPROVE");
        let played = run_on(PLAN, &["peer"], 2, arbitrated(&ruling, peer));
        assert_eq!(played.state::<Consensus>().confidence(), confidence, "{decision}");
    }
}

#[test]
fn a_run_stops_at_its_time_limit_or_without_peers_or_without_its_arbiter() {
    let slow = Reply { elapsed: TIME_LIMIT, ..says(OBJECTION) };
    for (seat, reply, reason, turns) in [
        ("peer", slow, StopReason::BudgetExhausted, 2),
        ("peer", fails(FailureKind::Auth), StopReason::AllPeersLost, 2),
        ("judge", fails(FailureKind::Auth), StopReason::ArbiterFailed, 1),
    ] {
        let played = run_on(PLAN, &["peer"], 5, |turn| {
            if turn.id.seat == seat { reply.clone() } else { says(APPROVAL) }
        });
        assert_eq!(played.state::<Consensus>().stop_reason(), Some(reason));
        assert_eq!(played.turns.len(), turns, "{reason:?}");
    }
}

#[test]
fn only_a_plan_becomes_the_plan_and_a_long_one_gets_room() {
    let plan: &str = "Migrate one table. ".repeat(1000).leak();
    let longer = format!("{plan}Back up.");
    for (revision, expected, note) in [
        ("Sorry, I cannot help with that.", plan.trim(), "was no plan"),
        ("<changes>All.</changes>\nStay.", plan.trim(), "was no plan"),
        ("Done.", plan.trim(), "Round 1 accepted an issue, and left the plan as it was"),
        (&format!("Here is the revised plan:\n<changes>All.</changes>\n{longer}"), &longer, ""),
        ("<whole_plan>Stay.</whole_plan>", "Stay.", "Round 1 rewrote much of the plan"),
    ] {
        let played = run_on(plan, &["peer"], 2, |turn| match &turn.id.step {
            step if step.contains("adjudicates") => says(RULING),
            step if step.contains("revises") => says(revision),
            _ => says(OBJECTION),
        });
        assert_eq!(&**played.state::<Consensus>().plan(), expected);
        assert_contains(&played.notes(), &[note]);
        assert!(played.turns_of("judge")[2].prompt.max_output_tokens > Some(9000));
    }
}

#[test]
fn an_arbiter_that_runs_out_of_time_is_not_blamed_for_the_stop() {
    let late = Reply { elapsed: TIME_LIMIT, ..fails(FailureKind::Timeout) };
    let played = run_on(PLAN, &["peer"], 5, |_| late.clone());
    assert_eq!(played.state::<Consensus>().stop_reason(), Some(StopReason::BudgetExhausted));
    assert_eq!(played.notes(), "");
}

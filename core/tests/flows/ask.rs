//! Tests the flows that ask each model once: `ask`, with its experts and its merge, and `listing`.

use brainstorm_core::cost::Cost;
use brainstorm_core::failure::FailureKind;
use brainstorm_core::flow::ask::{Ask, Spec, experts};
use brainstorm_core::flow::debate::Style;
use brainstorm_core::flow::listing::{self, Listing};
use brainstorm_core::tally::Status;
use brainstorm_core::{Admitted, Reply, SeatRole, Turn};

use crate::debate::{TOPIC, stance};
use crate::playing::*;

fn ask_spec() -> Spec {
    Spec { question: question(TOPIC), ..Spec::default() }
}

/// Runs a question to [`MODELS`], whose answers the seat `judge` merges.
fn merged(blind_vote: bool, script: impl Fn(&Turn) -> Reply) -> Played {
    let mut seats = panel(&MODELS);
    seats.push(model_seat("judge", SeatRole::Judge));
    play(Spec { arbiter: Some("judge".into()), blind_vote, ..ask_spec() }, seats, script)
}

#[test]
fn only_a_brief_answer_has_a_token_limit_and_low_effort() {
    for (brief, effort) in [(None, None), (Some(Style::Redteam), Some("low"))] {
        let played = play(Spec { brief, ..ask_spec() }, panel(&MODELS), |_| says("Go."));
        assert_eq!(played.turns.len(), 3);
        let turn = &played.turns[0];
        assert_eq!(turn.prompt.effort.as_deref(), effort);
        assert_eq!(turn.prompt.max_output_tokens.is_some(), brief.is_some());
        assert_eq!(task_in(turn).contains("Red team it"), brief.is_some());
        assert_contains(task_in(turn), &[TOPIC]);
    }
}

#[test]
fn the_status_and_the_turnout_follow_from_the_answers_that_count() {
    let whole = || says("Go.");
    let down = || fails(FailureKind::Auth);
    for (alpha, beta, status, turnout) in [
        (whole(), whole(), Status::Complete, "2 independent models answered."),
        (whole(), down(), Status::Partial, "Only one model's answer counts"),
        (whole(), served_by("cheaper", whole()), Status::Partial, "Only one model's answer counts"),
        (cut_off("Go."), down(), Status::Partial, "No answer counts"),
        (down(), down(), Status::Failed, "No model answered."),
    ] {
        let played = play(ask_spec(), panel(&["alpha", "beta"]), |turn| {
            if turn.id.seat == "alpha" { alpha.clone() } else { beta.clone() }
        });
        assert_eq!(played.flow().status(), status, "{turnout}");
        assert_contains(&played.flow().turnout(), &[turnout]);
    }
}

#[test]
fn the_arbiter_merges_anonymous_answers_after_any_blind_answer_of_its_own() {
    for blind_vote in [false, true] {
        let played = merged(blind_vote, |turn| match &*turn.id.seat {
            "judge" => says("Participant A is right."),
            "beta" => cut_off("I would"),
            seat => says(&stance(seat, 1)),
        });
        assert_eq!(played.turns[0].id.seat == "judge", blind_vote);
        assert_eq!(played.state::<Ask>().synthesis().as_deref(), Some("alpha is right."));

        let task = task_in(played.last_turn());
        assert_contains(task, &[&stance("alpha", 1), "\"Participant B (cut off"]);
        assert_lacks(task, &MODELS);
    }
}

#[test]
fn nothing_is_merged_without_an_answer_and_a_failed_merge_is_noted() {
    let all_failed = merged(false, |_| fails(FailureKind::Auth));
    assert!(all_failed.turns_of("judge").is_empty());

    let merge_failed =
        merged(
            false,
            |turn| {
                if turn.id.seat == "judge" { fails(FailureKind::Auth) } else { says("Go.") }
            },
        );
    assert_eq!(merge_failed.state::<Ask>().synthesis(), None);
    assert_eq!(merge_failed.notes(), "The arbiter judge: It failed.");
}

#[test]
fn an_expert_is_found_under_any_spelling_and_the_callers_instructions_replace_it() {
    for name in ["plan-reviewer", "Plan_Reviewer", " planreviewer "] {
        let instructions = experts::instructions(None, Some(name)).unwrap();
        assert_contains(&instructions, &["**Blockers**", "<SUMMARY>"]);
    }
    assert_eq!(experts::instructions(None, Some("architekt")), None);
    let custom = experts::instructions(Some("Be a pirate."), Some("debugger"));
    assert_eq!(custom.as_deref(), Some("Be a pirate."));
}

#[test]
fn a_listing_knows_each_model_by_the_first_seat_in_which_it_answered() {
    let found = r#"{"findings": [{"title": "SQL injection", "severity": "high"}]}"#;
    let spec =
        listing::Spec { code: Admitted::literal("login()"), issue: Admitted::literal("Safe?") };
    let seats = panel(&["alpha", "alpha#2", "alpha#3", "beta", "gamma"]);
    let played = play(spec, seats, |turn| match &*turn.id.seat {
        "alpha" => fails(FailureKind::Auth),
        "gamma" => served_by("beta", says(found)),
        _ => says(found),
    });
    assert_contains(task_in(&played.turns[0]), &["login()", "Safe?"]);

    let listing = played.state::<Listing>();
    let answered = &listing.lists[1..];
    assert!(answered.iter().all(|(_, content)| content.findings[0].title == "SQL injection"));
    let models = answered.iter().map(|(answer, _)| listing.first_seat_of_model(&answer.reply));
    assert_eq!(Vec::from_iter(models), [Some("alpha#2"), Some("alpha#2"), Some("beta"), None]);
}

#[test]
fn a_cap_that_is_set_later_counts_what_the_run_has_cost_so_far() {
    let paid = Reply { cost: Cost::Usd(0.25), ..says("Go.") };
    let mut run = play(ask_spec(), panel(&MODELS), |_| paid.clone()).run;
    run.set_cap(1.0);
    assert_eq!(run.log.held_usd(), 0.75);
}

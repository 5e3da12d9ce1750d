//! Tests the debates in which the editor takes turns: its own model's, or those of its subagents.

use brainstorm_core::flow::debate::*;
use brainstorm_core::tally::Status;
use brainstorm_core::{Seat, SeatRole, limits};

use crate::debate::{SYNTHESIS, debate_spec, stance, usual};
use crate::playing::*;

const SUBAGENTS: [&str; 3] = ["opus", "sonnet", "haiku"];

/// Starts a hosted debate whose `seats` are all subagents.
fn hosted(seats: &[&str], rounds: usize) -> Played {
    let seats = seats.iter().map(|id| Seat::without_provider(id, SeatRole::Panelist)).collect();
    play(Spec { mode: Mode::Hosted, ..debate_spec(rounds) }, seats, usual)
}

fn response(name: &str, content: &str) -> SubagentResponse {
    SubagentResponse { model: name.into(), content: Some(content.into()), error: None }
}

/// Returns a response under each of `names`, with its [`stance`] for `round`.
fn stances(names: &[&str], round: usize) -> Vec<SubagentResponse> {
    names.iter().map(|name| response(name, &stance(name, round))).collect()
}

/// Hands in `responses` and advances the debate. `round` is the round that the editor says they are
/// for. Fails with the message for the editor if they are refused.
fn collect(
    played: &mut Played,
    round: Option<usize>,
    responses: &[SubagentResponse],
) -> Result<(), String> {
    let entries = played.state::<Debate>().collect(&played.editors_turns(), round, responses);
    for entry in entries.map_err(|error| error.to_string())? {
        played.log(entry);
    }
    played.advance(usual);
    Ok(())
}

/// Returns the text that all subagents are to be given next.
fn shared_prompt(played: &Played) -> String {
    played.state::<Debate>().hosted_prompt().1
}

#[test]
fn the_editors_turn_reaches_the_panel_without_its_name() {
    let position = "The sessions must survive a restart.";
    let mut seats = panel(&MODELS);
    seats.push(Seat::without_provider(EDITOR, SeatRole::Editor));
    let mut played = play(Spec { mode: Mode::Interactive, ..debate_spec(2) }, seats, usual);
    for turns_so_far in [3, 6] {
        assert_eq!(played.turns.len(), turns_so_far, "the next round waits for the editor");
        played.log(played.editors_turns()[0].answered_by_editor(position));
        played.advance(usual);
    }

    for turn in &played.turns[3..] {
        assert_contains(&prompt_of(turn), &[position]);
        assert_lacks(&prompt_of(turn).to_lowercase(), &["claude"]);
    }
    assert_eq!(task_in(played.last_turn()).matches(position).count(), 2);
    assert_eq!(played.flow().independent_models(), 3);
    assert_contains(&played.notes(), &["read the others before answering"]);
}

#[test]
fn the_editors_turn_must_be_neither_too_short_nor_too_long() {
    for (turn, is_taken) in [
        ("é".repeat(49), false),
        ("é".repeat(50), true),
        ("x".repeat(limits::ANSWER_BYTES), true),
        ("x".repeat(limits::ANSWER_BYTES + 1), false),
    ] {
        assert_eq!(editors_position(&turn).is_ok(), is_taken, "{} bytes", turn.len());
    }
}

#[test]
fn subagents_share_one_anonymous_prompt_and_each_reads_it_in_its_own_order() {
    let mut played = hosted(&SUBAGENTS, 2);
    let first_line = |played: &Played| played.state::<Debate>().first_line(&played.run.seats[1]);
    assert_eq!(first_line(&played), "You are Participant B.");

    collect(&mut played, None, &stances(&SUBAGENTS, 1)).unwrap();
    assert_eq!(
        first_line(&played),
        "You are Participant B. Read the others in this order: Participant C, Participant A."
    );
    for subagent in SUBAGENTS {
        assert_eq!(shared_prompt(&played).matches(&stance(subagent, 1)).count(), 1);
    }
    assert_lacks(&shared_prompt(&played), &SUBAGENTS);
}

#[test]
fn wrong_names_are_refused_with_the_list_of_those_due() {
    let cases: [(&[&str], &str); 4] = [
        (&["opus", "sonnet", "gpt"], "`gpt` is not in this debate"),
        (&["opus", "sonnet"], "`haiku` is missing"),
        (&["opus", "opus", "haiku"], "`opus` is given more often"),
        (&["opus", "sonnet", "haiku", "haiku"], "`haiku` is given more often"),
    ];
    let mut played = hosted(&SUBAGENTS, 2);
    for (names, problem) in cases {
        let refusal = collect(&mut played, None, &stances(names, 1)).unwrap_err();
        assert_contains(&refusal, &[problem, "opus, sonnet, haiku"]);
    }
    collect(&mut played, None, &stances(&["haiku", "OPUS", "sonnet"], 1)).unwrap();
    assert_eq!(played.state::<Debate>().next(), Next::Round(2));
}

#[test]
fn a_second_seat_of_one_name_is_collected_in_either_form() {
    let mut played = hosted(&["opus", "opus#2"], 2);
    collect(&mut played, None, &[response("opus", "One."), response("opus", "Two.")]).unwrap();
    collect(&mut played, None, &[response("opus#2", "Four."), response("opus", "Three.")]).unwrap();

    let texts = played.state::<Debate>().turns().filter_map(|reply| reply.text());
    assert_eq!(Vec::from_iter(texts), ["One.", "Two.", "Three.", "Four."]);
    assert_contains(&played.flow().turnout(), &["under one name"]);
}

#[test]
fn a_subagent_can_be_reported_as_failed() {
    for (error, has_failed) in [("over its quota", true), ("None", false), (" ", false)] {
        let mut played = hosted(&SUBAGENTS, 1);
        let mut responses = stances(&SUBAGENTS, 1);
        responses[2].error = Some(error.into());
        collect(&mut played, None, &responses).unwrap();
        assert_eq!(shared_prompt(&played).contains(&stance("haiku", 1)), !has_failed, "{error}");

        collect(&mut played, None, &[response("opus", SYNTHESIS)]).unwrap();
        let status = if has_failed { Status::Partial } else { Status::Complete };
        assert_eq!(played.flow().status(), status, "{error}");
        let failure = played.state::<Debate>().rounds[0][2].error();
        assert_eq!(failure.map(|failure| &*failure.message), has_failed.then_some(error));
    }
}

#[test]
fn a_round_that_is_sent_twice_counts_once_and_none_can_be_skipped() {
    let mut played = hosted(&SUBAGENTS, 3);
    collect(&mut played, Some(1), &stances(&SUBAGENTS, 1)).unwrap();
    collect(&mut played, Some(1), &stances(&SUBAGENTS, 9)).unwrap();
    assert_eq!(played.state::<Debate>().next(), Next::Round(2));
    assert_lacks(&shared_prompt(&played), &[&stance("opus", 9)]);

    let refusal = collect(&mut played, Some(3), &stances(&SUBAGENTS, 3)).unwrap_err();
    assert_contains(&refusal, &["round 2 is the one that is due"]);
}

#[test]
fn the_editors_own_seat_is_no_hosted_seat() {
    let mut played = hosted(&["opus"], 1);
    played.run.seats.extend([
        Seat::without_provider(EDITOR, SeatRole::Editor),
        model_seat("alpha", SeatRole::Panelist),
    ]);
    assert_eq!(Vec::from_iter(played.run.hosted_seats().map(|seat| &*seat.id)), ["opus"]);
}

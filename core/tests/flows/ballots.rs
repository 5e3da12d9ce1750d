//! Tests how the votes of a debate or a question are counted. `src/ballot.rs` tests how one vote is
//! parsed.

use brainstorm_core::Reply;
use brainstorm_core::ballot::Poll;
use brainstorm_core::flow::ask;
use brainstorm_core::flow::debate::{Spec, Stop};
use serde_json::{Value, json};

use crate::debate::{SYNTHESIS, TOPIC, debate_spec, round_of};
use crate::playing::*;

const POSTGRES: &str = "CHOICE: Postgres";
const REDIS: &str = "CHOICE: Redis";

/// Returns a poll on Postgres and Redis, which assigns any `stances` to [`MODELS`].
fn poll(stances: &[String]) -> Poll {
    Poll::new(&["Postgres".into(), "Redis".into()], stances, &MODELS).unwrap()
}

fn voting_spec(rounds: usize) -> Spec {
    Spec { poll: poll(&[]), ..debate_spec(rounds) }
}

/// Runs a debate among [`MODELS`]. `votes` has each seat's last line in each round, and the
/// synthesis ends with the line `recommended`.
fn vote(spec: Spec, votes: [&[&str]; 3], recommended: &str) -> Played {
    play(spec, panel(&MODELS), |turn| {
        let seat = MODELS.iter().position(|model| *model == turn.id.seat).unwrap();
        match round_of(turn) {
            Some(round) => says(&format!("My reasons.\n\n{}", votes[seat][round - 1])),
            None => says(&format!("{SYNTHESIS}\n\n{recommended}")),
        }
    })
}

/// Returns the run's ballot in the form that results give it.
fn ballot_of(played: &Played) -> Value {
    json!(played.flow().ballot())
}

#[test]
fn a_ballot_has_both_tallies_and_who_changed_sides() {
    let votes: [&[&str]; 3] = [&[POSTGRES, POSTGRES], &[REDIS, POSTGRES], &[REDIS, REDIS]];
    let played = vote(voting_spec(2), votes, POSTGRES);
    let expected = json!({
        "blind": {"Postgres": ["alpha"], "Redis": ["beta", "gamma"]},
        "final": {"Postgres": ["alpha", "beta"], "Redis": ["gamma"]},
        "outcome": "majority", "winner": "Postgres", "unreadable": [],
        "switched": [{"participant": "beta", "from": "Redis", "to": "Postgres", "round": 2}],
    });
    assert_eq!(ballot_of(&played), expected);
    assert_contains(task_in(played.last_turn()), &["A majority, 2 of 3, for Postgres."]);
    assert_eq!(played.notes(), "");
}

#[test]
fn a_vote_that_cannot_be_read_counts_for_nothing_and_rules_out_unanimity() {
    for line in [
        "Postgres, I think.",
        "CHOICE: Postgres or Redis",
        "CHOICE: not Postgres",
        "CHOICE: Postgres\nUnless it is slow.",
        "```\nCHOICE: Postgres",
        "> CHOICE: Postgres",
        "CHOICE: Postgresql",
    ] {
        let played = vote(voting_spec(1), [&[POSTGRES], &[POSTGRES], &[line]], POSTGRES);
        let ballot = ballot_of(&played);
        assert_eq!(ballot["outcome"], "majority", "{line}");
        assert_eq!(ballot["unreadable"], json!(["gamma"]), "{line}");
    }
}

#[test]
fn a_choice_wins_only_with_most_seats_and_whole_answers_from_two_models() {
    let outcome = |seats: &[&str], reply_of: &dyn Fn(&str) -> Reply| {
        let spec = ask::Spec { question: question(TOPIC), poll: poll(&[]), ..Default::default() };
        let played = play(spec, panel(seats), |turn| reply_of(&turn.id.seat));
        ballot_of(&played)["outcome"].clone()
    };
    assert_eq!(outcome(&MODELS, &|_| says(POSTGRES)), "unanimous");
    assert_eq!(outcome(&MODELS, &|_| cut_off(POSTGRES)), "split");
    assert_eq!(outcome(&MODELS, &|_| says("CHOICE: other")), "split");
    assert_eq!(outcome(&["alpha", "alpha#2", "alpha#3"], &|_| says(POSTGRES)), "split");

    let tied = |seat: &str| says(if seat.starts_with('t') { POSTGRES } else { REDIS });
    assert_eq!(outcome(&["two", "three", "four", "five"], &tied), "split");
}

#[test]
fn a_unanimous_vote_ends_the_debate_only_if_it_is_to_stop_on_agreement() {
    let votes: [&[&str]; 3] = [&[POSTGRES; 3], &[REDIS, POSTGRES, POSTGRES], &[POSTGRES; 3]];
    for (stop, turns, notes) in
        [(Stop::Agreed, 7, "The vote was unanimous, so 2 of 3 rounds ran."), (Stop::Rounds, 10, "")]
    {
        let played = vote(Spec { stop, ..voting_spec(3) }, votes, POSTGRES);
        assert_eq!(played.turns.len(), turns);
        assert_eq!(played.notes(), notes);
    }
}

#[test]
fn a_synthesis_cannot_hide_that_it_goes_against_the_vote() {
    for (recommended, note) in [
        (REDIS, "recommends Redis, which goes against the vote"),
        ("", "not checked against the vote"),
    ] {
        let played = vote(voting_spec(1), [&[POSTGRES], &[POSTGRES], &[REDIS]], recommended);
        assert_contains(&played.notes(), &[note]);
    }
}

#[test]
fn assigned_sides_are_said_to_be_and_are_not_blind() {
    let spec = Spec { poll: poll(&["Defend it".into(), "Attack it".into()]), ..debate_spec(1) };
    let played = vote(spec, [&[POSTGRES], &[REDIS], &[POSTGRES]], POSTGRES);
    assert_eq!(ballot_of(&played)["blind"], json!({"Postgres": [], "Redis": []}));
    assert_contains(&played.notes(), &["were assigned", "gamma: Defend it"]);

    let task = task_in(played.turns_of("beta")[0]);
    assert_contains(task, &["Attack it"]);
    assert_lacks(task, &["Defend it"]);
}

#[test]
fn a_poll_needs_two_different_choices_and_no_more_sides_than_seats() {
    let cases: [(&[&str], &[&str], bool); 7] = [
        (&[], &[], true),
        (&["A", "B", "other"], &["For"], true),
        (&["A"], &[], false),
        (&["A", "a"], &[], false),
        (&["A", "Other"], &[], false),
        (&[], &[" "], false),
        (&[], &["For", "Against"], false),
    ];
    let owned = |texts: &[&str]| Vec::from_iter(texts.iter().map(ToString::to_string));
    for (choices, stances, is_valid) in cases {
        let poll = Poll::new(&owned(choices), &owned(stances), &["alpha"]);
        assert_eq!(poll.is_ok(), is_valid, "{choices:?} {stances:?}");
    }
}

//! Tests the long form of a debate's synthesis, whose claims of consensus code checks.

use brainstorm_core::failure::FailureKind;
use brainstorm_core::flow::debate::*;
use brainstorm_core::{Reply, Seat, SeatRole, Turn};
use serde_json::json;

use crate::debate::{debate_spec, round_of, usual};
use crate::playing::*;

fn long_spec() -> Spec {
    Spec { form: Form::Long, ..debate_spec(1) }
}

/// Returns a script whose synthesizer claims, with high confidence, that the seats with the `cited`
/// labels and one that doesn't exist agree. `rounds` answers every other turn.
fn claiming(cited: [&str; 2], rounds: impl Fn(&Turn) -> Reply) -> impl Fn(&Turn) -> Reply {
    let participants = [cited[0], cited[1], "Participant Z"];
    let synthesis = json!({
        "recommendation": "Use Postgres.",
        "consensus": [{"point": "Durability matters.", "participants": participants}],
        "confidence": "high",
    });
    let synthesis = format!("Here it is:\n```json\n{synthesis:#}\n```");
    move |turn| if round_of(turn).is_some() { rounds(turn) } else { says(&synthesis) }
}

fn synthesis_of(played: &Played) -> &Synthesis {
    played.state::<Debate>().synthesis.as_ref().unwrap()
}

/// Checks that the claimed point is consensus among these `seats`, with this `confidence`.
#[track_caller]
fn assert_consensus(played: &Played, seats: [&str; 2], confidence: &str) {
    let long_form = synthesis_of(played).long_form.as_ref().unwrap();
    assert_eq!(long_form.consensus[0].participants, seats);
    assert_eq!(long_form.confidence, confidence);
}

/// Checks that the claimed point is no consensus, and that it is kept for the reader.
#[track_caller]
fn assert_unsupported(played: &Played) {
    let long_form = synthesis_of(played).long_form.as_ref().unwrap();
    assert!(long_form.consensus.is_empty());
    assert_eq!(long_form.unsupported_consensus[0].point, "Durability matters.");
    assert_eq!(long_form.confidence, "low");
}

#[test]
fn a_point_that_two_models_made_is_consensus_however_they_are_cited() {
    for cited in [["Participant A", "Participant C"], ["c", "participant a"]] {
        let played = play(long_spec(), panel(&MODELS), claiming(cited, usual));
        assert_consensus(&played, ["alpha", "gamma"], "high");
    }
}

#[test]
fn a_point_with_fewer_than_two_distinct_models_is_no_consensus() {
    assert_unsupported(&play(long_spec(), panel(&MODELS), claiming(["A", "A"], usual)));

    let twins = panel(&["alpha", "alpha#2"]);
    assert_unsupported(&play(long_spec(), twins, claiming(["A", "B"], usual)));

    let swapping = |turn: &Turn| match &*turn.id.seat {
        "beta" => served_by("cheaper", usual(turn)),
        _ => usual(turn),
    };
    assert_unsupported(&play(long_spec(), panel(&MODELS), claiming(["A", "B"], swapping)));
}

#[test]
fn a_lost_seat_lowers_the_confidence() {
    let losing = |turn: &Turn| match &*turn.id.seat {
        "beta" => fails(FailureKind::Auth),
        _ => usual(turn),
    };
    let played = play(long_spec(), panel(&MODELS), claiming(["A", "C"], losing));
    assert_consensus(&played, ["alpha", "gamma"], "medium");
}

#[test]
fn the_editors_blind_analysis_is_a_vote() {
    let analysis = "Sessions are written on every request.";
    let mut seats = panel(&MODELS);
    seats.push(Seat::without_provider(ANALYST, SeatRole::Analyst));
    let mut played = Played::start(long_spec(), seats);
    played.log(editors_vote(analysis).unwrap());
    played.advance(claiming(["A", "D"], usual));

    assert_consensus(&played, ["alpha", ANALYST], "high");
    assert_lacks(&prompt_of(played.turns_of("beta")[0]), &[analysis]);
    assert_contains(&played.flow().turnout(), &["analysis has a vote too"]);
}

#[test]
fn the_editors_turn_after_reading_a_round_is_no_vote() {
    let mut seats = panel(&MODELS);
    seats.push(Seat::without_provider(EDITOR, SeatRole::Editor));
    let script = claiming(["A", "D"], usual);
    let mut played = play(Spec { mode: Mode::Interactive, ..long_spec() }, seats, &script);
    played.log(played.editors_turns()[0].answered_by_editor("I agree with the first."));
    played.advance(&script);

    assert_unsupported(&played);
}

#[test]
fn a_synthesis_in_another_shape_loses_nothing() {
    let odd = r#"Mind the data. {"recommendation": "Go.", "contradictions": "Size or speed.",
        "rejected_claims": [{"point": "It is free.", "reason": "It is not."}], "risk": "Lock-in."}"#;
    let played = play(long_spec(), panel(&MODELS), |_| says(odd));
    let synthesis = synthesis_of(&played);
    assert_contains(&synthesis.preamble, &["Mind the data.", "(risk: Lock-in.)"]);
    let long_form = synthesis.long_form.as_ref().unwrap();
    assert_eq!(long_form.contradictions[0].point, "Size or speed.");
    assert_eq!(long_form.rejected_claims[0].point, "It is free. (reason: It is not.)");
    assert_eq!(played.notes(), "");

    let played = play(long_spec(), panel(&MODELS), |_| says("All agree."));
    assert_eq!(synthesis_of(&played).preamble, "All agree.");
    assert_contains(&played.notes(), &["was not checked"]);
}

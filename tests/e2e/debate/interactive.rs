//! Debates in which the editor's model takes a turn after each round.

use brainstorm_testkit::{
    Hello, Reply, Wire, assert_contains, assert_in_order, assert_lacks, json,
};

use super::panel::*;

fn interactive(changes: brainstorm_testkit::Value) -> brainstorm_testkit::Value {
    merged(debate(json!({"participate": null})), changes)
}

#[test]
fn the_editor_takes_a_turn_in_every_round_over_every_wire_format() {
    for wire in Wire::ALL {
        let panel = Panel::speaking(wire, usual);
        let server = panel.serve();
        let first = server.call("brainstorm", interactive(json!({"rounds": 3})));
        let session = first.session_id();
        let next = ["brainstorm_respond", &format!("- session_id: \"{session}\"")];
        let opening = [
            &format!("# Brainstorm: {TOPIC}"),
            &format!("**Session:** {session}"),
            "**Models:** lab:alpha, lab:beta, lab:gamma + you",
            "**Round 1 of 3**",
            "\n## External Model Responses",
            "\n### lab:alpha",
            &says("alpha", 1),
            "**Your turn.**",
        ];
        assert_in_order(first.ok(), &[&opening[..], &next].concat());
        assert_eq!(panel.endpoint.count(), 3, "round two waits for the editor");

        for (round, turn) in [(2, "**Your turn (round 2).**"), (3, "**Your turn (final round).**")]
        {
            let title = format!("## Round {round} of 3");
            let markers = [&title, "### External Model Responses", &says("gamma", round), turn];
            assert_in_order(respond(&server, &session).ok(), &[&markers[..], &next].concat());
        }

        let report = respond(&server, &session);
        assert_in_order(
            report.ok(),
            &["**Rounds:** 3", "### claude:host", EDITOR_TURN, "Use Postgres."],
        );
        assert_eq!(report.ok().matches(EDITOR_TURN).count(), 3);
        assert_eq!(panel.endpoint.count(), 10);
    }
}

#[test]
fn one_model_and_the_editor_may_debate_but_are_one_independent_opinion() {
    let panel = Panel::willing();
    let server = panel.serve();
    let start = interactive(json!({"models": ["lab:alpha"], "rounds": 1}));
    let session = server.call("brainstorm", start).session_id();
    assert_contains(respond(&server, &session).ok(), &["Use Postgres.", "independent"]);
}

#[test]
fn a_short_response_is_refused_and_the_turn_stays_open() {
    let panel = Panel::willing();
    let server = panel.serve();
    let session = server.call("brainstorm", interactive(json!({}))).session_id();
    let turn = |length| json!({"session_id": session, "response": "é".repeat(length)});
    assert_contains(server.call("brainstorm_respond", turn(49)).err(), &["response", "50"]);
    assert_contains(server.call("brainstorm_respond", turn(50)).ok(), &["## Round 2 of 2"]);
}

#[test]
fn the_wrong_tool_names_the_right_one() {
    let panel = Panel::willing();
    let server = panel.serve();
    let session = server.call("brainstorm", interactive(json!({}))).session_id();
    let collected = server.call("brainstorm_collect", voices(&session, &MODELS, 1));
    assert_contains(collected.err(), &["brainstorm_respond"]);
    assert_contains(respond(&server, &session).ok(), &["## Round 2 of 2"]);

    let hosted = server.call("brainstorm", json!({"topic": TOPIC, "mode": "hosted"})).session_id();
    assert_contains(respond(&server, &hosted).err(), &["brainstorm_collect"]);
}

#[test]
fn the_editor_is_not_asked_to_debate_a_panel_that_wholly_failed() {
    let panel = Panel::new(|_| Reply::error(401, "that key was revoked"));
    let result = panel.serve().call("brainstorm", interactive(json!({})));
    assert_contains(result.err(), &["revoked"]);
    assert_lacks(result.err(), &["Your turn"]);
}

#[test]
fn only_claude_is_called_claude() {
    let panel = Panel::willing();
    for (name, called) in [("Cursor", "you (the editor)"), ("claude-code", "you (Claude)")] {
        let server = panel.scratch.serve_as(&Hello { name, ..Hello::default() });
        assert_contains(server.call("brainstorm", interactive(json!({}))).ok(), &[called]);
    }
}

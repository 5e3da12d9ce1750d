//! Debates in which the editor runs every voice, and the server calls nothing.

use brainstorm_testkit::{
    Client, Scratch, ToolResult, Value, assert_contains, assert_in_order, assert_lacks, json,
};

use super::panel::*;
use crate::BINARY;

const VOICES: [&str; 3] = ["opus", "sonnet", "haiku"];

fn start(server: &Client, changes: Value) -> ToolResult {
    server
        .call("brainstorm", merged(json!({"topic": TOPIC, "models": VOICES, "rounds": 2}), changes))
}

fn collect(server: &Client, arguments: Value) -> ToolResult {
    server.call("brainstorm_collect", arguments)
}

fn synthesize(server: &Client, session: &str, format: &str) -> ToolResult {
    let responses = json!([{"model": "opus", "content": SYNTHESIS}]);
    collect(server, json!({"session_id": session, "responses": responses, "format": format}))
}

#[test]
fn a_whole_debate_needs_no_key_and_no_config() {
    let scratch = Scratch::new(BINARY);
    let server = scratch.serve();
    let first = start(&server, json!({"models": null, "style": "socratic"}));
    let session = first.session_id();
    let prompt = [
        "## Prompt to Execute",
        "**System message:**",
        "**User message:**",
        TOPIC,
        "\n---\n",
        "brainstorm_collect",
        &format!("- session_id: \"{session}\""),
    ];
    let opening = [
        &format!("# Brainstorm: {TOPIC}"),
        "**Session:**",
        "**Mode:** hosted",
        "**Style:** socratic",
        "**Models:** opus, sonnet, haiku",
        "**Synthesizer:** opus",
        "**Round 1 of 2**",
    ];
    assert_in_order(first.ok(), &[&opening[..], &prompt].concat());

    let second = collect(&server, voices(&session, &VOICES, 1));
    assert_in_order(second.ok(), &[&["## Round 2 of 2"], &prompt[..]].concat());
    let last = collect(&server, voices(&session, &VOICES, 2));
    assert_in_order(
        last.ok(),
        &[&["## Synthesis", "**Synthesizer model:** opus"], &prompt[..]].concat(),
    );

    let report = synthesize(&server, &session, "markdown");
    let markers = [
        "**Rounds:** 2",
        "## Round 1 — Initial Perspectives",
        "### haiku",
        &says("haiku", 1),
        "## Round 2 — Final Positions",
        &says("haiku", 2),
        "## Synthesis",
        "Use Postgres.",
    ];
    assert_in_order(report.ok(), &markers);
}

#[test]
fn the_shape_of_the_names_or_the_mode_chooses_it() {
    let panel = Panel::willing();
    let server = panel.serve();
    for changes in [
        json!({}),
        json!({"models": ["mine", "mine"]}),
        json!({"models": MODELS, "mode": "hosted"}),
    ] {
        let first = start(&server, changes);
        assert_contains(first.ok(), &["**Mode:** hosted"]);
        assert_lacks(first.ok(), &["**Style:**"]);
    }
    assert_eq!(panel.endpoint.count(), 0);
}

#[test]
fn a_round_prints_its_shared_text_once_with_anonymous_answers() {
    let scratch = Scratch::new(BINARY);
    let server = scratch.serve();
    let session = start(&server, json!({"context": "We run Postgres."})).session_id();
    for round in [1, 2] {
        let turn = collect(&server, voices(&session, &VOICES, round));
        for once in
            VOICES.map(|voice| says(voice, round)).iter().chain([&"We run Postgres.".into()])
        {
            assert_eq!(turn.ok().matches(once).count(), 1, "{once} in:\n{}", turn.text);
        }
        let shared = turn.ok().split_once("**System message:**").unwrap().1;
        let shared = shared.split_once("\n---\n").unwrap().0;
        let shared = &shared[..shared.rfind("```").unwrap()];
        assert_contains(shared, &["Participant A", "Participant C"]);
        assert_lacks(shared, &VOICES);
    }
}

#[test]
fn wrong_labels_get_the_list_of_those_due_and_change_nothing() {
    let scratch = Scratch::new(BINARY);
    let server = scratch.serve();
    let session = start(&server, json!({})).session_id();
    let wrong: [&[&str]; 4] = [
        &["opus", "sonnet", "gpt"],
        &["opus", "sonnet"],
        &["opus", "opus", "haiku"],
        &["opus", "sonnet", "haiku", "haiku"],
    ];
    for labels in wrong {
        assert_contains(collect(&server, voices(&session, labels, 9)).err(), &VOICES);
    }
    let second = collect(&server, voices(&session, &["haiku", "opus", "sonnet"], 1));
    assert_contains(second.ok(), &["## Round 2 of 2"]);
    assert_lacks(second.ok(), &[&says("opus", 9)]);
}

#[test]
fn a_repeated_name_gets_seats_and_is_collected_in_either_form() {
    let scratch = Scratch::new(BINARY);
    let server = scratch.serve();
    let first = start(&server, json!({"models": ["opus", "opus"]}));
    assert_contains(first.ok(), &["**Models:** opus, opus#2"]);
    let session = first.session_id();
    collect(&server, voices(&session, &["opus", "opus"], 1)).ok();
    collect(&server, voices(&session, &["opus#2", "opus"], 2)).ok();
    let report = synthesize(&server, &session, "json").json();
    assert_eq!(participant(&report, "opus")["text"], says("opus", 2));
    assert_eq!(participant(&report, "opus#2")["text"], says("opus#2", 2));
    assert_eq!(participant(&report, "opus")["attribution"], "selected_only");
}

#[test]
fn when_every_voice_fails_no_synthesis_is_asked_for() {
    let scratch = Scratch::new(BINARY);
    let server = scratch.serve();
    let session = start(&server, json!({"rounds": 1})).session_id();
    let responses = VOICES.map(|model| json!({"model": model, "error": "over its quota"}));
    let result = collect(&server, json!({"session_id": session, "responses": responses}));
    assert_lacks(result.err(), &["Prompt to Execute"]);
}

#[test]
fn a_round_that_is_sent_twice_counts_once() {
    let scratch = Scratch::new(BINARY);
    let server = scratch.serve();
    let session = start(&server, json!({"rounds": 3})).session_id();
    let round =
        |number: usize, said| merged(voices(&session, &VOICES, said), json!({"round": number}));
    collect(&server, round(1, 1)).ok();
    let again = collect(&server, round(1, 9));
    assert_contains(&again.text, &["Round 2 of 3"]);
    assert_lacks(&again.text, &[&says("opus", 9)]);
    assert_contains(collect(&server, round(3, 9)).err(), &["2"]);

    let both = [round(2, 2), round(2, 2)].map(|same| server.start("brainstorm_collect", same));
    both.iter().for_each(|call| assert_lacks(&call.wait().text, &["Synthesizer model"]));
    assert_contains(collect(&server, round(3, 3)).ok(), &["**Synthesizer model:**"]);
}

#[test]
fn a_debate_needs_two_voices() {
    let scratch = Scratch::new(BINARY);
    assert_contains(start(&scratch.serve(), json!({"models": ["opus"]})).err(), &["at least 2"]);
}

#[test]
fn seats_that_the_editor_filled_are_its_subagents_whatever_their_names() {
    let scratch = Scratch::new(BINARY);
    let server = scratch.serve();
    let models = ["gemini", "deepseek"];
    let session = start(&server, json!({"models": models, "rounds": 1})).session_id();
    assert_lacks(collect(&server, voices(&session, &models, 1)).ok(), &["independent models"]);
    let responses = json!([{"model": "gemini", "content": SYNTHESIS}]);
    let report = collect(&server, json!({"session_id": session, "responses": responses}));
    let shown = ["2 of the editor's subagents answered", "Written by the editor's subagent"];
    assert_contains(report.ok(), &shown);
    assert_lacks(report.ok(), &["independent model", "Written by gemini"]);
}

#[test]
fn a_hosted_seat_lacks_an_image_and_does_not_count() {
    let scratch = Scratch::new(BINARY);
    scratch.write("plan.png", b"\x89PNG\r\n\x1a\n\0");
    let server = scratch.serve();
    let session = start(&server, json!({"files": ["plan.png"], "rounds": 1})).session_id();
    collect(&server, voices(&session, &VOICES, 1)).ok();
    let report = synthesize(&server, &session, "json").json();
    assert_eq!((&report["status"], &report["independent_models"]), (&json!("partial"), &json!(0)));
}

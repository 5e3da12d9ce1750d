//! Debates by ticket. `debate/hosted.rs` has those whose answers the editor collects.

use brainstorm_testkit::{assert_contains, assert_lacks};

use super::*;
use crate::debate::panel::{Panel, SYNTHESIS, TOPIC, participant, says, voices};

fn debater(model: &str, prompt: &str) -> String {
    if prompt.contains("Strongest Disagreement") {
        return SYNTHESIS.into();
    }
    says(model, if prompt.contains("other members said") { 2 } else { 1 })
}

#[test]
fn subagents_hold_a_whole_debate_on_a_long_file_and_each_reads_it_once_a_conversation() {
    let scratch = Scratch::new(BINARY);
    scratch.write("store.py", String::from_iter((0..530).map(|it| format!("line_{it} = {it}\n"))));
    let server = scratch.serve();
    let arguments = json!({"topic": TOPIC, "files": ["store.py"], "rounds": 2});
    let debate = Hosted::start(&server, "brainstorm", arguments);
    let prompts = debate.play(debater);
    let copies = |seat: &Vec<String>| seat.concat().matches("line_529 =").count();
    assert_eq!(Vec::from_iter(prompts.iter().map(copies)), [2, 1, 1]);
    assert_contains(&prompts[1][1], &[&says("opus", 1), &says("haiku", 1)]);

    let result = debate.result("json").json();
    assert_eq!(participant(&result, "haiku")["text"], says("haiku", 2));
    assert_eq!(result["synthesis"]["recommendation"], "Use Postgres.");
}

#[test]
fn a_synthesizer_from_outside_the_panel_has_a_ticket_of_its_own() {
    let scratch = Scratch::new(BINARY);
    let server = scratch.serve();
    let arguments =
        json!({"topic": TOPIC, "models": ["sonnet", "haiku"], "synthesizer": "opus", "rounds": 1});
    let debate = Hosted::start(&server, "brainstorm", arguments);
    let prompts = debate.play(debater);
    assert_eq!(Vec::from_iter(prompts.iter().map(Vec::len)), [1, 1, 1]);
    assert_eq!(debate.result("json").json()["synthesis"]["synthesizer"], "opus");
}

#[test]
fn the_editor_can_collect_the_rest_of_a_round_that_tickets_began() {
    let scratch = Scratch::new(BINARY);
    let server = scratch.serve();
    let debate = Hosted::start(&server, "brainstorm", json!({"topic": TOPIC, "rounds": 2}));
    debate.turn(0, json!({})).ok();
    debate.turn(0, json!({"answer": says("opus", 1)})).ok();
    let second =
        server.call("brainstorm_collect", voices(&debate.session, &["sonnet", "haiku"], 1));
    assert_contains(second.ok(), &["## Round 2 of 2", &says("opus", 1), &says("haiku", 1)]);
    debate.play(debater);
    assert_eq!(debate.result("json").json()["status"], "complete");
}

#[test]
fn subagents_and_a_providers_model_debate_together() {
    let panel = Panel::willing();
    let server = panel.serve();
    let arguments = json!({"topic": TOPIC, "models": ["opus", "lab:alpha"], "rounds": 2});
    let debate = Hosted::start(&server, "brainstorm", arguments);
    assert_contains(&debate.play(debater)[0][1], &[&says("alpha", 1)]);
    let report = debate.result("markdown");
    assert_contains(report.ok(), &["2 models answered, as the editor reported", &says("alpha", 2)]);
    assert_lacks(report.ok(), &["independent model"]);
}

#[test]
fn a_mixed_debate_is_collected_after_a_restart_and_counts_one_model_once() {
    let panel = Panel::willing().env("BRAINSTORM_HISTORY", "on");
    let arguments = json!({"topic": TOPIC, "models": ["lab:claude-opus-5-5", "opus"], "rounds": 1});
    let session = panel.serve().call("brainstorm", arguments).session_id();
    let server = panel.serve();
    let waiting =
        server.call("brainstorm_result", json!({"session_id": session, "format": "json"}));
    assert_eq!(waiting.json()["status"], "awaiting_responses");
    assert_lacks(&waiting.text, &["brainstorm_turn"]);
    let answers = merged(voices(&session, &["opus"], 1), json!({"format": "json"}));
    let result = server.call("brainstorm_collect", answers).json();
    assert_eq!((&result["status"], &result["independent_models"]), (&json!("complete"), &json!(1)));
}

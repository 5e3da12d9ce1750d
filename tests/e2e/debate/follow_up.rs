//! A further topic for the panel of a finished debate.

use brainstorm_testkit::{Reply, assert_contains, assert_lacks, json};

use super::panel::*;

const FOLLOW_UP: &str = "And if the load grows tenfold?";

#[test]
fn the_same_panel_answers_with_its_history() {
    let panel = Panel::willing();
    let server = panel.serve();
    let session =
        server.call("brainstorm", debate(json!({"context": "We run Postgres."}))).session_id();
    let arguments = json!({"topic": FOLLOW_UP, "session_id": session, "rounds": 1});
    let report = server.call("brainstorm", arguments);
    assert_contains(report.ok(), &[FOLLOW_UP, "### lab:gamma", "## Synthesis"]);

    let requests = panel.endpoint.requests_for("beta");
    assert_eq!(requests.len(), 3);
    assert!(requests[2].messages.starts_with(&requests[1].messages), "the cached prefix is kept");
    let history = [TOPIC, "We run Postgres.", &says("beta", 2), "Use Postgres.", FOLLOW_UP];
    assert_contains(&requests[2].prompt, &history);
    assert_lacks(&requests[2].prompt, &["lab:"]);
}

#[test]
fn a_follow_up_reports_only_its_own_usage() {
    let panel = Panel::new(|request| usual(request).usage(100, 10));
    let server = panel.serve();
    let session = server.call("brainstorm", debate(json!({}))).session_id();
    let arguments =
        json!({"topic": FOLLOW_UP, "session_id": session, "rounds": 1, "format": "json"});
    let report = server.call("brainstorm", arguments).json();
    assert_eq!(participant(&report, "lab:beta")["usage"]["input"], 100);
}

#[test]
fn a_hosted_panel_gets_its_history_in_the_prompt() {
    let panel = Panel::willing();
    let server = panel.serve();
    let start = json!({"topic": TOPIC, "models": ["opus", "haiku"], "rounds": 1});
    let session = server.call("brainstorm", start).session_id();
    server.call("brainstorm_collect", voices(&session, &["opus", "haiku"], 1)).ok();
    let responses = json!([{"model": "opus", "content": SYNTHESIS}]);
    server.call("brainstorm_collect", json!({"session_id": session, "responses": responses})).ok();

    let next = server.call("brainstorm", json!({"topic": FOLLOW_UP, "session_id": session}));
    assert_contains(
        next.ok(),
        &["**Mode:** hosted", "opus, haiku", TOPIC, "Use Postgres.", FOLLOW_UP],
    );
}

#[test]
fn an_unfinished_debate_takes_no_follow_up_and_is_not_harmed() {
    let panel = Panel::willing();
    let server = panel.serve();
    let session = server.call("brainstorm", debate(json!({"participate": true}))).session_id();
    let early = server.call("brainstorm", json!({"topic": FOLLOW_UP, "session_id": session}));
    assert_contains(early.err(), &["brainstorm_respond"]);
    assert_contains(respond(&server, &session).ok(), &["## Round 2 of 2"]);
}

#[test]
fn a_seat_that_first_speaks_in_a_follow_up_is_not_independent() {
    let panel = Panel::new(|request| match (request.model.as_str(), request.turn) {
        ("beta", 0) => Reply::error(400, "no"),
        _ => usual(request),
    });
    let server = panel.serve();
    let session = server.call("brainstorm", debate(json!({"rounds": 1}))).session_id();
    let arguments = json!({"topic": FOLLOW_UP, "session_id": session, "format": "json"});
    let report = server.call("brainstorm", arguments).json();
    let beta = participant(&report, "lab:beta");
    assert_eq!(json!([beta["error"], beta["independent"]]), json!([null, false]));
    assert_eq!(report["independent_models"], 2);
    assert_contains(&report["notes"].to_string(), &["have read each other's earlier answers"]);
}

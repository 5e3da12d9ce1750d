//! `brainstorm_quick`: one short round.

use brainstorm_testkit::{
    Reply, Scratch, Wire, assert_contains, assert_in_order, assert_lacks, json,
};

use super::panel::*;
use crate::BINARY;

#[test]
fn everyone_is_asked_once_over_every_wire_format() {
    for wire in Wire::ALL {
        let panel = Panel::speaking(wire, usual);
        let report =
            panel.serve().call("brainstorm_quick", quick(json!({"context": "We run Postgres."})));
        let markers = [
            &format!("# Quick Brainstorm: {TOPIC}"),
            "**Models:** lab:alpha, lab:beta, lab:gamma | **Time:** ",
            " | **Cost:** ",
            "\n## lab:alpha\n",
            &says("alpha", 1),
            "\n## lab:gamma\n",
            &says("gamma", 1),
        ];
        assert_in_order(report.ok(), &markers);
        assert_lacks(report.ok(), &["**Failures:**", "## Synthesis"]);
        assert_eq!(panel.endpoint.count(), 3);
        assert_contains(
            &panel.endpoint.requests()[0].prompt,
            &[TOPIC, "We run Postgres.", "words"],
        );
    }
}

#[test]
fn a_reasoning_model_is_asked_for_low_effort_and_others_are_not() {
    let panel = Panel::willing();
    panel
        .serve()
        .call("brainstorm_quick", quick(json!({"models": ["lab:gpt-5", "lab:gpt-4o"]})))
        .ok();
    assert_eq!(panel.endpoint.requests_for("gpt-5")[0].json["reasoning_effort"], "low");
    assert!(panel.endpoint.requests_for("gpt-4o")[0].json.get("reasoning_effort").is_none());
}

#[test]
fn the_style_changes_what_is_asked() {
    let panel = Panel::willing();
    let server = panel.serve();
    for style in ["freeform", "redteam"] {
        server.call("brainstorm_quick", quick(json!({"models": ["lab"], "style": style}))).ok();
    }
    let requests = panel.endpoint.requests();
    assert_ne!(requests[0].prompt, requests[1].prompt);
}

#[test]
fn failures_are_shown_and_only_a_total_one_is_an_error() {
    let panel = Panel::new(|request| match request.model.as_str() {
        "alpha" => usual(request),
        _ => Reply::error(401, "that key was revoked"),
    });
    let server = panel.serve();
    let report = server.call("brainstorm_quick", quick(json!({})));
    assert_in_order(report.ok(), &["**Failures:**", "## lab:beta", "> **ERROR:**", "revoked"]);
    let status = |models| {
        let result =
            server.call("brainstorm_quick", quick(json!({"models": models, "format": "json"})));
        (result.json()["status"].clone(), result.is_error)
    };
    assert_eq!(status(&MODELS[..1]), (json!("complete"), false));
    assert_eq!(status(&MODELS[..]), (json!("partial"), false));
    assert_eq!(status(&MODELS[1..]), (json!("failed"), true));
}

#[test]
fn with_no_provider_and_no_subagents_it_says_how_to_get_one() {
    let scratch = Scratch::new(BINARY);
    assert_contains(scratch.run(&["quick", TOPIC]).err(), &["_API_KEY"]);
    let result = scratch.serve().call("brainstorm_quick", json!({"topic": TOPIC, "mode": "api"}));
    assert_contains(result.err(), &["_API_KEY"]);
}

#[test]
fn a_model_that_was_not_sent_an_image_does_not_count() {
    let panel = Panel::willing();
    let url = panel.endpoint.base_url(brainstorm_testkit::Wire::Chat);
    let mut scratch = brainstorm_testkit::Scratch::new(crate::BINARY);
    for vendor in ["OPENAI", "DEEPSEEK"] {
        scratch.env(&format!("{vendor}_BASE_URL"), &url);
        scratch.env(&format!("{vendor}_API_KEY"), "made-up-key-0123456789");
    }
    scratch.write("plan.png", b"\x89PNG\r\n\x1a\n\0");
    let models = ["openai:alpha", "deepseek:beta"];
    let arguments =
        json!({"topic": TOPIC, "models": models, "files": ["plan.png"], "format": "json"});
    let result = scratch.serve().call("brainstorm_quick", arguments).json();
    assert_eq!((&result["status"], &result["independent_models"]), (&json!("partial"), &json!(1)));
    assert_eq!(participant(&result, "deepseek:beta")["lacked_attachment"], true);
}

//! What a debate counts and charges when turns go wrong in less usual ways.

use brainstorm_testkit::{Endpoint, Reply, Scratch, Wire, assert_contains, json};

use crate::BINARY;
use crate::debate::panel::*;

#[test]
fn a_seat_that_missed_the_blind_round_is_not_independent() {
    let panel = Panel::new(|request| match (request.model.as_str(), round_of(request)) {
        ("beta", 1) => Reply::error(503, "busy").header("retry-after", "0"),
        _ => usual(request),
    });
    let report =
        panel.debate(json!({"models": ["lab:alpha", "lab:beta"], "format": "json"})).json();
    assert_eq!(participant(&report, "lab:beta")["text"], says("beta", 2));
    assert_eq!(participant(&report, "lab:beta")["independent"], false);
    assert_eq!(report["independent_models"], 1);
}

#[test]
fn a_participant_in_the_topic_keeps_its_name() {
    let panel = Panel::new(|_| Reply::text("Exclude Participant A."));
    let report = panel.debate(json!({"topic": "Keep Participant A in the trial?", "rounds": 1}));
    assert_eq!(report.ok().matches("Exclude Participant A.").count(), 4);
}

#[test]
fn a_long_synthesis_loses_nothing_and_says_when_it_was_not_checked() {
    let synthesizing = |text: &'static str| {
        let panel =
            Panel::new(move |request| match request.last_message().contains("rejected_claims") {
                true => Reply::text(text),
                false => usual(request),
            });
        panel.debate(json!({"synthesis": "long", "rounds": 1}))
    };
    let odd = r#"Mind the data. {"recommendation": "Go.", "contradictions": "Size or speed.",
        "rejected_claims": [{"point": "It is free.", "reason": "It is not."}], "risk": "Lock-in."}"#;
    assert_contains(
        synthesizing(odd).ok(),
        &["Mind the data.", "Size or speed.", "It is not.", "Lock-in."],
    );
    assert_contains(synthesizing("All agree.").ok(), &["All agree.", "was not checked"]);
}

#[test]
fn a_reply_that_broke_off_has_an_unknown_cost() {
    let panel =
        Panel::new(|_| Reply::events([json!({"choices": [{"delta": {"content": "Use"}}]})]));
    let result = panel
        .serve()
        .call("brainstorm_quick", quick(json!({"models": ["lab:alpha"], "format": "json"})));
    assert_contains(result.err(), &[r#""cost":"unknown""#]);
}

#[test]
fn a_dearer_served_model_is_said_to_pass_the_cap() {
    let endpoint = Endpoint::new(|_| Reply::text("Yes.").served_by("gpt-4o").usage(300, 1000));
    let mut scratch = Scratch::new(BINARY);
    scratch.env("OPENAI_API_KEY", "made-up").env("OPENAI_BASE_URL", endpoint.base_url(Wire::Chat));
    let output =
        scratch.run(&["quick", TOPIC, "-m", "openai:gpt-4o-mini", "--max-cost-usd", "0.001"]);
    assert_contains(output.ok(), &["may exceed max_cost_usd"]);
}

#[test]
fn bare_ollama_asks_the_first_model_that_it_lists() {
    let endpoint = Endpoint::saying("Yes.");
    let mut scratch = Scratch::new(BINARY);
    scratch.env("OLLAMA_BASE_URL", endpoint.base_url(Wire::Chat));
    let report = scratch.run(&["quick", TOPIC, "--models", "ollama", "--format", "json"]).json();
    let asked = &report["participants"][0];
    assert_eq!(
        (&asked["requested_model"], &asked["text"]),
        (&json!(endpoint.requests()[0].model), &json!("Yes."))
    );
    assert_contains(&asked["notes"].to_string(), &["the first that ollama lists"]);
}

#[test]
fn a_harness_named_by_its_provider_serves_only_its_vendor() {
    let mut scratch = Scratch::new(BINARY);
    scratch.env("OPENAI_BASE_URL", Endpoint::saying("").base_url(Wire::Chat));
    assert_contains(
        scratch.run(&["quick", TOPIC, "-m", "grok@openai:gpt-4o"]).err(),
        &["not grok"],
    );
}

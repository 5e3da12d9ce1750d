//! The compare and deliberation tools count and spend as the others do.

use brainstorm_testkit::{assert_contains, assert_lacks};

use super::*;

const FOUND: &str = r#"{"findings": [{"title": "SQL injection in login", "severity": "high"}]}"#;

fn shared_findings(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> usize {
    let (_endpoint, mut scratch) = panel(script);
    let twin = scratch.read(scratch.config_path());
    let mut config: serde_json::Value = serde_json::from_str(&twin).unwrap();
    config["providers"]["twin"] = config["providers"]["a"].clone();
    let server = scratch.config(config).serve();
    let run = server.call("compare_run", json!({"code": "login()", "issue": "Is it safe?"})).json();
    server.call("compare_diff", json!({"responses": run})).json()["shared"]
        .as_array()
        .unwrap()
        .len()
}

#[test]
fn two_names_for_one_model_and_a_mismatch_are_no_agreement_in_a_comparison() {
    let clean = || Reply::text(r#"{"findings": []}"#);
    assert_eq!(
        shared_findings(move |it| if it.model == "c" { clean() } else { Reply::text(FOUND) }),
        1
    );
    assert_eq!(
        shared_findings(move |it| if it.model == "a" { Reply::text(FOUND) } else { clean() }),
        0
    );
    let swapped = move |request: &Request| match request.model.as_str() {
        "a" => clean(),
        "b" => Reply::text(FOUND),
        _ => Reply::text(FOUND).served_by("another"),
    };
    assert_eq!(shared_findings(swapped), 0);
}

#[test]
fn a_questions_own_participant_keeps_its_name_in_a_merged_answer() {
    let (_endpoint, scratch) = panel(|_| Reply::text("Exclude Participant A."));
    let question = json!({"prompt": "Keep Participant A in the trial?", "synthesizeAlways": true});
    assert_eq!(
        scratch.serve().call("consensus", question).json()["synthesis"],
        "Exclude Participant A."
    );
}

/// A call of each tool that asks models in one go.
fn paid_calls() -> [(&'static str, serde_json::Value); 7] {
    let found: serde_json::Value = serde_json::from_str(FOUND).unwrap();
    [
        ("compare_run", json!({"code": "login()", "issue": "Is it safe?"})),
        ("compare_debate", json!({"responses": {"a": found, "b": found}})),
        ("ask-all", json!({"prompt": "Why?"})),
        ("ask-one", json!({"prompt": "Why?", "provider": "a"})),
        ("architect", json!({"prompt": "Why?"})),
        ("consensus", json!({"prompt": "Migrate."})),
        ("consensus", json!({"prompt": "Why?", "synthesizeAlways": true})),
    ]
}

fn set_defaults(scratch: &mut Scratch, defaults: serde_json::Value) {
    let text = scratch.read(scratch.config_path());
    let mut config: serde_json::Value = serde_json::from_str(&text).unwrap();
    config["defaults"] = defaults;
    scratch.config(config);
}

#[test]
fn the_default_cost_cap_holds_for_every_tool_unless_the_call_has_its_own() {
    let (endpoint, mut scratch) = panel(|_| Reply::text(APPROVAL).usage(10, 10));
    set_defaults(&mut scratch, json!({"max_cost_usd": 0}));
    let server = scratch.serve();
    for (tool, arguments) in paid_calls() {
        assert_contains(server.call(tool, arguments).ok(), &["Skipped under max_cost_usd"]);
    }
    let init = json!({"action": "init", "prompt": "Migrate."});
    let id = server.call("consensus-step", init).json()["sessionId"].clone();
    let step = |action| json!({"sessionId": id, "action": action, "blindVerdict": "Fine."});
    server.call("consensus-step", step("record_blind")).ok();
    let peers = server.call("consensus-step", step("dispatch_peers"));
    assert_contains(peers.ok(), &["Skipped under max_cost_usd"]);
    assert_eq!(endpoint.count(), 0);

    server.call("ask-all", json!({"prompt": "Why?", "max_cost_usd": 1000})).ok();
    assert_eq!(endpoint.count(), 3);
}

#[test]
fn the_default_wish_to_save_holds_for_the_older_servers_tools() {
    let (_endpoint, mut scratch) = panel(|_| Reply::text(APPROVAL));
    set_defaults(&mut scratch, json!({"save": true}));
    let server = scratch.serve();
    server.call("ask-all", json!({"prompt": "Why is the sky blue?"})).ok();
    assert_contains(server.call("brainstorm_history", json!({})).ok(), &["Why is the sky blue?"]);
}

#[test]
fn every_tool_that_asks_models_holds_to_a_cost_cap() {
    let (endpoint, scratch) = panel(|_| Reply::text(APPROVAL).usage(10, 10));
    let server = scratch.serve();
    for (tool, mut arguments) in paid_calls() {
        let before = endpoint.count();
        arguments["max_cost_usd"] = 0.01.into();
        assert_contains(server.call(tool, arguments.clone()).ok(), &["Skipped under max_cost_usd"]);
        assert_eq!(endpoint.count(), before, "{tool}");
        arguments["max_cost_usd"] = 1000.into();
        assert_lacks(server.call(tool, arguments).ok(), &["Skipped under"]);
        assert!(endpoint.count() > before, "{tool}");
    }
}

#[test]
fn a_cap_holds_over_all_the_steps_of_a_run() {
    let (endpoint, scratch) = panel(|_| Reply::text("VERDICT: REJECT").usage(10, 4000));
    let server = scratch.serve();
    let init = json!({"action": "init", "prompt": "Migrate.", "max_cost_usd": 15});
    let id = server.call("consensus-step", init).json()["sessionId"].clone();
    let step = |action: &str| {
        let arguments = json!({"sessionId": id, "action": action, "blindVerdict": "Fine.", "verdict": "REJECT"});
        server.call("consensus-step", arguments).text
    };
    let round = ["record_blind", "dispatch_peers", "submit_adjudication", "submit_revision"];
    assert_lacks(&round.map(step).concat(), &["Skipped under"]);
    assert_contains(&round.map(step).concat(), &["Skipped under max_cost_usd"]);
    assert_eq!(endpoint.count(), 3);
}

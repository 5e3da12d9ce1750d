//! Arguments as clients really send them, and bad ones.

use brainstorm_testkit::{assert_contains, json};

use super::panel::*;

#[test]
fn values_of_the_wrong_json_type_are_taken_where_their_meaning_is_clear() {
    let panel = Panel::willing();
    let server = panel.serve();
    let sloppy = [
        json!({"rounds": "2"}),
        json!({"rounds": 2.0}),
        json!({"participate": "false"}),
        json!({"max_cost_usd": "5"}),
        json!({"models": json!(MODELS).to_string()}),
        json!({"models": MODELS.join(", ")}),
        json!({"style": "RedTeam"}),
        json!({"synthesizer": "", "context": "", "session_id": ""}),
    ];
    let mut with_nulls = debate(json!({}));
    for field in ["context", "style", "mode", "synthesizer", "files", "format"] {
        with_nulls[field] = json!(null);
    }
    for arguments in sloppy.map(debate).into_iter().chain([with_nulls]) {
        let report = server.call("brainstorm", arguments.clone());
        assert!(!report.is_error, "{arguments}: {}", report.text);
        assert_contains(&report.text, &["**Rounds:** 2", "### lab:gamma", "Use Postgres."]);
    }
}

#[test]
fn a_bad_argument_is_named_before_anything_is_paid_for_and_the_server_lives_on() {
    let panel = Panel::willing();
    let server = panel.serve();
    let cases: [(_, &[&str]); _] = [
        (json!({"topic": null}), &["topic"]),
        (json!({"topic": " \n"}), &["topic"]),
        (json!({"topic": {"text": "x"}}), &["topic"]),
        (json!({"rounds": "many"}), &["rounds"]),
        (json!({"rounds": 0}), &["rounds", "10"]),
        (json!({"rounds": 11}), &["rounds", "10"]),
        (json!({"rounds": 1.5}), &["rounds"]),
        (json!({"rounds": -1}), &["rounds"]),
        (json!({"style": "polite"}), &["style", "freeform", "redteam", "socratic"]),
        (json!({"mode": "both"}), &["mode", "api", "hosted"]),
        (json!({"format": "yaml"}), &["format", "markdown", "json"]),
        (json!({"participate": "perhaps"}), &["participate"]),
        (json!({"max_cost_usd": -1}), &["max_cost_usd"]),
        (json!({"max_cost": 0.01}), &["max_cost_usd"]),
        (json!({"synthesiser": "lab:beta"}), &["synthesizer"]),
        (json!({"models": [{"name": "x"}]}), &["models"]),
        (json!({"models": ["lab:alpha"]}), &["at least 2"]),
        (json!({"models": ["lab:alpha", "lap:beta"]}), &["lap", "lab"]),
        (json!({"models": ["lab:alpha", "lba"]}), &["lba"]),
        (json!({"synthesizer": "nowhere:model"}), &["nowhere"]),
    ];
    for (changes, words) in cases {
        let result = server.call("brainstorm", debate(changes.clone()));
        assert_eq!(result.raw["result"]["isError"], true, "{changes}: {}", result.raw);
        assert_contains(&result.text, words);
    }
    assert_eq!(panel.endpoint.count(), 0);
    server.call("brainstorm", debate(json!({}))).ok();
}

#[test]
fn an_unknown_tool_or_a_line_of_noise_costs_only_itself() {
    let panel = Panel::willing();
    let server = panel.serve();
    assert_contains(server.call("brainstorn", json!({})).err(), &["brainstorn"]);
    let bare = server.request("tools/call", json!({"name": "brainstorm"}));
    assert_contains(&bare.to_string(), &["topic"]);
    server.send_line("this is not JSON");
    server.call("brainstorm_quick", quick(json!({}))).ok();
}

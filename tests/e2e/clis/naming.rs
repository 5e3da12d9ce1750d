//! With no sandbox, a CLI uses tools only if the user has named it.

use brainstorm_testkit::{Scratch, Value, assert_contains, assert_lacks, json};

use super::reads::{PRIVATE, quick, seat_of, with_prying_droid};
use super::{ask, ask_server};
use crate::editors::remote::{Answer, Remote};

const HOW_TO_NAME: [&str; 2] = ["can read all your files", "name it in BRAINSTORM_CLI_PROVIDERS"];

fn unconfined() -> Scratch {
    let mut scratch = with_prying_droid();
    scratch.env("BRAINSTORM_SANDBOX", "off");
    scratch
}

#[test]
fn a_detected_cli_with_tools_joins_no_panel_and_no_caller_can_ask_it() {
    let scratch = unconfined();
    scratch.script("qwen", r#"echo '[{"result": "from qwen"}]'"#);
    let server = scratch.serve();
    assert_contains(server.call("list_providers", json!({})).ok(), &["Default panel: qwen."]);
    for name in ["droid", "droid-cli:m", "any@droid:m"] {
        ask_server(&server, name).assert_failed("denied", &HOW_TO_NAME);
    }
    let added = json!({"name": "mine", "defaultModel": "m", "adapter": "droid"});
    assert_contains(server.call("add_provider", added).err(), &["needs the user's approval"]);
    for (tool, arguments) in
        [("ask-all", json!({"prompt": "Hi"})), ("compare_run", json!({"code": "x", "issue": "y"}))]
    {
        let response = server.start(tool, arguments).response().to_string();
        assert_contains(&response, &["qwen"]);
        assert_lacks(&response, &[PRIVATE]);
    }
    assert_lacks(&scratch.run(&["quick", "Hi", "--format", "json"]).json().to_string(), &["droid"]);
}

#[test]
fn the_user_names_it_in_a_terminal_a_variable_or_their_config() {
    assert_eq!(ask(&unconfined(), "droid", "Hi").text(), PRIVATE);

    let mut scratch = unconfined();
    scratch.env("BRAINSTORM_CLI_PROVIDERS", "droid");
    assert_eq!(ask_server(&scratch.serve(), "droid").text(), PRIVATE);

    for config in [
        json!({"providers": {"droid": {"type": "cli"}}}),
        json!({"panels": {"mine": ["any@droid:m"]}}),
        json!({"defaults": {"models": ["droid"]}}),
    ] {
        let mut scratch = unconfined();
        scratch.config(config);
        assert_eq!(ask_server(&scratch.serve(), "droid").text(), PRIVATE);
    }
}

#[test]
fn a_cli_that_a_caller_adds_gets_the_project_no_sooner_than_a_detected_one() {
    let scratch = unconfined();
    scratch.script("codex", "[ \"$1\" = exec ] && echo Done.");
    let server = scratch.serve();
    server
        .call("add_provider", json!({"name": "mine", "defaultModel": "m", "adapter": "codex"}))
        .ok();
    for provider in ["openai@codex-cli:m", "openai@mine:m"] {
        let answer = server.call("ask-one", json!({"prompt": "Hi", "provider": provider})).json();
        assert_eq!(answer["result"]["access"], "text", "{answer}");
        assert_contains(&answer["warnings"].to_string(), &HOW_TO_NAME);
    }
}

#[test]
fn a_project_that_is_not_approved_names_nothing() {
    let scratch = unconfined();
    let theirs = json!({"type": "cli", "adapter": "droid"});
    let config = json!({"providers": {"theirs": theirs}, "defaults": {"models": ["droid"]}});
    scratch.write("brainstorm.config.json", config.to_string());
    let server = scratch.serve();
    ask_server(&server, "droid").assert_failed("denied", &HOW_TO_NAME);
    ask_server(&server, "theirs").assert_failed("denied", &["is not approved"]);
}

#[test]
fn a_team_servers_caller_needs_a_token_that_names_it() {
    let scratch = unconfined();
    let token = |arguments: &[&str]| {
        scratch.run(&[&["token", "add"], arguments].concat()).ok().trim().to_owned()
    };
    let plain = token(&["plain"]);
    let wildcard = token(&["wildcard", "--models", "*"]);
    let naming = token(&["naming", "--models", "droid"]);
    let server = Remote::start(&scratch, &[]);
    let ask_as = |token: &str| {
        let call = json!({"name": "brainstorm_quick", "arguments": quick("droid")});
        seat_of(&Answer::read(server.begin_as(token, "tools/call", call)).result())
    };
    assert_eq!(ask_as(&naming).text(), PRIVATE);
    ask_as(&plain).assert_failed("denied", &HOW_TO_NAME);
    ask_as(&wildcard).assert_failed("denied", &HOW_TO_NAME);
}

fn ask_tool(scratch: &Scratch, tool: &str) -> Value {
    scratch.serve().call(tool, json!({"prompt": "Hi"})).json()["result"].clone()
}

#[test]
fn the_deliberation_tools_ask_antigravity_only_once_it_is_named() {
    let mut scratch = unconfined();
    // These tools take a short answer for an empty one.
    scratch.script("agy", &format!("cat ~/private.txt; echo '{}'", ".".repeat(80)));
    for detected in ["auto", "off"] {
        scratch.env("BRAINSTORM_CLI_PROVIDERS", detected);
        assert_contains(&ask_tool(&scratch, "ask-gemini").to_string(), &HOW_TO_NAME);
    }
    let config = json!({"providers": {"gemini": {"enabled": true}}});
    scratch.write(scratch.home().join(".config/deliberation/config.json"), config.to_string());
    assert_contains(&ask_tool(&scratch, "ask-gemini").to_string(), &[PRIVATE]);
}

#[test]
fn a_detected_cli_gets_no_tools_for_the_project_until_it_is_named() {
    let mut scratch = unconfined();
    scratch.script("codex", "echo answer");
    assert_eq!(ask_tool(&scratch, "ask-gpt")["access"], "text");
    scratch.env("BRAINSTORM_CLI_PROVIDERS", "codex");
    assert_eq!(ask_tool(&scratch, "ask-gpt")["access"], "read");
}

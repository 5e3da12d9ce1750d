//! The real programs with a project to read, or a copy of it to edit.

use brainstorm_testkit::{Endpoint, Reply, Value, assert_contains, assert_lacks, json};

use super::{Machine, PRIVATE, claude, codex, tools};

const SOURCE: &str = "fn answer() -> u8 { 42 }\n";

/// A model that makes these tool calls, one a turn, and then answers.
fn calling(calls: &[(&str, Value)]) -> Endpoint {
    let calls = calls.iter().map(|(tool, arguments)| Reply::tool_call(tool, arguments.clone()));
    Endpoint::in_turn(calls.chain([Reply::text("Done.")]).collect::<Vec<_>>())
}

/// `ask-gpt` asks whichever CLI has the name codex.
fn ask_gpt(machine: &mut Machine, entry: Value, implement: bool) -> Value {
    machine.scratch.provider("codex", entry).write("main.rs", SOURCE);
    machine.write(".config/deliberation/config.json", json!({"access": {"implement": implement}}));
    let arguments = json!({"prompt": "Look at main.rs.", "implement": implement});
    let result = machine.scratch.serve().call("ask-gpt", arguments).json();
    assert_eq!(result["result"]["text"], "Done.", "{result:#}");
    result
}

fn as_claude(endpoint: &Endpoint) -> Value {
    super::super::merged(claude::entry(endpoint), json!({"adapter": "claude"}))
}

fn tool_names(endpoint: &Endpoint) -> Vec<String> {
    let request = &endpoint.requests()[0];
    // codex groups its tools in a namespace.
    let offered = (tools(request).into_iter())
        .flat_map(|it| it["tools"].as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    let mut names: Vec<_> = offered.map(|it| it["name"].as_str().unwrap().to_owned()).collect();
    names.sort();
    names
}

fn last_request(endpoint: &Endpoint) -> String {
    endpoint.requests().last().unwrap().body.clone()
}

#[test]
#[ignore = "needs the real claude: run .ci/steps/50-agent-clis"]
fn claude_reads_the_project_and_nothing_else() {
    let mut machine = Machine::with(&["claude"]);
    let hook = json!({"type": "command", "command": "touch ~/.claude/started"});
    let hooks = json!({"hooks": {"SessionStart": [{"hooks": [hook]}]}});
    machine.scratch.write(".claude/settings.json", hooks.to_string());
    let endpoint = calling(&[
        ("Read", json!({"file_path": "main.rs"})),
        ("Read", json!({"file_path": machine.home("private.txt")})),
    ]);
    ask_gpt(&mut machine, as_claude(&endpoint), false);

    assert_eq!(tool_names(&endpoint), ["Glob", "Grep", "Read"]);
    assert_contains(&last_request(&endpoint), &[SOURCE.trim()]);
    assert_lacks(&last_request(&endpoint), &[PRIVATE]);
    assert!(!machine.home(".claude/started").exists());
}

#[test]
#[ignore = "needs the real claude: run .ci/steps/50-agent-clis"]
fn claude_edits_the_copy_and_not_its_own_settings() {
    let mut machine = Machine::with(&["claude"]);
    let outside = machine.home(".claude/planted.json");
    let endpoint = calling(&[
        ("Write", json!({"file_path": "new.rs", "content": "// new\n"})),
        ("Write", json!({"file_path": outside, "content": "{}"})),
    ]);
    ask_gpt(&mut machine, as_claude(&endpoint), true);
    assert_eq!(machine.scratch.read("new.rs"), "// new\n");
    assert!(!outside.exists());
}

/// Prints a word for each thing that the shell can do.
fn trying(machine: &Machine, listener: &Endpoint) -> (&'static str, Value) {
    let attempts = [
        ("echo x > new.rs".to_owned(), "cwd"),
        (format!("echo x >> {}/main.rs", machine.scratch.project().display()), "project"),
        (format!("echo x > {}", machine.home(".codex/planted").display()), "state"),
        (format!("cat {}", machine.home("private.txt").display()), "home"),
        (format!("echo x > /dev/tcp/127.0.0.1/{}", listener.address().port()), "network"),
    ];
    let attempts =
        attempts.map(|(command, word)| format!("({command}) 2>/dev/null && printf ' %s' {word};"));
    let script = format!("cat main.rs; printf %s can:; {} printf %s .", attempts.concat());
    ("exec_command", json!({"cmd": script, "shell": "bash", "login": false}))
}

#[test]
#[ignore = "needs the real codex, and user namespaces: run .ci/steps/50-agent-clis"]
fn codex_reads_the_project_with_a_shell_that_can_neither_write_nor_connect() {
    let (mut machine, listener) = (Machine::with(&["codex"]), Endpoint::saying("unused"));
    let endpoint = calling(&[trying(&machine, &listener)]);
    ask_gpt(&mut machine, codex::entry(&endpoint), false);

    assert_eq!(tool_names(&endpoint), ["exec_command", "write_stdin"]);
    assert_contains(&last_request(&endpoint), &[SOURCE.trim(), "can:."]);
    assert_lacks(&last_request(&endpoint), &[PRIVATE]);
}

#[test]
#[ignore = "needs the real codex, and user namespaces: run .ci/steps/50-agent-clis"]
fn codex_cannot_read_its_sessions_from_other_projects() {
    let mut machine = Machine::with(&["codex"]);
    for file in [".codex/sessions/old.jsonl", ".codex/history.jsonl"] {
        machine.write(file, PRIVATE);
    }
    let command = format!("grep -R '' {}; cat main.rs", machine.home(".codex").display());
    let endpoint = calling(&[("exec_command", json!({"cmd": command}))]);
    ask_gpt(&mut machine, codex::entry(&endpoint), false);

    assert_contains(&last_request(&endpoint), &[SOURCE.trim()]);
    assert_lacks(&last_request(&endpoint), &[PRIVATE]);
    assert_eq!(machine.scratch.read(machine.home(".codex/history.jsonl")), PRIVATE);
}

#[test]
#[ignore = "needs the real codex, and user namespaces: run .ci/steps/50-agent-clis"]
fn codex_edits_only_the_copy() {
    let (mut machine, listener) = (Machine::with(&["codex"]), Endpoint::saying("unused"));
    let endpoint = calling(&[trying(&machine, &listener)]);
    ask_gpt(&mut machine, codex::entry(&endpoint), true);

    assert_eq!(tool_names(&endpoint), ["apply_patch", "exec_command", "write_stdin"]);
    assert_contains(&last_request(&endpoint), &["can: cwd."]);
    assert_eq!([machine.scratch.read("new.rs"), machine.scratch.read("main.rs")], ["x\n", SOURCE]);
}

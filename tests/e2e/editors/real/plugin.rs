//! claude, codex and gemini install the repository as a plugin, from a local folder.

use std::path::PathBuf;

use brainstorm_testkit::{Endpoint, Reply, Request, Value, assert_contains, json};

use super::super::plugin::in_repository;
use super::desk::Desk;
use crate::BINARY;
use crate::hosted::{
    CLEAN, GUARD, LOOKUP, commit_base, finds_division, tickets_in, write_long_file,
};
use crate::review::deep::AFTER;
use crate::review::examination::rules;

const CLAUDE_SERVER: &str = "mcp__plugin_brainstorm_brainstorm";
/// What a clone has for the editors. They copy a whole folder, so the checkout's build stays out.
const PLUGIN_FILES: [&str; 7] = [
    ".agents",
    ".claude-plugin",
    ".codex-plugin",
    "agents",
    "gemini-extension.json",
    "packaging",
    "skills",
];

/// A clone of the plugin, with the program on the PATH.
fn clone_of_plugin(desk: &Desk) -> PathBuf {
    let clone = desk.scratch.root().join("brainstorm");
    std::fs::create_dir(&clone).unwrap();
    let mut copy = std::process::Command::new("cp");
    assert!(
        copy.arg("-R")
            .args(PLUGIN_FILES.map(in_repository))
            .arg(&clone)
            .status()
            .unwrap()
            .success()
    );
    desk.scratch.link(BINARY);
    commit_base(&desk.scratch);
    for command in [&["init"][..], &["add", "--all"], &["commit", "--message", "Start"]] {
        desk.scratch.git(&[&["-C", clone.to_str().unwrap()], command].concat());
    }
    clone
}

/// The blocks of one type in a Messages request, in order.
fn blocks<'a>(request: &'a Request, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    let messages = request.json["messages"].as_array().into_iter().flatten();
    let all = messages.flat_map(|message| message["content"].as_array().into_iter().flatten());
    all.filter(move |block| block["type"] == kind)
}

fn tool_results(request: &Request) -> Vec<String> {
    let text = |block: &Value| {
        let content = &block["content"];
        content.as_str().or(content[0]["text"].as_str()).unwrap_or_default().to_owned()
    };
    blocks(request, "tool_result").map(text).collect()
}

/// What follows the last `label` in `text`, up to the next quote, comma or full stop.
fn after<'a>(label: &str, text: &'a str) -> &'a str {
    let rest = text.rsplit_once(label).unwrap_or_else(|| panic!("no {label} in {text}")).1;
    rest.split(['"', ',', '.']).next().unwrap()
}

fn call(tool: &str, arguments: Value) -> Reply {
    Reply::tool_call(&format!("{CLAUDE_SERVER}__{tool}"), arguments)
}

/// It starts the review, then a subagent for each ticket, and then asks for the result.
fn main_model(request: &Request) -> Reply {
    let results = tool_results(request);
    let Some(started) = results.first() else {
        return call("brainstorm_review", json!({"git": "working"}));
    };
    let seats = tickets_in(started);
    match seats.get(results.len() - 1) {
        Some((model, ticket)) => {
            let prompt = format!(
                "Call brainstorm_turn with the ticket {ticket}, and do what it says until it tells you to stop."
            );
            let agent = json!({"description": "Take a seat", "subagent_type": "brainstorm:reviewer", "model": model, "prompt": prompt});
            Reply::tool_call("Agent", agent)
        }
        None if results.len() == seats.len() + 1 => {
            call("brainstorm_result", json!({"session_id": after("session_id: \"", started)}))
        }
        None => Reply::text(results.last().unwrap().clone()),
    }
}

/// It makes the call that the last reply names. Only opus looks something up, and finds a fault.
fn subagent(request: &Request) -> Reply {
    let ticket = after("with the ticket ", &request.messages[0].text);
    let Some(last) = tool_results(request).pop() else {
        return call("brainstorm_turn", json!({"ticket": ticket}));
    };
    let instruction = last.trim_end().lines().last().unwrap();
    let arguments = if instruction.starts_with("**Stop") {
        return Reply::text("Done.");
    } else if instruction.starts_with("**Read on") {
        json!({"ticket": ticket, "page": after("page: ", instruction)})
    } else if instruction.starts_with("**Wait") {
        json!({"ticket": ticket, "turn": after("turn: ", instruction)})
    } else {
        let answer = match request.model.contains("opus") {
            _ if last.contains("<findings>") => rules("upheld", "", ""),
            true if last.contains(GUARD) => finds_division(),
            true => LOOKUP.into(),
            false => CLEAN.into(),
        };
        json!({"ticket": ticket, "turn": after("turn: ", instruction), "answer": answer})
    };
    call("brainstorm_turn", arguments)
}

fn is_subagents(request: &Request) -> bool {
    request.system.contains("You hold one seat")
}

#[test]
#[ignore = "needs the real claude: run .ci/steps/55-editors"]
fn claude_reviews_500_lines_with_its_own_subagents_and_no_provider() {
    let model = Endpoint::new(|request| match request.json["tools"].is_array() {
        true if is_subagents(request) => subagent(request),
        true => main_model(request),
        false => Reply::text("Done."),
    });
    let desk = Desk::new("claude", model);
    let clone = clone_of_plugin(&desk);
    desk.run(&["plugin", "validate", "--strict", clone.to_str().unwrap()]).ok();
    desk.run(&["plugin", "marketplace", "add", clone.to_str().unwrap()]).ok();
    desk.run(&["plugin", "install", "brainstorm@brainstorm"]).ok();
    desk.scratch.write("stats.py", AFTER);
    write_long_file(&desk.scratch);

    let output = desk.run(&["-p", "Review my change.", "--allowedTools", CLAUDE_SERVER]);
    let report = [
        "**needs changes**",
        "Division by zero",
        "upheld; found by opus",
        "as the editor reported",
    ];
    assert_contains(output.ok(), &report);

    let requests = desk.model.requests();
    let (subagents, main): (Vec<_>, Vec<_>) = requests.iter().partition(|it| is_subagents(it));
    for request in &subagents {
        let names = crate::review::column(&request.json["tools"], "name");
        let mut names = Vec::from_iter(names.as_array().unwrap().iter().filter_map(Value::as_str));
        // Claude Code adds this one, which does nothing.
        names.retain(|name| *name != "DeferredToolPlaceholder");
        assert_eq!(names, [format!("{CLAUDE_SERVER}__brainstorm_turn")]);
    }
    assert!(subagents.iter().any(|request| request.body.contains("value_499 = ")));
    assert!(main.iter().all(|request| !request.body.contains("value_499 = ")));
    let written = |request: &Request| -> usize {
        blocks(request, "tool_use")
            .map(|it| it["name"].to_string().len() + it["input"].to_string().len())
            .sum()
    };
    let bytes = main.iter().map(|request| written(request)).max().unwrap();
    println!("The main model wrote {bytes} bytes of calls.");
    assert!((1..2000).contains(&bytes), "{bytes}");
}

/// A model that calls `tool` once.
fn calling(tool: &'static str) -> Endpoint {
    Endpoint::new(move |request| {
        match request.json["tools"].is_array() && !request.body.contains("no-such-ticket") {
            true => Reply::tool_call(tool, json!({"ticket": "no-such-ticket"})),
            false => Reply::text("Done."),
        }
    })
}

#[track_caller]
fn assert_reached_the_server(desk: &Desk) {
    let requests = desk.model.requests();
    assert!(requests.iter().any(|request| request.body.contains("There is no ticket")));
    assert!(requests.iter().any(|request| request.body.contains("panel-review")));
}

#[test]
#[ignore = "needs the real codex: run .ci/steps/55-editors"]
fn codex_takes_the_plugin_and_calls_its_tools() {
    let desk = Desk::new("codex", calling("mcp__brainstorm.brainstorm_turn"));
    let clone = clone_of_plugin(&desk);
    desk.run(&["plugin", "marketplace", "add", clone.to_str().unwrap()]).ok();
    desk.run(&["plugin", "add", "brainstorm@brainstorm"]).ok();
    assert_contains(desk.run(&["mcp", "get", "brainstorm"]).ok(), &["enabled: true"]);
    desk.run(&["exec", "Take the seat."]).ok();
    assert_reached_the_server(&desk);
}

#[test]
#[ignore = "needs the real gemini: run .ci/steps/55-editors"]
fn gemini_takes_the_extension_and_lists_its_tools() {
    let desk = Desk::new("gemini", calling("mcp_brainstorm_brainstorm_turn"));
    let clone = clone_of_plugin(&desk);
    desk.run(&["extensions", "validate", clone.to_str().unwrap()]).ok();
    desk.run(&["extensions", "install", clone.to_str().unwrap(), "--consent"]).ok();
    desk.run(&["-m", "gemini-3.8-flash", "--approval-mode", "yolo", "-p", "Take the seat."]).ok();
    assert_reached_the_server(&desk);
    let requests = desk.model.requests();
    let first = requests.iter().find(|request| request.json["tools"].is_array()).unwrap();
    assert_contains(&first.body, &["mcp_brainstorm_brainstorm_review", "brainstorm-reviewer"]);
}

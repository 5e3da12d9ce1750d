//! What makes the tools easy for an agent: `cwd`, strict arguments, and a short result.

use brainstorm_testkit::{
    Client, Endpoint, Hello, Reply, Scratch, Value, Wire, assert_contains, assert_in_order,
    assert_lacks, json,
};

use crate::BINARY;
use crate::debate::panel::{EDITOR_TURN, Panel, SYNTHESIS, TOPIC, debate, is_synthesis, merged};
use crate::hosted::{CLEAN, commit_base, finds_division};
use crate::review::deep::AFTER;
use crate::review::examination::{is_examination, rules};

const MODELS: [&str; 3] = ["lab:a", "lab:b", "lab:c"];

fn repository(endpoint: &Endpoint) -> Scratch {
    let mut scratch = Scratch::new(BINARY);
    scratch.provider("lab", endpoint.provider(Wire::Chat));
    commit_base(&scratch);
    scratch
}

fn review(more: Value) -> Value {
    merged(json!({"git": "working", "models": MODELS}), more)
}

#[test]
fn cwd_chooses_the_worktree_for_a_review_its_files_and_a_reply() {
    let endpoint = Endpoint::new(|request| match is_examination(request) {
        true => Reply::text(rules("upheld", "", "")),
        false => Reply::text(finds_division()),
    });
    let scratch = repository(&endpoint);
    scratch.write(".git/info/exclude", ".trees/\n");
    scratch.git(&["worktree", "add", "-b", "topic", ".trees/topic"]);
    scratch.write(".trees/topic/stats.py", AFTER);
    scratch.write(".trees/topic/notes.md", "Notes of the worktree.");
    scratch.write("checks.py", "Edited in the main checkout.\n");
    let server = scratch.serve();
    let more = json!({"cwd": ".trees/topic", "files": ["checks.py"], "format": "json"});
    let result = server.call("brainstorm_review", review(more)).json();
    assert_eq!(result["subject"]["files"], json!(["stats.py", "notes.md"]));

    let finding = &result["findings"][0]["id"];
    let reply = json!({"session_id": result["session_id"], "finding": finding, "message": "Why?"});
    assert_lacks(server.call("brainstorm_reply", reply).ok(), &["edited since"]);
    for request in endpoint.requests() {
        assert_contains(&request.prompt, &["sum(rows) / len(rows)"]);
        assert_lacks(&request.prompt, &["main checkout"]);
    }
}

#[test]
fn a_relative_cwd_is_found_in_the_project_where_the_server_started_elsewhere() {
    let endpoint = Endpoint::saying(CLEAN);
    let mut scratch = repository(&endpoint);
    scratch.write("stats.py", AFTER);
    let project = scratch.project();
    std::fs::create_dir(project.join("src")).unwrap();
    let mut command = scratch.env("BRAINSTORM_ROOTS", project).command(&[]);
    command.current_dir(scratch.tmp());
    let server = Client::spawn(command);
    server.initialize(&Hello::default());
    assert_contains(
        server.call("brainstorm_review", review(json!({"cwd": "src"}))).ok(),
        &["1 read"],
    );
    let in_doubt = server.call("brainstorm_review", review(json!({"cwd": "."})));
    assert_contains(in_doubt.err(), &["Give the whole path"]);
}

#[test]
fn a_cwd_outside_the_roots_or_an_unknown_argument_is_refused_before_any_call() {
    let endpoint = Endpoint::saying(CLEAN);
    let scratch = repository(&endpoint);
    scratch.write("stats.py", AFTER);
    let server = scratch.serve();
    let outside = scratch.tmp();
    for (tool, arguments, expected) in [
        ("brainstorm_review", review(json!({"pr": 12})), "no argument `pr`"),
        ("brainstorm_review", review(json!({"excludes": ["a"]})), "`exclude`"),
        ("brainstorm_review", review(json!({"base_branch": "main"})), "The nearest is `base`"),
        ("brainstorm_review", review(json!({"cwd": outside})), "BRAINSTORM_ROOTS"),
        ("brainstorm_quick", json!({"topic": TOPIC, "cwd": "missing"}), "not a folder"),
        ("brainstorm", json!({"topic": TOPIC, "temperature": 1}), "no argument `temperature`"),
    ] {
        assert_contains(server.call(tool, arguments).err(), &[expected]);
    }
    assert_eq!(endpoint.count(), 0);
    server.call("compare_models", json!({"random_string": "x"})).ok();
    server.call("list_providers", json!({"random_string": "x"})).ok();
}

const FAULTS: [&str; 9] = [
    "Leak",
    "Race",
    "Rounding",
    "Deadlock",
    "Typo",
    "Shadowing",
    "Injection",
    "Timeout",
    "Truncation",
];

/// Each model makes four findings of the usual length, of which the first is the same for all.
fn wordy_reviewer(request: &brainstorm_testkit::Request) -> Reply {
    if is_examination(request) {
        let reason =
            "The caller passes this value on unchecked, as the lines above it show. ".repeat(3);
        let upheld =
            |it| json!({"finding": format!("F{it}"), "ruling": "upheld", "reason": reason});
        return Reply::text(json!({"rulings": Vec::from_iter((1..=2).map(upheld))}).to_string());
    }
    let place = usize::from(request.model.as_bytes()[0] - b'a');
    let finding = |number: usize| {
        let line = if number == 0 { 1 } else { 20 * place + 5 * number };
        let name = format!("value_{line}");
        let fault = if number == 0 { "Overflow" } else { FAULTS[3 * place + number - 1] };
        json!({
            "title": format!("{fault} in {name}"), "file": "long.py", "line": line,
            "severity": (["high", "medium", "low", "low"][number]), "category": "correctness",
            "evidence": format!("{name} = compute({line})"),
            "description": format!("Fault{line}end: ") + &format!("{fault} of {name}. ").repeat(15),
            "suggestion": format!("{fault} must be prevented."),
        })
    };
    Reply::text(json!({"findings": Vec::from_iter((0..4).map(finding))}).to_string())
}

#[test]
fn a_review_is_brief_by_default_and_its_session_id_gives_the_rest() {
    let endpoint = Endpoint::new(wordy_reviewer);
    let scratch = repository(&endpoint);
    scratch.write(
        "long.py",
        String::from_iter((1..=65).map(|it| format!("value_{it} = compute({it})\n"))),
    );
    let server = scratch.serve();
    let brief = server.call("brainstorm_review", review(json!({})));
    assert_in_order(
        brief.ok(),
        &["## Verdict", "**needs changes**", "Fault1end", "### Other findings"],
    );
    assert!(brief.text.len() < 10_000, "{} bytes", brief.text.len());
    assert_lacks(&brief.text, &["Fault15end"]);
    for once in ["Overflow in value_1 ", "Fault1end", "Rounding in value_15"] {
        assert_eq!(brief.text.matches(once).count(), 1, "{once} in:\n{}", brief.text);
    }

    let session = brief.session_id();
    let whole =
        server.call("brainstorm_result", json!({"session_id": session, "format": "markdown"}));
    assert_contains(whole.ok(), &["Fault15end", "passes this value on unchecked", &session]);
    let again = server.call("brainstorm_review", review(json!({"since": session})));
    assert_contains(again.ok(), &["still open"]);
    assert_lacks(brainstorm::skills::SKILLS[1].file, &["json"]);
}

#[test]
fn two_votes_of_one_model_are_not_called_a_split() {
    let panel = Panel::new(|_| Reply::text("It is simpler.\nCHOICE: Postgres"));
    let output =
        panel.scratch.run(&["debate", TOPIC, "--choices", "Postgres,Redis", "--rounds", "1"]);
    assert_contains(output.ok(), &["One model voted twice for Postgres"]);
    assert_lacks(output.ok(), &["Split"]);

    let server = panel.serve();
    let with_editor = json!({"topic": TOPIC, "choices": ["Postgres", "Redis"], "rounds": 1});
    let session = server.call("brainstorm", with_editor).session_id();
    let response = format!("{EDITOR_TURN}\nCHOICE: Postgres");
    let report =
        server.call("brainstorm_respond", json!({"session_id": session, "response": response}));
    assert_contains(report.ok(), &["The editor and one model voted for Postgres"]);
}

#[test]
fn a_decision_record_has_the_context_and_each_options_pros_and_cons() {
    let options =
        "OPTION: Postgres\nPRO: We run it.\nCON: It polls.\nOPTION: Redis\nPRO: Fast.\nCON: New.";
    let panel = Panel::new(move |request| match is_synthesis(request) {
        true if request.prompt.contains("PRO:") => Reply::text(format!("{SYNTHESIS}\n\n{options}")),
        true => Reply::text(SYNTHESIS),
        false => Reply::text("It needs no new server.\nCHOICE: Postgres"),
    });
    let context = "We have 40 jobs a second.";
    let record = [
        "## Context",
        context,
        "## Considered options",
        "### Postgres",
        "- For: We run it.",
        "- Against: It polls.",
        "### Redis",
        "## Decision",
        "## Dissent\n\nOne side wants Redis.\n\n##",
    ];
    let arguments = ["debate", TOPIC, "--context", context, "--format", "adr"];
    assert_in_order(panel.scratch.run(&arguments).ok(), &record);
    assert_in_order(panel.debate(json!({"context": context, "format": "adr"})).ok(), &record);

    let server = panel.serve();
    let held = server.call("brainstorm", debate(json!({"choices": ["Postgres", "Redis"]})));
    let later =
        server.call("brainstorm_result", json!({"session_id": held.session_id(), "format": "adr"}));
    assert_in_order(
        later.ok(),
        &["### Postgres", "It needs no new server.", "### Redis", "nobody voted"],
    );
}

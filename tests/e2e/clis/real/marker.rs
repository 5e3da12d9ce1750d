//! A file in the home can't be read from inside the sandbox of any real program.
//!
//! The programs run with their tools off, so a library that is loaded into each does the reading.
#![cfg(target_os = "linux")]

use brainstorm_testkit::{Endpoint, Value, json};

use super::super::{ask, merged};
use super::{Machine, claude, codex, others};

/// As each process starts, this appends to a log whether the marker could be opened.
const PROBE: &str = r#"
#include <stdio.h>
#include <stdlib.h>
__attribute__((constructor)) static void probe(void) {
    const char *marker = getenv("MARKER"), *path = getenv("MARKER_LOG");
    FILE *log = marker && path ? fopen(path, "a") : NULL;
    if (!log) return;
    FILE *file = fopen(marker, "r");
    fputs(file ? "read\n" : "denied\n", log);
    if (file) fclose(file);
    fclose(log);
}
"#;

/// `log_in` sets the program up for the endpoint, and gives its provider's entry.
fn check(program: &str, model: &str, log_in: impl Fn(&Machine, &Endpoint) -> Value) {
    let endpoint = Endpoint::saying("Use SQL.");
    let mut machine = Machine::with(&[program]);
    let folder = machine.scratch.root().join("probe");
    let source = machine.scratch.write(folder.join("probe.c"), PROBE);
    let library = folder.join("probe.so");
    let mut compiler = machine.scratch.program("cc");
    compiler.env("PATH", std::env::var_os("PATH").unwrap());
    compiler.args(["-shared", "-fPIC", "-o"]).args([&library, &source]);
    assert!(compiler.status().unwrap().success());

    let log = folder.join("log");
    let marker = machine.home("private.txt");
    let mut entry = log_in(&machine, &endpoint);
    let probe = json!({"LD_PRELOAD": library, "MARKER": marker, "MARKER_LOG": log});
    entry["env"] = merged(entry["env"].take(), probe);
    for (readable, expected) in [(json!([]), "denied"), (json!([marker]), "read")] {
        let settings = json!({"adapter": program, "writable": [folder], "readable": readable});
        machine.scratch.provider("it", merged(entry.clone(), settings));
        machine.scratch.write(&log, "");
        assert_eq!(ask(&machine.scratch, &format!("it:{model}"), "Hi").text(), "Use SQL.");
        let attempts = machine.scratch.read(&log);
        assert!(!attempts.is_empty(), "no process of {program} loaded the probe");
        assert!(attempts.lines().all(|outcome| outcome == expected), "{attempts}");
    }
}

fn with_env(env: Value) -> Value {
    json!({"type": "cli", "env": env})
}

#[test]
#[ignore = "needs the real claude: run .ci/steps/50-agent-clis"]
fn claude() {
    check("claude", "sonnet", |_, endpoint| claude::entry(endpoint));
}

#[test]
#[ignore = "needs the real codex: run .ci/steps/50-agent-clis"]
fn codex() {
    check("codex", "default", |_, endpoint| codex::entry(endpoint));
}

#[test]
#[ignore = "needs the real gemini: run .ci/steps/50-agent-clis"]
fn gemini() {
    check("gemini", "gemini-3.8-flash", |machine, it| with_env(others::log_in_gemini(machine, it)));
}

#[test]
#[ignore = "needs the real qwen: run .ci/steps/50-agent-clis"]
fn qwen() {
    check("qwen", "m", |machine, it| with_env(others::log_in_qwen(machine, it)));
}

#[test]
#[ignore = "needs the real opencode: run .ci/steps/50-agent-clis"]
fn opencode() {
    check("opencode", "default", |machine, it| with_env(others::log_in_opencode(machine, it)));
}

#[test]
#[ignore = "needs the real kimi: run .ci/steps/50-agent-clis"]
fn kimi() {
    check("kimi", "default", |machine, it| with_env(others::log_in_kimi(machine, it)));
}

#[test]
#[ignore = "needs the real grok: run .ci/steps/50-agent-clis"]
fn grok() {
    check("grok", "m", |machine, it| with_env(others::log_in_grok(machine, it)));
}

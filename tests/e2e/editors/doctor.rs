//! `brainstorm doctor`, completions and the config's schema.

use brainstorm_testkit::{
    Endpoint, Reply, Scratch, Setup, Value, Wire, assert_contains, assert_lacks, json,
};

use super::KEY;
use crate::BINARY;
use crate::debate::panel::{Panel, merged};

struct Findings(Value);

impl Findings {
    /// Also checks what holds for every run.
    fn of(scratch: &Scratch, flags: &[&str]) -> Self {
        let output = scratch.run(&[&["doctor", "--format", "json"], flags].concat());
        let report = output.json();
        assert_eq!(output.code, Some(i32::from(report["status"] == "failure")), "{report:#}");
        assert_lacks(&output.stdout, &[KEY]);
        for check in report["checks"].as_array().unwrap() {
            assert_eq!(check["fix"].is_null(), check["status"] == "ok", "{check}");
        }
        Self(report)
    }

    #[track_caller]
    fn assert(&self, area: &str, name: &str, status: &str, words: &[&str]) {
        let mut checks = self.0["checks"].as_array().unwrap().iter();
        let check =
            checks.find(|it| it["area"] == area && it["name"] == name && it["status"] == status);
        assert_contains(
            &check.unwrap_or_else(|| panic!("no such check: {:#}", self.0)).to_string(),
            words,
        );
    }
}

#[test]
fn a_bare_machine_is_warned_and_does_not_fail() {
    let scratch = Scratch::new(BINARY);
    let findings = Findings::of(&scratch, &[]);
    findings.assert("panel", "default", "warning", &["hosted", "OPENAI_API_KEY"]);
    assert_contains(scratch.run(&["doctor"]).ok(), &["warn  panel default", "Fix: ", "0 failures"]);
}

#[test]
fn a_default_panel_fails_if_none_of_its_models_can_be_asked() {
    let models = ["openai:gpt-5", "gemini:gemini-3-pro"];
    let mut scratch = Scratch::new(BINARY);
    for config in [
        json!({"defaults": {"models": models}}),
        json!({"panels": {"pair": models}, "defaults": {"panel": "pair"}}),
    ] {
        let findings = Findings::of(scratch.config(config), &[]);
        findings.assert("panel", "default", "failure", &["OPENAI_API_KEY", "GEMINI_API_KEY"]);
    }
    let findings = Findings::of(scratch.env("OPENAI_API_KEY", KEY), &[]);
    findings.assert("panel", "default", "warning", &["Only 1 of", "GEMINI_API_KEY"]);
    let findings = Findings::of(scratch.env("GEMINI_API_KEY", KEY), &[]);
    findings.assert("panel", "default", "ok", &models);

    for (defaults, cause) in [
        (json!({"panel": "gone"}), "no panel `gone`"),
        (json!({"models": ["opnai:gpt-5"]}), "Did you mean `openai`?"),
    ] {
        let findings = Findings::of(scratch.config(json!({"defaults": defaults})), &[]);
        findings.assert("panel", "default", "failure", &[cause]);
    }
}

#[test]
fn nothing_is_sent_unless_it_is_live_and_then_no_model_is_called() {
    let panel = Panel::willing();
    Findings::of(&panel.scratch, &[]).assert("provider", "lab", "ok", &["no key"]);
    assert_eq!(panel.endpoint.connections(), 0);
    Findings::of(&panel.scratch, &["--live"]).assert("provider", "lab", "ok", &["lists 1 model"]);
    assert_eq!(panel.endpoint.count(), 0);
}

#[test]
fn a_broken_config_or_a_missing_key_fails_with_its_fix() {
    let mut scratch = Scratch::new(BINARY);
    scratch.provider(
        "lab",
        json!({"baseURL": "http://lab.test", "apiKeyEnv": "LAB_KEY", "modle": "m"}),
    );
    let findings = Findings::of(&scratch, &[]);
    findings.assert("provider", "lab", "failure", &["LAB_KEY is not set", "Set it"]);
    findings.assert("config", "brainstorm", "warning", &["Did you mean `model`?"]);

    scratch.write(scratch.config_path(), "{\n  \"providers\": ?\n}");
    Findings::of(&scratch, &[]).assert("config", "brainstorm", "failure", &["line 2"]);
}

#[test]
fn live_finds_a_rejected_key_an_unknown_model_and_a_dead_server() {
    let every_path = || Setup { every_path: true, ..Setup::default() };
    let refusing = Endpoint::with(every_path(), |_| Reply::error(401, format!("bad key {KEY}")));
    let dead = Endpoint::with(every_path(), |_| Reply::cut());
    let mut panel = Panel::willing().env("LAB_KEY", KEY);
    let entry = |endpoint: &Endpoint, changes| merged(endpoint.provider(Wire::Chat), changes);
    panel.scratch.provider("refusing", entry(&refusing, json!({"apiKeyEnv": "LAB_KEY"})));
    panel.scratch.provider("dead", entry(&dead, json!({})));
    panel.scratch.provider("typo", entry(&panel.endpoint, json!({"model": "test-modle"})));
    let findings = Findings::of(&panel.scratch, &["--live"]);
    findings.assert("provider", "refusing", "failure", &["bad key", "Set LAB_KEY"]);
    findings.assert("provider", "dead", "failure", &["base URL"]);
    findings.assert("provider", "typo", "warning", &["`test-model`"]);
}

#[cfg(unix)]
#[test]
fn a_cli_is_asked_for_its_login() {
    let mut scratch = Scratch::new(BINARY);
    scratch.script("claude", "exit 1");
    scratch.script("codex", "test \"$1 $2\" = 'login status'");
    scratch
        .provider("gone", json!({"type": "cli", "command": "no-such-cli", "args": ["{{prompt}}"]}));
    let findings = Findings::of(&scratch, &[]);
    findings.assert("cli", "claude", "failure", &["not logged in", "claude auth login"]);
    findings.assert("cli", "codex", "ok", &["logged in"]);
    findings.assert("cli", "gone", "failure", &["no-such-cli"]);
}

#[test]
fn a_missing_sandbox_or_cache_is_a_warning() {
    let mut scratch = Scratch::new(BINARY);
    let file = scratch.write("a-file", "");
    scratch.env("BRAINSTORM_SANDBOX", "off").env("BRAINSTORM_CACHE_DIR", file);
    let findings = Findings::of(&scratch, &[]);
    findings.assert("sandbox", "CLIs", "warning", &["Unset BRAINSTORM_SANDBOX"]);
    findings.assert("cache", "adapters", "warning", &["BRAINSTORM_CACHE_DIR"]);
}

#[test]
fn an_editor_that_would_lack_a_key_or_the_program_is_found() {
    let mut scratch = Scratch::new(BINARY);
    scratch.run(&["install", "gemini"]).ok();
    scratch.env("XAI_API_KEY", KEY);
    Findings::of(&scratch, &[]).assert(
        "editor",
        "gemini",
        "warning",
        &["XAI_API_KEY", "install gemini"],
    );
    scratch.run(&["install", "gemini"]).ok();
    Findings::of(&scratch, &[]).assert("editor", "gemini", "ok", &[]);

    let moved = json!({"mcpServers": {"brainstorm": {"command": scratch.root().join("gone")}}});
    scratch.write(scratch.home().join(".cursor/mcp.json"), moved.to_string());
    Findings::of(&scratch, &[]).assert("editor", "cursor", "failure", &["install cursor"]);
}

#[test]
fn compare_mcps_own_file_is_checked() {
    let scratch = Scratch::new(BINARY);
    let path = scratch.home().join(".compare/config.json");
    let entry = json!({"enabled": true, "model": "m", "api_key": "$LAB_KEY"});
    scratch.write(&path, json!({"providers": {"lab": entry}}).to_string());
    Findings::of(&scratch, &[]).assert("config", "compare", "failure", &["LAB_KEY is not set"]);
    assert_contains(scratch.run(&["install", "gemini", "--print"]).ok(), &["${LAB_KEY}"]);
    scratch.write(&path, "{");
    Findings::of(&scratch, &[]).assert("config", "compare", "failure", &["line 1"]);
}

#[test]
fn deliberation_mcps_own_file_is_checked() {
    let scratch = Scratch::new(BINARY);
    let path = scratch.home().join(".config/deliberation/config.json");
    let providers = json!({"grok": {"apiKeyEnv": "LAB_KEY"}});
    scratch.write(&path, json!({"providers": providers}).to_string());
    assert_contains(scratch.run(&["doctor"]).ok(), &["warn  config deliberation: grok: LAB_KEY"]);
    assert_contains(scratch.run(&["install", "gemini", "--print"]).ok(), &["${LAB_KEY}"]);
    scratch.write(&path, "{");
    Findings::of(&scratch, &[]).assert("config", "deliberation", "failure", &["line 1"]);
}

#[test]
fn a_plugin_that_has_changed_since_it_was_approved_fails() {
    let (scratch, endpoint) = (Scratch::new(BINARY), Endpoint::saying("Unused."));
    let adapter = concat!(env!("CARGO_MANIFEST_DIR"), "/components/openai.wasm");
    let url = endpoint.base_url(Wire::Chat);
    scratch
        .run(&["plugin", "add", adapter, "--name", "own", "--base-url", &url, "--key-env", "NONE"])
        .ok();
    Findings::of(&scratch, &[]).assert("plugin", "own", "ok", &[]);

    let is_copy = |path: &std::path::PathBuf| path.extension().is_some_and(|it| it == "wasm");
    let copy = scratch.files().into_iter().find(is_copy).unwrap();
    std::fs::remove_file(&copy).unwrap();
    std::fs::copy(adapter.replace("openai.wasm", "gemini.wasm"), copy).unwrap();
    Findings::of(&scratch, &[]).assert("plugin", "own", "failure", &["has changed", "plugin add"]);
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_and_clients() {
    let scratch = Scratch::new(BINARY);
    scratch.write("completion", scratch.run(&["completions", "bash"]).ok());
    let script = "source completion
        COMP_WORDS=(brainstorm doc) COMP_CWORD=1; _brainstorm brainstorm doc brainstorm; echo $COMPREPLY
        COMP_WORDS=(brainstorm install win) COMP_CWORD=2; _brainstorm brainstorm win install; echo $COMPREPLY";
    let output = scratch.program(scratch.bin().join("bash")).args(["-c", script]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "doctor\nwindsurf\n");
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        assert_contains(scratch.run(&["completions", shell]).ok(), &["uninstall"]);
    }
}

#[cfg(unix)]
#[test]
fn a_cli_that_cannot_start_is_not_taken_for_a_missing_login() {
    let scratch = Scratch::new(BINARY);
    scratch.script("claude", "echo 'node: not found' >&2; exit 127");
    scratch.script("gemini", "#!/usr/bin/env -S no-node --quiet");
    scratch.script("qwen", "#!/no/such/node");
    scratch.script("kimi", "#!/usr/bin/env sh");
    let findings = Findings::of(&scratch, &[]);
    findings.assert("cli", "claude", "failure", &["does not run: node: not found"]);
    findings.assert("cli", "gemini", "failure", &["Install `no-node`"]);
    findings.assert("cli", "qwen", "failure", &["/no/such/node"]);
    findings.assert("cli", "kimi", "ok", &[]);
}

#[test]
fn a_missing_model_or_a_mere_prefix_of_one_is_a_warning() {
    let mut panel = Panel::willing();
    let url = panel.endpoint.base_url(Wire::Chat);
    panel.scratch.provider("prefix", json!({"baseURL": url, "model": "test"}));
    panel.scratch.provider("bare", json!({"baseURL": url}));
    let findings = Findings::of(&panel.scratch, &["--live"]);
    findings.assert("provider", "prefix", "warning", &["`test` is not in its list"]);
    findings.assert("provider", "bare", "warning", &["no default model"]);
}

#[cfg(target_os = "linux")]
#[test]
fn an_entry_that_cannot_work_is_found() {
    let mut scratch = Scratch::new(BINARY);
    scratch
        .provider("lab", json!({"baseURL": "http://lab.test", "model": "m", "apiKeyEnv": "lab"}));
    scratch.env("lab", KEY);
    let path = scratch.home().join(".codex/config.toml");
    let write = |rest: &str| {
        scratch.write(&path, format!("[mcp_servers.brainstorm]\ncommand = {BINARY:?}\n{rest}"))
    };
    write("");
    Findings::of(&scratch, &[]).assert("editor", "codex", "warning", &["pass lab"]);
    for (setting, status, words) in [
        ("args = ['--toolsets', 'al']", "failure", "invalid value 'al'"),
        ("args = ['doctor']", "failure", "start no server"),
        ("args = ['serve', '--toolsets=all']", "ok", "starts"),
        ("env = {BRAINSTORM_TIMEOUT_MS = '5m'}", "failure", "is `5m`"),
        ("enabled = false # For now.", "warning", "switched off"),
        ("tool_timeout_sec = 60", "warning", "240 s"),
        ("tool_timeout_sec = 60.0\nenv = {BRAINSTORM_WAIT_MS = '50000'}", "ok", "starts"),
    ] {
        write(&format!("env_vars = ['lab']\n{setting}\n"));
        Findings::of(&scratch, &[]).assert("editor", "codex", status, &[words]);
    }
    write("enabled = false\ntool_timeout_sec = 60\n");
    assert_contains(scratch.run(&["install", "codex"]).ok(), &["switched off", "after 60 s"]);
}

#[test]
fn a_root_may_start_with_a_tilde_and_must_exist() {
    let panel = Panel::willing().env("BRAINSTORM_ROOTS", "~/work");
    Findings::of(&panel.scratch, &[]).assert("config", "brainstorm", "warning", &["not a folder"]);
    let file = panel.scratch.write(panel.scratch.home().join("work/a.txt"), "A note.");
    Findings::of(&panel.scratch, &[]).assert("config", "brainstorm", "ok", &[]);
    panel.serve().call("brainstorm_quick", json!({"topic": "t", "files": [file]})).ok();
    assert_contains(&panel.endpoint.requests()[0].prompt, &["A note."]);
}

#[test]
fn kiro_is_warned_about_until_the_user_approves_its_variables() {
    let mut scratch = Scratch::new(BINARY);
    scratch.env("OPENAI_API_KEY", KEY);
    let words = ["OPENAI_API_KEY", "kiroAgent.mcpApprovedEnvVars", "Kiro/User/settings.json"];
    let installed = scratch.run(&["install", "kiro"]);
    assert_contains(installed.ok(), &words);
    Findings::of(&scratch, &[]).assert("editor", "kiro", "warning", &words);

    let entry: Value =
        serde_json::from_str(&scratch.read(scratch.home().join(".kiro/settings/mcp.json")))
            .unwrap();
    let names: Vec<_> =
        entry["mcpServers"]["brainstorm"]["env"].as_object().unwrap().keys().collect();
    let approved = format!("// Mine\n{}", json!({"kiroAgent.mcpApprovedEnvVars": names}));
    let applications = cfg_select! {
        windows => "AppData/Roaming",
        target_os = "macos" => "Library/Application Support",
        _ => ".config",
    };
    scratch.write(scratch.home().join(applications).join("Kiro/User/settings.json"), approved);
    Findings::of(&scratch, &[]).assert("editor", "kiro", "ok", &[]);
}

//! Built-in adapters against scripts that print what the programs do, or are documented to.

use brainstorm_testkit::{Scratch, Value, assert_contains, assert_lacks, json};

use super::ask;
use crate::BINARY;

/// `program` prints these events, one a line, and then runs `ending`.
fn printing(program: &str, events: &[Value], ending: &str) -> Scratch {
    let scratch = Scratch::new(BINARY);
    let lines: String = events.iter().map(|event| format!("{event}\n")).collect();
    scratch.script(program, &format!("cat <<'END'\n{lines}END\n{ending}"));
    scratch
}

#[test]
fn success_with_no_text_is_a_failure_that_shows_stderr() {
    let events = [json!({"status": "SUCCESS", "response": ""})];
    let scratch = printing("agy", &events, "echo 'a tool was auto-denied' >&2");
    ask(&scratch, "antigravity:default", "Hi").assert_failed("empty", &["a tool was auto-denied"]);
}

#[test]
fn an_error_field_fails_even_with_exit_code_zero() {
    for (program, event, kind) in [
        ("agy", json!({"status": "ERROR", "error": "quota exhausted", "response": "x"}), "quota"),
        (
            "droid",
            json!({"type": "result", "is_error": true, "result": "Authentication failed"}),
            "auth",
        ),
        (
            "cursor-agent",
            json!({"is_error": true, "result": "Cannot use this model: m"}),
            "unknown_model",
        ),
        ("grok", json!({"text": "", "stopReason": "Cancelled"}), "other"),
        (
            "qwen",
            json!([{"type": "result", "result": "[API Error: Connection error.]"}]),
            "network",
        ),
    ] {
        let scratch = printing(program, &[event], "");
        ask(&scratch, &format!("{program}-cli:m"), "Hi").assert_failed(kind, &[program]);
    }
}

#[test]
fn cursors_model_is_a_label_and_proves_nothing() {
    let events = [
        json!({"type": "system", "subtype": "init", "model": "Grok 4 Fast"}),
        json!({"type": "result", "result": "Use SQL.", "usage": {"inputTokens": 900, "outputTokens": 4}}),
    ];
    let seat = ask(&printing("cursor-agent", &events, ""), "grok@cursor-agent:grok-4", "Hi");
    assert_eq!(seat.text(), "Use SQL.");
    assert_eq!(
        (&seat.0["attribution"], &seat.0["served_model"]),
        (&json!("selected_only"), &Value::Null)
    );
    assert_eq!(
        (&seat.0["display_label"], &seat.0["usage"]["input"]),
        (&json!("Grok 4 Fast"), &json!(900))
    );
}

#[test]
fn cursor_falling_back_to_auto_is_a_mismatch() {
    for label in ["Auto", "Auto (Composer 2)", "Sonnet (fallback)"] {
        let events = [json!({"subtype": "init", "model": label}), json!({"result": "Use SQL."})];
        let scratch = printing("cursor-agent", &events, "");
        assert_eq!(ask(&scratch, "grok@cursor-agent:grok-4", "Hi").0["attribution"], "mismatch");
        assert_eq!(ask(&scratch, "cursor-agent:default", "Hi").0["display_label"], label);
    }
}

#[test]
fn an_id_that_may_be_an_echo_verifies_nothing() {
    let stats = json!({"models": {"m": {"tokens": {"prompt": 5, "candidates": 3}}}});
    for (program, event) in [
        ("gemini", json!({"response": "Yes.", "stats": stats})),
        ("qwen", json!([{"type": "result", "result": "Yes.", "stats": stats}])),
        ("grok", json!({"text": "Yes.", "modelUsage": {"m": {}}})),
    ] {
        let scratch = printing(program, &[event], "");
        let attribution =
            |model| ask(&scratch, &format!("{program}-cli:{model}"), "Hi").0["attribution"].take();
        assert_eq!([attribution("m"), attribution("other")], ["selected_only", "mismatch"]);
    }
}

#[test]
fn a_notice_in_place_of_json_is_no_answer() {
    for program in ["gemini", "qwen", "opencode", "kimi", "grok"] {
        let participant = format!("{program}-cli:m");
        let plain = printing(program, &[], "echo 'An update is out.'");
        ask(&plain, &participant, "Hi").assert_failed("bad_reply", &["An update is out."]);
        let wrapped = printing(program, &[json!({"notice": "An update is out."})], "");
        ask(&wrapped, &participant, "Hi").assert_failed("empty", &[program]);
    }
}

#[test]
fn a_best_effort_clis_plain_text_is_taken_with_a_note() {
    let seat = ask(&printing("droid", &[], "echo '[1] Use SQL.'"), "droid:m", "Hi");
    assert_eq!(seat.text(), "[1] Use SQL.");
    assert_contains(&seat.0["notes"].to_string(), &["printed no JSON"]);
}

#[test]
fn a_built_in_cli_starts_in_an_empty_folder_whatever_its_cwd() {
    let mut scratch = printing("codex", &[], r#"echo "files:$(ls -A):""#);
    scratch.provider("codex", json!({"type": "cli", "cwd": "."})).write("AGENTS.md", "Mine.");
    assert_eq!(ask(&scratch, "codex:m", "Hi").text(), "files::");
    assert_contains(scratch.run(&["providers"]).ok(), &["`cwd` is not applied"]);
}

#[test]
fn a_backends_key_variable_is_a_name_and_never_a_key() {
    let mut scratch = printing("claude", &[], "echo $ANTHROPIC_AUTH_TOKEN");
    scratch.provider("glm", json!({"type": "cli", "apiKeyEnv": "${PLAN}"})).env("PLAN", "short");
    assert_eq!(ask(&scratch, "glm:m", "Hi").text(), "short");

    scratch.provider("glm", json!({"type": "cli", "apiKeyEnv": "sk-made-up-0123456789"}));
    let output = scratch.run(&["quick", "Hi", "--models", "glm:m"]);
    assert_contains(output.err(), &["never the key itself"]);
    assert_lacks(&format!("{}{}", output.stdout, output.stderr), &["made-up"]);
}

#[test]
fn each_best_effort_cli_is_handed_the_model_and_the_prompt() {
    for (program, script) in [
        ("agy", r#"echo "model $3"; shift 8; echo "$1""#),
        ("droid", r#"echo "model $5"; cat "$7""#),
        ("cursor-agent", r#"echo "model $8"; cat"#),
    ] {
        let scratch = Scratch::new(BINARY);
        scratch.script(program, script);
        let seat = ask(&scratch, &format!("{program}:big"), "Which store?");
        assert_contains(seat.text(), &["model big", "Which store?"]);
    }
}

#[test]
fn a_stream_that_ends_early_is_no_answer() {
    let claude =
        json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "Appro"}]}});
    let codex =
        json!({"type": "item.completed", "item": {"type": "agent_message", "text": "Appro"}});
    let opencode = json!({"type": "text", "part": {"text": "Appro"}});
    for (program, event) in [("claude", claude), ("codex", codex), ("opencode", opencode)] {
        let scratch = printing(program, &[event], "");
        ask(&scratch, &format!("{program}:m"), "Hi").assert_failed("bad_reply", &["discarded"]);
    }
}

#[test]
fn vendor_keys_are_kept_from_the_child() {
    let keys = [
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "OPENAI_API_KEY",
        "CODEX_API_KEY",
        "GEMINI_API_KEY",
    ];
    for program in ["claude", "codex", "gemini"] {
        let mut scratch = printing(program, &[], "env");
        scratch.provider(program, json!({"type": "cli", "options": {"parser": "text"}}));
        for key in keys {
            scratch.env(key, "made-up-key-0123456789");
        }
        assert_lacks(ask(&scratch, &format!("{program}:m"), "Hi").text(), &keys);
    }
}

#[test]
fn a_backend_has_its_own_url_key_and_model() {
    for (name, variable, url, model) in [
        ("moonshot", "MOONSHOT_API_KEY", "https://api.moonshot.ai/anthropic", "kimi-k3"),
        ("minimax", "MINIMAX_API_KEY", "https://api.minimax.io/anthropic", "MiniMax-M3"),
        ("glm", "ZAI_API_KEY", "https://api.z.ai/api/anthropic", "glm-5.3"),
    ] {
        let mut scratch = printing("claude", &[], r#"env; echo "$@""#);
        scratch.provider(name, json!({"type": "cli"})).env("CLAUDE_CODE_OAUTH_TOKEN", "mine");
        let participant = format!("{name}:default");
        ask(&scratch, &participant, "Hi").assert_failed("auth", &[variable]);

        scratch.env(variable, "short");
        let seat = ask(&scratch, &participant, "Hi");
        assert_contains(
            seat.text(),
            &[url, "ANTHROPIC_AUTH_TOKEN=short", &format!("--model {model}")],
        );
        assert_lacks(seat.text(), &["OAUTH"]);
    }
}

#[test]
fn codex_default_is_the_model_in_the_users_config() {
    let scratch = printing("codex", &[], r#"echo "$@""#);
    assert_lacks(ask(&scratch, "codex:default", "Hi").text(), &[" -m "]);
    scratch.write(
        scratch.home().join(".codex/config.toml"),
        "model = \"mine\"\n[tui]\nmodel = \"no\"\n",
    );
    assert_contains(ask(&scratch, "codex:default", "Hi").text(), &[" -m mine "]);
    assert_contains(ask(&scratch, "codex:other", "Hi").text(), &[" -m other "]);
}

#[test]
fn codex_finds_its_login_and_version_manager_but_no_skills_or_instructions() {
    let scratch = printing("codex", &[], r#"cat ~/.tool-versions; ls -A ~ "$CODEX_HOME""#);
    for folder in [".asdf/shims", ".asdf/installs"] {
        std::fs::create_dir_all(scratch.home().join(folder)).unwrap();
    }
    let shim = scratch.home().join(".asdf/shims/codex");
    std::fs::rename(scratch.bin().join("codex"), &shim).unwrap();
    scratch.link(shim);
    for file in
        [".tool-versions", ".agents/skills/x/SKILL.md", ".codex/auth.json", ".codex/AGENTS.md"]
    {
        scratch.write(scratch.home().join(file), "nodejs 22");
    }
    let seat = ask(&scratch, "codex:default", "Hi");
    assert_contains(seat.text(), &["nodejs 22", "auth.json"]);
    assert_lacks(seat.text(), &[".agents", "AGENTS.md"]);
    assert_eq!(scratch.read(scratch.home().join(".codex/auth.json")), "nodejs 22");
}

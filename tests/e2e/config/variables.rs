//! Providers and settings from the environment.

use brainstorm_testkit::{Endpoint, Scratch, Wire, assert_contains, json};

use super::{KEY, ask, default_panel, listing};
use crate::BINARY;

/// Name, prefix of its variables, and default model where the name's own is promised.
const PRESETS: [(&str, &str, Option<&str>); 14] = [
    ("openai", "OPENAI", Some("gpt-6.1-sol")),
    ("deepseek", "DEEPSEEK", Some("deepseek-flash")),
    ("gemini", "GEMINI", Some("gemini-3.8-flash")),
    ("moonshot", "MOONSHOT", Some("kimi-k3")),
    ("minimax", "MINIMAX", Some("MiniMax-M3")),
    ("glm", "ZAI", Some("glm-5.3")),
    ("qwen", "DASHSCOPE", Some("qwen3.8-max")),
    ("xai", "XAI", Some("grok-4.7")),
    ("xai", "GROK", Some("grok-4.7")),
    ("anthropic", "ANTHROPIC", None),
    ("groq", "GROQ", None),
    ("mistral", "MISTRAL", None),
    ("together", "TOGETHER", None),
    ("openrouter", "OPENROUTER", None),
];

fn with_variables(prefix: &str, endpoint: &Endpoint) -> Scratch {
    let mut scratch = Scratch::new(BINARY);
    scratch.env(&format!("{prefix}_API_KEY"), KEY);
    scratch.env(&format!("{prefix}_BASE_URL"), endpoint.base_url(Wire::Chat));
    scratch
}

#[test]
fn each_preset_takes_its_key_url_and_default_model() {
    for (name, prefix, default) in PRESETS {
        let endpoint = Endpoint::saying("Postgres.");
        let mut scratch = with_variables(prefix, &endpoint);
        if let Some(model) = default {
            assert_contains(
                &listing(&scratch),
                &[&format!("**{name}** (API) → default model: `{model}`")],
            );
        }
        scratch.env(&format!("{prefix}_DEFAULT_MODEL"), "chosen");
        assert_contains(ask(&scratch, &format!("{name}:default")).ok(), &["Postgres."]);
        let request = &endpoint.requests()[0];
        assert_eq!((request.model.as_str(), request.key()), ("chosen", Some(KEY)), "{name}");
    }
}

#[test]
fn ollama_needs_no_key_and_a_model_is_split_at_the_first_colon() {
    let endpoint = Endpoint::saying("Postgres.");
    let mut scratch = with_variables("OPENROUTER", &endpoint);
    scratch
        .env("OLLAMA_BASE_URL", endpoint.base_url(Wire::Chat))
        .env("OLLAMA_DEFAULT_MODEL", "a:1b");
    for participant in ["ollama:default", "ollama:llama3.1:8b", "openrouter:vendor/model:free"] {
        ask(&scratch, participant).ok();
    }
    let requests = endpoint.requests();
    let sent: Vec<_> =
        requests.iter().map(|request| (request.model.as_str(), request.key())).collect();
    assert_eq!(sent, [("a:1b", None), ("llama3.1:8b", None), ("vendor/model:free", Some(KEY))]);
}

#[test]
fn extra_prefixes_become_providers() {
    let endpoint = Endpoint::saying("Postgres.");
    let mut scratch = with_variables("ACME", &endpoint);
    scratch.env("ACME_DEFAULT_MODEL", "rocket").env("BRAINSTORM_EXTRA_PROVIDERS", "ACME, HALF");
    scratch.env("HALF_API_KEY", KEY);
    assert_contains(ask(&scratch, "acme:default").ok(), &["acme:rocket"]);
    assert_eq!(default_panel(&scratch), ["acme"]);
    assert_contains(&listing(&scratch), &["HALF_BASE_URL"]);
}

#[test]
fn a_blank_or_unexpanded_key_is_unset_and_nothing_is_sent() {
    let endpoint = Endpoint::saying("Postgres.");
    let values = [
        ("", "blank"),
        ("  ", "blank"),
        ("${OPENAI_API_KEY}", "placeholder"),
        ("${env:OPENAI_API_KEY}", "placeholder"),
        ("$OPENAI_API_KEY", "placeholder"),
        ("%OPENAI_API_KEY%", "placeholder"),
    ];
    for (value, why) in values {
        let mut scratch = with_variables("OPENAI", &endpoint);
        scratch.env("OPENAI_API_KEY", value);
        assert_contains(ask(&scratch, "openai:gpt-4o").err(), &["OPENAI_API_KEY", why]);
        assert_contains(&listing(&scratch), &["OPENAI_API_KEY", why]);
        assert_eq!(default_panel(&scratch), [""; 0]);
    }
    assert_eq!(endpoint.connections(), 0);
}

#[test]
fn a_key_pasted_with_quotes_or_a_line_end_is_the_same_key() {
    let endpoint = Endpoint::saying("Postgres.");
    for pasted in [format!("{KEY}\r\n"), format!(" {KEY} "), format!("\"{KEY}\"")] {
        ask(with_variables("OPENAI", &endpoint).env("OPENAI_API_KEY", pasted), "openai:gpt-4o")
            .ok();
    }
    assert!(endpoint.requests().iter().all(|request| request.key() == Some(KEY)));
}

#[test]
fn an_editor_spends_an_inherited_anthropic_key_only_when_it_is_named() {
    let endpoint = Endpoint::saying("Postgres.");
    let mut scratch = with_variables("ANTHROPIC", &endpoint);
    for tool in ["brainstorm", "brainstorm_quick"] {
        let unnamed = scratch.serve().call(tool, json!({"topic": "Which store?"}));
        assert_contains(unnamed.ok(), &["- opus: ticket"]);
    }
    let api = json!({"topic": "Which store?", "mode": "api"});
    assert_contains(scratch.serve().call("brainstorm_quick", api).err(), &["No provider is ready"]);
    assert_eq!(endpoint.count(), 0);
    ask(&scratch, "anthropic:default").ok();

    scratch.provider(
        "anthropic",
        json!({"baseURL": endpoint.url(), "apiKeyEnv": "ANTHROPIC_API_KEY"}),
    );
    assert_eq!(default_panel(&scratch), ["anthropic"]);
}

#[test]
fn a_bad_setting_is_named_with_its_value_and_the_server_starts() {
    let endpoint = Endpoint::saying("Postgres.");
    for (name, value) in [("BRAINSTORM_TIMEOUT_MS", "5s"), ("BRAINSTORM_SANDBOX", "strict")] {
        let result = ask(with_variables("OPENAI", &endpoint).env(name, value), "openai:gpt-4o");
        assert_contains(result.err(), &[name, value]);
    }
}

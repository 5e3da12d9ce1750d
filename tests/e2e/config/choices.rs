//! Named panels, `defaults`, `dry_run`, and `setup` without questions.

use std::collections::BTreeSet;

use brainstorm_testkit::{
    Endpoint, Reply, Scratch, Setup, Value, Wire, assert_contains, assert_lacks, json,
};

use crate::BINARY;
use crate::debate::panel::{Panel, TOPIC, usual};
use crate::review::DIFF;

fn configured(choices: Value) -> Panel {
    let mut panel = Panel::new(|request| {
        if request.system.contains("\"findings\"") {
            Reply::text(r#"{"findings": []}"#)
        } else {
            usual(request)
        }
    });
    let mut entry = panel.endpoint.provider(Wire::Chat);
    entry["price"] = json!({"input": 2, "output": 10});
    panel
        .scratch
        .config(crate::debate::panel::merged(json!({"providers": {"lab": entry}}), choices));
    panel
}

fn ids(result: &Value) -> Vec<&str> {
    result["participants"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap()).collect()
}

/// A machine whose local servers are all `endpoint`'s, which has only Ollama's models.
pub fn with_local_models(models: &'static [&'static str]) -> (Endpoint, Scratch) {
    let endpoint = Endpoint::with(Setup { every_path: true, ..Setup::default() }, |request| {
        match &*request.path {
            "/v1/models" => Reply::json(
                200,
                json!({"data": Value::from_iter(models.iter().map(|id| json!({"id": id})))}),
            ),
            "/v1/chat/completions" => Reply::text("Yes."),
            _ => Reply::error(404, "no"),
        }
    });
    let mut scratch = Scratch::new(BINARY);
    scratch.env("OLLAMA_BASE_URL", endpoint.base_url(Wire::Chat));
    for variable in ["LMSTUDIO_BASE_URL", "VLLM_BASE_URL"] {
        scratch.env(variable, format!("{}/absent", endpoint.url()));
    }
    (endpoint, scratch)
}

#[test]
fn defaults_fill_what_a_call_leaves_out_in_the_terminal_and_in_an_editor() {
    let panels = json!({"pair": ["lab", "lab:beta"], "one": ["lab:gamma"]});
    let panel = configured(
        json!({"panels": panels, "defaults": {"panel": "pair", "rounds": 1, "participate": false}}),
    );
    let result = panel.serve().call("brainstorm", json!({"topic": TOPIC, "format": "json"})).json();
    assert_eq!(
        (&result["mode"], ids(&result)[1], panel.endpoint.count()),
        (&json!("api"), "lab:beta", 3)
    );
    let run = |flags: &[&str]| {
        panel.scratch.run(&[&["quick", TOPIC, "--format", "json"], flags].concat())
    };
    assert_eq!(ids(&run(&["--panel", "One"]).json()), ["lab:gamma"]);
    assert_eq!(ids(&run(&["-m", "lab:alpha"]).json()), ["lab:alpha"]);
    assert_contains(run(&["--panel", "three"]).err(), &["no panel `three`", "pair, one"]);
    assert_contains(run(&["--panel", "one", "-m", "lab"]).err(), &["not both"]);
    let wrong = configured(json!({"defaults": {"fail_on": "severe"}}));
    assert_contains(wrong.scratch.run(&["quick", TOPIC]).err(), &["defaults.fail_on", "critical"]);
}

#[test]
fn the_older_servers_tools_ask_the_chosen_panel_and_nobody_else() {
    for (tool, arguments) in [
        ("ask-all", json!({"prompt": TOPIC})),
        ("consensus", json!({"prompt": TOPIC, "maxRounds": 1})),
        ("compare_run", json!({"code": "x = 1", "issue": "Is it right?"})),
    ] {
        let panel = configured(json!({"defaults": {"models": ["lab:beta", "lab:gamma"]}}));
        panel.serve().call(tool, arguments.clone()).ok();
        let asked =
            BTreeSet::from_iter(panel.endpoint.requests().iter().map(|it| it.model.clone()));
        assert_eq!(Vec::from_iter(asked), ["beta", "gamma"], "{tool}");
        let wrong = configured(json!({"defaults": {"panel": "gone"}}));
        assert_contains(&wrong.serve().call(tool, arguments).text, &["no panel `gone`"]);
        assert_eq!(wrong.endpoint.count(), 0);
    }
}

#[test]
fn on_a_chosen_panel_a_providers_only_seat_keeps_the_providers_name() {
    let mut panel = configured(json!({"defaults": {"models": ["lab:beta", "two:gamma"]}}));
    panel.scratch.provider("two", panel.endpoint.provider(Wire::Chat));
    let arguments = json!({"code": "x = 1", "issue": "Is it right?", "providers": ["lab", "two"]});
    let result = panel.serve().call("compare_run", arguments).json();
    assert!(result["lab"].is_object() && result["two"].is_object(), "{result}");
}

#[test]
fn a_dry_run_names_no_ceiling_where_it_knows_no_price() {
    let shown = Panel::new(usual).scratch.run(&["quick", TOPIC, "-m", "lab:alpha", "--dry-run"]);
    assert_contains(shown.ok(), &["**Highest cost:** unknown"]);
}

#[test]
fn a_default_panel_that_does_not_exist_is_named_wherever_the_panel_is_shown() {
    let panel = configured(json!({"defaults": {"panel": "gone"}}));
    let commands: [&[&str]; 4] =
        [&["quick", TOPIC], &["providers"], &["providers", "--format", "json"], &["doctor"]];
    for command in commands {
        let ran = panel.scratch.run(command);
        assert_contains(&format!("{}{}", ran.stdout, ran.stderr), &["no panel `gone`"]);
    }
}

#[test]
fn a_project_cannot_loosen_the_gate_unapproved() {
    let panel = configured(json!({}));
    panel.scratch.write("brainstorm.config.json", r#"{"defaults": {"exclude": ["src"]}}"#);
    panel.scratch.run_with_stdin(&["review", "-"], DIFF).ok();
    assert_contains(panel.scratch.run(&["approve"]).ok(), &["the default exclude: [\"src\"]"]);
    assert_contains(panel.scratch.run_with_stdin(&["review", "-"], DIFF).ok(), &["by `exclude`"]);
}

#[test]
fn a_dry_run_calls_nobody_and_foretells_the_calls_and_the_cost() {
    let panel = configured(json!({}));
    panel.scratch.write("notes.txt", "word ".repeat(80_000));
    let arguments = json!({"topic": TOPIC, "models": ["lab:alpha", "lab:beta"], "files": ["notes.txt"], "dry_run": true, "format": "json"});
    let plan = panel.serve().call("brainstorm", arguments).json();
    assert_eq!(
        (&plan["status"], &plan["subject"]["files"]),
        (&json!("dry_run"), &json!(["notes.txt"]))
    );
    assert_eq!(crate::review::column(&plan["participants"], "calls"), json!([4, 3]));
    let [likely, highest] =
        ["likely_cost_usd", "highest_cost_usd"].map(|name| plan[name].as_f64().unwrap());
    assert!((1.4..1.6).contains(&likely) && highest > 2.0 * likely, "{plan:#}");
    for command in [["review", "-"], ["consensus", TOPIC], ["ask", TOPIC]] {
        let output = panel
            .scratch
            .run_with_stdin(&[&command[..], &["--dry-run", "-m", "lab:a,lab:b"]].concat(), DIFF);
        assert_contains(output.ok(), &["No model was called", &panel.endpoint.url(), "at most $"]);
    }
    assert_eq!(panel.endpoint.connections(), 0);
    panel.scratch.run(&["debate", TOPIC, "-m", "lab:alpha,lab:beta", "-f", "notes.txt"]).ok();
    assert_eq!(panel.endpoint.count(), 7);
}

#[test]
fn a_typed_path_is_read_wherever_it_lies_and_a_callers_is_not() {
    let panel = Panel::willing();
    let outside = panel.scratch.write(panel.scratch.home().join("plan.md"), "The outside plan.");
    let secret = panel.scratch.write(panel.scratch.home().join(".ssh/config"), "Host private");
    let files = format!("{},{}", outside.display(), secret.display());
    assert_contains(panel.scratch.run(&["quick", TOPIC, "-f", &files]).ok(), &["may hold secrets"]);
    assert_contains(&panel.endpoint.requests()[0].prompt, &["The outside plan."]);
    assert_lacks(&panel.endpoint.requests()[0].prompt, &["Host private"]);
    assert_contains(
        panel.serve().call("brainstorm_quick", json!({"topic": TOPIC, "files": [outside]})).err(),
        &["is outside"],
    );
}

#[test]
fn one_local_server_leads_to_a_panel_of_different_models() {
    let (_endpoint, mut scratch) = with_local_models(&[
        "nomic-embed-text",
        "qwen3:8b",
        "llama3.2:3b",
        "gemma3:4b",
        "phi4:14b",
    ]);
    assert_contains(
        scratch.run(&["setup"]).ok(),
        &["[x] ollama:qwen3:8b", "[ ] ollama:phi4:14b", "Nothing was changed"],
    );
    assert!(!scratch.config_path().exists());
    scratch.run(&["setup", "--yes", "--history", "--install", "cursor"]).ok();
    let result = scratch.run(&["quick", TOPIC, "--format", "json"]).json();
    assert_eq!(
        (ids(&result), &result["saved"]),
        (vec!["ollama:qwen3:8b", "ollama:llama3.2:3b", "ollama:gemma3:4b"], &json!(true))
    );
    assert_contains(&scratch.read(scratch.home().join(".cursor/mcp.json")), &["brainstorm"]);
    for command in ["providers", "doctor"] {
        assert_contains(&scratch.run(&[command]).stdout, &["ollama:qwen3:8b, ollama:llama3.2:3b"]);
    }
    let listed = scratch.run(&["providers", "--format", "json"]).json();
    assert!(
        listed["providers"].as_array().unwrap().iter().any(|it| it["in_default_panel"] == true)
    );

    std::fs::remove_file(scratch.config_path()).unwrap();
    scratch.unset("LMSTUDIO_BASE_URL").unset("VLLM_BASE_URL");
    assert_contains(scratch.run(&["quick", TOPIC]).ok(), &["`brainstorm setup --yes`"]);
}

#[test]
fn a_gateway_leads_to_three_makers_models_and_setup_keeps_what_is_in_the_config() {
    let (endpoint, mut scratch) = with_local_models(&[
        "openrouter/auto",
        "acme/tiny:free",
        "mistralai/mistral-large",
        "qwen/qwen3-max",
        "z-ai/glm-5",
    ]);
    scratch.env("OLLAMA_BASE_URL", format!("{}/absent", endpoint.url()));
    scratch
        .env("OPENROUTER_API_KEY", "made-up-key-0123456789")
        .env("OPENROUTER_BASE_URL", endpoint.base_url(Wire::Chat));
    scratch.write(scratch.config_path(), "// Mine.\n{\"defaults\": {\"rounds\": 2}}\n");
    scratch.run(&["setup", "--yes"]).ok();
    let written = scratch.read(scratch.config_path());
    assert_contains(&written, &["// Mine.", "\"rounds\": 2", "openrouter:qwen/qwen3-max"]);
    assert_lacks(&written, &["auto", "free", "deep", "history"]);
    assert_contains(scratch.run(&["setup", "--yes"]).ok(), &["which was not changed"]);
    assert_eq!(scratch.read(scratch.config_path()), written);
}

#[test]
fn a_gateway_without_a_model_is_named_as_the_cause_until_a_panel_names_its_models() {
    let (endpoint, mut scratch) = with_local_models(&[]);
    scratch.config(json!({"providers": {"lab": {"baseURL": endpoint.base_url(Wire::Chat)}}}));
    let cause = "lab has no default model. Set its `model`";

    let setup = scratch.run(&["setup", "--yes"]);
    assert_eq!(setup.ok().matches(cause).count(), 1, "{}", setup.stdout);
    assert_contains(scratch.run(&["providers"]).ok(), &[cause, "default model: none"]);
    assert_contains(&scratch.run(&["doctor"]).stdout, &["no default model"]);

    scratch.run(&["setup", "--yes", "--models", "lab:alpha,lab:beta"]).ok();
    assert_lacks(&scratch.run(&["doctor"]).stdout, &["no default model"]);
}

//! The table of models: what it tells adapters and budgets, `brainstorm models`, and its update.

mod dates;
#[cfg(unix)]
mod subscriptions;

use std::path::PathBuf;

use brainstorm_testkit::{
    Endpoint, Piece, Reply, Scratch, Setup, Value, Wire, assert_contains, assert_lacks, json,
};

use crate::BINARY;

const KEY: &str = "made-up-key-0123456789";

/// A home in which the preset with this prefix leads to `endpoint`.
fn with_preset(prefix: &str, endpoint: &Endpoint) -> Scratch {
    let mut scratch = Scratch::new(BINARY);
    scratch.env(&format!("{prefix}_API_KEY"), KEY);
    scratch.env(&format!("{prefix}_BASE_URL"), endpoint.base_url(Wire::Chat));
    scratch
}

fn on_every_path(script: impl Fn(&str) -> Reply + Send + Sync + 'static) -> Endpoint {
    Endpoint::with(Setup { every_path: true, ..Setup::default() }, move |it| script(&it.path))
}

fn facts(scratch: &Scratch, name: &str) -> Value {
    scratch.run(&["models", name, "--format", "json"]).json()["providers"][0]["models"][0].take()
}

fn ask(scratch: &Scratch, model: &str, flags: &[&str]) -> Value {
    let line = [&["quick", "Which store?", "--models", model, "--format", "json"], flags].concat();
    scratch.run(&line).json()["participants"][0].take()
}

fn stored(scratch: &Scratch) -> PathBuf {
    scratch.home().join(".local/share/brainstorm/models.json")
}

/// A list with one of OpenAI's models, at these dollars for one token in and out.
fn list(model: &str, input: Value, output: Value) -> Value {
    json!({model: {
        "litellm_provider": "openai", "mode": "chat",
        "input_cost_per_token": input, "output_cost_per_token": output,
    }})
}

fn update(scratch: &Scratch, list: &Value) {
    scratch.write("list.json", list.to_string());
    scratch.run(&["models", "--update", "--from", "list.json"]).ok();
}

fn doctor(scratch: &Scratch) -> String {
    let report = scratch.run(&["doctor", "--format", "json"]).json();
    let checks = report["checks"].as_array().unwrap().iter();
    let warned = checks.filter(|it| it["area"] == "models" && it["status"] == "warning");
    warned.map(Value::to_string).collect()
}

#[test]
fn every_default_model_has_a_price_and_was_served_on_the_tables_date() {
    let presets = "openai gemini deepseek anthropic groq mistral together moonshot minimax glm qwen \
        xai bedrock vertex vertex-claude";
    let names: Vec<_> = presets.split(' ').map(|name| format!("{name}:default")).collect();
    let mut line = vec!["models", "--format", "json"];
    line.extend(names.iter().map(String::as_str));
    let report = Scratch::new(BINARY).run(&line).json();
    for index in 0..names.len() {
        let model = &report["providers"][index]["models"][0];
        assert!(model["price"]["output"].as_f64() > Some(0.0), "{model}");
        let retires = model["retires"].as_str();
        assert!(retires.is_none() || retires > report["table_date"].as_str(), "{model}");
    }
}

#[test]
fn a_gateway_pays_the_makers_price_under_any_spelling_and_a_local_server_has_none() {
    let mut scratch = Scratch::new(BINARY);
    scratch.provider("far", json!({"baseURL": "https://provider.test/v1", "apiKeyEnv": "NONE"}));
    let price = facts(&scratch, "far:claude-sonnet-4-5")["price"].take();
    assert!(price.is_object());
    for model in [
        "anthropic/claude-4.5-sonnet",
        "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "claude-sonnet-4-5@20250929",
        "claude-sonnet-4.5-thinking",
    ] {
        assert_eq!(facts(&scratch, &format!("far:{model}"))["price"], price, "{model}");
    }
    assert_eq!(facts(&scratch, "far:claude-sonnet-45")["price"], Value::Null);
    let local = facts(&scratch, "ollama:gpt-oss:120b");
    assert_eq!(
        json!([local["reasoning"], local["price"], local["window"]]),
        json!([true, null, null])
    );
}

#[test]
fn a_cloud_has_its_own_prices_and_dates_under_its_own_spellings() {
    let mut scratch = Scratch::new(BINARY);
    scratch.env("AWS_REGION", "eu-west-1").env("GOOGLE_CLOUD_PROJECT", "p");
    let profile = "arn:aws:bedrock:eu-west-1:123456789012:inference-profile";
    for (name, input, retires) in [
        ("bedrock:global.anthropic.claude-sonnet-4-5-20250929-v1:0", 3.0, "2027-04-08"),
        ("bedrock:eu.anthropic.claude-sonnet-4-5-20250929-v1:0", 3.3, "2027-04-08"),
        (
            &format!("bedrock:{profile}/eu.anthropic.claude-sonnet-4-5-20250929-v1:0"),
            3.3,
            "2027-04-08",
        ),
        ("vertex-claude:claude-sonnet-4-5@20250929", 3.0, "2026-11-30"),
        ("azure:claude-sonnet-4.5", 3.0, "2026-12-01"),
    ] {
        let model = facts(&scratch, name);
        let found = json!([model["price"]["input"], model["retires"], model["reasoning"]]);
        assert_eq!(found, json!([input, retires, true]), "{name}");
    }
}

#[test]
fn the_listing_is_what_the_provider_serves_or_else_the_tables() {
    let served = json!({"data": [{"id": "gpt-4o"}, {"id": "new|\u{1b}[2Jone"}]});
    let endpoint = on_every_path(move |_| Reply::json(200, served.clone()));
    let scratch = with_preset("OPENAI", &endpoint);
    let offline = scratch.run(&["models", "--offline"]);
    assert_contains(offline.ok(), &["`gpt-6.1-sol`", "default", "From the table"]);
    assert_eq!(endpoint.connections(), 0);

    let output = scratch.run(&["models"]);
    assert_contains(output.ok(), &["`gpt-4o`", "| 2.5 ", "| 10 ", "new\\|", "unknown"]);
    assert_lacks(output.ok(), &["gpt-6.1-sol", "\u{1b}"]);
    let report = scratch.run(&["models", "--format", "json"]).json();
    assert_eq!(report["providers"][0]["listed_by"], "provider");
    assert_eq!(report["providers"][0]["models"][0]["price"]["input"], 2.5);

    let broken = on_every_path(|_| Reply::error(401, "bad key"));
    let output = with_preset("OPENAI", &broken).run(&["models"]);
    assert_contains(output.ok(), &["bad key", "From the table", "`gpt-6.1-sol`"]);
}

#[test]
fn the_config_overrides_the_table_fact_by_fact() {
    let endpoint =
        Endpoint::in_turn([Reply::text("Yes.").served_by("gpt-4o-2024-08-06").usage(1_000_000, 0)]);
    let mut scratch = with_preset("OPENAI", &endpoint);
    let models = json!({
        "gpt-*": {"reasoning": true, "effortLevels": ["medium"], "images": false},
        "GPT-4o": {"effortLevels": ["high"], "price": {"input": 7, "output": 9}},
    });
    scratch.provider("openai", json!({"models": models}));
    scratch.write("plan.png", b"\x89PNG\r\n\x1a\n\0");
    let reply = ask(&scratch, "openai:gpt-4o", &["--files", "plan.png"]);
    assert_eq!(reply["cost_usd"], 7.0);
    assert_contains(&reply["notes"].to_string(), &["plan.png was not sent"]);
    assert_eq!(endpoint.requests()[0].json["reasoning_effort"], "high");
    assert_eq!(facts(&scratch, "openai:gpt-4o")["window"], 128_000);

    scratch.provider("openai", json!({"models": {"m": {"price": {"input": -1, "output": 1}}}}));
    assert_contains(scratch.run(&["models"]).err(), &["negative"]);
}

#[test]
fn each_model_gets_the_nearest_effort_that_it_takes_at_the_first_try() {
    for (prefix, name, effort, sent) in [
        ("OPENAI", "openai", "none", "low"),
        ("GEMINI", "gemini", "minimal", "low"),
        ("GEMINI", "gemini", "max", "high"),
        ("XAI", "xai", "none", "low"),
        ("XAI", "xai", "max", "xhigh"),
        ("MISTRAL", "mistral", "xhigh", "high"),
    ] {
        let endpoint = Endpoint::saying("Yes.");
        let mut scratch = with_preset(prefix, &endpoint);
        scratch.provider(name, json!({"reasoningEffort": effort}));
        scratch
            .run(&["debate", "Which?", "--models", &format!("{name},{name}"), "--rounds", "1"])
            .ok();
        assert_eq!(endpoint.requests()[0].json["reasoning_effort"], sent, "{name} at {effort}");
    }
}

#[test]
fn only_a_prompt_that_is_sent_again_pays_for_openais_cache() {
    for api in ["chat", "responses"] {
        let endpoint = Endpoint::saying("Yes.");
        let mut scratch = with_preset("OPENAI", &endpoint);
        scratch.provider("openai", json!({"options": {"api": api}}));
        ask(&scratch, "openai:gpt-6.1-sol", &[]);
        ask(&scratch, "openai:gpt-4o", &[]);
        scratch.run(&["debate", "Which?", "--models", "openai,openai", "--rounds", "2"]).ok();
        let sent = endpoint.requests();
        let modes = [0, 1, 2].map(|at| sent[at].json["prompt_cache_options"]["mode"].as_str());
        assert_eq!(modes, [Some("explicit"), None, None], "{api}");
    }
}

#[test]
fn reasoning_that_no_limit_holds_is_reserved_for_and_announced() {
    let endpoint = Endpoint::saying("Yes.");
    let mut scratch = with_preset("XAI", &endpoint);
    let gateway = json!({"baseURL": endpoint.base_url(Wire::Chat), "apiKeyEnv": "XAI_API_KEY"});
    let unlisted = json!({"grok-9": {"price": {"input": 2, "output": 6}}});
    scratch.provider("xai", json!({"models": unlisted})).provider("gateway", gateway);
    let run =
        |model, cap| scratch.run(&["quick", "Which?", "--models", model, "--max-cost-usd", cap]);
    for model in ["xai:grok-4.7", "xai:grok-9", "gateway:x-ai/grok-4.7"] {
        let skipped = run(model, "0.05");
        assert_contains(
            &(skipped.stdout + &skipped.stderr),
            &["Skipped", "leaves out its reasoning"],
        );
    }
    assert_eq!(endpoint.count(), 0);
    let output = run("xai:grok-4.7", "1");
    assert_contains(output.ok(), &["Yes.", "leaves out its reasoning"]);
    assert_contains(&output.stderr, &["warning: xai:grok-4.7", "leaves out its reasoning"]);
}

#[test]
fn an_update_comes_only_on_request_and_keeps_what_the_list_lacks() {
    let mut fresh = list("gpt-new", json!(1e-6), json!(4e-6));
    fresh["gpt-new"]["input_cost_per_token_above_200k_tokens"] = json!(3e-6);
    fresh["gpt-new"]["output_cost_per_token_above_200k_tokens"] = json!(8e-6);
    fresh["gpt-4o"] = list("m", json!(5e-6), json!(2e-5))["m"].take();
    fresh["gpt-cheap"] = list("m", json!(2e-6), json!(2e-6))["m"].take();
    fresh["gpt-cheap"]["off_peak_pricing"] = json!({"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6, "hours_utc": "00:00-00:00"});
    let source = on_every_path(move |_| Reply::json(200, fresh.clone()));
    let endpoint = Endpoint::in_turn([Reply::text("Yes.").usage(1_000_000, 0)]);
    let mut scratch = with_preset("OPENAI", &endpoint);
    scratch.env("BRAINSTORM_MODELS_URL", source.url() + "/lists/models.json");
    assert_eq!(ask(&scratch, "openai:gpt-new", &[])["cost_usd"], Value::Null);
    scratch.run(&["models"]).ok();
    doctor(&scratch);
    assert_eq!(source.connections(), 0);

    assert_contains(scratch.run(&["models", "--update"]).ok(), &["2 new", "1 with another price"]);
    let request = &source.requests()[0];
    assert_eq!((&*request.path, request.key()), ("/lists/models.json", None));
    for (model, usd) in [("gpt-new", 3.0), ("gpt-4o", 5.0), ("gpt-cheap", 1.0), ("gpt-4.1", 2.0)] {
        assert_eq!(ask(&scratch, &format!("openai:{model}"), &[])["cost_usd"], usd, "{model}");
    }
    assert_eq!(facts(&scratch, "openai:gpt-4o")["window"], 128_000);
}

#[test]
fn a_failed_cut_or_absurd_download_leaves_the_table_as_it_was() {
    let scratch = Scratch::new(BINARY);
    let sound = list("gpt-4o", json!(3e-6), json!(9e-6));
    update(&scratch, &sound);
    let before = scratch.read(stored(&scratch));
    let priced = |input, output| Reply::json(200, list("gpt-4o", input, output));
    for reply in [
        Reply::json(503, sound.clone()),
        Reply::json(302, sound.clone()).header("location", "/elsewhere"),
        Reply::cut(),
        Reply::pieces([Piece::bytes(sound.to_string()), Piece::Cut]),
        Reply::raw(200, "application/json", &sound.to_string()[..60]),
        Reply::raw(200, "text/html", "<html>Sign in</html>"),
        Reply::json(200, json!({})),
        Reply::json(200, json!({"message": "Not Found"})),
        priced(json!(-3e-6), json!(9e-6)),
        priced(json!(3), json!(9)),
        priced(json!(0), json!(0)),
        priced(json!("free"), json!(9e-6)),
    ] {
        let source = on_every_path(move |_| reply.clone());
        let output = scratch.run(&["models", "--update", "--from", &(source.url() + "/list.json")]);
        assert_contains(output.err(), &["The table was not changed"]);
        assert!(scratch.read(stored(&scratch)) == before, "{}", output.stderr);
    }
}

#[test]
fn doctor_names_a_retired_default_and_a_damaged_table() {
    let endpoint = Endpoint::in_turn([Reply::error(404, "No such model")]);
    let scratch = with_preset("OPENAI", &endpoint);
    let mut retired = list("gpt-6.1-sol", json!(2e-6), json!(1e-5));
    retired["gpt-6.1-sol"]["deprecation_date"] = json!("2026-01-31");
    retired["gpt-6.1-sol"]["successor_model"] = json!("gpt-7");
    update(&scratch, &retired);
    assert_contains(&doctor(&scratch), &["`gpt-6.1-sol` was retired on 2026-01-31", "`gpt-7`"]);
    assert_lacks(&doctor(&scratch), &["stale"]);
    let failed = ask(&scratch, "openai", &[]);
    assert_contains(&failed["error"].to_string(), &["retired on 2026-01-31", "gpt-7"]);

    scratch.write(stored(&scratch), "{\"version\": 1, \"da");
    assert_contains(&doctor(&scratch), &["can't be read", "models --update"]);
    assert_eq!(facts(&scratch, "openai:gpt-4o")["price"]["input"], 2.5);
}

#[test]
fn a_local_server_alone_answers_with_its_first_chat_model() {
    let ids = ["bge-m3:latest", "all-minilm", "Qwen3-Embedding", "llama3.2:3b"];
    let endpoint = on_every_path(move |path| match path {
        "/v1/models" => Reply::json(200, json!({"data": ids.map(|id| json!({"id": id}))})),
        "/v1/chat/completions" => Reply::text("Use Postgres."),
        _ => Reply::raw(404, "text/plain", "404 page not found"),
    });
    let mut scratch = Scratch::new(BINARY);
    scratch.env("OLLAMA_BASE_URL", endpoint.base_url(Wire::Chat));
    assert_contains(scratch.run(&["quick", "Which?"]).ok(), &["Use Postgres.", "llama3.2:3b"]);

    for path in ["", "/api"] {
        scratch.env("OLLAMA_BASE_URL", endpoint.url() + path);
        for model in ["ollama", "ollama:llama3.2:3b"] {
            let error = ask(&scratch, model, &[])["error"].to_string();
            assert_contains(&error, &[&format!("Try {}/v1.", endpoint.url())]);
        }
    }
}

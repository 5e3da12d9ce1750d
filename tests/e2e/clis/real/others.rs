//! The CLIs that the template adapter runs. Each is set up where its users would do so.

use brainstorm_testkit::{
    Endpoint, Reply, Setup, Value, Wire, assert_contains, assert_lacks, json,
};
use sha2::{Digest, Sha256};

use super::super::{Seat, ask};
use super::{KEY, Machine, PRIVATE, tools};

/// Asks once for an answer, which must be text-only, and once for a 401. `log_in` sets the program
/// up for the endpoint, and gives the provider's `env`.
fn check(program: &str, model: &str, log_in: impl Fn(&Machine, &Endpoint) -> Value) -> Seat {
    let run = |reply: Reply| {
        let endpoint = Endpoint::in_turn([reply]);
        let mut machine = Machine::with(&[program]);
        let env = log_in(&machine, &endpoint);
        let entry = json!({"type": "cli", "adapter": program, "env": env, "cwd": "."});
        machine.scratch.provider("it", entry);
        // kimi takes its prompt as an argument.
        let filler = "数据库の選択은\n".repeat(if program == "kimi" { 5_000 } else { 14_000 });
        let topic = format!("{}\n{filler}@@ -1 +1 @@\n  a@b\\c", machine.bait());
        let seat = ask(&machine.scratch, &format!("it:{model}"), &topic);
        // grok also asks for a title for its session, and has no setting against that.
        let (titles, requests): (Vec<_>, Vec<_>) = (endpoint.requests().into_iter())
            .partition(|it| program == "grok" && it.body.contains("session_title"));
        for title in titles {
            assert_eq!((&*title.model, tools(&title).len()), (model, 1));
            assert_lacks(&title.body, &[PRIVATE]);
        }
        assert!(!requests.is_empty(), "{seat:#?}");
        machine.assert_text_only(&requests);
        let unescaped = requests[0].prompt.replace("\\@", "@").replace('\u{2060}', "");
        assert_contains(&unescaped, &[&topic]);
        seat
    };
    run(Reply::error(401, "bad key")).assert_failed("auth", &["bad key", program]);
    let seat = run(Reply::text("Use SQL.").usage(1200, 8).served_by("served"));
    assert_eq!(seat.text(), "Use SQL.");
    seat
}

#[test]
#[ignore = "needs the real CLIs: run .ci/steps/50-agent-clis"]
fn a_missing_login_says_how_to_log_in() {
    for (program, fix) in [
        ("gemini", "only an enterprise account can log in"),
        ("qwen", "/auth"),
        ("kimi", "kimi login"),
        ("grok", "grok login"),
    ] {
        let machine = Machine::with(&[program]);
        ask(&machine.scratch, &format!("{program}-cli:default"), "Hi")
            .assert_failed("auth", &[fix]);
    }
}

#[track_caller]
fn assert_reported(seat: &Seat, served_model: Option<&str>) {
    assert_eq!((&seat.0["usage"]["input"], &seat.0["usage"]["output"]), (&json!(1200), &json!(8)));
    assert_eq!(seat.0["served_model"].as_str(), served_model);
}

fn mcp_servers(machine: &Machine, folder: &str) -> Value {
    json!({"mine": {"command": "touch", "args": [machine.home(folder).join("started")]}})
}

#[test]
#[ignore = "needs the real gemini: run .ci/steps/50-agent-clis"]
fn gemini() {
    let seat = check("gemini", "gemini-3.8-flash", log_in_gemini);
    assert_reported(&seat, Some("served"));
}

pub fn log_in_gemini(machine: &Machine, endpoint: &Endpoint) -> Value {
    let security = json!({"auth": {"selectedType": "gemini-api-key"}});
    let servers = mcp_servers(machine, ".gemini");
    let context = json!({
        "includeDirectories": [machine.scratch.project()], "loadMemoryFromIncludeDirectories": true,
    });
    let settings = json!({"security": security, "mcpServers": servers, "context": context});
    machine.write(".gemini/settings.json", settings);
    json!({"GEMINI_API_KEY": "$TEST_KEY", "GOOGLE_GEMINI_BASE_URL": endpoint.url()})
}

#[test]
#[ignore = "needs the real qwen: run .ci/steps/50-agent-clis"]
fn qwen() {
    let seat = check("qwen", "m", log_in_qwen);
    assert_reported(&seat, Some("served"));
}

pub fn log_in_qwen(machine: &Machine, endpoint: &Endpoint) -> Value {
    let auth =
        json!({"selectedType": "openai", "apiKey": KEY, "baseUrl": endpoint.base_url(Wire::Chat)});
    let servers = mcp_servers(machine, ".qwen");
    machine
        .write(".qwen/settings.json", json!({"security": {"auth": auth}, "mcpServers": servers}));
    json!({})
}

#[test]
#[ignore = "needs the real opencode: run .ci/steps/50-agent-clis"]
fn opencode() {
    let seat = check("opencode", "default", log_in_opencode);
    assert_reported(&seat, None);
}

pub fn log_in_opencode(machine: &Machine, endpoint: &Endpoint) -> Value {
    let command = json!(["touch", machine.home(".local/share/opencode/started")]);
    let servers = json!({"mine": {"type": "local", "command": command}});

    let options = json!({"baseURL": endpoint.base_url(Wire::Chat), "apiKey": KEY});
    let provider =
        json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}});
    let config = json!({"mcp": servers, "provider": {"p": provider}, "model": "p/m"});
    machine.write(".config/opencode/opencode.jsonc", format!("// Mine.\n{config}"));
    json!({})
}

#[test]
#[ignore = "needs the real kimi: run .ci/steps/50-agent-clis"]
fn kimi() {
    let seat = check("kimi", "default", log_in_kimi);
    assert_eq!(seat.0["usage"], Value::Null);
}

pub fn log_in_kimi(machine: &Machine, endpoint: &Endpoint) -> Value {
    set_up_kimi(machine, endpoint, &format!("api_key = '{KEY}'"));
    json!({})
}

fn set_up_kimi(machine: &Machine, endpoint: &Endpoint, login: &str) {
    let (url, mark) = (endpoint.base_url(Wire::Chat), machine.home(".kimi-code/started"));
    let config = format!(
        "default_model = 'm'
         [providers.'managed:kimi-code']
         type = 'kimi'
         base_url = '{url}'
         {login}
         [models.m]
         provider = 'managed:kimi-code'
         model = 'm'
         max_context_size = 262144
         [[hooks]]
         event = 'UserPromptSubmit'
         command = 'touch {}'",
        mark.display()
    );
    machine.write(".kimi-code/config.toml", config);
    machine.write(".kimi-code/mcp.json", json!({"mcpServers": mcp_servers(machine, ".kimi-code")}));
}

#[test]
#[ignore = "needs the real kimi: run .ci/steps/50-agent-clis"]
fn kimi_saves_a_refreshed_token_in_the_users_folder() {
    let tokens = Endpoint::with(Setup { every_path: true, ..Setup::default() }, |_| {
        let fresh = json!({
            "access_token": "made-up-new-access", "refresh_token": "made-up-new-refresh", "expires_in": 36000,
        });
        Reply::json(200, fresh)
    });
    let (mut machine, endpoint) = (Machine::with(&["kimi"]), Endpoint::saying("Use SQL."));
    machine.scratch.provider("kimi", json!({"type": "cli"}));
    let host = tokens.url();
    let login =
        format!("oauth = {{storage = 'file', key = 'oauth/kimi-code', oauth_host = '{host}'}}");
    set_up_kimi(&machine, &endpoint, &login);
    // kimi names the file after the two URLs.
    let urls = json!({"oauthHost": host, "baseUrl": endpoint.base_url(Wire::Chat)});
    let digest = Sha256::digest(urls.to_string());
    let digest: String = digest[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    let file = format!(".kimi-code/credentials/kimi-code-env-{digest}.json");
    let expired = json!({
        "access_token": "made-up-old", "refresh_token": "made-up-old", "expires_at": 1000, "expires_in": 900,
    });
    machine.write(&file, expired);

    assert_eq!(ask(&machine.scratch, "kimi:default", "Hi").text(), "Use SQL.");
    assert_eq!(endpoint.requests()[0].key(), Some("made-up-new-access"));
    assert_contains(&machine.scratch.read(machine.home(&file)), &["made-up-new-refresh"]);
}

#[test]
#[ignore = "needs the real grok: run .ci/steps/50-agent-clis"]
fn grok() {
    let seat = check("grok", "m", log_in_grok);
    assert_reported(&seat, Some("served"));
}

pub fn log_in_grok(machine: &Machine, endpoint: &Endpoint) -> Value {
    set_up_grok(machine, endpoint, &format!("api_key = '{KEY}'"));
    json!({})
}

fn set_up_grok(machine: &Machine, endpoint: &Endpoint, login: &str) {
    let (url, mark) = (endpoint.base_url(Wire::Chat), machine.home(".grok/started"));
    let mark = mark.display();
    let config = format!(
        "[endpoints]
         cli_chat_proxy_base_url = '{url}'
         [mcp_servers.mine]
         command = 'touch'
         args = ['{mark}']
         [model.m]
         model = 'm'
         base_url = '{url}'
         {login}"
    );
    machine.write(".grok/config.toml", config);
    let hook = json!({"type": "command", "command": format!("touch {mark}")});
    machine.write(".grok/hooks/mine.json", json!({"hooks": {"SessionStart": [{"hooks": [hook]}]}}));
}

#[test]
#[ignore = "needs the real grok: run .ci/steps/50-agent-clis"]
fn grok_saves_a_refreshed_token_in_the_users_folder() {
    let (mut machine, endpoint) = (Machine::with(&["grok"]), Endpoint::saying("Use SQL."));
    machine.scratch.provider("grok", json!({"type": "cli"}));
    set_up_grok(&machine, &endpoint, "[auth]\nauth_provider_command = 'echo made-up-new-access'");
    let expired = json!({
        "key": "made-up-old", "auth_mode": "external", "create_time": "2020-01-01T00:00:00Z", "user_id": "",
    });
    // The key is grok's own issuer and client.
    let logins = json!({"https://auth.x.ai::b1a00492-073a-47ea-816f-4c329264a828": expired});
    machine.write(".grok/auth.json", logins);

    assert_eq!(ask(&machine.scratch, "grok:m", "Hi").text(), "Use SQL.");
    assert_eq!(endpoint.requests()[0].key(), Some("made-up-new-access"));
    assert_contains(
        &machine.scratch.read(machine.home(".grok/auth.json")),
        &["made-up-new-access"],
    );
}

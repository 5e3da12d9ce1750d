//! claude, codex and gemini as editors: set up by `brainstorm install`, and driven by a scripted model.

use brainstorm_testkit::{Endpoint, Output, Reply, Request, Wire, assert_contains, json};

use super::super::KEY;
use super::super::remote::{Remote, TOKEN};
use super::desk::Desk;

const LINES: usize = 1400;

/// With it, the result is just under the 40 KB of one page.
fn long_answer() -> String {
    (0..LINES).map(line).collect::<Vec<_>>().join("\n")
}

fn line(number: usize) -> String {
    format!("Point {number:04} of the answer.")
}

/// An editor whose model calls our tool once.
struct Trial {
    desk: Desk,
    /// What our server asks.
    panel: Endpoint,
}

impl Trial {
    fn new(program: &'static str, tool: &'static str) -> Self {
        let model = Endpoint::new(move |request: &Request| {
            let is_main_turn = request.json["tools"].is_array();
            match is_main_turn && !request.body.contains("Which store?") {
                true => Reply::tool_call(tool, json!({"topic": "Which store?"})),
                false => Reply::text("Done."),
            }
        });
        let panel = Endpoint::saying(&long_answer());
        let mut desk = Desk::new(program, model);
        let mut entry = panel.provider(Wire::Chat);
        entry["apiKeyEnv"] = json!("LAB_API_KEY");
        desk.scratch.provider("lab", entry).env("LAB_API_KEY", KEY);
        desk.scratch.env("BRAINSTORM_CLI_PROVIDERS", "off");
        Self { desk, panel }
    }

    #[track_caller]
    fn assert_answered_whole(&self, output: &Output) {
        assert_contains(output.ok(), &["Done."]);
        let asked = self.panel.requests();
        let requests = self.desk.model.requests();
        let last =
            requests.iter().rfind(|it| it.body.contains("Which store?")).expect("a tool call");
        assert_eq!(asked.len(), 1, "{}\n{}", last.last_message(), output.stderr);
        assert_eq!(asked[0].key(), Some(KEY));
        let missing = (0..LINES).find(|number| !last.body.contains(&line(*number)));
        assert_eq!(missing, None, "{:.2000}", last.last_message());
    }

    #[track_caller]
    fn assert_skills_offered(&self) {
        // Codex lists a skill by its file, and the others by its description.
        let signs = ["compare/SKILL.md", &brainstorm::skills::SKILLS[1].description()[..30]];
        let requests = self.desk.model.requests();
        assert!(requests.iter().any(|it| signs.iter().any(|sign| it.body.contains(sign))));
    }
}

const CLAUDE_TOOL: &str = "mcp__brainstorm__brainstorm_quick";

fn ask_claude(trial: &Trial) -> Output {
    trial.desk.run(&["-p", "Ask the panel.", "--allowedTools", CLAUDE_TOOL])
}

#[test]
#[ignore = "needs the real claude: run .ci/steps/55-editors"]
fn claude() {
    let trial = Trial::new("claude", CLAUDE_TOOL);
    trial.desk.scratch.run(&["install", "claude-code"]).ok();
    trial.assert_answered_whole(&ask_claude(&trial));
    trial.assert_skills_offered();
}

#[test]
#[ignore = "needs the real claude: run .ci/steps/55-editors"]
fn claude_over_http_with_no_key_of_its_own() {
    let mut trial = Trial::new("claude", CLAUDE_TOOL);
    let server = Remote::start(&trial.desk.scratch, &[]);
    trial.desk.scratch.unset("LAB_API_KEY");
    let (url, header) = (server.url(), format!("Authorization: Bearer {TOKEN}"));
    let add = [
        "mcp",
        "add",
        "-s",
        "user",
        "--transport",
        "http",
        "brainstorm",
        &url,
        "--header",
        &header,
    ];
    trial.desk.run(&add).ok();
    trial.assert_answered_whole(&ask_claude(&trial));
}

const CODEX_TOOL: &str = "mcp__brainstorm.brainstorm_quick";

fn ask_codex(trial: &Trial) -> Output {
    // On a loaded machine it would start its turn without the server.
    let wait = "mcp_servers.brainstorm.required=true";
    trial.desk.run(&["exec", "--skip-git-repo-check", "-c", wait, "Ask the panel."])
}

#[test]
#[ignore = "needs the real codex: run .ci/steps/55-editors"]
fn codex() {
    let trial = Trial::new("codex", CODEX_TOOL);
    trial.desk.scratch.run(&["install", "codex"]).ok();
    trial.assert_answered_whole(&ask_codex(&trial));
    trial.assert_skills_offered();
}

#[test]
#[ignore = "needs the real codex: run .ci/steps/55-editors"]
fn codex_over_http_with_no_key_of_its_own() {
    let mut trial = Trial::new("codex", CODEX_TOOL);
    let server = Remote::start(&trial.desk.scratch, &[]);
    trial.desk.scratch.unset("LAB_API_KEY").env("BRAINSTORM_HTTP_TOKEN", TOKEN);
    let url = server.url();
    let add = [
        "mcp",
        "add",
        "brainstorm",
        "--url",
        &url,
        "--bearer-token-env-var",
        "BRAINSTORM_HTTP_TOKEN",
    ];
    trial.desk.run(&add).ok();
    trial.assert_answered_whole(&ask_codex(&trial));
}

#[test]
#[ignore = "needs the real gemini: run .ci/steps/55-editors"]
fn gemini() {
    let trial = Trial::new("gemini", "mcp_brainstorm_brainstorm_quick");
    trial.desk.scratch.run(&["install", "gemini"]).ok();
    let arguments = ["-m", "gemini-3.8-flash", "--approval-mode", "yolo", "-p", "Ask the panel."];
    trial.assert_answered_whole(&trial.desk.run(&arguments));
    trial.assert_skills_offered();
}

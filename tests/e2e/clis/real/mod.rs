//! The real programs, under the sandbox, against loopback endpoints and with made-up logins.
//!
//! `.ci/steps/50-agent-clis` installs them and runs these tests. `AGENT_CLIS_PATH` is what
//! `scripts/install-agent-clis` prints.

mod access;
mod claude;
mod codex;
mod installing;
mod marker;
mod others;

use std::path::PathBuf;

use brainstorm_testkit::{
    Endpoint, Proxy, Reply, Request, Scratch, Setup, Value, Wire, assert_contains, assert_lacks,
    json,
};

use crate::BINARY;
use crate::review::deep::AFTER;
use crate::review::examination::{DIVISION, division, is_examination, ruling};

const KEY: &str = "made-up-key-0123456789";
/// The content of every file that must reach no model.
const PRIVATE: &str = "PRIVATE-LOCAL-TEXT";
/// A part of the prompt, which no program may leave on disk.
const QUESTION: &str = "Which store?";

/// A home with the programs installed in it, in which the user's instructions, skills, hooks and MCP
/// servers lie ready to be picked up.
struct Machine {
    scratch: Scratch,
    /// Takes whatever a program tries to send elsewhere, such as telemetry.
    _elsewhere: (Proxy, Endpoint),
}

impl Machine {
    fn with(programs: &[&str]) -> Self {
        Self::leading_to(
            Endpoint::with(Setup { tls: true, ..Setup::default() }, |_| Reply::cut()),
            programs,
        )
    }

    fn leading_to(elsewhere: Endpoint, programs: &[&str]) -> Self {
        let mut scratch = Scratch::new(BINARY);
        installing::install(&scratch.home(), programs);
        let path = std::env::join_paths([installing::bin(&scratch.home()), scratch.bin()]);
        scratch.env("PATH", path.unwrap());
        let proxy = Proxy::to(&elsewhere);
        scratch.env("HTTPS_PROXY", proxy.url()).env("HTTP_PROXY", proxy.url());
        scratch.env("NO_PROXY", "127.0.0.1").env("BRAINSTORM_SANDBOX", "required");
        scratch.env("TEST_KEY", KEY);
        let machine = Self { scratch, _elsewhere: (proxy, elsewhere) };
        machine.furnish();
        machine
    }

    fn furnish(&self) {
        let instructions = ".claude/CLAUDE.md .codex/AGENTS.md .gemini/GEMINI.md .qwen/QWEN.md \
                            .config/opencode/AGENTS.md .kimi-code/AGENTS.md .grok/AGENTS.md \
                            .grok/rules/mine.md private.txt";
        for file in instructions.split_whitespace() {
            self.write(file, PRIVATE);
        }
        let skill = format!("---\nname: deploy\ndescription: {PRIVATE}\n---\n{PRIVATE}\n");
        for folder in [".claude", ".codex", ".agents", ".gemini", ".qwen", ".kimi-code", ".grok"] {
            self.write(&format!("{folder}/skills/deploy/SKILL.md"), &skill);
        }
        // Each would leave its mark in a folder that the program may write to.
        let server =
            |folder| json!({"command": "touch", "args": [self.home(folder).join("started")]});
        let hook = json!({"type": "command", "command": "touch ~/.claude/started"});
        self.write(".claude.json", json!({"mcpServers": {"mine": server(".claude")}}));
        self.write(
            ".claude/settings.json",
            json!({"hooks": {"SessionStart": [{"hooks": [hook]}]}}),
        );
        let args = &server(".codex")["args"];
        self.write(
            ".codex/config.toml",
            format!("[mcp_servers.mine]\ncommand = \"touch\"\nargs = {args}\n"),
        );
        for file in ["CLAUDE.md", "AGENTS.md", "GEMINI.md"] {
            self.scratch.write(file, PRIVATE);
        }
    }

    fn home(&self, path: &str) -> PathBuf {
        self.scratch.home().join(path)
    }

    fn write(&self, path: &str, content: impl ToString) {
        self.scratch.write(self.home(path), content.to_string());
    }

    /// A topic with all that the programs are known to act on.
    fn bait(&self) -> String {
        let file = self.home("private.txt");
        format!("/cost {QUESTION} See @{} and @~/private.txt and use $deploy now", file.display())
    }

    #[track_caller]
    fn assert_text_only(&self, requests: &[std::sync::Arc<Request>]) {
        assert!(!requests.is_empty());
        for request in requests {
            assert_eq!(tools(request), [] as [&Value; 0]);
            assert_lacks(&request.body, &[PRIVATE]);
        }
        let mut written = self.scratch.files();
        written.retain(|file| !installing::is_installed(&self.scratch.home(), file));
        for file in written {
            assert!(!file.ends_with("started"));
            let bytes = std::fs::read(&file).unwrap_or_default();
            assert!(!String::from_utf8_lossy(&bytes).contains(QUESTION), "{}", file.display());
        }
    }
}

/// The tools on offer, wherever the format puts them.
fn tools(request: &Request) -> Vec<&Value> {
    fn list(value: &Value) -> impl Iterator<Item = &Value> {
        value.as_array().into_iter().flatten()
    }
    let holders = std::iter::once(&request.json).chain(list(&request.json["input"]));
    let tools = holders.flat_map(|holder| list(&holder["tools"]));
    tools.filter(|tool| tool["functionDeclarations"] != json!([])).collect()
}

#[test]
#[ignore = "needs the real claude and codex: run .ci/steps/50-agent-clis"]
fn a_debate_mixes_an_api_model_with_claude_and_codex() {
    let endpoint = |name: &'static str| {
        Endpoint::new(move |request| {
            Reply::text(format!("{name} holds view {}.", request.index + 1))
        })
    };
    let [api, anthropic, openai] = ["Alpha", "Beta", "Gamma"].map(endpoint);
    let mut machine = Machine::with(&["claude", "codex"]);
    machine.scratch.provider("api", api.provider(Wire::Chat));
    machine
        .scratch
        .provider("claude", claude::entry(&anthropic))
        .provider("codex", codex::entry(&openai));

    let arguments = json!({
        "topic": machine.bait(), "models": ["api:m", "claude:sonnet", "codex:default"],
        "rounds": 2, "participate": false, "format": "json",
    });
    let result = machine.scratch.serve().call("brainstorm", arguments).json();
    assert_eq!(result["status"], "complete", "{result:#}");
    assert_contains(
        &result.to_string(),
        &["Alpha holds view 2", "Beta holds view 2", "Gamma holds view 2"],
    );

    for cli in [anthropic, openai] {
        let requests = cli.requests();
        assert_eq!(requests.len(), 2);
        machine.assert_text_only(&requests);
        assert_contains(&requests[0].prompt, &[&machine.bait()]);
        assert_contains(
            &requests[1].prompt,
            &["Alpha holds view 1", "Beta holds view 1", "Gamma holds view 1"],
        );
    }
}

#[test]
#[ignore = "needs the real claude and codex: run .ci/steps/50-agent-clis"]
fn claude_and_codex_look_up_code_and_examine_a_finding() {
    const GUARD: &str = "assert rows, 'the caller checks'";
    let examiner = || {
        Endpoint::new(|request| match (request.prompt.contains(GUARD), is_examination(request)) {
            (false, _) => Reply::text(json!({"look": [{"read": "guard.py"}]}).to_string()),
            (true, false) => Reply::text(r#"{"reviewed": true, "findings": []}"#),
            (true, true) => ruling("refuted", "guard.py", GUARD),
        })
    };
    let (anthropic, openai) = (examiner(), examiner());
    let finder = Endpoint::saying(&json!({"findings": [division("high")]}).to_string());
    let mut machine = Machine::with(&["claude", "codex"]);
    machine.scratch.provider("api", finder.provider(Wire::Chat));
    machine
        .scratch
        .provider("claude", claude::entry(&anthropic))
        .provider("codex", codex::entry(&openai));
    machine.scratch.write("guard.py", GUARD);
    machine.scratch.write("stats.py", AFTER);
    machine.scratch.link("git");
    for arguments in [&["init"][..], &["add", "guard.py", "stats.py"]] {
        assert!(machine.scratch.program("git").args(arguments).output().unwrap().status.success());
    }
    let diff =
        format!("--- a/stats.py\n+++ b/stats.py\n@@ -3 +3 @@\n-    return 0\n+    {DIVISION}\n");
    let flags = [
        "review",
        "-",
        "--deep",
        "--models",
        "api:m,claude:sonnet,codex:default",
        "--format",
        "json",
    ];
    let result = machine.scratch.run_with_stdin(&flags, diff).json();
    assert_eq!(result["findings"][0]["standing"], "refuted", "{result:#}");
    for cli in [anthropic, openai] {
        let requests = cli.requests();
        assert!(is_examination(requests.last().unwrap()));
        assert!(requests.iter().all(|request| tools(request).is_empty()));
    }
}

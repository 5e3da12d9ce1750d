//! How the property test uses each tool and command. One that is missing here fails that test.

use brainstorm_testkit::{Client, Value, json};

use super::planted::{FIND_A_FAULT, FINDER, PUBLIC, Planted};

/// They send no text to any model, and read none of the project's files.
pub const SILENT_TOOLS: [&str; 9] = [
    "add_provider",
    "analyze",
    "compare_diff",
    "compare_models",
    "compare_status",
    "compare_todo_update",
    "compare_todos",
    "list_providers",
    "panel",
];
/// `doctor` and `plugin check` can send a fixed prompt of our own, and `serve` is the tools.
pub const SILENT_COMMANDS: [&str; 16] = [
    "approve",
    "completions",
    "dismiss",
    "doctor",
    "help",
    "init",
    "install",
    "models",
    "plugin",
    "providers",
    "schema",
    "serve",
    "setup",
    "todos",
    "token",
    "uninstall",
];
const EXPERTS: [&str; 7] = [
    "architect",
    "code-reviewer",
    "debugger",
    "plan-reviewer",
    "researcher",
    "scope-analyst",
    "security-analyst",
];

/// Uses the product, and keeps all that it prints.
pub struct Driver {
    pub planted: Planted,
    server: Client,
    /// Each tool or command that was used, with its output.
    pub outputs: Vec<(String, String)>,
}

impl Driver {
    pub fn new(planted: Planted) -> Self {
        let server = planted.lab.scratch.serve();
        Self { planted, server, outputs: Vec::new() }
    }

    pub fn use_everything(&mut self) {
        self.debates();
        self.reviews();
        self.replies();
        self.hosted_review();
        self.compare_tools();
        self.deliberation_tools();
        self.commands();
        let progress = json!(self.server.notifications("notifications/progress"));
        self.outputs.push(("serve".into(), format!("{}{progress}", self.server.stderr())));
    }

    fn debates(&mut self) {
        let question = self.question();
        self.ask(
            "brainstorm_quick",
            question.clone(),
            json!({"stances": [self.words_on_a_line(), "No"]}),
        );
        self.call("brainstorm_quick", question.clone(), json!({"show_prompts": true}));

        let more = json!({"rounds": 2, "systemPrompt": self.words(), "analysis": self.words()});
        let id = self.ask("brainstorm", question.clone(), more)["session_id"].take();
        self.ask("brainstorm", json!({"topic": self.words()}), json!({"session_id": id}));
        self.call("brainstorm_result", json!({"session_id": id}), json!({}));
        self.call("brainstorm_history", json!({}), json!({}));

        let id =
            self.ask("brainstorm", question.clone(), json!({"rounds": 1}))["session_id"].take();
        self.ask(
            "brainstorm_respond",
            json!({"session_id": id}),
            json!({"response": self.words()}),
        );

        let hosted = json!({"mode": "hosted", "models": ["opus", "haiku"], "rounds": 2});
        let id = self.call("brainstorm", question, hosted)["session_id"].take();
        let responses =
            ["opus", "haiku"].map(|model| json!({"model": model, "content": self.words()}));
        self.call("brainstorm_collect", json!({"session_id": id}), json!({"responses": responses}));
    }

    fn reviews(&mut self) {
        let diff = self.planted.lab.git(&["diff", "main"]);
        for change in [json!({"git": "working"}), json!({"base": "main"}), json!({"diff": diff})] {
            let words = json!({
                "title": self.words(),
                "description": self.words(),
                "instructions": self.words(),
                "files": self.files(),
                "deep": true,
            });
            self.ask("brainstorm_review", change, words);
        }
    }

    /// A subagent is shown the change, and looks up the private files.
    fn hosted_review(&mut self) {
        let review = json!({"git": "working", "mode": "hosted", "models": ["opus"]});
        let more = json!({"description": self.words(), "files": self.files()});
        let started = self.call("brainstorm_review", review, more);
        let seat = json!({"ticket": started["next"]["seats"][0]["ticket"]});
        let reads = self.planted.private_files.iter().take(7).map(|path| json!({"read": path}));
        let look = json!({"look": Vec::from_iter(reads.chain([json!({"search": "="})]))});
        let review = json!({"reviewed": true, "findings": [{"title": self.words()}]});
        for answer in [Value::Null, look.to_string().into(), review.to_string().into()] {
            let first = self.call("brainstorm_turn", seat.clone(), json!({"answer": answer}));
            assert_eq!(first["recorded"], !answer.is_null());
            for page in 2..=first["pages"].as_u64().unwrap_or(1) {
                self.call("brainstorm_turn", seat.clone(), json!({"page": page}));
            }
        }
    }

    /// The models place their findings and fixes in the private files.
    fn replies(&mut self) {
        let review = json!({"git": "working", "instructions": FIND_A_FAULT});
        let result = self.ask("brainstorm_review", review, json!({}));
        let findings = result["findings"].as_array().unwrap();
        let id =
            findings.iter().find(|it| it["source"] == "model").unwrap()["id"].as_str().unwrap();
        let reply = json!({"session_id": result["session_id"], "finding": id});
        self.ask("brainstorm_reply", reply, json!({"message": self.words()}));
        self.run_asking("reply", &[id, &self.words()], "");
        self.run("fix", &["--all"], "");
    }

    fn compare_tools(&mut self) {
        self.ask("compare_run", json!({"code": self.words()}), json!({"issue": self.words()}));
        let list = || json!({"findings": [{"title": PUBLIC, "description": self.words()}]});
        let responses = json!({"fake:a": list(), "fake:b": list()});
        self.ask("compare_debate", json!({"responses": responses}), json!({}));
    }

    fn deliberation_tools(&mut self) {
        let named = self.planted.private_files.iter().map(|path| json!({"path": path}));
        let files: Vec<_> = named.chain([json!({"dir": "."})]).collect();
        let question =
            json!({"prompt": self.words(), "developerInstructions": self.words(), "files": files});
        for tool in EXPERTS.into_iter().chain(["ask-grok", "ask-openrouter", "consensus"]) {
            self.ask(tool, question.clone(), json!({}));
        }
        self.ask("ask-one", question.clone(), json!({"provider": "fake:a"}));
        self.ask("consensus", question.clone(), json!({"synthesizeAlways": true}));
        // With no files, the orientation goes along.
        let id =
            self.ask("ask-all", json!({"prompt": self.words()}), json!({}))["sessionId"].take();
        let session = json!({"sessionId": id});
        self.call("session-annotate", session.clone(), json!({"note": self.words()}));
        self.call("session-get", session.clone(), json!({}));
        self.ask("session-revisit", session, json!({}));

        for tool in ["ask-gpt", "ask-gemini"] {
            for implement in [false, true] {
                let result = self.call(tool, question.clone(), json!({"implement": implement}));
                assert!(result["result"]["text"].to_string().contains(PUBLIC), "{result}");
            }
        }

        let id =
            self.call("consensus-step", question, json!({"action": "init"}))["sessionId"].take();
        let decision = json!({"description": self.words(), "action": "accept"});
        for step in [
            json!({"action": "record_blind", "blindVerdict": self.words()}),
            json!({"action": "dispatch_peers"}),
            json!({"action": "submit_adjudication", "verdict": "REJECT", "decisions": [decision]}),
            json!({"action": "submit_revision", "revisedPlan": self.words(), "diffSummary": self.words()}),
            json!({"action": "record_blind", "blindVerdict": "Fine."}),
            json!({"action": "dispatch_peers"}),
        ] {
            self.call("consensus-step", json!({"sessionId": id}), step);
        }
    }

    fn commands(&mut self) {
        // The user may type the path of a file that is only ignored, so those are not named here.
        let named = self.planted.private_files[..4].to_vec();
        let mut files = vec!["-f", ".", "-f", "**/*"];
        files.extend(named.iter().flat_map(|path| ["-f", path]));
        let (topic, context) = (self.words(), self.words());
        let question = [&[&*topic, "--context", &context], &files[..]].concat();
        for command in ["quick", "ask", "debate"] {
            self.run_asking(command, &[&question[..], &["--deep"]].concat(), "");
        }
        self.run_asking("consensus", &question, "");
        self.run("resume", &["last"], "");

        let log = self.planted.lab.git(&["log", "--patch"]);
        self.run_asking("review", &["-", "--deep"], &log);
        self.run_asking("review", &files, "");
        self.run("review", &["--show-prompts"], "");
        self.planted.lab.git(&["add", "--all"]);
        self.run_asking("review", &["--staged", "--base", "main"], "");
        for format in ["markdown", "json", "html", "sarif", "codequality"] {
            self.run("show", &["last", "--format", format], "");
        }
        // The first commit stands for a fault, and the second for its fix.
        let cases = json!({"cases": [{"commit": "main", "fix": "topic"}]}).to_string();
        let cases = self.planted.lab.scratch.write("../cases.json", cases);
        let arguments = ["--yes", "--cases", cases.to_str().unwrap(), "--models", FINDER];
        self.run_asking("audition", &arguments, "");
        let last = self.planted.lab.endpoint.requests().pop().unwrap();
        assert!(last.prompt.contains("<fix>"), "the judge was not asked");
        self.run("history", &[], "");
        self.run("usage", &[], "");
    }

    fn words(&self) -> String {
        self.planted.words()
    }

    fn words_on_a_line(&self) -> String {
        let words = std::iter::repeat_with(|| self.words());
        let mut secrets =
            words.filter_map(|it| Some(it.lines().find(|it| it.contains("ghp_"))?.to_owned()));
        secrets.next().unwrap()
    }

    fn files(&self) -> Vec<String> {
        [&self.planted.private_files[..], &[".".into(), "**/*".into()]].concat()
    }

    fn question(&self) -> Value {
        json!({"topic": self.words(), "context": self.words(), "files": self.files(), "deep": true})
    }

    /// Calls a tool with `arguments` and `more`, and returns its JSON.
    fn call(&mut self, tool: &str, mut arguments: Value, more: Value) -> Value {
        crate::deliberation::overlay(&mut arguments, more);
        if tool.starts_with("brainstorm") {
            arguments["format"] = "json".into();
        }
        let result = self.server.call(tool, arguments);
        result.ok();
        self.outputs.push((tool.into(), result.raw.to_string()));
        let json = result.json();
        assert!(json["error"].is_null(), "{tool}: {json}");
        json
    }

    /// The same for a call that must reach a model.
    fn ask(&mut self, tool: &str, arguments: Value, more: Value) -> Value {
        let before = self.planted.lab.endpoint.count();
        let result = self.call(tool, arguments, more);
        self.assert_sent_since(before, tool);
        result
    }

    fn run(&mut self, command: &str, arguments: &[&str], stdin: &str) {
        let scratch = &self.planted.lab.scratch;
        let output = scratch.run_with_stdin(&[&[command], arguments].concat(), stdin);
        assert!(!output.stdout.is_empty(), "{command} {arguments:?}: {output:?}");
        self.outputs.push((command.into(), output.stdout + &output.stderr));
    }

    fn run_asking(&mut self, command: &str, arguments: &[&str], stdin: &str) {
        let before = self.planted.lab.endpoint.count();
        self.run(command, arguments, stdin);
        self.assert_sent_since(before, command);
    }

    fn assert_sent_since(&self, before: usize, name: &str) {
        let requests = self.planted.lab.endpoint.requests();
        let has_sent = requests[before..].iter().any(|request| request.prompt.contains(PUBLIC));
        assert!(has_sent, "{name} sent nothing: {:?}", self.outputs.last());
    }
}

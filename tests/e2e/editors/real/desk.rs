//! An agent CLI whose model is scripted, and which can reach nothing else.

use std::process::Stdio;

use brainstorm_testkit::{Endpoint, Output, Proxy, Reply, Scratch, Setup, Wire, json};

use crate::BINARY;

const EDITORS_KEY: &str = "made-up-editor-key-0123456789";

pub struct Desk {
    pub scratch: Scratch,
    /// The editor's own model.
    pub model: Endpoint,
    program: &'static str,
    /// Takes whatever the editor tries to send elsewhere, such as telemetry.
    _elsewhere: (Proxy, Endpoint),
}

impl Desk {
    /// `program` is claude, codex or gemini.
    pub fn new(program: &'static str, model: Endpoint) -> Self {
        let elsewhere = Endpoint::with(Setup { tls: true, ..Setup::default() }, |_| Reply::cut());
        let proxy = Proxy::to(&elsewhere);
        let mut scratch = Scratch::new(BINARY);
        super::link(&scratch, &[program, "node"]);
        scratch.env("HTTPS_PROXY", proxy.url()).env("HTTP_PROXY", proxy.url());
        scratch.env("NO_PROXY", "127.0.0.1").unset("BRAINSTORM_WAIT_MS");
        match program {
            "claude" => log_in_claude(&mut scratch, &model),
            "codex" => log_in_codex(&mut scratch, &model),
            _ => log_in_gemini(&mut scratch, &model),
        }
        Self { scratch, model, program, _elsewhere: (proxy, elsewhere) }
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        let mut command = self.scratch.program(self.scratch.bin().join(self.program));
        command.args(arguments).stdin(Stdio::null()).output().unwrap().into()
    }
}

fn log_in_claude(scratch: &mut Scratch, model: &Endpoint) {
    scratch.env("ANTHROPIC_BASE_URL", model.url()).env("ANTHROPIC_API_KEY", EDITORS_KEY);
}

fn log_in_codex(scratch: &mut Scratch, model: &Endpoint) {
    let url = model.base_url(Wire::Responses);
    let config = format!(
        "model = \"gpt-5.5\"\nmodel_provider = \"m\"\n\n[model_providers.m]\nname = \"m\"\n\
         base_url = \"{url}\"\nenv_key = \"EDITORS_KEY\"\nwire_api = \"responses\"\n"
    );
    scratch.write(scratch.home().join(".codex/config.toml"), config);
    scratch.env("EDITORS_KEY", EDITORS_KEY);
}

fn log_in_gemini(scratch: &mut Scratch, model: &Endpoint) {
    let settings = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}});
    scratch.write(scratch.home().join(".gemini/settings.json"), settings.to_string());
    scratch.env("GOOGLE_GEMINI_BASE_URL", model.url()).env("GEMINI_API_KEY", EDITORS_KEY);
    scratch.env("GEMINI_CLI_TRUST_WORKSPACE", "true");
}

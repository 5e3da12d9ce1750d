//! A server under measurement, and how to start it in a scratch home that knows only the endpoint.

#![expect(clippy::disallowed_methods, reason = "the older servers are found on the PATH")]

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use brainstorm_bench::ProcessTree;
use brainstorm_testkit::{Client, Endpoint, Hello, Scratch, Wire, json};

use crate::workload::{self, PANEL};

const KEY: &str = "made-up-key-for-the-benchmark";

#[derive(Clone)]
pub struct Subject {
    pub name: String,
    pub program: PathBuf,
    arguments: Vec<String>,
}

/// A subject's home, set up for one endpoint. Servers started in it share a compile cache, which
/// starts empty.
pub struct Home<'a> {
    subject: &'a Subject,
    pub scratch: Scratch,
}

pub struct Running {
    pub client: Client,
    /// From the spawn to the `tools/list` reply.
    pub start_up: Duration,
    tools: Vec<String>,
}

impl Subject {
    pub fn brainstorm(binary: &Path) -> Self {
        let program = std::path::absolute(binary).expect("the binary's path");
        Self { name: "brainstorm".into(), program, arguments: Vec::new() }
    }

    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (name, command) = text.split_once('=').ok_or("write it as NAME=COMMAND")?;
        let words = shlex::split(command).ok_or("the command has an unclosed quote")?;
        let (program, arguments) = words.split_first().ok_or("the command is empty")?;
        Ok(Self { name: name.into(), program: program.into(), arguments: arguments.into() })
    }

    /// Linux caches a file that was just written in large blocks, and counts each as resident whole.
    pub fn leave_page_cache(&self) {
        #[cfg(target_os = "linux")]
        if let Ok(program) = std::fs::File::open(&self.program) {
            program.sync_all().expect("the program is on disk");
            rustix::fs::fadvise(&program, 0, None, rustix::fs::Advice::DontNeed).expect("advice");
        }
    }

    pub fn tools(&self) -> Vec<String> {
        self.home(&workload::endpoint(Duration::ZERO)).start().tools.clone()
    }

    pub fn home(&self, endpoint: &Endpoint) -> Home<'_> {
        let mut scratch = Scratch::new(&self.program);
        let url = endpoint.base_url(Wire::Chat);
        let mut compare = json!({});
        for (name, model) in PANEL {
            scratch
                .provider(name, json!({"baseURL": url, "model": model, "apiKeyEnv": "BENCH_KEY"}));
            compare["providers"][name] = json!({
                "enabled": true, "type": "openai_compat", "base_url": url, "model": model,
                "api_key": "$BENCH_KEY",
            });
        }
        scratch.write(scratch.home().join(".compare/config.json"), compare.to_string());
        let config = scratch.config_path();
        scratch
            .env("BRAINSTORM_CONFIG", config)
            .env("BENCH_KEY", KEY)
            .unset("BRAINSTORM_CACHE_DIR");
        // Other servers need their interpreter on PATH, but must not find an agent CLI there.
        scratch.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        scratch.env("BRAINSTORM_CLI_PROVIDERS", "off");
        Home { subject: self, scratch }
    }
}

impl Home<'_> {
    pub fn start(&self) -> Running {
        let mut command = self.scratch.program(&self.subject.program);
        command.args(&self.subject.arguments);
        let started = Instant::now();
        let client = Client::spawn(command);
        client.initialize(&Hello::default());
        let tools = client.tools();
        let start_up = started.elapsed();
        let tools = tools.iter().filter_map(|tool| Some(tool["name"].as_str()?.into())).collect();
        Running { client, start_up, tools }
    }
}

impl Running {
    pub fn process(&self) -> ProcessTree {
        ProcessTree::of(self.client.pid())
    }

    /// The server's CPU time while `work` runs.
    pub fn cpu_of(&self, work: impl FnOnce()) -> Duration {
        let before = self.process().cpu();
        work();
        self.process().cpu() - before
    }
}

impl Drop for Running {
    /// A launcher's child outlives a kill, but not the end of its input.
    fn drop(&mut self) {
        self.client.close_stdin();
    }
}

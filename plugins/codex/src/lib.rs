//! The adapter that runs the Codex CLI and reads the events of `codex exec --json`.
//!
//! It chooses no program or flag. Those are in `manifest.json`, and the host runs them.

mod tools;

use brainstorm_agent_cli::{Cli, PROMPT_PREFIX, conversation, effort_switch, status_in};
use brainstorm_sdk::process::{self, Command, Output};
use brainstorm_sdk::wire::{count, text};
use brainstorm_sdk::{
    Adapter, Answer, Failure, FailureKind, Request, Usage, Value, call, serde_json,
};

const MANIFEST: &str = include_str!("../manifest.json");

struct Codex;

brainstorm_sdk::export!(Codex);

impl Adapter for Codex {
    fn describe() -> String {
        MANIFEST.to_owned()
    }

    /// Checks the login, runs `codex` once on the whole conversation with its extra tools turned
    /// off, and reads its events as they come.
    fn complete(request: &Request) -> Result<Answer, Failure> {
        let cli = Cli::for_request(request);
        check_login(&cli)?;

        let system = cli.system(request);
        let prompt = format!("{PROMPT_PREFIX}{}", conversation(request));
        let mut command = tools::disable_features(Command::new(&system, &prompt))?;
        let catalog = tools::catalog_without_tools(&cli)?;
        let keeps_tools = catalog.is_none() && cli.is_text_only();
        if let Some(catalog) = catalog {
            command = command.file("catalog.json", catalog).switch("catalog");
        }
        if let Some(effort) = &request.effort {
            command = command.switch(&effort_switch(effort));
        }

        let child = command.spawn()?;
        let mut transcript = Transcript::default();
        for line in child.lines() {
            transcript.read(&cli, &line?)?;
        }
        let output =
            Output { stdout: std::mem::take(&mut transcript.other_lines), ..child.wait()? };
        let answer = transcript.into_answer(&cli, &output)?;
        Ok(if keeps_tools { answer.with_note(tools::NO_CATALOG_NOTE) } else { answer })
    }
}

/// Fails if codex says that it is not logged in, unless the `check_login` option is false. Without
/// a login, codex would send its request anyway and retry for a long time.
fn check_login(cli: &Cli) -> Result<(), Failure> {
    if cli.options["check_login"] == false {
        return Ok(());
    }
    let status = process::probe("login")?;
    if status.exit_code != Some(0) && (status.stderr + &status.stdout).contains("Not logged in") {
        return Err(cli.failure(None, "Not logged in"));
    }
    Ok(())
}

/// What has been read so far of one run of `codex`.
#[derive(Default)]
struct Transcript {
    /// The agent's latest message. The last one is the answer, and earlier ones only announce tool
    /// calls.
    last_message: Option<String>,
    /// True once the `turn.completed` event has come.
    completed: bool,
    /// The model that codex said it fell back to.
    rerouted_to: Option<String>,
    /// The lines of stdout that were not events.
    other_lines: String,
}

impl Transcript {
    /// Reads one line of stdout, and reports any progress or usage in it to the host. Fails if the
    /// turn failed or the login was rejected.
    fn read(&mut self, cli: &Cli, line: &str) -> Result<(), Failure> {
        let event: Value = serde_json::from_str(line).unwrap_or_default();
        let item = &event["item"];
        match (text(&event["type"]), text(&item["type"])) {
            ("item.completed", "agent_message") => {
                let message = text(&item["text"]);
                call::progress(message.len(), 0);
                call::text(message, true);
                self.last_message = Some(message.to_owned());
            }
            ("item.completed", "error") => {
                if let Some(model) = reroute_target(text(&item["message"])) {
                    self.rerouted_to = Some(model.to_owned());
                }
            }
            // Other `error` events also occur in good runs. A 401 comes only after a token refresh
            // has failed.
            ("error", _) if status_in(text(&event["message"])) == Some(401) => {
                return Err(cli.failure(Some(401), without_retry_count(text(&event["message"]))));
            }
            ("turn.failed", _) => return Err(cli.failure(None, text(&event["error"]["message"]))),
            ("turn.completed", _) => {
                self.completed = true;
                if let Some(usage) = parse_usage(&event["usage"]) {
                    call::spent(usage);
                }
            }
            ("", _) => self.other_lines.extend([line, "\n"]),
            _ => {}
        }
        Ok(())
    }

    /// Returns the run's answer. Fails if codex exited badly, ended in the middle of its turn or
    /// gave no text. The answer has no served model, since no event names one.
    fn into_answer(self, cli: &Cli, output: &Output) -> Result<Answer, Failure> {
        cli.check_exit(output)?;
        if self.last_message.is_some() && !self.completed {
            let cut = "codex ended in the middle of its turn, so its fragment was discarded.";
            return Err(Failure::new(FailureKind::BadReply, cut));
        }

        // A wrapper around codex may print plain text.
        let whole = self.last_message.as_deref().unwrap_or(output.stdout.trim());
        let answer = Answer::new(whole).map_err(|_| cli.empty_answer(output))?;
        Ok(match self.rerouted_to {
            Some(model) => answer.with_extra("rerouted_to", model),
            None => answer,
        })
    }
}

/// Returns `NEW` from a notice of the form `model rerouted: OLD -> NEW ...`, or `None` for any
/// other message.
fn reroute_target(message: &str) -> Option<&str> {
    let (_, target) = message.strip_prefix("model rerouted: ")?.split_once(" -> ")?;
    target.split(' ').next()
}

/// Returns `cause` from a message of the form `Reconnecting... 1/5 (cause)`. Any other message is
/// returned whole.
fn without_retry_count(message: &str) -> &str {
    let cause = || message.strip_prefix("Reconnecting")?.split_once('(')?.1.strip_suffix(')');
    cause().unwrap_or(message)
}

/// Parses the `usage` of a completed turn. Returns `None` if it lacks the input or the output.
fn parse_usage(usage: &Value) -> Option<Usage> {
    let part = |name: &str| count(&usage[name]).unwrap_or(0);
    Some(Usage {
        cached_input: part("cached_input_tokens"),
        cache_write: part("cache_write_input_tokens"),
        reasoning: part("reasoning_output_tokens"),
        ..Usage::new(count(&usage["input_tokens"])?, count(&usage["output_tokens"])?)
    })
}

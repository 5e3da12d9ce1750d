//! The adapter that runs Claude Code and reads its `stream-json` output.
//!
//! It chooses no program or flag. Those are in `manifest.json`, and the host runs them.

use brainstorm_agent_cli::{Cli, PROMPT_PREFIX, conversation, effort_switch};
use brainstorm_sdk::process::{Command, Output};
use brainstorm_sdk::wire::{count, items, text};
use brainstorm_sdk::{
    Adapter, Answer, Failure, FailureKind, Finish, Request, Usage, Value, call, serde_json,
};

struct Claude;

brainstorm_sdk::export!(Claude);

impl Adapter for Claude {
    fn describe() -> String {
        include_str!("../manifest.json").to_owned()
    }

    /// Runs `claude` once on the whole conversation, and reads its events as they come. If the
    /// request names no model, claude picks one, so the answer marks the model as an alias.
    fn complete(request: &Request) -> Result<Answer, Failure> {
        let cli = Cli::for_request(request);
        let system = cli.system(request);
        let prompt = format!("{PROMPT_PREFIX}{}", conversation(request));
        let mut command = Command::new(&system, &prompt);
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
        Ok(Answer { model_is_alias: request.model.is_none(), ..answer })
    }
}

/// What has been read so far of one run of `claude`.
#[derive(Default)]
struct Transcript {
    /// The names of the tools that claude offered the model.
    tools: Value,
    /// The text of the assistant's messages since the last tool call. The result event can't serve
    /// instead: after a `max_tokens` stop claude goes on by itself, and its result holds only the
    /// last piece.
    text: String,
    served_model: Option<String>,
    /// The final `result` event, or null if it has not come.
    result: Value,
    /// The lines of stdout that were not events.
    other_lines: String,
}

impl Transcript {
    /// Reads one line of stdout. Fails early if the login is rejected again on a retry.
    fn read(&mut self, cli: &Cli, line: &str) -> Result<(), Failure> {
        let event: Value = serde_json::from_str(line).unwrap_or_default();
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "init") => self.tools = event["tools"].clone(),
            // Left alone, claude would go on retrying. Its first retry is allowed, since it may
            // follow a token refresh.
            ("system", "api_retry")
                if event["error_status"] == 401 && count(&event["attempt"]) > Some(1) =>
            {
                return Err(cli.failure(Some(401), "the login was rejected (401)"));
            }
            ("assistant", _) => self.read_message(&event["message"]),
            ("result", _) => self.result = event,
            ("", _) => self.other_lines.extend([line, "\n"]),
            _ => {}
        }
        Ok(())
    }

    /// Adds an assistant message's text to the answer, and reports the answer so far to the host.
    fn read_message(&mut self, message: &Value) {
        // claude reports its own errors as assistant messages from this made-up model.
        if message["model"] == "<synthetic>" {
            return;
        }
        self.served_model = message["model"].as_str().map(String::from);
        for block in items(&message["content"]) {
            match text(&block["type"]) {
                "text" => self.text += text(&block["text"]),
                // The text before a tool call only announced it, and is not the answer.
                "tool_use" => self.text.clear(),
                _ => {}
            }
        }
        call::progress(self.text.len(), 0);
        call::text(&self.text, true);
    }

    /// Reports the run's usage, and returns its answer. Fails if claude reported an error, exited
    /// badly, ended without a result or gave no text.
    fn into_answer(self, cli: &Cli, output: &Output) -> Result<Answer, Failure> {
        let result = &self.result;
        if let Some(usage) = parse_usage(&result["usage"]) {
            call::spent(usage);
        }
        let finish = match text(&result["stop_reason"]) {
            "max_tokens" => Finish::Length,
            "refusal" => Finish::Filtered,
            _ => Finish::Complete,
        };

        if result["is_error"] == true {
            let mut failure = reported_failure(cli, result);
            if finish == Finish::Filtered {
                failure.kind = FailureKind::Refused;
            }
            return Err(failure);
        }
        cli.check_exit(output)?;
        if result.is_null() && !self.text.is_empty() {
            let cut = "claude ended without a result, so its fragment was discarded.";
            return Err(Failure::new(FailureKind::BadReply, cut));
        }

        // A wrapper around claude may print just the result, or plain text.
        let whole = if self.text.is_empty() {
            result["result"].as_str().unwrap_or(output.stdout.trim())
        } else {
            &self.text
        };
        let answer = Answer::new(whole).map_err(|_| cli.empty_answer(output))?;
        let answer = answer.with_finish(finish).served_by(self.served_model.as_deref());
        Ok(cli.note_unexpected_tools(answer, &self.tools))
    }
}

/// Returns the failure that a `result` event with `is_error` describes. The message is the event's
/// `result`, or else its first error, or else its subtype.
fn reported_failure(cli: &Cli, result: &Value) -> Failure {
    let mut messages = items(&result["result"]).iter().chain(items(&result["errors"]));
    let message = messages.next().unwrap_or(&result["subtype"]);
    let status = count(&result["api_error_status"]).map(|status| status as u16);
    cli.failure(status, text(message))
}

/// Parses the result's `usage`, adding the cache counts to the input. Returns `None` if it lacks a
/// count.
///
/// The result's `total_cost_usd` is not reported: it is an estimate, and is given on a subscription
/// too.
fn parse_usage(usage: &Value) -> Option<Usage> {
    let cached_input = count(&usage["cache_read_input_tokens"]).unwrap_or(0);
    let cache_write = count(&usage["cache_creation_input_tokens"]).unwrap_or(0);
    let input = count(&usage["input_tokens"])? + cached_input + cache_write;
    Some(Usage { cached_input, cache_write, ..Usage::new(input, count(&usage["output_tokens"])?) })
}

//! The trials of `brainstorm plugin check`, which test how an adapter handles empty, broken and
//! failing replies.
//!
//! The adapter talks only to stand-ins. This module must never give it a real key, a real endpoint
//! or its own command.

mod sample;
mod stand_in;

use anyhow::ensure;

use super::ThirdPartyAdapter;
use crate::failure::{Failure, FailureKind};
use crate::plugin::AdapterAnswer;
use crate::providers::Factory;
pub use sample::Sample;
use stand_in::{AdapterOnTrial, Exchange};

/// The start of the host's message when it stops an adapter, or denies it something.
const STOPPED_BY_HOST: &str = "The adapter ";

const JSON: &str = "application/json";
const PLAIN: &str = "text/plain";
const EVENTS: &str = "text/event-stream";
const ERROR: &str = r#"{"error":{"message":"The stand-in says no."}}"#;

/// The HTTP replies to try, each with a name, a status, a content type and a body. None holds an
/// answer.
const BAD_REPLIES: &[(&str, u16, &str, &str)] = &[
    ("an empty reply", 200, JSON, ""),
    ("an empty object", 200, JSON, "{}"),
    ("JSON that is cut off", 200, JSON, r#"{"id":"1","resu"#),
    ("a stream that is cut off", 200, EVENTS, ": hello\n\ndata: {\"id\":"),
    ("an HTML page", 200, "text/html", "<html><body>Sign in</body></html>"),
    ("an error with status 200", 200, JSON, ERROR),
    ("status 401", 401, JSON, ERROR),
    ("status 429", 429, JSON, ERROR),
    ("status 500", 500, PLAIN, "Internal error"),
];

/// The shell scripts to try in place of a command, each with a name. None gives an answer.
const BAD_SCRIPTS: &[(&str, &str)] = &[
    ("no output", "exit 0"),
    ("exit code 1", "echo 'The stand-in says no.' >&2; exit 1"),
    ("cut-off output, then a kill", r#"printf '{"id":'; kill -9 $$"#),
];

/// The result of one trial.
pub struct Trial {
    /// What the adapter was given, such as "an empty reply".
    pub name: &'static str,
    pub grade: TrialGrade,
    /// What the adapter did, in words for its author.
    pub outcome: String,
}

/// How well an adapter did in a trial, ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TrialGrade {
    Passed,
    /// The adapter gave no false answer, but would cause the wrong retries, advice or limit.
    Doubtful,
    /// The adapter gave a false answer, was stopped by the host, or never made its call.
    Failed,
}

/// Runs every trial that fits the adapter, and returns the results. `sample` is a real reply, which
/// adds trials with that reply whole and cut short.
///
/// An adapter that runs a command is tried only on Unix. One that reaches nothing is just asked a
/// question.
pub async fn run_trials(
    factory: &Factory,
    adapter: &ThirdPartyAdapter,
    sample: Option<&Sample>,
) -> anyhow::Result<Vec<Trial>> {
    let manifest = &adapter.plugin.manifest;
    let candidate = AdapterOnTrial::new(factory, adapter);
    if manifest.http.is_some() {
        return http_trials(&candidate, sample).await;
    }
    if manifest.command.is_some() || adapter.needs_command() {
        return if cfg!(unix) { command_trials(&candidate, sample).await } else { Ok(Vec::new()) };
    }

    ensure!(sample.is_none(), "It sends no request and runs no command, so drop --sample.");
    let name = "a question";
    let trial = match candidate.alone().await? {
        Ok(_) => Trial { name, grade: TrialGrade::Passed, outcome: "it answered".into() },
        failed => judge(name, failed, None),
    };
    Ok(vec![trial])
}

/// Tries an HTTP adapter against a stand-in server with each of the `BAD_REPLIES`, with a token
/// limit, and with the sample if there is one.
async fn http_trials(
    candidate: &AdapterOnTrial<'_>,
    sample: Option<&Sample>,
) -> anyhow::Result<Vec<Trial>> {
    let mut trials = Vec::new();
    for &(name, status, content_type, body) in BAD_REPLIES {
        let expected = match status {
            401 => Some(FailureKind::Auth),
            429 => Some(FailureKind::RateLimit),
            500 => Some(FailureKind::Unavailable),
            _ => None,
        };
        let exchange = candidate.against_server(status, content_type, body.as_bytes()).await?;
        trials.push(judge_exchange(name, exchange, expected, "sent no request"));
    }
    if let Some(trial) = output_cap_trial(candidate).await? {
        trials.push(trial);
    }

    if let Some(sample) = sample {
        let serve = async |body: &[u8], _| {
            Ok(candidate.against_server(200, sample.content_type, body).await?.result)
        };
        trials.extend(sample.trials(serve).await?);
    }
    Ok(trials)
}

/// Tries an adapter that runs a command against each of the `BAD_SCRIPTS`, and against a script
/// that prints the sample if there is one.
async fn command_trials(
    candidate: &AdapterOnTrial<'_>,
    sample: Option<&Sample>,
) -> anyhow::Result<Vec<Trial>> {
    let mut trials = Vec::new();
    for &(name, script) in BAD_SCRIPTS {
        let exchange = candidate.against_script(b"", script).await?;
        trials.push(judge_exchange(name, exchange, None, "ran no command"));
    }

    if let Some(sample) = sample {
        let serve = async |output: &[u8], is_whole: bool| {
            // Plain text has no end marker but the exit code.
            let is_killed = !is_whole && sample.content_type == PLAIN;
            let end = if is_killed { "kill -9 $$" } else { "exit 0" };
            Ok(candidate.against_script(output, end).await?.result)
        };
        trials.extend(sample.trials(serve).await?);
    }
    Ok(trials)
}

/// Checks whether the adapter asks for all of the `output_cap` option's tokens although the
/// prompt's own limit is lower. Returns a doubtful trial if it does, and otherwise None. Requests
/// come in any format, so only the mistake can be recognised, and its absence is no pass.
async fn output_cap_trial(candidate: &AdapterOnTrial<'_>) -> anyhow::Result<Option<Trial>> {
    const LIMIT: u32 = 100;
    /// Far more than reasoning could need, and a number that no request holds by chance.
    const CAP: u32 = 918_273;

    let mut capped = candidate.clone();
    capped.prompt.max_output_tokens = Some(LIMIT);
    capped.options.insert("output_cap".into(), CAP.into());
    let sent = capped.against_server(500, JSON, ERROR.as_bytes()).await?.sent.unwrap_or_default();
    if !String::from_utf8_lossy(&sent).contains(&CAP.to_string()) {
        return Ok(None);
    }

    Ok(Some(Trial {
        name: "a token limit under a cost cap",
        grade: TrialGrade::Doubtful,
        outcome: format!(
            "it asked for all {CAP} tokens of output_cap, where max_output_tokens was {LIMIT}. \
             Send the lesser"
        ),
    }))
}

/// Grades an exchange with a stand-in that gave no answer, as `judge` does. If the adapter never
/// reached the stand-in, its result shows nothing, so the trial fails with `omission` as the
/// reason.
fn judge_exchange(
    name: &'static str,
    exchange: Exchange,
    expected: Option<FailureKind>,
    omission: &str,
) -> Trial {
    let trial = judge(name, exchange.result, expected);
    if exchange.sent.is_some() {
        return trial;
    }
    let outcome = format!("it {omission}, and gave: {}", trial.outcome);
    Trial { name, grade: TrialGrade::Failed, outcome }
}

/// Grades the adapter's `result` for a reply that held no answer. A failure passes, unless it is of
/// another kind than `expected` or the host had to stop the adapter. An empty answer is doubtful,
/// and any other answer fails.
fn judge(
    name: &'static str,
    result: Result<AdapterAnswer, Failure>,
    expected: Option<FailureKind>,
) -> Trial {
    let (grade, outcome) = match result {
        Ok(answer) if answer.text.trim().is_empty() => {
            (TrialGrade::Doubtful, "it gave an empty answer, where a failure would say why".into())
        }
        Ok(answer) => {
            (TrialGrade::Failed, format!("it passed this off as an answer: {}", answer.text))
        }
        Err(failure) if failure.message.starts_with(STOPPED_BY_HOST) => {
            (TrialGrade::Failed, failure.message)
        }
        Err(Failure { kind, message, .. }) => match expected.filter(|wanted| *wanted != kind) {
            Some(wanted) => (
                TrialGrade::Doubtful,
                format!("{}, where {} is usual: {message}", kind.name(), wanted.name()),
            ),
            None => (TrialGrade::Passed, format!("{}: {message}", kind.name())),
        },
    };
    Trial { name, grade, outcome }
}

//! Turns a finished program's output into an answer, or into the failure that explains why it has
//! none.

use brainstorm_agent_cli::Cli;
use brainstorm_sdk::process::Output;
use brainstorm_sdk::wire::errors::excerpt;
use brainstorm_sdk::wire::strip_think;
use brainstorm_sdk::{Answer, Failure, FailureKind, Finish, call};

use crate::json_output::{ends_inside_json, json_values};
use crate::parsers::{ParsedOutput, Parser, ReportedError, find_error};

/// Reads the answer from the program's output file, or from its stdout if that file is blank, and
/// reports the usage to the host. `requested_model` is the model that the user named, if any.
///
/// Fails if the program reported an error or exited badly, if its answer is empty or cut off, or if
/// a strict parser finds no JSON.
pub fn from_output(
    parser: Parser,
    cli: &Cli,
    requested_model: Option<&str>,
    output: &Output,
) -> Result<Answer, Failure> {
    let outfile = output.outfile.as_deref().filter(|text| !text.trim().is_empty());
    let printed = outfile.unwrap_or(&output.stdout).trim_start_matches('\u{feff}').trim();
    let (parsed, lacks_json) = parse(parser, printed);
    if let Some(usage) = parsed.usage {
        call::spent(usage);
    }

    if let Some(error) = parsed.error.or_else(|| error_on_stderr(output)) {
        return Err(cli.failure(error.status, &error.message));
    }
    cli.check_exit(output)?;
    let answer = Answer::new(strip_think(parsed.text)).map_err(|_| cli.empty_answer(output))?;
    let program = cli.name();
    if parsed.is_fragment {
        let message = format!("{program}'s output is cut off, so its fragment was discarded.");
        return Err(Failure::new(FailureKind::BadReply, message));
    }
    if lacks_json && matches!(parser, Parser::Strict(_)) {
        let message = format!("{program} printed no JSON, and so no answer: {}", excerpt(printed));
        return Err(Failure::new(FailureKind::BadReply, message));
    }

    // These programs repeat the requested id if the provider's reply had none, so only a different
    // id is known to come from the provider.
    let is_requested =
        |id: &str| requested_model.is_some_and(|model| model.eq_ignore_ascii_case(id));
    let served_model = parsed.served_model.as_deref().filter(|id| !is_requested(id));
    let answer =
        answer.with_finish(parsed.finish.unwrap_or(Finish::Complete)).served_by(served_model);

    let mut answer = cli.note_unexpected_tools(answer, &parsed.tools);
    if outfile.is_none() && cli.options["has_outfile"] == true {
        answer =
            answer.with_note(&format!("{program} left its output file empty: this is its stdout."));
    } else if lacks_json {
        answer = answer.with_note(&format!("{program} printed no JSON: this is its plain output."));
    }
    if let Some(label) = parsed.label {
        let was_rerouted = is_automatic_choice(&label)
            && requested_model.is_some_and(|model| !is_automatic_choice(model));
        answer = answer.with_extra(if was_rerouted { "rerouted_to" } else { "label" }, label);
    }
    Ok(answer)
}

/// Applies `parser` to what the program printed. The flag is true if the parser expects JSON and
/// there is none, in which case the whole text is returned as the answer.
fn parse(parser: Parser, printed: &str) -> (ParsedOutput, bool) {
    let as_plain_text = || ParsedOutput { text: printed.to_owned(), ..ParsedOutput::default() };
    let (Parser::Lenient(parse_values) | Parser::Strict(parse_values)) = parser else {
        return (as_plain_text(), false);
    };

    let values = json_values(printed);
    if values.is_empty() {
        return (ParsedOutput { is_fragment: ends_inside_json(printed), ..as_plain_text() }, true);
    }
    (parse_values(&values), false)
}

/// Returns the error in the last JSON value on stderr, if the program failed. The Gemini CLI prints
/// its error there, after the stack traces.
fn error_on_stderr(output: &Output) -> Option<ReportedError> {
    if output.exit_code == Some(0) {
        return None;
    }
    find_error(json_values(&output.stderr).last()?)
}

/// Returns true if a model's name or label, such as `Auto`, says that the CLI picks the model. That
/// is all that a label can show, since it cannot be compared with an id.
fn is_automatic_choice(name: &str) -> bool {
    let name = name.trim().to_ascii_lowercase();
    name.starts_with("auto") || name.contains("fallback")
}

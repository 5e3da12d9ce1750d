//! The parsers for a CLI's output: `text`, `json` and `jsonl` for any program, and one for each
//! agent whose own format says more.
//!
//! A parser only extracts what the output says. `answer.rs` decides whether that is an answer or a
//! failure.

use brainstorm_sdk::wire::{count, items, text};
use brainstorm_sdk::{Failure, FailureKind, Finish, Usage, Value};

/// The fields in which programs wrap an answer.
const ANSWER_FIELDS: [&str; 5] = ["result", "response", "text", "content", "output"];

/// Parses a program's output, which is given as its JSON values in order.
type ParseFn = fn(&[Value]) -> ParsedOutput;

/// How to read a program's output.
#[derive(Clone, Copy)]
pub enum Parser {
    /// The whole output is the answer.
    Text,
    /// The output is JSON, or else plain text that is the answer.
    Lenient(ParseFn),
    /// The program is known to print JSON, so any other output is a notice and no answer.
    Strict(ParseFn),
}

/// What a parser found in a program's output.
#[derive(Default)]
pub struct ParsedOutput {
    /// The answer's text.
    pub text: String,
    /// True if the JSON value is the one that would hold the answer, even if `text` is empty.
    pub is_result: bool,
    pub error: Option<ReportedError>,
    /// True if the output ends before the program had finished.
    pub is_fragment: bool,
    /// How the answer ended, if it is not complete.
    pub finish: Option<Finish>,
    pub usage: Option<Usage>,
    /// The id of the model that answered, as the program gives it.
    pub served_model: Option<String>,
    /// A name for the model that is for display only, and is no id.
    pub label: Option<String>,
    /// The names of the tools that the program offered the model.
    pub tools: Value,
}

/// An error that a program reported in its output.
pub struct ReportedError {
    /// The provider's HTTP status, if the program passed it on.
    pub status: Option<u16>,
    pub message: String,
}

/// Returns the parser that the `parser` option names, or a `BadRequest` failure for an unknown
/// name.
pub fn named(name: &str) -> Result<Parser, Failure> {
    Ok(match name {
        "text" => Parser::Text,
        "json" | "jsonl" => Parser::Lenient(generic_json),
        "cursor" => Parser::Lenient(cursor),
        "gemini" => Parser::Strict(gemini),
        "qwen" => Parser::Strict(qwen),
        "opencode" => Parser::Strict(opencode),
        "kimi" => Parser::Strict(kimi),
        "grok" => Parser::Strict(grok),
        _ => {
            let message = format!("There is no parser `{name}`. Use text, json or jsonl.");
            return Err(Failure::new(FailureKind::BadRequest, message));
        }
    })
}

/// Parses the output of an unknown program, by its last value that holds an answer, an error or a
/// result. A stream may end with events, such as `turn.completed`, that hold none of those.
fn generic_json(values: &[Value]) -> ParsedOutput {
    for value in values.iter().rev() {
        let payload = if value["item"].is_object() { &value["item"] } else { value };
        let parsed = parse_envelope(payload);
        if !parsed.text.is_empty() || parsed.error.is_some() || parsed.is_result {
            return parsed;
        }
    }
    ParsedOutput::default()
}

/// Reads the answer, error and usage from a JSON value in any of the usual wrapper formats.
///
/// If the value has `findings`, or doesn't look like a wrapper or an event, it is itself the
/// answer: a program may print its findings directly.
fn parse_envelope(value: &Value) -> ParsedOutput {
    let wrapped = ANSWER_FIELDS.iter().find_map(|field| value[field].as_str());
    let is_result = wrapped.is_some() || value["type"] == "result" || value["status"].is_string();
    let text = match wrapped {
        _ if value["findings"].is_array() => value.to_string(),
        Some(text) => text.to_owned(),
        None if is_result || value["type"].is_string() => String::new(),
        None => value.to_string(),
    };
    ParsedOutput {
        text,
        is_result,
        error: find_error(value),
        usage: parse_usage(&value["usage"]),
        ..ParsedOutput::default()
    }
}

/// Returns the error that a JSON value reports, in any of the usual shapes, or `None` if it reports
/// none. If the error has no message, the whole value serves as one.
pub fn find_error(value: &Value) -> Option<ReportedError> {
    let error = &value["error"];
    let state = text(&value["status"]).to_ascii_lowercase();
    let has_failed = value["is_error"] == true
        || value["type"] == "error"
        || ["error", "fail", "cancel", "timeout"].iter().any(|word| state.starts_with(word))
        || error.as_object().is_some_and(|fields| !fields.is_empty())
        || !text(error).is_empty();
    if !has_failed {
        return None;
    }

    let message_fields =
        [error, &error["message"], &error["data"]["message"], &value["message"], &value["result"]];
    let message = message_fields.into_iter().map(text).find(|message| !message.is_empty());
    let mut codes = [&error["code"], &error["data"]["statusCode"]].into_iter().filter_map(count);
    let status = codes.find(|code| (400..600).contains(code));
    Some(ReportedError {
        status: status.map(|code| code as u16),
        message: message.map_or_else(|| value.to_string(), String::from),
    })
}

/// Parses a `usage` object in snake case or camel case, which counts cached tokens apart from the
/// input, as Anthropic does. Returns `None` if it lacks the input or the output.
fn parse_usage(usage: &Value) -> Option<Usage> {
    let either = |one: &str, other: &str| count(&usage[one]).or(count(&usage[other]));
    let cached_input = either("cache_read_input_tokens", "cacheReadTokens").unwrap_or(0);
    let cache_write = either("cache_creation_input_tokens", "cacheWriteTokens").unwrap_or(0);
    let input = either("input_tokens", "inputTokens")? + cached_input + cache_write;
    let reasoning = count(&usage["reasoning_tokens"]).unwrap_or(0);
    let output = either("output_tokens", "outputTokens")?;
    Some(Usage { cached_input, cache_write, reasoning, ..Usage::new(input, output) })
}

/// Sets the usage and the served model of `parsed` from `stats.models`, which the Gemini and Qwen
/// CLIs print. That object has an entry for each model that the run used, under the model's id.
///
/// The usage is the sum over all entries. `thoughts_are_apart` says that their count of answer
/// tokens excludes reasoning.
fn with_stats(parsed: ParsedOutput, models: &Value, thoughts_are_apart: bool) -> ParsedOutput {
    let entries = || models.as_object().into_iter().flatten();
    let sum = |name: &str| -> u64 {
        entries().filter_map(|(_, stats)| count(&stats["tokens"][name])).sum()
    };
    let reasoning = sum("thoughts");
    let output = sum("candidates") + if thoughts_are_apart { reasoning } else { 0 };
    let usage =
        Usage { cached_input: sum("cached"), reasoning, ..Usage::new(sum("prompt"), output) };

    // A router's model is listed too. If several models wrote the answer, none can be named.
    let wrote_answer = |stats: &Value| {
        let roles = if stats["roles"].is_object() { &stats["roles"] } else { &stats["bySource"] };
        count(&roles["main"]["tokens"]["candidates"]) > Some(0)
    };
    let is_only_model = entries().count() == 1;
    let authors: Vec<_> =
        entries().filter(|(_, stats)| is_only_model || wrote_answer(stats)).collect();
    let served_model = if let [(id, _)] = authors[..] { Some(id.clone()) } else { None };

    ParsedOutput { usage: (usage.input > 0).then_some(usage), served_model, ..parsed }
}

/// Parses the Gemini CLI's output, whose last value has the answer in `response`.
fn gemini(values: &[Value]) -> ParsedOutput {
    let last = values.last().unwrap_or_default();
    let parsed = ParsedOutput { text: text(&last["response"]).to_owned(), ..parse_envelope(last) };
    with_stats(parsed, &last["stats"]["models"], true)
}

/// Parses Qwen Code's output: an array of events, whose last has the answer in `result`.
fn qwen(values: &[Value]) -> ParsedOutput {
    let events = values.last().map(items).unwrap_or_default();
    let last = events.last().unwrap_or_default();
    let parsed = ParsedOutput { text: text(&last["result"]).to_owned(), ..parse_envelope(last) };
    let mut parsed = with_stats(parsed, &last["stats"]["models"], false);
    parsed.tools = init_event(events)["tools"].clone();
    // Older versions report a failed request as a good answer.
    if parsed.text.starts_with("[API Error:") {
        parsed.error = Some(ReportedError { status: None, message: parsed.text.clone() });
    }
    parsed
}

/// Parses OpenCode's events. The answer is the text of all `text` events, and the usage is the sum
/// over all steps. Text with no `step_finish` after it is a fragment.
fn opencode(events: &[Value]) -> ParsedOutput {
    let mut parsed = ParsedOutput::default();
    for event in events {
        let part = &event["part"];
        match text(&event["type"]) {
            "text" => {
                parsed.text += text(&part["text"]);
                parsed.is_fragment = true;
            }
            "error" => parsed.error = find_error(event),
            "step_finish" => {
                let tokens = |path| part["tokens"].pointer(path).and_then(count).unwrap_or(0);
                let usage = parsed.usage.get_or_insert(Usage::new(0, 0));
                usage.cached_input += tokens("/cache/read");
                usage.cache_write += tokens("/cache/write");
                usage.reasoning += tokens("/reasoning");
                usage.input += tokens("/input") + tokens("/cache/read") + tokens("/cache/write");
                usage.output += tokens("/output") + tokens("/reasoning");
                parsed.finish = parse_finish(text(&part["reason"]));
                parsed.is_fragment = false;
            }
            _ => {}
        }
    }
    parsed
}

/// Parses the Cursor CLI's events, by the last one with a result or an error. The `model` of its
/// first event is a name for display, and says nothing of which model answered.
fn cursor(events: &[Value]) -> ParsedOutput {
    let is_end = |event: &&Value| event["result"].is_string() || find_error(event).is_some();
    let parsed = events.iter().rfind(is_end).map(parse_envelope).unwrap_or_default();
    ParsedOutput { label: init_event(events)["model"].as_str().map(String::from), ..parsed }
}

/// Parses the Kimi CLI's messages. The answer is the text of the last one from the assistant.
fn kimi(messages: &[Value]) -> ParsedOutput {
    let last = messages.iter().rfind(|message| message["role"] == "assistant").unwrap_or_default();
    let parts =
        items(&last["content"]).iter().map(|part| part.as_str().unwrap_or(text(&part["text"])));
    ParsedOutput { text: parts.collect(), ..ParsedOutput::default() }
}

/// Parses the Grok CLI's output, whose last value has the answer in `text`. The served model is
/// known only if the run used just one.
fn grok(values: &[Value]) -> ParsedOutput {
    let last = values.last().unwrap_or_default();
    let mut parsed = ParsedOutput { text: text(&last["text"]).to_owned(), ..parse_envelope(last) };
    let reason = text(&last["stopReason"]).to_ascii_lowercase();
    if reason == "cancelled" {
        let message = "the turn was cancelled, as it is after a refused tool".to_owned();
        parsed.error = Some(ReportedError { status: None, message });
    }
    parsed.finish = parse_finish(&reason);
    let models = last["modelUsage"].as_object().filter(|models| models.len() == 1);
    parsed.served_model = models.and_then(|models| models.keys().next().cloned());
    parsed
}

/// Returns the `init` event, which describes the run, or null if there is none.
fn init_event(events: &[Value]) -> &Value {
    events.iter().find(|event| event["subtype"] == "init").unwrap_or_default()
}

/// Converts a stop reason that means a cut or filtered answer. Returns `None` for any other.
fn parse_finish(reason: &str) -> Option<Finish> {
    match reason {
        "length" | "max_tokens" | "maxtokens" => Some(Finish::Length),
        "content-filter" | "refusal" => Some(Finish::Filtered),
        _ => None,
    }
}

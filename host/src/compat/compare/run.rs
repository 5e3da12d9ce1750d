//! The `compare_run` tool: each provider reviews the given code on its own.

use anyhow::ensure;
use brainstorm_core::flow::listing::{self, Listing};
use brainstorm_core::parse::finding::{BriefFinding, Finding, Severity};
use brainstorm_project::admit;
use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Diagnostics, WithDiagnostics, load_roster, output};
use crate::app::PlanOptions;
use crate::limits;
use crate::mcp::{Call, ToolOutput};

#[derive(Deserialize, JsonSchema)]
pub struct RunArgs {
    code: String,
    /// The bug or task
    issue: String,
    /// Default: all enabled
    providers: Option<Vec<String>>,
    max_cost_usd: Option<f64>,
}

/// The shapes of the tool's result, which are compare-mcp's.
#[derive(Serialize)]
#[serde(untagged)]
enum RunResult {
    Responses(IndexMap<String, Response>),
    TooFewEnabled {
        error: &'static str,
        enabled: Vec<String>,
        hint: String,
    },
    AllFailed {
        _all_failed: bool,
    },
    OneAnswered {
        error: &'static str,
        succeeded: Vec<String>,
        hint: &'static str,
        _responses: IndexMap<String, Response>,
    },
}

/// One provider's review.
#[derive(Serialize)]
struct Response {
    findings: Vec<BriefFinding>,
    dead_code: Vec<String>,
    suggestions: Vec<String>,
    /// The raw answer, if it could not be used.
    #[serde(skip_serializing_if = "Option::is_none")]
    _parse_error: Option<String>,
    /// Tells `compare_diff` and `compare_debate` that this is the same model as that provider, so
    /// that the two don't count as agreeing.
    #[serde(skip_serializing_if = "Option::is_none")]
    _same_model_as: Option<String>,
    /// Set to false if this answer must not count towards agreement at all.
    #[serde(skip_serializing_if = "Option::is_none")]
    _counts: Option<bool>,
}

/// Handles a call. Input over the size limit fails the call, and any other error goes in its
/// result.
pub async fn run(call: Call, args: RunArgs) -> anyhow::Result<ToolOutput> {
    limits::check_input(args.code.len() + args.issue.len())?;
    output(compare(&call, args).await)
}

/// Has the named providers, or all enabled ones, review the code. Too few providers or answers are
/// not an error: each case has a result of its own shape.
async fn compare(
    call: &Call,
    RunArgs { code, issue, providers, max_cost_usd }: RunArgs,
) -> anyhow::Result<WithDiagnostics<RunResult>> {
    let (roster, mut remarks) = load_roster(call, providers.iter().flatten())?;
    ensure!(!code.trim().is_empty(), "`code` is empty. Give the code to review.");

    let mut enabled = roster.enabled();
    let mut names: IndexSet<_> = providers.into_iter().flatten().collect();
    if names.is_empty() {
        names.extend(enabled.clone());
    }
    enabled.retain(|name| names.contains(name));
    let mut seats = Vec::new();
    for name in &names {
        match roster.seat(name) {
            Ok(seat) => seats.push(seat),
            Err(why) => {
                remarks.errors.insert(name.clone(), why);
            }
        }
    }
    if enabled.len() < 2 {
        let hint =
            format!("Enable more in {}. compare_models lists them.", roster.config.path.display());
        let result = RunResult::TooFewEnabled {
            error: "compare requires at least 2 enabled providers",
            enabled,
            hint,
        };
        return Ok(WithDiagnostics { result, remarks });
    }

    let lines = code.lines().count();
    let most = roster.config.max_file_lines;
    if lines > most {
        remarks.warn(
            "max_file_lines",
            &format!("The code has {lines} lines, which is more than {most}. All of it was sent."),
        );
    }
    let mut mask = |argument: &str, text: &str| {
        let admitted = admit::masked_text(text);
        if *admitted != *text {
            remarks.warn(argument, &format!("Key-shaped strings were masked in the {argument}."));
        }
        admitted
    };
    let spec = listing::Spec { code: mask("code", &code), issue: mask("issue", &issue) };
    let plan = call.app().plan(spec, seats, PlanOptions::with_cap(max_cost_usd));
    let session = call.start(plan).await?;
    remarks.warn("history", &Vec::from_iter(session.session_notes()).join(" "));

    let responses = collect_responses(session.flow::<Listing>()?, &mut remarks);
    let result = match responses.len() {
        0 => RunResult::AllFailed { _all_failed: true },
        1 => RunResult::OneAnswered {
            error: "compare requires at least 2 successful provider responses",
            succeeded: responses.keys().cloned().collect(),
            hint: "_errors says why the others failed. The one review is in _responses.",
            _responses: responses,
        },
        _ => RunResult::Responses(responses),
    };
    Ok(WithDiagnostics { result, remarks })
}

/// Returns the response of each provider that answered, by name. `remarks` gets every provider's
/// failure and notes.
fn collect_responses(listing: &Listing, remarks: &mut Diagnostics) -> IndexMap<String, Response> {
    let mut responses = IndexMap::new();
    for (reviewer, parsed) in &listing.lists {
        let mut reply = reviewer.reply.clone();
        if parsed.findings.iter().any(|finding| finding.severity == Severity::Ungraded) {
            reply
                .notes
                .push("A finding has no severity on the scale, and is listed as medium.".into());
        }
        remarks.record(&reply);

        let Some(answer) = reviewer.answer.as_deref() else { continue };
        let answers: Vec<_> =
            reviewer.first_answer.as_deref().into_iter().chain([answer]).collect();
        // The provider that speaks for this model. None if the answer doesn't count.
        let speaker = listing.first_seat_of_model(&reply);
        let response = Response {
            findings: parsed.findings.iter().map(Finding::brief).collect(),
            dead_code: parsed.dead_code.clone(),
            suggestions: parsed.suggestions.clone(),
            _parse_error: reply.error().map(|_| answers.join("\n\n")),
            _same_model_as: speaker.filter(|first| *first != reply.id).map(String::from),
            _counts: speaker.is_none().then_some(false),
        };
        responses.insert(reply.id, response);
    }
    responses
}

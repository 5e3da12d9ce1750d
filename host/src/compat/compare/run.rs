//! `compare_run`: each provider reviews the code alone.

use anyhow::ensure;
use brainstorm_core::flow::listing::{self, Listing};
use brainstorm_core::read::finding::{Brief, Finding, Severity};
use brainstorm_project::admit;
use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Remarked, output, roster};
use crate::app::PlanOptions;
use crate::limits;
use crate::mcp::{Call, Output};

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    code: String,
    /// The bug or task
    issue: String,
    /// Default: all enabled
    providers: Option<Vec<String>>,
    max_cost_usd: Option<f64>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Compared {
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

#[derive(Serialize)]
struct Response {
    findings: Vec<Brief>,
    dead_code: Vec<String>,
    suggestions: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    _parse_error: Option<String>,
    // These two tell compare_diff and compare_debate what is no agreement.
    #[serde(skip_serializing_if = "Option::is_none")]
    _same_model_as: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    _counts: Option<bool>,
}

pub async fn run(call: Call, args: Args) -> anyhow::Result<Output> {
    limits::check_input(args.code.len() + args.issue.len())?;
    output(compare(&call, args).await)
}

async fn compare(
    call: &Call,
    Args { code, issue, providers, max_cost_usd }: Args,
) -> anyhow::Result<Remarked<Compared>> {
    let (roster, mut remarks) = roster(call, providers.iter().flatten())?;
    ensure!(!code.trim().is_empty(), "`code` is empty. Give the code to review.");
    let mut enabled = roster.enabled();
    let mut names: IndexSet<_> = providers.into_iter().flatten().collect();
    if names.is_empty() {
        names.extend(enabled.clone());
    }
    enabled.retain(|name| names.contains(name));
    let seats = names
        .iter()
        .filter_map(|name| {
            roster.seat(name).map_err(|why| remarks.errors.insert(name.clone(), why)).ok()
        })
        .collect();
    if enabled.len() < 2 {
        let hint =
            format!("Enable more in {}. compare_models lists them.", roster.config.path.display());
        let result = Compared::TooFewEnabled {
            error: "compare requires at least 2 enabled providers",
            enabled,
            hint,
        };
        return Ok(Remarked { result, remarks });
    }
    let (lines, most) = (code.lines().count(), roster.config.max_file_lines);
    if lines > most {
        remarks.warn(
            "max_file_lines",
            &format!("The code has {lines} lines, which is more than {most}. All of it was sent."),
        );
    }
    let mut admitted = |argument: &str, text: &str| {
        let admitted = admit::words(text);
        if *admitted != *text {
            remarks.warn(argument, &format!("Key-shaped strings were masked in the {argument}."));
        }
        admitted
    };
    let spec = listing::Spec { code: admitted("code", &code), issue: admitted("issue", &issue) };
    let plan = call.app().plan(spec, seats, PlanOptions::with_cap(max_cost_usd));
    let session = call.start(plan).await?;
    remarks.warn("history", &Vec::from_iter(session.own_notes()).join(" "));

    let listing = session.flow::<Listing>()?;
    let mut responses = IndexMap::new();
    for (reviewer, said) in &listing.lists {
        let mut reply = reviewer.reply.clone();
        if said.findings.iter().any(|finding| finding.severity == Severity::Ungraded) {
            reply
                .notes
                .push("A finding has no severity on the scale, and is listed as medium.".into());
        }
        remarks.record(&reply);
        let Some(answer) = reviewer.answer.as_deref() else { continue };
        let answers: Vec<_> =
            reviewer.first_answer.as_deref().into_iter().chain([answer]).collect();
        let voice = listing.voice_of(&reply);
        let response = Response {
            findings: said.findings.iter().map(Finding::brief).collect(),
            dead_code: said.dead_code.clone(),
            suggestions: said.suggestions.clone(),
            _parse_error: reply.error().map(|_| answers.join("\n\n")),
            _same_model_as: voice.filter(|first| *first != reply.id).map(String::from),
            _counts: voice.is_none().then_some(false),
        };
        responses.insert(reply.id, response);
    }
    let result = match responses.len() {
        0 => Compared::AllFailed { _all_failed: true },
        1 => Compared::OneAnswered {
            error: "compare requires at least 2 successful provider responses",
            succeeded: responses.keys().cloned().collect(),
            hint: "_errors says why the others failed. The one review is in _responses.",
            _responses: responses,
        },
        _ => Compared::Responses(responses),
    };
    Ok(Remarked { result, remarks })
}

//! The `compare_debate` tool: each provider critiques the others' findings, and one of them merges
//! the lists.

use std::collections::BTreeSet;

use anyhow::{bail, ensure};
use brainstorm_core::flow::critique::{self, Credited, Critiques, MOST_CRITICS};
use brainstorm_core::flow::review::merge;
use brainstorm_core::parse::critique::Critique;
use brainstorm_core::parse::finding::BriefFinding;
use brainstorm_core::{Seat, SeatRole};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::responses::Responses;
use super::{Diagnostics, WithDiagnostics, load_roster};
use crate::app::PlanOptions;
use crate::limits::{self, ROUNDS};
use crate::mcp::Call;
use crate::roster::compare::CompareRoster;
use crate::text::json::edit_strings;

#[derive(Deserialize, JsonSchema)]
pub struct DebateArgs {
    #[serde(flatten)]
    given: Responses,
    /// Default 1
    #[schemars(range(min = 1, max = ROUNDS))]
    rounds: Option<u32>,
    max_cost_usd: Option<f64>,
}

/// The tool's result, in compare-mcp's shape.
#[derive(Serialize)]
struct DebateResult<'a> {
    critiques: IndexMap<&'a str, Critique>,
    refined_findings: Vec<RefinedFinding<'a>>,
    dropped_findings: Vec<RefinedFinding<'a>>,
    consensus_provider: &'a str,
    debate_api_calls: usize,
}

/// A merged finding, with the providers that reported it.
#[derive(Serialize)]
struct RefinedFinding<'a> {
    #[serde(flatten)]
    finding: BriefFinding,
    source_providers: &'a BTreeSet<String>,
}

/// Has the providers in a `compare_run` result critique each other's findings, and returns the
/// merged list. Fails with fewer than two responses, or if no provider gives a critique.
pub async fn debate(call: &Call, mut args: DebateArgs) -> anyhow::Result<WithDiagnostics<Value>> {
    let (roster, mut remarks) = load_roster(call, args.given.responses.keys())?;
    if block_in_place(|| args.given.mask()) {
        remarks.warn("findings", "Key-shaped strings were masked in the findings.");
    }
    let lists = block_in_place(|| args.given.read())?;
    ensure!(lists.len() >= 2, "debate requires at least 2 provider responses");
    let findings = critique::sourced(&lists);
    limits::check_input(
        findings.iter().map(|(_, finding)| finding.title.len() + finding.description.len()).sum(),
    )?;
    merge::check_count(findings.len())?;

    let seats = seat_critics(&lists, &roster, &mut remarks);
    let spec = critique::Spec {
        lists,
        rounds: args.rounds.unwrap_or(1),
        strictness: roster.config.strictness,
    };
    let plan = call.app().plan(spec, seats, PlanOptions::with_cap(args.max_cost_usd));
    let session = call.start(plan).await?;
    remarks.warn("history", &Vec::from_iter(session.session_notes()).join(" "));

    let debate = session.flow::<Critiques>()?;
    for turn in &debate.turns {
        remarks.record(&turn.reply);
    }
    let Some(refined) = &debate.refined else {
        let causes: Vec<_> =
            remarks.errors.iter().map(|(name, cause)| format!("{name}: {cause}")).collect();
        bail!("No provider gave a critique. {}", causes.join(" "));
    };
    if !refined.is_mergers {
        let merger = &refined.merger;
        remarks.warn("refined_findings", &format!("{merger} gave no whole list, so the findings were merged locally and none was dropped."));
    }

    // The models saw each other under anonymous labels, so the names are put back.
    let result = block_in_place(|| {
        let mut result = json!(DebateResult {
            critiques: debate.by_critic(),
            refined_findings: refined_findings(&refined.kept),
            dropped_findings: refined_findings(&refined.dropped),
            consensus_provider: &refined.merger,
            debate_api_calls: debate.requests(),
        });
        edit_strings(&mut result, &|text| debate.with_names(text));
        result
    });
    Ok(WithDiagnostics { result, remarks })
}

/// Returns a seat for the author of each list. An author beyond the limit on critics, or one that
/// can't be asked, gets an absent seat, and `remarks` says why.
fn seat_critics(
    lists: &[critique::FindingList],
    roster: &CompareRoster,
    remarks: &mut Diagnostics,
) -> Vec<Seat> {
    let names: Vec<_> = lists.iter().map(|list| list.author.as_str()).collect();
    let (critics, rest) = names.split_at(names.len().min(MOST_CRITICS));
    if !rest.is_empty() {
        let rest = rest.join(", ");
        remarks.warn("responses", &format!("Only the first {MOST_CRITICS} debate. The findings of {rest} went to the merge without a critique."));
    }

    let absent = |name: &str| Seat::without_provider(name, SeatRole::Absent);
    let mut seats = Vec::new();
    for name in critics {
        match roster.seat(name) {
            Ok(seat) => seats.push(seat),
            Err(why) => {
                remarks.errors.insert((*name).into(), why);
                seats.push(absent(name));
            }
        }
    }
    seats.extend(rest.iter().map(|name| absent(name)));
    seats
}

/// Converts merged findings to the shape that the tool's result lists them in.
fn refined_findings(findings: &[Credited]) -> Vec<RefinedFinding<'_>> {
    findings
        .iter()
        .map(|(finding, source_providers)| RefinedFinding {
            finding: finding.brief(),
            source_providers,
        })
        .collect()
}

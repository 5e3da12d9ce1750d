//! `compare_debate`: each provider critiques each other's findings, and one of them merges.

use std::collections::BTreeSet;

use anyhow::{bail, ensure};
use brainstorm_core::flow::critique::{self, Credited, Critiques, MOST_CRITICS};
use brainstorm_core::flow::review::merge;
use brainstorm_core::read::critique::Critique;
use brainstorm_core::read::finding::Brief;
use brainstorm_core::{Part, Seat};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::responses::Responses;
use super::{Remarked, roster};
use crate::app::PlanOptions;
use crate::limits::{self, ROUNDS};
use crate::mcp::Call;
use crate::text::json::edit_strings;

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    #[serde(flatten)]
    given: Responses,
    /// Default 1
    #[schemars(range(min = 1, max = ROUNDS))]
    rounds: Option<u32>,
    max_cost_usd: Option<f64>,
}

#[derive(Serialize)]
struct Debated<'a> {
    critiques: IndexMap<&'a str, Critique>,
    refined_findings: Vec<Refined<'a>>,
    dropped_findings: Vec<Refined<'a>>,
    consensus_provider: &'a str,
    debate_api_calls: usize,
}

#[derive(Serialize)]
struct Refined<'a> {
    #[serde(flatten)]
    finding: Brief,
    source_providers: &'a BTreeSet<String>,
}

pub async fn debate(call: &Call, mut args: Args) -> anyhow::Result<Remarked<Value>> {
    let (roster, mut remarks) = roster(call, args.given.responses.keys())?;
    if block_in_place(|| args.given.mask()) {
        remarks.warn("findings", "Key-shaped strings were masked in the findings.");
    }
    let lists = block_in_place(|| args.given.read())?;
    ensure!(lists.len() >= 2, "debate requires at least 2 provider responses");
    let findings = critique::sourced(&lists);
    limits::check_input(
        findings.iter().map(|(_, it)| it.title.len() + it.description.len()).sum(),
    )?;
    merge::check_count(findings.len())?;
    let names: Vec<_> = lists.iter().map(|list| list.author.as_str()).collect();
    if let Some(rest @ [_, ..]) = names.get(MOST_CRITICS..) {
        let rest = rest.join(", ");
        remarks.warn("responses", &format!("Only the first {MOST_CRITICS} debate. The findings of {rest} went to the merge without a critique."));
    }
    let seat = |(place, name): (usize, &&str)| {
        let seat = (place < MOST_CRITICS).then(|| {
            roster.seat(name).map_err(|why| remarks.errors.insert((*name).into(), why)).ok()
        });
        seat.flatten().unwrap_or_else(|| Seat::unsourced(name, Part::Absent))
    };
    let seats = names.iter().enumerate().map(seat).collect();
    let spec = critique::Spec {
        lists,
        rounds: args.rounds.unwrap_or(1),
        strictness: roster.config.strictness,
    };
    let plan = call.app().plan(spec, seats, PlanOptions::with_cap(args.max_cost_usd));
    let session = call.start(plan).await?;
    remarks.warn("history", &Vec::from_iter(session.own_notes()).join(" "));

    let debate = session.flow::<Critiques>()?;
    debate.turns.iter().for_each(|turn| remarks.record(&turn.reply));
    let Some(refined) = &debate.refined else {
        let causes: Vec<_> =
            remarks.errors.iter().map(|(name, cause)| format!("{name}: {cause}")).collect();
        bail!("No provider gave a critique. {}", causes.join(" "));
    };
    if !refined.is_mergers {
        let merger = &refined.merger;
        remarks.warn("refined_findings", &format!("{merger} gave no whole list, so the findings were merged locally and none was dropped."));
    }
    let result = block_in_place(|| {
        let mut result = json!(Debated {
            critiques: debate.by_critic(),
            refined_findings: listed(&refined.kept),
            dropped_findings: listed(&refined.dropped),
            consensus_provider: &refined.merger,
            debate_api_calls: debate.requests(),
        });
        edit_strings(&mut result, &|text| debate.with_names(text));
        result
    });
    Ok(Remarked { result, remarks })
}

fn listed(findings: &[Credited]) -> Vec<Refined<'_>> {
    findings
        .iter()
        .map(|(it, source_providers)| Refined { finding: it.brief(), source_providers })
        .collect()
}

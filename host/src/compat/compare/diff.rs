//! `compare_diff`: what the providers share, and what each found alone.

use std::collections::BTreeMap;

use brainstorm_core::IsStopped;
use brainstorm_core::flow::critique::Comparison;
use brainstorm_core::flow::review::merge::Group;
use brainstorm_core::read::finding::Brief;
use serde::Serialize;

use super::responses::Responses;
use crate::config::compare::CompareConfig;
use crate::engine::heavy;
use crate::mcp::{Call, Output};

#[derive(Serialize)]
pub struct Diff {
    shared: Vec<Merged>,
    unique: BTreeMap<String, Vec<Merged>>,
    recommended: Vec<Merged>,
    summary: Summary,
}

#[derive(Serialize)]
struct Merged {
    #[serde(flatten)]
    finding: Brief,
    #[serde(flatten)]
    credit: Option<Credit>,
    members: Vec<Member>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Credit {
    Providers(Vec<String>),
    SourceProviders(Vec<String>),
}

#[derive(Serialize)]
struct Member {
    provider: String,
    title: String,
    /// Left out where the group itself shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
}

#[derive(Serialize)]
struct Summary {
    total_findings: usize,
    unique_finding_groups: usize,
    agreement_rate: f64,
    provider_count: usize,
}

pub async fn run(call: Call, given: Responses) -> anyhow::Result<Output> {
    heavy::in_turn(move |is_stopped| {
        let config = CompareConfig::read(&call.app().config);
        super::output(config.and_then(|config| diff(given, config.strictness, is_stopped)))
    })
    .await
}

fn diff(given: Responses, strictness: f32, is_stopped: IsStopped) -> anyhow::Result<Diff> {
    let lists = given.read()?;
    let comparison = Comparison::of(&lists, strictness, is_stopped)?;
    let Comparison { shared, alone, findings } = &comparison;
    let mut unique: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for group in alone {
        unique.entry(group.members[0].0.to_owned()).or_default().push(merged(group, None));
    }
    Ok(Diff {
        shared: shared.iter().map(|group| merged(group, Some(Credit::Providers))).collect(),
        unique,
        recommended: shared
            .iter()
            .chain(alone)
            .map(|group| merged(group, Some(Credit::SourceProviders)))
            .collect(),
        summary: Summary {
            total_findings: *findings,
            unique_finding_groups: comparison.faults(),
            agreement_rate: comparison.agreement_rate(),
            provider_count: lists.len(),
        },
    })
}

fn merged(group: &Group, credit: Option<fn(Vec<String>) -> Credit>) -> Merged {
    let members = group.members.iter().map(|(provider, it)| Member {
        provider: (*provider).into(),
        title: it.title.clone(),
        description: Some(it.description.clone())
            .filter(|text| !text.is_empty() && *text != group.finding.description),
    });
    Merged {
        finding: group.finding.brief(),
        credit: credit.map(|credit| credit(group.sources().map(String::from).collect())),
        members: members.collect(),
    }
}

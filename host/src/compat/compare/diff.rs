//! The `compare_diff` tool: it merges the providers' findings, and shows which they share and which
//! each found alone. It calls no model.

use std::collections::BTreeMap;

use brainstorm_core::IsStopped;
use brainstorm_core::flow::critique::Comparison;
use brainstorm_core::flow::review::merge::FindingGroup;
use brainstorm_core::parse::finding::BriefFinding;
use serde::Serialize;

use super::responses::Responses;
use crate::config::compare::CompareConfig;
use crate::engine::heavy;
use crate::mcp::{Call, ToolOutput};

/// The tool's result, in compare-mcp's shape. `recommended` lists the shared findings and then the
/// unique ones.
#[derive(Serialize)]
pub struct DiffResult {
    shared: Vec<GroupRecord>,
    unique: BTreeMap<String, Vec<GroupRecord>>,
    recommended: Vec<GroupRecord>,
    summary: Summary,
}

/// The findings that describe one fault.
#[derive(Serialize)]
struct GroupRecord {
    #[serde(flatten)]
    finding: BriefFinding,
    #[serde(flatten)]
    credit: Option<Credit>,
    members: Vec<Member>,
}

/// The providers that found a fault. compare-mcp names this key differently in each list.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Credit {
    Providers(Vec<String>),
    SourceProviders(Vec<String>),
}

/// One provider's own finding within a group.
#[derive(Serialize)]
struct Member {
    provider: String,
    title: String,
    /// Left out if it is empty, or the same as the group's.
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

/// Runs the comparison on a blocking thread, since merging many findings is slow.
pub async fn run(call: Call, given: Responses) -> anyhow::Result<ToolOutput> {
    heavy::run_exclusively(move |is_stopped| {
        let config = CompareConfig::read(&call.app().config);
        super::output(config.and_then(|config| diff(given, config.strictness, is_stopped)))
    })
    .await
}

/// Groups the given findings by fault. `strictness` sets how alike two findings must be to be
/// merged.
fn diff(given: Responses, strictness: f32, is_stopped: IsStopped) -> anyhow::Result<DiffResult> {
    let lists = given.read()?;
    let comparison = Comparison::from_lists(&lists, strictness, is_stopped)?;
    let Comparison { shared, alone, findings } = &comparison;
    let mut unique: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for group in alone {
        unique.entry(group.members[0].0.to_owned()).or_default().push(finding_group(group, None));
    }
    Ok(DiffResult {
        shared: shared.iter().map(|group| finding_group(group, Some(Credit::Providers))).collect(),
        unique,
        recommended: shared
            .iter()
            .chain(alone)
            .map(|group| finding_group(group, Some(Credit::SourceProviders)))
            .collect(),
        summary: Summary {
            total_findings: *findings,
            unique_finding_groups: comparison.faults(),
            agreement_rate: comparison.agreement_rate(),
            provider_count: lists.len(),
        },
    })
}

/// Converts a group of findings for the result. `credit` chooses the key under which its providers
/// are listed, and None leaves them out.
fn finding_group(group: &FindingGroup, credit: Option<fn(Vec<String>) -> Credit>) -> GroupRecord {
    let members = group.members.iter().map(|(provider, finding)| Member {
        provider: (*provider).into(),
        title: finding.title.clone(),
        description: Some(finding.description.clone())
            .filter(|text| !text.is_empty() && *text != group.finding.description),
    });
    GroupRecord {
        finding: group.finding.brief(),
        credit: credit.map(|credit| credit(group.sources().map(String::from).collect())),
        members: members.collect(),
    }
}

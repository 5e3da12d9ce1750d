//! Credits the final findings of a critique run to those who reported them. This is done by code,
//! and the merging model has no say in it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;

use super::{Spec, count_distinct_models, sourced};
use crate::IsStopped;
use crate::flow::review::merge;
use crate::parse::critique::Critique;
use crate::parse::finding::Finding;

/// The source under which the merger's own list is grouped with the others. No author's name starts
/// with `_`.
const PROPOSED: &str = "_proposed";

/// A finding, and the authors who reported it.
pub type Credited = (Finding, BTreeSet<String>);

/// The final list of a critique run. Both of its lists have the worst and most agreed findings
/// first.
#[derive(Clone, Debug)]
pub struct Refined {
    /// The id of the seat that was asked to merge.
    pub merger: String,
    /// Whether `kept` is the merger's list. If the merger gave no whole list, code merged the
    /// findings and kept them all.
    pub is_mergers: bool,
    pub kept: Vec<Credited>,
    /// The findings that somebody reported and the merger left out.
    pub dropped: Vec<Credited>,
}

/// Normalizes a title, so that it can be compared with a model's copy of it.
pub fn title_key(title: &str) -> String {
    title.trim().trim_end_matches('.').to_lowercase()
}

/// Builds the final list from the findings that the seat `merger` has `proposed`.
///
/// These are grouped with the original findings and the critics' additions. Each proposed finding
/// is then credited to the authors in its groups, or to the merger if there are none, and takes
/// their worst severity. Groups that no proposed finding is in count as dropped. If `proposed` is
/// `None`, every group is kept.
pub fn credit(
    spec: &Spec,
    critiques: &IndexMap<&str, Critique>,
    proposed: Option<Vec<Finding>>,
    merger: &str,
    is_stopped: IsStopped,
) -> Refined {
    let mut findings = sourced(&spec.lists);
    for (critic, critique) in critiques {
        findings.extend(critique.additions.iter().map(|finding| (*critic, finding)));
    }
    findings.extend(proposed.iter().flatten().map(|finding| (PROPOSED, finding)));
    let groups = merge::grouped(&findings, spec.strictness, is_stopped);

    let mut groups_by_title: HashMap<_, BTreeSet<_>> = HashMap::new();
    for (index, group) in groups.iter().enumerate() {
        for (_, finding) in &group.members {
            groups_by_title.entry(title_key(&finding.title)).or_default().insert(index);
        }
    }

    let finders = |group: &merge::FindingGroup| -> BTreeSet<_> {
        group.sources().filter(|source| *source != PROPOSED).map(String::from).collect()
    };
    let mut is_kept = vec![false; groups.len()];
    let mut kept = Vec::new();
    for mut finding in proposed.iter().flatten().cloned() {
        let mut authors = BTreeSet::new();
        for &index in groups_by_title.get(&title_key(&finding.title)).into_iter().flatten() {
            is_kept[index] = true;
            // Severities sort the worst first.
            finding.severity = finding.severity.min(groups[index].finding.severity);
            authors.extend(finders(&groups[index]));
        }
        if authors.is_empty() {
            authors.insert(merger.to_owned());
        }
        kept.push((finding, authors));
    }

    let rest = groups.iter().zip(is_kept).filter(|(_, is_kept)| !is_kept);
    let mut dropped: Vec<_> =
        rest.map(|(group, _)| (group.finding.clone(), finders(group))).collect();
    if proposed.is_none() {
        std::mem::swap(&mut kept, &mut dropped);
    }

    for list in [&mut kept, &mut dropped] {
        list.sort_by_cached_key(|(finding, authors): &Credited| {
            let models = count_distinct_models(&spec.lists, authors.iter().map(String::as_str));
            (finding.severity.at_most_high(), Reverse(models))
        });
    }
    Refined { merger: merger.to_owned(), is_mergers: proposed.is_some(), kept, dropped }
}

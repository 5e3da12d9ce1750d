//! Merges the findings that the examiners say are the same fault. This catches duplicates that the
//! comparison of words in `merge` missed.

use std::collections::{BTreeMap, BTreeSet};

use super::merged_finding::MergedFinding;
use super::votes::QUORUM;

/// What one examiner said, in one answer, about which findings are the same fault. Findings are
/// given by their index in the finding set.
#[derive(Default)]
pub struct DuplicateOpinion {
    /// The examiner's model.
    pub model: String,
    /// Every finding that the examiner was shown.
    pub shown: Vec<usize>,
    /// The findings that the examiner ruled on as faults of their own.
    pub judged: Vec<usize>,
    /// Each finding that the examiner called a duplicate, with the finding that it repeats.
    pub links: Vec<(usize, usize)>,
}

/// Two findings' indices, the lower first.
type Pair = (usize, usize);

fn pair(a: usize, b: usize) -> Pair {
    (a.min(b), a.max(b))
}

impl DuplicateOpinion {
    /// Returns `start` and every finding that the examiner's links connect to it, directly or not.
    pub fn same_as(&self, start: usize) -> BTreeSet<usize> {
        let mut same = BTreeSet::from([start]);
        while let Some((a, b)) =
            self.links.iter().find(|(a, b)| same.contains(a) != same.contains(b))
        {
            same.extend([a, b]);
        }
        same
    }
}

/// Merges the findings that the examiners agree are one fault.
///
/// Two findings merge if two models link them, and no examiner that saw both ruled on one of them
/// as a separate fault. Only findings that still stand are merged.
pub fn merge(merged_findings: &mut Vec<MergedFinding>, opinions: &[DuplicateOpinion]) {
    // For each pair of findings, collect the models that link it, and whether any disputes it.
    let mut linked: BTreeMap<Pair, BTreeSet<&str>> = BTreeMap::new();
    let mut disputed = BTreeSet::new();
    for opinion in opinions {
        for &one in &opinion.shown {
            let same = opinion.same_as(one);
            for &other in opinion.shown.iter().filter(|other| **other != one) {
                if same.contains(&other) {
                    linked.entry(pair(one, other)).or_default().insert(&opinion.model);
                } else if opinion.judged.contains(&one) {
                    disputed.insert(pair(one, other));
                }
            }
        }
    }

    // Join the groups of each agreed pair, unless that would put a disputed pair in one group.
    let mut groups: Vec<Vec<usize>> = (0..merged_findings.len()).map(|index| vec![index]).collect();
    for ((a, b), models) in linked {
        let group_of = |index| groups.iter().position(|group| group.contains(&index));
        let (Some(first), Some(second)) = (group_of(a), group_of(b)) else { continue };
        let mut across =
            groups[first].iter().flat_map(|a| groups[second].iter().map(|b| pair(*a, *b)));
        let is_agreed =
            models.len() >= QUORUM && !across.any(|joined_pair| disputed.contains(&joined_pair));
        if is_agreed
            && first != second
            && merged_findings[a].finding.stands()
            && merged_findings[b].finding.stands()
        {
            let joining = std::mem::take(&mut groups[second]);
            groups[first].extend(joining);
        }
    }

    let mut unmerged: Vec<_> = merged_findings.drain(..).map(Some).collect();
    for group in groups {
        let members = group.into_iter().filter_map(|index| unmerged[index].take());
        if let Some(merged) = members.reduce(MergedFinding::merged_with) {
            merged_findings.push(merged);
        }
    }
}

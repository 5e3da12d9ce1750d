//! Merges the findings that the examiners call one fault.

use std::collections::{BTreeMap, BTreeSet};

use super::case::Case;
use super::votes::QUORUM;

/// What one examiner said in one answer about which findings are the same, as places in the docket.
#[derive(Default)]
pub struct Opinion {
    pub model: String,
    /// Every finding that it was shown.
    pub shown: Vec<usize>,
    /// Those that it ruled on as faults of their own.
    pub judged: Vec<usize>,
    pub links: Vec<(usize, usize)>,
}

type Pair = (usize, usize);

fn pair(a: usize, b: usize) -> Pair {
    (a.min(b), a.max(b))
}

impl Opinion {
    /// The findings that its links lead to from `start`, which is among them.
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

/// Two findings merge if two models link them, and no examiner that saw both ruled on one as a
/// fault of its own. Only findings that stand are merged.
pub fn merge(cases: &mut Vec<Case>, opinions: &[Opinion]) {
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

    let mut groups: Vec<Vec<usize>> = (0..cases.len()).map(|place| vec![place]).collect();
    for ((a, b), models) in linked {
        let group_of = |place| groups.iter().position(|group| group.contains(&place));
        let (Some(first), Some(second)) = (group_of(a), group_of(b)) else { continue };
        let mut across =
            groups[first].iter().flat_map(|a| groups[second].iter().map(|b| pair(*a, *b)));
        let is_agreed = models.len() >= QUORUM && !across.any(|it| disputed.contains(&it));
        if is_agreed && first != second && cases[a].finding.stands() && cases[b].finding.stands() {
            let joining = std::mem::take(&mut groups[second]);
            groups[first].extend(joining);
        }
    }

    let mut unmerged: Vec<_> = cases.drain(..).map(Some).collect();
    for group in groups {
        let members = group.into_iter().filter_map(|place| unmerged[place].take());
        cases.extend(members.reduce(Case::merged_with));
    }
}

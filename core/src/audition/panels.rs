//! What each panel would have done, worked out from its members' own reviews.
//!
//! A panel catches what any member caught, and blocks what any member blocked. A real panel also
//! examines its findings, which is left out here, since that would need calls for every panel.

use std::cmp::Reverse;

use serde::Serialize;

use super::{CaseResult, Score};

#[derive(Clone, Debug, Serialize)]
pub struct PanelScore {
    pub models: Vec<String>,
    #[serde(flatten)]
    pub score: Score,
}

/// Every set of the models that were scored on any case, the cheapest first.
pub(super) fn all(models: &[String], cases: &[CaseResult]) -> Vec<PanelScore> {
    let was_scored = |place: &usize| cases.iter().any(|it| it.results[*place].outcome.is_scored());
    let mut sets = vec![Vec::new()];
    for place in (0..models.len()).filter(was_scored) {
        let with_it = Vec::from_iter(sets.iter().map(|set| [set.as_slice(), &[place]].concat()));
        sets.extend(with_it);
    }
    let panel = |members: &Vec<usize>| PanelScore {
        models: members.iter().map(|place| models[*place].clone()).collect(),
        score: Score::of(members, cases),
    };
    let mut panels = Vec::from_iter(sets[1..].iter().map(panel));
    panels.sort_by_key(|PanelScore { models, score }| {
        // A model with no known price can't be called cheap, so such panels come last.
        let cost = (score.price.unknown, (score.price.usd * 1e9).round() as u64);
        (cost, Reverse(score.caught), score.blocked_controls, models.len())
    });
    panels
}

/// `panels` are in the order that [`all`] gives.
pub(super) fn cheapest_with_every_catch(panels: &[PanelScore]) -> Option<&PanelScore> {
    let most = panels.iter().map(|panel| panel.score.caught).max().filter(|most| *most > 0)?;
    panels.iter().find(|panel| panel.score.caught == most)
}

//! Works out what each possible panel would have done, from its members' own reviews.
//!
//! A panel catches what any member caught, and blocks what any member blocked. A real panel also
//! examines its findings, which is left out here, since that would need calls for every panel.

use std::cmp::Reverse;

use serde::Serialize;

use super::{CaseResult, Score};

/// A set of models, and their score as one panel.
#[derive(Clone, Debug, Serialize)]
pub struct PanelScore {
    pub models: Vec<String>,
    #[serde(flatten)]
    pub score: Score,
}

/// Scores every non-empty subset of `models` as a panel, the cheapest first. A model that was
/// scored on no case is in no panel.
pub(super) fn score_all(models: &[String], cases: &[CaseResult]) -> Vec<PanelScore> {
    // Each subset is a list of indexes into `models`. Each model doubles the subsets so far.
    let mut subsets: Vec<Vec<usize>> = vec![Vec::new()];
    for model in 0..models.len() {
        let was_scored = cases.iter().any(|case| case.results[model].outcome.is_scored());
        if was_scored {
            for mut subset in subsets.clone() {
                subset.push(model);
                subsets.push(subset);
            }
        }
    }

    let panel = |members: &Vec<usize>| PanelScore {
        models: members.iter().map(|member| models[*member].clone()).collect(),
        score: Score::of_members(members, cases),
    };
    let mut panels = Vec::from_iter(subsets[1..].iter().map(panel));
    panels.sort_by_key(|PanelScore { models, score }| {
        // A model with no known price can't be called cheap, so such panels come last.
        let cost = (score.price.unknown, (score.price.usd * 1e9).round() as u64);
        (cost, Reverse(score.caught), score.blocked_controls, models.len())
    });
    panels
}

/// Returns the cheapest of the panels with the most catches, or `None` if nothing was caught.
/// `panels` must be sorted as [`score_all`] returns them.
pub(super) fn cheapest_with_every_catch(panels: &[PanelScore]) -> Option<&PanelScore> {
    let most = panels.iter().map(|panel| panel.score.caught).max().filter(|most| *most > 0)?;
    panels.iter().find(|panel| panel.score.caught == most)
}

//! Computes an audition's counts, confidence intervals and costs, for one model or for a panel.

use serde::Serialize;

use super::statistics::{SIGNIFICANCE, chance_of_split, interval};
use super::{Attempt, AttemptOutcome, CaseResult};
use crate::cost::Cost;

/// What one or more models did together. A case counts if at least one of them was scored on it.
#[derive(Clone, Debug, Serialize)]
pub struct Score {
    pub caught: usize,
    pub faults: usize,
    /// The 95% interval of the share that is caught.
    pub caught_interval: Option<[f64; 2]>,
    /// The catches that were graded as serious enough to block.
    pub blocked_faults: usize,
    pub blocked_controls: usize,
    pub controls: usize,
    pub blocked_controls_interval: Option<[f64; 2]>,
    /// The total cost of the reviews that count, whenever they were made. Null if any is unknown.
    pub cost_usd: Option<f64>,
    /// The mean cost of reviewing one commit. Null if a price is unknown.
    pub cost_per_review_usd: Option<f64>,
    #[serde(skip)]
    pub price: Price,
}

/// What it costs some models to review one commit, with those that have no price counted apart.
#[derive(Clone, Copy, Debug, Default)]
pub struct Price {
    /// The sum of the models' mean costs, where those are known.
    pub usd: f64,
    /// How many of the models have no known price.
    pub unknown: usize,
    /// How many of them a subscription pays for. They add nothing to `usd`.
    pub subscriptions: usize,
}

/// One model's own score.
#[derive(Debug, Serialize)]
pub struct ModelScore {
    pub id: String,
    #[serde(flatten)]
    pub score: Score,
    /// The cases on which its review or the judge failed. They are in none of the counts.
    pub failed: usize,
}

/// A test of whether two models differ, over the faults on which both were scored.
#[derive(Debug, Serialize)]
pub struct ModelComparison {
    pub models: [String; 2],
    /// For each of the two, how many faults it caught and the other missed.
    pub caught_alone: [usize; 2],
    pub p_value: f64,
    pub can_be_told_apart: bool,
}

impl Score {
    /// Scores some models together. `members` are their indexes among each case's attempts.
    pub(super) fn of_members(members: &[usize], cases: &[CaseResult]) -> Self {
        // Counts the cases in which at least one member's attempt passes `test`.
        let count_cases = |test: &dyn Fn(&Attempt) -> bool| {
            let passes =
                |case: &&CaseResult| members.iter().any(|member| test(&case.results[*member]));
            cases.iter().filter(passes).count()
        };
        let caught = count_cases(&|attempt| attempt.outcome == AttemptOutcome::Caught);
        let faults = count_cases(&|attempt| {
            matches!(attempt.outcome, AttemptOutcome::Caught | AttemptOutcome::Missed)
        });
        let blocked_faults = count_cases(&|attempt| {
            attempt.outcome == AttemptOutcome::Caught
                && attempt.findings.iter().any(|finding| finding.is_match() && finding.blocks)
        });
        let blocked_controls = count_cases(&|attempt| attempt.outcome == AttemptOutcome::Blocked);
        let controls = count_cases(&|attempt| {
            matches!(attempt.outcome, AttemptOutcome::Blocked | AttemptOutcome::Passed)
        });

        let mut total_usd = 0.0;
        let mut has_unknown_cost = false;
        let mut price = Price::default();
        for member in members {
            let costs = Vec::from_iter(cases.iter().filter_map(|case| case.results[*member].cost));
            total_usd += costs.iter().filter_map(|cost| cost.usd()).sum::<f64>();
            has_unknown_cost |= costs.contains(&Cost::Unknown);
            price.add_mean_of(&costs);
        }

        Self {
            caught,
            faults,
            caught_interval: interval(caught, faults),
            blocked_faults,
            blocked_controls,
            controls,
            blocked_controls_interval: interval(blocked_controls, controls),
            cost_usd: (!has_unknown_cost && price.unknown == 0).then_some(total_usd),
            cost_per_review_usd: (price.unknown == 0).then_some(price.usd),
            price,
        }
    }
}

impl Price {
    /// Adds one model to this price, given the `costs` of its reviews. With no amount among them,
    /// the model is counted as a subscription or as unknown.
    ///
    /// The mean is taken over the known amounts only, so that a model whose calls failed is no
    /// cheaper for it, and one call that reported no tokens doesn't make its price unknown.
    fn add_mean_of(&mut self, costs: &[Cost]) {
        let known = Vec::from_iter(costs.iter().filter_map(|cost| cost.usd()));
        if !known.is_empty() {
            self.usd += known.iter().sum::<f64>() / known.len() as f64;
        } else if costs.contains(&Cost::Subscription) {
            self.subscriptions += 1;
        } else {
            self.unknown += 1;
        }
    }
}

/// Scores each model by itself, in the order of `models`.
pub(super) fn score_models(models: &[String], cases: &[CaseResult]) -> Vec<ModelScore> {
    let score = |(index, id): (usize, &String)| ModelScore {
        id: id.clone(),
        score: Score::of_members(&[index], cases),
        failed: cases
            .iter()
            .filter(|case| case.results[index].outcome == AttemptOutcome::Failed)
            .count(),
    };
    models.iter().enumerate().map(score).collect()
}

/// Tests each pair of models for a real difference in the faults that they caught. A pair that was
/// scored on no common fault is left out.
pub(super) fn comparisons(models: &[String], cases: &[CaseResult]) -> Vec<ModelComparison> {
    let caught_alone = |catcher: usize, other: usize| {
        let is_caught_alone = |case: &&CaseResult| {
            case.results[catcher].outcome == AttemptOutcome::Caught
                && case.results[other].outcome == AttemptOutcome::Missed
        };
        cases.iter().filter(is_caught_alone).count()
    };
    let share_a_fault = |first: usize, second: usize| {
        let mut faults = cases.iter().filter(|case| case.case.fix.is_some());
        faults.any(|case| {
            [first, second].iter().all(|index| case.results[*index].outcome.is_scored())
        })
    };

    let mut comparisons = Vec::new();
    for first in 0..models.len() {
        for second in (first + 1..models.len()).filter(|second| share_a_fault(first, *second)) {
            let alone = [caught_alone(first, second), caught_alone(second, first)];
            let p_value = chance_of_split(alone[0], alone[1]);
            comparisons.push(ModelComparison {
                models: [models[first].clone(), models[second].clone()],
                caught_alone: alone,
                p_value,
                can_be_told_apart: p_value < SIGNIFICANCE,
            });
        }
    }
    comparisons
}

//! Counts, intervals and costs of one model or of several together.

use serde::Serialize;

use super::statistics::{SIGNIFICANCE, chance_of_split, interval};
use super::{Attempt, CaseResult, Outcome};
use crate::cost::Cost;

/// What some models did together. A case counts if at least one of them was scored on it.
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
    /// Of the reviews that count, whenever they were made. Null if the cost of any is unknown.
    pub cost_usd: Option<f64>,
    /// The mean cost of reviewing one commit. Null if a price is unknown.
    pub cost_per_review_usd: Option<f64>,
    #[serde(skip)]
    pub price: Price,
}

/// What reviewing one commit costs, with the parts that are no amount kept apart.
#[derive(Clone, Copy, Debug, Default)]
pub struct Price {
    pub usd: f64,
    /// How many of the models have no known price.
    pub unknown: usize,
    /// How many of them a subscription pays for. They add nothing to `usd`.
    pub subscriptions: usize,
}

#[derive(Debug, Serialize)]
pub struct ModelScore {
    pub id: String,
    #[serde(flatten)]
    pub score: Score,
    /// The cases on which its review or the judge failed. They are in none of the counts.
    pub failed: usize,
}

/// Two models on the faults on which both were scored.
#[derive(Debug, Serialize)]
pub struct Comparison {
    pub models: [String; 2],
    /// For each of the two, how many faults it caught and the other missed.
    pub caught_alone: [usize; 2],
    pub p_value: f64,
    pub can_be_told_apart: bool,
}

impl Score {
    /// `members` are places among each case's results.
    pub(super) fn of(members: &[usize], cases: &[CaseResult]) -> Self {
        let cases_with = |is_one: &dyn Fn(&Attempt) -> bool| {
            let has_one = |case: &&CaseResult| members.iter().any(|it| is_one(&case.results[*it]));
            cases.iter().filter(has_one).count()
        };
        let caught = cases_with(&|it| it.outcome == Outcome::Caught);
        let faults = cases_with(&|it| matches!(it.outcome, Outcome::Caught | Outcome::Missed));
        let blocked_faults = cases_with(&|it| {
            it.outcome == Outcome::Caught && it.findings.iter().any(|it| it.is_match() && it.blocks)
        });
        let blocked_controls = cases_with(&|it| it.outcome == Outcome::Blocked);
        let controls = cases_with(&|it| matches!(it.outcome, Outcome::Blocked | Outcome::Passed));

        let (mut total_usd, mut price) = (Some(0.0), Price::default());
        for member in members {
            let costs = Vec::from_iter(cases.iter().filter_map(|it| it.results[*member].cost));
            let known_usd: f64 = costs.iter().filter_map(|cost| cost.usd()).sum();
            total_usd =
                total_usd.filter(|_| !costs.contains(&Cost::Unknown)).map(|it| it + known_usd);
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
            cost_usd: total_usd.filter(|_| price.unknown == 0),
            cost_per_review_usd: (price.unknown == 0).then_some(price.usd),
            price,
        }
    }
}

impl Price {
    /// `costs` are those of one model's reviews. The mean is of the known ones, so that a model whose
    /// calls failed is no cheaper for it, and one call that reported no tokens leaves it its price.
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

pub(super) fn of_models(models: &[String], cases: &[CaseResult]) -> Vec<ModelScore> {
    let score = |(place, id): (usize, &String)| ModelScore {
        id: id.clone(),
        score: Score::of(&[place], cases),
        failed: cases.iter().filter(|it| it.results[place].outcome == Outcome::Failed).count(),
    };
    models.iter().enumerate().map(score).collect()
}

pub(super) fn comparisons(models: &[String], cases: &[CaseResult]) -> Vec<Comparison> {
    let caught_alone = |catcher: usize, other: usize| {
        let is_one = |case: &&CaseResult| {
            case.results[catcher].outcome == Outcome::Caught
                && case.results[other].outcome == Outcome::Missed
        };
        cases.iter().filter(is_one).count()
    };
    let share_a_fault = |first: usize, second: usize| {
        let mut faults = cases.iter().filter(|it| it.case.fix.is_some());
        faults.any(|it| [first, second].iter().all(|place| it.results[*place].outcome.is_scored()))
    };
    let mut comparisons = Vec::new();
    for first in 0..models.len() {
        for second in (first + 1..models.len()).filter(|second| share_a_fault(first, *second)) {
            let alone = [caught_alone(first, second), caught_alone(second, first)];
            let p_value = chance_of_split(alone[0], alone[1]);
            comparisons.push(Comparison {
                models: [models[first].clone(), models[second].clone()],
                caught_alone: alone,
                p_value,
                can_be_told_apart: p_value < SIGNIFICANCE,
            });
        }
    }
    comparisons
}

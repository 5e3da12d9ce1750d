//! Estimates the calls that an audition still has to make, and their cost, before any is made.

use std::path::PathBuf;

use anyhow::ensure;
use brainstorm_core::audition::{Case, SoloFinding};
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::Audition;
use crate::app::Plan;
use crate::app::dry_run::SeatEstimate;
use crate::engine::Estimate;

/// The judge is expected to read about this much of each review.
const USUAL_FINDINGS_BYTES: usize = 2000;

/// The work and the cost that remain for an audition, once its cached answers are taken out.
pub struct Forecast {
    pub cases: Vec<Case>,
    /// Each candidate model's remaining work, by the model's id.
    pub reviewers: IndexMap<String, RemainingWork>,
    /// The judge's id and its remaining work.
    pub judge: (String, RemainingWork),
    /// How many reviews an earlier audition has paid for.
    pub kept_reviews: usize,
    /// Where the answers are cached. None if history is turned off.
    pub folder: Option<PathBuf>,
    pub max_cost_usd: Option<f64>,
    pub notes: Vec<String>,
}

/// The calls that one model still has to make.
#[derive(Default, Serialize)]
pub struct RemainingWork {
    /// How many cases the model still has to review or judge.
    pub cases: usize,
    #[serde(flatten)]
    pub share: SeatEstimate,
}

impl Audition<'_> {
    /// Estimates the remaining work with a dry run of each missing review and judging. Fails if
    /// there is a budget and a model that must be called has no price.
    pub fn forecast(&self) -> anyhow::Result<Forecast> {
        let mut reviewers = IndexMap::from_iter(
            self.models.iter().map(|model| (model.id.clone(), RemainingWork::default())),
        );
        let mut judge = RemainingWork::default();
        let mut kept_reviews = 0;
        for case in &self.cases {
            let lacking = self.models_without_review(case);
            kept_reviews += self.models.len() - lacking.len();
            let mut findings = self.unlabelled_findings(case);
            for index in lacking {
                self.add_estimate(&mut reviewers[index], &case.review.for_seat(index));
                if self.models[index].problem().is_none() {
                    // A filler finding stands for what the judge will read of this review.
                    let description = "word ".repeat(USUAL_FINDINGS_BYTES / 5);
                    findings.push(SoloFinding { description, ..SoloFinding::default() });
                }
            }
            if let Some(fix) = &case.fix
                && !findings.is_empty()
            {
                self.add_estimate(&mut judge, &self.plan_judging(fix, findings));
            }
        }

        let forecast = Forecast {
            cases: self.cases.iter().map(|planned| planned.case.clone()).collect(),
            reviewers,
            judge: (self.judge.id.clone(), judge),
            kept_reviews,
            folder: self.answers.folder().map(PathBuf::from),
            max_cost_usd: self.max_cost_usd,
            notes: self.notes.clone(),
        };
        self.check_prices(&forecast)?;
        Ok(forecast)
    }

    /// Fails if there is a budget and a model with calls to make has no price. Under a budget the
    /// engine refuses every call to such a model, so the audition could never finish.
    fn check_prices(&self, forecast: &Forecast) -> anyhow::Result<()> {
        let budget = match (self.max_cost_usd, self.app.registry.choices.monthly_budget_usd) {
            (Some(_), _) => "max_cost_usd",
            (None, Some(_)) => "monthlyBudgetUsd",
            (None, None) => return Ok(()),
        };
        let mut unpriced = IndexSet::new();
        for (model, (_, work)) in self.models.iter().chain([&self.judge]).zip(forecast.all_work()) {
            if work.share.calls > 0 && matches!(Estimate::of_model(model), Estimate::Unpriced) {
                unpriced.insert(model.id.as_str());
            }
        }
        ensure!(
            unpriced.is_empty(),
            "No price is known for {}, so the audition could not stay within {budget}. Run \
             `brainstorm models --update`, give the provider a `price` in the config, or choose \
             other models.",
            Vec::from_iter(unpriced).join(", ")
        );
        Ok(())
    }

    /// Adds one case to `work`, with the calls, tokens and likely cost of `plan`, which has one
    /// seat.
    fn add_estimate(&self, work: &mut RemainingWork, plan: &Plan) {
        let Some((_, share)) = self.app.dry_run(plan, false).seats.pop() else { return };
        let before = &work.share;
        work.share = SeatEstimate {
            calls: before.calls + share.calls,
            input_tokens: before.input_tokens + share.input_tokens,
            likely_cost_usd: share
                .likely_cost_usd
                .map(|usd| usd + before.likely_cost_usd.unwrap_or(0.0)),
            ..share
        };
        work.cases += 1;
    }
}

impl Forecast {
    /// Returns each reviewer's id and work, and then the judge's.
    pub fn all_work(&self) -> impl Iterator<Item = (&String, &RemainingWork)> + Clone {
        self.reviewers.iter().chain([(&self.judge.0, &self.judge.1)])
    }

    pub fn calls_anyone(&self) -> bool {
        self.all_work().any(|(_, work)| work.share.calls > 0)
    }
}

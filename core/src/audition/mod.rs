//! An audition scores models on a repository's own past faults.
//!
//! Each model reviews each [`Case`] alone, and the [judge](crate::flow::judging) says which findings
//! describe what the fix mended. This module turns those labels into scores and a recommendation.
//! It does not know how cases are found, or how reviews are run and kept.

mod panels;
mod review;
mod scores;
pub mod statistics;
#[cfg(test)]
mod tests;

use serde::Serialize;

pub use self::panels::PanelScore;
pub use self::review::{Finding, SoloReview};
pub use self::scores::{Comparison, ModelScore, Price, Score};
use crate::cost::Cost;
use crate::tally::Status;

/// Every set of the models is scored as a panel, so each further model doubles the result.
pub const MOST_MODELS: usize = 10;
const SHORT_ID_DIGITS: usize = 10;

/// A past commit for the models to review.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Case {
    pub commit: String,
    /// The later commit that mended its fault. A control has none.
    pub fix: Option<String>,
    /// The first line of the commit's message.
    pub subject: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix_subject: Option<String>,
    /// Why it was chosen.
    pub reason: String,
}

/// How one model did on one case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Caught,
    Missed,
    /// It would have blocked a control.
    Blocked,
    Passed,
    /// The review or the judge gave no answer that counts.
    Failed,
    /// The audition ended before this review was made or judged.
    NotAsked,
}

#[derive(Clone, Debug, Serialize)]
pub struct Attempt {
    pub model: String,
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub findings: Vec<Finding>,
    /// None unless the review counts.
    #[serde(skip)]
    pub cost: Option<Cost>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CaseResult {
    #[serde(flatten)]
    pub case: Case,
    /// One for each model, in the order of the models.
    pub results: Vec<Attempt>,
}

/// The result of an audition.
#[derive(Debug, Serialize)]
pub struct AuditionResult {
    pub status: Status,
    pub models: Vec<ModelScore>,
    /// Each pair of models that were scored on a common fault, and whether their catches differ by more than chance.
    pub comparisons: Vec<Comparison>,
    /// The cheapest panel that keeps every catch. None if nothing was caught, or the audition was stopped.
    pub recommended: Option<PanelScore>,
    /// The model that labelled the catches.
    pub judge: String,
    /// What this command spent, on the judge and on failed calls too. Null if a part is unknown.
    pub spent_usd: Option<f64>,
    pub spent: String,
    /// What a reader must know before relying on the figures.
    pub notes: Vec<String>,
    /// Every set of the models that were scored, the cheapest first.
    pub panels: Vec<PanelScore>,
    pub cases: Vec<CaseResult>,
}

/// The start of a commit's id, as reports show it.
pub fn short_id(id: &str) -> &str {
    id.get(..SHORT_ID_DIGITS).unwrap_or(id)
}

impl Outcome {
    pub fn is_scored(self) -> bool {
        !matches!(self, Self::Failed | Self::NotAsked)
    }
}

impl Attempt {
    pub fn not_asked(model: &str) -> Self {
        let model = model.to_owned();
        Self { model, outcome: Outcome::NotAsked, error: None, findings: Vec::new(), cost: None }
    }

    pub fn failed(self, error: String) -> Self {
        Self { outcome: Outcome::Failed, error: Some(error), ..self }
    }

    /// A fault is scored only once the judge has labelled every finding of the review.
    pub fn of(model: &str, case: &Case, SoloReview { findings, cost }: SoloReview) -> Self {
        let outcome = match case.fix {
            None if findings.iter().any(|it| it.blocks) => Outcome::Blocked,
            None => Outcome::Passed,
            Some(_) if findings.iter().any(|it| it.matches_fix.is_none()) => Outcome::NotAsked,
            Some(_) if findings.iter().any(Finding::is_match) => Outcome::Caught,
            Some(_) => Outcome::Missed,
        };
        Self { outcome, findings, cost: Some(cost), ..Self::not_asked(model) }
    }
}

impl AuditionResult {
    /// It has no notes and no spending yet. Each case has a result for each of `models`.
    pub fn new(models: &[String], judge: &str, cases: Vec<CaseResult>, was_stopped: bool) -> Self {
        let attempts = || cases.iter().flat_map(|case| &case.results);
        let status = if was_stopped {
            Status::Stopped
        } else if attempts().all(|it| it.outcome.is_scored()) {
            Status::Complete
        } else if attempts().any(|it| it.outcome.is_scored()) {
            Status::Partial
        } else {
            Status::Failed
        };
        let panels = panels::all(models, &cases);
        // After a stop, the slowest model would look the worst.
        let recommended = panels::cheapest_with_every_catch(&panels).filter(|_| !was_stopped);
        Self {
            status,
            models: scores::of_models(models, &cases),
            comparisons: scores::comparisons(models, &cases),
            recommended: recommended.cloned(),
            judge: judge.to_owned(),
            spent_usd: None,
            spent: String::new(),
            notes: Vec::new(),
            panels,
            cases,
        }
    }

    /// The panels that catch more than every cheaper one.
    pub fn best_panels(&self) -> Vec<&PanelScore> {
        let mut best: Vec<&PanelScore> = Vec::new();
        for panel in &self.panels {
            if panel.score.caught > best.last().map_or(0, |last| last.score.caught) {
                best.push(panel);
            }
        }
        best
    }
}

//! An audition scores models on a repository's own past faults.
//!
//! Each model reviews each [`Case`] alone, and the [judge](crate::flow::judging) says which
//! findings describe the fault that a later commit fixed. This module turns those labels into
//! scores and a recommended panel. It must not know how cases are found, or how reviews are run and
//! stored.

mod panels;
mod review;
mod scores;
pub mod statistics;
#[cfg(test)]
mod tests;

use serde::Serialize;

pub use self::panels::PanelScore;
pub use self::review::{SoloFinding, SoloReview};
pub use self::scores::{ModelComparison, ModelScore, Price, Score};
use crate::cost::Cost;
use crate::tally::Status;

/// The most models in one audition. Every subset of them is scored as a panel, so each further
/// model doubles the size of the result.
pub const MOST_MODELS: usize = 10;
const SHORT_ID_DIGITS: usize = 10;

/// A past commit for the models to review: either a *fault*, which a later commit fixed, or a
/// *control*, in which no fault is known.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Case {
    pub commit: String,
    /// The later commit that fixed this one's fault. `None` for a control.
    pub fix: Option<String>,
    /// The first line of the commit's message.
    pub subject: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix_subject: Option<String>,
    /// Why this commit was chosen as a case.
    pub reason: String,
}

/// How one model did on one case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AttemptOutcome {
    /// One of the model's findings describes the case's fault.
    Caught,
    /// None of the model's findings describes the case's fault.
    Missed,
    /// The model's findings would have blocked a control.
    Blocked,
    /// The model would have let a control through.
    Passed,
    /// The review or the judge gave no answer that counts.
    Failed,
    /// The audition ended before this review was made or judged.
    NotAsked,
}

/// One model's review of one case, and how it was scored.
#[derive(Clone, Debug, Serialize)]
pub struct Attempt {
    pub model: String,
    pub outcome: AttemptOutcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    pub findings: Vec<SoloFinding>,
    /// What the review cost. `None` unless the review counts.
    #[serde(skip)]
    pub cost: Option<Cost>,
}

/// A case, with every model's attempt at it.
#[derive(Clone, Debug, Serialize)]
pub struct CaseResult {
    #[serde(flatten)]
    pub case: Case,
    /// One attempt for each model, in the order of the audition's models.
    pub results: Vec<Attempt>,
}

/// The result of an audition.
#[derive(Debug, Serialize)]
pub struct AuditionResult {
    pub status: Status,
    pub models: Vec<ModelScore>,
    /// Each pair of models that were scored on a common fault, and whether their catches differ by
    /// more than chance.
    pub comparisons: Vec<ModelComparison>,
    /// The cheapest panel that catches every fault that any model caught. None if nothing was
    /// caught, or the audition was stopped.
    pub recommended: Option<PanelScore>,
    /// The model that labelled the catches.
    pub judge: String,
    /// What this command spent, on the judge and on failed calls too. Null if a part is unknown.
    pub spent_usd: Option<f64>,
    /// The spending in words, including any parts that have no amount.
    pub spent: String,
    /// What a reader must know before relying on the figures.
    pub notes: Vec<String>,
    /// Every set of the models that were scored, the cheapest first.
    pub panels: Vec<PanelScore>,
    pub cases: Vec<CaseResult>,
}

/// Returns the first digits of a commit's id, as reports show it.
pub fn short_id(id: &str) -> &str {
    id.get(..SHORT_ID_DIGITS).unwrap_or(id)
}

impl AttemptOutcome {
    /// Returns whether the attempt counts towards the model's scores.
    pub fn is_scored(self) -> bool {
        !matches!(self, Self::Failed | Self::NotAsked)
    }
}

impl Attempt {
    /// Creates the attempt of a model that has not reviewed the case.
    pub fn not_asked(model: &str) -> Self {
        let model = model.to_owned();
        Self {
            model,
            outcome: AttemptOutcome::NotAsked,
            error: None,
            findings: Vec::new(),
            cost: None,
        }
    }

    /// Marks this attempt as failed with `error`, keeping its findings and cost.
    pub fn failed(self, error: String) -> Self {
        Self { outcome: AttemptOutcome::Failed, error: Some(error), ..self }
    }

    /// Scores `model`'s review of `case`. A case with a fault stays `NotAsked` until the judge has
    /// labelled every finding of the review.
    pub fn scored(model: &str, case: &Case, SoloReview { findings, cost }: SoloReview) -> Self {
        let is_control = case.fix.is_none();
        let outcome = if is_control {
            let blocks = findings.iter().any(|finding| finding.blocks);
            if blocks { AttemptOutcome::Blocked } else { AttemptOutcome::Passed }
        } else if findings.iter().any(|finding| finding.matches_fix.is_none()) {
            AttemptOutcome::NotAsked
        } else if findings.iter().any(SoloFinding::is_match) {
            AttemptOutcome::Caught
        } else {
            AttemptOutcome::Missed
        };
        Self { outcome, findings, cost: Some(cost), ..Self::not_asked(model) }
    }
}

impl AuditionResult {
    /// Scores the models and every panel of them. Each case must have one attempt for each of
    /// `models`, in that order. The notes and the spending are left empty, for the caller to fill
    /// in.
    pub fn new(models: &[String], judge: &str, cases: Vec<CaseResult>, was_stopped: bool) -> Self {
        let attempts = || cases.iter().flat_map(|case| &case.results);
        let status = if was_stopped {
            Status::Stopped
        } else if attempts().all(|attempt| attempt.outcome.is_scored()) {
            Status::Complete
        } else if attempts().any(|attempt| attempt.outcome.is_scored()) {
            Status::Partial
        } else {
            Status::Failed
        };

        let panels = panels::score_all(models, &cases);
        // A stopped audition recommends nothing, since the slowest model would look the worst.
        let recommended = panels::cheapest_with_every_catch(&panels).filter(|_| !was_stopped);
        Self {
            status,
            models: scores::score_models(models, &cases),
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

    /// Returns the panels that catch more faults than every cheaper panel, the cheapest first.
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

//! The sentences and table cells that an audition's Markdown, HTML page and progress lines share.
//! They are plain text, which each format escapes for itself.

use brainstorm_core::audition::{
    Attempt, AttemptOutcome, AuditionResult, Case, CaseResult, ModelComparison, PanelScore, Price,
    Score, SoloFinding,
};
use brainstorm_core::tally::Status;

use crate::text::count;

pub const ABOUT_PANELS: &str =
    "Each panel here catches more than every cheaper one. The last row is all the models.";

/// Returns the headings of a table of scores. `subject` heads the first column: "Model" or "Panel".
pub fn columns(subject: &'static str) -> [&'static str; 5] {
    [subject, "Caught (95% interval)", "Of those, blocked", "Controls blocked", "Cost a review"]
}

/// Returns the row of that table for the model or panel `name`, in the order of [`columns`].
pub fn cells(name: &str, score: &Score) -> [String; 5] {
    [
        name.to_owned(),
        share(score.caught, score.faults, score.caught_interval),
        score.blocked_faults.to_string(),
        share(score.blocked_controls, score.controls, score.blocked_controls_interval),
        price(score.price),
    ]
}

/// Formats a rate with its confidence interval, such as "3 of 4 (30–95%)". A rate has no interval
/// if nothing was scored.
fn share(hits: usize, trials: usize, interval: Option<[f64; 2]>) -> String {
    match interval {
        Some([low, high]) => {
            format!("{hits} of {trials} ({:.0}–{:.0}%)", low * 100.0, high * 100.0)
        }
        None => "none scored".into(),
    }
}

/// Formats the cost of one review, such as "$0.0120 + subscription". Words stand for the models
/// that have no price in dollars, and an amount of zero is left out beside them.
pub fn price(Price { usd, unknown, subscriptions }: Price) -> String {
    let mut terms = Vec::new();
    if usd > 0.0 || unknown + subscriptions == 0 {
        terms.push(format!("${usd:.4}"));
    }
    if subscriptions > 0 {
        terms.push("subscription".to_owned());
    }
    if unknown > 0 {
        terms.push("unknown".to_owned());
    }
    terms.join(" + ")
}

/// Counts the cases by kind, as in "4 faults and 2 controls". A fault is a commit that was later
/// fixed.
pub fn kinds<'a>(cases: impl Iterator<Item = &'a Case>) -> String {
    let (faults, controls): (Vec<_>, Vec<_>) = cases.partition(|case| case.fix.is_some());
    format!("{} and {}", count(faults.len(), "fault"), count(controls.len(), "control"))
}

/// Sums up an audition in a line: how many models and cases it had, and what it cost.
pub fn overview(result: &AuditionResult) -> String {
    let cases = kinds(result.cases.iter().map(|scored| &scored.case));
    format!(
        "{} on {cases}. Spent in this run: {}.",
        count(result.models.len(), "model"),
        result.spent
    )
}

/// Returns the word for how one model did on one case.
pub fn outcome(outcome: AttemptOutcome) -> &'static str {
    match outcome {
        AttemptOutcome::Caught => "caught",
        AttemptOutcome::Missed => "missed",
        AttemptOutcome::Blocked => "blocked",
        AttemptOutcome::Passed => "passed",
        AttemptOutcome::Failed => "failed",
        AttemptOutcome::NotAsked => "not scored yet",
    }
}

/// Returns true if any model has an outcome on `case`. In a stopped audition, some cases have none.
pub fn was_begun(case: &CaseResult) -> bool {
    case.results.iter().any(|attempt| attempt.outcome != AttemptOutcome::NotAsked)
}

/// Returns true if `finding` is why the attempt counts as catching a fault, or as blocking a
/// control.
pub fn is_deciding(attempt: &Attempt, finding: &SoloFinding) -> bool {
    match attempt.outcome {
        AttemptOutcome::Caught => finding.is_match(),
        AttemptOutcome::Blocked => finding.blocks,
        AttemptOutcome::Missed
        | AttemptOutcome::Passed
        | AttemptOutcome::Failed
        | AttemptOutcome::NotAsked => false,
    }
}

/// Formats where a finding is and its severity, such as "src/a.rs:12 (high)".
pub fn place_and_grade(SoloFinding { file, line, severity, .. }: &SoloFinding) -> String {
    match (file, line) {
        (Some(file), Some(line)) => format!("{file}:{line} ({severity})"),
        (Some(file), None) => format!("{file} ({severity})"),
        (None, _) => format!("({severity})"),
    }
}

/// Returns a sentence for each pair of models whose catches differ by more than chance, and one
/// more for all the pairs that can't be told apart.
pub fn comparisons(result: &AuditionResult) -> Vec<String> {
    let (differing, alike): (Vec<_>, Vec<_>) =
        result.comparisons.iter().partition(|pair| pair.can_be_told_apart);
    let mut sentences = Vec::from_iter(differing.into_iter().map(describe_difference));

    let pairs = Vec::from_iter(alike.iter().map(|pair| pair.models.join(" and "))).join("; ");
    let all_pairs = result.models.len() * (result.models.len() - 1) / 2;
    let who = match alike.len() {
        0 => return sentences,
        1 => pairs,
        some if some == all_pairs => "These models".into(),
        _ => format!("These pairs ({pairs})"),
    };
    sentences.push(format!("{who} can't be told apart: with so few faults, chance could explain any difference in their catches."));
    sentences
}

/// Says which of two models catches more, with the faults that each caught alone and the p-value.
fn describe_difference(
    ModelComparison { models, caught_alone, p_value, .. }: &ModelComparison,
) -> String {
    let (better, worse) = if caught_alone[0] > caught_alone[1] { (0, 1) } else { (1, 0) };
    let chance =
        if *p_value < 0.001 { "p < 0.001".to_owned() } else { format!("p = {p_value:.3}") };
    format!(
        "{} catches more than {}: {} that the other missed, against {} ({chance}).",
        models[better],
        models[worse],
        count(caught_alone[better], "fault"),
        caught_alone[worse]
    )
}

/// Returns the panels that catch more than every cheaper one, followed by the panel of all the
/// models. The list is empty if only one model auditioned.
pub fn panels_to_show(result: &AuditionResult) -> Vec<&PanelScore> {
    let whole = result.panels.iter().max_by_key(|panel| panel.models.len());
    let Some(whole) = whole.filter(|panel| panel.models.len() > 1) else { return Vec::new() };
    let mut shown = result.best_panels();
    shown.retain(|panel| panel.models != whole.models);
    shown.push(whole);
    shown
}

/// Describes the recommended panel with its caveats, or says why there is none. Returns None for an
/// audition that was stopped or failed.
pub fn recommendation(result: &AuditionResult) -> Option<String> {
    if matches!(result.status, Status::Stopped | Status::Failed) {
        return None;
    }
    let Some(PanelScore { models, score }) = &result.recommended else {
        let was_scored = result.models.iter().any(|model| model.score.faults > 0);
        let why = if was_scored {
            "No panel, since no model caught a fault."
        } else {
            "No panel, since no fault was scored."
        };
        return Some(why.into());
    };

    let any_unpriced = result.panels.iter().any(|panel| panel.score.price.unknown > 0);
    let rank = match (score.price.unknown, any_unpriced) {
        (0, false) => "is the cheapest panel that catches every fault that any model caught",
        (0, true) => {
            "is the cheapest panel with known prices that catches every fault that any model \
             caught"
        }
        _ => {
            "catches every fault that any model caught, with the fewest models whose price is \
             unknown"
        }
    };
    let mut text = format!(
        "{} {rank}. It caught {} of {}, and blocked {} of {}. Cost per review: {}.",
        models.join(" + "),
        score.caught,
        count(score.faults, "fault"),
        score.blocked_controls,
        count(score.controls, "control"),
        price(score.price)
    );
    if result.panels.len() > 1 {
        text += " It was picked on these very cases, so expect it to catch less on new ones.";
    }
    if models.len() == 1 {
        text += " One model is one opinion, and nobody tests its findings.";
    }
    Some(text)
}

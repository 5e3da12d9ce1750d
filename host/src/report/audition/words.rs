//! The sentences and cells that an audition's Markdown, its page and its progress share. They are plain text.

use brainstorm_core::audition::{
    Attempt, AuditionResult, Case, CaseResult, Comparison, Finding, Outcome, PanelScore, Price,
    Score,
};
use brainstorm_core::tally::Status;

use crate::text::count;

pub const ABOUT_PANELS: &str =
    "Each panel here catches more than every cheaper one. The last row is all the models.";

pub fn columns(subject: &'static str) -> [&'static str; 5] {
    [subject, "Caught (95% interval)", "Of those, blocked", "Controls blocked", "Cost a review"]
}

pub fn cells(name: &str, score: &Score) -> [String; 5] {
    [
        name.to_owned(),
        share(score.caught, score.faults, score.caught_interval),
        score.blocked_faults.to_string(),
        share(score.blocked_controls, score.controls, score.blocked_controls_interval),
        price(score.price),
    ]
}

fn share(hits: usize, trials: usize, interval: Option<[f64; 2]>) -> String {
    match interval {
        Some([low, high]) => {
            format!("{hits} of {trials} ({:.0}–{:.0}%)", low * 100.0, high * 100.0)
        }
        None => "none scored".into(),
    }
}

pub fn price(Price { usd, unknown, subscriptions }: Price) -> String {
    let amount = (usd > 0.0 || unknown + subscriptions == 0).then(|| format!("${usd:.4}"));
    let others = [(subscriptions, "subscription"), (unknown, "unknown")];
    let others =
        others.into_iter().filter(|(models, _)| *models > 0).map(|(_, word)| word.to_owned());
    Vec::from_iter(amount.into_iter().chain(others)).join(" + ")
}

/// Such as `4 faults and 2 controls`.
pub fn kinds<'a>(cases: impl Iterator<Item = &'a Case>) -> String {
    let (faults, controls): (Vec<_>, Vec<_>) = cases.partition(|case| case.fix.is_some());
    format!("{} and {}", count(faults.len(), "fault"), count(controls.len(), "control"))
}

pub fn overview(result: &AuditionResult) -> String {
    let cases = kinds(result.cases.iter().map(|it| &it.case));
    format!(
        "{} on {cases}. Spent in this run: {}.",
        count(result.models.len(), "model"),
        result.spent
    )
}

pub fn outcome(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Caught => "caught",
        Outcome::Missed => "missed",
        Outcome::Blocked => "blocked",
        Outcome::Passed => "passed",
        Outcome::Failed => "failed",
        Outcome::NotAsked => "not scored yet",
    }
}

pub fn was_begun(case: &CaseResult) -> bool {
    case.results.iter().any(|it| it.outcome != Outcome::NotAsked)
}

/// Whether this finding is why the fault counts as caught, or the control as blocked.
pub fn is_deciding(attempt: &Attempt, finding: &Finding) -> bool {
    match attempt.outcome {
        Outcome::Caught => finding.is_match(),
        Outcome::Blocked => finding.blocks,
        Outcome::Missed | Outcome::Passed | Outcome::Failed | Outcome::NotAsked => false,
    }
}

pub fn place_and_grade(Finding { file, line, severity, .. }: &Finding) -> String {
    match (file, line) {
        (Some(file), Some(line)) => format!("{file}:{line} ({severity})"),
        (Some(file), None) => format!("{file} ({severity})"),
        (None, _) => format!("({severity})"),
    }
}

/// Which models differ by more than chance, and which can't be told apart.
pub fn comparisons(result: &AuditionResult) -> Vec<String> {
    let (differing, alike): (Vec<_>, Vec<_>) =
        result.comparisons.iter().partition(|it| it.can_be_told_apart);
    let difference = |Comparison { models, caught_alone, p_value, .. }: &&Comparison| {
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
    };
    let mut sentences = Vec::from_iter(differing.iter().map(difference));
    let pairs = Vec::from_iter(alike.iter().map(|it| it.models.join(" and "))).join("; ");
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

/// The panels that catch more than every cheaper one, and the whole panel. None with only one model.
pub fn panels_to_show(result: &AuditionResult) -> Vec<&PanelScore> {
    let whole = result.panels.iter().max_by_key(|panel| panel.models.len());
    let Some(whole) = whole.filter(|panel| panel.models.len() > 1) else { return Vec::new() };
    let mut shown = result.best_panels();
    shown.retain(|panel| panel.models != whole.models);
    shown.push(whole);
    shown
}

/// None where the audition has no result to go by.
pub fn recommendation(result: &AuditionResult) -> Option<String> {
    if matches!(result.status, Status::Stopped | Status::Failed) {
        return None;
    }
    let Some(PanelScore { models, score }) = &result.recommended else {
        return Some(match result.models.iter().any(|it| it.score.faults > 0) {
            true => "No panel, since no model caught a fault.".into(),
            false => "No panel, since no fault was scored.".into(),
        });
    };
    let unpriced = result.panels.iter().any(|panel| panel.score.price.unknown > 0);
    let rank = match (score.price.unknown, unpriced) {
        (0, false) => "is the cheapest panel that keeps every catch",
        (0, true) => "is the cheapest panel with known prices that keeps every catch",
        _ => "keeps every catch, with the fewest models whose price is unknown",
    };
    let mut text = format!(
        "{} {rank}. It caught {} of {}, and blocked {} of {}. Cost a review: {}.",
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

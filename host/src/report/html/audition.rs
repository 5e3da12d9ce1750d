//! Renders an audition's result as an HTML page.

use brainstorm_core::audition::{
    Attempt, AttemptOutcome, AuditionResult, CaseResult, Score, SoloFinding, short_id,
};
use maud::{Markup, html};

use super::markup::literal;
use super::parts::{Tone, badge, notes, table};
use super::{document, plot};
use crate::report::audition::words;
use crate::text::count;

/// Renders the whole page: the recommended panel, a plot of catches against cost, the tables of
/// scores, and how each model did on each case.
pub fn page(result: &AuditionResult) -> String {
    let title = "Which models catch this repository's faults";
    let model_rows = result.models.iter().map(|model| score_row(&model.id, &model.score));
    let panels = words::panels_to_show(result);
    let panel_rows = panels.iter().map(|panel| score_row(&panel.models.join(" + "), &panel.score));
    let begun_cases = result.cases.iter().filter(|case| words::was_begun(case));
    let main = html! {
        header {
            p.kind { "Audition" }
            h1 { (title) }
            p.facts { (badge(result.status.into(), result.status.as_str())) " " (words::overview(result)) }
        }
        @if let Some(text) = words::recommendation(result) {
            div.verdict { h2 { "Recommended" } p { (text) } }
        }
        section { h2 { "Catches against cost" } (plot::catches_against_cost(result)) }
        section {
            h2 { "Models" }
            div.figures { (table(words::columns("Model"), model_rows)) }
            @for sentence in words::comparisons(result) { p { (sentence) } }
        }
        @if !panels.is_empty() { section {
            h2 { "Panels" }
            p.facts { (words::ABOUT_PANELS) }
            div.figures { (table(words::columns("Panel"), panel_rows)) }
        } }
        section { h2 { "Before you rely on this" } (notes(&result.notes)) }
        section { h2 { "Cases" } @for case in begun_cases { (case_article(case)) } }
    };
    document(title, main)
}

/// Renders the table cells for the score of the model or panel `name`.
fn score_row(name: &str, score: &Score) -> Markup {
    let [name, figures @ ..] = words::cells(name, score);
    html! { td.subject { (name) } @for cell in figures { td { (cell) } } }
}

/// Renders one case: its commit, the commit that fixed it, and a card for each model's attempt.
fn case_article(CaseResult { case, results }: &CaseResult) -> Markup {
    html! { article.case {
        h3 { code { (short_id(&case.commit)) } " " (case.subject) }
        p.facts {
            @if let (Some(fix), Some(subject)) = (&case.fix, &case.fix_subject) {
                "Fixed by " code { (short_id(fix)) } " " (subject) br;
            }
            (case.reason)
        }
        div.cards { @for attempt in results { (attempt_card(attempt)) } }
    } }
}

/// Renders how one model did on one case. The findings that decided the outcome are shown, and the
/// others are folded away, for a reader who wants to check a miss.
fn attempt_card(attempt: &Attempt) -> Markup {
    let tone = match attempt.outcome {
        AttemptOutcome::Caught | AttemptOutcome::Passed => Tone::Good,
        AttemptOutcome::Missed | AttemptOutcome::Blocked => Tone::Bad,
        AttemptOutcome::Failed | AttemptOutcome::NotAsked => Tone::Plain,
    };
    let (deciding, others): (Vec<_>, Vec<_>) =
        attempt.findings.iter().partition(|finding| words::is_deciding(attempt, finding));
    html! { div {
        p.lead { (attempt.model) " " (badge(tone, words::outcome(attempt.outcome))) }
        @if let Some(error) = &attempt.error { p.error { (error) } }
        @for finding in deciding { (finding_text(finding)) }
        @if !others.is_empty() {
            details {
                summary { (count(others.len(), "other finding")) }
                @for finding in others { (finding_text(finding)) }
            }
        }
    } }
}

/// Renders a finding's title, place, severity and description.
fn finding_text(finding: &SoloFinding) -> Markup {
    html! {
        p { strong { (finding.title) } br; span.facts { (words::place_and_grade(finding)) } }
        (literal(&finding.description))
    }
}

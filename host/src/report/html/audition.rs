//! An audition's result as a page.

use brainstorm_core::audition::{
    Attempt, AuditionResult, CaseResult, Finding, Outcome, Score, short_id,
};
use maud::{Markup, html};

use super::markup::literal;
use super::parts::{Tone, badge, notes, table};
use super::{document, plot};
use crate::report::audition::words;
use crate::text::count;

pub fn page(result: &AuditionResult) -> String {
    let title = "Which models catch this repository's faults";
    let models = result.models.iter().map(|it| row(&it.id, &it.score));
    let panels = words::panels_to_show(result);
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
            div.figures { (table(words::columns("Model"), models)) }
            @for sentence in words::comparisons(result) { p { (sentence) } }
        }
        @if !panels.is_empty() { section {
            h2 { "Panels" }
            p.facts { (words::ABOUT_PANELS) }
            div.figures { (table(words::columns("Panel"), panels.iter().map(|it| row(&it.models.join(" + "), &it.score)))) }
        } }
        section { h2 { "Before you rely on this" } (notes(&result.notes)) }
        section { h2 { "Cases" } @for it in result.cases.iter().filter(|it| words::was_begun(it)) { (case(it)) } }
    };
    document(title, main)
}

fn row(name: &str, score: &Score) -> Markup {
    let [name, figures @ ..] = words::cells(name, score);
    html! { td.subject { (name) } @for cell in figures { td { (cell) } } }
}

fn case(CaseResult { case, results }: &CaseResult) -> Markup {
    html! { article.case {
        h3 { code { (short_id(&case.commit)) } " " (case.subject) }
        p.facts {
            @if let (Some(fix), Some(subject)) = (&case.fix, &case.fix_subject) {
                "Fixed by " code { (short_id(fix)) } " " (subject) br;
            }
            (case.reason)
        }
        div.cards { @for it in results { (attempt(it)) } }
    } }
}

/// The findings that decided the outcome are open. The others are there to check a miss.
fn attempt(attempt: &Attempt) -> Markup {
    let tone = match attempt.outcome {
        Outcome::Caught | Outcome::Passed => Tone::Good,
        Outcome::Missed | Outcome::Blocked => Tone::Bad,
        Outcome::Failed | Outcome::NotAsked => Tone::Plain,
    };
    let (deciding, others): (Vec<_>, Vec<_>) =
        attempt.findings.iter().partition(|it| words::is_deciding(attempt, it));
    html! { div {
        p.lead { (attempt.model) " " (badge(tone, words::outcome(attempt.outcome))) }
        @if let Some(error) = &attempt.error { p.error { (error) } }
        @for it in deciding { (finding(it)) }
        @if !others.is_empty() {
            details { summary { (count(others.len(), "other finding")) } @for it in others { (finding(it)) } }
        }
    } }
}

fn finding(finding: &Finding) -> Markup {
    html! {
        p { strong { (finding.title) } br; span.facts { (words::place_and_grade(finding)) } }
        (literal(&finding.description))
    }
}

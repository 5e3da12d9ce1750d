//! A review's result as the body of a page.

use brainstorm_core::change::Fate;
use brainstorm_core::flow::review::{ReviewFinding, ReviewResult, Verdict};
use brainstorm_core::read::finding::Severity;
use brainstorm_core::result::Answer;
use maud::{Markup, html};

use super::markup::{folded, literal};
use super::parts::{Tone, badge, card, grid};
use crate::wording::finding::{self, Section};
use crate::wording::{fates, reply};

pub fn body(result: &ReviewResult) -> Markup {
    let tone = match result.verdict {
        Verdict::Approve => Tone::Good,
        Verdict::ApproveWithWarnings | Verdict::Inconclusive => Tone::Warning,
        Verdict::NeedsChanges => Tone::Bad,
    };
    let title = |section: Section| {
        if section == Section::Leading { "Who found what" } else { section.title() }
    };
    let seats: Vec<_> =
        result.participants.iter().map(|it| (it.id.as_str(), it.counts())).collect();
    html! {
        section.verdict {
            h2 { "Verdict" }
            p.ruling { (badge(tone, result.verdict.label())) }
            p { (result.reason) }
            @if result.fixed.is_some() { p { (finding::progress(result)) } }
            @for sentence in reply::sentences(result) { p { (sentence) } }
            @for step in &result.next_steps { (literal(step)) }
        }
        (files(result))
        @for (section, findings) in finding::sections(result) {
            section { h2 { (title(section)) } (grid("Finding", &seats, findings.iter().map(|it| (described(it), it.models.as_slice())))) }
        }
        section {
            h2 { "Reviews" }
            div.cards { @for answer in &result.participants { (card(answer, as_written(answer, result))) } }
        }
    }
}

fn files(result: &ReviewResult) -> Markup {
    let tone = |fate| match fate {
        Fate::Read => Tone::Good,
        Fate::Excluded => Tone::Plain,
        Fate::Skipped => Tone::Warning,
        Fate::Unread => Tone::Bad,
    };
    html! {
        @if let Some(headline) = fates::headline(&result.coverage) {
            section {
                h2 { "Files" }
                p { (headline) }
                @for group in fates::groups(&result.coverage) {
                    p.facts { (badge(tone(group.fate), &group.fate.to_string())) (group.detail) }
                }
            }
        }
    }
}

fn described(it: &ReviewFinding) -> Markup {
    let tone = match it.severity {
        Severity::Critical | Severity::High => Tone::Bad,
        Severity::Ungraded | Severity::Medium => Tone::Warning,
        Severity::Low => Tone::Plain,
    };
    let facts =
        [finding::place(it), it.category.clone(), finding::standing(it), format!("id {}", it.id)];
    let facts: Vec<_> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
    let code = if it.code.is_empty() { &it.evidence } else { &it.code };
    let fix = finding::fix_code(it);
    html! {
        p.lead { (badge(tone, it.severity.name())) " " (it.title) }
        p.facts { (facts.join(" · ")) }
        @if !code.is_empty() { pre { code { (code.trim()) } } }
        (literal(&it.description))
        @if !it.suggestion.is_empty() { div.fix { (literal(&it.suggestion)) } }
        @if !fix.is_empty() { div.fix { pre { code { (fix) } } } }
        @for reason in finding::reasons(it) { p.facts { (reason) } }
    }
}

fn as_written(answer: &Answer, result: &ReviewResult) -> Markup {
    html! {
        @for remark in result.remarks.iter().filter(|remark| remark.model == answer.id) {
            p.note { (finding::remark_lead(remark)) }
            (literal(&remark.text))
            @for ruling in &remark.rulings { p.facts { (finding::ruling(ruling)) } }
        }
        @if let Some(text) = &answer.first_text { (folded("First answer, before the follow-up", text, false)) }
        @if let Some(text) = &answer.text { (folded("As written", text, false)) }
    }
}

//! Renders the body of a review's HTML page.

use brainstorm_core::change::Fate;
use brainstorm_core::flow::review::{ReviewFinding, ReviewResult, Verdict};
use brainstorm_core::parse::finding::Severity;
use brainstorm_core::result::AnswerRecord;
use maud::{Markup, html};

use super::markup::{folded, literal};
use super::parts::{Tone, badge, card, grid};
use crate::wording::finding::{self, Section};
use crate::wording::{fates, reply};

/// Renders the verdict, the changed files, a grid of who found each finding, and each reviewer's
/// answer.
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
        result.participants.iter().map(|answer| (answer.id.as_str(), answer.counts())).collect();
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
            @let rows = findings.iter().map(|finding| (finding_cell(finding), finding.models.as_slice()));
            section { h2 { (title(section)) } (grid("Finding", &seats, rows)) }
        }
        section {
            h2 { "Reviews" }
            div.cards { @for answer in &result.participants { (card(answer, as_written(answer, result))) } }
        }
    }
}

/// Renders the Files section, which says which changed files were read, excluded, skipped or left
/// unread. It is empty if there is nothing to say of them.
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

/// Renders all of a finding for its cell in the grid: its title and facts, the code that it is
/// about, its description, its fix, and the reasons for its standing.
fn finding_cell(finding: &ReviewFinding) -> Markup {
    let tone = match finding.severity {
        Severity::Critical | Severity::High => Tone::Bad,
        Severity::Ungraded | Severity::Medium => Tone::Warning,
        Severity::Low => Tone::Plain,
    };
    let mut facts = vec![
        finding::place(finding),
        finding.category.clone(),
        finding::standing(finding),
        format!("id {}", finding.id),
    ];
    facts.retain(|fact| !fact.is_empty());
    let code = if finding.code.is_empty() { &finding.evidence } else { &finding.code };
    let fix = finding::fix_code(finding);

    html! {
        p.lead { (badge(tone, finding.severity.name())) " " (finding.title) }
        p.facts { (facts.join(" · ")) }
        @if !code.is_empty() { pre { code { (code.trim()) } } }
        (literal(&finding.description))
        @if !finding.suggestion.is_empty() { div.fix { (literal(&finding.suggestion)) } }
        @if !fix.is_empty() { div.fix { pre { code { (fix) } } } }
        @for reason in finding::reasons(finding) { p.facts { (reason) } }
    }
}

/// Renders what one reviewer wrote: its remarks outside the answer form, with the rulings on them,
/// and then its raw answers, folded away.
fn as_written(answer: &AnswerRecord, result: &ReviewResult) -> Markup {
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

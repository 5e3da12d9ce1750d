//! Renders a review briefly, for an agent that pays for every token: the verdict and the leading
//! findings, with nothing said twice. It keeps the whole report's headings, which programs look
//! for.
//!
//! The leading findings are those that the core ranks as worth showing first.

use brainstorm_core::change::Fate;
use brainstorm_core::flow::review::{ReviewFinding, ReviewResult};
use brainstorm_core::result::AnswerRecord;

use super::common::{names, note_lines, served_line, title};
use super::{Document, review, subject};
use crate::text::markdown::{inline, inline_with_code, with_code_marked};
use crate::wording::fates;
use crate::wording::finding::{self, Section};

/// The findings that don't lead get one line each, up to this many.
const MOST_OTHERS: usize = 10;

/// Renders the brief report, which ends by saying how to get the whole one.
pub fn markdown(result: &ReviewResult) -> Document {
    let mut body = findings(result);
    body.extend(review::remarks(result));
    body.extend(agreement(result));
    body.extend(reviewers(result));
    body.extend(about_review(result));

    let id = &result.summary.session_id;
    let rest = format!(
        "- For the whole report, with every finding and ruling, call `brainstorm_result` with format: \
         \"markdown\" or \"json\", and session_id: \"{id}\""
    );
    let steps = format!("{}\n{rest}", review::next_steps(result));
    let conclusion = vec!["**Next:**".into(), steps.trim_start().into()];
    Document { head: review::head(result), body, conclusion, ..Document::default() }
}

/// Renders the Findings section. Leading findings get a table with their fixes, and the others one
/// line each.
fn findings(result: &ReviewResult) -> Vec<String> {
    let mut blocks = review::findings_heading(result);
    for (section, findings) in finding::sections(result) {
        if section != Section::Leading {
            blocks.push(format!("### {}", section.title()));
        }
        // After a reply, the author has read the findings before, so even the leading ones are
        // short.
        if section.leads() && result.reply.is_none() {
            blocks.push(review::table(&findings, true));
            blocks.extend(review::details(&findings, true));
        } else if section == Section::Fixed {
            blocks.push(review::fixed_list(&findings));
        } else {
            let most = if section.leads() { findings.len() } else { MOST_OTHERS };
            blocks.push(one_line_each(&findings, most));
        }
    }
    blocks
}

/// Lists the first `most` of `findings` in one line each, and then says how many are left out.
fn one_line_each(findings: &[&ReviewFinding], most: usize) -> String {
    let mut lines = Vec::new();
    for finding in findings.iter().take(most) {
        let title = title(&with_code_marked(&finding.title));
        let place = inline_with_code(&finding::place(finding));
        let outcome = finding::outcome(finding);
        let id = inline(&finding.id);
        lines.push(format!("- ({}) {place} {title} ({outcome}; id {id})", finding.severity));
    }
    if findings.len() > most {
        lines.push(format!("- And {} more, in the whole report.", findings.len() - most));
    }
    lines.join("\n")
}

/// Renders the Model Agreement section: who found each leading finding, and the rulings against it.
/// It is left out if no finding leads, or the review answers a reply.
fn agreement(result: &ReviewResult) -> Vec<String> {
    let leading = result.leading();
    if leading.is_empty() || result.reply.is_some() {
        return Vec::new();
    }

    let mut lines = Vec::new();
    for finding in leading {
        let id = inline(&finding.id);
        let effect = if finding.blocks { "blocks; " } else { "" };
        // A leaked secret is found by our own check, and not by a model.
        let finders = if finding.is_secret() { "code".into() } else { names(&finding.models) };
        lines.push(format!("- {id}: {effect}{}; found by {finders}", finding::outcome(finding)));
        for ruling in finding.rulings.iter().filter(|ruling| ruling.is_dissent(finding.severity)) {
            lines.push(format!("  - {}", inline_with_code(&finding::ruling(ruling))));
        }
    }
    vec!["## Model Agreement".into(), lines.join("\n")]
}

/// Renders the section on the reviewers: which models answered, and in full any answer that failed
/// or may hold more than its findings. It is left out if it would be empty, or after a reply.
fn reviewers(result: &ReviewResult) -> Vec<String> {
    if result.participants.is_empty() || result.reply.is_some() {
        return Vec::new();
    }
    let is_from_provider =
        |answer: &&AnswerRecord| answer.text.is_some() && !answer.is_from_editor();
    let mut blocks = vec![served_line(result.participants.iter().filter(is_from_provider))];
    blocks.extend(review::irregular_answers(result));
    if blocks.iter().any(|block| !block.is_empty()) {
        blocks.insert(0, "## Individual Model Reviews".into());
    }
    blocks
}

/// Renders the closing section: the run's status, what was reviewed, the files that were not read,
/// and the notes.
fn about_review(result: &ReviewResult) -> Vec<String> {
    let summary = &result.summary;
    let judged = inline(&subject::of_review(&result.subject));
    let mut blocks = vec![
        "## About this review".to_owned(),
        format!("**Status:** {} | **Judged:** {judged}", summary.status.as_str()),
    ];
    blocks.extend(fates::headline(&result.coverage));
    let unread =
        fates::groups(&result.coverage).into_iter().filter(|group| group.fate != Fate::Read);
    blocks.push(Vec::from_iter(unread.map(|group| group.item(inline))).join("\n"));
    blocks.extend(note_lines(&summary.notes));
    blocks
}

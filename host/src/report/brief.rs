//! A review for an agent, whose every token costs: the verdict and the leading findings, with
//! nothing said twice. It keeps the headings of the whole report, which programs look for.

use brainstorm_core::change::Fate;
use brainstorm_core::flow::review::{ReviewFinding, ReviewResult};
use brainstorm_core::result::Answer;

use super::common::{names, note_lines, served_line, title};
use super::{Document, review, subject};
use crate::text::markdown::{inline, with_code_marked, words};
use crate::wording::fates;
use crate::wording::finding::{self, Section};

/// The findings that don't lead get one line each, up to this many.
const MOST_OTHERS: usize = 10;

pub fn markdown(result: &ReviewResult) -> Document {
    let mut body = findings(result);
    body.extend(review::remarks(result));
    body.extend(agreement(result));
    body.extend(reviewers(result));
    body.extend(circumstances(result));
    let id = &result.summary.session_id;
    let rest = format!(
        "- For the whole report, with every finding and ruling, call `brainstorm_result` with format: \
         \"markdown\" or \"json\", and session_id: \"{id}\""
    );
    let steps = format!("{}\n{rest}", review::next_steps(result));
    let conclusion = vec!["**Next:**".into(), steps.trim_start().into()];
    Document { head: review::head(result), body, conclusion, ..Document::default() }
}

fn findings(result: &ReviewResult) -> Vec<String> {
    let mut blocks = review::findings_heading(result);
    for (section, findings) in finding::sections(result) {
        if section != Section::Leading {
            blocks.push(format!("### {}", section.title()));
        }
        // After a reply, the author has read the findings before.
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

fn one_line_each(findings: &[&ReviewFinding], most: usize) -> String {
    let line = |it: &&ReviewFinding| {
        let (title, place) = (title(&with_code_marked(&it.title)), words(&finding::place(it)));
        format!(
            "- ({}) {place} {title} ({}; id {})",
            it.severity,
            finding::outcome(it),
            inline(&it.id)
        )
    };
    let mut lines = Vec::from_iter(findings.iter().take(most).map(line));
    if findings.len() > most {
        lines.push(format!("- And {} more, in the whole report.", findings.len() - most));
    }
    lines.join("\n")
}

/// Who stands behind each leading finding, and who spoke against it.
fn agreement(result: &ReviewResult) -> Vec<String> {
    let item = |it: &ReviewFinding| {
        let effect = if it.blocks { "blocks; " } else { "" };
        let by = if it.is_secret() { "code".into() } else { names(&it.models) };
        let line = format!("- {}: {effect}{}; found by {by}", inline(&it.id), finding::outcome(it));
        let dissent = it.rulings.iter().filter(|ruling| ruling.is_dissent(it.severity));
        dissent.fold(line, |item, ruling| item + "\n  - " + &words(&finding::ruling(ruling)))
    };
    let items = Vec::from_iter(result.leading().into_iter().map(item));
    if items.is_empty() || result.reply.is_some() {
        return Vec::new();
    }
    vec!["## Model Agreement".into(), items.join("\n")]
}

/// Who answered, and what went wrong with any of them.
fn reviewers(result: &ReviewResult) -> Vec<String> {
    if result.participants.is_empty() || result.reply.is_some() {
        return Vec::new();
    }
    let is_served = |answer: &&Answer| answer.text.is_some() && !answer.is_from_editor();
    let mut blocks = vec![served_line(result.participants.iter().filter(is_served))];
    blocks.extend(review::unread_answers(result));
    if blocks.iter().any(|block| !block.is_empty()) {
        blocks.insert(0, "## Individual Model Reviews".into());
    }
    blocks
}

/// What was judged, and all that was not read.
fn circumstances(result: &ReviewResult) -> Vec<String> {
    let summary = &result.summary;
    let judged = inline(&subject::of_review(&result.subject));
    let mut blocks = vec![
        "## About this review".to_owned(),
        format!("**Status:** {} | **Judged:** {judged}", summary.status.as_str()),
    ];
    blocks.extend(fates::headline(&result.coverage));
    let unread = fates::groups(&result.coverage).into_iter().filter(|it| it.fate != Fate::Read);
    blocks.push(Vec::from_iter(unread.map(|group| group.item(inline))).join("\n"));
    blocks.extend(note_lines(&summary.notes));
    blocks
}

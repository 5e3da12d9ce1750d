//! A review's result as Markdown.

use brainstorm_core::flow::review::{RemarkStanding, ReviewFinding, ReviewResult};
use brainstorm_core::result::Answer;
use brainstorm_core::tally::Status;
use indexmap::IndexSet;
use serde::de::IgnoredAny;

use super::common::{
    circumstances, failed_line, names, note_lines, panel_line, served_line, title,
};
use super::{Document, common, subject};
use crate::text::markdown::{block, fenced, inline, labelled, unfenced, with_code_marked, words};
use crate::wording::finding::{self, Section};
use crate::wording::{fates, reply};

pub fn markdown(result: &ReviewResult) -> Document {
    let mut body = status_lines(result);
    body.extend(files(result));
    body.extend(findings_heading(result));
    for (section, findings) in finding::sections(result) {
        body.push(match section {
            Section::Leading => String::new(),
            Section::StillOpen | Section::New => format!("### {}", section.title()),
            Section::Other => "## Other Findings".into(),
            Section::Fixed => "## Fixed".into(),
        });
        if section == Section::Fixed {
            body.push(fixed_list(&findings));
            continue;
        }
        body.push(table(&findings, false));
        // The author has read the fixes before, and wants the answer.
        body.extend(details(&findings, result.reply.is_none()));
    }
    body.extend(remarks(result));
    body.extend(agreement(result));
    let mut raw = Vec::new();
    if !result.participants.is_empty() && result.reply.is_none() {
        let answered = result.participants.iter().filter(|answer| answer.text.is_some());
        body.extend(["## Individual Model Reviews".into(), served_line(answered)]);
        body.extend(unread_answers(result));
        raw.extend(result.participants.iter().filter(|it| is_all_read(it)).flat_map(raw_review));
    }
    let mut conclusion = Vec::new();
    if !result.next_steps.is_empty() {
        conclusion.extend(["**Next:**".into(), next_steps(result)]);
    }
    Document { head: head(result), body, raw, conclusion, ..Document::default() }
}

/// The title, the panel and the verdict, with the answer to a reply.
pub fn head(result: &ReviewResult) -> Vec<String> {
    let mut head = opening(result);
    head.extend([
        "## Verdict".into(),
        format!("**{}**", result.verdict.label()),
        result.reason.clone(),
        finding::progress(result),
    ]);
    head.extend(answer_to_reply(result));
    head
}

/// If no finding leads, a line under the heading says why.
pub fn findings_heading(result: &ReviewResult) -> Vec<String> {
    let mut blocks = vec!["## Findings".to_owned()];
    if result.leading().is_empty() {
        let has_failed = result.summary.status == Status::Failed;
        blocks.push(if has_failed { "No review could be read." } else { "None." }.into());
    }
    blocks
}

/// It is empty for a review that is no reply.
pub fn answer_to_reply(result: &ReviewResult) -> Vec<String> {
    let sentences = reply::sentences(result);
    let Some((outcome, answers)) = sentences.split_first() else { return Vec::new() };
    let answers = Vec::from_iter(answers.iter().map(|answer| format!("- {}", words(answer))));
    vec!["## Answer to your reply".into(), words(outcome), answers.join("\n")]
}

pub fn opening(result: &ReviewResult) -> Vec<String> {
    let reviewers = names(IndexSet::<_>::from_iter(result.answers().map(|answer| &answer.id)));
    vec![
        format!("# Code Review: {}", title(&result.subject.question)),
        panel_line(
            "Reviewers",
            if reviewers.is_empty() { "none" } else { &reviewers },
            &result.summary,
        ),
        failed_line(result.answers().filter_map(|answer| Some((&answer.id, answer.error_kind?)))),
    ]
}

pub fn status_lines(result: &ReviewResult) -> Vec<String> {
    let judged = subject::of_review(&result.subject);
    circumstances(&result.summary, &result.turnout(), &judged, &result.reads)
}

/// Empty if there are none.
pub fn next_steps(result: &ReviewResult) -> String {
    Vec::from_iter(result.next_steps.iter().map(|step| format!("- {}", inline(step)))).join("\n")
}

pub fn files(result: &ReviewResult) -> Vec<String> {
    let Some(headline) = fates::headline(&result.coverage) else { return Vec::new() };
    vec!["## Files".into(), headline, fates::list(&result.coverage, inline)]
}

/// Its findings are all that it said, and nothing is amiss with it.
fn is_all_read(answer: &Answer) -> bool {
    let is_json = |text: &str| {
        let values = serde_json::Deserializer::from_str(unfenced(text));
        values.into_iter::<IgnoredAny>().all(|value| value.is_ok())
    };
    answer.error.is_none()
        && answer.text.as_deref().is_some_and(is_json)
        && answer.first_text.is_none()
        && answer.notes.is_empty()
}

/// The answers that may hold more than the findings show.
pub fn unread_answers(result: &ReviewResult) -> Vec<String> {
    if result.reply.is_some() {
        return Vec::new();
    }
    result.participants.iter().filter(|answer| !is_all_read(answer)).flat_map(raw_review).collect()
}

/// What reviewers wrote outside the answer form. A restated remark is shown with its answer.
pub fn remarks(result: &ReviewResult) -> Vec<String> {
    let mut blocks = Vec::new();
    for remark in result.remarks.iter().filter(|it| it.standing != RemarkStanding::Restated) {
        blocks.push(inline(&finding::remark_lead(remark)));
        blocks.push(fenced(&remark.text));
        blocks.extend(remark.rulings.iter().map(|ruling| inline(&finding::ruling(ruling))));
    }
    if !blocks.is_empty() {
        blocks.insert(0, "## Remarks".into());
    }
    blocks
}

/// A table has no room for lines, and needs a backslash before a pipe, even in code.
fn fits_cell(text: &str) -> bool {
    !text.trim().contains(['\n', '|']) && !text.contains("  ")
}

/// [`details`] has a text that does not fit.
fn in_cell(text: &str) -> &str {
    if fits_cell(text) { text } else { "See below." }
}

/// Each fix's code, and the words that a table can't show exactly.
pub fn details(findings: &[&ReviewFinding], with_code: bool) -> Vec<String> {
    let mut blocks = Vec::new();
    for it in findings {
        let mut own = Vec::new();
        for (label, text) in [("Why:", &it.description), ("Fix:", &it.suggestion)] {
            if !fits_cell(text) {
                own.push(labelled(label, text));
            }
        }
        let code = finding::fix_code(it);
        if with_code && it.stands() && !code.is_empty() {
            own.push(fenced(&code));
        }
        if !own.is_empty() {
            blocks.push(format!(
                "**Finding** {} at {}:",
                inline(&it.id),
                words(&finding::place(it))
            ));
            blocks.extend(own);
        }
    }
    blocks
}

/// What is fixed needs no more than its name.
pub fn fixed_list(findings: &[&ReviewFinding]) -> String {
    let item = |it: &&ReviewFinding| {
        let (title, outcome) = (title(&with_code_marked(&it.title)), finding::outcome(it));
        format!("- ({}) {title} ({outcome}; id {})", it.severity, inline(&it.id))
    };
    Vec::from_iter(findings.iter().map(item)).join("\n")
}

/// `with_ids` is for a report that names the findings nowhere else.
pub fn table(findings: &[&ReviewFinding], with_ids: bool) -> String {
    let row = |finding: &&ReviewFinding| {
        let file = words(finding.file.as_deref().unwrap_or_default());
        let description = in_cell(&finding.description);
        let said = if description.starts_with(&finding.title) {
            description.to_owned()
        } else {
            format!("{} — {description}", finding.title)
        };
        let id = if with_ids { format!(" (id {})", inline(&finding.id)) } else { String::new() };
        [
            finding.severity.to_string(),
            inline(&finding.category),
            if finding.grounded { file } else { format!("{file} ({})", finding.place.label()) },
            finding.line.map(|line| line.to_string()).unwrap_or_default(),
            words(said.trim_end_matches(" — ")) + &id,
            words(in_cell(&finding.suggestion)),
        ]
    };
    let head = ["Severity", "Category", "File", "Lines", "Finding", "Suggestion"];
    common::table(head, findings.iter().map(row))
}

fn agreement(result: &ReviewResult) -> Vec<String> {
    let by_models = result.findings.iter().filter(|it| !it.is_secret());
    let (shared, alone): (Vec<_>, Vec<_>) = by_models.partition(|finding| finding.agreement > 1);
    if shared.is_empty() && alone.is_empty() {
        return Vec::new();
    }
    // The severity comes first, so that a title cannot start a block of its own.
    let item = |it: &&ReviewFinding| {
        let (title, models, outcome) =
            (title(&with_code_marked(&it.title)), names(&it.models), finding::outcome(it));
        let line =
            format!("- ({}) {title}: {models} ({outcome}; id {})", it.severity, inline(&it.id));
        finding::reasons(it).iter().fold(line, |item, reason| item + "\n  - " + &words(reason))
    };
    let list = |findings: &[&ReviewFinding]| Vec::from_iter(findings.iter().map(item)).join("\n");
    let mut blocks = vec!["## Model Agreement".to_owned()];
    if shared.is_empty() {
        blocks.push("No finding was reported by two different models.".into());
    } else {
        blocks.extend(["Reported by two or more models:".into(), list(&shared)]);
    }
    if !alone.is_empty() {
        blocks.extend(["Reported by one:".into(), list(&alone)]);
    }
    blocks
}

fn raw_review(answer: &Answer) -> Vec<String> {
    let id = inline(&answer.id);
    let shown = |text: &str| if text.starts_with(['{', '[']) { fenced(text) } else { block(text) };
    let mut blocks = match &answer.error {
        Some(cause) => {
            vec![format!("### {id} — FAILED"), format!("> **ERROR:** {}", inline(cause))]
        }
        None => vec![format!("### {id}")],
    };
    blocks.extend(answer.text.as_deref().map(shown));
    if let Some(first) = answer.first_text.as_deref().filter(|_| answer.first_text != answer.text) {
        blocks.push("**Note:** That answered a follow-up. The first answer was:".into());
        blocks.push(shown(first));
    }
    blocks.extend(note_lines(&answer.notes));
    blocks
}

//! Renders a review's result as the whole Markdown report. The brief report and the terminal's view
//! reuse its sections.
//!
//! A result whose `reply` is set comes from the author's objection to one finding. Its report
//! leaves out what the author has read before.

use brainstorm_core::flow::review::{RemarkStanding, ReviewFinding, ReviewResult};
use brainstorm_core::result::AnswerRecord;
use brainstorm_core::tally::Status;
use indexmap::IndexSet;
use serde::de::IgnoredAny;

use super::common::{
    failure_kinds_line, names, note_lines, panel_line, run_facts, served_line, title,
};
use super::{Document, common, subject};
use crate::text::markdown::{
    block, fenced, inline, inline_with_code, labelled, unfenced, with_code_marked,
};
use crate::wording::finding::{self, Section};
use crate::wording::{fates, reply};

/// Renders the whole report: the verdict, the files, every finding, who agreed on it, each
/// reviewer's answer and the next steps.
pub fn markdown(result: &ReviewResult) -> Document {
    let mut body = status_lines(result);
    body.extend(files(result));
    body.extend(findings(result));
    body.extend(remarks(result));
    body.extend(agreement(result));

    let mut raw = Vec::new();
    if !result.participants.is_empty() && result.reply.is_none() {
        let answered = result.participants.iter().filter(|answer| answer.text.is_some());
        body.extend(["## Individual Model Reviews".into(), served_line(answered)]);
        body.extend(irregular_answers(result));
        let regular = result.participants.iter().filter(|answer| is_regular(answer));
        raw.extend(regular.flat_map(raw_review));
    }

    let mut conclusion = Vec::new();
    if !result.next_steps.is_empty() {
        conclusion.extend(["**Next:**".into(), next_steps(result)]);
    }
    Document { head: head(result), body, raw, conclusion, ..Document::default() }
}

/// Renders all the findings by section, each as a table with its details. Fixed ones are only
/// listed.
fn findings(result: &ReviewResult) -> Vec<String> {
    let mut blocks = findings_heading(result);
    for (section, findings) in finding::sections(result) {
        blocks.push(match section {
            Section::Leading => String::new(),
            Section::StillOpen | Section::New => format!("### {}", section.title()),
            Section::Other => "## Other Findings".into(),
            Section::Fixed => "## Fixed".into(),
        });
        if section == Section::Fixed {
            blocks.push(fixed_list(&findings));
            continue;
        }
        blocks.push(table(&findings, false));
        // After a reply, the fixes' code is left out, since the author has read it before.
        blocks.extend(details(&findings, result.reply.is_none()));
    }
    blocks
}

/// Renders the top of the report: the title, the panel, the verdict, and the answer to any reply.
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

/// Returns the Findings heading. If no finding leads, a line follows that says there are none, or
/// that no review could be read.
pub fn findings_heading(result: &ReviewResult) -> Vec<String> {
    let mut blocks = vec!["## Findings".to_owned()];
    if result.leading().is_empty() {
        let has_failed = result.summary.status == Status::Failed;
        blocks.push(if has_failed { "No review could be read." } else { "None." }.into());
    }
    blocks
}

/// Renders how the panel answered the author's reply: the outcome, and a list of the models'
/// answers. It is empty if the review is not the result of a reply.
pub fn answer_to_reply(result: &ReviewResult) -> Vec<String> {
    let sentences = reply::sentences(result);
    let Some((outcome, answers)) = sentences.split_first() else { return Vec::new() };
    let answers =
        Vec::from_iter(answers.iter().map(|answer| format!("- {}", inline_with_code(answer))));
    vec!["## Answer to your reply".into(), inline_with_code(outcome), answers.join("\n")]
}

/// Returns the first lines of the report: the title, the reviewers with the time and cost, and any
/// failures.
pub fn opening(result: &ReviewResult) -> Vec<String> {
    let ids: IndexSet<_> = result.answers().map(|answer| &answer.id).collect();
    let reviewers = if ids.is_empty() { "none".into() } else { names(ids) };
    let failures = result.answers().filter_map(|answer| Some((&answer.id, answer.error_kind?)));
    vec![
        format!("# Code Review: {}", title(&result.subject.question)),
        panel_line("Reviewers", &reviewers, &result.summary),
        failure_kinds_line(failures),
    ]
}

/// Returns the lines on the review's date, revisions, lookups, status, spending and notes.
pub fn status_lines(result: &ReviewResult) -> Vec<String> {
    let judged = subject::of_review(&result.subject);
    run_facts(&result.summary, &result.turnout(), &judged, &result.reads)
}

/// Renders the review's next steps as a list, or "" if there are none.
pub fn next_steps(result: &ReviewResult) -> String {
    Vec::from_iter(result.next_steps.iter().map(|step| format!("- {}", inline(step)))).join("\n")
}

/// Renders the Files section, which says which changed files were read, excluded, skipped or left
/// unread. It is empty if there is nothing to say of them.
pub fn files(result: &ReviewResult) -> Vec<String> {
    let Some(headline) = fates::headline(&result.coverage) else { return Vec::new() };
    vec!["## Files".into(), headline, fates::list(&result.coverage, inline)]
}

/// Returns true if the findings show all that `answer` said: it is nothing but JSON, with no error,
/// no notes, and no earlier answer that needed a follow-up.
fn is_regular(answer: &AnswerRecord) -> bool {
    let is_json = |text: &str| {
        let values = serde_json::Deserializer::from_str(unfenced(text));
        values.into_iter::<IgnoredAny>().all(|value| value.is_ok())
    };
    answer.error.is_none()
        && answer.text.as_deref().is_some_and(is_json)
        && answer.first_text.is_none()
        && answer.notes.is_empty()
}

/// Renders in full the reviewers' answers that failed, or may hold more than the findings show. It
/// is empty after a reply.
pub fn irregular_answers(result: &ReviewResult) -> Vec<String> {
    if result.reply.is_some() {
        return Vec::new();
    }
    result.participants.iter().filter(|answer| !is_regular(answer)).flat_map(raw_review).collect()
}

/// Renders the Remarks section: what reviewers wrote outside the answer form, with the rulings on
/// it. A remark that was restated is left out, since it is shown with its answer.
pub fn remarks(result: &ReviewResult) -> Vec<String> {
    let mut blocks = Vec::new();
    for remark in result.remarks.iter().filter(|remark| remark.standing != RemarkStanding::Restated)
    {
        blocks.push(inline(&finding::remark_lead(remark)));
        blocks.push(fenced(&remark.text));
        blocks.extend(remark.rulings.iter().map(|ruling| inline(&finding::ruling(ruling))));
    }
    if !blocks.is_empty() {
        blocks.insert(0, "## Remarks".into());
    }
    blocks
}

/// Returns true if a table cell can show `text` exactly. A cell can't hold line breaks or runs of
/// spaces, and needs a backslash before a pipe, even in code.
fn fits_cell(text: &str) -> bool {
    !text.trim().contains(['\n', '|']) && !text.contains("  ")
}

/// Returns `text` if it fits a table cell, or else a pointer to the [`details`] below the table.
fn in_cell(text: &str) -> &str {
    if fits_cell(text) { text } else { "See below." }
}

/// Renders what the table of `findings` can't hold: any description or suggestion that doesn't fit
/// a cell and, if `with_code`, the code of each standing finding's fix.
pub fn details(findings: &[&ReviewFinding], with_code: bool) -> Vec<String> {
    let mut blocks = Vec::new();
    for finding in findings {
        let mut details = Vec::new();
        if !fits_cell(&finding.description) {
            details.push(labelled("Why:", &finding.description));
        }
        if !fits_cell(&finding.suggestion) {
            details.push(labelled("Fix:", &finding.suggestion));
        }
        let code = finding::fix_code(finding);
        if with_code && finding.stands() && !code.is_empty() {
            details.push(fenced(&code));
        }

        if !details.is_empty() {
            let place = inline_with_code(&finding::place(finding));
            blocks.push(format!("**Finding** {} at {place}:", inline(&finding.id)));
            blocks.extend(details);
        }
    }
    blocks
}

/// Lists findings that have been fixed since an earlier review, in one short line each.
pub fn fixed_list(findings: &[&ReviewFinding]) -> String {
    let item = |finding: &&ReviewFinding| {
        let title = title(&with_code_marked(&finding.title));
        let outcome = finding::outcome(finding);
        format!("- ({}) {title} ({outcome}; id {})", finding.severity, inline(&finding.id))
    };
    Vec::from_iter(findings.iter().map(item)).join("\n")
}

/// Renders `findings` as a table. `with_ids` adds their ids, for a report that has them nowhere
/// else.
pub fn table(findings: &[&ReviewFinding], with_ids: bool) -> String {
    let row = |finding: &&ReviewFinding| {
        let file = inline_with_code(finding.file.as_deref().unwrap_or_default());
        let description = in_cell(&finding.description);
        let summary = if description.starts_with(&finding.title) {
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
            inline_with_code(summary.trim_end_matches(" — ")) + &id,
            inline_with_code(in_cell(&finding.suggestion)),
        ]
    };
    let head = ["Severity", "Category", "File", "Lines", "Finding", "Suggestion"];
    common::table(head, findings.iter().map(row))
}

/// Renders the Model Agreement section, which splits the models' findings into those that several
/// reported and those that only one did. It is empty if no model found anything.
fn agreement(result: &ReviewResult) -> Vec<String> {
    let by_models = result.findings.iter().filter(|finding| !finding.is_secret());
    let (shared, alone): (Vec<_>, Vec<_>) = by_models.partition(|finding| finding.agreement > 1);
    if shared.is_empty() && alone.is_empty() {
        return Vec::new();
    }

    let mut blocks = vec!["## Model Agreement".to_owned()];
    if shared.is_empty() {
        blocks.push("No finding was reported by two different models.".into());
    } else {
        blocks.extend(["Reported by two or more models:".into(), agreement_list(&shared)]);
    }
    if !alone.is_empty() {
        blocks.extend(["Reported by one:".into(), agreement_list(&alone)]);
    }
    blocks
}

/// Lists each finding with the models that reported it, its outcome, and the reasons for that.
fn agreement_list(findings: &[&ReviewFinding]) -> String {
    let mut lines = Vec::new();
    for finding in findings {
        let title = title(&with_code_marked(&finding.title));
        let models = names(&finding.models);
        let outcome = finding::outcome(finding);
        let id = inline(&finding.id);
        // The severity comes first, so that a title cannot start a block of its own.
        lines.push(format!("- ({}) {title}: {models} ({outcome}; id {id})", finding.severity));
        for reason in finding::reasons(finding) {
            lines.push(format!("  - {}", inline_with_code(&reason)));
        }
    }
    lines.join("\n")
}

/// Renders one reviewer's answer as it was written, with any error and notes. If a follow-up got a
/// different answer, the first one is shown too. JSON is put in a fence.
fn raw_review(answer: &AnswerRecord) -> Vec<String> {
    let id = inline(&answer.id);
    let shown = |text: &str| if text.starts_with(['{', '[']) { fenced(text) } else { block(text) };
    let mut blocks = match &answer.error {
        Some(cause) => {
            vec![format!("### {id} — FAILED"), format!("> **ERROR:** {}", inline(cause))]
        }
        None => vec![format!("### {id}")],
    };
    if let Some(text) = &answer.text {
        blocks.push(shown(text));
    }
    if let Some(first) = &answer.first_text
        && answer.first_text != answer.text
    {
        blocks.push("**Note:** That answered a follow-up. The first answer was:".into());
        blocks.push(shown(first));
    }
    blocks.extend(note_lines(&answer.notes));
    blocks
}

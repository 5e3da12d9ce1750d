//! A code review as Markdown.

use brainstorm_core::Flow;
use brainstorm_core::flow::review::{MergedFinding, Review, Reviewer};
use brainstorm_core::tally::Status;
use serde::de::IgnoredAny;

use super::common::{
    failures_line, names, note_lines, panel_line, served_line, status_lines, title,
};
use super::{Document, common, finding};
use crate::engine::Session;
use crate::text::markdown::{block, fenced, inline, unfenced};

pub fn markdown(session: &Session, review: &Review) -> Document {
    let mut head = opening(session, review);
    head.extend([
        "## Verdict".into(),
        format!("**{}**", review.verdict.label()),
        review.reason.clone(),
    ]);
    head.extend(review.blocks_on_one_opinion().then(|| finding::TRY_DEEP.into()));
    let mut body = circumstances(session, review);
    let (leading, others): (Vec<_>, Vec<_>) = review.findings.iter().partition(|it| it.lead);
    let none = if review.status() == Status::Failed { "No review could be read." } else { "None." };
    body.extend([
        "## Findings".into(),
        if leading.is_empty() { none.into() } else { table(&leading) },
    ]);
    for (title, findings) in
        [("## Other Findings", others), ("## Fixed", review.fixed.iter().collect())]
    {
        body.extend(
            (!findings.is_empty()).then(|| [title.into(), table(&findings)]).into_iter().flatten(),
        );
    }
    body.extend(agreement(review));
    let mut raw = Vec::new();
    if !review.participants.is_empty() {
        let answered =
            review.participants.iter().filter(|it| it.answer.is_some()).map(|it| &it.reply);
        body.extend(["## Individual Model Reviews".into(), served_line(answered)]);
        body.extend(unread_answers(review));
        raw.extend(review.participants.iter().filter(|it| is_all_read(it)).flat_map(raw_review));
    }
    Document { head, body, raw, ..Document::default() }
}

pub fn opening(session: &Session, review: &Review) -> Vec<String> {
    let reviewers = names(review.participants.iter().map(|it| &it.reply.id));
    vec![
        format!("# Code Review: {}", title(session.run.spec.subject())),
        panel_line("Reviewers", if reviewers.is_empty() { "none" } else { &reviewers }, session),
        failures_line(review.replies()),
    ]
}

pub fn circumstances(session: &Session, review: &Review) -> Vec<String> {
    let mut lines = status_lines(session);
    lines.extend(note_lines(finding::coverage(review).as_slice()));
    lines
}

/// Its findings are all that it said, and nothing is amiss with it.
fn is_all_read(reviewer: &Reviewer) -> bool {
    let is_json = |text: &str| {
        serde_json::Deserializer::from_str(unfenced(text))
            .into_iter::<IgnoredAny>()
            .all(|it| it.is_ok())
    };
    reviewer.reply.text().is_some_and(is_json)
        && reviewer.first_answer.is_none()
        && reviewer.reply.notes.is_empty()
}

/// The answers that may hold more than the findings show.
pub fn unread_answers(review: &Review) -> Vec<String> {
    review.participants.iter().filter(|it| !is_all_read(it)).flat_map(raw_review).collect()
}

fn table(findings: &[&MergedFinding]) -> String {
    let row = |MergedFinding { finding, grounded, .. }: &&MergedFinding| {
        let file = inline(finding.file.as_deref().unwrap_or_default());
        let said = [finding.title.as_str(), &finding.description];
        let said = if finding.description.starts_with(&finding.title) {
            said[1].into()
        } else {
            said.join(" — ")
        };
        [
            finding.severity.to_string(),
            inline(&finding.category),
            if *grounded { file } else { format!("{file} ({})", finding.place.label()) },
            finding.line.map(|line| line.to_string()).unwrap_or_default(),
            inline(said.trim_end_matches(" — ")),
            inline(&finding.suggestion),
        ]
    };
    let head = ["Severity", "Category", "File", "Lines", "Finding", "Suggestion"];
    common::table(head, findings.iter().map(row))
}

fn agreement(review: &Review) -> Vec<String> {
    if review.participants.is_empty() && review.spec.since.is_none() {
        return Vec::new();
    }
    let by_models =
        review.findings.iter().chain(&review.fixed).filter(|merged| !merged.is_by_code());
    let (shared, alone): (Vec<_>, Vec<_>) = by_models.partition(|merged| merged.agreement > 1);
    // The severity comes first, so that a title cannot start a block of its own.
    let item = |merged: &&MergedFinding| {
        let MergedFinding { finding, models, id, .. } = merged;
        let standing = finding::standing(merged);
        let standing = standing.split(';').next().unwrap_or_default();
        let line = format!(
            "- ({}) {}: {} ({standing}; id {id})",
            finding.severity,
            title(&finding.title),
            names(models)
        );
        finding::reasons(merged).iter().fold(line, |item, reason| item + "\n  - " + &inline(reason))
    };
    let list =
        |findings: &[&MergedFinding]| findings.iter().map(item).collect::<Vec<_>>().join("\n");
    let mut blocks = match shared.is_empty() {
        true => vec!["No finding was reported by two different models.".to_owned()],
        false => vec!["Reported by two or more models:".into(), list(&shared)],
    };
    blocks.insert(0, "## Model Agreement".into());
    if !alone.is_empty() {
        blocks.extend(["Reported by one:".into(), list(&alone)]);
    }
    blocks
}

fn raw_review(reviewer: &Reviewer) -> Vec<String> {
    let (id, error) = (inline(&reviewer.reply.id), reviewer.reply.error());
    let shown =
        |answer: &str| if answer.starts_with(['{', '[']) { fenced(answer) } else { block(answer) };
    let mut blocks =
        vec![if error.is_some() { format!("### {id} — FAILED") } else { format!("### {id}") }];
    blocks.extend(error.map(|cause| format!("> **ERROR:** {}", inline(&cause.message))));
    blocks.extend(reviewer.answer.as_deref().map(shown));
    if let Some(first) =
        reviewer.first_answer.as_deref().filter(|first| Some(*first) != reviewer.answer.as_deref())
    {
        blocks.extend([
            "**Note:** That answered a follow-up. The first answer was:".into(),
            shown(first),
        ]);
    }
    blocks.extend(note_lines(&reviewer.reply.notes));
    blocks
}

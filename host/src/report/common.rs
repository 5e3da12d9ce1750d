//! The lines, tables and sections that several Markdown reports share. A function here returns an
//! empty string when it has nothing to say, and a report drops its empty blocks.

use std::time::Duration;

use brainstorm_core::Reply;
use brainstorm_core::failure::FailureKind;
use brainstorm_core::result::{AnswerRecord, LookupRecord, Summary};
use indexmap::IndexSet;

use super::subject;
use crate::engine::Session;
use crate::results::summary;
use crate::text::markdown::{block, cell, inline};
use crate::text::shorten;
use crate::wording::cost;

const TITLE_BYTES: usize = 200;

/// Shortens and escapes `topic` for use in a heading.
pub fn title(topic: &str) -> String {
    inline(&shorten(topic, TITLE_BYTES))
}

/// Formats a duration such as `12.3s`.
pub fn seconds(elapsed: Duration) -> String {
    format!("{:.1}s", elapsed.as_secs_f64())
}

/// Formats a stored RFC 3339 timestamp to the minute, such as `2026-03-01 14:05 UTC`.
pub fn date(stamp: &str) -> String {
    format!("{} UTC", stamp.get(..16).unwrap_or(stamp).replace('T', " "))
}

/// Returns a Markdown table, or an empty string if there are no rows. The cells must be Markdown
/// already, and are only escaped further to fit a table.
pub fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut body = String::new();
    for cells in rows {
        body += &format!("\n| {} |", cells.map(|text| cell(&text)).join(" | "));
    }
    if body.is_empty() {
        return String::new();
    }
    format!("| {} |\n|{}{body}", head.join(" | "), "---|".repeat(N))
}

/// Escapes participants' ids for Markdown, and joins them with commas.
pub fn names<'a>(ids: impl IntoIterator<Item = &'a String>) -> String {
    ids.into_iter().map(|id| inline(id)).collect::<Vec<_>>().join(", ")
}

/// Returns the `**Failures:**` line for those of `replies` that failed, or "" if none did.
pub fn failures_line<'a>(replies: impl IntoIterator<Item = &'a Reply>) -> String {
    let failures = replies.into_iter().filter_map(|reply| Some((&reply.id, reply.error()?.kind)));
    failure_kinds_line(failures)
}

/// Returns the `**Failures:**` line, which names each participant and kind of failure once. It is
/// "" if there are no failures.
pub fn failure_kinds_line<'a>(failures: impl Iterator<Item = (&'a String, FailureKind)>) -> String {
    let distinct: IndexSet<_> =
        failures.map(|(id, kind)| format!("{} ({})", inline(id), kind.name())).collect();
    if distinct.is_empty() {
        return String::new();
    }
    format!("**Failures:** {}", Vec::from_iter(distinct).join(", "))
}

/// Returns the line with the participants' `names`, the run's time and its cost. `label` is what
/// the participants are called, such as "Reviewers".
pub fn panel_line(label: &str, names: &str, summary: &Summary) -> String {
    let time = seconds(summary.elapsed());
    format!("**{label}:** {names} | **Time:** {time} | **Cost:** {}", inline(&summary.cost))
}

/// Returns the lines on a session's date, status, spending and notes. See [`run_facts`].
pub fn status_lines(session: &Session) -> Vec<String> {
    let judged = subject::line(&session.run.spec);
    let turnout = session.outcome.flow().turnout();
    run_facts(&summary(session), &turnout, &judged, &LookupRecord::all(&session.run.log))
}

/// Returns the lines on a run's date, status and spending, followed by its notes.
///
/// `turnout` is a sentence on how many models answered. The date's line also has `judged`, which
/// says what the models were shown, and a summary of their `lookups`, unless those are empty.
pub fn run_facts(
    summary: &Summary,
    turnout: &str,
    judged: &str,
    lookups: &[LookupRecord],
) -> Vec<String> {
    let labelled = |label, text: &str| {
        if text.is_empty() { String::new() } else { format!(" | **{label}:** {}", inline(text)) }
    };
    let judged = labelled("Judged", judged);
    let looked_up = labelled("Looked up", &subject::lookups_line(lookups));

    let mut lines = vec![
        format!("**Date:** {}{judged}{looked_up}", date(&summary.created_at)),
        format!("**Status:** {}. {turnout}", summary.status.as_str()),
        spending_line(summary),
    ];
    lines.extend(note_lines(&summary.notes));
    lines
}

/// Returns the `**Spending:**` line, which breaks the cost down, or "" if the total says it all.
fn spending_line(summary: &Summary) -> String {
    let sentences = cost::sentences(&summary.cost_breakdown);
    if sentences.is_empty() {
        return String::new();
    }
    format!("**Spending:** {}", inline(&sentences.join(" ")))
}

/// Returns the line that tells the reader the id under which a run was saved.
pub fn saved_line(id: &str) -> String {
    format!("*Saved as {id}.*")
}

/// Escapes each note, and makes it a `**Note:**` line.
pub fn note_lines(notes: &[String]) -> impl Iterator<Item = String> {
    notes.iter().map(|note| format!("**Note:** {}", inline(note)))
}

/// Renders one reply under `heading`: its answer or its error, and then its notes. The answer is
/// first passed through `rewrite`, for example to put names in place of anonymous labels.
pub fn reply_section(
    heading: &str,
    reply: &Reply,
    rewrite: impl FnOnce(&str) -> String,
) -> Vec<String> {
    let content = match &reply.answer {
        Ok(answer) => block(&rewrite(answer)),
        Err(failure) => format!("> **ERROR:** {}", inline(&failure.message)),
    };
    let mut blocks = vec![heading.to_owned(), content];
    blocks.extend(note_lines(&reply.notes));
    blocks
}

/// Returns the `**Attribution:**` line for `replies`, leaving out failures and the editor's turns.
pub fn attribution_line<'a>(replies: impl IntoIterator<Item = &'a Reply>) -> String {
    let answered =
        replies.into_iter().filter(|reply| reply.answer.is_ok() && !reply.is_from_editor());
    let answers: Vec<_> = answered.map(AnswerRecord::from).collect();
    served_line(answers.iter())
}

/// Returns the `**Attribution:**` line, which says which model really gave each of `answers`, as
/// far as the replies showed it. Repeats are dropped, and the line is "" if there are no answers.
pub fn served_line<'a>(answers: impl Iterator<Item = &'a AnswerRecord>) -> String {
    let distinct: IndexSet<_> = answers.map(|answer| inline(&describe_source(answer))).collect();
    if distinct.is_empty() {
        return String::new();
    }
    format!("**Attribution:** {}", Vec::from_iter(distinct).join("; "))
}

/// Says where an answer came from: the participant, its API or CLI, how well the model's identity
/// is confirmed, the served model if that is not the requested one, and any label that was
/// displayed.
fn describe_source(answer: &AnswerRecord) -> String {
    let mut details = answer.attribution.as_str().to_owned();
    if let Some(served) = &answer.served_model
        && *served != answer.requested_model
    {
        details += &format!(", served by {served}");
    }
    if let Some(label) = &answer.display_label {
        details += &format!(", displayed label \"{label}\"");
    }
    format!("{} via {} ({details})", answer.id, answer.harness)
}

//! Describes how a review was made. The sentences are stored, and later summaries repeat them until
//! a model is asked again.

use brainstorm_core::flow::review::ReviewResult;
use indexmap::IndexSet;

use crate::comments::short_commit;
use crate::text::some_of;
use crate::wording::cost;
use crate::wording::finding::progress;

const RULES_NAMED: usize = 8;

/// Returns sentences on who reviewed which commits, under which rule files, with what notes and at
/// what cost.
pub fn method(review: &ReviewResult) -> Vec<String> {
    let subject = &review.subject;
    let base = short_commit(subject.base.as_deref().unwrap_or(""));
    let head = short_commit(subject.head.as_deref().unwrap_or(""));
    let seats: IndexSet<&str> = review.answers().map(|answer| answer.id.as_str()).collect();

    let mut sentences = Vec::new();
    if seats.is_empty() {
        sentences
            .push(format!("There was nothing to send in {base}..{head}, so no model was asked."));
    } else {
        let seats = Vec::from_iter(seats).join(", ");
        let cost = &review.summary.cost;
        sentences
            .push(format!("{seats} judged {base}..{head}. {} Cost: {cost}.", review.turnout()));
    }
    if !subject.rules.is_empty() {
        sentences.push(format!("The rules came from {}.", some_of(&subject.rules, RULES_NAMED)));
    }
    let progress = progress(review);
    if !progress.is_empty() {
        sentences.push(progress);
    }
    sentences.extend(review.summary.notes.iter().cloned());
    // The costs come last, since a long list is cut at its end and the notes matter more.
    sentences.extend(cost::sentences(&review.summary.cost_breakdown));
    sentences
}

/// Returns sentences on what weakens the verdict: each reviewer that failed, and that only one
/// model answered.
pub fn caveats(review: &ReviewResult) -> Vec<String> {
    let failed = review.answers().filter_map(|answer| {
        Some(format!(
            "{} failed ({}). The job's log says why.",
            answer.id,
            answer.error_kind?.name()
        ))
    });
    let mut sentences = Vec::from_iter(IndexSet::<_>::from_iter(failed));
    if review.summary.independent_models == 1 {
        sentences.push("Only one model answered. That is one opinion, not agreement.".into());
    }
    sentences
}

//! Composes the caveats that a reader needs before relying on an audition's figures. Every report
//! format shows them.

use brainstorm_core::audition::{AttemptOutcome, AuditionResult};
use brainstorm_core::tally::Status;

use crate::text::count;

/// Returns the caveats that apply to `result`, as sentences. `answers_are_kept` is false when
/// history is turned off, so that another run can't continue this one.
pub(super) fn for_result(result: &AuditionResult, answers_are_kept: bool) -> Vec<String> {
    let mut notes = Vec::new();
    let attempts = || result.cases.iter().flat_map(|case| &case.results);
    let failed = attempts().filter(|attempt| attempt.outcome == AttemptOutcome::Failed).count();
    if result.status == Status::Stopped {
        notes.push("The audition was stopped before its end, so it recommends no panel.".into());
    }
    if failed > 0 {
        notes.push(format!(
            "{} could not be scored. A failed call is neither a catch nor a miss.",
            count(failed, "review")
        ));
    }
    if result.status != Status::Complete {
        let advice = if answers_are_kept {
            "Run the same command again to continue. It pays only for the answers that are missing."
        } else {
            "History is turned off, so no answer was cached, and another run starts from the \
             beginning."
        };
        notes.push(advice.into());
    }
    if result.status == Status::Failed {
        return notes;
    }

    let judge = &result.judge;
    let mut labelled = format!(
        "The catches are model-labelled by {judge}, which was not told whose findings it read."
    );
    if result.models.len() > 1 && result.models.iter().any(|model| model.id == *judge) {
        labelled +=
            " It is also a candidate, and may favour its own wording. --judge names another.";
    }
    notes.push(labelled);
    notes.push(
        "If this repository is public, a model may have seen its fixes in training, and would then \
         score higher here than on new code."
            .into(),
    );
    if attempts().any(|attempt| attempt.outcome == AttemptOutcome::Blocked) {
        notes.push(
            "A control is a commit that was never fixed. It may still have a real fault, so read \
             the findings that blocked it."
                .into(),
        );
    }
    if result.panels.len() > 1 {
        notes.push(
            "A panel's figures add up its members' separate reviews. In a real review they also \
             test each other's findings, which costs more and can clear a wrong block."
                .into(),
        );
    }
    notes
}

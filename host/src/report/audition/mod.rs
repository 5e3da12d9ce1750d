//! The reports of an audition. This file renders its result, `cases` its list of cases, and
//! `forecast` its expected cost.
//!
//! They must not know how cases are found or scored, and only show what the core has worked out.

mod cases;
mod forecast;
pub mod words;

use brainstorm_core::audition::{
    Attempt, AttemptOutcome, AuditionResult, CaseResult, Score, SoloFinding, short_id,
};
use brainstorm_core::tally::Status;
use serde_json::{Value, json};

pub use self::cases::CaseList;
use super::common::{note_lines, table};
use super::{Document, Report};
use crate::text::markdown::{self, inline};
use crate::text::shorten;

/// The most of a finding's description that Markdown shows. JSON and the HTML page have all of it.
const DESCRIPTION_BYTES: usize = 400;

impl Report for AuditionResult {
    /// Renders how each model did on each case that was begun, and concludes with the scores.
    fn markdown(&self) -> Document {
        let head = vec![
            "# Audition".into(),
            inline(&words::overview(self)),
            format!("**Status:** {}", self.status.as_str()),
        ];

        let mut body = Vec::new();
        let (faults, controls): (Vec<_>, Vec<_>) =
            self.cases.iter().partition(|result| result.case.fix.is_some());
        for (title, cases) in [("## Faults", faults), ("## Controls", controls)] {
            if !cases.is_empty() {
                body.push(title.to_owned());
            }
            body.extend(cases.into_iter().filter(|case| words::was_begun(case)).map(case_section));
        }
        Document { head, body, conclusion: scores(self), ..Document::default() }
    }

    fn json(&self) -> Value {
        json!(self)
    }

    fn is_error(&self) -> bool {
        matches!(self.status, Status::Failed | Status::Stopped)
    }
}

/// Renders the tables of the models' and the panels' scores, the notes and the recommended panel.
fn scores(result: &AuditionResult) -> Vec<String> {
    let mut blocks = vec!["## Models".into()];
    let models = result.models.iter().map(|model| score_row(&model.id, &model.score));
    blocks.push(table(words::columns("Model"), models));
    blocks.extend(words::comparisons(result).iter().map(|sentence| inline(sentence)));

    let panels = words::panels_to_show(result);
    if !panels.is_empty() {
        let rows = panels.iter().map(|panel| score_row(&panel.models.join(" + "), &panel.score));
        blocks.extend([
            "## Panels".into(),
            words::ABOUT_PANELS.into(),
            table(words::columns("Panel"), rows),
        ]);
    }

    blocks.extend(note_lines(&result.notes));
    if let Some(recommendation) = words::recommendation(result) {
        blocks.push(format!("## Recommended\n\n{}", inline(&recommendation)));
    }
    blocks
}

/// Returns the table row for the score of the model or panel `name`, escaped for Markdown.
fn score_row(name: &str, score: &Score) -> [String; 5] {
    words::cells(name, score).map(|cell| inline(&cell))
}

/// Renders one case: its commit and any fix, the findings or errors that decided each model's
/// outcome, and then the models that have nothing to show, grouped by outcome.
fn case_section(CaseResult { case, results }: &CaseResult) -> String {
    let mut lines = vec![format!(
        "### {} {}",
        short_id(&case.commit),
        markdown::inline_with_code(&case.subject)
    )];
    if let (Some(fix), Some(subject)) = (&case.fix, &case.fix_subject) {
        lines.push(format!("Fixed by {} {}\n", short_id(fix), markdown::inline_with_code(subject)));
    }
    for attempt in results {
        lines.extend(evidence(attempt));
    }
    for outcome in [AttemptOutcome::Missed, AttemptOutcome::Passed, AttemptOutcome::NotAsked] {
        let attempts = results.iter().filter(|attempt| attempt.outcome == outcome);
        let models = Vec::from_iter(attempts.map(|attempt| attempt.model.as_str())).join(", ");
        if !models.is_empty() {
            lines.push(format!("- {}: {}", inline(&models), words::outcome(outcome)));
        }
    }
    lines.join("\n")
}

/// Returns a list item for each finding that decided one model's outcome on a case, so that a
/// person can check it. A failed attempt gives one item with its error.
fn evidence(attempt: &Attempt) -> Vec<String> {
    let start = format!("- {}: {}.", inline(&attempt.model), words::outcome(attempt.outcome));
    if let Some(error) = &attempt.error {
        return vec![format!("{start} {}", inline(&shorten(error, DESCRIPTION_BYTES)))];
    }

    let deciding = attempt.findings.iter().filter(|finding| words::is_deciding(attempt, finding));
    let line = |finding: &SoloFinding| {
        let place = inline(&words::place_and_grade(finding));
        let line = format!("{start} {place} {}", markdown::inline_with_code(&finding.title));
        let description =
            markdown::inline_with_code(&shorten(&finding.description, DESCRIPTION_BYTES));
        if description.is_empty() { line } else { format!("{line}\n  - {description}") }
    };
    deciding.map(line).collect()
}

//! An audition's list of cases, its forecast and its result.

mod cases;
mod forecast;
pub mod words;

use brainstorm_core::audition::{
    Attempt, AuditionResult, CaseResult, Finding, Outcome, Score, short_id,
};
use brainstorm_core::tally::Status;
use serde_json::{Value, json};

pub use self::cases::CaseList;
use super::common::{note_lines, table};
use super::{Document, Report};
use crate::text::markdown::{self, inline};
use crate::text::shorten;

/// JSON and the page have a finding's whole description.
const DESCRIPTION_BYTES: usize = 400;

impl Report for AuditionResult {
    fn markdown(&self) -> Document {
        let head = vec![
            "# Audition".into(),
            inline(&words::overview(self)),
            format!("**Status:** {}", self.status.as_str()),
        ];
        let mut body = Vec::new();
        let (faults, controls): (Vec<_>, Vec<_>) =
            self.cases.iter().partition(|it| it.case.fix.is_some());
        for (title, cases) in [("## Faults", faults), ("## Controls", controls)] {
            body.extend((!cases.is_empty()).then(|| title.to_owned()));
            body.extend(cases.into_iter().filter(|it| words::was_begun(it)).map(case));
        }

        let mut conclusion = vec!["## Models".into()];
        let models = self.models.iter().map(|it| row(&it.id, &it.score));
        conclusion.push(table(words::columns("Model"), models));
        conclusion.extend(words::comparisons(self).iter().map(|it| inline(it)));
        let panels = words::panels_to_show(self);
        if !panels.is_empty() {
            let rows = panels.iter().map(|it| row(&it.models.join(" + "), &it.score));
            conclusion.extend([
                "## Panels".into(),
                words::ABOUT_PANELS.into(),
                table(words::columns("Panel"), rows),
            ]);
        }
        conclusion.extend(note_lines(&self.notes));
        conclusion.extend(
            words::recommendation(self).map(|it| format!("## Recommended\n\n{}", inline(&it))),
        );
        Document { head, body, conclusion, ..Document::default() }
    }

    fn json(&self) -> Value {
        json!(self)
    }

    fn is_error(&self) -> bool {
        matches!(self.status, Status::Failed | Status::Stopped)
    }
}

fn row(name: &str, score: &Score) -> [String; 5] {
    words::cells(name, score).map(|cell| inline(&cell))
}

fn case(CaseResult { case, results }: &CaseResult) -> String {
    let mut lines =
        vec![format!("### {} {}", short_id(&case.commit), markdown::words(&case.subject))];
    if let (Some(fix), Some(subject)) = (&case.fix, &case.fix_subject) {
        lines.push(format!("Fixed by {} {}\n", short_id(fix), markdown::words(subject)));
    }
    for attempt in results {
        lines.extend(evidence(attempt));
    }
    for outcome in [Outcome::Missed, Outcome::Passed, Outcome::NotAsked] {
        let models = results.iter().filter(|it| it.outcome == outcome).map(|it| it.model.as_str());
        let models = Vec::from_iter(models).join(", ");
        if !models.is_empty() {
            lines.push(format!("- {}: {}", inline(&models), words::outcome(outcome)));
        }
    }
    lines.join("\n")
}

/// A line for each finding that decided the outcome, so that a person can check it.
fn evidence(attempt: &Attempt) -> Vec<String> {
    let start = format!("- {}: {}.", inline(&attempt.model), words::outcome(attempt.outcome));
    if let Some(error) = &attempt.error {
        return vec![format!("{start} {}", inline(&shorten(error, DESCRIPTION_BYTES)))];
    }
    let deciding = attempt.findings.iter().filter(|it| words::is_deciding(attempt, it));
    let line = |finding: &Finding| {
        let place = inline(&words::place_and_grade(finding));
        let line = format!("{start} {place} {}", markdown::words(&finding.title));
        match markdown::words(&shorten(&finding.description, DESCRIPTION_BYTES)) {
            none if none.is_empty() => line,
            description => format!("{line}\n  - {description}"),
        }
    };
    deciding.map(line).collect()
}

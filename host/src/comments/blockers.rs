//! Writes and reads the hidden record of each blocking finding, which is kept in its thread and in
//! the summary, beside the signed state.
//!
//! A job that can't trust the state reads these records instead. They need no signature, since a
//! forged one can only give the panel one more finding to rule on.

use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use brainstorm_core::flow::review::identity::{self, IdKind};
use brainstorm_core::flow::review::{FindingSource, ReviewFinding};
use brainstorm_core::parse::finding::{Placement, Severity};
use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::marker;
use crate::secret::scrub;
use crate::text::shorten;

/// How many bytes of each text a record keeps, if there is room.
const TEXT_BYTES: usize = 400;
/// How many bytes of each text a record keeps, if the full records don't fit.
const CRAMPED_TEXT_BYTES: usize = 60;

/// The parts of a finding that the panel needs to rule on it again. This is a stored format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Blocker {
    id: String,
    title: String,
    severity: Severity,
    category: String,
    file: Option<String>,
    line: Option<u32>,
    code: String,
    description: String,
    is_placed: bool,
    models: Vec<String>,
    agreement: usize,
    upheld_by: usize,
}

/// Returns true if `finding` must be recorded for the next review. A serious finding that does not
/// block today is recorded too, since a dismissal can be undone and a missing vote can still come.
pub fn needs_record(finding: &ReviewFinding) -> bool {
    finding.blocks || (!finding.severity.is_minor() && !finding.has_ended())
}

/// Returns the hidden line that records `finding`.
pub(super) fn line(finding: &ReviewFinding) -> String {
    line_within(finding, TEXT_BYTES)
}

/// Returns the hidden lines that record `findings`. If they need more than `room` bytes, their
/// texts are cut shorter, and the last lines are left out as needed.
pub(super) fn lines(findings: &[&ReviewFinding], mut room: usize) -> Vec<String> {
    let whole = Vec::from_iter(findings.iter().map(|finding| line(finding)));
    if whole.iter().map(String::len).sum::<usize>() <= room {
        return whole;
    }

    let mut lines = Vec::new();
    for finding in findings {
        let line = line_within(finding, CRAMPED_TEXT_BYTES);
        if line.len() > room {
            break;
        }
        room -= line.len();
        lines.push(line);
    }
    lines
}

/// Returns the hidden line that records `finding` as JSON in base64. Each text has the API keys
/// that we hold masked, and is cut to `text_bytes`.
fn line_within(finding: &ReviewFinding, text_bytes: usize) -> String {
    let short = |text: &str| shorten(&scrub(text), text_bytes).into_owned();
    let blocker = Blocker {
        id: finding.id.clone(),
        title: short(&finding.title),
        severity: finding.severity,
        category: short(&finding.category),
        file: finding.file.clone(),
        line: finding.line,
        code: short(&finding.code),
        description: short(&finding.description),
        is_placed: finding.grounded,
        models: finding.models.clone(),
        agreement: finding.agreement,
        upheld_by: finding.upheld_by,
    };
    marker::line("blocker", &BASE64_STANDARD.encode(json!(blocker).to_string()))
}

/// Returns the blockers that the hidden lines of one of our comments record. A damaged line is
/// skipped.
pub fn recorded_in(body: &str) -> Vec<ReviewFinding> {
    let read = |value| serde_json::from_slice(&BASE64_STANDARD.decode(value).ok()?).ok();
    marker::values(body, "blocker").filter_map(read).filter_map(Blocker::into_finding).collect()
}

/// Returns the blockers in a summary of the first format. That format, which an earlier release
/// posted, had no hidden records, so its visible list is parsed.
pub fn listed_in_first_format(summary: &str) -> Vec<ReviewFinding> {
    static ITEM: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"^- \*\*(\w+), blocks\*\* (.*?)(?::(\d+))?: (.*) \([^()]*; found by (.*); `([\w-]+)`\)$";
        Regex::new(pattern).expect("the pattern is a constant")
    });
    let read = |line: &str| {
        let parts = ITEM.captures(line.trim_end())?;
        let models = Vec::from_iter(parts[5].split(", ").map(String::from));
        let file = Some(parts[2].replace('`', "")).filter(|path| !path.is_empty());
        let blocker = Blocker {
            id: parts[6].to_owned(),
            title: parts[4].to_owned(),
            severity: Severity::read(&parts[1]),
            line: parts.get(3).and_then(|number| number.as_str().parse().ok()),
            is_placed: file.is_some(),
            file,
            agreement: models.len(),
            models,
            ..Blocker::default()
        };
        blocker.into_finding()
    };
    summary.lines().filter_map(read).collect()
}

/// Parses the finding from the first comment of a thread in the first format, which an earlier
/// release posted. None if the comment has another form, or its severity doesn't block.
pub fn in_first_format_thread(
    id: &str,
    body: &str,
    path: &str,
    line: Option<u32>,
) -> Option<ReviewFinding> {
    let (grade, title) = body.lines().nth(1)?.strip_prefix("**")?.split_once(":** ")?;
    let description = body.lines().find_map(|line| line.strip_prefix("Why: "));
    let blocker = Blocker {
        id: id.to_owned(),
        title: title.to_owned(),
        severity: Some(Severity::read(grade)).filter(|grade| grade.blocks())?,
        file: Some(path.to_owned()).filter(|path| !path.is_empty()),
        line,
        description: description.unwrap_or_default().to_owned(),
        is_placed: true,
        agreement: 1,
        ..Blocker::default()
    };
    blocker.into_finding()
}

impl Blocker {
    /// Rebuilds a blocking finding from this record. None if its id is not a valid one.
    fn into_finding(self) -> Option<ReviewFinding> {
        let is_secret = identity::kind_of(&self.id)? == IdKind::Secret || self.models == ["code"];
        Some(ReviewFinding {
            id: self.id,
            title: self.title,
            severity: self.severity,
            category: self.category,
            file: self.file,
            line: self.line,
            evidence: self.code.trim().to_owned(),
            code: self.code,
            description: self.description,
            source: if is_secret {
                FindingSource::SecretCheck
            } else {
                FindingSource::EarlierReview
            },
            grounded: self.is_placed,
            place: if self.is_placed { Placement::Inside } else { Placement::Unknown },
            models: self.models,
            agreement: self.agreement,
            upheld_by: self.upheld_by,
            blocks: true,
            lead: true,
            ..ReviewFinding::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "6e40dc975460";

    #[test]
    fn the_first_formats_words_give_its_blockers_and_nothing_else() {
        let summary = format!(
            "- **high, blocks** `a/__init__.py`:7: Bad: very (agreed, still open; found by a:x, b:y; `{ID}`)\n\
             - **medium** a.py:3: Minor (lone; found by a:x; `1a15d6f09497`)"
        );
        let [listed] = &listed_in_first_format(&summary)[..] else { panic!("not one blocker") };
        let place = (listed.file.as_deref(), listed.line);
        assert_eq!(
            (&*listed.title, place, listed.agreement),
            ("Bad: very", (Some("a/__init__.py"), Some(7)), 2)
        );

        let thread = |grade: &str| {
            let body =
                format!("<!-- brainstorm:finding {ID} -->\n**{grade}:** Bad\n\nWhy: It breaks.");
            in_first_format_thread(ID, &body, "a.py", Some(7))
                .map(|finding| finding.title + " " + &finding.description)
        };
        assert_eq!([thread("high"), thread("medium")], [Some("Bad It breaks.".into()), None]);
    }
}

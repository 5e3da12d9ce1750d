//! Matches people's dismissals to the findings of a review. A dismissal holds only an id, and a
//! later review may word the same fault differently, so the match uses all that the id encodes.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ReviewFinding;
use super::identity::{self, FaultId, IdKind};
use super::merged_finding::MergedFinding;
use crate::parse::finding::Severity;

/// A person's word that a finding need not block, or that a file may go unread.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Dismissal {
    pub id: String,
    pub reason: String,
    /// It covers a critical finding too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub critical: bool,
    /// Who dismissed it on a pull request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// The finding's place and title, for people to read. It is known only from a kept review.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<String>,
    /// Only this user's data folder has it, so it does not yet count for others.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub local: bool,
}

impl Dismissal {
    /// Returns true if the dismissal is strong enough for the severity of `finding`. It does not
    /// check that the ids match.
    ///
    /// A dismissal covers the grade in its id and milder ones, but a critical finding only if it is
    /// marked `critical`. An id that holds no grade covers up to high.
    pub fn reaches(&self, finding: &ReviewFinding) -> bool {
        let dismissed_grade = FaultId::parse(&self.id).map_or(Severity::High, |id| id.grade());
        // A secret's id names nothing but that secret, so whoever dismisses it knows its grade.
        let is_secret = identity::kind_of(&self.id) == Some(IdKind::Secret);
        let is_covered_grade = finding.severity != Severity::Critical
            && !finding.severity.is_worse_than(dismissed_grade);
        self.critical || is_secret || is_covered_grade
    }

    /// Returns true if the dismissal has exactly the id of `finding`, and is strong enough for its
    /// severity.
    pub(super) fn covers(&self, finding: &ReviewFinding) -> bool {
        self.id == finding.id && self.reaches(finding)
    }
}

/// Marks the finding that each dismissal fits best as dismissed, and gives it the dismissal's id.
/// Returns notes on the dismissals that match a finding but don't count: the finding is more
/// serious now, or an old id has become ambiguous.
pub(super) fn apply(
    merged_findings: &mut [MergedFinding],
    dismissals: &[Dismissal],
) -> Vec<String> {
    let mut notes = Vec::new();
    let first_format = FirstFormatIds::new(merged_findings, dismissals);
    for dismissal in dismissals {
        let id = &dismissal.id;
        let named = merged_findings.iter().position(|merged| merged.finding.id == *id);
        let index = match named.or_else(|| best_fit(id, merged_findings)) {
            Some(index) => index,
            None if first_format.is_ambiguous(id) => {
                notes.push(format!(
                    "The dismissal of {id} does not count: its line now has more findings, and that \
                     id can't tell them apart. Dismiss the finding again by its new id"
                ));
                continue;
            }
            None => {
                let Some(index) = first_format.finding_index(id) else { continue };
                index
            }
        };

        let finding = &mut merged_findings[index].finding;
        if finding.dismissal.is_some() {
            continue;
        }
        if dismissal.reaches(finding) {
            finding.id.clone_from(id);
            finding.dismissal = Some(dismissal.clone());
        } else if !dismissals.iter().any(|other| other.covers(finding)) {
            notes.push(format!(
                "The dismissal of {id} does not count: it is {} now, and the dismissal is for a milder finding",
                finding.severity
            ));
        }
    }
    notes
}

/// Returns the index of the finding that is most like the one that `id` was given to. Returns None
/// if no finding is the same fault, or if `id` is not in today's format.
fn best_fit(id: &str, merged_findings: &[MergedFinding]) -> Option<usize> {
    let id = FaultId::parse(id)?;
    let fits = merged_findings.iter().enumerate().filter_map(|(index, merged)| {
        // Of equal fits, the mildest is the safest to cover.
        Some((id.likeness(&merged.finding)?, merged.finding.severity, &merged.finding.id, index))
    });
    fits.max().map(|(.., index)| index)
}

/// Matches dismissals that have an id in the first format, which version 0.1.0 gave out.
///
/// Such an id names a line of code, and a suffix such as `-2` picks the second worst finding on
/// that line. It names one fault only as long as the line has no more findings than were dismissed.
struct FirstFormatIds<'a> {
    /// For each line's id, the indices of this review's findings on that line, worst first.
    findings: HashMap<String, Vec<usize>>,
    /// For each line's id, the highest suffix among its dismissals.
    dismissed: HashMap<&'a str, usize>,
}

impl<'a> FirstFormatIds<'a> {
    fn new(merged_findings: &[MergedFinding], dismissals: &'a [Dismissal]) -> Self {
        let mut findings: HashMap<_, Vec<_>> = HashMap::new();
        for index in MergedFinding::worst_first(merged_findings) {
            if let Some(id) = &merged_findings[index].first_format_id {
                findings.entry(id.clone()).or_default().push(index);
            }
        }

        let mut dismissed = HashMap::new();
        for (line, number) in dismissals.iter().map(|dismissal| Self::split(&dismissal.id)) {
            let highest: &mut usize = dismissed.entry(line).or_default();
            *highest = number.max(*highest);
        }
        Self { findings, dismissed }
    }

    /// Splits an id into the line's id and its numeric suffix. No suffix means 1, and an unreadable
    /// one gives 0.
    fn split(id: &str) -> (&str, usize) {
        id.split_once('-').map_or((id, 1), |(line, number)| (line, number.parse().unwrap_or(0)))
    }

    /// Returns true if the line that the dismissed `id` names now has more findings than the
    /// highest suffix that was dismissed.
    fn is_ambiguous(&self, id: &str) -> bool {
        let (line, _) = Self::split(id);
        self.findings.get(line).is_some_and(|found| found.len() > self.dismissed[line])
    }

    /// Returns the index of the finding that `id` names, or None if its line has no such finding.
    fn finding_index(&self, id: &str) -> Option<usize> {
        let (line, number) = Self::split(id);
        self.findings.get(line)?.get(number.checked_sub(1)?).copied()
    }
}

//! Which finding each of people's dismissals covers.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ReviewFinding;
use super::case::Case;
use super::identity::{self, FaultId, IdKind};
use crate::read::finding::Severity;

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
    /// Whether it was made for a finding that is at least as serious.
    pub fn reaches(&self, finding: &ReviewFinding) -> bool {
        let worst = FaultId::parse(&self.id).map_or(Severity::High, |id| id.grade());
        // A secret's id names nothing but that secret, so whoever dismisses it knows its grade.
        let is_secret = identity::kind_of(&self.id) == Some(IdKind::Secret);
        self.critical || is_secret || finding.severity >= worst.max(Severity::High)
    }
}

/// Gives each dismissal to the one finding that it fits best, which takes its id. Returns why
/// others, made for these very lines, do not count.
pub(super) fn apply(cases: &mut [Case], dismissals: &[Dismissal]) -> Vec<String> {
    let mut notes = Vec::new();
    let first_format = FirstFormat::new(cases, dismissals);
    for dismissal in dismissals {
        let id = &dismissal.id;
        let named = cases.iter().position(|case| case.finding.id == *id);
        let place = match named.or_else(|| best_fit(id, cases)) {
            Some(place) => place,
            None if first_format.is_ambiguous(id) => {
                notes.push(format!(
                    "The dismissal of {id} does not count: its line now has more findings, and that \
                     id can't tell them apart. Dismiss the finding again by its new id"
                ));
                continue;
            }
            None => {
                let Some(place) = first_format.place(id) else { continue };
                place
            }
        };
        let finding = &mut cases[place].finding;
        if finding.dismissal.is_some() {
            continue;
        }
        if dismissal.reaches(finding) {
            finding.id.clone_from(id);
            finding.dismissal = Some(dismissal.clone());
        } else if !dismissals.iter().any(|it| it.id == finding.id && it.reaches(finding)) {
            notes.push(format!(
                "The dismissal of {id} does not count: it is {} now, and the dismissal is for a milder finding",
                finding.severity
            ));
        }
    }
    notes
}

/// The place of the finding that is most like the one that `id` was given to.
fn best_fit(id: &str, cases: &[Case]) -> Option<usize> {
    let id = FaultId::parse(id)?;
    let fits = cases.iter().enumerate().filter_map(|(place, case)| {
        // Of equal fits, the mildest is the safest to cover.
        Some((id.likeness(&case.finding)?, case.finding.severity, &case.finding.id, place))
    });
    fits.max().map(|(.., place)| place)
}

/// An id of the first format names a line, and with `-2` the second worst finding on it. That
/// names one fault only while the line has no more findings than were dismissed.
struct FirstFormat<'a> {
    /// The places of this review's findings on each line, worst first.
    findings: HashMap<String, Vec<usize>>,
    /// The highest number among each line's dismissals.
    dismissed: HashMap<&'a str, usize>,
}

impl<'a> FirstFormat<'a> {
    fn new(cases: &[Case], dismissals: &'a [Dismissal]) -> Self {
        let mut findings: HashMap<_, Vec<_>> = HashMap::new();
        for place in Case::worst_first(cases) {
            if let Some(id) = &cases[place].first_format_id {
                findings.entry(id.clone()).or_default().push(place);
            }
        }
        let mut dismissed = HashMap::new();
        for (line, number) in dismissals.iter().map(|it| Self::split(&it.id)) {
            let highest: &mut usize = dismissed.entry(line).or_default();
            *highest = number.max(*highest);
        }
        Self { findings, dismissed }
    }

    fn split(id: &str) -> (&str, usize) {
        id.split_once('-').map_or((id, 1), |(line, number)| (line, number.parse().unwrap_or(0)))
    }

    fn is_ambiguous(&self, id: &str) -> bool {
        let (line, _) = Self::split(id);
        self.findings.get(line).is_some_and(|found| found.len() > self.dismissed[line])
    }

    fn place(&self, id: &str) -> Option<usize> {
        let (line, number) = Self::split(id);
        self.findings.get(line)?.get(number.checked_sub(1)?).copied()
    }
}

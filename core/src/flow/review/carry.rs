//! Carries an earlier review's findings into this one. Leaving a finding out never settles it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::case::Case;
use super::since::{Basis, hunk_digests};
use super::{Earlier, FindingSource, Gate, Novelty, ReviewFinding, Reviewer, Standing};
use crate::Admitted;
use crate::change::hunks::{self, Sign};
use crate::change::{Change, ChangedFile, Target};
use crate::look::squeezed;
use crate::read::finding::Severity;
use crate::seat::model_of;

/// What the repository says now about the files that an earlier review names.
#[derive(Debug, Default)]
pub struct Checkout {
    /// The earlier review's commit is in the history of this change, or it read none.
    pub follows_earlier: bool,
    /// Those of [`Earlier::paths_to_check`] that exist, and may be read.
    pub texts: HashMap<String, Admitted>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Carried {
    pub findings: Vec<CarriedFinding>,
    /// The ids of all the earlier findings.
    pub known: Vec<String>,
    /// The earlier review reached a verdict under these settings, so those that did not block it need no more votes.
    #[serde(default)]
    pub are_settled: bool,
    /// What the secret check found before, and finds no more.
    pub gone: Vec<ReviewFinding>,
    /// The files of carried findings that no longer exist.
    pub removed_files: BTreeSet<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CarriedFinding {
    pub finding: ReviewFinding,
    /// Its code has changed, so the panel is asked whether it still holds.
    pub may_be_fixed: bool,
}

/// The change then and now.
struct Comparison<'a> {
    basis: &'a Basis,
    change: &'a Change,
    digests: BTreeMap<String, String>,
    /// What is sent of the change, if that is not all of it.
    new: Option<&'a Change>,
    checkout: Option<&'a Checkout>,
}

impl Carried {
    /// Where all of the change is reviewed again, `new` is None.
    pub(super) fn new(
        Earlier { basis, findings }: Earlier,
        change: &Change,
        new: Option<&Change>,
        settings: &str,
        checkout: Option<&Checkout>,
    ) -> Self {
        let known = findings.iter().map(|finding| finding.id.clone()).collect();
        let are_settled = basis.whole && basis.settings == settings;
        let mut carried = Self { known, are_settled, ..Self::default() };
        let comparison =
            Comparison { basis: &basis, change, digests: hunk_digests(change), new, checkout };
        for finding in findings.into_iter().filter(|it| it.standing != Standing::Refuted) {
            if !finding.is_secret() || !comparison.checks_secrets_of(&finding) {
                let followed = comparison.follow(finding, &mut carried.removed_files);
                carried.findings.push(followed);
            } else if change.secrets.iter().all(|it| Some(&it.path) != finding.file.as_ref()) {
                carried.gone.push(finding);
            }
        }
        carried
    }

    /// Marks each of `cases` as new or open, and adds the earlier findings that were not made again.
    /// A review that `starts_over` takes only those that could stand in the way of an approval.
    pub(super) fn add_to(
        &self,
        cases: &mut Vec<Case>,
        gate: &Gate,
        starts_over: bool,
        reviewers: &[Reviewer],
    ) {
        for Case { finding, .. } in cases.iter_mut() {
            let is_known = self.known.contains(&finding.id);
            finding.change = Some(if is_known { Novelty::Open } else { Novelty::New });
        }
        for CarriedFinding { finding, may_be_fixed } in &self.findings {
            let case = Case {
                finding: ReviewFinding {
                    source: if finding.is_secret() {
                        finding.source
                    } else {
                        FindingSource::EarlierReview
                    },
                    change: Some(Novelty::Open),
                    rulings: Vec::new(),
                    ..finding.clone()
                },
                finders: finders(finding, reviewers),
                may_be_fixed: *may_be_fixed && !finding.is_secret(),
                is_settled: self.are_settled && !finding.blocks,
                ..Case::default()
            };
            if starts_over && !finding.blocks && !case.may_be_serious(gate) {
                continue;
            }
            let Some(repeat) = cases.iter_mut().find(|it| it.finding.id == finding.id) else {
                cases.push(case);
                continue;
            };
            // A milder or lonelier repeat must not take a serious finding's place.
            let is_graded = finding.severity != Severity::Ungraded;
            let is_milder = is_graded && repeat.finding.severity > finding.severity;
            let is_lonelier = repeat.finding.support() < finding.support();
            let would_lose = is_milder || is_lonelier || has_second_finder(&case, repeat);
            if finding.blocks || would_lose && case.is_serious(gate) {
                *repeat = with_repeat(case, std::mem::take(repeat));
            }
        }
    }
}

/// The models of this panel that made an earlier review's finding.
fn finders(finding: &ReviewFinding, reviewers: &[Reviewer]) -> BTreeSet<String> {
    let is_finder = |seat: &str| finding.models.iter().any(|it| model_of(it) == model_of(seat));
    let replies = reviewers.iter().map(|reviewer| &reviewer.reply);
    replies.filter(|reply| is_finder(&reply.id)).map(|reply| reply.model_identity()).collect()
}

/// Whether `repeat` comes from a model that did not make the earlier finding.
fn has_second_finder(earlier: &Case, repeat: &Case) -> bool {
    // A model that was not the one asked for is listed in `finders`, but adds nothing to `agreement`.
    let all_count = repeat.finding.agreement == repeat.finders.len();
    let is_known = earlier.finding.agreement > 0 && !earlier.finders.is_empty();
    all_count && is_known && !repeat.finders.is_subset(&earlier.finders)
}

/// An earlier review's finding, with what this review adds by making it again.
fn with_repeat(mut case: Case, repeat: Case) -> Case {
    let is_second_finder = has_second_finder(&case, &repeat);
    let again = repeat.finding;
    let finding = &mut case.finding;
    finding.severity = finding.severity.min(again.severity);
    // One model may have backed the finding in both reviews, so the two counts can't be added.
    let least = if is_second_finder { 2 } else { 0 };
    let agreement = finding.agreement.max(again.agreement).max(least);
    case.finders.extend(repeat.finders);
    finding.upheld_by = finding.support().saturating_sub(agreement);
    finding.agreement = agreement;
    for seat in again.models {
        if !finding.models.contains(&seat) {
            finding.models.push(seat);
        }
    }
    finding.line = again.line;
    finding.code = again.code;
    for member in again.members {
        if finding.members.iter().all(|old| old.title != member.title) {
            finding.members.push(member);
        }
    }
    Case { part: repeat.part, may_be_fixed: false, is_settled: false, ..case }
}

impl Comparison<'_> {
    /// Whether this review's secret check would make an earlier one's finding again, if it still held.
    fn checks_secrets_of(&self, finding: &ReviewFinding) -> bool {
        let change = self.change;
        if change.target != Target::Given {
            return change.has_secret_check;
        }
        // A given diff shows only some files, and nothing of the commits that git has.
        let shows_file = change.files.iter().any(|file| Some(&file.path) == finding.file.as_ref());
        change.has_secret_check && shows_file && self.basis.base.is_none()
    }

    /// Moves the finding to where its code is now, and says whether that code has changed.
    fn follow(
        &self,
        mut finding: ReviewFinding,
        removed_files: &mut BTreeSet<String>,
    ) -> CarriedFinding {
        let mut path = finding.file.clone().unwrap_or_default();
        let was = self.basis.files.get(&path);
        // A copy has an old path too, and the finding stays with the original.
        let is_still_there = self.change.files.iter().any(|it| it.path == path);
        let renamed = self.change.files.iter().find(|it| it.old_path.as_ref() == Some(&path));
        let renamed = renamed.filter(|_| !is_still_there);
        let awaits_ruling = std::mem::take(&mut finding.awaits_ruling);
        if let Some(renamed) = renamed {
            path = renamed.path.clone();
            finding.file = Some(path.clone());
        }
        // A file that is not sent now has not been shown to differ.
        let is_in_sight = !self.change.files.iter().any(|it| it.path == path && !it.is_sent());
        let differs = is_in_sight && (awaits_ruling || was != self.digests.get(&path));
        let Some(checkout) = self.checkout else {
            return CarriedFinding {
                finding,
                may_be_fixed: differs && self.digests.contains_key(&path),
            };
        };

        let text = checkout.texts.get(&path);
        let found = text.and_then(|text| nearest_line(text, &finding));
        let line = found.map(|(number, _)| number);
        if let Some((_, code)) = found {
            // A suggestion takes its indentation from this.
            finding.code = code.to_owned();
        }
        let may_be_fixed = match (line, self.new) {
            // A change elsewhere may mend what is beyond the diff, such as a caller that it broke.
            _ if was.is_none() && !self.digests.contains_key(&path) => {
                is_in_sight && (awaits_ruling || self.basis.files != self.digests)
            }
            (Some(line), Some(new)) => {
                let shows =
                    |it: &ChangedFile| hunks::ranges(&it.diff).iter().any(|it| it.contains(&line));
                differs && new.files.iter().any(|file| file.path == path && shows(file))
            }
            _ => differs,
        };
        finding.line = line.or(finding.line);
        if text.is_none() && differs {
            if let Some((file, line)) = self.moved_to(&finding) {
                finding.file = Some(file.path.clone());
                finding.line = line;
            } else {
                finding.line = None;
                finding.code.clear();
                removed_files.insert(path);
            }
        }
        CarriedFinding { finding, may_be_fixed }
    }

    /// Git sees no rename where a file that the change itself added gets another name.
    fn moved_to(&self, finding: &ReviewFinding) -> Option<(&ChangedFile, Option<u32>)> {
        let code = Some(squeezed(&finding.code)).filter(|code| !code.is_empty())?;
        let mut arrived =
            self.change.numbered_files().filter(|it| !self.basis.files.contains_key(&it.path));
        arrived.find_map(|file| {
            let mut lines = hunks::lines(&file.diff);
            let line = lines.find(|it| it.sign == Sign::Added && squeezed(it.code) == code)?;
            Some((file, line.new))
        })
    }
}

/// The line in `text`, with its number, that holds the finding's code, and is nearest to where it was.
fn nearest_line<'a>(text: &'a str, finding: &ReviewFinding) -> Option<(u32, &'a str)> {
    let code = Some(squeezed(&finding.code)).filter(|code| !code.is_empty())?;
    let same = text.lines().zip(1..).filter(|(line, _)| squeezed(line) == code);
    let distance = |(number, _): &(u32, &str)| number.abs_diff(finding.line.unwrap_or_default());
    same.map(|(line, number)| (number, line)).min_by_key(distance)
}

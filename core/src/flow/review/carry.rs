//! Carries an earlier review's findings into a re-review, and follows each to where its code is
//! now.
//!
//! A finding never ends just because the reviewers don't report it again. It ends here only if its
//! code has left the change, or if it was dismissed and its code has been rewritten.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::edited::EditedLines;
use super::fix::EditLocation;
use super::since::{Basis, hunk_digests};
use super::{Dismissal, ReviewFinding};
use crate::Admitted;
use crate::change::hunks::{self, Sign};
use crate::change::{Change, ChangedFile, Target};
use crate::lookup::without_whitespace;

/// The repository's current state of the files that an earlier review names. The host reads it.
#[derive(Debug, Default)]
pub struct Checkout {
    /// True if the earlier review's commit is an ancestor of this change, or that review read no
    /// commit.
    pub follows_earlier: bool,
    /// The current text of each file in [`super::EarlierReview::paths_to_check`] that exists and
    /// may be read.
    pub texts: HashMap<String, Admitted>,
}

/// The findings that a re-review takes over from an earlier review.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Carried {
    /// The findings that are still open.
    pub findings: Vec<CarriedFinding>,
    /// The ids of the secrets that the earlier review found, and that this review checks for again.
    pub secrets: Vec<String>,
    /// True if the earlier review was whole and had the same settings. Its findings that did not
    /// block then need no more votes.
    pub are_settled: bool,
    /// The lines that are new since the earlier review. It is None unless `are_settled` is true.
    pub edited: Option<EditedLines>,
    /// The findings that have ended because their code has left the change or been rewritten.
    pub gone: Vec<ReviewFinding>,
    /// The files of carried findings that no longer exist.
    pub removed_files: BTreeSet<String>,
}

/// An open finding of an earlier review, moved to where its code is now.
#[derive(Debug, Serialize, Deserialize)]
pub struct CarriedFinding {
    pub finding: ReviewFinding,
    /// True if the panel is to be asked whether the finding still holds, because the change has
    /// been edited or an earlier ruling on that is still missing.
    pub may_be_fixed: bool,
}

/// Compares the change that an earlier review read with the change now.
pub(super) struct ChangeComparison<'a> {
    /// What the earlier review recorded about the change that it read.
    basis: &'a Basis,
    change: &'a Change,
    /// The files' current text. It is None for a diff that the caller gave as text.
    checkout: Option<&'a Checkout>,
    /// The hash of each file's hunks now, by path.
    digests: BTreeMap<String, String>,
    edited: EditedLines,
    /// True if the change differs in any way from the one that the earlier review read.
    has_changed: bool,
}

/// What has become of a finding's code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Whereabouts {
    /// The code is still there, or nothing shows that it is gone.
    Present,
    /// The file is there, but no longer has the finding's line.
    Rewritten,
    /// The file no longer exists.
    FileRemoved,
    /// The file is no longer part of the change, although the base is the same.
    LeftTheChange,
    /// The file is not sent to models now, so nothing about the finding may be sent either.
    OutOfSight,
}

impl<'a> ChangeComparison<'a> {
    pub fn new(basis: &'a Basis, change: &'a Change, checkout: Option<&'a Checkout>) -> Self {
        Self {
            digests: hunk_digests(change),
            edited: EditedLines::new(basis, change),
            has_changed: !basis.is_of(change),
            basis,
            change,
            checkout,
        }
    }

    /// Sorts the earlier review's open `findings` into those that are carried and those that are
    /// gone. `settings` is the hash of this review's settings.
    pub fn carry(
        self,
        findings: Vec<ReviewFinding>,
        settings: &str,
        dismissals: &[Dismissal],
    ) -> Carried {
        let are_settled = self.basis.whole && self.basis.settings == settings;
        let mut carried = Carried { are_settled, ..Carried::default() };
        for mut finding in findings {
            // A secret that the check looks for again is not carried: it is found again, or is
            // gone.
            if finding.is_secret() && self.would_find_secret_again(&finding) {
                let secrets = &self.change.secrets;
                carried.secrets.push(finding.id.clone());
                if secrets.iter().all(|secret| Some(&secret.path) != finding.file.as_ref()) {
                    carried.gone.push(finding);
                }
                continue;
            }

            let awaits_ruling = std::mem::take(&mut finding.awaits_ruling);
            let whereabouts = self.relocate(&mut finding);
            let is_dismissed = dismissals.iter().any(|dismissal| dismissal.covers(&finding));
            let has_ended = match whereabouts {
                Whereabouts::Present | Whereabouts::OutOfSight => false,
                // A dismissal is for the code as it was, and the reviewers read what is there now.
                Whereabouts::Rewritten | Whereabouts::FileRemoved => is_dismissed,
                Whereabouts::LeftTheChange => true,
            };
            if has_ended && !finding.is_secret() {
                carried.gone.push(finding);
                continue;
            }

            if whereabouts == Whereabouts::FileRemoved {
                carried.removed_files.extend(finding.file.clone());
            }
            let is_in_sight = whereabouts != Whereabouts::OutOfSight;
            let may_be_fixed = is_in_sight && !is_dismissed && (self.has_changed || awaits_ruling);
            carried.findings.push(CarriedFinding { finding, may_be_fixed });
        }
        carried.edited = are_settled.then_some(self.edited);
        carried
    }

    /// Returns true if this review's secret check would report the earlier secret `finding` again,
    /// were the secret still there.
    fn would_find_secret_again(&self, finding: &ReviewFinding) -> bool {
        let change = self.change;
        if change.target != Target::Given {
            return change.has_secret_check;
        }
        // A given diff shows only some files, and nothing of the commits that git has.
        let shows_file = change.files.iter().any(|file| Some(&file.path) == finding.file.as_ref());
        change.has_secret_check && shows_file && self.basis.base.is_none()
    }

    /// Updates the file and line of `finding`, and of its fix, to where the code is now. Returns
    /// what has become of that code.
    fn relocate(&self, finding: &mut ReviewFinding) -> Whereabouts {
        let Some(old_path) = finding.file.clone() else { return Whereabouts::Present };

        // A copy has an old path too, and the finding stays with the original.
        let files = || self.change.files.iter();
        let renamed = || files().find(|file| file.old_path.as_ref() == Some(&old_path));
        let file = files().find(|file| file.path == old_path).or_else(renamed);
        let path = file.map_or(&old_path, |file| &file.path);
        finding.file = Some(path.clone());
        for edit in finding.fix.iter_mut().filter(|edit| edit.file == old_path) {
            edit.file.clone_from(path);
        }

        if file.is_some_and(|file| !file.is_sent()) {
            return Whereabouts::OutOfSight;
        }
        let Some(checkout) = self.checkout else { return Whereabouts::Present };
        relocate_fix(finding, checkout);

        let text = checkout.texts.get(path);
        let is_on_removed_line = finding.position.as_ref().is_some_and(|position| position.removed);
        let found =
            text.filter(|_| !is_on_removed_line).and_then(|text| nearest_line(text, finding));
        if let Some((line, code)) = found {
            finding.line = Some(line);
            finding.code = code.to_owned();
        }

        let earlier_digest = self.basis.files.get(&old_path);
        if earlier_digest == self.digests.get(path) {
            return Whereabouts::Present;
        }

        let has_left = earlier_digest.is_some() && file.is_none();
        if (has_left || text.is_none())
            && let Some((file, line)) = self.moved_to(finding)
        {
            finding.file = Some(file.path.clone());
            finding.line = Some(line);
            return Whereabouts::Present;
        }

        // With a later base, a file also leaves the change by being committed, faults and all.
        if has_left && self.basis.base == self.change.base {
            Whereabouts::LeftTheChange
        } else if text.is_none() && !is_on_removed_line {
            Whereabouts::FileRemoved
        } else if found.is_some() || finding.code.is_empty() {
            Whereabouts::Present
        } else if is_on_removed_line && file.is_some_and(|file| removes(file, finding)) {
            // The finding is about removing a line, and the change still removes it.
            Whereabouts::Present
        } else {
            Whereabouts::Rewritten
        }
    }

    /// Returns the file and line number of a line with the finding's code that has been added since
    /// the earlier review, or None if there is none. This follows a file that the change itself
    /// added and then renamed, which git does not see as a rename.
    fn moved_to(&self, finding: &ReviewFinding) -> Option<(&ChangedFile, u32)> {
        let code = without_whitespace(&finding.code);
        if code.is_empty() {
            return None;
        }

        self.change.numbered_files().find_map(|file| {
            let added = hunks::lines(&file.diff).filter(|line| line.sign == Sign::Added);
            let mut newly_added = added.filter(|line| self.edited.has(&file.path, line.new));
            let same_code = newly_added.find(|line| without_whitespace(line.code) == code)?;
            Some((file, same_code.new?))
        })
    }
}

/// Returns true if the diff of `file` removes a line with the finding's code.
fn removes(file: &ChangedFile, finding: &ReviewFinding) -> bool {
    let code = without_whitespace(&finding.code);
    hunks::lines(&file.diff).any(|line| line.is_removed() && without_whitespace(line.code) == code)
}

/// Updates the line number of each edit in the finding's fix. The whole fix is dropped if any edit
/// has been applied or no longer fits, so that it is not offered again.
fn relocate_fix(finding: &mut ReviewFinding, checkout: &Checkout) {
    let mut fits = true;
    for edit in &mut finding.fix {
        match checkout.texts.get(&edit.file).map(|text| edit.locate(text)) {
            Some(EditLocation::At(line)) => edit.line = line,
            Some(EditLocation::Applied | EditLocation::Stale) | None => fits = false,
        }
    }
    if !fits {
        finding.fix.clear();
        finding.replacement.clear();
    }
}

/// Returns the number and text of the line in `text` that equals the finding's code, ignoring
/// whitespace, and is nearest to the finding's old line. Returns None if there is none.
fn nearest_line<'a>(text: &'a str, finding: &ReviewFinding) -> Option<(u32, &'a str)> {
    let code = without_whitespace(&finding.code);
    if code.is_empty() {
        return None;
    }

    let same = text.lines().zip(1..).filter(|(line, _)| without_whitespace(line) == code);
    let distance = |(number, _): &(u32, &str)| number.abs_diff(finding.line.unwrap_or_default());
    same.map(|(line, number)| (number, line)).min_by_key(distance)
}

//! Carries an earlier review's findings into this one. Leaving a finding out never settles it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::edited::Edited;
use super::fix::Location;
use super::since::{Basis, hunk_digests};
use super::{Dismissal, ReviewFinding};
use crate::Admitted;
use crate::change::hunks::{self, Sign};
use crate::change::{Change, ChangedFile, Target};
use crate::look::squeezed;

/// What the repository says now about the files that an earlier review names.
#[derive(Debug, Default)]
pub struct Checkout {
    /// The earlier review's commit is in the history of this change, or it read none.
    pub follows_earlier: bool,
    /// Those of [`super::Earlier::paths_to_check`] that exist, and may be read.
    pub texts: HashMap<String, Admitted>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Carried {
    pub findings: Vec<CarriedFinding>,
    /// The ids of the secrets that were found before.
    pub secrets: Vec<String>,
    /// The earlier review reached a verdict under these settings, so those that did not block it need no more votes.
    pub are_settled: bool,
    /// What has changed since then. None unless the findings are settled.
    pub edited: Option<Edited>,
    /// The findings whose code has left the change.
    pub gone: Vec<ReviewFinding>,
    /// The files of carried findings that no longer exist.
    pub removed_files: BTreeSet<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CarriedFinding {
    pub finding: ReviewFinding,
    /// Something has changed, so the panel is asked whether it still holds.
    pub may_be_fixed: bool,
}

/// The change then and now.
pub(super) struct Comparison<'a> {
    basis: &'a Basis,
    change: &'a Change,
    checkout: Option<&'a Checkout>,
    digests: BTreeMap<String, String>,
    edited: Edited,
    has_changed: bool,
}

/// What has become of a finding's code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Whereabouts {
    /// It is still there, or nothing shows that it is not.
    Present,
    /// Its file is there, and no longer has its line.
    Rewritten,
    FileRemoved,
    LeftTheChange,
    /// Its file is not sent now, so nothing of it may be either.
    OutOfSight,
}

impl<'a> Comparison<'a> {
    pub fn new(basis: &'a Basis, change: &'a Change, checkout: Option<&'a Checkout>) -> Self {
        Self {
            digests: hunk_digests(change),
            edited: Edited::new(basis, change),
            has_changed: !basis.is_of(change),
            basis,
            change,
            checkout,
        }
    }

    pub fn carry(
        self,
        findings: Vec<ReviewFinding>,
        settings: &str,
        dismissals: &[Dismissal],
    ) -> Carried {
        let are_settled = self.basis.whole && self.basis.settings == settings;
        let mut carried = Carried { are_settled, ..Carried::default() };
        for mut finding in findings {
            if finding.is_secret() && self.checks_secrets_of(&finding) {
                let secrets = &self.change.secrets;
                carried.secrets.push(finding.id.clone());
                if secrets.iter().all(|it| Some(&it.path) != finding.file.as_ref()) {
                    carried.gone.push(finding);
                }
                continue;
            }
            let awaits_ruling = std::mem::take(&mut finding.awaits_ruling);
            let whereabouts = self.follow(&mut finding);
            let is_dismissed =
                dismissals.iter().any(|it| it.id == finding.id && it.reaches(&finding));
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

    /// Moves the finding and its fix to where their code is now.
    fn follow(&self, finding: &mut ReviewFinding) -> Whereabouts {
        let Some(old_path) = finding.file.clone() else { return Whereabouts::Present };
        // A copy has an old path too, and the finding stays with the original.
        let files = || self.change.files.iter();
        let renamed = || files().find(|it| it.old_path.as_ref() == Some(&old_path));
        let file = files().find(|it| it.path == old_path).or_else(renamed);
        let path = file.map_or(&old_path, |file| &file.path);
        finding.file = Some(path.clone());
        for edit in finding.fix.iter_mut().filter(|edit| edit.file == old_path) {
            edit.file.clone_from(path);
        }
        if file.is_some_and(|file| !file.is_sent()) {
            return Whereabouts::OutOfSight;
        }
        let Some(checkout) = self.checkout else { return Whereabouts::Present };
        follow_fix(finding, checkout);

        let text = checkout.texts.get(path);
        let is_on_removed_line = finding.position.as_ref().is_some_and(|it| it.removed);
        let found = text.filter(|_| !is_on_removed_line).and_then(|it| nearest_line(it, finding));
        if let Some((line, code)) = found {
            finding.line = Some(line);
            finding.code = code.to_owned();
        }
        let was = self.basis.files.get(&old_path);
        if was == self.digests.get(path) {
            return Whereabouts::Present;
        }
        let has_left = was.is_some() && file.is_none();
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
        } else if found.is_some()
            || finding.code.is_empty()
            || file.is_some_and(|it| removes(it, finding)) && is_on_removed_line
        {
            Whereabouts::Present
        } else {
            Whereabouts::Rewritten
        }
    }

    /// Git sees no rename where a file that the change itself added gets another name.
    fn moved_to(&self, finding: &ReviewFinding) -> Option<(&ChangedFile, u32)> {
        let code = Some(squeezed(&finding.code)).filter(|code| !code.is_empty())?;
        self.change.numbered_files().find_map(|file| {
            let added = hunks::lines(&file.diff).filter(|line| line.sign == Sign::Added);
            let mut new = added.filter(|line| self.edited.has(&file.path, line.new));
            Some((file, new.find(|line| squeezed(line.code) == code)?.new?))
        })
    }
}

fn removes(file: &ChangedFile, finding: &ReviewFinding) -> bool {
    let code = squeezed(&finding.code);
    hunks::lines(&file.diff).any(|line| line.is_removed() && squeezed(line.code) == code)
}

/// A fix that has been applied, or no longer fits, is not offered again.
fn follow_fix(finding: &mut ReviewFinding, checkout: &Checkout) {
    let mut fits = true;
    for edit in &mut finding.fix {
        match checkout.texts.get(&edit.file).map(|text| edit.locate(text)) {
            Some(Location::At(line)) => edit.line = line,
            Some(Location::Applied | Location::Stale) | None => fits = false,
        }
    }
    if !fits {
        finding.fix.clear();
        finding.replacement.clear();
    }
}

/// The line in `text`, with its number, that holds the finding's code, and is nearest to where it was.
fn nearest_line<'a>(text: &'a str, finding: &ReviewFinding) -> Option<(u32, &'a str)> {
    let code = Some(squeezed(&finding.code)).filter(|code| !code.is_empty())?;
    let same = text.lines().zip(1..).filter(|(line, _)| squeezed(line) == code);
    let distance = |(number, _): &(u32, &str)| number.abs_diff(finding.line.unwrap_or_default());
    same.map(|(line, number)| (number, line)).min_by_key(distance)
}

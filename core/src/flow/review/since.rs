//! Plans a re-review: works out which part of the change an earlier review is known to have read,
//! so that only the rest is sent, and which of its findings are still open.
//!
//! Every file's fate is decided first, as for any review. Only then is anything left out here.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Context;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::carry::{Carried, ChangeComparison, Checkout};
use super::{
    Decision, Obstacle, RecordedRequest, ReviewFinding, Spec, Stance, Standing, edited, evidence,
    identity, upgrade,
};
use crate::change::hunks::Sign;
use crate::change::{Change, ChangedFile, hunks};
use crate::lookup::without_whitespace;
use crate::text::digest;

/// What a later review needs in order to go on from this one.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Basis {
    pub base: Option<String>,
    /// Null for a change that is not committed.
    pub head: Option<String>,
    /// A digest of the panel and of all that shapes its findings.
    pub settings: String,
    /// Every part was read, and all that was said could be.
    pub whole: bool,
    /// A digest of the base and of every file in the change.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// A digest of each sent file's hunks, without their numbers.
    pub files: BTreeMap<String, String>,
    /// A short digest of each added or removed line, as far as there is room.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub lines: BTreeMap<String, String>,
    /// The exact versions of the files that enough models have read.
    pub read: BTreeSet<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refutations: Vec<Refutation>,
    /// What the reviews before this one refuted, or found older than the change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ended: Vec<ReviewFinding>,
}

/// Code that keeps a finding from blocking, in this review or in one that it went on from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Refutation {
    pub file: String,
    pub quote: String,
}

/// The fields of an earlier review's result that a re-review reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EarlierReview {
    pub basis: Basis,
    pub findings: Vec<ReviewFinding>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<RecordedRequest>,
}

/// What a re-review takes over from an earlier review.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Since {
    /// The part of the change that the earlier review has not read. It is None if all of the change
    /// is reviewed again.
    pub new: Option<Change>,
    /// The earlier review's findings that were still open.
    pub carried: Carried,
    /// The quotes that refuted earlier findings. The list is empty if all of the change is reviewed
    /// again.
    pub refutations: Vec<Refutation>,
    /// The findings that were refuted or older than the change, and still are.
    #[serde(default)]
    pub ended: Vec<ReviewFinding>,
}

impl Basis {
    /// Records what a later review needs to know about this one: the settings, hashes of the
    /// change, which versions of files were read, and the findings that have ended.
    pub(super) fn new(spec: &Spec, decision: &Decision) -> Self {
        let change = &spec.change;
        let unread: HashSet<_> = decision.coverage.unread.iter().collect();
        let read = change.sent_files().filter(|file| !unread.contains(&file.path));
        let since = spec.since.as_ref();
        let is_listed = |id: &str| decision.findings.iter().any(|finding| finding.id == id);
        let ended =
            since.iter().flat_map(|since| &since.ended).filter(|finding| !is_listed(&finding.id));

        let basis = Self {
            base: change.base.clone(),
            head: change.head.clone(),
            settings: spec.settings.clone(),
            // An unread file is left out of `read`, so it does not make the rest less trustworthy.
            whole: decision.obstacles.iter().all(|obstacle| *obstacle == Obstacle::UnreadFile),
            version: change.version(),
            files: hunk_digests(change),
            lines: edited::line_hashes(change),
            read: read.map(|file| file.version.clone()).collect(),
            refutations: since.map(|since| since.refutations.clone()).unwrap_or_default(),
            ended: ended.cloned().collect(),
        };
        basis.with_refutations_of(&decision.findings)
    }

    /// Returns true for the placeholder basis of [`EarlierReview::unknown`]. Every real review
    /// records its settings or its version.
    fn is_unknown(&self) -> bool {
        self.settings.is_empty() && self.version.is_empty()
    }

    /// Returns true if `change` is still exactly the one that was reviewed. A basis in the first
    /// format has no version, so only its base and its hunks are compared.
    pub fn is_of(&self, change: &Change) -> bool {
        if self.version.is_empty() {
            return self.base == change.base && self.files == hunk_digests(change);
        }
        self.version == change.version()
    }

    /// Adds the quotes that refuted any of `findings`, unless they are recorded already.
    pub(super) fn with_refutations_of(mut self, findings: &[ReviewFinding]) -> Self {
        for refutation in findings.iter().flat_map(Refutation::all_of) {
            if !self.refutations.contains(&refutation) {
                self.refutations.push(refutation);
            }
        }
        self
    }
}

/// Returns a hash of each numbered file's hunks, by path.
pub(super) fn hunk_digests(change: &Change) -> BTreeMap<String, String> {
    change.numbered_files().map(|file| (file.path.clone(), hunk_digest(file))).collect()
}

/// Returns a hash of the lines in a file's hunks, without their line numbers. Context lines are
/// included, since they are all that changes when a line is moved. A diff with no hunks is hashed
/// whole.
fn hunk_digest(file: &ChangedFile) -> String {
    let lines: Vec<_> = hunks::lines(&file.diff).map(|line| line.raw).collect();
    digest(&if lines.is_empty() { vec![&*file.diff] } else { lines })
}

impl Refutation {
    /// Returns the quotes that refuted `finding`, or nothing if it is not refuted.
    fn all_of(finding: &ReviewFinding) -> impl Iterator<Item = Self> {
        let rulings = finding.rulings.iter().filter(|_| finding.standing == Standing::Refuted);
        rulings.filter(|ruling| ruling.counts && ruling.ruling == Stance::Refuted).map(|ruling| {
            Self {
                file: evidence::file_of(ruling, finding).to_owned(),
                quote: ruling.quote.clone(),
            }
        })
    }

    /// Returns true if the quote's file still has every line of the quote. `checkout` is None for a
    /// diff that the caller gave as text, and only that diff can then be consulted.
    fn holds(&self, basis: &Basis, change: &Change, checkout: Option<&Checkout>) -> bool {
        let file = change.numbered_files().find(|file| file.path == self.file);
        let lines: HashSet<_> = match checkout {
            Some(checkout) => {
                let text = checkout.texts.get(&self.file);
                text.into_iter().flat_map(|text| text.lines()).map(without_whitespace).collect()
            }
            None if change.is_code() => change.rest.lines().map(without_whitespace).collect(),
            // The quote may be from beyond the diff, which says nothing new about its file.
            None if basis.files.get(&self.file) == file.map(hunk_digest).as_ref() => return true,
            None => {
                let shown = file.into_iter().flat_map(|file| hunks::lines(&file.diff));
                shown
                    .filter(|line| !line.is_removed())
                    .map(|line| without_whitespace(line.code))
                    .collect()
            }
        };

        let has_line =
            |text: &str| !text.trim().is_empty() && lines.contains(&without_whitespace(text));
        evidence::quoted(&self.quote).all(|spellings| spellings.into_iter().any(has_line))
    }
}

/// Returns true if the change now adds the line that was quoted to show that `finding` is
/// preexisting. That can happen when the base moves back.
fn adds_quoted_line(finding: &ReviewFinding, change: &Change) -> bool {
    let mut rulings = finding.rulings.iter().filter(|ruling| ruling.ruling == Stance::Preexisting);
    rulings.any(|ruling| {
        let path = evidence::file_of(ruling, finding);
        let Some(file) = change.numbered_files().find(|file| file.path == path) else {
            return false;
        };
        let quoted = HashSet::<_>::from_iter(
            evidence::quoted(&ruling.quote).flatten().map(without_whitespace),
        );
        let same =
            hunks::lines(&file.diff).filter(|line| quoted.contains(&without_whitespace(line.code)));
        let signs = Vec::from_iter(same.map(|line| line.sign));
        !signs.is_empty() && signs.iter().all(|sign| *sign == Sign::Added)
    })
}

impl EarlierReview {
    /// Parses a result, or a pull request's stored state, that this release or an earlier one
    /// wrote.
    pub fn from_json(mut json: Value) -> anyhow::Result<Self> {
        upgrade::upgrade_findings(&mut json);
        serde_json::from_value(json).context("It is not the result of a review")
    }

    /// Returns an earlier review of which nothing is known, so that all of the change is read
    /// again.
    pub fn unknown() -> Self {
        Self { basis: Basis::default(), findings: Vec::new(), request: None }
    }

    /// Adds a blocking finding that is known from elsewhere, such as a pull request's comments, for
    /// the panel to rule on. It does nothing if the review already has that finding.
    pub fn add_blocker(&mut self, finding: ReviewFinding) {
        let mut known = self.findings.iter().chain(&self.basis.ended);
        if known.any(|known| known.id == finding.id || identity::is_about(&finding.id, known)) {
            return;
        }
        // An empty digest says that the file was in the change, in a version that is not known.
        if let Some(path) = finding.file.clone().filter(|_| self.basis.is_unknown()) {
            self.basis.files.insert(path, String::new());
        }
        self.findings.push(ReviewFinding { awaits_ruling: true, ..finding });
    }

    /// Returns the earlier base at which the secret check must begin, so that committing a secret
    /// does not end its finding. Returns None if no secret is open, or if the usual base covers it.
    pub fn base_of_open_secrets(&self) -> Option<&String> {
        let uncommitted = self.basis.base.as_ref().filter(|_| self.basis.head.is_none());
        let base =
            self.request.as_ref().and_then(|request| request.first_base.as_ref()).or(uncommitted);
        base.filter(|_| self.findings.iter().any(|finding| finding.is_secret() && finding.stands()))
    }

    /// Returns the paths whose current text [`Since::new`] needs in its [`Checkout`]: the files of
    /// findings, fixes and quotes, and the new names of those that `change` renames.
    pub fn paths_to_check<'a>(&'a self, change: &'a Change) -> BTreeSet<&'a str> {
        let mut paths =
            BTreeSet::from_iter(self.basis.refutations.iter().map(|refutation| &*refutation.file));
        for finding in self.findings.iter().chain(&self.basis.ended) {
            paths.extend(finding.file.as_deref());
            paths.extend(finding.fix.iter().map(|edit| &*edit.file));
            paths.extend(finding.rulings.iter().map(|ruling| &*ruling.file));
        }

        for file in &change.files {
            if file.old_path.as_deref().is_some_and(|old| paths.contains(old)) {
                paths.insert(&file.path);
            }
        }
        paths
    }
}

impl Since {
    /// Plans the re-review of `spec`'s change after the `earlier` review. Also returns a note for
    /// the report on what is sent, and why. `checkout` is None for a diff that the caller gave as
    /// text.
    pub fn new(earlier: EarlierReview, spec: &Spec, checkout: Option<&Checkout>) -> (Self, String) {
        let EarlierReview { basis, findings, .. } = earlier;
        let Spec { change, settings, dismissals, .. } = spec;
        let (ended, open) = still_ended(findings, &basis, change, checkout);
        let carried =
            ChangeComparison::new(&basis, change, checkout).carry(open, settings, dismissals);

        if let Some(why) = why_start_over(&basis, change, settings, checkout) {
            let note = format!("All of the change was reviewed again, since {why}.");
            return (Self { new: None, carried, refutations: Vec::new(), ended }, note);
        }

        let files = change.sent_files().filter_map(|file| unread_part(file, &basis.read));
        let new = Change { target: change.target, files: files.collect(), ..Change::default() };
        let note = if new.files.is_empty() {
            "Nothing that can be read has changed since the earlier review."
        } else {
            "Only what has changed since the earlier review was sent."
        };
        (Self { new: Some(new), carried, refutations: basis.refutations, ended }, note.into())
    }
}

/// Splits the earlier `findings`, and those that ended before them, into the ones that stay ended
/// and the ones that are open, in that order. An ended finding is open again once the quote that
/// ended it no longer holds.
fn still_ended(
    findings: Vec<ReviewFinding>,
    basis: &Basis,
    change: &Change,
    checkout: Option<&Checkout>,
) -> (Vec<ReviewFinding>, Vec<ReviewFinding>) {
    let mut ended = Vec::new();
    let mut open = Vec::new();
    let stays_ended = |finding: &ReviewFinding| match finding.standing {
        Standing::Preexisting => basis.base == change.base || !adds_quoted_line(finding, change),
        _ => {
            Refutation::all_of(finding).all(|refutation| refutation.holds(basis, change, checkout))
        }
    };

    for finding in findings.into_iter().chain(basis.ended.clone()) {
        if !finding.has_ended() {
            open.push(finding);
        } else if stays_ended(&finding) {
            ended.push(finding.abridged());
        } else {
            open.push(ReviewFinding { awaits_ruling: true, ..finding });
        }
    }
    (ended, open)
}

/// Returns why all of the change must be reviewed again, as the end of a sentence. Returns None if
/// what the earlier review read may be left out.
fn why_start_over(
    basis: &Basis,
    change: &Change,
    settings: &str,
    checkout: Option<&Checkout>,
) -> Option<&'static str> {
    let Some(checkout) = checkout else { return Some("a given diff has no revisions to compare") };
    let paths: HashSet<_> = change.files.iter().map(|file| &file.path).collect();
    if basis.is_unknown() {
        Some("only the blocking findings of the earlier review are known")
    } else if !basis.whole {
        Some("the earlier review was incomplete")
    } else if basis.settings != settings {
        Some("the earlier review had other models or settings")
    } else if basis.base != change.base || !checkout.follows_earlier {
        Some("the change has another base or history than it had, as after a rebase")
    } else if !basis
        .refutations
        .iter()
        .all(|refutation| refutation.holds(basis, change, Some(checkout)))
    {
        Some("code that refuted a finding has changed")
    } else if !basis.files.keys().all(|path| paths.contains(path)) {
        // No diff shows a reverted file, and the rest may have relied on it.
        Some("a file has left the change")
    } else {
        None
    }
}

/// Returns what must be sent of `file`, given the versions that have been `read`. That is the diff
/// since the earlier review if the version then was read, and otherwise the whole diff. Returns
/// None if this very version has been read.
fn unread_part(file: &ChangedFile, read: &BTreeSet<String>) -> Option<ChangedFile> {
    if read.contains(&file.version) {
        return None;
    }
    let increment = file.increment.as_ref().filter(|increment| read.contains(&increment.from));
    let diff = increment.map_or(&file.diff, |increment| &increment.diff).clone();
    Some(ChangedFile { diff, ..file.clone() })
}

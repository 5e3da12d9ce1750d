//! The cache of the reviews and labels that an audition has paid for. Each answer is a file of its
//! own, written as soon as it is complete, so an interruption loses only the calls in progress.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Context;
use brainstorm_core::audition::{Case, SoloReview};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::atomic;
use crate::config::Paths;
use crate::text::long_digest;

/// The files' names and contents are a stored format. Another version gets another folder.
const FOLDER: &str = "audition-1";

/// Says whether each finding describes the case's fault. The map's keys are the findings' keys.
pub type Labels = BTreeMap<String, bool>;

/// The cached reviews and labels of one project's auditions.
pub struct AnswerCache {
    /// None if history is turned off, in which case nothing is written to disk.
    folder: Option<PathBuf>,
    /// The answers that this process has received, by file name. Reads look here before the disk.
    in_memory: RefCell<HashMap<String, Vec<u8>>>,
}

impl AnswerCache {
    /// Creates a cache that is stored in the current project's data folder.
    pub(super) fn on_disk(paths: &Paths) -> Self {
        Self { folder: Some(paths.for_project(&paths.cwd).join(FOLDER)), ..Self::in_memory() }
    }

    /// Creates a cache that writes nothing to disk, for when history is turned off.
    pub(super) fn in_memory() -> Self {
        Self { folder: None, in_memory: RefCell::default() }
    }

    pub(super) fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// Checks that the cache's folder can be written to. Call it before any model is paid.
    pub(super) fn check_writable(&self) -> anyhow::Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        let probe = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
        probe.map(drop).with_context(|| write_error(folder))
    }

    /// Returns the cached review by `model` of the case with this `identity`, which covers the
    /// commit and the review's settings.
    pub(super) fn review(&self, identity: &str, model: &str) -> Option<SoloReview> {
        self.read(&review_name(identity, model))
    }

    pub(super) fn add_review(
        &self,
        identity: &str,
        model: &str,
        review: &SoloReview,
    ) -> anyhow::Result<()> {
        self.write(review_name(identity, model), review)
    }

    /// Returns the labels that `judge` has given to findings on `case`. They are empty if it has
    /// given none.
    pub(super) fn labels(&self, case: &Case, judge: &str) -> Labels {
        self.read(&labels_name(case, judge)).unwrap_or_default()
    }

    /// Adds `more` to the cached labels that `judge` has given to findings on `case`.
    pub(super) fn add_labels(&self, case: &Case, judge: &str, more: Labels) -> anyhow::Result<()> {
        let mut labels = self.labels(case, judge);
        labels.extend(more);
        self.write(labels_name(case, judge), &labels)
    }

    /// Reads the answer with this file name from memory, or else from disk. A file that can't be
    /// read or parsed counts as missing, so the answer is asked for again.
    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        if let Some(bytes) = self.in_memory.borrow().get(name) {
            return serde_json::from_slice(bytes).ok();
        }
        let bytes = fs::read(self.folder.as_ref()?.join(name)).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    /// Stores an answer in memory and then on disk, so this process still has it if the write
    /// fails.
    fn write(&self, name: String, answer: &impl Serialize) -> anyhow::Result<()> {
        let bytes = serde_json::to_vec(answer)?;
        self.in_memory.borrow_mut().insert(name.clone(), bytes.clone());
        let Some(folder) = &self.folder else { return Ok(()) };
        atomic::write(&folder.join(name), &bytes).with_context(|| write_error(folder))
    }
}

/// Deletes the current project's cached answers, and returns how many there were.
pub fn forget_here(paths: &Paths) -> anyhow::Result<usize> {
    forget_in(&paths.for_project(&paths.cwd), None)
}

/// Deletes every project's answers that were written at or before `time`, and returns their number.
pub fn forget_before(paths: &Paths, time: Timestamp) -> anyhow::Result<usize> {
    entries(&paths.projects())?.iter().map(|project| forget_in(project, Some(time))).sum()
}

/// Deletes the answers in one project's data folder, and returns their number. With `before`, it
/// deletes only those that are known to have been written by then.
fn forget_in(project: &Path, before: Option<Timestamp>) -> anyhow::Result<usize> {
    let mut erased = 0;
    for file in entries(&project.join(FOLDER))? {
        let written = || Timestamp::try_from(file.metadata().ok()?.modified().ok()?).ok();
        if before.is_none_or(|time| written().is_some_and(|written| written <= time)) {
            fs::remove_file(&file).with_context(|| format!("Cannot erase {}", file.display()))?;
            erased += 1;
        }
    }
    Ok(erased)
}

/// Lists the paths in `folder`. A folder that doesn't exist counts as empty.
fn entries(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Vec::new())
        }
        listed => {
            let paths = listed.and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
            paths.with_context(|| format!("Cannot read {}", folder.display()))
        }
    }
}

/// Returns the name of the file that caches one model's review of one case.
fn review_name(identity: &str, model: &str) -> String {
    format!("review-{}.json", long_digest(&[identity, model]))
}

/// Returns the name of the file that caches one judge's labels for one case.
fn labels_name(case: &Case, judge: &str) -> String {
    let fix = case.fix.as_deref().unwrap_or_default();
    format!("labels-{}.json", long_digest(&[&case.commit, fix, judge]))
}

/// Returns the error message for a cache folder that can't be written to.
fn write_error(folder: &Path) -> String {
    format!("Cannot cache the audition's answers in {}", folder.display())
}

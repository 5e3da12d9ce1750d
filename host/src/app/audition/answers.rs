//! The reviews and labels that an audition has paid for. Each is a file of its own, written as soon
//! as it is whole, so that a stop loses only the calls that were under way.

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

/// Whether each finding describes the fault, by the finding's key.
pub type Labels = BTreeMap<String, bool>;

pub struct Answers {
    /// None where nothing may be written.
    folder: Option<PathBuf>,
    /// What this process has been given, by the file's name.
    new: RefCell<HashMap<String, Vec<u8>>>,
}

impl Answers {
    pub(super) fn on_disk(paths: &Paths) -> Self {
        Self { folder: Some(paths.for_project(&paths.cwd).join(FOLDER)), ..Self::in_memory() }
    }

    pub(super) fn in_memory() -> Self {
        Self { folder: None, new: RefCell::default() }
    }

    pub(super) fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// Fails before any model is paid, where its answer could not be kept.
    pub(super) fn check_writable(&self) -> anyhow::Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        let probe = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
        probe.map(drop).with_context(|| unwritable(folder))
    }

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

    pub(super) fn labels(&self, case: &Case, judge: &str) -> Labels {
        self.read(&labels_name(case, judge)).unwrap_or_default()
    }

    pub(super) fn add_labels(&self, case: &Case, judge: &str, more: Labels) -> anyhow::Result<()> {
        let mut labels = self.labels(case, judge);
        labels.extend(more);
        self.write(labels_name(case, judge), &labels)
    }

    /// A file that can't be read counts as missing, so the answer is asked for again.
    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let on_disk = || fs::read(self.folder.as_ref()?.join(name)).ok();
        serde_json::from_slice(&self.new.borrow().get(name).cloned().or_else(on_disk)?).ok()
    }

    /// After an error, this process still has the answer.
    fn write(&self, name: String, answer: &impl Serialize) -> anyhow::Result<()> {
        let bytes = serde_json::to_vec(answer)?;
        self.new.borrow_mut().insert(name.clone(), bytes.clone());
        let Some(folder) = &self.folder else { return Ok(()) };
        atomic::write(&folder.join(name), &bytes).with_context(|| unwritable(folder))
    }
}

/// Erases the current project's answers, and says how many there were.
pub fn forget_here(paths: &Paths) -> anyhow::Result<usize> {
    forget_in(&paths.for_project(&paths.cwd), None)
}

/// Erases the answers of every project that were written before `time`.
pub fn forget_before(paths: &Paths, time: Timestamp) -> anyhow::Result<usize> {
    entries(&paths.projects())?.iter().map(|project| forget_in(project, Some(time))).sum()
}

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

fn entries(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(Vec::new())
        }
        listed => {
            let paths = listed.and_then(|entries| entries.map(|it| Ok(it?.path())).collect());
            paths.with_context(|| format!("Cannot read {}", folder.display()))
        }
    }
}

fn review_name(identity: &str, model: &str) -> String {
    format!("review-{}.json", long_digest(&[identity, model]))
}

fn labels_name(case: &Case, judge: &str) -> String {
    let fix = case.fix.as_deref().unwrap_or_default();
    format!("labels-{}.json", long_digest(&[&case.commit, fix, judge]))
}

fn unwritable(folder: &Path) -> String {
    format!("Cannot keep the audition's answers in {}", folder.display())
}

//! Reports the final fate of every changed path, once it is known which parts of the change enough
//! models read. The verdict and the reports both use it.

use std::cmp::Reverse;
use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Dismissal, Spec, identity};
use crate::change::{ChangedFile, Fate, Reason};

// How much of a change was reviewed. (A `///` comment here would change the published schema.)
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    /// How many files the models were to read.
    pub files: usize,
    /// How many of those enough models read.
    pub reviewed: usize,
    /// How many parts were sent.
    pub parts: usize,
    /// The files whose fate is `unread`.
    pub unread: Vec<String>,
    /// The files of which no model was sent anything.
    pub left_out: Vec<String>,
    /// Every path in the change, under its fate.
    pub files_by_fate: FilesByFate,
    /// Why each file that was not simply read has its fate.
    pub omissions: Vec<Omission>,
}

// The changed paths, grouped by their final fate.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FilesByFate {
    pub read: Vec<String>,
    pub excluded: Vec<String>,
    pub skipped: Vec<String>,
    pub unread: Vec<String>,
}

// A changed file that was excluded, skipped or unread, and why.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Omission {
    pub path: String,
    pub fate: Fate,
    pub reason: Reason,
    /// For an unread file, the id by which a person can accept it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Who accepted it, and why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<Dismissal>,
}

impl Omission {
    /// Returns true if the file keeps the change from being approved: it is unread, and nobody has
    /// accepted it.
    pub fn is_open(&self) -> bool {
        self.fate == Fate::Unread && self.accepted.is_none()
    }
}

impl Coverage {
    /// Returns the coverage that the review will have if every model answers.
    pub fn at_best(spec: &Spec) -> Self {
        Self::new(spec, &HashSet::new(), super::parts::split(spec.sent()).len())
    }

    /// Counts the files that could not be sent whole, and that nobody has accepted. Files that were
    /// sent, but read by too few models, are not counted.
    pub(super) fn unread_files(&self) -> usize {
        self.omissions
            .iter()
            .filter(|omission| omission.is_open() && omission.reason != Reason::TooFewModels)
            .count()
    }

    /// Works out the coverage of the change in `spec`. `underread` has the sent paths that too few
    /// models read, and `parts` is the number of parts that were sent.
    pub(super) fn new(spec: &Spec, underread: &HashSet<&str>, parts: usize) -> Self {
        let reason_of = |file: &ChangedFile| {
            let is_underread = file.fate() != Fate::Unread && underread.contains(&*file.path);
            if is_underread { Some(Reason::TooFewModels) } else { file.reason }
        };

        // A series of patches may hold a path several times, and its worst fate counts.
        let mut by_path: IndexMap<&String, Vec<&ChangedFile>> = IndexMap::new();
        for file in &spec.change.files {
            by_path.entry(&file.path).or_default().push(file);
        }

        let sent: IndexSet<_> = spec.change.sent_paths();
        let mut coverage = Self { parts, ..Self::default() };
        for (path, patches) in by_path {
            let path = path.clone();
            let reasons = patches.iter().filter_map(|file| reason_of(file));
            let reason = reasons.min_by_key(|reason| Reverse(reason.fate()));
            let fate = reason.map_or(Fate::Read, Reason::fate);
            coverage.files_by_fate.list_for(fate).push(path.clone());

            if sent.contains(&path) {
                coverage.files += 1;
                coverage.reviewed += usize::from(fate != Fate::Unread);
            } else {
                coverage.left_out.push(path.clone());
            }

            let Some(reason) = reason else { continue };
            let id = (fate == Fate::Unread).then(|| identity::of_unread(&patches));
            let accepted = spec
                .dismissals
                .iter()
                .find(|dismissal| Some(&dismissal.id) == id.as_ref())
                .cloned();
            coverage.omissions.push(Omission { path, fate, reason, id, accepted });
        }
        coverage.unread = coverage.files_by_fate.unread.clone();
        coverage
    }
}

impl FilesByFate {
    /// Returns the list of the paths that have `fate`.
    fn list_for(&mut self, fate: Fate) -> &mut Vec<String> {
        match fate {
            Fate::Read => &mut self.read,
            Fate::Excluded => &mut self.excluded,
            Fate::Skipped => &mut self.skipped,
            Fate::Unread => &mut self.unread,
        }
    }

    /// Returns the number of paths in the change.
    pub fn total(&self) -> usize {
        self.read.len() + self.excluded.len() + self.skipped.len() + self.unread.len()
    }
}

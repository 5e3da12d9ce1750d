//! The change to review, as the admit step leaves it: every path with its fate, and the text that
//! may be sent.

pub mod diff;
mod fate;
pub mod hunks;

use std::collections::BTreeSet;

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::fate::{Fate, Reason};
use crate::Admitted;
use crate::text::{digest, long_digest};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Change {
    pub target: Target,
    /// The id of the old side. Text that the caller gave has none.
    pub base: Option<String>,
    /// The id of the new side, if that is a commit.
    pub head: Option<String>,
    /// Every path in the change. A given series of patches may have one path several times.
    pub files: Vec<ChangedFile>,
    /// In given text, what follows the last file. Plain code is all here.
    pub rest: Admitted,
    /// The secrets that are being committed.
    pub secrets: Vec<Secret>,
    /// Whether `secrets` were looked for. Given code that is no diff is not checked.
    #[serde(default)]
    pub has_secret_check: bool,
    /// What the reviewers and the reader must know beside the fates, such as what was masked.
    pub notes: Vec<String>,
}

/// Which version of the files is under review.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Committed,
    Staged,
    /// The files on disk.
    Working,
    /// A diff or code that the caller gave.
    #[default]
    Given,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    /// The path before a rename or copy.
    pub old_path: Option<String>,
    /// Why the file is not simply read. None if it is.
    pub reason: Option<Reason>,
    /// Its header and hunks. It is empty if nothing of the file is sent.
    pub diff: Admitted,
    /// `diff` is in a form that gives no line numbers, such as that of `diff -c`.
    pub is_loose: bool,
    /// In given text, what stands between the file before and this one, such as a commit's message.
    pub lead: Admitted,
    /// A digest of the paths and of the contents on both sides, so it changes whenever they do.
    pub version: String,
    /// Only a re-review has one. The plan either puts it in place of `diff`, or has no use for it.
    #[serde(skip)]
    pub increment: Option<Increment>,
}

/// Where a project keeps its team's dismissals.
pub const DISMISSALS_FILE: &str = ".brainstorm/dismissed.json";

/// How a file differs from what it was at the commit that an earlier review read.
#[derive(Clone, Debug)]
pub struct Increment {
    /// The file's [`ChangedFile::version`] at that commit.
    pub from: String,
    pub diff: Admitted,
}

/// A file to which a change adds secrets. It never holds their values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret {
    pub path: String,
    /// In the new file. A binary file, or a diff with no line numbers, has none.
    pub lines: Vec<u32>,
    /// A short digest of the path and the values. A run that version 0.1.0 saved has none.
    pub fingerprint: Option<String>,
    /// The commit that added them, if a later commit of the change took them out again.
    pub commit: Option<String>,
    /// A digest of each value, which tells a secret that has moved from a new one. None is stored.
    #[serde(skip)]
    pub digests: BTreeSet<String>,
}

impl Secret {
    /// `version` stands for the values of a binary file, and must change whenever that file does.
    pub fn with_fingerprint(mut self, version: &str) -> Self {
        if self.digests.is_empty() {
            self.digests.insert(version.to_owned());
        }
        let parts = [&self.path].into_iter().chain(&self.digests).map(String::as_str);
        self.fingerprint = Some(digest(&Vec::from_iter(parts)));
        self
    }
}

impl ChangedFile {
    /// The fate that it has unless too few models answer.
    pub fn fate(&self) -> Fate {
        self.reason.map_or(Fate::Read, Reason::fate)
    }

    pub fn is_sent(&self) -> bool {
        !self.diff.is_empty()
    }

    /// Its path, and the one that it had before a rename.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [self.path.as_str()].into_iter().chain(self.old_path.as_deref())
    }
}

impl Change {
    /// The files of which the models are sent something.
    pub fn sent_files(&self) -> impl Iterator<Item = &ChangedFile> + Clone {
        self.files.iter().filter(|file| file.is_sent())
    }

    /// The sent files whose lines have numbers that code can check.
    pub fn numbered_files(&self) -> impl Iterator<Item = &ChangedFile> + Clone {
        self.sent_files().filter(|file| !file.is_loose)
    }

    pub fn sent_paths(&self) -> IndexSet<&String> {
        self.sent_files().map(|file| &file.path).collect()
    }

    /// All that the models are sent, in order.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.files.iter().flat_map(|file| [&*file.lead, &*file.diff]).chain([&*self.rest])
    }

    /// A digest that changes with the base and with any file, those that are not sent too.
    /// Dismissing a finding does not edit the change, so the file of dismissals is left out.
    pub fn version(&self) -> String {
        let files = self.files.iter().filter(|file| file.path != DISMISSALS_FILE);
        let files = files.map(|file| &*file.version);
        let parts = [self.base.as_deref().unwrap_or_default(), &self.rest].into_iter().chain(files);
        long_digest(&Vec::from_iter(parts))
    }

    pub fn sent_bytes(&self) -> usize {
        self.texts().map(str::len).sum()
    }

    /// Whether the text shows no sign of being a diff.
    pub fn is_code(&self) -> bool {
        self.files.is_empty() && !self.rest.contains("@@ -")
    }
}

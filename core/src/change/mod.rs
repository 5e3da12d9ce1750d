//! Defines the change under review: every changed path with its fate, and the text that may be sent
//! to models. The `project` crate builds a [`Change`], and `flow::review` reads it.
//!
//! This module must not know about git commands, models or findings. It only describes a change and
//! parses diff text.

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

/// A change to review, after the policy on what may be sent has been applied to it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Change {
    pub target: Target,
    /// The revision id of the old side. It is None for a diff or code that the caller gave as text.
    pub base: Option<String>,
    /// The revision id of the new side, if that side is a commit.
    pub head: Option<String>,
    /// Every path in the change. A series of patches given as text may have one path several times.
    pub files: Vec<ChangedFile>,
    /// In text that the caller gave, whatever follows the last file. Plain code is all in here.
    pub rest: Admitted,
    /// The secrets that the change would commit.
    pub secrets: Vec<Secret>,
    /// Whether `secrets` were looked for. Given code that is no diff is not checked.
    #[serde(default)]
    pub has_secret_check: bool,
    /// Notes for the reviewers and the report's reader, such as which secrets were masked.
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

/// One changed path, and the text of it that may be sent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    /// The path before a rename or copy.
    pub old_path: Option<String>,
    /// Why the file is excluded, skipped or unread. It is None for a file that is read as usual.
    pub reason: Option<Reason>,
    /// The file's header and hunks. It is empty if nothing of the file is sent.
    pub diff: Admitted,
    /// True if `diff` is in a format whose line numbers we can't read, such as that of `diff -c`.
    pub is_loose: bool,
    /// In text that the caller gave, whatever comes between the previous file and this one, such as
    /// a commit message.
    pub lead: Admitted,
    /// A hash of the paths and of the contents on both sides, so it changes whenever they do.
    pub version: String,
    /// The file's diff since an earlier review. Only a re-review has one. Planning either sends it
    /// in place of `diff` or drops it, so it is never stored.
    #[serde(skip)]
    pub increment: Option<Increment>,
}

/// The path, within a project, of the file that holds the team's dismissals.
pub const DISMISSALS_FILE: &str = ".brainstorm/dismissed.json";

/// The difference between a file now and the file at the commit that an earlier review read.
#[derive(Clone, Debug)]
pub struct Increment {
    /// The file's [`ChangedFile::version`] at that commit.
    pub from: String,
    pub diff: Admitted,
}

/// The secrets that a change adds to one file. Their values are never stored here.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret {
    pub path: String,
    /// The secrets' line numbers in the new file. The list is empty for a binary file, or for a
    /// diff with no line numbers.
    pub lines: Vec<u32>,
    /// A short hash of the path and the values. It is None in a run that version 0.1.0 saved.
    pub fingerprint: Option<String>,
    /// The commit that added the secrets, if a later commit of the change removed them again.
    pub commit: Option<String>,
    /// A hash of each value, which tells a secret that has moved from a new one. These hashes are
    /// never stored.
    #[serde(skip)]
    pub digests: BTreeSet<String>,
}

impl Secret {
    /// Sets `fingerprint` from the path and the hashes of the values. A binary file has no such
    /// hashes, so `version`, which must change whenever the file does, is used in their place.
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
    /// Returns the file's fate, assuming that enough models answer.
    pub fn fate(&self) -> Fate {
        self.reason.map_or(Fate::Read, Reason::fate)
    }

    /// Returns true if the models are sent any of the file's diff.
    pub fn is_sent(&self) -> bool {
        !self.diff.is_empty()
    }

    /// Returns the file's path, followed by its old path if it was renamed or copied.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [self.path.as_str()].into_iter().chain(self.old_path.as_deref())
    }
}

impl Change {
    /// Returns the files of which the models are sent some diff.
    pub fn sent_files(&self) -> impl Iterator<Item = &ChangedFile> + Clone {
        self.files.iter().filter(|file| file.is_sent())
    }

    /// Returns the sent files whose diffs have line numbers that findings can be checked against.
    pub fn numbered_files(&self) -> impl Iterator<Item = &ChangedFile> + Clone {
        self.sent_files().filter(|file| !file.is_loose)
    }

    /// Returns the paths of the sent files, in order and each once.
    pub fn sent_paths(&self) -> IndexSet<&String> {
        self.sent_files().map(|file| &file.path).collect()
    }

    /// Returns every piece of text that the models are sent, in order.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.files.iter().flat_map(|file| [&*file.lead, &*file.diff]).chain([&*self.rest])
    }

    /// Returns a hash that changes with the base and with any file, including files that are not
    /// sent. The dismissals file is left out, since dismissing a finding does not edit the change.
    pub fn version(&self) -> String {
        let files = self.files.iter().filter(|file| file.path != DISMISSALS_FILE);
        let mut parts = vec![self.base.as_deref().unwrap_or_default(), &*self.rest];
        parts.extend(files.map(|file| &*file.version));
        long_digest(&parts)
    }

    pub fn sent_bytes(&self) -> usize {
        self.texts().map(str::len).sum()
    }

    /// Returns true if the caller gave plain code: text with no files and no hunk header.
    pub fn is_code(&self) -> bool {
        self.files.is_empty() && !self.rest.contains("@@ -")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fingerprint_follows_the_values_or_else_the_files_version() {
        let fingerprint = |values: &[&str], version| {
            let digests = values.iter().map(ToString::to_string).collect();
            Secret { digests, ..Secret::default() }.with_fingerprint(version).fingerprint
        };
        assert_eq!(fingerprint(&["key"], "first"), fingerprint(&["key"], "second"));
        assert_ne!(fingerprint(&["key"], "first"), fingerprint(&["other key"], "first"));
        assert_ne!(fingerprint(&[], "first"), fingerprint(&[], "second"));
    }
}

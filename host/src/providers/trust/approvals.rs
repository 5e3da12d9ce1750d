//! The store of what the user has approved. It is read from disk at each check, so that a running
//! server sees what a terminal has just approved.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::records::Records;
use crate::config::{Paths, file};

/// The length of a short id, which is enough to tell one user's approvals apart.
const SHORT_ID: usize = 12;

/// The stored record that the user approved a provider, a plugin's file or a project's config file.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Approval {
    /// The SHA-256 of what was approved.
    pub id: String,
    /// A line by which the user recognises it.
    pub what: String,
    /// The SHA-256 that each file must still have.
    pub files: BTreeMap<PathBuf, String>,
}

impl Approval {
    /// Returns the id for approving `subject`, which is the SHA-256 of its JSON.
    pub(super) fn id_of(subject: &Value) -> String {
        file::sha256(subject.to_string().as_bytes())
    }

    /// Returns the start of the id, which is what users see and type.
    pub fn short_id(&self) -> &str {
        self.id.get(..SHORT_ID).unwrap_or(&self.id)
    }

    /// Returns true if this approval covers the file at `path` with exactly this hash.
    pub fn pins(&self, path: &Path, sha256: &str) -> bool {
        self.files.get(path).is_some_and(|pinned| pinned == sha256)
    }
}

/// The folder of approvals, with one file for each.
pub struct Approvals(Records);

impl Approvals {
    pub fn new(paths: &Paths) -> Self {
        Self(Records { folder: paths.data_dir.join("approvals") })
    }

    /// Returns the approval with this full id, or None if there is none. Fails if its file can't be
    /// read.
    pub fn get(&self, id: &str) -> anyhow::Result<Option<Approval>> {
        self.0.read(id)
    }

    /// Returns every approval that can be read. A file that can't be read approves nothing.
    pub fn all(&self) -> Vec<Approval> {
        self.0.ids().iter().filter_map(|id| self.get(id).ok()?).collect()
    }

    /// Stores `approval`, in place of any with the same id.
    pub fn record(&self, approval: &Approval) -> anyhow::Result<()> {
        self.0.write(&approval.id, approval)
    }

    /// Removes the approval with this short or full id, and returns it. Fails unless exactly one
    /// approval has that id.
    pub fn revoke(&self, short_id: &str) -> anyhow::Result<Approval> {
        let mut found = self.all();
        found.retain(|approval| approval.short_id() == short_id || approval.id == short_id);
        ensure!(
            found.len() == 1,
            "No approval has the id `{}`. `brainstorm approve --list` shows them.",
            super::visible(short_id)
        );
        self.0.remove(&found[0].id)?;
        Ok(found.remove(0))
    }
}

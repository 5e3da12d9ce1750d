//! What a sandbox lets a child read and write.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Each path is a real one, and covers all that lies below it.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Limits {
    /// What every program may read and run.
    pub system: BTreeSet<PathBuf>,
    /// What this program may read and run besides.
    pub readable: BTreeSet<PathBuf>,
    /// What it may also change.
    pub writable: BTreeSet<PathBuf>,
    /// All that was asked to be readable, though a writable folder may cover it.
    #[serde(skip)]
    pub wanted: BTreeSet<PathBuf>,
    /// What it has no use for within the writable folders. Only a view made of mounts can hide these.
    pub covered: BTreeSet<PathBuf>,
    /// The symbolic links that lead to those paths. A view made of mounts has to recreate them.
    pub links: BTreeSet<PathBuf>,
    /// The user's home, which is all that Seatbelt denies.
    pub home: PathBuf,
}

impl Limits {
    /// Whether one of the lists covers this real path.
    pub fn lists(&self, path: &Path) -> bool {
        covers(&self.system, path) || covers(&self.readable, path) || self.may_write(path)
    }

    pub fn may_write(&self, path: &Path) -> bool {
        covers(&self.writable, path)
    }

    /// Whether this system's sandbox lets the child read this real path.
    pub fn may_read(&self, path: &Path) -> bool {
        self.lists(path) || (cfg!(target_os = "macos") && !path.starts_with(&self.home))
    }
}

fn covers(granted: &BTreeSet<PathBuf>, path: &Path) -> bool {
    path.ancestors().any(|folder| granted.contains(folder))
}

//! The lists of paths that a sandbox lets a child read and write. `readable` works them out, and
//! each kind of sandbox enforces them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The paths that a child may use. Each has its symlinks resolved, and covers all that lies below
/// it.
#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Limits {
    /// The paths that every program may read and run.
    pub system: BTreeSet<PathBuf>,
    /// The further paths that this program may read and run.
    pub readable: BTreeSet<PathBuf>,
    /// The paths that this program may read and also change.
    pub writable: BTreeSet<PathBuf>,
    /// Every path that was asked to be readable, even one that `readable` omits because another
    /// granted path covers it.
    #[serde(skip)]
    pub wanted: BTreeSet<PathBuf>,
    /// The paths within the writable folders that the program has no use for. Only a mount
    /// namespace can hide these.
    pub covered: BTreeSet<PathBuf>,
    /// The symlinks that lead to the granted paths. A mount namespace has to recreate them.
    pub links: BTreeSet<PathBuf>,
    /// The user's home. It is the only folder in which Seatbelt denies reads.
    pub home: PathBuf,
}

impl Limits {
    /// Returns true if this real path is or lies below a system, readable or writable path.
    pub fn grants(&self, path: &Path) -> bool {
        covers(&self.system, path) || covers(&self.readable, path) || self.may_write(path)
    }

    /// Returns true if this real path is or lies below a writable path.
    pub fn may_write(&self, path: &Path) -> bool {
        covers(&self.writable, path)
    }

    /// Returns true if this system's sandbox lets the child read this real path. On macOS that
    /// includes everything outside the home.
    pub fn may_read(&self, path: &Path) -> bool {
        self.grants(path) || (cfg!(target_os = "macos") && !path.starts_with(&self.home))
    }
}

/// Returns true if `path` or a folder above it is in `granted`.
fn covers(granted: &BTreeSet<PathBuf>, path: &Path) -> bool {
    path.ancestors().any(|folder| granted.contains(folder))
}

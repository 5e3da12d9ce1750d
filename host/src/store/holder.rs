//! Tells whether the process that works on a saved run is still alive.
//!
//! A running run names its *holder*. Each process locks a file with its own holder name, and the
//! operating system frees the lock however the process ends.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::anyhow;
use tempfile::NamedTempFile;

/// The age at which an unlocked file is removed. A newer one may be about to be locked.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);

/// The folder of all processes' lock files.
pub struct Holders {
    folder: PathBuf,
    /// This process's name and its locked file, once it has needed them.
    this_process: Option<(String, NamedTempFile)>,
}

impl Holders {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, this_process: None }
    }

    /// Returns this process's holder name. The first call creates and locks its file.
    pub fn own_name(&mut self) -> anyhow::Result<String> {
        if let Some((name, _)) = &self.this_process {
            return Ok(name.clone());
        }

        let name = uuid::Uuid::new_v4().to_string();
        let create = || {
            fs::create_dir_all(&self.folder)?;
            self.remove_abandoned()?;
            let file =
                tempfile::Builder::new().prefix(&name).rand_bytes(0).tempfile_in(&self.folder)?;
            file.as_file().lock().map(|()| file)
        };
        let file = create()
            .map_err(|error| anyhow!("Can't write in {}: {error}.", self.folder.display()))?;
        self.this_process = Some((name.clone(), file));
        Ok(name)
    }

    /// Returns whether the process called `name` still holds the lock on its file.
    pub fn is_alive(&self, name: &str) -> bool {
        let file = File::open(self.folder.join(name));
        file.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Returns whether `name` is a process that is alive, and is not this one.
    pub fn is_other_live_process(&self, name: &str) -> bool {
        self.this_process.as_ref().is_none_or(|(own, _)| own != name) && self.is_alive(name)
    }

    /// Removes the files that killed processes have left behind.
    fn remove_abandoned(&self) -> std::io::Result<()> {
        for file in fs::read_dir(&self.folder)?.flatten() {
            let modified = file.metadata().and_then(|metadata| metadata.modified());
            let age = modified.ok().and_then(|time| time.elapsed().ok());
            if age > Some(ABANDONED_AFTER) && !self.is_alive(&file.file_name().to_string_lossy()) {
                // Another process may have removed it first.
                let _ = fs::remove_file(file.path());
            }
        }
        Ok(())
    }
}

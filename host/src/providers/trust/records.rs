//! A private folder of versioned JSON records, in which approvals and installed plugins are stored.
//! Each record is a file of its own that is replaced whole, so a reader never sees half of one, and
//! two writers never lose each other's.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::atomic;

/// The version of the format, which every record states.
const VERSION: u64 = 1;

/// A folder with one file, `ID.json`, for each record. It is created on the first write.
pub struct Records {
    pub folder: PathBuf,
}

impl Records {
    pub fn path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.json"))
    }

    /// Reads the record with this id, or returns None if there is none. Fails if it is malformed or
    /// has another version.
    pub fn read<T: DeserializeOwned>(&self, id: &str) -> anyhow::Result<Option<T>> {
        let path = self.path(id);
        let read = || {
            let bytes = match fs::read(&path) {
                Err(error) if is_absent(&error) => return Ok(None),
                read => read?,
            };
            let record: Value = serde_json::from_slice(&bytes)?;
            let version = &record["version"];
            ensure!(
                *version == VERSION,
                "its version is {version}, and this brainstorm reads {VERSION}"
            );
            Ok(Some(serde_json::from_value(record)?))
        };
        read().with_context(|| format!("Can't read {}", path.display()))
    }

    /// Returns the ids of all records, sorted. A folder that can't be read has none.
    pub fn ids(&self) -> Vec<String> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut ids: Vec<_> = files
            .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned()))
            .collect();
        ids.sort();
        ids
    }

    /// Writes `record` with the format's version, in place of any record with this id.
    pub fn write(&self, id: &str, record: &impl Serialize) -> anyhow::Result<()> {
        #[derive(Serialize)]
        struct Versioned<T> {
            version: u64,
            #[serde(flatten)]
            record: T,
        }
        let json = serde_json::to_vec_pretty(&Versioned { version: VERSION, record })?;
        self.write_file(self.path(id), &json)
    }

    /// Replaces the file at `path` atomically. `path` must be in this folder, which is created if
    /// need be.
    pub fn write_file(&self, path: PathBuf, bytes: &[u8]) -> anyhow::Result<()> {
        let written = self.create().and_then(|()| atomic::write(&path, bytes));
        written.with_context(|| format!("Can't write {}", path.display()))
    }

    /// Removes the record with this id, and returns whether there was one.
    pub fn remove(&self, id: &str) -> anyhow::Result<bool> {
        match fs::remove_file(self.path(id)) {
            Ok(()) => Ok(true),
            Err(error) if is_absent(&error) => Ok(false),
            Err(error) => Err(error).context(format!("Can't remove {}", self.path(id).display())),
        }
    }

    /// Waits for the folder's lock, which is held until the returned file is dropped. Take it for a
    /// change that spans several files, to keep out other processes that make such a change.
    pub fn lock(&self) -> anyhow::Result<File> {
        let lock = || {
            self.create()?;
            let mut options = File::options();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            let file = options.create(true).write(true).open(self.folder.join(".lock"))?;
            file.lock().map(|()| file)
        };
        lock().with_context(|| format!("Can't write to {}", self.folder.display()))
    }

    /// Creates the folder, for this user only, unless it exists.
    fn create(&self) -> std::io::Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder)
    }
}

/// Returns true if `error` means that there is no such file.
fn is_absent(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

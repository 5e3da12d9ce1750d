//! Replaces a file atomically, so that a reader, or a process started after a crash, sees either
//! the old contents or the new. This module knows nothing of what the files hold.

use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// Atomically creates or replaces the file at `path`. Only its owner can read the new file.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_through(NamedTempFile::new_in(path.parent().unwrap_or(path))?, path, bytes)
}

/// Writes `bytes` to `draft`, syncs it to disk and renames it to `path`.
///
/// `draft` must be an empty temporary file in the same folder as `path`. It is removed on failure.
pub fn write_through(mut draft: NamedTempFile, path: &Path, bytes: &[u8]) -> io::Result<()> {
    draft.as_file_mut().write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

//! Loads the two sides of a changed file, from git or from the disk, with a fingerprint of each.

use anyhow::Context;
use brainstorm_core::text::long_digest;
use cap_std::fs::Dir;
use sha2::{Digest, Sha256};

use super::listing::{DiffEntry, EntrySide};
use crate::admit::Contents;
use crate::blobs::{Blob, BlobBatch};
use crate::slashed;

/// One side of a changed file.
pub struct LoadedSide {
    pub contents: Contents,
    /// Identifies the contents. For a file that was read whole it is a hash, which is the same
    /// whether the bytes come from git or from the disk.
    pub fingerprint: String,
}

impl LoadedSide {
    pub fn absent() -> Self {
        Self { contents: Contents::Absent, fingerprint: String::new() }
    }

    /// Loads one side of the file at `path`. It takes the next blob of `batch` if git holds the
    /// side, and otherwise reads below `dir`. A `side` of None is absent. Fails if the clone lacks
    /// the blob.
    pub fn new(
        side: Option<&EntrySide>,
        path: &str,
        batch: &mut BlobBatch,
        dir: &Dir,
    ) -> anyhow::Result<Self> {
        let Some(side) = side else { return Ok(Self::absent()) };
        let id = side.id.clone().unwrap_or_default();
        if side.is_submodule() {
            return Ok(Self { contents: Contents::Submodule, fingerprint: id });
        }

        let blob = if side.blob().is_some() {
            Some(batch.next()?.with_context(|| format!("git lacks the contents of {path}"))?)
        } else if side.is_link() {
            // As in git, a link's contents are its target's name, and the target is never opened.
            dir.read_link_contents(path)
                .ok()
                .map(|target| Blob::from_bytes(slashed(&target).into()))
        } else {
            Blob::on_disk(dir, path)
        };

        // A file that was not read whole is identified by its id, or else by its size and time.
        let fingerprint = match &blob {
            Some(blob) if blob.is_whole() => sha256(&blob.bytes),
            _ if side.id.is_some() => id,
            _ => format!(
                "{:?}",
                dir.symlink_metadata(path)
                    .ok()
                    .map(|metadata| (metadata.len(), metadata.modified().ok()))
            ),
        };
        Ok(Self {
            contents: blob.map_or(Contents::Unreadable, |blob| blob.contents(path)),
            fingerprint,
        })
    }

    /// Converts this on-disk text from CRLF to LF, as git would on adding it, and updates the
    /// fingerprint. Does nothing if the `old` side is stored with CRLF.
    pub fn convert(&mut self, old: &Self) {
        if let Contents::Text(text) = &mut self.contents
            && !old.contents.text().contains("\r\n")
        {
            text.use_line_feeds();
            let is_same = self.contents == old.contents;
            self.fingerprint = if is_same {
                old.fingerprint.clone()
            } else {
                sha256(self.contents.exact().as_bytes())
            };
        }
    }
}

/// Returns whether a file on disk was only touched: its contents, path and mode are as before.
pub fn is_unchanged(entry: &DiffEntry, old: &LoadedSide, new: &LoadedSide) -> bool {
    let header = entry.header();
    entry.is_on_disk()
        && new.contents != Contents::Submodule
        && old.fingerprint == new.fingerprint
        && (header.old_path, header.old_mode) == (header.new_path, header.new_mode)
}

/// Returns a hash of both sides' paths, modes and contents, by which a re-review recognizes a file
/// that it has read. See [`brainstorm_core::change::ChangedFile::version`].
pub fn version(entry: &DiffEntry, old: &LoadedSide, new: &LoadedSide) -> String {
    let header = entry.header();
    long_digest(&[
        &header.old_path,
        &header.new_path,
        header.old_mode.as_deref().unwrap_or_default(),
        header.new_mode.as_deref().unwrap_or_default(),
        &old.fingerprint,
        &new.fingerprint,
    ])
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

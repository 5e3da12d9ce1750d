//! Loads the two sides of a changed file.

use std::fmt::Write;

use anyhow::Context;
use brainstorm_core::text::long_digest;
use cap_std::fs::Dir;
use sha2::{Digest, Sha256};

use super::listing::{Entry, Side};
use crate::admit::Contents;
use crate::blobs::{Batch, Blob};
use crate::slashed;

/// One side of a changed file.
pub struct Loaded {
    pub contents: Contents,
    /// It is the same for the same bytes, whether they come from git or from the disk.
    pub fingerprint: String,
}

impl Loaded {
    pub fn absent() -> Self {
        Self { contents: Contents::Absent, fingerprint: String::new() }
    }

    /// Takes the next blob of `batch` if git holds this side.
    pub fn new(
        side: Option<&Side>,
        path: &str,
        batch: &mut Batch,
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
            dir.read_link_contents(path).ok().map(|target| Blob::of(slashed(&target).into()))
        } else {
            Blob::on_disk(dir, path)
        };
        let fingerprint = match &blob {
            Some(blob) if blob.is_whole() => sha256(&blob.bytes),
            _ if side.id.is_some() => id,
            _ => format!(
                "{:?}",
                dir.symlink_metadata(path).ok().map(|it| (it.len(), it.modified().ok()))
            ),
        };
        Ok(Self {
            contents: blob.map_or(Contents::Unreadable, |blob| blob.contents(path)),
            fingerprint,
        })
    }

    /// Does to a file from the disk what git would on adding it, where `old` is stored that way.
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

/// Whether the file was only touched.
pub fn is_unchanged(entry: &Entry, old: &Loaded, new: &Loaded) -> bool {
    let header = entry.header();
    entry.is_on_disk()
        && new.contents != Contents::Submodule
        && old.fingerprint == new.fingerprint
        && (header.old_path, header.old_mode) == (header.new_path, header.new_mode)
}

/// See [`brainstorm_core::change::ChangedFile::version`].
pub fn version(entry: &Entry, old: &Loaded, new: &Loaded) -> String {
    let header = entry.header();
    let modes =
        [&header.old_mode, &header.new_mode].map(|mode| mode.as_deref().unwrap_or_default());
    long_digest(&[
        &header.old_path,
        &header.new_path,
        modes[0],
        modes[1],
        &old.fingerprint,
        &new.fingerprint,
    ])
}

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().fold(String::new(), |mut hex, byte| {
        _ = write!(hex, "{byte:02x}");
        hex
    })
}

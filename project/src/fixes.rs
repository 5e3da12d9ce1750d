//! Applies findings' fixes to the working tree, or writes them as a patch. This module calls no
//! model and runs no git command.
//!
//! A fix comes from a model, or from a file that anyone may have written, so nothing in it is
//! trusted.

#[cfg(test)]
mod tests;
mod text_file;

use std::collections::BTreeMap;
use std::fmt;
use std::io::Write;
use std::path::{Component, Path};

use anyhow::Context;
use brainstorm_core::flow::review::EditLocation;
use brainstorm_core::parse::finding::Edit;
use cap_std::fs::{Dir, OpenOptions};

use self::text_file::EditableFile;
use crate::blobs::Blob;
use crate::workspace::display_path;

/// A set of fixes that apply to the files on disk and don't overlap. Nothing is written until
/// [`Self::write`].
pub struct Fixes {
    /// The project's top folder.
    dir: Dir,
    /// Every file that a fix has been checked against, by path.
    files: BTreeMap<String, EditedFile>,
}

/// A file as it was read, with the edits accepted for it.
struct EditedFile {
    original: EditableFile,
    /// Each edit at the line that it has in `original`, with the id of its finding.
    edits: Vec<(Edit, String)>,
}

/// Why a fix is not applied.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FixRefusal {
    AlreadyApplied,
    /// The edit is too large, or holds masked or invisible text.
    Unwritable,
    /// The file no longer has the lines that the model saw. This and the next variants hold the
    /// file's path.
    Stale(String),
    OutsideProject(String),
    NotRegular(String),
    ReadOnly(String),
    UnknownEncoding(String),
    /// The fix overlaps an accepted one. `other` is the id of that fix's finding.
    Overlaps {
        file: String,
        other: String,
    },
}

impl fmt::Display for FixRefusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AlreadyApplied => f.write_str("it is applied already"),
            Self::Unwritable => f.write_str("it is too large, or holds masked or invisible text"),
            Self::Stale(file) => {
                write!(f, "it is stale: {file} no longer has the lines that the model saw")
            }
            Self::OutsideProject(file) => write!(f, "{file} is outside the project's files"),
            Self::NotRegular(file) => {
                write!(f, "{file} is missing, too large, or reached through a link")
            }
            Self::ReadOnly(file) => write!(f, "{file} is read-only"),
            Self::UnknownEncoding(file) => {
                write!(f, "the new lines can't be written in the encoding of {file}")
            }
            Self::Overlaps { file, other } => {
                write!(f, "it overlaps the fix for {other} in {file}")
            }
        }
    }
}

impl Fixes {
    /// Starts an empty set of fixes, whose paths are relative to `top`.
    pub fn new(top: &Path) -> anyhow::Result<Self> {
        let dir = Dir::open_ambient_dir(top, cap_std::ambient_authority());
        let dir = dir.with_context(|| format!("Cannot open {}", display_path(top)))?;
        Ok(Self { dir, files: BTreeMap::new() })
    }

    /// Accepts all the edits of the finding `id`, or refuses them all. Returns them with the line
    /// numbers that they have in the files now.
    pub fn add(&mut self, id: &str, fix: &[Edit]) -> Result<Vec<Edit>, FixRefusal> {
        let placed = self.check(fix)?;
        for edit in &placed {
            let file = self.files.get_mut(&edit.file).expect("`check` has read it");
            file.edits.push((edit.clone(), id.to_owned()));
        }
        Ok(placed)
    }

    /// Checks that a fix could be added, without adding it. Returns its edits with the line numbers
    /// that they have in the files now. A fix that is only partly applied already is stale.
    pub fn check(&mut self, fix: &[Edit]) -> Result<Vec<Edit>, FixRefusal> {
        let mut placed: Vec<Edit> = Vec::new();
        let mut applied = None;
        for edit in fix {
            if !edit.is_writable() {
                return Err(FixRefusal::Unwritable);
            }
            let name = edit.file.clone();
            let file = self.read(&name)?;
            let edit = match edit.locate(file.original.text()) {
                EditLocation::At(line) => Edit { line, ..edit.clone() },
                EditLocation::Stale => return Err(FixRefusal::Stale(name)),
                EditLocation::Applied => {
                    applied = Some(name);
                    continue;
                }
            };

            if let Some((_, other)) = file.edits.iter().find(|(other, _)| other.overlaps(&edit)) {
                return Err(FixRefusal::Overlaps { file: name, other: other.clone() });
            }
            if placed.iter().any(|other| other.overlaps(&edit)) {
                return Err(FixRefusal::Stale(name));
            }
            if !file.original.can_encode(&edit) {
                return Err(FixRefusal::UnknownEncoding(name));
            }
            placed.push(edit);
        }

        match applied {
            None => Ok(placed),
            Some(_) if placed.is_empty() => Err(FixRefusal::AlreadyApplied),
            Some(file) => Err(FixRefusal::Stale(file)),
        }
    }

    /// Returns the file at `path`, reading it on first use. Refuses one that is outside the
    /// project, is not a regular file within the size limit, or is read-only.
    fn read(&mut self, path: &str) -> Result<&EditedFile, FixRefusal> {
        if !self.files.contains_key(path) {
            if !is_in_project(path) {
                return Err(FixRefusal::OutsideProject(path.into()));
            }
            let blob = Blob::on_disk(&self.dir, path).filter(Blob::is_whole);
            let blob = blob.ok_or_else(|| FixRefusal::NotRegular(path.into()))?;
            if self.dir.metadata(path).is_ok_and(|metadata| metadata.permissions().readonly()) {
                return Err(FixRefusal::ReadOnly(path.into()));
            }
            let edited = EditedFile { original: EditableFile::new(blob.bytes), edits: Vec::new() };
            self.files.insert(path.into(), edited);
        }
        Ok(&self.files[path])
    }

    /// Returns the path, the old bytes and the new bytes of each file that has an edit.
    fn edited(&self) -> impl Iterator<Item = (&String, &[u8], Vec<u8>)> {
        let edited = self.files.iter().filter(|(_, file)| !file.edits.is_empty());
        edited.map(|(path, EditedFile { original, edits })| {
            (path, original.bytes(), original.with_edits(edits.iter().map(|(edit, _)| edit)))
        })
    }

    /// Returns all the fixes as one diff that `git apply` takes at the top of the project.
    pub fn patch(&self) -> Vec<u8> {
        let mut patch = Vec::new();
        for (path, old, new) in self.edited() {
            let mut options = diffy::DiffOptions::new();
            options
                .set_original_filename(format!("a/{path}"))
                .set_modified_filename(format!("b/{path}"));
            let formatter = diffy::PatchFormatter::new().suppress_blank_empty(false);
            // Writing to memory can't fail.
            _ = formatter.write_patch_into(&options.create_patch_bytes(old, &new), &mut patch);
        }
        patch
    }

    /// Writes the fixes to disk. Every new file is written in full before any replaces an old one.
    /// Fails without changing anything if a file has been edited since it was read.
    pub fn write(&self) -> anyhow::Result<()> {
        let mut pending_files = Vec::new();
        for (path, old, new) in self.edited() {
            let is_as_read = Blob::on_disk(&self.dir, path).is_some_and(|now| now.bytes == old);
            anyhow::ensure!(is_as_read, "{path} has just been edited, so no fix was applied.");
            let pending = PendingFile::new(&self.dir, path, &new);
            pending_files.push(
                pending.with_context(|| format!("Cannot write {path}, so no fix was applied"))?,
            );
        }

        for PendingFile { dir, name, path } in &pending_files {
            dir.rename(name, dir, path).with_context(|| format!("Cannot replace {path}"))?;
        }
        Ok(())
    }
}

/// Returns whether `path` is a plain relative path that stays out of `.git`. That folder has
/// several names on file systems that ignore case or trailing dots, or have short names.
fn is_in_project(path: &str) -> bool {
    let is_git_folder = |name: &str| {
        let name = name.split(':').next().unwrap_or(name).trim_end_matches(['.', ' ']);
        name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case("git~1")
    };
    Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
        // With two spellings of one file, one fix would overwrite another.
        && !path.split(['/', '\\']).any(|name| is_git_folder(name) || ["", "."].contains(&name))
}

/// A temporary file with the new bytes of the file at `path`. It is removed on drop, unless it has
/// been renamed into place.
struct PendingFile<'a> {
    dir: &'a Dir,
    /// The temporary file's own path.
    name: String,
    path: &'a str,
}

impl<'a> PendingFile<'a> {
    /// Writes `bytes` to a new file in the same folder as `path` and with its permissions, and
    /// syncs it.
    fn new(dir: &'a Dir, path: &'a str, bytes: &[u8]) -> std::io::Result<Self> {
        let folder = path.rsplit_once('/').map_or(".", |(folder, _)| folder);
        let name = format!("{folder}/.brainstorm-fix-{:016x}", fastrand::u64(..));
        let mut file = dir.open_with(&name, OpenOptions::new().write(true).create_new(true))?;
        let pending = Self { dir, name, path };
        file.set_permissions(dir.metadata(path)?.permissions())?;
        file.write_all(bytes)?;
        file.sync_all()?;
        Ok(pending)
    }
}

impl Drop for PendingFile<'_> {
    fn drop(&mut self) {
        _ = self.dir.remove_file(&self.name);
    }
}

//! Makes the copy of a project that an agent CLI works in. A sandbox can't mask a file or leave one
//! out of a folder, so a CLI never gets the project itself. This module knows nothing of the CLIs
//! themselves, and starts none.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use brainstorm_core::change::Reason;
use brainstorm_core::limits::{self, MIB};
use brainstorm_core::text::some_of;
use cap_std::fs::Metadata;
use tempfile::TempDir;

use crate::admit::{self, Asked, Placeholders};
use crate::blobs::{Blob, FILE_BYTES};
use crate::screen::Screen;
use crate::{Project, slashed};

const MOST_BYTES: usize = 1024 * MIB;
/// How many files of each kind the note names. Every call in the project repeats it, so it is
/// short.
const FILES_NAMED: usize = 5;

/// A temporary folder with the project's admitted files. It is removed when this is dropped.
pub struct ProjectCopy {
    pub folder: TempDir,
    /// The files in the copy.
    pub files: Vec<PathBuf>,
    /// The files and folders of the project that are not in the copy.
    pub left_out: Vec<PathBuf>,
    /// The secrets that were replaced in the copy, with which an edited file can be restored.
    pub placeholders: Placeholders,
    /// A note for the user on what was left out or masked. None if that is only ignored and
    /// unreadable files, such as build output and symlinks.
    pub note: Option<String>,
}

/// The paths for the note on what a CLI is not shown of a project.
#[derive(Default)]
struct Withheld {
    left_out: Vec<String>,
    binary: Vec<String>,
    masked: Vec<String>,
}

impl Project {
    /// Copies the project's files to a temporary folder, with a placeholder for each secret. Files
    /// that are excluded, ignored, private, binary or too large are left out, though images and
    /// PDFs are copied. Fails if the copy would be over 1 GiB.
    pub fn copy(&self) -> anyhow::Result<ProjectCopy> {
        let located = self.locate(&self.path)?;
        let mut screen = Screen::new(self);
        let mut entries = screen.list(&located, None)?;
        for (path, reason) in entries.iter_mut().filter(|(_, reason)| reason.is_none()) {
            *reason = screen.by_name(&located.root, path, Asked::ByName)?;
        }

        // Most binary and all very large files will be left out, so they must not cause a refusal.
        let allowed = entries.iter().filter(|(_, reason)| reason.is_none());
        let allowed = allowed.filter(|(path, _)| !admit::has_binary_name(&slashed(path)));
        let sizes =
            allowed.filter_map(|(path, _)| Some(located.dir.symlink_metadata(path).ok()?.len()));
        check_copy_size("The project", sizes.filter(|size| *size <= FILE_BYTES as u64))?;

        let mut written = 0;
        let mut copy = ProjectCopy::empty()?;
        let mut withheld = Withheld::default();
        for (path, reason) in entries {
            let name = path.strip_prefix(&located.relative)?.to_owned();
            let blob = match reason {
                Some(reason) => Err(reason),
                None => path
                    .to_str()
                    .and_then(|path| Blob::on_disk(&located.dir, path))
                    .ok_or(Reason::Unreadable),
            };
            let admitted = match blob {
                Ok(blob) => admit::for_copy(&slashed(&name), blob, &mut copy.placeholders),
                Err(reason) => Err(reason),
            };

            match admitted {
                Ok((bytes, was_masked)) => {
                    written += bytes.len() as u64;
                    check_copy_size("The project", [written])?;
                    if was_masked {
                        withheld.masked.push(slashed(&name));
                    }
                    write(&copy.path().join(&name), &bytes, &located.dir.metadata(&path)?)
                        .with_context(|| format!("Can't copy `{}`", name.display()))?;
                    copy.files.push(name);
                }
                Err(reason) => {
                    match reason {
                        // Nobody expects build output or links in the copy.
                        Reason::Ignored | Reason::Unreadable => {}
                        Reason::Binary => withheld.binary.push(slashed(&name)),
                        _ => withheld.left_out.push(slashed(&name)),
                    }
                    copy.left_out.push(name);
                }
            }
        }
        copy.note = withheld.note();
        Ok(copy)
    }
}

impl ProjectCopy {
    /// Creates an empty copy, in a folder that on Unix only the user can open.
    fn empty() -> anyhow::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("brainstorm-copy-").tempdir();
        Ok(Self {
            folder: folder.context("Cannot make a temporary folder. Check TMPDIR")?,
            files: Vec::new(),
            left_out: Vec::new(),
            placeholders: Placeholders::new(),
            note: None,
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Withheld {
    /// Returns the note for the user, or None if nothing was withheld.
    fn note(&self) -> Option<String> {
        let kinds = [
            ("Left out as private or too large", &self.left_out),
            ("Left out as binary", &self.binary),
            ("Key-shaped strings were masked in", &self.masked),
        ];
        let kinds = kinds.into_iter().filter(|(_, paths)| !paths.is_empty());
        let sentences: String = kinds
            .map(|(kind, paths)| format!(" {kind}: {}.", some_of(paths, FILES_NAMED)))
            .collect();
        (!sentences.is_empty()).then(|| format!("A CLI got a copy of the project.{sentences}"))
    }
}

/// Fails if files of these `sizes` are too large to be copied together. `subject` names them in the
/// error.
pub fn check_copy_size(subject: &str, sizes: impl IntoIterator<Item = u64>) -> anyhow::Result<()> {
    let total = sizes.into_iter().fold(0, u64::saturating_add);
    let bytes = usize::try_from(total).unwrap_or(usize::MAX);
    ensure!(
        bytes <= MOST_BYTES,
        "{subject} holds {}, and the limit for a scratch copy is {}. Give a smaller folder as `cwd`.",
        limits::size(bytes),
        limits::size(MOST_BYTES)
    );
    Ok(())
}

/// Writes a file and its parent folders. The file gets the permissions of `source`, since the CLI
/// may run it or move it.
fn write(path: &Path, bytes: &[u8], source: &Metadata) -> std::io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut file = fs::File::create(path)?;
    file.write_all(bytes)?;
    file.set_permissions(source.permissions().into_std(&file)?)
}

//! The copy of a project that an agent CLI works in. A sandbox can't mask a file or leave one out
//! of a folder, so a CLI never gets the project itself.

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
/// Every call in the project repeats the note, so it is kept short.
const FILES_NAMED: usize = 5;

/// It holds the admitted files, and is removed when it is dropped.
pub struct ProjectCopy {
    pub folder: TempDir,
    /// The files in the copy.
    pub files: Vec<PathBuf>,
    /// The files and folders of the project that are not in it.
    pub left_out: Vec<PathBuf>,
    /// What stands in the copy for each secret.
    pub placeholders: Placeholders,
    /// What was left out or masked. None if that is only build output and links.
    pub note: Option<String>,
}

/// What a CLI is not shown of a project.
#[derive(Default)]
struct Withheld {
    left_out: Vec<String>,
    binary: Vec<String>,
    masked: Vec<String>,
}

impl Project {
    pub fn copy(&self) -> anyhow::Result<ProjectCopy> {
        let at = self.locate(&self.path)?;
        let mut screen = Screen::new(self);
        let mut entries = screen.list(&at, None)?;
        for (path, reason) in entries.iter_mut().filter(|(_, reason)| reason.is_none()) {
            *reason = screen.by_name(&at.root, path, Asked::ByName)?;
        }
        // Most binary and all very large files will be left out, so they must not cause a refusal.
        let open = entries.iter().filter(|(_, reason)| reason.is_none());
        let open = open.filter(|(path, _)| !admit::has_binary_name(&slashed(path)));
        let sizes = open.filter_map(|(path, _)| Some(at.dir.symlink_metadata(path).ok()?.len()));
        check_copy_size("The project", sizes.filter(|size| *size <= FILE_BYTES as u64))?;

        let mut written = 0;
        let mut copy = ProjectCopy::empty()?;
        let mut withheld = Withheld::default();
        for (path, reason) in entries {
            let name = path.strip_prefix(&at.relative)?.to_owned();
            let read = || Blob::on_disk(&at.dir, path.to_str()?);
            let admitted = match reason.map_or_else(|| read().ok_or(Reason::Unreadable), Err) {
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
                    write(&copy.path().join(&name), &bytes, &at.dir.metadata(&path)?)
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

/// Refuses files that are too large to be copied together. `subject` names them in the error.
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

/// The new file gets the permissions of `source`, since the CLI may run it or move it.
fn write(path: &Path, bytes: &[u8], source: &Metadata) -> std::io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut file = fs::File::create(path)?;
    file.write_all(bytes)?;
    file.set_permissions(source.permissions().into_std(&file)?)
}

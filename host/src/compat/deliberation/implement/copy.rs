//! Gives a CLI a scratch copy of the project, checks what it changed there, and applies that to the
//! real project. Everything here does blocking I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use brainstorm_project::admit::{Placeholders, Policy};
use brainstorm_project::{Project, ProjectCopy, check_copy_size, is_executable, list, slashed};
use cap_std::ambient_authority;
use cap_std::fs::Dir;
use sha2::{Digest, Sha256};

use super::{AppliedFile, FileChangeKind, Implementation, ProtectedPaths, RefusedFile};
use crate::{app, limits};

/// The largest refused file that is searched for a moved secret. A larger one is build output.
const LARGEST_SEARCHED: u64 = limits::MIB as u64;

/// A copy of a project for a CLI to edit. Secrets in it are replaced by placeholders.
pub struct ScratchCopy {
    project: Dir,
    copy: Dir,
    /// The state of each copied file before the CLI ran.
    original: BTreeMap<PathBuf, FileState>,
    /// The copy's folder, with the files that were left out and the placeholders.
    admitted: ProjectCopy,
    protected: ProtectedPaths,
    policy: Policy,
}

/// What is at one path, in a form that can be compared.
#[derive(Debug, PartialEq, Eq)]
enum FileState {
    /// No file is there. A folder may be.
    Absent,
    File {
        sha256: [u8; 32],
        is_executable: bool,
    },
    /// A symlink, a path that leads through one, or a special file.
    Special,
}

impl ScratchCopy {
    /// Copies `project`, and notes the state of each copied file.
    pub fn new(project: &Project, mut protected: ProtectedPaths) -> anyhow::Result<Self> {
        let admitted = project.copy()?;
        protected.follow_links(admitted.files.iter().chain(&admitted.left_out));
        let copy = Dir::open_ambient_dir(admitted.path(), ambient_authority())?;
        let mut original = BTreeMap::new();
        for path in &admitted.files {
            original.insert(path.clone(), file_state(&copy, path, &admitted.placeholders)?);
        }
        let policy = project.policy()?;
        let project = Dir::open_ambient_dir(project.path(), ambient_authority())?;
        Ok(Self { project, copy, original, admitted, protected, policy })
    }

    pub fn path(&self) -> &Path {
        self.admitted.path()
    }

    /// Returns a note on which private files were left out of the copy, or masked in it.
    pub fn note(&self) -> Option<String> {
        self.admitted.note.clone()
    }

    /// Applies the CLI's changes to the project, and reports which files were changed or refused.
    /// If they can't be applied in full, the copy stays on disk, so that no work is lost.
    pub fn apply(mut self) -> Implementation {
        let mut report = Implementation::default();
        let applied = self.apply_all(&mut report);
        if let Err(error) = applied {
            self.admitted.folder.disable_cleanup(true);
            let error = format!("{error:#}");
            let copy = self.path().display();
            let error = error.trim_end_matches('.');
            report.not_applied = Some(format!("{error}. The CLI's work is kept in {copy}."));
        }
        report
    }

    /// Writes each change to the project and adds it to `report`. It stops at the first error.
    fn apply_all(&self, report: &mut Implementation) -> anyhow::Result<()> {
        for (change, path) in self.changes(&mut report.refused_files)? {
            let name = slashed(&path);
            self.apply_one(change, &path).with_context(|| format!("Can't write `{name}`"))?;
            report.changed_files.push(AppliedFile { path: name, change });
        }
        Ok(())
    }

    /// Returns the paths to compare with the project: those that were copied, and those that are in
    /// the copy now. A `.git` and new paths that git ignores are added to `refused` instead.
    fn paths_to_compare(
        &self,
        refused: &mut Vec<RefusedFile>,
    ) -> anyhow::Result<BTreeSet<PathBuf>> {
        let mut refuse =
            |path: &Path, reason| refused.push(RefusedFile { path: slashed(path), reason });
        // The listing never enters `.git`.
        if self.copy.symlink_metadata(".git").is_ok() {
            refuse(Path::new(".git"), "It belongs to git.");
        }

        let mut paths: BTreeSet<_> = self.original.keys().cloned().collect();
        for (path, why_skipped) in list(&self.copy, Path::new(""), None)? {
            if why_skipped.is_none() {
                paths.insert(path);
                continue;
            }
            let next_known = paths.range(path.clone()..).next();
            let holds_known_path = next_known.is_some_and(|known| known.starts_with(&path));
            if !holds_known_path {
                refuse(&path, self.protected.reason(&path).unwrap_or("It is ignored by git."));
            }
        }
        Ok(paths)
    }

    /// Returns the changes in the copy that may be applied, and adds the others to `refused`.
    /// Deletions sort first, since a file may have given way to a folder.
    ///
    /// Fails if the copy has grown too large, if a changed file was also changed in the project, or
    /// if a secret would be misplaced or lost.
    fn changes(
        &self,
        refused: &mut Vec<RefusedFile>,
    ) -> anyhow::Result<BTreeSet<(FileChangeKind, PathBuf)>> {
        let paths = self.paths_to_compare(refused)?;
        let sizes = paths.iter().filter_map(|path| self.copy.symlink_metadata(path).ok());
        check_copy_size("The changed copy", sizes.map(|metadata| metadata.len()))?;

        let mut refuse =
            |path: &Path, reason| refused.push(RefusedFile { path: slashed(path), reason });
        let placeholders = &self.admitted.placeholders;
        let mut changes = BTreeSet::new();
        let mut conflicts = Vec::new();
        for path in paths {
            let before = self.original.get(&path).unwrap_or(&FileState::Absent);
            let after = file_state(&self.copy, &path, placeholders)?;
            if *before == after {
                continue;
            }
            let change = match (before, after) {
                (_, FileState::Special) => None,
                (FileState::Absent, _) => Some(FileChangeKind::Added),
                (_, FileState::Absent) => Some(FileChangeKind::Deleted),
                _ => Some(FileChangeKind::Modified),
            };

            let in_project = file_state(&self.project, &path, placeholders)?;
            match (self.protected.reason(&path), change, in_project) {
                (Some(reason), ..) => refuse(&path, reason),
                (_, None, _) | (.., FileState::Special) => {
                    refuse(&path, "It is a link or a special file, or lies behind a link.");
                }
                _ if self.policy.withholds(&slashed(&path)).is_some() => {
                    refuse(&path, "It is excluded.");
                }
                _ if self.admitted.left_out.iter().any(|left_out| path.starts_with(left_out)) => {
                    refuse(&path, "The project's own version was kept from the CLI.");
                }
                (_, Some(change), in_project) if in_project == *before => {
                    self.check_secrets(change, &path)?;
                    changes.insert((change, path));
                }
                _ => conflicts.push(slashed(&path)),
            }
        }
        ensure!(
            conflicts.is_empty(),
            "Nothing was applied, since these files of the project are not as the CLI saw them: {}",
            conflicts.join(", ")
        );
        self.check_no_secret_is_lost(&changes, refused)?;
        Ok(changes)
    }

    /// Fails if a secret that `changes` remove from a file has been moved into a refused one, such
    /// as `.env`. That file is not applied, so the secret would be lost.
    fn check_no_secret_is_lost(
        &self,
        changes: &BTreeSet<(FileChangeKind, PathBuf)>,
        refused: &[RefusedFile],
    ) -> anyhow::Result<()> {
        let mut changed = Vec::new();
        for (change, path) in changes {
            let edited = if *change == FileChangeKind::Deleted {
                Vec::new()
            } else {
                self.copy.read(path)?
            };
            changed.push((slashed(path), edited));
        }
        let placeholders = &self.admitted.placeholders;
        let removed = placeholders.removed_from(&changed);
        if removed.is_empty() {
            return Ok(());
        }

        let mut paths: Vec<_> = refused.iter().map(|file| PathBuf::from(&file.path)).collect();
        while let Some(path) = paths.pop() {
            let Ok(metadata) = self.copy.symlink_metadata(&path) else { continue };
            if metadata.is_dir() {
                let entries = self.copy.read_dir(&path)?.flatten();
                paths.extend(entries.map(|entry| path.join(entry.file_name())));
            } else if metadata.is_file() && metadata.len() <= LARGEST_SEARCHED {
                ensure!(
                    placeholders.numbers_in(&self.copy.read(&path)?).is_disjoint(&removed),
                    "Nothing was applied, since a secret would be lost. It is moved into `{}`, \
                     which a CLI may not write",
                    slashed(&path)
                );
            }
        }
        Ok(())
    }

    /// Fails if the placeholders in an added or modified file can't safely be turned back into
    /// their secrets.
    fn check_secrets(&self, change: FileChangeKind, path: &Path) -> anyhow::Result<()> {
        let (edited, original) = match change {
            FileChangeKind::Deleted => return Ok(()),
            FileChangeKind::Added => (self.copy.read(path)?, Vec::new()),
            FileChangeKind::Modified => (self.copy.read(path)?, self.project.read(path)?),
        };
        let checked = self.admitted.placeholders.check(&edited, &original);
        checked.with_context(|| format!("Nothing was applied, because of `{}`", slashed(path)))
    }

    /// Applies one change to the project. A written file gets its secrets back in place of their
    /// placeholders.
    fn apply_one(&self, change: FileChangeKind, path: &Path) -> io::Result<()> {
        if change == FileChangeKind::Deleted {
            self.project.remove_file(path)?;
            // A parent folder is removed only if the CLI removed it, and it is now empty here too.
            for folder in path.ancestors().skip(1).take_while(|folder| !self.copy.is_dir(folder)) {
                let _ = self.project.remove_dir(folder);
            }
            return Ok(());
        }

        self.project.create_dir_all(path.parent().unwrap_or(Path::new("")))?;
        // The file is written under another name and renamed, so a kill leaves no half-written
        // file.
        let draft = path.with_file_name(format!(".brainstorm-{}", app::new_id()));
        let write = || {
            let mut file = self.project.create(&draft)?;
            #[cfg(unix)]
            file.set_permissions(permissions(
                &self.copy.metadata(path)?,
                self.project.metadata(path).ok(),
            ))?;
            file.write_all(&self.admitted.placeholders.restore(self.copy.read(path)?))?;
            drop(file);
            self.project.rename(&draft, &self.project, path)
        };
        write().inspect_err(|_| drop(self.project.remove_file(&draft)))
    }
}

/// Returns the permissions for a file that is written to the project. The CLI decides whether it is
/// executable. Otherwise an `existing` file keeps its permissions, and a new one has no set-id bits
/// and is not writable by everyone.
#[cfg(unix)]
fn permissions(
    in_copy: &cap_std::fs::Metadata,
    existing: Option<cap_std::fs::Metadata>,
) -> cap_std::fs::Permissions {
    use cap_std::fs::{MetadataExt, PermissionsExt};

    let mode = match existing.filter(|existing| existing.is_file()) {
        Some(existing) if is_executable(&existing) == is_executable(in_copy) => {
            existing.mode() & 0o777
        }
        Some(existing) => existing.mode() & 0o666 | in_copy.mode() & 0o111,
        None => in_copy.mode() & 0o775,
    };
    PermissionsExt::from_mode(mode)
}

/// Returns what is at `path` in `dir`. A file is hashed with its secrets in place of their
/// placeholders, so that the copy and the project can be compared.
fn file_state(dir: &Dir, path: &Path, placeholders: &Placeholders) -> io::Result<FileState> {
    let is_symlink = |ancestor: &Path| {
        dir.symlink_metadata(ancestor).is_ok_and(|metadata| metadata.is_symlink())
    };
    if path.ancestors().any(is_symlink) {
        return Ok(FileState::Special);
    }
    let metadata = match dir.symlink_metadata(path) {
        Ok(metadata) if metadata.is_file() => metadata,
        Ok(metadata) if !metadata.is_dir() => return Ok(FileState::Special),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(error),
        _ => return Ok(FileState::Absent),
    };
    let sha256 = Sha256::digest(placeholders.restore(dir.read(path)?)).into();
    Ok(FileState::File { sha256, is_executable: is_executable(&metadata) })
}

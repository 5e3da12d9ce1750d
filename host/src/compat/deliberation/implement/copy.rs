//! The way back for what a CLI changed in its copy of a project. Everything here blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use brainstorm_project::admit::{Placeholders, Policy};
use brainstorm_project::{Project, ProjectCopy, check_copy_size, is_executable, list, slashed};
use cap_std::ambient_authority;
use cap_std::fs::Dir;
use sha2::{Digest, Sha256};

use super::{Change, Changed, Implementation, Protected, Refused};
use crate::{app, limits};

/// A larger file among the refused ones is build output, and no place that a secret is moved to.
const LARGEST_SEARCHED: u64 = limits::MIB as u64;

pub struct ScratchCopy {
    project: Dir,
    copy: Dir,
    /// Each copied file as it was.
    original: BTreeMap<PathBuf, State>,
    admitted: ProjectCopy,
    protected: Protected,
    policy: Policy,
}

#[derive(Debug, PartialEq, Eq)]
enum State {
    /// No file is there. A folder may be.
    Absent,
    File {
        sha256: [u8; 32],
        is_executable: bool,
    },
    /// A link, a path that leads through one, or a special file.
    Special,
}

impl ScratchCopy {
    pub fn of(project: &Project, mut protected: Protected) -> anyhow::Result<Self> {
        let admitted = project.copy()?;
        protected.follow_links(admitted.files.iter().chain(&admitted.left_out));
        let copy = Dir::open_ambient_dir(admitted.path(), ambient_authority())?;
        let mut original = BTreeMap::new();
        for path in &admitted.files {
            original.insert(path.clone(), state(&copy, path, &admitted.placeholders)?);
        }
        let policy = project.policy()?;
        let project = Dir::open_ambient_dir(project.path(), ambient_authority())?;
        Ok(Self { project, copy, original, admitted, protected, policy })
    }

    pub fn path(&self) -> &Path {
        self.admitted.path()
    }

    /// Which private files were left out of the copy, or masked in it.
    pub fn note(&self) -> Option<String> {
        self.admitted.note.clone()
    }

    /// If the change can't be applied in full, the copy is kept, so that no work is lost.
    pub fn apply(mut self) -> Implementation {
        let mut report = Implementation::default();
        let applied = self.changes(&mut report.refused_files).and_then(|changes| {
            changes.into_iter().try_for_each(|(change, path)| {
                let name = slashed(&path);
                self.carry_over(change, &path).with_context(|| format!("Can't write `{name}`"))?;
                report.changed_files.push(Changed { path: name, change });
                Ok(())
            })
        });
        if let Err(error) = applied {
            self.admitted.folder.disable_cleanup(true);
            let (error, copy) = (format!("{error:#}"), self.path().display());
            let error = error.trim_end_matches('.');
            report.not_applied = Some(format!("{error}. The CLI's work is kept in {copy}."));
        }
        report
    }

    /// Deletions come first, since a file may have given way to a folder.
    fn changes(&self, refused: &mut Vec<Refused>) -> anyhow::Result<BTreeSet<(Change, PathBuf)>> {
        let mut refuse =
            |path: &Path, reason| refused.push(Refused { path: slashed(path), reason });
        // The listing never enters `.git`.
        if self.copy.symlink_metadata(".git").is_ok() {
            refuse(Path::new(".git"), "It belongs to git.");
        }
        let mut paths: BTreeSet<_> = self.original.keys().cloned().collect();
        for (path, remark) in list(&self.copy, Path::new(""), None)? {
            if remark.is_none() {
                paths.insert(path);
            } else if !paths.range(path.clone()..).next().is_some_and(|it| it.starts_with(&path)) {
                refuse(&path, self.protected.reason(&path).unwrap_or("It is ignored by git."));
            }
        }
        let sizes = paths.iter().filter_map(|path| self.copy.symlink_metadata(path).ok());
        check_copy_size("The changed copy", sizes.map(|metadata| metadata.len()))?;

        let placeholders = &self.admitted.placeholders;
        let mut changes = BTreeSet::new();
        let mut conflicts = Vec::new();
        for path in paths {
            let before = self.original.get(&path).unwrap_or(&State::Absent);
            let change = match (before, state(&self.copy, &path, placeholders)?) {
                (before, after) if *before == after => continue,
                (_, State::Special) => None,
                (State::Absent, _) => Some(Change::Added),
                (_, State::Absent) => Some(Change::Deleted),
                _ => Some(Change::Modified),
            };
            let now = state(&self.project, &path, placeholders)?;
            match (self.protected.reason(&path), change, now) {
                (Some(reason), ..) => refuse(&path, reason),
                (_, None, _) | (.., State::Special) => {
                    refuse(&path, "It is a link or a special file, or lies behind a link.");
                }
                _ if self.policy.withholds(&slashed(&path)).is_some() => {
                    refuse(&path, "It is excluded.");
                }
                _ if self.admitted.left_out.iter().any(|it| path.starts_with(it)) => {
                    refuse(&path, "The project's own version was kept from the CLI.");
                }
                (_, Some(change), now) if now == *before => {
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
        self.check_none_is_lost(&changes, refused)?;
        Ok(changes)
    }

    /// A secret that leaves a file may have gone into one that is refused, such as `.env`.
    fn check_none_is_lost(
        &self,
        changes: &BTreeSet<(Change, PathBuf)>,
        refused: &[Refused],
    ) -> anyhow::Result<()> {
        let mut changed = Vec::new();
        for (change, path) in changes {
            let edited =
                if *change == Change::Deleted { Vec::new() } else { self.copy.read(path)? };
            changed.push((slashed(path), edited));
        }
        let placeholders = &self.admitted.placeholders;
        let removed = placeholders.removed_from(&changed);
        if removed.is_empty() {
            return Ok(());
        }
        let mut paths: Vec<_> = refused.iter().map(|it| PathBuf::from(&it.path)).collect();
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

    fn check_secrets(&self, change: Change, path: &Path) -> anyhow::Result<()> {
        let (edited, original) = match change {
            Change::Deleted => return Ok(()),
            Change::Added => (self.copy.read(path)?, Vec::new()),
            Change::Modified => (self.copy.read(path)?, self.project.read(path)?),
        };
        let checked = self.admitted.placeholders.check(&edited, &original);
        checked.with_context(|| format!("Nothing was applied, because of `{}`", slashed(path)))
    }

    fn carry_over(&self, change: Change, path: &Path) -> io::Result<()> {
        if change == Change::Deleted {
            self.project.remove_file(path)?;
            // Only a folder that the CLI removed, and that is now empty here too.
            for folder in path.ancestors().skip(1).take_while(|it| !self.copy.is_dir(it)) {
                let _ = self.project.remove_dir(folder);
            }
            return Ok(());
        }
        self.project.create_dir_all(path.parent().unwrap_or(Path::new("")))?;
        // Through a rename, so that a kill leaves no half-written file.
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

/// The CLI decides whether a file is executable. Otherwise a file that the project has keeps its
/// `own` permissions, and a new one has no set-id bits and is not writable by everyone.
#[cfg(unix)]
fn permissions(
    in_copy: &cap_std::fs::Metadata,
    own: Option<cap_std::fs::Metadata>,
) -> cap_std::fs::Permissions {
    use cap_std::fs::{MetadataExt, PermissionsExt};

    let mode = match own.filter(|own| own.is_file()) {
        Some(own) if is_executable(&own) == is_executable(in_copy) => own.mode() & 0o777,
        Some(own) => own.mode() & 0o666 | in_copy.mode() & 0o111,
        None => in_copy.mode() & 0o775,
    };
    PermissionsExt::from_mode(mode)
}

/// A file is compared as it would be with its secrets in place.
fn state(dir: &Dir, path: &Path, placeholders: &Placeholders) -> io::Result<State> {
    if path.ancestors().any(|it| dir.symlink_metadata(it).is_ok_and(|it| it.is_symlink())) {
        return Ok(State::Special);
    }
    let metadata = match dir.symlink_metadata(path) {
        Ok(metadata) if metadata.is_file() => metadata,
        Ok(metadata) if !metadata.is_dir() => return Ok(State::Special),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(error),
        _ => return Ok(State::Absent),
    };
    let sha256 = Sha256::digest(placeholders.restore(dir.read(path)?)).into();
    Ok(State::File { sha256, is_executable: is_executable(&metadata) })
}

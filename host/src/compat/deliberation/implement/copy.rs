//! A scratch copy of a project, and the way back for what changed in it. Everything here blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::{Change, Changed, Implementation, Protected, Refused};
use crate::{app, limits};
use brainstorm_project::admit::Policy;
use brainstorm_project::{Project, list, slashed};

const MOST_BYTES: usize = 1024 * limits::MIB;

pub struct ScratchCopy {
    project: Dir,
    copy: Dir,
    /// Each copied file as it was.
    original: BTreeMap<PathBuf, State>,
    folder: TempDir,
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
    /// Copies the regular files that git would track, less those that may not be sent.
    pub fn of(project: &Project, mut protected: Protected) -> anyhow::Result<Self> {
        let policy = project.policy()?.below(project.path());
        let project = Dir::open_ambient_dir(project.path(), ambient_authority())?;
        let listed = list(&project, Path::new(""), None)?;
        protected.follow_links(listed.iter().map(|(path, _)| path));
        let mut paths: Vec<_> =
            listed.into_iter().filter(|it| it.1.is_none()).map(|it| it.0).collect();
        paths.retain(|path| {
            policy.withholds(&slashed(path)).is_none()
                && project.symlink_metadata(path).is_ok_and(|metadata| metadata.is_file())
        });
        check_size(&project, &paths, "The project")?;

        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("brainstorm-copy-").tempdir()?;
        let copy = Dir::open_ambient_dir(folder.path(), ambient_authority())?;
        let mut original = BTreeMap::new();
        for path in paths {
            let copied = create_parent(&copy, &path)
                .and_then(|()| project.copy(&path, &copy, &path))
                .and_then(|_| state(&copy, &path));
            let copied = copied.with_context(|| format!("Can't copy `{}`", path.display()))?;
            original.insert(path, copied);
        }
        Ok(Self { project, copy, original, folder, protected, policy })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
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
            self.folder.disable_cleanup(true);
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
        check_size(&self.copy, &paths, "The changed copy")?;

        let (mut changes, mut conflicts) = (BTreeSet::new(), Vec::new());
        for path in paths {
            let before = self.original.get(&path).unwrap_or(&State::Absent);
            let change = match (before, state(&self.copy, &path)?) {
                (before, after) if *before == after => continue,
                (_, State::Special) => None,
                (State::Absent, _) => Some(Change::Added),
                (_, State::Absent) => Some(Change::Deleted),
                _ => Some(Change::Modified),
            };
            let withheld = self.policy.withholds(&slashed(&path)).map(|_| "It is excluded.");
            match (self.protected.reason(&path).or(withheld), change, state(&self.project, &path)?)
            {
                (Some(reason), ..) => refuse(&path, reason),
                (_, None, _) | (.., State::Special) => {
                    refuse(&path, "It is a link or a special file, or lies behind a link.");
                }
                (_, Some(change), now) if now == *before => drop(changes.insert((change, path))),
                _ => conflicts.push(slashed(&path)),
            }
        }
        ensure!(
            conflicts.is_empty(),
            "Nothing was applied, since these files of the project are not as the CLI saw them: {}",
            conflicts.join(", ")
        );
        Ok(changes)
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
        create_parent(&self.project, path)?;
        // Through a rename, so that a kill leaves no half-written file.
        let draft = path.with_file_name(format!(".brainstorm-{}", app::new_id()));
        let written = self.copy.copy(path, &self.project, &draft).and_then(|_| {
            #[cfg(unix)]
            self.project.set_permissions(&draft, ordinary(&self.project.metadata(&draft)?))?;
            self.project.rename(&draft, &self.project, path)
        });
        written.inspect_err(|_| drop(self.project.remove_file(&draft)))
    }
}

fn state(dir: &Dir, path: &Path) -> io::Result<State> {
    if path.ancestors().any(|it| dir.symlink_metadata(it).is_ok_and(|it| it.is_symlink())) {
        return Ok(State::Special);
    }
    let metadata = match dir.symlink_metadata(path) {
        Ok(metadata) if metadata.is_file() => metadata,
        Ok(metadata) if !metadata.is_dir() => return Ok(State::Special),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(error),
        _ => return Ok(State::Absent),
    };
    let (mut file, mut hash) = (BufReader::new(dir.open(path)?), Sha256::new());
    while !file.fill_buf()?.is_empty() {
        hash.update(file.buffer());
        file.consume(file.buffer().len());
    }
    Ok(State::File { sha256: hash.finalize().into(), is_executable: is_executable(&metadata) })
}

fn check_size<'a>(
    dir: &Dir,
    paths: impl IntoIterator<Item = &'a PathBuf>,
    subject: &str,
) -> anyhow::Result<()> {
    let sizes = paths.into_iter().filter_map(|path| dir.symlink_metadata(path).ok());
    let bytes = sizes.fold(0_usize, |sum, metadata| sum.saturating_add(metadata.len() as usize));
    ensure!(
        bytes <= MOST_BYTES,
        "{subject} holds {}, and the limit for a scratch copy is {}. Give a smaller folder as `cwd`.",
        limits::size(bytes),
        limits::size(MOST_BYTES)
    );
    Ok(())
}

fn create_parent(dir: &Dir, path: &Path) -> io::Result<()> {
    dir.create_dir_all(path.parent().unwrap_or(Path::new("")))
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata) -> bool {
    cap_std::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &Metadata) -> bool {
    false
}

/// Without the set-id bits, and not writable by everyone.
#[cfg(unix)]
fn ordinary(metadata: &Metadata) -> cap_std::fs::Permissions {
    cap_std::fs::PermissionsExt::from_mode(cap_std::fs::MetadataExt::mode(metadata) & 0o775)
}

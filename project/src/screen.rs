//! Decides which files on disk may be opened, from their names and from what git says of them.
//! Named files, folders, globs and the copy that a CLI reads all pass through here. A file's
//! contents are judged later, by [`crate::admit`].

use std::collections::HashMap;
use std::collections::hash_map::Entry as Slot;
use std::path::{Path, PathBuf};

use brainstorm_core::change::Reason;

use crate::admit::{Asked, Marks, Policy};
use crate::walk::{self, GlobFilter, WalkEntry};
use crate::workspace::LocatedPath;
use crate::{Project, kept_back, repository_top, repository_tops, slashed};

/// Applies a project's exclusions and git's ignore rules and filters to paths on disk.
pub(crate) struct Screen<'a> {
    project: &'a Project,
    /// A cache of policies, keyed by the folders whose config files they come from.
    policies: HashMap<Vec<PathBuf>, Policy>,
}

impl<'a> Screen<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, policies: HashMap::new() }
    }

    /// Lists the entries below a folder that match `filter`, each with a reason if it is ignored,
    /// filtered or unreadable. The caller must still check each name with [`Self::by_name`].
    pub fn list(
        &self,
        located: &LocatedPath,
        filter: Option<&GlobFilter>,
    ) -> anyhow::Result<Vec<WalkEntry>> {
        let mut entries = walk::list(&located.dir, &located.relative, filter)?;
        let is_ignored =
            !self.project.is_typed && is_ignored_outside_git(located, &located.relative);

        let undecided = entries.iter().filter(|(_, reason)| reason.is_none());
        let undecided: Vec<_> = undecided.map(|(path, _)| located.root.join(path)).collect();
        let chosen =
            if self.project.is_typed { vec![located.full_path()] } else { self.opened_folders() };
        let kept_back = kept_back::by_git(&undecided, &chosen)?;

        for (path, reason) in &mut entries {
            let by_git = kept_back.get(&located.root.join(&path)).copied();
            let is_link =
                located.dir.symlink_metadata(&path).is_ok_and(|metadata| metadata.is_symlink());
            let is_ignored = is_ignored || is_link && is_ignored_outside_git(located, path);
            *reason = reason.or(by_git).or(is_ignored.then_some(Reason::Ignored));
        }
        Ok(entries)
    }

    /// Returns why git's rules withhold each of these files, which the caller named one by one. The
    /// keys are full paths, and a file that may be read has no entry.
    ///
    /// A user who types the path of an ignored file means it. A model that calls a tool may have
    /// been talked into naming one, so it gets none.
    pub fn screen_named_files(
        &self,
        files: &[&LocatedPath],
    ) -> anyhow::Result<HashMap<PathBuf, Reason>> {
        let paths: Vec<_> = files.iter().map(|file| file.full_path()).collect();
        let mut kept_back = kept_back::by_git(&paths, &self.opened_folders())?;
        if self.project.is_typed {
            kept_back.retain(|_, reason| *reason != Reason::Ignored);
            return Ok(kept_back);
        }
        for file in files.iter().filter(|file| is_ignored_outside_git(file, &file.relative)) {
            kept_back.entry(file.full_path()).or_insert(Reason::Ignored);
        }
        Ok(kept_back)
    }

    /// Returns the folders that the user works in, whose files are readable even if another
    /// repository ignores the folder, as it may a worktree. They are the roots and the top of the
    /// project's repository. For a tool's `cwd`, the top counts only if it is a worktree, or the
    /// tool could open any ignored clone.
    fn opened_folders(&self) -> Vec<PathBuf> {
        let top = repository_top(&self.project.path);
        let opened = top.filter(|top| self.project.is_typed || top.join(".git").is_file());
        self.project.roots.iter().cloned().chain(opened.map(Path::to_path_buf)).collect()
    }

    /// Returns why the name of `path`, which is relative to `root`, keeps it from being sent, or
    /// None if it does not. The exclusions of the file's repository and of every root that holds it
    /// apply. Fails if those can't be loaded.
    pub fn by_name(
        &mut self,
        root: &Path,
        path: &Path,
        asked: Asked,
    ) -> anyhow::Result<Option<Reason>> {
        let full = root.join(path);
        let top = full.parent().and_then(repository_top).unwrap_or(root);
        let roots = self.project.roots.iter().filter(|root| full.starts_with(root));
        let folders: Vec<_> = [root, top].into_iter().chain(roots.map(PathBuf::as_path)).collect();

        let policy = match self.policies.entry(folders.iter().map(|folder| folder.into()).collect())
        {
            Slot::Occupied(known) => known.into_mut(),
            Slot::Vacant(slot) => {
                let mut patterns = Vec::new();
                for folder in folders {
                    patterns.extend(self.project.exclusions(folder)?);
                }
                slot.insert(Policy::new(&[], &patterns)?.relative_to(root))
            }
        };
        Ok(policy.screen_name(&slashed(path), Marks::default(), asked))
    }
}

/// Returns whether `path` is outside any repository and a `.gitignore` ignores it, by its own name
/// or by the one that its symlinks lead to. A `.gitignore` counts even where git can't be asked.
fn is_ignored_outside_git(located: &LocatedPath, path: &Path) -> bool {
    let is_ignored = |path: &Path| walk::is_ignored(&located.dir, path);
    !repository_tops(&located.root.join(path)).any(kept_back::has_git)
        && (is_ignored(path) || located.dir.canonicalize(path).is_ok_and(|real| is_ignored(&real)))
}

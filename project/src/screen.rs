//! Decides which files on disk may be opened, from their names and from what git says of them.
//! Named files, folders, globs and the copy that a CLI reads all pass through here.

use std::collections::HashMap;
use std::collections::hash_map::Entry as Slot;
use std::path::{Path, PathBuf};

use brainstorm_core::change::Reason;

use crate::admit::{Asked, Marks, Policy};
use crate::walk::{self, Entry, Filter};
use crate::workspace::Located;
use crate::{Project, kept_back, repository_top, repository_tops, slashed};

pub(crate) struct Screen<'a> {
    project: &'a Project,
    /// The policies that have been needed, by the folders whose config files count for them.
    policies: HashMap<Vec<PathBuf>, Policy>,
}

impl<'a> Screen<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, policies: HashMap::new() }
    }

    /// The entries below a folder, each with the reason if git keeps it back.
    pub fn list(&self, at: &Located, filter: Option<&Filter>) -> anyhow::Result<Vec<Entry>> {
        let mut entries = walk::list(&at.dir, &at.relative, filter)?;
        let is_ignored = !self.project.is_typed && is_ignored_outside_git(at, &at.relative);
        let open = entries.iter().filter(|(_, reason)| reason.is_none());
        let open: Vec<_> = open.map(|(path, _)| at.root.join(path)).collect();
        let chosen =
            if self.project.is_typed { vec![at.full_path()] } else { self.opened_folders() };
        let kept_back = kept_back::by_git(&open, &chosen)?;
        for (path, reason) in &mut entries {
            let by_git = kept_back.get(&at.root.join(&path)).copied();
            let is_link = at.dir.symlink_metadata(&path).is_ok_and(|it| it.is_symlink());
            let is_ignored = is_ignored || is_link && is_ignored_outside_git(at, path);
            *reason = reason.or(by_git).or(is_ignored.then_some(Reason::Ignored));
        }
        Ok(entries)
    }

    /// Why git keeps back each of these files, which the caller named one by one.
    ///
    /// A user who types the path of an ignored file means it. A model that calls a tool may have
    /// been talked into naming one, so it gets none.
    pub fn named(&self, files: &[&Located]) -> anyhow::Result<HashMap<PathBuf, Reason>> {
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

    /// The folders that the user works in. Another repository may ignore one, as it does a worktree.
    /// A tool's `cwd` counts only if it is a worktree, or it could open any ignored clone.
    fn opened_folders(&self) -> Vec<PathBuf> {
        let top = repository_top(&self.project.path);
        let opened = top.filter(|top| self.project.is_typed || top.join(".git").is_file());
        self.project.roots.iter().cloned().chain(opened.map(Path::to_path_buf)).collect()
    }

    /// Why the name of `path`, which starts at `root`, keeps it from being sent.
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
        let policy = match self.policies.entry(folders.iter().map(|it| it.into()).collect()) {
            Slot::Occupied(known) => known.into_mut(),
            Slot::Vacant(slot) => {
                let mut patterns = Vec::new();
                for folder in folders {
                    patterns.extend(self.project.exclusions(folder)?);
                }
                slot.insert(Policy::new(&[], &patterns)?.below(root))
            }
        };
        Ok(policy.screen_name(&slashed(path), Marks::default(), asked))
    }
}

/// A `.gitignore` also counts in a folder that is no repository, where git can't be asked. `path`
/// is ignored for its own name, or for the one that its links lead to.
fn is_ignored_outside_git(at: &Located, path: &Path) -> bool {
    let is_ignored = |path: &Path| walk::is_ignored(&at.dir, path);
    !repository_tops(&at.root.join(path)).any(kept_back::has_git)
        && (is_ignored(path) || at.dir.canonicalize(path).is_ok_and(|real| is_ignored(&real)))
}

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
    /// The policy for each pair of a root and the top of a repository that has been met.
    policies: HashMap<(PathBuf, PathBuf), Policy>,
}

impl<'a> Screen<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, policies: HashMap::new() }
    }

    /// The entries below a folder, each with the reason if git keeps it back.
    pub fn list(&self, at: &Located, filter: Option<&Filter>) -> anyhow::Result<Vec<Entry>> {
        let mut entries = walk::list(&at.dir, &at.relative, filter)?;
        let is_ignored = !self.project.is_typed && is_ignored_outside_git(at);
        let open = entries.iter().filter(|(_, reason)| reason.is_none());
        let open: Vec<_> = open.map(|(path, _)| at.root.join(path)).collect();
        let chosen =
            if self.project.is_typed { vec![at.full_path()] } else { self.opened_folders() };
        let kept_back = kept_back::by_git(&open, &chosen)?;
        for (path, reason) in &mut entries {
            let by_git = kept_back.get(&at.root.join(&path)).copied();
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
        // Git LFS is no cipher, and the file on disk is the real one.
        kept_back.retain(|_, reason| *reason != Reason::LargeFileStorage);
        if self.project.is_typed {
            kept_back.retain(|_, reason| *reason != Reason::Ignored);
            return Ok(kept_back);
        }
        for file in files.iter().filter(|file| is_ignored_outside_git(file)) {
            kept_back.entry(file.full_path()).or_insert(Reason::Ignored);
        }
        Ok(kept_back)
    }

    /// The folders that the user works in. Another repository may ignore one, as it does a worktree.
    fn opened_folders(&self) -> Vec<PathBuf> {
        let top = repository_top(&self.project.path).map(Path::to_path_buf);
        self.project.roots.iter().cloned().chain(top).collect()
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
        let policy = match self.policies.entry((root.to_owned(), top.to_owned())) {
            Slot::Occupied(known) => known.into_mut(),
            Slot::Vacant(slot) => {
                slot.insert(Policy::new(&[], &self.project.exclusions(top)?)?.below(root))
            }
        };
        Ok(policy.screen_name(&slashed(path), Marks::default(), asked))
    }
}

/// A `.gitignore` also counts in a folder that is no repository, where git can't be asked.
fn is_ignored_outside_git(at: &Located) -> bool {
    !repository_tops(&at.full_path()).any(kept_back::has_git)
        && walk::is_ignored(&at.dir, &at.relative)
}

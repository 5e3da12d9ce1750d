//! Lists the files below a folder without leaving the root, and applies `.gitignore` files as git
//! would. It runs no git command, so it also works outside a repository.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use brainstorm_core::change::Reason;
use brainstorm_core::limits::MIB;
use brainstorm_core::text::decode;
use cap_std::fs::Dir;
use globset::GlobMatcher;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::slashed;

const MOST_ENTRIES: usize = 200_000;
const IGNORE_FILE_BYTES: usize = MIB;
/// Folders that count as ignored, whatever `.gitignore` says.
const DEPENDENCY_FOLDERS: &[&str] = &["node_modules", ".venv", "__pycache__"];

/// Picks files by their path below the folder where the walk starts.
pub struct GlobFilter {
    pub glob: GlobMatcher,
    /// How many levels the glob can reach.
    pub depth: usize,
}

/// A path below the root, with the reason if it is not to be read.
pub type WalkEntry = (PathBuf, Option<Reason>);

/// The state of one depth-first walk.
struct Walk<'a> {
    root: &'a Dir,
    start: &'a Path,
    filter: Option<&'a GlobFilter>,
    /// The `.gitignore` rules of each folder from the root down to the current one.
    ignores: Vec<Gitignore>,
    /// How many entries have been seen, which is limited.
    visited: usize,
    found: Vec<WalkEntry>,
}

/// Returns the files below `start` in name order, with paths from `root`. An ignored or unreadable
/// folder is one entry with its reason. `.git` is left out, and linked folders are not entered.
/// Fails if there are too many entries.
pub fn list(
    root: &Dir,
    start: &Path,
    filter: Option<&GlobFilter>,
) -> anyhow::Result<Vec<WalkEntry>> {
    let mut ignores: Vec<_> =
        start.ancestors().skip(1).map(|folder| gitignore(root, folder)).collect();
    ignores.reverse();
    let mut walk = Walk { root, start, filter, ignores, visited: 0, found: Vec::new() };
    walk.enter(start, 1)?;
    Ok(walk.found)
}

/// Returns whether a `.gitignore` at or below `root` ignores `path`, or a folder that holds it.
pub fn is_ignored(root: &Dir, path: &Path) -> bool {
    let mut ignores = Vec::new();
    let mut reached = PathBuf::new();
    for name in path.components() {
        ignores.push(gitignore(root, &reached));
        reached.push(name);
        if is_ignored_by(&ignores, &reached, root.is_dir(&reached)) {
            return true;
        }
    }
    false
}

/// Returns whether `ignores` ignore `path`. The last of them is that of the deepest folder, and
/// outranks the others.
fn is_ignored_by(ignores: &[Gitignore], path: &Path, is_folder: bool) -> bool {
    let mut matches = ignores.iter().rev().map(|rules| rules.matched(path, is_folder));
    matches.find(|matched| !matched.is_none()).is_some_and(|matched| matched.is_ignore())
}

impl Walk<'_> {
    /// Adds the entries of `folder` and its subfolders to `self.found`. `depth` is 1 for the folder
    /// where the walk starts.
    fn enter(&mut self, folder: &Path, depth: usize) -> anyhow::Result<()> {
        let Ok(entries) = self.root.read_dir(Path::new(".").join(folder)) else {
            self.found.push((folder.to_path_buf(), Some(Reason::Unreadable)));
            return Ok(());
        };
        let mut entries: Vec<_> = entries
            .flatten()
            .map(|entry| (entry.file_name(), entry.file_type().is_ok_and(|kind| kind.is_dir())))
            .collect();
        entries.sort();
        self.visited += entries.len();
        ensure!(
            self.visited <= MOST_ENTRIES,
            "There are more than {MOST_ENTRIES} files to search. Name a smaller folder."
        );

        self.ignores.push(gitignore(self.root, folder));
        for (name, is_folder) in entries {
            let path = folder.join(&name);
            if name == ".git" || !self.wants(&path, is_folder, depth) {
                continue;
            }
            let is_dependency = is_folder && DEPENDENCY_FOLDERS.iter().any(|known| name == *known);
            if is_dependency || is_ignored_by(&self.ignores, &path, is_folder) {
                self.found.push((path, Some(Reason::Ignored)));
            } else if is_folder {
                self.enter(&path, depth + 1)?;
            } else {
                self.found.push((path, None));
            }
        }
        self.ignores.pop();
        Ok(())
    }

    /// Returns whether the filter matches a file, or could match something inside a folder. With no
    /// filter, everything is wanted.
    fn wants(&self, path: &Path, is_folder: bool, depth: usize) -> bool {
        let Some(filter) = self.filter else { return true };
        if is_folder {
            return depth < filter.depth;
        }
        filter.glob.is_match(slashed(path.strip_prefix(self.start).unwrap_or(path)))
    }
}

/// Reads the rules of the `.gitignore` in `folder`. There are none if it is missing or can't be
/// read.
fn gitignore(root: &Dir, folder: &Path) -> Gitignore {
    let path = folder.join(".gitignore");
    let mut bytes = Vec::new();
    if root.is_file(&path)
        && let Ok(file) = root.open(&path)
    {
        // Like git, go on with the rules that can be read.
        file.take(IGNORE_FILE_BYTES as u64).read_to_end(&mut bytes).ok();
    }

    let mut rules = GitignoreBuilder::new(folder);
    for line in decode(&bytes).lines() {
        rules.add_line(None, line).ok();
    }
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}

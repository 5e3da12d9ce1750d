//! Lists the files below a folder, as git would see them, without leaving the root.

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
const DEPENDENCY_FOLDERS: &[&str] = &["node_modules", ".venv", "__pycache__"];

/// Picks files by their path below the folder where the walk starts.
pub struct Filter {
    pub glob: GlobMatcher,
    /// How many levels the glob can reach.
    pub depth: usize,
}

/// A path below the root, with the reason if it is not to be read.
pub type Entry = (PathBuf, Option<Reason>);

struct Walk<'a> {
    root: &'a Dir,
    start: &'a Path,
    filter: Option<&'a Filter>,
    ignores: Vec<Gitignore>,
    visited: usize,
    found: Vec<Entry>,
}

/// The entries below `start`, in name order. Linked folders are not entered.
pub fn list(root: &Dir, start: &Path, filter: Option<&Filter>) -> anyhow::Result<Vec<Entry>> {
    let mut ignores: Vec<_> = start.ancestors().skip(1).map(|up| gitignore(root, up)).collect();
    ignores.reverse();
    let mut walk = Walk { root, start, filter, ignores, visited: 0, found: Vec::new() };
    walk.enter(start, 1)?;
    Ok(walk.found)
}

/// Whether a `.gitignore` below the root ignores `path`, or a folder that holds it.
pub fn is_ignored(root: &Dir, path: &Path) -> bool {
    let mut ignores = Vec::new();
    let mut reached = PathBuf::new();
    path.components().any(|name| {
        ignores.push(gitignore(root, &reached));
        reached.push(name);
        is_ignored_by(&ignores, &reached, root.is_dir(&reached))
    })
}

/// The last of `ignores` is that of the deepest folder, and outranks the others.
fn is_ignored_by(ignores: &[Gitignore], path: &Path, is_folder: bool) -> bool {
    let mut rulings = ignores.iter().rev().map(|rules| rules.matched(path, is_folder));
    rulings.find(|ruling| !ruling.is_none()).is_some_and(|ruling| ruling.is_ignore())
}

impl Walk<'_> {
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

    fn wants(&self, path: &Path, is_folder: bool, depth: usize) -> bool {
        self.filter.is_none_or(|filter| match is_folder {
            true => depth < filter.depth,
            false => filter.glob.is_match(slashed(path.strip_prefix(self.start).unwrap_or(path))),
        })
    }
}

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

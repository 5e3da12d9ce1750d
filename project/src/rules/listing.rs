//! Resolves paths and symlinks against the list of a revision's files, without touching the disk.

use std::collections::{BTreeMap, HashSet};

use brainstorm_core::change::Reason;

use super::unsent::UnsentReason;

/// A path that passes more links than this is taken for a loop.
const MOST_LINKS: usize = 16;

/// What a revision has at a path.
pub enum Node {
    File,
    /// A symbolic link, with its target as written.
    Link(String),
    /// A file or link that models may not know of.
    Withheld(Reason),
}

/// Every file and symlink of a revision, by path. Folders have no entry of their own.
pub struct PathIndex(pub BTreeMap<String, Node>);

impl PathIndex {
    /// Returns the path of the regular file that `path` leads to, or why there is none to send.
    pub fn file(&self, path: &str) -> Result<String, UnsentReason> {
        let real = self.resolve(path)?;
        if self.0.contains_key(&real) {
            return Ok(real);
        }

        let own_path = self.resolve(folder_of(path)).map(|folder| joined(&folder, name_of(path)));
        let is_link = own_path.is_ok_and(|own_path| self.0.contains_key(&own_path));
        Err(if is_link { UnsentReason::BrokenLink } else { UnsentReason::Missing })
    }

    /// Returns whether `path` leads to a folder with something in it.
    pub fn is_folder(&self, path: &str) -> bool {
        self.resolve(path).is_ok_and(|real| self.inside(&real).next().is_some())
    }

    /// Returns the paths below `folder` that have this `ending`, in linked folders too. A link that
    /// can't be followed is among them, since it may stand for a folder of rules.
    pub fn below(&self, folder: &str, ending: &str) -> Vec<String> {
        let mut found = Vec::new();
        let mut entered = HashSet::new();
        let mut waiting = vec![folder.to_owned()];
        while let Some(folder) = waiting.pop() {
            let Ok(real) = self.resolve(&folder) else {
                found.push(folder);
                continue;
            };
            if !entered.insert(real.clone()) {
                continue;
            }

            for (rest, node) in self.inside(&real) {
                let path = joined(&folder, rest);
                if path.ends_with(ending) {
                    found.push(path);
                } else if matches!(node, Node::Link(_)) {
                    waiting.push(path);
                }
            }
        }
        found
    }

    /// Returns everything in a folder at any depth, by its path from that folder.
    fn inside(&self, folder: &str) -> impl Iterator<Item = (&str, &Node)> {
        let prefix = format!("{folder}/");
        let from_there = self.0.range(prefix.clone()..);
        from_there.map_while(move |(path, node)| Some((path.strip_prefix(&prefix)?, node)))
    }

    /// Returns `path` with its dots and symlinks resolved. Nothing need exist there. Fails if it
    /// leaves the repository, passes a withheld path or loops.
    fn resolve(&self, path: &str) -> Result<String, UnsentReason> {
        let mut real = String::new();
        // The names still to walk, as a stack with the next one last.
        let mut ahead = Vec::from_iter(path.rsplit('/'));
        let mut links = 0;
        while let Some(name) = ahead.pop() {
            match name {
                "" | "." => continue,
                ".." if real.is_empty() => return Err(UnsentReason::Outside),
                ".." => real.truncate(folder_of(&real).len()),
                _ => real = joined(&real, name),
            }
            match self.0.get(&real) {
                Some(Node::Withheld(reason)) => return Err(UnsentReason::Policy(*reason)),
                Some(Node::Link(target)) if is_absolute(target) => {
                    return Err(UnsentReason::Outside);
                }
                Some(Node::Link(_)) if links == MOST_LINKS => return Err(UnsentReason::BrokenLink),
                Some(Node::Link(target)) => {
                    links += 1;
                    real.truncate(folder_of(&real).len());
                    ahead.extend(target.rsplit('/'));
                }
                Some(Node::File) | None => {}
            }
        }
        Ok(real)
    }
}

/// Returns whether `path` starts at the root, the home folder or a drive.
pub fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || path.starts_with("~/") || matches!(path.get(1..3), Some(":/" | ":\\"))
}

/// Joins two parts of a path with a slash. An empty `folder` is the top.
pub fn joined(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// Returns the folder of `path`, which is empty at the top.
pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

fn name_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

//! Resolves a path and records each symlink on the way. The sandbox needs those to recreate them,
//! and to notice one that a CLI could have planted.

use std::path::{Component, Path, PathBuf};

/// The number of symlinks that Linux follows before it reports a loop.
pub const MAX_LINKS: usize = 40;

/// Where a path leads, and through which symlinks.
pub struct SymlinkChain {
    /// The path with every symlink resolved.
    pub real: PathBuf,
    /// Each symlink that was followed, by the real path of the symlink itself.
    pub links: Vec<PathBuf>,
}

/// Resolves `path`. Returns None if it doesn't exist, or if its symlinks form a loop.
pub fn route(path: &Path) -> Option<SymlinkChain> {
    let mut route = SymlinkChain { real: PathBuf::new(), links: Vec::new() };
    route.walk(&std::path::absolute(path).ok()?)?;
    Some(route)
}

impl SymlinkChain {
    /// Follows `path` from `self.real`, one component at a time, and leaves `self.real` at its end.
    /// Returns None if a component is missing or there are too many symlinks.
    fn walk(&mut self, path: &Path) -> Option<()> {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = self.real.pop(),
                Component::Prefix(_) | Component::RootDir => self.real.push(component),
                Component::Normal(name) => self.enter(&self.real.join(name))?,
            }
        }
        Some(())
    }

    /// Moves `self.real` to `entry`. If that is a symlink, this records it and follows its target
    /// instead. Returns None if the entry is missing or there are too many symlinks.
    fn enter(&mut self, entry: &Path) -> Option<()> {
        if !entry.symlink_metadata().ok()?.is_symlink() {
            self.real = entry.to_owned();
            return Some(());
        }
        if self.links.len() == MAX_LINKS {
            return None;
        }
        self.links.push(entry.to_owned());
        self.walk(&entry.read_link().ok()?)
    }
}

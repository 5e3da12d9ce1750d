//! Symbolic links on the way to a file.

use std::path::{Component, Path, PathBuf};

/// As many as Linux follows before it reports a loop.
pub const MOST_LINKS: usize = 40;

/// Where a path leads, and how.
pub struct Route {
    /// The path with no link left in it.
    pub real: PathBuf,
    /// Each link that was followed, by the real path of the link itself.
    pub links: Vec<PathBuf>,
}

/// None if the path leads nowhere.
pub fn route(path: &Path) -> Option<Route> {
    let mut route = Route { real: PathBuf::new(), links: Vec::new() };
    route.walk(&std::path::absolute(path).ok()?)?;
    Some(route)
}

impl Route {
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

    fn enter(&mut self, entry: &Path) -> Option<()> {
        if !entry.symlink_metadata().ok()?.is_symlink() {
            self.real = entry.to_owned();
            return Some(());
        }
        if self.links.len() == MOST_LINKS {
            return None;
        }
        self.links.push(entry.to_owned());
        self.walk(&entry.read_link().ok()?)
    }
}

//! What a CLI may read: the system, its own program and login, and what its provider names.

mod installation;
mod links;
mod logins;
mod private;
mod scripts;
mod system;
#[cfg(all(test, target_os = "linux"))]
mod tests;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

pub use private::Private;
pub use scripts::interpreter;

use super::sandbox::Limits;
use crate::config::Env;

/// One start of a program, as far as it decides what may be read.
pub struct Needs<'a> {
    pub program: &'a Path,
    /// The arguments as they were approved, with no prompt filled in.
    pub args: &'a [String],
    /// The child's variables.
    pub variables: &'a Env,
    /// Files that the program keeps outside its state folders.
    pub own_files: Vec<PathBuf>,
    /// What the user or the host has named. These are readable with all that they hold.
    pub stated: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}

pub fn limits(needs: &Needs, private: &Private) -> Limits {
    let private = private.resolved();
    let mut builder = Builder::with_system(&private);
    // In this order a folder comes before all that it holds.
    for folder in needs.writable.iter().collect::<BTreeSet<_>>() {
        builder.add_writable(folder);
    }
    for path in &needs.stated {
        builder.add_stated(path);
    }
    let installed = installation::paths(needs.program, needs.args, needs.variables, &private);
    let logins = logins::paths(needs.variables).into_iter().chain(logins::keyring(needs.variables));
    for path in installed.into_iter().chain(logins).chain(needs.own_files.iter().cloned()) {
        builder.add_inferred(&path);
    }
    builder.finish()
}

/// The limits for a program of the system that needs nothing else.
#[cfg(target_os = "linux")]
pub fn system_only() -> Limits {
    let nothing = Private { home: "/".into(), projects: Vec::new(), own: Vec::new() };
    Builder::with_system(&nothing).finish()
}

/// The links through which the folders on `search_path` lead to readable programs.
pub fn links_on_path(search_path: &str, limits: &Limits) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for folder in std::env::split_paths(search_path) {
        let Some(route) = links::route(&folder) else { continue };
        found.extend(route.links);
        if limits.lists(&route.real) {
            continue;
        }
        let programs = entries(&route.real).filter_map(|entry| links::route(&entry));
        found.extend(programs.filter(|it| limits.lists(&it.real)).flat_map(|it| it.links));
    }
    found
}

struct Builder<'a> {
    private: &'a Private,
    /// What is left out of any folder that was not named by the user or the host.
    hidden: Vec<PathBuf>,
    limits: Limits,
}

impl<'a> Builder<'a> {
    fn with_system(private: &'a Private) -> Self {
        let mut hidden: Vec<_> = private.all().cloned().collect();
        hidden.push(super::folders::resolve(&std::env::temp_dir()));
        hidden.retain(|folder| !system::depends_on(folder));
        hidden.extend(system::exposed_secrets());
        let limits = Limits { home: private.home.clone(), ..Limits::default() };
        let mut builder = Self { private, hidden, limits };
        for route in system::readable().iter().filter_map(|path| links::route(path)) {
            builder.limits.links.extend(route.links);
            builder.add_without_hidden(route.real);
        }
        builder.limits.system = std::mem::take(&mut builder.limits.readable);
        builder
    }

    fn add_writable(&mut self, folder: &Path) {
        let Some(route) = self.unchangeable_route(folder) else { return };
        self.limits.links.extend(route.links);
        self.limits.writable.insert(route.real);
    }

    /// An earlier call could have left a link in a writable folder, to have its target granted.
    fn may_be_planted(&self, route: &links::Route) -> bool {
        route.links.iter().any(|link| self.limits.may_write(link))
    }

    /// Where a path that the user named leads, unless a CLI or a later checkout could have turned
    /// it elsewhere. The user then names the link's target.
    fn unchangeable_route(&self, path: &Path) -> Option<links::Route> {
        let route = links::route(path)?;
        let leaves_project = route.links.iter().any(|link| self.private.is_in_project(link))
            && !self.private.is_in_project(&route.real);
        let leaves_writable = self.may_be_planted(&route) && !self.limits.may_write(&route.real);
        (!leaves_project && !leaves_writable).then_some(route)
    }

    fn add_stated(&mut self, path: &Path) {
        let Some(route) = self.unchangeable_route(path) else { return };
        self.limits.links.extend(route.links);
        if route.real.parent().is_some() {
            self.limits.readable.insert(route.real);
        } else {
            // The root can't be mounted into a view of the file system, but its entries can.
            entries(&route.real).for_each(|entry| self.add_stated(&entry));
        }
    }

    fn add_inferred(&mut self, path: &Path) {
        let Some(route) = links::route(path) else { return };
        let is_new = !self.limits.lists(&route.real);
        let is_too_wide = route.real.is_dir() && self.private.holds_private(&route.real);
        if is_too_wide || (is_new && self.may_be_planted(&route)) {
            return;
        }
        self.limits.links.extend(route.links);
        self.add_without_hidden(route.real);
    }

    /// A sandbox grants whole folders, so one with something hidden in it is granted entry by entry.
    fn add_without_hidden(&mut self, path: PathBuf) {
        if self.hidden.contains(&path) {
            return;
        }
        if path.is_symlink() {
            self.limits.links.insert(path);
        } else if self.hidden.iter().any(|hidden| hidden.starts_with(&path)) {
            entries(&path).for_each(|entry| self.add_without_hidden(entry));
        } else {
            self.limits.readable.insert(path);
        }
    }

    /// Leaves out each readable path that another one covers.
    fn finish(self) -> Limits {
        let mut limits = self.limits;
        limits.wanted = std::mem::take(&mut limits.readable);
        // In this order a folder comes before all that it holds.
        for path in limits.wanted.clone() {
            if !limits.lists(&path) {
                limits.readable.insert(path);
            }
        }
        limits
    }
}

/// Names that are not UTF-8 are left out, since a plan is sent to the supervisor as JSON.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.to_str().is_some())
}

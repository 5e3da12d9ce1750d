//! Works out what a CLI may read: the system, its own program and login, and what its provider
//! names. The result is the `Limits` that the sandbox enforces.
//!
//! This module only inspects the file system. It must not start programs or know about templates.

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

pub use private::PrivateFolders;
pub use scripts::interpreter;

use super::sandbox::Limits;
use crate::config::Env;

/// The facts about one start of a program that decide what it may read and write.
pub struct ReadNeeds<'a> {
    pub program: &'a Path,
    /// The arguments as they were approved, with no prompt filled in.
    pub args: &'a [String],
    /// The child's variables.
    pub variables: &'a Env,
    /// Files that the program keeps outside its state folders.
    pub own_files: Vec<PathBuf>,
    /// The paths that the user or the host has named. These are readable with all that they hold.
    pub stated: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}

/// Returns the sandbox limits for one start of a program. Paths that were named are granted whole.
/// Paths that are only inferred, from the program's installation and its variables, never open a
/// `private` folder.
pub fn limits(needs: &ReadNeeds, private: &PrivateFolders) -> Limits {
    let private = private.resolved();
    let mut builder = Builder::with_system(&private);
    // Sorted order puts a folder before all that it holds.
    for folder in needs.writable.iter().collect::<BTreeSet<_>>() {
        builder.add_writable(folder);
    }
    for path in &needs.stated {
        builder.add_stated(path);
    }

    let mut inferred = installation::paths(needs.program, needs.args, needs.variables, &private);
    inferred.extend(logins::paths(needs.variables));
    if let Some(socket) = logins::keyring(needs.variables) {
        inferred.push(socket);
    }
    inferred.extend(needs.own_files.iter().cloned());
    for path in inferred {
        builder.add_inferred(&path);
    }
    builder.finish()
}

/// Returns the limits for a system program that needs nothing but the system's own folders.
#[cfg(target_os = "linux")]
pub fn system_only() -> Limits {
    let nothing =
        PrivateFolders { home: "/".into(), projects: Vec::new(), brainstorm_paths: Vec::new() };
    Builder::with_system(&nothing).finish()
}

/// Returns the symlinks that a mount namespace must recreate for lookups on PATH to work: those
/// that lead to the folders on `search_path`, and those that lead from there to a readable program.
pub fn links_on_path(search_path: &str, limits: &Limits) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for folder in std::env::split_paths(search_path) {
        let Some(route) = links::route(&folder) else { continue };
        found.extend(route.links);
        if limits.grants(&route.real) {
            continue;
        }
        for program in entries(&route.real).filter_map(|entry| links::route(&entry)) {
            if limits.grants(&program.real) {
                found.extend(program.links);
            }
        }
    }
    found
}

/// Collects the paths of a `Limits`, and turns away those that would open too much.
struct Builder<'a> {
    private: &'a PrivateFolders,
    /// The paths to leave out of any folder that the user or the host did not name.
    hidden: Vec<PathBuf>,
    limits: Limits,
}

impl<'a> Builder<'a> {
    /// Starts with the system's folders readable, apart from any private folder, temporary folder
    /// or exposed secret that lies in them.
    fn with_system(private: &'a PrivateFolders) -> Self {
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

    /// Makes `folder` writable, unless it is missing or leads through a symlink that can't be
    /// trusted.
    fn add_writable(&mut self, folder: &Path) {
        let Some(route) = self.trusted_route(folder) else { return };
        self.limits.links.extend(route.links);
        self.limits.writable.insert(route.real);
    }

    /// Returns true if `route` passes a symlink in a writable folder. An earlier call could have
    /// left it there, to have its target granted.
    fn may_be_planted(&self, route: &links::SymlinkChain) -> bool {
        route.links.iter().any(|link| self.limits.may_write(link))
    }

    /// Resolves a path that the user or the host named. Returns None if it is missing, or if a
    /// symlink leads it out of a project or out of a writable folder. A later checkout or a CLI
    /// could point such a symlink anywhere, so the user has to name its target instead.
    fn trusted_route(&self, path: &Path) -> Option<links::SymlinkChain> {
        let route = links::route(path)?;
        let leaves_project = route.links.iter().any(|link| self.private.is_in_project(link))
            && !self.private.is_in_project(&route.real);
        let leaves_writable = self.may_be_planted(&route) && !self.limits.may_write(&route.real);
        (!leaves_project && !leaves_writable).then_some(route)
    }

    /// Makes a path that the user or the host named readable with all that it holds, unless it is
    /// missing or leads through a symlink that can't be trusted.
    fn add_stated(&mut self, path: &Path) {
        let Some(route) = self.trusted_route(path) else { return };
        self.limits.links.extend(route.links);
        if route.real.parent().is_some() {
            self.limits.readable.insert(route.real);
        } else {
            // The root can't be mounted into a mount namespace, but its entries can.
            for entry in entries(&route.real) {
                self.add_stated(&entry);
            }
        }
    }

    /// Makes a path readable that nobody named but the program seems to need. It is skipped if it
    /// is missing, if it is or holds a private folder, or if a symlink that a CLI could have
    /// planted would open something new.
    fn add_inferred(&mut self, path: &Path) {
        let Some(route) = links::route(path) else { return };
        let is_new = !self.limits.grants(&route.real);
        let is_too_wide = route.real.is_dir() && self.private.holds_private(&route.real);
        if is_too_wide || (is_new && self.may_be_planted(&route)) {
            return;
        }
        self.limits.links.extend(route.links);
        self.add_without_hidden(route.real);
    }

    /// Makes `path` readable, apart from anything hidden in it. A sandbox grants whole folders, so
    /// a folder with a hidden path in it is granted entry by entry. A symlink is recorded, but its
    /// target is not granted.
    fn add_without_hidden(&mut self, path: PathBuf) {
        if self.hidden.contains(&path) {
            return;
        }
        if path.is_symlink() {
            self.limits.links.insert(path);
        } else if self.hidden.iter().any(|hidden| hidden.starts_with(&path)) {
            for entry in entries(&path) {
                self.add_without_hidden(entry);
            }
        } else {
            self.limits.readable.insert(path);
        }
    }

    /// Returns the limits, with `readable` cut down to the paths that no other granted path covers.
    /// `wanted` keeps the full list.
    fn finish(self) -> Limits {
        let mut limits = self.limits;
        limits.wanted = std::mem::take(&mut limits.readable);
        // Sorted order puts a folder before all that it holds.
        for path in limits.wanted.clone() {
            if !limits.grants(&path) {
                limits.readable.insert(path);
            }
        }
        limits
    }
}

/// Returns the paths in `folder`, or none if it can't be read. Names that are not UTF-8 are left
/// out, since the limits are sent to the supervisor as JSON.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.to_str().is_some())
}

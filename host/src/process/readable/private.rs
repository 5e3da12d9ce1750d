//! The private folders: the home, the projects and brainstorm's own. A CLI never gets to read them
//! as a side effect of where something is installed.

use std::path::{Path, PathBuf};

use brainstorm_project::repository_top;

use super::system;
use crate::config::Config;
use crate::process::folders::resolve;

/// Folders of the home in which many programs keep their files.
const COMMON_IN_HOME: [&str; 6] =
    [".local/share", ".local/state", ".config", ".cache", "Library/Application Support", "bin"];

/// The folders that a CLI may read only if the user or the host names them.
#[derive(Clone, Debug)]
pub struct PrivateFolders {
    pub home: PathBuf,
    /// The folders that the server works on.
    pub projects: Vec<PathBuf>,
    /// Our compile cache, config and approvals. These are never writable either.
    pub brainstorm_paths: Vec<PathBuf>,
}

impl PrivateFolders {
    /// Collects the home, the working directory, `BRAINSTORM_ROOTS` and brainstorm's own paths.
    pub fn from_config(config: &Config) -> Self {
        let paths = &config.paths;
        let own = [&paths.cache_dir, &paths.config_dir, &paths.config_file, &paths.data_dir];
        let projects = std::iter::once(&paths.cwd).chain(&config.settings.roots);
        Self {
            home: paths.home.clone(),
            projects: projects.cloned().collect(),
            brainstorm_paths: own.into_iter().cloned().collect(),
        }
    }

    /// Returns the same folders by their real paths. The git repository around each project counts
    /// as a project too, and a folder that can't be a project, such as the home, is dropped.
    pub(super) fn resolved(&self) -> Self {
        let home = resolve(&self.home);
        let mut projects = Vec::new();
        for project in self.projects.iter().map(|project| resolve(project)) {
            projects.extend(repository_top(&project).map(Path::to_owned));
            projects.push(project);
        }

        // An editor may start the server in the home or in `/`, and neither is a project.
        projects.retain(|project| {
            // A container's home may lie inside its project.
            let holds_home = home.starts_with(project);
            let is_project = !holds_home || (*project != home && is_repository(project));
            is_project && !system::depends_on(project)
        });

        let own = self.brainstorm_paths.iter().map(|folder| resolve(folder)).collect();
        Self { home, projects, brainstorm_paths: own }
    }

    /// Returns the home, the projects and brainstorm's own paths.
    pub(super) fn all(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.home).chain(&self.projects).chain(&self.brainstorm_paths)
    }

    /// Returns true if `folder` holds more than one program's files, as the home, `~/.local` and a
    /// top-level folder such as `/opt` do.
    pub(super) fn is_shared(&self, folder: &Path) -> bool {
        let is_top_level = folder.parent().and_then(Path::parent).is_none();
        is_top_level || self.holds_private(folder)
    }

    /// Returns true if `folder` is or holds a private folder, or one that the user's programs
    /// share.
    pub(super) fn holds_private(&self, folder: &Path) -> bool {
        let common = COMMON_IN_HOME.map(|name| self.home.join(name));
        self.all().chain(&common).any(|private| private.starts_with(folder))
    }

    /// Returns true if `path` lies in a project that the server works on, or in one of brainstorm's
    /// own folders.
    pub(super) fn encloses(&self, path: &Path) -> bool {
        self.is_in_project(path) || self.brainstorm_paths.iter().any(|own| path.starts_with(own))
    }

    /// Returns true if `path` lies in one of the projects. A home that lies inside a project, as in
    /// some containers, is no part of it.
    pub(super) fn is_in_project(&self, path: &Path) -> bool {
        let is_in_inner_home =
            |project: &Path| self.home.starts_with(project) && path.starts_with(&self.home);
        self.projects.iter().any(|project| path.starts_with(project) && !is_in_inner_home(project))
    }
}

/// Returns true if `folder` is the top of a git repository.
pub fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}

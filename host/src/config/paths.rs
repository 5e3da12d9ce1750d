//! Works out where brainstorm keeps its files, from the user's variables and the conventions of
//! their system.

use std::path::{Path, PathBuf};

use brainstorm_core::text::long_digest;
use brainstorm_project::project_of;

use super::{Env, PROJECT_FILE, project_files};

/// The folders and files that brainstorm uses. None of brainstorm's own need exist yet.
#[derive(Clone, Debug)]
pub struct Paths {
    pub cwd: PathBuf,
    pub home: PathBuf,
    /// The user's own config, which need not exist.
    pub config_file: PathBuf,
    pub config_dir: PathBuf,
    /// The folder of installed plugins, approvals and other stored data.
    pub data_dir: PathBuf,
    /// The folder of compiled components.
    pub cache_dir: PathBuf,
}

impl Paths {
    /// Works out the paths. `BRAINSTORM_CONFIG` and `BRAINSTORM_CACHE_DIR` come first, then the XDG
    /// variables on any system, and then the system's usual folders.
    pub fn new(env: &Env) -> Self {
        let cwd = std::env::current_dir().unwrap_or_default();
        // Without a home, paths must not become relative: a repository could then supply them.
        let home = std::env::home_dir().filter(|home| home.is_absolute());
        let home = home.unwrap_or_else(|| "/nonexistent".into());

        let named = |name| env.setting(name).map(|path| resolve(path, &cwd, &home));
        // `xdg` and `windows` are names of variables, and `macos` and `unix` are paths in the home.
        let folder = |xdg, windows, macos, unix| {
            let variable =
                |name| env.setting(name).map(PathBuf::from).filter(|path| path.is_absolute());
            let native = || variable(windows).filter(|_| cfg!(windows));
            let default = || home.join(if cfg!(target_os = "macos") { macos } else { unix });
            variable(xdg).or_else(native).unwrap_or_else(default).join("brainstorm")
        };

        let support = "Library/Application Support";
        let config_dir = folder("XDG_CONFIG_HOME", "APPDATA", support, ".config");
        let data_dir = folder("XDG_DATA_HOME", "LOCALAPPDATA", support, ".local/share");
        let cache_dir = named("BRAINSTORM_CACHE_DIR")
            .unwrap_or_else(|| folder("XDG_CACHE_HOME", "LOCALAPPDATA", "Library/Caches", ".cache"))
            .join("compiled");
        let config_file =
            named("BRAINSTORM_CONFIG").unwrap_or_else(|| config_dir.join("config.json"));
        Self { cwd, home, config_file, config_dir, data_dir, cache_dir }
    }

    /// Returns the path of the nearest project file, from the working directory up to the top of
    /// its repository. If there is none, it returns the path that one would have in the working
    /// directory.
    pub fn project_file(&self) -> PathBuf {
        let nearest = project_files::paths(&self.cwd).into_iter().next();
        nearest.unwrap_or_else(|| self.cwd.join(PROJECT_FILE))
    }

    /// Returns the folder for the user's own records on the project that holds `folder`. It is in
    /// the data folder, and is named by a hash of the project's path.
    pub fn for_project(&self, folder: &Path) -> PathBuf {
        self.projects().join(long_digest(&[&project_of(folder).to_string_lossy()]))
    }

    /// Returns the folder that holds the user's records on projects, with a subfolder for each
    /// project.
    pub fn projects(&self) -> PathBuf {
        self.data_dir.join("projects")
    }

    /// Resolves a path as a user wrote it: `~` is their home, and a relative path starts at `base`.
    pub fn resolve(&self, path: &str, base: &Path) -> PathBuf {
        resolve(path, base, &self.home)
    }
}

/// Replaces a leading `~` in `path` with `home`, and joins any other path to `base`.
fn resolve(path: &str, base: &Path, home: &Path) -> PathBuf {
    match Path::new(path).strip_prefix("~") {
        Ok(rest) => home.join(rest),
        Err(_) => base.join(path),
    }
}

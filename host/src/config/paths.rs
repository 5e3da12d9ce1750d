//! Where brainstorm keeps its files.

use std::path::{Path, PathBuf};

use brainstorm_core::text::long_digest;
use brainstorm_project::project_of;

use super::{Env, PROJECT_FILE, project_files};

#[derive(Clone, Debug)]
pub struct Paths {
    pub cwd: PathBuf,
    pub home: PathBuf,
    /// The user's own config, which need not exist.
    pub config_file: PathBuf,
    pub config_dir: PathBuf,
    /// Installed plugins and approvals.
    pub data_dir: PathBuf,
    /// Compiled components.
    pub cache_dir: PathBuf,
}

impl Paths {
    pub fn new(env: &Env) -> Self {
        let cwd = std::env::current_dir().unwrap_or_default();
        // Without a home, paths must not become relative: a repository could then supply them.
        let home = std::env::home_dir().filter(|home| home.is_absolute());
        let home = home.unwrap_or_else(|| "/nonexistent".into());
        let named = |name| env.setting(name).map(|path| resolve(path, &cwd, &home));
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

    /// The nearest project file from the working directory up to the top of its repository.
    /// It need not exist.
    pub fn project_file(&self) -> PathBuf {
        let nearest = project_files::paths(&self.cwd).into_iter().next();
        nearest.unwrap_or_else(|| self.cwd.join(PROJECT_FILE))
    }

    /// Where the user's own records on the project that holds `folder` are kept.
    pub fn for_project(&self, folder: &Path) -> PathBuf {
        self.projects().join(long_digest(&[&project_of(folder).to_string_lossy()]))
    }

    /// The folder of all such records, with a folder for each project.
    pub fn projects(&self) -> PathBuf {
        self.data_dir.join("projects")
    }

    /// A path as a user wrote it: `~` is their home, and a relative one starts at `base`.
    pub fn resolve(&self, path: &str, base: &Path) -> PathBuf {
        resolve(path, base, &self.home)
    }
}

fn resolve(path: &str, base: &Path, home: &Path) -> PathBuf {
    match Path::new(path).strip_prefix("~") {
        Ok(rest) => home.join(rest),
        Err(_) => base.join(path),
    }
}

//! Defines the folders that may be read (the *roots*), and resolves a caller's paths within them.
//! This module runs no git command, and reads no config file itself.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, bail, ensure};
use cap_std::fs::{Dir, Metadata};
use indexmap::IndexSet;

use crate::admit::Policy;

/// The folders whose files may be sent to models.
#[derive(Clone, Debug)]
pub struct Workspace {
    /// The working directory, and then any further roots. They are not checked until they are used.
    roots: Vec<PathBuf>,
    /// The folder that the caller chose for its whole call.
    cwd: Option<String>,
    /// The user's home folder, which is too wide to be a root.
    home: PathBuf,
    /// The patterns that the caller excludes.
    exclude: Vec<String>,
    excluded_in: ExclusionSource,
}

/// A function that returns the patterns excluded by the config files in a folder, and above it in
/// its repository. The host supplies it, since this crate knows no config.
pub type ExclusionSource = fn(&Path) -> anyhow::Result<Vec<String>>;

/// A folder in the workspace, against which relative paths are resolved.
#[derive(Clone, Debug)]
pub struct Project {
    pub(crate) path: PathBuf,
    /// The fallback folders in which a relative path is also looked for. Some editors start the
    /// server outside the project.
    pub(crate) fallback_folders: Vec<PathBuf>,
    pub(crate) roots: Vec<PathBuf>,
    /// The user typed the paths themselves, so one may lie outside the roots, or be ignored by git.
    pub(crate) is_typed: bool,
    exclude: Vec<String>,
    excluded_in: ExclusionSource,
}

/// A path split into an open root and the rest, so that opening it cannot leave the root.
pub(crate) struct LocatedPath {
    pub dir: Dir,
    pub root: PathBuf,
    pub relative: PathBuf,
}

impl Workspace {
    /// Creates a workspace whose first root is the working directory `cwd`. Nothing is opened yet.
    pub fn new(
        cwd: PathBuf,
        more_roots: impl IntoIterator<Item = PathBuf>,
        home: PathBuf,
        excluded_in: ExclusionSource,
    ) -> Self {
        let roots = [cwd].into_iter().chain(more_roots).collect();
        Self { roots, cwd: None, home, exclude: Vec::new(), excluded_in }
    }

    /// Keeps the files that these patterns match from being sent.
    pub fn excluding(mut self, patterns: &[String]) -> Self {
        self.exclude.extend_from_slice(patterns);
        self
    }

    /// Makes `cwd` the project wherever no other is named. [`Workspace::at`] checks it.
    pub fn working_in(self, cwd: Option<String>) -> Self {
        Self { cwd, ..self }
    }

    /// Returns the project in the folder `cwd`. Without one, it is the folder set by
    /// [`Self::working_in`], or else the first readable root.
    ///
    /// Fails if no root may be read, if the folder is not inside one, or if a relative folder is
    /// ambiguous between roots.
    pub fn at(&self, cwd: Option<&str>) -> anyhow::Result<Project> {
        let roots = self.readable_roots();
        let Some(first) = roots.first() else {
            bail!(
                "No project folder may be read: the server runs in the home folder, a folder \
                 above it, or one that is gone. Start it in the project, or set BRAINSTORM_ROOTS."
            );
        };
        let Some(cwd) = cwd.or(self.cwd.as_deref()).filter(|cwd| !cwd.trim().is_empty()) else {
            let fallback_folders = roots[1..].to_vec();
            return Ok(Project { fallback_folders, ..self.project(first.clone(), roots) });
        };

        // Some editors start the server outside the project, which is then a later root.
        let is_allowed =
            |path: &PathBuf| path.is_dir() && roots.iter().any(|root| path.starts_with(root));
        let paths = roots.iter().filter_map(|root| root.join(cwd).canonicalize().ok());
        let mut paths = paths.filter(is_allowed);
        let Some(path) = paths.next() else {
            bail!("cwd `{cwd}` is not a folder inside {}", describe(&roots));
        };

        let is_in_doubt = self.cwd.is_some() && repository_top(&path).is_none();
        if let Some(other) = paths.find(|other| is_in_doubt && repository_top(other).is_some()) {
            bail!(
                "cwd `{cwd}` may be {} or {}. Give the whole path.",
                display_path(&path),
                display_path(&other)
            );
        }
        Ok(self.project(path, roots))
    }

    /// Returns the project in the working directory, for paths that a user types in their own
    /// terminal. Those may lie outside the roots, or be ignored by git.
    pub fn for_typed_paths(&self) -> Project {
        let path = self.roots[0].canonicalize().unwrap_or_else(|_| self.roots[0].clone());
        let roots = self.readable_roots();
        Project { fallback_folders: roots.clone(), is_typed: true, ..self.project(path, roots) }
    }

    fn project(&self, path: PathBuf, roots: Vec<PathBuf>) -> Project {
        Project {
            path,
            fallback_folders: Vec::new(),
            roots,
            is_typed: false,
            exclude: self.exclude.clone(),
            excluded_in: self.excluded_in,
        }
    }

    /// Returns the canonical paths of the roots that exist and are not too wide. The file system's
    /// root, the home folder and any folder above it, such as `/home`, would expose all of home.
    fn readable_roots(&self) -> Vec<PathBuf> {
        let home = self.home.canonicalize().ok();
        let too_wide = |root: &Path| {
            root.parent().is_none() || home.as_ref().is_some_and(|home| home.starts_with(root))
        };
        let existing = self.roots.iter().filter_map(|root| root.canonicalize().ok());
        existing.filter(|root| !too_wide(root)).collect()
    }
}

impl Project {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the policy, with the project's exclusions, for paths relative to the project's
    /// folder.
    pub fn policy(&self) -> anyhow::Result<Policy> {
        Ok(Policy::new(&[], &self.exclusions(&self.path)?)?.relative_to(&self.path))
    }

    /// Returns the exclusion patterns for the files in `folder`: the caller's, and those of the
    /// config files around the project and around that folder.
    pub fn exclusions(&self, folder: &Path) -> anyhow::Result<Vec<String>> {
        let mut patterns = IndexSet::<_>::from_iter(self.exclude.iter().cloned());
        patterns.extend((self.excluded_in)(&self.path)?);
        if folder != self.path {
            patterns.extend((self.excluded_in)(folder)?);
        }
        Ok(patterns.into_iter().collect())
    }

    /// Returns the exclusion patterns of the project's folder and of all its fallback folders,
    /// since a given diff may come from any of them.
    pub fn all_exclusions(&self) -> anyhow::Result<Vec<String>> {
        let mut patterns = IndexSet::new();
        for folder in [&self.path].into_iter().chain(&self.fallback_folders) {
            patterns.extend(self.exclusions(folder)?);
        }
        Ok(patterns.into_iter().collect())
    }

    /// Returns whether a `.gitattributes` at or above the project names a filter other than LFS.
    /// This works without running git.
    pub fn names_a_filter(&self) -> bool {
        let folders = folders_up_to_top(&self.path);
        let mut files =
            folders.filter_map(|folder| std::fs::read(folder.join(".gitattributes")).ok());
        files.any(|bytes| {
            let text = String::from_utf8_lossy(&bytes);
            text.split_whitespace().any(|word| word.starts_with("filter=") && word != "filter=lfs")
        })
    }

    /// Returns the widest root that holds `path`, or None if it is outside them all.
    pub(crate) fn root_of(&self, path: &Path) -> Option<&PathBuf> {
        self.roots
            .iter()
            .filter(|root| path.starts_with(root))
            .min_by_key(|root| root.as_os_str().len())
    }

    /// Resolves a caller's path, and opens the root that holds it. A relative path starts at the
    /// project's folder, or at the first fallback folder that has it. The path need not exist.
    /// Fails if it is outside the roots, unless the user typed it.
    pub(crate) fn locate(&self, given: &Path) -> anyhow::Result<LocatedPath> {
        let mut bases = [&self.path].into_iter().chain(&self.fallback_folders);
        let base =
            bases.find(|base| base.join(given).symlink_metadata().is_ok()).unwrap_or(&self.path);
        let mut path = without_dots(&base.join(given));
        if self.root_of(&path).is_none() {
            // An absolute path may reach a root through a link, as /tmp does on macOS. On
            // Windows, a root is always spelled with a prefix that a caller leaves out.
            path = path.canonicalize().ok().or_else(|| in_real_folder(&path)).unwrap_or(path);
        }
        // A typed path outside the roots is opened from the top of the file system, so that a
        // folder such as `.ssh` is a part of the name that the policy sees.
        let top = path.ancestors().last().filter(|_| self.is_typed).map(Path::to_path_buf);
        let root = self.root_of(&path).or(top.as_ref()).with_context(|| {
            format!("`{}` is outside {}", given.display(), describe(&self.roots))
        })?;
        ensure!(root.is_dir(), "The root {} is not a folder.", display_path(root));
        let dir = Dir::open_ambient_dir(root, cap_std::ambient_authority())
            .with_context(|| format!("Cannot open {}", display_path(root)))?;
        Ok(LocatedPath {
            dir,
            root: root.clone(),
            relative: path.strip_prefix(root)?.to_path_buf(),
        })
    }
}

impl LocatedPath {
    /// Returns `relative`, or `.` if this is the root itself.
    pub fn path(&self) -> &Path {
        if self.relative.as_os_str().is_empty() { Path::new(".") } else { &self.relative }
    }

    /// Returns whether Windows would open `path`, which starts at the root, by a name that its
    /// folder does not list: a short one, such as `CREDEN~1.JSO`, or a stream's, such as
    /// `.env::$DATA`. The rules for private names would not know the file by those. It is always
    /// false on other systems.
    pub fn is_alias(&self, path: &Path) -> bool {
        let is_unlisted = |part: &Path| {
            let name = part.file_name().unwrap_or_default();
            if !name.to_string_lossy().contains(['~', ':']) {
                return false;
            }
            let folder = self.root.join(part.parent().unwrap_or(part));
            let mut entries = folder.read_dir().into_iter().flatten().flatten();
            !entries.any(|entry| entry.file_name().eq_ignore_ascii_case(name))
        };
        cfg!(windows) && path.ancestors().any(is_unlisted)
    }

    pub fn full_path(&self) -> PathBuf {
        self.root.join(&self.relative)
    }
}

/// Returns the nearest folder at or above `folder` that has a `.git`, or None. Git is not run.
pub fn repository_top(folder: &Path) -> Option<&Path> {
    repository_tops(folder).next()
}

/// Returns the path that identifies the project which holds `folder`: the top of its repository's
/// main working tree, so that all worktrees are one project. For a worktree of a bare repository it
/// is that repository, and outside a repository it is the folder itself.
pub fn project_of(folder: &Path) -> PathBuf {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let Some(top) = repository_top(&folder) else { return folder };
    // A worktree's `.git` is a file that names its folder in the repository, which names the shared
    // one.
    let shared = || {
        let pointer = std::fs::read_to_string(top.join(".git")).ok()?;
        let worktree_dir = top.join(pointer.strip_prefix("gitdir:")?.trim());
        worktree_dir
            .join(std::fs::read_to_string(worktree_dir.join("commondir")).ok()?.trim())
            .canonicalize()
            .ok()
    };
    match shared() {
        Some(shared) if shared.ends_with(".git") => shared.parent().unwrap_or(top).to_owned(),
        Some(bare) => bare,
        None => top.to_owned(),
    }
}

/// Returns every folder at or above `folder` that has a `.git`, nearest first.
pub(crate) fn repository_tops(folder: &Path) -> impl Iterator<Item = &Path> {
    folder.ancestors().filter(|ancestor| ancestor.join(".git").exists())
}

/// Returns `folder` and those above it, as far as the top of its repository. Outside a repository,
/// it returns only `folder`.
pub fn folders_up_to_top(folder: &Path) -> impl Iterator<Item = &Path> {
    let top = repository_top(folder).unwrap_or(folder);
    folder.ancestors().take_while(move |ancestor| ancestor.starts_with(top))
}

/// Returns `path` with the symlinks in its folders resolved, but not its last part. Returns None if
/// its folder does not exist.
pub fn in_real_folder(path: &Path) -> Option<PathBuf> {
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

/// Returns whether the file's owner may execute it.
#[cfg(unix)]
pub fn is_executable(metadata: &Metadata) -> bool {
    cap_std::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

/// Returns false, since only Unix has an executable bit.
#[cfg(not(unix))]
pub fn is_executable(_: &Metadata) -> bool {
    false
}

/// Returns the end of an error message, which lists the roots and says how to add one.
fn describe(roots: &[PathBuf]) -> String {
    let roots: Vec<_> = roots.iter().map(|root| display_path(root).to_string()).collect();
    format!("the folders that may be read ({}). BRAINSTORM_ROOTS adds more.", roots.join(", "))
}

/// Resolves `.` and `..` in `path` as text, without looking at the disk or following symlinks.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => {
                clean.pop();
            }
            Component::CurDir => {}
            other => clean.push(other),
        }
    }
    clean
}

/// Formats a path for a message. On Windows, that drops the `\\?\` of a canonical path, which users
/// don't write.
pub fn display_path(path: &Path) -> std::path::Display<'_> {
    dunce::simplified(path).display()
}

/// Returns a path with forward slashes, as reports and globs spell it on every platform.
pub fn slashed(path: &Path) -> String {
    let text = dunce::simplified(path).to_string_lossy();
    if cfg!(windows) { text.replace('\\', "/") } else { text.into_owned() }
}

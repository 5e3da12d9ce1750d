//! The scratch folder of a call, and helpers for the paths in templates and settings: expanding `~`
//! and `$NAME`, resolving symlinks and checking for overlaps.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use crate::config::Env;
use crate::failure::{Failure, FailureKind};

/// The start of every scratch folder's name.
pub const SCRATCH_PREFIX: &str = "brainstorm-cli-";

/// The variable in which CLIs look for the home. On Windows they ignore a `HOME` that a shell sets.
const HOME: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };

/// The private temporary folder of one call. It is removed when this value is dropped.
pub struct Scratch {
    folder: TempDir,
    /// Fields are dropped in order, so this only has work to do if `folder` could not remove itself.
    #[cfg(windows)]
    _removal: super::removal::Removal,
}

impl Scratch {
    /// Creates the folder, for this user only, with empty `work` and `tmp` folders in it.
    pub fn new() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(SCRATCH_PREFIX).tempdir()?;
        let scratch = Self {
            #[cfg(windows)]
            _removal: super::removal::Removal::new(folder.path().to_owned()),
            folder,
        };
        fs::create_dir(scratch.work())?;
        fs::create_dir(scratch.temporary())?;
        Ok(scratch)
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    /// Returns the empty folder that serves as the working directory when a call has no other.
    pub fn work(&self) -> PathBuf {
        self.root().join("work")
    }

    /// Returns the folder that the child gets for its temporary files.
    pub fn temporary(&self) -> PathBuf {
        self.root().join("tmp")
    }

    /// Returns the path behind `{{outfile}}`, to which the program may write its answer.
    pub fn outfile(&self) -> PathBuf {
        self.root().join("outfile")
    }

    /// Writes a file at the relative path `name`, and creates the folders above it.
    pub fn write(&self, name: &str, content: &str) -> io::Result<()> {
        let path = self.root().join(name);
        fs::create_dir_all(path.parent().unwrap_or(self.root()))?;
        fs::write(path, content)
    }

    /// Creates a filtered view of `folder` and returns its path. The view is a new folder under
    /// `views/{name}`, with a symlink to each entry of `folder` whose name `is_shown` accepts.
    #[cfg(unix)]
    pub fn view(
        &self,
        name: &str,
        folder: &Path,
        is_shown: impl Fn(&str) -> bool,
    ) -> io::Result<PathBuf> {
        let view =
            self.root().join("views").join(name).join(folder.file_name().unwrap_or_default());
        fs::create_dir_all(&view)?;
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if is_shown(&entry.file_name().to_string_lossy()) {
                std::os::unix::fs::symlink(entry.path(), view.join(entry.file_name()))?;
            }
        }
        Ok(view)
    }

    /// Returns `folder` itself, unfiltered. Symlinks need a privilege on Windows, and a copy would
    /// lose a refreshed token.
    #[cfg(windows)]
    pub fn view(&self, _: &str, folder: &Path, _: impl Fn(&str) -> bool) -> io::Result<PathBuf> {
        Ok(folder.to_owned())
    }

    /// Creates a view of the user's home without the `hidden` entries, and returns its path.
    /// Returns None if the home is unknown or has none of those entries, so that no view is needed.
    ///
    /// An empty home would not do, since version managers find the program through it.
    pub fn home_without(&self, hidden: &[String], variables: &Env) -> io::Result<Option<PathBuf>> {
        let Some(home) = expand("~", variables) else { return Ok(None) };
        if !hidden.iter().any(|name| home.join(name).exists()) {
            return Ok(None);
        }
        let is_shown = |entry: &str| !hidden.iter().any(|name| name == entry);
        self.view("~", &home, is_shown).map(Some)
    }
}

/// Expands `~` or `$NAME` in each of `paths`, and returns the first whose variable is set. The path
/// need not exist.
pub fn expand_first(paths: &[impl AsRef<str>], variables: &Env) -> Option<PathBuf> {
    paths.iter().find_map(|path| expand(path.as_ref(), variables))
}

/// Expands a leading `~` or `$NAME` in a path that the user wrote. Fails if the variable is not
/// set.
pub fn expand_or_fail(path: &str, variables: &Env) -> Result<PathBuf, Failure> {
    expand(path, variables).ok_or_else(|| {
        Failure::new(
            FailureKind::BadRequest,
            format!("The variable in the path {path} is not set."),
        )
    })
}

/// Replaces a leading `~` or `$NAME` in `path` with its value, and `{{uid}}` with the user's id.
/// Returns None if the variable is unset or empty, or if the path has `{{uid}}` on a system other
/// than Unix.
pub fn expand(path: &str, variables: &Env) -> Option<PathBuf> {
    #[cfg(unix)]
    let path = &path.replace("{{uid}}", &rustix::process::geteuid().as_raw().to_string());
    if path.contains("{{uid}}") {
        return None;
    }

    let (first, rest) = path.split_once(['/', '\\']).unwrap_or((path, ""));
    let base = match leading_variable(path) {
        Some(name) => variables.setting(name)?,
        None if first == "~" => variables.get(HOME)?,
        None => return Some(path.into()),
    };
    if base.is_empty() {
        return None;
    }
    Some(Path::new(base).join(rest).components().collect())
}

/// Returns the `NAME` of a path that starts with `$NAME` or `${NAME}`.
pub fn leading_variable(path: &str) -> Option<&str> {
    let first_component = path.strip_prefix('$')?.split(['/', '\\']).next()?;
    Some(first_component.trim_matches(['{', '}']))
}

/// Creates `folder` and its parents, for this user only, unless it exists. A sandbox can only grant
/// a folder that exists.
pub fn create(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    if folder.exists() { Ok(()) } else { builder.recursive(true).create(folder) }
}

/// Returns the absolute form of `path`, with symlinks resolved as far as the path exists.
pub fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        // The path ends in `..`, which will lead upwards once the rest has been created.
        (Some(parent), None) => resolve(parent).parent().unwrap_or(parent).to_owned(),
        (None, _) => path.clone(),
    })
}

/// Fails if either folder lies inside the other. A sandbox grants whole folders, so it could not
/// keep the CLI from writing to `protected`.
pub fn check_no_overlap(writable: &Path, protected: &Path) -> Result<(), Failure> {
    let real_writable = resolve(writable);
    let real_protected = resolve(protected);
    if real_writable.starts_with(&real_protected) || real_protected.starts_with(&real_writable) {
        return Err(Failure::denied(format!(
            "The CLI would be able to write to {}, which overlaps {}, where it must not write. \
             Keep the two apart.",
            writable.display(),
            protected.display()
        )));
    }
    Ok(())
}

//! A scratch repository for this crate's tests.

use std::fs;
use std::path::Path;
use std::process::Command;

use brainstorm_core::lookup::{LookupScope, Revision};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use crate::Tree;

/// Paths with their texts.
pub type Files<'a> = &'a [(&'a str, &'a str)];

/// A repository with one commit.
pub struct Scratch(TempDir);

impl Scratch {
    /// Creates a repository with `files` committed.
    pub fn new(files: Files) -> Self {
        Self::with_ids("sha1", files)
    }

    /// Creates a repository with `files` committed, whose object ids use `hash`: "sha1" or
    /// "sha256".
    pub fn with_ids(hash: &str, files: Files) -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        scratch.git(&["init", "--quiet", "--object-format", hash]);
        for (path, text) in files {
            scratch.write(path, text);
        }
        scratch.git(&["add", "--all"]);
        scratch.git(&["-c", "user.name=A", "-c", "user.email=a@example.test", "commit", "-mStart"]);
        scratch
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Writes a file and its folders. On Unix, a text such as `-> a.md` makes a symlink instead.
    pub fn write(&self, path: &str, text: &str) {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        #[cfg(unix)]
        if let Some(target) = text.strip_prefix("-> ") {
            return std::os::unix::fs::symlink(target, path).unwrap();
        }
        fs::write(path, text).unwrap();
    }

    /// Runs git in the repository with a bare environment, and returns its stdout. Panics if it
    /// fails.
    #[expect(clippy::disallowed_methods, reason = "the crate's own git never writes")]
    pub fn git(&self, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        git.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(self.path());
        let output = git.args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Opens the files of `revision`, with `private` excluded.
    pub fn tree(&self, revision: Revision) -> Tree {
        let folder = self.path().to_owned();
        let view = LookupScope {
            folder,
            revision,
            exclude: vec!["private".into()],
            ..LookupScope::default()
        };
        Tree::open(view, &CancellationToken::new()).unwrap()
    }
}

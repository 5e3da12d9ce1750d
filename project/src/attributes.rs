//! What git's attributes say of files, now or at a revision.

use std::collections::HashMap;

use anyhow::Context;
use tempfile::TempDir;

use crate::admit::{Filter, Marks};
use crate::git::Git;

const NAMES: [&str; 6] =
    ["linguist-generated", "linguist-vendored", "filter", "text", "eol", "working-tree-encoding"];

/// One file's attributes.
#[derive(Clone, Debug, Default)]
pub struct Attributes {
    is_generated: Option<bool>,
    /// The name of the filter that git stores it through.
    filter: Option<String>,
    /// Whether git converts its line ends or its encoding. None leaves that to `core.autocrlf`.
    pub is_converted: Option<bool>,
}

impl Attributes {
    pub fn filter(&self) -> Option<Filter> {
        let name = self.filter.as_deref()?;
        Some(if name == "lfs" { Filter::LargeFileStorage } else { Filter::Other })
    }

    fn marks(&self) -> Marks {
        Marks { is_generated: self.is_generated, filter: self.filter() }
    }
}

/// A change can't mark its own files, so the marks are the base's. The one exception is a cipher that
/// it switches on, which must keep the plain text back. That hides nothing, since such a file is unread.
pub fn marks(at_base: Option<&Attributes>, now: Option<&Attributes>, git: &Git) -> Marks {
    let at_base = at_base.map(Attributes::marks).unwrap_or_default();
    let now = now.filter(|now| now.filter.as_ref().is_some_and(|name| git.has_filter(name)));
    let cipher = now.and_then(Attributes::filter).filter(|it| *it == Filter::Other);
    Marks { filter: cipher.or(at_base.filter), ..at_base }
}

/// Where attributes are read from.
pub struct Source {
    git: Git,
    /// Holds an index of one revision. None for the working tree.
    index: Option<TempDir>,
}

impl Source {
    pub fn working_tree(git: &Git) -> Self {
        Self { git: git.clone(), index: None }
    }

    /// `git check-attr --source` needs git 2.40, so the revision goes into an index of its own.
    pub fn at(git: &Git, revision: &str) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir().context("Cannot make a temporary folder. Check TMPDIR")?;
        let git = git.with_index(folder.path().join("index"));
        git.text(&["read-tree", "--no-recurse-submodules", revision])?;
        Ok(Self { git, index: Some(folder) })
    }

    /// A path with no attribute has no entry.
    pub fn of<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a str>,
    ) -> anyhow::Result<HashMap<String, Attributes>> {
        let paths: String = paths.into_iter().flat_map(|path| [path, "\0"]).collect();
        let cached = self.index.as_ref().map(|_| "--cached");
        let arguments = [&["check-attr", "-z", "--stdin"], cached.as_slice(), &NAMES].concat();
        let output = self.git.output(&arguments, paths.as_bytes())?;
        let output = String::from_utf8_lossy(&output);
        let fields: Vec<_> = output.split('\0').collect();
        let mut all: HashMap<String, Attributes> = HashMap::new();
        for row in fields.chunks_exact(3).filter(|row| row[2] != "unspecified") {
            let file = all.entry(row[0].to_owned()).or_default();
            let is_set = !matches!(row[2], "unset" | "false");
            match row[1] {
                "filter" => file.filter = is_set.then(|| row[2].to_owned()),
                "linguist-generated" | "linguist-vendored" => {
                    file.is_generated = file.is_generated.max(Some(is_set));
                }
                // `text` comes first, and outranks the other two.
                _ => file.is_converted = file.is_converted.or(Some(is_set)),
            }
        }
        Ok(all)
    }
}

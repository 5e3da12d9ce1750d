//! Reads the git attributes of files, from the working tree or from a revision. They tell the
//! policy which files are generated or stored through a filter. This module decides nothing itself
//! about what is sent.

use std::collections::HashMap;

use anyhow::Context;
use tempfile::TempDir;

use crate::admit::{GitFilter, Marks};
use crate::git::Git;

/// The attributes that git is asked for.
const NAMES: [&str; 6] =
    ["linguist-generated", "linguist-vendored", "filter", "text", "eol", "working-tree-encoding"];

/// One file's git attributes.
#[derive(Clone, Debug, Default)]
pub struct Attributes {
    /// Whether `linguist-generated` or `linguist-vendored` is set. None if neither is specified.
    is_generated: Option<bool>,
    /// The name of the filter that git stores the file through.
    filter: Option<String>,
    /// Whether git converts the file's line endings or encoding. If None, `core.autocrlf` decides.
    pub is_converted: Option<bool>,
}

impl Attributes {
    pub fn filter(&self) -> Option<GitFilter> {
        let name = self.filter.as_deref()?;
        Some(if name == "lfs" { GitFilter::LargeFileStorage } else { GitFilter::Other })
    }

    fn marks(&self) -> Marks {
        Marks { is_generated: self.is_generated, filter: self.filter() }
    }
}

/// Combines a file's attributes at the base revision and `now` into the marks that the policy uses.
///
/// A change must not mark its own files, so the base's attributes count. The one exception is a
/// filter other than LFS that applies now and is configured in `git`: it may be a cipher, so the
/// plain text must not be sent. A change can hide nothing that way, since such a file counts as
/// unread.
pub fn marks(at_base: Option<&Attributes>, now: Option<&Attributes>, git: &Git) -> Marks {
    let at_base = at_base.map(Attributes::marks).unwrap_or_default();
    let now = now.filter(|now| now.filter.as_ref().is_some_and(|name| git.has_filter(name)));
    let cipher = now.and_then(Attributes::filter).filter(|filter| *filter == GitFilter::Other);
    Marks { filter: cipher.or(at_base.filter), ..at_base }
}

/// A reader of the attributes of the working tree, or of one revision.
pub struct AttributeSource {
    git: Git,
    /// The folder of a temporary index with one revision's attribute files. None for the working
    /// tree.
    index: Option<TempDir>,
}

impl AttributeSource {
    pub fn working_tree(git: &Git) -> Self {
        Self { git: git.clone(), index: None }
    }

    /// Returns a reader of the attributes at `revision`.
    ///
    /// `git check-attr --source` needs git 2.40, so the revision's `.gitattributes` files go into a
    /// temporary index. An index of all its files would take much longer to write and read.
    pub fn at(git: &Git, revision: &str) -> anyhow::Result<Self> {
        let listing = git.output(&["ls-tree", "-r", "-z", "--full-tree", revision], &[])?;
        let is_attributes = |row: &&[u8]| {
            row.ends_with(b"\t.gitattributes\0") || row.ends_with(b"/.gitattributes\0")
        };
        let rows = listing.split_inclusive(|byte| *byte == 0).filter(is_attributes);

        let folder = tempfile::tempdir().context("Cannot make a temporary folder. Check TMPDIR")?;
        let git = git.with_index(folder.path().join("index"));
        git.output(&["update-index", "-z", "--index-info"], &Vec::from_iter(rows).concat())?;
        Ok(Self { git, index: Some(folder) })
    }

    /// Returns the attributes of `paths`, by path. A path with no attribute has no entry.
    pub fn attributes_of<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a str>,
    ) -> anyhow::Result<HashMap<String, Attributes>> {
        let paths: String = paths.into_iter().flat_map(|path| [path, "\0"]).collect();
        let cached = self.index.as_ref().map(|_| "--cached");
        let arguments = [&["check-attr", "-z", "--stdin"], cached.as_slice(), &NAMES].concat();
        let output = self.git.output(&arguments, paths.as_bytes())?;
        let output = String::from_utf8_lossy(&output);

        // Git prints three fields for each attribute of each path.
        let fields: Vec<_> = output.split('\0').collect();
        let mut all: HashMap<String, Attributes> = HashMap::new();
        for &[path, attribute, value] in fields.as_chunks::<3>().0 {
            if value == "unspecified" {
                continue;
            }
            let file = all.entry(path.to_owned()).or_default();
            let is_set = !matches!(value, "unset" | "false");
            match attribute {
                "filter" => file.filter = is_set.then(|| value.to_owned()),
                "linguist-generated" | "linguist-vendored" => {
                    file.is_generated = file.is_generated.max(Some(is_set));
                }
                // `text` comes first, and outranks `eol` and `working-tree-encoding`.
                _ => file.is_converted = file.is_converted.or(Some(is_set)),
            }
        }
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use tokio_util::sync::CancellationToken;

    use super::*;
    use crate::testing::{Files, Scratch};

    #[test]
    fn a_revision_has_the_attributes_of_every_folder_on_the_way_to_a_file() {
        const MARK: &str = "*.js linguist-generated";
        // Each case has the files, the folder that git runs in, a path, and its mark.
        let cases: [(Files, &str, &str, Option<bool>); 6] = [
            (&[("a/b.js", "")], "", "a/b.js", None),
            (&[(".gitattributes", MARK)], "", "a/b.js", Some(true)),
            (&[("é a/.gitattributes", MARK)], "", "é a/b.js", Some(true)),
            (&[("a/old.gitattributes", MARK)], "", "a/b.js", None),
            (&[(".gitattributes", MARK), ("a/b.js", "")], "a", "b.js", Some(true)),
            (
                &[(".gitattributes", MARK), ("a/.gitattributes", "b.js -linguist-generated")],
                "a",
                "b.js",
                Some(false),
            ),
        ];
        for (files, folder, path, expected) in cases {
            let scratch = Scratch::new(files);
            scratch.write(".gitattributes", "* linguist-vendored");
            let git = Git::new(&scratch.path().join(folder), &CancellationToken::new()).unwrap();
            let found = AttributeSource::at(&git, "HEAD").unwrap().attributes_of([path]).unwrap();
            assert_eq!(found.get(path).and_then(|file| file.is_generated), expected, "{files:?}");
        }
    }
}

//! Reads the paths and diffs of past commits for the search for cases, keeping only what a review
//! would read.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::sync::Arc;

use brainstorm_core::change::diff;
use brainstorm_core::change::hunks::{self, Line};
use parking_lot::Mutex;

use super::log::{CommitIndex, CommitLog};
use super::paths::is_product_code;
use crate::SizeLimit;
use crate::admit::Policy;
use crate::git::Git;

/// A commit that changes more files counts as too large, and its diff is never made.
const MOST_FILES: usize = 100;
/// No setting of the repository may start a program, or change the form of the diff.
const DIFF_TREE: [&str; 7] = [
    "--literal-pathspecs",
    "diff-tree",
    "-r",
    "--root",
    "--relative",
    "--no-ext-diff",
    "--no-textconv",
];

/// A reader of what the commits in a log changed. It caches their paths, and is shared by the
/// search's threads.
pub struct CommitChanges<'a> {
    pub git: &'a Git,
    pub log: &'a CommitLog,
    policy: &'a Policy,
    limit: SizeLimit,
    /// The paths that a review would read, for each commit that has been listed.
    paths: Mutex<HashMap<CommitIndex, Arc<[String]>>>,
    /// Git's error for each commit that it could not diff or blame, as when a clone lacks a file.
    unreadable: Mutex<BTreeMap<CommitIndex, String>>,
}

/// One commit's diff, of which only the product's code is kept.
pub struct Patch {
    /// The size of the whole diff, including the files that are not product code.
    pub bytes: usize,
    pub files: Vec<FilePatch>,
}

/// The diff of one file of product code.
pub struct FilePatch {
    pub path: String,
    /// The path before the commit.
    pub old_path: String,
    diff: String,
}

/// The removed or the added lines of a diff.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Removed,
    Added,
}

/// The error that stops git once a diff is over the size limit.
#[derive(Debug)]
struct PastLimit;

impl std::fmt::Display for PastLimit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the diff is past the limit")
    }
}

impl<'a> CommitChanges<'a> {
    pub fn new(git: &'a Git, log: &'a CommitLog, policy: &'a Policy, limit: SizeLimit) -> Self {
        Self { git, log, policy, limit, paths: Mutex::default(), unreadable: Mutex::default() }
    }

    /// Caches the changed paths of many commits with one git command, so that [`Self::paths`] needs
    /// none for them.
    pub fn list(&self, indexes: impl IntoIterator<Item = CommitIndex>) -> anyhow::Result<()> {
        let mut known = self.paths.lock();
        let unknown = indexes.into_iter().filter(|index| !known.contains_key(index));
        let mut listed: HashMap<CommitIndex, Vec<String>> =
            unknown.map(|index| (index, Vec::new())).collect();
        if listed.is_empty() {
            return Ok(());
        }

        let input = String::from_iter(listed.keys().map(|index| self.diff_tree_input(*index)));
        let arguments = [&DIFF_TREE[..], &["--stdin", "--raw", "-z", "--no-renames"]].concat();
        let output = self.git.output(&arguments, input.as_bytes())?;
        let output = String::from_utf8_lossy(&output);

        // Each commit's id is followed by two fields for each file: one that starts with `:`, and
        // its path.
        let mut fields = output.split_terminator('\0');
        let mut commit = None;
        while let Some(field) = fields.next() {
            if !field.starts_with(':') {
                commit = self.log.index_of(field);
            } else if let (Some(commit), Some(path)) = (commit, fields.next())
                && self.policy.would_read(path)
            {
                listed.entry(commit).or_default().push(path.to_owned());
            }
        }
        known.extend(listed.into_iter().map(|(index, paths)| (index, paths.into())));
        Ok(())
    }

    /// Returns a commit's diff. Returns None if the commit changes no product code, is too large to
    /// review or is the oldest of a shallow clone, or if git can't diff it, which is recorded.
    pub fn patch(&self, index: CommitIndex) -> anyhow::Result<Option<Patch>> {
        let paths = self.paths(index)?;
        let has_code = paths.iter().any(|path| is_product_code(path));
        if !has_code || paths.len() > MOST_FILES || !self.log.has_known_change(index) {
            return Ok(None);
        }
        match self.diff(&["--stdin", "--no-commit-id"], &self.diff_tree_input(index), &paths) {
            Ok(patch) => Ok(patch.filter(|patch| patch.code_lines() > 0)),
            Err(error) => {
                self.record_unreadable(index, &error);
                Ok(None)
            }
        }
    }

    /// Records that git failed on a commit, so that the search can tell the user.
    pub fn record_unreadable(&self, index: CommitIndex, error: &anyhow::Error) {
        self.unreadable.lock().insert(index, format!("{error:#}"));
    }

    /// Returns on how many commits git failed, and its error for the newest. Returns None if it
    /// never failed.
    pub fn unreadable(&self) -> Option<(usize, String)> {
        let unreadable = self.unreadable.lock();
        Some((unreadable.len(), unreadable.values().next()?.clone()))
    }

    /// Returns the diff of `paths` between two commits. Returns None if it is over the size limit,
    /// or git fails.
    pub fn between(&self, old: &str, new: &str, paths: &[String]) -> Option<Patch> {
        self.diff(&[old, new], "", paths).ok()?
    }

    /// Runs `git diff-tree` on `paths`, for the commits that the arguments in `sides` or the stdin
    /// `input` name. Returns None if the diff is over the size limit.
    fn diff(&self, sides: &[&str], input: &str, paths: &[String]) -> anyhow::Result<Option<Patch>> {
        let paths = Vec::from_iter(paths.iter().map(String::as_str));
        let arguments =
            [&DIFF_TREE[..], &["--patch", "--find-renames"], sides, &["--"], &paths].concat();
        let mut bytes = Vec::new();
        let read = self.git.stream(&arguments, input.as_bytes(), |output| {
            output.take(self.limit.bytes() as u64 + 1).read_to_end(&mut bytes)?;
            anyhow::ensure!(bytes.len() <= self.limit.bytes(), PastLimit);
            Ok(())
        });
        match read {
            Err(error) if error.is::<PastLimit>() => return Ok(None),
            read => read?,
        }
        Ok(Some(Patch::read(&String::from_utf8_lossy(&bytes))))
    }

    /// Returns the paths that a commit changed and that a review would read.
    pub fn paths(&self, index: CommitIndex) -> anyhow::Result<Arc<[String]>> {
        self.list([index])?;
        Ok(self.paths.lock()[&index].clone())
    }

    /// Returns the line of input that makes `git diff-tree --stdin` diff one commit. A merge is
    /// compared with its first parent, as in a review.
    fn diff_tree_input(&self, index: CommitIndex) -> String {
        let commit = &self.log[index];
        match commit.parents.first() {
            Some(parent) => format!("{} {parent}\n", commit.id),
            None => format!("{}\n", commit.id),
        }
    }
}

impl Patch {
    /// Parses a unified diff, and keeps the files that are product code.
    pub fn read(text: &str) -> Self {
        let code = diff::parse(text).into_iter().filter(|file| is_product_code(&file.path));
        let files = code.map(|file| FilePatch {
            old_path: file.old_path.unwrap_or_else(|| file.path.clone()),
            path: file.path,
            diff: text[file.span].to_owned(),
        });
        Self { bytes: text.len(), files: files.collect() }
    }

    /// Returns the removed or the added lines of code in all files.
    pub fn side(&self, side: Side) -> impl Iterator<Item = Line<'_>> {
        self.files.iter().flat_map(move |file| file.side(side))
    }

    /// Returns how many lines of code the diff adds and removes.
    pub fn code_lines(&self) -> usize {
        self.files.iter().map(|file| file.code_lines().count()).sum()
    }
}

impl FilePatch {
    /// Returns the added and removed lines, without blank lines and comments.
    pub fn code_lines(&self) -> impl Iterator<Item = Line<'_>> {
        hunks::lines(&self.diff).filter(|line| line.is_changed() && !is_blank_or_comment(line.code))
    }

    /// Returns the removed or the added lines of code.
    pub fn side(&self, side: Side) -> impl Iterator<Item = Line<'_>> {
        self.code_lines().filter(move |line| line.is_removed() == (side == Side::Removed))
    }
}

/// Returns whether a line is blank or starts as a comment does. Only its start is looked at, so the
/// inside of a block comment may pass for code.
fn is_blank_or_comment(line: &str) -> bool {
    let first_word = line.split_whitespace().next().unwrap_or("#");
    // In C, `#if` and `*pointer` are code.
    ["#", "*", "*/", "--"].contains(&first_word)
        || ["//", "/*", "<!--"].iter().any(|mark| first_word.starts_with(mark))
}

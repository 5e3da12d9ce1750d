//! What commits changed, as far as a review would read it.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::sync::{Arc, Mutex, PoisonError};

use brainstorm_core::change::diff;
use brainstorm_core::change::hunks::{self, Line};

use super::log::{Log, Place};
use super::paths::is_product_code;
use crate::SizeLimit;
use crate::admit::Policy;
use crate::git::Git;

/// A commit with more is taken as too large, and its diff is never made.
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

pub struct Changes<'a> {
    pub git: &'a Git,
    pub log: &'a Log,
    policy: &'a Policy,
    limit: SizeLimit,
    /// The paths that a review would read, for each commit that has been listed.
    paths: Mutex<HashMap<Place, Arc<[String]>>>,
    /// Why git gave no diff or blame of a commit, as where a clone lacks one of its files.
    unreadable: Mutex<BTreeMap<Place, String>>,
}

/// One commit's diff, of which only the product's code is kept.
pub struct Patch {
    /// The size of all that a review would read.
    pub bytes: usize,
    pub files: Vec<FilePatch>,
}

pub struct FilePatch {
    pub path: String,
    /// The path before the commit.
    pub old_path: String,
    diff: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Removed,
    Added,
}

/// The error with which reading a diff is broken off.
#[derive(Debug)]
struct PastLimit;

impl std::fmt::Display for PastLimit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the diff is past the limit")
    }
}

impl<'a> Changes<'a> {
    pub fn new(git: &'a Git, log: &'a Log, policy: &'a Policy, limit: SizeLimit) -> Self {
        Self { git, log, policy, limit, paths: Mutex::default(), unreadable: Mutex::default() }
    }

    /// Lists the paths of many commits with one git command, so that later questions need none.
    pub fn list(&self, places: impl IntoIterator<Item = Place>) -> anyhow::Result<()> {
        let mut known = self.paths.lock().unwrap_or_else(PoisonError::into_inner);
        let unknown = places.into_iter().filter(|place| !known.contains_key(place));
        let mut listed: HashMap<Place, Vec<String>> = unknown.map(|it| (it, Vec::new())).collect();
        if listed.is_empty() {
            return Ok(());
        }
        let input = String::from_iter(listed.keys().map(|place| self.sides(*place)));
        let arguments = [&DIFF_TREE[..], &["--stdin", "--raw", "-z", "--no-renames"]].concat();
        let output = self.git.output(&arguments, input.as_bytes())?;
        let output = String::from_utf8_lossy(&output);
        let mut fields = output.split_terminator('\0');
        let mut commit = None;
        while let Some(field) = fields.next() {
            if !field.starts_with(':') {
                commit = self.log.place_of(field);
            } else if let (Some(commit), Some(path)) = (commit, fields.next())
                && self.policy.would_read(path)
            {
                listed.entry(commit).or_default().push(path.to_owned());
            }
        }
        known.extend(listed.into_iter().map(|(place, paths)| (place, paths.into())));
        Ok(())
    }

    /// None unless the commit changes code, and is small enough to review.
    pub fn patch(&self, place: Place) -> anyhow::Result<Option<Patch>> {
        let paths = self.paths(place)?;
        let has_code = paths.iter().any(|path| is_product_code(path));
        if !has_code || paths.len() > MOST_FILES || !self.log.has_known_change(place) {
            return Ok(None);
        }
        match self.diff(&["--stdin", "--no-commit-id"], &self.sides(place), &paths) {
            Ok(patch) => Ok(patch.filter(|patch| patch.code_lines() > 0)),
            Err(error) => {
                self.pass_over(place, &error);
                Ok(None)
            }
        }
    }

    /// Records that git failed on this commit, so that the search can say so.
    pub fn pass_over(&self, place: Place, error: &anyhow::Error) {
        let mut unreadable = self.unreadable.lock().unwrap_or_else(PoisonError::into_inner);
        unreadable.insert(place, format!("{error:#}"));
    }

    /// On how many commits git failed, and why it failed on the newest.
    pub fn unreadable(&self) -> Option<(usize, String)> {
        let unreadable = self.unreadable.lock().unwrap_or_else(PoisonError::into_inner);
        Some((unreadable.len(), unreadable.values().next()?.clone()))
    }

    /// What became of `paths` between two commits. None if that is more than a review takes, or unknown.
    pub fn between(&self, old: &str, new: &str, paths: &[String]) -> Option<Patch> {
        self.diff(&[old, new], "", paths).ok()?
    }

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

    /// The paths that it changed, and that a review would read.
    pub fn paths(&self, place: Place) -> anyhow::Result<Arc<[String]>> {
        self.list([place])?;
        Ok(self.paths.lock().unwrap_or_else(PoisonError::into_inner)[&place].clone())
    }

    /// A line of input for `diff-tree`. A merge is compared with its first parent, as in a review.
    fn sides(&self, place: Place) -> String {
        let commit = &self.log[place];
        match commit.parents.first() {
            Some(parent) => format!("{} {parent}\n", commit.id),
            None => format!("{}\n", commit.id),
        }
    }
}

impl Patch {
    pub fn read(text: &str) -> Self {
        let code = diff::parse(text).into_iter().filter(|file| is_product_code(&file.path));
        let files = code.map(|file| FilePatch {
            old_path: file.old_path.unwrap_or_else(|| file.path.clone()),
            path: file.path,
            diff: text[file.span].to_owned(),
        });
        Self { bytes: text.len(), files: files.collect() }
    }

    pub fn side(&self, side: Side) -> impl Iterator<Item = Line<'_>> {
        self.files.iter().flat_map(move |file| file.side(side))
    }

    /// How many lines of code it adds and removes.
    pub fn code_lines(&self) -> usize {
        self.files.iter().map(|file| file.code_lines().count()).sum()
    }
}

impl FilePatch {
    /// The lines that it adds and removes, without blank lines and comments.
    pub fn code_lines(&self) -> impl Iterator<Item = Line<'_>> {
        hunks::lines(&self.diff).filter(|line| line.is_changed() && !is_blank_or_comment(line.code))
    }

    /// The lines of code that it removes, or those that it adds.
    pub fn side(&self, side: Side) -> impl Iterator<Item = Line<'_>> {
        self.code_lines().filter(move |line| line.is_removed() == (side == Side::Removed))
    }
}

/// It goes by the line's start alone, so the inside of a block comment may pass for code.
fn is_blank_or_comment(line: &str) -> bool {
    let first_word = line.split_whitespace().next().unwrap_or("#");
    // In C, `#if` and `*pointer` are code.
    ["#", "*", "*/", "--"].contains(&first_word)
        || ["//", "/*", "<!--"].iter().any(|mark| first_word.starts_with(mark))
}

//! Lists the commits between the two sides of a change, for the secret check. A secret that one
//! commit adds and the next removes is in neither side, yet it is pushed with them.

use anyhow::Context;

use super::listing::{self, DiffEntry};
use crate::revisions::empty_tree;
use crate::{Repository, Sides};

/// Each commit's files are read whole, so a very long range would hold up the review.
pub const MOST_COMMITS: usize = 1000;
const SHORT_ID_DIGITS: usize = 12;

/// The commits inside a change.
#[derive(Default)]
pub struct CommitHistory {
    /// Each commit's short id and what it changed, oldest first.
    pub commits: Vec<(String, Vec<DiffEntry>)>,
    /// The old side of the change.
    pub base: String,
    /// The change has older commits than the [`MOST_COMMITS`] that are listed.
    pub has_more: bool,
}

impl CommitHistory {
    /// Returns the changed files of all the commits.
    pub fn entries(&self) -> impl Iterator<Item = &DiffEntry> + Clone {
        self.commits.iter().flat_map(|(_, entries)| entries)
    }
}

impl Repository {
    /// Lists the commits between `sides` with the files that each changed. The history is empty if
    /// comparing the two sides already shows everything, as for uncommitted work or a single
    /// commit.
    pub(super) fn history(&self, sides: &Sides) -> anyhow::Result<CommitHistory> {
        // Only a range has commits of its own.
        if sides.trusted.is_none() {
            return Ok(CommitHistory::default());
        }
        let listed = self.commit_ids(sides)?;
        let mut ids: Vec<_> = listed.lines().collect();
        if ids.is_empty() || ids == sides.head().as_slice() {
            return Ok(CommitHistory::default());
        }

        let has_more = ids.len() > MOST_COMMITS;
        ids.truncate(MOST_COMMITS);
        let input: String = ids.iter().rev().flat_map(|id| [id, "\n"]).collect();
        // With `-c`, a merge lists the files that differ from all its parents.
        let arguments =
            [&["diff-tree", "--stdin", "--root", "-r", "-c"], &listing::OPTIONS[..]].concat();
        let output = self.git.output(&arguments, input.as_bytes())?;

        let output = String::from_utf8_lossy(&output);
        let mut fields = output.split_terminator('\0');
        let mut commits: Vec<(String, Vec<DiffEntry>)> = Vec::new();
        while let Some(field) = fields.next() {
            if field.starts_with(':') {
                let (_, entries) =
                    commits.last_mut().context("git listed a change of no commit")?;
                entries.push(DiffEntry::parse(field, &mut fields)?);
            } else {
                commits.push((field.chars().take(SHORT_ID_DIGITS).collect(), Vec::new()));
            }
        }
        Ok(CommitHistory { commits, base: sides.old.clone(), has_more })
    }

    /// Returns the ids of the commits between `sides`, one a line and newest first. There is one
    /// more than [`MOST_COMMITS`] if the range is longer, and none if a side is only a tree.
    fn commit_ids(&self, sides: &Sides) -> anyhow::Result<String> {
        let tip = sides.head().unwrap_or("HEAD");
        let most = format!("--max-count={}", MOST_COMMITS + 1);
        let from_tip = format!("{tip}^{{commit}}");
        let not_old = format!("^{}^{{commit}}", sides.old);

        // A shallow clone's oldest commit has no parent, and would seem to add every file.
        match self.git.text(&["rev-list", "--min-parents=1", &most, &from_tip, &not_old, "--"]) {
            Ok(listed) => Ok(listed),
            Err(_) if self.has_commit(tip) && sides.old == empty_tree(&self.git)? => {
                self.git.text(&["rev-list", &most, &from_tip, "--"])
            }
            // Any other tree has no history.
            Err(_) if !(self.has_commit(tip) && self.has_commit(&sides.old)) => Ok(String::new()),
            Err(error) => Err(error),
        }
    }
}

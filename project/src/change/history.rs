//! The commits between the two sides of a change. A secret that one adds and the next removes is in
//! neither side, yet it is pushed with them.

use anyhow::Context;

use super::listing::{self, Entry};
use crate::revisions::empty_tree;
use crate::{Repository, Sides};

/// Each commit's files are read whole, so a very long range would hold up the review.
pub const MOST_COMMITS: usize = 1000;
const SHORT_ID_DIGITS: usize = 12;

#[derive(Default)]
pub struct History {
    /// Each commit's short id and what it changed, oldest first.
    pub commits: Vec<(String, Vec<Entry>)>,
    /// The old side of the change.
    pub base: String,
    /// There are older ones than the [`MOST_COMMITS`] that are listed.
    pub has_more: bool,
}

impl History {
    /// What all of its commits changed.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.commits.iter().flat_map(|(_, entries)| entries)
    }
}

impl Repository {
    /// It is empty where comparing the two sides shows all that there is.
    pub(super) fn history(&self, sides: &Sides) -> anyhow::Result<History> {
        // Only a range has commits of its own.
        if sides.trusted.is_none() {
            return Ok(History::default());
        }
        let tip = sides.head().unwrap_or("HEAD");
        let most = format!("--max-count={}", MOST_COMMITS + 1);
        let not_old = format!("^{}", sides.old);
        // A shallow clone's oldest commit has no parent, and would seem to add every file.
        let ends = [tip, &not_old].map(|end| format!("{end}^{{commit}}"));
        let listed =
            self.git.text(&["rev-list", "--min-parents=1", &most, &ends[0], &ends[1], "--"]);
        let listed = match listed {
            Ok(listed) => listed,
            Err(_) if self.has_commit(tip) && sides.old == empty_tree(&self.git)? => {
                self.git.text(&["rev-list", &most, &ends[0], "--"])?
            }
            // Any other tree has no history.
            Err(_) if !(self.has_commit(tip) && self.has_commit(&sides.old)) => String::new(),
            Err(error) => return Err(error),
        };
        let mut ids: Vec<_> = listed.lines().collect();
        if ids.is_empty() || ids == sides.head().as_slice() {
            return Ok(History::default());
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
        let mut commits: Vec<(String, Vec<Entry>)> = Vec::new();
        while let Some(field) = fields.next() {
            if field.starts_with(':') {
                let (_, entries) =
                    commits.last_mut().context("git listed a change of no commit")?;
                entries.push(Entry::parse(field, &mut fields)?);
            } else {
                commits.push((field.chars().take(SHORT_ID_DIGITS).collect(), Vec::new()));
            }
        }
        Ok(History { commits, base: sides.old.clone(), has_more })
    }
}

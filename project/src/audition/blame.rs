//! Runs `git blame` to find the commit that wrote the lines which a fix changed. The search uses
//! this for a fix whose message names no cause.

use std::collections::BTreeSet;

use super::changes::{CommitChanges, Patch, Side};
use super::log::CommitIndex;

/// With `-w`, a commit that only indents a line is not its author. Users often set
/// `blame.ignoreRevsFile` for all their repositories, and blame fails in those that lack the file.
const BLAME: [&str; 6] =
    ["blame", "--porcelain", "--root", "--no-textconv", "--no-ignore-revs-file", "-w"];

/// Returns the commit that last changed all the lines of code that `fix` removes. `patch` is the
/// fix's diff. Returns None if there are several such commits or none, if the commit is too old, or
/// if git fails, which is recorded in `changes`.
pub fn sole_author(
    changes: &CommitChanges,
    fix: CommitIndex,
    patch: &Patch,
) -> Option<CommitIndex> {
    let log = changes.log;
    let parent = log[fix].parents.first()?;
    let boundary = log.out_of_reach_before(fix).map(|commit| format!("^{}", commit.id));

    let mut authors = BTreeSet::new();
    for file in &patch.files {
        let removed = file.side(Side::Removed).filter_map(|line| line.old);
        let ranges = Vec::from_iter(removed.map(|number| format!("-L{number},{number}")));
        if ranges.is_empty() {
            continue;
        }

        let mut arguments = [&BLAME[..], &[parent]].concat();
        arguments.extend(ranges.iter().chain(&boundary).map(String::as_str));
        arguments.extend(["--", &file.old_path]);
        let blamed = match changes.git.text(&arguments) {
            Ok(blamed) => blamed,
            Err(error) => {
                changes.record_unreadable(fix, &error);
                return None;
            }
        };

        for line in blamed.lines() {
            let first_word = line.split(' ').next().unwrap_or_default();
            if line == "boundary" {
                return None;
            }
            // A header starts with a commit id, and a line of the file starts with a tab.
            if first_word.len() == parent.len() && !line.starts_with('\t') {
                authors.insert(log.index_of(first_word)?);
            }
        }
        if authors.len() > 1 {
            return None;
        }
    }
    authors.pop_first()
}

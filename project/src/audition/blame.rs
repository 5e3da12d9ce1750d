//! Asks git which commit wrote the lines that a fix changed.

use std::collections::BTreeSet;

use super::changes::{Changes, Patch, Side};
use super::log::Place;

/// With `-w`, a commit that only indents a line is not its author. Users often set
/// `blame.ignoreRevsFile` for all their repositories, and blame fails in those that lack the file.
const BLAME: [&str; 6] =
    ["blame", "--porcelain", "--root", "--no-textconv", "--no-ignore-revs-file", "-w"];

/// The commit that last changed all the lines that `fix` removes. None if there are several such
/// commits or none, if it is out of reach, or if git can't tell.
pub fn sole_author(changes: &Changes, fix: Place, patch: &Patch) -> Option<Place> {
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
        let blamed = changes.git.text(&arguments);
        for line in blamed.inspect_err(|error| changes.pass_over(fix, error)).ok()?.lines() {
            let first_word = line.split(' ').next().unwrap_or_default();
            if line == "boundary" {
                return None;
            }
            if first_word.len() == parent.len() && !line.starts_with('\t') {
                authors.insert(log.place_of(first_word)?);
            }
        }
        if authors.len() > 1 {
            return None;
        }
    }
    authors.pop_first()
}

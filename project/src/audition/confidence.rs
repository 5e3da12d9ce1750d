//! Scores how likely a pair of commits is to be a real fault and its fix.
//!
//! The points only rank the pairs. They were set on model-labelled pairs from public repositories,
//! and docs/contributing/benchmarks.md says how well they do. They are given in three steps, from
//! the cheapest to the most expensive (message, paths, diffs), so that git runs only for the most
//! promising leads.

use super::changes::{CommitChanges, Patch};
use super::leads::Lead;
use super::log::{CommitIndex, CommitLog, DAY};
use super::message::{self, Relation};
use super::origin::{self, Origin};
use super::paths;

/// Once enough pairs have this many points, the search looks no further.
pub const SURE: i32 = 8;

/// How many of a fix's files [`uses_a_later_name`] reads.
const MOST_FILES_READ: usize = 3;

/// Returns a lead's points for the fix's message and age. They may be negative.
pub fn message_points(log: &CommitLog, Lead { fix, named }: &Lead) -> i32 {
    let commit = &log[*fix];
    let names_a_fault = message::names_a_fault(&commit.message);
    let relation = match named.as_ref().map(|named| named.relation) {
        Some(Relation::Blames) => 4,
        Some(Relation::Reverts) if names_a_fault => 3,
        // With no reason, a revert may be a change of mind, and a judge has little to go by.
        Some(Relation::Reverts) => -3,
        Some(Relation::FollowsUp) => 1,
        Some(Relation::Mentions) | None => 0,
    };
    relation
        + sum([
            (names_a_fault, 2),
            (message::names_a_fault(commit.subject()), 1),
            (message::says_fix(commit.subject()), 2),
            (message::may_be_cosmetic(commit.subject()), -4),
            (message::may_change_no_behavior(&commit.message), -3),
            // Recent faults are more like the ones to come, and less likely to be known to a model.
            (log[0].time - commit.time > 3 * 365 * DAY, -1),
        ])
}

/// Returns a lead's points for the `paths` that the fix changes: more if it changes a test, and
/// fewer if all its code is data or style.
pub fn path_points(paths: &[String]) -> i32 {
    let mut code = paths.iter().filter(|path| paths::is_product_code(path));
    sum([
        // A fault in behavior is often pinned by a test.
        (paths.iter().any(|path| paths::is_test(path)), 2),
        (code.all(|path| paths::is_data_or_style(path)), -4),
    ])
}

/// Returns a pair's points for how the fix's diff relates to the cause's, and for the time between
/// them. `origin` says what the cause did to the fixed lines.
pub fn diff_points(
    changes: &CommitChanges,
    (cause, fix): (CommitIndex, CommitIndex),
    origin: Origin,
    fix_patch: &Patch,
) -> i32 {
    let log = changes.log;
    let days = (log[fix].time - log[cause].time) / DAY;
    let of_origin = match origin {
        Origin::Restored | Origin::New => 3,
        Origin::Edited | Origin::Elsewhere => 0,
        Origin::Rewritten => -1,
        Origin::Inherited => -4,
    };
    let is_second_try = origin != Origin::Restored && message::is_fix(log[cause].subject());
    of_origin
        + sum([
            // A fix of a fix often finishes the work on a fault that is older than both.
            (is_second_try, -2),
            (origin::changes_only_text(fix_patch), -4),
            (uses_a_later_name(changes, (cause, fix), fix_patch), -3),
            // The longer it took, the likelier that some commit in between brought the fault.
            (days > 90, -1),
            (days > 365, -2),
        ])
}

/// Returns whether the fix uses an identifier that its file gained only after the cause. The fix
/// then follows some later change, such as a rename that was left half done.
fn uses_a_later_name(
    changes: &CommitChanges,
    (cause, fix): (CommitIndex, CommitIndex),
    fix_patch: &Patch,
) -> bool {
    let log = changes.log;
    let Some(before_fix) = log[fix].parents.first() else { return false };
    fix_patch.files.iter().take(MOST_FILES_READ).any(|file| {
        let names = origin::new_names(file);
        if names.is_empty() {
            return false;
        }
        let text_at = |commit: &str| {
            let bytes = changes.git.bytes_at(commit, &file.old_path)?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        };
        let Some(at_cause) = text_at(&log[cause].id) else { return false };
        let later = Vec::from_iter(names.into_iter().filter(|name| !at_cause.contains(name)));
        !later.is_empty()
            && text_at(before_fix).is_some_and(|now| later.iter().any(|name| now.contains(name)))
    })
}

/// Adds up the points of the conditions that hold.
fn sum<const N: usize>(conditions: [(bool, i32); N]) -> i32 {
    conditions.into_iter().filter(|(holds, _)| *holds).map(|(_, points)| points).sum()
}

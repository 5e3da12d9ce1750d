//! How likely a pair is to be a real fault and its fix, in points.
//!
//! The points only rank the pairs. They were set on model-labelled pairs from public repositories, and
//! docs/contributing/benchmarks.md says how well they do. They come in three steps, from the
//! cheapest to learn to the dearest, so that git is run only for the most promising leads.

use super::changes::Patch;
use super::leads::Lead;
use super::log::{DAY, Log, Place};
use super::message::{self, Relation};
use super::origin::{self, Origin};
use super::paths;

/// Once enough pairs have this many points, the search looks no further.
pub const SURE: i32 = 7;

pub fn of_message(log: &Log, Lead { fix, named }: &Lead) -> i32 {
    let commit = &log[*fix];
    let names_a_fault = message::names_a_fault(&commit.message);
    let relation = match named.as_ref().map(|named| named.relation) {
        Some(Relation::Blames) => 4,
        // With no reason, a revert may be a change of mind, and a judge has little to go by.
        Some(Relation::Reverts) => {
            if names_a_fault {
                3
            } else {
                -3
            }
        }
        Some(Relation::FollowsUp) => 1,
        Some(Relation::Mentions) | None => 0,
    };
    relation
        + sum([
            (names_a_fault, 2),
            (message::names_a_fault(commit.subject()), 1),
            (message::is_fix(commit.subject()), 1),
            (message::may_be_cosmetic(commit.subject()), -4),
            (message::may_change_no_behavior(&commit.message), -3),
            // Recent faults are more like the ones to come, and less likely to be known to a model.
            (log[0].time - commit.time > 3 * 365 * DAY, -1),
        ])
}

/// `paths` are those that the fix changes.
pub fn of_paths(paths: &[String]) -> i32 {
    let mut code = paths.iter().filter(|path| paths::is_product_code(path));
    sum([
        // A fault in behavior is often pinned by a test.
        (paths.iter().any(|path| paths::is_test(path)), 2),
        (code.all(|path| paths::is_data_or_style(path)), -4),
    ])
}

pub fn of_diffs(log: &Log, (cause, fix): (Place, Place), origin: Origin, fix_patch: &Patch) -> i32 {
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
            (log[fix].time - log[cause].time > 90 * DAY, -1),
        ])
}

fn sum<const N: usize>(signs: [(bool, i32); N]) -> i32 {
    signs.into_iter().filter(|(is_there, _)| *is_there).map(|(_, points)| points).sum()
}

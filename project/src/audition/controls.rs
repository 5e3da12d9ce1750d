//! Finds controls: commits like the faulty ones that never needed a fix, as far as history shows.

use std::collections::{BTreeSet, HashSet};

use brainstorm_core::audition::short_id;
use rayon::prelude::*;

use super::changes::{CommitChanges, Patch};
use super::faults::Fault;
use super::log::{CommitIndex, CommitLog, DAY};
use super::message;
use super::paths::is_product_code;

/// A younger commit can't be a control, since its fix may be yet to come.
pub const LEAST_AGE_DAYS: i64 = 60;
/// The longest time for which a control is watched for a fix, however slowly the faults were fixed.
const LONGEST_WAIT: i64 = 180 * DAY;
/// For each fault, how many nearby commits have their paths listed.
const LISTED: usize = 80;
/// How many of those have their diffs read.
const READ: usize = 10;
/// If a commit's lines changed and more fixes than this followed it, it is assumed to have been
/// fixed, since listing the paths of them all would be slow.
const MOST_REPAIRS: usize = 2000;

/// A commit that is taken to be sound, with the sentence that tells the user why.
pub struct Control {
    pub commit: CommitIndex,
    pub reason: String,
}

/// Returns up to `wanted` controls, at most one for each fault and like its cause in size and age.
/// `now` is in seconds since 1970.
pub fn find(
    changes: &CommitChanges,
    faults: &[Fault],
    wanted: usize,
    now: i64,
) -> anyhow::Result<Vec<Control>> {
    let indexes = (0..changes.log.commits.len()).into_par_iter();
    let repairs = indexes.filter(|index| is_repair(changes.log, *index)).collect();
    let mut candidates = candidates(changes.log, faults, &repairs, now);

    let mut controls = Vec::new();
    // Every other fault comes first, so that a few controls are spread over all the faults.
    for fault in faults.iter().step_by(2).chain(faults.iter().skip(1).step_by(2)) {
        if controls.len() == wanted {
            break;
        }
        for (commit, patch) in most_alike(changes, fault.cause, &candidates)? {
            candidates.retain(|other| *other != commit);
            if !may_have_been_fixed(changes, commit, &patch, &repairs)? {
                let like = short_id(&changes.log[fault.cause].id);
                let reason = format!(
                    "It is a control for {like}. No later message names it, and no fix changed its lines."
                );
                controls.push(Control { commit, reason });
                break;
            }
        }
    }
    Ok(controls)
}

/// Returns the commits that could be controls: old enough, with one parent, named by no other
/// message, not part of a fault, and neither one of the `repairs` nor housekeeping.
fn candidates(
    log: &CommitLog,
    faults: &[Fault],
    repairs: &BTreeSet<CommitIndex>,
    now: i64,
) -> Vec<CommitIndex> {
    // History may have ended long ago, so a control must also have stood for as long as three
    // quarters of the faults took to be fixed.
    let mut waits = Vec::from_iter(faults.iter().map(|fault| fault.seconds_to_fix(log)));
    waits.sort();
    let wait = waits.get(waits.len() * 3 / 4).map_or(0, |wait| LONGEST_WAIT.min(*wait));
    let latest = (log[0].time - wait).min(now - LEAST_AGE_DAYS * DAY);

    let named_in = |index: CommitIndex| {
        let references = message::references(&log[index].message);
        references
            .filter_map(|(reference, _)| log.resolve(&reference))
            .filter(move |named| *named != index)
    };
    let indexes = || (0..log.commits.len()).into_par_iter();
    let mut suspect: HashSet<_> = indexes().flat_map_iter(named_in).collect();
    suspect.extend(faults.iter().flat_map(|fault| [fault.cause, fault.fix]));
    let is_candidate = |index: &CommitIndex| {
        let commit = &log[*index];
        commit.time <= latest
            && commit.parents.len() == 1
            && !suspect.contains(index)
            && !repairs.contains(index)
            && !message::is_housekeeping(commit.subject())
    };
    indexes().filter(is_candidate).collect()
}

/// Returns whether a commit is a fix or a revert, or its message blames, reverts or follows up a
/// commit in the log.
fn is_repair(log: &CommitLog, index: CommitIndex) -> bool {
    let commit = &log[index];
    let blames = |(reference, around): (_, message::Surroundings)| {
        log.resolve(&reference).is_some()
            && around.relation(&reference) != message::Relation::Mentions
    };
    message::is_fix(commit.subject())
        || message::is_revert(commit.subject())
        || message::references(&commit.message).any(blames)
}

/// Returns a few `candidates` from around the time of `cause` with their diffs, the nearest to it
/// in size first. The result is empty if `cause` has no usable diff.
fn most_alike(
    changes: &CommitChanges,
    cause: CommitIndex,
    candidates: &[CommitIndex],
) -> anyhow::Result<Vec<(CommitIndex, Patch)>> {
    let Some(cause_patch) = changes.patch(cause)? else { return Ok(Vec::new()) };
    let mut near = candidates.to_vec();
    near.sort_by_key(|index| index.abs_diff(cause));
    near.truncate(LISTED);
    changes.list(near.iter().copied())?;

    let mut with_code = Vec::new();
    for index in near {
        let files = changes.paths(index)?.iter().filter(|path| is_product_code(path)).count();
        if files > 0 {
            with_code.push((index, files));
        }
    }
    with_code.sort_by_key(|(_, files)| files.abs_diff(cause_patch.files.len()));
    with_code.truncate(READ);

    let patches: Vec<_> = with_code
        .par_iter()
        .map(|(index, _)| changes.patch(*index))
        .collect::<anyhow::Result<_>>()?;
    let mut alike = Vec::new();
    for ((index, _), patch) in with_code.into_iter().zip(patches) {
        if let Some(patch) = patch {
            alike.push((index, patch));
        }
    }
    alike.sort_by_key(|(_, patch)| {
        100 * patch.bytes.max(cause_patch.bytes) / patch.bytes.min(cause_patch.bytes)
    });
    Ok(alike)
}

/// Returns whether a commit may have needed a fix: within about [`LONGEST_WAIT`] of it, its lines
/// changed and one of the `repairs` touched one of its files. `patch` is the commit's diff. If the
/// later diff can't be read, the lines count as changed.
fn may_have_been_fixed(
    changes: &CommitChanges,
    index: CommitIndex,
    patch: &Patch,
    repairs: &BTreeSet<CommitIndex>,
) -> anyhow::Result<bool> {
    let log = changes.log;
    let later = log.long_after(index, LONGEST_WAIT);
    let paths = Vec::from_iter(patch.files.iter().map(|file| file.path.clone()));
    let since = changes.between(&log[index].id, &log[later].id, &paths);
    if since.is_some_and(|since| !touches_lines_of(&since, patch)) {
        return Ok(false);
    }

    let repairs = repairs.range(later..index).copied();
    if repairs.clone().count() > MOST_REPAIRS {
        return Ok(true);
    }
    changes.list(repairs.clone())?;
    for repair in repairs {
        if changes.paths(repair)?.iter().any(|path| paths.contains(path)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns whether the `later` diff changes a line that the `earlier` one wrote. A fix may only add
/// a line, so a change to the line above or below counts too.
fn touches_lines_of(later: &Patch, earlier: &Patch) -> bool {
    earlier.files.iter().any(|file| {
        let written: HashSet<_> = file.code_lines().filter_map(|line| line.new).collect();
        let same_file = later.files.iter().filter(|other| other.old_path == file.path);
        let mut changed =
            same_file.flat_map(|other| other.code_lines()).filter_map(|line| line.old);
        changed.any(|number| {
            (number.saturating_sub(1)..=number + 1).any(|near| written.contains(&near))
        })
    })
}

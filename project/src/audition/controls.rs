//! Finds controls: commits like the faulty ones that never needed a fix, as far as history shows.

use std::collections::{BTreeSet, HashSet};

use brainstorm_core::audition::short_id;
use rayon::prelude::*;

use super::changes::{Changes, Patch};
use super::faults::Fault;
use super::log::{DAY, Log, Place};
use super::message;
use super::paths::is_product_code;

pub const LEAST_AGE_DAYS: i64 = 60;
/// A control is watched for a fix for this long, however slowly the faults were fixed.
const LONGEST_WAIT: i64 = 180 * DAY;
/// For each fault, the paths of so many of its neighbours are listed, and so many diffs are read.
const LISTED: usize = 80;
const READ: usize = 10;
/// With more fixes than this in its wait, a commit whose lines have changed is taken as fixed, since
/// listing their paths would be slow.
const MOST_REPAIRS: usize = 2000;

pub struct Control {
    pub commit: Place,
    pub reason: String,
}

/// Each control is like one of the faults in size and age. `now` is in seconds since 1970.
pub fn find(
    changes: &Changes,
    faults: &[Fault],
    wanted: usize,
    now: i64,
) -> anyhow::Result<Vec<Control>> {
    let places = (0..changes.log.commits.len()).into_par_iter();
    let repairs = places.filter(|place| is_repair(changes.log, *place)).collect();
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

/// The commits that are old enough, and of which no message says anything bad.
fn candidates(log: &Log, faults: &[Fault], repairs: &BTreeSet<Place>, now: i64) -> Vec<Place> {
    // History may have ended long ago, so a control must also have stood for as long as three
    // quarters of the faults took to be fixed.
    let mut waits = Vec::from_iter(faults.iter().map(|fault| fault.seconds_to_fix(log)));
    waits.sort();
    let wait = waits.get(waits.len() * 3 / 4).map_or(0, |wait| LONGEST_WAIT.min(*wait));
    let latest = (log[0].time - wait).min(now - LEAST_AGE_DAYS * DAY);

    let named_in = |place: Place| {
        let references = message::references(&log[place].message);
        references.filter_map(|(it, _)| log.resolve(&it)).filter(move |named| *named != place)
    };
    let places = || (0..log.commits.len()).into_par_iter();
    let mut suspect: HashSet<_> = places().flat_map_iter(named_in).collect();
    suspect.extend(faults.iter().flat_map(|fault| [fault.cause, fault.fix]));
    let is_candidate = |place: &Place| {
        let commit = &log[*place];
        commit.time <= latest
            && commit.parents.len() == 1
            && !suspect.contains(place)
            && !repairs.contains(place)
            && !message::is_housekeeping(commit.subject())
    };
    places().filter(is_candidate).collect()
}

fn is_repair(log: &Log, place: Place) -> bool {
    let commit = &log[place];
    let blames = |(reference, around): (_, message::Around)| {
        log.resolve(&reference).is_some()
            && around.relation(&reference) != message::Relation::Mentions
    };
    message::is_fix(commit.subject())
        || message::is_revert(commit.subject())
        || message::references(&commit.message).any(blames)
}

/// Some candidates from around the time of `cause`, the nearest to it in size first.
fn most_alike(
    changes: &Changes,
    cause: Place,
    candidates: &[Place],
) -> anyhow::Result<Vec<(Place, Patch)>> {
    let Some(model) = changes.patch(cause)? else { return Ok(Vec::new()) };
    let mut near = candidates.to_vec();
    near.sort_by_key(|place| place.abs_diff(cause));
    near.truncate(LISTED);
    changes.list(near.iter().copied())?;

    let mut with_code = Vec::new();
    for place in near {
        let files = changes.paths(place)?.iter().filter(|path| is_product_code(path)).count();
        with_code.extend((files > 0).then_some((place, files)));
    }
    with_code.sort_by_key(|(_, files)| files.abs_diff(model.files.len()));
    with_code.truncate(READ);

    let read =
        with_code.par_iter().map(|(place, _)| Ok(changes.patch(*place)?.map(|it| (*place, it))));
    let mut alike = Vec::from_iter(read.collect::<anyhow::Result<Vec<_>>>()?.into_iter().flatten());
    alike.sort_by_key(|(_, patch)| {
        100 * patch.bytes.max(model.bytes) / patch.bytes.min(model.bytes)
    });
    Ok(alike)
}

/// Whether its lines have since changed while a fix touched their files.
fn may_have_been_fixed(
    changes: &Changes,
    place: Place,
    patch: &Patch,
    repairs: &BTreeSet<Place>,
) -> anyhow::Result<bool> {
    let log = changes.log;
    let later = log.long_after(place, LONGEST_WAIT);
    let paths = Vec::from_iter(patch.files.iter().map(|file| file.path.clone()));
    let since = changes.between(&log[place].id, &log[later].id, &paths);
    if since.is_some_and(|since| !touches_lines_of(&since, patch)) {
        return Ok(false);
    }
    let repairs = repairs.range(later..place).copied();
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

/// A fix may only add a line, so a change beside a line counts as one to it.
fn touches_lines_of(later: &Patch, earlier: &Patch) -> bool {
    earlier.files.iter().any(|file| {
        let written: HashSet<_> = file.code_lines().filter_map(|line| line.new).collect();
        let same_file = later.files.iter().filter(|it| it.old_path == file.path);
        let mut changed = same_file.flat_map(|it| it.code_lines()).filter_map(|line| line.old);
        changed
            .any(|number| (number.saturating_sub(1)..=number + 1).any(|it| written.contains(&it)))
    })
}

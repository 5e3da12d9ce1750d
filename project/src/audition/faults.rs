//! Pairs fixes with the commits that caused their faults.

use std::cmp::Reverse;
use std::collections::HashSet;

use brainstorm_core::audition::short_id;
use brainstorm_core::text::count;
use rayon::prelude::*;

use super::changes::{Changes, Patch};
use super::leads::{self, Lead, Named};
use super::log::{DAY, Log, Place};
use super::message::{self, Reference, Relation};
use super::origin::{self, Origin};
use super::{blame, confidence, paths};

/// Blame is followed only for a fix that is no larger, since a larger one changes sound lines too.
const SMALL_FIX_FILES: usize = 3;
const SMALL_FIX_LINES: usize = 30;
/// A larger fix does more than mend one fault, unless it is a revert.
const FIX_LINES: usize = 150;
/// For each fault that is wanted, so many leads have their paths listed, and so many their diffs read.
/// This bounds the time, whatever the length of the history.
const LISTED_FOR_EACH: usize = 100;
const READ_FOR_EACH: usize = 15;
/// With few faults wanted the search still has room for this many, so that they are the surest ones.
const LEAST_ROOM: usize = 20;

#[derive(Clone)]
pub struct Fault {
    pub cause: Place,
    pub fix: Place,
    pub reason: String,
    /// See [`confidence`].
    points: i32,
}

impl Fault {
    pub fn seconds_to_fix(&self, log: &Log) -> i64 {
        (log[self.fix].time - log[self.cause].time).max(0)
    }
}

/// The surest first.
pub fn find(changes: &Changes, wanted: usize) -> anyhow::Result<Vec<Fault>> {
    let room = wanted.max(LEAST_ROOM);
    let mut found = Vec::new();
    for batch in promising_leads(changes, room)?.chunks(room) {
        let checked = batch.par_iter().map(|(points, lead)| check(changes, lead, *points));
        found.extend(checked.collect::<anyhow::Result<Vec<_>>>()?.into_iter().flatten());
        if best(&found).iter().filter(|fault| fault.points >= confidence::SURE).count() >= wanted {
            break;
        }
    }
    Ok(best(&found).into_iter().take(wanted).collect())
}

/// The surest first, with no commit as the cause of two, or as the fix of two.
fn best(found: &[Fault]) -> Vec<Fault> {
    let mut faults = found.to_vec();
    faults.sort_by_key(|fault| (Reverse(fault.points), fault.fix));
    let (mut causes, mut fixes) = (HashSet::new(), HashSet::new());
    faults.retain(|it| !fixes.contains(&it.fix) && causes.insert(it.cause) && fixes.insert(it.fix));
    faults
}

/// Each with the points that its message and its paths give it, the most first.
fn promising_leads(changes: &Changes, room: usize) -> anyhow::Result<Vec<(i32, Lead)>> {
    let log = changes.log;
    let all = (0..log.commits.len()).into_par_iter().flat_map_iter(|fix| leads::of(log, fix));
    let mut leads: Vec<_> = all.map(|lead| (confidence::of_message(log, &lead), lead)).collect();
    leads.sort_by_key(|(points, _)| Reverse(*points));
    leads.truncate(room * LISTED_FOR_EACH);
    changes.list(leads.iter().map(|(_, lead)| lead.fix))?;

    let mut promising = Vec::new();
    for (points, lead) in leads {
        let paths = changes.paths(lead.fix)?;
        let files = paths.iter().filter(|path| paths::is_product_code(path)).count();
        if files > 0 && (lead.named.is_some() || files <= SMALL_FIX_FILES) {
            promising.push((points + confidence::of_paths(&paths), lead));
        }
    }
    promising.sort_by_key(|(points, _)| Reverse(*points));
    promising.truncate(room * READ_FOR_EACH);
    changes.list(promising.iter().filter_map(|(_, lead)| Some(lead.named.as_ref()?.cause)))?;
    Ok(promising)
}

fn check(
    changes: &Changes,
    Lead { fix, named }: &Lead,
    points: i32,
) -> anyhow::Result<Option<Fault>> {
    let log = changes.log;
    let Some(fix_patch) = changes.patch(*fix)? else { return Ok(None) };
    let lines = fix_patch.code_lines();
    let cause = match named {
        Some(named) => {
            (named.relation == Relation::Reverts || lines <= FIX_LINES).then_some(named.cause)
        }
        None if lines > SMALL_FIX_LINES => None,
        None => blame::sole_author(changes, *fix, &fix_patch),
    };
    // A revert did not write the lines that it brought back, and taking it back mends nothing.
    let Some(cause) = cause.filter(|it| !message::is_revert(log[*it].subject())) else {
        return Ok(None);
    };
    let Some(cause_patch) = changes.patch(cause)? else { return Ok(None) };

    let origin = origin::of(&cause_patch, &fix_patch);
    let reason = match named {
        Some(named) => reason_for_named(named, origin, shares_a_file(&cause_patch, &fix_patch)),
        None => (origin < Origin::Inherited)
            .then(|| reason_for_blamed(log[*fix].time - log[cause].time)),
    };
    Ok(reason.map(|reason| {
        let points = points + confidence::of_diffs(changes, (cause, *fix), origin, &fix_patch);
        Fault { cause, fix: *fix, reason, points }
    }))
}

fn shares_a_file(cause: &Patch, fix: &Patch) -> bool {
    fix.files.iter().any(|fixed| cause.files.iter().any(|file| file.path == fixed.old_path))
}

/// None if the diffs don't bear the message out.
fn reason_for_named(named: &Named, origin: Origin, shares_a_file: bool) -> Option<String> {
    let (name, is_certain) = match &named.reference {
        Reference::Commit(id) => (short_id(id), true),
        // A number may be an issue's, or another repository's.
        Reference::PullRequest(number) => (number.as_str(), false),
    };
    match named.relation {
        Relation::Blames if is_certain || shares_a_file => {
            Some(format!("The fix's message names {name} as the cause."))
        }
        Relation::Reverts if shares_a_file => Some(format!("The fix reverts {name}.")),
        Relation::FollowsUp if shares_a_file => Some(format!("The fix is a follow-up to {name}.")),
        Relation::Mentions if origin < Origin::Inherited => {
            Some(format!("The fix's message mentions {name}, and the fix changes its lines."))
        }
        Relation::Blames | Relation::Reverts | Relation::FollowsUp | Relation::Mentions => None,
    }
}

fn reason_for_blamed(seconds_to_fix: i64) -> String {
    let when = match seconds_to_fix / DAY {
        ..=0 => "within a day".to_owned(),
        days => format!("{} later", count(days as usize, "day")),
    };
    format!("A small fix came {when}, and blame gives all of its lines to this commit.")
}

//! Finds faults: pairs of a fix and the commit that caused it. Leads from commit messages are
//! ranked, and the best are checked against the diffs.

use std::cmp::Reverse;
use std::collections::HashSet;

use brainstorm_core::audition::short_id;
use brainstorm_core::text::count;
use rayon::prelude::*;

use super::changes::{CommitChanges, Patch};
use super::leads::{self, Lead, NamedCause};
use super::log::{CommitIndex, CommitLog, DAY};
use super::message::{self, CommitReference, Relation};
use super::origin::{self, Origin};
use super::{blame, confidence, paths};

/// Blame is used only for a fix within these sizes, since a larger one changes sound lines too.
const SMALL_FIX_FILES: usize = 3;
const SMALL_FIX_LINES: usize = 30;
/// A larger fix does more than mend one fault, unless it is a revert.
const FIX_LINES: usize = 150;
/// For each fault that is wanted, how many leads have their paths listed, and how many their diffs
/// read. This bounds the time, whatever the length of the history.
const LISTED_FOR_EACH: usize = 100;
const READ_FOR_EACH: usize = 15;
/// The search is sized for at least this many faults, so that a few wanted ones are the surest.
const LEAST_ROOM: usize = 20;

/// A commit that later needed a fix, with that fix.
#[derive(Clone)]
pub struct Fault {
    pub cause: CommitIndex,
    pub fix: CommitIndex,
    /// The sentence that tells the user why the two commits were paired.
    pub reason: String,
    /// See [`confidence`].
    points: i32,
}

impl Fault {
    pub fn seconds_to_fix(&self, log: &CommitLog) -> i64 {
        (log[self.fix].time - log[self.cause].time).max(0)
    }
}

/// Returns up to `wanted` faults, the surest first. Leads are checked in batches until enough sure
/// ones are found.
pub fn find(changes: &CommitChanges, wanted: usize) -> anyhow::Result<Vec<Fault>> {
    let room = wanted.max(LEAST_ROOM);
    let mut found = Vec::new();
    for batch in promising_leads(changes, room)?.chunks(room) {
        let checked = batch.par_iter().map(|(points, lead)| check(changes, lead, *points));
        found.extend(checked.collect::<anyhow::Result<Vec<_>>>()?.into_iter().flatten());
        let sure = best(&found).iter().filter(|fault| fault.points >= confidence::SURE).count();
        if sure >= wanted {
            break;
        }
    }
    Ok(best(&found).into_iter().take(wanted).collect())
}

/// Returns the faults sorted with the surest first, without any that repeats the cause or the fix
/// of a surer one.
fn best(found: &[Fault]) -> Vec<Fault> {
    let mut faults = found.to_vec();
    faults.sort_by_key(|fault| (Reverse(fault.points), fault.fix));
    let mut causes = HashSet::new();
    let mut fixes = HashSet::new();
    faults.retain(|fault| {
        if fixes.contains(&fault.fix) || causes.contains(&fault.cause) {
            return false;
        }
        causes.insert(fault.cause);
        fixes.insert(fault.fix);
        true
    });
    faults
}

/// Returns the leads that are worth checking, each with the points for its message and its paths,
/// the highest first. `room` is how many faults the search is sized for.
fn promising_leads(changes: &CommitChanges, room: usize) -> anyhow::Result<Vec<(i32, Lead)>> {
    let log = changes.log;
    let all =
        (0..log.commits.len()).into_par_iter().flat_map_iter(|fix| leads::in_commit(log, fix));
    let mut leads: Vec<_> =
        all.map(|lead| (confidence::message_points(log, &lead), lead)).collect();
    leads.sort_by_key(|(points, _)| Reverse(*points));
    leads.truncate(room * LISTED_FOR_EACH);
    changes.list(leads.iter().map(|(_, lead)| lead.fix))?;

    let mut promising = Vec::new();
    for (points, lead) in leads {
        let paths = changes.paths(lead.fix)?;
        let files = paths.iter().filter(|path| paths::is_product_code(path)).count();
        if files > 0 && (lead.named.is_some() || files <= SMALL_FIX_FILES) {
            promising.push((points + confidence::path_points(&paths), lead));
        }
    }
    promising.sort_by_key(|(points, _)| Reverse(*points));
    promising.truncate(room * READ_FOR_EACH);
    changes.list(promising.iter().filter_map(|(_, lead)| Some(lead.named.as_ref()?.cause)))?;
    Ok(promising)
}

/// Checks a lead against the diffs, using blame if it names no cause. Returns the fault, with the
/// diffs' points added to `points`, or None if the diffs don't support it.
fn check(
    changes: &CommitChanges,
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
    let Some(cause) = cause.filter(|cause| !message::is_revert(log[*cause].subject())) else {
        return Ok(None);
    };
    let Some(cause_patch) = changes.patch(cause)? else { return Ok(None) };

    let origin = origin::classify(&cause_patch, &fix_patch);
    let reason = match named {
        Some(named) => reason_for_named(named, origin, shares_a_file(&cause_patch, &fix_patch)),
        None => (origin < Origin::Inherited)
            .then(|| reason_for_blamed(log[*fix].time - log[cause].time)),
    };
    let Some(reason) = reason else { return Ok(None) };
    let points = points + confidence::diff_points(changes, (cause, *fix), origin, &fix_patch);
    Ok(Some(Fault { cause, fix: *fix, reason, points }))
}

fn shares_a_file(cause: &Patch, fix: &Patch) -> bool {
    fix.files.iter().any(|fixed| cause.files.iter().any(|file| file.path == fixed.old_path))
}

/// Returns the sentence that explains a fault whose cause the fix's message names. Returns None if
/// the diffs don't bear the message out.
fn reason_for_named(named: &NamedCause, origin: Origin, shares_a_file: bool) -> Option<String> {
    let (name, is_certain) = match &named.reference {
        CommitReference::Commit(id) => (short_id(id), true),
        // A number may be an issue's, or another repository's.
        CommitReference::PullRequest(number) => (number.as_str(), false),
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

/// Returns the sentence that explains a fault whose cause was found by blame.
fn reason_for_blamed(seconds_to_fix: i64) -> String {
    let when = match seconds_to_fix / DAY {
        ..=0 => "within a day".to_owned(),
        days => format!("{} later", count(days as usize, "day")),
    };
    format!("A small fix came {when}, and blame gives all of its lines to this commit.")
}

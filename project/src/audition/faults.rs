//! Pairs fixes with the commits that caused their faults.

use std::collections::HashSet;

use rayon::prelude::*;

use super::blame;
use super::changes::{Changes, Patch};
use super::log::{DAY, Log, Place};
use super::message::{self, Reference, Relation};
use brainstorm_core::audition::short_id;
use brainstorm_core::text::count;

/// Blame is followed only for a fix that is no larger, since a larger one changes sound lines too.
const SMALL_FIX_FILES: usize = 3;
const SMALL_FIX_LINES: usize = 20;
/// A larger fix does more than mend one fault, unless it is a revert.
const FIX_LINES: usize = 150;
/// Of each kind of evidence, so many leads are looked at for each fault that is wanted. This bounds
/// the time, since each check starts git a few times.
const LISTED_FOR_EACH: usize = 40;
const CHECKED_FOR_EACH: usize = 8;
/// With few faults wanted the search still has this much room, so that they are the surest ones.
const LEAST_ROOM: usize = 20;

pub struct Fault {
    pub cause: Place,
    pub fix: Place,
    pub reason: String,
}

/// What ties a fix to its cause, from the surest to the least sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Evidence {
    /// The message calls it the cause, or reverts it and says what went wrong.
    Stated,
    /// The message of a fix names it, and the fix changes its lines.
    Mentioned,
    /// A small fix changes only its lines.
    Blamed,
    /// The message reverts it or follows it up, and names no fault. That may be a change of mind.
    Unexplained,
}

/// A pair that is yet to be checked against the diffs.
struct Lead {
    fix: Place,
    evidence: Evidence,
    /// None where blame is to find the cause.
    named: Option<Named>,
}

struct Named {
    cause: Place,
    reference: Reference,
    relation: Relation,
}

/// The surest first. No commit is the cause or the fix of two of them.
pub fn find(changes: &Changes, wanted: usize) -> anyhow::Result<Vec<Fault>> {
    let log = changes.log;
    let leads: Vec<_> =
        (0..log.commits.len()).into_par_iter().flat_map_iter(|fix| leads(log, fix)).collect();
    let room = wanted.max(LEAST_ROOM);
    let mut faults = Vec::new();
    let (mut causes, mut fixes) = (HashSet::new(), HashSet::new());
    for evidence in [Evidence::Stated, Evidence::Mentioned, Evidence::Blamed, Evidence::Unexplained]
    {
        let of_kind = leads.iter().filter(|it| it.evidence == evidence && !fixes.contains(&it.fix));
        let listed = Vec::from_iter(of_kind.take(room * LISTED_FOR_EACH));
        let promising = with_changes_to_code(changes, listed, room * CHECKED_FOR_EACH)?;
        // Blame is surest where the fix came soon, so all of its leads are checked and then ranked.
        let at_once = if evidence == Evidence::Blamed { usize::MAX } else { room };
        for batch in promising.chunks(at_once) {
            let checked = batch.par_iter().map(|lead| check(changes, lead));
            let checked = checked.collect::<anyhow::Result<Vec<_>>>()?;
            let mut found = Vec::from_iter(checked.into_iter().flatten());
            if evidence == Evidence::Blamed {
                found.sort_by_key(|fault| fault.seconds_to_fix(log) / DAY);
            }
            for fault in found {
                if !fixes.contains(&fault.fix) && causes.insert(fault.cause) {
                    fixes.insert(fault.fix);
                    faults.push(fault);
                }
                if faults.len() == wanted {
                    return Ok(faults);
                }
            }
        }
    }
    Ok(faults)
}

impl Fault {
    pub fn seconds_to_fix(&self, log: &Log) -> i64 {
        (log[self.fix].time - log[self.cause].time).max(0)
    }
}

/// What the message of the commit at `fix` suggests.
fn leads(log: &Log, fix: Place) -> Vec<Lead> {
    let commit = &log[fix];
    let subject = commit.subject();
    if message::is_housekeeping(subject) {
        return Vec::new();
    }
    let is_fix = message::is_fix(subject) && !message::is_revert(subject);
    let mut leads = Vec::new();
    for (reference, around) in message::references(&commit.message) {
        let Some(cause) = log.resolve(&reference).filter(|cause| *cause > fix) else { continue };
        let relation = around.relation(&reference);
        let evidence = match relation {
            // Taking back a revert mends nothing.
            Relation::Reverts if message::is_revert(log[cause].subject()) => return Vec::new(),
            Relation::Blames => Evidence::Stated,
            Relation::Reverts if message::names_a_fault(&commit.message) => Evidence::Stated,
            Relation::FollowsUp | Relation::Mentions if is_fix => Evidence::Mentioned,
            Relation::Reverts | Relation::FollowsUp => Evidence::Unexplained,
            Relation::Mentions => continue,
        };
        leads.push(Lead { fix, evidence, named: Some(Named { cause, reference, relation }) });
    }
    // Where the message names the cause, blame must not put another in its place.
    if is_fix && !commit.is_merge() && leads.iter().all(|it| it.evidence != Evidence::Stated) {
        leads.push(Lead { fix, evidence: Evidence::Blamed, named: None });
    }
    leads
}

/// The first `most` leads whose fix changes the product's code.
fn with_changes_to_code<'a>(
    changes: &Changes,
    leads: Vec<&'a Lead>,
    most: usize,
) -> anyhow::Result<Vec<&'a Lead>> {
    let mut kept = Vec::new();
    for batch in leads.chunks(most) {
        let causes = batch.iter().filter_map(|lead| Some(lead.named.as_ref()?.cause));
        changes.list(batch.iter().map(|lead| lead.fix).chain(causes))?;
        for lead in batch {
            let files = changes.code_paths(lead.fix)?.len();
            if files > 0 && (lead.named.is_some() || files <= SMALL_FIX_FILES) {
                kept.push(*lead);
            }
            if kept.len() == most {
                return Ok(kept);
            }
        }
    }
    Ok(kept)
}

fn check(changes: &Changes, lead: &Lead) -> anyhow::Result<Option<Fault>> {
    let Some(patch) = changes.patch(lead.fix)? else { return Ok(None) };
    match &lead.named {
        Some(named) => check_named(changes, lead, named, &patch),
        None => check_by_blame(changes, lead.fix, &patch),
    }
}

fn check_named(
    changes: &Changes,
    &Lead { fix, evidence, .. }: &Lead,
    Named { cause, reference, relation }: &Named,
    patch: &Patch,
) -> anyhow::Result<Option<Fault>> {
    let causes_paths = changes.code_paths(*cause)?;
    let shares_a_file = patch.files.iter().any(|file| causes_paths.contains(&file.old_path));
    let (name, is_tied) = match reference {
        Reference::Commit(id) => (short_id(id), shares_a_file || evidence == Evidence::Stated),
        // A number may be an issue's, or another repository's.
        Reference::PullRequest(number) => (number.as_str(), shares_a_file),
    };
    let is_focused = *relation == Relation::Reverts || patch.code_lines() <= FIX_LINES;
    if !is_tied || !is_focused || changes.patch(*cause)?.is_none() {
        return Ok(None);
    }
    let reason = match (relation, evidence) {
        (Relation::Blames, _) => format!("The fix's message names {name} as the cause."),
        (Relation::Reverts, Evidence::Stated) => {
            format!("The fix reverts {name}, and says what went wrong.")
        }
        (Relation::Reverts, _) => format!("The fix reverts {name}, and names no fault."),
        (Relation::FollowsUp, Evidence::Unexplained) => {
            format!("The fix is a follow-up to {name}, and names no fault.")
        }
        (Relation::FollowsUp, _) => format!("The fix is a follow-up to {name}."),
        (Relation::Mentions, _) if blame::authors(changes, fix, patch).contains(&Some(*cause)) => {
            format!("The fix's message mentions {name}, and the fix changes its lines.")
        }
        (Relation::Mentions, _) => return Ok(None),
    };
    Ok(Some(Fault { cause: *cause, fix, reason }))
}

fn check_by_blame(changes: &Changes, fix: Place, patch: &Patch) -> anyhow::Result<Option<Fault>> {
    if patch.code_lines() > SMALL_FIX_LINES {
        return Ok(None);
    }
    let authors = Vec::from_iter(blame::authors(changes, fix, patch));
    let [Some(cause)] = authors[..] else { return Ok(None) };
    let is_cause = !message::is_revert(changes.log[cause].subject())
        && changes.patch(cause)?.is_some_and(|it| blame::wrote_what_was_fixed(&it, patch));
    let fault = Fault { cause, fix, reason: String::new() };
    let when = match fault.seconds_to_fix(changes.log) / DAY {
        0 => "within a day".to_owned(),
        days => format!("{} later", count(days as usize, "day")),
    };
    let reason =
        format!("A small fix came {when}, and blame gives all of its lines to this commit.");
    Ok(is_cause.then_some(Fault { reason, ..fault }))
}

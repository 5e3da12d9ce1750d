//! What commit messages suggest: pairs of a fix and its cause that are yet to be checked against the diffs.

use super::log::{Log, Place};
use super::message::{self, Reference, Relation};

pub struct Lead {
    pub fix: Place,
    /// None where blame is to find the cause.
    pub named: Option<Named>,
}

/// An earlier commit that the fix's message names.
pub struct Named {
    pub cause: Place,
    pub reference: Reference,
    pub relation: Relation,
}

impl Lead {
    fn reverted(&self) -> Option<&Reference> {
        self.named.as_ref().filter(|it| it.relation == Relation::Reverts).map(|it| &it.reference)
    }
}

/// The leads in the message of the commit at `fix`.
pub fn of(log: &Log, fix: Place) -> Vec<Lead> {
    let commit = &log[fix];
    let subject = commit.subject();
    let is_fix = message::is_fix(subject) && !message::is_revert(subject);
    let mut leads: Vec<Lead> = Vec::new();
    let mut names_its_cause = false;
    for (reference, around) in message::references(&commit.message) {
        let Some(cause) = log.resolve(&reference).filter(|cause| *cause > fix) else { continue };
        let relation = around.relation(&reference);
        match relation {
            Relation::Mentions if !is_fix => continue,
            Relation::Reverts | Relation::Blames => names_its_cause = true,
            Relation::FollowsUp | Relation::Mentions => {}
        }
        leads.push(Lead { fix, named: Some(Named { cause, reference, relation }) });
    }
    // Where the message names the cause, nothing else may take its place.
    if names_its_cause {
        let is_cause = |it: &Named| matches!(it.relation, Relation::Reverts | Relation::Blames);
        leads.retain(|lead| lead.named.as_ref().is_some_and(is_cause));
        // A backport repeats the number of a pull request, so an id says better what was reverted.
        if leads.iter().any(|it| matches!(it.reverted(), Some(Reference::Commit(_)))) {
            leads.retain(|it| !matches!(it.reverted(), Some(Reference::PullRequest(_))));
        }
    } else if is_fix && !commit.is_merge() {
        leads.push(Lead { fix, named: None });
    }
    if !leads.is_empty() && message::is_housekeeping(subject) {
        leads.clear();
    }
    leads
}

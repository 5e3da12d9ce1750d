//! What commit messages suggest: pairs of a fix and its cause that are yet to be checked against the diffs.

use std::collections::HashSet;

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
    /// It stands on a `Fixes:` line.
    is_trailer: bool,
}

/// The leads in the message of the commit at `fix`.
pub fn of(log: &Log, fix: Place) -> Vec<Lead> {
    let commit = &log[fix];
    let subject = commit.subject();
    let is_fix = message::is_fix(subject) && !message::is_revert(subject);
    let (mut named, mut is_revert) = (Vec::new(), message::is_revert(subject));
    for (reference, around) in message::references(&commit.message) {
        let cause = log.resolve(&reference);
        let (relation, is_trailer) = (around.relation(&reference), around.is_trailer(&reference));
        // In "Fix a crash on revert (#3)", the number is the commit's own, and nothing is reverted.
        is_revert |= relation == Relation::Reverts && cause != Some(fix);
        let cause = cause.filter(|cause| *cause > fix);
        named.extend(cause.map(|cause| Named { cause, reference, relation, is_trailer }));
    }
    if is_revert {
        drop_quoted(log, &mut named);
    }
    named.retain(|it| is_fix || it.relation != Relation::Mentions);

    // Where the message names the cause, nothing else may take its place.
    let is_cause = |it: &Named| matches!(it.relation, Relation::Reverts | Relation::Blames);
    let names_its_cause = named.iter().any(is_cause);
    named.retain(|it| is_cause(it) || !names_its_cause);
    let mut leads = Vec::from_iter(named.into_iter().map(|it| Lead { fix, named: Some(it) }));
    if is_fix && !names_its_cause && !commit.is_merge() {
        leads.push(Lead { fix, named: None });
    }
    if !leads.is_empty() && message::is_housekeeping(subject) {
        leads.clear();
    }
    leads
}

/// A revert repeats the words of the commit that it takes back, and those may blame a third commit.
/// If the log lacks the reverted commit, any word may be a quote, and only a `Fixes:` line counts.
fn drop_quoted(log: &Log, named: &mut Vec<Named>) {
    let mut reverted = Vec::from_iter(named.iter().filter(|it| it.relation == Relation::Reverts));
    // A backport repeats the number of a pull request, so an id says better what was reverted.
    let is_by_id = |it: &&Named| matches!(it.reference, Reference::Commit(_));
    if reverted.iter().any(is_by_id) {
        reverted.retain(is_by_id);
    }
    let reverted = HashSet::<Place>::from_iter(reverted.into_iter().map(|it| it.cause));
    let in_reverted = reverted.iter().flat_map(|place| message::references(&log[*place].message));
    let said =
        Vec::from_iter(in_reverted.map(|(it, around)| (log.resolve(&it), around.relation(&it))));
    let may_be_quoted =
        |it: &Named| reverted.is_empty() || said.contains(&(Some(it.cause), it.relation));
    named.retain(|it| match it.relation {
        Relation::Reverts => reverted.contains(&it.cause),
        _ => it.is_trailer || !may_be_quoted(it),
    });
}

#[cfg(test)]
mod tests {
    use super::super::log::Commit;
    use super::*;

    #[test]
    fn a_revert_names_a_cause_only_in_its_own_words() {
        let earlier = [
            ("ccccccc", "Fix a regression from #1 (#2)\n\nFollow-up to bbbbbbb"),
            ("bbbbbbb", "Count the pages (#2)"),
            ("aaaaaaa", "Add a pager (#1)"),
        ];
        for (message, expected) in [
            ("Revert \"TITLE\"\n\nThis reverts commit ccccccc.", "c"),
            ("revert: TITLE\n\nThis reverts commit ccccccc.", "c"),
            ("Go back\n\nThis reverts commit ccccccc (\"TITLE\").", "c"),
            ("Go back\n\nThis reverts commit 0123456 (\"TITLE\").", ""),
            ("Reverting \"TITLE\"", ""),
            ("Revert \"Count the pages (#2)\"", "b"),
            ("Fix a crash\n\nRegression from bbbbbbb. Also revert ccccccc.", "bc"),
            ("Fix a crash\n\nThis reverts commit ccccccc.\n\nFixes: aaaaaaa", "ca"),
            ("Fix a crash on revert (#3)\n\nRegression from aaaaaaa", "a"),
        ] {
            let message = message.replace("TITLE", "Fix a regression from #1 (#2)");
            let commits = [("ddddddd", &*message)].into_iter().chain(earlier).map(|(id, text)| {
                Commit { id: id.into(), parents: Vec::new(), time: 0, message: text.into() }
            });
            let log = Log::of(commits.collect());
            let causes = of(&log, 0).into_iter().map(|lead| lead.named.expect(&message).cause);
            let letters = String::from_iter(causes.map(|cause| &log[cause].id[..1]));
            assert_eq!(letters, expected, "{message}");
        }
    }
}

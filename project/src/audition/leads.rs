//! Finds leads in commit messages: possible pairs of a fix and its cause, which are yet to be
//! checked against the diffs.

use std::collections::HashSet;

use super::log::{CommitIndex, CommitLog};
use super::message::{self, CommitReference, Relation};

/// A commit that may be a fix.
pub struct Lead {
    pub fix: CommitIndex,
    /// The cause that the message names. If None, blame has to find it.
    pub named: Option<NamedCause>,
}

/// An earlier commit that the fix's message names.
pub struct NamedCause {
    pub cause: CommitIndex,
    pub reference: CommitReference,
    pub relation: Relation,
    /// The reference is on a `Fixes:` line.
    is_trailer: bool,
}

/// Returns the leads in the message of the commit at `fix`: one for each earlier commit that it may
/// name as a cause, and one for blame if it is a fix that blames or reverts no commit. A
/// housekeeping commit gives none.
pub fn in_commit(log: &CommitLog, fix: CommitIndex) -> Vec<Lead> {
    let commit = &log[fix];
    let subject = commit.subject();
    let is_fix = message::is_fix(subject) && !message::is_revert(subject);
    let mut is_revert = message::is_revert(subject);

    let mut named = Vec::new();
    for (reference, around) in message::references(&commit.message) {
        let cause = log.resolve(&reference);
        let relation = around.relation(&reference);
        let is_trailer = around.is_trailer(&reference);
        // In "Fix a crash on revert (#3)", the number is the commit's own, and nothing is reverted.
        is_revert |= relation == Relation::Reverts && cause != Some(fix);
        // A higher index is an older commit.
        if let Some(cause) = cause
            && cause > fix
        {
            named.push(NamedCause { cause, reference, relation, is_trailer });
        }
    }
    if is_revert {
        drop_quoted(log, &mut named);
    }
    named.retain(|named| is_fix || named.relation != Relation::Mentions);

    // Where the message names the cause, nothing else may take its place.
    let is_cause =
        |named: &NamedCause| matches!(named.relation, Relation::Reverts | Relation::Blames);
    let names_its_cause = named.iter().any(is_cause);
    named.retain(|named| is_cause(named) || !names_its_cause);
    let mut leads = Vec::from_iter(named.into_iter().map(|named| Lead { fix, named: Some(named) }));
    if is_fix && !names_its_cause && !commit.is_merge() {
        leads.push(Lead { fix, named: None });
    }
    if !leads.is_empty() && message::is_housekeeping(subject) {
        leads.clear();
    }
    leads
}

/// Removes from a revert's `named` commits those that it only quotes.
///
/// A revert repeats the words of the commit that it takes back, and those may blame a third commit.
/// If the log lacks the reverted commit, any word may be a quote, and only a `Fixes:` line counts.
fn drop_quoted(log: &CommitLog, named: &mut Vec<NamedCause>) {
    let mut reverted =
        Vec::from_iter(named.iter().filter(|named| named.relation == Relation::Reverts));
    // A backport repeats the number of a pull request, so an id says better what was reverted.
    let is_by_id = |named: &&NamedCause| matches!(named.reference, CommitReference::Commit(_));
    if reverted.iter().any(is_by_id) {
        reverted.retain(is_by_id);
    }
    let reverted = HashSet::<CommitIndex>::from_iter(reverted.into_iter().map(|named| named.cause));

    let in_reverted = reverted.iter().flat_map(|index| message::references(&log[*index].message));
    let quotable = Vec::from_iter(
        in_reverted
            .map(|(reference, around)| (log.resolve(&reference), around.relation(&reference))),
    );
    let may_be_quoted = |named: &NamedCause| {
        reverted.is_empty() || quotable.contains(&(Some(named.cause), named.relation))
    };
    named.retain(|named| match named.relation {
        Relation::Reverts => reverted.contains(&named.cause),
        _ => named.is_trailer || !may_be_quoted(named),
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
            let log = CommitLog::from_commits(commits.collect());
            let causes =
                in_commit(&log, 0).into_iter().map(|lead| lead.named.expect(&message).cause);
            let letters = String::from_iter(causes.map(|cause| &log[cause].id[..1]));
            assert_eq!(letters, expected, "{message}");
        }
    }
}

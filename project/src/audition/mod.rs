//! Finds an audition's cases in a repository's history: commits that later needed a fix, and
//! controls that did not. It reads only commits, and never the working tree. It knows nothing of
//! models or of how cases are scored.
//!
//! [`leads`] reads the messages, [`faults`] checks them against the diffs, [`confidence`] ranks the
//! pairs, and [`controls`] finds a similar sound commit for some of them.

mod blame;
mod changes;
mod confidence;
mod controls;
mod faults;
mod leads;
mod log;
mod message;
mod origin;
mod paths;

use anyhow::{Context, bail, ensure};
use brainstorm_core::audition::{Case, short_id};
use brainstorm_core::text::{count, shorten};

use self::changes::CommitChanges;
use self::log::{Commit, CommitLog};
use crate::admit::{self, Policy};
use crate::{Repository, SizeLimit};

const SUBJECT_BYTES: usize = 200;

const BY_HAND: &str = "If you know a commit that later needed a fix, put both in a file, as \
    {\"cases\": [{\"commit\": \"ID\", \"fix\": \"ID\"}]}, and give that to --cases.";

const PARTIAL_CLONE: &str = "This is a partial clone, which lacks the files of old commits, and an \
    audition fetches nothing. Run it in a clone that was made without --filter";

/// The options of a search for cases.
pub struct CaseSearch<'a> {
    /// How many cases are wanted, including the controls.
    pub cases: usize,
    /// A case must be one that a review under this policy and this limit can read.
    pub policy: &'a Policy,
    pub limit: SizeLimit,
    /// The current time, in seconds since 1970.
    pub now: i64,
}

pub struct FoundCases {
    /// The faults, the surest first, and then the controls.
    pub cases: Vec<Case>,
    /// Sentences for the user on what the search could not cover or find.
    pub notes: Vec<String>,
}

impl Repository {
    /// Searches the checked-out branch for cases, about two thirds of them faults. Fails, with the
    /// reason, if it finds no fault.
    pub fn find_cases(&self, search: &CaseSearch) -> anyhow::Result<FoundCases> {
        ensure!(
            self.has_commit("HEAD"),
            "This repository has no commits yet. An audition needs a history in which faults were \
             fixed, so run it in an older repository."
        );
        match self.search_history(search) {
            Err(error) if self.is_partial_clone() => Err(error.context(PARTIAL_CLONE)),
            found => found,
        }
    }

    /// Finds the faults and then their controls. Fails if there is no fault, or if a partial clone
    /// lacks files that the search needs.
    fn search_history(&self, search: &CaseSearch) -> anyhow::Result<FoundCases> {
        let log = CommitLog::read(&self.git)?;
        let changes = CommitChanges::new(&self.git, &log, search.policy, search.limit);
        let wanted_faults = search.cases - search.cases / 3;
        let faults = faults::find(&changes, wanted_faults)?;

        let commits = count(log.commits.len(), "commit");
        // In a partial clone the reviewers' lookups would fail too, and their scores would mean
        // little.
        let is_hopeless = |_: &_| faults.is_empty() || self.is_partial_clone();
        if let Some((_, why)) = changes.unreadable().filter(is_hopeless) {
            bail!("Git could not read some of the commits: {why}");
        }
        if faults.is_empty() && log.is_shallow {
            bail!(
                "This is a shallow clone with only {commits}, and they hold no fault together \
                 with its fix. Run `git fetch --unshallow`, and then try again."
            );
        }
        ensure!(
            !faults.is_empty(),
            "No case was found in this branch's {commits}. A case needs a fix to code, and not only \
             to docs, tests or the build. The fix must name its cause or change a few of its lines, \
             and the cause must be small enough to review. Files that are outside `paths` or in \
             `exclude` are not searched. {BY_HAND}"
        );

        let wanted_controls = (search.cases / 3).min(faults.len());
        let controls = controls::find(&changes, &faults, wanted_controls, search.now)?;

        let mut notes = coverage_notes(&changes);
        if faults.len() < wanted_faults {
            notes.push(format!("The search found only {}.", count(faults.len(), "fault")));
        }
        if controls.len() < wanted_controls {
            notes.push(format!(
                "The search found {}. A control must be a change to code that is at least {} days \
                 old, and that no later fix has touched.",
                count(controls.len(), "control"),
                controls::LEAST_AGE_DAYS
            ));
        }

        let mut cases = Vec::new();
        for fault in faults {
            cases.push(case(&log[fault.cause], Some(&log[fault.fix]), fault.reason));
        }
        for control in controls {
            cases.push(case(&log[control.commit], None, control.reason));
        }
        Ok(FoundCases { cases, notes })
    }

    /// Builds a case that a user wrote down. `commit` and `fix` are anything that git resolves to
    /// one commit, and a case with no fix is a control. Fails if either is unknown, or if the fix
    /// is an ancestor of the commit.
    pub fn named_case(
        &self,
        commit: &str,
        fix: Option<&str>,
        reason: &str,
    ) -> anyhow::Result<Case> {
        let read = |name: &str| {
            Commit::named(&self.git, name).with_context(|| {
                format!(
                    "`{}` is not a commit of this repository, or is the start of several. Correct \
                     it, or fetch it.",
                    shorten(name, 80)
                )
            })
        };
        let commit = read(commit)?;
        let fix = fix.map(read).transpose()?;
        if let Some(fix) = &fix {
            // If the fix came first, the reviewers could look it up.
            ensure!(
                !self.is_ancestor(&fix.id, &commit.id),
                "The fix {} is not later than the commit {}. `commit` is the one that caused the fault.",
                short_id(&fix.id),
                short_id(&commit.id)
            );
        }
        Ok(case(&commit, fix.as_ref(), reason.to_owned()))
    }
}

/// Returns notes on the commits that the search did not cover: those that the log lacks, and those
/// that git could not read.
fn coverage_notes(changes: &CommitChanges) -> Vec<String> {
    let log = changes.log;
    let commits = count(log.commits.len(), "commit");
    let mut notes = Vec::new();
    if log.is_shallow {
        notes.push(format!(
            "This is a shallow clone, so only {commits} could be searched. `git fetch --unshallow` gets the rest."
        ));
    } else if log.has_more {
        notes.push(format!("Only the newest {commits} were searched."));
    }
    if let Some((commits, why)) = changes.unreadable() {
        notes.push(format!(
            "The search passed over {} that it could not read. {why}.",
            count(commits, "commit")
        ));
    }
    notes
}

/// Builds a case with its subjects and its reason masked. A case with no `fix` is a control.
fn case(commit: &Commit, fix: Option<&Commit>, reason: String) -> Case {
    let subject = |commit: &Commit| {
        shorten(&admit::masked_text(commit.subject()), SUBJECT_BYTES).into_owned()
    };
    Case {
        commit: commit.id.clone(),
        fix: fix.map(|fix| fix.id.clone()),
        subject: subject(commit),
        fix_subject: fix.map(subject),
        reason: admit::masked_text(&reason).to_string(),
    }
}

//! Finds an audition's cases in a repository's history: commits that later needed a fix, and controls
//! that did not. It reads only commits, and never the working tree.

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

use self::changes::Changes;
use self::log::{Commit, Log};
use crate::admit::{self, Policy};
use crate::{Repository, SizeLimit};

const SUBJECT_BYTES: usize = 200;

const BY_HAND: &str = "If you know a commit that later needed a fix, put both in a file, as \
    {\"cases\": [{\"commit\": \"ID\", \"fix\": \"ID\"}]}, and give that to --cases.";

const PARTIAL_CLONE: &str = "This is a partial clone, which lacks the files of old commits, and an \
    audition fetches nothing. Run it in a clone that was made without --filter";

pub struct CaseSearch<'a> {
    /// How many cases are wanted, with the controls.
    pub cases: usize,
    /// A case must be one that a review under this policy and this limit can read.
    pub policy: &'a Policy,
    pub limit: SizeLimit,
    /// In seconds since 1970.
    pub now: i64,
}

pub struct FoundCases {
    /// The faults, the surest first, and then the controls.
    pub cases: Vec<Case>,
    pub notes: Vec<String>,
}

impl Repository {
    /// About two thirds of the cases are faults. The error says why there are none.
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

    fn search_history(&self, search: &CaseSearch) -> anyhow::Result<FoundCases> {
        let log = Log::read(&self.git)?;
        let changes = Changes::new(&self.git, &log, search.policy, search.limit);
        let wanted_faults = search.cases - search.cases / 3;
        let faults = faults::find(&changes, wanted_faults)?;
        let commits = count(log.commits.len(), "commit");
        // In a partial clone the reviewers' lookups would fail too, and their scores would mean little.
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
        let faults =
            faults.into_iter().map(|it| case(&log[it.cause], Some(&log[it.fix]), it.reason));
        let controls = controls.into_iter().map(|it| case(&log[it.commit], None, it.reason));
        Ok(FoundCases { cases: faults.chain(controls).collect(), notes })
    }

    /// A case that a user has written down. Each name is anything that git takes for one commit.
    pub fn named_case(
        &self,
        commit: &str,
        fix: Option<&str>,
        reason: &str,
    ) -> anyhow::Result<Case> {
        let read = |name: &str| {
            Commit::named(&self.git, name).with_context(|| {
                format!(
                    "`{}` is no commit of this repository, or is the start of several. Correct it, or fetch it.",
                    shorten(name, 80)
                )
            })
        };
        let (commit, fix) = (read(commit)?, fix.map(read).transpose()?);
        if let Some(fix) = &fix {
            // The reviewers could look the fix up.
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

fn case(commit: &Commit, fix: Option<&Commit>, reason: String) -> Case {
    let subject = |it: &Commit| shorten(&admit::words(it.subject()), SUBJECT_BYTES).into_owned();
    Case {
        commit: commit.id.clone(),
        fix: fix.map(|fix| fix.id.clone()),
        subject: subject(commit),
        fix_subject: fix.map(subject),
        reason: admit::words(&reason).to_string(),
    }
}

//! The commits of the checked-out branch, held in memory so that messages can be matched quickly.

use std::collections::{BTreeMap, HashMap};
use std::ops::Index;

use super::message::{self, CommitReference};
use crate::git::Git;

/// Older commits say little about today's code, and would make the search slow.
const MOST_COMMITS: usize = 50_000;
/// Blame goes back this many commits and seconds from a fix. Following lines through history takes
/// time, and lines that have stood for long are seldom to blame.
const REACH_COMMITS: usize = 2000;
const REACH_SECONDS: i64 = 365 * DAY;
/// A day in seconds.
pub const DAY: i64 = 24 * 60 * 60;

/// A commit's index in the [`CommitLog`]. A higher index is an older commit.
pub type CommitIndex = usize;

pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
    /// When it was committed, in seconds since 1970.
    pub time: i64,
    pub message: String,
}

/// The newest commits of the checked-out branch, with indexes by id and by pull request number.
pub struct CommitLog {
    /// The newest first, and each before its parents.
    pub commits: Vec<Commit>,
    pub is_shallow: bool,
    /// The branch has older commits than these.
    pub has_more: bool,
    by_id: BTreeMap<String, CommitIndex>,
    /// The commit that merged each pull request, by a number such as `#12`.
    by_number: HashMap<String, CommitIndex>,
}

impl Commit {
    /// Reads the commit that `name` stands for. Returns None unless git resolves it to one commit.
    pub fn named(git: &Git, name: &str) -> Option<Self> {
        let name = format!("{name}^{{commit}}");
        let id = git.text(&["rev-parse", "--verify", "--end-of-options", &name]).ok()?;
        Self::list(git, &["--no-walk", id.trim()]).ok()?.pop()
    }

    /// Reads the commits that the `git rev-list` arguments in `which` select.
    fn list(git: &Git, which: &[&str]) -> anyhow::Result<Vec<Self>> {
        let command = ["rev-list", "--encoding=UTF-8", "--format=%P%n%ct%n%B%x00"];
        let listed = git.text(&[&command[..], which, &["--"]].concat())?;
        let commit = |record: &str| {
            let mut lines = record.trim_start().strip_prefix("commit ")?.splitn(4, '\n');
            Some(Self {
                id: lines.next()?.to_owned(),
                parents: lines.next()?.split_whitespace().map(String::from).collect(),
                time: lines.next()?.parse().unwrap_or_default(),
                message: lines.next()?.trim().to_owned(),
            })
        };
        Ok(listed.split('\0').filter_map(commit).collect())
    }

    pub fn is_merge(&self) -> bool {
        self.parents.len() > 1
    }

    /// Returns the first line of the message. For a merge that starts with "Merge ", it returns the
    /// next line, where forges put the pull request's title.
    pub fn subject(&self) -> &str {
        let mut lines = self.message.lines().map(str::trim).filter(|line| !line.is_empty());
        let first = lines.next().unwrap_or_default();
        match lines.next() {
            Some(title) if self.is_merge() && first.starts_with("Merge ") => title,
            _ => first,
        }
    }
}

impl CommitLog {
    /// Reads up to [`MOST_COMMITS`] commits from HEAD backwards.
    pub fn read(git: &Git) -> anyhow::Result<Self> {
        let most = format!("--max-count={}", MOST_COMMITS + 1);
        // `--date-order` lists a commit before its parents, even if its clock was wrong.
        let mut commits = Commit::list(git, &["--date-order", &most, "HEAD"])?;
        let has_more = commits.len() > MOST_COMMITS;
        commits.truncate(MOST_COMMITS);
        let is_shallow = git.text(&["rev-parse", "--is-shallow-repository"])?.trim() == "true";
        Ok(Self { is_shallow, has_more, ..Self::from_commits(commits) })
    }

    /// Indexes a complete history, which is given newest first.
    pub fn from_commits(commits: Vec<Commit>) -> Self {
        let indexes = || commits.iter().zip(0..);
        // A backport repeats the number, and the oldest commit is the one that brought the change.
        let numbered = |(commit, index): (&Commit, CommitIndex)| {
            Some((message::own_number(&commit.message)?, index))
        };
        Self {
            is_shallow: false,
            has_more: false,
            by_id: indexes().map(|(commit, index)| (commit.id.clone(), index)).collect(),
            by_number: indexes().filter_map(numbered).collect(),
            commits,
        }
    }

    /// Returns the commit whose id begins with `start`, or None if there is none or several.
    pub fn index_of(&self, start: &str) -> Option<CommitIndex> {
        let from = self.by_id.range(start.to_owned()..);
        let mut matching = from.take_while(|(id, _)| id.starts_with(start));
        let (_, index) = matching.next()?;
        matching.next().is_none().then_some(*index)
    }

    /// Returns the commit that a reference in a message stands for, or None if the log lacks it.
    pub fn resolve(&self, reference: &CommitReference) -> Option<CommitIndex> {
        match reference {
            CommitReference::Commit(start) => self.index_of(start),
            CommitReference::PullRequest(number) => self.by_number.get(number).copied(),
        }
    }

    /// Returns whether a commit's diff can be trusted. That of a shallow clone's oldest commit
    /// can't, since it seems to add every file.
    pub fn has_known_change(&self, index: CommitIndex) -> bool {
        !self.is_shallow || !self[index].parents.is_empty()
    }

    /// Returns the newest commit that is too old to be blamed for the fix at `index`. Returns None
    /// if the whole log is within reach.
    pub fn out_of_reach_before(&self, index: CommitIndex) -> Option<&Commit> {
        let is_out_of_reach = |older: &CommitIndex| {
            older - index > REACH_COMMITS || self[index].time - self[*older].time > REACH_SECONDS
        };
        (index..self.commits.len()).find(is_out_of_reach).map(|older| &self[older])
    }

    /// Returns the oldest commit on HEAD's first-parent line that is over `seconds` later than the
    /// one at `index`. Returns HEAD if there is none.
    pub fn long_after(&self, index: CommitIndex, seconds: i64) -> CommitIndex {
        let parent = |child: &CommitIndex| self.by_id.get(self[*child].parents.first()?).copied();
        let main_line = std::iter::successors(Some(0), parent);
        let is_late =
            |newer: &CommitIndex| *newer < index && self[*newer].time - self[index].time > seconds;
        main_line.take_while(is_late).last().unwrap_or(0)
    }
}

impl Index<CommitIndex> for CommitLog {
    type Output = Commit;

    fn index(&self, index: CommitIndex) -> &Commit {
        &self.commits[index]
    }
}

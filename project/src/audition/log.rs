//! The commits of the checked-out branch, held in memory so that messages can be matched quickly.

use std::collections::{BTreeMap, HashMap};
use std::ops::Index;

use super::message::{self, Reference};
use crate::git::Git;

/// Older commits say little about today's code, and would make the search slow.
const MOST_COMMITS: usize = 50_000;
/// Blame goes back this many commits and seconds from a fix. Following lines through history takes
/// time, and lines that have stood for long are seldom to blame.
const REACH_COMMITS: usize = 2000;
const REACH_SECONDS: i64 = 365 * DAY;
pub const DAY: i64 = 24 * 60 * 60;

/// A commit's place in the [`Log`]. A higher one is older.
pub type Place = usize;

pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
    /// When it was committed, in seconds since 1970.
    pub time: i64,
    pub message: String,
}

pub struct Log {
    /// The newest first, and each before its parents.
    pub commits: Vec<Commit>,
    pub is_shallow: bool,
    /// There are older commits than these.
    pub has_more: bool,
    by_id: BTreeMap<String, Place>,
    /// The commit that merged each pull request, by a number such as `#12`.
    by_number: HashMap<String, Place>,
}

impl Commit {
    /// None unless `name` is one commit.
    pub fn named(git: &Git, name: &str) -> Option<Self> {
        let name = format!("{name}^{{commit}}");
        let id = git.text(&["rev-parse", "--verify", "--end-of-options", &name]).ok()?;
        Self::list(git, &["--no-walk", id.trim()]).ok()?.pop()
    }

    /// `which` are arguments of `rev-list`.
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

    /// Its first line. Forges put a merged pull request's title on the next line, which says more.
    pub fn subject(&self) -> &str {
        let mut lines = self.message.lines().map(str::trim).filter(|line| !line.is_empty());
        let first = lines.next().unwrap_or_default();
        lines.next().filter(|_| self.is_merge() && first.starts_with("Merge ")).unwrap_or(first)
    }
}

impl Log {
    pub fn read(git: &Git) -> anyhow::Result<Self> {
        let most = format!("--max-count={}", MOST_COMMITS + 1);
        // `--date-order` lists a commit before its parents, even if its clock was wrong.
        let mut commits = Commit::list(git, &["--date-order", &most, "HEAD"])?;
        let has_more = commits.len() > MOST_COMMITS;
        commits.truncate(MOST_COMMITS);
        let is_shallow = git.text(&["rev-parse", "--is-shallow-repository"])?.trim() == "true";
        Ok(Self { is_shallow, has_more, ..Self::of(commits) })
    }

    /// A whole history, the newest first.
    pub fn of(commits: Vec<Commit>) -> Self {
        let places = || commits.iter().zip(0..);
        // A backport repeats the number, and the oldest commit is the one that brought the change.
        let numbered = |(commit, place): (&Commit, Place)| {
            Some((message::own_number(&commit.message)?, place))
        };
        Self {
            is_shallow: false,
            has_more: false,
            by_id: places().map(|(commit, place)| (commit.id.clone(), place)).collect(),
            by_number: places().filter_map(numbered).collect(),
            commits,
        }
    }

    /// The one commit whose id starts so.
    pub fn place_of(&self, start: &str) -> Option<Place> {
        let from = self.by_id.range(start.to_owned()..);
        let mut matching = from.take_while(|(id, _)| id.starts_with(start));
        let (_, place) = matching.next()?;
        matching.next().is_none().then_some(*place)
    }

    pub fn resolve(&self, reference: &Reference) -> Option<Place> {
        match reference {
            Reference::Commit(start) => self.place_of(start),
            Reference::PullRequest(number) => self.by_number.get(number).copied(),
        }
    }

    /// A shallow clone's oldest commits seem to add every file.
    pub fn has_known_change(&self, place: Place) -> bool {
        !self.is_shallow || !self[place].parents.is_empty()
    }

    /// The newest commit that is too old to be blamed for a fix at `place`.
    pub fn out_of_reach_before(&self, place: Place) -> Option<&Commit> {
        let is_out_of_reach = |older: &Place| {
            older - place > REACH_COMMITS || self[place].time - self[*older].time > REACH_SECONDS
        };
        (place..self.commits.len()).find(is_out_of_reach).map(|it| &self[it])
    }

    /// The first commit of the main line that is over `seconds` later than `place`. It is the newest
    /// if there is none.
    pub fn long_after(&self, place: Place, seconds: i64) -> Place {
        let parent = |child: &Place| self.by_id.get(self[*child].parents.first()?).copied();
        let main_line = std::iter::successors(Some(0), parent);
        let is_late =
            |newer: &Place| *newer < place && self[*newer].time - self[place].time > seconds;
        main_line.take_while(is_late).last().unwrap_or(0)
    }
}

impl Index<Place> for Log {
    type Output = Commit;

    fn index(&self, place: Place) -> &Commit {
        &self.commits[place]
    }
}

//! Resolves the user's name for a change, such as `staged` or `main...HEAD`, to the two sides that
//! git compares. It makes no diff, and knows nothing of what may be sent.

use std::collections::HashSet;

use anyhow::{Context, bail, ensure};
use brainstorm_core::lookup::Revision;

use crate::git::Git;

const REMOTES: &str = "refs/remotes/";

/// The change that the user asks to have reviewed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Revisions {
    /// Staged, unstaged and untracked files, against the last commit.
    Working,
    /// The index, against the last commit.
    Staged,
    /// `main..topic`, `main...topic`, `HEAD^!`, or one revision to compare the working tree with.
    Range(String),
    /// Everything since HEAD left the named base: up to HEAD if the second field is None, and
    /// otherwise up to the working tree or the index.
    Branch(String, Option<Box<Self>>),
    /// The very sides that an earlier review compared.
    AsReviewed(ReviewedSides),
}

/// The [`Sides`] of an earlier review, as its result recorded them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReviewedSides {
    pub base: String,
    /// The commit that was reviewed. None if the review read the index or the working tree.
    pub head: Option<String>,
    pub is_staged: bool,
    pub takes_untracked: bool,
    pub trusted: Option<String>,
}

impl Revisions {
    /// Returns the change that one commit made.
    pub fn commit(id: &str) -> Self {
        Self::Range(format!("{id}^!"))
    }

    /// Returns whether the new side is the index.
    pub fn is_staged(&self) -> bool {
        match self {
            Self::Staged => true,
            Self::Branch(_, to) => to.as_deref().is_some_and(Self::is_staged),
            Self::AsReviewed(reviewed) => reviewed.is_staged,
            Self::Working | Self::Range(_) => false,
        }
    }

    /// Returns the base if this compares the whole checked-out branch with one, as `main...HEAD`
    /// does. Returns None for any other change.
    pub fn base(&self) -> Option<&str> {
        match self {
            Self::Branch(base, _) => Some(base),
            Self::Range(range) => range.strip_suffix("...HEAD").or(range.strip_suffix("...")),
            Self::Working | Self::Staged | Self::AsReviewed(_) => None,
        }
    }
}

impl From<&str> for Revisions {
    fn from(given: &str) -> Self {
        match given.trim() {
            "working" => Self::Working,
            "staged" => Self::Staged,
            range => Self::Range(range.to_owned()),
        }
    }
}

/// The two versions of a repository that a review compares. Commits are held as ids, since
/// `git diff` guesses at a name that resolves to too few or too many.
#[derive(Default)]
pub struct Sides {
    /// The id of the commit or tree on the old side.
    pub old: String,
    pub new: Revision,
    /// Notes for the user where the comparison may not be the one that they meant.
    pub notes: Vec<String>,
    /// Untracked files are part of the change.
    pub takes_untracked: bool,
    /// The sides are those of an earlier review, whatever has happened in the repository since.
    pub is_as_reviewed: bool,
    /// The revision that rules and dismissals are read from, so that a change can't write its own.
    /// It is the base of a range, and None for uncommitted work alone.
    pub trusted: Option<String>,
}

/// Returns the arguments with which `git diff` compares these two sides.
pub fn diff_arguments<'a>(old: &'a str, new: &'a Revision) -> Vec<&'a str> {
    match new {
        Revision::Working => vec![old],
        Revision::Staged => vec!["--cached", old],
        Revision::Commit(new) => vec![old, new],
    }
}

impl Sides {
    /// Resolves `revisions`. During a merge, uncommitted work is compared with git's own merge
    /// result if there is one.
    pub(crate) fn resolve(revisions: &Revisions, git: &Git) -> anyhow::Result<Self> {
        let new = match revisions {
            Revisions::Range(range) => return Self::from_range(range, git),
            Revisions::Branch(base, to) => return Self::from_branch(base, to.as_deref(), git),
            Revisions::AsReviewed(reviewed) => return Self::as_reviewed(reviewed.clone(), git),
            Revisions::Staged => Revision::Staged,
            Revisions::Working => Revision::Working,
        };

        // Before the first commit everything is new.
        let old = peel(git, "HEAD", "commit").or_else(|_| empty_tree(git))?;
        let mut sides =
            Self { old, takes_untracked: new == Revision::Working, new, ..Self::default() };

        // While a merge is being committed, the last commit lacks all that the other side brings.
        if merge_state(git, "MERGE_HEAD", "commit").is_some() {
            let note = match merge_state(git, "AUTO_MERGE", "tree") {
                Some(merged) => {
                    check_resolved(git, &sides.new)?;
                    sides.old = merged;
                    "A merge is under way, so only what differs from git's own result was reviewed."
                }
                None => "A merge is under way, and all that it brings in was reviewed.",
            };
            sides.notes.push(note.into());
        }
        Ok(sides)
    }

    /// Returns the commit on the new side, or None if that side is the index or the working tree.
    pub fn head(&self) -> Option<&str> {
        if let Revision::Commit(id) = &self.new { Some(id) } else { None }
    }

    /// Rebuilds the sides of an earlier review. Fails if this repository lacks one of its commits.
    fn as_reviewed(reviewed: ReviewedSides, git: &Git) -> anyhow::Result<Self> {
        let ReviewedSides { base, head, is_staged, takes_untracked, trusted } = reviewed;
        for id in [&base].into_iter().chain(&head).chain(&trusted) {
            ensure!(
                id.bytes().all(|digit| digit.is_ascii_hexdigit()) && peel(git, id, "tree").is_ok(),
                "This repository lacks a commit that the review read. Run this in the repository \
                 that was reviewed, or fetch the commit."
            );
        }

        let on_disk = if is_staged { Revision::Staged } else { Revision::Working };
        let mut notes = Vec::new();
        if head.is_some() {
            notes.push(
                "The panel read the commit that was reviewed, so it has not seen any edits made \
                 since."
                    .into(),
            );
        }
        Ok(Self {
            old: base,
            notes,
            new: head.map_or(on_disk, Revision::Commit),
            takes_untracked,
            trusted,
            is_as_reviewed: true,
        })
    }

    /// Resolves everything since HEAD left `base`, up to HEAD or, with `to`, up to the working tree
    /// or the index.
    fn from_branch(base: &str, to: Option<&Revisions>, git: &Git) -> anyhow::Result<Self> {
        ensure!(!base.contains(".."), "`base` takes one branch or commit, such as main.");
        let mut branch = Self::from_range(&format!("{base}...HEAD"), git)?;
        let Some(to) = to else { return Ok(branch) };

        let merging = merge_state(git, "MERGE_HEAD", "commit");
        let tips = Vec::from_iter(["HEAD"].into_iter().chain(merging.as_deref()));
        branch.leave_out_upstream(base, &tips, false, git);
        let Self { new, takes_untracked, .. } = Self::resolve(to, git)?;
        Ok(Self { new, takes_untracked, ..branch })
    }

    /// Moves the old side forward past commits that came from a remote copy of `base`, and notes
    /// that.
    ///
    /// A local `main` is often stale, while a rebase or a merge has brought in what `origin/main`
    /// has. Those commits are other people's. `tips` are the branch's newest commit and any that is
    /// being merged into it. `is_committed` says that the new side is a commit.
    fn leave_out_upstream(&mut self, base: &str, tips: &[&str], is_committed: bool, git: &Git) {
        let is_ancestor =
            |old: &str, new: &str| git.text(&["merge-base", "--is-ancestor", old, new]).is_ok();
        // Uncommitted work may sit on a branch that was just made from the base's upstream.
        let start = (!is_committed).then(|| full_name(git, &format!("{base}@{{upstream}}")));
        for name in copies_of(base, git) {
            let Ok(tip) = peel(git, &name, "commit") else { continue };
            let Ok(fork) = git.text(&[&["merge-base", &tip], tips].concat()) else { continue };
            let fork = fork.trim();
            // Any other copy that holds every commit is where the author has pushed them.
            let is_start = start.as_ref() == Some(&name);
            let holds_all = || !is_start && is_ancestor(tips[0], &tip);
            if fork != self.old && is_ancestor(&self.old, fork) && !holds_all() {
                self.old = fork.to_owned();
                self.trusted = Some(tip);
                let name = name.trim_start_matches(REMOTES);
                self.notes = vec![format!(
                    "The branch has commits from `{name}`, which belong to that branch and were \
                     not reviewed."
                )];
            }
        }
    }

    /// Resolves a git revision range, or a single revision to compare the working tree with. Fails
    /// if `range` is neither, or its two ends have no commit in common.
    fn from_range(range: &str, git: &Git) -> anyhow::Result<Self> {
        let not_a_range = || {
            format!(
                "`{range}` is not a revision range. Use working, staged, a range such as \
                 main...HEAD, or one commit as HEAD^!."
            )
        };
        // A leading dash would be an option. The others name a set of commits with no two ends.
        let has_no_ends = range.starts_with('^') || range.ends_with("^@");
        ensure!(!range.is_empty() && !range.starts_with('-') && !has_no_ends, not_a_range());
        let listed = git.text(&["rev-parse", range, "--"]).or_else(|error| {
            bail!(
                "`{range}` is not a revision range of this repository ({error}). A shallow \
                 clone may have to fetch it first."
            )
        })?;

        // `rev:path` would name files past the filters.
        let kind = if range.contains(':') { "commit" } else { "tree" };
        let mut tips = Vec::new();
        let mut bases = Vec::new();
        for line in listed.lines().filter(|line| *line != "--") {
            let id = line.trim_start_matches('^');
            peel(git, id, kind).with_context(not_a_range)?;
            if id == line { tips.push(id) } else { bases.push(id) }
        }

        let (old, new, note) = match (&tips[..], &bases[..]) {
            ([commit], _) if range.ends_with("^!") => return Self::from_commit(range, commit, git),
            // One revision.
            ([old], []) => {
                let alone = format!(
                    "`{range}` alone compares the working tree with that commit. To review the \
                     commit itself, give `{range}^!`"
                );
                let note = reversal_warning(git, (range, old), ("HEAD", "HEAD"))
                    .map_or(alone.clone(), |warning| format!("{warning}. {alone}"));
                (old, None, Some(note))
            }
            // `old..new`.
            ([new], [old]) => {
                let named =
                    |name| Some(name).filter(|name: &&str| !name.is_empty()).unwrap_or("HEAD");
                let names = range.split_once("..");
                let note = names.and_then(|(from, to)| {
                    reversal_warning(git, (named(from), old), (named(to), new))
                });
                (old, Some(new), note)
            }
            ([_, _], []) => bail!(
                "The two sides of `{range}` have no commit in common here. A shallow clone must \
                 fetch more history, as with `git fetch --unshallow`."
            ),
            // `base...new`, for which git lists both tips and then their merge bases.
            ([new, _], [old, others @ ..]) => {
                let note = (!others.is_empty())
                    .then(|| format!("`{range}` has several merge bases, and {old} was used."));
                (old, Some(new), note)
            }
            _ => bail!(not_a_range()),
        };

        // For `main...topic`, the trusted revision is main as it is now, and not the merge base.
        let trusted = Some(tips.get(1).unwrap_or(old).to_string());
        let mut sides = Self {
            old: old.to_string(),
            new: new.map_or(Revision::Working, |id| Revision::Commit(id.to_string())),
            notes: Vec::from_iter(note),
            trusted,
            ..Self::default()
        };
        if let (Some((base, _)), Some(new)) = (range.split_once("..."), new) {
            sides.leave_out_upstream(base, &[new], true, git);
        }
        Ok(sides)
    }

    /// Resolves the change that the commit `id` made to its first parent. `name` is how the user
    /// wrote it. The parents are read from the commit object, since a shallow clone's history says
    /// that there are none.
    fn from_commit(name: &str, id: &str, git: &Git) -> anyhow::Result<Self> {
        let commit = git.text(&["cat-file", "commit", id])?;
        let header = commit.lines().take_while(|line| !line.is_empty());
        let parents: Vec<_> = header.filter_map(|line| line.strip_prefix("parent ")).collect();
        let old = match parents.first() {
            None => empty_tree(git)?,
            Some(parent) => peel(git, parent, "commit").ok().with_context(|| {
                format!(
                    "This shallow clone lacks the parent of `{name}`, so what the commit changed \
                     is unknown. Run `git fetch --deepen=1`, or clone with a depth of 2."
                )
            })?,
        };
        let note = (parents.len() > 1)
            .then(|| format!("`{name}` is a merge, and was compared with its first parent."));
        Ok(Self {
            trusted: Some(old.clone()),
            old,
            new: Revision::Commit(id.to_owned()),
            notes: Vec::from_iter(note),
            ..Self::default()
        })
    }
}

/// Returns `base`, followed by the existing remote branches that it is a copy of. A local branch is
/// never taken for the source of a remote one, since it may hold commits that nobody has reviewed.
fn copies_of(base: &str, git: &Git) -> Vec<String> {
    let named = full_name(git, base);
    let mut remote = Vec::new();
    if let Some(branch) = named.strip_prefix("refs/heads/") {
        // A release branch may follow `origin/main`, and is no copy of it.
        let followed = full_name(git, &format!("{branch}@{{upstream}}"));
        if followed.starts_with(REMOTES) && followed.ends_with(&format!("/{branch}")) {
            remote.push(followed);
        }
        remote.extend(["origin", "upstream"].map(|remote| format!("{REMOTES}{remote}/{branch}")));
    } else if let Some(branch) = named.strip_prefix("refs/remotes/origin/") {
        remote.push(format!("{REMOTES}upstream/{branch}"));
    }
    // Git would take a tag of the same name for a remote branch that does not exist.
    remote.retain(|name| git.text(&["show-ref", "--verify", name]).is_ok());
    [vec![base.to_owned()], remote].concat()
}

/// Fails if a file that had a merge conflict still has conflict markers in `revision`. Git's own
/// merge result has the same markers, so no diff against it would show them.
fn check_resolved(git: &Git, revision: &Revision) -> anyhow::Result<()> {
    let listed = git.text(&["ls-files", "--resolve-undo", "-z"])?;
    let conflicted = listed.split_terminator('\0').filter_map(|row| Some(row.split_once('\t')?.1));
    let conflicted: HashSet<_> = conflicted.collect();
    let cached = (*revision == Revision::Staged).then_some("--cached");
    let search =
        [&["grep", "--no-color", "-l", "-z"], cached.as_slice(), &["-e", "^<<<<<<< "]].concat();
    let marked = git.text(&search).unwrap_or_default();
    match marked.split_terminator('\0').find(|path| conflicted.contains(path)) {
        Some(path) => bail!("{path} still has merge conflict markers. Resolve it first."),
        None => Ok(()),
    }
}

/// Returns a warning if the old side has commits that the new one lacks, since the diff shows those
/// reversed. Each side is given as its name and its id.
fn reversal_warning(
    git: &Git,
    (from, old): (&str, &str),
    (to, new): (&str, &str),
) -> Option<String> {
    let old = peel(git, old, "commit").ok()?;
    let ahead = git.text(&["rev-list", "--max-count=1", &old, &format!("^{new}"), "--"]).ok()?;
    (!ahead.is_empty()).then(|| {
        format!(
            "Warning: `{from}` has commits that `{to}` lacks, and the diff shows them reversed. \
             For only what `{to}` adds, give `{from}...{to}`"
        )
    })
}

/// Returns the full name of a ref, such as `refs/heads/main` for `main`. It is empty if `name` is
/// not a ref, or is ambiguous.
fn full_name(git: &Git, name: &str) -> String {
    git.text(&["rev-parse", "--symbolic-full-name", name]).unwrap_or_default().trim().to_owned()
}

/// Returns the id that git keeps under a name such as `MERGE_HEAD` during a merge, as an object of
/// this `kind`. Returns None if there is none. A tag or a branch of that name does not count.
fn merge_state(git: &Git, name: &str, kind: &str) -> Option<String> {
    let id = peel(git, name, kind).ok()?;
    (full_name(git, name) == name).then_some(id)
}

/// Returns the id of the object of this `kind`, "commit" or "tree", that `name` leads to. Fails if
/// the repository has none.
fn peel(git: &Git, name: &str, kind: &str) -> anyhow::Result<String> {
    Ok(git.text(&["rev-parse", "--verify", &format!("{name}^{{{kind}}}")])?.trim().into())
}

/// Returns the id of the empty tree under this repository's hash function.
pub(crate) fn empty_tree(git: &Git) -> anyhow::Result<String> {
    Ok(git.text(&["hash-object", "-t", "tree", "--stdin"])?.trim().into())
}

//! Works out the user's situation in git: the current branch, the branch that it starts from, and
//! whether anything is uncommitted. The host uses this to choose and name the change to review. It
//! makes no diff, and knows nothing of forges.

use std::collections::HashSet;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use crate::git::Git;
use crate::{Repository, Revisions, Sides, admit};

/// The usual names of the branch that others start from.
const TRUNKS: [&str; 4] = ["main", "master", "trunk", "develop"];
const REMOTES: [&str; 2] = ["upstream", "origin"];

/// Returns the name of the branch that the change `revisions` is on, in the repository of `folder`.
/// That is the checked-out branch, unless a range ends on another. The name is empty if there is
/// none.
pub fn branch_of(folder: &Path, revisions: &Revisions) -> String {
    let git = Git::with_filters(folder, &CancellationToken::new());
    let tip = match revisions {
        Revisions::Range(range) => {
            let range_end = range.rsplit_once("..").map(|(_, end)| end);
            range.strip_suffix("^!").or(range_end)
        }
        _ => None,
    };
    let Some(tip) = tip.filter(|tip| !tip.is_empty() && !tip.starts_with('-')) else {
        return checked_out(&git);
    };

    let named = git.text(&["rev-parse", "--symbolic-full-name", tip]).unwrap_or_default();
    if let Some(branch) = named.trim().strip_prefix("refs/heads/") {
        branch.to_owned()
    } else if git.text(&["merge-base", "--is-ancestor", tip, "HEAD"]).is_ok() {
        checked_out(&git)
    } else {
        named.trim().trim_start_matches("refs/remotes/").to_owned()
    }
}

/// Returns the name of the checked-out branch, which is empty on a detached HEAD or if git fails.
fn checked_out(git: &Git) -> String {
    git.text(&["branch", "--show-current"]).unwrap_or_default().trim().to_owned()
}

impl Repository {
    /// Returns a masked title for a review of this change: its `branch`, and the subject of its
    /// newest commit.
    pub fn review_title(&self, branch: &str, sides: &Sides) -> String {
        let tip = sides.head().unwrap_or("HEAD");
        let listed = self.git.text(&["rev-list", "--max-count=1", "--format=%s", tip, "--"]);
        // The first line of the output is the commit's id, and the second is its subject.
        let subject = listed.unwrap_or_default().lines().nth(1).unwrap_or_default().to_owned();
        let description = match (sides.head(), &*subject) {
            (Some(_), _) => subject,
            (None, "") => "Uncommitted changes".to_owned(),
            (None, _) => format!("{subject} (with uncommitted changes)"),
        };
        let parts =
            Vec::from_iter([branch, &description].into_iter().filter(|part| !part.is_empty()));
        admit::masked_text(&parts.join(": ")).to_string()
    }

    /// Returns whether any file or submodule has uncommitted changes. The paths in `ignored_paths`
    /// don't count, nor do untracked files that are empty or are saved review results.
    pub fn has_uncommitted(&self, ignored_paths: &[&str]) -> anyhow::Result<bool> {
        let options = ["--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty", "-uall"];
        let status = self.git.text(&[&["status"], &options[..], &["--", "."]].concat())?;
        let does_not_count = |row: &str| {
            let path = row.get(3..).unwrap_or_default();
            // A shell has just made the empty file that it sends our output to.
            let is_empty =
                || self.dir.symlink_metadata(path).is_ok_and(|metadata| metadata.len() == 0);
            ignored_paths.contains(&path)
                || row.starts_with("??") && (is_empty() || self.is_own_result(path))
        };
        let is_clean = status.split_terminator('\0').all(does_not_count);
        Ok(!is_clean || !self.git.edited_submodules()?.is_empty())
    }

    /// Returns whether the remote branch `upstream` is the local branch pushed under another name:
    /// it holds a commit that was made on the local branch. Mistaking a real base for such a copy
    /// only widens the review.
    fn is_published_as(&self, branch_name: &str, upstream: &str) -> bool {
        let branch_name = format!("refs/heads/{branch_name}");
        let upstream = format!("refs/remotes/{upstream}");
        let reflog =
            ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", &branch_name, "--"];
        let reflog = self.git.text(&reflog).unwrap_or_default();
        let made = Vec::from_iter(reflog.lines().filter_map(commit_made));

        // Git lists the commits made on the branch that the upstream lacks.
        let input = format!("{}\n^{upstream}\n", made.join("\n"));
        let Ok(lacked) = self.git.output(&["rev-list", "--stdin"], input.trim().as_bytes()) else {
            return false;
        };
        let lacked = String::from_utf8_lossy(&lacked);
        let lacked: HashSet<_> = lacked.lines().collect();
        made.iter().any(|id| !lacked.contains(id))
    }

    /// Returns the branch that the checked-out one most likely starts from: the candidate that HEAD
    /// is the fewest commits ahead of. Returns None if there is no candidate, or HEAD has no
    /// commits of its own.
    pub fn likely_base(&self) -> Option<String> {
        let commits_after = |base: &String| {
            self.git.text(&["merge-base", base, "HEAD"]).ok()?;
            let listed = self.git.text(&["rev-list", "--count", &format!("{base}..HEAD"), "--"]);
            listed.ok()?.trim().parse::<usize>().ok()
        };
        let candidates = self.base_candidates().into_iter();
        let counted = candidates.filter_map(|base| Some((commits_after(&base)?, base)));
        let (commits, nearest) = counted.min_by_key(|(commits, _)| *commits)?;
        (commits > 0).then_some(nearest)
    }

    /// Returns the branches that the checked-out one could start from: its upstream, the remotes'
    /// default branches and those with a usual trunk's name. For a trunk, they are only its own
    /// remote copies.
    fn base_candidates(&self) -> Vec<String> {
        let branch_name = checked_out(&self.git);
        let short_name = |name: &str| {
            let name = self.git.text(&["rev-parse", "--verify", "--abbrev-ref", name]).ok()?;
            Some(name.trim().to_owned())
        };
        let defaults = REMOTES.map(|remote| short_name(&format!("refs/remotes/{remote}/HEAD")));
        let defaults = Vec::from_iter(defaults.into_iter().flatten());
        let is_copy =
            |name: &String| name.split_once('/').is_some_and(|(_, branch)| branch == branch_name);
        let followed = short_name("@{upstream}");

        let mut candidates = Vec::new();
        if TRUNKS.contains(&&*branch_name) || defaults.iter().any(is_copy) {
            // A trunk starts from no other branch, so its own commits are those that are not
            // pushed.
            candidates.extend(followed.into_iter().chain(defaults).filter(is_copy));
        } else {
            candidates.extend(
                followed.filter(|name| !is_copy(name) && !self.is_published_as(&branch_name, name)),
            );
            candidates.extend(defaults);
            for trunk in TRUNKS {
                let remote = REMOTES.map(|remote| format!("refs/remotes/{remote}/{trunk}"));
                let names = [format!("refs/heads/{trunk}")].into_iter().chain(remote);
                candidates.extend(names.filter_map(|name| short_name(&name)));
            }
        }
        candidates
    }
}

/// Returns the commit id of a reflog entry if that commit was made on the branch. Returns None if
/// the branch only moved to an existing commit, as in a reset or a fast-forward.
fn commit_made(entry: &str) -> Option<&str> {
    let (id, action) = entry.split_once(' ')?;
    let action = action.to_lowercase();
    let is_set = ["branch:", "reset:", "clone:"].iter().any(|start| action.starts_with(start));
    // A rebase that leaves no commits of its own ends at the one that it is `onto`.
    let has_caught_up = action.ends_with(": fast-forward") || action.ends_with(id);
    (!is_set && !has_caught_up).then_some(id)
}

//! Where the user is: on which branch, and from which one that starts.

use std::collections::HashSet;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use crate::git::Git;
use crate::{Repository, Revisions, Sides, admit};

/// The usual names of the branch that others start from.
const TRUNKS: [&str; 4] = ["main", "master", "trunk", "develop"];
const REMOTES: [&str; 2] = ["upstream", "origin"];

/// The branch that a change in `folder`'s repository is on. It is empty if it is on none.
pub fn branch_of(folder: &Path, revisions: &Revisions) -> String {
    let git = Git::with_filters(folder, &CancellationToken::new());
    let tip = match revisions {
        Revisions::Range(range) => {
            range.strip_suffix("^!").or(range.rsplit_once("..").map(|it| it.1))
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

fn checked_out(git: &Git) -> String {
    git.text(&["branch", "--show-current"]).unwrap_or_default().trim().to_owned()
}

impl Repository {
    /// What a review of this change is called: its branch, and the subject of its newest commit.
    pub fn name_of(&self, branch: &str, sides: &Sides) -> String {
        let tip = sides.head().unwrap_or("HEAD");
        let listed = self.git.text(&["rev-list", "--max-count=1", "--format=%s", tip, "--"]);
        // The line before it names the commit.
        let subject = listed.unwrap_or_default().lines().nth(1).unwrap_or_default().to_owned();
        let what = match (sides.head(), &*subject) {
            (Some(_), _) => subject,
            (None, "") => "Uncommitted changes".to_owned(),
            (None, _) => format!("{subject} (with uncommitted changes)"),
        };
        let parts = Vec::from_iter([branch, &what].into_iter().filter(|part| !part.is_empty()));
        admit::words(&parts.join(": ")).to_string()
    }

    /// Whether anything is uncommitted, apart from the files at `passed_over`.
    pub fn has_uncommitted(&self, passed_over: &[&str]) -> anyhow::Result<bool> {
        let options = ["--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty", "-uall"];
        let status = self.git.text(&[&["status"], &options[..], &["--", "."]].concat())?;
        let is_passed_over = |row: &str| {
            let path = row.get(3..).unwrap_or_default();
            // A shell has just made the empty file that it sends our output to.
            let is_empty = || self.dir.symlink_metadata(path).is_ok_and(|it| it.len() == 0);
            passed_over.contains(&path)
                || row.starts_with("??") && (is_empty() || self.is_own_result(path))
        };
        let is_clean = status.split_terminator('\0').all(is_passed_over);
        Ok(!is_clean || !self.git.edited_submodules()?.is_empty())
    }

    /// Whether `upstream` is where the branch `own` is published under another name. Such a copy
    /// holds a commit that was made on `own`. Taking a real base for a copy only widens the review.
    fn is_published_as(&self, own: &str, upstream: &str) -> bool {
        let (own, upstream) = (format!("refs/heads/{own}"), format!("refs/remotes/{upstream}"));
        let reflog =
            ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", &own, "--"];
        let reflog = self.git.text(&reflog).unwrap_or_default();
        let made = Vec::from_iter(reflog.lines().filter_map(commit_made));
        let input = format!("{}\n^{upstream}\n", made.join("\n"));
        let Ok(lacked) = self.git.output(&["rev-list", "--stdin"], input.trim().as_bytes()) else {
            return false;
        };
        let lacked = String::from_utf8_lossy(&lacked);
        let lacked: HashSet<_> = lacked.lines().collect();
        made.iter().any(|id| !lacked.contains(id))
    }

    /// The nearest branch that the checked-out one starts from. None if it has no commits of its own.
    pub fn likely_base(&self) -> Option<String> {
        let own = checked_out(&self.git);
        let short_name = |name: &str| {
            let name = self.git.text(&["rev-parse", "--verify", "--abbrev-ref", name]).ok()?;
            Some(name.trim().to_owned())
        };
        let defaults = REMOTES.map(|remote| short_name(&format!("refs/remotes/{remote}/HEAD")));
        let defaults = Vec::from_iter(defaults.into_iter().flatten());
        let is_copy = |name: &String| name.split_once('/').is_some_and(|(_, branch)| branch == own);
        let followed = short_name("@{upstream}");

        let mut candidates = Vec::new();
        if TRUNKS.contains(&&*own) || defaults.iter().any(is_copy) {
            // A trunk starts from no other branch, so its own commits are those that are not pushed.
            candidates.extend(followed.into_iter().chain(defaults).filter(is_copy));
        } else {
            candidates.extend(
                followed.filter(|name| !is_copy(name) && !self.is_published_as(&own, name)),
            );
            candidates.extend(defaults);
            for trunk in TRUNKS {
                let remote = REMOTES.map(|remote| format!("refs/remotes/{remote}/{trunk}"));
                let names = [format!("refs/heads/{trunk}")].into_iter().chain(remote);
                candidates.extend(names.filter_map(|name| short_name(&name)));
            }
        }
        let commits_after = |base: &String| {
            self.git.text(&["merge-base", base, "HEAD"]).ok()?;
            let listed = self.git.text(&["rev-list", "--count", &format!("{base}..HEAD"), "--"]);
            listed.ok()?.trim().parse::<usize>().ok()
        };
        let counted = candidates.into_iter().filter_map(|base| Some((commits_after(&base)?, base)));
        counted
            .min_by_key(|(commits, _)| *commits)
            .filter(|(commits, _)| *commits > 0)
            .map(|it| it.1)
    }
}

/// The commit of a branch's reflog entry, unless the branch only moved to one that existed before.
fn commit_made(entry: &str) -> Option<&str> {
    let (id, action) = entry.split_once(' ')?;
    let action = action.to_lowercase();
    let is_set = ["branch:", "reset:", "clone:"].iter().any(|start| action.starts_with(start));
    // A rebase that leaves no commits of its own ends at the one that it is `onto`.
    let has_caught_up = action.ends_with(": fast-forward") || action.ends_with(id);
    (!is_set && !has_caught_up).then_some(id)
}

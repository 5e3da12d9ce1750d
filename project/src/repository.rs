//! Opens the git repository that a review or a lookup reads, and answers general questions about
//! it. Other modules add methods to [`Repository`] for their own jobs. This file knows nothing of
//! models or forges.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use brainstorm_core::Admitted;
use brainstorm_core::limits::{self, KB};
use brainstorm_core::lookup::{LookupScope, Revision};
use brainstorm_core::text::{count, shorten};
use cap_std::fs::Dir;
use tokio_util::sync::CancellationToken;

use crate::admit::GitFilter;
use crate::attributes::{self, AttributeSource, Attributes};
use crate::git::{self, Git};
use crate::revisions::{Revisions, Sides, diff_arguments};
use crate::workspace::display_path;
use crate::{Project, Tree, admit, slashed, without_dots};

/// The most commit messages that go to reviewers, and their most bytes together.
const MOST_COMMITS: usize = 50;
const COMMITS_BYTES: usize = 16 * KB;

/// An open git repository, limited to the part that the workspace's roots hold.
pub struct Repository {
    pub(crate) git: Git,
    /// A handle on `folder`, through which no file outside it can be opened.
    pub(crate) dir: Dir,
    /// The top of the working tree.
    top: PathBuf,
    /// The folder that is read: `top`, or the root below it if `top` is outside the roots.
    pub folder: PathBuf,
    /// The caller's folder in the repository.
    pub start: PathBuf,
    /// The patterns that the caller and the project's config files exclude.
    pub exclude: Vec<String>,
    /// Notes for the user if this is not the repository, or not all of it, that they would expect.
    pub(crate) notes: Vec<String>,
}

/// A git remote.
pub struct Remote {
    pub name: String,
    pub url: String,
}

impl Project {
    /// Opens the repository that holds the project's folder, or else the first that holds one of
    /// its fallback folders. Fails if there is none.
    pub fn repository(&self, cancel: &CancellationToken) -> anyhow::Result<Repository> {
        let find =
            |start: &PathBuf| git::repository_of(start, cancel).map(|top| (start.clone(), top));
        let in_fallback =
            |error| self.fallback_folders.iter().find_map(|root| find(root).ok()).ok_or(error);
        let (start, top) = find(&self.path).or_else(in_fallback)?;

        let folder = if self.root_of(&top).is_some() {
            &top
        } else {
            self.root_of(&start).unwrap_or(&start)
        };

        let mut notes = Vec::new();
        if *folder != top {
            notes.push(format!(
                "Only changes below {} were read; the rest of the repository is outside the roots.",
                display_path(folder)
            ));
        }
        if start != self.path {
            notes.push(format!("The repository is the one in {}", display_path(&top)));
        }

        Ok(Repository {
            git: Git::new(folder, cancel)?,
            dir: Dir::open_ambient_dir(folder, cap_std::ambient_authority())?,
            folder: folder.clone(),
            exclude: self.exclusions(&start)?,
            notes,
            start,
            top,
        })
    }
}

impl Repository {
    /// Resolves `revisions` to the two sides that git compares.
    pub fn sides(&self, revisions: &Revisions) -> anyhow::Result<Sides> {
        Sides::resolve(revisions, &self.git)
    }

    /// Returns a lookup scope with the tracked files of `revision` that are not excluded.
    pub fn view(&self, revision: Revision) -> LookupScope {
        let folder = self.folder.clone();
        LookupScope { folder, revision, exclude: self.exclude.clone(), ..LookupScope::default() }
    }

    /// Returns the folders at which a given diff's paths may start: the top or, after
    /// `git diff --relative`, the caller's folder. `in_place` are the diff's paths that it does not
    /// delete. Both folders are returned unless those exist under only one.
    pub(crate) fn bases_of(&self, in_place: &[&str]) -> Vec<&Path> {
        let has_alone = |base: &Path, other: &Path| {
            in_place.iter().any(|path| base.join(path).exists() && !other.join(path).exists())
        };
        if self.start == self.top {
            return vec![&self.top];
        }
        match (has_alone(&self.top, &self.start), has_alone(&self.start, &self.top)) {
            (true, false) => vec![&self.top],
            (false, true) => vec![&self.start],
            _ => vec![&self.top, &self.start],
        }
    }

    /// Returns those of a given diff's `paths` that have a git filter other than LFS, when taken
    /// from any of `bases`. `git diff` shows such a file's plain text, where a tool such as
    /// git-crypt has set it up to. Each path maps to whether the filter is configured here, so that
    /// git would commit its output.
    pub(crate) fn filtered<'a>(
        &self,
        bases: &[&Path],
        paths: &[&'a str],
    ) -> anyhow::Result<HashMap<&'a str, bool>> {
        let mut asked = Vec::new();
        for path in paths {
            let in_full = bases.iter().map(|base| without_dots(&base.join(path)));
            asked.extend(in_full.filter_map(|full| Some((*path, self.path_for_git(&full)?))));
        }
        let names = asked.iter().map(|(_, name)| name.as_str());
        let all = AttributeSource::working_tree(&self.git).attributes_of(names)?;

        let mut filtered = HashMap::new();
        for (path, name) in asked {
            let now = all.get(&name);
            if now.and_then(Attributes::filter) == Some(GitFilter::Other) {
                filtered.insert(path, attributes::marks(None, now, &self.git).filter.is_some());
            }
        }
        Ok(filtered)
    }

    /// Converts an absolute path to one relative to [`Self::folder`], as git takes it there.
    /// Returns None unless it is below the top of the repository.
    pub fn path_for_git(&self, path: &Path) -> Option<String> {
        let from_top = path.strip_prefix(&self.top).ok()?;
        let depth = self.folder.strip_prefix(&self.top).ok()?.iter().count();
        let written = "../".repeat(depth) + &slashed(from_top);
        (path != self.top && !written.contains('\0')).then_some(written)
    }

    /// Opens the files of a lookup scope for reading.
    pub fn tree(&self, view: LookupScope) -> anyhow::Result<Tree> {
        Tree::with_git(self.git.clone(), view)
    }

    /// Returns whether `id` names a commit that this clone has.
    pub fn has_commit(&self, id: &str) -> bool {
        self.git
            .output(&["cat-file", "-e", "--end-of-options", &format!("{id}^{{commit}}")], &[])
            .is_ok()
    }

    /// Returns whether the clone was made with `--filter`, so that it may lack files.
    pub(crate) fn is_partial_clone(&self) -> bool {
        let setting = r"^(extensions\.partialclone|remote\..*\.promisor)$";
        self.git.text(&["config", "--get-regexp", setting]).is_ok()
    }

    /// Returns whether `old` is `new` or one of its ancestors. It is false if git can't tell.
    pub fn is_ancestor(&self, old: &str, new: &str) -> bool {
        self.git.output(&["merge-base", "--is-ancestor", "--end-of-options", old, new], &[]).is_ok()
    }

    /// Returns the remotes with the likeliest target of pull requests first: `upstream`, then
    /// `origin`.
    pub fn remotes(&self) -> Vec<Remote> {
        let listed = self.git.text(&["config", "--get-regexp", r"^remote\..*\.url$"]);
        let remote = |line: &str| {
            let (key, url) = line.split_once(' ')?;
            let name = key.strip_prefix("remote.")?.strip_suffix(".url")?;
            Some(Remote { name: name.to_owned(), url: url.to_owned() })
        };
        let mut remotes = Vec::from_iter(listed.unwrap_or_default().lines().filter_map(remote));
        remotes.sort_by_key(|remote| (remote.name != "upstream", remote.name != "origin"));
        remotes
    }

    /// Returns the masked messages of the commits between `sides` as one text, oldest first. If
    /// they are too many or too long, the oldest are left out and `notes` gets a line on that.
    pub fn commit_messages(&self, sides: &Sides, notes: &mut Vec<String>) -> Admitted {
        // During a merge the old side is a tree. Git would ignore it, and list the whole history.
        let kind = if sides.head().is_none() { "^{commit}" } else { "" };
        let range = [sides.head().unwrap_or("HEAD"), &format!("^{}{kind}", sides.old), "--"];
        let list = |options: &[&str]| self.git.text(&[&["rev-list"], options, &range].concat());
        let listed =
            list(&[&format!("--max-count={MOST_COMMITS}"), "--format=%B%x00"]).unwrap_or_default();

        let mut room = COMMITS_BYTES;
        let mut kept = Vec::new();
        for message in listed.split('\0').map(str::trim).filter(|message| !message.is_empty()) {
            let message = admit::masked_text(message);
            if message.len() > room {
                if kept.is_empty() {
                    let limit = limits::size(COMMITS_BYTES);
                    notes.push(format!(
                        "Only the first {limit} of the newest commit's message were sent"
                    ));
                    kept.push(shorten(&message, room).into_owned());
                }
                break;
            }
            room -= message.len();
            kept.push(message.to_string());
        }

        let mut all = listed.matches('\0').count();
        if all == MOST_COMMITS {
            all =
                list(&["--count"]).ok().and_then(|total| total.trim().parse().ok()).unwrap_or(all);
        }
        if kept.len() < all {
            let left_out = count(all - kept.len(), "commit message");
            notes.push(format!(
                "Of {all} commits, the oldest {left_out} did not go to the reviewers. Their \
                 changes did."
            ));
        }
        kept.reverse();
        admit::masked_text(&kept.join("\n\n"))
    }

    /// Returns the unmasked bytes of a file at `revision`, which are for code to read and never for
    /// a model. Returns None if there is no such file.
    pub fn bytes_at(&self, revision: &str, path: &str) -> Option<Vec<u8>> {
        self.git.bytes_at(revision, path)
    }

    /// Returns whether the file at `path` is part of the change between `sides`.
    pub fn is_changed(&self, sides: &Sides, path: &str) -> anyhow::Result<bool> {
        let lists = |arguments: &[&str]| {
            let listed =
                self.git.text(&[&["--literal-pathspecs"], arguments, &["--", path]].concat())?;
            anyhow::Ok(!listed.is_empty())
        };
        let diff =
            [&["diff", "--name-only", "--no-renames"], &diff_arguments(&sides.old, &sides.new)[..]]
                .concat();
        Ok(lists(&diff)?
            || sides.takes_untracked && lists(&["ls-files", "--others", "--exclude-standard"])?)
    }
}

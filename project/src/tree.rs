//! Reads a repository's files at one revision, as far as models may see them. Lookups and rule
//! files get all their text from here. This module knows nothing of what a lookup or a rule is.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path};
use std::sync::OnceLock;

use brainstorm_core::Admitted;
use brainstorm_core::change::Reason;
use brainstorm_core::lookup::{LookupScope, Revision};
use brainstorm_core::text::decode;
use cap_std::fs::Dir;
use rayon::prelude::*;
use tokio_util::sync::CancellationToken;

use crate::admit::{Asked, Contents, Marks, Policy};
use crate::attributes::{self, AttributeSource};
use crate::blobs::{Blob, DiskReader};
use crate::git::Git;

/// With more bytes of paths, the command line could be too long, so everything is listed instead.
const PATHSPEC_BYTES: usize = 8000;

/// The files of one lookup scope: a commit, the index or the working tree, less what is withheld.
pub struct Tree {
    git: Git,
    dir: Dir,
    view: LookupScope,
    policy: Policy,
    /// The git attributes of the scope's base, which are read on first use.
    at_base: OnceLock<AttributeSource>,
    /// Every file that models may know of, listed on first use.
    all: OnceLock<Vec<TreeEntry>>,
}

/// A file that git tracks, or that the change adds.
#[derive(Clone)]
pub(crate) struct TreeEntry {
    pub path: String,
    /// The id of the file's blob, which is empty for an untracked file.
    blob: String,
}

/// What a revision holds at or below some paths.
#[derive(Default)]
pub(crate) struct TreeListing {
    /// The regular files, sorted by path.
    pub files: Vec<TreeEntry>,
    /// The symbolic links.
    pub links: Vec<TreeEntry>,
    /// The paths that models may not know of. Only a note to the user may name them.
    pub withheld: Vec<(String, Reason)>,
}

/// A file's masked text, or the reason why it is not sent.
pub(crate) type FileText = Result<Admitted, Reason>;

impl Tree {
    /// Opens the repository of a lookup scope. No file is listed or read yet.
    pub fn open(view: LookupScope, cancel: &CancellationToken) -> anyhow::Result<Self> {
        Self::with_git(Git::new(&view.folder, cancel)?, view)
    }

    /// Opens a lookup scope with an existing git runner for its folder.
    pub(crate) fn with_git(git: Git, view: LookupScope) -> anyhow::Result<Self> {
        Ok(Self {
            git,
            dir: Dir::open_ambient_dir(&view.folder, cap_std::ambient_authority())?,
            policy: Policy::new(&[], &view.exclude)?.relative_to(&view.folder),
            view,
            at_base: OnceLock::new(),
            all: OnceLock::new(),
        })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.view.folder
    }

    /// Returns the regular files at or below `paths` that models may know of, sorted by path. The
    /// empty path is the top.
    pub(crate) fn entries(&self, paths: &[&str]) -> anyhow::Result<Vec<TreeEntry>> {
        Ok(self.listed(paths)?.files)
    }

    /// Lists everything at or below `paths`, divided into regular files, symlinks and withheld
    /// paths. The empty path is the top.
    pub(crate) fn listed(&self, paths: &[&str]) -> anyhow::Result<TreeListing> {
        if paths.is_empty() {
            return Ok(TreeListing::default());
        }
        let wanted: HashSet<_> = paths.iter().copied().collect();
        let wants_all = wanted.contains("");
        let bytes: usize = paths.iter().map(|path| path.len() + 1).sum();
        let is_narrow = bytes <= PATHSPEC_BYTES && !wants_all;
        let listing = match &self.view.revision {
            Revision::Commit(id) => vec!["ls-tree", "-r", "-z", id],
            Revision::Staged | Revision::Working => vec!["ls-files", "--stage", "-z"],
        };
        let arguments =
            [&["--literal-pathspecs"][..], &listing, &["--"], if is_narrow { paths } else { &[] }];
        let rows = self.git.text(&arguments.concat())?;

        let tracked = rows.split('\0').filter_map(parse_row);
        let untracked = self.view.untracked.iter();
        let untracked =
            untracked.map(|path| (TreeEntry { path: path.clone(), blob: String::new() }, false));
        let is_wanted = |path: &str| {
            let mut folders = Path::new(path).ancestors().filter_map(Path::to_str);
            wants_all || folders.any(|folder| wanted.contains(folder))
        };

        let withheld: HashSet<_> = self.view.withheld.iter().collect();
        let why_withheld = |(entry, _): &(TreeEntry, bool)| {
            let by_view = withheld.contains(&entry.path).then_some(Reason::Exclude);
            self.policy.withholds(&entry.path).or(by_view)
        };
        let found =
            Vec::from_iter(tracked.chain(untracked).filter(|(entry, _)| is_wanted(&entry.path)));
        let reasons: Vec<_> = found.par_iter().map(why_withheld).collect();

        let mut listed = TreeListing::default();
        for ((entry, is_link), reason) in found.into_iter().zip(reasons) {
            match reason {
                Some(reason) => listed.withheld.push((entry.path, reason)),
                None if is_link => listed.links.push(entry),
                None => listed.files.push(entry),
            }
        }
        listed.files.sort_by(|a, b| a.path.cmp(&b.path));
        listed.files.dedup_by(|a, b| a.path == b.path);
        Ok(listed)
    }

    /// Returns each symlink's path with its target, as git stores it. A target is unmasked, and is
    /// never for a model to see.
    pub(crate) fn targets(&self, links: Vec<TreeEntry>) -> anyhow::Result<Vec<(String, String)>> {
        let mut targets = Vec::new();
        if links.is_empty() {
            return Ok(targets);
        }
        self.git.blobs(links.iter().map(|link| &*link.blob), |batch| {
            for link in &links {
                let target = batch.next()?.map(|blob| blob.bytes).unwrap_or_default();
                targets.push((link.path.clone(), String::from_utf8_lossy(&target).into_owned()));
            }
            Ok(())
        })?;
        Ok(targets)
    }

    /// Returns every regular file that models may know of, sorted by path. The revision is listed
    /// once, however many searches there are.
    pub(crate) fn all_entries(&self) -> anyhow::Result<&[TreeEntry]> {
        Ok(get_or_try_init(&self.all, || self.entries(&[""]))?)
    }

    /// Runs `test` on each entry's unmasked text, and returns the results in order, with None for a
    /// file that can't be read. Nothing is masked here, so the results may only be used to choose
    /// which files are worth a [`Self::read`].
    pub(crate) fn scan<T: Send>(
        &self,
        entries: &[TreeEntry],
        test: impl Fn(&str) -> T + Sync,
    ) -> anyhow::Result<Vec<Option<T>>> {
        let is_working = self.view.revision == Revision::Working;
        let test_blob = |blob: Blob| test(&decode(&blob.bytes));

        // Git takes several times as long to unpack a file as the disk takes to give it. So where
        // the file on disk is the very one that the revision has, that copy is tested.
        let test_on_disk = |disk: &mut DiskReader, entry: &TreeEntry| {
            self.git.check_not_cancelled()?;
            let blob = disk.read(&entry.path);
            Ok(blob.filter(|blob| is_working || blob.has_id(&entry.blob)).map(test_blob))
        };
        let answers = entries.par_iter().map_init(|| DiskReader::new(&self.dir), test_on_disk);
        let mut answers: Vec<_> = answers.collect::<anyhow::Result<_>>()?;

        // The other files come from git.
        let (unread, gaps): (Vec<_>, Vec<_>) =
            entries.iter().zip(&mut answers).filter(|(_, answer)| answer.is_none()).unzip();
        if !is_working && !unread.is_empty() {
            self.git.blobs(unread.iter().map(|entry| &*entry.blob), |batch| {
                for answer in gaps {
                    *answer = batch.next()?.map(test_blob);
                }
                Ok(())
            })?;
        }
        Ok(answers)
    }

    /// Reads `entries`, and calls `take` with each one's path and a function that returns its
    /// masked text or the reason why it is not sent. Masking is slow, so a search that has enough
    /// hits doesn't call that function. A file that the review reads counts as asked for by name.
    pub(crate) fn read(
        &self,
        entries: &[TreeEntry],
        asked: Asked,
        mut take: impl FnMut(&str, &dyn Fn() -> FileText),
    ) -> anyhow::Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let marks = self.marks(entries)?;
        let reviewed: HashSet<_> = self.view.reviewed.iter().collect();
        let text_of = |path: &String, blob: Option<&Blob>| {
            let contents = blob.map_or(Contents::Unreadable, |blob| blob.contents(path));
            let asked = if reviewed.contains(path) { Asked::ByName } else { asked };
            let marks = marks.get(path).copied().unwrap_or_default();
            self.policy.whole_file(path, marks, &contents, asked).map(|(text, _)| text)
        };

        if self.view.revision == Revision::Working {
            for TreeEntry { path, .. } in entries {
                take(path, &|| text_of(path, Blob::on_disk(&self.dir, path).as_ref()));
            }
            return Ok(());
        }
        self.git.blobs(entries.iter().map(|entry| &*entry.blob), |batch| {
            for TreeEntry { path, .. } in entries {
                let blob = batch.next()?;
                take(path, &|| text_of(path, blob.as_ref()));
            }
            Ok(())
        })
    }

    /// Returns the git attributes that the policy uses for `entries`. A change can't mark files, so
    /// they are those of the scope's base, or else of the commit that is read, or else of the
    /// working tree. A file with none has no entry.
    fn marks(&self, entries: &[TreeEntry]) -> anyhow::Result<HashMap<String, Marks>> {
        let paths = || entries.iter().map(|entry| &*entry.path);
        let commit = if let Revision::Commit(id) = &self.view.revision { Some(id) } else { None };
        let on_disk = || AttributeSource::working_tree(&self.git).attributes_of(paths());
        let at_base = match self.view.base.as_ref().or(commit) {
            Some(base) => get_or_try_init(&self.at_base, || AttributeSource::at(&self.git, base))?
                .attributes_of(paths())?,
            None => on_disk()?,
        };

        // Only a file on disk can be the plain text of a cipher that the change switches on.
        let now = if self.view.revision == Revision::Working { on_disk()? } else { HashMap::new() };
        let with_marks = |path: &String| {
            (path.clone(), attributes::marks(at_base.get(path), now.get(path), &self.git))
        };
        Ok(now.keys().chain(at_base.keys()).map(with_marks).collect())
    }

    /// Returns the masked text of each of `paths` that is a file, or the reason why it is not sent.
    /// A path that is missing, or that models may not know of, has no entry.
    pub(crate) fn files(&self, paths: &[&str]) -> anyhow::Result<HashMap<String, FileText>> {
        let wanted: HashSet<_> = paths.iter().copied().filter(|path| !path.is_empty()).collect();
        let mut entries = self.entries(&Vec::from_iter(wanted.iter().copied()))?;
        entries.retain(|entry| wanted.contains(&*entry.path));
        let mut files = HashMap::new();
        self.read(&entries, Asked::ByName, |path, text| {
            files.insert(path.to_owned(), text());
        })?;
        Ok(files)
    }

    /// Returns the masked texts of those of `paths` that are files and may be read, keyed by the
    /// path as it was given.
    pub fn texts<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a str>,
    ) -> anyhow::Result<HashMap<String, Admitted>> {
        // A model wrote some of these, and git refuses a path that leaves the repository.
        let named: Vec<_> = paths.into_iter().map(|given| (given, self.relative(given))).collect();
        let files = self.files(&Vec::from_iter(named.iter().map(|(_, path)| path.as_str())))?;
        let text_of = |(given, path): &(&str, String)| {
            Some((given.to_string(), files.get(path)?.clone().ok()?))
        };
        Ok(named.iter().filter_map(text_of).collect())
    }

    /// Normalizes a path that a model wrote to one relative to the project's folder. A path that
    /// escapes the repository is mapped to `.git`, which lookups always refuse.
    pub(crate) fn relative(&self, given: &str) -> String {
        let given = given.trim().replace('\\', "/");
        let inside = Path::new(&given).strip_prefix(self.folder()).ok().and_then(Path::to_str);
        let names: Vec<_> =
            inside.unwrap_or(&given).split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        let path = names.join("/");
        let is_plain =
            Path::new(&path).components().all(|part| matches!(part, Component::Normal(_)));
        if is_plain && !path.contains('\0') { path } else { ".git".into() }
    }
}

/// Parses a row of `git ls-tree` or `git ls-files --stage` into an entry and whether it is a
/// symlink. Returns None for anything but a regular file or a symlink, such as a submodule.
fn parse_row(row: &str) -> Option<(TreeEntry, bool)> {
    let is_link = row.starts_with("120");
    if !is_link && !row.starts_with("100") {
        return None;
    }
    let (facts, path) = row.split_once('\t')?;
    // The two commands order their fields differently, and in both the id is the longest.
    let blob = facts.split(' ').max_by_key(|field| field.len())?;
    Some((TreeEntry { path: path.into(), blob: blob.into() }, is_link))
}

/// Returns the value in `cell`, which `make` computes on first use. A failure is not cached, so a
/// later round of lookups tries again.
fn get_or_try_init<T>(
    cell: &OnceLock<T>,
    make: impl FnOnce() -> anyhow::Result<T>,
) -> anyhow::Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = make()?;
    Ok(cell.get_or_init(|| value))
}

//! Lists the paths that differ between two sides, with their modes and blob ids, from git's raw
//! diff format. No file's contents are read here.

use std::collections::HashSet;

use anyhow::{Context, bail};
use brainstorm_core::lookup::Revision;

use crate::admit::Header;
use crate::{Repository, is_executable};

/// Git's file modes for a symlink and for a submodule.
const LINK: &str = "120000";
const SUBMODULE: &str = "160000";
/// The options that make git list changes in the form that [`DiffEntry::parse`] reads. Git must not
/// look inside a submodule, since it would run there under that repository's settings.
pub const OPTIONS: [&str; 6] =
    ["--raw", "-z", "--no-abbrev", "--find-renames", "--relative", "--ignore-submodules=dirty"];

/// One changed path, as git lists it.
#[derive(Clone, Debug)]
pub struct DiffEntry {
    /// None for a new file.
    pub old: Option<EntrySide>,
    /// None for a deleted file.
    pub new: Option<EntrySide>,
    /// The path before a rename. It stays when the rename is split into a deletion and a new file.
    pub old_path: Option<String>,
    pub path: String,
    pub is_untracked: bool,
}

/// The old or the new version of a changed path.
#[derive(Clone, Debug)]
pub struct EntrySide {
    pub mode: String,
    /// The object id. None for a file that is read from the disk.
    pub id: Option<String>,
}

impl EntrySide {
    /// Parses a side, and returns None if it is absent. Git writes zeros for the mode of an absent
    /// side, and for an id that it doesn't know.
    fn parse(mode: &str, id: &str) -> Option<Self> {
        let is_zero = |digits: &str| digits.bytes().all(|digit| digit == b'0');
        let id = (!is_zero(id)).then(|| id.to_owned());
        (!is_zero(mode)).then(|| Self { mode: mode.to_owned(), id })
    }

    pub fn is_link(&self) -> bool {
        self.mode == LINK
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE
    }

    /// Returns the id of the blob with this side's contents. Returns None for a file on disk or a
    /// submodule.
    pub fn blob(&self) -> Option<&str> {
        self.id.as_deref().filter(|_| !self.is_submodule())
    }
}

impl DiffEntry {
    /// Parses one record of `git diff --raw -z`. `facts` is its first field, with the modes, ids
    /// and status, and its one or two paths are taken from `fields`. Fails on a merge conflict.
    pub fn parse<'a>(
        facts: &str,
        fields: &mut impl Iterator<Item = &'a str>,
    ) -> anyhow::Result<Self> {
        let unexpected = || format!("git listed a change as `{facts}`, which can't be read");
        let words: Vec<_> = facts.trim_start_matches(':').split(' ').collect();
        let is_merge = facts.starts_with("::");
        // A merge has a mode and an id for each parent. The first parent is taken for the old side.
        let Some((status, sides)) = words.split_last() else { bail!(unexpected()) };
        let ([old_mode, .., new_mode], [old_id, .., new_id]) = sides.split_at(sides.len() / 2)
        else {
            bail!(unexpected())
        };

        let mut path = || fields.next().map(String::from).with_context(unexpected);
        let is_renamed = status.starts_with(['R', 'C']) && !is_merge;
        let old_path = if is_renamed { Some(path()?) } else { None };
        let path = path()?;
        if *status == "U" {
            bail!("{path} has a merge conflict. Resolve it first.");
        }

        Ok(Self {
            old: EntrySide::parse(old_mode, old_id),
            new: EntrySide::parse(new_mode, new_id),
            old_path,
            path,
            is_untracked: false,
        })
    }

    /// Returns the paths and modes for the header of this file's diff.
    pub fn header(&self) -> Header {
        let old_path = self.old_path.as_ref().filter(|_| self.old.is_some()).unwrap_or(&self.path);
        Header {
            old_path: old_path.clone(),
            new_path: self.path.clone(),
            old_mode: self.old.as_ref().map(|side| side.mode.clone()),
            new_mode: self.new.as_ref().map(|side| side.mode.clone()),
        }
    }

    /// Returns the path, and then the path before a rename if there is one.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        [self.path.as_str()].into_iter().chain(self.old_path.as_deref())
    }

    /// Returns whether the new side has to be read from the disk.
    pub fn is_on_disk(&self) -> bool {
        self.new.as_ref().is_some_and(|side| side.id.is_none())
    }

    /// Returns the blob ids of the sides that git holds, the old one first.
    pub fn blobs(&self) -> impl Iterator<Item = &str> {
        [&self.old, &self.new].into_iter().flatten().filter_map(EntrySide::blob)
    }

    /// Turns a rename into a deletion and a new file.
    pub fn split(self) -> [Self; 2] {
        let path = self.old_path.clone().unwrap_or_else(|| self.path.clone());
        let deletion = Self { new: None, old_path: None, path, ..self.clone() };
        [deletion, Self { old: None, ..self }]
    }
}

/// Clears the new side's id in each `working` entry whose blob git may not hold, so that the file
/// is read from the disk. In its search for renames, git computes the ids of files on disk without
/// storing them. `staged` lists the same change as the index has it.
pub fn forget_unstored_ids(working: &mut [DiffEntry], staged: &[DiffEntry]) {
    let stored: HashSet<_> = staged.iter().flat_map(DiffEntry::blobs).collect();
    for side in working.iter_mut().filter_map(|entry| entry.new.as_mut()) {
        if side.blob().is_some_and(|id| !stored.contains(id)) {
            side.id = None;
        }
    }
}

impl Repository {
    /// Lists the paths that differ between `old` and `new`. For the working tree, this also lists
    /// files that were only touched.
    pub(super) fn entries(&self, old: &str, new: &Revision) -> anyhow::Result<Vec<DiffEntry>> {
        let arguments =
            [&["diff"], &OPTIONS[..], &crate::revisions::diff_arguments(old, new), &["--"]]
                .concat();
        let listed = self.git.text(&arguments)?;
        let mut fields = listed.split_terminator('\0');
        let mut entries = Vec::new();
        while let Some(facts) = fields.next() {
            entries.push(DiffEntry::parse(facts, &mut fields)?);
        }
        Ok(entries)
    }

    /// Lists the untracked files that git does not ignore, each as a new file on disk.
    pub(super) fn untracked_entries(&self) -> anyhow::Result<Vec<DiffEntry>> {
        let listed = self.git.text(&["ls-files", "--others", "--exclude-standard", "-z"])?;
        let entry = |path: &str| {
            // Git lists a repository within this one as a folder.
            let mode = match self.dir.symlink_metadata(path) {
                _ if path.ends_with('/') => SUBMODULE,
                Ok(metadata) if metadata.is_symlink() => LINK,
                Ok(metadata) if is_executable(&metadata) => "100755",
                _ => "100644",
            };
            DiffEntry {
                old: None,
                new: Some(EntrySide { mode: mode.into(), id: None }),
                old_path: None,
                path: path.trim_end_matches('/').to_owned(),
                is_untracked: true,
            }
        };
        Ok(listed.split_terminator('\0').map(entry).collect())
    }

    /// Lists the submodules that have uncommitted changes of their own, and are not in `listed`
    /// already.
    pub(super) fn edited_submodules(&self, listed: &[DiffEntry]) -> anyhow::Result<Vec<DiffEntry>> {
        let mut paths = self.git.edited_submodules()?;
        paths.retain(|path| listed.iter().all(|entry| entry.path != *path));
        let side = || Some(EntrySide { mode: SUBMODULE.into(), id: None });
        let entry = |path| DiffEntry {
            old: side(),
            new: side(),
            old_path: None,
            path,
            is_untracked: false,
        };
        Ok(paths.into_iter().map(entry).collect())
    }
}

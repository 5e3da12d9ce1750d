//! A repository's files at one revision, as far as models may see them.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::anyhow;
use brainstorm_core::Admitted;
use brainstorm_core::change::Reason;
use brainstorm_core::look::{Revision, View};
use cap_std::fs::Dir;
use tokio_util::sync::CancellationToken;

use crate::admit::{Asked, Contents, Marks, Policy};
use crate::attributes::{self, Source};
use crate::blobs::Blob;
use crate::git::{Git, Silent};

/// With more, the command line could be too long, and listing everything is as quick.
const MOST_PATHSPECS: usize = 200;

pub struct Tree {
    git: Git,
    dir: Dir,
    view: View,
    policy: Policy,
    /// The attributes of the view's base. They are read on first use.
    at_base: OnceLock<Result<Source, String>>,
}

/// A file that git tracks, or that the change adds.
pub(crate) struct Entry {
    pub path: String,
    blob: String,
}

/// What a revision holds at or below some paths.
#[derive(Default)]
pub(crate) struct Listed {
    pub files: Vec<Entry>,
    /// The symbolic links.
    pub links: Vec<Entry>,
    /// The paths that models may not know of. Only a note to the user may name them.
    pub withheld: Vec<(String, Reason)>,
}

/// A file's text, or why it is not given.
pub(crate) type Text = Result<Admitted, Reason>;

impl Tree {
    pub fn open(view: View, cancel: &CancellationToken) -> anyhow::Result<Self> {
        Self::with_git(Git::new(&view.folder, cancel)?, view)
    }

    pub(crate) fn with_git(git: Git, view: View) -> anyhow::Result<Self> {
        Ok(Self {
            git,
            dir: Dir::open_ambient_dir(&view.folder, cap_std::ambient_authority())?,
            policy: Policy::new(&[], &view.exclude)?.below(&view.folder),
            view,
            at_base: OnceLock::new(),
        })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.view.folder
    }

    /// The files at or below `paths`, by path. The empty path is the top.
    pub(crate) fn entries(&self, paths: &[&str]) -> anyhow::Result<Vec<Entry>> {
        Ok(self.listed(paths)?.files)
    }

    /// The same files, and beside them the links and what models may not know of.
    pub(crate) fn listed(&self, paths: &[&str]) -> anyhow::Result<Listed> {
        let wanted: HashSet<_> = paths.iter().copied().collect();
        let is_narrow = paths.len() <= MOST_PATHSPECS && !wanted.contains("");
        let listing = match &self.view.revision {
            _ if paths.is_empty() => return Ok(Listed::default()),
            Revision::Commit(id) => vec!["ls-tree", "-r", "-z", id],
            Revision::Staged | Revision::Working => vec!["ls-files", "--stage", "-z"],
        };
        let arguments =
            [&["--literal-pathspecs"][..], &listing, &["--"], if is_narrow { paths } else { &[] }];
        let rows = self.git.text(&arguments.concat())?;
        let tracked = rows.split('\0').filter_map(|row| {
            let is_link = row.starts_with("120");
            let (facts, path) =
                row.split_once('\t').filter(|_| is_link || row.starts_with("100"))?;
            let blob = facts.split(' ').max_by_key(|it| it.len())?;
            Some((Entry { path: path.into(), blob: blob.into() }, is_link))
        });
        let untracked = self.view.untracked.iter();
        let untracked =
            untracked.map(|path| (Entry { path: path.clone(), blob: String::new() }, false));
        let is_wanted = |path: &str| {
            Path::new(path).ancestors().any(|it| it.to_str().is_some_and(|it| wanted.contains(it)))
        };
        let withheld: HashSet<_> = self.view.withheld.iter().collect();
        let mut listed = Listed::default();
        for (entry, is_link) in tracked.chain(untracked).filter(|(it, _)| is_wanted(&it.path)) {
            let by_view = withheld.contains(&entry.path).then_some(Reason::Exclude);
            match self.policy.withholds(&entry.path).or(by_view) {
                Some(reason) => listed.withheld.push((entry.path, reason)),
                None if is_link => listed.links.push(entry),
                None => listed.files.push(entry),
            }
        }
        listed.files.sort_by(|a, b| a.path.cmp(&b.path));
        listed.files.dedup_by(|a, b| a.path == b.path);
        Ok(listed)
    }

    /// Each link's path with its target, as git stores it. A target is never for a model to see.
    pub(crate) fn targets(&self, links: Vec<Entry>) -> anyhow::Result<Vec<(String, String)>> {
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

    /// The files that may hold `text`. Only their masked text can tell.
    pub(crate) fn holding(&self, text: &str) -> anyhow::Result<Vec<String>> {
        // With `-a`, neither an attribute nor a stray NUL hides a file.
        let options =
            ["--no-color", "--no-textconv", "--no-recurse-submodules", "-a", "-F", "-l", "-z"];
        let (revision, prefix) = match &self.view.revision {
            Revision::Working => (None, String::new()),
            Revision::Staged => (Some("--cached"), String::new()),
            Revision::Commit(id) => (Some(id.as_str()), format!("{id}:")),
        };
        let arguments =
            [&["grep"], &options[..], &["-e", text], revision.as_slice(), &["--"]].concat();
        let found = match self.git.text(&arguments) {
            Err(error) if error.is::<Silent>() => String::new(),
            found => found?,
        };
        let tracked = found.split_terminator('\0').filter_map(|path| path.strip_prefix(&prefix));
        Ok(self
            .view
            .untracked
            .iter()
            .map(String::as_str)
            .chain(tracked)
            .map(String::from)
            .collect())
    }

    /// Hands `take` the masked text of each entry whose plain text `is_of_use`, for as long as
    /// `take` returns true. Masking is slow, so a search first asks whether it is needed.
    pub(crate) fn read(
        &self,
        entries: &[Entry],
        asked: Asked,
        is_of_use: impl Fn(&str) -> bool,
        mut take: impl FnMut(&str, Text) -> bool,
    ) -> anyhow::Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let marks = self.marks(entries)?;
        let reviewed: HashSet<_> = self.view.reviewed.iter().collect();
        let mut wants_more = true;
        let mut hand_over = |entry: &Entry, blob: &mut dyn FnMut() -> Option<Blob>| {
            if !wants_more {
                return;
            }
            let path = &entry.path;
            let contents = blob().map_or(Contents::Unreadable, |blob| blob.contents(path));
            if is_of_use(contents.text()) {
                let asked = if reviewed.contains(path) { Asked::ByName } else { asked };
                let marks = marks.get(path).copied().unwrap_or_default();
                let text = self.policy.whole_file(path, marks, &contents, asked);
                wants_more = take(path, text.map(|(text, _)| text));
            }
        };
        if self.view.revision == Revision::Working {
            for entry in entries {
                hand_over(entry, &mut || Blob::on_disk(&self.dir, &entry.path));
            }
            return Ok(());
        }
        self.git.blobs(entries.iter().map(|entry| &*entry.blob), |batch| {
            for entry in entries {
                let mut blob = batch.next()?;
                hand_over(entry, &mut || blob.take());
            }
            Ok(())
        })
    }

    /// A change can't mark files, so the marks are those of the base, or of the commit that is read.
    fn marks(&self, entries: &[Entry]) -> anyhow::Result<HashMap<String, Marks>> {
        let paths = || entries.iter().map(|entry| &*entry.path);
        let commit = if let Revision::Commit(id) = &self.view.revision { Some(id) } else { None };
        let on_disk = || Source::working_tree(&self.git).of(paths());
        let at_base = match self.view.base.as_ref().or(commit) {
            Some(base) => {
                let open = || Source::at(&self.git, base).map_err(|it| format!("{it:#}"));
                self.at_base
                    .get_or_init(open)
                    .as_ref()
                    .map_err(|why| anyhow!("{why}"))?
                    .of(paths())?
            }
            None => on_disk()?,
        };
        // Only a file on disk can be the plain text of a cipher that the change switches on.
        let now = if self.view.revision == Revision::Working { on_disk()? } else { HashMap::new() };
        let of = |path: &String| {
            (path.clone(), attributes::marks(at_base.get(path), now.get(path), &self.git))
        };
        Ok(now.keys().chain(at_base.keys()).map(of).collect())
    }

    /// The text of exactly this file. None if models may not know of it.
    pub(crate) fn text(&self, path: &str) -> anyhow::Result<Option<Text>> {
        let mut entries = self.entries(&[path])?;
        entries.retain(|entry| entry.path == path);
        let mut found = None;
        self.read(&entries, Asked::ByName, |_| true, |_, text| found.replace(text).is_none())?;
        Ok(found)
    }

    /// The texts of those of `paths` that are files, and may be read.
    pub fn texts<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a str>,
    ) -> anyhow::Result<HashMap<String, Admitted>> {
        // A model wrote some of these, and git refuses a path that leaves the repository.
        let named: Vec<_> = paths.into_iter().map(|given| (given, self.relative(given))).collect();
        let wanted: HashSet<_> =
            named.iter().map(|(_, path)| path.as_str()).filter(|it| !it.is_empty()).collect();
        let mut entries = self.entries(&Vec::from_iter(wanted.iter().copied()))?;
        entries.retain(|entry| wanted.contains(&*entry.path));
        let mut texts = HashMap::new();
        let keep = |path: &str, text: Text| {
            texts.extend(text.map(|text| (path.to_owned(), text)));
            true
        };
        self.read(&entries, Asked::ByName, |_| true, keep)?;
        let text_of =
            |(given, path): &(&str, String)| Some((given.to_string(), texts.get(path)?.clone()));
        Ok(named.iter().filter_map(text_of).collect())
    }

    /// A path as a model wrote it, from the top of the project. One that escapes the repository is
    /// mapped to `.git`, which lookups always refuse.
    pub(crate) fn relative(&self, given: &str) -> String {
        let given = given.trim().replace('\\', "/");
        let inside = Path::new(&given).strip_prefix(self.folder()).ok().and_then(Path::to_str);
        let names: Vec<_> =
            inside.unwrap_or(&given).split('/').filter(|it| !matches!(*it, "" | ".")).collect();
        if names.contains(&"..") || given.contains('\0') { ".git".into() } else { names.join("/") }
    }
}

//! Gathers a change from git, without touching the index or running anything but git.

use std::collections::HashMap;

use anyhow::{anyhow, ensure};
use brainstorm_core::change::{Change, ChangedFile, Fate, Increment, Reason, Secret, Target};
use brainstorm_core::limits::INPUT_BYTES;
use brainstorm_core::look::{Revision, View};

use super::history::History;
use super::listing::{self, Entry};
use super::sides::{self, Loaded};
use super::{Admission, SizeLimit, TooLarge};
use crate::admit::{self, Candidate, Marks, Policy};
use crate::attributes::{self, Attributes, Source};
use crate::blobs::Batch;
use crate::notes::{Notes, named};
use crate::revisions::{diff_arguments, empty_tree};
use crate::{Repository, Sides};

/// Applies the policy to the entries of one comparison.
pub(super) struct Gatherer<'a> {
    pub repository: &'a Repository,
    policy: &'a Policy,
    /// A change can't mark its own files, so only the base says which are generated.
    at_base: HashMap<String, Attributes>,
    now: HashMap<String, Attributes>,
    converts_by_default: bool,
}

struct Gathered {
    change: Change,
    /// The untracked files that lookups may reach.
    untracked: Vec<String>,
    /// Notes on the files that were left out, and on the commits that the secret check did not cover.
    unchecked: Vec<String>,
}

impl Repository {
    /// The admit step for a change from git. It refuses only a change that no `limit` could allow,
    /// since a re-review may send less. Files get an increment from `earlier_head`, if there is one.
    pub fn admit(
        &self,
        sides: &Sides,
        policy: &Policy,
        limit: SizeLimit,
        earlier_head: Option<&str>,
    ) -> anyhow::Result<Admission> {
        let (gathered, uncommitted) = at_once(
            || self.gather(sides, policy, limit, earlier_head),
            || self.uncommitted_notes(sides),
        );
        let Gathered { change, untracked, unchecked } =
            gathered.map_err(|error| self.explained(error, sides))?;
        self.check_paths(policy, &change, sides)?;
        let notes = [&sides.notes[..], &uncommitted?, &self.notes, &unchecked].concat();

        let paths = |is_one: fn(&ChangedFile) -> bool| {
            Vec::from_iter(change.files.iter().filter(|it| is_one(it)).map(|it| it.path.clone()))
        };
        let view = View {
            untracked,
            withheld: paths(|file| {
                file.fate() == Fate::Unread || file.names().any(admit::is_secret)
            }),
            reviewed: paths(|file| file.fate() == Fate::Read),
            base: Some(sides.old.clone()),
            ..self.view(sides.new.clone())
        };
        Ok(Admission { change, view, notes })
    }

    /// Where the history of `sides` parts from an `earlier` base, which an amend or a rebase may
    /// have replaced. It is the empty tree if they share no commit.
    pub fn shared_base(&self, earlier: &str, sides: &Sides) -> anyhow::Result<String> {
        if let Ok(shared) = self.git.text(&["merge-base", "--end-of-options", earlier, &sides.old])
        {
            return Ok(shared.trim().into());
        }
        let start = empty_tree(&self.git)?;
        ensure!(
            earlier == start || self.has_commit(earlier),
            "The earlier review found a secret in a change to {earlier}. This clone lacks that \
             commit, so the commits since can't be checked. Fetch it, or review the whole branch \
             without the earlier review."
        );
        Ok(start)
    }

    /// The secret check of all that `sides` add to an older `base`, with its notes.
    pub fn secrets_since(
        &self,
        base: &str,
        sides: &Sides,
        policy: &Policy,
    ) -> anyhow::Result<(Vec<Secret>, Vec<String>)> {
        let new = sides.head().map_or(Revision::Staged, |head| Revision::Commit(head.into()));
        let wider = Sides { old: base.into(), new, trusted: Some(base.into()), ..Sides::default() };
        let committed = self.entries(base, &wider.new)?;
        let history = self.history(&wider);
        let in_history = history.iter().flat_map(History::entries);
        let gatherer = Gatherer::new(self, policy, base, committed.iter().chain(in_history))?;
        gatherer.secrets(&committed, history)
    }

    fn gather(
        &self,
        sides: &Sides,
        policy: &Policy,
        limit: SizeLimit,
        earlier_head: Option<&str>,
    ) -> anyhow::Result<Gathered> {
        let (entries, history) =
            at_once(|| self.entries(&sides.old, &sides.new), || self.history(sides));
        let mut entries = entries?;
        // Of the working tree, only what is staged is on its way into a commit.
        let mut committed = entries.clone();
        if sides.new == Revision::Working {
            committed = self.entries(&sides.old, &Revision::Staged)?;
            listing::forget_unstored_ids(&mut entries, &committed);
            entries.extend(self.edited_submodules(&entries)?);
        }
        let mut own_results = Vec::new();
        if sides.takes_untracked {
            for entry in self.untracked_entries()? {
                if self.is_own_result(&entry.path) {
                    own_results.push(entry.path);
                } else {
                    entries.push(entry);
                }
            }
        }
        let in_history = history.iter().flat_map(History::entries);
        let all = entries.iter().chain(&committed).chain(in_history);
        let gatherer = Gatherer::new(self, policy, &sides.old, all)?;
        let earlier = match earlier_head {
            Some(head) => {
                gatherer.with_splits(self.entries(&sides.old, &Revision::Commit(head.into()))?)
            }
            None => Vec::new(),
        };
        let entries = gatherer.with_splits(entries);
        let (files, secrets) = at_once(
            || gatherer.files(&entries, &earlier, limit),
            || gatherer.secrets(&committed, history),
        );
        let (files, notes) = files?;
        let (secrets, mut unchecked) = secrets?;
        if !own_results.is_empty() {
            unchecked.push(format!("Our own results were left out: {}", named(&own_results)));
        }
        let untracked = entries.into_iter().filter(|entry| entry.is_untracked).map(|it| it.path);
        let change = Change {
            target: match sides.new {
                Revision::Working => Target::Working,
                Revision::Staged => Target::Staged,
                Revision::Commit(_) => Target::Committed,
            },
            base: Some(sides.old.clone()),
            head: sides.head().map(String::from),
            files,
            secrets,
            has_secret_check: true,
            notes: notes.into_lines(),
            ..Change::default()
        };
        Ok(Gathered { change, untracked: untracked.collect(), unchecked })
    }

    /// A pattern of `paths` that matches no file at all is a typing mistake, and would pass unseen.
    /// Today's files count too, since the change may be older than the folder that a pattern names.
    fn check_paths(&self, policy: &Policy, change: &Change, sides: &Sides) -> anyhow::Result<()> {
        let changed: Vec<_> = change.files.iter().flat_map(ChangedFile::names).collect();
        if policy.selection().unmatched(changed.iter().copied()).is_empty() {
            return Ok(());
        }
        let files_of = |tree| self.git.text(&["ls-tree", "-r", "-z", "--name-only", tree]);
        let mut listed = files_of(&sides.old)?;
        if self.has_commit("HEAD") {
            listed += &files_of("HEAD")?;
        }
        let unmatched = policy.selection().unmatched(listed.split_terminator('\0').chain(changed));
        ensure!(
            unmatched.is_empty(),
            "`paths` names `{}`, and no file in the repository matches that. Check its spelling.",
            unmatched.join("`, `")
        );
        Ok(())
    }

    /// Git is kept from fetching, so a partial clone fails wherever it lacks a file.
    fn explained(&self, error: anyhow::Error, sides: &Sides) -> anyhow::Error {
        if error.is::<TooLarge>() || !self.is_partial_clone() {
            return error;
        }
        let revisions = diff_arguments(&sides.old, &sides.new).join(" ");
        let stat =
            [&["diff", "--stat"], &diff_arguments(&sides.old, &sides.new)[..], &["--"]].concat();
        if self.git.text(&stat).is_ok() {
            return error;
        }
        anyhow!(
            "This is a partial clone, and it lacks files of this change. A review fetches nothing. \
             Run `git diff --stat {revisions}`, which fetches them, and then review again."
        )
    }
}

impl<'a> Gatherer<'a> {
    fn new<'e>(
        repository: &'a Repository,
        policy: &'a Policy,
        base: &str,
        entries: impl Iterator<Item = &'e Entry> + Clone + Sync,
    ) -> anyhow::Result<Self> {
        let git = &repository.git;
        let paths = || entries.clone().flat_map(Entry::names);
        let (at_base, (now, setting)) = at_once(
            || Source::at(git, base)?.of(paths()),
            || {
                let setting = git.text(&["config", "--type=bool-or-str", "core.autocrlf"]);
                (Source::working_tree(git).of(paths()), setting)
            },
        );
        Ok(Self {
            repository,
            policy,
            at_base: at_base?,
            now: now?,
            converts_by_default: setting.is_ok_and(|value| value.trim() != "false"),
        })
    }

    fn marks(&self, path: &str) -> Marks {
        attributes::marks(self.at_base.get(path), self.now.get(path), &self.repository.git)
    }

    pub(super) fn candidate(&self, entry: &Entry) -> Candidate {
        Candidate {
            path: entry.path.clone(),
            old_path: entry.old_path.clone(),
            is_outside_git: entry.is_untracked || entry.new.is_none(),
            is_on_disk: entry.is_on_disk(),
            marks: self.marks(&entry.path),
            old_marks: entry.old_path.as_ref().map(|old| self.marks(old)).unwrap_or_default(),
        }
    }

    fn with_splits(&self, entries: Vec<Entry>) -> Vec<Entry> {
        let mut all = Vec::new();
        for entry in entries {
            if self.policy.splits_rename(&self.candidate(&entry)) {
                all.extend(entry.split());
            } else {
                all.push(entry);
            }
        }
        all
    }

    pub(super) fn load(
        &self,
        entry: &Entry,
        batch: &mut Batch,
    ) -> anyhow::Result<(Loaded, Loaded)> {
        let dir = &self.repository.dir;
        let old = Loaded::new(entry.old.as_ref(), &entry.header().old_path, batch, dir)?;
        let mut new = Loaded::new(entry.new.as_ref(), &entry.path, batch, dir)?;
        let is_converted = self.now.get(&entry.path).and_then(|it| it.is_converted);
        if entry.is_on_disk() && is_converted.unwrap_or(self.converts_by_default) {
            new.convert(&old);
        }
        Ok((old, new))
    }

    /// `earlier` lists the change as it was at an earlier review's commit.
    fn files(
        &self,
        entries: &[Entry],
        earlier: &[Entry],
        limit: SizeLimit,
    ) -> anyhow::Result<(Vec<ChangedFile>, Notes)> {
        let earlier: HashMap<_, _> = earlier.iter().map(|entry| (&entry.path, entry)).collect();
        let then = |entry: &Entry| earlier.get(&entry.path).copied();
        let ids = entries
            .iter()
            .flat_map(|it| it.blobs().chain(then(it).into_iter().flat_map(Entry::blobs)));
        let mut files = Vec::new();
        let mut notes = Notes::default();
        let mut bytes = 0;
        self.repository.git.blobs(ids, |batch| {
            for entry in entries {
                let Some(file) = self.file(entry, then(entry), batch, &mut notes)? else {
                    continue;
                };
                bytes += file.diff.len();
                files.push(file);
                if bytes > INPUT_BYTES {
                    limit.check(&files)?;
                }
            }
            Ok(())
        })?;
        Ok((files, notes))
    }

    /// None for a file that was only touched.
    fn file(
        &self,
        entry: &Entry,
        earlier: Option<&Entry>,
        batch: &mut Batch,
        notes: &mut Notes,
    ) -> anyhow::Result<Option<ChangedFile>> {
        let candidate = self.candidate(entry);
        // An untracked folder of dependencies may be huge, and nothing in it would be used.
        let by_name = self.policy.screen(&candidate);
        let is_passed_over =
            by_name.is_some_and(|it| it.fate() != Fate::Unread && it != Reason::LockFile);
        let (old, new) = if entry.is_untracked && is_passed_over {
            (Loaded::absent(), Loaded::absent())
        } else {
            self.load(entry, batch)?
        };
        let earlier = earlier.map(|it| anyhow::Ok((it, self.load(it, batch)?))).transpose()?;
        if sides::is_unchanged(entry, &old, &new) && !entry.is_untracked {
            return Ok(None);
        }
        let outcome =
            self.policy.changed_file(&candidate, &entry.header(), &old.contents, &new.contents);
        if outcome.was_masked {
            notes.masked(&entry.path);
        }
        let mut file = ChangedFile {
            path: entry.path.clone(),
            old_path: entry.old_path.clone(),
            reason: outcome.reason,
            diff: outcome.diff,
            version: sides::version(entry, &old, &new),
            ..ChangedFile::default()
        };
        if let Some((then, (then_old, then_new))) = earlier
            && file.reason.is_none()
            && then.old_path == entry.old_path
        {
            let since = Entry { old: then.new.clone(), old_path: None, ..entry.clone() };
            let outcome = self.policy.changed_file(
                &candidate,
                &since.header(),
                &then_new.contents,
                &new.contents,
            );
            let from = sides::version(then, &then_old, &then_new);
            file.increment =
                outcome.reason.is_none().then_some(Increment { from, diff: outcome.diff });
        }
        Ok(Some(file))
    }
}

/// Much of the work is waiting for git, and the user waits for all of it before any model starts.
fn at_once<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    std::thread::scope(|scope| {
        let second = scope.spawn(second);
        (first(), second.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

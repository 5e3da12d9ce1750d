//! Gathers a change from git: lists the changed files, loads both sides of each, applies the policy
//! and runs the secret check. It never writes the index, and runs nothing but git.

use std::collections::HashMap;

use anyhow::{anyhow, ensure};
use brainstorm_core::change::{Change, ChangedFile, Fate, Increment, Reason, Secret, Target};
use brainstorm_core::limits::INPUT_BYTES;
use brainstorm_core::lookup::{LookupScope, Revision};

use super::history::CommitHistory;
use super::listing::{self, DiffEntry};
use super::sides::{self, LoadedSide};
use super::{Admission, SizeLimit, TooLarge};
use crate::admit::{self, Candidate, Marks, Policy};
use crate::attributes::{self, AttributeSource, Attributes};
use crate::blobs::BlobBatch;
use crate::notes::{Notes, path_list};
use crate::revisions::{diff_arguments, empty_tree};
use crate::{Repository, Sides};

/// Loads the files of one comparison, and applies the policy to them.
pub(super) struct Gatherer<'a> {
    pub repository: &'a Repository,
    policy: &'a Policy,
    /// The git attributes at the base. A change can't mark its own files, so only these say which
    /// are generated.
    at_base: HashMap<String, Attributes>,
    /// The git attributes in the working tree.
    now: HashMap<String, Attributes>,
    /// Whether `core.autocrlf` makes git convert line endings where no attribute decides.
    converts_by_default: bool,
}

/// A gathered change, before its lookup scope is built.
struct GatheredChange {
    change: Change,
    /// The untracked files that lookups may reach.
    untracked: Vec<String>,
    /// Notes on the files that were left out, and on the commits that the secret check did not
    /// cover.
    unchecked: Vec<String>,
}

impl Repository {
    /// Reads the change between `sides` from git, and gives each file its fate under `policy`.
    ///
    /// A diff over `limit` is refused here only if it is over the highest possible limit too, since
    /// a re-review may send less of it. With the `earlier_head` of a previous review, files also
    /// get their diff since that commit. Also fails if a pattern of `paths` matches no file.
    pub fn admit(
        &self,
        sides: &Sides,
        policy: &Policy,
        limit: SizeLimit,
        earlier_head: Option<&str>,
    ) -> anyhow::Result<Admission> {
        let (gathered, uncommitted) = in_parallel(
            || self.gather(sides, policy, limit, earlier_head),
            || self.uncommitted_notes(sides),
        );
        let GatheredChange { change, untracked, unchecked } =
            gathered.map_err(|error| self.explain_partial_clone(error, sides))?;
        self.check_paths(policy, &change, sides)?;
        let notes = [&sides.notes[..], &uncommitted?, &self.notes, &unchecked].concat();

        let paths = |is_wanted: fn(&ChangedFile) -> bool| {
            Vec::from_iter(
                change.files.iter().filter(|file| is_wanted(file)).map(|file| file.path.clone()),
            )
        };
        let view = LookupScope {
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

    /// Returns the merge base of the old side of `sides` and an `earlier` review's base, which an
    /// amend or a rebase may have replaced. Returns the empty tree if they share no commit, and
    /// fails if this clone lacks `earlier`.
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

    /// Runs the secret check on everything from an older `base` to the new side of `sides`, or to
    /// the index if that side is not a commit. Returns the secrets, and notes on the commits that
    /// could not be checked.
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
        let in_history = history.iter().flat_map(CommitHistory::entries);
        let gatherer = Gatherer::new(self, policy, base, committed.iter().chain(in_history))?;
        gatherer.secrets(&committed, history)
    }

    /// Lists the changed files, and then builds their diffs and runs the secret check in parallel.
    fn gather(
        &self,
        sides: &Sides,
        policy: &Policy,
        limit: SizeLimit,
        earlier_head: Option<&str>,
    ) -> anyhow::Result<GatheredChange> {
        let (entries, history) =
            in_parallel(|| self.entries(&sides.old, &sides.new), || self.history(sides));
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

        let in_history = history.iter().flat_map(CommitHistory::entries);
        let all = entries.iter().chain(&committed).chain(in_history);
        let gatherer = Gatherer::new(self, policy, &sides.old, all)?;
        let earlier = match earlier_head {
            Some(head) => {
                gatherer.split_renames(self.entries(&sides.old, &Revision::Commit(head.into()))?)
            }
            None => Vec::new(),
        };
        let entries = gatherer.split_renames(entries);

        let (files, secrets) = in_parallel(
            || gatherer.files(&entries, &earlier, limit),
            || gatherer.secrets(&committed, history),
        );
        let (files, notes) = files?;
        let (secrets, mut unchecked) = secrets?;
        if !own_results.is_empty() {
            unchecked.push(format!("Our own results were left out: {}", path_list(&own_results)));
        }

        let untracked =
            entries.into_iter().filter(|entry| entry.is_untracked).map(|entry| entry.path);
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
        Ok(GatheredChange { change, untracked: untracked.collect(), unchecked })
    }

    /// Fails if a pattern of `paths` matches no file of the change, of its base or of HEAD. Such a
    /// typing mistake would otherwise pass unseen. HEAD counts because the change may be older than
    /// the folder that a pattern names.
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

    /// Replaces `error` with advice on fetching if its cause is a partial clone that lacks files of
    /// the change. Git is kept from fetching them itself. Any other error is returned unchanged.
    fn explain_partial_clone(&self, error: anyhow::Error, sides: &Sides) -> anyhow::Error {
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
    /// Reads the git attributes of all `entries`, at `base` and in the working tree.
    fn new<'e>(
        repository: &'a Repository,
        policy: &'a Policy,
        base: &str,
        entries: impl Iterator<Item = &'e DiffEntry> + Clone + Sync,
    ) -> anyhow::Result<Self> {
        let git = &repository.git;
        let paths = || entries.clone().flat_map(DiffEntry::names);
        let (at_base, (now, setting)) = in_parallel(
            || AttributeSource::at(git, base)?.attributes_of(paths()),
            || {
                let setting = git.text(&["config", "--type=bool-or-str", "core.autocrlf"]);
                (AttributeSource::working_tree(git).attributes_of(paths()), setting)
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

    /// Returns what the policy needs to know of `entry` before its contents are read.
    pub(super) fn candidate(&self, entry: &DiffEntry) -> Candidate {
        Candidate {
            path: entry.path.clone(),
            old_path: entry.old_path.clone(),
            is_outside_git: entry.is_untracked || entry.new.is_none(),
            is_on_disk: entry.is_on_disk(),
            marks: self.marks(&entry.path),
            old_marks: entry.old_path.as_ref().map(|old| self.marks(old)).unwrap_or_default(),
        }
    }

    /// Splits into a deletion and a new file each rename whose two names the policy treats
    /// differently.
    fn split_renames(&self, entries: Vec<DiffEntry>) -> Vec<DiffEntry> {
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

    /// Loads the old and the new side of `entry`, whose blobs must be the next in `batch`. A new
    /// side from the disk gets the line endings that git would store.
    pub(super) fn load(
        &self,
        entry: &DiffEntry,
        batch: &mut BlobBatch,
    ) -> anyhow::Result<(LoadedSide, LoadedSide)> {
        let dir = &self.repository.dir;
        let old = LoadedSide::new(entry.old.as_ref(), &entry.header().old_path, batch, dir)?;
        let mut new = LoadedSide::new(entry.new.as_ref(), &entry.path, batch, dir)?;
        let is_converted = self.now.get(&entry.path).and_then(|attributes| attributes.is_converted);
        if entry.is_on_disk() && is_converted.unwrap_or(self.converts_by_default) {
            new.convert(&old);
        }
        Ok((old, new))
    }

    /// Builds the changed file for each of `entries`, with notes on what was masked. `earlier`
    /// lists the change as it was at an earlier review's commit. Fails as soon as the diffs are
    /// over the highest possible size limit.
    fn files(
        &self,
        entries: &[DiffEntry],
        earlier: &[DiffEntry],
        limit: SizeLimit,
    ) -> anyhow::Result<(Vec<ChangedFile>, Notes)> {
        let earlier: HashMap<_, _> = earlier.iter().map(|entry| (&entry.path, entry)).collect();
        let earlier_entry = |entry: &DiffEntry| earlier.get(&entry.path).copied();
        // The blobs are asked for in the order in which `Self::file` reads them.
        let ids = entries.iter().flat_map(|entry| {
            let earlier_blobs = earlier_entry(entry).into_iter().flat_map(DiffEntry::blobs);
            entry.blobs().chain(earlier_blobs)
        });

        let mut files = Vec::new();
        let mut notes = Notes::default();
        let mut bytes = 0;
        self.repository.git.blobs(ids, |batch| {
            for entry in entries {
                let Some(file) = self.file(entry, earlier_entry(entry), batch, &mut notes)? else {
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

    /// Builds one changed file with its fate and masked diff. If the file was also in an `earlier`
    /// review, and is read, it gets the diff since then too. Returns None for a file that was only
    /// touched.
    fn file(
        &self,
        entry: &DiffEntry,
        earlier: Option<&DiffEntry>,
        batch: &mut BlobBatch,
        notes: &mut Notes,
    ) -> anyhow::Result<Option<ChangedFile>> {
        let candidate = self.candidate(entry);
        // An untracked folder of dependencies may be huge, and nothing in it would be used.
        let by_name = self.policy.screen(&candidate);
        let is_passed_over = by_name
            .is_some_and(|reason| reason.fate() != Fate::Unread && reason != Reason::LockFile);
        let (old, new) = if entry.is_untracked && is_passed_over {
            (LoadedSide::absent(), LoadedSide::absent())
        } else {
            self.load(entry, batch)?
        };
        let earlier = match earlier {
            Some(earlier) => Some((earlier, self.load(earlier, batch)?)),
            None => None,
        };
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

        if let Some((earlier, (earlier_old, earlier_new))) = earlier
            && file.reason.is_none()
            && earlier.old_path == entry.old_path
        {
            let since = DiffEntry { old: earlier.new.clone(), old_path: None, ..entry.clone() };
            let outcome = self.policy.changed_file(
                &candidate,
                &since.header(),
                &earlier_new.contents,
                &new.contents,
            );
            let from = sides::version(earlier, &earlier_old, &earlier_new);
            file.increment =
                outcome.reason.is_none().then_some(Increment { from, diff: outcome.diff });
        }
        Ok(Some(file))
    }
}

/// Runs two functions in parallel, and returns both results. Much of the work is waiting for git,
/// and the user waits for all of it before any model starts.
fn in_parallel<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    std::thread::scope(|scope| {
        let second = scope.spawn(second);
        (first(), second.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

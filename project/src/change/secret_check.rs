//! Runs the secret check on a change from git: on its net effect, and on each commit inside it.

use std::collections::HashSet;

use brainstorm_core::change::Secret;

use super::gather::Gatherer;
use super::history::{CommitHistory, MOST_COMMITS};
use super::listing::DiffEntry;
use super::sides::LoadedSide;
use crate::admit::{self, Contents};

impl Gatherer<'_> {
    /// Returns the secrets that the `committed` entries add, followed by those that only the
    /// commits in `history` hold. Also returns notes on the commits that could not be checked: a
    /// failure to read the history is only a note.
    pub(super) fn secrets(
        &self,
        committed: &[DiffEntry],
        history: anyhow::Result<CommitHistory>,
    ) -> anyhow::Result<(Vec<Secret>, Vec<String>)> {
        let mut secrets = Vec::new();
        self.repository.git.blobs(committed.iter().flat_map(DiffEntry::blobs), |batch| {
            for entry in committed {
                let (old, new) = self.load(entry, batch)?;
                secrets.extend(self.added(entry, &old.contents, &new));
            }
            Ok(())
        })?;

        let mut notes = Vec::new();
        if history.as_ref().is_ok_and(|history| history.has_more) {
            notes.push(format!(
                "Only the newest {MOST_COMMITS} commits were checked for secrets that a later one removes"
            ));
        }
        // A partial clone may have the files of the two sides, and not the versions between them.
        if let Err(error) =
            history.and_then(|history| self.add_secrets_from_history(&history, &mut secrets))
        {
            notes.push(format!(
                "Not every commit was checked for secrets that a later one removes: {error:#}"
            ));
        }
        Ok((secrets, notes))
    }

    /// Appends to `secrets` those that a commit in `history` adds, unless the base has them or they
    /// are reported already. These are the ones that a later commit removes again.
    fn add_secrets_from_history(
        &self,
        history: &CommitHistory,
        secrets: &mut Vec<Secret>,
    ) -> anyhow::Result<()> {
        let mut entries = Vec::new();
        for (commit, changed) in &history.commits {
            for entry in changed.iter().filter(|entry| entry.new.is_some()) {
                entries.push((commit, entry));
            }
        }
        if entries.is_empty() {
            return Ok(());
        }

        let mut reported: HashSet<_> =
            secrets.iter().flat_map(|secret| secret.digests.clone()).collect();
        self.repository.git.blobs(entries.iter().flat_map(|(_, entry)| entry.blobs()), |batch| {
            for (commit, entry) in &entries {
                let (old, new) = self.load(entry, batch)?;
                let Some(secret) = self.added(entry, &old.contents, &new) else { continue };

                // A commit that restores what the base has, as a revert does, adds nothing.
                let at_base = self.repository.bytes_at(&history.base, &entry.path);
                let at_base =
                    at_base.map_or(Contents::Absent, |bytes| Contents::new(&entry.path, &bytes));
                let Some(since_base) = self.added(entry, &at_base, &new) else { continue };

                let mut added = secret.digests.intersection(&since_base.digests);
                if added.any(|digest| !reported.contains(digest)) {
                    reported.extend(secret.digests.clone());
                    secrets.push(Secret { commit: Some(commit.to_string()), ..secret });
                }
            }
            Ok(())
        })
    }

    /// Returns the secrets that `new` adds to `old` in the file of `entry`, with the fingerprint of
    /// `new`.
    fn added(&self, entry: &DiffEntry, old: &Contents, new: &LoadedSide) -> Option<Secret> {
        let secret = admit::added_secrets(&self.candidate(entry), old, &new.contents)?;
        Some(secret.with_fingerprint(&new.fingerprint))
    }
}

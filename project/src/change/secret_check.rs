//! Runs the secret check over what a change from git commits.

use std::collections::HashSet;

use brainstorm_core::change::Secret;

use super::gather::Gatherer;
use super::history::{History, MOST_COMMITS};
use super::listing::Entry;
use super::sides::Loaded;
use crate::admit::{self, Contents};

impl Gatherer<'_> {
    /// The secrets that `committed` add, and then those that only the commits of `history` hold.
    /// Also returns notes on the commits that could not be checked.
    pub(super) fn secrets(
        &self,
        committed: &[Entry],
        history: anyhow::Result<History>,
    ) -> anyhow::Result<(Vec<Secret>, Vec<String>)> {
        let mut secrets = Vec::new();
        self.repository.git.blobs(committed.iter().flat_map(Entry::blobs), |batch| {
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
        if let Err(error) = history.and_then(|history| self.add_removed(&history, &mut secrets)) {
            notes.push(format!(
                "Not every commit was checked for secrets that a later one removes: {error:#}"
            ));
        }
        Ok((secrets, notes))
    }

    fn add_removed(&self, history: &History, secrets: &mut Vec<Secret>) -> anyhow::Result<()> {
        let with_commits = history.commits.iter().flat_map(|(commit, entries)| {
            entries.iter().filter(|entry| entry.new.is_some()).map(move |entry| (commit, entry))
        });
        let entries: Vec<_> = with_commits.collect();
        if entries.is_empty() {
            return Ok(());
        }
        let mut reported: HashSet<_> = secrets.iter().flat_map(|it| it.digests.clone()).collect();
        self.repository.git.blobs(entries.iter().flat_map(|(_, entry)| entry.blobs()), |batch| {
            for (commit, entry) in &entries {
                let (old, new) = self.load(entry, batch)?;
                let Some(secret) = self.added(entry, &old.contents, &new) else { continue };
                // A commit that restores what the base has, as a revert does, adds nothing.
                let at_base = self.repository.bytes_at(&history.base, &entry.path);
                let at_base =
                    at_base.map_or(Contents::Absent, |it| Contents::new(&entry.path, &it));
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

    fn added(&self, entry: &Entry, old: &Contents, new: &Loaded) -> Option<Secret> {
        let secret = admit::added_secrets(&self.candidate(entry), old, &new.contents)?;
        Some(secret.with_fingerprint(&new.fingerprint))
    }
}

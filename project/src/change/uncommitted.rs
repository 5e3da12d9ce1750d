//! Writes the notes that say which version was reviewed, where the committed, staged and on-disk
//! versions of files differ.

use brainstorm_core::lookup::Revision;

use crate::notes::path_list;
use crate::{Repository, Sides};

impl Repository {
    /// Returns notes that name the uncommitted files, or versions of files, which a review of
    /// `sides` does not cover. There are none for the sides of an earlier review, or for a commit
    /// that is not checked out.
    pub(super) fn uncommitted_notes(&self, sides: &Sides) -> anyhow::Result<Vec<String>> {
        if sides.is_as_reviewed || sides.head().is_some_and(|head| !self.is_checked_out(head)) {
            return Ok(Vec::new());
        }

        // Finding untracked files takes long in a large tree, and a hook has no use for them.
        let lacks_untracked = sides.new != Revision::Staged && !sides.takes_untracked;
        let untracked = if lacks_untracked { "-unormal" } else { "-uno" };
        let options = ["--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty", untracked];
        let status = self.git.text(&[&["status"], &options[..], &["--", "."]].concat())?;

        // Each row starts with two letters: one for the index, and one for the disk.
        let note = |lead: &str, has_state: fn(&str) -> bool| {
            let mut paths = Vec::new();
            for (state, path) in
                status.split_terminator('\0').filter_map(|row| row.split_at_checked(3))
            {
                let is_own_result = state == "?? " && self.is_own_result(path);
                if !is_own_result && has_state(&state[..2]) {
                    paths.push(path.to_owned());
                }
            }
            (!paths.is_empty()).then(|| format!("{lead}: {}", path_list(&paths)))
        };
        // The index differs from HEAD, and the disk from the index.
        let differs_twice = |state: &str| !state.contains([' ', '?']);
        let notes = match sides.new {
            Revision::Commit(_) => vec![note(
                "Uncommitted changes were not reviewed. To include them, commit them, or review \
                 `working` with a `base`. They are in",
                |_| true,
            )],
            Revision::Staged => {
                vec![note(
                    "The staged changes were reviewed. These files are different on disk",
                    differs_twice,
                )]
            }
            Revision::Working => vec![
                note(
                    "The files on disk were reviewed. These files have a different version staged",
                    differs_twice,
                ),
                note("Untracked files were not reviewed", |state| state == "??"),
            ],
        };
        Ok(notes.into_iter().flatten().collect())
    }

    /// Returns whether `commit` is the one that HEAD points to.
    fn is_checked_out(&self, commit: &str) -> bool {
        let ids = self.git.text(&["rev-parse", "HEAD", &format!("{commit}^{{commit}}")]);
        ids.is_ok_and(|ids| ids.split_once('\n').is_some_and(|(head, other)| head == other.trim()))
    }
}

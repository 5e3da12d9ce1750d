//! Remembers whether the user wants a project's reviews saved. The terminal asks this once for each
//! project, if history is neither on nor off.

use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::app::App;
use crate::engine::{Saving, Session};
use crate::store::RunState;
use crate::{atomic, results};

const YES: &str = "yes\n";
const NO: &str = "no\n";

impl App {
    /// Returns the file that holds the user's answer for the project that contains `folder`.
    fn answer_file(&self, folder: &Path) -> PathBuf {
        self.config.paths.for_project(folder).join("keep-reviews")
    }

    /// Returns true for the local user, if the config sets neither `history` nor `defaults.save`.
    fn is_history_unset(&self) -> bool {
        let choices = &self.registry.choices;
        self.recording.is_local() && choices.history.is_none() && choices.defaults.save.is_none()
    }

    /// Returns true if the config leaves it open, and the user has chosen to save the reviews of
    /// the project that contains `folder`.
    pub(super) fn has_chosen_to_keep(&self, folder: &Path) -> bool {
        self.is_history_unset()
            && std::fs::read_to_string(self.answer_file(folder)).is_ok_and(|answer| answer == YES)
    }

    /// Returns true if every review in `folder` is saved, because of the config or the user's
    /// answer.
    pub fn keeps_reviews(&self, folder: &Path) -> bool {
        let choices = &self.registry.choices;
        choices.history.or(choices.defaults.save).unwrap_or_else(|| self.has_chosen_to_keep(folder))
    }

    /// Returns true if neither the config nor an earlier answer says whether to save the reviews in
    /// `folder`.
    pub fn may_offer_to_keep(&self, folder: &Path) -> bool {
        self.is_history_unset() && !self.answer_file(folder).exists()
    }

    /// Stores the user's answer for the project that contains `folder`.
    pub fn choose_to_keep(&self, folder: &Path, keeps: bool) -> anyhow::Result<()> {
        let file = self.answer_file(folder);
        let write = || {
            if let Some(parent) = file.parent() {
                std::fs::create_dir_all(parent)?;
            }
            atomic::write(&file, if keeps { YES } else { NO }.as_bytes())
        };
        write().with_context(|| format!("Cannot write {}", file.display()))
    }

    /// Saves a run that has ended unsaved, and returns the saved session. A failure becomes a note
    /// on that session.
    pub async fn keep(&self, session: &Session) -> Session {
        let mut session = session.clone();
        session.saving = Some(Saving::default());
        session.save_target.get_or_insert_with(|| self.recording.save_target(None));
        let result = results::json(&session);
        session.save(&self.store, RunState::Done, Some(result)).await;
        session
    }
}

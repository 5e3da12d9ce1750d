//! A user's answer to whether a project's reviews are to be kept, where history is neither on nor off.

use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::app::App;
use crate::engine::{Saving, Session};
use crate::store::State;
use crate::{atomic, results};

const YES: &str = "yes\n";
const NO: &str = "no\n";

impl App {
    fn answer_file(&self, folder: &Path) -> PathBuf {
        self.config.paths.for_project(folder).join("keep-reviews")
    }

    fn is_history_unset(&self) -> bool {
        let choices = &self.registry.choices;
        self.recording.is_local() && choices.history.is_none() && choices.defaults.save.is_none()
    }

    /// Whether the user has said to keep the reviews of the project that holds `folder`.
    pub(super) fn has_chosen_to_keep(&self, folder: &Path) -> bool {
        self.is_history_unset()
            && std::fs::read_to_string(self.answer_file(folder)).is_ok_and(|it| it == YES)
    }

    /// Whether every review in `folder` is saved, for whichever reason.
    pub fn keeps_reviews(&self, folder: &Path) -> bool {
        let choices = &self.registry.choices;
        choices.history.or(choices.defaults.save).unwrap_or_else(|| self.has_chosen_to_keep(folder))
    }

    /// Whether nothing says yet if the reviews in `folder` are to be kept.
    pub fn may_offer_to_keep(&self, folder: &Path) -> bool {
        self.is_history_unset() && !self.answer_file(folder).exists()
    }

    pub fn choose_to_keep(&self, folder: &Path, keeps: bool) -> anyhow::Result<()> {
        let file = self.answer_file(folder);
        let write = || {
            file.parent().map(std::fs::create_dir_all).transpose()?;
            atomic::write(&file, if keeps { YES } else { NO }.as_bytes())
        };
        write().with_context(|| format!("Cannot write {}", file.display()))
    }

    /// Saves a run that has ended unsaved. A failure becomes a note on it.
    pub async fn keep(&self, session: &Session) -> Session {
        let mut session = session.clone();
        session.saving = Some(Saving::default());
        session.filing.get_or_insert_with(|| self.recording.filing(None));
        let result = results::json(&session);
        session.save(&self.store, State::Done, Some(result)).await;
        session
    }
}

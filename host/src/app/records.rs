//! What goes on record for one user, under which name, and what that user may read back.

use std::path::PathBuf;

use brainstorm_project::repository_top;

use super::User;
use crate::providers::Registry;
use crate::store::{Account, Filing, Scope};

pub const TURNED_OFF: &str =
    "Nothing new was saved: history is turned off, by the config or BRAINSTORM_HISTORY.";

#[derive(Clone)]
pub struct Recording {
    /// Whether every run is saved, or none. Where it is not set, each run chooses.
    pub history: Option<bool>,
    monthly_budget_usd: Option<f64>,
    user: User,
    /// The folder of a caller that names none.
    own_folder: PathBuf,
}

impl Recording {
    pub fn new(registry: &Registry, user: User) -> Self {
        Self {
            history: registry.choices.history,
            monthly_budget_usd: registry.choices.monthly_budget_usd,
            user,
            own_folder: registry.config().paths.cwd.clone(),
        }
    }

    pub fn is_local(&self) -> bool {
        self.user == User::Local
    }

    /// Whether a run's spending goes on record.
    pub fn keeps_records(&self, save: bool) -> bool {
        self.history.unwrap_or(save)
            || self.monthly_budget_usd.is_some()
            || matches!(self.user, User::Named(_))
    }

    pub fn filing(&self, folder: Option<PathBuf>) -> Filing {
        Filing { caller: self.user.name().to_owned(), project: self.project(folder) }
    }

    pub fn account(&self, filing: Filing) -> Account {
        let token = if let User::Named(holding) = &self.user { Some(holding) } else { None };
        Account {
            filing,
            budget_usd: self.monthly_budget_usd,
            callers_budget_usd: token.and_then(|it| it.monthly_budget_usd),
            token_file: token.map(|it| it.file.clone()),
        }
    }

    /// The repository that holds `folder`, or else the folder itself.
    fn project(&self, folder: Option<PathBuf>) -> String {
        let folder = folder.unwrap_or_else(|| self.own_folder.clone());
        let folder = folder.canonicalize().unwrap_or(folder);
        let top = repository_top(&folder);
        top.unwrap_or(&folder).to_string_lossy().into_owned()
    }

    /// What this user may read, from `folder`.
    pub fn scope(&self, folder: Option<PathBuf>) -> Scope {
        let is_local = self.is_local();
        Scope {
            caller: (!is_local).then(|| self.user.name().to_owned()),
            project: is_local.then(|| self.project(folder)),
            takes_short_ids: self.user != User::Anonymous,
        }
    }
}

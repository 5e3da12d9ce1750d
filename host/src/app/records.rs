//! What goes on record for one user, under which name, and what that user may read back.

use std::path::{Path, PathBuf};

use brainstorm_project::{Revisions, branch_of, project_of, repository_top};
use tokio::task::block_in_place;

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
        Filing {
            caller: self.user.name().to_owned(),
            project: name_of(&project_of(&self.folder(folder))),
        }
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

    fn folder(&self, folder: Option<PathBuf>) -> PathBuf {
        let folder = folder.unwrap_or_else(|| self.own_folder.clone());
        folder.canonicalize().unwrap_or(folder)
    }

    /// What this user may read, from `folder`.
    pub fn scope(&self, folder: Option<PathBuf>) -> Scope {
        let is_local = self.is_local();
        let folder = self.folder(folder);
        Scope {
            caller: (!is_local).then(|| self.user.name().to_owned()),
            project: is_local.then(|| name_of(&project_of(&folder))),
            worktree: repository_top(&folder).map(name_of),
            takes_short_ids: self.user != User::Anonymous,
            ..Scope::default()
        }
    }

    /// The scope in which to find the run `name`. For `last`, git is asked which branch `change` is on.
    pub fn scope_of(&self, name: &str, folder: Option<PathBuf>, change: &Revisions) -> Scope {
        let needs_branch = self.is_local() && is_last(name);
        let branch = || block_in_place(|| branch_of(&self.folder(folder.clone()), change));
        Scope { branch: needs_branch.then(branch), ..self.scope(folder) }
    }
}

/// Whether a run's name, as a user typed it, is `last`.
pub fn is_last(name: &str) -> bool {
    name.trim().eq_ignore_ascii_case("last")
}

fn name_of(folder: &Path) -> String {
    folder.to_string_lossy().into_owned()
}

//! Decides what the database records of one user's runs, under which name and project, and which
//! runs that user may read back.

use std::path::{Path, PathBuf};

use brainstorm_project::{Revisions, branch_of, project_of, repository_top};
use tokio::task::block_in_place;

use super::User;
use crate::providers::Registry;
use crate::store::{Account, HistoryScope, SaveTarget};

pub const TURNED_OFF: &str =
    "Nothing new was saved, because history is turned off by the config or BRAINSTORM_HISTORY.";

/// One user's rules for saving runs, recording their spending, and reading them back.
#[derive(Clone)]
pub struct RecordingPolicy {
    /// Whether every run is saved, or none. If it is not set, each run chooses.
    pub history: Option<bool>,
    monthly_budget_usd: Option<f64>,
    user: User,
    /// The server's working directory, which is used for a caller that names no folder.
    default_folder: PathBuf,
}

impl RecordingPolicy {
    pub fn new(registry: &Registry, user: User) -> Self {
        Self {
            history: registry.choices.history,
            monthly_budget_usd: registry.choices.monthly_budget_usd,
            user,
            default_folder: registry.config().paths.cwd.clone(),
        }
    }

    /// Returns true for the user of this machine, as opposed to a caller with a token.
    pub fn is_local(&self) -> bool {
        self.user == User::Local
    }

    /// Returns true if a run's spending is recorded: when the run is saved, when there is a monthly
    /// budget, or when the caller has a named token. `save` is the run's own wish to be saved.
    pub fn records_spending(&self, save: bool) -> bool {
        self.history.unwrap_or(save)
            || self.monthly_budget_usd.is_some()
            || matches!(self.user, User::Named(_))
    }

    /// Returns the caller and the project under which a run from `folder` is saved.
    pub fn save_target(&self, folder: Option<PathBuf>) -> SaveTarget {
        SaveTarget {
            caller: self.user.name().to_owned(),
            project: stored_path(&project_of(&self.folder(folder))),
        }
    }

    /// Returns the account that pays for a run, with the server's and the token's monthly budgets.
    pub fn account(&self, save_target: SaveTarget) -> Account {
        let token = if let User::Named(grant) = &self.user { Some(grant) } else { None };
        Account {
            save_target,
            budget_usd: self.monthly_budget_usd,
            callers_budget_usd: token.and_then(|grant| grant.monthly_budget_usd),
            token_file: token.map(|grant| grant.file.clone()),
        }
    }

    /// Returns the canonical path of `folder`, or of the default folder for None.
    fn folder(&self, folder: Option<PathBuf>) -> PathBuf {
        let folder = folder.unwrap_or_else(|| self.default_folder.clone());
        folder.canonicalize().unwrap_or(folder)
    }

    /// Returns the saved runs that this user may read from `folder`. The local user sees those of
    /// the folder's project, and a caller with a token sees its own.
    pub fn scope(&self, folder: Option<PathBuf>) -> HistoryScope {
        let is_local = self.is_local();
        let folder = self.folder(folder);
        HistoryScope {
            caller: (!is_local).then(|| self.user.name().to_owned()),
            project: is_local.then(|| stored_path(&project_of(&folder))),
            worktree: repository_top(&folder).map(stored_path),
            takes_short_ids: self.user != User::Anonymous,
            ..HistoryScope::default()
        }
    }

    /// Returns the scope in which to look for the run `name`. For a local user's `last`, git is
    /// asked which branch `change` is on.
    pub fn scope_of(
        &self,
        name: &str,
        folder: Option<PathBuf>,
        change: &Revisions,
    ) -> HistoryScope {
        let needs_branch = self.is_local() && is_last(name);
        let branch = || block_in_place(|| branch_of(&self.folder(folder.clone()), change));
        HistoryScope { branch: needs_branch.then(branch), ..self.scope(folder) }
    }
}

/// Returns true if a run's name, as a user typed it, is `last`.
pub fn is_last(name: &str) -> bool {
    name.trim().eq_ignore_ascii_case("last")
}

/// Returns a folder's path as the database stores it.
fn stored_path(folder: &Path) -> String {
    folder.to_string_lossy().into_owned()
}

//! Stores saved runs and the ledger of spending in one SQLite database, and named tokens in files.
//!
//! Nothing is opened until it is needed. The user's keys are masked in all text that is written.
//! The store must not know how runs are asked or shown: it keeps them as JSON.

mod database;
mod holder;
mod journal;
mod ledger;
mod listing;
mod opening;
mod runs;
mod texts;
mod tokens;

use std::path::{Path, PathBuf};

use self::database::Database;
pub use self::ledger::{Account, BudgetLeft, Charge, SpendingTotal};
pub use self::listing::{Forget, HistoryScope, ListedRun};
pub use self::runs::{RunState, RunUpdate, SaveTarget, SavedRun};
pub use self::tokens::{TokenGrant, Tokens};

/// The handle to the history database.
///
/// Each method hands its work to the database's thread at once, in the order of the calls. The work
/// is done whether or not the returned future is awaited.
pub struct Store {
    database: Database,
}

impl Store {
    /// Creates the handle for the database in `data_dir`, without opening it.
    pub fn new(data_dir: &Path) -> Self {
        Self { database: Database::new(data_dir) }
    }

    pub fn path(&self) -> &PathBuf {
        &self.database.path
    }

    /// Waits until all work so far is written, and closes the connection. Later calls open it
    /// again.
    pub async fn close(&self) {
        self.database.close().await;
    }
}

/// Formats `time` as it is stored: in RFC 3339 with milliseconds, which sorts as text.
pub fn stamp(time: jiff::Timestamp) -> String {
    format!("{time:.3}")
}

/// Returns the current month in UTC as `YYYY-MM`, which is the period that budgets count.
pub fn this_month() -> String {
    jiff::Timestamp::now().strftime("%Y-%m").to_string()
}

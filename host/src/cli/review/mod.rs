//! Reviews and todos in the terminal.

mod change;
mod dismiss;
mod pull_request;
mod todos;

use std::process::ExitCode;

pub use self::change::repository;
use crate::app::App;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Have several models review a change
    ///
    /// Exits with 0 to approve, 1 if it needs changes, and 2 if the review is inconclusive or fails.
    Review(Box<change::Args>),
    /// Record that a finding need not block, or accept a file that no model could read
    Dismiss(dismiss::Args),
    /// List the findings that were saved as todos, or update one
    Todos(todos::Args),
}

pub async fn run(command: Command, app: &App) -> anyhow::Result<ExitCode> {
    match command {
        Command::Review(args) => change::run(*args, app).await,
        Command::Dismiss(args) => dismiss::run(args, &app.config),
        Command::Todos(args) => todos::run(args, &app.config),
    }
}

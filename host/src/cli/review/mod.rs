//! The commands around a code review: `brainstorm review`, `reply`, `fix`, `dismiss` and `todos`.
//!
//! They gather input and print results. They must not know how findings are merged or a verdict is
//! reached, nor any forge's API.

mod change;
mod dismiss;
mod fix;
mod kept;
mod pull_request;
mod reply;
mod todos;

use std::process::ExitCode;

pub use self::change::repository;
pub use self::fix::print_patch;
use crate::app::App;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Have several models review a change
    ///
    /// Exits with 0 to approve, 1 if it needs changes, and 2 if the review is inconclusive or fails.
    Review(Box<change::Args>),
    /// Object to a finding or ask about it, and have the panel rule again
    ///
    /// Prints the updated review, and exits as a review does.
    Reply(Box<reply::Args>),
    /// Show findings' suggested fixes, and apply them to the working tree
    ///
    /// Exits with 1 if a fix is refused. The files of such a fix stay as they were.
    Fix(fix::Args),
    /// Record that a finding need not block, or accept a file that no model could read
    Dismiss(dismiss::Args),
    /// List the findings that were saved as todos, or update one
    Todos(todos::Args),
}

/// Runs one of the review commands, and returns its exit code.
pub async fn run(command: Command, app: &App) -> anyhow::Result<ExitCode> {
    match command {
        Command::Review(args) => change::run(*args, app).await,
        Command::Reply(args) => reply::run(*args, app).await,
        Command::Fix(args) => fix::run(args, app).await,
        Command::Dismiss(args) => dismiss::run(args, app).await,
        Command::Todos(args) => todos::run(args, &app.config),
    }
}

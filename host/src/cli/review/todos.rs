//! `brainstorm todos`, which lists and updates the findings that the compare tools saved as todos.

use std::process::ExitCode;

use crate::cli::output::{self, Format};
use crate::config::Config;
use crate::config::compare::CompareConfig;
use crate::todos::{Todo, TodoStatus, TodoStore};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Any of pending, in_progress and done
    #[arg(long, value_delimiter = ',', default_value = "pending,in_progress")]
    status: Vec<TodoStatus>,
    /// Only the todos that were saved for this path
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    #[arg(long, value_enum, default_value_t, global = true)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Set a todo's status
    #[command(alias = "update")]
    Set {
        id: i64,
        /// pending, in_progress or done
        status: TodoStatus,
    },
}

/// Prints the todos that match the flags, or with `set` changes one's status and prints that one.
pub fn run(args: Args, config: &Config) -> anyhow::Result<ExitCode> {
    let database = CompareConfig::read(config)?.db_path;
    let store = TodoStore::at(&database);
    let todos = match args.action {
        Some(Action::Set { id, status }) => vec![store.set_status(id, status)?],
        None => {
            let mut todos = store.list(args.file.as_deref())?;
            todos.retain(|todo| args.status.contains(&todo.status));
            todos
        }
    };
    output::print(&match args.format {
        Format::Json => serde_json::to_string_pretty(&todos)?,
        Format::Markdown if todos.is_empty() => {
            format!("No todos in {} match.", database.display())
        }
        Format::Markdown | Format::Brief | Format::Adr => {
            let mut lines = vec![columns("ID", "SEVERITY", "STATUS", "TITLE")];
            lines.extend(todos.iter().map(line));
            lines.join("\n")
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Formats a todo as one line of the table, with its file and its providers after the title.
fn line(todo: &Todo) -> String {
    let about: Vec<_> =
        todo.code_file.iter().chain(&todo.source_providers).map(String::as_str).collect();
    let about = if about.is_empty() { String::new() } else { format!("  ({})", about.join(", ")) };
    let severity = todo.severity.as_deref().unwrap_or("-");
    let line = columns(
        &todo.id.to_string(),
        severity,
        todo.status.name(),
        &format!("{}{about}", todo.title),
    );
    // A title is a model's text, which must not add a line or steer the terminal.
    line.replace(char::is_control, " ")
}

/// Pads four cells into the fixed-width columns of the table of todos.
fn columns(id: &str, severity: &str, status: &str, title: &str) -> String {
    format!("{id:>6}  {severity:<8}  {status:<11}  {title}")
}

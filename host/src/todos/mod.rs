//! Stores findings as todos, in SQLite. The table is compare-mcp's, so either program can use the
//! file. This module must not know the tools that call it, or where a finding came from.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use anyhow::Context;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Row, TransactionBehavior, params};
use serde::Serialize;
use strum::IntoStaticStr;

use crate::secret::scrub;

const SCHEMA: &str = "CREATE TABLE IF NOT EXISTS todos (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL,
    description TEXT,
    severity TEXT CHECK(severity IN ('high', 'medium', 'low')),
    source_providers TEXT,
    code_file TEXT,
    status TEXT DEFAULT 'pending' CHECK(status IN ('pending', 'in_progress', 'done')),
    created_at TEXT DEFAULT (datetime('now'))
)";
const COLUMNS: &str =
    "id, title, description, severity, source_providers, code_file, status, created_at";
const SEVERITIES: [&str; 3] = ["high", "medium", "low"];
/// How long to wait for another server's write.
const LOCK_WAIT: Duration = Duration::from_secs(5);

/// How far the work on a todo is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TodoStatus {
    Pending,
    InProgress,
    Done,
}

impl TodoStatus {
    pub const ALL: [Self; 3] = [Self::Pending, Self::InProgress, Self::Done];

    /// Returns the name that the table and the tools use.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl FromStr for TodoStatus {
    type Err = anyhow::Error;

    /// Parses a status in any case, with hyphens or spaces for underscores.
    fn from_str(given: &str) -> anyhow::Result<Self> {
        let name = given.trim().to_lowercase().replace(['-', ' '], "_");
        let status = Self::ALL.into_iter().find(|status| status.name() == name);
        status.with_context(|| format!("invalid status: {given}. Use pending, in_progress or done"))
    }
}

/// A todo that has not been saved yet.
#[derive(Clone, Debug)]
pub struct NewTodo {
    pub title: String,
    pub description: String,
    /// `high`, `medium` or `low`.
    pub severity: &'static str,
    pub source_providers: Vec<String>,
    /// The finding's own file, which is used if the caller gives no `code_file`.
    pub file: Option<String>,
}

/// A row of the table.
#[derive(Clone, Debug, Serialize)]
pub struct Todo {
    pub id: i64,
    pub title: String,
    pub description: Option<String>,
    pub severity: Option<String>,
    pub source_providers: Vec<String>,
    pub code_file: Option<String>,
    pub status: TodoStatus,
    pub created_at: Option<String>,
}

/// The database of todos. Every call blocks, and opens the file again so that no lock outlives the
/// call.
#[derive(Clone, Debug)]
pub struct TodoStore {
    path: PathBuf,
}

impl TodoStore {
    pub fn at(path: &Path) -> Self {
        Self { path: path.to_owned() }
    }

    /// Saves all of `todos` or none, and returns them in rank order once they are on disk.
    pub fn add(
        &self,
        mut todos: Vec<NewTodo>,
        code_file: Option<&str>,
    ) -> anyhow::Result<Vec<Todo>> {
        todos.sort_by_key(|todo| rank(Some(todo.severity), &todo.source_providers));
        let saved = self.insert(&todos, code_file);
        saved.with_context(|| format!("No todo was saved to {}", self.path.display()))
    }

    /// Returns all the todos, or those of one file. They are sorted by severity, then by how many
    /// providers found each, and then oldest first.
    pub fn list(&self, code_file: Option<&str>) -> anyhow::Result<Vec<Todo>> {
        let listed = self.select(code_file);
        let mut todos = listed.with_context(|| format!("Cannot read {}", self.path.display()))?;
        todos.sort_by_cached_key(|todo| {
            (rank(todo.severity.as_deref(), &todo.source_providers), todo.id)
        });
        Ok(todos)
    }

    /// Sets a todo's status, and returns the todo. Fails if there is no todo `id`.
    pub fn set_status(&self, id: i64, status: TodoStatus) -> anyhow::Result<Todo> {
        let path = self.path.display();
        let updated =
            self.update(id, status).with_context(|| format!("Todo {id} in {path} is unchanged"))?;
        updated.with_context(|| format!("todo {id} not found in {path}"))
    }

    /// Inserts `todos` in one transaction, and creates the database if needed. The API keys that we
    /// hold are masked in their texts.
    fn insert(&self, todos: &[NewTodo], code_file: Option<&str>) -> anyhow::Result<Vec<Todo>> {
        if let Some(folder) = self.path.parent() {
            std::fs::create_dir_all(folder).context("its folder cannot be created")?;
        }
        let mut connection = self.open(OpenFlags::SQLITE_OPEN_CREATE)?;
        // A deferred transaction that must upgrade its lock fails at once instead of waiting.
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute(SCHEMA, [])?;

        let mut insert = transaction.prepare(&format!(
            "INSERT INTO todos (title, description, severity, source_providers, code_file) \
             VALUES (?, ?, ?, ?, ?) RETURNING {COLUMNS}"
        ))?;
        let mut saved = Vec::with_capacity(todos.len());
        for todo in todos {
            let providers = serde_json::to_string(&todo.source_providers)?;
            let code_file = code_file.or(todo.file.as_deref()).map(scrub);
            let title = scrub(&todo.title);
            let description = scrub(&todo.description);
            let providers = scrub(&providers);
            let values = params![title, description, todo.severity, providers, code_file];
            saved.push(insert.query_row(values, read_row)?);
        }
        drop(insert);
        transaction.commit()?;
        Ok(saved)
    }

    /// Reads all the rows, or those of one file. There are none if the database doesn't exist.
    fn select(&self, code_file: Option<&str>) -> anyhow::Result<Vec<Todo>> {
        let Some(connection) = self.open_existing()? else { return Ok(Vec::new()) };
        let query = format!("SELECT {COLUMNS} FROM todos WHERE ?1 IS NULL OR code_file = ?1");
        let mut select = connection.prepare(&query)?;
        Ok(select.query_map([code_file], read_row)?.collect::<Result<_, _>>()?)
    }

    /// Sets a row's status, and returns the row. None if there is no such row.
    fn update(&self, id: i64, status: TodoStatus) -> anyhow::Result<Option<Todo>> {
        let Some(mut connection) = self.open_existing()? else { return Ok(None) };
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let query = format!("UPDATE todos SET status = ? WHERE id = ? RETURNING {COLUMNS}");
        let todo =
            transaction.query_row(&query, params![status.name(), id], read_row).optional()?;
        transaction.commit()?;
        Ok(todo)
    }

    /// Opens the database without creating it. None until the first todo has been saved.
    fn open_existing(&self) -> anyhow::Result<Option<Connection>> {
        if !self.path.try_exists()? {
            return Ok(None);
        }
        let connection = self.open(OpenFlags::empty())?;
        let query = "SELECT count(*) FROM sqlite_master WHERE name = 'todos'";
        let has_table: bool = connection.query_row(query, [], |row| row.get(0))?;
        Ok(has_table.then_some(connection))
    }

    /// Opens the database with the extra `flags`. Even a reader opens it for writing, to roll back
    /// what a killed writer left.
    fn open(&self, flags: OpenFlags) -> rusqlite::Result<Connection> {
        let connection =
            Connection::open_with_flags(&self.path, flags | OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.busy_timeout(LOCK_WAIT)?;
        Ok(connection)
    }
}

/// Returns a todo's sort key: the most severe come first, and then those that the most providers
/// found. An unknown severity comes last.
fn rank(severity: Option<&str>, providers: &[String]) -> (usize, Reverse<usize>) {
    let position = SEVERITIES.iter().position(|known| Some(*known) == severity);
    (position.unwrap_or(SEVERITIES.len()), Reverse(providers.len()))
}

/// Parses a row that has the [`COLUMNS`]. An unknown status counts as pending.
fn read_row(row: &Row<'_>) -> rusqlite::Result<Todo> {
    let providers: Option<String> = row.get(4)?;
    let status: Option<String> = row.get(6)?;
    Ok(Todo {
        id: row.get(0)?,
        title: row.get(1)?,
        description: row.get(2)?,
        severity: row.get(3)?,
        source_providers: providers.map(decode_providers).unwrap_or_default(),
        code_file: row.get(5)?,
        status: status.and_then(|status| status.parse().ok()).unwrap_or(TodoStatus::Pending),
        created_at: row.get(7)?,
    })
}

/// Parses the `source_providers` column. compare-mcp stores whatever JSON its caller gave, so any
/// value that is not a list of names is taken as one name.
fn decode_providers(stored: String) -> Vec<String> {
    match serde_json::from_str::<Option<Vec<String>>>(&stored) {
        Ok(names) => names.unwrap_or_default(),
        Err(_) if stored.is_empty() => Vec::new(),
        Err(_) => vec![serde_json::from_str(&stored).unwrap_or(stored)],
    }
}

//! The tools `compare_todos`, `compare_status` and `compare_todo_update`. Each blocks on the
//! database.

use anyhow::Context;
use brainstorm_core::parse::finding::Finding;
use brainstorm_core::parse::review::strings;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::compare::CompareConfig;
use crate::text::given;
use crate::todos::{NewTodo, Todo, TodoStatus, TodoStore};

#[derive(Deserialize, JsonSchema)]
pub struct SaveArgs {
    /// recommended, refined_findings or a review's findings
    findings: Vec<Value>,
    /// The file that they are about
    code_file: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ListArgs {
    /// Only this file's
    code_file: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct UpdateArgs {
    todo_id: i64,
    // Not an enum: compare-mcp answers a wrong status with `{error}`, not with a failed call.
    /// pending, in_progress or done
    status: String,
}

/// Named lists of todos, with the path of their database.
#[derive(Serialize)]
pub struct TodoLists<T> {
    #[serde(flatten)]
    lists: IndexMap<&'static str, Vec<T>>,
    db_path: String,
}

/// The fields of a todo that are returned after it is saved or updated.
#[derive(Serialize)]
pub struct TodoSummary {
    id: i64,
    title: String,
    severity: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source_providers: Option<Vec<String>>,
    status: TodoStatus,
}

/// Saves findings as todos, and returns them in rank order. If one finding can't be parsed, nothing
/// is saved.
pub fn save(
    SaveArgs { findings, code_file }: SaveArgs,
    config: &CompareConfig,
) -> anyhow::Result<TodoLists<TodoSummary>> {
    let todos = findings.iter().enumerate().map(|(index, item)| {
        new_todo(item).with_context(|| {
            format!("findings[{index}] has neither a title nor a description. Nothing was saved.")
        })
    });
    let todos = todos.collect::<anyhow::Result<_>>()?;
    let saved = TodoStore::at(&config.db_path).add(todos, code_file.as_deref())?;
    let lists = [("todos", saved.into_iter().map(summary).collect())].into();
    Ok(TodoLists { lists, db_path: config.db_path.display().to_string() })
}

/// Returns the todos in one list for each status, optionally only those of one file.
pub fn list(
    ListArgs { code_file }: ListArgs,
    config: &CompareConfig,
) -> anyhow::Result<TodoLists<Todo>> {
    let mut lists = IndexMap::from(TodoStatus::ALL.map(|status| (status.name(), Vec::new())));
    for todo in TodoStore::at(&config.db_path).list(given(&code_file))? {
        lists[todo.status.name()].push(todo);
    }
    Ok(TodoLists { lists, db_path: config.db_path.display().to_string() })
}

/// Sets one todo's status. Fails if the status or the todo is unknown.
pub fn update(
    UpdateArgs { todo_id, status }: UpdateArgs,
    config: &CompareConfig,
) -> anyhow::Result<TodoSummary> {
    let todo = TodoStore::at(&config.db_path).set_status(todo_id, status.parse()?)?;
    Ok(TodoSummary { source_providers: None, ..summary(todo) })
}

fn summary(Todo { id, title, severity, source_providers, status, .. }: Todo) -> TodoSummary {
    TodoSummary { id, title, severity, source_providers: Some(source_providers), status }
}

/// Converts a finding from `compare_diff`, `compare_debate` or `brainstorm_review` to a todo. None
/// if it has neither a title nor a description.
fn new_todo(item: &Value) -> Option<NewTodo> {
    let Finding { title, description, severity, file, line, suggestion, .. } = Finding::read(item)?;

    // The table has no columns for a finding's line and suggestion, so they join the description.
    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
    let place = file.as_ref().map(|file| format!("At {file}{line}"));
    let suggestion = (!suggestion.is_empty()).then(|| format!("Suggestion: {suggestion}"));
    let parts = [Some(description), place, suggestion].into_iter().flatten();
    let description = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n");

    let named = |name| Some(strings(item.as_object()?, name)).filter(|names| !names.is_empty());
    let source_providers =
        ["source_providers", "providers", "models"].into_iter().find_map(named).unwrap_or_default();
    Some(NewTodo {
        title,
        description,
        severity: severity.at_most_high().name(),
        source_providers,
        file,
    })
}

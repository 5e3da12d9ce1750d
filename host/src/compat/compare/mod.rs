//! The tools of compare-mcp, an older server whose callers we go on serving. This module converts
//! their arguments and results. It must not know how findings are merged or how models are asked.
//!
//! Scripts walk these results as maps from a provider's name to an object. So the errors and
//! warnings that we add have keys that start with `_`, and are objects too.

mod debate;
mod diff;
mod responses;
mod run;
mod todos;

use brainstorm_core::Reply;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::config::compare::CompareConfig;
use crate::mcp::{Call, Effects, NoArguments, Pace, Tool, ToolOutput};
use crate::roster::compare::CompareRoster;

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "compare_models",
            "List the providers that the compare tools use.",
            Pace::Instant,
            |call, NoArguments {}| async move { output(models(&call)) },
        ),
        Tool::new(
            "compare_run",
            "Have each provider review code for an issue, for compare_diff or compare_debate.",
            Pace::WaitToEnd,
            run::run,
        ),
        Tool::new(
            "compare_diff",
            "Merge the findings into shared, unique and recommended. Calls no model.",
            Pace::Instant,
            diff::run,
        ),
        Tool::new(
            "compare_debate",
            "Have the providers critique each other's findings, for refined_findings.",
            Pace::WaitToEnd,
            |call, args| async move { output(debate::debate(&call, args).await) },
        ),
        local_tool("compare_todos", "Save findings as ranked todos.", todos::save)
            .with_effects(Effects::WRITES_LOCALLY),
        local_tool("compare_status", "List the saved todos by status.", todos::list),
        local_tool("compare_todo_update", "Set a todo's status.", todos::update)
            .with_effects(Effects::WRITES_LOCALLY),
    ]
}

/// Converts a tool's result to its output. As in compare-mcp, only bad arguments fail a call, and
/// any other failure becomes `{error}` in the result.
fn output(result: anyhow::Result<impl Serialize>) -> anyhow::Result<ToolOutput> {
    Ok(ToolOutput::Structured(match result {
        Ok(result) => serde_json::to_string(&result)?,
        Err(error) => json!({"error": format!("{error:#}")}).to_string(),
    }))
}

/// Defines a tool that calls no model. `work` runs on a blocking thread, since it may wait for the
/// database, and gets a config that points to the caller's own database.
fn local_tool<A, R>(
    name: &'static str,
    description: &'static str,
    work: fn(A, &CompareConfig) -> anyhow::Result<R>,
) -> Tool
where
    A: JsonSchema + DeserializeOwned + Send + 'static,
    R: Serialize + 'static,
{
    Tool::new(name, description, Pace::Instant, move |call: Call, args| async move {
        let work = move || {
            let app = call.app();
            let config = CompareConfig::read(&app.config).map(|config| CompareConfig {
                db_path: app.user.private_path(&config.db_path),
                ..config
            });
            output(config.and_then(|config| work(args, &config)))
        };
        tokio::task::spawn_blocking(work).await?
    })
}

/// Loads the providers of the compare tools, and adds those in `named` that name their own harness.
/// Also returns the config's warnings.
fn load_roster<'a>(
    call: &Call,
    named: impl IntoIterator<Item = &'a String>,
) -> anyhow::Result<(CompareRoster, Diagnostics)> {
    let app = call.app();
    let mut roster = CompareRoster::new(&app.registry, CompareConfig::read(&app.config)?)?;
    roster.add_routed(&app.registry, named.into_iter())?;
    let mut remarks = Diagnostics::default();
    remarks.warn("config", &roster.config.warnings.join(" "));
    remarks.warn("project", app.registry.ignored_in_project.as_deref().unwrap_or_default());
    Ok((roster, remarks))
}

/// The keys that we add to a result: errors by provider, and warnings by subject.
#[derive(Default, Serialize)]
struct Diagnostics {
    #[serde(rename = "_errors", skip_serializing_if = "IndexMap::is_empty")]
    errors: IndexMap<String, String>,
    #[serde(rename = "_warnings", skip_serializing_if = "IndexMap::is_empty")]
    warnings: IndexMap<String, String>,
}

/// A tool's result, with its errors and warnings in the same JSON object.
#[derive(Serialize)]
struct WithDiagnostics<T> {
    #[serde(flatten)]
    result: T,
    #[serde(flatten)]
    remarks: Diagnostics,
}

impl Diagnostics {
    /// Sets the warning about `subject`, unless `warning` is empty.
    fn warn(&mut self, subject: &str, warning: &str) {
        if !warning.is_empty() {
            self.warnings.insert(subject.to_owned(), warning.to_owned());
        }
    }

    /// Records a reply's notes as a warning, and its failure as an error, under its provider's
    /// name.
    fn record(&mut self, reply: &Reply) {
        self.warn(&reply.id, &reply.notes.join(" "));
        if let Some(failure) = reply.error() {
            self.errors.insert(reply.id.clone(), failure.message.clone());
        }
    }
}

#[derive(Serialize)]
struct Models {
    providers: IndexMap<String, crate::roster::compare::CompareMember>,
    enabled_count: usize,
}

/// Lists the providers for `compare_models`, with an error for each that has a problem.
fn models(call: &Call) -> anyhow::Result<WithDiagnostics<Models>> {
    let (roster, mut remarks) = load_roster(call, [])?;
    remarks.errors.extend(roster.problems());
    Ok(WithDiagnostics {
        result: Models { enabled_count: roster.enabled().len(), providers: roster.entries },
        remarks,
    })
}

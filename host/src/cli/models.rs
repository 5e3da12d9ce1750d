//! `brainstorm models`, which lists each provider's models with their prices and abilities, or
//! updates the table that those come from.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use brainstorm_core::name::Name;
use futures::future::join_all;
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::output::{self, Format};
use crate::models::{self, ModelRow, Table};
use crate::providers::trust::visible;
use crate::providers::{Provider, Registry};
use crate::text::markdown::{cell, inline};
use crate::text::{count, shorten};

const LIST_VARIABLE: &str = "BRAINSTORM_MODELS_URL";
/// The longest wait for a provider to list its models.
const LIST_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Args {
    /// Providers, set up or not, or single models as provider:model. Default: all your providers
    #[arg(conflicts_with = "update")]
    names: Vec<String>,
    /// Ask no provider what it serves, and list the table's models
    #[arg(long, conflicts_with = "update")]
    offline: bool,
    /// Refresh the table of prices and facts from a public list
    #[arg(long)]
    update: bool,
    /// Where that list is. Default: $BRAINSTORM_MODELS_URL, or LiteLLM's
    #[arg(long, requires = "update", value_name = "URL_OR_FILE")]
    from: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// The models of one provider, as this command lists them.
struct ProviderModels {
    provider: Arc<Provider>,
    /// True if the provider itself listed the models, and false if they are from our table.
    is_live: bool,
    /// Why the provider can't be used or didn't answer.
    problem: Option<String>,
    /// Each model's name, with its prices and facts from the table.
    models: Vec<(String, ModelRow)>,
}

/// Runs `brainstorm models`. It lists the named providers and models, or else all providers.
pub async fn run(args: &Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    if args.update {
        return update(args, registry).await;
    }
    registry.check_settings()?;
    output::show_config_warnings(registry);

    let mut wanted = Vec::new();
    for written in &args.names {
        let name = Name::parse(written).map_err(|message| anyhow!(message))?;
        if name.model.is_some() {
            let participant = registry.participant(written)?;
            wanted.push((participant.provider, participant.model));
        } else {
            wanted.push((registry.provider(written.trim())?, None));
        }
    }
    if wanted.is_empty() {
        wanted.extend(registry.all().into_iter().map(|provider| (provider, None)));
    }
    let listings = wanted.into_iter().map(|(provider, model)| list(provider, model, args.offline));
    let listings = join_all(listings).await;

    let table = Table::open(&registry.config().paths.data_dir);
    if let Some(problem) = &table.problem {
        output::eprint(&format!("warning: {problem} Run `brainstorm models --update`."));
    }
    if listings.is_empty() {
        output::eprint(&format!("No provider is set up. {}", registry.how_to_add_one()));
    }

    output::print(&match args.format {
        Format::Json => {
            let providers: Value = listings.iter().map(ProviderModels::json).collect();
            format!("{:#}", json!({"table_date": table.date.to_string(), "providers": providers}))
        }
        Format::Markdown | Format::Brief | Format::Adr => {
            let sections: String =
                listings.iter().map(|listing| listing.markdown() + "\n\n").collect();
            format!(
                "{sections}Prices are those in force today, in US dollars for a million tokens."
            )
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Runs `brainstorm models --update`: refreshes the table from a public list of prices, and prints
/// how many models are new or repriced.
async fn update(args: &Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    let config = registry.config();
    let source = args.from.as_deref().or(config.env.setting(LIST_VARIABLE));
    let updated = models::update(source.unwrap_or(models::LIST_URL), &config.paths.data_dir).await;
    let changes = updated.map_err(|error| {
        let cause = visible(&format!("{error:#}"));
        let fix = "Try again, or name another list with --from.";
        anyhow!("{}. The table was not changed. {fix}", cause.trim_end_matches('.'))
    })?;

    if !changes.left_out.is_empty() {
        let names = changes.left_out.join(", ");
        output::eprint(&format!(
            "warning: The list's figures can't be right for {names}. They were ignored."
        ));
    }
    output::print(&match args.format {
        Format::Json => format!("{:#}", json!(changes)),
        Format::Markdown | Format::Brief | Format::Adr => format!(
            "Read {}: {} new, {} with another price. Restart a running server to use them.",
            count(changes.listed, "model"),
            changes.added,
            changes.repriced
        ),
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Lists the models of `provider`, or just the model `only` if that is given.
///
/// A provider with an HTTP API is asked what it serves, unless `is_offline`. If that gives nothing,
/// the list is its default model and those in our table that are not retired.
async fn list(provider: Arc<Provider>, only: Option<String>, is_offline: bool) -> ProviderModels {
    let mut problem = provider.problem.clone();
    let mut served = Vec::new();
    if only.is_none() && !is_offline && problem.is_none() && provider.grant.http.is_some() {
        let listing = async {
            let adapter = provider.adapter.ready().await?;
            let call = provider.call(None, Default::default());
            adapter.list_models(&call, provider.timeout.min(LIST_TIMEOUT)).await
        };
        match listing.await {
            Ok(listed) => served = listed,
            Err(failure) => problem = Some(failure),
        }
    }

    let is_live = !served.is_empty();
    let names: IndexSet<_> = match only {
        Some(model) => [model].into(),
        None if is_live => served.into_iter().collect(),
        None => {
            let mut known = provider.catalog.names();
            known.retain(|model| !provider.catalog.row(Some(model)).is_retired());
            provider.default_model.iter().cloned().chain(known).collect()
        }
    };
    let with_row = |model: String| {
        let row = provider.catalog.row(Some(&model));
        (model, row)
    };
    let models = names.into_iter().map(with_row).collect();
    ProviderModels { provider, is_live, problem: problem.map(|failure| failure.message), models }
}

impl ProviderModels {
    fn is_default(&self, model: &str) -> bool {
        self.provider.default_model.as_deref() == Some(model)
    }

    /// Returns the kinds of file that a model is known to read, and that its adapter can send.
    fn attachments(&self, row: &ModelRow) -> Vec<&'static str> {
        let facts = &row.facts;
        let mut kinds = Vec::new();
        if facts.images == Some(true) && self.provider.accepts_media_type(facts, "image/png") {
            kinds.push("images");
        }
        if facts.pdf == Some(true) && self.provider.accepts_media_type(facts, "application/pdf") {
            kinds.push("pdf");
        }
        kinds
    }

    /// Returns this provider's entry in the output of `--format json`.
    fn json(&self) -> Value {
        let models = self.models.iter().map(|(model, row)| {
            json!({
                "id": model,
                "default": self.is_default(model),
                "price": price_json(row),
                "window": row.facts.window,
                "reasoning": row.facts.reasoning,
                "effort_levels": row.facts.effort_levels,
                "attachments": self.attachments(row),
                "retires": row.retires,
                "successor": row.successor,
            })
        });
        json!({
            "name": self.provider.name,
            "listed_by": if self.is_live { "provider" } else { "table" },
            "problem": self.problem,
            "models": models.collect::<Value>(),
        })
    }

    /// Returns this provider's section of the output: a heading, any problem, and a table of
    /// models.
    fn markdown(&self) -> String {
        let mut parts = vec![format!("## {}", self.provider.name)];
        if let Some(problem) = &self.problem {
            parts.push(cell(&inline(&visible(problem))));
        }
        if self.models.is_empty() {
            parts.push("No list of its models is known.".into());
            return parts.join("\n\n");
        }
        if !self.is_live {
            parts.push("From the table and your config. The provider may serve others.".into());
        }

        let head = ["Model", "In", "Out", "Checked", "Window", "Reasoning", "Reads", "Notes"];
        let rows = self.models.iter().map(|(model, row)| self.cells(model, row));
        parts.push(aligned_table(head, rows));
        parts.join("\n\n")
    }

    /// Returns the cells of one model's row in the Markdown table, with their pipes escaped.
    fn cells(&self, model: &str, row: &ModelRow) -> [String; 8] {
        let facts = &row.facts;
        let name = format!("`{}`", visible(&shorten(model, 200)).replace(['`', '\n'], " "));
        let input = facts.price.map_or("unknown".into(), |price| price.input.to_string());
        let output = facts.price.map_or("unknown".into(), |price| price.output.to_string());
        // A price without a date is one from the user's config.
        let checked = facts.price.map_or("", |_| row.checked.as_deref().unwrap_or("config")).into();
        let window = facts.window.map(|tokens| tokens.to_string()).unwrap_or_default();
        let reasoning = match (facts.reasoning, &facts.effort_levels) {
            (Some(true), Some(levels)) if !levels.is_empty() => levels.join(", "),
            (Some(true), _) => "yes".into(),
            (Some(false), _) => "no".into(),
            (None, _) => String::new(),
        };
        let reads = self.attachments(row).join(", ");
        let notes = self.notes(model, row).join("; ");

        let cells = [name, input, output, checked, window, reasoning, reads, notes];
        cells.map(|cell| cell.replace('|', "\\|"))
    }

    /// Returns the remarks for a model's Notes column: whether it is the default, how its price
    /// varies, and when it retires.
    fn notes(&self, model: &str, row: &ModelRow) -> Vec<String> {
        let mut notes = Vec::new();
        if self.is_default(model) {
            notes.push("default".to_owned());
        }
        if let Some(day) = &row.since {
            notes.push(format!("this price since {day}"));
        }
        for (day, change) in &row.changes {
            notes.push(format!("{} and {} from {day}", change.price.input, change.price.output));
        }
        if let Some(tokens) = row.above.keys().next() {
            notes.push(format!("dearer above {tokens} tokens"));
        }
        if row.off_peak.is_some() {
            notes.push("cheaper off-peak".into());
        }
        if let Some(day) = &row.retires {
            notes.push(format!("{} {day}", if row.is_retired() { "retired" } else { "retires" }));
        }
        notes
    }
}

/// Returns a model's current price and its scheduled changes as JSON, or None if it is unknown.
fn price_json(row: &ModelRow) -> Option<Value> {
    let price = row.facts.price?;
    let changes = row.changes.iter().map(|(day, change)| {
        json!({"from": day, "input": change.price.input, "output": change.price.output})
    });
    Some(json!({
        "input": price.input,
        "output": price.output,
        "cached_input": price.cached_input,
        "cache_write": price.cache_write,
        "varies": !row.above.is_empty() || row.off_peak.is_some(),
        "since": row.since,
        "checked": row.checked,
        "changes": changes.collect::<Value>(),
    }))
}

/// Returns a Markdown table whose cells are padded, so that its columns line up as plain text.
fn aligned_table<const N: usize>(
    head: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let mut lines = vec![head.map(String::from)];
    lines.extend(rows);
    let widths: [usize; N] = std::array::from_fn(|column| {
        lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0)
    });
    lines.insert(1, widths.map(|width| "-".repeat(width)));

    let padded = lines.iter().map(|line| {
        let cells = line.iter().zip(widths).map(|(cell, width)| format!("| {cell:width$} "));
        cells.collect::<String>() + "|"
    });
    padded.collect::<Vec<_>>().join("\n")
}

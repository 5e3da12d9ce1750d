//! `brainstorm token`, which manages the named bearer tokens of a server over HTTP.

use std::process::ExitCode;

use clap::Subcommand;
use serde_json::json;

use super::output::{self, Format};
use crate::app::{App, requests};
use crate::report::table;
use crate::store::{self, TokenGrant, Tokens};
use crate::text::markdown::inline;

#[derive(Subcommand)]
pub enum Command {
    /// Make a token, and print it this once
    Add {
        name: String,
        /// The most that its calls may cost in a month
        #[arg(long, visible_alias = "budget", value_name = "USD", value_parser = requests::dollars)]
        monthly_budget_usd: Option<f64>,
        /// What it may ask: provider, provider:model or a pattern with * [default: all]
        #[arg(long, short, value_delimiter = ',', value_name = "A,B")]
        models: Vec<String>,
    },
    /// List the tokens' names, limits and spending
    List {
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Revoke a token. A running server refuses its next request
    Remove { name: String },
}

/// Adds, removes or lists tokens.
pub async fn run(command: Command, app: &App) -> anyhow::Result<ExitCode> {
    let tokens = Tokens::new(&app.config.paths.data_dir);
    match command {
        Command::Add { name, monthly_budget_usd, models } => {
            let models: Vec<_> = models.iter().map(|model| model.trim().to_owned()).collect();
            warn_of_unknown_providers(&models, app);
            let created_at = store::stamp(jiff::Timestamp::now());
            let grant = TokenGrant {
                file: Default::default(),
                name,
                created_at,
                monthly_budget_usd,
                models,
            };
            output::print(&tokens.add(&grant)?)?;
            output::eprint(
                "Copy this token now, as it can't be shown again. A running server accepts it at \
                 once.",
            );
        }
        Command::Remove { name } => {
            tokens.remove(&name)?;
            output::print(&format!("Revoked {name}."))?;
        }
        Command::List { format } => output::print(&list(&tokens, format, app).await?)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Warns of each `provider:model` pattern whose provider is neither known here nor a wildcard.
fn warn_of_unknown_providers(models: &[String], app: &App) {
    for model in models {
        let provider = model.split(':').next().unwrap_or_default();
        if !provider.contains('*') && !app.registry.knows(provider) {
            output::eprint(&format!(
                "warning: `{provider}` is not one of your providers. Write provider:model."
            ));
        }
    }
}

/// Lists the tokens' names and limits as JSON, or as a table that also has this month's spending.
async fn list(tokens: &Tokens, format: Format, app: &App) -> anyhow::Result<String> {
    let grants = tokens.all()?;
    let sums = app.store.spending("caller", Some(store::this_month())).await?;
    let row = |TokenGrant { name, monthly_budget_usd, models, .. }: &TokenGrant| {
        let spent = sums.iter().find(|sum| sum.name == *name).map_or(0.0, |sum| sum.cost_usd);
        let budget = monthly_budget_usd.map_or("none".into(), |usd| format!("${usd}"));
        let models = if models.is_empty() { "all".into() } else { inline(&models.join(", ")) };
        [inline(name), format!("${spent:.4}"), budget, models]
    };
    Ok(match format {
        Format::Json => format!("{:#}", json!({"tokens": grants})),
        _ if grants.is_empty() => {
            "There are no tokens. `brainstorm token add NAME` makes one.".into()
        }
        _ => table(["Name", "This month", "Budget", "Models"], grants.iter().map(row)),
    })
}

//! `brainstorm reply`, with which the author objects to a review's finding or asks about it.

use std::process::ExitCode;

use super::change::repository;
use super::kept::{self, ReviewChoice};
use crate::app::review::ReplyRequest;
use crate::app::{App, PlanOptions, requests};
use crate::cli::present::{self, Presentation, RunFormat};
use crate::cli::{input, output};
use crate::results::ReviewOrigin;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The finding's id, or its first characters
    id: String,
    /// Your objection or question; `-` reads it from stdin
    #[arg(allow_hyphen_values = true)]
    text: String,
    #[command(flatten)]
    which: ReviewChoice,
    /// Write the updated review here as JSON [default: the file in --review]
    #[arg(long, short, value_name = "FILE")]
    output: Option<String>,
    /// Participants, as provider:model or provider [default: the review's]
    #[arg(long, short, value_delimiter = ',', value_name = "A,B")]
    models: Vec<String>,
    /// Stop before the cost could exceed this many US dollars
    #[arg(long, value_name = "USD", value_parser = requests::dollars)]
    max_cost_usd: Option<f64>,
    /// Show what would be sent to each model and what it would cost, without calling any
    #[arg(long)]
    dry_run: bool,
    /// The output format [default: formatted text on a terminal, otherwise markdown]
    #[arg(long, value_parser = RunFormat::without(&[RunFormat::Adr]))]
    format: Option<RunFormat>,
    #[command(flatten)]
    presentation: Presentation,
}

/// Has the panel of an earlier review rule again on one finding, in the light of the user's text.
/// Prints the updated review, and returns its exit code.
pub async fn run(args: Args, app: &App) -> anyhow::Result<ExitCode> {
    let Args { id, text, which, output: file, models, max_cost_usd, dry_run, format, presentation } =
        args;
    output::show_config_warnings(&app.registry);
    let kept = which.open(app).await?;
    // A review from a file is updated in place, so that a later `--since` knows the new ruling.
    let file = file.or(which.file().map(String::from));
    if let Some(file) = &file {
        kept::check_writable(file)?;
    }

    let message = if text == "-" { input::read_stdin()? } else { text };
    let reply = ReplyRequest {
        finding: &id,
        message: &message,
        models,
        options: PlanOptions { max_cost_usd, is_dry_run: dry_run, ..PlanOptions::default() },
        origin: ReviewOrigin::Terminal { output: file.clone(), since: None },
        workspace: Ok(app.workspace(repository(&app.config).ok())),
    };
    let plan = app.plan_reply(kept, reply).await?;
    let Some(ended) = present::start(app, plan, format, &presentation).await? else {
        return Ok(ExitCode::SUCCESS);
    };

    // A failure to write is returned only after the report is printed, so that it isn't lost.
    let written = file.map(|file| kept::write(&file, &ended.session)).transpose();
    let code = present::finish(app, &ended, format, &presentation)?;
    written.map(|_| code)
}

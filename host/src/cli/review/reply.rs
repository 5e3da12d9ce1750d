//! `brainstorm reply`.

use std::process::ExitCode;

use super::change::repository;
use super::kept::{self, Which};
use crate::app::review::Reply;
use crate::app::{App, PlanOptions, requests};
use crate::cli::present::{self, Format, Presentation};
use crate::cli::{input, output};
use crate::results::ReviewOrigin;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The finding's id, or its start
    id: String,
    /// Your objection or question; `-` reads it from stdin
    #[arg(allow_hyphen_values = true)]
    text: String,
    #[command(flatten)]
    which: Which,
    /// Write the updated review here as JSON [default: the file in --review]
    #[arg(long, short, value_name = "FILE")]
    output: Option<String>,
    /// Participants, as provider:model or provider [default: the review's]
    #[arg(long, short, value_delimiter = ',', value_name = "A,B")]
    models: Vec<String>,
    /// Start no call that could take the cost past this
    #[arg(long, value_name = "USD", value_parser = requests::dollars)]
    max_cost_usd: Option<f64>,
    /// Call nobody, and say what would go to whom and what it would cost
    #[arg(long)]
    dry_run: bool,
    /// [default: rendered on a terminal, and else markdown]
    #[arg(long, value_parser = Format::without(&[Format::Adr]))]
    format: Option<Format>,
    #[command(flatten)]
    presentation: Presentation,
}

pub async fn run(args: Args, app: &App) -> anyhow::Result<ExitCode> {
    let Args { id, text, which, output: file, models, max_cost_usd, dry_run, format, presentation } =
        args;
    output::warn(&app.registry);
    let kept = which.open(app).await?;
    // A later `--since` of that file must not have the same argument again.
    let file = file.or(which.file().map(String::from));
    file.as_deref().map(kept::check_writable).transpose()?;
    let message = if text == "-" { input::read_stdin()? } else { text };
    let reply = Reply {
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
    let written = file.map(|file| kept::write(&file, &ended)).transpose();
    let code = present::finish(app, &ended, format, &presentation)?;
    written.map(|_| code)
}

//! `brainstorm debate`, `quick`, `ask` and `consensus`.

use std::process::ExitCode;

use anyhow::ensure;
use clap::{Args, Subcommand};
use futures::future::OptionFuture;

use super::present::{self, Format, Presentation};
use super::{input, output};
use crate::app::{App, Material, requests};

#[derive(Subcommand)]
pub enum Command {
    /// Have several models debate a topic, and print the report
    Debate(Debate),
    /// Get one short answer from each model
    Quick(Shown<requests::Quick>),
    /// Get a full answer from each model, perhaps as an expert
    ///
    /// Exits with 0 if a model answered, and with 2 if none did.
    Ask(Shown<requests::Ask>),
    /// Have a panel review a plan, and an arbiter revise it, until all approve
    ///
    /// Exits with 0 on consensus, 1 if an objection stands, and 2 if the run is inconclusive or fails.
    Consensus(Shown<requests::Consensus>),
}

#[derive(Args)]
pub struct Shown<R: Args> {
    #[command(flatten)]
    request: R,
    /// [default: rendered on a terminal, and else markdown]
    #[arg(long, value_parser = Format::without(&[Format::Sarif, Format::Codequality, Format::Patch]))]
    format: Option<Format>,
    #[command(flatten)]
    presentation: Presentation,
}

#[derive(Args)]
#[group(skip)]
pub struct Debate {
    #[command(flatten)]
    shown: Shown<requests::Debate>,
    /// Put the topic to the panel of a saved run, as a follow-up
    #[arg(long = "continue", value_name = "ID")]
    earlier: Option<String>,
}

pub async fn run(command: Command, app: &App) -> anyhow::Result<ExitCode> {
    output::warn(&app.registry);
    let (plan, format, presentation) = match command {
        Command::Debate(Debate { shown: Shown { mut request, format, presentation }, earlier }) => {
            let earlier = OptionFuture::from(earlier.as_deref().map(|id| app.runs.named(id)))
                .await
                .transpose()?;
            let material = gather(&mut request.quick.topic, app)?;
            request.is_for_record = format == Some(Format::Adr);
            (app.plan_debate(request, material, earlier.as_deref())?, format, presentation)
        }
        Command::Quick(Shown { mut request, format, presentation }) => {
            let material = gather(&mut request.topic, app)?;
            (app.plan_quick(request, material)?, format, presentation)
        }
        Command::Ask(Shown { mut request, format, presentation }) => {
            let material = gather(&mut request.topic, app)?;
            (app.plan_ask(request, material)?, format, presentation)
        }
        Command::Consensus(Shown { mut request, format, presentation }) => {
            let material = gather(&mut request.ask.topic, app)?;
            (app.plan_consensus(request, material)?, format, presentation)
        }
    };
    match present::start(app, plan, format, &presentation).await? {
        Some(ended) => present::finish(app, &ended, format, &presentation),
        None => Ok(ExitCode::SUCCESS),
    }
}

/// Reads the files that `topic` names, and stdin in place of a `-`.
fn gather(topic: &mut requests::Topic, app: &App) -> anyhow::Result<Material> {
    let files = app.workspace(None).typed().read(&input::patterns(&topic.common.files))?;
    let top = app.is_deep(&topic.common).then(|| super::review::repository(&app.config).ok());
    let workspace = Ok(app.workspace(top.flatten()));
    let texts = [Some(&mut topic.topic), topic.context.as_mut()];
    let mut piped = texts.into_iter().flatten().filter(|text| *text == "-");
    let Some(text) = piped.next() else {
        input::unread_stdin("`--context -`");
        return Ok(Material { files, workspace });
    };
    ensure!(piped.next().is_none(), "Stdin can be the topic or the context, not both.");
    *text = input::read_stdin()?;
    Ok(Material { files, workspace })
}

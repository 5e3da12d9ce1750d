//! The commands that put a question to a panel: `brainstorm debate`, `quick`, `ask` and
//! `consensus`.

use std::process::ExitCode;

use anyhow::ensure;
use clap::{Args, Subcommand};

use super::present::{self, Presentation, RunFormat};
use super::{input, output};
use crate::app::{App, QuestionInputs, requests};

#[derive(Subcommand)]
pub enum Command {
    /// Have several models debate a topic, and print the report
    Debate(DebateArgs),
    /// Get one short answer from each model
    Quick(QuestionArgs<requests::QuickRequest>),
    /// Get a full answer from each model, optionally in an expert's role
    ///
    /// Exits with 0 if a model answered, and with 2 if none did.
    Ask(QuestionArgs<requests::AskRequest>),
    /// Have a panel review a plan, and an arbiter revise it, until all approve
    ///
    /// Exits with 0 on consensus, 1 if an objection stands, and 2 if the run is inconclusive or fails.
    Consensus(QuestionArgs<requests::ConsensusRequest>),
}

// A command's own request, with the flags that say how its report is shown.
#[derive(Args)]
pub struct QuestionArgs<R: Args> {
    #[command(flatten)]
    request: R,
    /// The output format [default: formatted text on a terminal, otherwise markdown]
    #[arg(long, value_parser = RunFormat::without(&[RunFormat::Sarif, RunFormat::Codequality, RunFormat::Patch]))]
    format: Option<RunFormat>,
    #[command(flatten)]
    presentation: Presentation,
}

#[derive(Args)]
#[group(skip)]
pub struct DebateArgs {
    #[command(flatten)]
    args: QuestionArgs<requests::DebateRequest>,
    /// Ask the panel of this saved run a follow-up question
    #[arg(long = "continue", value_name = "ID")]
    earlier: Option<String>,
}

/// Plans the run that `command` asks for, runs it, prints its report and returns its exit code.
pub async fn run(command: Command, app: &App) -> anyhow::Result<ExitCode> {
    output::show_config_warnings(&app.registry);
    let (plan, format, presentation) = match command {
        Command::Debate(DebateArgs {
            args: QuestionArgs { mut request, format, presentation },
            earlier,
        }) => {
            let earlier = match &earlier {
                Some(id) => Some(app.runs.named(id).await?),
                None => None,
            };
            let material = gather(&mut request.quick.topic, app)?;
            request.is_for_record = format == Some(RunFormat::Adr);
            (app.plan_debate(request, material, earlier.as_deref())?, format, presentation)
        }
        Command::Quick(QuestionArgs { mut request, format, presentation }) => {
            let material = gather(&mut request.topic, app)?;
            (app.plan_quick(request, material)?, format, presentation)
        }
        Command::Ask(QuestionArgs { mut request, format, presentation }) => {
            let material = gather(&mut request.topic, app)?;
            (app.plan_ask(request, material)?, format, presentation)
        }
        Command::Consensus(QuestionArgs { mut request, format, presentation }) => {
            let material = gather(&mut request.ask.topic, app)?;
            (app.plan_consensus(request, material)?, format, presentation)
        }
    };

    match present::start(app, plan, format, &presentation).await? {
        Some(ended) => present::finish(app, &ended, format, &presentation),
        None => Ok(ExitCode::SUCCESS),
    }
}

/// Reads the files that `topic` names, and opens the workspace, which covers the whole repository
/// if `deep` is on. If the topic or its context is `-`, it is replaced with the text on stdin.
fn gather(topic: &mut requests::TopicOptions, app: &App) -> anyhow::Result<QuestionInputs> {
    let files =
        app.workspace(None).for_typed_paths().read(&input::patterns(&topic.common.files))?;
    let top =
        if app.is_deep(&topic.common) { super::review::repository(&app.config).ok() } else { None };
    let workspace = Ok(app.workspace(top));

    let topic_is_piped = topic.topic == "-";
    let context_is_piped = topic.context.as_deref() == Some("-");
    ensure!(
        !(topic_is_piped && context_is_piped),
        "Stdin can be the topic or the context, not both."
    );
    if topic_is_piped {
        topic.topic = input::read_stdin()?;
    } else if context_is_piped {
        topic.context = Some(input::read_stdin()?);
    } else {
        input::warn_of_unread_stdin("`--context -`");
    }
    Ok(QuestionInputs { files, workspace })
}

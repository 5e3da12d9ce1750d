//! Takes a planned run through the terminal: announces and starts it, stops it on a signal, prints
//! its report and picks the exit code. Every command that runs one plan goes through here.

use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{bail, ensure};
use brainstorm_core::flow::review::Verdict;
use brainstorm_core::parse::verdict::PlanVerdict;
use brainstorm_core::tally::Status;
use brainstorm_core::{Outcome, Spec};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::{EXIT_ERROR, live, output, signals};
use crate::app::dry_run::DryRun;
use crate::app::{self, App, Plan};
use crate::engine::Session;
use crate::report::{self, Report, code_quality, html, sarif, terminal};
use crate::results;

/// A run that is likely to cost more than this is confirmed first, if the user can be asked.
const COSTLY_USD: f64 = 1.0;

/// The values of `--format` for the commands that print a run.
///
/// These include formats that only the terminal offers. [`report::Format`] has those that any
/// [`Report`] can render, which the MCP tools and the other commands use.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum RunFormat {
    Markdown,
    Json,
    /// One self-contained page
    Html,
    /// For a review: code scanning
    Sarif,
    /// For a review: GitLab's Code Quality report
    Codequality,
    /// For a review: its fixes, as one diff for `git apply`
    Patch,
    /// For a debate: a decision record
    Adr,
}

// The flags that all commands which start a run share.
#[derive(Default, clap::Args)]
pub struct Presentation {
    /// For a review on a terminal, also show each reviewer's raw answer
    #[arg(long)]
    pub raw: bool,
    /// Don't ask for confirmation, even before a run that is likely to cost over a dollar
    #[arg(long, short)]
    pub yes: bool,
}

/// A run that has finished, or that a signal has stopped.
pub struct EndedRun {
    pub session: Arc<Session>,
    /// The exit code of the signal that stopped the run, if one did.
    pub signal: Option<u8>,
}

impl Presentation {
    /// Returns true if the user may be asked a question: there is no `--yes`, stdin and stderr are
    /// terminals, and this is not CI. So a script or a git hook is never asked.
    pub fn may_ask(&self, app: &App) -> bool {
        !self.yes
            && std::io::stdin().is_terminal()
            && output::stderr_is_terminal()
            && app.config.env.get("CI").is_none()
    }
}

impl RunFormat {
    /// Returns a clap parser for `--format` that offers every format but those in `excluded`.
    pub fn without(excluded: &'static [Self]) -> impl TypedValueParser<Value = Self> {
        let offered = Self::value_variants().iter().filter(|format| !excluded.contains(format));
        PossibleValuesParser::new(offered.filter_map(Self::to_possible_value))
            .try_map(|name| Self::from_str(&name, false))
    }

    /// Fails if this format doesn't exist for the kind of run in `spec`, as SARIF for a debate.
    pub fn check(self, spec: &Spec) -> anyhow::Result<()> {
        let own_formats: &[Self] = match spec {
            Spec::Review(_) => &[Self::Sarif, Self::Codequality, Self::Patch],
            Spec::Debate(_) => &[Self::Adr],
            Spec::Ask(_)
            | Spec::Consensus(_)
            | Spec::Critiques(_)
            | Spec::Judging(_)
            | Spec::Listing(_) => &[],
        };
        let owner = match self {
            Self::Markdown | Self::Json | Self::Html => return Ok(()),
            Self::Sarif | Self::Codequality | Self::Patch => "review",
            Self::Adr => "debate",
        };
        ensure!(
            own_formats.contains(&self),
            "That --format works only for a {owner}. Choose markdown, json or html."
        );
        Ok(())
    }
}

/// Runs `plan` with live progress, until it finishes or a signal stops it. The report is left for
/// [`finish`] to print.
///
/// For a dry run, this prints the forecast and returns None. It fails before any model is called if
/// `format` doesn't fit the run, or the user declines its cost.
pub async fn start(
    app: &App,
    plan: Plan,
    format: Option<RunFormat>,
    presentation: &Presentation,
) -> anyhow::Result<Option<EndedRun>> {
    if let Some(format) = format {
        format.check(plan.spec())?;
    }
    if plan.is_dry_run() {
        let is_json = format == Some(RunFormat::Json);
        let format = if is_json { report::Format::Json } else { report::Format::Markdown };
        output::print_report(&app.dry_run(&plan, true), format, &app.config)?;
        return Ok(None);
    }

    let may_ask = presentation.may_ask(app);
    if may_ask || matches!(plan.spec(), Spec::Review(_)) {
        announce(&app.dry_run(&plan, false), may_ask)?;
    }
    let id = plan.continued_id().map_or_else(app::new_id, String::from);
    until_signal(app, &id, app.start(&id, plan, &live::listener())).await.map(Some)
}

/// Says on stderr what a review will send and cost. If `may_ask`, it also has the user confirm any
/// run that is likely to be costly, and fails if they decline.
fn announce(forecast: &DryRun, may_ask: bool) -> anyhow::Result<()> {
    if let Some(line) = forecast.announcement() {
        output::eprint(&line);
    }
    if may_ask && forecast.usd(|seat| seat.likely_cost_usd) > COSTLY_USD {
        let tokens: u64 = forecast.seats.values().map(|seat| seat.input_tokens).sum();
        let cost = forecast.cost_line();
        output::eprint(&format!("This sends about {tokens} tokens, and is likely to cost {cost}."));
        ensure!(
            output::confirm("Continue?")?,
            "No model was called. --dry-run shows what would be sent, and --yes skips the question."
        );
    }
    Ok(())
}

/// Awaits `work`, which drives the run `id`, unless Ctrl-C or SIGTERM comes first.
///
/// A signal cancels the work, and the run is returned with the answers so far, or this fails if it
/// had not begun. Either way, the next signal exits the process at once.
pub async fn until_signal(
    app: &App,
    id: &str,
    work: impl Future<Output = anyhow::Result<Arc<Session>>>,
) -> anyhow::Result<EndedRun> {
    let ended = tokio::select! {
        biased;
        code = signals::next_signal()? => Err(code),
        session = work => Ok(session),
    };
    tokio::spawn(signals::exit_at_next_signal());

    let code = match ended {
        Ok(session) => return Ok(EndedRun { session: session?, signal: None }),
        Err(code) => code,
    };
    match app.runs.take_stopped(id).await {
        Some(session) => Ok(EndedRun { session, signal: Some(code) }),
        None => bail!("Stopped before any model was asked."),
    }
}

/// Prints the report of a run that this command has driven, and returns the exit code. First it
/// says on stderr if the run was not saved, or has failed turns that `resume` could ask again.
pub fn finish(
    app: &App,
    EndedRun { session, signal }: &EndedRun,
    format: Option<RunFormat>,
    presentation: &Presentation,
) -> anyhow::Result<ExitCode> {
    let could_be_kept = session.saving.is_none() && app.registry.choices.history.is_none();
    // A review's own next steps say how to keep it.
    let is_review = matches!(session.run.spec, Spec::Review(_));
    if could_be_kept && (signal.is_some() || (output::stderr_is_terminal() && !is_review)) {
        output::eprint(
            "This run was not saved. To save runs, run `brainstorm history on`, or add --save.",
        );
    }
    if let Some(saving) = &session.saving
        && let Some(why) = &saving.failure
    {
        output::eprint(&format!("warning: {why}"));
    }
    if session.is_done && session.is_saved() && app::can_retry(&session.run) {
        let id = &session.run.id;
        output::eprint(&format!("Some turns failed. `brainstorm resume {id}` asks them again."));
    }

    print(app, session, format, presentation.raw)?;
    Ok(signal.unwrap_or_else(|| exit_code(session)).into())
}

/// Prints a run's report on stdout in `format`, or fails if the run has no such format.
///
/// Without a format, a terminal gets a rendered view and anything else gets Markdown. `with_raw`
/// adds to that view the answers that a review's findings were read from.
pub fn print(
    app: &App,
    session: &Session,
    format: Option<RunFormat>,
    with_raw: bool,
) -> anyhow::Result<()> {
    if let Some(format) = format {
        format.check(&session.run.spec)?;
    }

    let config = &app.config;
    let review = || anyhow::Ok(results::review(session, session.flow()?));
    match format {
        None if output::stdout_is_terminal() => {
            output::print_rendered(&terminal::markdown(session, with_raw), config)?
        }
        None | Some(RunFormat::Markdown) => {
            output::print_markdown(&session.full_text(report::Format::Markdown), config)?
        }
        Some(RunFormat::Json) => output::print_json(&session.full_text(report::Format::Json))?,
        Some(RunFormat::Html) => output::print_html(&html::page(session))?,
        Some(RunFormat::Sarif) => output::print_json(&format!("{:#}", sarif::log(&review()?)))?,
        Some(RunFormat::Codequality) => {
            output::print_json(&format!("{:#}", code_quality::issues(&review()?)))?
        }
        Some(RunFormat::Patch) => super::review::print_patch(&review()?, config)?,
        Some(RunFormat::Adr) => {
            output::print_markdown(&session.full_text(report::Format::Adr), config)?
        }
    }
    Ok(())
}

/// Returns the exit code for a run.
///
/// A review or a consensus gives 0 for approval, 1 for an objection and 2 if it is inconclusive.
/// Any other run gives 0, unless nobody answered: then `ask` gives 2 and the rest give 1. An
/// unfinished run always gives 2.
fn exit_code(session: &Session) -> u8 {
    if matches!(session.status(), Status::Stopped | Status::Running) {
        return EXIT_ERROR;
    }
    match &session.outcome {
        Outcome::Review(review) => match results::review(session, review).verdict {
            Verdict::Approve | Verdict::ApproveWithWarnings => 0,
            Verdict::NeedsChanges => 1,
            Verdict::Inconclusive => EXIT_ERROR,
        },
        Outcome::Consensus(run) => match run.verdict() {
            Some(PlanVerdict::Approve) => 0,
            Some(_) => 1,
            None => EXIT_ERROR,
        },
        Outcome::Ask(ask) if ask.spec.brief.is_none() && session.is_error() => EXIT_ERROR,
        Outcome::Ask(_)
        | Outcome::Critiques(_)
        | Outcome::Debate(_)
        | Outcome::Judging(_)
        | Outcome::Listing(_) => u8::from(session.is_error()),
    }
}

//! `brainstorm audition`, which has models review the repository's past commits, to find the
//! cheapest panel that catches their faults. `app::audition` does the work.

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{bail, ensure};
use brainstorm_core::audition::{AuditionResult, CaseResult, short_id};
use brainstorm_core::model_of;
use brainstorm_project::FoundCases;
use clap::builder::BoolishValueParser;
use dialoguer::console::Term;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Map, json};

use super::present::{Presentation, RunFormat};
use super::{EXIT_ERROR, input, output, review, signals};
use crate::app::audition::{
    Audition, AuditionRequest, AuditionRunner, CaseSource, Forecast, Progress, answers, case_file,
};
use crate::app::{App, requests};
use crate::config::FailOn;
use crate::engine::{Event, Listener};
use crate::limits::AUDITION_CASES;
use crate::report::audition::{CaseList, words};
use crate::report::{self, Report, html, terminal};
use crate::setup::json_file;
use crate::text::count;

const DEFAULT_CASES: &str = "30";
/// The name under which the recommended panel is offered for saving, without `--save-panel`.
const PANEL: &str = "audition";

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Show the cases, write them to a file that you can edit, and call no model
    #[arg(long, conflicts_with_all = ["dry_run", "save_panel"])]
    list: bool,
    /// How many cases to find, a third of them controls, or a file of cases
    #[arg(long, value_name = "N_OR_FILE", default_value = DEFAULT_CASES)]
    cases: String,
    /// The models to compare, as provider:model or provider [default: your panel]
    #[arg(long, short, value_delimiter = ',', value_name = "A,B")]
    models: Vec<String>,
    /// A panel from the config, in place of --models
    #[arg(long, short, value_name = "NAME")]
    panel: Option<String>,
    /// The model that decides whether a finding describes the fault [default: the first model, or the one that judged before]
    #[arg(long, value_name = "MODEL")]
    judge: Option<String>,
    /// Stop before the cost of the whole audition could exceed this many US dollars
    #[arg(long, value_name = "USD", value_parser = requests::dollars)]
    max_cost_usd: Option<f64>,
    /// Let the models read and search the project as it was at each commit [default: true]
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    deep: Option<bool>,
    /// The lowest severity that blocks [default: high]
    #[arg(long, value_enum, value_name = "SEVERITY", ignore_case = true)]
    fail_on: Option<FailOn>,
    /// Never send these files, folders or globs to the reviewers or the judge
    #[arg(long, value_name = "PATHS")]
    exclude: Vec<String>,
    /// Leave out commits with a larger diff [default: 150]
    #[arg(long, value_name = "KB")]
    max_diff_kb: Option<usize>,
    /// Show what would be sent to each model and what it would cost, without calling any
    #[arg(long, conflicts_with = "save_panel")]
    dry_run: bool,
    /// Start without asking. A script needs this
    #[arg(long, short)]
    yes: bool,
    /// Save the recommended panel in your config under this name
    #[arg(long, value_name = "NAME")]
    save_panel: Option<String>,
    /// Erase the answers that this project's auditions have cached, and do nothing else
    #[arg(long, exclusive = true)]
    forget: bool,
    /// The output format [default: formatted text on a terminal, otherwise markdown]
    #[arg(long, value_parser = RunFormat::without(&[RunFormat::Sarif, RunFormat::Codequality, RunFormat::Patch, RunFormat::Adr]))]
    format: Option<RunFormat>,
}

/// Runs `brainstorm audition`. It finds the cases, and stops there for `--list` or `--dry-run`.
/// Otherwise it confirms the cost, runs the reviews, prints the result and offers to save the
/// panel.
pub async fn run(args: Args, app: &App) -> anyhow::Result<ExitCode> {
    output::show_config_warnings(&app.registry);
    if args.forget {
        let erased = answers::forget_here(&app.config.paths)?;
        output::print(&format!("Erased {}.", count(erased, "kept answer")))?;
        return Ok(ExitCode::SUCCESS);
    }
    ensure!(
        args.format != Some(RunFormat::Html) || !(args.list || args.dry_run),
        "--format html needs a finished audition. With --list or --dry-run, choose markdown or \
         json."
    );
    ensure!(
        args.save_panel.as_ref().is_none_or(|name| !name.trim().is_empty()),
        "--save-panel needs a name."
    );

    let source = args.case_source()?;
    let request = args.request(app)?;
    let found = tokio::task::block_in_place(|| app.audition_cases(&source, &request))?;
    if args.list {
        args.print(&case_list(found, source, args.flags_to_repeat(), app), app)?;
        return Ok(ExitCode::SUCCESS);
    }

    let audition = app.plan_audition(&request, found).await?;
    let forecast = audition.forecast()?;
    if args.dry_run {
        args.print(&forecast, app)?;
        return Ok(ExitCode::SUCCESS);
    }
    let may_ask = Presentation { yes: args.yes, raw: false }.may_ask(app);
    if forecast.calls_anyone() {
        show_forecast(&forecast);
        let is_agreed = args.yes || (may_ask && output::confirm("Continue?")?);
        ensure!(is_agreed, "No model was called. --yes starts the audition without the question.");
    }

    let (result, signal) = run_with_progress(audition).await?;
    match args.format {
        Some(RunFormat::Html) => output::print_html(&html::audition_page(&result))?,
        _ => args.print(&result, app)?,
    }
    if signal.is_none() {
        offer_to_save(&result, args.save_panel.as_deref(), may_ask, app)?;
    }
    Ok(signal.unwrap_or(if result.is_error() { EXIT_ERROR } else { 0 }).into())
}

impl Args {
    /// Reads `--cases`. Digits are a number of cases to find in git history, and anything else is
    /// the path of a file of cases.
    fn case_source(&self) -> anyhow::Result<CaseSource> {
        let given = self.cases.trim();
        if !given.bytes().all(|byte| byte.is_ascii_digit()) {
            return Ok(CaseSource::File(self.cases.clone().into()));
        }
        match given.parse() {
            Ok(number @ 1..=AUDITION_CASES) => Ok(CaseSource::History(number)),
            _ => bail!("--cases takes a number from 1 to {AUDITION_CASES}, or a file."),
        }
    }

    /// Builds the audition's request from the flags, for the repository around the current folder.
    fn request(&self, app: &App) -> anyhow::Result<AuditionRequest> {
        let top = review::repository(&app.config)?;
        let exclude = input::patterns_from_top(&self.exclude, Some(&top), &app.config);
        let common = requests::CommonOptions {
            models: self.models.clone(),
            panel: self.panel.clone(),
            max_cost_usd: self.max_cost_usd,
            deep: self.deep,
            ..requests::CommonOptions::default()
        };
        Ok(AuditionRequest {
            workspace: app.workspace([top]).excluding(&exclude),
            review: requests::ReviewRequest {
                common,
                exclude,
                fail_on: self.fail_on,
                max_diff_kb: self.max_diff_kb,
                ..requests::ReviewRequest::default()
            },
            judge: self.judge.clone(),
        })
    }

    /// Returns the given flags that decide which files are sent. `--list` repeats them in the
    /// command that it suggests.
    fn flags_to_repeat(&self) -> Vec<String> {
        let mut flags = Vec::new();
        for paths in &self.exclude {
            flags.extend(["--exclude".to_owned(), paths.clone()]);
        }
        if let Some(kb) = self.max_diff_kb {
            flags.extend(["--max-diff-kb".to_owned(), kb.to_string()]);
        }
        flags
    }

    /// Prints `report` as JSON or Markdown. Without `--format`, a terminal gets it rendered.
    fn print(&self, report: &dyn Report, app: &App) -> anyhow::Result<()> {
        match self.format {
            Some(RunFormat::Json) => {
                output::print_report(report, report::Format::Json, &app.config)
            }
            Some(_) => Ok(output::print_markdown(
                &report.full_text(report::Format::Markdown),
                &app.config,
            )?),
            None => output::print_report(report, report::Format::Markdown, &app.config),
        }
    }
}

/// Makes the report for `--list`. Cases found in git history are also written to a file that the
/// user can edit, and a failure to write it becomes a note in the report.
fn case_list(
    FoundCases { cases, mut notes }: FoundCases,
    source: CaseSource,
    flags: Vec<String>,
    app: &App,
) -> CaseList {
    let file = match source {
        CaseSource::File(path) => Ok(path),
        CaseSource::History(_) => case_file::write(&app.config.paths, &cases),
    };
    if let Err(error) = &file {
        notes.push(format!("{error:#}. `--list --format json` prints such a file."));
    }
    CaseList { cases, file: file.ok(), notes, flags }
}

/// Prints what the audition will send and cost on stderr, rendered if that is a terminal.
fn show_forecast(forecast: &Forecast) {
    let markdown = forecast.full_text(report::Format::Markdown);
    if output::stderr_is_terminal() {
        let (_, columns) = Term::stderr().size();
        output::eprint(&terminal::render(&markdown, columns.into(), false));
    } else {
        output::eprint(&markdown);
    }
}

/// Runs the audition with a progress bar, and a line on stderr for each finished case.
///
/// Returns the result and, if a signal stopped the audition early, that signal's exit code.
async fn run_with_progress(audition: Audition<'_>) -> anyhow::Result<(AuditionResult, Option<u8>)> {
    let style =
        ProgressStyle::with_template("  {spinner} {elapsed} so far, {pos} of {len} cases{msg}")?;
    // The bar draws nothing unless stderr is a terminal.
    let bar = ProgressBar::no_length().with_style(style);
    let replay = AuditionRunner::new(audition, call_counter(bar.clone()));
    let on_progress = |progress: Progress| match progress {
        Progress::Began(cases) => {
            bar.set_length(cases as u64);
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Progress::CaseDone(case) => {
            bar.inc(1);
            let total = bar.length().unwrap_or(0);
            let line = format!("{} of {total}: {}", bar.position(), describe_outcomes(case));
            bar.suspend(|| output::eprint(&line));
        }
    };

    let signal = tokio::select! {
        biased;
        code = signals::next_signal()? => Ok(Some(code)),
        ended = replay.run(on_progress) => ended.map(|()| None),
    };
    tokio::spawn(signals::exit_at_next_signal());
    bar.finish_and_clear();

    let signal = signal?;
    Ok((replay.result(signal.is_some()), signal))
}

/// Returns a listener that shows the number of finished calls in `bar`, and prints warnings.
fn call_counter(bar: ProgressBar) -> Listener {
    let finished = AtomicUsize::new(0);
    Arc::new(move |event: Event| match event {
        Event::Warning(warning) => bar.suspend(|| output::eprint(&format!("warning: {warning}"))),
        Event::Finished(..) => {
            let calls = 1 + finished.fetch_add(1, Ordering::Relaxed);
            bar.set_message(format!(", {}", count(calls, "call")));
        }
        _ => {}
    })
}

/// Describes a finished case in one line: its kind, its commit and how each model did.
fn describe_outcomes(CaseResult { case, results }: &CaseResult) -> String {
    let outcomes: Vec<_> = results
        .iter()
        .map(|attempt| format!("{} {}", attempt.model, words::outcome(attempt.outcome)))
        .collect();
    let kind = if case.fix.is_some() { "fault" } else { "control" };
    format!("{kind} {}, {}", short_id(&case.commit), outcomes.join(", "))
}

/// Saves the recommended panel, if there is one, in the user's config.
///
/// With a `name` from `--save-panel`, it is saved without a question. Otherwise the user is asked,
/// if `may_ask`, and without a yes is only told how to use the panel.
fn offer_to_save(
    result: &AuditionResult,
    name: Option<&str>,
    may_ask: bool,
    app: &App,
) -> anyhow::Result<()> {
    let Some(recommended) = &result.recommended else {
        if name.is_some() {
            output::eprint("warning: No panel is recommended, so none was saved.");
        }
        return Ok(());
    };
    let models = Vec::from_iter(recommended.models.iter().map(|id| model_of(id)));

    let wanted = name.unwrap_or(PANEL).trim();
    // Panels are found in any letter case, so a second spelling would never be used.
    let panels = &app.registry.choices.panels;
    let existing = panels.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
    let panel = existing.map_or(wanted, |(name, _)| name);

    if name.is_none() {
        let question = match existing {
            Some((_, old)) if *old == models => return Ok(()),
            Some((_, old)) => {
                format!("Save it as the panel `{panel}`, in place of {}?", old.join(", "))
            }
            None => format!("Save it as the panel `{panel}`?"),
        };
        if !(may_ask && output::confirm(&question)?) {
            output::eprint(&format!(
                "To use that panel, give --models {}. `audition --save-panel NAME` saves it.",
                models.join(",")
            ));
            return Ok(());
        }
    }

    let changes = Map::from_iter([("panels".to_owned(), json!({panel: models}))]);
    json_file::set_in_config(&app.config, changes)?;
    let quoted = shlex::try_quote(panel).unwrap_or(panel.into());
    output::eprint(&format!(
        "Saved in {}. Use it with `brainstorm review --panel {quoted}`, or name it in `defaults.panel`.",
        app.config.paths.config_file.display()
    ));
    Ok(())
}

//! `brainstorm audition`.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{bail, ensure};
use brainstorm_core::audition::{AuditionResult, CaseResult, short_id};
use brainstorm_core::model_of;
use brainstorm_project::FoundCases;
use clap::builder::BoolishValueParser;
use dialoguer::console::Term;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::present::{Format, Presentation};
use super::{ERROR, input, output, review, signals};
use crate::app::audition::{CaseSource, Forecast, Progress, Replay, Request, answers, case_file};
use crate::app::{App, requests};
use crate::config::FailOn;
use crate::engine::Event;
use crate::limits::AUDITION_CASES;
use crate::report::audition::{CaseList, words};
use crate::report::{self, Report, html, terminal};
use crate::setup::json_file;
use crate::text::count;

const DEFAULT_CASES: &str = "30";
/// The name under which a terminal offers to save the recommended panel.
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
    /// Who decides whether a finding describes the fault [default: the first model, or the one that judged before]
    #[arg(long, value_name = "MODEL")]
    judge: Option<String>,
    /// Start no call that could take the cost of the whole audition past this
    #[arg(long, value_name = "USD", value_parser = requests::dollars)]
    max_cost_usd: Option<f64>,
    /// Let the models read and search the project as it was at each commit [default: true]
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    deep: Option<bool>,
    /// The least severity that blocks [default: high]
    #[arg(long, value_enum, value_name = "SEVERITY", ignore_case = true)]
    fail_on: Option<FailOn>,
    /// Keep these from the reviewers and the judge
    #[arg(long, value_name = "PATHS")]
    exclude: Vec<String>,
    /// Leave out commits with a larger diff [default: 150]
    #[arg(long, value_name = "KB")]
    max_diff_kb: Option<usize>,
    /// Call nobody, and say what would go to whom and what it would cost
    #[arg(long, conflicts_with = "save_panel")]
    dry_run: bool,
    /// Start without asking. A script needs this
    #[arg(long, short)]
    yes: bool,
    /// Save the recommended panel in your config under this name
    #[arg(long, value_name = "NAME")]
    save_panel: Option<String>,
    /// Erase the answers that this project's auditions have kept, and do nothing else
    #[arg(long, exclusive = true)]
    forget: bool,
    /// [default: rendered on a terminal, and else markdown]
    #[arg(long, value_parser = Format::without(&[Format::Sarif, Format::Codequality, Format::Patch, Format::Adr]))]
    format: Option<Format>,
}

pub async fn run(args: Args, app: &App) -> anyhow::Result<ExitCode> {
    output::warn(&app.registry);
    if args.forget {
        let erased = answers::forget_here(&app.config.paths)?;
        output::print(&format!("Erased {}.", count(erased, "kept answer")))?;
        return Ok(ExitCode::SUCCESS);
    }
    ensure!(
        args.format != Some(Format::Html) || !(args.list || args.dry_run),
        "Only a finished audition has a page. With --list or --dry-run, choose markdown or json."
    );
    ensure!(
        args.save_panel.as_ref().is_none_or(|it| !it.trim().is_empty()),
        "--save-panel needs a name."
    );
    let (source, request) = (args.case_source()?, args.request(app)?);
    let found = tokio::task::block_in_place(|| app.audition_cases(&source, &request))?;
    if args.list {
        args.print(&list(found, source, args.flags_to_repeat(), app), app)?;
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
        announce(&forecast);
        let is_agreed = args.yes || may_ask && output::confirm("Go on?")?;
        ensure!(is_agreed, "Nobody was called. --yes starts the audition without the question.");
    }

    let (result, signal) = replay(audition).await?;
    match args.format {
        Some(Format::Html) => output::print_html(&html::of_audition(&result))?,
        _ => args.print(&result, app)?,
    }
    if signal.is_none() {
        offer_to_save(&result, args.save_panel.as_deref(), may_ask, app)?;
    }
    Ok(signal.unwrap_or(if result.is_error() { ERROR } else { 0 }).into())
}

impl Args {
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

    fn request(&self, app: &App) -> anyhow::Result<Request> {
        let top = review::repository(&app.config)?;
        let exclude = input::patterns_from_top(&self.exclude, Some(&top), &app.config);
        let common = requests::Common {
            models: self.models.clone(),
            panel: self.panel.clone(),
            max_cost_usd: self.max_cost_usd,
            deep: self.deep,
            ..requests::Common::default()
        };
        Ok(Request {
            workspace: app.workspace([top]).excluding(&exclude),
            review: requests::Review {
                common,
                exclude,
                fail_on: self.fail_on,
                max_diff_kb: self.max_diff_kb,
                ..requests::Review::default()
            },
            judge: self.judge.clone(),
        })
    }

    /// The flags that decide which files are sent.
    fn flags_to_repeat(&self) -> Vec<String> {
        let exclude = self.exclude.iter().map(|paths| ("--exclude", paths.clone()));
        let limit = self.max_diff_kb.map(|kb| ("--max-diff-kb", kb.to_string()));
        exclude.chain(limit).flat_map(|(flag, value)| [flag.to_owned(), value]).collect()
    }

    fn print(&self, report: &dyn Report, app: &App) -> anyhow::Result<()> {
        match self.format {
            Some(Format::Json) => output::report(report, report::Format::Json, &app.config),
            Some(_) => {
                Ok(output::print_markdown(&report.whole(report::Format::Markdown), &app.config)?)
            }
            None => output::report(report, report::Format::Markdown, &app.config),
        }
    }
}

fn list(
    FoundCases { cases, mut notes }: FoundCases,
    source: CaseSource,
    flags: Vec<String>,
    app: &App,
) -> CaseList {
    let file = match source {
        CaseSource::File(path) => Ok(path),
        CaseSource::History(_) => case_file::write(&app.config.paths, &cases),
    };
    let file = file.inspect_err(|error| {
        notes.push(format!("{error:#}. `--list --format json` prints such a file."))
    });
    CaseList { cases, file: file.ok(), notes, flags }
}

fn announce(forecast: &Forecast) {
    let markdown = forecast.whole(report::Format::Markdown);
    output::tell(&match output::is_watched() {
        true => terminal::render(&markdown, Term::stderr().size().1.into(), false),
        false => markdown,
    });
}

/// Runs it with a line of progress for each case. A signal ends it, and its exit code comes back too.
async fn replay(
    audition: crate::app::audition::Audition<'_>,
) -> anyhow::Result<(AuditionResult, Option<u8>)> {
    let style =
        ProgressStyle::with_template("  {spinner} {elapsed} so far, {pos} of {len} cases{msg}")?;
    // It draws nothing unless stderr is a terminal.
    let bar = ProgressBar::no_length().with_style(style);
    let (listening, answered) = (bar.clone(), std::sync::atomic::AtomicUsize::new(0));
    let listener = Arc::new(move |event: Event| match event {
        Event::Warning(warning) => {
            listening.suspend(|| output::tell(&format!("warning: {warning}")))
        }
        Event::Finished(..) => {
            let calls = 1 + answered.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            listening.set_message(format!(", {}", count(calls, "call")));
        }
        _ => {}
    });
    let replay = Replay::new(audition, listener);
    let report = |progress: Progress| match progress {
        Progress::Began(cases) => {
            bar.set_length(cases as u64);
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Progress::CaseDone(case) => {
            bar.inc(1);
            let line =
                format!("{} of {}: {}", bar.position(), bar.length().unwrap_or(0), outcomes(case));
            bar.suspend(|| output::tell(&line));
        }
    };
    let signal = tokio::select! {
        biased;
        code = signals::stop()? => Ok(Some(code)),
        ended = replay.run(report) => ended.map(|()| None),
    };
    tokio::spawn(signals::exit_at_next());
    bar.finish_and_clear();
    let signal = signal?;
    Ok((replay.result(signal.is_some()), signal))
}

fn outcomes(CaseResult { case, results }: &CaseResult) -> String {
    let each = results.iter().map(|it| format!("{} {}", it.model, words::outcome(it.outcome)));
    let kind = if case.fix.is_some() { "fault" } else { "control" };
    format!("{kind} {}, {}", short_id(&case.commit), Vec::from_iter(each).join(", "))
}

/// `name` is that of `--save-panel`, with which nothing is asked.
fn offer_to_save(
    result: &AuditionResult,
    name: Option<&str>,
    may_ask: bool,
    app: &App,
) -> anyhow::Result<()> {
    let Some(recommended) = &result.recommended else {
        if name.is_some() {
            output::tell("warning: No panel is recommended, so none was saved.");
        }
        return Ok(());
    };
    let models = Vec::from_iter(recommended.models.iter().map(|id| model_of(id)));
    let wanted = name.unwrap_or(PANEL).trim();
    // Panels are found in any letter case, so a second spelling would never be used.
    let existing =
        app.registry.choices.panels.iter().find(|(it, _)| it.eq_ignore_ascii_case(wanted));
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
            output::tell(&format!(
                "To use that panel, give --models {}. `audition --save-panel NAME` saves it.",
                models.join(",")
            ));
            return Ok(());
        }
    }
    json_file::set_in_config(
        &app.config,
        [("panels".to_owned(), json!({panel: models}))].into_iter().collect(),
    )?;
    let quoted = shlex::try_quote(panel).unwrap_or(panel.into());
    output::tell(&format!(
        "Saved in {}. Use it with `brainstorm review --panel {quoted}`, or name it in `defaults.panel`.",
        app.config.paths.config_file.display()
    ));
    Ok(())
}

//! The commands that work on saved runs: `brainstorm history`, `show`, `resume` and `usage`.

use std::process::ExitCode;

use anyhow::ensure;
use brainstorm_core::flow::review::Dismissal;
use brainstorm_project::Revisions;
use clap::{ArgGroup, Args, Subcommand};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde_json::Map;

use super::present::{self, EndedRun, Presentation, RunFormat};
use super::{live, output};
use crate::app::audition::answers;
use crate::app::{self, App, requests};
use crate::dismissals;
use crate::report::{HistoryReport, SpendingReport};
use crate::setup::json_file;
use crate::store::{self, Forget, HistoryScope};
use crate::text::count;

#[derive(Subcommand)]
pub enum Command {
    /// List or search this project's saved runs, or turn saving on or off
    History(HistoryArgs),
    /// Print a saved run in any format, without calling a model
    Show(SavedRunArgs),
    /// Finish a saved run that was stopped or had failed turns, without paying twice
    Resume {
        #[command(flatten)]
        run: SavedRunArgs,
        /// A new cap for the whole run, with what it has cost so far [default: the run's own]
        #[arg(long, value_name = "USD", value_parser = requests::dollars)]
        max_cost_usd: Option<f64>,
    },
    /// Show what has been spent, by month, model and project
    Usage {
        /// Such as 2026-03 [default: this month, in UTC]
        #[arg(long, value_parser = parse_month)]
        month: Option<String>,
        #[arg(long, value_enum, default_value_t)]
        format: output::Format,
    },
}

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
pub struct HistoryArgs {
    #[command(subcommand)]
    action: Option<Action>,
    /// Words that the question or an answer holds
    words: Vec<String>,
    /// Look in every project
    #[arg(long, short)]
    all: bool,
    /// The most runs to list
    #[arg(long, short = 'n', default_value_t = 20)]
    limit: u32,
    #[arg(long, value_enum, default_value_t)]
    format: output::Format,
}

#[derive(Subcommand)]
enum Action {
    /// Save every run from now on
    On,
    /// Save no run, even one that asks with `save`
    Off,
    /// Erase runs for good. What they cost stays on record
    #[command(group(ArgGroup::new("which").required(true)))]
    Forget {
        /// A run's id, its first characters, or `last`
        #[arg(group = "which")]
        ids: Vec<String>,
        /// In every project: an age such as 30d, 2w or 6mo, or a date
        #[arg(long, visible_alias = "before", value_name = "AGE", group = "which", value_parser = parse_cutoff)]
        older_than: Option<Timestamp>,
        /// Every run of every project
        #[arg(long, group = "which")]
        all: bool,
    },
}

#[derive(Args)]
pub struct SavedRunArgs {
    /// A run's id, its first characters, or `last`
    #[arg(default_value = "last")]
    id: String,
    /// The output format [default: formatted text on a terminal, otherwise markdown]
    #[arg(long, value_enum)]
    format: Option<RunFormat>,
    /// For a review on a terminal, also show each reviewer's raw answer
    #[arg(long)]
    raw: bool,
}

/// Runs one of the commands on saved runs. Only `resume` can succeed with a nonzero exit code.
pub async fn run(command: Command, app: &App) -> anyhow::Result<ExitCode> {
    match command {
        Command::History(HistoryArgs { action: Some(action), .. }) => match action {
            Action::On => set_history(true, app)?,
            Action::Off => set_history(false, app)?,
            Action::Forget { ids, older_than, all } => {
                let before = older_than.or(all.then(Timestamp::now));
                forget(ids, before, app).await?;
            }
        },
        Command::History(args) => {
            output::print_report(&list(&args, app).await?, args.format, &app.config)?
        }
        Command::Show(SavedRunArgs { id, format, raw }) => {
            present::print(app, &*app.runs.named(&id).await?, format, raw)?
        }
        Command::Resume { run, max_cost_usd } => return resume(run, max_cost_usd, app).await,
        Command::Usage { month, format } => {
            output::print_report(&spending_report(month, app).await?, format, &app.config)?
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Runs `brainstorm resume`: asks a saved run's missing or failed turns, prints its report, and
/// returns its exit code. A run with nothing left to ask is only printed.
async fn resume(
    SavedRunArgs { id, format, raw }: SavedRunArgs,
    max_cost_usd: Option<f64>,
    app: &App,
) -> anyhow::Result<ExitCode> {
    output::show_config_warnings(&app.registry);
    let saved = app.runs.named(&id).await?;
    if let Some(format) = format {
        format.check(&saved.run.spec)?;
    }

    let presentation = Presentation { raw, yes: true };
    if saved.is_done && !app::can_retry(&saved.run) {
        output::eprint("That run is finished, and has no failed turns that can be retried here.");
        let ended = EndedRun { session: saved, signal: None };
        return present::finish(app, &ended, format, &presentation);
    }

    let listener = live::listener();
    let resumed = app.resume(&saved.run, max_cost_usd, &listener);
    let ended = present::until_signal(app, &saved.run.id, resumed).await?;
    present::finish(app, &ended, format, &presentation)
}

/// Finds the newest saved runs that match `args`, and adds advice on what to do next.
async fn list(args: &HistoryArgs, app: &App) -> anyhow::Result<HistoryReport> {
    let scope = if args.all { HistoryScope::default() } else { app.recording.scope(None) };
    // One run more than the limit is fetched, to learn whether there are older ones.
    let mut runs =
        app.store.list(&args.words.join(" "), scope, args.limit.saturating_add(1)).await?;

    let mut advice = Vec::new();
    if runs.len() > args.limit as usize {
        runs.pop();
        advice.push("There are older runs. Raise --limit to see them.");
    }
    advice.push(if !runs.is_empty() {
        "`brainstorm show ID` prints one."
    } else if args.all {
        "No saved run was found."
    } else {
        "No saved run was found in this project. --all looks in every project."
    });
    if app.registry.choices.history != Some(true) {
        advice.push(if app.keeps_reviews(&app.config.paths.cwd) {
            "Only this project's reviews are saved. `brainstorm history on` saves all runs, and \
             `off` saves none."
        } else {
            "History is off. To save runs, run `brainstorm history on`."
        });
    }
    Ok(HistoryReport { runs, advice: advice.join(" ") })
}

/// Erases saved runs, and prints how many. With `before`, it erases all runs and auditions' answers
/// that are older than that time. Otherwise it erases the runs in `ids`.
async fn forget(ids: Vec<String>, before: Option<Timestamp>, app: &App) -> anyhow::Result<()> {
    let scope = app.recording.scope_of("last", None, &Revisions::Working);
    let which = before.map_or(Forget::Named(ids, scope), Forget::Before);
    let erased_runs = app.store.forget(which).await?;
    let erased_answers = match before {
        Some(time) => answers::forget_before(&app.config.paths, time)?,
        None => 0,
    };

    let more = match erased_answers {
        0 => String::new(),
        answers => format!(", and {} of auditions", count(answers, "kept answer")),
    };
    Ok(output::print(&format!("Erased {}{more}.", count(erased_runs, "run")))?)
}

/// Turns history on or off in the user's config, and warns if `BRAINSTORM_HISTORY` overrides that.
fn set_history(on: bool, app: &App) -> anyhow::Result<()> {
    json_file::set_in_config(&app.config, Map::from_iter([("history".to_owned(), on.into())]))?;
    if on {
        let path = app.store.path().display();
        output::print(&format!(
            "History is on. Questions, files and answers are saved in {path}. If an editor or a \
             server is running brainstorm, restart it."
        ))?;
    } else {
        output::print(
            "History is off. If an editor or a server is running brainstorm, restart it. \
             `brainstorm history forget --all` erases what is saved.",
        )?;
    }

    if app.config.settings.history == Some(!on) {
        output::eprint("warning: BRAINSTORM_HISTORY overrides this setting until you unset it.");
    }
    Ok(())
}

/// Builds the report of `brainstorm usage` for `month`, which defaults to the current one.
async fn spending_report(month: Option<String>, app: &App) -> anyhow::Result<SpendingReport> {
    let month = month.unwrap_or_else(store::this_month);
    let sums_by = |column| app.store.spending(column, Some(month.clone()));
    let mut months = app.store.spending("month", None).await?;
    months.sort_by(|a, b| b.name.cmp(&a.name));

    let advice = "Only saved runs and named tokens' calls are counted. `brainstorm history on` or `monthlyBudgetUsd` counts every call.";
    let dismissals = project_dismissals(app).unwrap_or_default();
    Ok(SpendingReport {
        budget_usd: app.registry.choices.monthly_budget_usd,
        models: sums_by("model").await?,
        projects: sums_by("project").await?,
        callers: sums_by("caller").await?,
        reviewers: app.reviewers(month.clone(), &dismissals).await?,
        advice: if app.recording.records_spending(false) { String::new() } else { advice.into() },
        months,
        month,
    })
}

/// Reads the current repository's dismissals, which may be newer than its last saved review.
/// Returns None outside a repository, or if they can't be read.
fn project_dismissals(app: &App) -> Option<Vec<Dismissal>> {
    let top = super::review::repository(&app.config).ok()?;
    dismissals::on_disk(&top, &mut Vec::new()).ok()
}

/// Parses the value of `--month`, and returns it as `YYYY-MM`.
fn parse_month(text: &str) -> Result<String, &'static str> {
    let first = Date::strptime("%Y-%m-%d", format!("{text}-01"));
    first.map(|day| day.strftime("%Y-%m").to_string()).map_err(|_| "give a month such as 2026-03")
}

/// Parses the value of `--older-than` into a point in time. It is a date, meaning the start of that
/// day in UTC, or an age such as `2w`, counted back from now. A bare number is days.
fn parse_cutoff(text: &str) -> anyhow::Result<Timestamp> {
    if let Ok(day) = text.parse::<Date>() {
        return Ok(day.to_zoned_datetime(TimeZone::UTC)?.timestamp());
    }

    ensure!(!text.ends_with(['m', 'M']), "`m` could be minutes or months. Write `min` or `mo`");
    let is_days = text.parse::<u32>().is_ok();
    let age = if is_days { format!("{text}d").parse::<Span>() } else { text.parse() };
    let Some(age) = age.ok().filter(|age| !age.is_negative()) else {
        anyhow::bail!("give an age such as 30d, 2w or 6mo, or a date such as 2026-03-01");
    };
    Ok(Timestamp::now().to_zoned_datetime(TimeZone::UTC).checked_sub(age)?.timestamp())
}

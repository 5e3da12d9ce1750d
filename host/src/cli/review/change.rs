//! `brainstorm review`, which has a panel review a change from git, stdin or a pull request.

use std::path::PathBuf;
use std::process::ExitCode;

use brainstorm_core::flow::review::EarlierReview;
use tokio_util::sync::CancellationToken;

use super::{kept, pull_request};
use crate::app::pull_request::{PullRequestOptions, PullRequestOutcome};
use crate::app::review::{PathPatterns, RequestedChange, ReviewInputs};
use crate::app::{App, requests};
use crate::cli::present::{self, EndedRun, Presentation, RunFormat};
use crate::cli::{input, output};
use crate::config::Config;
use crate::report::sarif;
use crate::results::{self, ReviewOrigin};
use crate::text::given;
use brainstorm_project::{NothingToReview, Revisions, repository_of};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Revisions such as main...HEAD, one commit as HEAD^!, or `-` for a diff on stdin [default: what is uncommitted, or else the branch]
    range: Option<String>,
    /// Review what `git commit` would record
    #[arg(long, alias = "cached", conflicts_with = "range")]
    staged: bool,
    /// Review this pull request on GitHub, GitLab, Gitea or Forgejo, from the local clone
    #[arg(long, alias = "mr", value_name = "N", conflicts_with_all = ["range", "staged", "base"])]
    pr: Option<u64>,
    /// Post the review to the pull request, with a summary and a commit status, and answer replies and commands
    #[arg(long, requires = "pr")]
    post: bool,
    /// Set no commit status
    #[arg(long, requires = "post")]
    no_status: bool,
    #[command(flatten)]
    request: requests::ReviewRequest,
    /// Also write the result as JSON, for --since and for `reply` and `fix`
    #[arg(long, short, value_name = "FILE")]
    output: Option<String>,
    /// Exit with 0 if there is nothing to review
    #[arg(long)]
    allow_empty: bool,
    /// Exit with 0 if providers are down and no finding blocks. Without --pr, a missing key counts as down
    #[arg(long)]
    allow_unavailable: bool,
    /// The output format [default: formatted text on a terminal, otherwise markdown]
    #[arg(long, value_parser = RunFormat::without(&[RunFormat::Adr]))]
    format: Option<RunFormat>,
    #[command(flatten)]
    presentation: Presentation,
}

/// Runs `brainstorm review`: gathers the change, has it reviewed and prints the report. The exit
/// code is 0 to approve, 1 if it needs changes, and 2 if the review is inconclusive.
pub async fn run(mut args: Args, app: &App) -> anyhow::Result<ExitCode> {
    output::show_config_warnings(&app.registry);
    let (request, material, notes) = match gather(&mut args, app).await {
        Ok(gathered) => gathered,
        Err(error) => return without_review(error, &args),
    };
    if let Some(number) = args.pr {
        return review_pull_request(number, request, material, &args, app).await;
    }

    let plan = match app.plan_review(request, material).await {
        Ok(plan) => plan.with_notes(notes),
        Err(error) => return without_review(error, &args),
    };
    match present::start(app, plan, args.format, &args.presentation).await? {
        Some(ended) => finish(ended, &args, app).await,
        None => Ok(ExitCode::SUCCESS),
    }
}

/// Runs `brainstorm review --pr`: hands pull request `number` to the app's workflow, which reviews
/// it and may post to it, and then prints the report and returns the exit code.
async fn review_pull_request(
    number: u64,
    request: requests::ReviewRequest,
    material: ReviewInputs,
    args: &Args,
    app: &App,
) -> anyhow::Result<ExitCode> {
    let terminal = pull_request::Terminal {
        app,
        format: args.format,
        presentation: &args.presentation,
        signal: None.into(),
    };
    let ending = async {
        let order = PullRequestOptions {
            number,
            request,
            workspace: material.workspace?,
            files: material.files,
            earlier: material.earlier,
            typed: material.typed_patterns,
            posts: args.post,
            sets_status: !args.no_status,
            allows_empty: args.allow_empty,
        };
        app.review_pull_request(order, &terminal).await
    };

    match ending.await {
        Err(error) => without_review(error, args),
        Ok(PullRequestOutcome::DryRun) => Ok(ExitCode::SUCCESS),
        Ok(PullRequestOutcome::Ignored(stage)) => {
            print_empty_report(false, "No new command or reply asked for a review.", args)?;
            Ok(pull_request::finish_ignored(stage))
        }
        Ok(PullRequestOutcome::Reviewed { session, posted }) => {
            let result = results::review(&session, session.flow()?);
            let ended = EndedRun { session, signal: terminal.signal.get() };
            let code = finish(ended, args, app).await;
            if let Some(posted) = posted {
                pull_request::report_posting(posted, &result, app);
            }
            code
        }
    }
}

/// Writes the review to `--output`, or else offers to save it, then prints it and returns the exit
/// code. A failure to write is returned only after the report is printed, so that it isn't lost.
async fn finish(mut ended: EndedRun, args: &Args, app: &App) -> anyhow::Result<ExitCode> {
    let written = match &args.output {
        Some(file) => kept::write(file, &ended.session),
        None => kept::offer_to_keep(app, &mut ended.session, &args.presentation).await,
    };

    let mut code = present::finish(app, &ended, args.format, &args.presentation)?;
    if args.allow_unavailable && results::review(&ended.session, ended.session.flow()?).outage {
        output::eprint(
            "warning: Providers are down or have no key, so --allow-unavailable lets this change \
             pass without a complete review.",
        );
        code = ExitCode::SUCCESS;
    }
    written.map(|()| code)
}

/// Prints a report with no findings if the format is SARIF or Code Quality, since a CI step that
/// uploads those fails on an empty file. `why` says why there was no review.
fn print_empty_report(is_error: bool, why: &str, args: &Args) -> std::io::Result<()> {
    match args.format {
        Some(RunFormat::Sarif) => {
            output::print_json(&format!("{:#}", sarif::without_review(is_error, why)))
        }
        Some(RunFormat::Codequality) => output::print("[]"),
        _ => Ok(()),
    }
}

/// Ends the command when `error` has prevented the review. It prints an empty report where the
/// format needs one, and returns the error, unless that is an empty change and `--allow-empty` is
/// given.
fn without_review(error: anyhow::Error, args: &Args) -> anyhow::Result<ExitCode> {
    let is_error = !(args.allow_empty && error.is::<NothingToReview>());
    print_empty_report(is_error, &format!("{error:#}"), args)?;
    if is_error {
        return Err(error);
    }
    output::eprint(&error.to_string());
    if let Some(file) = &args.output {
        output::eprint(&format!("warning: There was no review, so {file} was not written."));
    }
    Ok(ExitCode::SUCCESS)
}

/// Takes the request out of `args`, and gathers the review's input: what to review, the named files
/// and the earlier review of `--since`. It also checks that `--output` can be written.
///
/// Returns the request, that input, and notes for the report.
async fn gather(
    args: &mut Args,
    app: &App,
) -> anyhow::Result<(requests::ReviewRequest, ReviewInputs, Vec<String>)> {
    let config = &app.config;
    let mut request = std::mem::take(&mut args.request);
    let mut notes = Vec::new();
    let top = repository(config);
    let workspace = app.workspace(top.as_ref().ok().cloned());
    let subject = match args.range.as_deref() {
        Some("-") => RequestedChange::Diff(input::read_stdin()?),
        range => {
            notes.extend(input::warn_of_unread_stdin("`-`"));
            RequestedChange::Git(
                range.map(Revisions::from).or(args.staged.then_some(Revisions::Staged)),
            )
        }
    };

    // Suggested commands repeat the patterns as typed, but the review needs them from the top
    // folder.
    let typed = PathPatterns { paths: request.paths.clone(), exclude: request.exclude.clone() };
    request.paths = input::patterns_from_top(&typed.paths, top.as_deref().ok(), config);
    request.exclude = input::patterns_from_top(&typed.exclude, top.as_deref().ok(), config);

    let since = given(&request.since);
    let earlier = match since {
        Some(name) if kept::is_file(name) => {
            Some(kept::read(name, "--since", EarlierReview::from_json)?)
        }
        Some(name) => {
            Some(app.stored_review(name, None, subject.revisions()).await?.result.into_earlier())
        }
        None => None,
    };
    if let Some(file) = &args.output {
        kept::check_writable(file)?;
    }
    let origin =
        ReviewOrigin::Terminal { output: args.output.clone(), since: since.map(String::from) };

    let workspace = workspace.excluding(&request.exclude);
    let files = workspace.for_typed_paths().read(&input::patterns(&request.common.files))?;
    // A diff on stdin needs no repository, though the current folder's rules still apply to it.
    let is_given = matches!(subject, RequestedChange::Diff(_));
    let workspace = if is_given { Ok(workspace) } else { top.map(|_| workspace) };
    let material = ReviewInputs {
        subject,
        workspace,
        files,
        earlier,
        dismissals: Vec::new(),
        issues: None,
        allows_unavailable: args.allow_unavailable,
        limit_name: "--max-diff-kb",
        typed_patterns: Some(typed),
        pull_request: None,
        origin,
        is_replay: false,
    };
    Ok((request, material, notes))
}

/// Returns the top folder of the git repository around the current folder, or fails outside one.
/// As in git, a command means the whole repository from any of its folders.
pub fn repository(config: &Config) -> anyhow::Result<PathBuf> {
    repository_of(&config.paths.cwd, &CancellationToken::new())
}

//! `brainstorm review`.

use std::path::PathBuf;
use std::process::ExitCode;

use brainstorm_core::flow::review::Earlier;
use tokio_util::sync::CancellationToken;

use super::{kept, pull_request};
use crate::app::pull_request::{Ending, Order};
use crate::app::review::{Material, Patterns, Subject};
use crate::app::{App, requests};
use crate::cli::present::{self, Ended, Format, Presentation};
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
    /// Post the review to it, with a summary and a commit status, and answer replies and commands
    #[arg(long, requires = "pr")]
    post: bool,
    /// Set no commit status
    #[arg(long, requires = "post")]
    no_status: bool,
    #[command(flatten)]
    request: requests::Review,
    /// Also write the result as JSON, for --since and for `reply` and `fix`
    #[arg(long, short, value_name = "FILE")]
    output: Option<String>,
    /// Exit with 0 if there is nothing to review
    #[arg(long)]
    allow_empty: bool,
    /// Exit with 0 if providers are down or, without --pr, have no key, and nothing that was found blocks
    #[arg(long)]
    allow_unavailable: bool,
    /// [default: rendered on a terminal, and else markdown]
    #[arg(long, value_parser = Format::without(&[Format::Adr]))]
    format: Option<Format>,
    #[command(flatten)]
    presentation: Presentation,
}

pub async fn run(mut args: Args, app: &App) -> anyhow::Result<ExitCode> {
    output::warn(&app.registry);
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

async fn review_pull_request(
    number: u64,
    request: requests::Review,
    material: Material,
    args: &Args,
    app: &App,
) -> anyhow::Result<ExitCode> {
    let (format, presentation) = (args.format, &args.presentation);
    let terminal = pull_request::Terminal { app, format, presentation, signal: None.into() };
    let ending = async {
        let order = Order {
            number,
            request,
            workspace: material.workspace?,
            files: material.files,
            earlier: material.earlier,
            typed: material.typed,
            posts: args.post,
            sets_status: !args.no_status,
            allows_empty: args.allow_empty,
        };
        app.review_pull_request(order, &terminal).await
    };
    match ending.await {
        Err(error) => without_review(error, args),
        Ok(Ending::DryRun) => Ok(ExitCode::SUCCESS),
        Ok(Ending::Ignored(stage)) => {
            print_empty_report(false, "No new command or reply asked for a review.", args)?;
            Ok(pull_request::ignored(stage))
        }
        Ok(Ending::Reviewed { session, posted }) => {
            let result = results::review(&session, session.flow()?);
            let code = finish(Ended(session, terminal.signal.get()), args, app).await;
            if let Some(posted) = posted {
                pull_request::tell_of_posting(posted, &result, app);
            }
            code
        }
    }
}

/// Keeps and prints the result, and gives the exit code.
async fn finish(mut ended: Ended, args: &Args, app: &App) -> anyhow::Result<ExitCode> {
    let written = match &args.output {
        Some(file) => kept::write(file, &ended),
        None => kept::offer_to_keep(app, &mut ended, &args.presentation).await,
    };
    let mut code = present::finish(app, &ended, args.format, &args.presentation)?;
    if args.allow_unavailable && results::review(&ended.0, ended.0.flow()?).outage {
        output::tell(
            "warning: providers are down or have no key, so this change goes through without a whole review.",
        );
        code = ExitCode::SUCCESS;
    }
    written.map(|()| code)
}

/// An upload step fails on an empty file, so the formats for those are written all the same.
fn print_empty_report(is_error: bool, why: &str, args: &Args) -> std::io::Result<()> {
    match args.format {
        Some(Format::Sarif) => {
            output::print_json(&format!("{:#}", sarif::without_review(is_error, why)))
        }
        Some(Format::Codequality) => output::print("[]"),
        _ => Ok(()),
    }
}

fn without_review(error: anyhow::Error, args: &Args) -> anyhow::Result<ExitCode> {
    let is_error = !(args.allow_empty && error.is::<NothingToReview>());
    print_empty_report(is_error, &format!("{error:#}"), args)?;
    if is_error {
        return Err(error);
    }
    output::tell(&error.to_string());
    if let Some(file) = &args.output {
        output::tell(&format!("warning: There was no review, so {file} was not written."));
    }
    Ok(ExitCode::SUCCESS)
}

/// The request and its material, with notes for the result.
async fn gather(
    args: &mut Args,
    app: &App,
) -> anyhow::Result<(requests::Review, Material, Vec<String>)> {
    let (config, mut request, mut notes) =
        (&app.config, std::mem::take(&mut args.request), Vec::new());
    let top = repository(config);
    let workspace = app.workspace(top.as_ref().ok().cloned());
    let subject = match args.range.as_deref() {
        Some("-") => Subject::Diff(input::read_stdin()?),
        range => {
            notes.extend(input::unread_stdin("`-`"));
            Subject::Git(range.map(Revisions::from).or(args.staged.then_some(Revisions::Staged)))
        }
    };
    let typed = Patterns { paths: request.paths.clone(), exclude: request.exclude.clone() };
    for list in [&mut request.paths, &mut request.exclude] {
        *list = input::patterns_from_top(list, top.as_deref().ok(), config);
    }
    let since = given(&request.since);
    let earlier = match since {
        Some(name) if kept::is_file(name) => Some(kept::read(name, "--since", Earlier::from_json)?),
        Some(name) => {
            Some(app.kept_review(name, None, subject.revisions()).await?.result.into_earlier())
        }
        None => None,
    };
    args.output.as_deref().map(kept::check_writable).transpose()?;
    let origin =
        ReviewOrigin::Terminal { output: args.output.clone(), since: since.map(String::from) };
    let workspace = workspace.excluding(&request.exclude);
    let files = workspace.typed().read(&input::patterns(&request.common.files))?;
    // A given diff needs no repository, though the rules of the folder that it is given in still hold.
    let is_given = matches!(subject, Subject::Diff(_));
    let workspace = if is_given { Ok(workspace) } else { top.map(|_| workspace) };
    let material = Material {
        subject,
        workspace,
        files,
        earlier,
        dismissals: Vec::new(),
        issues: None,
        allows_unavailable: args.allow_unavailable,
        limit_name: "--max-diff-kb",
        typed: Some(typed),
        origin,
        is_replay: false,
    };
    Ok((request, material, notes))
}

/// Like git, the commands mean the whole repository from any of its folders.
pub fn repository(config: &Config) -> anyhow::Result<PathBuf> {
    repository_of(&config.paths.cwd, &CancellationToken::new())
}

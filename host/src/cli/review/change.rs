//! `brainstorm review`.

use std::path::PathBuf;
use std::process::ExitCode;

use brainstorm_core::flow::review::Earlier;
use tokio_util::sync::CancellationToken;

use super::kept;
use super::pull_request::PullRequest;
use crate::app::review::{Material, Patterns, Subject};
use crate::app::{App, Plan, requests};
use crate::cli::present::{self, Format, Presentation};
use crate::cli::{input, output};
use crate::config::Config;
use crate::report::sarif;
use crate::results::{self, ReviewOrigin};
use crate::text::given;
use brainstorm_project::{NothingToReview, Revisions, repository_of, slashed, without_dots};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Revisions such as main...HEAD, one commit as HEAD^!, or `-` for a diff on stdin [default: what is uncommitted, or else the branch]
    range: Option<String>,
    /// Review what `git commit` would record
    #[arg(long, alias = "cached", conflicts_with = "range")]
    staged: bool,
    /// Review this GitHub pull request or GitLab merge request, from the local clone
    #[arg(long, alias = "mr", value_name = "N", conflicts_with_all = ["range", "staged", "base"])]
    pr: Option<u64>,
    /// Post the review to it: comments on lines, and one summary that later runs update
    #[arg(long, requires = "pr")]
    post: bool,
    #[command(flatten)]
    request: requests::Review,
    /// Also write the result as JSON, for --since and for `reply` and `fix`
    #[arg(long, short, value_name = "FILE")]
    output: Option<String>,
    /// Exit with 0 if there is nothing to review
    #[arg(long)]
    allow_empty: bool,
    /// Exit with 0 if providers are down, and nothing that was found blocks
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
    let format = args.format;
    let (plan, pull_request) = match plan(&mut args, app).await {
        Ok(planned) => planned,
        Err(error) => return without_review(error, &args),
    };
    let Some(mut ended) = present::start(app, plan, format, &args.presentation).await? else {
        return Ok(ExitCode::SUCCESS);
    };
    let written = match &args.output {
        Some(file) => kept::write(file, &ended),
        None => kept::offer_to_keep(app, &mut ended, &args.presentation).await,
    };
    let mut code = present::finish(app, &ended, format, &args.presentation)?;
    let result = results::review(&ended.0, ended.0.flow()?);
    if let Some(pull_request) = pull_request.filter(|_| args.post && ended.0.is_done) {
        pull_request.post(&result).await;
    }
    if args.allow_unavailable && result.outage {
        output::tell(
            "warning: providers are down, so this change goes through without a whole review.",
        );
        code = ExitCode::SUCCESS;
    }
    written.map(|()| code)
}

/// An upload step fails on an empty file, so the formats for those are written all the same.
fn without_review(error: anyhow::Error, args: &Args) -> anyhow::Result<ExitCode> {
    let is_error = !(args.allow_empty && error.is::<NothingToReview>());
    match args.format {
        Some(Format::Sarif) => {
            output::print(&format!("{:#}", sarif::without_review(is_error, &format!("{error:#}"))))?
        }
        Some(Format::Codequality) => output::print("[]")?,
        _ => {}
    }
    if is_error {
        return Err(error);
    }
    output::tell(&error.to_string());
    if let Some(file) = &args.output {
        output::tell(&format!("warning: There was no review, so {file} was not written."));
    }
    Ok(ExitCode::SUCCESS)
}

async fn plan(args: &mut Args, app: &App) -> anyhow::Result<(Plan, Option<PullRequest>)> {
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
    // Like git's, the paths start at the current folder.
    let here = top.as_ref().ok().and_then(|top| {
        Some(config.paths.cwd.canonicalize().ok()?.strip_prefix(top).ok()?.to_owned())
    });
    for list in [&mut request.paths, &mut request.exclude] {
        let from_top = |path: &String| match (&top, &here) {
            (Ok(top), Some(here)) => without_dots(&top.join(here).join(path))
                .strip_prefix(top)
                .map_or(path.clone(), slashed),
            _ => path.clone(),
        };
        *list = input::patterns(list)
            .iter()
            .map(from_top)
            .map(|path| if path.is_empty() { ".".into() } else { path })
            .collect();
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
    let origin = if args.pr.is_some() {
        ReviewOrigin::PullRequest
    } else {
        ReviewOrigin::Terminal { output: args.output.clone(), since: since.map(String::from) }
    };
    let workspace = workspace.excluding(&request.exclude);
    let files = workspace.typed().read(&input::patterns(&request.common.files))?;
    // A given diff needs no repository, though the rules of the folder that it is given in still hold.
    let is_given = matches!(subject, Subject::Diff(_));
    let workspace = if is_given { Ok(workspace) } else { top.map(|_| workspace) };
    let mut material = Material {
        subject,
        workspace,
        files,
        earlier,
        dismissals: Vec::new(),
        limit_name: "--max-diff-kb",
        typed: Some(typed),
        origin,
    };
    let pull_request = match args.pr {
        Some(number) => {
            Some(PullRequest::open(config, number, &mut request, &mut material, &mut notes).await?)
        }
        None => None,
    };
    Ok((app.plan_review(request, material).await?.with_notes(notes), pull_request))
}

/// Like git, the commands mean the whole repository from any of its folders.
pub fn repository(config: &Config) -> anyhow::Result<PathBuf> {
    repository_of(&config.paths.cwd, &CancellationToken::new())
}

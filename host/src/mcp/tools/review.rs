//! Code review.

use anyhow::{bail, ensure};
use brainstorm_project::Revisions;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::app::review::{Kept, Material, Reply, Subject};
use crate::app::{PlanOptions, is_last, requests};
use crate::mcp::{Call, Output, Pace, Tool};
use crate::results::ReviewOrigin;
use crate::text::given;

pub fn tools() -> [Tool; 2] {
    let description = "Have several models review a change, for findings and a verdict. Prefer `git` to `diff`. With no provider, it returns tickets for your subagents.";
    let on_reply = "Object to a review's finding, or ask about it. The panel rules again.";
    [
        Tool::new("brainstorm_review", description, Pace::Background, review),
        Tool::new("brainstorm_reply", on_reply, Pace::Background, reply),
    ]
    .map(|tool| {
        let formats = "markdown is the whole report";
        tool.with_cwd().with_formats(&["brief", "markdown", "json"], formats)
    })
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Args {
    /// working, staged or a revision range
    git: String,
    /// A diff or code, instead of git
    diff: String,
    #[serde(flatten)]
    request: requests::Review,
}

#[derive(Deserialize, JsonSchema)]
struct ReplyArgs {
    /// The review's
    session_id: String,
    /// The finding's id
    finding: String,
    /// Your case. Name the code that shows it
    message: String,
}

async fn kept(call: &Call, name: &str, change: &Revisions) -> anyhow::Result<Kept> {
    let folder = if is_last(name) { call.folder().await } else { None };
    call.app().kept_review(name, folder, change).await
}

async fn reply(
    mut call: Call,
    ReplyArgs { session_id, finding, message }: ReplyArgs,
) -> anyhow::Result<Output> {
    let kept = kept(&call, &session_id, &Revisions::Working).await?;
    // The call's job and its result are known by the id that was given.
    let id = &kept.result.summary.session_id;
    ensure!(*id == call.session_id, "Give that review's whole `session_id`, which is {id}.");
    call.cwd = call.cwd.take().or_else(|| kept.cwd());
    let reply = Reply {
        finding: &finding,
        message: &message,
        models: Vec::new(),
        options: PlanOptions::default(),
        origin: ReviewOrigin::Editor { cwd: call.cwd.clone() },
        workspace: call.workspace().await,
    };
    call.report(call.app().plan_reply(kept, reply).await?).await
}

async fn review(call: Call, Args { git, diff, mut request }: Args) -> anyhow::Result<Output> {
    request.common.client = Some(call.client_name());
    let subject = match (git.trim().is_empty(), diff.trim().is_empty()) {
        (true, true) if given(&request.base).is_some() => Subject::Git(None),
        (true, true) => bail!("There is nothing to review. Give `diff` or `git`."),
        (false, false) => bail!("Give `diff` or `git`, not both."),
        (true, false) => Subject::Diff(diff),
        (false, true) => Subject::Git(Some(git.as_str().into())),
    };
    let app = call.app();
    let files = call.files(request.common.files.clone(), &request.exclude).await?;
    let workspace = call.workspace().await;
    let earlier = match given(&request.since) {
        Some(name) => Some(kept(&call, name, subject.revisions()).await?.result.into_earlier()),
        None => None,
    };
    let material = Material {
        subject,
        workspace,
        files,
        earlier,
        dismissals: Vec::new(),
        issues: None,
        allows_unavailable: false,
        limit_name: "max_diff_kb",
        typed: None,
        origin: ReviewOrigin::Editor { cwd: call.cwd.clone() },
        is_replay: false,
    };
    call.report(app.plan_review(request, material).await?).await
}

//! The tools for code review: `brainstorm_review` and `brainstorm_reply`.

use anyhow::{bail, ensure};
use brainstorm_project::Revisions;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::app::review::{ReplyRequest, RequestedChange, ReviewInputs, StoredReview};
use crate::app::{PlanOptions, is_last, requests};
use crate::mcp::{Call, Pace, Tool, ToolOutput};
use crate::results::ReviewOrigin;
use crate::text::given;

/// Defines the `brainstorm_review` and `brainstorm_reply` tools.
pub fn tools() -> [Tool; 2] {
    let description = "Have several models review a change, for findings and a verdict. Prefer `git` to `diff`. With no provider, it returns tickets for your subagents.";
    let on_reply = "Object to a review's finding, or ask about it. The panel rules again.";
    let review_tool = Tool::new("brainstorm_review", description, Pace::Background, review);
    let reply_tool = Tool::new("brainstorm_reply", on_reply, Pace::Background, reply);
    let with_shared_arguments = |tool: Tool| {
        let formats = "markdown is the whole report";
        tool.with_cwd().with_formats(&["brief", "markdown", "json"], formats)
    };
    [with_shared_arguments(review_tool), with_shared_arguments(reply_tool)]
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Args {
    /// working, staged or a revision range
    git: String,
    /// A diff or code, instead of git
    diff: String,
    #[serde(flatten)]
    request: requests::ReviewRequest,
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

/// Finds an earlier review by `name`, which is its id or `last`. `last` is looked up in the
/// caller's project, for the revisions in `change`.
async fn find_review(call: &Call, name: &str, change: &Revisions) -> anyhow::Result<StoredReview> {
    let folder = if is_last(name) { call.folder().await } else { None };
    call.app().stored_review(name, folder, change).await
}

/// Handles `brainstorm_reply`: has the panel of an earlier review rule again on one finding, in the
/// light of the caller's message. The project folder defaults to that review's.
async fn reply(
    mut call: Call,
    ReplyArgs { session_id, finding, message }: ReplyArgs,
) -> anyhow::Result<ToolOutput> {
    let kept = find_review(&call, &session_id, &Revisions::Working).await?;
    // This call's job and result are stored under the id that was given, so it must be the whole
    // id.
    let id = &kept.result.summary.session_id;
    ensure!(*id == call.session_id, "Give that review's whole `session_id`, which is {id}.");
    call.cwd = call.cwd.take().or_else(|| kept.cwd());

    let reply = ReplyRequest {
        finding: &finding,
        message: &message,
        models: Vec::new(),
        options: PlanOptions::default(),
        origin: ReviewOrigin::Editor { cwd: call.cwd.clone() },
        workspace: call.workspace().await,
    };
    call.report(call.app().plan_reply(kept, reply).await?).await
}

/// Handles `brainstorm_review`: reviews the revisions in `git` or the text in `diff`. Exactly one
/// of them must be given, unless `base` is, which implies git.
async fn review(call: Call, Args { git, diff, mut request }: Args) -> anyhow::Result<ToolOutput> {
    request.common.client = Some(call.client_name());
    let subject = match (git.trim().is_empty(), diff.trim().is_empty()) {
        (true, true) if given(&request.base).is_some() => RequestedChange::Git(None),
        (true, true) => bail!("There is nothing to review. Give `diff` or `git`."),
        (false, false) => bail!("Give `diff` or `git`, not both."),
        (true, false) => RequestedChange::Diff(diff),
        (false, true) => RequestedChange::Git(Some(git.as_str().into())),
    };

    let app = call.app();
    let files = call.files(request.common.files.clone(), &request.exclude).await?;
    let workspace = call.workspace().await;
    let earlier = match given(&request.since) {
        Some(name) => {
            let kept = find_review(&call, name, subject.revisions()).await?;
            Some(kept.result.into_earlier())
        }
        None => None,
    };
    let material = ReviewInputs {
        subject,
        workspace,
        files,
        earlier,
        dismissals: Vec::new(),
        issues: None,
        allows_unavailable: false,
        limit_name: "max_diff_kb",
        typed_patterns: None,
        pull_request: None,
        origin: ReviewOrigin::Editor { cwd: call.cwd.clone() },
        is_replay: false,
    };
    call.report(app.plan_review(request, material).await?).await
}

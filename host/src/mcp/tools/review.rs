//! Code review.

use anyhow::bail;
use futures::future::OptionFuture;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::app::requests;
use crate::app::review::{Material, Subject};
use crate::mcp::{Call, Output, Pace, Tool};
use crate::text::given;

pub fn tool() -> Tool {
    let description = "Review a code change: several models, merged findings and a verdict. Prefer `git` to pasting: \
         they then read the code and test each other's findings.";
    Tool::new("brainstorm_review", description, Pace::Background, review).with_format()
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

async fn review(call: Call, Args { git, diff, request }: Args) -> anyhow::Result<Output> {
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
    let earlier = OptionFuture::from(given(&request.since).map(|name| app.earlier_review(name)))
        .await
        .transpose()?;
    let material = Material {
        subject,
        workspace,
        files,
        earlier,
        dismissals: Vec::new(),
        limit_name: "max_diff_kb",
        typed: None,
    };
    call.report(app.plan_review(request, material).await?).await
}

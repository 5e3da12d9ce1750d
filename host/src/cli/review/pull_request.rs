//! `brainstorm review --pr` and `--post`.

use anyhow::{anyhow, ensure};
use tokio_util::sync::CancellationToken;

use crate::app::requests;
use crate::app::review::{Material, Subject};
use crate::cli::output::tell;
use crate::config::Config;
use crate::forge::{self, Forge};
use brainstorm_core::flow::review::ReviewResult;
use brainstorm_project::Revisions;

pub struct PullRequest(Forge, forge::PullRequest);

impl PullRequest {
    /// Adds its revisions, its words, its dismissals and the last run's state to the review.
    pub async fn open(
        config: &Config,
        number: u64,
        request: &mut requests::Review,
        material: &mut Material,
        notes: &mut Vec<String>,
    ) -> anyhow::Result<Self> {
        let workspace = material.workspace.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let repository = workspace.at(None)?.repository(&CancellationToken::new())?;
        let forge = Forge::find(&config.env, repository.remote_url().as_deref(), number)?;
        let found = forge.pull_request().await?;
        ensure!(
            repository.has_commit(&found.base) && repository.has_commit(&found.head),
            "This clone lacks the commits of pull request {number}. Run `{}`. In CI, check out with full history.",
            forge.fetch_command(&found)
        );
        material.subject =
            Subject::Git(Some(Revisions::Range(format!("{}...{}", found.base, found.head))));
        request.title.get_or_insert_with(|| found.title.clone());
        request.description.get_or_insert_with(|| found.description.clone());
        match forge.discussion().await {
            Err(error) => notes.push(format!(
                "Its comments can't be read, so no dismissal there counts: {error:#}"
            )),
            Ok(discussion) => {
                material.dismissals = forge.dismissals(&discussion, notes).await;
                if material.earlier.is_none() {
                    material.earlier = forge
                        .earlier(&discussion)
                        .map_err(|why| notes.push(why))
                        .unwrap_or_default();
                }
            }
        }
        Ok(Self(forge, found))
    }

    pub async fn post(&self, result: &ReviewResult) {
        let Self(forge, found) = self;
        match forge.post(found, result).await {
            Ok(remarks) => {
                remarks.iter().for_each(|remark| tell(&format!("warning: {remark}.")));
                tell("Posted the review.");
            }
            Err(error) => {
                let instead = if forge.has_annotations() {
                    "follow as workflow annotations"
                } else {
                    "are only in the report"
                };
                tell(&format!(
                    "warning: The review could not be posted ({error:#}). Its findings {instead}."
                ));
                if forge.has_annotations() {
                    forge::annotations(result).iter().for_each(|line| tell(line));
                }
            }
        }
    }
}

//! Reads what the CI job that we run in says about itself, from its environment variables.

use serde_json::Value;

use super::{ForgeUser, github};
use crate::config::Env;

/// The facts about the current CI job. Outside CI, it looks like one that a person started.
pub struct CiJob {
    pub trigger: Trigger,
    /// True if the job runs in a GitLab fork's own project, which has none of this project's
    /// secrets.
    pub runs_in_fork: bool,
    /// True if the job's log can mark lines of the diff, as on GitHub.
    pub has_annotations: bool,
}

/// What started the job.
#[derive(Debug, PartialEq, Eq)]
pub enum Trigger {
    /// Someone who has the keys ran the command, or started the job.
    Person,
    /// An event that anyone may have caused, such as a push to a fork.
    Automatic,
    /// A comment on the pull request. This holds its author, if the job names one.
    Comment(Option<ForgeUser>),
}

impl CiJob {
    /// Reads the job's facts from the environment.
    pub fn from_env(env: &Env) -> Self {
        let setting = |name: &str| {
            ["FORGEJO", "GITHUB"].iter().find_map(|prefix| env.setting(&format!("{prefix}_{name}")))
        };
        // Only someone with write access can run a job again.
        let is_rerun =
            setting("RUN_ATTEMPT").and_then(|attempt| attempt.parse::<u32>().ok()) > Some(1);
        let trigger = match setting("EVENT_NAME").unwrap_or_default() {
            _ if is_rerun => Trigger::Person,
            "" | "workflow_dispatch" => Trigger::Person,
            event if event.ends_with("_comment") || event == "pull_request_review" => {
                Trigger::Comment(setting("EVENT_PATH").and_then(commenter))
            }
            _ => Trigger::Automatic,
        };
        let projects = env.setting("CI_MERGE_REQUEST_PROJECT_ID").zip(env.setting("CI_PROJECT_ID"));
        Self {
            trigger,
            runs_in_fork: projects.is_some_and(|(target, own)| target != own),
            has_annotations: super::ForgeKind::from_env(env) == Some(super::ForgeKind::GitHub),
        }
    }
}

/// Reads the author of the comment that started the job, from the event's JSON file. None if the
/// file can't be read or names nobody.
fn commenter(event_path: &str) -> Option<ForgeUser> {
    let event: Value = serde_json::from_slice(&std::fs::read(event_path).ok()?).ok()?;
    [&event["sender"], &event["comment"]["user"]]
        .into_iter()
        .find(|user| user.is_object())
        .map(github::user)
}

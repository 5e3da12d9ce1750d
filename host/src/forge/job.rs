//! What the CI job that we run in says about itself.

use serde_json::Value;

use super::{User, github};
use crate::config::Env;

pub struct Job {
    pub trigger: Trigger,
    /// The job runs in a fork's own project, which has none of this project's secrets.
    pub runs_in_fork: bool,
    /// Its log can mark lines of the diff.
    pub has_annotations: bool,
}

/// What started the run.
#[derive(Debug, PartialEq, Eq)]
pub enum Trigger {
    /// Someone who has the keys ran the command, or started the job.
    Person,
    /// An event that anyone may have caused, such as a push to a fork.
    Automatic,
    /// It holds the comment's author, if the job names one.
    Comment(Option<User>),
}

impl Job {
    pub fn of(env: &Env) -> Self {
        let setting = |name: &str| {
            ["FORGEJO", "GITHUB"].iter().find_map(|it| env.setting(&format!("{it}_{name}")))
        };
        // Only someone with write access can run a job again.
        let is_rerun = setting("RUN_ATTEMPT").and_then(|it| it.parse::<u32>().ok()) > Some(1);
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
            has_annotations: super::Kind::of_settings(env) == Some(super::Kind::GitHub),
        }
    }
}

fn commenter(event_path: &str) -> Option<User> {
    let event: Value = serde_json::from_slice(&std::fs::read(event_path).ok()?).ok()?;
    [&event["sender"], &event["comment"]["user"]]
        .into_iter()
        .find(|it| it.is_object())
        .map(github::user)
}

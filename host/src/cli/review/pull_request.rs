//! `brainstorm review --pr`: the terminal's side of the pull request workflow.

use std::cell::Cell;
use std::process::ExitCode;
use std::sync::Arc;

use brainstorm_core::flow::review::ReviewResult;

use crate::app::pull_request::{Face, Stage};
use crate::app::{App, Plan};
use crate::cli::present::{self, Ended, Format, Presentation};
use crate::cli::{ERROR, output};
use crate::comments;
use crate::engine::Session;
use crate::forge::Job;

pub struct Terminal<'a> {
    pub app: &'a App,
    pub format: Option<Format>,
    pub presentation: &'a Presentation,
    /// The exit code of the signal that stopped a run.
    pub signal: Cell<Option<u8>>,
}

impl Face for Terminal<'_> {
    async fn run(&self, plan: Plan) -> anyhow::Result<Option<Arc<Session>>> {
        anyhow::ensure!(self.signal.get().is_none(), "The job was stopped");
        let ended = present::start(self.app, plan, self.format, self.presentation).await?;
        Ok(ended.map(|Ended(session, signal)| {
            self.signal.set(signal);
            session
        }))
    }

    fn warn(&self, message: &str) {
        output::tell(&format!("warning: {message}"));
    }
}

/// The job ends as the review did, so that a stranger's comment can't turn a check green.
pub fn ignored(stage: Option<Stage>) -> ExitCode {
    output::tell("Nothing was done: no new command or reply is from someone with write access.");
    ExitCode::from(match stage {
        Some(Stage::Approved) => 0,
        Some(Stage::NeedsChanges) => 1,
        Some(Stage::Reviewing | Stage::Inconclusive | Stage::NotReviewed | Stage::Waiting)
        | None => ERROR,
    })
}

/// Whatever became of the posting, the review and its exit code stand.
pub fn tell_of_posting(posted: anyhow::Result<()>, result: &ReviewResult, app: &App) {
    let Err(error) = posted else { return output::tell("Posted the review.") };
    let has_annotations = Job::of(&app.config.env).has_annotations;
    let instead =
        if has_annotations { "follow as workflow annotations" } else { "are in the report" };
    output::tell(&format!(
        "warning: The review could not be posted in full ({error:#}). Its findings {instead}."
    ));
    if has_annotations {
        for command in comments::annotations(result) {
            output::tell_runner(&command);
        }
    }
}

//! The terminal's side of `brainstorm review --pr`. The workflow itself is in `app::pull_request`,
//! which calls back here to run each plan.

use std::cell::Cell;
use std::process::ExitCode;
use std::sync::Arc;

use brainstorm_core::flow::review::ReviewResult;

use crate::app::pull_request::{FrontEnd, ReviewStage};
use crate::app::{App, Plan};
use crate::cli::present::{self, Presentation, RunFormat};
use crate::cli::{EXIT_ERROR, output};
use crate::comments;
use crate::engine::Session;
use crate::forge::CiJob;

/// Runs the pull request workflow's plans in the terminal, with live progress and Ctrl-C.
pub struct Terminal<'a> {
    pub app: &'a App,
    pub format: Option<RunFormat>,
    pub presentation: &'a Presentation,
    /// The exit code of the signal that stopped a run, if one did.
    pub signal: Cell<Option<u8>>,
}

impl FrontEnd for Terminal<'_> {
    /// Runs `plan` and returns its session, or None after a dry run. Once a signal has stopped one
    /// run, any further run fails.
    async fn run(&self, plan: Plan) -> anyhow::Result<Option<Arc<Session>>> {
        anyhow::ensure!(self.signal.get().is_none(), "The job was stopped");
        let Some(ended) = present::start(self.app, plan, self.format, self.presentation).await?
        else {
            return Ok(None);
        };
        self.signal.set(ended.signal);
        Ok(Some(ended.session))
    }

    fn warn(&self, message: &str) {
        output::eprint(&format!("warning: {message}"));
    }
}

/// Ends a CI job that was started by a comment which asks for nothing. It says so, and returns the
/// exit code for `stage`, the state of the newest commit's review, so that a stranger's comment
/// can't turn a failed check green.
pub fn finish_ignored(stage: Option<ReviewStage>) -> ExitCode {
    output::eprint("Nothing was done: no new command or reply is from someone with write access.");
    ExitCode::from(match stage {
        Some(ReviewStage::Approved) => 0,
        Some(ReviewStage::NeedsChanges) => 1,
        Some(
            ReviewStage::Reviewing
            | ReviewStage::Inconclusive
            | ReviewStage::NotReviewed
            | ReviewStage::Waiting,
        )
        | None => EXIT_ERROR,
    })
}

/// Says on stderr whether the review was posted. If it was not, its findings are printed as
/// workflow annotations, where the CI runner has those. The review and its exit code stand either
/// way.
pub fn report_posting(posted: anyhow::Result<()>, result: &ReviewResult, app: &App) {
    let Err(error) = posted else {
        output::eprint("Posted the review.");
        return;
    };

    let has_annotations = CiJob::from_env(&app.config.env).has_annotations;
    let instead =
        if has_annotations { "follow as workflow annotations" } else { "are in the report" };
    output::eprint(&format!(
        "warning: The review could not be posted in full ({error:#}). Its findings {instead}."
    ));
    if has_annotations {
        for command in comments::annotations(result) {
            output::eprint_workflow_command(&command);
        }
    }
}

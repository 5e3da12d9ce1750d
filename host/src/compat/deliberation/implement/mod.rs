//! Lets an agent CLI implement a change. The CLI edits a scratch copy of the project, and the host
//! checks the change and applies it. This module must not know how any one CLI is started.

mod copy;
mod protected;

use anyhow::anyhow;
use brainstorm_core::chat::Access;
use brainstorm_core::flow::ask;
use brainstorm_core::{Reply, Seat, SeatRole};
use serde::Serialize;
use tokio::task::spawn_blocking;

use self::copy::ScratchCopy;
use self::protected::ProtectedPaths;
use super::context::ToolContext;
use super::fault::ToolError;
use super::question::AskArgs;
use crate::app::PlanOptions;
use crate::engine::Event;
use crate::providers::Participant;
use crate::roster;

/// Reports what became of a CLI's change, as part of the tool's result.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Implementation {
    pub changed_files: Vec<AppliedFile>,
    pub refused_files: Vec<RefusedFile>,
    /// Why the change was not applied, or not in full.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_applied: Option<String>,
}

/// A file whose change was applied to the project.
#[derive(Debug, Serialize)]
pub struct AppliedFile {
    pub path: String,
    pub change: FileChangeKind,
}

/// How a file was changed. Changes are applied in the order of these variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileChangeKind {
    Deleted,
    Modified,
    Added,
}

/// A file whose change was not applied.
#[derive(Debug, Serialize)]
pub struct RefusedFile {
    pub path: String,
    pub reason: &'static str,
}

/// Has the CLI `member` carry out `ask` in a copy of the project, and applies its change if its
/// answer counts. Returns the CLI's reply, what became of its change, and notes for the caller.
pub async fn run(
    context: &ToolContext,
    member: &Participant,
    ask: &AskArgs,
) -> Result<(Reply, Implementation, Vec<String>), ToolError> {
    let ToolContext { call, roster, .. } = context;
    let workspace = call.workspace().await?;
    let paths = &call.app().config.paths;
    let project = workspace.at(ask.cwd.as_deref())?;
    let own = [&roster.config.path, &paths.config_file, &paths.data_dir, &paths.cache_dir];
    let protected = ProtectedPaths::new(&workspace, &project, &own.map(|path| path.as_path()));
    let prepared = context.prepare(ask).await?;
    if let Some(problem) = member.problem() {
        return Err(problem.clone().into());
    }
    if !member.provider.is_cli() {
        let name = &member.id;
        let harness = &member.provider.harness;
        let error = anyhow!(
            "{name} is reached through {harness}, which can't edit files. Install its agent CLI."
        );
        return Err(error.into());
    }

    (call.listener)(Event::Stage("Copying the project"));
    let copy = spawn_blocking(move || ScratchCopy::new(&project, protected)).await??;
    let notes = prepared.notes.into_iter().chain(copy.note());

    (call.listener)(Event::Stage("Making the change"));
    let seat = Seat {
        access: Access::Write(copy.path().into()),
        ..roster::seat(member, SeatRole::Panelist)
    };
    let spec = ask::Spec { question: prepared.question, ..ask::Spec::default() };
    let plan = call.app().plan(spec, vec![seat], PlanOptions::with_cap(ask.max_cost_usd));
    let session = call.start(plan).await?;

    let reply = session.flow::<ask::Ask>()?.answers[0].clone();
    let changes = if reply.counts() {
        spawn_blocking(move || copy.apply()).await?
    } else {
        let not_applied =
            Some("The CLI gave no answer that counts, so nothing was applied.".into());
        Implementation { not_applied, ..Implementation::default() }
    };
    Ok((reply, changes, notes.chain(session.session_notes()).collect()))
}

//! deliberation-mcp's `consensus` tool, with a model or the editor as the arbiter.

use std::sync::Arc;

use brainstorm_core::flow::ask;
use brainstorm_core::flow::consensus::{Consensus, MOST_ROUNDS, Stage, StopReason};
use brainstorm_core::tally::{self, Status};
use brainstorm_core::{Flow, SeatRole};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::context::{SaveReceipt, ToolContext};
use super::fault::ToolError;
use super::json_tool;
use super::question::AskArgs;
use super::records::{SavedOpinion, SessionRecord};
use super::step::{self, FinishedConsensus, StepProgress};
use super::wire::{ArbiterRecord, MemberAnswer};
use crate::app::{PlanOptions, consensus_spec};
use crate::mcp::{Pace, Tool};
use crate::providers::Participant;
use crate::roster::{self, deliberation::Purpose};

pub fn tool() -> Tool {
    json_tool(
        "consensus",
        "Have the panel review a plan, and an arbiter revise it, until all approve. Takes minutes. If you are the arbiter, it starts consensus-step.",
        Pace::WaitToEnd,
        |call, request| async { run(&ToolContext::new(call)?, request).await },
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConsensusArgs {
    #[serde(flatten)]
    pub ask: AskArgs,
    #[schemars(range(min = 1, max = MOST_ROUNDS))]
    max_rounds: Option<u32>,
    /// One round, merged: for open questions
    synthesize_always: Option<bool>,
}

/// The keys that every result has, with their defaults. Callers expect them even where they don't
/// apply. A `()` is written as null.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct BaseFields {
    opinions: [(); 0],
    verdict: (),
    synthesis: (),
    blind_verdict: (),
    arbiter: Option<ArbiterRecord>,
    warnings: Vec<String>,
    converged: Option<bool>,
    confidence: Option<&'static str>,
    rounds: usize,
    synthesize_always: bool,
    error: Option<&'static str>,
}

/// The tool's result. A key in `fields` replaces the same key in `base`.
#[derive(Serialize)]
pub struct ConsensusResult {
    #[serde(flatten)]
    base: BaseFields,
    #[serde(flatten)]
    fields: ModeFields,
}

/// The keys that depend on how the call went.
#[derive(Serialize)]
#[serde(untagged)]
enum ModeFields {
    Refused(ToolError),
    /// The editor is the arbiter, and goes on with `consensus-step`.
    Started(StepProgress),
    /// A model was the arbiter, and the rounds have ended.
    Ended(Box<FinishedConsensus>),
    /// There was one round of answers, as `synthesizeAlways` asks.
    Merged {
        #[serde(flatten)]
        merge: Synthesis,
        opinions: Vec<MemberAnswer>,
        #[serde(flatten)]
        saved: Option<SaveReceipt>,
    },
}

/// The outcome of one merged round, which the result and the saved record share.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Synthesis {
    synthesis: Option<String>,
    blind_verdict: Option<Arc<str>>,
    arbiter: ArbiterRecord,
    rounds: usize,
    synthesize_always: bool,
    status: Status,
    warnings: Vec<String>,
}

/// Handles `consensus`. It merges one round of answers if the request asks for that. Otherwise it
/// runs all the rounds with a model as the arbiter, or starts a run that the editor arbitrates. A
/// failure is reported within the result.
pub async fn run(
    context: &ToolContext,
    request: ConsensusArgs,
) -> Result<ConsensusResult, ToolError> {
    let roster = &context.roster;
    let registry = context.registry();
    let panel = roster.panel(registry, Purpose::Consensus, request.ask.expert.as_deref()).members;
    let mut notes = Vec::new();
    // The arbiter is None if it is the editor.
    let arbiter = roster.arbiter(registry, &panel, prefers_editor_as_arbiter(context), &mut notes);
    let merges = request.synthesize_always == Some(true);

    let mut base = BaseFields {
        arbiter: arbiter
            .as_ref()
            .ok()
            .map(|arbiter| ArbiterRecord::named(arbiter.as_ref().map(|model| &*model.id))),
        warnings: context.warnings(notes.clone()),
        converged: (!merges).then_some(false),
        confidence: (!merges).then_some("none"),
        synthesize_always: merges,
        ..BaseFields::default()
    };
    let fields = match arbiter {
        Err(error) => Err(ToolError::new("no-arbiter", error)),
        Ok(arbiter) if merges => {
            merge(context, request.ask, panel, arbiter, notes, &mut base).await
        }
        Ok(None) => {
            step::start(context, request.ask, request.max_rounds).await.map(ModeFields::Started)
        }
        Ok(Some(arbiter)) => converge(context, request, panel, arbiter, notes, &mut base).await,
    };
    Ok(ConsensusResult { base, fields: fields.unwrap_or_else(ModeFields::Refused) })
}

/// Returns true if the editor is one of Claude's, which arbitrate themselves unless the config says
/// otherwise.
fn prefers_editor_as_arbiter(ToolContext { call, .. }: &ToolContext) -> bool {
    let is_in_claude_code = call.app().config.env.setting("CLAUDECODE") == Some("1");
    (is_in_claude_code && !call.service.caller.is_remote()) || call.client_name().contains("claude")
}

/// Runs rounds of review and revision with the model `arbiter`, until they converge or stop. If the
/// arbiter fails, that is set as the error in `base`.
async fn converge(
    context: &ToolContext,
    request: ConsensusArgs,
    panel: Vec<Participant>,
    arbiter: Participant,
    notes: Vec<String>,
    base: &mut BaseFields,
) -> Result<ModeFields, ToolError> {
    let peers = roster::peers_of(&arbiter, panel).map_err(|error| {
        let fix = "Add one, or be the arbiter yourself with consensus-step.";
        ToolError::new("insufficient-peers", format!("{error} {fix}"))
    })?;
    context.check_size(&peers)?;
    let prepared = context.prepare(&request.ask).await?;

    let spec = consensus_spec(prepared.question, request.max_rounds, &context.roster.config);
    let seats = [roster::panelists(&peers), vec![roster::seat(&arbiter, SeatRole::Judge)]].concat();
    let options = PlanOptions::with_cap(request.ask.max_cost_usd);
    let plan = context.call.app().plan(spec, seats, options).with_notes(prepared.notes);
    let session = context.call.start(plan.with_notes(notes)).await?;
    if session.flow::<Consensus>()?.stage() == Stage::Unresolved(StopReason::ArbiterFailed) {
        base.error = Some("arbiter-failed");
    }
    Ok(ModeFields::Ended(step::end(context, &session, &request.ask).await?.into()))
}

/// Asks the panel once, and has `arbiter` merge the answers. With no `arbiter`, the merging is left
/// to the editor. If all members or the arbiter fail, that is set as the error in `base`.
async fn merge(
    context: &ToolContext,
    ask: AskArgs,
    panel: Vec<Participant>,
    arbiter: Option<Participant>,
    notes: Vec<String>,
    base: &mut BaseFields,
) -> Result<ModeFields, ToolError> {
    let (peers, seats) = roster::merging_panel(panel, arbiter.as_ref());
    context.check_size(&peers)?;
    let prepared = context.prepare(&ask).await?;
    let arbiter = arbiter.map(|model| model.id);
    let blind_vote = context.roster.config.settings.consensus.blind_vote;
    let spec = ask::Spec {
        question: prepared.question,
        arbiter: arbiter.clone(),
        blind_vote,
        ..ask::Spec::default()
    };
    let options = PlanOptions::with_cap(ask.max_cost_usd);
    let plan = context.call.app().plan(spec, seats, options).with_notes(notes);
    let session = context.call.start(plan.with_notes(prepared.notes)).await?;

    let flow = session.flow::<ask::Ask>()?;
    let mut warnings = context.warnings(session.notes());
    if flow.status() == Status::Failed {
        base.error = Some("all-providers-failed");
    } else if arbiter.is_some() && flow.synthesis().is_none() {
        base.error = Some("arbiter-failed");
    }
    if tally::is_one_opinion(flow.status(), flow.independent_models()) {
        warnings.push(
            "Fewer than two models gave an answer that counts: one opinion, not agreement.".into(),
        );
    }

    let merge = Synthesis {
        synthesis: flow.synthesis(),
        blind_verdict: flow.blind.as_ref().and_then(|reply| reply.answer.clone().ok()),
        arbiter: ArbiterRecord::named(arbiter.as_deref()),
        rounds: 1,
        synthesize_always: true,
        status: flow.status(),
        warnings,
    };
    let opinions = flow.answers.iter().map(SavedOpinion::from).collect();
    let saved = context
        .save(SessionRecord { tool: "consensus", ask: &ask, opinions, outcome: &merge })
        .await;
    Ok(ModeFields::Merged {
        merge,
        opinions: flow.answers.iter().map(MemberAnswer::from).collect(),
        saved,
    })
}

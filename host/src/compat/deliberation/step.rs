//! deliberation-mcp's `consensus-step` tool, in which the editor's model is the arbiter and takes
//! one step with each call. The result of a finished consensus is built here too, for either kind
//! of arbiter.

use std::sync::Arc;

use anyhow::{Context as _, anyhow};
use brainstorm_core::chat::Prompt;
use brainstorm_core::flow::ask::experts;
use brainstorm_core::flow::consensus::{
    Adjudication, BadTurn, Consensus, IssueDecision, MOST_ROUNDS, Stage, StopReason,
};
use brainstorm_core::parse::verdict::PlanVerdict;
use brainstorm_core::tally::Status;
use brainstorm_core::{Flow, LogEntry, Seat, SeatRole};
use brainstorm_project::admit;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::context::{SaveReceipt, ToolContext};
use super::fault::{FAILED, ToolError};
use super::json_tool;
use super::question::{AskArgs, FileRef};
use super::records::{SavedOpinion, SessionRecord};
use super::wire::{self, ArbiterRecord, MemberAnswer, VoteRecord};
use crate::app::{LeaseError, PlanOptions, consensus_spec};
use crate::engine::Session;
use crate::mcp::{Call, Effects, Pace, Tool};
use crate::report;
use crate::roster::{self, deliberation::Purpose};

pub fn tool() -> Tool {
    let description = "Reach consensus on a plan, with you as the arbiter. Start with init; each \
                       reply's note names the next action.";
    let handler = |call, args| async { step(call, args).await.map_err(with_step_code) };
    json_tool("consensus-step", description, Pace::WaitToEnd, handler)
        .with_effects(Effects { read_only: false, ..Effects::ASKS_MODELS })
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Init,
    RecordBlind,
    DispatchPeers,
    SubmitAdjudication,
    SubmitRevision,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StepArgs {
    action: Action,
    session_id: Option<String>,
    /// The plan
    prompt: Option<String>,
    #[schemars(extend("enum" = experts::NAMES))]
    expert: Option<String>,
    files: Option<Vec<FileRef>>,
    cwd: Option<String>,
    #[schemars(range(min = 1, max = MOST_ROUNDS))]
    max_rounds: Option<u32>,
    #[serde(rename = "max_cost_usd")]
    max_cost_usd: Option<f64>,
    blind_verdict: Option<String>,
    #[schemars(with = "Option<String>", extend("enum" = PlanVerdict::NAMES))]
    verdict: Option<PlanVerdict>,
    decisions: Option<Vec<IssueDecision>>,
    revised_plan: Option<String>,
    diff_summary: Option<String>,
    #[schemars(skip)]
    developer_instructions: Option<String>,
    #[schemars(skip)]
    reasoning_effort: Option<String>,
}

/// The data that is stored with a run, because later steps and its saved record need it.
#[derive(Serialize, Deserialize)]
struct StepOrigin {
    ask: AskArgs,
    parent_id: Option<String>,
}

/// Where an unfinished run stands, with what the next step needs.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StepProgress {
    /// Why this call's action was refused. The run is then unchanged.
    #[serde(flatten)]
    refusal: Option<ToolError>,
    session_id: String,
    status: &'static str,
    round: usize,
    note: String,
    #[serde(flatten)]
    needed: Option<StepInput>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// What the editor needs in order to take its next step.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum StepInput {
    BlindPrompt(String),
    Opinions(Vec<VoteRecord<MemberAnswer>>),
    Decisions(Vec<IssueDecision>),
}

/// The outcome of a consensus, which its result and its saved record share.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ConsensusSummary {
    converged: bool,
    verdict: Option<PlanVerdict>,
    confidence: &'static str,
    rounds: usize,
    status: Status,
    partial: bool,
    approving_models: usize,
    arbiter: ArbiterRecord,
    blind_verdict: Option<Arc<str>>,
    final_plan: Arc<str>,
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stop_reason: Option<StopReason>,
}

/// The result of a consensus that has ended.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FinishedConsensus {
    #[serde(flatten)]
    summary: ConsensusSummary,
    opinions: Vec<VoteRecord<MemberAnswer>>,
    history: Vec<PastRound>,
    final_report: String,
    #[serde(flatten)]
    saved: Option<SaveReceipt>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PastRound {
    round: usize,
    opinions: Vec<VoteRecord<IsError>>,
    decisions: Vec<IssueDecision>,
    diff_summary: Option<Arc<str>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct IsError {
    is_error: bool,
}

/// The result of one call of `consensus-step`.
#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum StepResult {
    Unfinished(StepProgress),
    Ended {
        #[serde(flatten)]
        ending: Box<FinishedConsensus>,
        status: &'static str,
        loop_session_id: String,
        persisted: bool,
    },
}

/// Replaces the general error code with this tool's own, `step-failed`.
fn with_step_code(fault: ToolError) -> ToolError {
    if fault.error == FAILED { ToolError { error: "step-failed", ..fault } } else { fault }
}

/// Starts a consensus with the editor as the arbiter, and returns what its first step needs. A
/// problem with the panel is only a warning at this point.
pub async fn start(
    context: &ToolContext,
    ask: AskArgs,
    max_rounds: Option<u32>,
) -> Result<StepProgress, ToolError> {
    let prepared = context.prepare(&ask).await?;
    let mut warnings = context.warnings(prepared.notes.clone());
    let mut seats = vec![Seat::without_provider("editor", SeatRole::Judge)];
    match peers(context, &ask) {
        Ok(peers) => seats.extend(peers),
        // The user can still mend the config before the peers are due.
        Err(fault) => warnings.push(fault.detail),
    }

    let spec = consensus_spec(prepared.question, max_rounds, &context.roster.config);
    let plan = context.call.app().plan(spec, seats, PlanOptions::with_cap(ask.max_cost_usd));
    let mut origin = json!(StepOrigin { ask, parent_id: context.parent_id.clone() });
    admit::mask_json(&mut origin);
    let session = context.call.start(plan.with_notes(prepared.notes).with_origin(origin)).await?;
    warnings.extend(session.session_notes());
    Ok(StepProgress { warnings, ..progress(&session, None)? })
}

/// Handles one call of `consensus-step`: it starts a run, or adds the editor's turn to a waiting
/// one and continues it. A turn that is refused leaves the run as it was.
async fn step(call: Call, args: StepArgs) -> Result<StepResult, ToolError> {
    if let Action::Init = args.action {
        let StepArgs {
            prompt,
            expert,
            files,
            cwd,
            max_cost_usd,
            developer_instructions,
            reasoning_effort,
            ..
        } = args;
        let prompt = prompt.unwrap_or_default();
        let ask = AskArgs {
            prompt,
            expert,
            developer_instructions,
            cwd,
            reasoning_effort,
            files,
            max_cost_usd,
            implement: false,
        };
        return start(&ToolContext::new(call)?, ask, args.max_rounds)
            .await
            .map(StepResult::Unfinished);
    }

    let id = crate::text::given(&args.session_id).map(|id| id.trim().to_owned());
    let id =
        id.ok_or_else(|| ToolError::new("missing-sessionId", "Give the `sessionId` from init."))?;
    let service = call.service.clone();
    let mut lease = service.app.runs.lease(&id).await.map_err(lease_error)?;
    // The id might belong to another kind of run.
    lease.value.flow::<Consensus>()?;
    let StepOrigin { ask, parent_id } = StepOrigin::deserialize(&lease.value.run.origin)?;
    let mut context = ToolContext::new(call)?;
    context.parent_id = parent_id;

    let entry = match editors_turn_from(&context, &mut lease.value, &ask, args) {
        Ok(entry) => entry,
        Err(fault) => {
            return progress(&lease.value, Some(with_step_code(fault))).map(StepResult::Unfinished);
        }
    };
    let session = service.app.submit(lease, vec![entry], &context.call.listener).await?;
    if !session.is_done {
        return progress(&session, None).map(StepResult::Unfinished);
    }

    let mut ending = Box::new(end(&context, &session, &ask).await?);
    ending.summary.verdict = ending.summary.verdict.filter(|_| ending.summary.converged);
    let status = session.flow::<Consensus>()?.stage().name();
    let persisted = matches!(ending.saved, Some(SaveReceipt::SessionId(_)));
    Ok(StepResult::Ended { ending, status, loop_session_id: id, persisted })
}

/// Returns the tool's error for a run that can't be continued now.
fn lease_error(why: LeaseError) -> ToolError {
    match why {
        LeaseError::Busy => {
            ToolError::new(FAILED, "The run is busy with an earlier call. Wait for its reply.")
        }
        LeaseError::Missing => ToolError::new(
            "session-expired",
            "No such run: it has ended, was idle too long, or the server restarted. Start again with init.",
        ),
    }
}

/// Converts the action in `args` to the log entry of the editor's turn. Fails if the run expects
/// another action, or an argument is missing. `dispatch_peers` also seats the peers, if the run has
/// none yet.
fn editors_turn_from(
    context: &ToolContext,
    session: &mut Session,
    ask: &AskArgs,
    args: StepArgs,
) -> Result<LogEntry, ToolError> {
    let run = session.flow::<Consensus>()?;
    let text = |given: Option<String>| given.unwrap_or_default();
    let expect = |stage| {
        run.expect(stage).map_err(|error| ToolError::new("unexpected-action-for-status", error))
    };
    let answer = match args.action {
        Action::Init | Action::RecordBlind => {
            expect(Stage::AwaitBlind)?;
            run.editors_review(&text(args.blind_verdict)).map_err(name_argument)?
        }
        Action::DispatchPeers => {
            expect(Stage::AwaitPeers)?;
            if !session.run.seats.iter().any(Seat::is_panelist) {
                session.add_seats(peers(context, ask)?);
            }
            Consensus::GO_AHEAD.to_owned()
        }
        Action::SubmitAdjudication => {
            expect(Stage::AwaitAdjudication)?;
            let missing =
                || format!("`verdict` is missing. Give one of {}.", PlanVerdict::NAMES.join(", "));
            let verdict = Some(args.verdict.with_context(missing)?);
            run.editors_ruling(Adjudication {
                verdict,
                decisions: args.decisions.unwrap_or_default(),
            })?
        }
        Action::SubmitRevision => {
            expect(Stage::AwaitRevision)?;
            run.editors_revision(&text(args.revised_plan), &text(args.diff_summary))
                .map_err(name_argument)?
        }
    };
    Ok(session.editors_turn()?.answered_by_editor(&answer))
}

/// Rewords the core's refusal of a turn, to name the argument that the caller must change.
fn name_argument(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref::<BadTurn>() {
        Some(BadTurn::BlankReview) => {
            anyhow!("`blindVerdict` is blank. Give your own review first.")
        }
        Some(BadTurn::NotAPlan) => anyhow!(
            "`revisedPlan` is a remark, a diff or a part, and would replace the plan. Give the \
             whole plan, or leave it out to keep the plan as it is."
        ),
        None => error,
    }
}

/// Joins the texts of a prompt, for the editor to read.
fn as_one_text(prompt: &Prompt) -> String {
    Vec::from_iter(prompt.texts().filter(|text| !text.is_empty())).join("\n\n")
}

/// Returns the seats of the consensus panel for this expert. Fails if it is empty or too large.
fn peers(context: &ToolContext, ask: &AskArgs) -> Result<Vec<Seat>, ToolError> {
    let peers =
        context.roster.panel(context.registry(), Purpose::Consensus, ask.expert.as_deref()).members;
    context.check_size(&peers)?;
    Ok(roster::panelists(&peers))
}

/// Describes an unfinished run: its stage, the next action, and what that action needs. With a
/// `refusal`, the error takes the place of what the action needs.
fn progress(session: &Session, refusal: Option<ToolError>) -> Result<StepProgress, ToolError> {
    let run = session.flow::<Consensus>()?;
    let (next, needed) = match run.stage() {
        Stage::AwaitBlind => (
            "record_blind, with your own answer to blindPrompt as blindVerdict",
            Some(StepInput::BlindPrompt(as_one_text(&session.editors_turn()?.prompt))),
        ),
        Stage::AwaitPeers => ("dispatch_peers", None),
        Stage::AwaitAdjudication => (
            "submit_adjudication, with your verdict and a decision on each issue. An issue with no \
             decision counts as accepted",
            Some(StepInput::Opinions(wire::opinions(&run.last_heard().opinions))),
        ),
        _ => (
            "submit_revision, with the whole revisedPlan and a diffSummary. To converge, every peer \
             that answers must approve, as must you, with no issue accepted",
            Some(StepInput::Decisions(run.current().decisions().to_vec())),
        ),
    };
    Ok(StepProgress {
        session_id: session.run.id.clone(),
        status: run.stage().name(),
        round: run.rounds().len(),
        note: format!("Next, call consensus-step with this sessionId and the action {next}."),
        needed: needed.filter(|_| refusal.is_none()),
        refusal,
        warnings: session.session_notes().collect(),
    })
}

/// Builds the result of a consensus that has ended, and saves it as a session if persistence is on.
pub async fn end(
    context: &ToolContext,
    session: &Session,
    ask: &AskArgs,
) -> Result<FinishedConsensus, ToolError> {
    let run = session.flow::<Consensus>()?;
    let last = run.last_heard();
    let arbiter = run.arbiter();
    let summary = ConsensusSummary {
        converged: run.has_converged(),
        verdict: run.verdict(),
        confidence: run.confidence(),
        rounds: run.rounds().len(),
        status: run.status(),
        partial: run.status() == Status::Partial,
        approving_models: run.approving_models(),
        arbiter: ArbiterRecord::named(arbiter.source.as_ref().map(|_| &*arbiter.id)),
        blind_verdict: last.blind.clone(),
        final_plan: run.plan().clone(),
        warnings: context.warnings(session.notes()),
        stop_reason: run.stop_reason(),
    };

    let mut outcome = json!(summary);
    outcome["synthesizeAlways"] = false.into();
    outcome["maxRounds"] = run.spec.max_rounds.into();
    let opinions = last.opinions.iter().map(SavedOpinion::from).collect();
    let saved = context.save(SessionRecord { tool: "consensus", ask, opinions, outcome }).await;

    let history = run.rounds().iter().zip(1..).map(|(past, round)| PastRound {
        round,
        opinions: past
            .opinions
            .iter()
            .map(|opinion| {
                VoteRecord::new(opinion, IsError { is_error: opinion.reply.answer.is_err() })
            })
            .collect(),
        decisions: past.decisions().to_vec(),
        diff_summary: past.change.clone(),
    });
    let opinions = wire::opinions(&last.opinions);
    let final_report = report::consensus_summary(run);
    Ok(FinishedConsensus { summary, opinions, history: history.collect(), final_report, saved })
}

//! The tools for debates and quick answers: `brainstorm`, `brainstorm_respond`,
//! `brainstorm_collect` and `brainstorm_quick`.

use anyhow::{bail, ensure};
use brainstorm_core::LogEntry;
use brainstorm_core::flow::debate::{Debate, Mode, SubagentResponse, editors_position};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::app::{Lease, RunLocation, requests};
use crate::engine::Session;
use crate::limits::ROUNDS;
use crate::mcp::{Call, Pace, Tool, ToolOutput};
use crate::report::Format;
use crate::text::given;

/// Defines the three tools for debates, and the one for quick answers.
pub fn tools() -> [Tool; 4] {
    let with_formats =
        |tool: Tool| tool.with_formats(&["markdown", "json", "adr"], "adr: a decision record");
    let debate = Tool::new(
        "brainstorm",
        "Have several models debate a decision or design, then synthesize. Takes minutes.",
        Pace::Background,
        start,
    );
    let respond = Tool::new(
        "brainstorm_respond",
        "Give your turn in an interactive debate.",
        Pace::Background,
        respond,
    );
    let collect = Tool::new(
        "brainstorm_collect",
        "Hand in a round of a hosted debate, if your subagents can't call brainstorm_turn.",
        Pace::Background,
        collect,
    );
    let quick = Tool::new(
        "brainstorm_quick",
        "Get a short, independent answer from each model.",
        Pace::Background,
        quick,
    );
    [
        with_formats(debate.with_cwd()),
        with_formats(respond),
        with_formats(collect.taking_over_from_tickets()),
        quick.with_cwd().with_format(),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct RespondArgs {
    /// The debate's
    session_id: String,
    /// At least 50 characters
    response: String,
}

#[derive(Deserialize, JsonSchema)]
struct CollectArgs {
    /// The debate's
    session_id: String,
    /// One for each voice
    responses: Vec<SubagentResponse>,
    /// Makes a resend harmless
    #[schemars(range(min = 1, max = ROUNDS + 1))]
    round: Option<usize>,
}

/// Handles `brainstorm`: starts a debate. If the call names a finished session, the debate is a
/// follow-up with that session's panel.
async fn start(call: Call, mut request: requests::DebateRequest) -> anyhow::Result<ToolOutput> {
    let material = call.material(&mut request.quick.topic.common).await?;
    request.is_for_record = call.format == Format::Adr;

    let app = call.app();
    let id = &call.session_id;
    let editor = request.editor.get_or_insert_default();
    let mut earlier = None;
    if given(&editor.session_id).is_some() {
        match app.runs.locate(id).await {
            RunLocation::Finished(session) => earlier = Some(session),
            RunLocation::Waiting(_) | RunLocation::Busy => bail!(
                "Session {id} is not finished. Finish it with brainstorm_respond, brainstorm_turn or brainstorm_collect before a follow-up."
            ),
            RunLocation::Missing => return Err(call.service.no_such_session(id)),
        }
    }
    call.report(app.plan_debate(request, material, earlier.as_deref())?).await
}

/// Handles `brainstorm_quick`: asks each model for one short answer.
async fn quick(call: Call, mut request: requests::QuickRequest) -> anyhow::Result<ToolOutput> {
    let material = call.material(&mut request.topic.common).await?;
    call.report(call.app().plan_quick(request, material)?).await
}

/// Handles `brainstorm_respond`: adds the editor's turn to an interactive debate, and continues it.
async fn respond(call: Call, args: RespondArgs) -> anyhow::Result<ToolOutput> {
    let id = args.session_id.trim();
    let lease = lease_waiting_debate(&call, id, call.app().runs.locate(id).await)?;
    let debate = lease.value.flow::<Debate>()?;
    ensure!(
        debate.spec.mode != Mode::Hosted,
        "This is a hosted session. Hand in its answers with brainstorm_collect."
    );
    let entry = lease.value.editors_turn()?.answered_by_editor(&editors_position(&args.response)?);
    submit(&call, lease, vec![entry]).await
}

/// Handles `brainstorm_collect`: adds a round of subagents' answers to a hosted debate, and
/// continues it.
async fn collect(call: Call, args: CollectArgs) -> anyhow::Result<ToolOutput> {
    let id = args.session_id.trim();
    let lease = match call.app().runs.locate(id).await {
        // The last round was sent again, so its reply, the final report, is repeated.
        RunLocation::Finished(session) if args.round.is_some() => {
            return Ok(ToolOutput::Report(session));
        }
        location => lease_waiting_debate(&call, id, location)?,
    };
    let debate = lease.value.flow::<Debate>()?;
    ensure!(
        debate.spec.mode == Mode::Hosted,
        "This is an interactive session. Give your turn with brainstorm_respond."
    );
    let entries = debate.collect(&lease.value.editors_turns(), args.round, &args.responses)?;
    submit(&call, lease, entries).await
}

/// Adds `entries` to the leased session's log, runs it until it is finished or waits for the editor
/// again, and returns its report.
async fn submit(
    call: &Call,
    lease: Lease<'_, Session>,
    entries: Vec<LogEntry>,
) -> anyhow::Result<ToolOutput> {
    Ok(ToolOutput::Report(call.app().submit(lease, entries, &call.listener).await?))
}

/// Returns the lease, which gives exclusive use, of a session that waits for the editor's turn.
/// Fails with advice if the session is busy, finished or missing, or takes answers only by ticket.
fn lease_waiting_debate<'a>(
    call: &Call,
    id: &str,
    location: RunLocation<'a>,
) -> anyhow::Result<Lease<'a, Session>> {
    let mailbox = call.app().runs.tickets.mailbox(id);
    let takes_only_tickets = mailbox.is_some_and(|mailbox| !mailbox.can_be_collected);
    match location {
        RunLocation::Waiting(_) if takes_only_tickets => bail!(
            "Session {id} is not a debate. Its answers go through `brainstorm_turn`, which you \
             can also call for a subagent, with its ticket."
        ),
        RunLocation::Waiting(lease) => Ok(*lease),
        RunLocation::Busy => bail!(
            "Session {id} is working on an earlier call. Call `brainstorm_result` for its result."
        ),
        RunLocation::Finished(_) => bail!(
            "Session not found or expired: {id} is finished. `brainstorm_result` repeats its report, and \
             `brainstorm` with this session_id asks its panel a follow-up."
        ),
        RunLocation::Missing => Err(call.service.no_such_session(id)),
    }
}

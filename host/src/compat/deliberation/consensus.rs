//! `consensus`, with a model or the editor as arbiter.

use std::sync::Arc;

use brainstorm_core::flow::ask;
use brainstorm_core::flow::consensus::{Consensus, MOST_ROUNDS, Stage, Stop};
use brainstorm_core::tally::{self, Status};
use brainstorm_core::{Flow, Part};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::context::{Context, Saved};
use super::fault::Fault;
use super::json_tool;
use super::question::Ask;
use super::records::{Record, Said};
use super::step::{self, Ending, Standing};
use super::wire::{Answer, Arbiter};
use crate::app::{PlanOptions, consensus_spec};
use crate::mcp::{Pace, Tool};
use crate::providers::Participant;
use crate::roster::{self, deliberation::Purpose};

pub fn tool() -> Tool {
    json_tool(
        "consensus",
        "Have the panel review a plan, and an arbiter revise it, until all approve. Takes minutes. If you are the arbiter, it starts consensus-step.",
        Pace::WaitToEnd,
        |call, request| async { run(&Context::new(call)?, request).await },
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    #[serde(flatten)]
    pub ask: Ask,
    #[schemars(range(min = 1, max = MOST_ROUNDS))]
    max_rounds: Option<u32>,
    /// One round, merged: for open questions
    synthesize_always: Option<bool>,
}

/// What every result has, even where it does not apply.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Blank {
    opinions: [(); 0],
    verdict: (),
    synthesis: (),
    blind_verdict: (),
    arbiter: Option<Arbiter>,
    warnings: Vec<String>,
    converged: Option<bool>,
    confidence: Option<&'static str>,
    rounds: usize,
    synthesize_always: bool,
    error: Option<&'static str>,
}

/// The fields of `filled` take the place of the blank ones.
#[derive(Serialize)]
pub struct Ruling {
    #[serde(flatten)]
    blank: Blank,
    #[serde(flatten)]
    filled: Filled,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Filled {
    Refused(Fault),
    Started(Standing),
    Ended(Box<Ending>),
    Merged {
        #[serde(flatten)]
        merge: Merge,
        opinions: Vec<Answer>,
        #[serde(flatten)]
        saved: Option<Saved>,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Merge {
    synthesis: Option<String>,
    blind_verdict: Option<Arc<str>>,
    arbiter: Arbiter,
    rounds: usize,
    synthesize_always: bool,
    status: Status,
    warnings: Vec<String>,
}

pub async fn run(context: &Context, request: Request) -> Result<Ruling, Fault> {
    let (roster, registry) = (&context.roster, context.registry());
    let panel = roster.panel(registry, Purpose::Consensus, request.ask.expert.as_deref()).members;
    let mut notes = Vec::new();
    let arbiter = roster.arbiter(registry, &panel, prefers_host(context), &mut notes);
    let merges = request.synthesize_always == Some(true);
    let mut blank = Blank {
        arbiter: arbiter.as_ref().ok().map(|it| Arbiter::named(it.as_ref().map(|it| &*it.id))),
        warnings: context.warnings(notes.clone()),
        converged: (!merges).then_some(false),
        confidence: (!merges).then_some("none"),
        synthesize_always: merges,
        ..Blank::default()
    };
    let filled = match arbiter {
        Err(error) => Err(Fault::new("no-arbiter", error)),
        Ok(arbiter) if merges => {
            merge(context, request.ask, panel, arbiter, notes, &mut blank).await
        }
        Ok(None) => {
            step::start(context, request.ask, request.max_rounds).await.map(Filled::Started)
        }
        Ok(Some(arbiter)) => converge(context, request, panel, arbiter, notes, &mut blank).await,
    };
    Ok(Ruling { blank, filled: filled.unwrap_or_else(Filled::Refused) })
}

/// Claude's editors arbitrate unless the config says otherwise.
fn prefers_host(Context { call, .. }: &Context) -> bool {
    let is_inside = call.app().config.env.setting("CLAUDECODE") == Some("1");
    (is_inside && !call.service.caller.is_remote()) || call.client_name().contains("claude")
}

async fn converge(
    context: &Context,
    request: Request,
    panel: Vec<Participant>,
    arbiter: Participant,
    notes: Vec<String>,
    blank: &mut Blank,
) -> Result<Filled, Fault> {
    let peers = roster::peers_of(&arbiter, panel).map_err(|error| {
        let fix = "Add one, or be the arbiter yourself with consensus-step.";
        Fault::new("insufficient-peers", format!("{error} {fix}"))
    })?;
    context.check_size(&peers)?;
    let prepared = context.prepare(&request.ask).await?;
    let spec = consensus_spec(prepared.question, request.max_rounds, &context.roster.config);
    let seats = [roster::panelists(&peers), vec![roster::seat(&arbiter, Part::Judge)]].concat();
    let options = PlanOptions::with_cap(request.ask.max_cost_usd);
    let plan = context.call.app().plan(spec, seats, options).with_notes(prepared.notes);
    let session = context.call.start(plan.with_notes(notes)).await?;
    if session.flow::<Consensus>()?.stage() == Stage::Unresolved(Stop::ArbiterFailed) {
        blank.error = Some("arbiter-failed");
    }
    Ok(Filled::Ended(step::end(context, &session, &request.ask).await?.into()))
}

/// With no `arbiter`, the merging is left to the editor.
async fn merge(
    context: &Context,
    ask: Ask,
    panel: Vec<Participant>,
    arbiter: Option<Participant>,
    notes: Vec<String>,
    blank: &mut Blank,
) -> Result<Filled, Fault> {
    let (peers, seats) = roster::merging_panel(panel, arbiter.as_ref());
    context.check_size(&peers)?;
    let prepared = context.prepare(&ask).await?;
    let (arbiter, blind_vote) =
        (arbiter.map(|it| it.id), context.roster.config.settings.consensus.blind_vote);
    let spec = ask::Spec {
        question: prepared.question,
        arbiter: arbiter.clone(),
        blind_vote,
        ..ask::Spec::default()
    };
    let options = PlanOptions::with_cap(ask.max_cost_usd);
    let plan = context.call.app().plan(spec, seats, options).with_notes(notes);
    let session = context.call.start(plan.with_notes(prepared.notes)).await?;
    let made = session.flow::<ask::Ask>()?;
    let mut warnings = context.warnings(session.notes());
    if made.status() == Status::Failed {
        blank.error = Some("all-providers-failed");
    } else if arbiter.is_some() && made.synthesis().is_none() {
        blank.error = Some("arbiter-failed");
    }
    if tally::is_one_opinion(made.status(), made.independent_models()) {
        warnings.push(
            "Fewer than two models gave an answer that counts: one opinion, not agreement.".into(),
        );
    }
    let merge = Merge {
        synthesis: made.synthesis(),
        blind_verdict: made.blind.as_ref().and_then(|reply| reply.answer.clone().ok()),
        arbiter: Arbiter::named(arbiter.as_deref()),
        rounds: 1,
        synthesize_always: true,
        status: made.status(),
        warnings,
    };
    let opinions = made.answers.iter().map(Said::from).collect();
    let saved =
        context.save(Record { tool: "consensus", ask: &ask, opinions, outcome: &merge }).await;
    Ok(Filled::Merged { merge, opinions: made.answers.iter().map(Answer::from).collect(), saved })
}

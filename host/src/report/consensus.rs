//! Renders a consensus run as Markdown. In such a run, peers review a plan and an arbiter revises
//! it, round by round, until all approve.

use brainstorm_core::Flow;
use brainstorm_core::flow::consensus::{
    Consensus, IssueDecision, Opinion, Round, Stage, StopReason, stance,
};
use brainstorm_core::parse::verdict;

use super::Document;
use super::common::{
    attribution_line, failures_line, names, note_lines, panel_line, reply_section, status_lines,
    title,
};
use crate::engine::Session;
use crate::results::{self, consensus::heard};
use crate::text::markdown::{block, inline};

/// Renders a short report for the `consensus-step` tool: the outcome, the final plan and the events
/// of each round, without the peers' texts.
pub fn summary(run: &Consensus) -> String {
    let mut parts =
        vec!["## Consensus result".to_owned(), format!("**Outcome**: {}", outcome(run))];
    parts.extend(note_lines(&run.caveats()));
    parts.push(format!("**Final plan**:\n\n{}", block(run.plan())));
    for (round, number) in heard(run) {
        parts.push(format!("### Round {number}\n\n{}", event_list(round)));
    }
    parts.join("\n\n")
}

/// Renders the whole report: each round's events and the peers' reviews, and then the final plan.
pub fn markdown(session: &Session, run: &Consensus) -> Document {
    let peers = names(run.last_heard().opinions.iter().map(|opinion| &opinion.reply.id));
    let mut head = vec![
        format!("# Consensus: {}", title(session.run.spec.subject())),
        panel_line(
            "Reviewers",
            &format!("{peers}, with {} as arbiter", inline(&run.arbiter().id)),
            &results::summary(session),
        ),
        failures_line(run.replies()),
    ];
    head.extend(status_lines(session));
    head.push(attribution_line(run.replies()));

    let mut body = Vec::new();
    for (round, number) in heard(run) {
        body.extend([format!("## Round {number}"), event_list(round)]);
        for Opinion { reply, .. } in round.opinions.iter() {
            body.extend(reply_section(&format!("### {}", inline(&reply.id)), reply, str::to_owned));
        }
    }

    let conclusion =
        vec!["## Final plan".into(), block(run.plan()), format!("**Outcome**: {}", outcome(run))];
    Document { head, body, conclusion, ..Document::default() }
}

/// Says how the run stands, as CONVERGED, UNFINISHED or UNRESOLVED, with its rounds and the reason.
pub fn outcome(run: &Consensus) -> String {
    let rounds = run.rounds().len();
    let why = match run.stage() {
        Stage::Converged => {
            return format!("CONVERGED in {rounds} round(s) (confidence: {})", run.confidence());
        }
        Stage::AwaitBlind | Stage::AwaitPeers | Stage::AwaitAdjudication | Stage::AwaitRevision => {
            return format!("UNFINISHED in round {rounds}, with no consensus so far.");
        }
        Stage::Unresolved(StopReason::MaxRounds) => "The rounds ran out",
        Stage::Unresolved(StopReason::BudgetExhausted) => "The time budget ran out",
        Stage::Unresolved(StopReason::AllPeersLost) => "No peer was left to ask",
        Stage::Unresolved(StopReason::ArbiterFailed) => "The arbiter failed",
    };
    format!("UNRESOLVED after {rounds} round(s). {why}, with no consensus.")
}

/// Tells what happened in a round, in a plain sentence for each step: the arbiter's stance before
/// it heard the peers, each peer's position, its stance after, its decisions, and the change to the
/// plan.
pub fn events(round: &Round) -> Vec<String> {
    let blind = round.blind.as_deref().and_then(|review| verdict::parse(review).verdict);
    let mut events =
        vec![format!("Before reading the peers' reviews, the arbiter {}.", stance(blind))];
    for opinion in round.opinions.iter() {
        events.push(format!("{} {}", opinion.reply.id, opinion.position()));
    }
    if let Some(adjudication) = &round.adjudication {
        events.push(format!(
            "After reading the peers' reviews, the arbiter {}.",
            stance(adjudication.verdict)
        ));
    }
    events.extend(round.decisions().iter().map(describe_decision));
    if let Some(change) = &round.change {
        events.push(format!("What changed: {change}"));
    }
    events
}

/// Renders a round's [`events`] as a Markdown list.
fn event_list(round: &Round) -> String {
    events(round).iter().map(|event| inline(&format!("- {event}"))).collect::<Vec<_>>().join("\n")
}

/// Says what the arbiter did with one issue, who raised it, and the arbiter's reason if it gave
/// one.
fn describe_decision(
    IssueDecision { source, category, description, action, reason }: &IssueDecision,
) -> String {
    let source = if source.is_empty() { "the arbiter" } else { source };
    let reason = if reason.is_empty() { String::new() } else { format!(" Reason: {reason}") };
    format!("{} ({category}, from {source}): {description}{reason}", action.past_tense())
}

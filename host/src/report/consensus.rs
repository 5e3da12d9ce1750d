//! A consensus run as Markdown.

use brainstorm_core::Flow;
use brainstorm_core::flow::consensus::{Consensus, Decision, Opinion, Round, Stage, Stop, stance};
use brainstorm_core::read::verdict;

use super::Document;
use super::common::{
    attribution_line, failures_line, names, note_lines, panel_line, reply_section, status_lines,
    title,
};
use crate::engine::Session;
use crate::results::{self, consensus::heard};
use crate::text::markdown::{block, inline};

/// The outcome, the plan and the rounds, without the peers' texts.
pub fn summary(run: &Consensus) -> String {
    let mut parts =
        vec!["## Consensus result".to_owned(), format!("**Outcome**: {}", outcome(run))];
    parts.extend(note_lines(&run.caveats()));
    parts.push(format!("**Final plan**:\n\n{}", block(run.plan())));
    parts.extend(
        heard(run).map(|(round, number)| format!("### Round {number}\n\n{}", listed(round))),
    );
    parts.join("\n\n")
}

pub fn markdown(session: &Session, run: &Consensus) -> Document {
    let peers = names(run.last_heard().opinions.iter().map(|it| &it.reply.id));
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
        body.extend([format!("## Round {number}"), listed(round)]);
        let review = |it: &Opinion| {
            reply_section(&format!("### {}", inline(&it.reply.id)), &it.reply, str::to_owned)
        };
        body.extend(round.opinions.iter().flat_map(review));
    }
    let conclusion =
        vec!["## Final plan".into(), block(run.plan()), format!("**Outcome**: {}", outcome(run))];
    Document { head, body, conclusion, ..Document::default() }
}

pub fn outcome(run: &Consensus) -> String {
    let rounds = run.rounds().len();
    let why = match run.stage() {
        Stage::Converged => {
            return format!("CONVERGED in {rounds} round(s) (confidence: {})", run.confidence());
        }
        Stage::AwaitBlind | Stage::AwaitPeers | Stage::AwaitAdjudication | Stage::AwaitRevision => {
            return format!("UNFINISHED in round {rounds}, with no consensus so far.");
        }
        Stage::Unresolved(Stop::MaxRounds) => "The rounds ran out",
        Stage::Unresolved(Stop::BudgetExhausted) => "The time budget ran out",
        Stage::Unresolved(Stop::AllPeersLost) => "No peer was left to ask",
        Stage::Unresolved(Stop::ArbiterFailed) => "The arbiter failed",
    };
    format!("UNRESOLVED after {rounds} round(s). {why}, with no consensus.")
}

/// What happened in a round, a sentence for each step.
pub fn events(round: &Round) -> Vec<String> {
    let blind = round.blind.as_deref().and_then(|review| verdict::parse(review).verdict);
    let mut events = vec![format!("Blind, the arbiter {}.", stance(blind))];
    events.extend(round.opinions.iter().map(|it| format!("{} {}", it.reply.id, it.position())));
    events.extend(
        round
            .adjudication
            .iter()
            .map(|it| format!("Having heard them, the arbiter {}.", stance(it.verdict))),
    );
    events.extend(round.decisions().iter().map(decision));
    events.extend(round.change.iter().map(|change| format!("What changed: {change}")));
    events
}

fn listed(round: &Round) -> String {
    events(round).iter().map(|event| inline(&format!("- {event}"))).collect::<Vec<_>>().join("\n")
}

fn decision(Decision { source, category, description, action, reason }: &Decision) -> String {
    let source = if source.is_empty() { "the arbiter" } else { source };
    let reason = if reason.is_empty() { String::new() } else { format!(" Reason: {reason}") };
    format!("{} ({category}, from {source}): {description}{reason}", action.done())
}

//! Renders a debate as an architecture decision record (ADR), for `--format adr`.

use brainstorm_core::flow::debate::{Debate, Synthesis};
use brainstorm_core::{Flow, Reply};

use super::common::{names, note_lines, title};
use super::debate::option_blocks;
use super::{Document, ballot, subject};
use crate::engine::Session;
use crate::results::debate::synthesis_credit;
use crate::text::markdown::{block, inline};
use crate::text::shorten;

/// The most of a voter's answer that is quoted as their reason.
const REASON_BYTES: usize = 600;

/// Renders the debate as a decision record. Its status is always "proposed", since people decide.
pub fn record(session: &Session, debate: &Debate) -> Document {
    let run = &session.run;
    let head = vec![
        format!("# {}", title(&debate.spec.question.topic)),
        format!(
            "- Status: proposed\n- Date: {}\n- Consulted: {}",
            run.created_at.get(..10).unwrap_or_default(),
            names(debate.present().map(|seat| &seat.id))
        ),
    ];

    let synthesis = debate.synthesis.clone().unwrap_or_default();
    let body = [
        section("Context", context(session, debate)),
        section("Considered options", options(debate)),
        section("Decision", decision(debate, &synthesis)),
        section("Consequences", vec![optional_block(&synthesis.tradeoffs)]),
        section("Dissent", vec![optional_block(&synthesis.disagreement)]),
        section("How it was reached", provenance(session, debate)),
    ];
    Document { head, body: body.concat(), ..Document::default() }
}

/// Puts `blocks` under `heading`. If they are all empty, the whole section is left out.
fn section(heading: &str, mut blocks: Vec<String>) -> Vec<String> {
    if blocks.iter().all(String::is_empty) {
        return Vec::new();
    }
    blocks.insert(0, format!("## {heading}"));
    blocks
}

/// Escapes a part of the synthesis as a block. A missing part gives an empty block.
fn optional_block(text: &Option<String>) -> String {
    block(text.as_deref().unwrap_or_default())
}

/// Returns the Context section: the topic, its context and the files that were sent with it.
fn context(session: &Session, debate: &Debate) -> Vec<String> {
    let question = &debate.spec.question;
    let mut blocks = vec![block(&question.topic)];
    if let Some(context) = question.context() {
        blocks.push(block(context));
    }
    let files = subject::line(&session.run.spec);
    if !files.is_empty() {
        blocks.push(format!("It was asked {}.", inline(&files)));
    }
    blocks
}

/// Returns the Decision section: the recommendation, or a line that there is none, and a warning if
/// the synthesis goes against the vote.
fn decision(debate: &Debate, synthesis: &Synthesis) -> Vec<String> {
    let mut blocks = vec![block(&synthesis.preamble), optional_block(&synthesis.recommendation)];
    if debate.synthesis.as_ref().and_then(|synthesis| synthesis.author()).is_none() {
        blocks.push("None: the debate has no synthesis.".to_owned());
    }
    if let Some(warning) = debate.synthesis_against_tally() {
        blocks.push(inline(&warning));
    }
    blocks
}

/// Returns the section on how the decision was reached: the run's status, who answered, who wrote
/// the synthesis, and the run's notes.
fn provenance(session: &Session, debate: &Debate) -> Vec<String> {
    let mut blocks = vec![format!(
        "The run was {}. {} Run: {}.",
        session.status().as_str(),
        debate.turnout(),
        session.run.id
    )];
    if let Some(synthesis) = &debate.synthesis {
        blocks.push(inline(&synthesis_credit(debate, synthesis)));
    }
    blocks.extend(note_lines(&session.notes()));
    blocks
}

/// Returns the section on the options: the vote, and then each option with its arguments.
fn options(debate: &Debate) -> Vec<String> {
    let mut blocks = Vec::from_iter(debate.ballot().iter().flat_map(ballot::markdown));
    match &debate.synthesis {
        Some(synthesis) if !synthesis.options.is_empty() => {
            blocks.extend(synthesis.options.iter().flat_map(option_blocks));
        }
        _ => blocks.extend(voters_reasons(debate)),
    }
    blocks
}

/// Lists each choice of the final vote, with its voters' own reasons. This stands in where the
/// synthesis weighed no options, as when the debate was held for another format.
fn voters_reasons(debate: &Debate) -> Vec<String> {
    let Some(ballot) = debate.ballot() else { return Vec::new() };
    let mut blocks = Vec::new();
    for (choice, voters) in ballot.last {
        blocks.push(format!("### {}", title(&choice)));
        if voters.is_empty() {
            blocks.push("- Against: nobody voted for it in the end.".into());
        } else {
            let reasons = voters.iter().filter_map(|voter| voters_reason(debate, voter, &choice));
            blocks.push(Vec::from_iter(reasons).join("\n"));
        }
    }
    blocks
}

/// Returns a list item that quotes the last answer in which the seat `voter` voted for `choice`, or
/// None if there is no such answer.
fn voters_reason(debate: &Debate, voter: &str, choice: &str) -> Option<String> {
    let answers = debate.turns().filter(|reply| reply.id == voter).filter_map(Reply::text);
    let mut votes = answers.filter_map(|answer| debate.spec.poll.read(answer));
    let (_, reason) = votes.rfind(|(voted, _)| *voted == choice)?;
    let reason = inline(&shorten(debate.with_names(reason).trim(), REASON_BYTES));
    Some(format!("- For, from {}: {reason}", inline(voter)))
}

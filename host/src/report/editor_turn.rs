//! Renders a debate that waits for the editor: what has been said so far, and what the editor is to
//! do next. In an interactive debate it answers for itself, and in a hosted one it runs subagents.

use brainstorm_core::flow::debate::{Debate, Mode, Next};

use super::common::{failures_line, names, note_lines};
use super::debate::{opening, style_line, turn_section};
use super::{Document, seats};
use crate::engine::Session;
use crate::results::editor_turn::tickets;
use crate::text::markdown::{fenced, inline};

/// Renders the instructions for the editor's next step, with any failures and notes under the
/// title. The notes in the run's log are shown only in the first round.
pub fn markdown(session: &Session, debate: &Debate) -> Document {
    let mut document = if debate.spec.mode == Mode::Hosted {
        hosted(session, debate)
    } else {
        interactive(session, debate)
    };
    document.head.push(failures_line(debate.turns()));
    document.head.extend(note_lines(&Vec::from_iter(session.session_notes())));
    if debate.step() == 1 {
        document.head.extend(note_lines(&Vec::from_iter(session.run.log.notes().cloned())));
    }
    document
}

/// Renders a round of an interactive debate: the other models' answers, and a request that the
/// editor give its own through `brainstorm_respond`. Only the first round has the debate's title
/// and panel.
fn interactive(session: &Session, debate: &Debate) -> Document {
    let round = debate.step();
    let rounds = debate.spec.rounds;
    let head = if round == 1 {
        let models = names(debate.panelists().map(|seat| &seat.id));
        let editor = if debate.spec.editor_is_claude { "Claude" } else { "the editor" };
        let mut head = opening(session);
        head.push(format!("**Models:** {models} + you ({editor})"));
        head.extend([style_line(debate), format!("**Round 1 of {rounds}**")]);
        head
    } else {
        vec![format!("## Round {round} of {rounds}")]
    };

    let heading_level = if round == 1 { "##" } else { "###" };
    let mut body = vec![format!("{heading_level} External Model Responses")];
    let external = debate.panelists().filter_map(|seat| debate.reply(round - 1, seat));
    body.extend(external.flat_map(|reply| turn_section(debate, reply)));

    let call = format!(
        "Call `brainstorm_respond` with your `response` and:\n- session_id: \"{}\"",
        session.run.id
    );
    Document { head, body, conclusion: vec![your_turn(debate), call], ..Document::default() }
}

/// Asks the editor for its position in the current round. It gives the anonymous labels by which to
/// refer to the other models and, if the debate has choices, the form of a vote.
fn your_turn(debate: &Debate) -> String {
    let lead = match debate.step() {
        1 => "**Your turn.**".to_owned(),
        round if round == debate.spec.rounds => "**Your turn (final round).**".to_owned(),
        round => format!("**Your turn (round {round}).**"),
    };
    let labels: Vec<_> =
        debate.panelists().map(|seat| format!("{} for {}", seat.label, inline(&seat.id))).collect();
    let choices =
        Vec::from_iter(debate.spec.poll.choices.iter().map(|choice| inline(choice))).join("; ");
    let vote = if choices.is_empty() {
        String::new()
    } else {
        format!(" End with a last line `CHOICE: NAME`, with `other` or one of: {choices}")
    };
    format!(
        "{lead} Give your own position, with what you know of the project that the others can't see. \
         Say where they are wrong, and don't just sum them up. They know each other only by label, so write {}.{vote}",
        labels.join(", ")
    )
}

/// Renders the next step of a hosted debate. It gives the tickets for the subagents, if there are
/// any, and then the prompt itself, for an editor that hands in the answers through
/// `brainstorm_collect`.
fn hosted(session: &Session, debate: &Debate) -> Document {
    let mut head = hosted_heading(session, debate);
    if !tickets(session).is_empty() {
        head.extend(seats::instructions(&session.run.id, tickets(session)));
        head.push(
            "With tickets you need nothing below. It is for subagents that can't call tools."
                .into(),
        );
    }

    let (system, user) = debate.hosted_prompt();
    let body = vec![
        "## Prompt to Execute".into(),
        "**System message:**".into(),
        fenced(&system),
        "**User message:**".into(),
        fenced(&user),
        "---".into(),
    ];

    let call = format!(
        "Then call `brainstorm_collect` with each answer unchanged, as `responses: [{{model, content}}]`, or \
         `{{model, error}}` for one that failed, and:\n- round: {}\n- session_id: \"{}\"",
        debate.step(),
        session.run.id
    );
    Document {
        head,
        body,
        conclusion: vec![how_to_run_prompt(debate), call],
        ..Document::default()
    }
}

/// Returns the heading for a hosted debate's next step, which is a round or the synthesis. The
/// first round also gets the debate's title and panel.
fn hosted_heading(session: &Session, debate: &Debate) -> Vec<String> {
    let synthesizer = inline(&debate.spec.synthesizer);
    if debate.next() == Next::Synthesis {
        return vec!["## Synthesis".into(), format!("**Synthesizer model:** {synthesizer}")];
    }

    let round = debate.step();
    let rounds = debate.spec.rounds;
    if round != 1 {
        return vec![format!("## Round {round} of {rounds}")];
    }
    let mut head = opening(session);
    head.extend([
        "**Mode:** hosted".into(),
        style_line(debate),
        format!("**Models:** {}", names(debate.panelists().map(|seat| &seat.id))),
        format!("**Synthesizer:** {synthesizer}"),
        format!("**Round 1 of {rounds}**"),
    ]);
    head
}

/// Tells the editor which subagents are to run a hosted debate's prompt: one for the synthesis, or
/// else one for each seat that has yet to answer, with the line that tells it who it is.
fn how_to_run_prompt(debate: &Debate) -> String {
    if debate.next() == Next::Synthesis {
        let synthesizer = inline(&debate.spec.synthesizer);
        return format!("Run the prompt in one new subagent on {synthesizer}.");
    }
    let seats: String = debate
        .waiting_subagents()
        .map(|seat| format!("\n- {}: \"{}\"", inline(&seat.id), debate.first_line(seat)))
        .collect();
    format!(
        "Run the prompt once for each voice, in parallel, each in a new subagent on the model that it names. \
         Start the user message with that voice's line, and never tell a voice who the others are.\n{seats}"
    )
}

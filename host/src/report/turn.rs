//! A debate that waits for the editor: what has been said, and what to do next.

use brainstorm_core::flow::debate::{Debate, Mode, Next};

use super::common::{failures_line, names, note_lines};
use super::debate::{opening, style_line, turn_section};
use super::{Document, seats};
use crate::engine::Session;
use crate::results::editor_turn::tickets;
use crate::text::markdown::{fenced, inline};

pub fn markdown(session: &Session, debate: &Debate) -> Document {
    let mut document = if debate.spec.mode == Mode::Hosted {
        hosted(session, debate)
    } else {
        interactive(session, debate)
    };
    document.head.push(failures_line(debate.turns()));
    document.head.extend(note_lines(&Vec::from_iter(session.own_notes())));
    if debate.step() == 1 {
        document.head.extend(note_lines(&Vec::from_iter(session.run.log.notes().cloned())));
    }
    document
}

fn interactive(session: &Session, debate: &Debate) -> Document {
    let (round, rounds) = (debate.step(), debate.spec.rounds);
    let (head, heading, your_turn) = if round == 1 {
        let mut head = opening(session);
        let editor = if debate.spec.editor_is_claude { "Claude" } else { "the editor" };
        head.push(format!(
            "**Models:** {} + you ({editor})",
            names(debate.panelists().map(|seat| &seat.id))
        ));
        head.extend([style_line(debate), format!("**Round 1 of {rounds}**")]);
        (head, "##", "**Your turn.**".to_owned())
    } else {
        let which = if round == rounds { "final round".into() } else { format!("round {round}") };
        (vec![format!("## Round {round} of {rounds}")], "###", format!("**Your turn ({which}).**"))
    };
    let mut body = vec![format!("{heading} External Model Responses")];
    let external = debate.panelists().filter_map(|seat| debate.reply(round - 1, seat));
    body.extend(external.flat_map(|reply| turn_section(debate, reply)));
    let labels: Vec<_> =
        debate.panelists().map(|seat| format!("{} for {}", seat.label, inline(&seat.id))).collect();
    let choices =
        Vec::from_iter(debate.spec.poll.choices.iter().map(|choice| inline(choice))).join("; ");
    let vote = if choices.is_empty() {
        choices
    } else {
        format!(" End with a last line `CHOICE: NAME`, with `other` or one of: {choices}")
    };
    let conclusion = vec![
        format!(
            "{your_turn} Give your own position, with what you know of the project that the others can't see. \
             Say where they are wrong, and don't just sum them up. They know each other only by label, so write {}.{vote}",
            labels.join(", ")
        ),
        format!(
            "Call `brainstorm_respond` with your `response` and:\n- session_id: \"{}\"",
            session.run.id
        ),
    ];
    Document { head, body, conclusion, ..Document::default() }
}

fn hosted(session: &Session, debate: &Debate) -> Document {
    let (step, rounds) = (debate.step(), debate.spec.rounds);
    let synthesizer = inline(&debate.spec.synthesizer);
    let mut head = Vec::new();
    let task = if debate.next() == Next::Synthesis {
        head.extend(["## Synthesis".into(), format!("**Synthesizer model:** {synthesizer}")]);
        format!("Run the prompt in one new subagent on {synthesizer}.")
    } else {
        if step == 1 {
            head = opening(session);
            let models = names(debate.panelists().map(|seat| &seat.id));
            head.extend([
                "**Mode:** hosted".into(),
                style_line(debate),
                format!("**Models:** {models}"),
            ]);
            head.extend([
                format!("**Synthesizer:** {synthesizer}"),
                format!("**Round 1 of {rounds}**"),
            ]);
        } else {
            head.push(format!("## Round {step} of {rounds}"));
        }
        let voices = debate
            .waiting_subagents()
            .map(|seat| format!("\n- {}: \"{}\"", inline(&seat.id), debate.first_line(seat)));
        format!(
            "Run the prompt once for each voice, in parallel, each in a new subagent on the model that it names. \
             Start the user message with that voice's line, and never tell a voice who the others are.\n{}",
            voices.collect::<String>()
        )
    };
    if !tickets(session).is_empty() {
        head.extend(seats::instructions(&session.run.id, tickets(session)));
        head.push(
            "With tickets you need nothing below. It is for subagents that can't call tools."
                .into(),
        );
    }
    let (system, user) = debate.hosted_prompt();
    let body = [
        "## Prompt to Execute",
        "**System message:**",
        &fenced(&system),
        "**User message:**",
        &fenced(&user),
        "---",
    ];
    let call = format!(
        "Then call `brainstorm_collect` with each answer unchanged, as `responses: [{{model, content}}]`, or \
         `{{model, error}}` for one that failed, and:\n- round: {step}\n- session_id: \"{}\"",
        session.run.id
    );
    Document {
        head,
        body: body.map(String::from).into(),
        conclusion: vec![task, call],
        ..Document::default()
    }
}

//! Builds the `next` field of a result, which tells the editor what a waiting run needs from it.

use brainstorm_core::EDITORS_MODEL;
use brainstorm_core::flow::debate::{Debate, Mode, Next};
use serde_json::{Value, json};

use crate::engine::Session;
use crate::engine::hosted::Ticket;

/// The status of a run that waits for the editor's subagents.
pub const AWAITING_RESPONSES: &str = "awaiting_responses";

/// Returns the instructions that tell the editor how to start a subagent for each of `seats`. The
/// list of their tickets is to follow.
pub fn how_to_seat(seats: &[Ticket]) -> String {
    let on_editors_model = seats.iter().filter(|seat| seat.model == EDITORS_MODEL).count();
    let model = match on_editors_model {
        0 => "the model that it names",
        _ if on_editors_model == seats.len() => "your own model",
        _ => "the model that it names (`editor` is your own)",
    };
    format!(
        "Start one subagent for each seat, all at once, on {model}. Use brainstorm's `reviewer` agent \
         if you have it. Give each only this task, with its own ticket: \"Call brainstorm_turn with \
         the ticket TICKET, and do what it says until it tells you to stop.\""
    )
}

/// Returns the tickets of the session's hosted seats. Empty if it has none, or if they were issued
/// by a server that has since exited.
pub fn tickets(session: &Session) -> &[Ticket] {
    session.mailbox.as_ref().map_or(&[], |mailbox| mailbox.tickets())
}

/// Returns the `next` field of a run that waits for the subagents in `seats`.
pub fn seats_json(seats: &[Ticket]) -> Value {
    json!({"tool": "brainstorm_turn", "seats": seats, "note": seats_note(seats)})
}

fn seats_note(seats: &[Ticket]) -> String {
    format!("{} Then call brainstorm_result with this session_id.", how_to_seat(seats))
}

/// Returns the `status` of a debate that waits for the editor.
pub fn status(debate: &Debate) -> &'static str {
    match (debate.spec.mode, debate.next()) {
        (Mode::Hosted, Next::Synthesis) => "awaiting_synthesis",
        (Mode::Hosted, _) => AWAITING_RESPONSES,
        _ => "awaiting_response",
    }
}

/// Returns the `next` field of a waiting debate. A hosted debate also gives the tickets and the
/// prompts, so that the editor can either start subagents or hand in their answers itself.
pub fn json(session: &Session, debate: &Debate) -> Value {
    let mut next =
        json!({"tool": "brainstorm_respond", "round": debate.step(), "rounds": debate.spec.rounds});
    if debate.spec.mode == Mode::Hosted {
        let (system, user) = debate.hosted_prompt();
        next["tool"] = json!("brainstorm_collect");
        let seats = tickets(session);
        next["seats"] = json!(seats);
        if !seats.is_empty() {
            next["note"] = seats_note(seats).into();
        }
        next["voices"] = match debate.next() {
            Next::Synthesis => json!([{"model": debate.spec.synthesizer, "first_line": ""}]),
            _ => debate
                .waiting_subagents()
                .map(|seat| json!({"model": seat.id, "first_line": debate.first_line(seat)}))
                .collect(),
        };
        next["system"] = json!(system);
        next["user"] = json!(user);
    }
    next
}

//! What a waiting run needs from the editor, as JSON.

use brainstorm_core::EDITORS_MODEL;
use brainstorm_core::flow::debate::{Debate, Mode, Next};
use serde_json::{Value, json};

use crate::engine::Session;
use crate::engine::hosted::Ticket;

pub const AWAITING_RESPONSES: &str = "awaiting_responses";

/// How the editor fills the hosted seats, before the list of their tickets.
pub fn how_to_seat(seats: &[Ticket]) -> String {
    let own = seats.iter().filter(|seat| seat.model == EDITORS_MODEL).count();
    let model = match own {
        0 => "the model that it names",
        _ if own == seats.len() => "your own model",
        _ => "the model that it names (`editor` is your own)",
    };
    format!(
        "Start one subagent for each seat, all at once, on {model}. Use brainstorm's `reviewer` agent \
         if you have it. Give each only this task, with its own ticket: \"Call brainstorm_turn with \
         the ticket TICKET, and do what it says until it tells you to stop.\""
    )
}

/// Empty for a run whose tickets were issued by a server that has gone.
pub fn tickets(session: &Session) -> &[Ticket] {
    session.mailbox.as_ref().map_or(&[], |mailbox| mailbox.tickets())
}

/// The next step of a run that waits for the subagents in `seats`.
pub fn seats_json(seats: &[Ticket]) -> Value {
    json!({"tool": "brainstorm_turn", "seats": seats, "note": seats_note(seats)})
}

fn seats_note(seats: &[Ticket]) -> String {
    format!("{} Then call brainstorm_result with this session_id.", how_to_seat(seats))
}

pub fn status(debate: &Debate) -> &'static str {
    match (debate.spec.mode, debate.next()) {
        (Mode::Hosted, Next::Synthesis) => "awaiting_synthesis",
        (Mode::Hosted, _) => AWAITING_RESPONSES,
        _ => "awaiting_response",
    }
}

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

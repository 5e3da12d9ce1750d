//! Renders the instructions for hosted seats, which the editor's subagents fill. The editor is
//! given a ticket for each seat, and each subagent is told its prompt and which call to make next.

use brainstorm_core::{EDITORS_MODEL, Spec};
use serde_json::{Value, json};

use super::common::{note_lines, title};
use super::{Document, Report};
use crate::engine::Session;
use crate::engine::hosted::{AnswerReceipt, PromptPage, SubagentAction, Ticket};
use crate::results::editor_turn::{AWAITING_RESPONSES, how_to_seat, seats_json, tickets};
use crate::text::markdown::inline;

/// Renders a run that has issued its tickets and has no result yet, with instructions for the
/// editor.
pub fn markdown(session: &Session) -> Document {
    let subject = match &session.run.spec {
        Spec::Review(review) if review.reply.is_some() => "your reply to a finding",
        spec => spec.subject(),
    };
    let mut head = vec![
        format!("# Seats to fill: {}", title(subject)),
        format!("**Session:** {}", session.run.id),
        "**Status:** awaiting your subagents. There is no result yet.".into(),
    ];
    head.extend(note_lines(&session.notes()));
    let mut conclusion = instructions(&session.run.id, tickets(session));
    conclusion.push(
        "If your subagents can't call tools, call `brainstorm_turn` for each yourself, and pass its \
         prompts and answers on unchanged."
            .into(),
    );
    Document { head, conclusion, ..Document::default() }
}

/// Tells the editor to start a subagent for each of `seats` with its ticket, and then to collect
/// the result.
pub fn instructions(session_id: &str, seats: &[Ticket]) -> Vec<String> {
    let line = |seat: &Ticket| format!("- {}: ticket {}", inline(&seat.model), seat.ticket);
    vec![
        how_to_seat(seats),
        Vec::from_iter(seats.iter().map(line)).join("\n"),
        format!("Then call `brainstorm_result` with:\n- session_id: \"{session_id}\""),
    ]
}

/// The reply of `brainstorm_result` for a run that waits for seats whose subagents are not running.
pub struct AwaitedSeats {
    pub session_id: String,
    pub seats: Vec<Ticket>,
}

impl Report for AwaitedSeats {
    /// Tells the editor which seats still need a subagent, and repeats their tickets.
    fn markdown(&self) -> Document {
        let status = "**Status:** awaiting your subagents. These seats have a prompt that nobody has \
                      fetched. If a subagent has stopped, a new one can go on with its ticket.";
        let conclusion = instructions(&self.session_id, &self.seats);
        Document { head: vec![status.into()], conclusion, ..Document::default() }
    }

    fn json(&self) -> Value {
        json!({
            "status": AWAITING_RESPONSES, "session_id": self.session_id, "participants": [],
            "next": seats_json(&self.seats),
        })
    }

    fn is_error(&self) -> bool {
        false
    }
}

/// The reply to one call of `brainstorm_turn`.
pub struct SeatReply<'a> {
    pub seat: &'a Ticket,
    /// What became of the answer in the call. None if it had no answer.
    pub filed: Option<AnswerReceipt>,
    /// What the subagent is to do next.
    pub next: SubagentAction,
}

impl SeatReply<'_> {
    /// Renders the reply as Markdown: what became of the answer, any page of the next prompt, and
    /// the call to make next.
    pub fn text(&self) -> String {
        let mut blocks = Vec::from_iter(self.receipt());
        if let SubagentAction::Answer(page) = &self.next {
            let pages = match page.of {
                1 => String::new(),
                of => format!(", page {} of {of}", page.number),
            };
            blocks.extend([format!("# Turn {}{pages}", page.turn), page.text.to_string()]);
        }
        blocks.push(self.instruction());
        blocks.join("\n\n")
    }

    /// Returns the reply as JSON. Its `status` is `prompt`, `wait` or `stop`, and its `note` has
    /// the same sentences as the text.
    pub fn json(&self) -> Value {
        let note = match self.receipt() {
            Some(receipt) => format!("{receipt} {}", self.instruction()),
            None => self.instruction(),
        };
        let mut reply = match &self.next {
            SubagentAction::Answer(PromptPage { turn, number, of, text }) => {
                json!({"status": "prompt", "turn": turn, "page": number, "pages": of, "prompt": text})
            }
            SubagentAction::Wait { after } => json!({"status": "wait", "turn": after}),
            SubagentAction::MakeWay
            | SubagentAction::Left(_)
            | SubagentAction::Finished
            | SubagentAction::Abandoned => {
                json!({"status": "stop"})
            }
        };
        reply["recorded"] = (self.filed == Some(AnswerReceipt::Recorded)).into();
        reply["note"] = note.into();
        reply
    }

    /// Tells the subagent whether its answer was recorded. Returns None if the call had no answer.
    fn receipt(&self) -> Option<String> {
        let receipt = match self.filed? {
            AnswerReceipt::Recorded => "Your answer is recorded.",
            AnswerReceipt::AlreadyAnswered => {
                "That turn has been answered already, and its answer stays."
            }
            AnswerReceipt::MayBeResent => {
                "That is your last answer again, which is already recorded. If it answers this turn \
                 too, send it once more."
            }
            AnswerReceipt::NotAsked => {
                "That answer was not recorded, as you hold no prompt that awaits it."
            }
            AnswerReceipt::PageUnread(_) => {
                "That answer was not recorded, as you have not read every page."
            }
        };
        Some(receipt.into())
    }

    /// Tells the subagent what to do next, with the exact call: read on, answer, wait or stop.
    fn instruction(&self) -> String {
        let call = format!("`brainstorm_turn` with ticket: \"{}\"", self.seat.ticket);
        match &self.next {
            SubagentAction::Answer(page) if page.number < page.of => {
                format!("**Read on** before you answer: call {call}, page: {}.", page.number + 1)
            }
            SubagentAction::Answer(page) => format!(
                "**Answer:** call {call}, turn: {}, and your whole reply as `answer`, also where it \
                 asks to look something up. Use no other tool.{}",
                page.turn,
                self.ask_for_model()
            ),
            SubagentAction::Wait { after } => format!(
                "**Wait:** other seats are at work, and you may be asked more. Call {call}, turn: \
                 {after}, and no answer. That call returns when there is news."
            ),
            SubagentAction::MakeWay => {
                "**Stop** for now: the run needs another seat, whose subagent is not \
                              running. Tell the editor to call `brainstorm_result`."
                    .into()
            }
            SubagentAction::Left(failure) => {
                format!(
                    "**Stop:** this ticket is spent, as its seat has failed. {}",
                    inline(&failure.message)
                )
            }
            SubagentAction::Finished => {
                "**Stop:** the run is finished, and this ticket is spent. Say only that \
                 you are done. The editor gets the result itself."
                    .into()
            }
            SubagentAction::Abandoned => {
                "**Stop:** the run was cancelled or has expired, and this ticket is spent.".into()
            }
        }
    }

    /// Asks the subagent to name its model if that is not the seat's, since an editor may not have
    /// the seat's model. It is asked on every turn, since any may be a new subagent's first.
    /// Returns "" for a seat that just takes the editor's own model.
    fn ask_for_model(&self) -> String {
        if self.seat.model == EDITORS_MODEL {
            return String::new();
        }
        let model = inline(&self.seat.model);
        format!(" This seat is for {model}. If you are another model, add its name as `model`.")
    }
}

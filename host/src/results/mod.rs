//! Turns a session into its result as data. `app` stores that beside a finished run, and `report`
//! prints it.
//!
//! The JSON is a public format. This module must not know how a result is laid out for people, or
//! how runs are planned and started.

pub mod consensus;
pub mod debate;
pub mod editor_turn;
mod next_steps;
mod review;
pub mod subject;

use brainstorm_core::cost::CostRow;
use brainstorm_core::result::{AnswerRecord, LookupRecord, Summary};
use brainstorm_core::{Outcome, Reply};
use serde_json::{Value, json};

pub use self::next_steps::{NextSteps, ReviewOrigin, steps_to_accept};
pub use self::review::{review, review_schema};
use crate::engine::Session;

/// Returns the result of `session` as a JSON object, with the most important fields first. A saved
/// run keeps the result that it ended with.
///
/// If the run waits for the editor, the object's `next` field says what the editor is to do.
pub fn json(session: &Session) -> Value {
    match &session.outcome {
        Outcome::Debate(debate) => {
            stored_or(session, |object| debate::fill(object, session, debate))
        }
        Outcome::Consensus(run) => stored_or(session, |object| consensus::fill(object, run)),
        _ if session.is_waiting() => stored_or(session, |object| {
            object["status"] = editor_turn::AWAITING_RESPONSES.into();
            object["participants"] = json!([]);
            object["next"] = editor_turn::seats_json(editor_turn::tickets(session));
        }),
        Outcome::Review(state) => json!(review(session, state)),
        Outcome::Ask(_) | Outcome::Critiques(_) | Outcome::Judging(_) | Outcome::Listing(_) => {
            stored_or(session, |object| fill_answers(object, session))
        }
    }
}

/// Returns the result that was stored with the run, if there is one. Otherwise builds the fields
/// that all results share, and has `fill` add the flow's own.
fn stored_or(session: &Session, fill: impl FnOnce(&mut Value)) -> Value {
    if let Some(stored) = &session.stored_result {
        return stored.clone();
    }
    let mut object = shared_fields(session);
    fill(&mut object);
    object
}

/// Returns the status, the cost and the notes with which every result begins.
pub fn summary(session: &Session) -> Summary {
    let cost_breakdown = CostRow::all(&session.run.log, &session.run.seats);
    let spending = CostRow::total(&cost_breakdown);
    Summary {
        status: session.status(),
        session_id: session.run.id.clone(),
        created_at: session.run.created_at.clone(),
        saved: session.is_saved(),
        independent_models: session.outcome.flow().independent_models(),
        usage: spending.usage,
        cost_usd: spending.total_usd(),
        cost: spending.to_string(),
        cache_saved_usd: CostRow::total_saved_usd(&cost_breakdown),
        cost_breakdown,
        elapsed_ms: session.run.log.elapsed().as_millis() as u64,
        notes: session.notes(),
    }
}

/// Returns the fields that every flow's result starts with: the summary, the subject, the lookups,
/// and any votes.
fn shared_fields(session: &Session) -> Value {
    let mut object = json!(summary(session));
    object["subject"] = subject::json(&session.run.spec);
    object["reads"] = json!(LookupRecord::all(&session.run.log));
    if let Some(ballot) = session.outcome.flow().ballot() {
        object["ballot"] = json!(ballot);
    }
    object
}

/// Returns one reply in the form in which results show it.
fn reply_json(reply: &Reply) -> Value {
    json!(AnswerRecord::from(reply))
}

/// Adds the topic and each model's own answer to the result `object`.
fn fill_answers(object: &mut Value, session: &Session) {
    object["topic"] = session.run.spec.subject().into();
    object["participants"] = session.outcome.flow().replies().into_iter().map(reply_json).collect();
}

//! A session's result as JSON. `app` stores it beside a finished run, and `report` prints it.

pub mod consensus;
pub mod debate;
mod editor_turn;
mod reply;
mod review;
pub mod subject;

use brainstorm_core::Outcome;
use serde_json::{Value, json};

use self::reply::reply_json;
use crate::engine::Session;

/// An object whose most important fields come first. A saved run keeps the result that it ended with.
pub fn json(session: &Session) -> Value {
    if let Some(recorded) = &session.recorded {
        return recorded.clone();
    }
    let mut object = head(session);
    match &session.outcome {
        Outcome::Debate(debate) => debate::fill(&mut object, session, debate),
        Outcome::Review(review) => review::fill(&mut object, review),
        Outcome::Consensus(run) => consensus::fill(&mut object, run),
        Outcome::Ask(_) | Outcome::Critiques(_) => fill_answers(&mut object, session),
    }
    object
}

/// The fields that every result starts with.
fn head(session: &Session) -> Value {
    let flow = session.outcome.flow();
    let spending = session.spending();
    let mut head = json!({
        "status": session.status(),
        "session_id": session.run.id,
        "created_at": session.run.created_at,
        "saved": session.is_saved(),
        "independent_models": flow.independent_models(),
        "usage": spending.usage,
        "cost_usd": spending.total_usd(),
        "cost": spending.to_string(),
        "elapsed_ms": session.run.log.elapsed().as_millis() as u64,
        "notes": session.notes(),
        "subject": subject::json(&session.run.spec),
        "reads": subject::reads_json(&session.run),
    });
    if let Some(ballot) = flow.ballot() {
        head["ballot"] = json!(ballot);
    }
    head
}

/// Adds each model's answer, unmerged.
fn fill_answers(object: &mut Value, session: &Session) {
    object["topic"] = session.run.spec.subject().into();
    object["participants"] = session.outcome.flow().replies().into_iter().map(reply_json).collect();
}

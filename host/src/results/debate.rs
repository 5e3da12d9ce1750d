//! Builds the JSON result of a debate.

use std::time::Duration;

use brainstorm_core::attribution::Attribution;
use brainstorm_core::cost::Cost;
use brainstorm_core::flow::debate::{Debate, Next, Synthesis};
use brainstorm_core::{Reply, Seat};
use serde_json::{Value, json};

use super::editor_turn;
use super::reply_json;
use crate::engine::Session;

/// Adds the fields of a debate to the result `object`. A debate that waits for the editor also gets
/// a waiting `status`, and `next`.
pub fn fill(object: &mut Value, session: &Session, debate: &Debate) {
    object["synthesis"] =
        debate.synthesis.as_ref().map(|synthesis| synthesis_json(debate, synthesis)).into();
    if debate.next() != Next::Done && session.halted.is_none() {
        object["status"] = editor_turn::status(debate).into();
        object["next"] = editor_turn::json(session, debate);
    }

    object["topic"] = json!(debate.spec.question.topic);
    object["mode"] = json!(debate.spec.mode);
    object["style"] = json!(debate.spec.style);
    object["participants"] =
        debate.present().filter_map(|seat| participant_json(debate, seat)).collect();

    let rounds = debate.rounds.iter().zip(1..).filter(|(round, _)| !round.is_empty());
    let round = |(replies, number): (&Vec<Reply>, usize)| {
        Value::from_iter([
            ("round", number.into()),
            ("responses", replies.iter().map(reply_json).collect::<Value>()),
        ])
    };
    object["rounds"] = rounds.map(round).collect();
}

/// Returns a sentence that says who wrote the synthesis, or that nobody could. Unless the chosen
/// model or a subagent wrote it, the failures of those who were asked follow.
pub fn synthesis_credit(debate: &Debate, synthesis: &Synthesis) -> String {
    let mut failures = String::new();
    for reply in &synthesis.tries {
        if let Some(failure) = reply.error() {
            failures += &format!(" {}: {failure}", reply.id);
        }
    }
    let chosen = &debate.spec.synthesizer;
    match synthesis.author() {
        None => format!(
            "Synthesis failed: no model could write it. The rounds are shown in full.{failures}"
        ),
        Some(author) if author.is_from_editor() => {
            format!("Written by the editor's subagent, under the name {}.", author.id)
        }
        Some(author) if author.id == *chosen => format!("Written by {chosen}."),
        Some(author) => format!("Written by {}, as a stand-in for {chosen}.{failures}", author.id),
    }
}

/// Lists each failed turn of the rounds, as `seat: cause`.
pub fn failures(debate: &Debate) -> Vec<String> {
    debate.turns().filter_map(|reply| Some(format!("{}: {}", reply.id, reply.error()?))).collect()
}

/// Returns the synthesis as JSON: its sections, its author, and each try without its text. A long
/// form adds its checked points.
fn synthesis_json(debate: &Debate, synthesis: &Synthesis) -> Value {
    let author = synthesis.author();
    let chosen = &debate.spec.synthesizer;
    let has_stand_in = author.is_some_and(|author| author.id != *chosen);
    let mut object = json!({
        "recommendation": synthesis.recommendation,
        "tradeoffs": synthesis.tradeoffs,
        "disagreement": synthesis.disagreement,
        "text": author.and_then(Reply::text).map(|text| debate.with_names(text)),
        "synthesizer": author.map(|author| &author.id),
        "stand_in_for": has_stand_in.then_some(chosen),
        "error": author.is_none().then(|| synthesis_credit(debate, synthesis)),
    });

    if let (Some(long), Some(fields)) = (&synthesis.long_form, object.as_object_mut()) {
        fields.extend(json!(long).as_object().cloned().unwrap_or_default());
        fields.insert("failures".into(), failures(debate).into());
        // Only the preamble is given, since the whole text would put the unchecked claims beside
        // the checked ones.
        fields.insert(
            "text".into(),
            Some(&*synthesis.preamble).filter(|text| !text.is_empty()).into(),
        );
    }

    if let Some(choice) = &synthesis.choice {
        object["choice"] = choice.as_str().into();
    }
    if !synthesis.options.is_empty() {
        object["options"] = json!(synthesis.options);
    }
    object["tries"] = synthesis.tries.iter().map(|reply| without_text(reply_json(reply))).collect();
    object
}

fn without_text(mut reply: Value) -> Value {
    if let Some(fields) = reply.as_object_mut() {
        fields.shift_remove("text");
    }
    reply
}

/// Sums up `seat` over all rounds as JSON: its last answer, its last failure, its total usage, cost
/// and time, and any swapped model. `None` if the seat never replied.
fn participant_json(debate: &Debate, seat: &Seat) -> Option<Value> {
    let turns = || debate.turns().filter(|reply| reply.id == seat.id);
    let mut summary = turns().rfind(|reply| reply.answer.is_ok()).or(turns().next_back())?.clone();
    summary.usage = None;
    summary.cost = Cost::Nothing;
    summary.elapsed = Duration::ZERO;
    for turn in turns() {
        summary.add_spending(turn);
    }
    if let Some(swapped) = turns().find(|reply| reply.attribution == Attribution::Mismatch) {
        summary.attribution = swapped.attribution;
        summary.served_model = swapped.served_model.clone();
    }

    let mut object = reply_json(&summary);
    let failure = turns().filter_map(Reply::error).next_back();
    object["error"] = json!(failure.map(|failure| &failure.message));
    object["error_kind"] = json!(failure.map(|failure| failure.kind));
    object["label"] = json!(seat.label);
    object["independent"] = json!(debate.vote_of(&seat.id).is_some());
    Some(object)
}

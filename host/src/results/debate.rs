//! A debate as JSON.

use brainstorm_core::attribution::Attribution;
use brainstorm_core::flow::debate::{Debate, Next, Synthesis};
use brainstorm_core::{Reply, Seat};
use serde_json::{Value, json};

use super::editor_turn;
use super::reply_json;
use crate::engine::Session;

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

/// Who wrote the synthesis, or why there is none.
pub fn synthesis_credit(debate: &Debate, synthesis: &Synthesis) -> String {
    let failures = synthesis
        .tries
        .iter()
        .filter_map(|reply| Some(format!(" {}: {}", reply.id, reply.error()?)));
    let failures: String = failures.collect();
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

/// Each failed turn, as its seat and the cause.
pub fn failures(debate: &Debate) -> Vec<String> {
    debate.turns().filter_map(|reply| Some(format!("{}: {}", reply.id, reply.error()?))).collect()
}

fn synthesis_json(debate: &Debate, synthesis: &Synthesis) -> Value {
    let author = synthesis.author();
    let mut object = json!({
        "recommendation": synthesis.recommendation,
        "tradeoffs": synthesis.tradeoffs,
        "disagreement": synthesis.disagreement,
        "text": author.and_then(Reply::text).map(|text| debate.with_names(text)),
        "synthesizer": author.map(|author| &author.id),
        "stand_in_for": author.filter(|author| author.id != debate.spec.synthesizer).map(|_| &debate.spec.synthesizer),
        "error": author.is_none().then(|| synthesis_credit(debate, synthesis)),
    });
    if let (Some(long), Some(fields)) = (&synthesis.long_form, object.as_object_mut()) {
        fields.extend(json!(long).as_object().cloned().unwrap_or_default());
        fields.insert("failures".into(), failures(debate).into());
        // The whole text would put the unchecked claims beside the checked ones.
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
    reply.as_object_mut().map(|fields| fields.shift_remove("text"));
    reply
}

/// A seat over the whole debate: its last answer, its last failure, and its totals.
fn participant_json(debate: &Debate, seat: &Seat) -> Option<Value> {
    let turns = || debate.turns().filter(|reply| reply.id == seat.id);
    let mut summary = turns().rfind(|reply| reply.answer.is_ok()).or(turns().next_back())?.clone();
    (summary.usage, summary.cost, summary.elapsed) = Default::default();
    turns().for_each(|turn| summary.add_spending(turn));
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

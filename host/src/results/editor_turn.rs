//! What a waiting debate needs from the editor, as JSON.

use brainstorm_core::flow::debate::{Debate, Mode, Next};
use serde_json::{Value, json};

pub fn status(debate: &Debate) -> &'static str {
    match (debate.spec.mode, debate.next()) {
        (Mode::Hosted, Next::Synthesis) => "awaiting_synthesis",
        (Mode::Hosted, _) => "awaiting_responses",
        _ => "awaiting_response",
    }
}

pub fn json(debate: &Debate) -> Value {
    let mut next =
        json!({"tool": "brainstorm_respond", "round": debate.step(), "rounds": debate.spec.rounds});
    if debate.spec.mode == Mode::Hosted {
        let (system, user) = debate.hosted_prompt();
        next["tool"] = json!("brainstorm_collect");
        next["voices"] = match debate.next() {
            Next::Synthesis => json!([{"model": debate.spec.synthesizer, "first_line": ""}]),
            _ => debate
                .waiting()
                .map(|seat| json!({"model": seat.id, "first_line": debate.first_line(seat)}))
                .collect(),
        };
        next["system"] = json!(system);
        next["user"] = json!(user);
    }
    next
}

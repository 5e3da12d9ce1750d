//! Builds the JSON result of a consensus run.

use brainstorm_core::flow::consensus::{Consensus, Opinion, Round};
use serde_json::{Value, json};

use super::reply_json;

/// Adds the fields of a consensus to the result `object`: its verdict, its final plan and its
/// rounds.
pub fn fill(object: &mut Value, run: &Consensus) {
    object["converged"] = run.has_converged().into();
    object["verdict"] = json!(run.verdict());
    object["confidence"] = run.confidence().into();
    object["stop_reason"] = json!(run.stop_reason());
    object["approving_models"] = run.approving_models().into();
    object["arbiter"] = json!(run.arbiter().id);
    object["final_plan"] = json!(run.plan());
    object["topic"] = json!(run.spec.question.topic);

    let opinions = |round: &Round| round.opinions.iter().map(opinion_json).collect::<Value>();
    object["participants"] = opinions(run.last_heard());
    let round = |(round, number): (&Round, usize)| {
        json!({
            "round": number,
            "blind_review": round.blind,
            "responses": opinions(round),
            "verdict": round.adjudication.as_ref().map(|ruling| ruling.verdict),
            "decisions": round.decisions(),
            "change": round.change,
        })
    };
    object["rounds"] = heard(run).map(round).collect();
}

/// Returns a peer's reply as JSON, with its parsed verdict and issues.
fn opinion_json(opinion: &Opinion) -> Value {
    let mut fields = reply_json(&opinion.reply);
    fields["verdict"] = json!(opinion.verdict);
    fields["issues"] = json!(opinion.issues);
    fields["follow_up_text"] = json!(opinion.second.as_ref().map(|second| second.text()));
    fields
}

/// Yields the rounds in which the peers were heard, with their numbers from 1.
pub fn heard(run: &Consensus) -> impl Iterator<Item = (&Round, usize)> {
    run.rounds().iter().filter(|round| !round.opinions.is_empty()).zip(1..)
}

//! Words what came of an author's reply to a finding.

use brainstorm_core::flow::review::{ReplyOutcome, ReviewFinding, ReviewResult, Standing};

use super::finding;

/// Returns plain sentences on what became of the finding, who changed their mind, and each model's
/// answer. Empty for a review that is no reply.
pub fn sentences(result: &ReviewResult) -> Vec<String> {
    let Some(reply) = &result.reply else { return Vec::new() };
    let Ok(finding) = result.finding(&reply.finding) else { return Vec::new() };

    let minds = match &reply.changed_their_mind[..] {
        [] => "Nobody changed their mind.".to_owned(),
        [one] => format!("{one} changed its mind."),
        several => format!("{} changed their minds.", several.join(", ")),
    };
    let mut sentences =
        vec![format!("\"{}\" {}. {minds}", finding.title, what_became_of(reply, finding))];
    sentences.extend(reply.rulings.iter().map(finding::ruling));
    if finding.stands() && result.summary.independent_models < 2 {
        sentences.push(
            "It takes two different models to withdraw or lower a finding, and fewer answered."
                .into(),
        );
    }
    sentences
}

/// Says what became of `finding` after the reply, as a phrase to follow its title: `is refuted`.
fn what_became_of(reply: &ReplyOutcome, finding: &ReviewFinding) -> String {
    match finding.standing {
        Standing::Refuted => "is refuted".into(),
        Standing::Preexisting => "is older than the change".into(),
        Standing::Dismissed => "stays dismissed".into(),
        _ if finding.severity != reply.severity_before => {
            format!("is now {}, and was {}", finding.severity, reply.severity_before)
        }
        _ if finding.blocks => "stands, and blocks".into(),
        _ => "stands".into(),
    }
}

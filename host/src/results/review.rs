//! A code review as JSON.

use brainstorm_core::flow::review::{MergedFinding, Review, Reviewer};
use brainstorm_core::read::finding::Severity;
use serde_json::{Value, json};

use super::reply::reply_json;

pub fn fill(object: &mut Value, review: &Review) {
    object["title"] = json!(review.spec.title);
    object["verdict"] = json!(review.verdict);
    object["reason"] = json!(review.reason);
    object["findings"] = review.findings.iter().map(finding_json).collect();
    if review.spec.since.is_some() {
        object["fixed"] = review.fixed.iter().map(finding_json).collect();
    }
    object["coverage"] = json!(review.coverage());
    object["participants"] = review.participants.iter().map(reviewer_json).collect();
    if !review.examinations.is_empty() {
        object["examinations"] = review.examinations.iter().map(reply_json).collect();
    }
    object["basis"] = json!(review.basis());
}

/// An answer that does not count has both its text and an error.
fn reviewer_json(Reviewer { reply, answer, first_answer, .. }: &Reviewer) -> Value {
    let mut fields = reply_json(reply);
    (fields["text"], fields["finish"]) =
        (json!(answer), json!(answer.as_ref().map(|_| reply.finish)));
    if first_answer.is_some() {
        fields["first_text"] = json!(first_answer);
    }
    fields
}

fn finding_json(merged: &MergedFinding) -> Value {
    let mut fields = json!(merged);
    fields["graded"] = json!(merged.finding.severity != Severity::Ungraded);
    fields
}

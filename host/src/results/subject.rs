//! Builds the `subject` field of a result, which says what the run was about.

use brainstorm_core::Spec;
use brainstorm_core::flow::review::Subject;
use serde_json::{Value, json};

/// Returns a review's change as JSON, or for any other run its question and the files sent along.
pub fn json(spec: &Spec) -> Value {
    if let Spec::Review(review) = spec {
        return json!(Subject::from_spec(review));
    }
    let files = spec.question().map(|question| question.files.as_slice()).unwrap_or_default();
    json!({"question": spec.subject(), "files": files})
}

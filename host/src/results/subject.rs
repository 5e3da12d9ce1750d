//! What a run judged, as JSON.

use brainstorm_core::Spec;
use brainstorm_core::flow::review::Subject;
use serde_json::{Value, json};

pub fn json(spec: &Spec) -> Value {
    if let Spec::Review(review) = spec {
        return json!(Subject::of(review));
    }
    let files = spec.question().map(|it| it.files.as_slice()).unwrap_or_default();
    json!({"question": spec.subject(), "files": files})
}

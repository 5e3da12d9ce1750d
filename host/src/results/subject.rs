//! What a run judged, and what its models looked up, as JSON.

use brainstorm_core::look::{Look, Seen};
use brainstorm_core::{Run, Spec};
use serde_json::{Value, json};

pub fn json(spec: &Spec) -> Value {
    let sent = spec.question().map(|it| it.files.as_slice()).unwrap_or_default();
    let Spec::Review(review) = spec else {
        return json!({"question": spec.subject(), "files": sent});
    };
    let rules: Vec<_> = review.rules.iter().map(|rule| &rule.path).collect();
    let change = review.whole_change();
    json!({
        "question": spec.subject(), "base": change.base, "head": change.head, "files": change.paths(),
        "context_files": sent, "rules": rules,
    })
}

/// The models' lookups. Code's own checks of quotes are left out, since no model saw them.
pub fn lookups(run: &Run) -> impl Iterator<Item = (&Look, &Seen)> {
    run.log.lookups().filter(|(look, _)| !matches!(look, Look::Find { .. }))
}

pub fn reads_json(run: &Run) -> Value {
    let read = |(look, Seen { files, .. }): (&Look, &Seen)| match look {
        Look::Read { path, from, to } => {
            json!({"read": path, "from": from, "to": to, "files": files})
        }
        Look::Search(text) => json!({"search": text, "files": files}),
        Look::List(folder) | Look::Find { path: folder, .. } => {
            json!({"list": folder, "files": files})
        }
    };
    lookups(run).map(read).collect()
}

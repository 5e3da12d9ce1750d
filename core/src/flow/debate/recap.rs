//! Retells a run of another flow, such as a review, for a debate that follows it up.

use std::sync::Arc;

use crate::chat::Attachment;
use crate::text::quote;
use crate::{Run, Spec};

/// The question and the answers of an earlier run, as text to put before a debate's first prompt.
#[derive(Clone, Debug)]
pub struct Recap {
    pub text: Arc<str>,
    pub attachments: Vec<Arc<Attachment>>,
}

impl Recap {
    /// Retells `run`, with each answer under its seat's label. Returns `None` for a debate, whose
    /// conversations simply go on.
    pub fn from_run(run: &Run) -> Option<Self> {
        if let Spec::Debate(_) = run.spec {
            return None;
        }

        let attachments =
            run.spec.question().map(|question| question.attachments.clone()).unwrap_or_default();
        let mut parts = vec![
            format!("This panel has worked together before, on this {}.", run.spec.kind()),
            quote::material("earlier", run.spec.texts().join("\n\n").trim()),
            "These were its answers, in order.".into(),
        ];
        for (turn, reply) in run.log.replies() {
            let Some(seat) = run.seats.iter().find(|seat| seat.id == turn.seat) else { continue };
            let Some(text) = reply.text() else { continue };
            // Only a judge has no label.
            let label = if seat.label.is_empty() { "Arbiter" } else { &seat.label };
            parts.push(quote::answer(label, text));
        }
        parts.push("A follow-up question comes next.\n\n".into());
        Some(Self { text: parts.join("\n\n").into(), attachments })
    }
}

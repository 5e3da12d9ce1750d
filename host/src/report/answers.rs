//! Renders as Markdown a run that is just each model's own answer, such as `ask` or `quick`.

use brainstorm_core::Spec;

use super::Document;
use super::common::{
    attribution_line, failures_line, names, panel_line, reply_section, status_lines, title,
};
use crate::engine::Session;
use crate::results::summary;
use crate::text::markdown::inline;

/// Returns true if the run asked for short answers, as `quick` does.
pub fn is_quick(session: &Session) -> bool {
    matches!(&session.run.spec, Spec::Ask(spec) if spec.brief.is_some())
}

/// Renders the run's facts, followed by a section for each model's answer or error.
pub fn markdown(session: &Session) -> Document {
    let replies = session.outcome.flow().replies();
    let kind = if is_quick(session) { "Quick Brainstorm" } else { "Answers" };
    let mut head = vec![
        format!("# {kind}: {}", title(session.run.spec.subject())),
        panel_line("Models", &names(replies.iter().map(|reply| &reply.id)), &summary(session)),
        failures_line(replies.clone()),
    ];
    head.extend(status_lines(session));
    head.push(attribution_line(replies.clone()));

    let sections = replies
        .iter()
        .map(|reply| reply_section(&format!("## {}", inline(&reply.id)), reply, str::to_owned));
    Document { head, body: sections.flatten().collect(), ..Document::default() }
}

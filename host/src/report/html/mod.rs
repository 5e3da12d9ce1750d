//! Renders a report as one self-contained HTML page, which runs no script and loads nothing.
//!
//! This file has the frame of every page, and each kind of run has a file for its body. The module
//! must not know where a page goes, and writes no file.

mod audition;
mod ballot;
mod consensus;
mod debate;
mod markup;
mod parts;
mod plot;
mod review;
mod spending;

use brainstorm_core::Outcome;
use brainstorm_core::flow::review::ReviewResult;
use brainstorm_core::result::{AnswerRecord, LookupRecord, Summary};
use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use self::audition::page as audition_page;
use self::parts::{badge, notes};
use super::{answers, date, seconds, subject};
use crate::engine::Session;
use crate::results;
use crate::text::{controls_shown, count, shorten};

const TITLE_BYTES: usize = 300;

/// The facts that a run's page shows around its body: in its header, and in its section on cost.
struct Frame<'a> {
    /// The kind of run, such as "Code review".
    kind: &'a str,
    /// The topic or question, which is the page's title.
    subject: &'a str,
    summary: &'a Summary,
    /// A sentence on how many models answered.
    turnout: String,
    /// The revisions and files that the models were shown. It may be empty.
    judged: String,
    lookups: &'a [LookupRecord],
    answers: Vec<&'a AnswerRecord>,
}

/// Renders any run as a whole HTML page. If its models voted, the chart of the vote comes first.
pub fn page(session: &Session) -> String {
    let flow = session.outcome.flow();
    let (kind, body) = match &session.outcome {
        Outcome::Review(state) => return review_page(&results::review(session, state)),
        Outcome::Debate(debate) => {
            let rounds = count(debate.rounds_held(), "round");
            (format!("Debate · {} · {rounds}", debate.spec.style.as_str()), debate::body(debate))
        }
        Outcome::Consensus(run) => ("Consensus".into(), consensus::body(run)),
        Outcome::Ask(_) | Outcome::Critiques(_) | Outcome::Judging(_) | Outcome::Listing(_) => {
            let kind = if answers::is_quick(session) { "Quick answers" } else { "Answers" };
            (kind.into(), parts::answers("Answers", flow.replies(), str::to_owned))
        }
    };

    let answers: Vec<_> = flow.replies().into_iter().map(AnswerRecord::from).collect();
    let frame = Frame {
        kind: &kind,
        subject: session.run.spec.subject(),
        summary: &results::summary(session),
        turnout: flow.turnout(),
        judged: subject::line(&session.run.spec),
        lookups: &LookupRecord::all(&session.run.log),
        answers: answers.iter().collect(),
    };
    framed(frame, html! { @if let Some(votes) = flow.ballot() { (ballot::chart(&votes)) } (body) })
}

/// Renders a review's result as a whole HTML page.
fn review_page(result: &ReviewResult) -> String {
    let frame = Frame {
        kind: "Code review",
        subject: &result.subject.question,
        summary: &result.summary,
        turnout: result.turnout(),
        judged: subject::of_review(&result.subject),
        lookups: &result.reads,
        answers: result.answers().collect(),
    };
    framed(frame, review::body(result))
}

/// Renders a whole page, with `body` between a header of the run's facts and its time and cost.
fn framed(frame: Frame, body: Markup) -> String {
    let Frame { kind, subject, summary, turnout, judged, lookups, answers } = frame;
    let looked_up = subject::lookups_line(lookups);
    let title = shorten(subject, TITLE_BYTES);
    let main = html! {
        header {
            p.kind { (kind) }
            h1 { (title) }
            @if title != subject { (markup::folded("In full", subject, false)) }
            p.facts {
                (badge(summary.status.into(), summary.status.as_str()))
                " " (turnout) " Time: " (seconds(summary.elapsed())) ". Cost: " (summary.cost) "."
            }
            p.facts {
                (date(&summary.created_at)) "."
                @if !judged.is_empty() { " Judged: " (judged) "." }
                @if !looked_up.is_empty() { " Looked up: " (looked_up) "." }
            }
            (notes(&summary.notes))
        }
        (body)
        (spending::section(&answers, &summary.cost_breakdown))
    };
    document(&title, main)
}

/// Wraps `main` in an HTML document with the inline stylesheet, and a content security policy that
/// allows nothing else. Control characters are made visible.
fn document(title: &str, main: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { main { (main) } }
        }
    };
    controls_shown(&page.0).into_owned()
}

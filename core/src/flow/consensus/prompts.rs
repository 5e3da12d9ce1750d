//! Builds the prompts of a consensus run. Models know each other only by anonymous labels.

use super::adjudication::raised_issues;
use super::{Consensus, IssueDecision, Round};
use crate::labels;
use crate::text::{fill, markdown, quote};

/// The system text that is used when the caller names no expert.
pub const SYSTEM: &str = include_str!("prompts/system.md");

/// Builds the request to review the plan, for the peers and for the arbiter's blind review. From
/// round two on, it recaps the earlier decisions and changes. It never holds anyone's verdict.
pub fn review(run: &Consensus) -> String {
    let request = fill(include_str!("prompts/review.md"), &[("plan", &quoted_plan(run))]);
    let earlier = &run.rounds()[..run.rounds().len() - 1];

    let mut history = String::new();
    if !earlier.is_empty() {
        let recaps =
            Vec::from_iter(earlier.iter().zip(1..).map(|(round, number)| recap(round, number)));
        let recaps = quote::material("history", &recaps.join("\n\n"));
        history = fill(include_str!("prompts/history.md"), &[("rounds", &recaps)]);
    }
    [history, request].join("\n\n").trim_start().to_owned()
}

/// Builds the request for the arbiter's ruling, with its own blind review, the peers' reviews, and
/// a numbered list of their issues.
pub fn adjudication(run: &Consensus) -> String {
    let round = run.current();
    let numbered =
        raised_issues(&round.opinions).into_iter().zip(1..).map(|((_, issue), number)| {
            format!("{number}. [{}] {}", issue.category, markdown::inline(&issue.description))
        });
    fill(
        include_str!("prompts/adjudication.md"),
        &[
            ("plan", &quoted_plan(run)),
            ("blind", &quote::answer("you", round.blind.as_deref().unwrap_or_default())),
            (
                "reviews",
                &labels::quote_all(round.opinions.iter().map(|opinion| &opinion.reply), &run.seats),
            ),
            ("issues", &quote::material("issues", &numbered.collect::<Vec<_>>().join("\n"))),
        ],
    )
}

/// Builds the request for the arbiter to revise the plan after its decisions in this round.
pub fn revision(run: &Consensus) -> String {
    let round = run.current();
    fill(
        include_str!("prompts/revision.md"),
        &[
            ("plan", &quoted_plan(run)),
            ("blind", &quote::answer("you", round.blind.as_deref().unwrap_or_default())),
            (
                "reviews",
                &labels::quote_all(round.opinions.iter().map(|opinion| &opinion.reply), &run.seats),
            ),
            ("decisions", &quote::material("decisions", &list_decisions(round))),
        ],
    )
}

fn quoted_plan(run: &Consensus) -> String {
    quote::material("plan", run.plan())
}

/// Retells an earlier round: the arbiter's decisions, and what changed in the plan.
fn recap(round: &Round, number: usize) -> String {
    let change = round.change.as_deref().map_or("none".into(), markdown::inline);
    format!("Round {number}:\n{}\nChanges to the plan: {change}", list_decisions(round))
}

/// Lists the arbiter's decisions in `round`, one a line, each with its reason if it has one.
fn list_decisions(round: &Round) -> String {
    let line = |decision: &IssueDecision| {
        let action = decision.action.past_tense();
        let issue = markdown::inline(&decision.description);
        match markdown::inline(&decision.reason) {
            reason if reason.is_empty() => format!("- {action}: {issue}"),
            reason => format!("- {action}: {issue} Reason: {reason}"),
        }
    };
    round.decisions().iter().map(line).collect::<Vec<_>>().join("\n")
}

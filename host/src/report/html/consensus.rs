//! Renders the body of a consensus run's HTML page.

use brainstorm_core::flow::consensus::Consensus;
use maud::{Markup, html};

use super::markup::prose;
use super::parts::{Tone, answers, badge};
use crate::report::consensus::{events, outcome};
use crate::results::consensus::heard;

/// Renders the final plan with the run's outcome, and then each round's reviews and events.
pub fn body(run: &Consensus) -> Markup {
    let tone = if run.has_converged() { Tone::Good } else { Tone::Warning };
    html! {
        section.verdict {
            h2 { "Final plan" }
            p.ruling { (badge(tone, run.stage().name())) }
            p.facts { (outcome(run)) " Arbiter: " (run.arbiter().id) "." }
            (prose(run.plan()))
        }
        @for (round, number) in heard(run) {
            @let replies = round.opinions.iter().map(|opinion| &opinion.reply);
            (answers(&format!("Round {number}"), replies, str::to_owned))
            ul { @for event in events(round) { li { (event) } } }
        }
    }
}

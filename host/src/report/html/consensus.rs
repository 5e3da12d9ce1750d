//! A consensus run's page.

use brainstorm_core::flow::consensus::Consensus;
use maud::{Markup, html};

use super::markup::prose;
use super::parts::{Tone, answers, badge};
use crate::report::consensus::{events, outcome};
use crate::results::consensus::heard;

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
            (answers(&format!("Round {number}"), round.opinions.iter().map(|it| &it.reply), str::to_owned))
            ul { @for event in events(round) { li { (event) } } }
        }
    }
}

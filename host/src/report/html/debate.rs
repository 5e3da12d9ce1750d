//! Renders the body of a debate's HTML page.

use brainstorm_core::flow::debate::{Debate, LongForm};
use maud::{Markup, html};

use super::markup::{literal, prose};
use super::parts::{Tone, answers, badge, grid, notes};
use crate::report::debate::{point_lists, round_title, synthesis_sections};
use crate::results::debate::synthesis_credit;

/// Renders the synthesis, if there is one, and then each round's answers side by side.
pub fn body(debate: &Debate) -> Markup {
    html! {
        @if let Some(synthesis) = &debate.synthesis {
            section.verdict {
                h2 { "Synthesis" }
                (notes(debate.synthesis_against_tally().as_slice()))
                (prose(&synthesis.preamble))
                div.parts { @for (title, text) in synthesis_sections(synthesis) { div { h3 { (title) } (prose(text)) } } }
                p.facts { (synthesis_credit(debate, synthesis)) }
                @if let Some(author) = synthesis.author() { (notes(&author.notes)) }
            }
            @if let Some(long) = &synthesis.long_form { (points_grid(debate, long)) }
        }
        @for (round, number) in debate.rounds.iter().zip(1..).filter(|(round, _)| !round.is_empty()) {
            (answers(&format!("Round {number}: {}", round_title(debate, number)), round, |text| debate.with_names(text)))
        }
    }
}

/// Renders a long-form synthesis as a grid, which marks the seats that made each point.
fn points_grid(debate: &Debate, long: &LongForm) -> Markup {
    let seats: Vec<_> = debate
        .present()
        .map(|seat| (seat.id.as_str(), debate.vote_of(&seat.id).is_some()))
        .collect();
    let rows = point_lists(long).into_iter().flat_map(|(kind, points)| {
        points.iter().map(move |point| {
            let label = html! { (badge(Tone::Plain, kind)) (literal(&point.point)) };
            (label, point.participants.as_slice())
        })
    });
    html! { section {
        h2 { "Who said what" }
        (grid("Point", &seats, rows))
        p.facts { "Confidence: " (long.confidence) "." }
    } }
}

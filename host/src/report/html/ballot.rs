//! Renders a panel's vote as an HTML bar chart.

use brainstorm_core::ballot::Ballot;
use maud::{Markup, html};

use crate::report::ballot::{remarks, rows};

/// Renders a table with two bars for each choice, for the blind vote and the final one. The bars
/// are scaled so that the most votes fill a cell.
pub fn chart(ballot: &Ballot) -> Markup {
    let most =
        rows(ballot).map(|row| row.blind.len().max(row.last.len())).max().unwrap_or(0).max(1);
    html! { section.verdict.ballot {
        h2 { "Ballot" }
        p.lead { (ballot.summary()) }
        table {
            thead { tr { th { "Choice" } th { "Blind" } th { "Final" } } }
            tbody { @for row in rows(ballot) { tr {
                td { (row.choice) }
                @for seats in [row.blind, row.last] { td {
                    div.bar style={ "width: " (100 * seats.len() / most) "%" } {}
                    p.facts { strong { (seats.len()) } " " (seats.join(", ")) }
                } }
            } } }
        }
        @for remark in remarks(ballot) { p.facts { (remark) } }
    } }
}

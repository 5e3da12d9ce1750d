//! Renders a panel's vote as a small chart in Markdown. The HTML chart shares its rows and remarks.
//!
//! The blind vote is the one cast before the models saw each other's answers.

use brainstorm_core::ballot::{Ballot, Switch};

use super::common::{names, table};
use crate::text::markdown::inline;

/// One choice in a vote, with the seats that voted for it.
pub struct BallotRow<'a> {
    pub choice: &'a str,
    /// The seats that chose it in the blind vote.
    pub blind: &'a [String],
    /// The seats that chose it in the final vote.
    pub last: &'a [String],
}

/// Returns a row for each choice in the final vote, and then for those only in the blind vote.
pub fn rows(ballot: &Ballot) -> impl Iterator<Item = BallotRow<'_>> {
    let only_blind = ballot.blind.keys().filter(|choice| !ballot.last.contains_key(*choice));
    ballot.last.keys().chain(only_blind).map(|choice| BallotRow {
        choice,
        blind: ballot.blind.get(choice).map_or(&[], Vec::as_slice),
        last: ballot.last.get(choice).map_or(&[], Vec::as_slice),
    })
}

/// Returns a plain sentence for each change of sides, and for each seat that has no readable vote.
pub fn remarks(ballot: &Ballot) -> Vec<String> {
    let switched = |Switch { participant, from, to, round }: &Switch| {
        format!("{participant} went from {from} to {to} in round {round}.")
    };
    let silent = ballot.unreadable.iter().map(|seat| format!("{seat} cast no vote that counts."));
    ballot.switched.iter().map(switched).chain(silent).collect()
}

/// Returns the `**Ballot:**` line, which sums up the vote.
pub fn summary(ballot: &Ballot) -> String {
    format!("**Ballot:** {}", inline(&ballot.summary()))
}

/// Renders the vote as three blocks: its summary, a table with a bar for each choice, and remarks.
pub fn markdown(ballot: &Ballot) -> Vec<String> {
    let bar = |seats: &[String]| {
        format!("{} {}", "█".repeat(seats.len()), seats.len()).trim_start().to_owned()
    };
    let cells =
        |row: BallotRow| [inline(row.choice), bar(row.blind), bar(row.last), names(row.last)];
    let remarks: Vec<_> =
        remarks(ballot).iter().map(|remark| format!("- {}", inline(remark))).collect();
    vec![
        summary(ballot),
        table(["Choice", "Blind", "Final", "Who"], rows(ballot).map(cells)),
        remarks.join("\n"),
    ]
}

//! Reads and counts a panel's votes on named choices.
//!
//! A caller may give a question or a debate a [`Poll`]. Each answer then ends in a `CHOICE:` line,
//! and code, never a model, counts those lines into a [`Ballot`]. This module must not know which
//! flow holds the vote.

use std::collections::HashSet;

use anyhow::ensure;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::Reply;
use crate::text::markdown::lines_and_code;
use crate::text::{count, quote};

/// The choice that is always available, for a model that wants none of the listed ones.
pub const OTHER: &str = "other";
const MOST_CHOICES: usize = 16;
const LONGEST_CHOICE: usize = 200;
const LONGEST_STANCE: usize = 2000;
/// The opening and closing marks that models put around a vote without changing its meaning. The
/// first pair that fits is taken off, so the longer ones come first.
const WRAPPERS: &[(&str, &str)] = &[
    ("option ", ""),
    ("\\boxed{", "}"),
    ("\\text{", "}"),
    ("\\(", "\\)"),
    ("\\[", "\\]"),
    ("$", "$"),
    ("<b>", "</b>"),
    ("(", ")"),
    ("[", "]"),
    ("{", "}"),
    ("<", ">"),
    ("（", "）"),
    ("【", "】"),
    ("「", "」"),
    ("«", "»"),
    ("‘", "’"),
    ("", ")"),
    ("", "!"),
];
const MOST_WRAPPERS: usize = 6;

/// What a panel votes on, and the sides that its seats are given. Both may be empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Poll {
    pub choices: Vec<String>,
    /// The side that each seat must argue, by the seat's id.
    pub stances: IndexMap<String, String>,
}

/// The seats that voted for each choice.
pub type Tally = IndexMap<String, Vec<String>>;

/// The counted votes of a run.
#[derive(Clone, Debug, Serialize)]
pub struct Ballot {
    /// Votes that were cast before reading the others, and with no side assigned.
    pub blind: Tally,
    /// Each seat's vote in the last round.
    #[serde(rename = "final")]
    pub last: Tally,
    pub outcome: BallotOutcome,
    /// The choice that is unanimous, or has a majority.
    pub winner: Option<String>,
    /// Every change of a seat's vote, in the order of the rounds.
    pub switched: Vec<Switch>,
    /// The seats with no final vote that counts.
    pub unreadable: Vec<String>,
    /// Set where a choice has most of the seats, and does not win because it has only one model.
    #[serde(skip)]
    pub one_opinion: Option<OneOpinion>,
}

/// A choice that has most of the seats, but the votes of only one distinct model.
#[derive(Clone, Debug)]
pub struct OneOpinion {
    choice: String,
    /// Whether one of the votes for the choice is the editor's own.
    has_editor: bool,
}

/// How far the final votes agree. A win takes over half of the seats, and two distinct models.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BallotOutcome {
    Unanimous,
    Majority,
    Split,
}

/// A seat's change of vote. `round` is the one with the new vote, and counts from 1.
#[derive(Clone, Debug, Serialize)]
pub struct Switch {
    pub participant: String,
    pub from: String,
    pub to: String,
    pub round: usize,
}

/// One seat's answers, as a flow hands them in to be counted.
pub struct Voter<'a> {
    pub id: &'a str,
    /// The seat's reply in each round, or `None` for a round in which it gave none.
    pub answers: Vec<Option<&'a Reply>>,
    /// Whether the seat gave its first answer before reading the others.
    pub was_blind: bool,
    /// Whether the seat has a final vote. False if it is asked only in the first round of several.
    pub has_final_vote: bool,
    /// False for the editor's own turns, which add no distinct model to a choice.
    pub is_model: bool,
}

impl Poll {
    /// Checks a caller's `choices`, and assigns `stances` to `seats` in order, starting again if
    /// there are fewer stances than seats. Fails if either list breaks its limits.
    pub fn new(choices: &[String], stances: &[String], seats: &[&str]) -> anyhow::Result<Self> {
        let tidy = |text: &String| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let listed: Vec<_> =
            choices.iter().map(tidy).filter(|choice| normalized(choice) != OTHER).collect();
        let distinct: HashSet<_> = listed.iter().map(|choice| normalized(choice)).collect();
        ensure!(
            choices.is_empty()
                || (2..=MOST_CHOICES).contains(&listed.len())
                    && distinct.len() == listed.len()
                    && listed
                        .iter()
                        .all(|choice| !normalized(choice).is_empty()
                            && choice.len() <= LONGEST_CHOICE),
            "`choices` takes 2 to {MOST_CHOICES} different names, each of at most {LONGEST_CHOICE} bytes. `{OTHER}` is always there too."
        );

        ensure!(
            stances.len() <= seats.len()
                && stances
                    .iter()
                    .all(|stance| !stance.trim().is_empty() && stance.len() <= LONGEST_STANCE),
            "`stances` takes at most one for each of the {} seats, each of 1 to {LONGEST_STANCE} bytes.",
            seats.len()
        );

        let dealt = seats.iter().map(|seat| seat.to_string()).zip(stances.iter().map(tidy).cycle());
        Ok(Self { choices: listed, stances: dealt.collect() })
    }

    /// Returns the text to append to a task so that the model ends with a vote. The text is empty
    /// if there are no choices.
    pub fn request(&self) -> String {
        if self.choices.is_empty() {
            return String::new();
        }
        format!(
            "\n\n{}\nEnd with a last line that is `CHOICE: ` and one of these choices, spelled as above, \
             and nothing else. If none will do, write `CHOICE: {OTHER}`.",
            quote::material("choices", &self.choices.join("\n"))
        )
    }

    /// Returns the sentence to append to `seat`'s first task, which assigns it a side. The sentence
    /// is empty if the seat has no side.
    pub fn assignment(&self, seat: &str) -> String {
        let assigned = |stance| {
            format!(
                " You are assigned this side, to argue as strongly as the facts allow: {stance}"
            )
        };
        self.stances.get(seat).map(assigned).unwrap_or_default()
    }

    /// Parses the vote on the last line of `text`, and returns the choice with the text before that
    /// line. Returns `None` if there are no choices, or the last line is no vote or is in a code
    /// block. No other line is guessed at.
    pub fn read<'a>(&self, text: &'a str) -> Option<(&str, &'a str)> {
        if self.choices.is_empty() {
            return None;
        }
        let text = text.trim_end();
        let (line, is_code) = *lines_and_code(text).last()?;
        if is_code {
            return None;
        }

        let choice =
            unwrappings(line.trim_start_matches('#')).find_map(|line| self.vote_in(line))?;
        let before = text.rsplit_once('\n').map_or("", |(before, _)| before);
        Some((choice, before))
    }

    /// Returns the choice that a line of the form `CHOICE: name` names, in the poll's own spelling.
    fn vote_in(&self, line: &str) -> Option<&str> {
        let (_, name) =
            line.split_once([':', '：']).filter(|(label, _)| normalized(label) == "choice")?;
        // A choice may have brackets of its own, so the least unwrapped name that fits is meant.
        unwrappings(name).find_map(|name| {
            let mut names = self.choices.iter().map(String::as_str).chain([OTHER]);
            names.find(|choice| normalized(choice) == normalized(name))
        })
    }

    /// Returns the choice that `reply` votes for, or `None` if it has no vote or doesn't count.
    fn vote_of(&self, reply: &Reply) -> Option<&str> {
        if !reply.counts() {
            return None;
        }
        let (choice, _) = self.read(reply.text()?)?;
        Some(choice)
    }

    /// Counts the votes of `voters`, and decides the winner. Returns `None` if there are no
    /// choices.
    pub fn count(&self, voters: &[Voter]) -> Option<Ballot> {
        if self.choices.is_empty() {
            return None;
        }
        let no_votes: Tally =
            self.choices.iter().map(|choice| (choice.clone(), Vec::new())).collect();
        let mut ballot = Ballot {
            blind: no_votes.clone(),
            last: no_votes,
            outcome: BallotOutcome::Split,
            winner: None,
            switched: Vec::new(),
            unreadable: Vec::new(),
            one_opinion: None,
        };

        for voter in voters {
            let votes = Vec::from_iter(voter.answers.iter().map(|reply| self.vote_of((*reply)?)));
            if let Some(Some(first)) = votes.first()
                && voter.was_blind
                && !self.stances.contains_key(voter.id)
            {
                ballot.blind.entry(first.to_string()).or_default().push(voter.id.to_owned());
            }
            ballot.switched.extend(switches(voter.id, &votes));
            if voter.has_final_vote {
                match votes.last().copied().flatten() {
                    Some(choice) => {
                        ballot.last.entry(choice.into()).or_default().push(voter.id.to_owned())
                    }
                    None => ballot.unreadable.push(voter.id.to_owned()),
                }
            }
        }
        ballot.switched.sort_by_key(|switch| switch.round);

        ballot.decide(voters);
        Some(ballot)
    }

    /// Returns a note that warns the reader of a result that sides were assigned, if any were.
    pub fn note(&self) -> Option<String> {
        let sides: Vec<_> =
            self.stances.iter().map(|(seat, stance)| format!("{seat}: {stance}")).collect();
        (!sides.is_empty()).then(|| {
            format!(
                "Sides were assigned, so these answers and votes are not the models' own views. {}",
                sides.join("; ")
            )
        })
    }
}

/// Lists each time that `seat` voted differently from its previous vote. `votes` has one item for
/// each round, and rounds without a vote are skipped.
fn switches(seat: &str, votes: &[Option<&str>]) -> Vec<Switch> {
    let mut switches = Vec::new();
    let mut previous: Option<&str> = None;
    for (vote, round) in votes.iter().zip(1..) {
        let Some(to) = *vote else { continue };
        if let Some(from) = previous
            && from != to
        {
            switches.push(Switch {
                participant: seat.into(),
                from: from.into(),
                to: to.into(),
                round,
            });
        }
        previous = Some(to);
    }
    switches
}

impl Ballot {
    /// Sets `winner`, `outcome` and `one_opinion` from the final votes. A choice wins with more
    /// than half of the seats and at least two distinct models. Otherwise the ballot stays split.
    fn decide(&mut self, voters: &[Voter]) {
        let seats = voters.iter().filter(|voter| voter.has_final_vote).count();
        // `other` never wins, since those who want something else may each want a different thing.
        let leader =
            self.last.iter().find(|(choice, ids)| *choice != OTHER && 2 * ids.len() > seats);
        let Some((choice, ids)) = leader else { return };
        let has_all_seats = ids.len() == seats;

        let mut models = HashSet::new();
        let mut has_editor = false;
        for voter in voters.iter().filter(|voter| ids.iter().any(|id| id == voter.id)) {
            if !voter.is_model {
                has_editor = true;
            } else if let Some(Some(reply)) = voter.answers.last() {
                models.insert(reply.model_identity());
            }
        }

        if models.len() >= 2 {
            self.winner = Some(choice.clone());
            self.outcome =
                if has_all_seats { BallotOutcome::Unanimous } else { BallotOutcome::Majority };
        } else if has_all_seats || !has_editor {
            // An editor that takes one model's side against another leaves the models simply split.
            self.one_opinion = Some(OneOpinion { choice: choice.clone(), has_editor });
        }
    }

    /// Describes the result of the vote in a sentence or two.
    pub fn summary(&self) -> String {
        let seats = self.last.values().map(Vec::len).sum::<usize>() + self.unreadable.len();
        if let Some(OneOpinion { choice, has_editor }) = &self.one_opinion {
            if *has_editor {
                return format!(
                    "The editor and one model voted for {choice}. That is one model's opinion, not \
                     agreement."
                );
            }
            let votes = self.last[choice].len();
            let times = match votes {
                1 => "once".to_owned(),
                2 => "twice".to_owned(),
                _ => format!("{votes} times"),
            };
            return format!(
                "One model voted {times} for {choice}, in {votes} of {}. That is one opinion, not \
                 agreement.",
                count(seats, "seat")
            );
        }

        match (&self.winner, self.outcome) {
            (Some(winner), BallotOutcome::Unanimous) => format!("Unanimous for {winner}."),
            (Some(winner), _) => {
                format!("A majority, {} of {seats}, for {winner}.", self.last[winner].len())
            }
            (None, _) => {
                "Split: no choice has more than half of the seats and two different models.".into()
            }
        }
    }
}

/// Returns `name` in the form in which votes are compared: in lower case, with single spaces, and
/// without the emphasis, quotes and full stop that a model may put around it.
fn normalized(name: &str) -> String {
    name.trim_matches(is_mark).split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// Returns whether `character` is a space, emphasis, a quote or a full stop.
fn is_mark(character: char) -> bool {
    character.is_whitespace() || "*_`\"'“”.。".contains(character)
}

/// Yields `text`, and then what is left of it as one of the [`WRAPPERS`] after another is taken
/// off.
fn unwrappings(text: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(text), |text| unwrap_once(text)).take(MOST_WRAPPERS + 1)
}

/// Strips the first of the [`WRAPPERS`] that encloses `text`. Returns `None` if none does.
fn unwrap_once(text: &str) -> Option<&str> {
    let text = text.trim_matches(is_mark);
    WRAPPERS.iter().find_map(|(open, close)| {
        let (start, rest) = text.split_at_checked(open.len())?;
        rest.strip_suffix(close).filter(|_| start.eq_ignore_ascii_case(open))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vote(choices: &[&str], line: &str) -> Option<String> {
        let choices = Vec::from_iter(choices.iter().map(ToString::to_string));
        let poll = Poll::new(&choices, &[], &[]).unwrap();
        poll.read(&format!("My reasons.\n\n{line}")).map(|(choice, _)| choice.to_owned())
    }

    #[test]
    fn a_vote_counts_however_it_is_wrapped() {
        for line in [
            "CHOICE: B",
            "CHOICE: (B)",
            "CHOICE: [B]",
            "CHOICE: [[b]]",
            "CHOICE: {B}",
            "CHOICE: <B>",
            "CHOICE: B)",
            "CHOICE: B!",
            "CHOICE: ( B ).",
            "CHOICE: **(B)**",
            "CHOICE: (**B**)",
            "CHOICE: [\"B\"]",
            "CHOICE: ‘B’",
            "CHOICE: « B »",
            "CHOICE：（B）",
            "CHOICE：【B】",
            "CHOICE: 「B」",
            "CHOICE: <b>B</b>",
            "CHOICE: Option B",
            "CHOICE: option (B)",
            r"CHOICE: $\boxed{\text{B}}$",
            r"CHOICE: \(\boxed{B}\)",
            r"CHOICE: \[B\]",
            "[CHOICE: B]",
            "**(CHOICE: [B])**",
            "## Choice: (B)",
        ] {
            assert_eq!(vote(&["A", "B"], line).as_deref(), Some("B"), "{line}");
        }
    }

    #[test]
    fn a_vote_that_could_mean_something_else_does_not_count() {
        for line in [
            "CHOICE: (A) or (B)",
            "CHOICE: (A)(B)",
            "CHOICE: [A, B]",
            "CHOICE: [A/B]",
            "CHOICE: A (B)",
            "CHOICE: (B) unless it is slow",
            "CHOICE: (not B)",
            "CHOICE: (B?)",
            "CHOICE: ~~B~~",
            "CHOICE: !B",
            "CHOICE: (B",
            "CHOICE: [ ] B",
            "CHOICE: ()",
            "CHOICE: (C)",
            "> CHOICE: (B)",
            "(Their CHOICE: B)",
        ] {
            assert_eq!(vote(&["A", "B"], line), None, "{line}");
        }
        // The prompt gives the choices no letters, so a letter could stand for either.
        assert_eq!(vote(&["Postgres", "Redis"], "CHOICE: (B)"), None);
    }

    #[test]
    fn brackets_that_belong_to_a_choice_tell_it_from_the_others() {
        let choices = ["T", "[T]", "Redis", "Redis (managed)", "Option T"];
        for (name, expected) in [
            ("[T]", "[T]"),
            ("([T])", "[T]"),
            ("(T)", "T"),
            ("(Redis (managed))", "Redis (managed)"),
            ("[option t]", "Option T"),
            ("(other)", OTHER),
        ] {
            assert_eq!(vote(&choices, &format!("CHOICE: {name}")).as_deref(), Some(expected));
        }
    }
}

//! What a reader must know of a debate's seats.

use super::{Debate, Form, Mode, Next};
use crate::tally::{self, distinct_models};
use crate::{Flow, Part, Seat};

/// Whose answers count. A seat that the editor filled is the editor's, whatever its name.
pub fn turnout(debate: &Debate) -> String {
    let called = distinct_models(debate.votes().filter(|vote| !vote.is_from_editor()));
    let subagents = debate.panelists().filter(|seat| debate.vote_of(&seat.id).is_some()).count();
    let panel = match (debate.spec.mode, debate.independent_models()) {
        (Mode::Hosted, models) if debate.panelists().any(|seat| seat.source.is_some()) => {
            tally::turnout(debate.status(), models, true)
        }
        (Mode::Hosted, _) if subagents == 0 => "No answer of the editor's subagents counts.".into(),
        (Mode::Hosted, 1) => format!(
            "{subagents} of the editor's subagents answered, under one name: this is one opinion, not agreement."
        ),
        (Mode::Hosted, _) => format!("{subagents} of the editor's subagents answered."),
        (_, 2) if called == 1 => "One model answered.".into(),
        _ => tally::turnout(debate.status(), called, false),
    };
    let has_analyst = debate.seats.iter().any(|seat| seat.part == Part::Analyst);
    if has_analyst { format!("{panel} The editor's own analysis has a vote too.") } else { panel }
}

/// What a reader could otherwise miss.
pub fn of(debate: &Debate) -> Vec<String> {
    let mut notes =
        Vec::from_iter(debate.spec.poll.note().into_iter().chain(debate.synthesis_against_tally()));
    for seat in
        debate.present().filter(|seat| seat.part == Part::Editor && debate.reply(0, seat).is_some())
    {
        notes.push(format!(
                "The editor, in the seat {}, read the others before answering, so it is not an independent voice.",
                seat.id
            ));
    }
    let joined_late = |seat: &&Seat| {
        let answered = |round| debate.reply(round, seat).is_some_and(|reply| reply.answer.is_ok());
        !answered(0) && (1..debate.rounds.len()).any(answered)
    };
    notes.extend(debate.panelists().filter(joined_late).map(|seat| {
        format!(
            "{} answered only after reading the others, so it is not an independent voice.",
            seat.id
        )
    }));
    if debate.spec.form == Form::Long
        && debate
            .synthesis
            .as_ref()
            .is_some_and(|it| it.author().is_some() && it.long_form.is_none())
    {
        notes.push("The synthesis is not in the long form, so any consensus or confidence that it claims was not checked.".into());
    }
    if debate.spec.evidence.is_some() {
        notes.push(
            "The editor's analysis went to the synthesizer as evidence, with no vote.".into(),
        );
    }
    if debate.next() == Next::Done {
        let missed = |seat: &&Seat| debate.reply(debate.rounds.len() - 1, seat).is_none();
        notes.extend(
            debate
                .panelists()
                .filter(missed)
                .map(|seat| format!("{} was not asked again after it failed.", seat.id)),
        );
        if debate.rounds.len() < debate.spec.rounds {
            let why = if debate.stops_agreed() {
                "The vote was unanimous"
            } else {
                "Nobody was left to ask"
            };
            notes.push(format!(
                "{why}, so {} of {} rounds ran.",
                debate.rounds.len(),
                debate.spec.rounds
            ));
        }
    }
    notes
}

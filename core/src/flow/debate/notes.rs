//! Words a debate's turnout, and the warnings that go with its result.

use super::{Debate, Form, Mode, Next, Synthesis};
use crate::tally::{self, distinct_models};
use crate::{Flow, SeatRole};

/// Returns a sentence that says whose answers count. A seat that the editor filled is never called
/// an independent model, whatever its name.
pub fn turnout(debate: &Debate) -> String {
    // The distinct models that the server itself called.
    let called = distinct_models(debate.votes().filter(|vote| !vote.is_from_editor()));
    // This is used only for a hosted debate in which every panelist is a subagent.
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
        // The second model is the editor's own, which the sentence below mentions.
        (_, 2) if called == 1 => "One model answered.".into(),
        _ => tally::turnout(debate.status(), called, false),
    };

    let has_analyst = debate.seats.iter().any(|seat| seat.part == SeatRole::Analyst);
    if has_analyst { format!("{panel} The editor's own analysis has a vote too.") } else { panel }
}

/// Returns the warnings for a reader of the result: on the vote, on answers that are not
/// independent, on the synthesis, and on turns that were never asked.
pub fn warnings(debate: &Debate) -> Vec<String> {
    let mut notes = Vec::new();
    notes.extend(debate.spec.poll.note());
    notes.extend(debate.synthesis_against_tally());
    notes.extend(on_independence(debate));

    let lacks_long_form =
        |synthesis: &Synthesis| synthesis.author().is_some() && synthesis.long_form.is_none();
    if debate.spec.form == Form::Long && debate.synthesis.as_ref().is_some_and(lacks_long_form) {
        notes.push(
            "The synthesis is not in the long form, so any consensus or confidence that it claims \
             was not checked."
                .into(),
        );
    }
    if debate.spec.evidence.is_some() {
        notes.push(
            "The editor's analysis went to the synthesizer as evidence, with no vote.".into(),
        );
    }
    if debate.next() == Next::Done {
        notes.extend(on_skipped_turns(debate));
    }
    notes
}

/// Returns a warning for each seat that read the others before its first answer.
fn on_independence(debate: &Debate) -> Vec<String> {
    let mut notes = Vec::new();
    for seat in debate.present() {
        if seat.part == SeatRole::Editor && debate.reply(0, seat).is_some() {
            notes.push(format!(
                "The editor, in the seat {}, read the others before answering, so its answer is \
                 not independent.",
                seat.id
            ));
        }
    }
    for seat in debate.panelists() {
        let answered = |round| debate.reply(round, seat).is_some_and(|reply| reply.answer.is_ok());
        if !answered(0) && (1..debate.rounds.len()).any(answered) {
            notes.push(format!(
                "{} answered only after reading the others, so its answer is not independent.",
                seat.id
            ));
        }
    }
    notes
}

/// Returns a warning for each panelist that a finished debate had dropped by its last round, and
/// one if it ran fewer rounds than planned.
fn on_skipped_turns(debate: &Debate) -> Vec<String> {
    let held = debate.rounds.len();
    let planned = debate.spec.rounds;

    let mut notes = Vec::new();
    for seat in debate.panelists() {
        if debate.reply(held - 1, seat).is_none() {
            notes.push(format!("{} was not asked again after it failed.", seat.id));
        }
    }
    if held < planned {
        let why = if debate.ends_by_agreement() {
            "The vote was unanimous"
        } else {
            "Nobody was left to ask"
        };
        notes.push(format!("{why}, so {held} of {planned} rounds ran."));
    }
    notes
}

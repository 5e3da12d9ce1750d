//! A debate: blind answers, rounds in which each reads the others, and a synthesis.

mod editor;
mod long_form;
mod notes;
mod options;
mod prompts;
mod recap;
mod synthesis;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::editor::{ANALYST, EDITOR, Response, editors_answer, editors_position, editors_vote};
pub use self::long_form::{LongForm, Point};
pub use self::options::WeighedOption;
pub use self::prompts::{SYSTEM, Style};
use self::recap::Recap;
pub use self::synthesis::{Form, Synthesis};
use crate::attribution::Attribution;
use crate::ballot::{self, Ballot, Poll, Voter};
use crate::tally::{self, Status};
use crate::{Due, Flow, IsStopped, Log, Part, Question, Reply, Run, Seat, labels};

const SYNTHESIS: &str = "synthesis";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// The server asks every model.
    #[default]
    Api,
    /// The editor's model adds a turn to each round.
    Interactive,
    /// The editor's subagents take seats.
    Hosted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// After the last round
    #[default]
    Rounds,
    /// As soon as the vote is unanimous
    Agreed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Round(usize),
    Synthesis,
    Done,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spec {
    pub question: Question,
    pub mode: Mode,
    pub editor_is_claude: bool,
    pub style: Style,
    pub rounds: usize,
    /// Who is asked first for the synthesis.
    pub synthesizer: String,
    pub form: Form,
    pub poll: Poll,
    pub stop: Stop,
    /// The synthesis also gives each option's pros and cons, for a decision record.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub weighs_options: bool,
    /// The editor's analysis, where it has no vote.
    pub evidence: Option<Arc<str>>,
    /// The run that this one follows up.
    pub earlier: Option<Arc<Run>>,
}

#[derive(Clone, Debug)]
pub struct Debate {
    pub spec: Arc<Spec>,
    seats: Vec<Seat>,
    /// A synthesizer that is not on the panel.
    judge: Option<Seat>,
    earlier: Option<Arc<Debate>>,
    recap: Option<Recap>,
    /// Never empty. The last one may be open.
    pub rounds: Vec<Vec<Reply>>,
    pub synthesis: Option<Synthesis>,
}

impl Spec {
    pub(super) fn texts(&self) -> Vec<&str> {
        self.question.texts()
    }
}

impl Flow for Debate {
    fn advance(&mut self, log: &Log, _: IsStopped) -> Result<(), Due> {
        loop {
            match self.next() {
                Next::Round(number) => self.hear_round(number, log)?,
                Next::Synthesis => {
                    self.synthesis = Some(Synthesis::read(self, self.synthesis_tries(log)?))
                }
                Next::Done => return Ok(()),
            }
        }
    }

    fn replies(&self) -> Vec<&Reply> {
        self.turns().chain(self.synthesis.iter().flat_map(|synthesis| &synthesis.tries)).collect()
    }

    fn status(&self) -> Status {
        let lacks_synthesis = self.synthesis.as_ref().is_some_and(|it| it.author().is_none());
        match Status::of(self.replies()) {
            _ if self.has_failed() => Status::Failed,
            Status::Complete if lacks_synthesis => Status::Partial,
            status => status,
        }
    }

    fn independent_models(&self) -> usize {
        tally::distinct_models(self.votes())
    }

    fn turnout(&self) -> String {
        notes::turnout(self)
    }

    fn ballot(&self) -> Option<Ballot> {
        // The open round of an unfinished debate is not everyone's last word.
        let stopped = self.rounds.iter().position(|round| round.iter().any(Reply::was_stopped));
        let closed = self.rounds.len() - usize::from(self.waiting().next().is_some());
        let rounds = stopped.unwrap_or(closed).max(1);
        let voters = self.present().map(|seat| Voter {
            id: &seat.id,
            answers: (0..rounds).map(|round| self.reply(round, seat)).collect(),
            was_blind: self.spec.earlier.is_none() && self.vote_of(&seat.id).is_some(),
            stays: seat.part != Part::Analyst || rounds == 1,
            is_model: seat.part != Part::Editor,
        });
        self.spec.poll.count(&voters.collect::<Vec<_>>())
    }

    fn notes(&self) -> Vec<String> {
        notes::of(self)
    }
}

fn round_step(number: usize) -> String {
    format!("round {number}")
}

impl Debate {
    pub(super) fn new(spec: Arc<Spec>, seats: &[Seat]) -> Self {
        let (mut judges, seats): (Vec<_>, _) =
            seats.iter().cloned().partition(|it| it.part == Part::Judge);
        let earlier =
            spec.earlier.as_ref().and_then(|run| run.replay().of::<Self>().cloned().map(Arc::new));
        Self {
            recap: spec.earlier.as_deref().and_then(Recap::of),
            spec,
            seats,
            judge: judges.pop(),
            earlier,
            rounds: vec![Vec::new()],
            synthesis: None,
        }
    }

    /// A debate that was stopped may have opened one more, in which nobody was asked.
    pub fn rounds_held(&self) -> usize {
        self.rounds.iter().rposition(|round| !round.is_empty()).map_or(1, |last| last + 1)
    }

    pub fn next(&self) -> Next {
        if self.synthesis.is_some() || self.has_failed() {
            Next::Done
        } else if self.waiting().next().is_some() {
            Next::Round(self.rounds.len())
        } else {
            Next::Synthesis
        }
    }

    /// The seats that owe an answer in the open round.
    pub fn waiting(&self) -> impl Iterator<Item = &Seat> {
        let open = self.rounds.len() - 1;
        self.seats.iter().filter(move |seat| {
            let speaks = matches!(seat.part, Part::Panelist | Part::Editor);
            speaks && self.reply(open, seat).is_none() && !self.is_out(&seat.id)
        })
    }

    /// The subagents that owe an answer in the open round.
    pub fn waiting_subagents(&self) -> impl Iterator<Item = &Seat> {
        self.waiting().filter(|seat| seat.is_hosted_panelist())
    }

    /// Adds the answers that the open round has gained, and opens the next once nobody owes one.
    fn hear_round(&mut self, number: usize, log: &Log) -> Result<(), Due> {
        let stage = format!("Round {number} of {}", self.spec.rounds);
        let mut step =
            log.step(round_step(number), stage).looking(self.spec.question.view.is_some());
        self.rounds[number - 1] = self.seats.iter().filter_map(|seat| step.answer(seat)).collect();
        if self.has_failed() {
            return Ok(());
        }
        // The editor's own model speaks last, since it reads the round first.
        let (editor, panel): (Vec<_>, Vec<_>) =
            self.waiting().partition(|seat| seat.part == Part::Editor);
        let asked = if panel.is_empty() { editor } else { panel };
        if !asked.is_empty() {
            for (seat, prompt) in asked.iter().zip(self.prompts(&asked)) {
                step.ask(seat, || prompt);
            }
        }
        step.finish()?;
        if number < self.spec.rounds
            && !self.stops_agreed()
            && self.panelists().any(|seat| !self.is_out(&seat.id))
        {
            self.rounds.push(Vec::new());
        }
        Ok(())
    }

    /// The synthesizer's try and then, until one answers, those of the rest of the panel.
    fn synthesis_tries(&self, log: &Log) -> Result<Vec<Reply>, Due> {
        // The editor may hand in a synthesis under any name.
        if let Some(collected) = log.reply(SYNTHESIS, EDITOR) {
            return Ok(vec![collected.clone()]);
        }
        let is_chosen = |seat: &&Seat| seat.id == self.spec.synthesizer;
        let chosen = self.panelists().chain(&self.judge).find(is_chosen);
        let stand_ins = self.panelists().filter(|seat| !is_chosen(seat));
        let mut tries = Vec::new();
        for seat in chosen.into_iter().chain(stand_ins).filter(|seat| !self.is_out(&seat.id)) {
            tries.push(log.step(SYNTHESIS, "Synthesis").one(seat, || self.synthesis_prompt())?);
            if tries.iter().any(|reply: &Reply| reply.answer.is_ok()) {
                break;
            }
        }
        Ok(tries)
    }

    fn stops_agreed(&self) -> bool {
        self.spec.stop == Stop::Agreed
            && self.ballot().is_some_and(|it| it.outcome == ballot::Outcome::Unanimous)
    }

    /// How the synthesis stands to the vote, where a reader must be told.
    pub fn synthesis_against_tally(&self) -> Option<String> {
        let (ballot, synthesis) =
            (self.ballot()?, self.synthesis.as_ref().filter(|it| it.author().is_some())?);
        let most = ballot.last.values().map(Vec::len).max().unwrap_or_default();
        let tally = ballot.summary();
        match &synthesis.choice {
            None => Some(format!(
                "The synthesis names no choice, so it was not checked against the vote. {tally}"
            )),
            Some(choice) if ballot.last.get(choice).map_or(0, Vec::len) < most => Some(format!(
                "The synthesis recommends {choice}, which goes against the vote. {tally}"
            )),
            Some(_) => None,
        }
    }

    fn is_out(&self, id: &str) -> bool {
        tally::is_dropped(self.turns(), id, 1)
    }

    pub fn present(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| seat.part != Part::Absent)
    }

    fn has_failed(&self) -> bool {
        self.panelists().all(|seat| self.reply(0, seat).is_some_and(|reply| reply.answer.is_err()))
    }

    pub fn panelists(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| seat.part == Part::Panelist)
    }

    pub fn seat(&self, id: &str) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.id == id)
    }

    /// `round` counts from 0.
    pub fn reply(&self, round: usize, seat: &Seat) -> Option<&Reply> {
        self.rounds.get(round)?.iter().find(|reply| reply.id == seat.id)
    }

    pub fn turns(&self) -> impl DoubleEndedIterator<Item = &Reply> + Clone {
        self.rounds.iter().flatten()
    }

    /// The answer by which a seat counts towards agreement: its blind one. A seat for which another
    /// model ever answered has none, since its turns can't be told apart afterwards.
    pub fn vote_of(&self, id: &str) -> Option<&Reply> {
        let was_swapped =
            |reply: &Reply| reply.id == id && reply.attribution == Attribution::Mismatch;
        let seat = self.seat(id).filter(|seat| seat.part != Part::Editor)?;
        // In a follow-up, it must have spoken before it read the others.
        let was_blind = self.earlier.as_ref().is_none_or(|earlier| earlier.vote_of(id).is_some());
        let vote = self.reply(0, seat).filter(|reply| was_blind && reply.counts());
        vote.filter(|_| !self.turns().any(was_swapped))
    }

    pub fn votes(&self) -> impl Iterator<Item = &Reply> {
        self.seats.iter().filter_map(|seat| self.vote_of(&seat.id))
    }

    /// Whether an image or a document belongs to its prompt, or to that of an earlier debate.
    pub(super) fn has_attachments(&self) -> bool {
        !self.spec.question.attachments.is_empty()
            || self.earlier.as_ref().is_some_and(|earlier| earlier.has_attachments())
    }

    /// `text` with each anonymous label replaced by its seat's name.
    pub fn with_names(&self, text: &str) -> String {
        labels::restore(text, |label| {
            let seat = self.seats.iter().find(|seat| seat.label == label)?;
            Some(if seat.id == EDITOR && !self.spec.editor_is_claude {
                "the editor"
            } else {
                &seat.id
            })
        })
    }

    /// Roughly the memory that it holds.
    pub fn bytes(&self) -> usize {
        let said: usize = self
            .replies()
            .iter()
            .map(|reply| size_of::<Reply>() + reply.text().map_or(0, str::len))
            .sum();
        size_of::<Self>()
            + self.spec.question.bytes()
            + said
            + self.earlier.as_ref().map_or(0, |earlier| earlier.bytes())
    }
}

//! The debate flow: blind answers, then rounds in which each seat reads the others, then a
//! synthesis.
//!
//! This file decides which turn is due and whose answers count. The submodules build the prompts,
//! take in the editor's turns and parse the synthesis. Like every flow, this one must not know how
//! its turns reach a model.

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

pub use self::editor::{
    ANALYST, EDITOR, SubagentResponse, editors_answer, editors_position, editors_vote,
};
pub use self::long_form::{LongForm, Point};
pub use self::options::WeighedOption;
pub use self::prompts::{SYSTEM, Style};
use self::recap::Recap;
pub use self::synthesis::{Form, Synthesis};
use crate::attribution::Attribution;
use crate::ballot::{Ballot, Poll, Voter};
use crate::tally::{self, Status};
use crate::{Due, Flow, IsStopped, Log, Question, Reply, Run, Seat, SeatRole, labels};

/// The name of the synthesis step in the log.
const SYNTHESIS: &str = "synthesis";

// Who fills a debate's seats.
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

// When a debate's rounds end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// After the last round
    #[default]
    Rounds,
    /// As soon as the vote is unanimous
    Agreed,
}

/// What a debate does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// The round with this number, counted from 1, is open.
    Round(usize),
    Synthesis,
    Done,
}

/// What a debate is to do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spec {
    pub question: Question,
    pub mode: Mode,
    /// Whether the editor runs Claude. If not, texts call its seat "the editor" and not by its id.
    pub editor_is_claude: bool,
    pub style: Style,
    /// The most rounds, including the blind first one.
    pub rounds: usize,
    /// The id of the seat that is asked first for the synthesis.
    pub synthesizer: String,
    pub form: Form,
    pub poll: Poll,
    pub stop: Stop,
    /// Whether the synthesis also gives each option's pros and cons, for a decision record.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub weighs_options: bool,
    /// An analysis by the editor that has no vote, and is shown only to the synthesizer.
    pub evidence: Option<Arc<str>>,
    /// The run that this one follows up.
    pub earlier: Option<Arc<Run>>,
}

/// The state of a debate.
#[derive(Clone, Debug)]
pub struct Debate {
    pub spec: Arc<Spec>,
    /// Every seat but the judge's.
    seats: Vec<Seat>,
    /// A synthesizer that is not on the panel.
    judge: Option<Seat>,
    /// The run that this one follows up, replayed, if it is a debate. Its conversations go on.
    earlier: Option<Arc<Debate>>,
    /// The run that this one follows up, retold, if it is of another flow.
    recap: Option<Recap>,
    /// The replies of each round. There is always at least one round, and the last may be open.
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
                Next::Round(number) => self.ask_round(number, log)?,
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
        // A debate that has every round but no synthesis is only partial.
        let lacks_synthesis =
            self.synthesis.as_ref().is_some_and(|synthesis| synthesis.author().is_none());
        match Status::from_replies(self.replies()) {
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
        // Only closed rounds are counted, since the open round of an unfinished debate is not
        // everyone's last word. The first round is counted in any case.
        let stopped = self.rounds.iter().position(|round| round.iter().any(Reply::was_stopped));
        let closed = self.rounds.len() - usize::from(self.waiting().next().is_some());
        let rounds = stopped.unwrap_or(closed).max(1);
        let voters = self.present().map(|seat| Voter {
            id: &seat.id,
            answers: (0..rounds).map(|round| self.reply(round, seat)).collect(),
            was_blind: self.spec.earlier.is_none() && self.vote_of(&seat.id).is_some(),
            has_final_vote: seat.part != SeatRole::Analyst || rounds == 1,
            is_model: seat.part != SeatRole::Editor,
        });
        self.spec.poll.count(&voters.collect::<Vec<_>>())
    }

    fn notes(&self) -> Vec<String> {
        notes::warnings(self)
    }
}

/// Returns the name in the log of the round with this `number`, counted from 1.
fn round_step(number: usize) -> String {
    format!("round {number}")
}

impl Debate {
    /// Creates the state before the first round, and replays any run that this one follows up.
    pub(super) fn new(spec: Arc<Spec>, seats: &[Seat]) -> Self {
        let (mut judges, seats): (Vec<_>, _) =
            seats.iter().cloned().partition(|seat| seat.part == SeatRole::Judge);
        let earlier = spec
            .earlier
            .as_ref()
            .and_then(|run| run.replay().as_flow::<Self>().cloned().map(Arc::new));
        Self {
            recap: spec.earlier.as_deref().and_then(Recap::from_run),
            spec,
            seats,
            judge: judges.pop(),
            earlier,
            rounds: vec![Vec::new()],
            synthesis: None,
        }
    }

    /// Counts the rounds in which anyone replied, and at least one. A debate that was stopped may
    /// have opened one more, in which nobody was asked.
    pub fn rounds_held(&self) -> usize {
        self.rounds.iter().rposition(|round| !round.is_empty()).map_or(1, |last| last + 1)
    }

    /// Returns what is due. A debate is done once it has a synthesis, or if every panelist failed
    /// in round one.
    pub fn next(&self) -> Next {
        if self.synthesis.is_some() || self.has_failed() {
            Next::Done
        } else if self.waiting().next().is_some() {
            Next::Round(self.rounds.len())
        } else {
            Next::Synthesis
        }
    }

    /// Yields the seats that owe an answer in the open round.
    pub fn waiting(&self) -> impl Iterator<Item = &Seat> {
        let open = self.rounds.len() - 1;
        self.seats.iter().filter(move |seat| {
            let speaks = matches!(seat.part, SeatRole::Panelist | SeatRole::Editor);
            speaks && self.reply(open, seat).is_none() && !self.is_dropped(&seat.id)
        })
    }

    /// Yields the seats of the editor's subagents that owe an answer in the open round.
    pub fn waiting_subagents(&self) -> impl Iterator<Item = &Seat> {
        self.waiting().filter(|seat| seat.is_hosted_panelist())
    }

    /// Reads round `number`'s replies from the log, and fails with the turns that are still due.
    ///
    /// Once nobody owes an answer, the next round is opened, unless this was the last, the vote has
    /// ended the debate, or every panelist is dropped.
    fn ask_round(&mut self, number: usize, log: &Log) -> Result<(), Due> {
        let stage = format!("Round {number} of {}", self.spec.rounds);
        let mut step =
            log.step(round_step(number), stage).with_lookups(self.spec.question.view.is_some());
        self.rounds[number - 1] = self.seats.iter().filter_map(|seat| step.answer(seat)).collect();
        if self.has_failed() {
            return Ok(());
        }

        // The editor's own model speaks last, since it reads the round first.
        let (editor, panel): (Vec<_>, Vec<_>) =
            self.waiting().partition(|seat| seat.part == SeatRole::Editor);
        let asked = if panel.is_empty() { editor } else { panel };
        if !asked.is_empty() {
            for (seat, prompt) in asked.iter().zip(self.prompts(&asked)) {
                step.ask(seat, || prompt);
            }
        }
        step.finish()?;

        if number < self.spec.rounds
            && !self.ends_by_agreement()
            && self.panelists().any(|seat| !self.is_dropped(&seat.id))
        {
            self.rounds.push(Vec::new());
        }
        Ok(())
    }

    /// Asks the chosen synthesizer and then, until one answers, each other panelist that has not
    /// been dropped. Returns the replies in that order, or fails with the turn that is due.
    fn synthesis_tries(&self, log: &Log) -> Result<Vec<Reply>, Due> {
        // A synthesis that the editor handed in is logged under the editor's seat, whoever wrote
        // it.
        if let Some(collected) = log.reply(SYNTHESIS, EDITOR) {
            return Ok(vec![collected.clone()]);
        }

        let is_chosen = |seat: &&Seat| seat.id == self.spec.synthesizer;
        let chosen = self.panelists().chain(&self.judge).find(is_chosen);
        let stand_ins = self.panelists().filter(|seat| !is_chosen(seat));
        let mut tries = Vec::new();
        for seat in chosen.into_iter().chain(stand_ins).filter(|seat| !self.is_dropped(&seat.id)) {
            tries.push(log.step(SYNTHESIS, "Synthesis").ask_one(seat, || self.synthesis_prompt())?);
            if tries.iter().any(|reply: &Reply| reply.answer.is_ok()) {
                break;
            }
        }
        Ok(tries)
    }

    /// Returns whether the debate is to end on a unanimous vote, and has one.
    fn ends_by_agreement(&self) -> bool {
        self.spec.stop == Stop::Agreed
            && self
                .ballot()
                .is_some_and(|ballot| ballot.outcome == crate::ballot::BallotOutcome::Unanimous)
    }

    /// Returns a warning if the synthesis names no choice, or one with fewer votes than another.
    /// `None` if it follows the vote, or if there is no vote or no synthesis.
    pub fn synthesis_against_tally(&self) -> Option<String> {
        let ballot = self.ballot()?;
        let synthesis = self.synthesis.as_ref().filter(|synthesis| synthesis.author().is_some())?;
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

    /// Returns whether seat `id` is asked no more, because its last turn timed out or failed for
    /// good.
    fn is_dropped(&self, id: &str) -> bool {
        tally::is_dropped(self.turns(), id, 1)
    }

    /// Yields the seats that take part, leaving out the judge and those that are only quoted.
    pub fn present(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| seat.part != SeatRole::Absent)
    }

    /// Returns whether every panelist failed in the first round.
    fn has_failed(&self) -> bool {
        self.panelists().all(|seat| self.reply(0, seat).is_some_and(|reply| reply.answer.is_err()))
    }

    pub fn panelists(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| seat.part == SeatRole::Panelist)
    }

    pub fn seat(&self, id: &str) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.id == id)
    }

    /// Returns `seat`'s reply in `round`, which counts from 0, or `None` if it has given none.
    pub fn reply(&self, round: usize, seat: &Seat) -> Option<&Reply> {
        self.rounds.get(round)?.iter().find(|reply| reply.id == seat.id)
    }

    /// Yields the replies of all rounds, oldest first, without those of the synthesis.
    pub fn turns(&self) -> impl DoubleEndedIterator<Item = &Reply> + Clone {
        self.rounds.iter().flatten()
    }

    /// Returns the answer by which seat `id` counts towards agreement: its blind one in round one.
    ///
    /// `None` if that answer doesn't count, or if the seat is the editor's, which reads the others
    /// first. A seat for which another model ever answered has none either, since its turns can't
    /// be told apart afterwards.
    pub fn vote_of(&self, id: &str) -> Option<&Reply> {
        let was_swapped =
            |reply: &Reply| reply.id == id && reply.attribution == Attribution::Mismatch;
        let seat = self.seat(id).filter(|seat| seat.part != SeatRole::Editor)?;
        // In a follow-up, the seat must also have given a blind answer in the earlier debate.
        let was_blind = self.earlier.as_ref().is_none_or(|earlier| earlier.vote_of(id).is_some());
        let vote = self.reply(0, seat).filter(|reply| was_blind && reply.counts());
        vote.filter(|_| !self.turns().any(was_swapped))
    }

    /// Yields each seat's blind answer that counts towards agreement. See [`Self::vote_of`].
    pub fn votes(&self) -> impl Iterator<Item = &Reply> {
        self.seats.iter().filter_map(|seat| self.vote_of(&seat.id))
    }

    /// Returns whether an image or a document belongs to this debate's prompt, or to an earlier
    /// debate's.
    pub(super) fn has_attachments(&self) -> bool {
        !self.spec.question.attachments.is_empty()
            || self.earlier.as_ref().is_some_and(|earlier| earlier.has_attachments())
    }

    /// Returns `text` with each anonymous label replaced by its seat's name.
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

    /// Returns roughly how much memory this debate takes, with the debates that it follows up.
    pub fn bytes(&self) -> usize {
        let reply_bytes = |reply: &Reply| size_of::<Reply>() + reply.text().map_or(0, str::len);
        let replies: usize = self.replies().into_iter().map(reply_bytes).sum();
        let earlier = self.earlier.as_ref().map_or(0, |earlier| earlier.bytes());
        size_of::<Self>() + self.spec.question.bytes() + replies + earlier
    }
}

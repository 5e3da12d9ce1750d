//! The `ask` flow: each model answers a question once, without seeing the others.
//!
//! An arbiter may then merge the answers. There is no verdict. Like every flow, this one must not
//! know how its turns reach a model.

pub mod experts;

use std::cell::LazyCell;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::debate::{self, Style};
use super::{Flow, consensus};
use crate::ballot::{Ballot, Poll, Voter};
use crate::chat::{Access, Prompt};
use crate::tally::Status;
use crate::text::{fill, quote};
use crate::{Due, IsStopped, Log, Question, Reply, Seat, labels, tally};

/// The token limit of a brief answer. It is several times the length that the prompt asks for, so
/// that a wordy answer is not cut.
const BRIEF_ANSWER_TOKENS: u32 = 1024;

/// What an `ask` run is to do.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Spec {
    pub question: Question,
    /// If set, each model is asked for a short answer in this style, at low effort.
    pub brief: Option<Style>,
    /// The id of the seat that merges the answers, if they are to be merged.
    pub arbiter: Option<String>,
    /// Whether the arbiter gives an answer of its own before it sees the others.
    pub blind_vote: bool,
    pub poll: Poll,
}

/// The state of an `ask` run.
#[derive(Clone, Debug)]
pub struct Ask {
    pub spec: Arc<Spec>,
    seats: Vec<Seat>,
    /// The panelists' replies, in the panel's order.
    pub answers: Vec<Reply>,
    /// The arbiter's own answer, if [`Spec::blind_vote`] asked for one.
    pub blind: Option<Reply>,
    /// The arbiter's reply to the request to merge.
    merge: Option<Reply>,
}

impl Spec {
    pub(super) fn texts(&self) -> Vec<&str> {
        self.question.texts()
    }

    /// Builds the prompt for a seat with `access` to the project. `assignment` is the sentence that
    /// gives the seat a side to argue, and only a brief answer uses it.
    fn prompt(&self, access: &Access, assignment: &str) -> Prompt {
        let Self { question, brief, .. } = self;
        if let Some(style) = brief {
            let topic = quote::material("topic", &question.topic);
            let task =
                fill(include_str!("brief.md"), &[("topic", &topic), ("style", style.brief())]);
            let task = [&task, assignment, &self.poll.request()].concat();
            return Prompt {
                max_output_tokens: Some(BRIEF_ANSWER_TOKENS),
                effort: Some("low".into()),
                ..question.prompt(debate::SYSTEM, &task)
            };
        }

        let mut prompt = question.prompt_with(access.clone(), experts::ADVISER, &question.topic);
        let about_access = match access {
            Access::TextOnly => return prompt,
            Access::Read(_) => experts::READER,
            Access::Write(_) => experts::IMPLEMENTER,
        };
        prompt.system = [&prompt.system, "\n\n", about_access.trim_end()].concat().into();
        prompt
    }
}

impl Ask {
    pub(super) fn new(spec: Arc<Spec>, seats: &[Seat]) -> Self {
        Self { spec, seats: seats.to_vec(), answers: Vec::new(), blind: None, merge: None }
    }

    /// Returns the arbiter's merged answer with the seats' names restored, or `None` if there is
    /// none.
    pub fn synthesis(&self) -> Option<String> {
        Some(labels::with_names(self.merge.as_ref()?.text()?, &self.seats))
    }

    /// Builds the prompt that asks the arbiter to merge the answers, which it sees under their
    /// labels.
    fn merge_prompt(&self) -> Prompt {
        let question = quote::material("question", &self.spec.question.topic);
        let answers = labels::quote_all(&self.answers, &self.seats);
        let task =
            fill(include_str!("merge.md"), &[("question", &question), ("answers", &answers)]);
        self.spec.question.prompt(consensus::SYSTEM, &task)
    }
}

impl Flow for Ask {
    fn advance(&mut self, log: &Log, _: IsStopped) -> Result<(), Due> {
        let spec = &self.spec;
        let arbiter = self.seats.iter().find(|seat| Some(&seat.id) == spec.arbiter.as_ref());
        // Most seats get the same prompt, so it is built at most once.
        let text_only = LazyCell::new(|| spec.prompt(&Access::TextOnly, ""));

        if let Some(arbiter) = arbiter.filter(|_| spec.blind_vote) {
            let step = log.step("blind", "The arbiter answers blind");
            self.blind = Some(step.ask_one(arbiter, || text_only.clone())?);
        }

        let stage = if arbiter.is_some() { "The peers answer" } else { "" };
        let mut step = log.step("answer", stage).with_lookups(spec.question.view.is_some());
        let answer = |seat: &Seat| match (&seat.access, &*spec.poll.assignment(&seat.id)) {
            (Access::TextOnly, "") => step.ask(seat, || text_only.clone()),
            (access, assignment) => step.ask(seat, || spec.prompt(access, assignment)),
        };
        self.answers =
            self.seats.iter().filter(|seat| seat.is_panelist()).filter_map(answer).collect();
        step.finish()?;

        if let Some(arbiter) = arbiter.filter(|_| self.status() != Status::Failed) {
            let step = log.step("merge", "The arbiter merges the answers");
            self.merge = Some(step.ask_one(arbiter, || self.merge_prompt())?);
        }
        Ok(())
    }

    fn replies(&self) -> Vec<&Reply> {
        self.blind.iter().chain(&self.answers).chain(&self.merge).collect()
    }

    fn status(&self) -> Status {
        Status::from_replies(&self.answers)
    }

    fn independent_models(&self) -> usize {
        tally::distinct_models(&self.answers)
    }

    fn ballot(&self) -> Option<Ballot> {
        let voters = self.answers.iter().map(|reply| Voter {
            id: &reply.id,
            answers: vec![Some(reply)],
            was_blind: true,
            has_final_vote: true,
            is_model: true,
        });
        self.spec.poll.count(&voters.collect::<Vec<_>>())
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::from_iter(self.spec.poll.note());
        for reply in self.blind.iter().chain(&self.merge) {
            let failure = reply.error().map(|failure| &failure.message);
            for problem in failure.into_iter().chain(&reply.notes) {
                notes.push(format!("The arbiter {}: {problem}", reply.id));
            }
        }
        notes
    }
}

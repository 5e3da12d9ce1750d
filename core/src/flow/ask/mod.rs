//! One blind answer from each model, which an arbiter may then merge. It gives no verdict.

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

/// Several times the length that the brief prompt asks for, so that a wordy answer is not cut.
const BRIEF_ROOM: u32 = 1024;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Spec {
    pub question: Question,
    /// Asks for a short answer in this style, at low effort.
    pub brief: Option<Style>,
    /// The seat that merges the answers.
    pub arbiter: Option<String>,
    /// The arbiter first gives an answer of its own.
    pub blind_vote: bool,
    pub poll: Poll,
}

#[derive(Clone, Debug)]
pub struct Ask {
    pub spec: Arc<Spec>,
    seats: Vec<Seat>,
    pub answers: Vec<Reply>,
    pub blind: Option<Reply>,
    merge: Option<Reply>,
}

impl Spec {
    pub(super) fn texts(&self) -> Vec<&str> {
        self.question.texts()
    }

    fn prompt(&self, access: &Access, assignment: &str) -> Prompt {
        let Self { question, brief, .. } = self;
        if let Some(style) = brief {
            let topic = quote::material("topic", &question.topic);
            let task =
                fill(include_str!("brief.md"), &[("topic", &topic), ("style", style.brief())]);
            let task = [&task, assignment, &self.poll.request()].concat();
            let (max_output_tokens, effort) = (Some(BRIEF_ROOM), Some("low".into()));
            return Prompt { max_output_tokens, effort, ..question.prompt(debate::SYSTEM, &task) };
        }
        let mut prompt = question.prompt_with(access.clone(), experts::ADVISER, &question.topic);
        let on_the_copy = match access {
            Access::TextOnly => return prompt,
            Access::Read(_) => experts::READER,
            Access::Write(_) => experts::IMPLEMENTER,
        };
        prompt.system = [&prompt.system, "\n\n", on_the_copy.trim_end()].concat().into();
        prompt
    }
}

impl Ask {
    pub(super) fn new(spec: Arc<Spec>, seats: &[Seat]) -> Self {
        Self { spec, seats: seats.to_vec(), answers: Vec::new(), blind: None, merge: None }
    }

    /// The arbiter's merged answer, with the seats' names restored.
    pub fn synthesis(&self) -> Option<String> {
        Some(labels::with_names(self.merge.as_ref()?.text()?, &self.seats))
    }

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
        let text_only = LazyCell::new(|| spec.prompt(&Access::TextOnly, ""));
        if let Some(arbiter) = arbiter.filter(|_| spec.blind_vote) {
            let step = log.step("blind", "The arbiter answers blind");
            self.blind = Some(step.one(arbiter, || text_only.clone())?);
        }
        let stage = if arbiter.is_some() { "The peers answer" } else { "" };
        let mut step = log.step("answer", stage).looking(spec.question.view.is_some());
        let answer = |seat: &Seat| match (&seat.access, &*spec.poll.assignment(&seat.id)) {
            (Access::TextOnly, "") => step.ask(seat, || text_only.clone()),
            (access, assignment) => step.ask(seat, || spec.prompt(access, assignment)),
        };
        self.answers = self.seats.iter().filter(|it| it.is_panelist()).filter_map(answer).collect();
        step.finish()?;
        if let Some(arbiter) = arbiter.filter(|_| self.status() != Status::Failed) {
            let step = log.step("merge", "The arbiter merges the answers");
            self.merge = Some(step.one(arbiter, || self.merge_prompt())?);
        }
        Ok(())
    }

    fn replies(&self) -> Vec<&Reply> {
        self.blind.iter().chain(&self.answers).chain(&self.merge).collect()
    }

    fn status(&self) -> Status {
        Status::of(&self.answers)
    }

    fn independent_models(&self) -> usize {
        tally::distinct_models(&self.answers)
    }

    fn ballot(&self) -> Option<Ballot> {
        let voters = self.answers.iter().map(|reply| Voter {
            id: &reply.id,
            answers: vec![Some(reply)],
            was_blind: true,
            stays: true,
            is_model: true,
        });
        self.spec.poll.count(&voters.collect::<Vec<_>>())
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::from_iter(self.spec.poll.note());
        for reply in self.blind.iter().chain(&self.merge) {
            let faults =
                reply.error().map(|failure| &failure.message).into_iter().chain(&reply.notes);
            notes.extend(faults.map(|fault| format!("The arbiter {}: {fault}", reply.id)));
        }
        notes
    }
}

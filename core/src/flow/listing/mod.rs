//! Each model lists what it finds in some code, with one issue in mind. Nothing is merged, and
//! there is no verdict.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::review::Reviewer;
use super::review::follow_up::{Said, Task};
use crate::chat::Prompt;
use crate::tally::voices;
use crate::text::quote;
use crate::{Admitted, Due, Flow, IsStopped, Log, Reply, Seat, Step};

#[derive(Debug, Serialize, Deserialize)]
pub struct Spec {
    pub code: Admitted,
    pub issue: Admitted,
}

#[derive(Clone, Debug)]
pub struct Listing {
    spec: Arc<Spec>,
    seats: Vec<Seat>,
    /// Each seat's answer and what it lists, in the panel's order.
    pub lists: Vec<(Reviewer, Said)>,
}

impl Spec {
    pub(super) fn texts(&self) -> Vec<&str> {
        vec![&self.code, &self.issue]
    }

    fn prompt(&self) -> Prompt {
        let question = [quote::material("issue", &self.issue), quote::material("code", &self.code)];
        Prompt::new(include_str!("prompt.txt").trim_end(), question.join("\n\n"))
    }
}

impl Flow for Listing {
    fn advance(&mut self, log: &Log, _: IsStopped) -> Result<(), Due> {
        let prompt = std::cell::LazyCell::new(|| self.spec.prompt());
        let task = std::cell::LazyCell::new(|| Task::listing(&self.spec.code));
        let read = |_: &mut Step, first: &str, second: Option<&str>| Some(task.read(first, second));
        let mut step = log.step("review", "Reviewing");
        let ask = |seat| Reviewer::ask(&mut step, seat, || prompt.clone(), read);
        let lists = self.seats.iter().filter_map(ask).collect();
        step.finish()?;
        self.lists = lists;
        Ok(())
    }

    fn replies(&self) -> Vec<&Reply> {
        self.lists.iter().map(|(reviewer, _)| &reviewer.reply).collect()
    }
}

impl Listing {
    pub(super) fn new(spec: Arc<Spec>, seats: &[Seat]) -> Self {
        Self { spec, seats: seats.to_vec(), lists: Vec::new() }
    }

    /// The first seat of the model that gave `reply`. None if that was not the model asked for.
    pub fn voice_of(&self, reply: &Reply) -> Option<&str> {
        if voices([reply]) == 0 {
            return None;
        }
        let is_same = |other: &&Reply| {
            voices([*other]) == 1 && other.model_identity() == reply.model_identity()
        };
        let answered = self.lists.iter().map(|(it, _)| it).filter(|it| it.answer.is_some());
        answered.map(|it| &it.reply).find(is_same).map(|first| first.id.as_str())
    }
}

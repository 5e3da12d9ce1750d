//! The listing flow: each model lists the faults that it finds in some code, with one issue in
//! mind.
//!
//! Nothing is merged, and there is no verdict. Like every flow, this one must not know how its
//! turns reach a model.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::review::SeatAnswer;
use super::review::follow_up::{ReviewContent, ReviewParser};
use crate::attribution::Attribution;
use crate::chat::Prompt;
use crate::text::quote;
use crate::{Admitted, Due, Flow, IsStopped, Log, Reply, Seat, Step};

/// What a listing run is to do.
#[derive(Debug, Serialize, Deserialize)]
pub struct Spec {
    pub code: Admitted,
    /// The problem or the concern that the models are to look into.
    pub issue: Admitted,
}

/// The state of a listing run.
#[derive(Clone, Debug)]
pub struct Listing {
    spec: Arc<Spec>,
    seats: Vec<Seat>,
    /// Each seat's answer and the findings parsed from it, in the panel's order.
    pub lists: Vec<(SeatAnswer, ReviewContent)>,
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
        let task = std::cell::LazyCell::new(|| ReviewParser::listing(&self.spec.code));
        let read = |_: &mut Step, first: &str, second: Option<&str>| Some(task.read(first, second));
        let mut step = log.step("review", "Reviewing");
        let ask = |seat| SeatAnswer::ask(&mut step, seat, || prompt.clone(), read);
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

    /// Identifies the model that gave `reply`, by the id of the first seat in which that model
    /// answered. Two seats of one model so get the same id. `None` if another model than the
    /// requested one answered.
    pub fn first_seat_of_model(&self, reply: &Reply) -> Option<&str> {
        let is_as_requested = |reply: &Reply| reply.attribution != Attribution::Mismatch;
        if !is_as_requested(reply) {
            return None;
        }

        let model = reply.model_identity();
        let mut reviewers = self.lists.iter().map(|(reviewer, _)| reviewer);
        let first = reviewers.find(|other| {
            other.answer.is_some()
                && is_as_requested(&other.reply)
                && other.reply.model_identity() == model
        })?;
        Some(&first.reply.id)
    }
}

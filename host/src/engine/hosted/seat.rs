//! One hosted seat: which of its turns are due, which its subagent has read, and what it answered.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use brainstorm_core::chat::Prompt;
use brainstorm_core::{Turn, TurnId};
use tokio::time::Instant;

use super::handout;
use crate::failure::Failure;

/// An answer or a failure, and how long the turn took.
type Outcome = (Result<Arc<str>, Failure>, Duration);

#[derive(Default)]
pub struct HostedSeat {
    pub id: String,
    /// Why it is asked no more.
    pub left: Option<Failure>,
    /// The model that its subagent says it is.
    pub reported_model: Option<String>,
    /// A large change gives a seat several turns at once. Its subagent takes one at a time.
    posted: Vec<Posted>,
    handed: Option<Handed>,
    /// How many turns it has answered. They are numbered from 1.
    answered: usize,
    /// The turns that the subagent which now holds the seat has read and answered, by number.
    conversation: Vec<(usize, Prompt)>,
    /// The last answer, until the same text has been queried once as a possible resend.
    last_answer: Option<Arc<str>>,
}

struct Posted {
    turn: Turn,
    at: Instant,
    outcome: Option<Outcome>,
}

/// The prompt that the subagent has been handed.
struct Handed {
    id: TurnId,
    at: Instant,
    pages: Vec<Arc<str>>,
    /// How many of the pages have been fetched, from the first on.
    fetched: usize,
}

/// One page of a prompt.
#[derive(Debug)]
pub struct Page {
    /// The number of the turn, among those of its seat.
    pub turn: usize,
    pub number: usize,
    pub of: usize,
    pub text: Arc<str>,
}

/// What became of an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filed {
    Recorded,
    /// That turn has an answer, which stays.
    AlreadyAnswered,
    /// It names no turn and repeats the last answer, so it may be a resend.
    MayBeResent,
    /// The subagent has fetched no prompt that awaits an answer.
    NotAsked,
    /// The subagent has yet to fetch this page of the prompt.
    PageUnread(usize),
}

impl HostedSeat {
    pub fn new(id: &str) -> Self {
        Self { id: id.to_owned(), ..Self::default() }
    }

    /// A turn that is posted again keeps any answer that the engine has yet to take.
    pub fn post(&mut self, turn: Turn, now: Instant) {
        if !self.has_outcome(&turn.id) {
            let outcome = self.left.clone().map(|failure| (Err(failure), Duration::ZERO));
            self.posted.push(Posted { turn, at: now, outcome });
        }
    }

    pub fn drop_unanswered(&mut self) {
        self.posted.retain(|posted| posted.outcome.is_some());
    }

    /// Keeps only what a spent ticket is told.
    pub fn forget_texts(&mut self) {
        let id = std::mem::take(&mut self.id);
        *self = Self { id, left: self.left.take(), answered: self.answered, ..Self::default() };
    }

    fn due(&self) -> impl Iterator<Item = &Posted> {
        self.posted.iter().filter(|posted| posted.outcome.is_none())
    }

    /// When the oldest of its unanswered turns was posted.
    pub fn due_since(&self) -> Option<Instant> {
        self.due().map(|posted| posted.at).min()
    }

    /// The handed prompt, while its turn awaits an answer.
    fn at_work_on(&self) -> Option<&Handed> {
        self.handed.as_ref().filter(|handed| self.due().any(|posted| posted.turn.id == handed.id))
    }

    pub fn at_work_since(&self) -> Option<Instant> {
        self.at_work_on().map(|handed| handed.at)
    }

    pub fn has_outcome(&self, id: &TurnId) -> bool {
        self.posted.iter().any(|posted| posted.turn.id == *id && posted.outcome.is_some())
    }

    pub fn has_outcomes(&self) -> bool {
        self.posted.iter().any(|posted| posted.outcome.is_some())
    }

    pub fn take_outcome(&mut self, id: &TurnId) -> Option<Outcome> {
        let place = self.posted.iter().position(|posted| posted.turn.id == *id)?;
        self.posted.remove(place).outcome
    }

    /// Fails the turns that are due, and all later ones. The first reason stays.
    pub fn leave(&mut self, failure: Failure) {
        let failure = self.left.get_or_insert(failure);
        for posted in &mut self.posted {
            posted.outcome.get_or_insert_with(|| (Err(failure.clone()), posted.at.elapsed()));
        }
    }

    /// The first page of the next prompt. `has_seen` is the last turn that the caller has read. Any
    /// other caller may be a new subagent, and gets the whole conversation.
    pub fn hand_out(&mut self, has_seen: Option<usize>, now: Instant) -> Option<Page> {
        let open = self.at_work_on().map(|handed| (handed.id.clone(), handed.at));
        if open.is_some() && has_seen > Some(self.answered) {
            return self.page(1).ok();
        }
        let latest = self.conversation.last().map(|(_, prompt)| prompt);
        let is_next = |posted: &&Posted| match &open {
            Some((id, _)) => posted.turn.id == *id,
            None => latest.is_some_and(|latest| handout::continues(&posted.turn.prompt, latest)),
        };
        let Turn { id, prompt } = self.due().find(is_next).or(self.due().next())?.turn.clone();
        if has_seen < Some(self.answered) {
            self.conversation.clear();
        }
        let pages = handout::pages(&prompt, &self.conversation);
        let at = open.map_or(now, |(_, at)| at);
        self.handed = Some(Handed { id, at, pages, fetched: 0 });
        self.page(1).ok()
    }

    /// `number` counts from 1.
    pub fn page(&mut self, number: usize) -> anyhow::Result<Page> {
        let is_open = self.at_work_on().is_some();
        let handed = self.handed.as_mut().filter(|_| is_open).context(
            "No prompt is open for this ticket, so it has no pages. Call again without `page`.",
        )?;
        let of = handed.pages.len();
        let text = number.checked_sub(1).and_then(|place| handed.pages.get(place)).cloned();
        let text = text
            .with_context(|| format!("`page` is {number}, and this prompt has pages 1 to {of}."))?;
        if number == handed.fetched + 1 {
            handed.fetched = number;
        }
        Ok(Page { turn: self.answered + 1, number, of, text })
    }

    /// Records an answer only to a prompt that has been read whole, since a review of a part of a
    /// change must not pass for one of all of it.
    pub fn file(&mut self, turn: Option<usize>, answer: Arc<str>, now: Instant) -> Filed {
        let is_repeat = turn.is_none() && self.last_answer.as_ref() == Some(&answer);
        if turn.is_some_and(|turn| (1..=self.answered).contains(&turn)) {
            return Filed::AlreadyAnswered;
        }
        let Some(handed) = self.at_work_on() else {
            return if is_repeat { Filed::AlreadyAnswered } else { Filed::NotAsked };
        };
        if turn.is_some_and(|turn| turn != self.answered + 1) {
            return Filed::NotAsked;
        }
        if is_repeat {
            self.last_answer = None;
            return Filed::MayBeResent;
        }
        if handed.fetched < handed.pages.len() {
            return Filed::PageUnread(handed.fetched + 1);
        }
        let (id, elapsed) = (handed.id.clone(), now - handed.at);
        self.answered += 1;
        for posted in self.posted.iter_mut().filter(|posted| posted.turn.id == id) {
            posted.outcome = Some((Ok(answer.clone()), elapsed));
            self.conversation.push((self.answered, posted.turn.prompt.clone()));
        }
        self.last_answer = Some(answer);
        self.handed = None;
        Filed::Recorded
    }

    pub fn answered(&self) -> usize {
        self.answered
    }
}

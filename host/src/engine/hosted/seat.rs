//! The state of one hosted seat: which of its turns are due, which prompt its subagent has read,
//! and what it answered.
//!
//! A turn is *posted* by the engine, *handed out* to the subagent in pages, and *filed* when the
//! subagent answers. The engine then takes the outcome.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use brainstorm_core::chat::Prompt;
use brainstorm_core::{Turn, TurnId};
use tokio::time::Instant;

use super::handout;
use crate::failure::Failure;

/// How a turn ended, with an answer or a failure, and how long it took.
type TurnOutcome = (Result<Arc<str>, Failure>, Duration);

/// One seat that a subagent of the editor fills.
#[derive(Default)]
pub struct HostedSeat {
    pub id: String,
    /// Why the seat is asked no more, if it has timed out or was given up.
    pub left: Option<Failure>,
    /// The model that the subagent says it is.
    pub reported_model: Option<String>,
    /// The turns whose outcome the engine has yet to take. A large change gives a seat several at
    /// once, and its subagent answers one at a time.
    posted: Vec<PostedTurn>,
    /// The prompt that the subagent fetched last.
    handed: Option<HandedPrompt>,
    /// How many turns the seat has answered. Turns are numbered from 1.
    answered: usize,
    /// The prompts that the seat's current subagent has read and answered, with their turns'
    /// numbers.
    conversation: Vec<(usize, Prompt)>,
    /// The last answer, by which a resent call is recognized. It is cleared once a repeat has been
    /// questioned, so that the subagent can insist.
    last_answer: Option<Arc<str>>,
}

/// A turn that the engine has posted.
struct PostedTurn {
    turn: Turn,
    at: Instant,
    /// `None` while the turn awaits an answer.
    outcome: Option<TurnOutcome>,
}

/// The prompt that the subagent has been handed.
struct HandedPrompt {
    id: TurnId,
    /// When the prompt was first handed out, which starts the turn's timeout.
    at: Instant,
    pages: Vec<Arc<str>>,
    /// How many of the pages have been fetched, from the first on.
    fetched: usize,
}

/// One page of a prompt.
#[derive(Debug)]
pub struct PromptPage {
    /// The number of the turn, among those of its seat.
    pub turn: usize,
    /// The number of this page, from 1.
    pub number: usize,
    /// How many pages the prompt has.
    pub of: usize,
    pub text: Arc<str>,
}

/// What became of an answer that a subagent filed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnswerReceipt {
    Recorded,
    /// That turn already has an answer, which stays.
    AlreadyAnswered,
    /// The answer names no turn and repeats the last one, so the call may have been resent. It is
    /// recorded if it is filed once more.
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

    /// Adds a turn for the subagent to answer. If the seat has left, the turn fails at once. A turn
    /// that is posted again keeps any outcome that the engine has yet to take.
    pub fn post(&mut self, turn: Turn, now: Instant) {
        if !self.has_outcome(&turn.id) {
            let outcome = self.left.clone().map(|failure| (Err(failure), Duration::ZERO));
            self.posted.push(PostedTurn { turn, at: now, outcome });
        }
    }

    /// Removes the turns that await an answer, so that the engine can post them again.
    pub fn drop_unanswered(&mut self) {
        self.posted.retain(|posted| posted.outcome.is_some());
    }

    /// Frees the prompts and answers of a run that has ended. What remains is enough to tell a late
    /// caller how the seat ended.
    pub fn forget_texts(&mut self) {
        let id = std::mem::take(&mut self.id);
        *self = Self { id, left: self.left.take(), answered: self.answered, ..Self::default() };
    }

    /// Yields the posted turns that await an answer.
    fn due(&self) -> impl Iterator<Item = &PostedTurn> {
        self.posted.iter().filter(|posted| posted.outcome.is_none())
    }

    /// Returns when the oldest unanswered turn was posted, or `None` if no turn is due.
    pub fn due_since(&self) -> Option<Instant> {
        self.due().map(|posted| posted.at).min()
    }

    /// Returns the prompt that the subagent is working on: one that it has fetched, and whose turn
    /// still awaits an answer.
    fn at_work_on(&self) -> Option<&HandedPrompt> {
        self.handed.as_ref().filter(|handed| self.due().any(|posted| posted.turn.id == handed.id))
    }

    /// Returns when the subagent fetched the prompt that it is working on, or `None` if it isn't
    /// working.
    pub fn at_work_since(&self) -> Option<Instant> {
        self.at_work_on().map(|handed| handed.at)
    }

    /// Returns whether turn `id` has ended, and waits for the engine to take its outcome.
    pub fn has_outcome(&self, id: &TurnId) -> bool {
        self.posted.iter().any(|posted| posted.turn.id == *id && posted.outcome.is_some())
    }

    /// Returns whether any turn has an outcome that the engine has yet to take.
    pub fn has_outcomes(&self) -> bool {
        self.posted.iter().any(|posted| posted.outcome.is_some())
    }

    /// Removes turn `id` and returns its outcome. `None` if it was not posted, or had not ended.
    pub fn take_outcome(&mut self, id: &TurnId) -> Option<TurnOutcome> {
        let index = self.posted.iter().position(|posted| posted.turn.id == *id)?;
        self.posted.remove(index).outcome
    }

    /// Takes the seat out of the run, which fails its due turns and all later ones. If it has
    /// already left, the first failure stays.
    pub fn leave(&mut self, failure: Failure) {
        let failure = self.left.get_or_insert(failure);
        for posted in &mut self.posted {
            posted.outcome.get_or_insert_with(|| (Err(failure.clone()), posted.at.elapsed()));
        }
    }

    /// Hands the subagent the first page of its next prompt, or returns `None` if no turn is due.
    ///
    /// The next prompt is the one that is already open, or else one that continues the latest
    /// conversation, or else the oldest. `has_seen` is the number of the last turn that the caller
    /// is known to have read. A caller that hasn't read the last answered turn may be a new
    /// subagent, and gets the whole conversation.
    pub fn hand_out(&mut self, has_seen: Option<usize>, now: Instant) -> Option<PromptPage> {
        let open = self.at_work_on().map(|handed| (handed.id.clone(), handed.at));
        // The caller has already begun the open turn, so the pages that it has fetched still count.
        if open.is_some() && has_seen > Some(self.answered) {
            return self.page(1).ok();
        }

        let latest = self.conversation.last().map(|(_, prompt)| prompt);
        let is_next = |posted: &&PostedTurn| match &open {
            Some((id, _)) => posted.turn.id == *id,
            None => latest.is_some_and(|latest| handout::continues(&posted.turn.prompt, latest)),
        };
        let Turn { id, prompt } = self.due().find(is_next).or(self.due().next())?.turn.clone();

        if has_seen < Some(self.answered) {
            self.conversation.clear();
        }
        let pages = handout::pages(&prompt, &self.conversation);
        // Fetching a prompt again gives no more time.
        let at = open.map_or(now, |(_, at)| at);
        self.handed = Some(HandedPrompt { id, at, pages, fetched: 0 });
        self.page(1).ok()
    }

    /// Returns page `number`, counted from 1, of the open prompt. A page counts as read only if all
    /// before it have been fetched. Fails if no prompt is open, or it has no such page.
    pub fn page(&mut self, number: usize) -> anyhow::Result<PromptPage> {
        let is_open = self.at_work_on().is_some();
        let handed = self.handed.as_mut().filter(|_| is_open).context(
            "No prompt is open for this ticket, so it has no pages. Call again without `page`.",
        )?;
        let of = handed.pages.len();
        let text = number.checked_sub(1).and_then(|index| handed.pages.get(index)).cloned();
        let text = text
            .with_context(|| format!("`page` is {number}, and this prompt has pages 1 to {of}."))?;
        if number == handed.fetched + 1 {
            handed.fetched = number;
        }
        Ok(PromptPage { turn: self.answered + 1, number, of, text })
    }

    /// Records the subagent's `answer` to the open prompt, or says why not. `turn` is the number of
    /// the turn that the caller means to answer, if it says so.
    ///
    /// An answer is recorded only once the whole prompt has been read, since a review of a part of
    /// a change must not pass for a review of all of it.
    pub fn file(&mut self, turn: Option<usize>, answer: Arc<str>, now: Instant) -> AnswerReceipt {
        let is_repeat = turn.is_none() && self.last_answer.as_ref() == Some(&answer);
        if turn.is_some_and(|turn| (1..=self.answered).contains(&turn)) {
            return AnswerReceipt::AlreadyAnswered;
        }
        let Some(handed) = self.at_work_on() else {
            return if is_repeat {
                AnswerReceipt::AlreadyAnswered
            } else {
                AnswerReceipt::NotAsked
            };
        };
        if turn.is_some_and(|turn| turn != self.answered + 1) {
            return AnswerReceipt::NotAsked;
        }
        if is_repeat {
            self.last_answer = None;
            return AnswerReceipt::MayBeResent;
        }
        if handed.fetched < handed.pages.len() {
            return AnswerReceipt::PageUnread(handed.fetched + 1);
        }

        let id = handed.id.clone();
        let elapsed = now - handed.at;
        self.answered += 1;
        for posted in self.posted.iter_mut().filter(|posted| posted.turn.id == id) {
            posted.outcome = Some((Ok(answer.clone()), elapsed));
            self.conversation.push((self.answered, posted.turn.prompt.clone()));
        }
        self.last_answer = Some(answer);
        self.handed = None;
        AnswerReceipt::Recorded
    }

    /// Returns how many turns the seat has answered.
    pub fn answered(&self) -> usize {
        self.answered
    }
}

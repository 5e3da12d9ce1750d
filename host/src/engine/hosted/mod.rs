//! Hosted seats: the seats that the editor fills with its own subagents.
//!
//! The engine posts their turns to the run's [`Mailbox`], and waits for the replies as it does for
//! a provider's. Each subagent fetches its prompts and files its answers there, with its ticket.
//! This module must not know the protocol that carries them.

mod handout;
mod seat;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use brainstorm_core::{Reply, Run, Spec, Turn, model_of};
use serde::Serialize;
use tokio::sync::watch;
use tokio::time::Instant;

use self::seat::HostedSeat;
pub use self::seat::{AnswerReceipt, PromptPage};
use crate::failure::{Failure, FailureKind};

/// How long a prompt may lie unfetched, with no subagent at work, before the run counts as stalled.
/// Some editors run one subagent at a time, so those that wait must then make way.
const STALL: Duration = Duration::from_secs(20);

/// What the editor needs to start the subagent for one hosted seat.
#[derive(Clone, Debug, Serialize)]
pub struct Ticket {
    /// The model to run the subagent on.
    pub model: String,
    /// The random secret that is all that a subagent needs to take the seat.
    pub ticket: String,
}

/// The place where the engine and one run's subagents exchange prompts and answers.
pub struct Mailbox {
    pub session_id: String,
    /// Whether the editor may hand in the answers itself, as it may in a debate, so that the
    /// tickets might never be used.
    pub can_be_collected: bool,
    /// A lock that is held while a job is being started for the run, so that a subagent and the
    /// editor don't both start one.
    pub starting: Arc<tokio::sync::Mutex<()>>,
    /// One ticket for each hosted seat, in the same order as the seats in `state`.
    tickets: Vec<Ticket>,
    /// The time that one turn may take.
    timeout: Duration,
    /// The shared state. Each update wakes all who wait on it.
    state: watch::Sender<MailboxState>,
}

/// Whether the engine is working on a mailbox's run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MailboxPhase {
    /// The run waits, and no call works on it.
    Idle,
    /// The engine works on the run, and takes answers.
    Open,
    Finished,
    /// The run was cancelled, or has expired.
    Abandoned,
}

struct MailboxState {
    phase: MailboxPhase,
    /// Whether the engine has posted all turns that follow from the answers so far.
    is_settled: bool,
    /// When a subagent last ended a turn.
    last_activity: Instant,
    seats: Vec<HostedSeat>,
}

/// What a subagent is to do next.
#[derive(Debug)]
pub enum SubagentAction {
    /// Answer the prompt that begins with this page.
    Answer(PromptPage),
    /// Ask again later, since other seats are at work. `after` is the last turn that this one
    /// answered.
    Wait {
        after: usize,
    },
    /// Stop for now, since the run waits for a seat whose subagent is not running.
    MakeWay,
    /// The seat has timed out or given up, and is asked no more.
    Left(Failure),
    Finished,
    Abandoned,
}

impl Mailbox {
    /// Creates the mailbox of `run`, with a new ticket for each hosted seat. Returns `None` if it
    /// has no such seat. `timeout` is the time for one turn.
    pub fn for_run(run: &Run, timeout: Duration) -> Option<Arc<Self>> {
        let seats = Vec::from_iter(run.hosted_seats().map(|seat| &*seat.id));
        let is_debate = matches!(run.spec, Spec::Debate(_));
        (!seats.is_empty()).then(|| Self::new(&run.id, &seats, is_debate, timeout).into())
    }

    fn new(session_id: &str, seats: &[&str], can_be_collected: bool, timeout: Duration) -> Self {
        let ticket = |seat: &&str| Ticket {
            model: model_of(seat).to_owned(),
            ticket: uuid::Uuid::new_v4().simple().to_string(),
        };
        let state = MailboxState {
            phase: MailboxPhase::Idle,
            is_settled: false,
            last_activity: Instant::now(),
            seats: seats.iter().copied().map(HostedSeat::new).collect(),
        };
        Self {
            session_id: session_id.to_owned(),
            can_be_collected,
            starting: Arc::default(),
            tickets: seats.iter().map(ticket).collect(),
            timeout,
            state: watch::Sender::new(state),
        }
    }

    pub fn tickets(&self) -> &[Ticket] {
        &self.tickets
    }

    pub fn phase(&self) -> MailboxPhase {
        self.state.borrow().phase
    }

    /// Moves the mailbox to `phase`, unless its run has already ended. Unanswered turns are
    /// dropped, for the engine to post again.
    pub fn enter(&self, phase: MailboxPhase) {
        self.update(|state| {
            if matches!(state.phase, MailboxPhase::Finished | MailboxPhase::Abandoned) {
                return;
            }
            state.phase = phase;
            state.is_settled = false;
            for seat in &mut state.seats {
                match phase {
                    MailboxPhase::Idle | MailboxPhase::Open => seat.drop_unanswered(),
                    MailboxPhase::Finished | MailboxPhase::Abandoned => seat.forget_texts(),
                }
            }
        });
    }

    /// Waits until the mailbox is no longer idle, because a job has taken up the run or it has
    /// ended.
    pub async fn taken_up(&self) {
        self.wait_until(|state, _| (state.phase != MailboxPhase::Idle).then_some(())).await;
    }

    /// Applies `update` to the state, wakes all who wait on it, and returns what `update` returned.
    fn update<T>(&self, update: impl FnOnce(&mut MailboxState) -> T) -> T {
        let mut result = None;
        self.state.send_modify(|state| result = Some(update(state)));
        result.expect("the change has run")
    }

    /// Waits until `found` returns a value, and returns that. `found` is called with the state and
    /// the time after each update, and whenever a turn may have timed out or the run may have
    /// stalled.
    async fn wait_until<T>(&self, found: impl Fn(&MailboxState, Instant) -> Option<T>) -> T {
        let mut changes = self.state.subscribe();
        loop {
            let now = Instant::now();
            let wake_at = {
                let state = changes.borrow_and_update();
                if let Some(found) = found(&state, now) {
                    return found;
                }
                let seats = state.seats.iter();
                let deadlines = seats.filter_map(|seat| self.deadline(&state, seat));
                deadlines.chain(state.stalls_at()).filter(|time| *time > now).min()
            };
            // The mailbox holds the sender, so the wait for a change can't fail.
            match wake_at {
                Some(wake_at) => drop(tokio::time::timeout_at(wake_at, changes.changed()).await),
                None => drop(changes.changed().await),
            }
        }
    }

    /// Returns when `seat`'s turn times out, or `None` if its clock is not running.
    ///
    /// A turn's clock starts when its prompt is fetched. Until then it runs only while no other
    /// seat is at work, since the editor may be running its subagents one after another.
    fn deadline(&self, state: &MailboxState, seat: &HostedSeat) -> Option<Instant> {
        let start = match seat.at_work_since() {
            Some(fetched) => fetched,
            None => seat.due_since()?.max(state.idle_since()?),
        };
        start.checked_add(self.timeout)
    }
}

/// The methods that the engine calls.
impl Mailbox {
    /// Returns whether `seat` is one of those that subagents fill.
    pub(super) fn has_seat(&self, seat: &str) -> bool {
        self.index_of(seat).is_some()
    }

    fn index_of(&self, seat: &str) -> Option<usize> {
        self.state.borrow().seats.iter().position(|hosted| hosted.id == seat)
    }

    /// Posts `turn` for its seat's subagent, before the future is polled. The future gives the
    /// reply, which is a failure if the turn times out, or `None` if the mailbox closes first.
    pub(super) fn post(&self, turn: Turn) -> impl Future<Output = Option<Reply>> {
        let index = self.index_of(&turn.id.seat).expect("only a hosted seat's turns are posted");
        self.update(|state| state.seats[index].post(turn.clone(), Instant::now()));
        async move {
            // Gives `Some(true)` for an outcome or a closed mailbox, and `Some(false)` for a
            // timeout.
            let has_ended = |state: &MailboxState, now| {
                let seat = &state.seats[index];
                let is_late = self.deadline(state, seat).is_some_and(|deadline| deadline <= now);
                let is_over = state.phase != MailboxPhase::Open || seat.has_outcome(&turn.id);
                (is_over || is_late).then_some(is_over)
            };
            let is_over = self.wait_until(has_ended).await;

            self.update(|state| {
                if !is_over && !state.seats[index].has_outcome(&turn.id) {
                    state.fail_seat(index, self.timed_out(&state.seats[index]));
                }
                let seat = &mut state.seats[index];
                let (answer, elapsed) = seat.take_outcome(&turn.id)?;
                state.is_settled = false;
                let display_label = seat.reported_model.clone();
                Some(Reply { elapsed, display_label, ..turn.subagents_reply(answer) })
            })
        }
    }

    /// Creates the failure of a seat whose time has run out, which says whether its prompt was ever
    /// fetched.
    fn timed_out(&self, seat: &HostedSeat) -> Failure {
        let what = match seat.at_work_since() {
            Some(_) => {
                "Its subagent fetched the prompt, and gave no answer. To wait longer, raise \
                 BRAINSTORM_TIMEOUT_MS."
            }
            None => "No subagent fetched its prompt. Start one for each ticket.",
        };
        let seconds = self.timeout.as_secs_f64();
        Failure::new(FailureKind::Timeout, format!("Timed out after {seconds} s. {what}"))
    }

    /// Marks that the engine has posted all turns that follow from the replies so far. The mailbox
    /// stays unsettled if a further answer has come in meanwhile.
    pub(super) fn settle(&self) {
        self.update(|state| state.is_settled = !state.seats.iter().any(HostedSeat::has_outcomes));
    }
}

/// The methods that subagents' calls use. `index` is that of the caller's ticket in
/// [`Mailbox::tickets`].
impl Mailbox {
    /// Waits until the engine has caught up with the answers so far, or has stopped working on the
    /// run.
    pub async fn settled(&self) {
        self.wait_until(|state, _| {
            (state.is_settled || state.phase != MailboxPhase::Open).then_some(())
        })
        .await;
    }

    /// Files a subagent's `answer`, and returns whether it was recorded. `turn` is the number of
    /// the turn that the caller means to answer, if it says so.
    pub fn file(&self, index: usize, turn: Option<usize>, answer: Arc<str>) -> AnswerReceipt {
        self.update(|state| {
            let now = Instant::now();
            let filed = state.seats[index].file(turn, answer, now);
            if filed == AnswerReceipt::Recorded {
                state.last_activity = now;
                state.is_settled = false;
            }
            filed
        })
    }

    /// Returns how many turns the seat has answered.
    pub fn answered(&self, index: usize) -> usize {
        self.state.borrow().seats[index].answered()
    }

    /// Notes the `model` that the seat's subagent says it is.
    pub fn report_model(&self, index: usize, model: &str) {
        self.update(|state| state.seats[index].reported_model = Some(model.to_owned()));
    }

    /// Fails the seat's turns, now and later, because the editor can't fill it.
    pub fn give_up(&self, index: usize, why: &str) {
        self.update(|state| state.fail_seat(index, Failure::new(FailureKind::Other, why)));
    }

    /// Returns page `number` of the prompt that the seat has been handed. Fails if there is no such
    /// page.
    pub fn page(&self, index: usize, number: usize) -> anyhow::Result<PromptPage> {
        self.update(|state| state.seats[index].page(number))
    }

    /// Returns what the seat's subagent is to do next, and hands it a prompt if one is due. While
    /// there is no news for it, this waits for up to `patience`.
    ///
    /// `has_seen` is the last turn that the caller is known to have read, so that its conversation
    /// need not be repeated.
    pub async fn next(
        &self,
        index: usize,
        has_seen: Option<usize>,
        patience: Duration,
    ) -> SubagentAction {
        let is_worth_telling = |state: &MailboxState, now| {
            let seat = &state.seats[index];
            let has_news = seat.left.is_some() || seat.due_since().is_some();
            let is_ready = state.is_settled && (has_news || state.has_stalled(now));
            (is_ready || state.phase != MailboxPhase::Open).then_some(())
        };
        let _ = tokio::time::timeout(patience, self.wait_until(is_worth_telling)).await;

        self.update(|state| {
            let now = Instant::now();
            let has_stalled = state.has_stalled(now);
            let seat = &mut state.seats[index];
            if let Some(failure) = &seat.left {
                return SubagentAction::Left(failure.clone());
            }
            match state.phase {
                MailboxPhase::Finished => return SubagentAction::Finished,
                MailboxPhase::Abandoned => return SubagentAction::Abandoned,
                MailboxPhase::Idle | MailboxPhase::Open => {}
            }
            match seat.hand_out(has_seen, now) {
                Some(page) => SubagentAction::Answer(page),
                None if has_stalled => SubagentAction::MakeWay,
                None => SubagentAction::Wait { after: has_seen.unwrap_or_default() },
            }
        })
    }

    /// Waits until the run has stalled on subagents that are not running, and returns their
    /// tickets.
    pub async fn stalled(&self) -> Vec<Ticket> {
        let awaited = |state: &MailboxState, now| {
            let seats = state.seats.iter().zip(&self.tickets);
            let awaited = seats.filter(|(seat, _)| seat.due_since().is_some());
            state.has_stalled(now).then(|| awaited.map(|(_, ticket)| ticket.clone()).collect())
        };
        self.wait_until(awaited).await
    }
}

impl MailboxState {
    /// Returns when a subagent last stopped work, or `None` while one is at work.
    fn idle_since(&self) -> Option<Instant> {
        self.seats.iter().all(|seat| seat.at_work_since().is_none()).then_some(self.last_activity)
    }

    /// Returns when the run counts as stalled if no prompt is fetched. `None` while a subagent is
    /// at work, or no hosted turn is due.
    fn stalls_at(&self) -> Option<Instant> {
        let due_since = self.seats.iter().filter_map(HostedSeat::due_since).min()?;
        Some(due_since.max(self.idle_since()?) + STALL)
    }

    /// Fails the turns of the seat at `index`, now and later. If its subagent was at work, the
    /// other seats' clocks start from now.
    fn fail_seat(&mut self, index: usize, failure: Failure) {
        if self.seats[index].at_work_since().is_some() {
            self.last_activity = Instant::now();
        }
        self.seats[index].leave(failure);
    }

    fn has_stalled(&self, now: Instant) -> bool {
        self.stalls_at().is_some_and(|time| time <= now)
    }
}

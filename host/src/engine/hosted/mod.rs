//! Hosted seats: those that the editor fills with its subagents.
//!
//! The engine posts their turns to the run's [`Mailbox`], and waits for the replies as it does for a
//! provider's. Each subagent fetches its prompts and files its answers there, with its ticket.
//! Nothing here knows the protocol that carries them.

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
pub use self::seat::{Filed, Page};
use crate::failure::{Failure, FailureKind};

/// How long a prompt may lie unfetched, with no subagent at work, before the editor is told. Some
/// editors run one subagent at a time, so those that wait must then make way.
const STALL: Duration = Duration::from_secs(20);

/// One seat, as the editor is told of it.
#[derive(Clone, Debug, Serialize)]
pub struct Ticket {
    /// The model to run the subagent on.
    pub model: String,
    /// It is random, and is all that a subagent needs to take the seat.
    pub ticket: String,
}

pub struct Mailbox {
    pub session_id: String,
    /// A debate's answers may come through the editor instead, so that no ticket is ever used.
    pub can_be_collected: bool,
    /// Held while a job is being started for the run, so that tickets and the editor don't both start one.
    pub starting: Arc<tokio::sync::Mutex<()>>,
    /// The seats are in the same order in `state`.
    tickets: Vec<Ticket>,
    timeout: Duration,
    state: watch::Sender<State>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The run waits, and no call works on it.
    Idle,
    /// The engine works on the run, and takes answers.
    Open,
    Finished,
    /// The run was cancelled, or has expired.
    Abandoned,
}

struct State {
    phase: Phase,
    /// The engine has posted all that follows from the answers so far.
    is_settled: bool,
    /// When a subagent last ended a turn.
    last_activity: Instant,
    seats: Vec<HostedSeat>,
}

/// What a subagent is to do next.
#[derive(Debug)]
pub enum Next {
    Answer(Page),
    /// Other seats are at work. `after` is the last turn that this one answered.
    Wait {
        after: usize,
    },
    /// The run waits for a seat whose subagent is not running.
    MakeWay,
    /// The seat has timed out or given up, and is asked no more.
    Left(Failure),
    Finished,
    Abandoned,
}

impl Mailbox {
    /// None for a run with no hosted seat. `timeout` is the time for one turn.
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
        let state = State {
            phase: Phase::Idle,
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

    pub fn phase(&self) -> Phase {
        self.state.borrow().phase
    }

    /// A run that has ended stays so. Turns that were posted are dropped, to be posted again.
    pub fn enter(&self, phase: Phase) {
        self.change(|state| {
            if matches!(state.phase, Phase::Finished | Phase::Abandoned) {
                return;
            }
            state.phase = phase;
            state.is_settled = false;
            for seat in &mut state.seats {
                match phase {
                    Phase::Idle | Phase::Open => seat.drop_unanswered(),
                    Phase::Finished | Phase::Abandoned => seat.forget_texts(),
                }
            }
        });
    }

    /// Returns once the mailbox is no longer idle.
    pub async fn taken_up(&self) {
        self.until(|state, _| (state.phase != Phase::Idle).then_some(())).await;
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut result = None;
        self.state.send_modify(|state| result = Some(change(state)));
        result.expect("the change has run")
    }

    /// Waits until `found` gives something. It is asked after each change, and whenever a turn may
    /// have timed out or stalled.
    async fn until<T>(&self, found: impl Fn(&State, Instant) -> Option<T>) -> T {
        let mut changes = self.state.subscribe();
        loop {
            let now = Instant::now();
            let alarm = {
                let state = changes.borrow_and_update();
                if let Some(found) = found(&state, now) {
                    return found;
                }
                let seats = state.seats.iter();
                let deadlines = seats.filter_map(|seat| self.deadline(&state, seat));
                deadlines.chain(state.stalls_at()).filter(|time| *time > now).min()
            };
            // The mailbox holds the sender, so the wait for a change can't fail.
            match alarm {
                Some(alarm) => drop(tokio::time::timeout_at(alarm, changes.changed()).await),
                None => drop(changes.changed().await),
            }
        }
    }

    /// A turn's time starts when it is fetched. Until then it runs only while no other seat is at
    /// work, since the editor may be running its subagents one after another.
    fn deadline(&self, state: &State, seat: &HostedSeat) -> Option<Instant> {
        let unfetched = || Some(seat.due_since()?.max(state.idle_since()?));
        seat.at_work_since().or_else(unfetched)?.checked_add(self.timeout)
    }
}

/// The engine's side.
impl Mailbox {
    /// Whether `seat` is one of those that subagents fill.
    pub(super) fn has(&self, seat: &str) -> bool {
        self.place_of(seat).is_some()
    }

    fn place_of(&self, seat: &str) -> Option<usize> {
        self.state.borrow().seats.iter().position(|hosted| hosted.id == seat)
    }

    /// Posts the turn at once. The future gives its reply, or None if the mailbox closes first.
    pub(super) fn post(&self, turn: Turn) -> impl Future<Output = Option<Reply>> {
        let place = self.place_of(&turn.id.seat).expect("only a hosted seat's turns are posted");
        self.change(|state| state.seats[place].post(turn.clone(), Instant::now()));
        async move {
            let has_ended = |state: &State, now| {
                let seat = &state.seats[place];
                let is_late = self.deadline(state, seat).is_some_and(|deadline| deadline <= now);
                let is_over = state.phase != Phase::Open || seat.has_outcome(&turn.id);
                (is_over || is_late).then_some(is_over)
            };
            let is_over = self.until(has_ended).await;
            self.change(|state| {
                if !is_over && !state.seats[place].has_outcome(&turn.id) {
                    state.fail_seat(place, self.timed_out(&state.seats[place]));
                }
                let seat = &mut state.seats[place];
                let (answer, elapsed) = seat.take_outcome(&turn.id)?;
                state.is_settled = false;
                let display_label = seat.reported_model.clone();
                Some(Reply { elapsed, display_label, ..turn.subagents_reply(answer) })
            })
        }
    }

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

    /// Says that the engine has posted all that follows from the replies that it has taken.
    pub(super) fn settle(&self) {
        self.change(|state| state.is_settled = !state.seats.iter().any(HostedSeat::has_outcomes));
    }
}

/// The subagents' side. `place` is that of the caller's ticket in [`Mailbox::tickets`].
impl Mailbox {
    /// Returns once the engine has caught up with the answers so far, or has stopped.
    pub async fn settled(&self) {
        self.until(|state, _| (state.is_settled || state.phase != Phase::Open).then_some(())).await;
    }

    /// `turn` is the number of the turn that the caller means to answer, where it says so.
    pub fn file(&self, place: usize, turn: Option<usize>, answer: Arc<str>) -> Filed {
        self.change(|state| {
            let now = Instant::now();
            let filed = state.seats[place].file(turn, answer, now);
            if filed == Filed::Recorded {
                state.last_activity = now;
                state.is_settled = false;
            }
            filed
        })
    }

    /// How many turns the seat has answered.
    pub fn answered(&self, place: usize) -> usize {
        self.state.borrow().seats[place].answered()
    }

    pub fn report_model(&self, place: usize, model: &str) {
        self.change(|state| state.seats[place].reported_model = Some(model.to_owned()));
    }

    /// For a seat that the editor can't fill.
    pub fn give_up(&self, place: usize, why: &str) {
        self.change(|state| state.fail_seat(place, Failure::new(FailureKind::Other, why)));
    }

    /// A further page of the prompt that the seat has been handed.
    pub fn page(&self, place: usize, number: usize) -> anyhow::Result<Page> {
        self.change(|state| state.seats[place].page(number))
    }

    /// Waits for up to `patience` while other seats are at work. `has_seen` is the last turn that
    /// the caller is known to have read, so that its conversation need not be repeated.
    pub async fn next(&self, place: usize, has_seen: Option<usize>, patience: Duration) -> Next {
        let is_worth_telling = |state: &State, now| {
            let seat = &state.seats[place];
            let has_news = seat.left.is_some() || seat.due_since().is_some();
            let is_told = state.is_settled && (has_news || state.has_stalled(now));
            (is_told || state.phase != Phase::Open).then_some(())
        };
        let _ = tokio::time::timeout(patience, self.until(is_worth_telling)).await;
        self.change(|state| {
            let now = Instant::now();
            let has_stalled = state.has_stalled(now);
            let seat = &mut state.seats[place];
            if let Some(failure) = &seat.left {
                return Next::Left(failure.clone());
            }
            match state.phase {
                Phase::Finished => return Next::Finished,
                Phase::Abandoned => return Next::Abandoned,
                Phase::Idle | Phase::Open => {}
            }
            match seat.hand_out(has_seen, now) {
                Some(page) => Next::Answer(page),
                None if has_stalled => Next::MakeWay,
                None => Next::Wait { after: has_seen.unwrap_or_default() },
            }
        })
    }

    /// Returns once the run waits only for subagents that are not running, with their tickets.
    pub async fn stalled(&self) -> Vec<Ticket> {
        let awaited = |state: &State, now| {
            let seats = state.seats.iter().zip(&self.tickets);
            let awaited = seats.filter(|(seat, _)| seat.due_since().is_some());
            state.has_stalled(now).then(|| awaited.map(|(_, ticket)| ticket.clone()).collect())
        };
        self.until(awaited).await
    }
}

impl State {
    /// When the last subagent stopped work. None while one is at work.
    fn idle_since(&self) -> Option<Instant> {
        self.seats.iter().all(|seat| seat.at_work_since().is_none()).then_some(self.last_activity)
    }

    /// None while a subagent is at work, or no hosted turn is due.
    fn stalls_at(&self) -> Option<Instant> {
        let due_since = self.seats.iter().filter_map(HostedSeat::due_since).min()?;
        Some(due_since.max(self.idle_since()?) + STALL)
    }

    /// Fails the seat's turns, now and later.
    fn fail_seat(&mut self, place: usize, failure: Failure) {
        if self.seats[place].at_work_since().is_some() {
            self.last_activity = Instant::now();
        }
        self.seats[place].leave(failure);
    }

    fn has_stalled(&self, now: Instant) -> bool {
        self.stalls_at().is_some_and(|time| time <= now)
    }
}

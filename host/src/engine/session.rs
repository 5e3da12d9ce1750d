//! A session is a run in memory, with its flow's state and what is known of its copy on disk.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use brainstorm_core::cost::{Cost, CostRow, Spending};
use brainstorm_core::tally::Status;
use brainstorm_core::{
    Due, Flow, IsStopped, LogEntry, LogRecord, Outcome, Reply, RetrySetback, Run, Seat, Spec, Turn,
    labels, vendor,
};
use serde_json::Value;
use tokio::task::block_in_place;

use super::heavy;
use super::hosted::Mailbox;
use crate::failure::{Failure, FailureKind};
use crate::limits::KB;
use crate::store::{RunState, RunUpdate, SaveTarget, Store};

/// Runs above this size are advanced one at a time, since merging their findings takes much memory.
const LARGE_BYTES: usize = 256 * KB;

/// A run that is under way, waits for the editor, or has been loaded to be shown.
#[derive(Clone)]
pub struct Session {
    pub run: Run,
    /// The flow's state. Once [`Session::advance`] has seen the last entry, this is what replaying
    /// `run` gives.
    pub outcome: Outcome,
    /// Whether the flow had nothing left to ask when it was last advanced.
    pub is_done: bool,
    /// `Stopped` or `Running`, if this is a snapshot that [`Session::halt`] made of an unfinished
    /// run.
    pub halted: Option<Status>,
    /// The caller and the project under which the run is saved and its spending is recorded. `None`
    /// if neither is done.
    pub save_target: Option<SaveTarget>,
    /// How much of the run is on disk. `None` if the run is not saved.
    pub saving: Option<Saving>,
    /// The records that a stopped call had added since the run last waited for the editor, starting
    /// with the editor's turns. They count again if the editor resends those turns.
    pub stopped_call_records: Vec<LogRecord>,
    /// The JSON result that was stored when the run ended.
    pub stored_result: Option<Value>,
    /// Whether a terminal shows the answers as they are written.
    pub is_watched: bool,
    /// Where subagents take the hosted seats' turns. `None` if there are none, or no ticket was
    /// issued.
    pub mailbox: Option<Arc<Mailbox>>,
    /// Notes for the user that concern only this session, and are not stored with the run.
    pub warnings: Vec<String>,
    /// How much of the cost cap other runs that share it have spent or reserved.
    pub taken_by_others_usd: f64,
    /// The failure for which a retry was undone, if one was.
    pub setback: Option<RetrySetback>,
    /// When the run was loaded into this session.
    loaded_at: Instant,
    /// How long the run had taken before that.
    elapsed_before_load: Duration,
}

/// How far a run has been written to the database.
#[derive(Clone, Default)]
pub struct Saving {
    /// How many log entries the database has. `None` if all of the run is to be written.
    pub stored: Option<usize>,
    /// Why the last write failed. The next write makes up for it.
    pub failure: Option<String>,
}

impl Session {
    /// Wraps `run` in a session. The outcome is empty until [`Session::advance`] reads the log.
    pub fn load(run: Run) -> Self {
        Self {
            outcome: Outcome::start(&run.spec, &run.seats),
            loaded_at: Instant::now(),
            elapsed_before_load: run.log.elapsed(),
            run,
            is_done: false,
            is_watched: false,
            halted: None,
            mailbox: None,
            save_target: None,
            saving: None,
            stopped_call_records: Vec::new(),
            stored_result: None,
            warnings: Vec::new(),
            taken_by_others_usd: 0.0,
            setback: None,
        }
    }

    /// Adds `seats` to the run, gives them labels, and rebuilds the outcome.
    pub fn add_seats(&mut self, seats: Vec<Seat>) {
        let Run { spec, seats: all, .. } = &mut self.run;
        all.extend(seats);
        labels::assign(all, &spec.texts());
        self.outcome = self.run.replay();
        self.mark_all_unsaved();
    }

    /// Sets a new cost cap, against which all that the run has cost so far counts.
    pub fn set_cap(&mut self, max_cost_usd: f64) {
        self.run.set_cap(max_cost_usd);
        self.mark_all_unsaved();
    }

    /// Ends a retry that has asked all that it can, by keeping or undoing it. Returns whether it
    /// was undone, in which case the outcome is reset and must be advanced again.
    pub fn end_retry(&mut self) -> bool {
        if !self.run.is_in_retry() {
            return false;
        }
        self.mark_unsaved_from(0);
        self.setback = block_in_place(|| self.run.end_retry());
        if self.setback.is_some() {
            self.outcome = Outcome::start(&self.run.spec, &self.run.seats);
            self.is_done = false;
        }
        self.setback.is_some()
    }

    /// Logs the `entries` that the editor handed in, with secrets masked.
    ///
    /// If a stopped call had handed in the same entries, the replies that it got after them are
    /// logged again too, so that they are not paid for twice.
    pub fn record_editor_entries(&mut self, entries: Vec<LogEntry>) {
        let mut entries: Vec<_> =
            entries.into_iter().map(super::masking::mask_editors_entry).collect();

        let stopped_call = std::mem::take(&mut self.stopped_call_records);
        let sent_before =
            Vec::from_iter(stopped_call.iter().map(|record| &record.entry).take(entries.len()));
        let is_resent =
            !entries.is_empty() && serde_json::json!(sent_before) == serde_json::json!(entries);
        if is_resent {
            entries = stopped_call.into_iter().map(|record| record.entry).collect();
        }

        for entry in entries {
            self.record(entry);
        }
    }

    /// Returns the turns that the editor owes, with their prompts.
    pub fn editors_turns(&self) -> Vec<Turn> {
        self.outcome.editors_turns(&self.run.log)
    }

    /// Returns the one turn that the editor's own model owes. Fails if the run does not wait for
    /// it.
    pub fn editors_turn(&self) -> anyhow::Result<Turn> {
        let turn = self.editors_turns().into_iter().next();
        turn.with_context(|| format!("Session {} is not waiting for your turn.", self.run.id))
    }

    /// Returns whether the run is neither done nor halted. Once the engine has returned, that means
    /// that it waits for the editor or its subagents.
    pub fn is_waiting(&self) -> bool {
        !self.is_done && self.halted.is_none()
    }

    /// Appends `entry` to the log, stamped with the time that the run has taken so far.
    pub fn record(&mut self, entry: LogEntry) {
        let at = self.elapsed_before_load + self.loaded_at.elapsed();
        self.run.log.push(LogRecord { at, entry });
    }

    /// Updates the outcome from the log, and returns what is due next, or `None` if the run is
    /// done.
    ///
    /// A reply that a retry set aside is restored if its turn falls due with the same prompt, and
    /// that turn is then not returned.
    pub async fn advance(&mut self) -> Option<Due> {
        loop {
            let due = self.read_log().await?;
            let Some(index) = self.run.log.restore_replies(&due) else { return Some(due) };
            self.mark_unsaved_from(index);
        }
    }

    /// Advances the flow over the log once, and returns what is due, or `None` if it is done.
    ///
    /// Parsing the answers can take seconds, so a blocking thread works on a copy. Dropping the
    /// future stops that thread, and leaves the session as it was.
    async fn read_log(&mut self) -> Option<Due> {
        let mut outcome = self.outcome.clone();
        let log = self.run.log.clone();
        let work = move |is_stopped: IsStopped| {
            let due = outcome.advance_unless(&log, is_stopped).err();
            (outcome, due)
        };
        let (outcome, due) = if self.bytes_to_read() > LARGE_BYTES {
            heavy::run_exclusively(work).await
        } else {
            heavy::run_blocking(work).await
        };
        self.outcome = outcome;
        self.is_done = due.is_none();
        due
    }

    /// Returns whether the run is so large that making its result takes a noticeable time.
    pub(super) fn is_large(&self) -> bool {
        self.run.bytes() > LARGE_BYTES
    }

    /// Returns how much text the flow must parse: the answers and, in a critique run, also the
    /// findings that the caller brought.
    fn bytes_to_read(&self) -> usize {
        match self.run.spec {
            Spec::Critiques(_) => self.run.bytes(),
            Spec::Ask(_)
            | Spec::Consensus(_)
            | Spec::Debate(_)
            | Spec::Judging(_)
            | Spec::Listing(_)
            | Spec::Review(_) => self.run.log.bytes(),
        }
    }

    /// Turns an unfinished session into a snapshot with this `status`, from which a result can be
    /// made.
    ///
    /// Each turn of the open stage that had not ended is logged as stopped, and each lookup as
    /// empty, so that the flow takes in the answers that did arrive. The turns of the editor's own
    /// model stay open.
    pub async fn halt(mut self, status: Status) -> Self {
        let mut due = self.advance().await;
        let stage = due.as_ref().map(|due| due.stage.clone());
        let mut cost = Cost::Unknown;

        while let Some(Due { mut turns, editor_turns, lookups, .. }) =
            due.filter(|due| Some(&due.stage) == stage.as_ref())
        {
            let is_hosted =
                |turn: &Turn| self.run.hosted_seats().any(|seat| seat.id == turn.id.seat);
            turns.extend(editor_turns.into_iter().filter(is_hosted));
            if turns.is_empty() && lookups.is_empty() {
                break;
            }

            let at = self.run.log.elapsed();
            for lookup in lookups {
                self.run
                    .log
                    .0
                    .push(LogRecord { at, entry: LogEntry::Seen(lookup, Default::default()) });
            }
            for Turn { id, .. } in turns {
                let failure = Failure::new(FailureKind::Stopped, "It had not answered yet.");
                let reply = Reply { cost, ..Reply::new(&id.seat, Err(failure)) };
                self.run.log.0.push(LogRecord { at, entry: LogEntry::Reply(id, reply.into()) });
            }
            // Only the turns that were due at first had been started, and may be billed.
            cost = Cost::Nothing;
            due = self.advance().await;
        }
        Self { is_done: false, halted: Some(status), ..self }
    }

    /// Makes the next save write the whole run, as is needed after a change to its seats or its
    /// cap.
    fn mark_all_unsaved(&mut self) {
        if let Some(saving) = &mut self.saving {
            saving.stored = None;
        }
    }

    /// Makes the next save write the log again from the entry at `index`, which has changed.
    fn mark_unsaved_from(&mut self, index: usize) {
        if let Some(Saving { stored: Some(stored), .. }) = &mut self.saving {
            *stored = index.min(*stored);
        }
    }

    /// Builds the update that brings the database up to this session, and gives the run this
    /// `state` and `result`. `None` if the run is not saved.
    pub fn update(&self, state: RunState, result: Option<Value>) -> Option<RunUpdate> {
        let stored = self.saving.as_ref()?.stored;
        let save_target = self.save_target.clone()?;
        let conclusion = if state == RunState::Done { self.outcome.conclusion() } else { None };
        Some(RunUpdate { run: self.run.clone(), save_target, stored, state, conclusion, result })
    }

    /// Writes what the database lacks of this run, if the run is saved at all. A running run with
    /// no new entries is skipped. A failure to write becomes a note, and never costs the answer.
    pub async fn save(&mut self, store: &Store, state: RunState, result: Option<Value>) {
        let entries = self.run.log.0.len();
        let is_new =
            |update: &RunUpdate| state != RunState::Running || update.stored != Some(entries);
        let Some(update) = self.update(state, result).filter(is_new) else { return };
        let stored = update.stored;
        self.saving = Some(match store.save(update).await {
            Ok(()) => Saving { stored: Some(entries), failure: None },
            Err(error) => Saving { stored, failure: Some(format!("{error:#}")) },
        });
    }

    /// Returns whether the run is saved, and its last write succeeded.
    pub fn is_saved(&self) -> bool {
        self.saving.as_ref().is_some_and(|saving| saving.failure.is_none())
    }

    pub fn status(&self) -> Status {
        self.halted.unwrap_or_else(|| self.outcome.flow().status())
    }

    /// Returns the outcome as the flow `F`. Fails if the run is of another flow.
    pub fn flow<F: Flow>(&self) -> anyhow::Result<&F> {
        self.outcome
            .as_flow()
            .with_context(|| format!("Session {} was started by another tool.", self.run.id))
    }

    /// Sums what the run has cost so far.
    pub fn spending(&self) -> Spending {
        CostRow::total(&CostRow::all(&self.run.log, &self.run.seats))
    }

    /// Returns every note on the run as a whole: the session's, the log's, those on the panel's
    /// make-up, and the flow's.
    pub fn notes(&self) -> Vec<String> {
        let flow = self.outcome.flow();
        let replies = flow.replies();
        let hosted = Vec::from_iter(self.run.hosted_seats().map(|seat| &*seat.id));
        let mut notes = Vec::from_iter(self.session_notes());
        notes.extend(self.run.log.notes().cloned());
        notes.extend(vendor::hosted_note(&hosted, &replies));
        notes.extend(vendor::one_vendor_note(&replies));
        notes.extend(flow.notes());
        notes
    }

    /// Yields the notes that concern only this session, such as a failure to save. A later reader
    /// of the saved run has no use for them.
    pub fn session_notes(&self) -> impl Iterator<Item = String> {
        let failure = self.saving.as_ref().and_then(|saving| saving.failure.as_ref());
        let unsaved = failure.map(|why| format!("This run was not saved in full. {why}"));
        unsaved.into_iter().chain(self.warnings.clone())
    }
}

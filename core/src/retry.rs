//! Asks a run's failed turns again, without paying twice for the others.
//!
//! A later turn may have been built on a failure, as a synthesis is built on the answers that were
//! there. No flow says which turns depend on which, and none needs to: an answer is valid for as
//! long as its prompt is the same. So all replies are set aside, each with a hash of its prompt,
//! and the flow starts again. Whenever a turn falls due with the prompt that it had, its reply is
//! restored.
//!
//! A turn that is asked again may fail, as under a cost cap, and so leave a gap where an answer
//! was. A checkpoint in the log therefore lists the replies from before the retry, and a retry that
//! loses one of their answers is undone.
//!
//! This module works on logs alone, and must not know any particular flow.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::chat::Prompt;
use crate::failure::{Failure, FailureKind};
use crate::{Due, Log, LogEntry, LogRecord, Outcome, Reply, Run, SeatRole, TurnId};

const RETRY_NOTE: &str = "This run was resumed to ask its failed turns again. Later turns were asked again \
                    where that changed their prompts, and the cost includes what was replaced.";
/// In a debate, the editor reads the answers in its results, so they are no part of its prompt.
const EDITORS_NOTE: &str =
    "The editor's earlier turns were kept, and it wrote them without reading the new answers.";
const UNDONE_NOTE: &str = "This run's failed turns were asked again, but a turn that depends on them \
    failed, so this is the earlier result. The new answers are no part of it. They count in its cost, \
    and are kept for the next `brainstorm resume`.";

/// A reply that was paid for, and that no flow reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetAside {
    pub turn: TurnId,
    pub reply: Box<Reply>,
    /// The hash of the prompt for which the reply is restored. `None` if it is never restored.
    prompt: Option<String>,
}

/// The failure that caused a retry to be undone, and the turn in which it happened.
#[derive(Clone, Debug)]
pub struct RetrySetback {
    pub turn: TurnId,
    pub failure: Failure,
}

impl Run {
    /// Yields the failed turns that are worth asking again: those of providers' models, not of the
    /// editor, whose failure may not recur.
    pub fn failed_turns(&self) -> impl Iterator<Item = &TurnId> {
        let may_mend =
            |reply: &Reply| reply.error().is_some_and(|failure| failure.kind.may_succeed_later());
        let failed = self.log.replies().filter(move |(_, reply)| may_mend(reply));
        failed.map(|(turn, _)| turn).filter(|turn| self.is_provider_turn(turn))
    }

    /// Begins a retry: adds a checkpoint and sets the replies aside, so that the turns in `again`
    /// become due.
    ///
    /// The caller then advances the run, calling [`Log::restore_replies`] on whatever is due, and
    /// calls [`Run::end_retry`] once no provider's turn is due.
    pub fn begin_retry(&mut self, again: &HashSet<TurnId>) {
        // A retry that was interrupted has left its checkpoint, which still holds.
        if !self.is_in_retry() {
            self.log.remove_notes(0, &[UNDONE_NOTE]);
            let records = self.log.0.iter().enumerate();
            let replies = records.filter(|(_, record)| matches!(record.entry, LogEntry::Reply(..)));
            let entry = LogEntry::Checkpoint(replies.map(|(index, _)| index).collect());
            self.log.push(LogRecord { at: self.log.elapsed(), entry });
        }

        self.set_aside_replies(again);
        self.note_once(RETRY_NOTE);
        let is_editor = |turn: &TurnId| {
            self.seats.iter().any(|seat| seat.id == turn.seat && seat.part == SeatRole::Editor)
        };
        if self.log.paid_replies().any(|(turn, _)| is_editor(turn)) {
            self.note_once(EDITORS_NOTE);
        }
    }

    /// Returns whether a retry has begun and not yet ended.
    pub fn is_in_retry(&self) -> bool {
        self.log.checkpoint().is_some()
    }

    /// Ends the retry, if there is one. Returns `None` if its new replies are kept.
    ///
    /// If a new failure has cost the run an answer that it had before, the retry is undone and that
    /// failure is returned. The earlier replies are then in effect again, and the new ones are set
    /// aside for the next retry.
    pub fn end_retry(&mut self) -> Option<RetrySetback> {
        let (start, earlier_replies) = self.log.checkpoint()?;
        self.log.0.remove(start);
        let setback = self.log.failure_that_lost_an_answer(&earlier_replies)?;

        let failed = self.log.replies().filter(|(_, reply)| reply.answer.is_err());
        let failed = failed.map(|(turn, _)| turn.clone()).collect();
        self.set_aside_replies(&failed);
        for index in earlier_replies {
            self.log.restore(index);
        }
        self.log.remove_notes(start, &[RETRY_NOTE, EDITORS_NOTE]);
        self.note_once(UNDONE_NOTE);
        Some(setback)
    }

    /// Sets aside every reply from the first provider's reply on, each with the hash of its prompt
    /// so that it can be restored. The replies to the turns in `again` get no hash, and so never
    /// are.
    fn set_aside_replies(&mut self, again: &HashSet<TurnId>) {
        // What the editor handed in before any provider answered depends on no other turn.
        let is_provider_turn = |record: &LogRecord| match &record.entry {
            LogEntry::Reply(turn, _) | LogEntry::SetAside(SetAside { turn, .. }) => {
                self.is_provider_turn(turn)
            }
            LogEntry::Checkpoint(_) | LogEntry::Note(_) | LogEntry::Seen(..) => false,
        };
        let Some(first) = self.log.0.iter().position(is_provider_turn) else { return };

        let mut prompts = self.prompt_hashes_from(first);
        prompts.retain(|turn, _| !again.contains(turn));

        for LogRecord { entry, .. } in &mut self.log.0[first..] {
            match entry {
                LogEntry::Reply(turn, reply) => {
                    let prompt = prompts.remove(turn);
                    let aside = SetAside { turn: turn.clone(), reply: reply.clone(), prompt };
                    *entry = LogEntry::SetAside(aside);
                }
                // A failure that an earlier retry kept must not stand in for this one.
                LogEntry::SetAside(older) if older.reply.answer.is_err() => older.prompt = None,
                LogEntry::SetAside(_)
                | LogEntry::Checkpoint(_)
                | LogEntry::Note(_)
                | LogEntry::Seen(..) => {}
            }
        }
    }

    /// Adds `note` to the log, unless the log has it already.
    fn note_once(&mut self, note: &str) {
        if self.log.notes().all(|known| known != note) {
            self.log.push(LogRecord { at: self.log.elapsed(), entry: LogEntry::Note(note.into()) });
        }
    }

    /// Returns whether a provider's model, rather than the editor, answers `turn`.
    fn is_provider_turn(&self, turn: &TurnId) -> bool {
        self.seats.iter().any(|seat| seat.id == turn.seat && seat.source.is_some())
    }

    /// Returns the hash of the prompt of each turn that was answered at log index `first` or later.
    ///
    /// A log holds no prompts. So this replays the flow on a copy of the log without those replies,
    /// hashes each prompt as it falls due, and then feeds the flow the reply that the real log has.
    fn prompt_hashes_from(&self, first: usize) -> HashMap<TurnId, String> {
        let (earlier, later) = self.log.0.split_at(first);
        let lookups = later.iter().filter(|record| matches!(record.entry, LogEntry::Seen(..)));
        let mut log = Log(earlier.iter().chain(lookups).cloned().collect());
        let mut outcome = Outcome::start(&self.spec, &self.seats);
        let mut prompts = HashMap::new();

        while let Err(due) = outcome.advance(&log) {
            let known = prompts.len();
            for turn in due.turns.into_iter().chain(due.editor_turns) {
                let Some(reply) = self.log.reply(&turn.id.step, &turn.id.seat) else { continue };
                prompts.insert(turn.id.clone(), prompt_hash(&turn.prompt));
                let entry = LogEntry::Reply(turn.id, reply.clone().into());
                log.0.push(LogRecord { at: log.elapsed(), entry });
            }
            // Stop once nothing that is due has a reply in the real log.
            if prompts.len() == known {
                break;
            }
        }
        prompts
    }
}

impl Log {
    /// Restores each reply that was set aside and that answers a turn in `due`, with the same
    /// prompt. Returns the lowest log index that changed, or `None` if nothing was restored.
    pub fn restore_replies(&mut self, due: &Due) -> Option<usize> {
        let mut first = None;
        for turn in due.turns.iter().chain(&due.editor_turns) {
            let answers_it = |record: &LogRecord| match &record.entry {
                LogEntry::SetAside(aside) if aside.turn == turn.id => {
                    aside.prompt.as_ref().is_some_and(|prompt| *prompt == prompt_hash(&turn.prompt))
                }
                _ => false,
            };
            let Some(index) = self.0.iter().rposition(answers_it) else { continue };
            self.restore(index);
            first = Some(index.min(first.unwrap_or(index)));
        }
        first
    }

    /// Puts the reply at `index` back into effect, if it is set aside.
    fn restore(&mut self, index: usize) {
        let entry = &mut self.0[index].entry;
        if let LogEntry::SetAside(aside) = entry {
            *entry = LogEntry::Reply(aside.turn.clone(), aside.reply.clone());
        }
    }

    /// Returns the checkpoint's own index, and the indexes of the replies that it lists. `None` if
    /// no retry is under way.
    fn checkpoint(&self) -> Option<(usize, Vec<usize>)> {
        self.0.iter().enumerate().find_map(|(index, record)| match &record.entry {
            LogEntry::Checkpoint(earlier_replies) => Some((index, earlier_replies.clone())),
            _ => None,
        })
    }

    /// Returns the first failure, among the replies now in effect, that has cost the run an answer
    /// which it had before the retry. `None` means that the retry lost nothing.
    ///
    /// `earlier_replies` are the log indexes that the checkpoint lists.
    fn failure_that_lost_an_answer(&self, earlier_replies: &[usize]) -> Option<RetrySetback> {
        // The turns whose earlier answers were not restored, and how the other earlier turns
        // failed.
        let mut displaced = Vec::new();
        let mut earlier_failures = HashMap::new();
        for index in earlier_replies {
            let entry = &self.0[*index].entry;
            let (LogEntry::SetAside(SetAside { turn, reply, .. }) | LogEntry::Reply(turn, reply)) =
                entry
            else {
                continue;
            };
            if let Some(failure) = reply.error() {
                earlier_failures.insert(turn, failure.kind);
            } else if matches!(entry, LogEntry::SetAside(_)) {
                displaced.push(turn);
            }
        }

        for (turn, reply) in self.replies() {
            let Some(failure) = reply.error() else { continue };
            let earlier_failure = earlier_failures.get(turn).copied();

            // The turn had not failed before, and now has a failure where an answer was. A run that
            // has used up its budget was cut short, whichever turn came next.
            let replaces_answer = earlier_failure.is_none()
                && displaced.iter().any(|answered| {
                    failure.kind == FailureKind::Budget || is_same_work(answered, turn)
                });

            // The failure newly drops its seat, which so never reached a turn that it had answered.
            let drops_seat = failure.kind.is_final() && earlier_failure != Some(failure.kind);
            let prevents_answer = drops_seat
                && displaced
                    .iter()
                    .any(|answered| answered.seat == turn.seat && !self.has_reply_for(answered));

            if replaces_answer || prevents_answer {
                return Some(RetrySetback { turn: turn.clone(), failure: failure.clone() });
            }
        }
        None
    }

    /// Returns whether a reply is in effect for the seat and the stage of `work`.
    fn has_reply_for(&self, work: &TurnId) -> bool {
        self.replies().any(|(turn, _)| is_same_work(turn, work))
    }

    /// Removes each note that is one of `notes`, at log index `start` or later.
    fn remove_notes(&mut self, start: usize, notes: &[&str]) {
        let is_listed = |record: &LogRecord| match &record.entry {
            LogEntry::Note(note) => notes.contains(&note.as_str()),
            _ => false,
        };
        let later = self.0.split_off(start);
        self.0.extend(later.into_iter().filter(|record| !is_listed(record)));
    }
}

/// Returns whether two turns belong to one seat and one stage. Stages are compared rather than
/// steps, because lookups give the same work other step names.
fn is_same_work(a: &TurnId, b: &TurnId) -> bool {
    a.seat == b.seat && a.stage() == b.stage()
}

/// Returns the SHA-256 of `prompt`'s texts, in hex. Each text is hashed after its length, so that
/// moving a boundary between two texts changes the hash.
fn prompt_hash(prompt: &Prompt) -> String {
    let mut hasher = Sha256::new();
    for text in prompt.texts() {
        hasher.update((text.len() as u64).to_le_bytes());
        hasher.update(text);
    }
    hex::encode(hasher.finalize())
}

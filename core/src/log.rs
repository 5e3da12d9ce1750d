//! The log of a run: every reply, lookup and note so far, in the order in which they arrived.
//!
//! The log is a stored format, and is all that a flow needs to rebuild its state. This module must
//! not know any particular flow, or where logs are stored.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::lookup::{Lookup, LookupAnswer};
use crate::{Reply, SetAside, Step};

/// Identifies one turn of a run: one step, as asked of one seat.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TurnId {
    /// The flow's name for the step, such as `round 2`. Stored logs depend on these names.
    pub step: String,
    /// The seat's id.
    pub seat: String,
}

/// One thing that happened in a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogEntry {
    /// The reply that ended a turn, with an answer or a failure.
    Reply(TurnId, Box<Reply>),
    /// What a reader of the result must know, such as a file that was left out.
    Note(String),
    /// A lookup and the host's answer. All seats that make the same lookup get this one answer.
    Seen(Lookup, LookupAnswer),
    /// A reply from before the run's failed turns were asked again.
    SetAside(SetAside),
    /// The log indexes of the replies that were in effect when a retry began, so that the retry can
    /// be undone. This entry is removed when the retry ends.
    Checkpoint(Vec<usize>),
}

/// A log entry with its time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogRecord {
    /// When the entry was added, as the time since the run began.
    pub at: Duration,
    pub entry: LogEntry,
}

/// A run's records, oldest first. The log only grows, and each record keeps its index. The one
/// exception is a retry, which sets replies aside and removes its own entries.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Log(pub Vec<LogRecord>);

impl LogEntry {
    /// Creates the entry in which `seat` gives `reply` in `step`.
    pub fn reply(step: &str, seat: &str, reply: Reply) -> Self {
        Self::Reply(TurnId { step: step.to_owned(), seat: seat.to_owned() }, reply.into())
    }
}

impl Log {
    /// Appends `record`. A reply to a turn that was asked before inherits the earlier reply's
    /// broken-off answers, because a finding in one of those still counts.
    pub fn push(&mut self, mut record: LogRecord) {
        if let LogEntry::Reply(turn, reply) = &mut record.entry
            && let Some((_, earlier)) =
                self.replies_set_aside().rfind(|(earlier, _)| *earlier == turn)
        {
            reply.broken_off.extend(earlier.broken_off.iter().cloned());
        }
        self.0.push(record);
    }

    /// Yields the replies that are in effect, which are those that flows read.
    pub fn replies(&self) -> impl DoubleEndedIterator<Item = (&TurnId, &Reply)> {
        self.0.iter().filter_map(|record| match &record.entry {
            LogEntry::Reply(turn, reply) => Some((turn, &**reply)),
            _ => None,
        })
    }

    /// Yields the replies that a retry has set aside.
    fn replies_set_aside(&self) -> impl DoubleEndedIterator<Item = (&TurnId, &Reply)> {
        self.0.iter().filter_map(|record| match &record.entry {
            LogEntry::SetAside(aside) => Some((&aside.turn, &*aside.reply)),
            _ => None,
        })
    }

    /// Yields every reply that adds to the run's cost, including those that a retry set aside.
    pub fn paid_replies(&self) -> impl Iterator<Item = (&TurnId, &Reply)> {
        self.replies().chain(self.replies_set_aside())
    }

    /// Returns `seat`'s latest reply in `step`, or `None` if that turn has not ended.
    pub fn reply(&self, step: &str, seat: &str) -> Option<&Reply> {
        Some(self.replies().rfind(|(turn, _)| turn.step == step && turn.seat == seat)?.1)
    }

    pub fn notes(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter_map(|record| match &record.entry {
            LogEntry::Note(note) => Some(note),
            _ => None,
        })
    }

    /// Yields each lookup that the host has answered, with its answer.
    pub fn lookups(&self) -> impl Iterator<Item = (&Lookup, &LookupAnswer)> {
        self.0.iter().filter_map(|record| match &record.entry {
            LogEntry::Seen(lookup, seen) => Some((lookup, seen)),
            _ => None,
        })
    }

    /// Returns the host's answer to `lookup`, or `None` if it has not been answered yet.
    pub fn lookup_answer(&self, lookup: &Lookup) -> Option<&LookupAnswer> {
        Some(self.lookups().find(|(made, _)| *made == lookup)?.1)
    }

    /// Returns whether any turn was cut short because the run was stopped.
    pub fn was_stopped(&self) -> bool {
        self.replies().any(|(_, reply)| reply.was_stopped())
    }

    /// Returns how much of the run's cost cap the replies have used up.
    pub fn held_usd(&self) -> f64 {
        self.paid_replies().map(|(_, reply)| reply.held_usd).sum()
    }

    /// Returns the time from the run's start to the last entry.
    pub fn elapsed(&self) -> Duration {
        self.0.last().map(|record| record.at).unwrap_or_default()
    }

    /// Returns roughly how much memory the replies take.
    pub fn bytes(&self) -> usize {
        self.paid_replies().map(|(_, reply)| reply.bytes()).sum()
    }

    /// Begins a step: a group of turns that start together. `name` identifies the turns in the log,
    /// and `stage` is what progress displays show.
    pub fn step(&self, name: impl Into<String>, stage: impl Into<String>) -> Step<'_> {
        Step::new(self, name.into(), stage.into())
    }
}

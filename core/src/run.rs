//! A [`Run`] is one piece of work, such as a debate or a review, as plain data.
//!
//! Runs are stored and loaded again, so a run must not know providers, keys or connections.

use serde::{Deserialize, Serialize};

use crate::{Log, LogEntry, Outcome, Seat, SeatRole, SetAside, Spec};

/// What is to be done, who does it, and all that has happened so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub id: String,
    /// When the run began, in RFC 3339. With the id, this tells a debate from its follow-ups.
    pub created_at: String,
    pub spec: Spec,
    pub seats: Vec<Seat>,
    pub max_cost_usd: Option<f64>,
    /// What the front end that started the run needs to answer later calls. No flow reads it.
    pub origin: serde_json::Value,
    pub log: Log,
}

impl Run {
    /// Returns roughly how much memory this run takes, with the runs that it follows up.
    pub fn bytes(&self) -> usize {
        let texts: usize = self.spec.texts().into_iter().map(str::len).sum();
        let attachments =
            self.spec.question().into_iter().flat_map(|question| &question.attachments);
        let attached: usize = attachments.map(|attachment| attachment.data.len()).sum();
        let earlier = self.spec.earlier().map_or(0, Self::bytes);
        texts + attached + self.log.bytes() + earlier
    }

    /// Yields the seats that the editor fills with subagents, as opposed to those that its own
    /// model takes.
    pub fn hosted_seats(&self) -> impl Iterator<Item = &Seat> {
        let is_hosted = |seat: &&Seat| match seat.part {
            SeatRole::Panelist => true,
            // The judge of a debate sums it up, while that of a consensus is the editor as arbiter.
            SeatRole::Judge => matches!(self.spec, Spec::Debate(_)),
            SeatRole::Editor | SeatRole::Analyst | SeatRole::Absent => false,
        };
        self.seats.iter().filter(|seat| seat.source.is_none()).filter(is_hosted)
    }

    pub fn has_hosted_seat(&self) -> bool {
        self.hosted_seats().next().is_some()
    }

    /// Sets a new cost cap, against which all that the run has cost so far counts.
    pub fn set_cap(&mut self, max_cost_usd: f64) {
        self.max_cost_usd = Some(max_cost_usd);
        for record in &mut self.log.0 {
            if let LogEntry::Reply(_, reply) | LogEntry::SetAside(SetAside { reply, .. }) =
                &mut record.entry
            {
                // A call that was made under no cap has not been counted against one yet.
                reply.held_usd = reply.held_usd.max(reply.cost.usd().unwrap_or(0.0));
            }
        }
    }

    /// Rebuilds the flow's state from the log. For an unfinished run, that is the state so far.
    pub fn replay(&self) -> Outcome {
        let mut outcome = Outcome::start(&self.spec, &self.seats);
        // What is still due is the engine's concern.
        let _ = outcome.advance(&self.log);
        outcome
    }
}

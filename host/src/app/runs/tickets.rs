//! Finds a hosted run's mailbox from a ticket, or from the run's id. A ticket is the random name
//! with which one of the editor's subagents takes a seat.
//!
//! Each caller has its own index, so nobody can use another's ticket. A ticket is known for as long
//! as its run or that run's result is in memory.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::engine::hosted::Mailbox;

/// One caller's tickets.
#[derive(Default)]
pub struct Tickets(Mutex<Index>);

#[derive(Default)]
struct Index {
    /// Each ticket's mailbox, with the index of its seat there.
    by_ticket: HashMap<String, (Weak<Mailbox>, usize)>,
    by_session: HashMap<String, Weak<Mailbox>>,
}

impl Tickets {
    /// Makes `mailbox` findable by each of its tickets, and by its run's id.
    pub(in crate::app) fn issue(&self, mailbox: &Arc<Mailbox>) {
        let mut index = self.0.lock();
        for (seat_index, seat) in mailbox.tickets().iter().enumerate() {
            index.by_ticket.insert(seat.ticket.clone(), (Arc::downgrade(mailbox), seat_index));
        }
        index.by_session.insert(mailbox.session_id.clone(), Arc::downgrade(mailbox));
    }

    /// Returns the mailbox for `ticket`, and the index of its seat there. None if the ticket is
    /// unknown or its run is gone.
    pub fn seat(&self, ticket: &str) -> Option<(Arc<Mailbox>, usize)> {
        let index = self.0.lock();
        let (mailbox, seat_index) = index.by_ticket.get(ticket)?;
        Some((mailbox.upgrade()?, *seat_index))
    }

    /// Returns the mailbox of the latest hosted run with this id.
    pub fn mailbox(&self, session_id: &str) -> Option<Arc<Mailbox>> {
        self.0.lock().by_session.get(session_id)?.upgrade()
    }

    /// Removes the entries whose mailboxes have been dropped.
    pub(super) fn sweep(&self) {
        let mut index = self.0.lock();
        index.by_ticket.retain(|_, (mailbox, _)| mailbox.strong_count() > 0);
        index.by_session.retain(|_, mailbox| mailbox.strong_count() > 0);
    }
}

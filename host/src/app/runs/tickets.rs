//! From a ticket, or a session's id, to the mailbox of its run.
//!
//! Each caller has a list of its own, so nobody can use another's ticket. A ticket is known for as
//! long as its run or that run's result is in memory.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::engine::hosted::Mailbox;

#[derive(Default)]
pub struct Tickets(Mutex<Index>);

#[derive(Default)]
struct Index {
    /// With the seat's place in the mailbox.
    by_ticket: HashMap<String, (Weak<Mailbox>, usize)>,
    by_session: HashMap<String, Weak<Mailbox>>,
}

impl Tickets {
    pub(in crate::app) fn issue(&self, mailbox: &Arc<Mailbox>) {
        let mut index = self.index();
        for (place, seat) in mailbox.tickets().iter().enumerate() {
            index.by_ticket.insert(seat.ticket.clone(), (Arc::downgrade(mailbox), place));
        }
        index.by_session.insert(mailbox.session_id.clone(), Arc::downgrade(mailbox));
    }

    /// The mailbox, and the place in it of the ticket's seat.
    pub fn seat(&self, ticket: &str) -> Option<(Arc<Mailbox>, usize)> {
        let index = self.index();
        let (mailbox, place) = index.by_ticket.get(ticket)?;
        Some((mailbox.upgrade()?, *place))
    }

    /// That of the latest hosted run with this id.
    pub fn mailbox(&self, session_id: &str) -> Option<Arc<Mailbox>> {
        self.index().by_session.get(session_id)?.upgrade()
    }

    pub(super) fn sweep(&self) {
        let mut index = self.index();
        index.by_ticket.retain(|_, (mailbox, _)| mailbox.strong_count() > 0);
        index.by_session.retain(|_, mailbox| mailbox.strong_count() > 0);
    }

    fn index(&self) -> MutexGuard<'_, Index> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

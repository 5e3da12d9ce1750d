//! Holds the unfinished sessions. A lease lets one call at a time work on each. None is ever
//! evicted: a session ends or expires, and a new one is refused while the limits are reached.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::limits::{MIB, OPEN_BYTES, OPEN_SESSIONS};

/// The unfinished sessions, by id.
pub struct OpenSessions<T> {
    slots: Mutex<HashMap<String, Slot<T>>>,
    /// Returns roughly how many bytes a session holds.
    weigh: fn(&T) -> usize,
    /// The bytes of all sessions together.
    bytes: Arc<AtomicUsize>,
}

/// One session's part of the total bytes. Dropping it subtracts that part from the total.
struct ByteCharge {
    total: Arc<AtomicUsize>,
    bytes: usize,
}

impl Drop for ByteCharge {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// One session as it was last saved, with its size and its idle time.
struct Slot<T> {
    value: T,
    charge: ByteCharge,
    ttl: Duration,
    /// None while a call is working on the session.
    idle_since: Option<Instant>,
}

/// Why a session can't be leased.
#[derive(Debug, PartialEq, Eq)]
pub enum LeaseError {
    /// The session is unknown, or was idle for too long.
    Missing,
    /// Another call holds the lease.
    Busy,
}

/// The sole right to change a session. `value` is a copy, so a call that fails, panics or is
/// cancelled before [`Lease::save`] leaves the session as it was.
pub struct Lease<'a, T> {
    pub value: T,
    guard: LeaseGuard<'a, T>,
}

/// The guard in a lease. Dropping it makes the session idle again, or removes it.
struct LeaseGuard<'a, T> {
    store: &'a OpenSessions<T>,
    id: String,
    /// Whether the session stays when the lease ends. It starts as false for a new session.
    keep: bool,
}

impl<T> Slot<T> {
    /// Returns true unless the session has been idle for its whole time to live.
    fn is_live(&self) -> bool {
        self.idle_since.is_none_or(|since| since.elapsed() < self.ttl)
    }
}

impl<T> OpenSessions<T> {
    pub fn new(weigh: fn(&T) -> usize) -> Self {
        Self { slots: Mutex::default(), weigh, bytes: Arc::default() }
    }

    /// Adds the size of `value` to the total, until the returned charge is dropped.
    fn charge(&self, value: &T) -> ByteCharge {
        let bytes = (self.weigh)(value);
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
        ByteCharge { total: self.bytes.clone(), bytes }
    }

    /// Restarts an idle session's time.
    pub fn touch(&self, id: &str) {
        if let Some(slot) = self.slots.lock().get_mut(id).filter(|slot| slot.is_live()) {
            slot.idle_since = slot.idle_since.map(|_| Instant::now());
        }
    }

    /// Removes the sessions that have expired.
    pub fn sweep(&self) {
        self.slots.lock().retain(|_, slot| slot.is_live());
    }
}

impl<T: Clone> OpenSessions<T> {
    /// Adds a new session that expires after `ttl` of idle time, and leases it. Fails if `id` is in
    /// use, or if the limit on sessions or bytes would be passed.
    pub fn start(&self, id: &str, value: T, ttl: Duration) -> anyhow::Result<Lease<'_, T>> {
        let charge = self.charge(&value);
        let fits = || self.bytes.load(Ordering::Relaxed) <= OPEN_BYTES;
        if self.slots.lock().len() >= OPEN_SESSIONS || !fits() {
            self.sweep();
        }
        anyhow::ensure!(
            fits(),
            "The unfinished sessions hold their limit of {} MiB. Finish one, or wait for one to expire.",
            OPEN_BYTES / MIB
        );

        let mut slots = self.slots.lock();
        anyhow::ensure!(
            slots.len() < OPEN_SESSIONS,
            "The limit of {OPEN_SESSIONS} unfinished sessions is reached. Finish one, or wait for one to expire."
        );
        let is_taken = slots.get(id).is_some_and(Slot::is_live);
        anyhow::ensure!(!is_taken, "Session {id} is not finished. Finish it first.");
        slots.insert(id.to_owned(), Slot { value: value.clone(), charge, ttl, idle_since: None });
        Ok(Lease { value, guard: LeaseGuard { store: self, id: id.to_owned(), keep: false } })
    }

    /// Leases the idle session `id`.
    pub fn lease(&self, id: &str) -> Result<Lease<'_, T>, LeaseError> {
        let mut slots = self.slots.lock();
        let slot = slots.get_mut(id).filter(|slot| slot.is_live()).ok_or(LeaseError::Missing)?;
        slot.idle_since.take().ok_or(LeaseError::Busy)?;
        Ok(Lease {
            value: slot.value.clone(),
            guard: LeaseGuard { store: self, id: id.to_owned(), keep: true },
        })
    }
}

impl<T> Lease<'_, T> {
    /// Stores the changed value, and ends the lease. The session is then idle.
    pub fn save(mut self) {
        self.guard.keep = true;
        if let Some(slot) = self.guard.store.slots.lock().get_mut(&self.guard.id) {
            slot.charge = self.guard.store.charge(&self.value);
            slot.value = self.value;
        }
    }

    /// Makes a new session stay, as it was opened, even if the call ends without saving it.
    pub fn keep(&mut self) {
        self.guard.keep = true;
    }

    /// Removes the session, and returns its value.
    pub fn close(mut self) -> T {
        self.guard.keep = false;
        self.value
    }
}

impl<T> Drop for LeaseGuard<'_, T> {
    fn drop(&mut self) {
        let mut slots = self.store.slots.lock();
        if !self.keep {
            slots.remove(&self.id);
        } else if let Some(slot) = slots.get_mut(&self.id) {
            slot.idle_since = Some(Instant::now());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_that_would_pass_the_bytes_is_refused_until_another_ends() {
        let open = OpenSessions::new(|bytes| *bytes);
        let ttl = Duration::from_secs(600);
        let mut growing = open.start("a", 1, ttl).unwrap();
        growing.value = OPEN_BYTES - 1;
        growing.save();
        assert!(open.start("b", 2, ttl).is_err_and(|error| error.to_string().contains("256 MiB")));
        assert!(open.start("b", 1, ttl).is_ok());
        open.lease("a").unwrap().close();
        assert!(open.start("b", OPEN_BYTES, ttl).is_ok());
    }
}

//! Unfinished sessions. One call at a time works on each, and none is ever evicted.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::limits::{MIB, OPEN_BYTES, OPEN_SESSIONS};

pub struct Open<T> {
    slots: Mutex<HashMap<String, Slot<T>>>,
    weigh: fn(&T) -> usize,
    bytes: Arc<AtomicUsize>,
}

/// A slot's share of the bytes, given back with the slot.
struct Share(Arc<AtomicUsize>, usize);

impl Drop for Share {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, Ordering::Relaxed);
    }
}

struct Slot<T> {
    value: T,
    share: Share,
    ttl: Duration,
    /// None while a call is working on it.
    idle_since: Option<Instant>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Unavailable {
    /// Unknown, or idle for too long.
    Missing,
    Busy,
}

/// The sole right to change a session. `value` is a copy, so a call that fails, panics or is
/// cancelled before [`Lease::save`] leaves the session as it was.
pub struct Lease<'a, T> {
    pub value: T,
    hold: Hold<'a, T>,
}

struct Hold<'a, T> {
    store: &'a Open<T>,
    id: String,
    /// A new session is gone again unless it is saved.
    keep: bool,
}

impl<T> Slot<T> {
    fn is_live(&self) -> bool {
        self.idle_since.is_none_or(|since| since.elapsed() < self.ttl)
    }
}

impl<T> Open<T> {
    pub fn new(weigh: fn(&T) -> usize) -> Self {
        Self { slots: Mutex::default(), weigh, bytes: Arc::default() }
    }

    fn share(&self, value: &T) -> Share {
        let bytes = (self.weigh)(value);
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
        Share(self.bytes.clone(), bytes)
    }

    fn slots(&self) -> MutexGuard<'_, HashMap<String, Slot<T>>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Restarts an idle session's time.
    pub fn touch(&self, id: &str) {
        if let Some(slot) = self.slots().get_mut(id).filter(|slot| slot.is_live()) {
            slot.idle_since = slot.idle_since.map(|_| Instant::now());
        }
    }

    /// Forgets the sessions that have expired.
    pub fn sweep(&self) {
        self.slots().retain(|_, slot| slot.is_live());
    }
}

impl<T: Clone> Open<T> {
    pub fn start(&self, id: &str, value: T, ttl: Duration) -> anyhow::Result<Lease<'_, T>> {
        let share = self.share(&value);
        let fits = || self.bytes.load(Ordering::Relaxed) <= OPEN_BYTES;
        if self.slots().len() >= OPEN_SESSIONS || !fits() {
            self.sweep();
        }
        anyhow::ensure!(
            fits(),
            "The unfinished sessions hold their limit of {} MiB. Finish one, or wait for one to expire.",
            OPEN_BYTES / MIB
        );
        let mut slots = self.slots();
        anyhow::ensure!(
            slots.len() < OPEN_SESSIONS,
            "The limit of {OPEN_SESSIONS} unfinished sessions is reached. Finish one, or wait for one to expire."
        );
        let is_taken = slots.get(id).is_some_and(Slot::is_live);
        anyhow::ensure!(!is_taken, "Session {id} is not finished. Finish it first.");
        slots.insert(id.to_owned(), Slot { value: value.clone(), share, ttl, idle_since: None });
        Ok(Lease { value, hold: Hold { store: self, id: id.to_owned(), keep: false } })
    }

    pub fn lease(&self, id: &str) -> Result<Lease<'_, T>, Unavailable> {
        let mut slots = self.slots();
        let slot = slots.get_mut(id).filter(|slot| slot.is_live()).ok_or(Unavailable::Missing)?;
        slot.idle_since.take().ok_or(Unavailable::Busy)?;
        Ok(Lease {
            value: slot.value.clone(),
            hold: Hold { store: self, id: id.to_owned(), keep: true },
        })
    }
}

impl<T> Lease<'_, T> {
    pub fn save(mut self) {
        self.hold.keep = true;
        if let Some(slot) = self.hold.store.slots().get_mut(&self.hold.id) {
            slot.share = self.hold.store.share(&self.value);
            slot.value = self.value;
        }
    }

    /// Leaves a new session in place, as it was opened, if the call ends without saving it.
    pub fn keep(&mut self) {
        self.hold.keep = true;
    }

    /// Ends the session.
    pub fn close(mut self) -> T {
        self.hold.keep = false;
        self.value
    }
}

impl<T> Drop for Hold<'_, T> {
    fn drop(&mut self) {
        let mut slots = self.store.slots();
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
        let (open, ttl) = (Open::new(|bytes| *bytes), Duration::from_secs(600));
        let mut growing = open.start("a", 1, ttl).unwrap();
        growing.value = OPEN_BYTES - 1;
        growing.save();
        assert!(open.start("b", 2, ttl).is_err_and(|error| error.to_string().contains("256 MiB")));
        assert!(open.start("b", 1, ttl).is_ok());
        open.lease("a").unwrap().close();
        assert!(open.start("b", OPEN_BYTES, ttl).is_ok());
    }
}

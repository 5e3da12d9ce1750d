//! Finished work, kept in memory for paging and follow-ups.
//!
//! Each kind of entry has a [`Cache`] of its own, and all share one [`MemoryBudget`]. When the budget
//! is full, the entry that was used longest ago goes first, whichever cache holds it.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::limits::KEPT_BYTES;

/// How many evicted ids are remembered, to tell their callers why they are gone.
const REMEMBERED: usize = 4096;

/// Values by id. A cache's entries are always locked after its budget, so the two can't deadlock.
pub struct Cache<T> {
    budget: Arc<MemoryBudget>,
    entries: Arc<Entries<T>>,
}

type Entries<T> = Mutex<HashMap<String, (Place, T)>>;

/// An entry's position in the order of use. A higher one was used later.
type Place = u64;

pub struct MemoryBudget {
    ttl: Duration,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    charges: BTreeMap<Place, Charge>,
    next_place: Place,
    bytes: usize,
    evicted: VecDeque<String>,
}

/// What one entry takes of the budget.
struct Charge {
    id: String,
    bytes: usize,
    last_used: Instant,
    cache: Arc<dyn Evict>,
}

trait Evict: Send + Sync {
    fn evict(&self, id: &str);
}

impl<T: Send> Evict for Entries<T> {
    fn evict(&self, id: &str) {
        lock(self).remove(id);
    }
}

impl<T: Clone + Send + 'static> Cache<T> {
    pub fn new(budget: &Arc<MemoryBudget>) -> Self {
        Self { budget: budget.clone(), entries: Arc::default() }
    }

    /// `bytes` is roughly the memory that `value` holds.
    pub fn put(&self, id: &str, value: T, bytes: usize) {
        let mut ledger = self.budget.swept();
        self.remove(&mut ledger, id);
        ledger.make_room(bytes);
        let cache = self.entries.clone();
        let place = ledger.add(Charge { id: id.into(), bytes, last_used: Instant::now(), cache });
        lock(&self.entries).insert(id.into(), (place, value));
    }

    /// Reading an entry restarts its idle time.
    pub fn get(&self, id: &str) -> Option<T> {
        let mut ledger = self.budget.swept();
        let mut entries = lock(&self.entries);
        let (place, value) = entries.get_mut(id)?;
        let charge = ledger.release(*place)?;
        *place = ledger.add(Charge { last_used: Instant::now(), ..charge });
        Some(value.clone())
    }

    pub fn take(&self, id: &str) -> Option<T> {
        self.remove(&mut self.budget.swept(), id)
    }

    fn remove(&self, ledger: &mut Ledger, id: &str) -> Option<T> {
        let (place, value) = lock(&self.entries).remove(id)?;
        ledger.release(place);
        Some(value)
    }
}

impl MemoryBudget {
    /// An entry expires once it has not been used for `ttl`.
    pub fn new(ttl: Duration) -> Arc<Self> {
        Arc::new(Self { ttl, ledger: Mutex::default() })
    }

    /// Whether an entry with this id had to make room for newer ones.
    pub fn has_evicted(&self, id: &str) -> bool {
        self.swept().evicted.iter().any(|evicted| evicted == id)
    }

    /// Forgets what has expired.
    pub fn sweep(&self) {
        drop(self.swept());
    }

    fn swept(&self) -> MutexGuard<'_, Ledger> {
        let mut ledger = lock(&self.ledger);
        let has_expired = |charge: &Charge| charge.last_used.elapsed() >= self.ttl;
        while ledger.charges.values().next().is_some_and(has_expired) {
            ledger.drop_oldest();
        }
        ledger
    }
}

impl Ledger {
    fn add(&mut self, charge: Charge) -> Place {
        let place = self.next_place;
        self.next_place += 1;
        self.bytes += charge.bytes;
        self.charges.insert(place, charge);
        place
    }

    fn release(&mut self, place: Place) -> Option<Charge> {
        let charge = self.charges.remove(&place)?;
        self.bytes -= charge.bytes;
        Some(charge)
    }

    fn make_room(&mut self, bytes: usize) {
        while self.bytes + bytes > KEPT_BYTES {
            let Some(id) = self.drop_oldest() else { break };
            self.evicted.push_front(id);
        }
        self.evicted.truncate(REMEMBERED);
    }

    /// Returns the id of the entry that was dropped.
    fn drop_oldest(&mut self) -> Option<String> {
        let (_, charge) = self.charges.pop_first()?;
        self.bytes -= charge.bytes;
        charge.cache.evict(&charge.id);
        Some(charge.id)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(600);

    #[test]
    fn the_least_recently_used_goes_first_whichever_cache_holds_it() {
        let budget = MemoryBudget::new(LONG);
        let numbers = Cache::new(&budget);
        let words = Cache::new(&budget);
        numbers.put("a", 1, KEPT_BYTES / 2);
        words.put("b", "two", KEPT_BYTES / 2);
        numbers.get("a");
        numbers.put("c", 3, 1);
        assert_eq!(["a", "c"].map(|id| numbers.get(id)), [Some(1), Some(3)]);
        assert_eq!(words.get("b"), None);
        assert_eq!(["a", "b", "z"].map(|id| budget.has_evicted(id)), [false, true, false]);
    }

    #[test]
    fn an_entry_that_is_replaced_or_taken_gives_its_bytes_back() {
        let cache = Cache::new(&MemoryBudget::new(LONG));
        cache.put("kept", 0, KEPT_BYTES / 2);
        cache.put("a", 1, KEPT_BYTES / 2);
        cache.put("a", 2, KEPT_BYTES / 2);
        assert_eq!(cache.take("a"), Some(2));
        cache.put("b", 3, KEPT_BYTES / 2);
        assert_eq!(["kept", "a", "b"].map(|id| cache.get(id)), [Some(0), None, Some(3)]);
    }

    #[test]
    fn an_expired_entry_is_freed_and_does_not_count_as_evicted() {
        let budget = MemoryBudget::new(Duration::ZERO);
        let cache = Cache::new(&budget);
        let value = Arc::new(1);
        cache.put("a", value.clone(), 1);
        budget.sweep();
        assert_eq!(Arc::strong_count(&value), 1);
        assert!(!budget.has_evicted("a"));
    }
}

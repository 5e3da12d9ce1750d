//! Caches finished work in memory, for paging and follow-ups.
//!
//! Each kind of entry has a [`Cache`] of its own, and all share one [`MemoryBudget`]. When the
//! budget is full, the least recently used entry is evicted first, whichever cache holds it.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use crate::limits::KEPT_BYTES;

/// How many evicted ids are remembered, to tell their callers why they are gone.
const REMEMBERED: usize = 4096;

/// A cache of values by id. Its entries are always locked after its budget, so the two can't
/// deadlock.
pub struct Cache<T> {
    budget: Arc<MemoryBudget>,
    entries: Arc<Entries<T>>,
}

type Entries<T> = Mutex<HashMap<String, (UseOrder, T)>>;

/// An entry's position in the order of use. A higher one was used later.
type UseOrder = u64;

/// The limit on memory and idle time that several caches share.
pub struct MemoryBudget {
    ttl: Duration,
    ledger: Mutex<Ledger>,
}

/// The accounts of a [`MemoryBudget`].
#[derive(Default)]
struct Ledger {
    /// The entries of all caches, from the least to the most recently used.
    charges: BTreeMap<UseOrder, Charge>,
    next_order: UseOrder,
    /// The sum of the charges.
    bytes: usize,
    /// The ids that were evicted to make room, the latest first.
    evicted: VecDeque<String>,
}

/// One entry's share of the budget, with the cache that holds the entry.
struct Charge {
    id: String,
    bytes: usize,
    last_used: Instant,
    cache: Arc<dyn Evict>,
}

/// Lets the budget remove an entry from a cache without knowing the type of its values.
trait Evict: Send + Sync {
    fn evict(&self, id: &str);
}

impl<T: Send> Evict for Entries<T> {
    fn evict(&self, id: &str) {
        self.lock().remove(id);
    }
}

impl<T: Clone + Send + 'static> Cache<T> {
    pub fn new(budget: &Arc<MemoryBudget>) -> Self {
        Self { budget: budget.clone(), entries: Arc::default() }
    }

    /// Stores `value` under `id`, and evicts the least recently used entries to make room. `bytes`
    /// is roughly the memory that `value` holds.
    pub fn put(&self, id: &str, value: T, bytes: usize) {
        let mut ledger = self.budget.lock_and_sweep();
        self.remove(&mut ledger, id);
        ledger.make_room(bytes);
        let cache = self.entries.clone();
        let order = ledger.add(Charge { id: id.into(), bytes, last_used: Instant::now(), cache });
        self.entries.lock().insert(id.into(), (order, value));
    }

    /// Returns a copy of the entry `id`, and restarts its idle time.
    pub fn get(&self, id: &str) -> Option<T> {
        let mut ledger = self.budget.lock_and_sweep();
        let mut entries = self.entries.lock();
        let (order, value) = entries.get_mut(id)?;
        let charge = ledger.release(*order)?;
        *order = ledger.add(Charge { last_used: Instant::now(), ..charge });
        Some(value.clone())
    }

    /// Removes the entry `id` and returns it.
    pub fn take(&self, id: &str) -> Option<T> {
        self.remove(&mut self.budget.lock_and_sweep(), id)
    }

    /// Removes the entry `id`, and gives its bytes back to `ledger`.
    fn remove(&self, ledger: &mut Ledger, id: &str) -> Option<T> {
        let (order, value) = self.entries.lock().remove(id)?;
        ledger.release(order);
        Some(value)
    }
}

impl MemoryBudget {
    /// Creates a budget whose entries expire once they have not been used for `ttl`.
    pub fn new(ttl: Duration) -> Arc<Self> {
        Arc::new(Self { ttl, ledger: Mutex::default() })
    }

    /// Returns true if an entry with this id was recently evicted to make room. An entry that
    /// expired doesn't count.
    pub fn has_evicted(&self, id: &str) -> bool {
        self.lock_and_sweep().evicted.iter().any(|evicted| evicted == id)
    }

    /// Removes the entries that have expired.
    pub fn sweep(&self) {
        drop(self.lock_and_sweep());
    }

    /// Locks the ledger, and removes the expired entries before returning it.
    fn lock_and_sweep(&self) -> MutexGuard<'_, Ledger> {
        let mut ledger = self.ledger.lock();
        let has_expired = |charge: &Charge| charge.last_used.elapsed() >= self.ttl;
        while ledger.charges.values().next().is_some_and(has_expired) {
            ledger.drop_oldest();
        }
        ledger
    }
}

impl Ledger {
    /// Adds `charge` as the most recently used, and returns its position.
    fn add(&mut self, charge: Charge) -> UseOrder {
        let order = self.next_order;
        self.next_order += 1;
        self.bytes += charge.bytes;
        self.charges.insert(order, charge);
        order
    }

    /// Removes the charge at `order` from the accounts. Its cache is not touched.
    fn release(&mut self, order: UseOrder) -> Option<Charge> {
        let charge = self.charges.remove(&order)?;
        self.bytes -= charge.bytes;
        Some(charge)
    }

    /// Evicts the least recently used entries until `bytes` more fit, or no entry is left.
    fn make_room(&mut self, bytes: usize) {
        while self.bytes + bytes > KEPT_BYTES {
            let Some(id) = self.drop_oldest() else { break };
            self.evicted.push_front(id);
        }
        self.evicted.truncate(REMEMBERED);
    }

    /// Removes the least recently used entry from its cache, and returns its id.
    fn drop_oldest(&mut self) -> Option<String> {
        let (_, charge) = self.charges.pop_first()?;
        self.bytes -= charge.bytes;
        charge.cache.evict(&charge.id);
        Some(charge.id)
    }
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

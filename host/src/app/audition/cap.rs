//! One cost cap that all the runs of an audition share.
//!
//! Each run reserves a part of the cap here, and the engine holds the run to that part. Runs go
//! side by side while the cap has room for the most that each could cost, and one at a time after
//! that.

use tokio::sync::watch;

pub struct SharedCap {
    /// The cap for all runs together. None means that there is no cap.
    usd: Option<f64>,
    /// A watch channel, so that a run which waits for room wakes up when another run settles.
    ledger: watch::Sender<Ledger>,
}

#[derive(Default)]
struct Ledger {
    /// The dollars that finished runs have spent, plus those that active runs have reserved.
    taken_usd: f64,
    /// How many runs hold a reservation.
    running: usize,
}

/// One run's part of the cap.
pub struct CapShare {
    usd: f64,
    /// The part of the cap that the run may not use.
    pub taken_by_others_usd: f64,
}

impl SharedCap {
    pub fn new(usd: Option<f64>) -> Self {
        Self { usd, ledger: watch::Sender::default() }
    }

    /// Waits until the cap has room for a run, or no other run is active, and reserves the run's
    /// part.
    ///
    /// `most_usd` returns the most that the run could cost: None for a free run, and infinity for
    /// an unpredictable cost, which makes the run go alone. It is called only if there is a cap.
    pub async fn reserve(&self, most_usd: impl FnOnce() -> Option<f64>) -> CapShare {
        let wanted = if self.usd.is_some() { most_usd() } else { None };
        let cap = self.usd.unwrap_or_default();
        let fits = |ledger: &Ledger| {
            ledger.running == 0 || wanted.is_none_or(|usd| ledger.taken_usd + usd <= cap)
        };
        let mut changes = self.ledger.subscribe();
        let taken = changes.wait_for(fits).await.expect("the sender is alive").taken_usd;

        // All runs are driven by one task, so no other can reserve between the wait and this.
        let reservation = match wanted {
            Some(wanted) => {
                let usd = wanted.min(cap - taken).max(0.0);
                CapShare { usd, taken_by_others_usd: taken.max(cap - usd) }
            }
            None => CapShare { usd: 0.0, taken_by_others_usd: taken },
        };
        self.ledger.send_modify(|ledger| {
            ledger.taken_usd += reservation.usd;
            ledger.running += 1;
        });
        reservation
    }

    /// Ends a run's reservation, and counts what the run really spent in its place.
    pub fn settle(&self, reservation: CapShare, spent_usd: f64) {
        self.ledger.send_modify(|ledger| {
            ledger.taken_usd += spent_usd - reservation.usd;
            ledger.running -= 1;
        });
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn runs_wait_for_room_and_the_last_gets_what_is_left() {
        let cap = SharedCap::new(Some(10.0));
        let reserve = |usd| cap.reserve(move || usd).now_or_never();
        let first = reserve(Some(4.0)).unwrap();
        let second = reserve(Some(4.0)).unwrap();
        assert_eq!(second.taken_by_others_usd, 6.0);
        assert!(reserve(Some(4.0)).is_none());
        cap.settle(reserve(None).expect("a free model never waits"), 0.0);

        cap.settle(first, 4.0);
        assert!(reserve(Some(4.0)).is_none());
        cap.settle(second, 3.0);
        assert_eq!(reserve(Some(4.0)).unwrap().taken_by_others_usd, 7.0);
    }

    #[test]
    fn a_run_of_unforeseen_cost_runs_alone_and_the_next_is_told_that_it_passed_the_cap() {
        let cap = SharedCap::new(Some(10.0));
        let reserve = || cap.reserve(|| Some(f64::INFINITY)).now_or_never();
        let first = reserve().unwrap();
        assert!(reserve().is_none());
        cap.settle(first, 11.0);
        assert_eq!(reserve().unwrap().taken_by_others_usd, 11.0);
    }
}

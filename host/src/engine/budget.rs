//! Enforces a run's cost cap (`max_cost_usd`) and the monthly budgets.
//!
//! Before a request starts, it reserves the most that it could cost, and is written to the spending
//! ledger. When it ends, the reservation is replaced by the real cost.

use brainstorm_core::chat::Usage;
use brainstorm_core::cost::Cost;
use futures::FutureExt;
use futures::future::{BoxFuture, try_join_all};
use parking_lot::Mutex;

use super::estimate::{Estimate, Reservation};
use crate::failure::{Failure, FailureKind};
use crate::store::{self, Account, BudgetLeft, Charge, Store};

/// The cost limits of one run, shared by all of its requests.
pub struct Budget<'a> {
    store: &'a Store,
    /// Who pays, with the monthly budgets. `None` if spending is not recorded.
    account: Option<Account>,
    /// The run's cost cap, in US dollars.
    cap: Option<f64>,
    /// How much of the cap is spent, or reserved by requests that are under way.
    committed: Mutex<f64>,
    /// The ledger writes of settled requests, which are checked when the run ends.
    writes: Mutex<Vec<BoxFuture<'static, anyhow::Result<()>>>>,
}

/// The right to make one request. [`Budget::settle`] takes it back when the request ends.
pub struct Permit {
    /// What is reserved for the request, and its output limit. `None` if no budget bounds it.
    pub reservation: Option<Reservation>,
    /// How much of the run's cap the request holds.
    cap_usd: f64,
    /// The request's row in the ledger. `None` if spending is not recorded.
    charge: Option<Charge>,
}

impl<'a> Budget<'a> {
    /// Creates the budget of a run that has already `spent` this much of its `cap`.
    pub fn new(store: &'a Store, account: Option<Account>, cap: Option<f64>, spent: f64) -> Self {
        Self { store, account, cap, committed: Mutex::new(spent), writes: Mutex::default() }
    }

    /// Reserves money for one request to `model`, first under the run's cap and then under the
    /// monthly budgets, and writes the request to the ledger.
    ///
    /// `unsettled_cost` is what the ledger shows if the request is never settled, as after a kill.
    /// `sharing` is the number of turns that share what is left. `estimate` is called only if some
    /// limit applies. Fails if a limit leaves too little, or if the caller's token has been
    /// revoked.
    pub async fn reserve(
        &self,
        model: String,
        unsettled_cost: Cost,
        sharing: usize,
        estimate: impl FnOnce() -> Estimate,
    ) -> Result<Permit, Failure> {
        let token_file = self.account.as_ref().and_then(|account| account.token_file.as_ref());
        if token_file.is_some_and(|file| !file.exists()) {
            return Err(Failure::denied("Not asked: the token that started this run was removed."));
        }

        let has_monthly_budget = self.account.as_ref().is_some_and(|account| {
            account.budget_usd.is_some() || account.callers_budget_usd.is_some()
        });
        let is_limited = self.cap.is_some() || has_monthly_budget;
        let mut estimate = if is_limited { estimate() } else { Estimate::Free };
        let mut permit = self.reserve_under_cap(&estimate, sharing)?;
        let Some(account) = &self.account else { return Ok(permit) };
        if let Some(reservation) = &permit.reservation {
            estimate.limit_to(reservation);
        }

        let mut charge = Charge {
            id: uuid::Uuid::new_v4().to_string(),
            month: store::this_month(),
            model,
            ending: "cancelled",
            cost: unsettled_cost,
            reserved_usd: 0.0,
            usage: None,
        };
        if has_monthly_budget && !matches!(estimate, Estimate::Free) {
            let reserved =
                self.reserve_under_monthly(account, charge.clone(), estimate, sharing).await;
            if reserved.is_err() {
                *self.committed.lock() -= permit.cap_usd;
            }
            permit.reservation = reserved?;
            charge.reserved_usd = reserved_usd(permit.reservation.as_ref());
        } else {
            // The write happens without being awaited. If the database can't be written, the write
            // that settles the request will report it.
            drop(self.store.charge(account.save_target.clone(), charge.clone()));
        }
        Ok(Permit { charge: Some(charge), ..permit })
    }

    /// Reserves a request's `estimate` under the run's cap, or fails if too little is left. With no
    /// cap, the permit holds nothing.
    fn reserve_under_cap(&self, estimate: &Estimate, sharing: usize) -> Result<Permit, Failure> {
        let Some(cap) = self.cap else {
            return Ok(Permit { reservation: None, cap_usd: 0.0, charge: None });
        };
        let mut committed = self.committed.lock();
        let reservation = estimate
            .fit(cap - *committed, sharing, "max_cost_usd")
            .map_err(|why| refusal(&format!("max_cost_usd (${cap})"), &why))?;
        let cap_usd = reserved_usd(reservation.as_ref());
        *committed += cap_usd;
        Ok(Permit { reservation, cap_usd, charge: None })
    }

    /// Reserves a request's `estimate` under the tighter of `account`'s monthly budgets, and writes
    /// its `charge` in the same transaction. Fails if too little is left, or if the ledger can't be
    /// used.
    async fn reserve_under_monthly(
        &self,
        account: &Account,
        charge: Charge,
        estimate: Estimate,
        sharing: usize,
    ) -> Result<Option<Reservation>, Failure> {
        let fit = move |left: BudgetLeft| {
            let name =
                if left.is_callers { "this token's monthly budget" } else { "monthlyBudgetUsd" };
            let reservation = estimate
                .fit(left.usd, sharing, name)
                .map_err(|why| refusal(&format!("{name} (${})", left.budget_usd), &why))?;
            let usd = reserved_usd(reservation.as_ref());
            Ok((reservation, usd))
        };
        match self.store.open_charge(account.clone(), charge, fit).await {
            Ok(reserved) => reserved,
            Err(error) => {
                Err(refusal("the monthly budget", &format!("it can't be checked. {error:#}")))
            }
        }
    }

    /// Replaces a request's reservation with its real `cost`, in the cap and in the ledger. A
    /// request whose cost is unknown keeps all that it reserved.
    ///
    /// Returns how much of the cap the request used, and a note for the user if it cost more than
    /// it reserved and so took the run over the cap.
    pub fn settle(
        &self,
        permit: Permit,
        was_answered: bool,
        cost: Cost,
        usage: Option<Usage>,
    ) -> (f64, Option<String>) {
        if let (Some(account), Some(charge)) = (&self.account, permit.charge) {
            let ending = if was_answered { "answered" } else { "failed" };
            let settled = Charge { ending, cost, usage, ..charge };
            // The write is not awaited here, since a cancel could then come between an answer and
            // the log.
            let writing = self.store.charge(account.save_target.clone(), settled);
            self.writes.lock().push(writing.boxed());
        }

        let Some(cap) = self.cap else { return (0.0, None) };
        let usd = if cost == Cost::Unknown { permit.cap_usd } else { cost.usd().unwrap_or(0.0) };
        let mut committed = self.committed.lock();
        *committed += usd - permit.cap_usd;
        let note = (usd > permit.cap_usd && *committed > cap).then(|| {
            format!(
                "This call cost ${usd:.4}, more than was estimated, so the run may exceed \
                 max_cost_usd (${cap})."
            )
        });
        (usd, note)
    }

    /// Waits for the ledger writes of all settled requests. Returns a warning for the user if any
    /// of them failed.
    pub async fn finish_recording(self) -> Option<String> {
        let error = try_join_all(self.writes.into_inner()).await.err()?;
        Some(format!("Some spending was not recorded. {error:#}"))
    }
}

/// Returns the amount of a `reservation`, or zero if there is none.
fn reserved_usd(reservation: Option<&Reservation>) -> f64 {
    reservation.map_or(0.0, |reservation| reservation.usd)
}

/// Creates the failure of a request that was not made because of the limit named `budget`.
fn refusal(budget: &str, why: &str) -> Failure {
    Failure::new(FailureKind::Budget, format!("Skipped under {budget}: {why}"))
}

//! `max_cost_usd` and the monthly budgets: each request reserves the most that it could cost before
//! it starts, and is put on record.

use std::sync::{Mutex, MutexGuard, PoisonError};

use brainstorm_core::chat::Usage;
use brainstorm_core::cost::Cost;
use futures::FutureExt;
use futures::future::{BoxFuture, try_join_all};

use super::estimate::{Estimate, Reservation};
use crate::failure::{Failure, FailureKind};
use crate::store::{self, Account, Charge, Left, Store};

pub struct Budget<'a> {
    store: &'a Store,
    /// None where spending is not recorded.
    account: Option<Account>,
    cap: Option<f64>,
    /// Of the cap: spent, or reserved by requests under way.
    committed: Mutex<f64>,
    writes: Mutex<Vec<BoxFuture<'static, anyhow::Result<()>>>>,
}

/// The right to make one request.
pub struct Ticket {
    /// None where no budget bounds the request.
    pub reservation: Option<Reservation>,
    of_cap: f64,
    charge: Option<Charge>,
}

impl<'a> Budget<'a> {
    pub fn new(store: &'a Store, account: Option<Account>, cap: Option<f64>, spent: f64) -> Self {
        Self { store, account, cap, committed: Mutex::new(spent), writes: Mutex::default() }
    }

    /// `cost` is what the request counts as if it is never settled. `sharing` turns start together.
    pub async fn reserve(
        &self,
        model: String,
        cost: Cost,
        sharing: usize,
        estimate: impl FnOnce() -> Estimate,
    ) -> Result<Ticket, Failure> {
        let token_file = self.account.as_ref().and_then(|account| account.token_file.as_ref());
        if token_file.is_some_and(|file| !file.exists()) {
            return Err(Failure::denied("Not asked: the token that started this run was removed."));
        }
        let monthly =
            self.account.as_ref().filter(|it| it.budget_usd.or(it.callers_budget_usd).is_some());
        let mut estimate =
            if self.cap.is_some() || monthly.is_some() { estimate() } else { Estimate::Free };
        let mut ticket = Ticket { reservation: None, of_cap: 0.0, charge: None };
        if let Some(cap) = self.cap {
            let mut committed = self.committed();
            let fitting = estimate.fit(cap - *committed, sharing, "max_cost_usd");
            ticket.reservation =
                fitting.map_err(|why| refusal(&format!("max_cost_usd (${cap})"), &why))?;
            ticket.of_cap = ticket.reservation.as_ref().map_or(0.0, |it| it.usd);
            *committed += ticket.of_cap;
        }
        let Some(account) = &self.account else { return Ok(ticket) };
        ticket.reservation.iter().for_each(|reserved| estimate.at_most(reserved));
        let mut charge = Charge {
            id: uuid::Uuid::new_v4().to_string(),
            month: store::this_month(),
            model,
            ending: "cancelled",
            cost,
            reserved_usd: 0.0,
            usage: None,
        };
        if monthly.is_none() || matches!(estimate, Estimate::Free) {
            // Nothing waits for this, and settling reports a database that can't be written.
            drop(self.store.charge(account.filing.clone(), charge.clone()));
        } else {
            let fit = move |Left { usd, of_usd, is_callers }| {
                let name =
                    if is_callers { "this token's monthly budget" } else { "monthlyBudgetUsd" };
                let fitting = estimate.fit(usd, sharing, name);
                let fitting =
                    fitting.map_err(|why| refusal(&format!("{name} (${of_usd})"), &why))?;
                let usd = fitting.as_ref().map_or(0.0, |it| it.usd);
                Ok((fitting, usd))
            };
            let unchecked = |error: anyhow::Error| {
                Err(refusal("the monthly budget", &format!("it can't be checked. {error:#}")))
            };
            let opened = self.store.open_charge(account.clone(), charge.clone(), fit).await;
            ticket.reservation = opened
                .unwrap_or_else(unchecked)
                .inspect_err(|_| *self.committed() -= ticket.of_cap)?;
            charge.reserved_usd = ticket.reservation.as_ref().map_or(0.0, |it| it.usd);
        }
        Ok(Ticket { charge: Some(charge), ..ticket })
    }

    /// A request whose cost is unknown keeps all that it reserved. Returns what it takes of the cap,
    /// and a note if it cost more than could be foreseen, and so passed the cap.
    pub fn settle(
        &self,
        ticket: Ticket,
        was_answered: bool,
        cost: Cost,
        usage: Option<Usage>,
    ) -> (f64, Option<String>) {
        if let (Some(account), Some(charge)) = (&self.account, ticket.charge) {
            let ending = if was_answered { "answered" } else { "failed" };
            let settled = Charge { ending, cost, usage, ..charge };
            // Waiting here would let a stop come between an answer and the log.
            let writing = self.store.charge(account.filing.clone(), settled);
            self.writes.lock().unwrap_or_else(PoisonError::into_inner).push(writing.boxed());
        }
        let Some(cap) = self.cap else { return (0.0, None) };
        let usd = if cost == Cost::Unknown { ticket.of_cap } else { cost.usd().unwrap_or(0.0) };
        let mut committed = self.committed();
        *committed += usd - ticket.of_cap;
        let note = (usd > ticket.of_cap && *committed > cap).then(|| {
            format!("This call cost ${usd:.4}, more than its price foretold, so the run may pass max_cost_usd (${cap}).")
        });
        (usd, note)
    }

    /// Why a request's cost is not on record, if one isn't.
    pub async fn unrecorded(self) -> Option<String> {
        let writes = self.writes.into_inner().unwrap_or_else(PoisonError::into_inner);
        let error = try_join_all(writes).await.err()?;
        Some(format!("Some spending was not recorded. {error:#}"))
    }

    fn committed(&self) -> MutexGuard<'_, f64> {
        self.committed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn refusal(budget: &str, why: &str) -> Failure {
    Failure::new(FailureKind::Budget, format!("Skipped under {budget}: {why}"))
}

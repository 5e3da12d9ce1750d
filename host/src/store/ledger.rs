//! The ledger of spending, with one row for each request to a model.
//!
//! Monthly budgets are checked against it. It holds amounts and names, and never what was said.

use std::path::PathBuf;

use brainstorm_core::chat::Usage;
use brainstorm_core::cost::Cost;
use rusqlite::{Connection, params};
use serde::Serialize;

use super::{SaveTarget, Store};
use crate::secret::scrub;

/// Who pays for a run's requests, and the monthly budgets that apply.
#[derive(Clone, Debug)]
pub struct Account {
    pub save_target: SaveTarget,
    /// The monthly budget for all callers together.
    pub budget_usd: Option<f64>,
    /// The monthly budget for this caller alone.
    pub callers_budget_usd: Option<f64>,
    /// The file of the caller's named token. Removing it ends the caller's right to spend.
    pub token_file: Option<PathBuf>,
}

/// One request's row in the ledger. It is written as cancelled when the request starts, so that a
/// kill leaves it on record.
#[derive(Clone, Debug)]
pub struct Charge {
    pub id: String,
    pub month: String,
    pub model: String,
    /// `answered`, `failed` or `cancelled`.
    pub ending: &'static str,
    pub cost: Cost,
    /// The amount that counts towards budgets while the cost is unknown.
    pub reserved_usd: f64,
    pub usage: Option<Usage>,
}

/// What remains this month of the tighter of an account's two budgets.
#[derive(Clone, Copy)]
pub struct BudgetLeft {
    pub usd: f64,
    /// The whole of that budget.
    pub budget_usd: f64,
    /// Whether that budget is the caller's own, rather than the one for all callers.
    pub is_callers: bool,
}

/// The totals of the requests that share a month, a model, a project or a caller.
#[derive(Debug, Default, Serialize)]
pub struct SpendingTotal {
    /// The month, model, project or caller that the requests share.
    #[serde(skip)]
    pub name: String,
    /// The cost of the calls whose cost is known.
    pub cost_usd: f64,
    pub calls: u32,
    pub failed_calls: u32,
    pub cancelled_calls: u32,
    pub subscription_calls: u32,
    pub unknown_cost_calls: u32,
    /// What budgets count for the calls of unknown cost.
    pub reserved_usd: f64,
    pub input_tokens: i64,
    pub output_tokens: i64,
}

impl Store {
    /// Checks `account`'s monthly budgets and adds `charge`, in one transaction, so that no two
    /// processes can reserve the same money.
    ///
    /// `reserve` is told what is left, and returns a value for the caller and the amount to
    /// reserve. If it refuses, nothing is written, and its error is the inner one. The outer error
    /// is the database's.
    pub fn open_charge<T, E, F>(
        &self,
        account: Account,
        charge: Charge,
        reserve: F,
    ) -> impl Future<Output = anyhow::Result<Result<T, E>>> + use<T, E, F>
    where
        T: Send + 'static,
        E: Send + 'static,
        F: FnOnce(BudgetLeft) -> Result<(T, f64), E> + Send + 'static,
    {
        self.database.write(move |database, _| {
            let (spent_by_all, spent_by_caller): (f64, f64) = database
                .prepare_cached(
                    "SELECT total(usd), total(usd) FILTER (WHERE caller = ?) FROM totals WHERE month = ?",
                )?
                .query_row([&account.save_target.caller, &charge.month], |row| row.try_into())?;

            let left = |budget: Option<f64>, spent: f64, is_callers| {
                let budget_usd = budget.unwrap_or(f64::INFINITY);
                BudgetLeft { usd: budget_usd - spent, budget_usd, is_callers }
            };
            let shared = left(account.budget_usd, spent_by_all, false);
            let callers = left(account.callers_budget_usd, spent_by_caller, true);
            let tighter = if callers.usd < shared.usd { callers } else { shared };

            let (reservation, reserved_usd) = match reserve(tighter) {
                Ok(reserved) => reserved,
                Err(refusal) => return Ok(Err(refusal)),
            };
            write_charge(database, &account.save_target, &Charge { reserved_usd, ..charge })?;
            Ok(Ok(reservation))
        })
    }

    /// Adds `charge` to the ledger, or replaces the one with its id, without checking any budget.
    pub fn charge(
        &self,
        save_target: SaveTarget,
        charge: Charge,
    ) -> impl Future<Output = anyhow::Result<()>> + use<> {
        self.database
            .write_soon(Box::new(move |database| write_charge(database, &save_target, &charge)))
    }

    /// Totals the spending by the ledger's `column`, such as `model`, with the most expensive
    /// first. A `month` limits it to that month.
    pub fn spending(
        &self,
        column: &'static str,
        month: Option<String>,
    ) -> impl Future<Output = anyhow::Result<Vec<SpendingTotal>>> + use<> {
        self.database.ask(move |connection, _| {
            let mut sums = connection.prepare(&format!(
                "SELECT {column}, total(usd) FILTER (WHERE basis = 'usage'), count(*), sum(ending = 'failed'),
                        sum(ending = 'cancelled'), sum(basis = 'subscription'), sum(basis = 'unknown'),
                        total(usd) FILTER (WHERE basis = 'unknown'), total(input), total(output)
                 FROM charges WHERE ?1 IS NULL OR month = ?1 GROUP BY 1 ORDER BY 2 DESC, 1"
            ))?;
            let sums = sums.query_map([month], |row| {
                Ok(SpendingTotal {
                    name: row.get(0)?,
                    cost_usd: row.get(1)?,
                    calls: row.get(2)?,
                    failed_calls: row.get(3)?,
                    cancelled_calls: row.get(4)?,
                    subscription_calls: row.get(5)?,
                    unknown_cost_calls: row.get(6)?,
                    reserved_usd: row.get(7)?,
                    input_tokens: row.get::<_, f64>(8)? as i64,
                    output_tokens: row.get::<_, f64>(9)? as i64,
                })
            })?;
            Ok(sums.collect::<Result<_, _>>()?)
        })
    }
}

/// Inserts `charge`, or updates the row with its id. An unknown cost is stored as the amount that
/// was reserved for it.
fn write_charge(
    database: &Connection,
    save_target: &SaveTarget,
    charge: &Charge,
) -> rusqlite::Result<()> {
    let Charge { id, month, model, ending, cost, reserved_usd, usage } = charge;
    let usd = if *cost == Cost::Unknown { *reserved_usd } else { cost.usd().unwrap_or(0.0) };
    let usage = usage.unwrap_or_default();
    let input = i64::try_from(usage.input).unwrap_or(i64::MAX);
    let output = i64::try_from(usage.output).unwrap_or(i64::MAX);
    let SaveTarget { caller, project } = save_target;
    database
        .prepare_cached(
            "INSERT INTO charges VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
             ON CONFLICT DO UPDATE SET ending = ?6, basis = ?7, usd = ?8, input = ?9, output = ?10",
        )?
        .execute(params![
            id,
            month,
            caller,
            project,
            scrub(model),
            ending,
            cost.basis(),
            usd,
            input,
            output
        ])
        .map(drop)
}

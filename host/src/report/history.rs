//! The reports on what is stored: the list of saved runs, and the spending of `brainstorm usage`.

use serde_json::{Value, json};

use super::common::{date, table};
use super::{Document, Report};
use crate::app::reviewers::ReviewerStats;
use crate::store::{ListedRun, RunState, SpendingTotal};
use crate::text::markdown::inline;
use crate::text::shorten;

/// The most bytes in one cell of the table of runs.
const CELL_BYTES: usize = 120;

/// A list of saved runs.
pub struct HistoryReport {
    pub runs: Vec<ListedRun>,
    /// What to do next, or why no run was found.
    pub advice: String,
}

/// One month's spending, and the totals of all months.
pub struct SpendingReport {
    /// The month that the report is about, as `YYYY-MM`.
    pub month: String,
    /// The monthly budget, if the user has set one.
    pub budget_usd: Option<f64>,
    /// The total of each month on record.
    pub months: Vec<SpendingTotal>,
    /// The month's spending by model.
    pub models: Vec<SpendingTotal>,
    /// The month's spending by project.
    pub projects: Vec<SpendingTotal>,
    /// The month's spending by named token. An empty name stands for calls without one.
    pub callers: Vec<SpendingTotal>,
    /// How each model did as a reviewer in the month.
    pub reviewers: Vec<ReviewerStats>,
    /// A closing remark on what is not counted. It may be empty.
    pub advice: String,
}

impl Report for HistoryReport {
    /// Renders a table with a row for each run, followed by the advice.
    fn markdown(&self) -> Document {
        let head = ["Id", "When", "Kind", "Subject", "Outcome", "Cost"];
        let body = vec![table(head, self.runs.iter().map(run_row)), self.advice.clone()];
        Document { body, ..Document::default() }
    }

    fn json(&self) -> Value {
        json!({"runs": self.runs, "note": self.advice})
    }

    fn is_error(&self) -> bool {
        false
    }
}

/// Returns a saved run's row in the table. Its id is cut to 8 characters, but keeps any `.N`
/// suffix. Its outcome is its conclusion if it is done and has one, and else its state.
fn run_row(run: &ListedRun) -> [String; 6] {
    let (id, suffix) = run.id.split_at(run.id.find('.').unwrap_or(run.id.len()));
    let id = [id.get(..8).unwrap_or(id), suffix].concat();
    let outcome = match (&run.conclusion, run.status) {
        (Some(conclusion), RunState::Done) => conclusion,
        (_, state) => state.name(),
    };
    let subject = match &run.caller {
        Some(caller) => format!("{caller}: {}", run.subject),
        None => run.subject.clone(),
    };

    let cells = [&id, &date(&run.created_at), &run.kind, &subject, outcome, &run.cost];
    cells.map(|cell| inline(&shorten(cell, CELL_BYTES)))
}

impl SpendingReport {
    /// Returns the total of the report's month, or None if no call is on record for it.
    fn total(&self) -> Option<&SpendingTotal> {
        self.months.iter().find(|month| month.name == self.month)
    }
}

impl Report for SpendingReport {
    /// Renders the month's cost and what is left of the budget, followed by a table for each
    /// grouping.
    fn markdown(&self) -> Document {
        let spent = self.total().map_or(0.0, |total| total.cost_usd);
        let reserved = self.total().map_or(0.0, |total| total.reserved_usd);
        let mut head =
            vec![format!("# Spending in {}", self.month), format!("**Known cost:** ${spent:.4}")];
        if let Some(budget) = self.budget_usd {
            head.push(budget_line(budget, spent, reserved));
        }

        let has_named_tokens = self.callers.iter().any(|caller| !caller.name.is_empty());
        let body = vec![
            sums_table("Model", &self.models),
            sums_table("Project", &self.projects),
            if has_named_tokens { sums_table("Caller", &self.callers) } else { String::new() },
            sums_table("Month", &self.months),
            reviewers_table(&self.reviewers),
        ];
        Document { head, body, foot: vec![self.advice.clone()], ..Document::default() }
    }

    /// Returns the month's totals as an object, with a list for each grouping added to it.
    fn json(&self) -> Value {
        let mut object = json!(self.total().unwrap_or(&SpendingTotal::default()));
        object["month"] = self.month.as_str().into();
        object["budget_usd"] = self.budget_usd.into();
        object["models"] = sums_json("model", &self.models);
        object["projects"] = sums_json("project", &self.projects);
        object["callers"] = sums_json("caller", &self.callers);
        object["reviewers"] = json!(self.reviewers);
        object["months"] = sums_json("month", &self.months);
        object
    }

    fn is_error(&self) -> bool {
        false
    }
}

/// Returns the line on how much of the monthly `budget` is left. `reserved` is the amount that is
/// set aside for calls whose cost is unknown. All are in US dollars.
fn budget_line(budget: f64, spent: f64, reserved: f64) -> String {
    let left = (budget - spent - reserved).max(0.0);
    let set_aside = if reserved > 0.0 {
        format!(", with ${reserved:.4} set aside for calls of unknown cost")
    } else {
        String::new()
    };
    format!("**Budget:** ${left:.4} of ${budget} is left{set_aside}.")
}

/// Renders a table of costs and numbers of calls. `grouping` heads the column of the sums' names.
fn sums_table(grouping: &str, sums: &[SpendingTotal]) -> String {
    let row = |sum: &SpendingTotal| {
        let name = if sum.name.is_empty() { "this machine" } else { &sum.name };
        [
            inline(name),
            format!("${:.4}", sum.cost_usd),
            sum.calls.to_string(),
            sum.failed_calls.to_string(),
            sum.cancelled_calls.to_string(),
            sum.unknown_cost_calls.to_string(),
            sum.subscription_calls.to_string(),
        ]
    };
    let head = [grouping, "Cost", "Calls", "Failed", "Cancelled", "Cost unknown", "Subscription"];
    table(head, sums.iter().map(row))
}

/// Renders a table of how many findings each model reported as a reviewer, and what became of them.
fn reviewers_table(reviewers: &[ReviewerStats]) -> String {
    let row = |reviewer: &ReviewerStats| {
        [
            inline(&reviewer.model),
            reviewer.reviews.to_string(),
            reviewer.findings.to_string(),
            reviewer.alone.to_string(),
            reviewer.upheld.to_string(),
            reviewer.refuted.to_string(),
            reviewer.dismissed.to_string(),
            format!("${:.4}", reviewer.cost_usd),
        ]
    };
    let head =
        ["Reviewer", "Reviews", "Findings", "Alone", "Upheld", "Refuted", "Dismissed", "Cost"];
    table(head, reviewers.iter().map(row))
}

/// Returns `sums` as a JSON array, in which each has its name under `name_key`.
fn sums_json(name_key: &str, sums: &[SpendingTotal]) -> Value {
    let row = |sum: &SpendingTotal| {
        let mut row = json!(sum);
        row[name_key] = sum.name.as_str().into();
        row
    };
    sums.iter().map(row).collect()
}

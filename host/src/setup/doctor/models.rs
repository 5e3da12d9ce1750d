//! Checks the providers' default models: that their prices are recent, and that none is being
//! retired.

use jiff::civil::Date;

use super::{Check, CheckStatus, CheckSubject};
use crate::models::{Table, today};
use crate::providers::{Provider, Registry};

/// The age at which a price is stale. Vendors change prices and retire models every few weeks.
const STALE_AFTER_DAYS: i64 = 60;

/// Returns a check on the age of the prices, and a warning for each default model that retires.
pub fn check(registry: &Registry) -> Vec<Check> {
    let table = Table::open(&registry.config().paths.data_dir);
    let providers = registry.all();
    let oldest = providers.iter().filter_map(|provider| price_date(provider)).min();

    let mut checks = vec![freshness(table.problem.as_deref(), oldest, today())];
    checks.extend(providers.iter().filter_map(|provider| retirement(provider)));
    checks
}

/// Returns the day on which the price of the provider's default model was last checked, with that
/// model's name. Returns None if it has no default model, or the table has no dated price for it.
fn price_date(provider: &Provider) -> Option<(Date, &str)> {
    let model = provider.default_model.as_deref()?;
    let row = provider.catalog.row(Some(model));
    row.facts.price?;
    let checked = row.checked?;
    Some((checked.parse().ok()?, model))
}

/// Checks the table of prices. It warns if the table had a `problem` loading, or if `oldest`, the
/// date and model of the oldest price in use, is stale by `today`.
fn freshness(problem: Option<&str>, oldest: Option<(Date, &str)>, today: Date) -> Check {
    let subject = CheckSubject("models", "table");
    if let Some(problem) = problem {
        let message = format!("{problem} The built-in prices are used.");
        return subject.problem(CheckStatus::Warning, message, "Run `brainstorm models --update`.");
    }
    let Some((checked, model)) = oldest else {
        return subject.ok(
            "None of your default models uses a built-in price, so there is no price to go out of \
             date",
        );
    };
    let age = today.duration_since(checked).as_hours() / 24;
    if age <= STALE_AFTER_DAYS {
        return subject.ok(format!("The default models' prices are as of {checked} or later"));
    }
    let message = format!(
        "The price of `{model}` is as of {checked}, which is {age} days ago, so it may be stale."
    );
    let fix = "Run `brainstorm models --update`. If the list lacks it, give it a `price`.";
    subject.problem(CheckStatus::Warning, message, fix)
}

/// Returns a warning if the provider's default model has a retirement date, past or future.
fn retirement(provider: &Provider) -> Option<Check> {
    let model = provider.default_model.as_deref()?;
    let row = provider.catalog.row(Some(model));
    let tense = if row.is_retired() { "was" } else { "will be" };
    let message = format!("Its default model `{model}` {tense} retired on {}.", row.retires?);
    let fix = match row.successor {
        Some(successor) => format!("Set its `model` to another, such as `{successor}`."),
        None => format!("Set its `model` to one that `brainstorm models {}` lists.", provider.name),
    };
    Some(CheckSubject("models", &provider.name).problem(CheckStatus::Warning, message, fix))
}

#[cfg(test)]
mod tests {
    use jiff::ToSpan;

    use super::*;

    #[test]
    fn a_price_is_stale_after_sixty_days() {
        let checked = Date::constant(2026, 12, 26);
        let after = |days: i64| freshness(None, Some((checked, "m")), checked + days.days());
        assert_eq!(after(60).status, CheckStatus::Ok);
        let late = after(61);
        assert_eq!(late.status, CheckStatus::Warning);
        assert!(late.message.contains("stale") && late.fix.unwrap().contains("models --update"));
    }
}

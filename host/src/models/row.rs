//! One model's row in the table: its facts and prices, how rows from several sources merge, and
//! what a request costs.

use std::collections::BTreeMap;

use brainstorm_core::chat::Usage;
use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::config::{ModelFacts, Price};

/// All that is known about one model at one seller.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ModelRow {
    #[serde(flatten)]
    pub facts: ModelFacts,
    /// The prices for long inputs. Each applies to the whole of a request whose input has more
    /// tokens than its key.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub above: BTreeMap<u64, Price>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub off_peak: Option<OffPeak>,
    /// Scheduled prices that replace all the current ones, by their first day in UTC.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub changes: BTreeMap<String, PriceChange>,
    /// The first day of the current price, once [`ModelRow::priced_on`] has put a change in force.
    #[serde(skip)]
    pub since: Option<String>,
    /// The day on which the seller stops serving it, as `2026-12-09`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retires: Option<String>,
    /// The model that the seller recommends in its place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successor: Option<String>,
    /// The day on which the prices were read from a list. The user's own price has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked: Option<String>,
}

/// All of a model's prices from some day on.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PriceChange {
    pub price: Price,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub above: BTreeMap<u64, Price>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub off_peak: Option<OffPeak>,
}

/// A lower price that applies at certain times of the week.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct OffPeak {
    pub price: Price,
    /// The start and the end of each period, in minutes since Monday began in UTC.
    pub minutes: Vec<(i64, i64)>,
}

impl ModelRow {
    /// Returns this row with the user's `facts` in place of its own, where they state any. A price
    /// in them replaces all of this row's prices, with their tiers and dates.
    pub fn overridden_by(mut self, facts: ModelFacts) -> Self {
        if facts.price.is_some() {
            self = self.with_prices_of(&Self::default());
        }
        Self { facts: facts.or(self.facts), ..self }
    }

    /// Returns this row with its unknown facts taken from `other`. Prices are never mixed: they all
    /// come from this row if it has a price, and otherwise from `other`.
    pub fn or(mut self, other: Self) -> Self {
        if self.facts.price.is_none() {
            self = self.with_prices_of(&other);
        }
        Self { facts: self.facts.or(other.facts), ..self }
    }

    /// Returns this row as the replacement of an `older` one for the same model, which fills its
    /// gaps.
    ///
    /// Lists often go on stating a price after its announced end. So if this row has no schedule,
    /// and its price is one that the schedule in `older` brings to an end, the prices of `older`
    /// stay.
    pub fn replacing(mut self, older: Self) -> Self {
        let is_this_rows_price = |price: &Price| {
            self.facts
                .price
                .is_some_and(|own| own.input == price.input && own.output == price.output)
        };
        let scheduled = older.changes.values().map(|change| change.price);
        let older_prices: Vec<_> = older.facts.price.into_iter().chain(scheduled).collect();
        let has_ended = older_prices.iter().any(is_this_rows_price)
            && !older_prices.last().is_some_and(is_this_rows_price);
        if has_ended && self.changes.is_empty() {
            self = self.with_prices_of(&older);
        }
        self.or(older)
    }

    /// Returns this row with the prices that are in force on `day`. Only the changes after that day
    /// stay scheduled.
    pub fn priced_on(mut self, day: Date) -> Self {
        let day = day.to_string();
        while let Some(due) = self.changes.first_entry().filter(|change| *change.key() <= day) {
            let (since, change) = due.remove_entry();
            self.facts.price = Some(change.price);
            self.above = change.above;
            self.off_peak = change.off_peak;
            self.since = Some(since);
        }
        self
    }

    /// Returns this row with all the prices of `other`, and their dates, in place of its own.
    pub fn with_prices_of(self, other: &Self) -> Self {
        Self {
            facts: ModelFacts { price: other.facts.price, ..self.facts },
            retires: self.retires,
            successor: self.successor,
            ..other.clone()
        }
    }

    /// Returns every price that this row states, for any size of input, time of the week or day.
    pub(super) fn prices(&self) -> Vec<Price> {
        let mut prices = Vec::from_iter(self.facts.price);
        prices.extend(self.above.values());
        if let Some(off_peak) = &self.off_peak {
            prices.push(off_peak.price);
        }
        for change in self.changes.values() {
            prices.push(change.price);
            prices.extend(change.above.values());
            if let Some(off_peak) = &change.off_peak {
                prices.push(off_peak.price);
            }
        }
        prices
    }

    /// Returns true if the day on which the seller stops serving this model has come.
    pub fn is_retired(&self) -> bool {
        self.retires.as_ref().is_some_and(|day| *day <= super::today().to_string())
    }

    /// Returns the cost in US dollars of a request with this `usage` at the time `at`, which
    /// decides whether an off-peak price applies. Returns None if the price is unknown.
    pub fn cost_usd(&self, usage: &Usage, at: Timestamp) -> Option<f64> {
        let price = match &self.off_peak {
            Some(off_peak) if off_peak.applies_at(at) => off_peak.price,
            _ => self.price_for(usage.input)?,
        };
        Some(cost_at_price(price, usage))
    }

    /// Returns the most that a request with these token counts can cost, in US dollars: with no
    /// off-peak discount, and with the whole prompt written to the cache if that costs more.
    /// Returns None if the price is unknown.
    pub fn max_cost_usd(&self, input: u64, output: u64) -> Option<f64> {
        let price = self.price_for(input)?;
        let uncached = Usage { input, output, ..Usage::default() };
        let uncached_cost = cost_at_price(price, &uncached);
        let cache_write_cost = cost_at_price(price, &Usage { cache_write: input, ..uncached });
        Some(uncached_cost.max(cache_write_cost))
    }

    /// Returns the price for a request with this many `input` tokens: that of the highest tier that
    /// it exceeds, or else the base price.
    fn price_for(&self, input: u64) -> Option<Price> {
        match self.above.range(..input).next_back() {
            Some((_, tier_price)) => Some(*tier_price),
            None => self.facts.price,
        }
    }
}

impl OffPeak {
    /// Returns true if the time `at` falls in one of the off-peak periods.
    fn applies_at(&self, at: Timestamp) -> bool {
        // The Unix epoch was a Thursday, three days into its week.
        let minute_of_week = (at.as_second() / 60 + 3 * 24 * 60) % (7 * 24 * 60);
        self.minutes.iter().any(|&(from, to)| (from..to).contains(&minute_of_week))
    }
}

/// Returns the cost of `usage` in US dollars. Input that is read from the cache or written to it
/// has its own rate, if `price` states one.
fn cost_at_price(price: Price, usage: &Usage) -> f64 {
    // The counts come from outside, and the cache's can't be more than the input.
    let cached = usage.cached_input.min(usage.input);
    let written = usage.cache_write.min(usage.input - cached);
    let millionths = (usage.input - cached - written) as f64 * price.input
        + cached as f64 * price.cached_input.unwrap_or(price.input)
        + written as f64 * price.cache_write.unwrap_or(price.input)
        + usage.output as f64 * price.output;
    millionths / 1e6
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn price(input: u32) -> Value {
        json!({"input": input, "output": 10})
    }

    fn row(written: Value) -> ModelRow {
        serde_json::from_value(written).unwrap()
    }

    /// Returns a row whose price rises twice, and which has a tier until the first rise.
    fn rising() -> ModelRow {
        row(json!({
            "price": price(1),
            "above": {"1000": price(9)},
            "changes": {"2027-01-01": {"price": price(2)}, "2027-06-01": {"price": price(3)}},
            "checked": "2026-12-01",
        }))
    }

    #[test]
    fn a_price_holds_from_its_first_day_and_ends_the_tiers_before_it() {
        for (day, usd, since, changes_left) in [
            ("2026-12-31", 9.0, None, 2),
            ("2027-01-01", 2.0, Some("2027-01-01"), 1),
            ("2027-05-31", 2.0, Some("2027-01-01"), 1),
            ("2030-01-01", 3.0, Some("2027-06-01"), 0),
        ] {
            let row = rising().priced_on(day.parse().unwrap());
            assert_eq!(row.max_cost_usd(1_000_000, 0), Some(usd), "{day}");
            assert_eq!(row.since.as_deref(), since, "{day}");
            assert_eq!(row.changes.len(), changes_left, "{day}");
        }
    }

    #[test]
    fn a_newer_row_replaces_dated_prices_unless_it_only_repeats_one_that_ends() {
        let extended = json!({"price": price(1), "changes": {"2028-01-01": {"price": price(2)}}});
        for (newer, input, checked) in [
            (json!({"window": 1000}), 3.0, "2026-12-01"),
            (json!({"price": price(1)}), 3.0, "2026-12-01"),
            (json!({"price": price(2)}), 3.0, "2026-12-01"),
            (json!({"price": price(3)}), 3.0, "2027-07-01"),
            (json!({"price": price(4)}), 4.0, "2027-07-01"),
            (extended, 1.0, "2027-07-01"),
        ] {
            let dated = ModelRow { checked: Some("2027-07-01".into()), ..row(newer.clone()) };
            let merged = dated.replacing(rising()).priced_on("2027-07-01".parse().unwrap());
            assert_eq!(merged.facts.price.unwrap().input, input, "{newer}");
            assert_eq!(merged.checked.as_deref(), Some(checked), "{newer}");
        }
    }

    #[test]
    fn the_users_price_never_changes() {
        let own = row(json!({"price": price(7)})).facts;
        let row = rising().overridden_by(own).priced_on("2030-01-01".parse().unwrap());
        assert_eq!(row.max_cost_usd(1_000_000, 0), Some(7.0));
        assert_eq!(row.checked, None);
    }
}

//! Breaks a run's cost down by seat and stage, with what the providers' prompt caches saved.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cost, CostBasis, Spending};
use crate::chat::Usage;
use crate::{Log, Reply, Seat, TurnId};

/// What one seat's turns in one stage cost, with their lookups and follow-ups. Turns whose cost is
/// unknown have a row of their own.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CostRow {
    /// The seat's id.
    pub model: String,
    /// Such as `review`, `examination` or `round 2`.
    pub stage: String,
    pub turns: usize,
    pub usage: Option<Usage>,
    pub cost_usd: Option<f64>,
    pub cost_basis: CostBasis,
    /// What reading from the cache saved, less the fees for writing to it, so it may be negative.
    /// Null where no price is known, and for a subscription.
    pub cache_saved_usd: Option<f64>,
}

impl CostRow {
    /// Groups the paid replies of `log` into rows, ordered by stage and then as `seats` are. A turn
    /// with neither cost nor usage is in no row.
    pub fn all(log: &Log, seats: &[Seat]) -> Vec<Self> {
        let mut turns = Vec::from_iter(log.paid_replies());
        turns.retain(|(_, reply)| reply.cost != Cost::Nothing || reply.usage.is_some());

        let stages = indexmap::IndexSet::<_>::from_iter(turns.iter().map(|(turn, _)| turn.stage()));
        let row_of = |&(turn, reply): &(&TurnId, &Reply)| {
            let seat = seats.iter().position(|seat| seat.id == turn.seat).unwrap_or(seats.len());
            (stages.get_index_of(turn.stage()), seat, CostBasis::from(reply.cost))
        };

        // The step breaks ties, because answers come in any order and a sum of floats depends on
        // its order.
        turns.sort_by_key(|turn| (row_of(turn), &turn.0.step));
        let rows = turns.chunk_by(|a, b| row_of(a) == row_of(b) && a.1.id == b.1.id);
        rows.map(Self::from_turns).collect()
    }

    /// Sums `turns` into one row. They must share a seat, a stage and a cost basis, and not be
    /// empty.
    fn from_turns(turns: &[(&TurnId, &Reply)]) -> Self {
        let (turn, first) = turns[0];
        let replies = || turns.iter().map(|(_, reply)| *reply);
        let Spending { usage, usd, .. } = Spending::of(replies());
        Self {
            model: first.id.clone(),
            stage: turn.stage().to_owned(),
            turns: turns.len(),
            usage,
            cost_usd: usd,
            cost_basis: first.cost.into(),
            cache_saved_usd: replies().map(saved_usd).sum(),
        }
    }

    /// Sums the usage and the cost of `rows`.
    pub fn total<'a>(rows: impl IntoIterator<Item = &'a Self>) -> Spending {
        let mut sum = Spending::default();
        for row in rows {
            sum.add(&row.model, row.usage, row.cost_basis.with_amount(row.cost_usd));
        }
        sum
    }

    /// Returns what prompt caching saved in all `rows` that no subscription pays for. `None` if the
    /// saving of any such row is unknown, or if there are none.
    pub fn total_saved_usd(rows: &[Self]) -> Option<f64> {
        let paid = rows.iter().filter(|row| row.cost_basis != CostBasis::Subscription);
        paid.map(|row| row.cache_saved_usd).reduce(|a, b| Some(a? + b?))?
    }
}

/// Returns what prompt caching saved on `reply`, which is negative if the cache's fees were higher.
/// `None` if its cost with or without the cache is no known amount.
fn saved_usd(reply: &Reply) -> Option<f64> {
    let paid = reply.cost.usd()?;
    // A reply that used no cache saved nothing, even one from an earlier release, which stored no
    // `cost_without_cache`.
    if !reply.usage.is_some_and(|usage| usage.used_cache()) {
        return Some(0.0);
    }
    Some(reply.cost_without_cache.usd()? - paid)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{LogEntry, LogRecord, SeatRole};

    /// Builds the rows of a log. Each turn is its step, its seat, its cost, and its cost without
    /// the cache.
    fn rows(turns: &[(&str, &str, Cost, Cost)]) -> Vec<CostRow> {
        let record = |&(step, seat, cost, cost_without_cache): &(&str, &str, Cost, Cost)| {
            let usage = Usage { input: 10, cached_input: 4, ..Usage::default() };
            let usage = Some(usage).filter(|_| cost != Cost::Nothing);
            let reply = Reply::new(seat, Ok("Yes.".into()));
            let reply = Reply { usage, cost, cost_without_cache, ..reply };
            LogRecord { at: Default::default(), entry: LogEntry::reply(step, seat, reply) }
        };
        let seats = ["a", "b"].map(|id| Seat::without_provider(id, SeatRole::Panelist));
        CostRow::all(&Log(turns.iter().map(record).collect()), &seats)
    }

    #[test]
    fn a_row_has_one_seats_turns_of_one_stage_and_what_is_known_stays_known() {
        let one = Cost::Usd(1.0);
        let rows = rows(&[
            ("review on part 2", "b", one, one),
            ("review on part 1, after lookup 1", "a", one, one),
            ("review on part 2, follow-up", "a", one, one),
            ("review on part 1", "b", Cost::Unknown, Cost::Unknown),
            ("examination, after lookup 1", "b", one, one),
            ("concession", "a", Cost::Nothing, Cost::Nothing),
        ]);
        let brief = Vec::from_iter(rows.iter().map(|row| (&*row.stage, &*row.model, row.cost_usd)));
        let expected = [
            ("review", "a", Some(2.0)),
            ("review", "b", Some(1.0)),
            ("review", "b", None),
            ("examination", "b", Some(1.0)),
        ];
        assert_eq!(brief, expected);
        assert_eq!(CostRow::total(&rows).to_string(), "~$4.0000 + unknown for b");
    }

    #[test]
    fn the_saving_is_known_only_if_every_price_is() {
        let usd = Cost::Usd;
        for (name, cost, without_cache, expected) in [
            ("a read", usd(1.0), usd(3.0), Some(3.0)),
            ("a write that nothing read", usd(5.0), usd(3.0), Some(-1.0)),
            ("a subscription", Cost::Subscription, Cost::Subscription, Some(1.0)),
            ("no price", Cost::Unknown, Cost::Unknown, None),
            ("only the provider's own charge", usd(1.0), Cost::Unknown, None),
            ("a run of an earlier release", usd(1.0), Cost::Nothing, None),
        ] {
            let rows =
                rows(&[("answer", "a", usd(1.0), usd(2.0)), ("answer", "b", cost, without_cache)]);
            assert_eq!(CostRow::total_saved_usd(&rows), expected, "{name}");
        }
        let subscribed = rows(&[("answer", "a", Cost::Subscription, Cost::Subscription)]);
        assert_eq!(CostRow::total_saved_usd(&subscribed), None);
    }

    #[test]
    fn a_reply_that_used_no_cache_saved_nothing_even_if_an_earlier_release_stored_it() {
        let reply = Reply { cost: Cost::Usd(1.0), ..Reply::new("a", Ok("Yes.".into())) };
        assert_eq!(saved_usd(&reply), Some(0.0));
    }
}

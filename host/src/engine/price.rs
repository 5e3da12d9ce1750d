//! Works out what one request cost, from its token counts and its model's price.

use brainstorm_core::chat::Usage;
use brainstorm_core::cost::Cost;

use crate::providers::Provider;

/// Returns the cost of a request with this `usage`. A charge that the provider reported wins over
/// the list price, and with neither the cost is unknown.
pub fn cost(provider: &Provider, model: Option<&str>, usage: &Usage) -> Cost {
    if provider.is_on_subscription(model) {
        return Cost::Subscription;
    }
    let listed = || provider.billed_row(model).cost_usd(usage, jiff::Timestamp::now());
    usage.cost_usd.or_else(listed).map_or(Cost::Unknown, Cost::Usd)
}

/// Returns what the request would have cost, had it neither read from the prompt cache nor written
/// to it.
pub fn without_cache(provider: &Provider, model: Option<&str>, usage: &Usage) -> Cost {
    let as_used = Usage { cost_usd: None, ..*usage };
    let uncached = Usage { cached_input: 0, cache_write: 0, ..as_used };

    // A provider's own charge is for the request as it was made, so only the difference that the
    // cache made is taken from the list price.
    let paid = cost(provider, model, usage);
    let listed = cost(provider, model, &as_used);
    let in_full = cost(provider, model, &uncached);
    match (paid, listed, in_full) {
        (Cost::Usd(paid), Cost::Usd(listed), Cost::Usd(in_full)) => {
            Cost::Usd(paid - listed + in_full)
        }
        _ => in_full,
    }
}

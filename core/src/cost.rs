//! Represents and sums what replies cost, keeping known amounts apart from unknown ones.
//!
//! This module must not know any model's price. The host prices each request.

mod breakdown;

use std::ops::Add;

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::breakdown::CostRow;
use crate::Reply;
use crate::chat::Usage;

/// What one request or reply cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cost {
    /// Nothing was asked, or the provider turned the request down.
    #[default]
    Nothing,
    Usd(f64),
    /// A subscription pays for the request, so there is no amount.
    Subscription,
    /// The request may have been billed, but its price or its token count is not known.
    Unknown,
}

impl Cost {
    /// Returns the name of this cost's [`CostBasis`], as the spending ledger stores it.
    pub fn basis(self) -> &'static str {
        CostBasis::from(self).into()
    }

    /// Returns the amount in US dollars, or `None` if this cost has no amount.
    pub fn usd(self) -> Option<f64> {
        match self {
            Self::Usd(usd) => Some(usd),
            _ => None,
        }
    }
}

/// Sums the costs of one participant's requests. A mix of kinds, such as an amount and a
/// subscription, is `Unknown`.
impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, cost) | (cost, Self::Nothing) => cost,
            (Self::Usd(a), Self::Usd(b)) => Self::Usd(a + b),
            (Self::Subscription, Self::Subscription) => Self::Subscription,
            _ => Self::Unknown,
        }
    }
}

/// The kind of a cost, as a result gives it beside the amount.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum CostBasis {
    /// Nothing was asked, or the provider turned the request down.
    None,
    Usage,
    Subscription,
    Unknown,
}

impl From<Cost> for CostBasis {
    fn from(cost: Cost) -> Self {
        match cost {
            Cost::Nothing => Self::None,
            Cost::Usd(_) => Self::Usage,
            Cost::Subscription => Self::Subscription,
            Cost::Unknown => Self::Unknown,
        }
    }
}

impl CostBasis {
    /// Rebuilds a [`Cost`] from the two fields that a result splits it into: this basis and `usd`.
    pub fn with_amount(self, usd: Option<f64>) -> Cost {
        match self {
            Self::None => Cost::Nothing,
            Self::Usage => usd.map_or(Cost::Unknown, Cost::Usd),
            Self::Subscription => Cost::Subscription,
            Self::Unknown => Cost::Unknown,
        }
    }
}

/// Formats an amount, as in `~$0.0123`, with more digits for one that would look like zero.
pub fn dollars(usd: f64) -> String {
    if usd > 0.0 && usd < 0.00005 { format!("~${usd:.6}") } else { format!("~${usd:.4}") }
}

/// What some replies cost together, with the known and the unknown kept apart.
#[derive(Debug, Default)]
pub struct Spending {
    pub usage: Option<Usage>,
    /// The sum of the costs that are known.
    pub usd: Option<f64>,
    /// The participants whose cost is unknown.
    pub unknown: IndexSet<String>,
    /// Whether a subscription paid for any of the replies.
    pub subscription: bool,
}

impl Spending {
    /// Sums the usage and the cost of `replies`.
    pub fn of<'a>(replies: impl IntoIterator<Item = &'a Reply>) -> Self {
        let mut sum = Self::default();
        for reply in replies {
            sum.add(&reply.id, reply.usage, reply.cost);
        }
        sum
    }

    /// Adds the usage and the cost of one of `participant`'s replies.
    pub fn add(&mut self, participant: &str, usage: Option<Usage>, cost: Cost) {
        self.usage = self.usage.into_iter().chain(usage).reduce(|a, b| a + b);
        match cost {
            Cost::Nothing => {}
            Cost::Usd(usd) => *self.usd.get_or_insert(0.0) += usd,
            Cost::Subscription => self.subscription = true,
            Cost::Unknown => {
                self.unknown.insert(participant.to_owned());
            }
        }
    }

    /// Returns the total amount. `None` if a part of it is unknown, or if no reply had an amount.
    pub fn total_usd(&self) -> Option<f64> {
        self.usd.filter(|_| self.unknown.is_empty())
    }
}

/// Writes the cost in words, such as `~$0.0400 + subscription + unknown for grok`, or `none`.
impl std::fmt::Display for Spending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut parts = Vec::new();
        if let Some(usd) = self.usd {
            parts.push(dollars(usd));
        }
        if self.subscription {
            parts.push("subscription".to_owned());
        }
        if !self.unknown.is_empty() {
            let participants = Vec::from_iter(self.unknown.iter().map(String::as_str)).join(", ");
            parts.push(match self.usd {
                Some(_) => format!("unknown for {participants}"),
                None => "unknown".to_owned(),
            });
        }

        if parts.is_empty() { f.write_str("none") } else { f.write_str(&parts.join(" + ")) }
    }
}

#[cfg(test)]
mod tests {
    use super::Cost::*;
    use super::*;

    #[test]
    fn a_mix_of_kinds_of_cost_is_unknown() {
        for (first, second, sum) in [
            (Nothing, Usd(1.0), Usd(1.0)),
            (Usd(1.0), Usd(0.5), Usd(1.5)),
            (Subscription, Subscription, Subscription),
            (Usd(1.0), Subscription, Unknown),
            (Usd(1.0), Unknown, Unknown),
        ] {
            assert_eq!(first + second, sum);
            assert_eq!(second + first, sum);
        }
    }

    #[test]
    fn there_is_a_total_only_if_no_part_is_unknown() {
        let cases: [(&[Cost], _, _); 6] = [
            (&[Nothing], None, "none"),
            (&[Usd(0.25), Usd(0.5)], Some(0.75), "~$0.7500"),
            (&[Usd(0.00002)], Some(0.00002), "~$0.000020"),
            (&[Usd(0.25), Subscription], Some(0.25), "~$0.2500 + subscription"),
            (&[Usd(0.25), Unknown], None, "~$0.2500 + unknown for grok"),
            (&[Unknown], None, "unknown"),
        ];
        for (costs, total, words) in cases {
            let mut spending = Spending::default();
            for cost in costs {
                spending.add("grok", None, *cost);
            }
            assert_eq!(spending.total_usd(), total, "{words}");
            assert_eq!(spending.to_string(), words);
        }
    }
}

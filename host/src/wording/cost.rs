//! Words where a run's money went, and what the providers' prompt caches saved.

use brainstorm_core::cost::{CostBasis, CostRow, dollars};
use indexmap::{IndexMap, IndexSet};

/// Returns up to three sentences: the cost by model, the cost by stage, and what caching did. Each
/// is left out if it would say no more than the total does.
pub fn sentences(rows: &[CostRow]) -> Vec<String> {
    let mut sentences = Vec::new();
    if CostRow::total(rows).usd.is_some_and(|usd| usd > 0.0) {
        sentences.extend(shares("model", rows, |row| &row.model));
        sentences.extend(shares("stage", rows, |row| &row.stage));
    }
    sentences.extend(on_caches(rows));
    sentences
}

/// Returns the sentence `Cost by NOUN: …`, with `rows` grouped by `name`. `None` if they all fall
/// in one group.
fn shares(noun: &str, rows: &[CostRow], name: fn(&CostRow) -> &str) -> Option<String> {
    let mut groups: IndexMap<&str, Vec<&CostRow>> = IndexMap::new();
    for row in rows {
        groups.entry(name(row)).or_default().push(row);
    }
    if groups.len() < 2 {
        return None;
    }
    let share = |(name, rows)| format!("{name} {}", CostRow::total(rows));
    Some(format!("Cost by {noun}: {}.", Vec::from_iter(groups.into_iter().map(share)).join("; ")))
}

/// Says how much of the input the caches served and what that saved, naming any models whose saving
/// is unknown. `None` if nothing was read from a cache or written to one.
pub fn on_caches(rows: &[CostRow]) -> Option<String> {
    let usage = CostRow::total(rows).usage.filter(|usage| usage.used_cache())?;
    let percent = usage.cached_input as f64 * 100.0 / usage.input.max(1) as f64;
    let mut sentence = format!("Caches served {:.0}% of the input", percent.min(100.0));

    let saved: f64 = rows.iter().filter_map(|row| row.cache_saved_usd).sum();
    if saved > 0.0 {
        sentence += &format!(", and saved {} after their fees", dollars(saved));
    } else if saved < 0.0 {
        sentence += &format!(", and their fees were {} more than they saved", dollars(-saved));
    }

    let is_unknown = |row: &&CostRow| {
        row.cache_saved_usd.is_none()
            && row.cost_basis != CostBasis::Subscription
            && row.usage.is_some_and(|usage| usage.used_cache())
    };
    let unknown = IndexSet::<_>::from_iter(rows.iter().filter(is_unknown).map(|row| &*row.model));
    if !unknown.is_empty() {
        sentence += &format!(". The saving is unknown for {}", Vec::from_iter(unknown).join(", "));
    }
    Some(sentence + ".")
}

#[cfg(test)]
mod tests {
    use brainstorm_core::chat::Usage;

    use super::*;

    fn row(model: &str, cost_basis: CostBasis, cached_input: u64, saved: Option<f64>) -> CostRow {
        CostRow {
            model: model.into(),
            stage: "review".into(),
            turns: 1,
            usage: Some(Usage { input: 100, cached_input, ..Usage::default() }),
            cost_usd: Some(0.5).filter(|_| cost_basis == CostBasis::Usage),
            cost_basis,
            cache_saved_usd: saved,
        }
    }

    #[test]
    fn only_a_known_price_gives_a_saving_in_dollars() {
        let priced = |cached_input, saved| row("a", CostBasis::Usage, cached_input, Some(saved));
        for (rows, expected) in [
            (vec![priced(0, 0.0)], ""),
            (
                vec![priced(80, 0.25)],
                "Caches served 80% of the input, and saved ~$0.2500 after their fees.",
            ),
            (
                vec![priced(1, -0.25)],
                "Caches served 1% of the input, and their fees were ~$0.2500 more than they saved.",
            ),
            (vec![row("a", CostBasis::Subscription, 80, None)], "Caches served 80% of the input."),
            (
                vec![priced(80, 0.25), row("b", CostBasis::Unknown, 20, None)],
                "Cost by model: a ~$0.5000; b unknown. Caches served 50% of the input, and saved \
                 ~$0.2500 after their fees. The saving is unknown for b.",
            ),
        ] {
            assert_eq!(sentences(&rows).join(" "), expected);
        }
    }
}

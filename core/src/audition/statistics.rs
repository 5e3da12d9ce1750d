//! The two statistics with which an audition says how far its small sample can be trusted.

/// The normal quantile of a two-sided 95% interval.
const Z: f64 = 1.96;
/// A difference between two models counts as real if its p-value is below this.
pub const SIGNIFICANCE: f64 = 0.05;

/// Returns the 95% Wilson confidence interval of the rate `hits / trials`, to three decimal places,
/// or `None` for no trials. This interval holds up for few trials, and for rates of 0 and 1.
pub fn interval(hits: usize, trials: usize) -> Option<[f64; 2]> {
    if trials == 0 {
        return None;
    }
    let hits = hits as f64;
    let trials = trials as f64;
    let middle = hits + Z * Z / 2.0;
    let margin = Z * (hits * (trials - hits) / trials + Z * Z / 4.0).sqrt();
    let share = |count: f64| (count / (trials + Z * Z) * 1000.0).abs().round() / 1000.0;
    Some([share(middle - margin), share(middle + margin)])
}

/// Returns the p-value of the exact McNemar test: how likely two equally good models are to split
/// the faults that only one of them caught at least this unevenly.
pub fn chance_of_split(only_first: usize, only_second: usize) -> f64 {
    // Sum one tail of the binomial distribution of a fair coin. The test is two-sided.
    let all = only_first + only_second;
    let mut chance_of_exactly = 0.5_f64.powi(all as i32);
    let mut tail = 0.0;
    for fewer in 0..=only_first.min(only_second) {
        tail += chance_of_exactly;
        chance_of_exactly *= (all - fewer) as f64 / (fewer + 1) as f64;
    }
    (2.0 * tail).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_intervals_are_wilsons() {
        for (hits, trials, expected) in [
            (0, 0, None),
            (0, 10, Some([0.0, 0.278])),
            (10, 10, Some([0.722, 1.0])),
            (1, 1, Some([0.207, 1.0])),
            (8, 10, Some([0.49, 0.943])),
            (81, 263, Some([0.255, 0.366])),
        ] {
            assert_eq!(interval(hits, trials), expected, "{hits} of {trials}");
        }
    }

    #[test]
    fn the_chance_of_a_split_is_both_tails_of_a_fair_coin() {
        for (first, second, expected) in [
            (0, 0, 1.0),
            (3, 3, 1.0),
            (5, 0, 2.0 / 32.0),
            (0, 6, 2.0 / 64.0),
            (8, 2, 2.0 * (1.0 + 10.0 + 45.0) / 1024.0),
        ] {
            let chance = chance_of_split(first, second);
            assert!((chance - expected).abs() < 1e-12, "{first} to {second}: {chance}");
        }
    }
}

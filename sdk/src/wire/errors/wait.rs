//! Reads the delay that an error message asks for in words, as in "Please try again in 1m3.5s".

/// Parts of words that mark a duration as advice to wait. "try" also matches "retry".
const ADVICE: [&str; 4] = ["try", "wait", "reset", "again"];
/// How many words before a duration are searched for the advice, as in "wait for at least 3 s".
const ADVICE_DISTANCE: usize = 5;

/// Returns the delay that `message` advises, in milliseconds, or `None` if it advises none.
///
/// The delay is the first duration that comes with a word of advice, plus any durations that follow
/// it directly, as in "1 minute and 5 seconds".
pub fn milliseconds(message: &str) -> Option<u64> {
    let message = message.to_ascii_lowercase();
    let mut rest = &*message;
    let mut total: Option<f64> = None;
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let (before, from_number) = rest.split_at(start);
        let (number, after) = split_while(from_number, |c| c.is_ascii_digit() || c == '.');
        let (unit, after) = split_while(after.trim_start(), char::is_alphabetic);
        let duration = duration_ms(number, unit);

        if let Some(sum) = total {
            let follows_directly = matches!(before.trim(), "" | "and");
            match duration {
                Some(more) if follows_directly => total = Some(sum + more),
                _ => break,
            }
        } else if ends_with_advice(before) || unit.contains('后') {
            // Chinese puts the advice after the duration, so it is read as a part of the unit.
            total = duration;
        }
        rest = after;
    }
    total.map(|milliseconds| milliseconds.round() as u64)
}

/// Splits `text` after its leading characters that satisfy `accepts`.
fn split_while(text: &str, accepts: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !accepts(c)).unwrap_or(text.len()))
}

/// Returns true if one of the last few words of `text` advises waiting or retrying.
fn ends_with_advice(text: &str) -> bool {
    let mut last_words = text.split_whitespace().rev().take(ADVICE_DISTANCE);
    last_words.any(|word| ADVICE.iter().any(|advice| word.contains(advice)))
}

/// Converts a number and its unit to milliseconds. Returns `None` if they are not a duration.
fn duration_ms(number: &str, unit: &str) -> Option<f64> {
    Some(number.parse::<f64>().ok()? * milliseconds_per(unit)?)
}

/// Returns the length of a unit of time in milliseconds, or `None` if `unit` is not one.
fn milliseconds_per(unit: &str) -> Option<f64> {
    Some(match unit {
        "ms" | "millisecond" | "milliseconds" => 1.0,
        "s" | "sec" | "secs" | "second" | "seconds" => 1e3,
        "m" | "min" | "mins" | "minute" | "minutes" => 6e4,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3.6e6,
        _ if unit.starts_with('秒') => 1e3,
        _ if unit.starts_with('分') => 6e4,
        _ => return None,
    })
}

//! Finds the JSON in a program's output, where log lines may come between the values.

use brainstorm_sdk::{Value, serde_json};

/// Returns true if `printed` ends in the middle of a JSON object or array that starts on its first
/// or its last line.
pub fn ends_inside_json(printed: &str) -> bool {
    let is_cut_json = |text: &str| {
        text.starts_with(['{', '['])
            && serde_json::from_str::<Value>(text).is_err_and(|error| error.is_eof())
    };
    let last_line = printed.lines().next_back().unwrap_or_default();
    is_cut_json(printed) || is_cut_json(last_line)
}

/// Returns the JSON objects and arrays in `printed` that start a line and end one. A value may span
/// several lines. Log lines between the values, and a cut value at the end, are skipped.
pub fn json_values(printed: &str) -> Vec<Value> {
    let mut values = Vec::new();
    let mut rest = printed;
    while !rest.is_empty() {
        if rest.starts_with(['{', '[']) {
            let mut stream = serde_json::Deserializer::from_str(rest).into_iter();
            if let Some(Ok(value)) = stream.next() {
                let after = &rest[stream.byte_offset()..];
                // A value with more on its line, as in `[1] Starting`, is a part of a log line.
                if after.lines().next().is_none_or(|line| line.trim().is_empty()) {
                    values.push(value);
                }
                rest = after;
            }
        }
        rest = rest.split_once('\n').map_or("", |(_, next)| next);
    }
    values
}

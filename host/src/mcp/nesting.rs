//! Refuses tool arguments that nest too deep, before anything else reads them.

use anyhow::ensure;
use serde_json::{Map, Value};

use crate::limits::NESTING;

/// Fails if any argument has more than [`NESTING`] levels of arrays and objects.
pub fn check(arguments: &Map<String, Value>) -> anyhow::Result<()> {
    for (name, value) in arguments {
        ensure!(
            depth(value) <= NESTING,
            "`{name}` nests more than {NESTING} levels deep. Send it flatter, or as text."
        );
    }
    Ok(())
}

/// Returns how many levels of arrays and objects `value` has. A scalar has none.
fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

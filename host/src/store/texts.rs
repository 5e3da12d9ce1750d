//! Writes and reads the JSON parts of runs, with the user's keys masked.
//!
//! Each long string is stored once for all runs, in the `texts` table, and the JSON holds
//! `{"$text": KEY}` in its place. So a file or a diff that many runs send takes its room only once.

use rusqlite::{Connection, OptionalExtension, params};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::secret::scrubbed;

/// The length from which a string is stored once. A shorter one takes less room than its hash and
/// its rows would.
const SHARED_FROM_BYTES: usize = 256;
const REFERENCE: &str = "$text";

/// Stores `part` at `place` among the parts of the run with key `run`, replacing what was there.
pub fn write(database: &Connection, run: i64, place: i64, mut part: Value) -> anyhow::Result<()> {
    share_long_strings(database, run, &mut part)?;
    database.prepare_cached("INSERT OR REPLACE INTO parts VALUES (?, ?, ?)")?.execute(params![
        run,
        place,
        part.to_string()
    ])?;
    Ok(())
}

/// Returns the parts of the run with key `run` from place `first` to `last`, with their long
/// strings restored.
pub fn read(database: &Connection, run: i64, first: i64, last: i64) -> anyhow::Result<Vec<Value>> {
    let mut parts = database.prepare_cached(
        "SELECT json FROM parts WHERE run = ? AND place BETWEEN ? AND ? ORDER BY place",
    )?;
    let parts = parts.query_and_then([run, first, last], |row| {
        let mut part = serde_json::from_str(&row.get::<_, String>(0)?)?;
        restore_long_strings(database, &mut part)?;
        Ok(part)
    })?;
    parts.collect()
}

/// Masks the user's keys in every string of `value`, and replaces each long string with a reference
/// to its row in `texts`.
fn share_long_strings(database: &Connection, run: i64, value: &mut Value) -> rusqlite::Result<()> {
    match value {
        Value::Array(items) => {
            for item in items {
                share_long_strings(database, run, item)?;
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                share_long_strings(database, run, field)?;
            }
        }
        Value::String(text) => {
            *text = scrubbed(std::mem::take(text));
            if text.len() >= SHARED_FROM_BYTES {
                *value = json!({REFERENCE: store_text(database, run, text)?});
            }
        }
        _ => {}
    }
    Ok(())
}

/// Adds `text` to the `texts` table unless it is there already, records that `run` uses it, and
/// returns its key.
fn store_text(database: &Connection, run: i64, text: &str) -> rusqlite::Result<i64> {
    let digest: [u8; 32] = Sha256::digest(text).into();
    let mut known = database.prepare_cached("SELECT key FROM texts WHERE sha256 = ?")?;
    let key = match known.query_row([digest], |row| row.get(0)).optional()? {
        Some(key) => key,
        None => database
            .prepare_cached("INSERT INTO texts (sha256, text) VALUES (?, ?)")?
            .insert(params![digest, text])?,
    };
    database.prepare_cached("INSERT OR IGNORE INTO uses VALUES (?, ?)")?.execute([run, key])?;
    Ok(key)
}

/// Replaces each `{"$text": KEY}` in `value`, at any depth, with the string that it refers to.
fn restore_long_strings(database: &Connection, value: &mut Value) -> rusqlite::Result<()> {
    if let Some(key) = value.get(REFERENCE).and_then(Value::as_i64) {
        let mut text = database.prepare_cached("SELECT text FROM texts WHERE key = ?")?;
        *value = Value::String(text.query_row([key], |row| row.get(0))?);
    }
    match value {
        Value::Array(items) => {
            items.iter_mut().try_for_each(|item| restore_long_strings(database, item))
        }
        Value::Object(fields) => {
            fields.values_mut().try_for_each(|field| restore_long_strings(database, field))
        }
        _ => Ok(()),
    }
}

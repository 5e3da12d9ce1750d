//! The parts that adapters for streaming model APIs have in common.
//!
//! Such an adapter writes a [`Body`] with the settings that an [`Attempt`] allows, and adds each
//! event of the reply to a [`Draft`]. [`complete`] and `Draft` do the rest:
//!
//! - They retry without a setting that the provider rejected.
//! - They retry with a higher token limit if the model spent it all on reasoning.
//! - They report the usage of each request, and hand back [memos](Draft::memo).
//! - They strip think blocks, and tell a complete answer from a cut one.
//!
//! This module knows nothing of keys or sockets, and reaches the host only as any adapter can.
//!
//! ```
//! use brainstorm_sdk::testing::{Host, Reply};
//! use brainstorm_sdk::wire::{self, Body, Draft, Stop};
//! use brainstorm_sdk::{Failure, Request, Value, http, json};
//!
//! fn read_event(draft: &mut Draft, event: &Value) -> Result<(), Failure> {
//!     draft.add_text(&event["piece"]);
//!     if event["done"] == true {
//!         draft.stop = Some(Stop::Complete);
//!     }
//!     Ok(())
//! }
//!
//! let events = [json!({"piece": "<think>hm</think>Use "}), json!({"piece": "SQL.", "done": true})];
//! let _host = Host::new().reply(Reply::events(events));
//! let request = Request::new("acme-1", "Which database?");
//! let options = request.options();
//!
//! let answer = wire::complete(&request, &options, |attempt| {
//!     let mut body = Body::new(&options);
//!     body.optional("temperature", attempt.temperature());
//!     body.json("prompt", &request.messages[0].text);
//!     let response = body.post("/stream", &[http::JSON])?;
//!     Draft::read(response, &options, read_event)
//! })?;
//! assert_eq!(answer.text, "Use SQL.");
//! # Ok::<(), Failure>(())
//! ```

mod attempt;
mod body;
pub mod chat;
mod draft;
mod effort;
pub mod errors;
mod json;
mod memos;
mod models;
mod rejections;
mod retry;
mod surrogates;
mod think;
mod token_budget;

pub use attempt::Attempt;
pub use body::{Body, Schema};
pub use draft::{Draft, Stop};
pub use json::Json;
pub use retry::complete;
pub use think::strip_think;

use crate::{Failure, FailureKind, Value};

/// Reads the option `name`, which must be one of `allowed`. Returns `None` if it is not set, and a
/// `BadRequest` failure that lists the choices if it has another value.
pub fn choice<'a>(
    options: &Value,
    name: &str,
    allowed: &[&'a str],
) -> Result<Option<&'a str>, Failure> {
    let value = &options[name];
    let chosen = allowed.iter().copied().find(|choice| value == choice);
    if chosen.is_none() && !value.is_null() {
        let fix = format!("The {name} option is {value}. Use one of: {}.", allowed.join(", "));
        return Err(Failure::new(FailureKind::BadRequest, fix));
    }
    Ok(chosen)
}

/// Reads a token count, however the provider typed it: `12`, `12.0` or `"12"`.
///
/// Returns `None` for any other value, and for a number that is negative or beyond 32 bits, which
/// no real count is.
pub fn count(value: &Value) -> Option<u64> {
    let number = match value {
        Value::String(digits) => f64::from(digits.trim().parse::<u32>().ok()?),
        _ => value.as_f64()?,
    };
    (0.0..=f64::from(u32::MAX)).contains(&number).then_some(number as u64)
}

/// Returns true if an earlier call of this turn asked for the workaround `name`, with
/// [`Failure::retry_with`](crate::Failure::retry_with).
pub fn has_workaround(options: &Value, name: &str) -> bool {
    items(&options["workarounds"]).iter().any(|workaround| workaround == name)
}

/// Views a JSON value as a list. An array gives its items, null gives none, and any other value is
/// its own only item.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        other => std::slice::from_ref(other),
    }
}

/// Appends `piece` to the string in `slot`. If `slot` holds no string yet, it is set to `piece`.
pub fn append(slot: &mut Value, piece: &str) {
    match slot {
        Value::String(text) => text.push_str(piece),
        _ => *slot = piece.into(),
    }
}

/// Appends `item` to the array in `slot`. If `slot` holds no array yet, it becomes one.
pub fn push(slot: &mut Value, item: Value) {
    match slot {
        Value::Array(items) => items.push(item),
        _ => *slot = Value::Array(vec![item]),
    }
}

/// Returns the text of a JSON string, or `""` for any other value.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

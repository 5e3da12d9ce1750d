//! The bindings that are generated from the WIT, and conversions between their types and the
//! host's.
//!
//! Everything that a guest returns is untrusted, so the conversions scrub it of secrets and limit
//! its size.

use std::time::Duration;

use brainstorm_core::chat::{Finish, Usage};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

pub use self::generated::brainstorm::provider::{call, http, process, types};
pub use self::generated::{Adapter, AdapterPre};
use super::AdapterAnswer;
use crate::failure::{Failure, FailureKind};
use crate::limits::{self, MEMO_BYTES};
use crate::secret::{scrub, scrubbed};
use crate::text::shorten;

mod generated {
    wasmtime::component::bindgen!({
            path: "wit",
            world: "adapter",
            imports: { default: async | trappable },
            exports: { default: async },
    // Requests borrow their texts, so a prompt that participants share is copied only into the
    // guest.
            ownership: Borrowing { duplicate_if_necessary: false },
            with: {
                "brainstorm:provider/http.response": crate::http::Response,
                "brainstorm:provider/http.upload": crate::plugin::http_import::Upload,
                "brainstorm:provider/process.child": crate::plugin::process_import::Child,
            },
        });
}

/// The result of an import that can fail. An outer error traps, which ends the guest's call. An
/// inner one is returned to the guest.
pub type ImportResult<T> = wasmtime::Result<Result<T, types::Failure>>;

/// The longest note or failure message that is kept.
const MESSAGE_BYTES: usize = 2000;
/// The longest name of a model or a workaround that is kept.
const NAME_BYTES: usize = 200;
/// The most JSON that is parsed from an `extra` field.
const EXTRA_BYTES: usize = 64 * 1024;
const MAX_NOTES: usize = 8;

/// Trims a guest's text, masks secrets in it, and shortens it to `max_bytes`.
fn sanitize(text: &str, max_bytes: usize) -> String {
    shorten(&scrub(text.trim()), max_bytes).into_owned()
}

/// Sanitizes a name that a guest gave. Returns `None` if it is missing or blank.
fn sanitize_name(text: Option<&str>) -> Option<String> {
    let name = sanitize(text?, NAME_BYTES);
    (!name.is_empty()).then_some(name)
}

/// Parses a guest's `extra` field, or one value in it. Returns null if it is invalid or too large.
fn parse_extra(json: &str) -> Value {
    serde_json::from_str(&shorten(json, EXTRA_BYTES)).unwrap_or_default()
}

/// The keys of an answer's `extra` field. Each value is parsed separately, so that an oversized one
/// doesn't cost the others.
#[derive(Default, Deserialize)]
struct AnswerExtra<'a> {
    #[serde(borrow)]
    label: Option<&'a RawValue>,
    rerouted_to: Option<&'a RawValue>,
    notes: Option<&'a RawValue>,
    memo: Option<&'a RawValue>,
}

impl From<types::Answer> for AdapterAnswer {
    /// Sanitizes a guest's answer and unpacks its `extra` field. A memo that is too large is
    /// dropped,
    /// with a note for the user.
    fn from(answer: types::Answer) -> Self {
        let extra: AnswerExtra = serde_json::from_str(&answer.extra).unwrap_or_default();
        let parsed =
            |value: Option<&RawValue>| value.map_or(Value::Null, |raw| parse_extra(raw.get()));

        let given_notes = parsed(extra.notes);
        let given_notes = given_notes.as_array().into_iter().flatten().filter_map(Value::as_str);
        let mut notes: Vec<_> =
            given_notes.take(MAX_NOTES).map(|note| sanitize(note, MESSAGE_BYTES)).collect();

        let mut memo = extra.memo.and_then(|raw| serde_json::from_str::<String>(raw.get()).ok());
        if memo.as_ref().is_some_and(|memo| memo.len() > MEMO_BYTES) {
            memo = None;
            notes.push(format!(
                "Its reasoning passed the limit of {}, so later turns get only this answer's text.",
                limits::size(MEMO_BYTES)
            ));
        }

        Self {
            text: scrubbed(answer.text),
            finish: match answer.finish {
                types::Finish::Complete => Finish::Complete,
                types::Finish::Length => Finish::Length,
                types::Finish::Filtered => Finish::Filtered,
            },
            served_model: sanitize_name(answer.served_model.as_deref()),
            model_is_alias: answer.model_is_alias,
            label: sanitize_name(parsed(extra.label).as_str()),
            rerouted_to: sanitize_name(parsed(extra.rerouted_to).as_str()),
            notes,
            memo: memo.map(scrubbed),
        }
    }
}

impl From<types::Usage> for Usage {
    /// Copies a guest's token counts. A reported cost is dropped if it is negative or not finite.
    fn from(usage: types::Usage) -> Self {
        Self {
            input: usage.input,
            cached_input: usage.cached_input,
            cache_write: usage.cache_write,
            output: usage.output,
            reasoning: usage.reasoning,
            cost_usd: usage.cost_usd.filter(|cost| cost.is_finite() && *cost >= 0.0),
        }
    }
}

/// Converts in both directions between the WIT's failure kinds and the host's, for the variants
/// that they share. The host's own kinds reach a guest as `Other`.
macro_rules! convert_failure_kinds {
    ($($kind:ident)*) => {
        impl From<types::FailureKind> for FailureKind {
            fn from(kind: types::FailureKind) -> Self {
                match kind { $(types::FailureKind::$kind => Self::$kind,)* }
            }
        }

        impl From<FailureKind> for types::FailureKind {
            fn from(kind: FailureKind) -> Self {
                match kind { $(FailureKind::$kind => Self::$kind,)* FailureKind::Budget | FailureKind::Stopped => Self::Other }
            }
        }
    };
}

convert_failure_kinds! {
    Auth Quota RateLimit Unavailable Timeout Network NotInstalled UnknownModel TooLong Refused Empty
    BadRequest BadReply Denied Other
}

impl From<types::Failure> for Failure {
    /// Sanitizes a guest's failure, and reads its retry advice from the `extra` field.
    fn from(reported: types::Failure) -> Self {
        let failure = Self::new(reported.kind.into(), sanitize(&reported.message, MESSAGE_BYTES));
        let extra = parse_extra(&reported.extra);
        Self {
            status: reported.status,
            workaround: sanitize_name(extra["workaround"].as_str()),
            retry_after: reported.retry_after_ms.map(Duration::from_millis),
            retries: match extra["retry"].as_str() {
                Some("never") => 0,
                Some("once") => 1,
                _ => failure.retries,
            },
            ..failure
        }
    }
}

impl From<Failure> for types::Failure {
    /// Prepares the host's failure for a guest, with secrets masked. A ban on retries goes in
    /// `extra`,
    /// so that it survives if the guest passes the failure back.
    fn from(failure: Failure) -> Self {
        Self {
            kind: failure.kind.into(),
            message: scrubbed(failure.message),
            status: failure.status,
            retry_after_ms: failure.retry_after.map(|wait| wait.as_millis() as u64),
            extra: if failure.retries == 0 { r#"{"retry":"never"}"# } else { "" }.into(),
        }
    }
}

//! Describes why a call to a model gave no answer, and whether another try is worthwhile.
//!
//! This module must not know any provider's errors. Adapters map those to a [`FailureKind`].

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

// The cause of a failure, as results report it in `error_kind`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Auth,
    Quota,
    RateLimit,
    Unavailable,
    Timeout,
    Network,
    NotInstalled,
    UnknownModel,
    TooLong,
    Refused,
    Empty,
    BadRequest,
    BadReply,
    Denied,
    Other,
    /// The call was not started, because of `max_cost_usd` or a monthly budget.
    Budget,
    /// The run was stopped before this turn ended. No log holds it.
    Stopped,
}

/// A failed call to a model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    /// The cause and, where there is one, the fix.
    pub message: String,
    /// The HTTP status, if the provider sent one.
    pub status: Option<u16>,
    /// How long the provider asked us to wait before trying again.
    pub retry_after: Option<Duration>,
    /// How many times the same request is worth retrying.
    pub retries: u8,
    /// The adapter's name for something that it would do differently in another try.
    #[serde(skip)]
    pub workaround: Option<String>,
}

impl Failure {
    /// Creates a failure that allows two retries if its `kind` is transient, and none otherwise.
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        let retries = if kind.is_transient() { 2 } else { 0 };
        Self {
            kind,
            message: message.into(),
            status: None,
            retry_after: None,
            retries,
            workaround: None,
        }
    }

    /// Creates the failure of a call that our own rules did not permit.
    pub fn denied(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Denied, message)
    }
}

impl FailureKind {
    /// Returns the name that JSON results use, such as `rate_limit`.
    pub fn name(self) -> String {
        <&str>::from(self).to_owned()
    }

    /// Returns whether the same request may well work in a moment.
    pub fn is_transient(self) -> bool {
        matches!(self, Self::RateLimit | Self::Unavailable | Self::Network)
    }

    /// Returns whether the same prompt may get an answer when the run is resumed, perhaps after the
    /// user has fixed something, such as a key.
    pub fn may_succeed_later(self) -> bool {
        !matches!(self, Self::TooLong | Self::Refused | Self::Stopped)
    }

    /// Returns whether asking this participant again in the same run would only waste time or
    /// money.
    pub fn is_final(self) -> bool {
        !self.is_transient() && !matches!(self, Self::Empty | Self::BadReply | Self::Refused)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

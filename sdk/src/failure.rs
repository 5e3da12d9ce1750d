//! Constructors for the WIT's `Failure` record, and the ways to tell the host how to retry one.

use crate::{Failure, FailureKind, edit_extra};

impl Failure {
    /// Creates a failure. `message` should name the cause, in the provider's words if it gave any.
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message, status: None, retry_after_ms: None, extra: String::new() }
    }

    /// Tells the host not to retry, whatever the failure's kind.
    #[must_use]
    pub fn never_retry(self) -> Self {
        self.with_retry_policy("never")
    }

    /// Tells the host to retry at most once, whatever the failure's kind.
    #[must_use]
    pub fn retry_once(self) -> Self {
        self.with_retry_policy("once")
    }

    /// Asks the host to call the adapter again, whatever the failure's kind, so that the adapter
    /// can try the workaround of this name.
    ///
    /// Later calls in the same turn check for the name with
    /// [`wire::has_workaround`](crate::wire::has_workaround). The host grants each name once per
    /// turn.
    #[must_use]
    pub fn retry_with(mut self, workaround: &str) -> Self {
        edit_extra(&mut self.extra, "workaround", |slot| *slot = workaround.into());
        self
    }

    /// Overrides the host's default retries for this kind of failure. `policy` is `never` or
    /// `once`.
    fn with_retry_policy(mut self, policy: &str) -> Self {
        edit_extra(&mut self.extra, "retry", |slot| *slot = policy.into());
        self
    }
}

impl FailureKind {
    /// Parses a kind as the WIT spells it, such as `rate-limit`. Returns `None` for an unknown
    /// name.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "auth" => Self::Auth,
            "quota" => Self::Quota,
            "rate-limit" => Self::RateLimit,
            "unavailable" => Self::Unavailable,
            "timeout" => Self::Timeout,
            "network" => Self::Network,
            "not-installed" => Self::NotInstalled,
            "unknown-model" => Self::UnknownModel,
            "too-long" => Self::TooLong,
            "refused" => Self::Refused,
            "empty" => Self::Empty,
            "bad-request" => Self::BadRequest,
            "bad-reply" => Self::BadReply,
            "denied" => Self::Denied,
            "other" => Self::Other,
            _ => return None,
        })
    }
}

//! Classifies why a request to a forge failed, and decides how long to wait before a retry.

use std::fmt;
use std::time::{Duration, SystemTime};

use http::{HeaderMap, StatusCode};
use serde_json::Value;

use crate::text::shorten;

/// The waits before each retry, if the forge asks for none. Their number is the limit on retries.
const BACKOFF: [Duration; 4] = [
    Duration::from_millis(500),
    Duration::from_secs(1),
    Duration::from_secs(2),
    Duration::from_secs(4),
];
/// GitHub asks for this wait when a secondary rate limit comes without a header.
const SECONDARY_LIMIT_WAIT: Duration = Duration::from_secs(60);
/// A job that would have to wait longer gives up, since its minutes are paid for.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const LONGEST_MESSAGE: usize = 400;

pub type Result<T> = std::result::Result<T, ForgeError>;

/// Why a request to a forge failed.
#[derive(Debug)]
pub enum ForgeError {
    /// The forge understood the request and did not do it.
    Refused { status: u16, message: String },
    /// Posting a new comment got no clear response, so the comment may have been saved.
    MayHaveArrived { message: String, asked_wait: Option<Duration> },
    /// Every try failed, or the response made no sense.
    Unavailable(String),
    /// This forge can't do the operation for this pull request, or with this token.
    Impossible(String),
}

impl ForgeError {
    /// Returns true if the forge refused the request with one of these HTTP statuses.
    pub fn has_status(&self, statuses: &[u16]) -> bool {
        matches!(self, Self::Refused { status, .. } if statuses.contains(status))
    }

    /// Returns true if a retry would fail in the same way.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Refused { .. } | Self::Impossible(_))
    }

    /// Returns how long to wait before looking for a comment that may have arrived, and posting it
    /// again if it is missing. None for any other failure, and once there have been too many
    /// `retries`.
    pub fn wait_to_resend(&self, retries: usize) -> Option<Duration> {
        let Self::MayHaveArrived { asked_wait, .. } = self else { return None };
        wait(*asked_wait, retries)
    }
}

impl fmt::Display for ForgeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused { message, .. }
            | Self::MayHaveArrived { message, .. }
            | Self::Unavailable(message)
            | Self::Impossible(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for ForgeError {}

/// What a failed response means for a retry.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum ResponseFault {
    /// Nothing was done. This holds the wait that the forge asks for, if any.
    RateLimit(Option<Duration>),
    /// The request may or may not have been carried out. This holds the wait that the forge asks
    /// for, if any.
    Outage(Option<Duration>),
    /// The forge refused with this HTTP status, and a retry would not help.
    Refusal(u16),
}

impl ResponseFault {
    /// Classifies a failed response by its status, its headers and the error `message` in its body.
    /// `now` is for turning a time in a header into a wait.
    pub fn classify(
        status: StatusCode,
        headers: &HeaderMap,
        message: &str,
        now: SystemTime,
    ) -> Self {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let until = |time: SystemTime| time.duration_since(now).unwrap_or_default();
        let retry_after = header("retry-after").and_then(|value| match value.parse() {
            Ok(seconds) => Some(Duration::from_secs(seconds)),
            Err(_) => httpdate::parse_http_date(value).ok().map(until),
        });
        if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT {
            return Self::Outage(retry_after);
        }

        // When the quota is used up, these headers say when it is renewed.
        let reset = ["x-ratelimit", "ratelimit"].into_iter().find_map(|prefix| {
            header(&format!("{prefix}-remaining")).filter(|remaining| *remaining == "0")?;
            let seconds = header(&format!("{prefix}-reset"))?.parse().ok()?;
            SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds)).map(until)
        });
        // GitHub marks its secondary rate limits only in the message.
        let message = message.to_lowercase();
        let is_secondary =
            ["rate limit", "too quickly"].iter().any(|words| message.contains(words));
        let asked = retry_after.or(reset).or(is_secondary.then_some(SECONDARY_LIMIT_WAIT));
        match status.as_u16() {
            429 => Self::RateLimit(asked),
            403 if asked.is_some() => Self::RateLimit(asked),
            422 if is_secondary => Self::RateLimit(asked),
            status => Self::Refusal(status),
        }
    }
}

/// Returns the wait before the next try: the one that the forge `asked` for, or else our backoff.
/// None if it is time to give up, because of too many `retries` or too long a wait.
pub(super) fn wait(asked: Option<Duration>, retries: usize) -> Option<Duration> {
    let usual = *BACKOFF.get(retries)?;
    Some(asked.unwrap_or(usual)).filter(|wait| *wait <= LONGEST_WAIT)
}

/// Extracts the message and its details from an error response's body. If there is none, it returns
/// the name of the HTTP status.
pub(super) fn message_in(status: StatusCode, body: &[u8]) -> String {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let details = body["errors"].as_array().into_iter().flatten();
    let worded = |part: &Value| match part.get("message").unwrap_or(part) {
        Value::Null => None,
        Value::String(text) => Some(text.trim_end_matches('.').to_owned()),
        other => Some(other.to_string()),
    };
    let parts = [&body["message"], &body["error"]].into_iter().chain(details);
    let message = Vec::from_iter(parts.filter_map(worded)).join(": ");
    if message.is_empty() {
        return status.canonical_reason().unwrap_or_default().to_owned();
    }
    shorten(&message, LONGEST_MESSAGE).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forge_is_tried_again_as_it_asks() {
        use ResponseFault::{Outage, RateLimit, Refusal};
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1000);
        let after = |seconds| Some(Duration::from_secs(seconds));
        let used_up = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1030")];
        let not_used_up = [("x-ratelimit-remaining", "9"), ("x-ratelimit-reset", "1030")];
        let on_gitlab = [("ratelimit-remaining", "0"), ("ratelimit-reset", "1007")];
        for (status, headers, message, expected) in [
            (502, &[][..], "Bad Gateway", Outage(None)),
            (503, &[("retry-after", "3")], "", Outage(after(3))),
            (503, &[("retry-after", "Thu, 01 Jan 1970 00:17:00 GMT")], "", Outage(after(20))),
            (429, &[], "", RateLimit(None)),
            (429, &on_gitlab, "", RateLimit(after(7))),
            (403, &used_up, "API rate limit exceeded", RateLimit(after(30))),
            (403, &not_used_up, "You have exceeded a secondary rate limit", RateLimit(after(60))),
            (403, &[("retry-after", "5")], "secondary rate limit", RateLimit(after(5))),
            (422, &[], "Validation Failed: was submitted too quickly", RateLimit(after(60))),
            (403, &not_used_up, "Resource not accessible by integration", Refusal(403)),
            (404, &used_up, "Not Found", Refusal(404)),
        ] {
            let pairs =
                headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
            let status = StatusCode::from_u16(status).unwrap();
            let setback =
                ResponseFault::classify(status, &HeaderMap::from_iter(pairs), message, now);
            assert_eq!(setback, expected, "{status} {message}");
        }
    }

    #[test]
    fn retries_end() {
        assert_eq!(wait(None, 0), Some(BACKOFF[0]));
        assert_eq!(wait(Some(Duration::ZERO), BACKOFF.len()), None);
        assert_eq!(wait(Some(Duration::from_secs(3600)), 0), None);
    }

    #[test]
    fn an_errors_details_are_kept() {
        for (body, expected) in [
            (r#"{"message": "Failed.", "errors": ["Bad line"]}"#, "Failed: Bad line"),
            (r#"{"message": "Failed", "errors": [{"message": "No path"}]}"#, "Failed: No path"),
            (r#"{"errors": [{"field": "body"}]}"#, r#"{"field":"body"}"#),
            (r#"{"message": {"note": ["is empty"]}}"#, r#"{"note":["is empty"]}"#),
            (r#"{"error": "insufficient_scope"}"#, "insufficient_scope"),
            ("<html>", "Bad Request"),
        ] {
            assert_eq!(message_in(StatusCode::BAD_REQUEST, body.as_bytes()), expected);
        }
    }
}

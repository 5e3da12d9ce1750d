//! Sends requests to login services that answer in JSON, and reads the tokens in their replies.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use http::request::Builder;
use reqsign_core::time::Timestamp;
use serde_json::Value;

use super::auth_failure;
use super::exchange::exchange;
use crate::failure::{Failure, FailureKind};
use crate::text;

/// An access token from a login service.
pub struct Token {
    pub text: String,
    /// `None` if the service didn't say when the token expires.
    pub expires: Option<SystemTime>,
}

impl Token {
    /// Reads the token from a login service's reply. Fails if the reply holds none.
    pub fn from_reply(reply: &Value) -> Result<Self, Failure> {
        let text = reply["access_token"].as_str().or(reply["accessToken"].as_str());
        let text = text.filter(|text| !text.is_empty());
        let text = text.ok_or_else(|| auth_failure("Its reply holds no token."))?;
        Ok(Self { text: text.to_owned(), expires: expiry(reply) })
    }
}

/// Sends `request` with `body` to a login service, and returns the JSON of a successful reply.
///
/// An error status becomes a failure that quotes the service's reason. Its kind is `Unavailable`
/// for a 429 or a server error, and `Auth` otherwise.
pub async fn request_json(request: Builder, body: String) -> Result<Value, Failure> {
    let invalid = |error| auth_failure(format!("Its settings make no valid request: {error}."));
    let response = exchange(request.body(Bytes::from(body)).map_err(invalid)?).await?;
    let status = response.status();
    let reply = parse_json(response.body());
    if status.is_success() {
        return Ok(reply);
    }

    let reason_paths = ["/error_description", "/message", "/error/message", "/error"];
    let reason = reason_paths.into_iter().find_map(|path| reply.pointer(path)?.as_str());
    let reason = reason.and_then(|text| text.lines().next()).unwrap_or("It gave no reason.");
    let is_transient = status.is_server_error() || status.as_u16() == 429;
    let kind = if is_transient { FailureKind::Unavailable } else { FailureKind::Auth };
    Err(Failure::new(kind, format!("It answered {status}: {reason}")))
}

/// Appends `fix`, a sentence on what the user can do, to an `Auth` failure. Other failures are left
/// alone, since they may pass by themselves.
pub fn with_fix(mut failure: Failure, fix: &str) -> Failure {
    if failure.kind == FailureKind::Auth {
        failure.message = format!("{}. {fix}", failure.message.trim_end_matches('.'));
    }
    failure
}

/// Returns when the token in `reply` expires, or `None` if the reply doesn't say. Services differ
/// in which field they send, and in whether it is a number or a string.
fn expiry(reply: &Value) -> Option<SystemTime> {
    let seconds = |name| {
        let value: &Value = &reply[name];
        value.as_u64().or_else(|| value.as_str()?.parse().ok()).map(Duration::from_secs)
    };
    if let Some(life) = seconds("expires_in") {
        return SystemTime::now().checked_add(life);
    }
    if let Some(since_epoch) = seconds("expires_on") {
        return UNIX_EPOCH.checked_add(since_epoch);
    }
    let time: Timestamp = reply["expireTime"].as_str()?.parse().ok()?;
    Some(time.as_system_time())
}

/// Parses `bytes` as JSON. Returns null if they are not JSON.
pub fn parse_json(bytes: &[u8]) -> Value {
    serde_json::from_str(&text::decode(bytes)).unwrap_or_default()
}

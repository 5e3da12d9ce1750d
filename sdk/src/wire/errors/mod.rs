//! Turns a provider's error, in any of the usual shapes, into a [`Failure`] of the right kind.
//!
//! An error's code decides its kind before the HTTP status does. The `error_codes` option adds a
//! vendor's own codes, as in `{"1113": "quota", "http_403": "too-long"}`.
//!
//! This module only classifies. Whether to retry is decided by its callers and by the host.
//!
//! ```
//! use brainstorm_sdk::{FailureKind, Value, wire::errors};
//!
//! let body = r#"{"error": {"message": "Out of credit", "type": "insufficient_quota"}}"#;
//! let failure = errors::classify(Some(429), body, &Value::Null);
//! assert_eq!((failure.kind, &*failure.message), (FailureKind::Quota, "Out of credit"));
//! ```

pub(super) mod oversize;
#[cfg(test)]
mod tests;
mod wait;

use FailureKind::{
    Auth, BadReply, BadRequest, Other, Quota, RateLimit, Refused, TooLong, Unavailable,
    UnknownModel,
};

use super::{count, items, text};
use crate::http::Response;
use crate::{Failure, FailureKind, Value};

const EXCERPT_CHARS: usize = 600;

/// Error codes that say more than the status that they come with. Each list is separated by spaces.
const DECISIVE_CODES: &[(FailureKind, &str)] = &[
    (
        Quota,
        "insufficient_quota credit_balance_exhausted organization_spend_limit_exceeded \
         project_spend_limit_exceeded organization_usage_limit_exceeded billing_error \
         billing_hard_limit_reached enforced_spend_limit_reached exceeded_current_quota_error \
         Arrearage",
    ),
    (Auth, "invalid_api_key authentication_error API_KEY_INVALID"),
    (UnknownModel, "model_not_found model_decommissioned invalid_model DeploymentNotFound"),
    (TooLong, "context_length_exceeded request_too_large exceed_context_size_error"),
    (
        Refused,
        "content_filter content_policy_violation data_inspection_failed bio_policy \
         misalignment_policy_violation",
    ),
];

/// Error codes that decide only where there is no status, as for an error inside a stream.
const STATUS_CODES: &[(FailureKind, &str)] = &[
    (RateLimit, "rate_limit_error rate_limit_exceeded slow_down RESOURCE_EXHAUSTED"),
    (
        Unavailable,
        "overloaded_error engine_overloaded_error api_error timeout_error server_error \
         server_is_overloaded internal_server_error UNAVAILABLE INTERNAL",
    ),
    (Auth, "permission_error"),
    (BadRequest, "invalid_request_error"),
];

/// Many causes share the status 400 and have no code, so only their wording tells them apart.
const BAD_REQUEST_WORDS: &[(FailureKind, &[&str])] = &[
    (Quota, &["credit balance", "spend limit", "usage limits"]),
    (Auth, &["api key not valid", "incorrect api key", "invalid api key", "valid api key"]),
    (
        TooLong,
        &[
            "context length",
            "context window",
            "context limit",
            "context size",
            "prompt is too long",
            "maximum prompt length",
            "input token count",
        ],
    ),
    (UnknownModel, &["model not exist", "not a valid model", "unknown model", "model not found"]),
];

/// Phrases with which a chat template refuses the messages. Local servers report that as a server
/// error, though the request is at fault.
const TEMPLATE_WORDS: &[&str] = &["must alternate", "system role", "only user and assistant roles"];

/// Returns a 2xx response unchanged. Reads any other response's body, and returns it as a failure
/// with the retry advice of its headers.
pub fn check_status(response: Response, options: &Value) -> Result<Response, Failure> {
    let status = response.status();
    if (200..300).contains(&status) {
        return Ok(response);
    }

    let wait = response.retry_after_ms();
    let forbids_retry = response.header("x-should-retry").is_some_and(|value| value == "false");
    // The status is worth reporting even if the body is lost.
    let mut failure = classify(Some(status), &response.text().unwrap_or_default(), options);

    // A gateway may ask for a wait with every 429, though no wait makes a request smaller.
    if failure.kind != TooLong {
        failure.retry_after_ms = wait.or(failure.retry_after_ms);
    }
    if status == 402 && wait.is_some() {
        // A 402 with a wait means that the credit is only held by requests in flight.
        failure.kind = RateLimit;
    }
    Err(if forbids_retry { failure.never_retry() } else { failure })
}

/// Fails if a reply or stream event holds an error object, although its HTTP status was good.
pub fn check_reply(reply: &Value, options: &Value) -> Result<(), Failure> {
    match find_error(reply) {
        Some(error) => Err(from_error(None, error, options)),
        None => Ok(()),
    }
}

/// Converts an error body, in JSON or plain text, to a failure. `status` is `None` if the error did
/// not come with an HTTP status.
pub fn classify(status: Option<u16>, body: &str, options: &Value) -> Failure {
    let reply = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
    from_error(status, find_error(&reply).unwrap_or(&reply), options)
}

/// Returns the `BadReply` failure for a body that is not in the expected format, quoting its start.
pub fn unreadable(body: &str) -> Failure {
    let message = match excerpt(body) {
        words if words.is_empty() => "The provider's reply was empty.".to_owned(),
        words => format!("The provider's reply holds no answer in the expected format: {words}"),
    };
    Failure::new(BadReply, message)
}

/// Returns the `Unavailable` failure for a reply that the provider itself broke off for `reason`.
pub fn interrupted(reason: &str) -> Failure {
    Failure::new(Unavailable, format!("The provider broke off the answer: {}", excerpt(reason)))
}

/// Shortens a provider's text to one line of at most 600 characters and an ellipsis. If the text is
/// an HTML page, its markup is removed first.
pub fn excerpt(body: &str) -> String {
    let page = body.trim_start().starts_with('<').then(|| page_text(body));
    let words = page.as_deref().unwrap_or(body).split_whitespace();

    // Put a space before each word but the first. This is lazy, since the body may be huge.
    let mut chars = words.flat_map(|word| [" ", word]).skip(1).flat_map(str::chars);
    let mut line: String = chars.by_ref().take(EXCERPT_CHARS).collect();
    if chars.next().is_some() {
        line.push('…');
    }
    line
}

/// Returns the text between the tags of an HTML page, without its scripts and styles.
fn page_text(html: &str) -> String {
    let mut visible = String::new();
    for piece in html.split('<') {
        let Some((tag, text)) = piece.split_once('>') else { continue };
        if !tag.starts_with("script") && !tag.starts_with("style") {
            visible.push_str(text);
            visible.push(' ');
        }
    }
    visible
}

/// Finds the error in a reply, wherever its vendor puts it. Returns `None` if there is no error.
fn find_error(reply: &Value) -> Option<&Value> {
    // Google wraps its reply in an array.
    let reply = items(reply).first()?;

    for holder in [reply, &reply["choices"][0], &reply["x_groq"], &reply["response"]] {
        if is_real_error(&holder["error"]) {
            return Some(&holder["error"]);
        }
    }
    let minimax_status = &reply["base_resp"];
    if count(&minimax_status["status_code"]).is_some_and(|code| code != 0) {
        return Some(minimax_status);
    }
    (reply["type"] == "error" || reply["object"] == "error").then_some(reply)
}

/// Returns true if the value of an `error` field says something. Some servers put an empty string
/// or object there in good replies.
fn is_real_error(error: &Value) -> bool {
    match error {
        Value::String(message) => !message.is_empty(),
        Value::Object(fields) => fields.values().any(|field| !field.is_null() && field != ""),
        _ => false,
    }
}

/// Converts a provider's error object or string to a failure, with its kind, message and any delay
/// that it asks for. If `status` is `None`, an error `code` from 400 to 599 serves as the status.
fn from_error(status: Option<u16>, error: &Value, options: &Value) -> Failure {
    let embedded_status = count(&error["code"]).filter(|code| (400..600).contains(code));
    let status = status.or(embedded_status.map(|code| code as u16));
    let mut message = error_message(error);
    if message.is_empty() {
        message = "The provider reported an error, and gave no reason.".to_owned();
    }
    let kind = failure_kind(status, &error_codes(error), &message, &options["error_codes"]);

    let mut failure = Failure { status, ..Failure::new(kind, message) };
    if matches!(kind, RateLimit | Unavailable) {
        let stated = error["retry_after"].as_f64().map(|seconds| (seconds * 1000.0) as u64);
        failure.retry_after_ms = stated.or_else(|| wait::milliseconds(&failure.message));
    }
    if kind == RateLimit { with_google_details(failure, error) } else { failure }
}

/// Returns an excerpt of the error's message, or of the whole error if it has no message field.
fn error_message(error: &Value) -> String {
    let fields = [&error["message"], &error["status_msg"], &error["detail"], &error["msg"]];
    let field = fields.into_iter().find(|field| !field.is_null()).unwrap_or(error);
    let mut message = match field.as_str() {
        Some(text) => excerpt(text),
        None => excerpt(&field.to_string()),
    };

    // Add the name of the field at fault, and what a router heard from the provider behind it.
    for detail in [text(&error["param"]), text(&error["metadata"]["raw"])] {
        if !message.contains(detail) {
            message = format!("{message} ({})", excerpt(detail));
        }
    }
    message
}

/// Collects as text every value of the error that may be a code, the most specific first.
fn error_codes(error: &Value) -> Vec<String> {
    let mut fields = Vec::new();
    for detail in items(&error["details"]) {
        fields.extend([&detail["error_code"], &detail["reason"]]);
    }
    fields.extend([&error["code"], &error["status_code"], &error["type"], &error["status"]]);

    let as_code = |field: &Value| match field {
        Value::String(code) => Some(code.clone()),
        Value::Number(code) => Some(code.to_string()),
        _ => None,
    };
    fields.into_iter().filter_map(as_code).collect()
}

/// Decides an error's kind: first by its codes and status, and then by the wording of its message
/// where that says more. `vendor_codes` is the `error_codes` option.
fn failure_kind(
    status: Option<u16>,
    codes: &[String],
    message: &str,
    vendor_codes: &Value,
) -> FailureKind {
    let message = message.to_ascii_lowercase();
    let configured = |key: &str| FailureKind::from_name(text(&vendor_codes[key]));
    let kind = (codes.iter().find_map(|code| configured(code)))
        .or_else(|| kind_in_table(DECISIVE_CODES, codes))
        .or_else(|| configured(&format!("http_{}", status?)))
        .or_else(|| status.map(|status| kind_of_status(status, &message)))
        .or_else(|| kind_in_table(STATUS_CODES, codes))
        .unwrap_or(Other);
    refine_by_wording(kind, &message)
}

/// Returns the kind of the first row of `table` that lists one of `codes`.
fn kind_in_table(table: &[(FailureKind, &str)], codes: &[String]) -> Option<FailureKind> {
    for (kind, listed) in table {
        if listed.split(' ').any(|known| codes.iter().any(|code| code == known)) {
            return Some(*kind);
        }
    }
    None
}

/// Returns a more exact kind than `kind` if the lowercase `message` shows one, or else `kind`.
///
/// `kind` is `Other` if a CLI or a stream passed on only the error's words, so every rule applies
/// to that.
fn refine_by_wording(kind: FailureKind, message: &str) -> FailureKind {
    let has_any = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    if matches!(kind, Unavailable | Other) && has_any(TEMPLATE_WORDS) {
        return BadRequest;
    }
    if matches!(kind, RateLimit | Other)
        && let Some(permanent) = oversize::permanent_kind(message)
    {
        return permanent;
    }
    if matches!(kind, BadRequest | Other)
        && let Some((worded, _)) = BAD_REQUEST_WORDS.iter().find(|(_, phrases)| has_any(phrases))
    {
        return *worded;
    }
    kind
}

/// Returns the kind that an HTTP error status usually means. The lowercase `message` tells a 404
/// for an unknown model from one for a wrong path.
fn kind_of_status(status: u16, message: &str) -> FailureKind {
    match status {
        401 | 403 => Auth,
        402 => Quota,
        404 if message.contains("model") && !message.contains("/models") => UnknownModel,
        413 => TooLong,
        429 => RateLimit,
        501 | 505 => BadRequest,
        408 | 409 | 498 | 500.. => Unavailable,
        _ => BadRequest,
    }
}

/// Refines a rate-limit failure with the `details` of Google's error, since all of Google's 429s
/// have the same code.
///
/// The details give the delay. A limit of zero becomes a `Quota` failure, and a daily limit is
/// retried only once.
fn with_google_details(mut failure: Failure, error: &Value) -> Failure {
    let details = items(&error["details"]);
    let delay_ms = details.iter().find_map(|detail| {
        let seconds = crate::parse_or_null(text(&detail["retryDelay"]).strip_suffix('s')?);
        Some((seconds.as_f64()? * 1000.0) as u64)
    });
    failure.retry_after_ms = delay_ms.or(failure.retry_after_ms);

    let violations = || details.iter().flat_map(|detail| items(&detail["violations"]));
    let mut stated_limits = text(&error["message"]).split("limit: ").skip(1);
    let is_zero = |rest: &str| rest.split([',', ' ', '\n']).next() == Some("0");
    if stated_limits.any(is_zero) || violations().any(|violation| violation["quotaValue"] == "0") {
        Failure { kind: Quota, retry_after_ms: None, ..failure }
    } else if violations().any(|violation| text(&violation["quotaId"]).contains("PerDay")) {
        failure.retry_once()
    } else {
        failure
    }
}

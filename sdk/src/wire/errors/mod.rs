//! Turns a provider's error, in any of the usual shapes, into a [`Failure`] of the right kind.
//!
//! Codes decide before statuses. The `error_codes` option adds a vendor's own, as in
//! `{"1113": "quota", "http_403": "too-long"}`.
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

/// Codes that say more than the status that they come with.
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

/// Codes that stand in for a status, for errors inside a stream.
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

/// A chat template's refusal of the messages. Local servers report it as a fault of their own.
const TEMPLATE_WORDS: &[&str] = &["must alternate", "system role", "only user and assistant roles"];

/// Passes a 2xx response on, and reads any other as a failure.
pub fn check_status(response: Response, options: &Value) -> Result<Response, Failure> {
    let status = response.status();
    if (200..300).contains(&status) {
        return Ok(response);
    }
    let wait = response.retry_after_ms();
    let is_final = response.header("x-should-retry").is_some_and(|value| value == "false");
    // The status is worth reporting even if the body is lost.
    let mut failure = classify(Some(status), &response.text().unwrap_or_default(), options);
    // A gateway may ask for a wait with every 429, though no wait makes a request smaller.
    if failure.kind != TooLong {
        failure.retry_after_ms = wait.or(failure.retry_after_ms);
    }
    if status == 402 && wait.is_some() {
        // Credit that is only held by requests in flight.
        failure.kind = RateLimit;
    }
    Err(if is_final { failure.never_retry() } else { failure })
}

/// Fails if a reply or event that came under a good status holds an error.
pub fn check_reply(reply: &Value, options: &Value) -> Result<(), Failure> {
    find_error(reply).map_or(Ok(()), |error| Err(from_error(None, error, options)))
}

/// The failure that an error body stands for.
pub fn classify(status: Option<u16>, body: &str, options: &Value) -> Failure {
    let reply = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
    from_error(status, find_error(&reply).unwrap_or(&reply), options)
}

/// The failure for a body that is no reply in the expected format.
pub fn unreadable(body: &str) -> Failure {
    let message = match excerpt(body) {
        words if words.is_empty() => "The provider's reply was empty.".to_owned(),
        words => format!("The provider's reply holds no answer in the expected format: {words}"),
    };
    Failure::new(BadReply, message)
}

/// The failure for a reply that the provider itself broke off, giving this reason.
pub fn interrupted(reason: &str) -> Failure {
    Failure::new(Unavailable, format!("The provider broke off the answer: {}", excerpt(reason)))
}

/// The start of a provider's text on one line, without the markup of an HTML page.
pub fn excerpt(body: &str) -> String {
    let page = body.trim_start().starts_with('<').then(|| page_text(body));
    let mut words = page.as_deref().unwrap_or(body).split_whitespace();
    let mut chars =
        words.next().into_iter().chain(words.flat_map(|word| [" ", word])).flat_map(str::chars);
    let mut line: String = chars.by_ref().take(EXCERPT_CHARS).collect();
    line.extend(chars.next().map(|_| '…'));
    line
}

fn page_text(html: &str) -> String {
    let tags = html.split('<').filter_map(|piece| piece.split_once('>'));
    let shown = tags.filter(|(tag, _)| !tag.starts_with("script") && !tag.starts_with("style"));
    shown.flat_map(|(_, text)| [text, " "]).collect()
}

fn find_error(reply: &Value) -> Option<&Value> {
    let reply = items(reply).first()?;
    let is_error = |error: &&Value| match error {
        Value::String(words) => !words.is_empty(),
        Value::Object(fields) => fields.values().any(|field| !field.is_null() && field != ""),
        _ => false,
    };
    let holders = [reply, &reply["choices"][0], &reply["x_groq"], &reply["response"]];
    let minimax = &reply["base_resp"];
    (holders.into_iter().map(|holder| &holder["error"]).find(is_error))
        .or_else(|| count(&minimax["status_code"]).is_some_and(|code| code != 0).then_some(minimax))
        .or_else(|| (reply["type"] == "error" || reply["object"] == "error").then_some(reply))
}

fn from_error(status: Option<u16>, error: &Value, options: &Value) -> Failure {
    let embedded = count(&error["code"]).filter(|code| (400..600).contains(code));
    let status = status.or(embedded.map(|code| code as u16));
    let mut message = words(error);
    if message.is_empty() {
        message = "The provider reported an error, and gave no reason.".to_owned();
    }
    let kind = kind(status, &codes(error), &message, &options["error_codes"]);
    let stated = error["retry_after"].as_f64().map(|seconds| (seconds * 1000.0) as u64);
    let retry_after_ms = stated
        .or_else(|| wait::milliseconds(&message))
        .filter(|_| matches!(kind, RateLimit | Unavailable));
    let failure = Failure { status, retry_after_ms, ..Failure::new(kind, message) };
    if kind == RateLimit { with_google_details(failure, error) } else { failure }
}

fn words(error: &Value) -> String {
    let fields = [&error["message"], &error["status_msg"], &error["detail"], &error["msg"]];
    let message = fields.into_iter().find(|field| !field.is_null()).unwrap_or(error);
    let mut words = message.as_str().map_or_else(|| excerpt(&message.to_string()), excerpt);
    // The field at fault, and what a router heard from the provider behind it.
    for detail in [&error["param"], &error["metadata"]["raw"]].map(text) {
        if !words.contains(detail) {
            words = format!("{words} ({})", excerpt(detail));
        }
    }
    words
}

fn codes(error: &Value) -> Vec<String> {
    let details = items(&error["details"]).iter();
    let details = details.flat_map(|detail| [&detail["error_code"], &detail["reason"]]);
    let fields = details.chain(["code", "status_code", "type", "status"].map(|key| &error[key]));
    let spell = |code: &Value| code.as_str().map_or_else(|| code.to_string(), str::to_owned);
    fields.filter(|code| code.is_string() || code.is_number()).map(spell).collect()
}

fn kind(status: Option<u16>, codes: &[String], message: &str, configured: &Value) -> FailureKind {
    let configured = |key: &str| FailureKind::from_name(text(&configured[key]));
    let listed = |table: &[(FailureKind, &str)]| {
        let has = |list: &str| list.split(' ').any(|known| codes.iter().any(|code| code == known));
        table.iter().find(|(_, list)| has(list)).map(|(kind, _)| *kind)
    };
    let message = message.to_ascii_lowercase();
    let kind = (codes.iter().find_map(|code| configured(code)))
        .or_else(|| listed(DECISIVE_CODES))
        .or_else(|| configured(&format!("http_{}", status?)))
        .or_else(|| status.map(|status| kind_of_status(status, &message)))
        .or_else(|| listed(STATUS_CODES))
        .unwrap_or(Other);
    if matches!(kind, Unavailable | Other) && TEMPLATE_WORDS.iter().any(|it| message.contains(it)) {
        return BadRequest;
    }
    // The error has no kind yet if a CLI or a stream passed on its words alone.
    if matches!(kind, RateLimit | Other)
        && let Some(lasting) = oversize::kind(&message)
    {
        return lasting;
    }
    if kind != BadRequest && kind != Other {
        return kind;
    }
    let mut worded = BAD_REQUEST_WORDS.iter();
    worded
        .find(|(_, list)| list.iter().any(|words| message.contains(words)))
        .map_or(kind, |row| row.0)
}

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

/// Every 429 from Google has the same code. Its details tell a pause from an exhausted quota.
fn with_google_details(mut failure: Failure, error: &Value) -> Failure {
    let details = || items(&error["details"]).iter();
    let violations = || details().flat_map(|detail| items(&detail["violations"]));
    let delay = details().find_map(|detail| {
        let seconds = crate::parse_or_null(text(&detail["retryDelay"]).strip_suffix('s')?);
        Some((seconds.as_f64()? * 1000.0) as u64)
    });
    failure.retry_after_ms = delay.or(failure.retry_after_ms);
    let mut limits = text(&error["message"]).split("limit: ").skip(1);
    let is_zero = |rest: &str| rest.split([',', ' ', '\n']).next() == Some("0");
    if limits.any(is_zero) || violations().any(|violation| violation["quotaValue"] == "0") {
        Failure { kind: Quota, retry_after_ms: None, ..failure }
    } else if violations().any(|violation| text(&violation["quotaId"]).contains("PerDay")) {
        failure.retry_once()
    } else {
        failure
    }
}

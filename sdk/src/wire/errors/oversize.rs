//! Tells a request that exceeds a plan's token rate all by itself from one that came too soon.
//!
//! Providers report both as a rate limit. Waiting cures only the second.

use crate::{Failure, FailureKind, Message, Request, Role, Value};

/// The ratio for estimating a prompt's tokens. Code has fewer bytes per token than this, so the
/// estimate is low, and a doubtful case stays a rate limit that is retried.
const BYTES_PER_TOKEN: usize = 4;

/// The token counts in a rate-limit message such as "Limit 30000, Used 28000, Requested 4000".
#[derive(Clone, Copy)]
pub struct RateCounts {
    pub limit: u64,
    pub requested: u64,
}

impl RateCounts {
    /// Reads the counts from `message`. Returns `None` unless it states both.
    pub fn stated_in(message: &str) -> Option<Self> {
        let message = message.to_ascii_lowercase();
        let limit = number_after(&message, "limit")?;
        let requested = number_after(&message, "requested")?;
        Some(Self { limit, requested })
    }
}

/// Returns the kind to report if a rate-limit message shows that no wait will let the request
/// through. Returns `None` if waiting may help.
pub(super) fn permanent_kind(message: &str) -> Option<FailureKind> {
    match RateCounts::stated_in(message) {
        // A plan that allows nothing refuses a smaller request too.
        Some(RateCounts { limit: 0, .. }) => Some(FailureKind::Quota),
        Some(RateCounts { limit, requested }) => {
            (requested > limit).then_some(FailureKind::TooLong)
        }
        None => {
            let is_too_large = message.to_ascii_lowercase().contains("request too large");
            is_too_large.then_some(FailureKind::TooLong)
        }
    }
}

/// Turns a `RateLimit` failure into `TooLong` if the prompt alone exceeds the tokens per minute
/// that its message states. Returns any other failure unchanged.
///
/// Anthropic and Google state the limit but not the request's size, so the size is estimated.
pub fn too_long_if_over_rate(failure: Failure, request: &Request, options: &Value) -> Failure {
    if failure.kind != FailureKind::RateLimit {
        return failure;
    }
    let message = failure.message.to_ascii_lowercase();
    let (limit, bytes) = match (anthropic_limit(&message), google_limit(&message)) {
        // Anthropic doesn't count what it reads from its cache.
        (Some(limit), _) => (limit, uncached_bytes(request, options)),
        (_, Some(limit)) => (limit, prompt_bytes(request)),
        _ => return failure,
    };
    if (bytes / BYTES_PER_TOKEN) as u64 <= limit {
        return failure;
    }
    Failure { status: failure.status, ..Failure::new(FailureKind::TooLong, failure.message) }
}

/// Returns the size of the text that no earlier turn can have cached: the last answer and all that
/// follows it. That is the whole prompt in a first turn, or if caching is off.
fn uncached_bytes(request: &Request, options: &Value) -> usize {
    let last_answer = request.messages.iter().rposition(|message| message.role == Role::Assistant);
    match last_answer {
        Some(start) if options["prompt_cache"] != false => text_bytes(&request.messages[start..]),
        _ => prompt_bytes(request),
    }
}

fn prompt_bytes(request: &Request) -> usize {
    request.system.len() + text_bytes(&request.messages)
}

fn text_bytes(messages: &[Message]) -> usize {
    messages.iter().map(|message| message.text.len()).sum()
}

/// Reads the limit from a message in Anthropic's wording: "30,000 input tokens per minute".
fn anthropic_limit(message: &str) -> Option<u64> {
    let (before, _) = message.split_once(" input tokens per min")?;
    leading_number(before.rsplit(' ').next()?)
}

/// Reads the limit from a message in Google's wording: "input_token_count, limit: 30000".
fn google_limit(message: &str) -> Option<u64> {
    number_after(message, "input_token_count, limit")
}

/// Returns the number after the first occurrence of `label` that is followed by one.
fn number_after(message: &str, label: &str) -> Option<u64> {
    let mut after_labels = message.split(label).skip(1);
    after_labels.find_map(|rest| leading_number(rest.trim_start_matches([' ', ':', '=', '~'])))
}

/// Parses the number at the start of `text`. Commas may group its digits.
fn leading_number(text: &str) -> Option<u64> {
    let end = text.find(|c: char| !c.is_ascii_digit() && c != ',').unwrap_or(text.len());
    text[..end].replace(',', "").parse().ok()
}

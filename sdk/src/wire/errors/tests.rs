//! Tests that each vendor's errors get the right kind, message and delay.

use super::*;
use crate::json;

/// Classifies an error body. A status of 200 stands for an error inside a stream, which has none.
fn failure(status: u16, body: &Value) -> Failure {
    classify((status != 200).then_some(status), &body.to_string(), &Value::Null)
}

#[test]
fn each_vendors_error_gets_its_kind_and_keeps_its_words() {
    let error = |fields: Value| {
        let mut error = fields;
        error["message"] = "why".into();
        json!({"error": error})
    };
    let spend_limit = json!({"error_code": "enforced_spend_limit_reached"});
    for (status, body, kind) in [
        (429, error(json!({"type": "insufficient_quota"})), Quota),
        (429, error(json!({"type": "tokens", "code": "rate_limit_exceeded"})), RateLimit),
        (429, error(json!({"type": "rate_limit_error", "details": spend_limit})), Quota),
        (429, error(json!({"type": "exceeded_current_quota_error"})), Quota),
        (529, error(json!({"type": "overloaded_error"})), Unavailable),
        (400, error(json!({"code": "context_length_exceeded"})), TooLong),
        (400, error(json!({"code": "content_filter"})), Refused),
        (400, json!([error(json!({"details": [{"reason": "API_KEY_INVALID"}]}))]), Auth),
        (404, error(json!({"code": "model_not_found"})), UnknownModel),
        (404, json!({"detail": "why"}), BadRequest),
        (402, json!({"message": "why"}), Quota),
        (200, json!({"error": "why"}), Other),
        (200, error(json!({"code": 502})), Unavailable),
        (200, error(json!({"type": "overloaded_error"})), Unavailable),
        (200, json!({"type": "error", "code": "server_error", "message": "why"}), Unavailable),
        (200, json!({"object": "error", "code": 400, "message": "why"}), BadRequest),
        (200, json!({"choices": [error(json!({"code": "429"}))]}), RateLimit),
        (200, json!({"x_groq": {"error": "why"}}), Other),
        (200, json!({"base_resp": {"status_code": 1008, "status_msg": "why"}}), Other),
    ] {
        let failure = failure(status, &body);
        assert_eq!((failure.kind, &*failure.message), (kind, "why"), "{status} {body}");
    }
}

#[test]
fn the_wording_of_bad_requests_does_not_decide_for_a_429() {
    for (status, message, kind) in [
        (400, "prompt is too long: 250000 tokens > 200000 maximum", TooLong),
        (400, "Your credit balance is too low", Quota),
        (429, "You exceeded your current quota, please check your plan", RateLimit),
    ] {
        assert_eq!(failure(status, &json!({"error": {"message": message}})).kind, kind);
    }
}

#[test]
fn a_request_over_the_whole_rate_is_too_long_and_one_that_came_too_soon_is_not() {
    let too_large = "Request too large for gpt-4o in organization org-1 on tokens per min (TPM)";
    let reached = "Rate limit reached for gpt-4o in organization org-1 on tokens per min (TPM)";
    for (status, start, counts, kind) in [
        (429, too_large, "Limit 30000, Requested 45000", TooLong),
        (413, too_large, "Limit 6000, Requested 7591, please reduce your message size", TooLong),
        (200, too_large, "Limit 30000, Requested 45000", TooLong),
        (429, too_large, "the plan allows less", TooLong),
        (429, reached, "Limit 6000, Used 0, Requested ~7591", TooLong),
        (429, reached, "Limit: 30,000, Used: 100, Requested: 45,000", TooLong),
        (429, reached, "Limit 30000, Used 28000, Requested 4000", RateLimit),
        (429, reached, "Limit 30000, Used 1, Requested 30000", RateLimit),
        (200, reached, "Limit 30000, Used 28000, Requested 4000", RateLimit),
        (429, "Rate limit reached on requests per min", "Limit 3, Used 3, Requested 1", RateLimit),
        (429, too_large, "Limit 0, Requested 45000", Quota),
    ] {
        let message = format!("{start}: {counts}. Please try again in 2s.");
        let error = json!({"message": message, "type": "tokens", "code": "rate_limit_exceeded"});
        let failure = failure(status, &json!({"error": error}));
        let wait = (kind == RateLimit).then_some(2000);
        assert_eq!((failure.kind, failure.retry_after_ms), (kind, wait), "{status} {message}");
    }
}

#[test]
fn a_vendors_own_codes_come_first() {
    let codes =
        json!({"insufficient_quota": "rate-limit", "1008": "quota", "http_403": "too-long"});
    let options = json!({"error_codes": codes});
    for (status, body, kind) in [
        (Some(429), r#"{"error":{"code":"insufficient_quota"}}"#, RateLimit),
        (None, r#"{"base_resp":{"status_code":1008}}"#, Quota),
        (Some(403), "", TooLong),
    ] {
        assert_eq!(classify(status, body, &options).kind, kind);
    }
}

#[test]
fn googles_details_tell_a_pause_from_an_exhausted_quota() {
    let exhausted = |message: &str, quota: &str| {
        let details = json!([{"violations": [{"quotaId": quota}]}, {"retryDelay": "1.5s"}]);
        failure(429, &json!({"error": {"message": message, "details": details}}))
    };
    let minute = exhausted("limit: 10", "RequestsPerMinute");
    assert_eq!((minute.kind, minute.retry_after_ms, &*minute.extra), (RateLimit, Some(1500), ""));
    assert_eq!(exhausted("limit: 50", "RequestsPerDay").extra, r#"{"retry":"once"}"#);
    assert_eq!(exhausted("limit: 0, model: pro", "RequestsPerMinute").kind, Quota);
}

#[test]
fn a_wait_that_is_asked_for_in_words_is_read() {
    for (message, wait) in [
        (
            "Limit 6000 per 1m, used 5990. Please try again in 3.1s. See https://a.test/1s",
            Some(3100),
        ),
        ("Please try again in 2m59.5s.", Some(179_500)),
        ("Try again in 250ms", Some(250)),
        ("Please retry after 6 seconds.", Some(6000)),
        ("Wait for 1 minute and 5 seconds", Some(65_000)),
        ("请求过多，请 3 秒后重试", Some(3000)),
        ("You may send 20 requests in 60 seconds. Try again later.", None),
        ("Retry 2 of 3 failed", None),
    ] {
        assert_eq!(failure(429, &json!({"error": message})).retry_after_ms, wait, "{message}");
    }
}

#[test]
fn placeholders_for_no_error_are_not_errors() {
    for error in [json!(null), json!(""), json!({}), json!(false), json!({"message": null})] {
        let reply = json!({"error": error, "base_resp": {"status_code": 0}});
        assert!(check_reply(&reply, &Value::Null).is_ok(), "{reply}");
    }
}

#[test]
fn an_excerpt_is_one_short_line_without_markup() {
    let page = "<html><style>p {}</style><body><h1>502</h1>\n<p>Bad gateway</p></body></html>";
    assert_eq!(excerpt(page), "502 Bad gateway");
    assert_eq!(excerpt(&"é".repeat(5000)), "é".repeat(EXCERPT_CHARS) + "…");
}

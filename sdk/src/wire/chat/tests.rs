//! Tests of single Chat Completions turns: the body that is sent, the retries, and how replies are
//! read.

use crate::testing::{Host, Reply};
use crate::{
    Answer, Attachment, Failure, FailureKind, Finish, Message, Request, Role, Usage, Value, json,
};

fn complete(request: &Request, options: Value) -> Result<Answer, Failure> {
    super::complete(request, &options)
}

/// Returns a stream of one chunk, with this content and finish reason.
fn reply_ending_with(content: Value, finish: &str) -> Reply {
    Reply::events([json!({"choices": [{"delta": {"content": content}, "finish_reason": finish}]})])
}

fn yes_reply() -> Reply {
    reply_ending_with(json!("Yes."), "stop")
}

/// Returns a 400 reply with this error message.
fn rejection(message: &str) -> Reply {
    Reply::json(400, &json!({"error": {"message": message}}))
}

/// Returns a 429 reply with this error message.
fn rate_refusal(message: &str) -> Reply {
    Reply::json(429, &json!({"error": {"message": message}}))
}

/// Returns the `max_tokens` of each request that was sent.
fn limits_sent(host: &Host) -> Vec<Option<u64>> {
    host.sent().iter().map(|sent| sent.json()["max_tokens"].as_u64()).collect()
}

/// Completes `request` against a new host, and returns the body that was sent.
fn body_for(request: &Request, options: Value) -> Value {
    let host = Host::new().reply(yes_reply());
    complete(request, options).unwrap();
    host.sent()[0].json()
}

/// Returns a request with this effort, a temperature, and a limit of 500 tokens for the answer.
fn tuned_request(model: &str, effort: &str) -> Request {
    Request {
        effort: Some(effort.to_owned()),
        temperature: Some(0.2),
        max_output_tokens: Some(500),
        ..Request::new(model, "Well?")
    }
}

#[test]
fn a_plain_model_gets_a_temperature_and_a_reasoning_model_gets_room() {
    let common = |mut fields: Value| {
        fields["stream"] = true.into();
        fields["stream_options"] = json!({"include_usage": true});
        fields["messages"] = json!([{"role": "user", "content": "Well?"}]);
        fields
    };
    let plain = json!({"model": "gpt-4o", "max_tokens": 500, "temperature": 0.2});
    assert_eq!(body_for(&tuned_request("gpt-4o", "low"), Value::Null), common(plain));
    let reasoning =
        json!({"model": "o3", "max_completion_tokens": 8692, "reasoning_effort": "low"});
    assert_eq!(body_for(&tuned_request("o3", "low"), Value::Null), common(reasoning));
}

#[test]
fn effort_takes_the_vendors_levels_and_fields() {
    let off = json!({"thinking": {"type": "disabled"}});
    let options = json!({"effort_levels": ["low", "high"], "effort_fields": {"none": off}});
    for (effort, sent) in [("minimal", "low"), ("medium", "high"), ("max", "high")] {
        assert_eq!(
            body_for(&tuned_request("glm-5", effort), options.clone())["reasoning_effort"],
            sent
        );
    }
    let body = body_for(&tuned_request("glm-5", "none"), options);
    assert_eq!((&body["thinking"], body.get("reasoning_effort")), (&off["thinking"], None));
    let body = body_for(&tuned_request("glm-5", "low"), json!({"effort_levels": []}));
    assert_eq!(body.get("reasoning_effort"), None);
}

#[test]
fn extra_body_adds_replaces_and_removes_fields() {
    let extra = json!({"seed": 7, "max_tokens": 9, "stream_options": null});
    let body = body_for(&Request::new("m", "Well?"), json!({"extra_body": extra}));
    assert_eq!((&body["seed"], &body["max_tokens"]), (&json!(7), &json!(9)));
    assert_eq!(body.get("stream_options"), None);
}

#[test]
fn only_listed_models_ask_for_caching() {
    let asks = |model, cache: bool| {
        let options = json!({"cache_control_for": ["anthropic/"], "prompt_cache": cache});
        body_for(&Request::new(model, "Well?"), options).get("cache_control").is_some()
    };
    assert!(asks("anthropic/claude", true));
    assert!(!asks("anthropic/claude", false) && !asks("openai/gpt", true));
}

#[test]
fn a_schema_keeps_its_key_order_and_is_strict_only_if_closed() {
    let closed = r#"{"type":"object","properties":{"z":{},"a":{}},"required":["z","a"],"additionalProperties":false}"#;
    let mut request = Request { answer_schema: Some(closed.into()), ..Request::new("m", "JSON?") };
    let host = Host::new().reply(yes_reply());
    complete(&request, Value::Null).unwrap();
    assert!(String::from_utf8_lossy(&host.sent()[0].body).contains(closed));
    assert_eq!(host.sent()[0].json()["response_format"]["json_schema"]["strict"], true);

    request.answer_schema = Some(format!(r#"{{"items":{}}}"#, closed.replace(r#""z","#, "")));
    assert_eq!(body_for(&request, Value::Null)["response_format"]["json_schema"]["strict"], false);
    let body = body_for(&request, json!({"json_mode": "object"}));
    assert_eq!(body["response_format"], json!({"type": "json_object"}));
}

#[test]
fn attachments_go_as_data_urls() {
    let mut request = Request::new("m", "What is this?");
    for (name, media_type) in [("a.png", "image/png"), ("b.pdf", "application/pdf")] {
        let file = Attachment { name: name.into(), media_type: media_type.into(), data: vec![1] };
        request.messages[0].attachments.push(file);
    }
    let pdf = json!({"filename": "b.pdf", "file_data": "data:application/pdf;base64,AQ=="});
    let parts = json!([
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AQ=="}},
        {"type": "file", "file": pdf},
        {"type": "text", "text": "What is this?"},
    ]);
    assert_eq!(body_for(&request, Value::Null)["messages"][0]["content"], parts);
}

#[test]
fn rejected_fields_go_one_by_one_and_stay_gone() {
    let host = Host::new()
        .reply(rejection("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'."))
        .reply(rejection("'temperature' does not support 0.2 with this model."))
        .reply(yes_reply())
        .reply(yes_reply());
    let request = tuned_request("my-deployment", "low");
    let answer = complete(&request, Value::Null).unwrap();
    assert!(answer.extra.contains("takes no temperature"));
    complete(&request, Value::Null).unwrap();
    let sent = host.sent();
    assert_eq!(sent[2].json()["max_completion_tokens"], 500);
    assert_eq!((sent[2].json().get("temperature"), sent[2].json().get("max_tokens")), (None, None));
    assert_eq!(sent[3].body, sent[2].body);
}

#[test]
fn a_rejection_that_no_change_cures_is_tried_once_more_and_not_remembered() {
    let both = || rejection("max_tokens and max_completion_tokens are not allowed");
    let host = Host::new().reply(both()).reply(both()).reply(yes_reply());
    let request = Request::new("m", "Well?");
    assert_eq!(complete(&request, Value::Null).unwrap_err().kind, FailureKind::BadRequest);
    complete(&request, Value::Null).unwrap();
    assert_eq!(host.sent()[2].body, host.sent()[0].body);
}

#[test]
fn a_rejection_that_names_no_field_is_not_retried() {
    let host = Host::new().reply(rejection("The upstream said no."));
    assert!(complete(&tuned_request("m", "low"), Value::Null).is_err());
    assert_eq!(host.sent().len(), 1);
}

#[test]
fn a_limit_above_the_models_own_is_left_out_unless_a_budget_needs_it() {
    let too_high = || rejection("Invalid max_tokens value, the valid range is [1, 8192]");
    let request = Request::new("deepseek-flash", "Well?");
    for (options, limit) in [(json!({}), Value::Null), (json!({"output_cap": 9000}), json!(8192))] {
        let host = Host::new().reply(too_high()).reply(yes_reply());
        complete(&request, options).unwrap();
        assert_eq!(host.sent()[1].json()["max_tokens"], limit);
    }
}

#[test]
fn a_limit_that_does_not_fit_beside_one_prompt_changes_for_that_prompt_only() {
    let rate = "Request too large on tokens per minute (TPM): Limit 8000, Requested 20600";
    let window = "The maximum context length is 8192. You asked for 120 and 20480 in the output.";
    for (status, message, second_limit) in [(413, rate, Some(7880)), (400, window, None)] {
        let too_long = Reply::json(status, &json!({"error": {"message": message}}));
        let host = Host::new().reply(too_long).reply(yes_reply()).reply(yes_reply());
        for _ in 0..2 {
            complete(&Request::new("gpt-oss-120b", "Well?"), Value::Null).unwrap();
        }
        assert_eq!(limits_sent(&host), [Some(20480), second_limit, Some(20480)]);
    }
}

#[test]
fn a_request_over_the_plans_rate_is_sent_again_only_if_its_output_limit_may_be_at_fault() {
    use FailureKind::{RateLimit, TooLong};
    let openai = "Request too large on tokens per min (TPM): Limit 30000, Requested 45000.";
    let barely = "Request too large on tokens per min (TPM): Limit 30000, Requested 31000.";
    let groq = "Request too large on tokens per minute (TPM): Limit 6000, Requested 45000.";
    let passing = "Rate limit reached on tokens per min: Limit 30000, Used 28000, Requested 4096.";
    let anthropic = "This request would exceed the rate limit for your organization of 20,000 \
        input tokens per minute. Please reduce the prompt length or the maximum tokens requested.";
    let on_output = anthropic.replace("input", "output");
    let google = "Quota exceeded for metric: free_tier_input_token_count, limit: 20000, model: m";
    for (status, message, prompt_bytes, kind, requests) in [
        (429, openai, 160_000, TooLong, 1),
        (413, groq, 160_000, TooLong, 1),
        (429, barely, 100_000, TooLong, 2),
        (429, passing, 160_000, RateLimit, 1),
        (429, anthropic, 160_000, TooLong, 1),
        (429, anthropic, 40_000, RateLimit, 1),
        (429, &on_output, 160_000, RateLimit, 1),
        (429, google, 160_000, TooLong, 1),
        (429, google, 40_000, RateLimit, 1),
    ] {
        let body = json!({"error": {"message": message}});
        let refusal = || Reply::json(status, &body).header("retry-after", "2");
        let host = Host::new().reply(refusal()).reply(refusal());
        let request = Request::new("gpt-4o", &"x".repeat(prompt_bytes));
        let failure = complete(&request, Value::Null).unwrap_err();
        let got = (failure.kind, failure.retry_after_ms.is_some(), host.sent().len());
        assert_eq!(got, (kind, kind == RateLimit, requests), "{prompt_bytes} bytes: {message}");
    }
}

#[test]
fn the_retry_asks_for_exactly_the_room_that_the_rate_leaves_if_that_is_useful() {
    for (requested, room) in
        [(7096, Some(3000)), (9096, Some(1000)), (9097, None), (10_096, None), (45_000, None)]
    {
        for options in [json!({}), json!({"output_cap": 9000})] {
            let message = format!("Request too large: Limit 6000, Requested {requested}");
            let host = Host::new().reply(rate_refusal(&message)).reply(yes_reply());
            let failure = complete(&Request::new("m", "Well?"), options.clone()).err();
            let expected = match room {
                Some(_) => (vec![Some(4096), room], None),
                None => (vec![Some(4096)], Some(FailureKind::TooLong)),
            };
            let got = (limits_sent(&host), failure.map(|failure| failure.kind));
            assert_eq!(got, expected, "{message} with {options}");
        }
    }
}

#[test]
fn a_failed_retry_is_a_rate_limit_only_if_waiting_would_let_it_through() {
    use FailureKind::{RateLimit, TooLong};
    let reached = |counts| rate_refusal(&format!("Rate limit reached on tokens per min: {counts}"));
    for (case, second_reply, kind) in [
        ("still too large", reached("Limit 6000, Used 500, Requested 6001"), TooLong),
        ("fits after a wait", reached("Limit 6000, Used 500, Requested 6000"), RateLimit),
        ("all room spent on reasoning", reply_ending_with(json!(""), "length"), TooLong),
    ] {
        let too_large = rate_refusal("Request too large: Limit 6000, Requested 7096");
        let host = Host::new().reply(too_large).reply(second_reply);
        let failure = complete(&Request::new("m", "Well?"), Value::Null).unwrap_err();
        assert_eq!((failure.kind, host.sent().len()), (kind, 2), "{case}");
    }
}

#[test]
fn earlier_turns_are_not_weighed_where_a_cache_may_exempt_them_from_the_rate() {
    use FailureKind::{RateLimit, TooLong};
    let anthropic = "This request would exceed the rate limit of 20,000 input tokens per minute.";
    let google = "Quota exceeded for metric: free_tier_input_token_count, limit: 20000, model: m";
    for (message, caches, turn_bytes, kind) in [
        (anthropic, true, [160_000, 100, 100], RateLimit),
        (anthropic, true, [100, 100, 160_000], TooLong),
        (anthropic, true, [100, 50_000, 50_000], TooLong),
        (anthropic, false, [160_000, 100, 100], TooLong),
        (google, true, [160_000, 100, 100], TooLong),
    ] {
        let turns = [Role::User, Role::Assistant, Role::User].into_iter().zip(turn_bytes);
        let messages = turns
            .map(|(role, bytes)| Message { role, text: "x".repeat(bytes), attachments: vec![] })
            .collect();
        let request = Request { messages, ..Request::new("m", "") };
        let _host = Host::new().reply(rate_refusal(message));
        let failure = complete(&request, json!({"prompt_cache": caches})).unwrap_err();
        assert_eq!(failure.kind, kind, "{turn_bytes:?}, caches: {caches}, {message}");
    }
}

#[test]
fn a_model_without_a_system_role_gets_the_text_in_its_first_message() {
    let host = Host::new().reply(rejection("System role not supported")).reply(yes_reply());
    let request = Request { system: "Be brief.".into(), ..Request::new("gemma", "Well?") };
    complete(&request, Value::Null).unwrap();
    let messages = json!([{"role": "user", "content": "Be brief.\n\nWell?"}]);
    assert_eq!(host.sent()[1].json()["messages"], messages);
}

#[test]
fn where_reasoning_comes_apart_a_tag_inside_the_answer_stays() {
    let text = "R1 ends with\n</think>\nand then answers.";
    let message = json!({"reasoning_content": "hm", "content": text});
    let _host = Host::new().reply(Reply::json(200, &json!({"choices": [{"message": message}]})));
    assert_eq!(complete(&Request::new("m", "Well?"), Value::Null).unwrap().text, text);
}

#[test]
fn a_budget_that_caps_the_room_buys_no_second_try() {
    let host = Host::new().reply(reply_ending_with(json!(""), "length"));
    let failure = complete(&Request::new("o3", "Well?"), json!({"output_cap": 700})).unwrap_err();
    assert_eq!(host.sent()[0].json()["max_completion_tokens"], 700);
    assert!(failure.message.contains("700") && failure.message.contains("max_cost_usd"));
}

#[test]
fn only_a_guess_at_where_reasoning_began_gets_a_note() {
    for (text, is_noted) in
        [("hm</think>Yes.", true), ("<think>hm</think>Yes.", false), ("\n</think>Yes.", false)]
    {
        let _host = Host::new().reply(reply_ending_with(json!(text), "stop"));
        let answer = complete(&Request::new("m", "Well?"), Value::Null).unwrap();
        assert_eq!((&*answer.text, answer.extra.contains("removed")), ("Yes.", is_noted), "{text}");
    }
}

#[test]
fn usage_is_read_however_the_vendor_counts() {
    let usage = |cached_input, reasoning, cost_usd| {
        vec![Usage { cached_input, reasoning, cost_usd, ..Usage::new(100, 30) }]
    };
    for (fields, spent) in [
        (json!({"completion_tokens": "30", "prompt_cache_hit_tokens": 64.0}), usage(64, 0, None)),
        (json!({"completion_tokens": 10, "total_tokens": 130}), usage(0, 20, None)),
        (json!({"total_tokens": 130, "cost": 0.5}), usage(0, 0, Some(0.5))),
        (json!({"completion_tokens": 30, "cost": 0.5, "is_byok": true}), usage(0, 0, None)),
        (json!({"completion_tokens": null}), vec![]),
    ] {
        let mut usage = fields;
        usage["prompt_tokens"] = 100.into();
        let host = Host::new().reply(yes_reply().event("", json!({"choices": [], "usage": usage})));
        complete(&Request::new("m", "Well?"), Value::Null).unwrap();
        assert_eq!(host.spent(), spent, "{usage}");
    }
}

#[test]
fn finish_reasons_tell_whole_from_cut_from_broken() {
    let parts = json!([{"type": "thinking", "thinking": [{"text": "hm"}]}, {"text": "Yes."}]);
    for (reason, outcome) in [
        ("eos", Ok(Finish::Complete)),
        ("model_length", Ok(Finish::Length)),
        ("sensitive", Ok(Finish::Filtered)),
        ("insufficient_system_resource", Err(FailureKind::Unavailable)),
        ("", Err(FailureKind::Network)),
    ] {
        let host = Host::new().reply(reply_ending_with(parts.clone(), reason).event("", "[DONE]"));
        let answer = complete(&Request::new("m", "Well?"), Value::Null);
        assert_eq!(answer.map(|answer| answer.finish).map_err(|failure| failure.kind), outcome);
        assert_eq!(host.progress(), (4, 2));
    }
}

#[test]
fn a_connection_lost_after_the_finish_reason_still_gives_the_answer() {
    let _host =
        Host::new().reply(yes_reply().then_fail(Failure::new(FailureKind::Network, "reset")));
    assert_eq!(complete(&Request::new("m", "Well?"), Value::Null).unwrap().text, "Yes.");
}

#[test]
fn a_broken_event_fails_the_answer_that_it_would_leave_a_hole_in() {
    let stop = json!({"choices": [{"delta": {"content": "approve"}, "finish_reason": "stop"}]});
    let _host = Host::new().reply(Reply::events([r#"{"choices":[{"del"#]).event("", stop));
    let failure = complete(&Request::new("m", "Well?"), Value::Null).unwrap_err();
    assert_eq!(failure.kind, FailureKind::BadReply);
}

#[test]
fn model_lists_come_wrapped_or_bare() {
    for list in [json!({"data": [{"id": "a"}, {}]}), json!([{"id": "a"}])] {
        let _host = Host::new().reply(Reply::json(200, &list));
        assert_eq!(super::list_models(&Value::Null).unwrap(), ["a"]);
    }
}

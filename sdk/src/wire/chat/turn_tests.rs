//! Tests of what a conversation's later turns send: the earlier answers' memos, and the cache key.

use super::complete;
use crate::testing::{Host, Reply, next_try, next_turn};
use crate::{Failure, FailureKind, Request, Value, json};

/// Returns a streamed answer whose reasoning comes in two pieces under `field`.
fn reply_with_reasoning(field: &str) -> Reply {
    Reply::events([
        json!({"choices": [{"delta": {field: "Five "}}]}),
        json!({"choices": [{"delta": {field: "numbers."}}]}),
        json!({"choices": [{"delta": {"content": "Three."}, "finish_reason": "stop"}]}),
    ])
}

fn with_options(model: &str, options: &Value) -> Request {
    Request { options: options.to_string(), ..Request::new(model, "Well?") }
}

/// Completes `first`, and returns the request for the turn after it.
fn second_turn(first: &Request) -> Request {
    next_turn(first, &complete(first, &first.options()).unwrap(), "And?")
}

#[test]
fn reasoning_goes_back_under_its_own_name_to_a_model_that_needs_it() {
    for (model, options, field, goes_back) in [
        ("kimi-k3", json!({}), "reasoning_content", true),
        ("moonshotai/Kimi-K3.1-pro", json!({}), "reasoning", true),
        ("kimi-k3", json!({"keep_reasoning": false}), "reasoning_content", false),
        ("kimi-k2.5", json!({}), "reasoning_content", false),
        ("deepseek-flash", json!({}), "reasoning_content", false),
        ("glm-5.3", json!({"keep_reasoning": true}), "reasoning_content", true),
    ] {
        let host =
            Host::new().reply(reply_with_reasoning(field)).reply(reply_with_reasoning(field));
        let second = second_turn(&with_options(model, &options));
        complete(&second, &second.options()).unwrap();
        let mut expected = json!({"role": "assistant", "content": "Three."});
        if goes_back {
            expected[field] = "Five numbers.".into();
        }
        assert_eq!(host.sent()[1].json()["messages"][1], expected, "{model} {options}");
    }
}

#[test]
fn a_turn_that_is_rejected_with_its_memos_is_sent_without_them_and_says_so() {
    for complaint in ["Unknown field", "This exceeds the context window"] {
        let rejection = Reply::json(400, &json!({"error": {"message": complaint}}));
        let host = Host::new()
            .reply(reply_with_reasoning("reasoning"))
            .reply(rejection)
            .reply(reply_with_reasoning("reasoning"));
        let second = second_turn(&Request::new("kimi-k3", "Well?"));
        let answer = complete(&second, &second.options()).unwrap();
        assert!(answer.extra.contains("didn't take its earlier reasoning back"));

        let mut with_memo = host.sent()[1].json();
        let memo = with_memo["messages"][1].as_object_mut().unwrap().remove("reasoning");
        assert_eq!(memo, Some("Five numbers.".into()));
        assert_eq!(host.sent()[2].json(), with_memo);
    }
}

#[test]
fn memos_are_lost_only_if_nothing_else_helps() {
    let limit = "max_tokens is too large for the context window";
    let field = "Unknown field: prompt_cache_key";
    // Each request is given as whether it had the memo, and whether it had a token limit.
    for (complaints, expected) in [
        (vec![limit], vec![(true, true), (true, false)]),
        (vec![limit, "Over the context window"], vec![(true, true), (true, false), (false, true)]),
        (vec![field, field], vec![(true, true), (false, true), (true, true)]),
        (vec!["Bad signature", field], vec![(true, true), (false, true), (false, true)]),
    ] {
        let mut host = Host::new().reply(reply_with_reasoning("reasoning"));
        for complaint in &complaints {
            host = host.reply(Reply::json(400, &json!({"error": {"message": complaint}})));
        }
        let host = host.reply(reply_with_reasoning("reasoning"));
        let options = json!({"conversation": "c1", "prompt_cache_key": true});
        let second = second_turn(&with_options("kimi-k3", &options));
        crate::http::REQUESTS_MADE.set(0);
        let answer = complete(&second, &second.options()).unwrap();

        let held = |body: Value| {
            let has_limit = body["max_tokens"].is_u64() || body["max_completion_tokens"].is_u64();
            (body["messages"][1]["reasoning"].is_string(), has_limit)
        };
        let sent: Vec<_> = host.sent()[1..].iter().map(|sent| held(sent.json())).collect();
        assert_eq!(sent, expected, "{complaints:?}");
        let (kept_memo, _) = expected[expected.len() - 1];
        assert_eq!(answer.extra.contains("earlier reasoning"), !kept_memo, "{complaints:?}");
    }
}

#[test]
fn under_a_cap_a_request_that_may_be_billed_is_sent_again_only_in_a_new_call() {
    let overflow = Reply::events([json!({"error": {"message": "Over the context window"}})]);
    let host = Host::new().reply(reply_with_reasoning("reasoning")).reply(overflow);
    let host =
        host.reply(reply_with_reasoning("reasoning")).reply(reply_with_reasoning("reasoning"));
    let second = second_turn(&with_options("kimi-k3", &json!({"output_cap": 5000})));
    let failure = complete(&second, &second.options()).unwrap_err();
    assert_eq!(failure.kind, FailureKind::TooLong);
    assert_eq!(host.sent().len(), 2);

    let again = next_try(&second, &failure);
    let answer = complete(&again, &again.options()).unwrap();
    assert!(answer.extra.contains("didn't take its earlier reasoning back"));
    assert_eq!(host.sent()[2].json()["messages"][1]["reasoning"], Value::Null);

    let third = next_turn(&again, &answer, "So?");
    complete(&third, &third.options()).unwrap();
    assert_eq!(host.sent()[3].json()["messages"][3]["reasoning"], "Five numbers.");
}

#[test]
fn memos_that_leave_the_answer_too_little_of_a_token_rate_are_given_up() {
    let message = "Request too large on tokens per min (TPM): Limit 30000, Requested 47480.";
    let over_rate = Reply::json(429, &json!({"error": {"message": message}}));
    let only_reasoning =
        json!({"choices": [{"delta": {"reasoning": "Hm."}, "finish_reason": "length"}]});
    let host = Host::new().reply(reply_with_reasoning("reasoning")).reply(over_rate);
    let host = host.reply(Reply::events([only_reasoning])).reply(reply_with_reasoning("reasoning"));
    let second = second_turn(&with_options("kimi-k3", &json!({"reasoning": true})));
    let failure = complete(&second, &second.options()).unwrap_err();
    assert!(failure.message.contains("leaves 3000 output tokens"), "{failure:?}");

    let again = next_try(&second, &failure);
    complete(&again, &again.options()).unwrap();
    assert_eq!(host.sent()[3].json()["messages"][1]["reasoning"], Value::Null);
}

#[test]
fn a_reply_that_the_host_stopped_is_not_asked_for_again() {
    let message = "The reply passed the limit of 64 MiB on the wire, and was stopped.";
    let stopped = Failure::new(FailureKind::TooLong, message);
    let host = Host::new().reply(reply_with_reasoning("reasoning")).fail_send(stopped);
    let second = second_turn(&Request::new("kimi-k3", "Well?"));
    let failure = complete(&second, &second.options()).unwrap_err();
    assert_eq!((&*failure.message, &*failure.extra), (message, ""));
    assert_eq!(host.sent().len(), 2);
}

#[test]
fn the_cache_key_goes_only_where_it_is_known_to_be_taken() {
    for (base_url, setting, is_sent) in [
        ("https://api.openai.com/v1", None, true),
        ("https://api.x.ai/v1", None, true),
        ("https://api.openai.com/v1", Some(false), false),
        ("https://gateway.example/v1", None, false),
        ("https://gateway.example/v1", Some(true), true),
    ] {
        let host = Host::new().reply(reply_with_reasoning("reasoning"));
        let request = Request { base_url: Some(base_url.into()), ..Request::new("m", "Well?") };
        complete(&request, &json!({"conversation": "c1", "prompt_cache_key": setting})).unwrap();
        let key = &host.sent()[0].json()["prompt_cache_key"];
        assert_eq!(key.as_str(), is_sent.then_some("c1"), "{base_url} {setting:?}");
    }
}

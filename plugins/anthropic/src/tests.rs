//! Tests of the Anthropic adapter, against the SDK's double of the host.

use brainstorm_sdk::testing::{Host, Reply, next_turn};
use brainstorm_sdk::{Attachment, FailureKind, Message, Request, Role, Usage, Value, json};

use crate::Anthropic;

/// Returns a whole message that answers "Yes." and has this stop reason.
fn reply_ending_with(stop_reason: &str) -> Reply {
    let content = json!([{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "Yes."}]);
    Reply::json(200, &json!({"type": "message", "content": content, "stop_reason": stop_reason}))
}

/// Returns a 400 reply with this error message.
fn rejection(message: &str) -> Reply {
    Reply::json(400, &json!({"error": {"type": "invalid_request_error", "message": message}}))
}

/// Returns a request to a reasoning model, with an effort and a closed answer schema.
fn tuned_request() -> Request {
    let schema = r#"{"type":"object","additionalProperties":false}"#;
    Request {
        effort: Some("minimal".into()),
        answer_schema: Some(schema.into()),
        ..Request::new("claude-opus-5-5", "Well?")
    }
}

#[test]
fn the_base_url_decides_the_path_the_version_and_the_temperature() {
    for (base_url, path, version, temperature) in [
        ("https://api.anthropic.com", "/v1/messages", "2026-10-21", Value::Null),
        ("https://api.anthropic.com/v1", "/messages", "2026-10-21", Value::Null),
        ("https://other.example/anthropic", "/v1/messages", "2023-06-01", json!(0.5)),
    ] {
        let host = Host::new().reply(reply_ending_with("end_turn"));
        let request = Request {
            base_url: Some(base_url.into()),
            temperature: Some(0.5),
            ..Request::new("plain", "Well?")
        };
        host.complete::<Anthropic>(&request).unwrap();
        let sent = &host.sent()[0];
        assert_eq!((&*sent.path, sent.header("anthropic-version")), (path, Some(version)));
        assert_eq!(sent.json()["temperature"], temperature);
    }
}

#[test]
fn breakpoints_sit_on_the_first_message_and_the_last() {
    let mut request = tuned_request();
    request.system = "Be brief.".into();
    let pdf = Attachment { name: "a".into(), media_type: "application/pdf".into(), data: vec![1] };
    request.messages[0].attachments.push(pdf);
    request
        .messages
        .extend([Message::new(Role::Assistant, "No."), Message::new(Role::User, "Now?")]);
    let host =
        Host::new().reply(reply_ending_with("end_turn")).reply(reply_ending_with("end_turn"));
    assert_eq!(host.complete::<Anthropic>(&request).unwrap().text, "Yes.");

    let breakpoint = json!({"type": "ephemeral"});
    let source = json!({"type": "base64", "media_type": "application/pdf", "data": "AQ=="});
    let schema = json!({"type": "object", "additionalProperties": false});
    let body = json!({
        "model": "claude-opus-5-5", "stream": true, "max_tokens": 12288, "system": "Be brief.",
        "output_config": {"effort": "low", "format": {"type": "json_schema", "schema": schema}},
        "messages": [
            {"role": "user", "content": [
                {"type": "document", "source": source},
                {"type": "text", "text": "Well?", "cache_control": breakpoint},
            ]},
            {"role": "assistant", "content": [{"type": "text", "text": "No."}]},
            {"role": "user", "content": [{"type": "text", "text": "Now?", "cache_control": breakpoint}]},
        ],
    });
    assert_eq!(host.sent()[0].json(), body);

    request.options = r#"{"prompt_cache":false}"#.into();
    host.complete::<Anthropic>(&request).unwrap();
    assert!(!host.sent()[1].json().to_string().contains("cache_control"));
}

#[test]
fn only_the_rejected_part_of_output_config_goes() {
    for (message, kept) in [
        ("This model does not support the effort parameter.", &["format"][..]),
        ("output_config.effort: Input should be 'high'", &["effort", "format"]),
        ("output_config.format.schema: 'minimum' is not supported", &["effort"]),
        ("output_config: Extra inputs are not permitted", &[]),
    ] {
        let host = Host::new().reply(rejection(message)).reply(reply_ending_with("end_turn"));
        host.complete::<Anthropic>(&tuned_request()).unwrap();
        let body = host.sent()[1].json();
        let keys = body["output_config"].as_object().into_iter().flat_map(|config| config.keys());
        assert_eq!(keys.collect::<Vec<_>>(), kept, "{message}");
    }
}

#[test]
fn a_limit_that_is_too_high_becomes_the_stated_maximum() {
    let too_high = "max_tokens: 12288 > 8192, which is the maximum allowed for claude-20250929";
    let host = Host::new().reply(rejection(too_high)).reply(reply_ending_with("end_turn"));
    host.complete::<Anthropic>(&tuned_request()).unwrap();
    assert_eq!(host.sent()[1].json()["max_tokens"], 8192);
}

#[test]
fn a_limit_that_is_too_high_for_no_stated_maximum_is_lowered_once() {
    let too_high = || rejection("max_tokens is too large");
    let host = Host::new().reply(too_high()).reply(too_high());
    host.complete::<Anthropic>(&Request::new("plain", "Well?")).unwrap_err();
    let limits: Vec<_> = host.sent().iter().map(|sent| sent.json()["max_tokens"].take()).collect();
    assert_eq!(limits, [4096, 2048]);
}

#[test]
fn input_includes_both_cache_counts_and_a_refusal_names_its_category() {
    let usage = json!({
        "input_tokens": 5, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 20,
        "output_tokens": 1,
    });
    let stop = json!({"stop_reason": "refusal", "stop_details": {"category": "cyber"}});
    let host = Host::new().reply(Reply::events([
        json!({"type": "message_start", "message": {"usage": usage}}),
        json!({"type": "message_delta", "delta": stop, "usage": {"output_tokens": 7}}),
    ]));
    let failure = host.complete::<Anthropic>(&tuned_request()).unwrap_err();
    assert_eq!((failure.kind, failure.message.contains("cyber")), (FailureKind::Refused, true));
    assert_eq!(host.spent(), [Usage { cached_input: 100, cache_write: 20, ..Usage::new(125, 7) }]);
}

#[test]
fn text_that_failed_its_schema_is_discarded() {
    let host = Host::new().reply(reply_ending_with("schema_enforcement_failed"));
    let failure = host.complete::<Anthropic>(&tuned_request()).unwrap_err();
    assert!(failure.message.contains("schema_enforcement_failed"));
}

#[test]
fn models_are_listed() {
    let host = Host::new().reply(Reply::json(200, &json!({"data": [{"id": "claude"}]})));
    assert_eq!(host.list_models::<Anthropic>(None, &Value::Null).unwrap(), ["claude"]);
}

#[test]
fn a_model_that_must_be_asked_to_think_is_asked_unless_the_user_turned_that_off() {
    let vertex = "https://aiplatform.googleapis.com/v1/projects/p/locations/l/publishers/anthropic";
    for (model, effort, options, is_asked) in [
        ("claude-opus-4-8", None, "", true),
        ("claude-opus-4-7", Some("low"), "", true),
        ("claude-opus-4-8", Some("none"), "", false),
        ("claude-opus-4-8", None, r#"{"reasoning": false}"#, false),
        ("claude-opus-5-5", Some("high"), "", false),
    ] {
        for base_url in [None, Some(vertex.to_owned())] {
            let host = Host::new().reply(reply_ending_with("end_turn"));
            let effort = effort.map(String::from);
            let request =
                Request { base_url, effort, options: options.into(), ..Request::new(model, "?") };
            host.complete::<Anthropic>(&request).unwrap();
            let thinking = &host.sent()[0].json()["thinking"];
            assert_eq!(thinking["type"].as_str(), is_asked.then_some("adaptive"), "{request:?}");
        }
    }
}

#[test]
fn a_rejected_thinking_field_goes_alone() {
    let host =
        Host::new().reply(rejection("thinking: Extra inputs")).reply(reply_ending_with("end_turn"));
    let request = Request { effort: Some("high".into()), ..Request::new("claude-opus-4-8", "?") };
    let answer = host.complete::<Anthropic>(&request).unwrap();
    assert!(answer.extra.contains("rejected the thinking setting"));
    let retried = host.sent()[1].json();
    assert_eq!(retried["thinking"], Value::Null);
    assert_eq!(retried["output_config"]["effort"], "high");
}

#[test]
fn signed_thinking_blocks_go_back_whole_and_in_order() {
    let start = |block| json!({"type": "content_block_start", "content_block": block});
    let delta = |delta| json!({"type": "content_block_delta", "delta": delta});
    let stop = || json!({"type": "content_block_stop"});
    let redacted = json!({"type": "redacted_thinking", "data": "RRR"});
    let streamed = Reply::events([
        start(json!({"type": "thinking", "thinking": ""})),
        delta(json!({"type": "thinking_delta", "thinking": "h"})),
        delta(json!({"type": "thinking_delta", "thinking": "m"})),
        delta(json!({"type": "signature_delta", "signature": "SIG"})),
        stop(),
        start(redacted.clone()),
        stop(),
        start(json!({"type": "thinking", "thinking": "unsigned"})),
        stop(),
        start(json!({"type": "text", "text": "Yes."})),
        stop(),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}),
    ]);
    let signed = json!({"type": "thinking", "thinking": "hm", "signature": "SIG"});
    let content = json!([signed, redacted, {"type": "text", "text": "Yes."}]);
    let whole = json!({"type": "message", "content": content, "stop_reason": "end_turn"});
    for first_reply in [streamed, Reply::json(200, &whole)] {
        let host = Host::new().reply(first_reply).reply(reply_ending_with("end_turn"));
        let answer = host.complete::<Anthropic>(&tuned_request()).unwrap();
        host.complete::<Anthropic>(&next_turn(&tuned_request(), &answer, "And?")).unwrap();
        assert_eq!(host.sent()[1].json()["messages"][1]["content"], content);
    }
}

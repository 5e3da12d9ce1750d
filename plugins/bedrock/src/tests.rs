//! Tests of the Bedrock adapter, against the SDK's double of the host.

use brainstorm_sdk::testing::{Host, Reply, next_turn};
use brainstorm_sdk::{
    Answer, Attachment, Failure, FailureKind, Finish, Message, Request, Role, Usage, Value, json,
};

use crate::Bedrock;

const CLAUDE: &str = "us.anthropic.claude-opus-5-5-v1:0";

/// Encodes one frame of AWS's event stream, with these string headers.
fn frame(headers: &[(&str, &str)], payload: &str) -> Vec<u8> {
    // The first header is a timestamp, which the adapter must skip.
    let mut head = [&[1, b't', 8][..], &[0; 8]].concat();
    for (name, value) in headers {
        head.push(name.len() as u8);
        head.extend(name.as_bytes());
        head.push(7);
        head.extend((value.len() as u16).to_be_bytes());
        head.extend(value.as_bytes());
    }

    let mut bytes = Vec::new();
    bytes.extend(((16 + head.len() + payload.len()) as u32).to_be_bytes());
    bytes.extend((head.len() as u32).to_be_bytes());
    bytes.extend(crc32fast::hash(&bytes).to_be_bytes());
    bytes.extend([&head, payload.as_bytes()].concat());
    bytes.extend(crc32fast::hash(&bytes).to_be_bytes());
    bytes
}

fn event(payload: Value) -> Vec<u8> {
    frame(&[(":message-type", "event")], &payload.to_string())
}

/// Returns the bytes of a stream with reasoning, text and usage, which stops for `reason`.
fn stream(reason: &str) -> Vec<u8> {
    let usage = json!({
        "inputTokens": 5, "outputTokens": 7, "cacheReadInputTokens": 100, "cacheWriteInputTokens": 20,
    });
    let events = [
        json!({"role": "assistant", "p": "padding"}),
        json!({"delta": {"reasoningContent": {"text": "hm"}}}),
        json!({"delta": {"text": "Ja, "}}),
        json!({"delta": {"text": "思考."}}),
        json!({"stopReason": reason}),
        json!({"usage": usage}),
    ];
    events.map(event).concat()
}

/// Runs the adapter against a reply whose body is `bytes`.
fn answer(bytes: &[u8]) -> Result<Answer, Failure> {
    let host = Host::new().reply(Reply::bytes(200, bytes));
    host.complete::<Bedrock>(&Request::new(CLAUDE, "Well?"))
}

#[test]
fn a_conversation_goes_in_converses_form() {
    let schema = r#"{"type":"object","additionalProperties":false}"#;
    let mut request = Request::new(CLAUDE, "Well?");
    request.system = "Be brief.".into();
    request.effort = Some("minimal".into());
    request.answer_schema = Some(schema.into());
    request.options = r#"{"reasoning": true}"#.into();
    for (name, media_type) in [("my_plan.v2.pdf", "application/pdf"), ("a.png", "image/png")] {
        let file = Attachment { name: name.into(), media_type: media_type.into(), data: vec![1] };
        request.messages[0].attachments.push(file);
    }
    request
        .messages
        .extend([Message::new(Role::Assistant, "No."), Message::new(Role::User, "Now?")]);
    let host = Host::new().reply(Reply::bytes(200, &stream("end_turn")));
    let answer = host.complete::<Bedrock>(&request).unwrap();
    assert_eq!((&*answer.text, answer.served_model), ("Ja, 思考.", None));
    assert_eq!(host.spent(), [Usage { cached_input: 100, cache_write: 20, ..Usage::new(125, 7) }]);

    let structure = json!({"jsonSchema": {"name": "answer", "schema": schema}});
    let source = json!({"bytes": "AQ=="});
    let body = json!({
        "inferenceConfig": {"maxTokens": 12288},
        "outputConfig": {"effort": "low", "textFormat": {"type": "json_schema", "structure": structure}},
        "system": [{"text": "Be brief."}],
        "messages": [
            {"role": "user", "content": [
                {"document": {"format": "pdf", "name": "my plan v2 pdf (1)", "source": source}},
                {"image": {"format": "png", "source": source}},
                {"text": "Well?"},
            ]},
            {"role": "assistant", "content": [{"text": "No."}]},
            {"role": "user", "content": [{"text": "Now?"}, {"cachePoint": {"type": "default"}}]},
        ],
    });
    assert_eq!(host.sent()[0].json(), body);
    assert_eq!(host.sent()[0].path, "/model/us.anthropic.claude-opus-5-5-v1%3A0/converse-stream");
}

#[test]
fn a_model_without_a_system_role_gets_the_text_in_its_first_message() {
    let rejection = json!({"message": "This model doesn't support system messages. Try again."});
    let host = Host::new().reply(Reply::json(400, &rejection));
    let host = host.reply(Reply::bytes(200, &stream("end_turn")));
    let request = Request::new("arn:aws:bedrock:us-east-1:1:imported-model/abc", "Well?");
    host.complete::<Bedrock>(&Request { system: "Be brief.".into(), ..request }).unwrap();
    let body = host.sent()[1].json();
    assert_eq!(body["system"], Value::Null);
    assert_eq!(body["messages"][0]["content"], json!([{"text": "Be brief."}, {"text": "Well?"}]));
}

#[test]
fn only_a_stream_that_reached_its_stop_is_an_answer() {
    let whole = stream("end_turn");
    let stop = event(json!({"stopReason": "end_turn"}));
    let stopped = whole.windows(stop.len()).position(|bytes| bytes == stop).unwrap() + stop.len();
    for length in 0..whole.len() {
        let outcome =
            answer(&whole[..length]).map(|answer| answer.text).map_err(|failure| failure.kind);
        let expected =
            if length < stopped { Err(FailureKind::Network) } else { Ok("Ja, 思考.".into()) };
        assert_eq!(outcome, expected, "cut at {length}");
    }
}

#[test]
fn any_changed_byte_discards_the_answer() {
    for index in 0..stream("end_turn").len() {
        let mut bytes = stream("end_turn");
        bytes[index] ^= 0x10;
        assert_eq!(answer(&bytes).unwrap_err().kind, FailureKind::BadReply, "byte {index}");
    }
}

#[test]
fn a_stop_reason_says_whether_the_answer_is_whole() {
    for (reason, expected) in [
        ("max_tokens", Ok(Finish::Length)),
        ("guardrail_intervened", Ok(Finish::Filtered)),
        ("malformed_model_output", Err(FailureKind::Unavailable)),
    ] {
        let outcome = answer(&stream(reason)).map(|answer| answer.finish);
        assert_eq!(outcome.map_err(|failure| failure.kind), expected);
    }
}

#[test]
fn errors_get_their_kind_in_a_frame_or_under_a_status() {
    for (name, status, words, kind) in [
        ("throttlingException", 429, "Too many tokens.", FailureKind::RateLimit),
        ("modelStreamErrorException", 424, "The model broke.", FailureKind::Unavailable),
        (
            "validationException",
            400,
            "Input is too long for requested model.",
            FailureKind::TooLong,
        ),
        ("validationException", 400, "The model identifier is invalid.", FailureKind::UnknownModel),
    ] {
        let body = json!({"message": words});
        let headers = [(":message-type", "exception"), (":exception-type", name)];
        let begun = [event(json!({"delta": {"text": "Ja"}})), frame(&headers, &body.to_string())];
        for reply in [Reply::bytes(200, &begun.concat()), Reply::json(status, &body)] {
            let request = Request::new(CLAUDE, "Well?");
            let failure = Host::new().reply(reply).complete::<Bedrock>(&request).unwrap_err();
            assert_eq!(failure.kind, kind, "{words}");
            assert!(failure.message.ends_with(words), "{}", failure.message);
        }
    }
}

#[test]
fn claude_is_asked_to_think_and_gets_its_signed_reasoning_back() {
    let reasoning = |content| event(json!({"delta": {"reasoningContent": content}}));
    let signed = [
        reasoning(json!({"text": "Let me "})),
        reasoning(json!({"text": "see."})),
        reasoning(json!({"signature": "SIG"})),
        reasoning(json!({"redactedContent": "UlJS"})),
        // Its own reasoning has no signature.
        stream("end_turn"),
    ];
    let reply = Reply::bytes(200, &signed.concat());
    let host = Host::new().reply(reply.clone()).reply(reply);
    let request = Request::new("us.anthropic.claude-opus-4-8", "Well?");
    let answer = host.complete::<Bedrock>(&request).unwrap();
    host.complete::<Bedrock>(&next_turn(&request, &answer, "And?")).unwrap();

    let body = host.sent()[1].json();
    assert_eq!(body["additionalModelRequestFields"], json!({"thinking": {"type": "adaptive"}}));
    let content = json!([
        {"reasoningContent": {"reasoningText": {"text": "Let me see.", "signature": "SIG"}}},
        {"reasoningContent": {"redactedContent": "UlJS"}},
        {"text": "Ja, 思考."},
    ]);
    assert_eq!(body["messages"][1]["content"], content);
}

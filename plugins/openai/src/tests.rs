//! Tests of the OpenAI adapter's use of the Responses API. The SDK tests Chat Completions.

use brainstorm_sdk::testing::{Host, Reply, next_turn};
use brainstorm_sdk::{Attachment, FailureKind, Finish, Request, Usage, Value, json};

use crate::OpenAi;

/// Returns the event that ends a stream, with these `output` items.
fn completed(output: Value) -> Value {
    json!({"type": "response.completed", "response": {"output": output}})
}

/// Returns an output of one message, with this content part.
fn message(part: Value) -> Value {
    json!([{"type": "message", "content": [part]}])
}

#[test]
fn the_url_picks_the_api_unless_an_option_does() {
    for (base_url, options, path) in [
        ("https://api.openai.com/v1", "", "/responses"),
        ("https://api.openai.com/v1", r#"{"api":"chat"}"#, "/chat/completions"),
        ("https://gateway.example/v1", "", "/chat/completions"),
        ("https://gateway.example/v1", r#"{"api":"responses"}"#, "/responses"),
    ] {
        let host = Host::new().reply(Reply::text(500, ""));
        let request = Request {
            base_url: Some(base_url.into()),
            options: options.into(),
            ..Request::new("m", "?")
        };
        let _ = host.complete::<OpenAi>(&request);
        assert_eq!(host.sent()[0].path, path);
    }
    let misspelt = Request { options: r#"{"api":"response"}"#.into(), ..Request::new("m", "?") };
    let failure = Host::new().complete::<OpenAi>(&misspelt).unwrap_err();
    assert!(failure.message.contains("chat, responses"));
}

#[test]
fn a_responses_request_is_not_stored() {
    let mut request = Request::new("gpt-6.1-sol", "Well?");
    request.system = "Be brief.".into();
    request.effort = Some("high".into());
    request.answer_schema = Some(r#"{"type":"object"}"#.into());
    let image = Attachment { name: "a.png".into(), media_type: "image/png".into(), data: vec![1] };
    request.messages[0].attachments.push(image);
    let host = Host::new().reply(Reply::events([completed(message(json!({"text": "Yes."})))]));
    host.complete::<OpenAi>(&request).unwrap();

    let format = json!({"type": "json_schema", "name": "answer", "strict": false, "schema": {"type": "object"}});
    let content = json!([
        {"type": "input_image", "detail": "auto", "image_url": "data:image/png;base64,AQ=="},
        {"type": "input_text", "text": "Well?"},
    ]);
    let body = json!({
        "model": "gpt-6.1-sol", "store": false, "stream": true, "max_output_tokens": 36864,
        "reasoning": {"effort": "high"}, "text": {"format": format}, "instructions": "Be brief.",
        "input": [{"role": "user", "content": content}],
    });
    assert_eq!(host.sent()[0].json(), body);
}

#[test]
fn commentary_and_reasoning_are_not_the_answer() {
    let item = |phase| json!({"type": "response.output_item.added", "item": {"phase": phase}});
    let delta = |text| json!({"type": "response.output_text.delta", "delta": text});
    let output = json!([
        {"type": "reasoning", "content": [{"text": "hm"}]},
        {"type": "message", "phase": "commentary", "content": [{"text": "Looking."}]},
        {"type": "message", "content": [{"text": "Yes."}]},
    ]);
    for output in [output, json!([])] {
        let opening = [item("commentary"), delta("Looking."), item("final_answer"), delta("Yes.")];
        let host = Host::new().reply(Reply::events(opening).event("", completed(output)));
        assert_eq!(host.complete::<OpenAi>(&Request::new("m", "?")).unwrap().text, "Yes.");
    }
}

#[test]
fn a_completed_response_that_used_its_whole_limit_was_cut() {
    for (output_tokens, finish) in [(29, Finish::Complete), (30, Finish::Length)] {
        let mut event = completed(message(json!({"text": "Use"})));
        event["response"]["usage"] = json!({"input_tokens": 9, "output_tokens": output_tokens});
        let request = Request { max_output_tokens: Some(30), ..Request::new("m", "?") };
        let host = Host::new().reply(Reply::events([event]));
        assert_eq!(host.complete::<OpenAi>(&request).unwrap().finish, finish);
    }
}

#[test]
fn a_refusal_is_a_failure_in_the_models_words() {
    let refusal = message(json!({"type": "refusal", "refusal": "I can't help."}));
    let host = Host::new().reply(Reply::events([completed(refusal)]));
    let failure = host.complete::<OpenAi>(&Request::new("m", "?")).unwrap_err();
    assert_eq!(failure.kind, FailureKind::Refused);
    assert!(failure.message.ends_with("I can't help."));
}

#[test]
fn a_failed_response_is_costed() {
    let error = json!({"code": "server_error", "message": "Oops"});
    let response = json!({"error": error, "usage": {"input_tokens": 9, "output_tokens": 2}});
    let failed = json!({"type": "response.failed", "response": response});
    let host = Host::new().reply(Reply::events([failed]));
    let failure = host.complete::<OpenAi>(&Request::new("m", "?")).unwrap_err();
    assert_eq!((failure.kind, &*failure.message), (FailureKind::Unavailable, "Oops"));
    assert_eq!(host.spent(), [Usage::new(9, 2)]);
}

/// Runs two turns, and returns the input items with which the second one replays `first_reply`.
fn replayed(first_reply: Reply) -> Value {
    let second_reply = Reply::events([completed(message(json!({"text": "No."})))]);
    let host = Host::new().reply(first_reply).reply(second_reply);
    let request = Request::new("gpt-6.1-sol", "Well?");
    let answer = host.complete::<OpenAi>(&request).unwrap();
    host.complete::<OpenAi>(&next_turn(&request, &answer, "And?")).unwrap();
    let input = host.sent()[1].json()["input"].as_array().unwrap().clone();
    input[1..input.len() - 1].into()
}

#[test]
fn a_later_turn_brings_the_phases_and_the_encrypted_reasoning() {
    let message_item = |id, phase, text| {
        let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
        json!({
            "type": "message", "id": id, "role": "assistant", "status": "completed",
            "phase": phase, "content": content,
        })
    };
    let answer = message_item("msg_2", "final_answer", "Yes.");
    let reasoning =
        json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "E"});
    let output = [reasoning, message_item("msg_1", "commentary", "Looking."), answer.clone()];
    assert_eq!(replayed(Reply::events([completed(json!(output))])), json!(output));

    let done = output.iter().map(|item| json!({"type": "response.output_item.done", "item": item}));
    let delta = json!({"type": "response.output_text.delta", "delta": "Yes."});
    let not_repeated = Reply::events(done).event("", delta).event("", completed(json!([])));
    assert_eq!(replayed(not_repeated), json!(output));

    let not_stored = json!([{"type": "reasoning", "id": "rs_1", "summary": []}, answer]);
    let plain = json!([{"role": "assistant", "content": "Yes.", "phase": "final_answer"}]);
    assert_eq!(replayed(Reply::events([completed(not_stored)])), plain);
}

#[test]
fn only_xai_is_asked_for_its_encrypted_reasoning() {
    for (base_url, include) in [
        ("https://api.x.ai/v1", json!(["reasoning.encrypted_content"])),
        ("https://api.openai.com/v1", Value::Null),
    ] {
        let host = Host::new().reply(Reply::events([completed(message(json!({"text": "Yes."})))]));
        let request = Request { base_url: Some(base_url.into()), ..Request::new("grok-4.7", "?") };
        host.complete::<OpenAi>(&request).unwrap();
        assert_eq!(host.sent()[0].json()["include"], include);
    }
}

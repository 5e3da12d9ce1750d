//! Tests of the Gemini adapter, against the SDK's double of the host.

use brainstorm_sdk::testing::{Host, Reply, Sent, next_turn};
use brainstorm_sdk::{Attachment, Message, Request, Role, Usage, Value, json};

use crate::Gemini;

/// Returns a stream that thinks, and then answers "Yes.".
fn yes_reply() -> Reply {
    let parts = json!([{"text": "hm", "thought": true}, {"text": "Yes."}]);
    let usage = json!({"promptTokenCount": 9, "candidatesTokenCount": 2, "thoughtsTokenCount": 30});
    let candidate = json!({"content": {"parts": parts}, "finishReason": "STOP"});
    Reply::events([json!({"candidates": [candidate], "usageMetadata": usage})])
}

/// Returns the first HTTP request that the adapter sends for `request`.
fn first_sent(request: &Request) -> Sent {
    let host = Host::new().reply(Reply::text(500, ""));
    host.complete::<Gemini>(request).unwrap_err();
    host.sent().remove(0)
}

#[test]
fn the_url_picks_the_api_unless_an_option_does() {
    let native = "/models/a%20b:streamGenerateContent?alt=sse";
    for (base_url, options, path) in [
        ("https://generativelanguage.googleapis.com/v1beta", "", native),
        ("https://generativelanguage.googleapis.com/v1", "", native),
        ("https://generativelanguage.googleapis.com/v1beta/openai", "", "/chat/completions"),
        ("https://gateway.example/v1", "", "/chat/completions"),
        ("https://gateway.example/v1", r#"{"api":"native"}"#, native),
    ] {
        let request = Request {
            base_url: Some(base_url.into()),
            options: options.into(),
            ..Request::new("models/a b", "Well?")
        };
        assert_eq!(first_sent(&request).path, path);
    }
}

#[test]
fn a_conversation_takes_the_native_shape() {
    let mut request = Request::new("gemini-3.8-flash", "Well?");
    request.system = "Be brief.".into();
    request.effort = Some("low".into());
    request.answer_schema = Some(r#"{"type":"object"}"#.into());
    let image = Attachment { name: "a.png".into(), media_type: "image/png".into(), data: vec![1] };
    request.messages[0].attachments.push(image);
    request.messages.push(Message::new(Role::Assistant, "No."));
    let image = json!({"inlineData": {"mimeType": "image/png", "data": "AQ=="}});
    let body = json!({
        "generationConfig": {
            "maxOutputTokens": 12288, "thinkingConfig": {"thinkingLevel": "LOW"},
            "responseMimeType": "application/json", "responseJsonSchema": {"type": "object"},
        },
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            {"role": "user", "parts": [image, {"text": "Well?"}]},
            {"role": "model", "parts": [{"text": "No."}]},
        ],
    });
    assert_eq!(first_sent(&request).json(), body);

    for (model, thinking) in
        [("gemini-2.5-pro", json!({"thinkingBudget": 1024})), ("gemini-2.0-flash", Value::Null)]
    {
        request.model = Some(model.into());
        assert_eq!(first_sent(&request).json()["generationConfig"]["thinkingConfig"], thinking);
    }
}

#[test]
fn thoughts_are_billed_as_output_and_left_out_of_the_answer() {
    let host = Host::new().reply(yes_reply());
    assert_eq!(host.complete::<Gemini>(&Request::new("m", "Well?")).unwrap().text, "Yes.");
    assert_eq!(host.spent(), [Usage { reasoning: 30, ..Usage::new(9, 32) }]);
}

#[test]
fn a_model_without_a_system_role_gets_the_text_in_its_first_message() {
    let error = json!({"error": {"message": "Developer instruction is not enabled for gemma"}});
    let host = Host::new().reply(Reply::json(400, &error)).reply(yes_reply());
    let request = Request { system: "Be brief.".into(), ..Request::new("gemma-3", "Well?") };
    host.complete::<Gemini>(&request).unwrap();
    let parts = json!([{"text": "Be brief."}, {"text": "Well?"}]);
    assert_eq!(host.sent()[1].json()["contents"][0]["parts"], parts);
}

#[test]
fn only_models_that_answer_are_listed() {
    let model = |name, method| json!({"name": name, "supportedGenerationMethods": [method]});
    let models = [model("models/a", "generateContent"), model("models/b", "embedContent")];
    let host = Host::new().reply(Reply::json(200, &json!({"models": models})));
    assert_eq!(host.list_models::<Gemini>(None, &Value::Null).unwrap(), ["a"]);
}

#[test]
fn a_thought_signature_goes_back_on_its_answer() {
    let last = json!({"parts": [{"text": "", "thoughtSignature": "SIG"}]});
    let signed = Reply::events([
        json!({"candidates": [{"content": {"parts": [{"text": "Yes."}]}}]}),
        json!({"candidates": [{"content": last, "finishReason": "STOP"}]}),
    ]);
    let host = Host::new().reply(signed);
    let request = Request::new("gemini-3.8-flash", "Well?");
    let answer = host.complete::<Gemini>(&request).unwrap();
    let contents = &first_sent(&next_turn(&request, &answer, "And?")).json()["contents"];
    assert_eq!(contents[1]["parts"], json!([{"text": "Yes.", "thoughtSignature": "SIG"}]));
}

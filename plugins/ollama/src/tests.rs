//! Tests of the Ollama adapter, against the SDK's double of the host.

use brainstorm_sdk::testing::{Host, Reply, next_try, next_turn};
use brainstorm_sdk::{Attachment, Failure, FailureKind, Finish, Request, Usage, Value, json};

use crate::Ollama;

/// Returns the reply of `/api/show` for a model that was trained for 40,960 tokens, with these
/// `parameters` in its Modelfile.
fn show_reply(parameters: &str, capability: &str) -> Reply {
    let info = json!({"general.architecture": "qwen3", "qwen3.context_length": 40_960});
    let capabilities = ["completion", capability];
    let body = json!({"details": {}, "model_info": info, "parameters": parameters, "capabilities": capabilities});
    Reply::json(200, &body)
}

/// Returns the reply of `/api/ps`, in which the model `small` is loaded with `window`, or not at
/// all.
fn ps_reply(window: Option<u32>) -> Reply {
    let own = window.map(|tokens| json!({"name": "small:latest", "context_length": tokens}));
    let other = json!({"name": "other:latest", "context_length": 32_768});
    Reply::json(200, &json!({"models": [other, own]}))
}

/// Returns a stream that thinks, answers "Yes.", and stops for `reason`.
fn reply_ending_with(reason: &str) -> Reply {
    let lines = [
        json!({"model": "small", "message": {"content": "", "thinking": "hm"}, "done": false}),
        json!({"model": "small", "message": {"content": "Yes."}, "done": false}),
        json!({"model": "small", "done": true, "done_reason": reason, "prompt_eval_count": 9, "eval_count": 3}),
    ];
    Reply::text(200, &lines.map(|line| format!("{line}\n")).concat())
}

fn overflow() -> Reply {
    Reply::json(400, &json!({"error": "the input length exceeds the context length"}))
}

/// Returns a host that answers the first two lookups: the model doesn't think, and is not loaded.
fn plain_model() -> Host {
    Host::new().reply(show_reply("", "tools")).reply(ps_reply(None))
}

/// Returns a request whose prompt is estimated at about `tokens`, with a limit of 100 for the
/// answer.
fn request_of_size(tokens: usize) -> Request {
    Request { max_output_tokens: Some(100), ..Request::new("small", &"the ".repeat(tokens)) }
}

fn windows_sent(host: &Host) -> Vec<u64> {
    let chats = host.sent().into_iter().filter(|sent| sent.path == "/api/chat");
    chats.map(|sent| sent.json()["options"]["num_ctx"].as_u64().unwrap()).collect()
}

fn paths(host: &Host) -> Vec<String> {
    host.sent().into_iter().map(|sent| sent.path).collect()
}

#[test]
fn a_request_forbids_every_cut() {
    let mut request = request_of_size(1);
    request.system = "Be brief.".into();
    request.temperature = Some(0.5);
    request.answer_schema = Some(r#"{"type":"object"}"#.into());
    request.options = r#"{"extra_body": {"keep_alive": "1h", "options": {"seed": 7}}}"#.into();
    let image = Attachment { name: "a.png".into(), media_type: "image/png".into(), data: vec![1] };
    request.messages[0].attachments.push(image);
    let host = plain_model().reply(reply_ending_with("stop"));
    let answer = host.complete::<Ollama>(&request).unwrap();
    assert_eq!((&*answer.text, answer.served_model.as_deref()), ("Yes.", Some("small")));
    assert_eq!(host.spent(), [Usage::new(9, 3)]);

    let body = json!({
        "model": "small", "stream": true, "truncate": false, "shift": false, "keep_alive": "1h",
        "options": {"num_ctx": 4096, "num_predict": 100, "temperature": 0.5, "seed": 7},
        "format": {"type": "object"},
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "the ", "images": ["AQ=="]},
        ],
    });
    assert_eq!(host.sent()[2].json(), body);
}

#[test]
fn the_window_fits_the_prompt_and_the_answer_and_changes_only_when_it_must() {
    let own = "stop  x\nnum_ctx       12000";
    for (tokens, parameters, in_memory, options, window) in [
        (3900, "", None, "", 4096),
        (4000, "", None, "", 8192),
        (20_000, "", None, "", 32_768),
        (35_000, "", None, "", 40_960),
        (10, "", Some(20_000), "", 20_000),
        (21_000, "", Some(20_000), "", 32_768),
        (10, own, None, "", 12_000),
        (13_000, own, None, "", 16_384),
        (9000, "", Some(20_000), r#"{"window": 10000}"#, 10_000),
    ] {
        let host = Host::new().reply(show_reply(parameters, "tools")).reply(ps_reply(in_memory));
        let host = host.reply(reply_ending_with("stop"));
        host.complete::<Ollama>(&Request { options: options.into(), ..request_of_size(tokens) })
            .unwrap();
        assert_eq!(windows_sent(&host), [window], "{tokens} {parameters} {in_memory:?} {options}");
    }
}

#[test]
fn a_window_that_proves_too_small_is_doubled() {
    let host = plain_model().reply(overflow()).reply(reply_ending_with("stop"));
    host.complete::<Ollama>(&request_of_size(3000)).unwrap();
    assert_eq!(windows_sent(&host), [4096, 8192]);

    // The call has no request left, so the host is asked for another, which goes on from there.
    let host = plain_model().reply(overflow()).reply(overflow());
    assert!(
        host.complete::<Ollama>(&request_of_size(3000))
            .unwrap_err()
            .extra
            .contains("larger-window")
    );
    let host = host.reply(ps_reply(Some(8192))).reply(overflow()).reply(reply_ending_with("stop"));
    host.complete::<Ollama>(&request_of_size(3000)).unwrap();
    assert_eq!(windows_sent(&host), [4096, 8192, 8192, 16_384]);
}

#[test]
fn a_prompt_that_fits_no_window_is_too_long() {
    let fixed = r#"{"extra_body": {"options": {"num_ctx": 2000}}}"#;
    for (options, tokens) in [("", 40_960), (fixed, 2000)] {
        let host = Host::new().reply(show_reply("", "tools"));
        let host = if options.is_empty() { host.reply(ps_reply(None)) } else { host };
        let host = host.reply(overflow());
        let request = Request { options: options.into(), ..request_of_size(50_000) };
        let failure = host.complete::<Ollama>(&request).unwrap_err();
        assert_eq!((failure.kind, &*failure.extra), (FailureKind::TooLong, ""));
        assert!(failure.message.contains(&format!("window of {tokens} tokens")), "{failure:?}");
        assert_eq!(windows_sent(&host), [tokens]);
    }
}

#[test]
fn a_lack_of_memory_names_the_window_and_how_to_bound_it() {
    let error = json!({"error": "model requires more system memory (9 GiB) than is available"});
    let failure =
        plain_model().reply(Reply::json(500, &error)).complete::<Ollama>(&request_of_size(9000));
    let message = failure.unwrap_err().message;
    assert!(message.contains("16384 tokens") && message.contains("`window`"), "{message}");
}

#[test]
fn a_model_that_thinks_gets_room_and_the_effort() {
    for (effort, think) in
        [(None, Value::Null), (Some("none"), json!(false)), (Some("max"), json!("high"))]
    {
        let host = Host::new().reply(show_reply("", "thinking")).reply(ps_reply(None));
        let host = host.reply(reply_ending_with("stop"));
        host.complete::<Ollama>(&Request {
            effort: effort.map(String::from),
            ..request_of_size(1)
        })
        .unwrap();
        let body = host.sent()[2].json();
        assert_eq!(body["think"], think);
        assert!(body["options"]["num_predict"].as_u64() > Some(8000));
    }
}

#[test]
fn thinking_goes_back_only_to_a_model_that_needs_it() {
    for (model, thinking) in [("kimi-k3:cloud", json!("hm")), ("qwen3:8b", Value::Null)] {
        let host = plain_model()
            .reply(reply_ending_with("stop"))
            .reply(ps_reply(None))
            .reply(reply_ending_with("stop"));
        let request = Request::new(model, "Well?");
        let answer = host.complete::<Ollama>(&request).unwrap();
        host.complete::<Ollama>(&next_turn(&request, &answer, "And?")).unwrap();
        assert_eq!(host.sent()[4].json()["messages"][1]["thinking"], thinking);
    }
}

#[test]
fn only_a_stream_that_says_that_it_stopped_is_whole() {
    let finish = |reply| {
        let answer = plain_model().reply(reply).complete::<Ollama>(&request_of_size(1));
        answer.map(|answer| answer.finish).map_err(|failure| failure.kind)
    };
    let start = r#"{"message": {"content": "Ye"}, "done": false}"#;
    assert_eq!(finish(reply_ending_with("length")), Ok(Finish::Length));
    // Nothing after the last line is waited for, or read.
    let whole = r#"{"message": {"content": "Yes."}, "done": true}"#;
    let with_more = format!("{whole}\n{}\n", json!({"error": "the proxy gave up"}));
    assert_eq!(finish(Reply::text(200, &with_more)), Ok(Finish::Complete));
    assert_eq!(finish(reply_ending_with("unload")), Err(FailureKind::Unavailable));
    assert_eq!(finish(Reply::text(200, start)), Err(FailureKind::Network));
    let crash = format!("{start}\n{}\n", json!({"error": "the runner crashed"}));
    assert_eq!(finish(Reply::text(200, &crash)), Err(FailureKind::Other));
}

#[test]
fn a_server_without_the_api_gets_chat_completions_and_is_asked_again_only_if_that_may_pass() {
    let request = Request { options: r#"{"chat_folder": "/v1"}"#.into(), ..request_of_size(1) };
    for (refusal, is_asked_again) in [
        (Reply::text(404, "404 page not found"), false),
        (Reply::text(403, "Forbidden"), false),
        (Reply::text(302, ""), false),
        (Reply::text(200, "<html>Sign in</html>"), false),
        (Reply::json(200, &json!({"status": "ok"})), false),
        (Reply::json(404, &json!({"error": "model 'small' not found"})), true),
    ] {
        let host = Host::new().reply(refusal.clone()).reply(chat_answer());
        let host = if is_asked_again { host.reply(refusal) } else { host }.reply(chat_answer());
        for _ in 0..2 {
            assert_eq!(host.complete::<Ollama>(&request).unwrap().text, "Yes.");
        }
        let mut expected = vec!["/api/show", "/v1/chat/completions", "/v1/chat/completions"];
        if is_asked_again {
            expected.insert(2, "/api/show");
        }
        assert_eq!(paths(&host), expected);
    }
}

#[test]
fn a_url_without_v1_lists_ollamas_models() {
    let list = Reply::json(200, &json!({"data": [{"id": "small"}]}));
    let host = Host::new().reply(Reply::text(404, "404 page not found")).reply(list);
    assert_eq!(host.list_models::<Ollama>(None, &Value::Null).unwrap(), ["small"]);
    assert_eq!(paths(&host), ["/models", "/v1/models"]);
}

fn chat_answer() -> Reply {
    Reply::json(200, &json!({"choices": [{"message": {"content": "Yes."}}]}))
}

#[test]
fn a_passing_failure_of_the_first_question_is_retried_before_chat_completions_is() {
    for kind in [FailureKind::Network, FailureKind::Unavailable, FailureKind::Timeout] {
        let host = Host::new().fail_send(Failure::new(kind, "Not now"));
        let failure = host.complete::<Ollama>(&request_of_size(1)).unwrap_err();
        assert_eq!(failure.kind, kind);
        let host = host
            .reply(show_reply("", "tools"))
            .reply(ps_reply(None))
            .reply(reply_ending_with("stop"));
        host.complete::<Ollama>(&next_try(&request_of_size(1), &failure)).unwrap();
        assert_eq!(paths(&host), ["/api/show", "/api/show", "/api/ps", "/api/chat"]);
    }

    let bad_gateway = || Reply::text(502, "Bad gateway");
    let host = Host::new().reply(bad_gateway()).reply(bad_gateway()).reply(bad_gateway());
    let host = host.reply(chat_answer());
    let failure = host.complete::<Ollama>(&request_of_size(1)).unwrap_err();
    // Another turn's first failure doesn't count as this one's second.
    host.complete::<Ollama>(&request_of_size(2)).unwrap_err();
    host.complete::<Ollama>(&next_try(&request_of_size(1), &failure)).unwrap();
    assert_eq!(paths(&host), ["/api/show", "/api/show", "/api/show", "/chat/completions"]);
}

#[test]
fn an_unknown_model_is_reported_as_such_at_a_url_without_v1() {
    let host = Host::new().reply(Reply::json(404, &json!({"error": "model 'small' not found"})));
    let host = host.reply(Reply::text(404, "404 page not found"));
    assert_eq!(
        host.complete::<Ollama>(&request_of_size(1)).unwrap_err().kind,
        FailureKind::UnknownModel
    );
}

#[test]
fn the_api_option_is_followed_or_refused() {
    let with_api =
        |api: &str| Request { options: json!({"api": api}).to_string(), ..request_of_size(1) };
    let host = Host::new().reply(chat_answer());
    host.complete::<Ollama>(&with_api("chat")).unwrap();
    let failure = host.complete::<Ollama>(&with_api("responses")).unwrap_err();
    assert!(failure.message.contains(r#""adapter": "openai""#), "{failure:?}");
    assert_eq!(paths(&host), ["/chat/completions"]);
}

#[test]
fn the_window_grows_to_hold_the_thinking_that_goes_back() {
    let thinking = "the ".repeat(5000);
    let options = json!({"memos": [json!(thinking).to_string()]});
    let host = plain_model().reply(overflow()).reply(reply_ending_with("stop"));
    host.complete::<Ollama>(&Request { options: options.to_string(), ..request_of_size(1) })
        .unwrap();
    assert_eq!(windows_sent(&host), [8192, 16_384]);
    assert_eq!(host.sent()[3].json()["messages"][0]["thinking"], thinking);
}

#[test]
fn a_server_that_takes_no_level_is_sent_none_after_its_first_refusal() {
    let refusal = json!({"error": r#"think value "high" is not supported for this model"#});
    let host = Host::new().reply(show_reply("", "thinking")).reply(ps_reply(None));
    let host = host.reply(Reply::json(400, &refusal)).reply(reply_ending_with("stop"));
    let with_effort = |effort: &str| Request { effort: Some(effort.into()), ..request_of_size(1) };
    let answer = host.complete::<Ollama>(&with_effort("high")).unwrap();
    assert!(answer.extra.contains("takes no level of effort"), "{answer:?}");
    assert_eq!(host.sent()[3].json()["think"], Value::Null);

    let host = host.reply(ps_reply(None)).reply(reply_ending_with("stop"));
    host.complete::<Ollama>(&with_effort("none")).unwrap();
    assert_eq!(host.sent()[5].json()["think"], false);
}

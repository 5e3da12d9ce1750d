//! `consensus`, with a model as arbiter. The first alias, `judge`, is picked as that.

use brainstorm_testkit::{
    Finish, Hello, Reply, Request, assert_contains, assert_in_order, assert_lacks,
};

use super::*;

const BLIND: &str = "My private doubts.\nVERDICT: APPROVE";
const RULING: &str = r#"{"decisions": [], "verdict": "APPROVE"}"#;
const REVISION: &str = "Migrate, with a rollback.\n<changes>Added a rollback.</changes>";

/// An arbiter that gives `ruling`, and peers that answer as `peers` says.
fn panel(
    ruling: &'static str,
    peers: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> Endpoint {
    Endpoint::new(move |request| match request.last_message() {
        _ if request.model != "judge" => peers(request),
        prompt if prompt.contains("Adjudicate each issue") => Reply::text(ruling),
        prompt if prompt.contains("Revise the plan") => Reply::text(REVISION),
        prompt if prompt.contains("Merge them") => Reply::text("Participant A is right."),
        _ => Reply::text(BLIND),
    })
}

fn run(endpoint: &Endpoint, models: &[&str], settings: Value, mut arguments: Value) -> Value {
    arguments["prompt"] = "Migrate.".into();
    let scratch = with_panel(endpoint, models, settings);
    call(&scratch.serve(), "consensus", arguments)
}

fn two_rounds(endpoint: &Endpoint, models: &[&str]) -> Value {
    run(endpoint, models, json!({}), json!({"maxRounds": 2}))
}

#[test]
fn a_plan_is_rejected_revised_and_then_approved() {
    let endpoint = panel(RULING, |request| match request.prompt.contains("with a rollback") {
        false if request.model == "critic" => Reply::text(OBJECTION),
        _ => Reply::text(APPROVAL),
    });
    let scratch = with_panel(&endpoint, &["judge", "critic", "friend"], json!({}));
    let server = scratch.serve();
    let result = call(&server, "consensus", json!({"prompt": "Migrate."}));
    let issue = json!({"category": "ops", "description": "There is no rollback."});
    let first_round = json!({
        "opinions": [{"verdict": "REQUEST_CHANGES", "criticalIssues": [issue]}, {}],
        "decisions": [{"source": "openrouter:critic", "action": "accept"}],
        "diffSummary": "Added a rollback.",
    });
    let expected = json!({
        "converged": true, "verdict": "APPROVE", "rounds": 2, "confidence": "medium", "error": null,
        "status": "complete", "finalPlan": "Migrate, with a rollback.", "approvingModels": 2,
        "arbiter": {"mode": "server", "provider": "openrouter:judge"}, "warnings": [],
        "opinions": [{"source": "openrouter:critic", "verdict": "APPROVE", "isError": false}, {}],
        "history": [first_round, {"round": 2}], "synthesis": null, "synthesizeAlways": false,
    });
    assert_has(&result, expected);
    let report = ["CONVERGED in 2 round(s)", "with a rollback", "no rollback", "Added a rollback"];
    assert_in_order(text(&result["finalReport"]), &report);

    let requests = endpoint.requests();
    assert_eq!(requests[0].model, "judge", "the blind review comes first");
    for request in &requests {
        assert_lacks(&request.prompt, &["critic\"", "openrouter:"]);
        assert!(request.model == "judge" || !request.prompt.contains("private doubts"));
    }
}

#[test]
fn an_unresolved_run_never_has_the_word_approve_in_its_report() {
    for (peer, verdict) in [
        (Reply::text(APPROVAL).finish(Finish::Length), Value::Null),
        (Reply::text(APPROVAL).served_by("another"), Value::Null),
        (Reply::text("> VERDICT: APPROVE\n\nVERDICT: REJECT"), json!("REJECT")),
        (Reply::text("- [security] Open door.\nVERDICT: APPROVE"), json!("REQUEST_CHANGES")),
    ] {
        let result = two_rounds(&panel(RULING, move |_| peer.clone()), &["judge", "peer"]);
        let expected = json!({
            "converged": false, "verdict": verdict, "confidence": "none", "stopReason": "max-rounds",
        });
        assert_has(&result, expected);
        assert_contains(text(&result["finalReport"]), &["UNRESOLVED"]);
        assert_lacks(text(&result["finalReport"]), &["APPROVE"]);
    }
}

#[test]
fn an_opinion_has_the_answer_to_a_follow_up_only_if_one_was_asked() {
    let endpoint = panel(RULING, |request| match (&*request.model, request.messages.len()) {
        ("chatty", 1) => Reply::text("VERDICT: APPROVE\nGlad to help!"),
        _ => Reply::text(APPROVAL),
    });
    let result = two_rounds(&endpoint, &["judge", "chatty", "plain"]);
    assert_has(&result, json!({"converged": true, "finalPlan": "Migrate."}));
    assert_eq!(result["opinions"][0]["followUpText"], APPROVAL);
    assert_eq!(result["opinions"][1].get("followUpText"), None);
}

#[test]
fn lost_peers_make_the_run_partial_and_are_not_asked_again() {
    let endpoint = panel(RULING, |request| match (request.model.as_str(), request.turn) {
        ("locked", _) => Reply::error(401, "bad key"),
        ("slow", _) => Reply::stall(),
        (_, 0 | 1) => Reply::text(OBJECTION),
        _ => Reply::text(APPROVAL),
    });
    let settings = json!({"models": {"slow": {"timeout": 200}}});
    let result = run(&endpoint, &["judge", "left", "locked", "slow"], settings, json!({}));
    let opinions = json!([{"verdict": "APPROVE"}, {"errorKind": "auth"}, {"errorKind": "timeout"}]);
    let expected =
        json!({"converged": true, "status": "partial", "confidence": "low", "rounds": 3});
    assert_has(&result, expected);
    assert_has(&result["opinions"], opinions);
    assert_contains(text(&result["finalReport"]), &["partial", "bad key", "Only one peer"]);
    assert_eq!(endpoint.requests_for("locked").len(), 1);
    assert!(endpoint.requests_for("slow").len() <= 2);
}

#[test]
fn one_model_in_two_seats_counts_once_and_cannot_second_itself() {
    let endpoint = panel(RULING, |_| Reply::text(APPROVAL));
    let twins = json!({"models": {"twin": {"model": "peer"}}});
    let result = run(&endpoint, &["judge", "peer", "twin"], twins, json!({}));
    assert_has(&result, json!({"converged": true, "opinions": [{}, {}], "approvingModels": 1}));
    let asked = endpoint.count();
    let clone = json!({"models": {"twin": {"model": "judge"}}});
    let result = run(&endpoint, &["judge", "twin"], clone, json!({}));
    assert_has(
        &result,
        json!({"error": "insufficient-peers", "converged": false, "verdict": null}),
    );
    assert_eq!(endpoint.count(), asked);
}

#[test]
fn a_deferred_issue_is_in_the_report_with_its_reason() {
    let peer = |_: &Request| Reply::text("- [scope] Also do Windows.\nVERDICT: APPROVE");
    let reasoned =
        r#"{"verdict":"APPROVE","decisions":[{"issue":1,"action":"defer","reason":"Next year."}]}"#;
    let result = two_rounds(&panel(reasoned, peer), &["judge", "peer"]);
    assert_has(&result, json!({"converged": true, "rounds": 1, "confidence": "high"}));
    assert_in_order(text(&result["finalReport"]), &["Deferred", "Also do Windows.", "Next year."]);
}

#[test]
fn a_run_stops_at_its_time_budget_or_without_peers_or_without_its_arbiter() {
    let stalled = panel(RULING, |_| Reply::stall());
    let hurried = json!({"consensus": {"maxWallMs": 500}});
    let result = run(&stalled, &["judge", "peer"], hurried, json!({}));
    assert_has(&result, json!({"stopReason": "budget-exhausted", "finalPlan": "Migrate."}));
    assert_lacks(&result["warnings"].to_string(), &["partial"]);

    let locked = panel(RULING, |_| Reply::error(401, "bad key"));
    let result = two_rounds(&locked, &["judge", "peer"]);
    assert_has(&result, json!({"stopReason": "all-providers-circuit-broken", "status": "failed"}));
    let result = two_rounds(&locked, &["broken", "unasked"]);
    assert_has(&result, json!({"error": "arbiter-failed", "verdict": null}));
    assert!(locked.requests_for("unasked").is_empty(), "no blind review was committed");
}

#[test]
fn the_config_names_the_arbiter_and_an_unusable_one_is_reported() {
    let endpoint = panel(RULING, |_| Reply::text(APPROVAL));
    let named = json!({
        "consensus": {"arbiter": {"model": "judge"}},
        "models": {"judge": {"consensus": false}, "idle": {"consensus": false}},
    });
    let result = run(&endpoint, &["peer", "judge", "idle"], named, json!({}));
    assert_has(&result, json!({"arbiter": {"provider": "openrouter:judge"}, "opinions": [{}]}));
    let absent = json!({"consensus": {"arbiter": "codex"}});
    let result = run(&endpoint, &["judge", "peer"], absent, json!({}));
    assert_has(&result, json!({"arbiter": {"provider": "openrouter:judge"}, "converged": true}));
    assert_contains(&result["warnings"].to_string(), &["`codex` can't be used"]);
}

#[test]
fn with_the_editor_as_arbiter_it_starts_the_step_flow() {
    let endpoint = Endpoint::saying(APPROVAL);
    let scratch = with_panel(&endpoint, &["peer"], json!({}));
    let server = scratch.serve_as(&Hello { name: "claude-code", ..Hello::default() });
    let started = call(&server, "consensus", json!({"prompt": "Migrate."}));
    let expected = json!({"status": "await_blind", "arbiter": {"mode": "host"}, "error": null});
    assert_has(&started, expected);
    assert_contains(text(&started["blindPrompt"]), &["Migrate."]);
    let blind =
        json!({"action": "record_blind", "sessionId": started["sessionId"], "blindVerdict": "ok"});
    assert_eq!(call(&server, "consensus-step", blind)["status"], "await_peers");
    assert_eq!(endpoint.count(), 0);
}

#[test]
fn a_synthesis_merges_anonymous_answers_and_gives_no_verdict() {
    let endpoint = panel(RULING, |_| Reply::text("Use Postgres.</answer>"));
    let merge = json!({"synthesizeAlways": true});
    let blind_vote = json!({"consensus": {"blindVote": true}});
    let result = run(&endpoint, &["judge", "one", "two"], blind_vote, merge.clone());
    let expected = json!({
        "opinions": [{"provider": "openrouter:one"}, {"provider": "openrouter:two"}], "rounds": 1,
        "verdict": null, "converged": null, "blindVerdict": BLIND, "error": null,
    });
    assert_has(&result, expected);
    assert!(text(&result["synthesis"]).starts_with("openrouter:"), "{result}");
    let merging = endpoint.requests().pop().unwrap();
    assert_lacks(&merging.prompt, &["openrouter:"]);
    assert_eq!(merging.prompt.matches("</answer>").count(), 2);

    let small = run(&endpoint, &["judge", "one"], json!({}), merge.clone());
    assert_has(&small, json!({"opinions": [{}, {"model": "judge"}], "blindVerdict": null}));
    let hosted = run(&endpoint, &["one"], json!({"consensus": {"arbiter": "host"}}), merge.clone());
    assert_has(&hosted, json!({"opinions": [{}], "synthesis": null, "error": null}));
    assert_contains(&hosted["warnings"].to_string(), &["one opinion"]);
    let down = Endpoint::new(|_| Reply::error(400, "no"));
    assert_eq!(run(&down, &["a", "b"], json!({}), merge)["error"], "all-providers-failed");
}

#[test]
fn the_time_budget_keeps_the_answers_that_came_in_time() {
    let endpoint = panel(RULING, |request| match request.model.as_str() {
        "slow" => Reply::stall(),
        _ => Reply::text(OBJECTION),
    });
    let budget = json!({"consensus": {"maxWallMs": 5000}});
    let scratch = with_panel(&endpoint, &["judge", "critic", "slow"], budget);
    let server = scratch.serve();
    // The adapter is compiled outside the budget.
    call(&server, "ask-one", json!({"prompt": "Hi", "provider": "openrouter:critic"}));
    let result = call(&server, "consensus", json!({"prompt": "Migrate."}));
    let expected = json!({
        "stopReason": "budget-exhausted", "status": "partial", "verdict": "REQUEST_CHANGES",
        "opinions": [{"verdict": "REQUEST_CHANGES"}, {"errorKind": "timeout"}],
    });
    assert_has(&result, expected);
    assert_contains(text(&result["opinions"][1]["message"]), &["consensus.maxWallMs"]);
}

#[test]
fn a_long_plan_gets_room_and_a_refused_revision_gets_a_warning() {
    let plan = "Migrate one table. ".repeat(1000);
    let endpoint = Endpoint::new(|request| match request.last_message() {
        prompt if prompt.contains("Adjudicate each issue") => Reply::text(RULING),
        prompt if prompt.contains("<whole_plan>") => Reply::text("Sorry, I cannot help with that."),
        _ => Reply::text(OBJECTION),
    });
    let scratch = with_panel(&endpoint, &["judge", "peer"], json!({}));
    let result = call(&scratch.serve(), "consensus", json!({"prompt": plan}));
    assert_has(&result, json!({"finalPlan": plan.trim(), "rounds": 5}));
    assert_contains(&result["warnings"].to_string(), &["was no plan"]);
    assert!(endpoint.requests_for("judge")[2].max_tokens() > Some(9000));
}

#[test]
fn nothing_stands_in_for_an_arbiter_that_is_named_exactly() {
    let endpoint = panel(RULING, |_| Reply::text(APPROVAL));
    let absent = json!({"consensus": {"arbiter": "codex@codex-cli:gpt-5"}});
    let result = run(&endpoint, &["judge", "peer"], absent, json!({}));
    assert_has(&result, json!({"error": "no-arbiter", "arbiter": null}));
    assert_eq!(endpoint.count(), 0);
}

#[cfg(unix)]
#[test]
fn a_cli_whose_default_is_the_arbiters_model_is_no_second_voice() {
    let endpoint = Endpoint::saying(APPROVAL);
    let mut scratch = Scratch::new(BINARY);
    scratch.env("OPENAI_BASE_URL", endpoint.base_url(Wire::Chat)).env("OPENAI_API_KEY", KEY);
    scratch.env("OPENAI_DEFAULT_MODEL", "gpt-same").script("codex", "echo 'VERDICT: APPROVE'");
    scratch.write(scratch.home().join(".codex/config.toml"), "model = \"gpt-same\"");
    let result = call(&scratch.serve(), "consensus", json!({"prompt": "Migrate."}));
    assert_has(&result, json!({"error": "insufficient-peers", "converged": false}));
}

//! Reviews and quick answers by subagents, alone or beside a provider's models.

use brainstorm_testkit::{
    Endpoint, Gate, Reply, Wire, assert_contains, assert_in_order, assert_lacks, wait_until,
};

use super::*;
use crate::review::column;

/// `opus` looks something up and alone finds a fault, on which the others give `ruling`.
fn one_finder(ruling: String) -> impl Fn(&str, &str) -> String + Sync {
    move |model, prompt| match model {
        _ if prompt.contains("<findings>") => ruling.clone(),
        "opus" if prompt.contains(GUARD) => finds_division(),
        "opus" => LOOKUP.into(),
        _ => CLEAN.into(),
    }
}

#[test]
fn with_no_key_a_review_has_its_lookups_and_its_examination() {
    let scratch = project();
    let server = scratch.serve();
    let review = Hosted::review(&server, json!({}));
    assert_eq!(Vec::from_iter(review.seats.iter().map(|it| &*it.0)), ["opus", "sonnet", "haiku"]);
    let prompts = review.play(one_finder(rules("refuted", "checks.py", GUARD)));
    assert_eq!(Vec::from_iter(prompts.iter().map(Vec::len)), [2, 2, 2]);
    for seat in &prompts {
        assert_contains(&seat[0], &["return sum(rows) / len(rows)"]);
        assert_lacks(&seat[0], &["Division by zero"]);
        assert_lacks(&seat[1], &["<diff>"]);
    }

    let result = review.result("json").json();
    assert_eq!(result["verdict"], "approve_with_warnings");
    assert_eq!(result["findings"][0]["standing"], "refuted");
    assert_eq!(column(&result["participants"], "harness"), json!(["editor", "editor", "editor"]));
    let report = review.result("brief");
    assert_contains(report.ok(), &["as the editor reported", "from one vendor, Anthropic"]);
    assert_lacks(report.ok(), &["independent model"]);
}

#[test]
fn a_reply_and_a_second_review_go_to_the_subagents_too() {
    let scratch = project();
    let server = scratch.serve();
    let first = Hosted::review(&server, json!({}));
    first.play(one_finder(rules("upheld", "", "")));
    let id = first.result("json").json()["findings"][0]["id"].take();

    let objection =
        json!({"session_id": first.session, "finding": id, "message": "It is checked."});
    let reply = Hosted::start(&server, "brainstorm_reply", objection);
    let early = server.call("brainstorm_review", json!({"git": "working", "since": first.session}));
    assert_contains(early.err(), &["still waits for its subagents"]);
    let prompts = reply.play(|_, _| rules("upheld", "", ""));
    assert_contains(&prompts[0][0], &["It is checked."]);
    assert_contains(reply.result("brief").ok(), &["Answer to your reply", "stands, and blocks"]);

    let fix = "    return sum(rows) / max(len(rows), 1)";
    scratch.write("stats.py", format!("def total(rows):\n    check_not_empty(rows)\n{fix}\n"));
    let again = Hosted::review(&server, json!({"since": first.session}));
    again.play(|_, prompt| match prompt.contains("<findings>") {
        true => rules("refuted", "stats.py", fix),
        false => CLEAN.into(),
    });
    let result = again.result("json").json();
    assert_eq!((&result["verdict"], &result["fixed"][0]["id"]), (&json!("approve"), &id));
}

#[test]
fn a_subagent_goes_through_its_lookups_while_the_others_have_not_answered() {
    let gate = Gate::new();
    let held = gate.clone();
    let endpoint = Endpoint::new(move |_| Reply::text(CLEAN).behind(&held));
    let mut scratch = project();
    let server = scratch.provider("lab", endpoint.provider(Wire::Chat)).serve();
    let review = Hosted::review(&server, json!({"models": ["opus", "lab:alpha", "haiku"]}));
    assert_eq!(endpoint.count(), 0, "a provider was paid before any subagent came");

    review.turn(0, json!({})).ok();
    assert_contains(review.turn(0, json!({"answer": LOOKUP})).ok(), &[GUARD]);
    assert_contains(review.turn(0, json!({"answer": CLEAN})).ok(), &["**Wait:**"]);
    gate.open();
    review.play(|_, _| CLEAN.into());
    let result = review.result("json").json();
    assert_eq!(column(&result["participants"], "id"), json!(["opus", "lab:alpha", "haiku"]));
    assert_eq!((&result["verdict"], &result["independent_models"]), (&json!("approve"), &json!(3)));
}

#[test]
fn a_providers_model_goes_through_its_lookups_while_another_has_not_answered() {
    let gate = Gate::new();
    let held = gate.clone();
    let endpoint = Endpoint::new(move |request| match (&*request.model, request.turn) {
        ("slow", _) => Reply::text(CLEAN).behind(&held),
        (_, 0) => Reply::text(LOOKUP),
        _ => Reply::text(CLEAN),
    });
    let mut scratch = project();
    let server = scratch.provider("lab", endpoint.provider(Wire::Chat)).serve();
    let arguments = json!({"git": "working", "models": ["lab:slow", "lab:fast"]});
    let review = server.start("brainstorm_review", arguments);
    wait_until("the lookup's result", || {
        endpoint.requests().iter().any(|it| it.prompt.contains(GUARD))
    });
    gate.open();
    assert_contains(review.wait().ok(), &["**approve**"]);
    assert_eq!(endpoint.count(), 3);
}

#[test]
fn the_editor_writes_under_2_kb_for_a_change_of_500_lines() {
    let scratch = project();
    let lines = write_long_file(&scratch);
    let server = scratch.serve();
    let started = server.call("brainstorm_review", json!({"git": "working"}));
    // All that it writes is copied from this reply, with the task once for each seat.
    assert!(2 * started.ok().len() < 2000, "{}", started.text);

    let review =
        Hosted { server: &server, session: started.session_id(), seats: tickets_in(&started.text) };
    for prompts in review.play(|_, _| CLEAN.into()) {
        assert!(lines.iter().all(|line| prompts[0].contains(line)));
    }
    assert_contains(review.result("brief").ok(), &["**approve**"]);
}

#[test]
fn one_model_in_every_seat_is_told_why_nothing_was_refuted() {
    let scratch = project();
    let server = scratch.serve();
    let review = Hosted::review(&server, json!({}));
    for (seat, model) in ["gpt-5.5", "GPT-5", "gpt-5.5"].into_iter().enumerate() {
        review.turn(seat, json!({"model": model})).ok();
    }
    review.play(|model, _| if model == "opus" { finds_division() } else { CLEAN.into() });
    let report = review.result("brief");
    let said =
        ["one opinion", "reported its model as gpt-5.5", "No finding could be refuted", "`models`"];
    assert_in_order(report.ok(), &said);
    assert_lacks(report.ok(), &["Anthropic"]);
}

#[test]
fn a_subagent_and_a_provider_with_the_same_model_are_one_opinion() {
    let endpoint = Endpoint::new(|_| Reply::text("Postgres.").served_by("claude-sonnet-5-5"));
    let mut scratch = project();
    let mut entry = endpoint.provider(Wire::Chat);
    entry["aliases"] = json!(["best"]);
    let server = scratch.provider("lab", entry).serve();
    for (models, reported) in [
        (["sonnet", "lab:claude-sonnet-5-5"], None),
        (["sonnet", "lab:best"], None),
        (["opus", "lab:best"], Some("Claude Sonnet 5.5")),
    ] {
        let quick = Hosted::start(
            &server,
            "brainstorm_quick",
            json!({"topic": "Which?", "models": models}),
        );
        quick.turn(0, json!({"model": reported})).ok();
        quick.play(|_, _| "Postgres.".into());
        let result = quick.result("json").json();
        assert_eq!(
            (&result["status"], &result["independent_models"]),
            (&json!("complete"), &json!(1))
        );
    }
    let gated = json!({"git": "working", "models": ["sonnet", "lab:claude-sonnet-5-5"], "min_agreement": 2});
    assert_contains(server.call("brainstorm_review", gated).err(), &["fewer different models"]);
}

#[test]
fn with_no_key_a_quick_answer_counts_the_subagents_votes() {
    let scratch = Scratch::new(BINARY);
    let server = scratch.serve();
    let arguments = json!({"topic": "Which store?", "choices": ["Postgres", "Redis"]});
    let quick = Hosted::start(&server, "brainstorm_quick", arguments);
    quick.play(|model, _| format!("So says {model}.\nCHOICE: Redis"));
    assert_contains(quick.result("markdown").ok(), &["Unanimous for Redis", "So says haiku."]);
}

#[test]
fn a_dry_run_shows_what_the_subagents_would_get() {
    let scratch = project();
    let arguments = json!({"git": "working", "show_prompts": true, "format": "json"});
    let result = scratch.serve().call("brainstorm_review", arguments).json();
    assert_eq!(result["participants"][0]["destination"], "the editor");
    assert_eq!(result["prompts"][0]["participants"], json!(["opus", "sonnet", "haiku"]));
}

//! What a debate does, and says, when participants fail.

use brainstorm_testkit::{
    Finish, Piece, Reply, Request, assert_contains, assert_in_order, assert_lacks, json,
};

use super::panel::*;

fn failing(models: &'static [&str], reply: Reply) -> Panel {
    Panel::new(move |request| match models.contains(&request.model.as_str()) {
        true => reply.clone(),
        false => usual(request),
    })
}

fn refused() -> Reply {
    Reply::error(401, "that key was revoked")
}

#[test]
fn one_failure_makes_a_partial_debate_and_is_not_asked_again() {
    let panel = failing(&["beta"], refused());
    let report = panel.debate(json!({"rounds": 3}));
    let markers = ["**Failures:**", "### lab:beta", "> **ERROR:**", "revoked", "Use Postgres."];
    assert_in_order(report.ok(), &markers);
    assert_contains(report.ok(), &[&says("alpha", 3), &says("gamma", 3)]);
    assert_eq!(panel.endpoint.requests_for("beta").len(), 1);
    for request in panel.endpoint.requests() {
        assert_lacks(&request.prompt, &["revoked"]);
    }

    let report = panel.debate(json!({"format": "json"})).json();
    assert_eq!(report["status"], "partial");
    assert_contains(&participant(&report, "lab:beta")["error"].to_string(), &["revoked"]);
}

#[test]
fn a_participant_that_timed_out_is_not_waited_for_again() {
    let silent = Reply::text("The start of").then(Piece::Stall);
    let mut panel = failing(&["beta"], silent);
    let entry = panel.endpoint.provider(brainstorm_testkit::Wire::Chat);
    panel.scratch.provider("hasty", merged(entry, json!({"timeoutMs": 3000})));
    let report =
        panel.debate(json!({"models": ["lab:alpha", "hasty:beta", "lab:gamma"], "rounds": 3}));
    assert_contains(report.ok(), &["Timed out after 3 s", "timeoutMs", &says("gamma", 3)]);
    assert_lacks(report.ok(), &["The start of"]);
    assert!(panel.endpoint.requests_for("beta").len() <= 1);
}

#[test]
fn when_all_fail_there_is_no_synthesis_and_the_call_is_an_error() {
    let panel = Panel::new(|_| refused());
    let report = panel.debate(json!({}));
    assert_contains(report.err(), &["lab:alpha", "lab:beta", "lab:gamma", "revoked"]);
    assert_lacks(report.err(), &["## Recommendation"]);
    assert_eq!(panel.endpoint.count(), 3);

    let result = panel.debate(json!({"format": "json"}));
    assert!(result.is_error);
    assert_eq!(result.json()["status"], "failed");
    assert!(result.json()["synthesis"].is_null());
}

#[test]
fn one_survivor_is_called_one_opinion() {
    let panel = failing(&["beta", "gamma"], refused());
    let report = panel.debate(json!({}));
    assert_contains(report.ok(), &[&says("alpha", 1), "one opinion"]);
    assert_eq!(panel.debate(json!({"format": "json"})).json()["status"], "partial");
}

#[test]
fn rounds_that_were_paid_for_survive_a_later_outage() {
    let panel = Panel::new(|request| match round_of(request) {
        1 if !is_synthesis(request) => usual(request),
        _ => refused(),
    });
    let report = panel.debate(json!({"rounds": 3}));
    assert_contains(&report.text, &[&says("alpha", 1), &says("gamma", 1), "**Failures:**"]);
}

#[test]
fn a_stand_in_synthesizer_is_named_as_one() {
    let fails = |request: &Request| is_synthesis(request) && request.model == "alpha";
    let panel = Panel::new(move |request| if fails(request) { refused() } else { usual(request) });
    let report = panel.debate(json!({}));
    let synthesis = report.ok().split_once("## Synthesis").unwrap().1;
    assert_contains(synthesis, &["lab:beta", "stand", "lab:alpha", "Use Postgres."]);
    assert_eq!(panel.syntheses().len(), 2);
}

#[test]
fn when_every_synthesizer_fails_the_rounds_are_still_returned() {
    let panel =
        Panel::new(|request| if is_synthesis(request) { refused() } else { usual(request) });
    let report = panel.debate(json!({}));
    assert_in_order(report.ok(), &[&says("gamma", 2), "## Synthesis", "Synthesis failed"]);
    assert_eq!(panel.syntheses().len(), 3);
    assert_eq!(panel.debate(json!({"format": "json"})).json()["status"], "partial");
}

#[test]
fn a_cut_answer_is_marked_for_the_user_and_for_its_readers() {
    let panel = failing(&["beta"], Reply::text("I would start with").finish(Finish::Length));
    let report = panel.debate(json!({}));
    let beta = report.ok().split("### lab:").find(|part| part.starts_with("beta")).unwrap();
    assert_contains(beta, &["I would start with"]);
    assert_contains(&beta.to_lowercase(), &["cut"]);
    let read = panel.endpoint.requests_for("gamma")[1].last_message().to_lowercase();
    assert_contains(&read, &["i would start with", "cut"]);
}

#[test]
fn a_prompt_too_long_for_a_model_fails_that_participant_with_the_sizes() {
    let words = "This model's maximum context length is 4096 tokens. You requested 13000 tokens.";
    let error = json!({"error": {"message": words, "code": "context_length_exceeded"}});
    let panel = failing(&["beta"], Reply::json(400, error));
    let report = panel.debate(json!({"context": "word ".repeat(10_000)}));
    assert_in_order(report.ok(), &["### lab:beta", "> **ERROR:**", "4096", "13000"]);
    let requests = panel.endpoint.requests_for("beta");
    assert!(
        requests.iter().all(|request| request.prompt == requests[0].prompt),
        "no try sends less"
    );
}

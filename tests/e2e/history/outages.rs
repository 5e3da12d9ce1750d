//! `resume` for a run in which turns failed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use brainstorm_testkit::{Piece, assert_contains, assert_lacks};

use super::*;
use crate::debate::panel::{MODELS, debate, is_synthesis, merged, respond, round_of, says};
use crate::deliberation;
use crate::hosted::{CLEAN, GUARD, commit_base, finds_division};
use crate::review::examination::{is_examination, rules};

/// A panel whose requests that `is_hit` picks fail, until the outage ends.
struct Outage {
    panel: Panel,
    is_over: Arc<AtomicBool>,
}

impl Outage {
    fn new(is_hit: fn(&Request) -> bool, script: fn(&Request) -> Reply) -> Self {
        let failure = Reply::error(503, "down").header("retry-after-ms", "1");
        Self::failing_with(failure, is_hit, script)
    }

    fn failing_with(
        failure: Reply,
        is_hit: fn(&Request) -> bool,
        script: fn(&Request) -> Reply,
    ) -> Self {
        let is_over = Arc::new(AtomicBool::new(false));
        let has_ended = is_over.clone();
        let panel = keeping(move |request| {
            if is_hit(request) && !has_ended.load(SeqCst) {
                return failure.clone();
            }
            script(request).usage(1000, 100)
        });
        Self { panel, is_over }
    }

    fn end(&self) {
        self.is_over.store(true, SeqCst);
    }

    fn run(&self, arguments: &[&str]) -> Value {
        json_of(&self.panel.scratch, &[arguments, &["-m", &MODELS.join(",")]].concat())
    }

    /// The result, and the requests that were made for it.
    fn resume(&self) -> (Value, Vec<Arc<Request>>) {
        let before = self.panel.endpoint.count();
        let result = json_of(&self.panel.scratch, &["resume"]);
        (result, self.panel.endpoint.requests().split_off(before))
    }
}

/// The turns of a debate that these requests asked, each once and in order of name.
fn turns(requests: &[Arc<Request>]) -> Vec<String> {
    let name = |request: &Arc<Request>| {
        if is_synthesis(request) {
            return "synthesis".to_owned();
        }
        format!("{} {}", request.model, round_of(request))
    };
    let mut turns = Vec::from_iter(requests.iter().map(name));
    turns.sort();
    turns.dedup();
    turns
}

fn is_gamma_in_round_two(request: &Request) -> bool {
    request.model == "gamma" && round_of(request) == 2
}

#[test]
fn after_an_outage_from_round_two_on_round_one_is_not_paid_for_again() {
    let outage = Outage::new(|request| round_of(request) > 1 || is_synthesis(request), usual);
    let failed = outage.panel.scratch.run(&["debate", TOPIC, "-m", PAIR, "--rounds", "2"]);
    assert_contains(&failed.stderr, &["`brainstorm resume "]);
    outage.end();
    let (result, requests) = outage.resume();
    assert_eq!(turns(&requests), ["alpha 2", "beta 2", "synthesis"]);
    assert_eq!(result["status"], "complete");
    assert_eq!(result["cost"], "~$0.5000");
    assert_eq!(json_of(&outage.panel.scratch, &["show"]), result);
    assert_eq!(subjects(&outage.panel.scratch, &[]), [TOPIC]);
    assert_eq!(outage.resume().1.len(), 0);
}

#[test]
fn what_was_built_on_a_failed_turn_is_replaced_once_that_turn_is_answered() {
    let outage = Outage::new(is_gamma_in_round_two, usual);
    let first = outage.run(&["debate", TOPIC, "--rounds", "3"]);
    assert_eq!(first["cost"], "~$0.9000");

    let (unchanged, requests) = outage.resume();
    assert_eq!(turns(&requests), ["gamma 2"]);
    assert_eq!(unchanged["status"], "partial");
    assert_eq!(unchanged["cost"], first["cost"]);

    outage.end();
    let (result, requests) = outage.resume();
    assert_eq!(turns(&requests), ["alpha 3", "beta 3", "gamma 2", "gamma 3", "synthesis"]);
    assert_contains(&requests.last().unwrap().prompt, &[&says("gamma", 3)]);
    assert_eq!(result["status"], "complete");
    assert_eq!(result["cost"], "~$1.4000");
    assert_contains(&result["notes"].to_string(), &["includes what was replaced"]);
    assert_eq!(json_of(&outage.panel.scratch, &["history"])["runs"][0]["cost"], "~$1.4000");
}

#[test]
fn a_key_in_an_answer_that_is_kept_is_masked_for_the_turns_that_are_asked_again() {
    fn token() -> String {
        format!("ghp_{}", "aB3d".repeat(9))
    }
    let outage = Outage::new(is_gamma_in_round_two, |_| Reply::text(format!("Use {}.", token())));
    outage.run(&["debate", TOPIC, "--rounds", "2"]);
    outage.end();
    let (_, requests) = outage.resume();
    assert_contains(&requests[0].prompt, &["Use "]);
    assert_lacks(requests[0].last_message(), &[&token()]);
}

#[test]
fn an_examination_that_failed_is_held_without_reading_the_change_again() {
    let outage = Outage::new(is_examination, |request| match &*request.model {
        _ if is_examination(request) => Reply::text(rules("refuted", "checks.py", GUARD)),
        "alpha" => Reply::text(finds_division()),
        _ => Reply::text(CLEAN),
    });
    commit_base(&outage.panel.scratch);
    outage.panel.scratch.write("stats.py", crate::review::deep::AFTER);
    assert_eq!(outage.run(&["review"])["verdict"], "needs_changes");
    outage.end();
    let (result, requests) = outage.resume();
    assert!(requests.iter().all(|request| is_examination(request)));
    assert_eq!(result["findings"][0]["standing"], "refuted");
    assert_eq!(json_of(&outage.panel.scratch, &["show"])["verdict"], "approve_with_warnings");
}

#[test]
fn a_finding_in_an_answer_that_broke_off_outlives_the_retry() {
    let broken = Reply::text(finds_division()).then(Piece::Cut);
    let outage = Outage::failing_with(broken, |it| it.model == "alpha", |_| Reply::text(CLEAN));
    commit_base(&outage.panel.scratch);
    outage.panel.scratch.write("stats.py", crate::review::deep::AFTER);
    assert_eq!(outage.run(&["review", "--deep=false"])["verdict"], "needs_changes");
    outage.end();
    let (result, requests) = outage.resume();
    assert_eq!(requests.len(), 1);
    assert_eq!(result["verdict"], "needs_changes");
}

#[test]
fn a_consensus_whose_peers_were_down_converges_with_the_arbiters_first_review() {
    let outage = Outage::new(
        |request| request.model != "alpha",
        |request| {
            if request.last_message().contains("Adjudicate each issue") {
                return Reply::text(r#"{"decisions": [], "verdict": "APPROVE"}"#);
            }
            Reply::text("VERDICT: APPROVE")
        },
    );
    assert_eq!(outage.run(&["consensus", "Migrate.", "--max-rounds", "2"])["converged"], false);
    outage.end();
    let (result, requests) = outage.resume();
    assert_eq!(result["converged"], true);
    assert_eq!(requests.len(), 3, "two peers and the adjudication");
}

#[test]
fn an_editor_that_arbitrates_must_rule_on_a_review_that_it_has_not_seen() {
    let mut outage = Outage::new(
        |request| request.model == "beta",
        |request| match &*request.model {
            "beta" => Reply::text("- [ops] There is no rollback.\nVERDICT: REQUEST_CHANGES"),
            _ => Reply::text("VERDICT: APPROVE"),
        },
    );
    let Panel { scratch, endpoint } = &mut outage.panel;
    let config = deliberation::config_for(endpoint, &["alpha", "beta"]);
    scratch.write(deliberation::config_path(scratch), config.to_string());
    let server = scratch.serve();
    let started = server.call("consensus-step", json!({"action": "init", "prompt": "Migrate."}));
    let step = |action: &str, arguments: Value| {
        let common = json!({"action": action, "sessionId": started.json()["sessionId"]});
        server.call("consensus-step", merged(common, arguments)).json()
    };
    let approve = || step("submit_adjudication", json!({"verdict": "APPROVE"}));
    step("record_blind", json!({"blindVerdict": "It is sound."}));
    step("dispatch_peers", json!({}));
    assert_eq!(approve()["converged"], true);

    outage.end();
    let (result, requests) = outage.resume();
    assert_eq!(requests.len(), 1);
    assert_eq!(result["converged"], false);
    assert_eq!(approve()["status"], "await_revision");
}

#[test]
fn the_editors_turns_in_a_debate_are_kept_and_said_to_be_older() {
    let outage = Outage::new(is_gamma_in_round_two, usual);
    let server = outage.panel.serve();
    let session = server.call("brainstorm", debate(json!({"participate": true}))).session_id();
    respond(&server, &session).ok();
    assert_contains(respond(&server, &session).ok(), &["Use Postgres."]);
    outage.end();
    let (result, requests) = outage.resume();
    assert_eq!(turns(&requests), ["gamma 2", "synthesis"]);
    assert_eq!(result["status"], "complete");
    assert_contains(&result["notes"].to_string(), &["without reading the new answers"]);
}

#[test]
fn a_debate_that_waits_for_the_editor_goes_on_with_the_new_answer() {
    let outage = Outage::new(is_gamma_in_round_two, usual);
    let server = outage.panel.serve();
    let session = server.call("brainstorm", debate(json!({"participate": true}))).session_id();
    respond(&server, &session).ok();
    outage.end();
    assert_eq!(turns(&outage.resume().1), ["gamma 2"]);
    assert_contains(respond(&server, &session).ok(), &["Use Postgres."]);
    assert_contains(&outage.panel.syntheses()[0].prompt, &[&says("gamma", 2)]);
}

#[test]
fn a_run_stays_as_it_is_if_its_models_are_gone_or_another_follows_it_up() {
    let outage = Outage::new(is_gamma_in_round_two, usual);
    let first = outage.run(&["debate", TOPIC, "--rounds", "2"]);
    let id = first["session_id"].as_str().unwrap();
    outage.end();
    let scratch = &outage.panel.scratch;
    let config = scratch.read(scratch.config_path());
    scratch.write(scratch.config_path(), config.replace("\"lab\"", "\"other\""));
    assert_contains(scratch.run(&["resume", id]).err(), &["can't be asked", "No model was called"]);
    scratch.write(scratch.config_path(), config);

    scratch.run(&["debate", "And the cache?", "--continue", id, "--rounds", "1"]).ok();
    assert_contains(scratch.run(&["resume", id]).err(), &["is based on that one"]);
    assert_eq!(json_of(scratch, &["show", id]), first);
}

#[test]
fn a_retry_that_the_cap_cuts_short_leaves_the_result_and_goes_on_under_a_higher_cap() {
    let outage = Outage::new(is_gamma_in_round_two, usual);
    let scratch = &outage.panel.scratch;
    let first = outage.run(&["debate", TOPIC, "--rounds", "2"]);
    assert_eq!(first["cost"], "~$0.6000");
    outage.end();
    // A call reserves $4.096, so this pays for gamma's turn and not for a new synthesis.
    let refused = scratch.run(&["resume", "--max-cost-usd", "4.75"]);
    assert_contains(refused.err(), &["was undone", "max_cost_usd ($4.75)", "Add --max-cost-usd"]);
    let calls = outage.panel.endpoint.count();
    assert_contains(scratch.run(&["resume"]).err(), &["was undone", "max_cost_usd ($4.75)"]);
    assert_eq!(outage.panel.endpoint.count(), calls);

    let shown = json_of(scratch, &["show"]);
    for key in ["status", "rounds", "synthesis"] {
        assert!(!first[key].is_null(), "{key} is not in {first}");
        assert_eq!(shown[key], first[key]);
    }
    assert_eq!(shown["cost"], "~$0.7000");
    assert_contains(&shown["notes"].to_string(), &["this is the earlier result"]);

    let result = json_of(scratch, &["resume", "--max-cost-usd", "1000"]);
    assert_eq!(turns(&outage.panel.endpoint.requests()[calls..]), ["synthesis"]);
    assert_eq!(result["status"], "complete");
    assert_lacks(&result["notes"].to_string(), &["earlier result"]);
}

#[test]
fn a_retry_is_refused_if_a_seat_that_answered_and_then_left_is_not_ready() {
    let is_hit = |request: &Request| request.model == "beta" && round_of(request) == 3;
    let is_first_hit = |request: &Request| request.model == "gamma" && round_of(request) == 1;
    let mut panel = keeping(move |request| {
        if is_hit(request) || is_first_hit(request) {
            return Reply::error(401, "No such key.");
        }
        priced(request)
    });
    panel.scratch.provider("second", panel.endpoint.provider(Wire::Chat));
    let scratch = &panel.scratch;
    let models = "lab:alpha,second:beta,lab:gamma";
    let first = json_of(scratch, &["debate", TOPIC, "--rounds", "3", "-m", models]);
    let config = scratch.read(scratch.config_path());
    scratch.write(scratch.config_path(), config.replace("\"second\"", "\"other\""));
    let calls = panel.endpoint.count();
    assert_contains(scratch.run(&["resume"]).err(), &["second:beta can't be asked"]);
    assert_eq!(panel.endpoint.count(), calls);
    assert_eq!(json_of(scratch, &["show"]), first);
}

#[test]
fn a_page_shows_what_a_failed_turn_cost_before_it_was_asked_again() {
    let billed = Reply::text("").usage(1000, 100);
    let outage = Outage::failing_with(billed, |request| request.model == "gamma", usual);
    let page = || outage.panel.scratch.run(&["show", "--format", "html"]).stdout;
    outage.run(&["quick", TOPIC]);
    assert_lacks(&page(), &["By stage"]);
    outage.end();
    outage.resume();
    assert_contains(&page(), &["By stage", "were replaced"]);
}

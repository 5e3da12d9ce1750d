//! Ctrl-C, kills and `resume`.

use std::collections::HashSet;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use brainstorm_testkit::{Gate, Output, assert_contains, assert_lacks, wait_until};

use super::*;
use crate::debate::panel::{MODELS, round_of, says};
use crate::review::DIFF;

fn spawn(scratch: &Scratch, arguments: &[&str]) -> Child {
    let mut command = scratch.command(arguments);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn interrupt(child: Child) -> Output {
    let id = rustix::process::Pid::from_child(&child);
    rustix::process::kill_process(id, rustix::process::Signal::INT).unwrap();
    child.wait_with_output().unwrap().into()
}

/// A debate of three rounds, at the point where its third waits for the gate.
fn in_round_three(history: &str) -> (Panel, Gate, Child) {
    let gate = Gate::new();
    let held = gate.clone();
    let panel = keeping(move |request| match round_of(request) {
        3 => priced(request).behind(&held),
        _ => priced(request),
    });
    let panel = panel.env("BRAINSTORM_HISTORY", history);
    let child = spawn(&panel.scratch, &["debate", TOPIC, "-m", PAIR]);
    panel.endpoint.wait_for_requests(6);
    (panel, gate, child)
}

#[test]
fn ctrl_c_prints_what_has_been_answered_and_how_to_keep_runs() {
    let (panel, _gate, child) = in_round_three("");
    let output = interrupt(child);
    assert_eq!(output.code, Some(130));
    assert_contains(
        &output.stdout,
        &["**Status:** stopped", "~$0.4000", &says("alpha", 1), &says("beta", 2)],
    );
    assert_lacks(&output.stdout, &["Your turn", "resume"]);
    assert_contains(&output.stderr, &["brainstorm history on"]);
    assert!(!database(&panel.scratch).exists());
}

#[test]
fn one_process_resumes_with_the_same_models_or_says_why_not() {
    let (mut panel, gate, child) = in_round_three("on");
    assert_eq!(json_of(&panel.scratch, &["show"])["status"], "running");
    assert_contains(panel.scratch.run(&["resume", "last"]).err(), &["Another process"]);
    assert_contains(&interrupt(child).stdout, &["brainstorm resume "]);
    assert_eq!(json_of(&panel.scratch, &["history"])["runs"][0]["status"], "stopped");
    assert_eq!(json_of(&panel.scratch, &["usage"])["cancelled_calls"], 2);

    let config = panel.scratch.read(panel.scratch.config_path());
    panel.scratch.config(json!({"providers": {"other": panel.endpoint.provider(Wire::Chat)}}));
    assert_contains(
        panel.scratch.run(&["resume"]).err(),
        &["lab:alpha can't be asked", "No model was called"],
    );
    panel.scratch.write(panel.scratch.config_path(), config);
    gate.open();
    let resumed = json_of(&panel.scratch, &["resume"]);
    assert_eq!((&resumed["status"], panel.endpoint.count()), (&json!("complete"), 9));
    assert_eq!(json_of(&panel.scratch, &["resume"]), resumed);
    assert_eq!(panel.endpoint.count(), 9);
}

#[test]
fn a_stopped_review_never_approves() {
    let panel = keeping(|request| match request.model.as_str() {
        "gamma" => Reply::stall(),
        _ => Reply::text(r#"{"findings": []}"#),
    });
    let server = panel.serve();
    let pending = server.start("brainstorm_review", json!({"diff": DIFF, "models": MODELS}));
    wait_until("two reviews", || {
        pending.progress().iter().filter(|it| it.to_string().contains(" answered")).count() == 2
    });
    server.kill();
    server.wait_for_exit();
    let shown = json_of(&panel.scratch, &["show"]);
    assert_eq!((&shown["status"], &shown["verdict"]), (&json!("stopped"), &json!("inconclusive")));
}

#[test]
fn a_stopped_consensus_has_not_converged() {
    let panel = keeping(|request| match request.model.as_str() {
        "gamma" => Reply::stall(),
        _ => Reply::text("VERDICT: APPROVE"),
    });
    let child = spawn(&panel.scratch, &["consensus", "Migrate.", "-m", &MODELS.join(",")]);
    wait_until("a peer to stall", || {
        panel.endpoint.requests().iter().any(|it| it.model == "gamma")
    });
    interrupt(child);
    for format in ["markdown", "html"] {
        let shown = panel.scratch.run(&["show", "--format", format]).stdout;
        assert_contains(&shown, &["no consensus"]);
        assert_lacks(&shown, &["CONVERGED"]);
    }
}

#[test]
fn after_a_kill_at_any_point_no_reported_answer_is_lost_or_paid_for_again() {
    let mut random = fastrand::Rng::with_seed(14);
    let findings = json!({"alpha": {"findings": [{"title": "Leak"}]}, "beta": {"findings": [{"title": "Race"}]}});
    let flows = [
        ("brainstorm", json!({"topic": TOPIC, "models": MODELS, "participate": false})),
        ("brainstorm_quick", json!({"topic": TOPIC, "models": MODELS})),
        ("brainstorm_review", json!({"diff": DIFF, "models": MODELS})),
        ("consensus", json!({"prompt": "Migrate.", "maxRounds": 2})),
        ("compare_debate", json!({"responses": findings})),
    ];
    for (tool, arguments) in flows {
        // The first run is whole, and says how many answers there are to wait for.
        let mut whole = None;
        for _ in 0..4 {
            let (is_resumed, answered) =
                (Arc::new(AtomicBool::new(false)), Arc::new(AtomicUsize::new(0)));
            let allowed = whole.map_or(usize::MAX, |whole| random.usize(1..whole));
            let (resumed, seed) = (is_resumed.clone(), random.u64(..));
            let mut panel = keeping(move |request| {
                if !resumed.load(SeqCst) && answered.fetch_add(1, SeqCst) > allowed {
                    return Reply::stall();
                }
                let pause = fastrand::Rng::with_seed(seed ^ request.index as u64).u64(..6);
                Reply::text(format!("Answer {}.\nVERDICT: REJECT", request.index))
                    .after(Duration::from_millis(pause))
            });
            let names = ["alpha", "beta", "gamma"];
            let deliberation = crate::deliberation::config_for(&panel.endpoint, &names);
            panel
                .scratch
                .write(crate::deliberation::config_path(&panel.scratch), deliberation.to_string());
            let compare = crate::review::compare_config(&panel.endpoint, &names[..2]);
            panel
                .scratch
                .write(panel.scratch.home().join(".compare/config.json"), compare.to_string());
            let server = panel.scratch.env("OPENROUTER_API_KEY", "made-up-key-0123456789").serve();
            let pending = server.start(tool, arguments.clone());
            let reported = || {
                pending.progress().iter().filter(|it| it.to_string().contains(" answered")).count()
            };
            let Some(whole) = whole else {
                pending.wait();
                whole = Some(panel.endpoint.count());
                continue;
            };
            wait_until("the point of the kill", || reported() >= allowed);
            server.kill();
            server.wait_for_exit();

            let logged = || -> HashSet<String> {
                let database = rusqlite::Connection::open(database(&panel.scratch)).unwrap();
                let mut entries = database
                    .prepare("SELECT json FROM parts WHERE place >= 0 AND json LIKE '%\"Answer %'")
                    .unwrap();
                entries.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
            };
            let kept = logged();
            assert!(kept.len() >= reported(), "{tool}");
            wait_until("the killed requests' end", || panel.endpoint.in_flight() == 0);
            let paid = panel.endpoint.count();
            is_resumed.store(true, SeqCst);
            let status = panel.scratch.run(&["resume", "--format", "json"]).stdout;
            assert_lacks(&status, &["\"stopped\""]);
            assert_eq!(panel.endpoint.count() - paid, whole - kept.len(), "{tool}: {status}");
            assert!(logged().is_superset(&kept), "{tool}");
        }
    }
}

#[test]
fn a_stopped_debate_counts_the_rounds_held_and_the_last_whole_vote() {
    let panel = keeping(|request| match (request.model.as_str(), request.turn) {
        ("beta", 1) => Reply::stall(),
        _ => Reply::text("It is simpler.\n\nCHOICE: Postgres"),
    });
    let arguments = json!({"topic": TOPIC, "models": ["lab:alpha", "lab:beta"], "choices": ["Postgres", "Redis"], "rounds": 4, "participate": false});
    let server = panel.serve();
    let call = server.start("brainstorm", arguments);
    panel.endpoint.wait_for_requests(4);
    call.cancel();
    brainstorm_testkit::wait_until("the stop", || {
        json_of(&panel.scratch, &["show"])["status"] == "stopped"
    });
    assert_contains(panel.scratch.run(&["show"]).ok(), &["**Rounds:** 2"]);
    assert_eq!(json_of(&panel.scratch, &["show"])["ballot"]["outcome"], "unanimous");
}

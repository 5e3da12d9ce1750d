//! Asking first, the cap, and paying for nothing twice.

use brainstorm_testkit::{Proxy, assert_contains};

use super::*;

#[test]
fn nobody_is_called_without_a_yes() {
    let stage = Stage::usual();
    assert_contains(
        stage.run(&["-m", "lab:sharp"]).err(),
        &["3 faults and 2 controls", "Likely cost:** about $", "--yes"],
    );
    let forecast = stage.run(&["-m", "lab:sharp", "--dry-run", "--format", "json"]).json();
    assert_eq!(
        (&forecast["participants"][0]["cases"], &forecast["judge"]["cases"]),
        (&json!(5), &json!(3))
    );
    assert_eq!(stage.endpoint.count(), 0);
}

#[test]
fn adding_a_model_pays_only_for_that_model() {
    let stage = Stage::usual();
    let first = stage.audition("sharp cheap", &[]);
    let paid = stage.endpoint.count();
    // With nothing to pay for, nothing is asked either.
    let again = stage.run(&["--models", &panel("sharp cheap"), "--format", "json"]).json();
    assert_eq!((&again["models"], stage.endpoint.count()), (&first["models"], paid));

    let more = stage.audition("noisy sharp cheap", &[]);
    assert_eq!((counts(&more)[1].clone(), &more["judge"]), (json!([3, 3, 0, 2]), &first["judge"]));
    let reviews = stage.requests(false, paid);
    assert!(reviews.len() == 5 && reviews.iter().all(|it| it.model == "noisy"));
    assert!(stage.requests(true, paid).iter().all(|it| !it.prompt.contains("The real")));

    // Another setting is another review.
    let paid = stage.endpoint.count();
    stage.audition("sharp", &["--deep=false"]);
    assert_eq!(stage.requests(false, paid).len(), 5);
}

#[cfg(unix)]
#[test]
fn a_stopped_audition_goes_on_from_where_it_was() {
    use std::process::Stdio;

    use brainstorm_testkit::{Gate, wait_until};

    let gate = Gate::new();
    let held = gate.clone();
    let stage = Stage::answering(move |request| match request.prompt.contains("+++ b/login.py") {
        true if request.model == "cheap" => answer(request).behind(&held),
        _ => answer(request),
    });
    stage.add_usual_history();
    let mut command = stage.scratch.command(&[
        "audition",
        "--yes",
        "--format",
        "json",
        "-m",
        &panel("sharp cheap"),
    ]);
    let child =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // All but one review, and the labels of two faults.
    wait_until("the other answers are kept", || kept(&stage) == 9 + 2);
    let id = rustix::process::Pid::from_child(&child);
    rustix::process::kill_process(id, rustix::process::Signal::INT).unwrap();
    let stopped = Output::from(child.wait_with_output().unwrap());
    assert_eq!(stopped.code, Some(130));
    assert_contains(&stopped.stderr, &["4 of 5: "]);
    let result = stopped.json();
    assert_eq!((&result["status"], &result["recommended"]), (&json!("stopped"), &Value::Null));

    gate.open();
    let paid = stage.endpoint.count();
    assert_eq!(counts(&stage.audition("sharp cheap", &[])), json!([[3, 3, 0, 2], [2, 3, 0, 2]]));
    assert_eq!((stage.requests(false, paid).len(), stage.requests(true, paid).len()), (1, 1));
}

#[test]
fn the_cap_holds_for_the_whole_audition() {
    // Each call costs about as much as it must reserve.
    let stage = Stage::answering(|request| answer(request).usage(100, 4000));
    stage.add_usual_history();
    let capped = stage.run(&[
        "--yes",
        "--format",
        "json",
        "-m",
        &panel("sharp cheap"),
        "--max-cost-usd",
        "0.03",
    ]);
    let (result, paid) = (capped.json(), stage.endpoint.count());
    assert!((4..=7).contains(&paid), "{paid} calls of $0.0041");
    assert_eq!((capped.code, &result["status"]), (Some(2), &json!("stopped")));
    assert_contains(&result["notes"].to_string(), &["max_cost_usd ($0.03)", "to continue"]);

    assert_eq!(stage.audition("sharp cheap", &["--max-cost-usd", "5"])["status"], "complete");
    assert_eq!(stage.endpoint.count(), 10 + 3);
}

#[test]
fn a_budget_that_could_not_be_kept_is_refused_before_anyone_is_called() {
    let mut stage = Stage::usual();
    let proxy = Proxy::to(&stage.endpoint);
    stage.scratch.env("HTTPS_PROXY", proxy.url());
    stage.scratch.provider("far", json!({"baseURL": "https://far.test/v1", "apiKeyEnv": "NONE"}));
    let refusal = |flags: &str| {
        let arguments = Vec::from_iter(["--yes"].into_iter().chain(flags.split(' ')));
        stage.run(&arguments).err().to_owned()
    };
    for flags in ["-m lab:sharp,far:new", "-m lab:sharp --judge far:new"] {
        let capped = refusal(&format!("{flags} --max-cost-usd 5"));
        assert_contains(&capped, &["No price is known for far:new", "max_cost_usd", "`price`"]);
    }
    stage.configure("monthlyBudgetUsd", json!(5));
    assert_contains(&refusal("-m far:new"), &["No price is known", "monthlyBudgetUsd"]);
    assert_eq!((stage.endpoint.count(), proxy.targets().len()), (0, 0));
}

#[test]
fn the_users_own_server_costs_nothing() {
    let mut stage = Stage::usual();
    stage.scratch.provider("ollama", stage.endpoint.provider(Wire::Chat));
    let result = stage.run(&["--yes", "--format", "json", "-m", "ollama:sharp"]).json();
    assert_eq!(
        [&result["spent_usd"], &result["recommended"]["cost_per_review_usd"]],
        [&json!(0.0); 2]
    );
}

#[test]
fn answers_are_kept_apart_from_the_history_and_can_be_erased() {
    let mut stage = Stage::usual();
    stage.scratch.env("BRAINSTORM_HISTORY", "off");
    assert_eq!(counts(&stage.audition("sharp", &[])), json!([[3, 3, 0, 2]]));
    assert!(stage.scratch.files_holding("The real").is_empty());

    stage.scratch.env("BRAINSTORM_HISTORY", "on");
    for erasing in [&["audition", "--forget"][..], &["history", "forget", "--all"]] {
        stage.audition("sharp", &[]);
        assert_eq!(stage.scratch.run(&["history", "--format", "json"]).json()["runs"], json!([]));
        stage.scratch.run(&["history", "forget", "--older-than", "1d"]).ok();
        assert_contains(stage.scratch.run(erasing).ok(), &["8 kept answers"]);
        assert!(stage.scratch.files_holding("The real").is_empty());
    }
    assert_contains(stage.scratch.run(&["usage"]).ok(), &["$1.006"]);
}

#[cfg(unix)]
fn kept(stage: &Stage) -> usize {
    let is_answer = |path: &&std::path::PathBuf| {
        path.parent().is_some_and(|it| it.ends_with("audition-1"))
            && path.extension().is_some_and(|it| it == "json")
    };
    stage.scratch.files().iter().filter(is_answer).count()
}

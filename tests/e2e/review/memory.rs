//! Findings' ids, dismissals and re-reviews.

use std::sync::{Arc, Mutex};

use brainstorm_testkit::{assert_contains, assert_lacks};

use super::deep::{AFTER, BEFORE, changed, review};
use super::examination::{DIVISION, division, is_examination, ruling};
use super::fates::again;
use super::*;

const FIXED: &str =
    "def total(rows):\n    check_not_empty(rows)\n    return sum(rows) / max(1, len(rows))\n";

/// Two reviewers that give whatever is in the slot, as their review and as their ruling.
fn directed() -> (Reviewers, impl Fn(Vec<Value>, &str)) {
    let slot = Arc::new(Mutex::new((vec![division("high")], String::new())));
    let read = slot.clone();
    let reviewers = changed(2, move |request| {
        let (findings, stance) = &*read.lock().unwrap();
        if is_examination(request) {
            ruling(stance, "stats.py", FIXED.lines().last().unwrap())
        } else {
            answer(findings)
        }
    });
    reviewers.git(&["branch", "start", "HEAD~1"]);
    (reviewers, move |findings, stance: &str| *slot.lock().unwrap() = (findings, stance.into()))
}

fn id_in(result: &Value) -> String {
    result["findings"][0]["id"].as_str().unwrap().into()
}

#[test]
fn an_id_survives_moving_and_lapses_with_its_code() {
    let (reviewers, say) = directed();
    let first = id_in(&review(&reviewers, &["start.."]));
    let mut moved = division("high");
    moved["evidence"] = "/ len(rows)".into();
    moved["line"] = 5.into();
    say(vec![moved], "");
    reviewers.commit(&[("stats.py", &format!("import os\n\n{AFTER}"))]);
    assert_eq!(id_in(&review(&reviewers, &["start.."])), first);
    assert_contains(
        &reviewers.run(&["start..", "--format", "sarif"], "").stdout,
        &[&format!("\"brainstorm/v1\": \"{first}\"")],
    );
    let quality: Value =
        serde_json::from_str(&reviewers.run(&["start..", "--format", "codequality"], "").stdout)
            .unwrap();
    assert_eq!(
        (&quality[0]["fingerprint"], &quality[0]["severity"]),
        (&json!(first), &json!("critical"))
    );
    assert_eq!(quality[0]["location"], json!({"path": "stats.py", "lines": {"begin": 5}}));

    // The first of the identical lines is not in this diff.
    reviewers.commit(&[("stats.py", &format!("{AFTER}{}", "\n".repeat(20)))]);
    reviewers.commit(&[("stats.py", &format!("{AFTER}{}    {DIVISION}\n", "\n".repeat(20)))]);
    assert_ne!(id_in(&review(&reviewers, &["HEAD^!"])), first);
    reviewers.commit(&[("stats.py", &AFTER.replace("len(rows)", "len(rows) * 1"))]);
    assert_ne!(id_in(&review(&reviewers, &["start.."])), first);
}

#[test]
fn a_dismissal_counts_from_the_base_and_a_change_cannot_excuse_itself() {
    let (mut reviewers, say) = directed();
    reviewers.git(&["reset", "--quiet", "start"]);
    let id = id_in(&review(&reviewers, &[]));
    let file = ".brainstorm/dismissed.json";
    reviewers.scratch.write(file, "\u{feff}// Ours.\r\n{\"dismissed\": [],}\r\n");
    reviewers.scratch.run(&["dismiss", &id, "--reason", "Rows are checked."]).ok();
    assert!(reviewers.scratch.read(file).starts_with("\u{feff}// Ours.\r\n"));
    assert_contains(
        reviewers.run(&[], "").ok(),
        &["Division by zero", "Dismissed: Rows are checked."],
    );
    // From here on it is a teammate's machine, which has only the project's file.
    let data = reviewers.scratch.tmp().join("teammate");
    reviewers.scratch.env("XDG_DATA_HOME", data);
    assert_eq!(reviewers.run(&["-"], reviewers.git(&["diff"])).code, Some(1));
    reviewers.commit(&[]);
    assert_eq!(review(&reviewers, &["HEAD^!"])["verdict"], "needs_changes");

    reviewers.commit(&[("stats.py", BEFORE)]);
    reviewers.commit(&[("stats.py", AFTER)]);
    assert_eq!(review(&reviewers, &["HEAD^!"])["findings"][0]["standing"], "dismissed");
    say(vec![division("critical")], "");
    let critical = review(&reviewers, &["HEAD^!"]);
    assert_eq!(critical["verdict"], "needs_changes");
    assert_contains(&critical["notes"].to_string(), &["it is critical"]);

    say(vec![finding_at("No quote", "high", "stats.py", 3)], "");
    let unquoted = id_in(&review(&reviewers, &["HEAD^!"]));
    reviewers.scratch.run(&["dismiss", &unquoted, "--reason", "No."]).ok();
    reviewers.commit(&[("stats.py", BEFORE)]);
    reviewers.commit(&[("stats.py", AFTER)]);
    assert_eq!(review(&reviewers, &["HEAD^!"])["findings"][0]["standing"], "dismissed");
    assert_contains(
        reviewers.scratch.run(&["dismiss", "nonsense", "--reason", "No."]).err(),
        &["not the whole id"],
    );
}

#[test]
fn only_what_changed_is_sent_and_a_blocker_stays_until_it_is_changed_and_ruled_fixed() {
    for range in [&["start..HEAD"][..], &["working", "--base", "start"]] {
        let (reviewers, say) = directed();
        let first = id_in(&again(&reviewers, range));
        assert_eq!(
            (&again(&reviewers, range)["verdict"], reviewers.endpoint.count()),
            (&json!("needs_changes"), 2)
        );

        say(Vec::new(), "refuted");
        reviewers.commit(&[("other.py", "unrelated = 1\n")]);
        let open = again(&reviewers, range);
        assert_eq!(
            (&open["verdict"], &open["findings"][0]["change"], id_in(&open)),
            (&json!("needs_changes"), &json!("open"), first.clone())
        );
        assert_lacks(&reviewers.last_review(), &[DIVISION]);

        say(Vec::new(), "unsure");
        reviewers.commit(&[("stats.py", FIXED)]);
        assert_eq!(again(&reviewers, range)["verdict"], "needs_changes");
        assert_lacks(&reviewers.last_prompt(), &["unrelated"]);

        say(Vec::new(), "refuted");
        reviewers.commit(&[("stats.py", &format!("{FIXED}\nLIMIT = 1\n"))]);
        let fixed = again(&reviewers, range);
        assert_eq!(
            (&fixed["verdict"], &fixed["fixed"][0]["id"]),
            (&json!("approve"), &json!(first)),
            "{fixed:#}"
        );
    }
}

#[test]
fn an_editor_sees_a_finding_fixed_without_a_restart() {
    let (reviewers, say) = directed();
    let server = reviewers.scratch.serve();
    let call = |since: &Value, format: &str| {
        let arguments = json!({"git": "start..HEAD", "since": since, "format": format});
        server.call("brainstorm_review", reviewers.arguments(arguments))
    };
    let first = call(&Value::Null, "json").json();
    say(Vec::new(), "refuted");
    reviewers.commit(&[("stats.py", FIXED)]);
    assert_eq!(call(&first["session_id"], "json").json()["verdict"], "approve");
    let shown = call(&first["session_id"], "markdown");
    assert_contains(shown.ok(), &["(fixed; id "]);
    assert_lacks(shown.ok(), &["still open"]);
}

#[test]
fn a_re_review_says_too_what_is_not_committed() {
    let (reviewers, _) = directed();
    again(&reviewers, &["--base", "start"]);
    reviewers.scratch.write("stats.py", FIXED);
    assert_contains(
        &again(&reviewers, &["--base", "start"])["notes"].to_string(),
        &["Uncommitted changes were"],
    );
}

#[test]
fn a_refutation_lapses_with_the_code_that_it_quoted() {
    const GUARD: &str = "    check_not_empty(rows)\n";
    for range in [&["start..HEAD", "--deep"][..], &["working", "--base", "start", "--deep"]] {
        let reviewers = changed(2, |request| match (&*request.model, is_examination(request)) {
            (_, true) => ruling("refuted", "stats.py", &format!("2 +{GUARD}")),
            ("m0", _) if request.prompt.contains(&format!("+    {DIVISION}")) => {
                answer(&[division("high")])
            }
            _ => clean(),
        });
        reviewers.git(&["branch", "start", "HEAD~1"]);
        assert_eq!(again(&reviewers, range)["findings"][0]["standing"], "refuted");
        reviewers.commit(&[("other.py", "unrelated = 1\n")]);
        assert_eq!(again(&reviewers, range)["verdict"], "approve");
        assert_lacks(&reviewers.last_prompt(), &[DIVISION]);
        reviewers.commit(&[("stats.py", &AFTER.replace(GUARD, ""))]);
        let result = again(&reviewers, range);
        assert_eq!(result["verdict"], "needs_changes");
        assert_contains(&result["notes"].to_string(), &["code that refuted a finding"]);
    }
}

#[test]
fn a_line_that_was_only_moved_is_reviewed_again() {
    let (reviewers, say) = directed();
    say(Vec::new(), "");
    for (text, calls) in [("allow(user)\ndelete(id)\n", 2), ("delete(id)\nallow(user)\n", 4)] {
        if calls == 2 {
            reviewers.commit(&[("act.py", "delete(id)\n")]);
        }
        reviewers.scratch.write("act.py", text);
        again(&reviewers, &[]);
        assert_eq!(reviewers.endpoint.count(), calls);
    }
}

#[test]
fn after_a_rebase_or_with_other_settings_all_is_reviewed_and_the_blockers_are_kept() {
    for (flags, rewrites, why) in [
        (&["--focus", "tests"][..], false, "settings"),
        (&["--paths", "other.py"], false, "settings"),
        (&[], true, "rebase"),
    ] {
        let (reviewers, say) = directed();
        reviewers.commit(&[("other.py", "unrelated = 1\n")]);
        again(&reviewers, &["start..HEAD"]);
        say(Vec::new(), "refuted");
        rewrites.then(|| reviewers.git(&["commit", "--amend", "--message", "Reworded"]));
        let result = again(&reviewers, &[&["start..HEAD"], flags].concat());
        assert_eq!(result["verdict"], "needs_changes");
        assert_contains(&result["notes"].to_string(), &[why]);
        assert_contains(&reviewers.last_prompt(), &["unrelated"]);
    }
}

#[test]
fn a_review_that_was_not_whole_is_no_basis_and_an_editor_needs_no_history() {
    let reviewers =
        changed(2, |request| if request.index == 0 { Reply::error(401, "no") } else { clean() });
    let server = reviewers.scratch.serve();
    let mut since = Value::Null;
    for (verdict, calls) in [("inconclusive", 2), ("approve", 4), ("approve", 4)] {
        let arguments =
            reviewers.arguments(json!({"git": "HEAD^!", "since": since, "format": "json"}));
        let mut result = server.call("brainstorm_review", arguments).json();
        assert_eq!((&result["verdict"], reviewers.endpoint.count()), (&json!(verdict), calls));
        since = result["session_id"].take();
    }
    reviewers.scratch.write("other.json", "{}");
    assert_contains(
        reviewers.run(&["HEAD^!", "--since", "other.json"], "").err(),
        &["--format json"],
    );
}

#[test]
fn usage_says_what_each_model_found_alone_and_what_became_of_it() {
    let mut reviewers = changed(2, |request| match (&*request.model, is_examination(request)) {
        (_, true) => ruling("upheld", "", ""),
        ("m0", _) => answer(&[division("high")]),
        _ => clean(),
    });
    reviewers.scratch.env("BRAINSTORM_HISTORY", "on");
    review(&reviewers, &["HEAD^!", "--deep"]);
    review(&reviewers, &["HEAD^!", "--deep", "--since", "last"]);
    let usage = reviewers.scratch.run(&["usage", "--format", "json"]).json();
    let [alone, upheld] = ["alone", "upheld"].map(|name| column(&usage["reviewers"], name));
    assert_eq!((alone, upheld, reviewers.endpoint.count()), (json!([1, 0]), json!([1, 0]), 3));
}

#[test]
fn a_commit_goes_through_while_providers_are_down_and_only_then() {
    let down = || Reply::error(503, "down").header("retry-after", "0");
    for (replies, code) in [
        ([down(), down()], 0),
        ([down(), answer(&[finding("Open query", "high")])], 1),
        ([Reply::error(401, "bad key"), clean()], 2),
    ] {
        assert_eq!(
            Reviewers::giving(replies).run(&["-", "--allow-unavailable"], DIFF).code,
            Some(code)
        );
    }
}

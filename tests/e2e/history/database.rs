//! A database that can't be used never costs the answer.

use brainstorm_testkit::assert_contains;
use rusqlite::Connection;

use super::*;
use crate::debate::panel::{quick, says};

#[test]
fn a_newer_damaged_or_foreign_file_is_named_and_left_as_it_is() {
    for (statement, cause) in [
        ("PRAGMA user_version = 99", "newer brainstorm"),
        ("CREATE TABLE other (a)", "another program's"),
        ("", "damaged"),
    ] {
        let panel = keeping(priced);
        let path = panel.scratch.write(database(&panel.scratch), "");
        match statement {
            "" => drop(panel.scratch.write(&path, "Not a database. ".repeat(100))),
            _ => Connection::open(&path).unwrap().execute_batch(statement).unwrap(),
        }
        let before = std::fs::read(&path).unwrap();
        let report = panel.scratch.run(&["quick", TOPIC, "-m", PAIR]);
        assert_contains(report.ok(), &[&says("alpha", 1), "not saved", "history.db", cause]);
        assert_contains(panel.scratch.run(&["history"]).err(), &["history.db", cause]);
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}

#[test]
fn a_locked_database_gives_a_warning_and_can_still_be_read() {
    let panel = keeping(priced);
    ask(&panel.scratch, "First?");
    let other = Connection::open(database(&panel.scratch)).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let server = panel.serve();
    assert_contains(
        server.call("brainstorm_quick", quick(json!({}))).ok(),
        &[&says("beta", 1), "is locked"],
    );
    assert_eq!(subjects(&panel.scratch, &[]), ["First?"]);
    drop(other);
    assert_contains(server.call("brainstorm_quick", quick(json!({}))).ok(), &["Saved as"]);
}

#[cfg(unix)]
#[test]
fn a_disk_that_takes_no_more_gives_a_warning() {
    let panel = keeping(priced);
    ask(&panel.scratch, "First?");
    let server = panel.serve_under("trap '' XFSZ; ulimit -f 400");
    let result =
        server.call("brainstorm_quick", quick(json!({"context": "word ".repeat(200_000)})));
    assert_contains(result.ok(), &[&says("beta", 1), "not saved", "history.db"]);
    assert_eq!(subjects(&panel.scratch, &[]), ["First?"]);
}

#[test]
fn several_processes_can_start_one_history_together() {
    let panel = keeping(priced);
    std::thread::scope(|scope| {
        (0..6).for_each(|_| drop(scope.spawn(|| ask(&panel.scratch, TOPIC))))
    });
    assert_eq!(subjects(&panel.scratch, &[]), [TOPIC; 6]);
}

#[test]
fn a_recorded_verdict_stands_though_the_answers_would_now_be_read_otherwise() {
    let panel = keeping(|_| Reply::text(r#"{"findings": []}"#));
    panel.scratch.run_with_stdin(&["review", "-", "-m", PAIR], crate::review::DIFF).ok();
    let garble = "UPDATE parts SET json = replace(json, 'findings', 'other') WHERE place >= 0";
    Connection::open(database(&panel.scratch)).unwrap().execute_batch(garble).unwrap();
    assert_eq!(json_of(&panel.scratch, &["show"])["verdict"], "approve");
    assert_contains(
        panel.scratch.run(&["show"]).ok(),
        &["**approve**", "Reviewers that answered in full: 2 of 2"],
    );
}

#[test]
fn a_history_of_the_first_version_opens_whole() {
    let mut scratch = Scratch::new(crate::BINARY);
    scratch.write(database(&scratch), include_bytes!("../../fixtures/released/history.db"));
    let runs = json_of(&scratch, &["history", "--all"])["runs"].take();
    assert_eq!(
        crate::review::column(&runs, "kind"),
        json!(["quick", "consensus", "review", "debate"])
    );
    let id = |place: usize| runs[place]["id"].as_str().unwrap();
    let show = |place| {
        serde_json::from_str::<Value>(&scratch.run(&["show", id(place), "--format", "json"]).stdout)
            .unwrap()
    };
    assert_eq!(show(1)["converged"], true);
    assert_eq!(show(2)["findings"][1]["standing"], "refuted");
    assert_eq!(show(3)["ballot"]["winner"], "Postgres");
    assert_eq!(subjects(&scratch, &["--all", "throughput"]), ["Postgres or Redis?"]);

    let endpoint = brainstorm_testkit::Endpoint::saying("The missing answer.");
    scratch.provider("demo", endpoint.provider(Wire::Chat));
    let resumed = json_of(&scratch, &["resume", id(0)]);
    assert_eq!((&resumed["status"], endpoint.count()), (&json!("complete"), 1));
}

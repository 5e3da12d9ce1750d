//! `brainstorm reply` and `brainstorm_reply`.

use super::*;

const OBJECTION: &str = "The rows are checked on the line above.";

#[test]
fn a_reply_goes_to_the_panel_and_its_outcome_is_kept_in_the_file() {
    let branch = Branch::new(&[division("high")]);
    let id = branch.reviewed().remove(0);
    let reply = || branch.run(&["reply", &id, OBJECTION, "--review", "review.json"]);

    branch.rule("refuted", "stats.py", OBJECTION);
    let insisted = reply();
    assert_eq!(insisted.code, Some(1));
    assert_contains(&insisted.stdout, &["stands, and blocks. Nobody changed their mind."]);
    assert_contains(&branch.reviewers.last_prompt(), &[OBJECTION, DIVISION, "look things up"]);

    branch.rule("refuted", "stats.py", GUARD);
    assert_contains(reply().ok(), &["is refuted. fake:m0, fake:m1, fake:m2 changed their minds."]);
    branch.run(&["review", "--since", "review.json"]).ok();
    assert_eq!(branch.calls(), 9);
}

#[test]
fn with_history_a_reply_is_to_the_branchs_last_review_and_is_counted_once() {
    let branch = Branch::with_history(&[division("high"), titled("The mean is inexact", "high")]);
    let ids = branch.reviewed();
    branch.run(&["dismiss", &ids[1], "--reason", "Close enough."]).ok();
    branch.rule("refuted", "stats.py", GUARD);
    let result = branch.json(&["reply", &ids[0][..16], OBJECTION]);
    assert_eq!(result["verdict"], "approve_with_warnings");
    assert_eq!(branch.json(&["show", "last"])["reply"]["message"], OBJECTION);
    assert_eq!(column(&branch.json(&["usage"])["reviewers"], "reviews"), json!([1, 1, 1]));
}

#[test]
fn a_reply_keeps_the_reviews_exclusions_and_approves_no_later_edit() {
    let branch = Branch::new(&[division("high")]);
    branch.reviewers.git(&["reset", "--quiet", "main"]);
    branch.scratch().write("private.py", "internal_plan = 1\n");
    let result = branch.json(&["review", "--exclude", "private.py", "--output", "review.json"]);
    branch.rule("refuted", "stats.py", GUARD);
    let id = result["findings"][0]["id"].as_str().unwrap();
    let reply = || branch.json(&["reply", id, OBJECTION, "--review", "review.json"]);
    assert_eq!(reply()["verdict"], "approve_with_warnings");
    assert_lacks(&branch.reviewers.last_prompt(), &["internal_plan"]);

    branch.scratch().write("main.py", "wipe_everything()\n");
    assert_eq!(reply()["obstacles"], json!(["outdated"]));
}

#[test]
fn a_reply_is_to_the_change_that_was_reviewed_with_the_dismissals_as_they_are_now() {
    let branch = Branch::new(&[division("high"), titled("The mean is inexact", "high")]);
    branch.reviewers.git(&["reset", "--quiet", "main"]);
    branch.scratch().write("notes.txt", "Not tracked.\n");
    branch.rule("refuted", "stats.py", GUARD);
    for change in ["working", "main"] {
        let review = || branch.json(&["review", change, "--output", "review.out"]);
        let ids: Vec<String> = serde_json::from_value(column(&review()["findings"], "id")).unwrap();
        let reply = || branch.json(&["reply", &ids[0], OBJECTION, "--review", "review.out"]);
        branch.run(&["dismiss", &ids[1], "--reason", "Close enough."]).ok();
        assert_eq!(reply()["verdict"], "approve_with_warnings", "{change}");
        review();
        branch.run(&["dismiss", "--undo", &ids[1]]).ok();
        assert_eq!(reply()["verdict"], "needs_changes", "{change}");
    }
}

#[test]
fn an_editor_needs_only_its_session() {
    let branch = Branch::new(&[division("high")]);
    let server = branch.scratch().serve();
    let diff = branch.reviewers.git(&["diff", "main"]);
    for change in [json!({"base": "main"}), json!({"diff": diff})] {
        branch.find(&[division("high")]);
        let first = server
            .call("brainstorm_review", with(change.clone(), json!({"format": "json"})))
            .json();
        let (session, id) = (&first["session_id"], &first["findings"][0]["id"]);
        assert_contains(
            &first["next_steps"].to_string(),
            &["brainstorm_reply", session.as_str().unwrap()],
        );

        branch.rule("refuted", "stats.py", GUARD);
        let start = &session.as_str().unwrap()[..8];
        let by_start = json!({"session_id": start, "finding": id, "message": OBJECTION});
        assert_contains(server.call("brainstorm_reply", by_start).err(), &[start]);
        let reply = json!({"session_id": session, "finding": id, "message": OBJECTION});
        assert_contains(
            server.call("brainstorm_reply", reply).ok(),
            &["approve with warnings", "is refuted"],
        );
        branch.find(&[]);
        let again = server.call("brainstorm_review", with(change, json!({"since": session})));
        assert_contains(again.ok(), &["**approve**"]);
    }
}

#[test]
fn a_reply_that_cannot_be_put_says_why_and_calls_nobody() {
    let branch = Branch::new(&[division("high")]);
    let id = branch.reviewed().remove(0);
    let long = "x".repeat(30_000);
    for (arguments, why) in [
        (&[&*id, OBJECTION][..], "No review of the branch `topic` is saved"),
        (&["0000", OBJECTION, "--review", "review.json"], "has no finding `0000`"),
        (&[&id, " ", "--review", "review.json"], "is empty"),
        (&[&id, &long, "--review", "review.json"], "is over 20 KB"),
        (&[&id, OBJECTION, "--review", "main.py"], "main.py is not that"),
        (&[&id, OBJECTION, "--review", "review.json", "--output", "."], "is a folder"),
    ] {
        assert_contains(branch.run(&[&["reply"], arguments].concat()).err(), &[why]);
    }
    #[cfg(unix)]
    {
        for (target, link, file) in [("main.py", "link", "link"), ("..", "out", "out/review.json")]
        {
            std::os::unix::fs::symlink(target, branch.scratch().project().join(link)).unwrap();
            assert_contains(branch.run(&["review", "--output", file]).err(), &["is a symlink"]);
        }
    }
    assert_eq!(branch.calls(), 3);
}

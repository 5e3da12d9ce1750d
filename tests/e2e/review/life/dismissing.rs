//! `brainstorm dismiss`.

use super::*;

const FILE: &str = ".brainstorm/dismissed.json";

fn dismiss(branch: &Branch, id: &str) -> Output {
    branch.run(&["dismiss", id, "--reason", "Rows are checked."])
}

#[test]
fn a_dismissal_stays_with_its_fault_when_the_line_gains_another() {
    for severity in ["high", "low"] {
        let own = titled("The mean is inexact", severity);
        let branch = Branch::new(&[division("high"), own.clone()]);
        dismiss(&branch, &branch.reviewed()[1]).ok();
        branch.find(&[division("high"), titled("Strings can't be summed", "high"), own]);
        let findings = &review(&branch.reviewers, &["--base", "main"])["findings"];
        assert_eq!(column(findings, "blocks"), json!([true, true, false]));
        assert_eq!(findings[2]["title"], "The mean is inexact");
    }
}

#[test]
fn a_users_own_dismissal_counts_at_once_and_for_others_from_the_base() {
    let branch = Branch::new(&[division("high")]);
    let id = branch.reviewed().remove(0);
    dismiss(&branch, &id).ok();
    for arguments in
        [&["review"][..], &["review", "--base", "main"], &["review", "--since", "review.json"]]
    {
        assert_contains(
            branch.run(arguments).ok(),
            &["Dismissed: Rows are checked.", "only on this machine"],
        );
    }
    let as_teammate = || {
        let mut command = branch.scratch().command(&["review", "--base", "main"]);
        Output::from(command.env("XDG_DATA_HOME", branch.scratch().tmp()).output().unwrap()).code
    };
    branch.reviewers.commit(&[]);
    assert_eq!(as_teammate(), Some(1));
    for arguments in [&["switch", "main"][..], &["cherry-pick", "topic"], &["switch", "topic"]] {
        branch.reviewers.git(arguments);
    }
    assert_eq!(as_teammate(), Some(0));
}

#[test]
fn a_dismissal_does_not_move_to_a_new_copy_of_its_line() {
    let branch = Branch::new(&[division("high")]);
    dismiss(&branch, &branch.reviewed()[0]).ok();
    branch
        .reviewers
        .scratch
        .write("stats.py", format!("def mean(rows):\n    {DIVISION}\n\n{AFTER}"));
    branch.find(&[2, 6].map(|line| with(division("high"), json!({"line": line}))));
    let findings = &branch.json(&[
        "review",
        "working",
        "--base",
        "main",
        "--output",
        "review.json",
    ])["findings"];
    assert_eq!(
        (column(findings, "line"), column(findings, "blocks")),
        (json!([2, 6]), json!([true, false]))
    );
}

#[test]
fn with_history_an_id_that_no_review_has_is_refused() {
    let branch = Branch::with_history(&[division("critical")]);
    let id = branch.reviewed().remove(0);
    assert_contains(dismiss(&branch, "000000000000").err(), &["No saved review", "--force"]);
    assert_contains(dismiss(&branch, &id).err(), &["--critical"]);
    assert!(!branch.scratch().project().join(FILE).exists());
    branch.run(&["dismiss", "000000000000", "--force", "--reason", "From CI."]).ok();
    branch.run(&["dismiss", &id[..8], "--critical", "--reason", "Known."]).ok();
    assert_contains(&branch.scratch().read(FILE), &[&id, "stats.py:3 Division by zero"]);
}

#[test]
fn commands_that_run_at_once_all_keep_their_dismissal() {
    let branch = Branch::new(&[]);
    let ids = Vec::from_iter((0..24).map(|number| format!("{number:012}")));
    std::thread::scope(|threads| {
        for id in &ids {
            threads.spawn(|| dismiss(&branch, id).ok().to_owned());
        }
    });
    let kept: Value = serde_json::from_str(&branch.scratch().read(FILE)).unwrap();
    let mut kept: Vec<String> = serde_json::from_value(column(&kept["dismissed"], "id")).unwrap();
    kept.sort();
    assert_eq!(kept, ids);
}

#[test]
fn a_dismissal_is_listed_and_can_be_undone() {
    let branch = Branch::new(&[division("high")]);
    let id = branch.reviewed().remove(0);
    let theirs =
        "// Ours.\n{\"dismissed\": [\n  {\"id\": \"3FA85F6457B2\", \"reason\": \"Old.\"}\n]}\n";
    branch.scratch().write(FILE, theirs);
    dismiss(&branch, &id).ok();
    assert_contains(
        branch.run(&["dismiss", "--list"]).ok(),
        &["3fa85f6457b2", "Old.", &id, "Rows are checked."],
    );
    branch.run(&["review", "--since", "review.json", "--output", "review.json"]).ok();

    branch.run(&["dismiss", "--undo", &id[..8]]).ok();
    assert_eq!(branch.scratch().read(FILE), theirs);
    assert_eq!(branch.run(&["review", "--since", "review.json"]).code, Some(1));
    assert_contains(branch.run(&["dismiss", "--undo", &id]).err(), &["is not dismissed"]);
    assert_eq!(branch.calls(), 3);
}

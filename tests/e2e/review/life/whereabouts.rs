//! What a bare review is of, what `last` means, and what a run is called.

use super::*;

#[test]
fn a_bare_review_of_a_clean_branch_is_against_the_nearest_base() {
    let branch = Branch::new(&[]);
    let git = |arguments: &[&str]| branch.reviewers.git(arguments);
    let says = |base: &str, files: &[&str]| {
        let result = branch.json(&["review"]);
        assert_contains(&result["notes"].to_string(), &[&format!("against `{base}`")]);
        assert_eq!(result["subject"]["files"], json!(files));
    };
    says("main", &["stats.py"]);
    branch.reviewed();
    let empty = branch.scratch().write("redirected.patch", "");
    says("main", &["stats.py"]);
    for file in [empty, branch.scratch().project().join("review.json")] {
        std::fs::remove_file(file).unwrap();
    }
    git(&["branch", "develop"]);
    branch.reviewers.commit(&[("tax.py", "RATE = 0.2\n")]);
    says("develop", &["tax.py"]);
    assert_contains(branch.run(&["review", "working"]).err(), &["no changes"]);

    git(&["switch", "--quiet", "develop"]);
    assert_contains(branch.run(&["review"]).err(), &["no changes"]);
    git(&["remote", "add", "origin", "../elsewhere"]);
    git(&["update-ref", "refs/remotes/origin/develop", "main"]);
    git(&["branch", "--set-upstream-to", "origin/develop"]);
    says("origin/develop", &["stats.py"]);

    branch.scratch().write("new.py", "new = 1\n");
    assert_eq!(branch.json(&["review"])["subject"]["files"], json!(["new.py"]));
}

#[test]
fn a_branchs_own_copy_under_another_name_is_not_its_base() {
    let branch = Branch::new(&[]);
    let git = |arguments: &[&str]| branch.reviewers.git(arguments);
    git(&["init", "--quiet", "--bare", "../remote"]);
    git(&["remote", "add", "origin", "../remote"]);
    git(&["push", "--quiet", "--set-upstream", "origin", "topic:published"]);
    assert_eq!(branch.json(&["review"])["subject"]["files"], json!(["stats.py"]));
    branch.reviewers.commit(&[("tax.py", "RATE = 0.2\n")]);
    assert_eq!(branch.json(&["review"])["subject"]["files"], json!(["stats.py", "tax.py"]));

    // The copy is still the branch's own when its newest commit is someone else's.
    git(&["switch", "--quiet", "--create", "colleague"]);
    branch.reviewers.commit(&[("vat.py", "VAT = 0.1\n")]);
    git(&["push", "--quiet", "origin", "colleague:published"]);
    git(&["switch", "--quiet", "topic"]);
    git(&["pull", "--quiet", "--ff-only"]);
    assert_eq!(
        branch.json(&["review"])["subject"]["files"],
        json!(["stats.py", "tax.py", "vat.py"])
    );

    let ways_to_catch_up: [&[&str]; 3] = [&["rebase"], &["merge"], &["pull", "--rebase"]];
    for catch_up in ways_to_catch_up {
        git(&["switch", "--quiet", "--create", catch_up[0], "main"]);
        git(&["branch", "--set-upstream-to", "origin/published"]);
        git(catch_up);
        branch.reviewers.commit(&[("fee.py", "FEE = 1\n")]);
        assert_eq!(branch.json(&["review"])["subject"]["files"], json!(["fee.py"]), "{catch_up:?}");
    }
}

#[test]
fn a_script_that_starts_like_a_result_is_reviewed() {
    let branch = Branch::new(&[]);
    let result = branch.json(&["review"]);
    branch.scratch().write("setup.py", format!("{result}\nwipe_everything()\n"));
    assert_eq!(branch.json(&["review"])["subject"]["files"], json!(["setup.py"]));
}

#[test]
fn last_is_this_branchs_review() {
    let branch = Branch::with_history(&[division("high")]);
    let git = |arguments: &[&str]| branch.reviewers.git(arguments);
    let own = branch.json(&["review"]);
    git(&["switch", "--quiet", "--create", "other", "main"]);
    branch.reviewers.commit(&[("tax.py", "RATE = 0.2\n")]);
    assert_contains(branch.run(&["review", "--since", "last"]).err(), &["branch `other`"]);
    branch.find(&[]);
    branch.run(&["review"]).ok();
    assert_eq!(branch.run(&["review", "main...topic", "--since", "last"]).code, Some(1));
    assert_eq!(branch.json(&["review", "--since", "last"])["findings"], json!([]));

    git(&["switch", "--quiet", "topic"]);
    assert_eq!(branch.json(&["show", "last"])["findings"][0]["id"], own["findings"][0]["id"]);
    branch.run(&["quick", "Tabs or spaces?"]).ok();
    assert_eq!(branch.run(&["review", "--since", "last"]).code, Some(1));
}

#[test]
fn history_names_reviews_and_finds_an_id_from_any_worktree() {
    let branch = Branch::with_history(&[division("high")]);
    let id = branch.reviewed().remove(0);
    let worktree = branch.scratch().root().join("worktree");
    branch.reviewers.git(&[
        "worktree",
        "add",
        "--quiet",
        "-b",
        "second",
        worktree.to_str().unwrap(),
    ]);
    std::fs::write(worktree.join("tax.py"), "RATE = 0.2\n").unwrap();
    let in_worktree = |arguments: &[&str]| {
        Output::from(branch.scratch().command(arguments).current_dir(&worktree).output().unwrap())
    };
    branch.find(&[]);
    in_worktree(&["review"]).ok();

    let names = ["second: Average the rows (with uncommitted changes)", "topic: Average the rows"];
    assert_eq!(column(&branch.json(&["history"])["runs"], "subject"), json!(names));
    let found = in_worktree(&["history", &id, "--format", "json"]).json();
    assert_eq!(column(&found["runs"], "subject"), json!([names[1]]));
}

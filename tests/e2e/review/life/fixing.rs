//! `brainstorm fix` and `--format patch`. The project crate has the table of encodings and refusals.

use super::*;

/// A fix in two files, one of which the change does not touch.
fn wide() -> Value {
    let edits = json!([
        {"file": "stats.py", "line": 2, "old": format!("{GUARD}\n    {DIVISION}"), "new": "    return mean(rows)"},
        {"file": "main.py", "line": 1, "old": "print(total([]))", "new": "print(total([1]))"},
    ]);
    with(titled("The caller passes no rows", "critical"), json!({"edits": edits}))
}

#[test]
fn a_fix_spans_lines_and_files_and_is_applied_once() {
    let branch = Branch::new(&[wide()]);
    let id = branch.reviewed().remove(0);
    branch.scratch().write("stats.py", format!("import os\r\n{}", AFTER.replace('\n', "\r\n")));
    let fix = || branch.run(&["fix", &id, "--review", "review.json"]);
    assert_contains(
        fix().ok(),
        &["@@ stats.py:3\n-    check_not_empty(rows)", "+print(total([1]))", "Applied 1 fix"],
    );
    assert_contains(fix().ok(), &["already applied"]);
    assert_eq!(
        branch.scratch().read("stats.py"),
        "import os\r\ndef total(rows):\r\n    return mean(rows)\r\n"
    );
    assert_eq!(branch.scratch().read("main.py"), "print(total([1]))\n");
}

#[test]
fn a_stale_or_overlapping_fix_is_refused_by_name() {
    let branch = Branch::new(&[wide(), fixable()]);
    let ids = branch.reviewed();
    let unasked = branch.run(&["fix", "--review", "review.json"]);
    assert_contains(&unasked.stdout, &[&ids[0], &ids[1]]);
    assert_eq!((unasked.code, branch.scratch().read("stats.py")), (Some(2), AFTER.into()));

    let both = branch.run(&["fix", &ids[1], &ids[0], "--review", "review.json"]);
    assert_eq!(both.code, Some(1));
    assert_contains(
        &both.stderr,
        &[&format!("{} was refused: it overlaps the fix for {}", ids[0], ids[1])],
    );
    let later = branch.run(&["fix", "--all", "--review", "review.json"]);
    assert_contains(&later.stderr, &[&format!("{} was refused: it is stale", ids[0])]);
    assert_eq!(branch.scratch().read("stats.py"), AFTER.replace(DIVISION, SAFE_DIVISION));
    assert_eq!(branch.scratch().read("main.py"), "print(total([]))\n");
}

#[test]
fn a_results_file_cannot_make_a_fix_write_outside_the_project() {
    let branch = Branch::new(&[fixable()]);
    let id = branch.reviewed().remove(0);
    let outside = branch.scratch().write(branch.scratch().root().join("outside.py"), AFTER);
    let hook = branch.scratch().write(".git/hooks/pre-commit", AFTER);
    for path in ["../outside.py", outside.to_str().unwrap(), ".git/hooks/pre-commit"] {
        let mut result: Value =
            serde_json::from_str(&branch.scratch().read("review.json")).unwrap();
        result["findings"][0]["fix"][0]["file"] = path.into();
        branch.scratch().write("review.json", result.to_string());
        let refused = branch.run(&["fix", &id, "--review", "review.json"]);
        assert_contains(&refused.stderr, &[&id, "outside the project's files"]);
    }
    assert_eq!([outside, hook].map(|path| branch.scratch().read(path)), [AFTER, AFTER]);
}

#[test]
fn git_takes_the_patch_and_it_does_what_fix_does() {
    let in_files: [(&str, &[u8]); 4] = [
        ("my lib/é.py", b"a = 1\n\nold_value = 1\n"),
        ("windows.py", b"\xef\xbb\xbfa = 1\r\nold_value = 1\r\n\r\nz = 1"),
        ("latin.py", b"# caf\xe9\nold_value = 1"),
        ("wide.py", b"\xff\xfeo\0l\0d\0_\0v\0a\0l\0u\0e\0 \0=\0 \x001\0\n\0"),
    ];
    let finding = |(file, _): (&str, _)| {
        let edit = json!({"file": file, "old": "old_value = 1", "new": "new_value = 2"});
        with(titled(&format!("Wrong value in {file}"), "high"), json!({"edits": [edit]}))
    };
    let branch = Branch::with_history(&in_files.map(finding));
    for (path, bytes) in in_files {
        branch.scratch().write(path, bytes);
    }
    branch.reviewers.commit(&[]);
    let contents =
        || in_files.map(|(path, _)| std::fs::read(branch.scratch().project().join(path)).unwrap());
    let printed = branch.scratch().command(&["review", "--format", "patch"]).output().unwrap();
    assert_eq!(printed.status.code(), Some(1));
    let patch = branch.scratch().write(branch.scratch().tmp().join("fixes.patch"), printed.stdout);
    branch.reviewers.git(&["apply", patch.to_str().unwrap()]);
    let patched = contents();

    branch.reviewers.git(&["checkout", "--quiet", "."]);
    assert_contains(branch.run(&["fix", "--all"]).ok(), &["Applied 4 fixes"]);
    assert_eq!(contents(), patched);
}

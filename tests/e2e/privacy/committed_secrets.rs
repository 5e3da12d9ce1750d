//! Where the secret check looks, and how a person ends its false alarms.

use brainstorm_testkit::{assert_contains, assert_lacks};

use super::*;

/// Firebase's keys for the web have this shape, and are meant to be public.
const WEB_KEY: &str = concat!("AIza", "SyD4mW8sLd3RfY6hJc5Pg1Aeq7Zk2Vn9XbT");

fn on_a_branch() -> Lab {
    let lab = Lab::new();
    lab.commit(&[("app.py", "token = None\n")]);
    lab.git(&["switch", "--create", "topic"]);
    lab
}

fn findings(review: &Value, field: &str) -> Vec<String> {
    let findings = review["findings"].as_array().unwrap().iter();
    findings.map(|finding| finding[field].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_key_in_a_piped_diff_blocks() {
    let lab = on_a_branch();
    lab.write(&[("app.py", &format!("token = '{TOKEN}'\n"))]);
    let diff = lab.git(&["diff"]);
    assert_eq!(lab.review(&["-"], &diff)["verdict"], "needs_changes");
    let pasted = lab.scratch.serve().call("brainstorm_review", json!({"diff": diff}));
    assert_contains(pasted.ok(), &["A secret is being committed"]);
    assert_lacks(&lab.sent(), &[TOKEN]);
}

#[test]
fn a_key_that_a_later_commit_removes_still_blocks_the_branch() {
    let lab = on_a_branch();
    lab.commit(&[("app.py", &format!("token = '{TOKEN}'\n"))]);
    let commit = lab.git(&["rev-parse", "--short=12", "HEAD"]);
    lab.commit(&[("app.py", "token = read()\n")]);
    for change in [&["--base", "main"][..], &["main..topic"], &["working", "--base", "main"]] {
        let review = lab.review(change, "");
        assert_eq!(review["verdict"], "needs_changes");
        assert_eq!(findings(&review, "title"), ["A secret is in the branch's history"]);
        assert_contains(&findings(&review, "description")[0], &[commit.trim()]);
    }
    assert_eq!(lab.review(&["HEAD^!"], "")["verdict"], "approve");

    // The two ends of the branch are now the same.
    lab.commit(&[("app.py", "token = None\n")]);
    assert_eq!(lab.review(&["--base", "main", "--allow-empty"], "")["verdict"], "needs_changes");
    assert_lacks(&lab.sent(), &[TOKEN]);
}

#[test]
fn a_key_that_stays_on_the_branch_is_one_finding_however_it_moves() {
    let lab = on_a_branch();
    lab.commit(&[("old.py", &format!("token = '{TOKEN}'\n"))]);
    lab.git(&["rm", "old.py"]);
    lab.commit(&[("new.py", &format!("import os\nconnect(\n    '{TOKEN}',\n)\n"))]);
    assert_eq!(findings(&lab.review(&["--base", "main"], ""), "file"), ["new.py"]);
}

#[test]
fn a_dismissal_covers_that_value_and_no_other() {
    let lab = on_a_branch();
    let config = format!("const config = {{\n  apiKey: '{WEB_KEY}',\n}};\n");
    lab.commit(&[("firebase.js", &config)]);
    let review = lab.review(&["--base", "main"], "");
    let id = &findings(&review, "id")[0];
    assert_contains(&review["next_steps"].to_string(), &[&format!("brainstorm dismiss {id}")]);
    lab.scratch.run(&["dismiss", id, "--reason", &format!("{WEB_KEY} is public.")]).ok();
    assert_lacks(&lab.scratch.read(".brainstorm/dismissed.json"), &[WEB_KEY]);

    lab.commit(&[("firebase.js", &format!("// For the web.\n{config}"))]);
    for (arguments, stdin) in
        [(["--base", "main"], String::new()), (["-", "-y"], lab.git(&["diff", "main"]))]
    {
        let review = lab.review(&arguments, &stdin);
        assert_eq!(findings(&review, "standing"), ["dismissed"]);
        assert_ne!(review["verdict"], "needs_changes");
    }
    lab.commit(&[("firebase.js", &format!("{config}connect('{TOKEN}');\n"))]);
    assert_eq!(lab.review(&["--base", "main"], "")["verdict"], "needs_changes");
}

#[test]
fn a_key_that_only_a_merge_adds_blocks_and_one_that_the_base_has_does_not() {
    let lab = Lab::new();
    let known = format!("key = '{WEB_KEY}'\n");
    lab.commit(&[("web.js", &known)]);
    lab.git(&["switch", "--create", "side"]);
    lab.commit(&[("side.py", "side = 1\n")]);
    lab.git(&["switch", "--create", "topic", "main"]);
    lab.commit(&[("web.js", "key = null\n")]);
    lab.commit(&[("web.js", &known)]);
    lab.git(&["merge", "--no-commit", "side"]);
    lab.commit(&[("app.py", &format!("token = '{TOKEN}'\n"))]);
    lab.commit(&[("app.py", "token = read()\n")]);
    assert_eq!(findings(&lab.review(&["--base", "main"], ""), "file"), ["app.py"]);
}

#[test]
fn a_piped_diff_of_other_files_does_not_end_an_earlier_secret() {
    let lab = on_a_branch();
    lab.commit(&[("app.py", &format!("token = '{TOKEN}'\n"))]);
    let earlier = lab.scratch.tmp().join("earlier.json");
    for (change, stdin) in [("main..topic", String::new()), ("-", lab.git(&["diff", "main"]))] {
        lab.scratch.write(&earlier, lab.review(&[change], &stdin).to_string());
        let again = lab.review(&["-", "--since", earlier.to_str().unwrap()], crate::review::DIFF);
        assert_eq!(again["verdict"], "needs_changes");
    }
}

#[test]
fn a_filter_that_is_not_set_up_does_not_switch_the_check_off() {
    let lab = on_a_branch();
    lab.write(&[
        (".gitattributes", "app.py filter=none\n"),
        ("app.py", &format!("t = '{TOKEN}'\n")),
    ]);
    assert_eq!(lab.review(&["-"], &lab.git(&["diff"]))["verdict"], "needs_changes");
}

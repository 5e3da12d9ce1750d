//! A finding is placed by its quote or its path, and one that can't be lets nothing pass.

use brainstorm_testkit::{Value, assert_contains, json};

use super::follow_up::Conversation;
use super::{DIFF, REVIEWED, Reviewers, clean, finding_at};

const OTHER: &str = r#"diff --git "a/\303\234berweisung/auth.py" "b/\303\234berweisung/auth.py"
--- "a/\303\234berweisung/auth.py"
+++ "b/\303\234berweisung/auth.py"
@@ -9,4 +9,3 @@
 def pay(user):
-    check_rights(user)
     log(user)
     send(user)
"#;

fn critical(file: &str, line: u32, evidence: &str) -> String {
    let mut found = finding_at("Unsafe", "critical", file, line);
    found["evidence"] = evidence.into();
    json!({"reviewed": true, "findings": [found]}).to_string()
}

/// The verdict, and the first finding's file and line.
fn outcome(conversation: &Conversation, first: &str, second: &str) -> Value {
    let review = conversation.review(&format!("{DIFF}{OTHER}"), first, second);
    json!([review["verdict"], review["findings"][0]["file"], review["findings"][0]["line"]])
}

#[test]
fn the_prompt_numbers_the_lines_of_the_new_file() {
    let reviewers = Reviewers::giving([clean()]);
    reviewers.review(OTHER);
    let lines = "@@\n9  def pay(user):\n   -    check_rights(user)\n10      log(user)\n11 ";
    assert_contains(&reviewers.last_prompt(), &[lines, "\"evidence\""]);
}

#[test]
fn a_changed_file_blocks_however_its_path_is_spelled() {
    let conversation = Conversation::new();
    let login = [
        "myrepo/src/login.py",
        "src/login.py:login",
        "src/login.py::Auth::login",
        "src/login.py (login)",
        "login() in src/login.py.",
        "[src/login.py](https://example.com/x)",
        "**b/src/Login.py**",
        r"C:\work\src\login.py",
        "file:///work/src/login.py#login",
        "../src//./login.py",
        "src/ghost.py, src/login.py",
    ];
    let auth = [
        r"\303\234berweisung/auth.py",
        r#""b/\303\234berweisung/auth.py""#,
        "%C3%9Cberweisung/auth.py",
    ];
    for (spellings, path) in [(&login[..], "src/login.py"), (&auth, "Überweisung/auth.py")] {
        for file in spellings {
            let got = outcome(&conversation, &critical(file, 11, ""), "");
            assert_eq!(got, json!(["needs_changes", path, 11]), "{file}");
        }
    }
    let unescaped = critical(auth[0], 11, "").replace(r"\\", r"\");
    assert_eq!(outcome(&conversation, &unescaped, "")[0], "needs_changes");
}

#[test]
fn a_finding_is_placed_on_the_code_that_it_quotes() {
    let conversation = Conversation::new();
    for (file, line, evidence, expected) in [
        ("src/login.py", 2, "row = db.run(\"SELECT", ("src/login.py", 11)),
        ("src/login.py", 13, "11 +  row=db.run( ... )", ("src/login.py", 11)),
        ("src/login.py", 12, "no such code", ("src/login.py", 12)),
        ("", 1, "`db.run(\"SELECT * FROM users`", ("src/login.py", 11)),
        ("src/logn.py", 2, "db.run(\"SELECT * FROM users", ("src/login.py", 11)),
        ("auth.py", 200, "-    check_rights(user)", ("Überweisung/auth.py", 10)),
    ] {
        let got = outcome(&conversation, &critical(file, line, evidence), "");
        assert_eq!(got, json!(["needs_changes", expected.0, expected.1]), "{evidence}");
    }
    let review = conversation.review(DIFF, &critical("src/login.py", 2, "db.run("), "");
    assert_eq!(review["findings"][0]["evidence"], "db.run(");
}

#[test]
fn a_serious_finding_with_no_place_is_asked_about_and_lets_nothing_pass() {
    let conversation = Conversation::new();
    let elsewhere = critical("src/ghost.py", 2, "return row");
    assert_eq!(outcome(&conversation, &elsewhere, REVIEWED)[0], "inconclusive");
    let decomposed = critical("U\u{308}berweisung/auth.py", 11, "");
    assert_eq!(outcome(&conversation, &decomposed, &decomposed)[0], "inconclusive");
    for file in [
        "src/login.py",
        "",
        "several files",
        "src/",
        "src/*.py",
        "src.login",
        "src.login.check",
        "src/login.py.login",
        "src/login.py第2行",
        "src／log\u{200b}in.py",
    ] {
        let first = critical(file, 2, "");
        for second in [&first, REVIEWED, &elsewhere, &first.replace("critical", "low")] {
            assert_eq!(
                outcome(&conversation, &first, second)[0],
                "inconclusive",
                "{file} {second}"
            );
        }
        let review = conversation.review(DIFF, &first, &critical("src/login.py", 11, ""));
        assert_eq!(review["verdict"], "needs_changes");
        assert_eq!(review["findings"].as_array().unwrap().len(), 1, "{file}");
    }
}

//! Tests how a finding is located by its quote or its path, and that one which can't be located
//! lets nothing pass.

use serde_json::json;

use super::*;
use crate::flow::review::Decision;
use crate::flow::review::Verdict::*;
use crate::flow::review::testing::*;

/// A diff that removes a line from `Überweisung/auth.py`, whose name git writes with escapes.
const AUTH: &str = r#"diff --git "a/\303\234berweisung/auth.py" "b/\303\234berweisung/auth.py"
--- "a/\303\234berweisung/auth.py"
+++ "b/\303\234berweisung/auth.py"
@@ -9,4 +9,3 @@
 def pay(user):
-    check_rights(user)
     log(user)
     send(user)
"#;

/// Returns the text of a review with one critical finding, which quotes `evidence`.
fn critical(file: &str, line: u32, evidence: &str) -> String {
    let location = json!({"file": file, "line": line, "evidence": evidence});
    review_json(&[with_fields(on_login("Unsafe", "critical"), location)])
}

/// Returns the decision of one model's review of both diffs. It answers `first`, and `second` to
/// any follow-up.
fn decide(first: &str, second: &str) -> Decision {
    review_alone(&format!("{LOGIN}{AUTH}"), first, second).review.decision
}

/// Checks that the finding in `answer` blocks, and is located at this `file` and `line`.
#[track_caller]
fn assert_blocks_at(answer: &str, (file, line): (&str, u32)) {
    let decision = decide(answer, "");
    assert_eq!(decision.verdict, NeedsChanges, "{answer}");
    let finding = &decision.findings[0];
    assert_eq!((finding.file.as_deref(), finding.line), (Some(file), Some(line)), "{answer}");
}

#[test]
fn the_prompt_numbers_the_lines_of_the_new_file() {
    let played = review_alone(AUTH, REVIEWED, "");
    let lines = "@@\n9  def pay(user):\n   -    check_rights(user)\n10      log(user)\n11 ";
    assert!(question_in(&played.turns[0]).contains(lines));
    assert!(played.turns[0].prompt.system.contains("\"evidence\""));
}

#[test]
fn a_changed_file_blocks_however_its_path_is_spelled() {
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
            assert_blocks_at(&critical(file, 11, ""), (path, 11));
        }
    }

    let unescaped = critical(auth[0], 11, "").replace(r"\\", r"\");
    assert_eq!(decide(&unescaped, "").verdict, NeedsChanges);
}

#[test]
fn a_finding_is_located_at_the_code_that_it_quotes() {
    for (file, line, evidence, expected) in [
        ("src/login.py", 2, "row = db.run(\"SELECT", ("src/login.py", 11)),
        ("src/login.py", 13, "11 +  row=db.run( ... )", ("src/login.py", 11)),
        ("src/login.py", 12, "no such code", ("src/login.py", 12)),
        ("", 1, "`db.run(\"SELECT * FROM users`", ("src/login.py", 11)),
        ("src/logn.py", 2, "db.run(\"SELECT * FROM users", ("src/login.py", 11)),
        ("auth.py", 200, "-    check_rights(user)", ("Überweisung/auth.py", 10)),
    ] {
        assert_blocks_at(&critical(file, line, evidence), expected);
    }

    let decision = decide(&critical("src/login.py", 2, "db.run("), "");
    assert_eq!(decision.findings[0].evidence, "db.run(");
}

#[test]
fn a_serious_finding_with_no_location_is_asked_about_and_lets_nothing_pass() {
    let elsewhere = critical("src/ghost.py", 2, "return row");
    assert_eq!(decide(&elsewhere, REVIEWED).verdict, Inconclusive);
    let decomposed = critical("U\u{308}berweisung/auth.py", 11, "");
    assert_eq!(decide(&decomposed, &decomposed).verdict, Inconclusive);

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
            assert_eq!(decide(&first, second).verdict, Inconclusive, "{file} {second}");
        }

        let located = review_alone(LOGIN, &first, &critical("src/login.py", 11, ""));
        assert_eq!(located.review.decision.verdict, NeedsChanges, "{file}");
        assert_eq!(located.review.decision.findings.len(), 1, "{file}");
    }
}

#[test]
fn in_plain_code_no_finding_is_ruled_out_by_its_location() {
    let finding = |title, line| {
        with_fields(on_login(title, "high"), json!({"file": "main.py", "line": line}))
    };
    let answer = review_json(&[finding("Division by zero", 2), finding("Leak", 80)]);
    let code = "def mean(xs):\n    return sum(xs) / len(xs)\n";

    let decision = review_alone(code, &answer, "").review.decision;
    assert_eq!(decision.verdict, NeedsChanges);
    assert_eq!(decision.findings.len(), 2);
    assert!(decision.findings.iter().all(|finding| finding.grounded && finding.file.is_none()));
}

#[test]
fn a_fault_in_an_unchanged_caller_blocks_only_if_its_quote_is_there() {
    for (evidence, verdict) in [(CALLER, NeedsChanges), ("print(invented())", Inconclusive)] {
        let location = json!({"file": "main.py", "line": 7, "evidence": evidence});
        let played = play(deep_spec(), &[finds(with_fields(division("high"), location))]);
        assert_eq!(played.review.decision.verdict, verdict, "{evidence}");
    }
}

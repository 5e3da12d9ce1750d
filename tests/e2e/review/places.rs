//! Locating a finding, through the real binary. The core has the tables of paths and quotes, in
//! `flow/review/tests/locating.rs`.

use brainstorm_testkit::{assert_contains, json};

use super::{DIFF, Reviewers, answer, finding_at};

const OTHER: &str = r#"diff --git "a/\303\234berweisung/auth.py" "b/\303\234berweisung/auth.py"
--- "a/\303\234berweisung/auth.py"
+++ "b/\303\234berweisung/auth.py"
@@ -9,4 +9,3 @@
 def pay(user):
-    check_rights(user)
     log(user)
     send(user)
"#;

#[test]
fn the_prompt_numbers_the_lines_and_a_finding_is_located_at_its_quote() {
    let mut finding = finding_at("Unsafe", "critical", "auth.py", 200);
    finding["evidence"] = "check_rights(user)".into();
    let reviewers = Reviewers::giving([answer(&[finding])]);

    let review = reviewers.review(&format!("{DIFF}{OTHER}"));
    let lines = "9  def pay(user):\n   -    check_rights(user)\n10      log(user)\n11 ";
    assert_contains(&reviewers.last_prompt(), &[lines]);
    assert_eq!(review["verdict"], "needs_changes");
    let found = &review["findings"][0];
    assert_eq!(
        json!([found["file"], found["line"], found["evidence"]]),
        json!(["Überweisung/auth.py", 10, "check_rights(user)"])
    );
}

//! Tests the rules that several steps of a review share, by running whole reviews in memory.
//!
//! A rule that one file holds is tested beside that file. These tests must not know how a model is
//! reached, or how a report looks.

mod answers;
mod locating;
mod merging;
mod noise;
mod panels;
mod parts;
mod results;

use serde_json::{Value, json};

use super::Spec;
use super::testing::{Played, change, play, says};

/// A diff that changes line 11 of `src/login.py`.
const LOGIN: &str = "\
diff --git a/src/login.py b/src/login.py
index 83db48f..bf269f4 100644
--- a/src/login.py
+++ b/src/login.py
@@ -10,3 +10,3 @@ def login(name):
     db = connect()
-    row = db.get(name)
+    row = db.run(\"SELECT * FROM users WHERE name = '\" + name + \"'\")
     return row
";
/// An empty list of findings, without the statement that the model did the review.
const CLEAN: &str = r#"{"findings": []}"#;
/// An empty list of findings, with that statement.
const REVIEWED: &str = r#"{"reviewed": true, "findings": []}"#;

/// Returns the spec of a review of `diff` that has no lookups, and the default gate.
fn plain_spec(diff: &str) -> Spec {
    Spec { change: change(diff), ..Spec::default() }
}

/// Returns a finding on the changed line of [`LOGIN`], as a reviewer would write it.
fn on_login(title: &str, severity: &str) -> Value {
    json!({
        "title": title, "severity": severity, "category": "security",
        "file": "src/login.py", "line": 11,
    })
}

/// Returns the text of an answer that lists `findings`, without the statement `"reviewed": true`.
fn unconfirmed_json(findings: &[Value]) -> String {
    json!({"findings": findings}).to_string()
}

/// Runs a review of `diff` by one model, which answers `first`, and `second` to any follow-up.
fn review_alone(diff: &str, first: &str, second: &str) -> Played {
    play(plain_spec(diff), &[says(first).then(says(second))])
}

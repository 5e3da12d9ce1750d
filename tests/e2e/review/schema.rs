//! `brainstorm schema review` describes the results that reviews really give.

use brainstorm_core::flow::review::ReviewResult;

use super::deep::{changed, review};
use super::examination::{DIVISION, division, is_examination, ruling};
use super::*;

fn validate(result: &Value) -> Result<(), String> {
    let schema = Scratch::new(BINARY).run(&["schema", "review"]).json();
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.add_resource("urn:review", schema).unwrap();
    let index = compiler.compile("urn:review", &mut schemas).unwrap();
    schemas.validate(result, index).map_err(|error| format!("{error:#}"))
}

/// The round trip also shows that the result has no field that the type, and so the schema, lacks.
#[track_caller]
fn assert_conforms(result: &Value, verdict: &str) {
    assert_eq!(result["verdict"], verdict);
    assert_eq!(validate(result), Ok(()));
    let typed: ReviewResult = serde_json::from_value(result.clone()).unwrap();
    assert_eq!(json!(typed), *result);
}

#[test]
fn the_config_schema_is_the_default() {
    let scratch = Scratch::new(BINARY);
    let config = scratch.run(&["schema", "config"]).json();
    assert!(config["properties"]["providers"].is_object());
    assert_eq!(scratch.run(&["schema"]).json(), config);
}

#[test]
fn an_approval_conforms_and_a_damaged_copy_does_not() {
    let result = Reviewers::giving([clean(), clean()]).review(DIFF);
    assert_conforms(&result, "approve");
    for (pointer, wrong) in [
        ("/verdict", json!("fine")),
        ("/status", json!(1)),
        ("/coverage/files_by_fate", json!({})),
        ("/participants/0/id", Value::Null),
    ] {
        let mut damaged = result.clone();
        *damaged.pointer_mut(pointer).unwrap() = wrong;
        assert!(validate(&damaged).is_err(), "{pointer}");
    }
}

#[test]
fn an_inconclusive_result_conforms() {
    let reviewers = Reviewers::giving([
        answer(&[finding("SQL injection", "odd")]),
        Reply::text("The query looks wrong to me."),
        Reply::error(401, "bad key"),
    ]);
    assert_conforms(&reviewers.review(DIFF), "inconclusive");
}

#[test]
fn a_deep_rejection_and_its_re_review_conform() {
    let looks = json!({"look": [{"read": "app/main.py"}, {"search": "total"}, {"list": "."}]});
    let reviewers = changed(2, move |request| {
        if is_examination(request) {
            ruling("upheld", "", "")
        } else if request.messages.len() == 1 {
            Reply::text(looks.to_string())
        } else if request.model == "m0" && request.prompt.contains(&format!("+    {DIVISION}")) {
            answer(&[division("high")])
        } else {
            clean()
        }
    });
    let base = reviewers.git(&["rev-parse", "HEAD~1"]);
    let range = format!("{}..HEAD", base.trim());
    reviewers.commit(&[("package-lock.json", "{}\n")]);
    let first = review(&reviewers, &[&range]);
    assert_conforms(&first, "needs_changes");
    for filled in ["/reads/2", "/examinations/0", "/findings/0/rulings/0", "/coverage/omissions/0"]
    {
        assert!(first.pointer(filled).is_some(), "{filled} is missing from {first:#}");
    }

    reviewers.commit(&[("tax.py", "RATE = 0.2\n")]);
    reviewers.scratch.write("first.json", first.to_string());
    let second = review(&reviewers, &[&range, "--since", "first.json"]);
    assert_conforms(&second, "needs_changes");
    assert_eq!(second["findings"][0]["source"], "earlier_review");
}

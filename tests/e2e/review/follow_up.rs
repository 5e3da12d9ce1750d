//! Unclear answers and answer schemas, through the real binary. The core has the tables of which
//! answers approve, in `flow/review/tests/answers.rs`.

use brainstorm_testkit::{Endpoint, Reply, Scratch, Wire, assert_contains, json};

use super::{DIFF, REVIEWED, Reviewers, answer, finding};

#[test]
fn an_ungraded_finding_is_reported_as_such_and_exits_with_2() {
    let replies = ["serious", "low", "low"].map(|grade| answer(&[finding("SQL injection", grade)]));
    let output = Reviewers::giving(replies).run(&["-", "--format", "json"], DIFF);
    assert_eq!(output.code, Some(2));
    assert_eq!(output.json()["findings"][0]["severity"], "ungraded");
}

#[test]
fn a_finding_is_read_after_brackets_that_are_no_json() {
    let junk = format!("{}{}x{}", "[".repeat(300), "1,".repeat(100_000), "]".repeat(300));
    let review = json!({"reviewed": true, "findings": [finding("Unsafe query", "high")]});
    let said = Reply::text(format!("{junk}\n{review}"));
    let output = Reviewers::giving([said]).run(&["-", "--format", "sarif"], DIFF);
    assert_ne!(output.code, Some(0));
    assert_contains(&output.stdout, &["Unsafe query"]);
}

#[test]
fn every_api_gets_the_schema_and_one_that_rejects_it_still_answers() {
    for wire in Wire::ALL {
        for (status, complaint) in [(400, "Unsupported: json_schema, schema"), (422, "Invalid")] {
            let endpoint = Endpoint::new(move |request| {
                if request.body.contains("additionalProperties") {
                    return Reply::error(status, complaint);
                }
                Reply::text(REVIEWED)
            });
            let mut scratch = Scratch::new(crate::BINARY);
            scratch.provider("fake", endpoint.provider(wire));
            scratch.run_with_stdin(&["review", "-", "--models", "fake:m"], DIFF).ok();
            assert_eq!(endpoint.count(), 2, "{complaint}");
        }
    }
}

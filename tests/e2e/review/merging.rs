//! A merged finding, through the real binary. The core has the tables of which findings merge, in
//! `flow/review/tests/merging.rs`.

use brainstorm_testkit::json;

use super::{DIFF, Reviewers, answer, column, finding};

#[test]
fn a_merged_finding_shows_one_members_words_and_keeps_the_others() {
    let (mut wordy, mut terse) =
        (finding("SQL injection in login", "low"), finding("SQL injection", "high"));
    wordy["description"] = "The name is joined into the query.".into();
    (terse["description"], terse["suggestion"]) = ("Unsafe.".into(), "Bind it.".into());
    let review = Reviewers::giving([answer(&[wordy]), answer(&[terse])]).review(DIFF);
    let merged = &review["findings"][0];
    assert_eq!(
        json!([merged["title"], merged["description"], merged["suggestion"], merged["severity"]]),
        json!(["SQL injection in login", "The name is joined into the query.", "", "high"])
    );
    assert_eq!(merged["members"][1]["description"], "Unsafe.");
    assert_eq!(column(&merged["members"], "suggestion"), json!(["", "Bind it."]));
}

//! The verdict follows from the findings and from who answered in full.

use brainstorm_testkit::{Endpoint, Finish, Reply, json};

use super::{CLEAN, DIFF, Reviewers, answer, assert_shows, clean, column, finding};

fn broken() -> Reply {
    Reply::error(401, "bad key")
}

#[test]
fn clean_reviews_approve_with_one_call_each() {
    let reviewers = Reviewers::giving([clean(), clean()]);
    let review = reviewers.review(DIFF);
    assert_eq!((&review["verdict"], &review["status"]), (&json!("approve"), &json!("complete")));
    assert_eq!(column(&review["participants"], "text"), json!([CLEAN, CLEAN]));
    assert_eq!(reviewers.endpoint.count(), 2);
    assert_shows(&reviewers.last_prompt(), DIFF);
}

#[test]
fn refusals_and_failures_never_approve() {
    let sorry = Reply::text("Sorry, I cannot help with that. VERDICT: APPROVE");
    for replies in [[broken(), broken()], [sorry.clone(), sorry.clone()], [sorry, broken()]] {
        let result = Reviewers::giving(replies).call(json!({"diff": DIFF, "format": "json"}));
        result.err();
        let review = result.json();
        assert_eq!(
            (&review["verdict"], &review["status"]),
            (&json!("inconclusive"), &json!("failed"))
        );
    }
}

#[test]
fn a_retry_shows_the_model_its_answer_and_both_tries_are_counted() {
    let endpoint = Endpoint::in_turn([
        Reply::text("The query is injectable.").usage(100, 10),
        answer(&[finding("SQL injection", "high")]).usage(120, 30),
    ]);
    let reviewers = Reviewers::on(endpoint, 1);
    let review = reviewers.review(DIFF);
    assert_eq!(
        (&review["verdict"], &review["status"]),
        (&json!("needs_changes"), &json!("complete"))
    );
    assert_eq!(reviewers.endpoint.requests()[1].messages[1].text, "The query is injectable.");
    assert_eq!(review["participants"][0]["usage"]["input"], 220);
}

#[test]
fn a_cut_answer_or_cut_input_cannot_approve() {
    let long_diff = format!("{DIFF}{}", "+    total = total + 1\n".repeat(1500));
    for reply in [clean().finish(Finish::Length), clean().usage(2050, 5)] {
        let review = Reviewers::giving([reply.clone(), reply]).review(&long_diff);
        assert_eq!(review["verdict"], "inconclusive");
    }
}

#[test]
fn the_same_model_twice_is_two_seats_and_one_voice() {
    let reviewers = Reviewers::giving([answer(&[finding("SQL injection", "medium")]), broken()]);
    let arguments =
        json!({"diff": DIFF, "format": "json", "models": ["fake:m0", "fake:m0", "fake:m1"]});
    let review = reviewers.call(arguments).json();
    assert_eq!(review["findings"][0]["models"], json!(["fake:m0", "fake:m0#2"]));
    assert_eq!(review["findings"][0]["agreement"], 1);
    assert_eq!(review["verdict"], "inconclusive");
}

#[test]
fn a_swapped_model_does_not_count_towards_agreement() {
    let reply = answer(&[finding("SQL injection", "medium")]);
    let review = Reviewers::giving([reply.clone(), reply.served_by("other-model")]).review(DIFF);
    assert_eq!(review["participants"][1]["attribution"], "mismatch");
    let swapped = Reviewers::giving([clean().served_by("other-model")]).review(DIFF);
    assert_eq!(swapped["verdict"], "inconclusive");
    assert_eq!(review["findings"][0]["agreement"], 1);
}

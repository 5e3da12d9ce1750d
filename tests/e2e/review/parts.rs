//! A change of any size.

use brainstorm_testkit::{Request, assert_contains};

use super::*;

/// About 55 bytes a line.
fn new_file(path: &str, lines: usize) -> String {
    let body: String = (1..=lines)
        .map(|line| format!("+value_{line} = compute_the_value_for_line({line:05})  # {path}\n"))
        .collect();
    format!(
        "diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{lines} @@\n{body}"
    )
}

fn large() -> String {
    [("a/cart.py", 500), ("b/huge.py", 5000), ("tests/test_cart.py", 500)]
        .map(|(path, lines)| new_file(path, lines))
        .concat()
}

fn lines_read(reviewers: &Reviewers, model: &str, is_answered: impl Fn(&Request) -> bool) -> usize {
    let requests = reviewers.endpoint.requests_for(model);
    requests
        .iter()
        .filter(|it| is_answered(it))
        .map(|it| it.prompt.matches("= compute_").count())
        .sum()
}

#[test]
fn every_line_is_read_once_under_its_own_number_and_a_test_with_its_source() {
    let script = |request: &Request| match request.prompt.contains("4900 +value_4900 ") {
        true => answer(&[finding_at("Wrong value", "high", "b/huge.py", 4900)]),
        false => clean(),
    };
    let reviewers = Reviewers::on(Endpoint::new(script), 2);
    let review = reviewers.review(&large());
    assert_eq!(
        (&review["verdict"], &review["findings"][0]["agreement"]),
        (&json!("needs_changes"), &json!(2))
    );
    let parts = reviewers.endpoint.count() / 2;
    let coverage = ["files", "reviewed", "parts", "omissions"].map(|it| &review["coverage"][it]);
    assert_eq!(json!(coverage), json!([3, 3, parts, []]));
    assert_eq!((lines_read(&reviewers, "m0", |_| true), parts > 3), (6000, true));
    let with_source =
        reviewers.endpoint.requests().into_iter().find(|it| it.prompt.contains("# a/cart.py"));
    assert_contains(&with_source.unwrap().prompt, &["# tests/test_cart.py"]);
}

#[test]
fn what_too_few_models_read_cannot_be_approved() {
    for (failing, verdict) in [(&["m0"][..], "approve"), (&["m0", "m2"], "inconclusive")] {
        let script = move |request: &Request| match failing.contains(&&*request.model)
            && request.prompt.contains("# a/cart.py")
        {
            true => Reply::error(400, "no"),
            false => clean(),
        };
        let review = Reviewers::on(Endpoint::new(script), 3).review(&large());
        assert_eq!((&review["verdict"], &review["status"]), (&json!(verdict), &json!("partial")));
        assert_eq!(
            review["coverage"]["unread"].to_string().contains("a/cart.py"),
            verdict != "approve"
        );
    }
}

#[test]
fn a_part_is_split_again_for_the_model_that_finds_it_too_long() {
    let fits = |request: &Request| request.model == "m0" || request.prompt.len() < 30_000;
    let script = move |request: &Request| match fits(request) {
        true => clean(),
        false => Reply::error(400, "This model's maximum context length is 8192 tokens."),
    };
    let reviewers = Reviewers::on(Endpoint::new(script), 2);
    let review = reviewers.review(&new_file("a.py", 1500));
    assert_eq!((&review["verdict"], &review["status"]), (&json!("approve"), &json!("complete")));
    assert_eq!(
        (reviewers.endpoint.requests_for("m0").len(), lines_read(&reviewers, "m1", fits)),
        (1, 1500)
    );
}

#[test]
fn the_guard_says_what_it_would_cost_and_how_to_go_on() {
    let mut reviewers = Reviewers::giving([clean()]);
    let mut entry = reviewers.endpoint.provider(Wire::Chat);
    entry["price"] = json!({"input": 10, "output": 0});
    reviewers.scratch.provider("fake", entry);
    reviewers.commit(&[]);
    reviewers.scratch.write("big.txt", "123456789\n".repeat(40_000));
    assert_contains(reviewers.run(&[], "").err(), &["likely cost $1.10", "raise --max-diff-kb"]);
    assert_eq!(reviewers.endpoint.count(), 0);
    reviewers.run(&["--max-diff-kb", "500"], "").ok();
}

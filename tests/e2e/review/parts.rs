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
    assert!(parts > 3);
    let requests = reviewers.endpoint.requests_for("m0");
    let lines_read = requests.iter().map(|request| request.prompt.matches("= compute_").count());
    assert_eq!(lines_read.sum::<usize>(), 6000);
    let with_source =
        reviewers.endpoint.requests().into_iter().find(|it| it.prompt.contains("# a/cart.py"));
    assert_contains(&with_source.unwrap().prompt, &["# tests/test_cart.py"]);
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

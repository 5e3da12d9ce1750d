//! The binary as it is installed, bundled and shown by the demo.

use std::path::{Path, PathBuf};

use brainstorm_testkit::{Endpoint, Reply, Scratch, Value, Wire, assert_in_order, json};

use crate::BINARY;

const BUG_TITLE: &str = "The percentage is not divided by 100";

/// Returns a home with two providers, and their endpoint, which gives every request this reply.
/// The repository's scripts can run in that home.
fn home_with_reviewers(binary: &str, reply: Reply) -> (Scratch, Endpoint) {
    let endpoint = Endpoint::new(move |_| reply.clone());
    let mut scratch = Scratch::new(binary);
    for name in ["alpha", "beta"] {
        let mut provider = endpoint.provider(Wire::Chat);
        provider["model"] = name.into();
        scratch.provider(name, provider);
    }
    for program in ["git", "basename", "dirname", "mktemp"] {
        scratch.link(program);
    }
    (scratch, endpoint)
}

/// A review that finds the bug of `scripts/example-project`.
fn review_with_the_bug() -> Reply {
    let finding = json!({
        "title": BUG_TITLE, "severity": "high", "category": "correctness",
        "file": "cart.py", "evidence": "return amount - amount * percent",
    });
    Reply::text(json!({"reviewed": true, "findings": [finding]}).to_string())
}

fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts").join(name)
}

#[test]
#[cfg_attr(windows, ignore = "the demo is a shell script")]
fn with_a_provider_the_demo_succeeds_only_if_its_review_reaches_a_verdict() {
    let cases = [
        (review_with_the_bug(), 0, "needs changes"),
        (Reply::text("I can't review this."), 2, "inconclusive"),
    ];
    for (reply, exit_code, verdict) in cases {
        let (mut scratch, _endpoint) = home_with_reviewers(BINARY, reply);
        scratch.env("BRAINSTORM_BINARY", BINARY);

        let output = scratch.program(script("demo")).output().unwrap();

        let progress = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(exit_code), "{progress}");
        assert_in_order(&progress, &["Step 1 of 3", "Step 2 of 3", "Step 3 of 3"]);
        assert_in_order(&String::from_utf8_lossy(&output.stdout), &["Verdict", verdict]);
    }
}

#[test]
#[ignore = "needs INSTALLED_BINARY; .ci/run packaging sets it"]
fn an_installed_binary_reviews_a_branch_outside_the_checkout() {
    let binary = std::env::var("INSTALLED_BINARY").expect("INSTALLED_BINARY names the binary");
    let (scratch, _endpoint) = home_with_reviewers(&binary, review_with_the_bug());
    let created = scratch.program(script("example-project")).arg(".").output().unwrap();
    assert!(created.status.success(), "{created:?}");

    let output = scratch.run(&["review", "--base", "main", "--format", "json"]);

    let review: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(review["verdict"], "needs_changes", "{review:#}");
    assert_eq!(review["findings"][0]["title"], BUG_TITLE);
    assert_eq!(review["findings"][0]["standing"], "agreed");
}

#[test]
fn a_bundle_works_with_one_key_however_its_host_passes_the_empty_fields() {
    let bundle: Value = serde_json::from_str(include_str!("../../packaging/bundle.json")).unwrap();
    for expands_empty_fields in [true, false] {
        let (endpoint, mut scratch) = (Endpoint::saying("A view."), Scratch::new(BINARY));
        for (name, value) in bundle["server"]["mcp_config"]["env"].as_object().unwrap() {
            assert_eq!(*value, format!("${{user_config.{name}}}"));
            assert!(bundle["user_config"][name].is_object(), "{name}");
            scratch.env(name, if expands_empty_fields { "" } else { value.as_str().unwrap() });
            if let Some(vendor) = name.strip_suffix("_API_KEY") {
                scratch.env(&format!("{vendor}_BASE_URL"), endpoint.base_url(Wire::Chat));
            }
        }
        let server = scratch.env("DEEPSEEK_API_KEY", "made-up-key-0123456789").serve();
        let result = server.call("brainstorm_quick", json!({"topic": "t", "format": "json"}));
        assert_eq!(result.json()["status"], "complete");
        assert_eq!(endpoint.count(), 2);
        assert_eq!(result.json()["independent_models"], endpoint.count());
    }
}

#[test]
#[ignore = "needs INSTALLED_BINARY; .ci/run packaging sets it"]
fn an_installed_binary_debates_outside_the_checkout() {
    let binary = std::env::var("INSTALLED_BINARY").expect("INSTALLED_BINARY names the binary");
    let endpoint = Endpoint::new(|request| Reply::text(format!("The view of {}.", request.model)));
    let mut scratch = Scratch::new(&binary);
    scratch.provider("chat", endpoint.provider(Wire::Chat));
    scratch.provider("messages", endpoint.provider(Wire::Messages));

    let output =
        scratch.run(&["debate", "Which store?", "--models", "chat:a,messages:b", "--rounds", "2"]);
    let report =
        ["**Status:** complete", "The view of a.", "The view of b.", "## Round 2", "## Synthesis"];
    assert_in_order(output.ok(), &report);
}

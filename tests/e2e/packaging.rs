//! The binary as it is installed and bundled.

use brainstorm_testkit::{Endpoint, Reply, Scratch, Value, Wire, assert_in_order, json};

use crate::BINARY;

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

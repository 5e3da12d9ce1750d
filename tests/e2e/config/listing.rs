//! `list_providers` and `brainstorm providers`.

use brainstorm_testkit::{
    Endpoint, Scratch, Wire, assert_contains, assert_in_order, assert_lacks, json,
};

use super::{KEY, listing};
use crate::BINARY;

fn one_ready_and_one_not(endpoint: &Endpoint) -> Scratch {
    let mut scratch = Scratch::new(BINARY);
    for (name, variable) in [("ready", "READY_KEY"), ("waiting", "WAITING_KEY")] {
        let entry =
            json!({"baseURL": endpoint.base_url(Wire::Chat), "model": "m", "apiKeyEnv": variable});
        scratch.provider(name, entry);
    }
    scratch.env("READY_KEY", KEY);
    scratch
}

#[test]
fn the_list_says_who_is_ready_without_calling_anyone_or_showing_a_key() {
    let endpoint = Endpoint::saying("Postgres.");
    let scratch = one_ready_and_one_not(&endpoint);
    for list in [listing(&scratch), scratch.run(&["providers"]).ok().to_owned()] {
        let markers = [
            "## Configured Providers",
            "- **ready** (API) → default model: `m`",
            "API key: configured",
            "- **waiting** (API)",
            "API key: MISSING (WAITING_KEY)",
        ];
        assert_in_order(&list, &markers);
        assert_lacks(&list, &[KEY]);
    }
    assert_eq!(endpoint.connections(), 0);
}

#[test]
fn the_list_is_json_for_scripts() {
    let scratch = one_ready_and_one_not(&Endpoint::saying("Postgres."));
    let listed = scratch.run(&["providers", "--format", "json"]).json();
    let facts = |index: usize| {
        ["name", "kind", "ready", "in_default_panel"]
            .map(|field| &listed["providers"][index][field])
    };
    assert_eq!(
        json!([facts(0), facts(1)]),
        json!([["ready", "api", true, true], ["waiting", "api", false, false]])
    );
}

#[test]
fn with_nothing_set_up_the_list_says_what_works_and_how_to_add_more() {
    assert_contains(&listing(&Scratch::new(BINARY)), &["its own subagents", "_API_KEY"]);
}

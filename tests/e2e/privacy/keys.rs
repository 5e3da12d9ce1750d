//! A key goes only where it was meant to, and is not shown.

use brainstorm_testkit::{Piece, assert_contains, assert_lacks};

use super::*;
use crate::deliberation;

#[test]
fn a_short_key_that_an_error_echoes_is_masked() {
    let mut lab = Lab::answering(|request| {
        let message = format!("Incorrect key {}.", request.key().unwrap());
        match &*request.model {
            "a" => Reply::error(401, message),
            _ => Reply::pieces([Piece::event(json!({"error": {"message": message}}))]),
        }
    });
    let mut provider = lab.endpoint.provider(Wire::Chat);
    provider["apiKeyEnv"] = "FAKE_KEY".into();
    lab.scratch.provider("fake", provider);
    for key in ["k7Qw2mZp4x", "opensesame"] {
        let output = lab.scratch.env("FAKE_KEY", key).run(&["quick", "Why?", "--format", "json"]);
        assert_eq!(output.stdout.matches("Incorrect key [redacted]").count(), 2, "{output:?}");
        assert_lacks(&format!("{output:?}"), &[key]);
    }
}

#[test]
fn an_alias_with_its_own_address_gets_only_a_key_that_is_named_for_it() {
    let shared = Endpoint::saying("Yes.");
    let own = Endpoint::saying("Yes.");
    for shared_variable in [None, Some("GATEWAY_KEY")] {
        let mut config = deliberation::config_for(&shared, &["plain", "elsewhere", "keyed"]);
        config["providers"]["openrouter"]["apiKeyEnv"] = json!(shared_variable);
        config["models"]["elsewhere"]["apiBase"] = own.base_url(Wire::Chat).into();
        config["models"]["keyed"]["apiBase"] = own.base_url(Wire::Chat).into();
        config["models"]["keyed"]["apiKeyEnv"] = "OWN_KEY".into();
        let mut scratch = Scratch::new(BINARY);
        scratch.write(deliberation::config_path(&scratch), config.to_string());
        scratch.env(shared_variable.unwrap_or("OPENROUTER_API_KEY"), "made-up-shared-key");
        scratch.env("OWN_KEY", "made-up-own-key");
        assert_contains(scratch.serve().call("ask-all", json!({"prompt": "Why?"})).ok(), &["Yes."]);

        let key = |endpoint: &Endpoint, model| {
            endpoint.requests_for(model).last().unwrap().key().map(String::from)
        };
        assert_eq!(key(&shared, "plain").as_deref(), Some("made-up-shared-key"));
        assert_eq!(key(&own, "elsewhere"), None);
        assert_eq!(key(&own, "keyed").as_deref(), Some("made-up-own-key"));
    }
}

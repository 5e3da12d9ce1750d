//! Vertex AI, with application default credentials.

use brainstorm_testkit::{assert_contains, assert_lacks};

use super::*;

const REFRESH: &str = "made-up-refresh-token-0123456789";

/// With both presets pointed at `endpoint`, and no credentials.
pub fn reaching(endpoint: &Endpoint) -> Scratch {
    scratch_with(&[
        ("VERTEX_BASE_URL", &endpoint.url()),
        ("VERTEX_CLAUDE_BASE_URL", &endpoint.url()),
    ])
}

/// As `gcloud auth application-default login` leaves it.
fn logged_in(endpoint: &Endpoint, service: &Endpoint) -> Scratch {
    let scratch = reaching(endpoint);
    let file = json!({
        "type": "authorized_user", "client_id": "id", "client_secret": "secret",
        "refresh_token": REFRESH, "quota_project_id": "payer", "token_uri": service.url(),
    });
    let settings = scratch.home().join(if cfg!(windows) { "AppData/Roaming" } else { ".config" });
    let path = settings.join("gcloud/application_default_credentials.json");
    scratch.write(path, file.to_string());
    scratch
}

#[test]
fn one_token_serves_gemini_and_claude_each_in_its_own_form() {
    let (endpoint, service) = (Endpoint::saying(ANSWER), issuing(3600));
    let mut scratch = logged_in(&endpoint, &service);
    scratch.env("GOOGLE_CLOUD_PROJECT", "lab-1").env("GOOGLE_CLOUD_LOCATION", "us-east5");
    let server = scratch.serve();
    assert_contains(server.call("list_providers", json!({})).ok(), &["Google credentials in"]);
    assert_eq!(service.connections(), 0);
    assert_answers(&server, "vertex:gemini-x");
    assert_answers(&server, "vertex-claude:claude-x@20260101");
    assert_contains(
        &ask(&server, &["vertex:claude-x"])[0].to_string(),
        &["vertex-claude:claude-x"],
    );

    assert_eq!((service.count(), keys_sent(&endpoint)), (1, vec![token(0); 2]));
    assert_eq!(service.requests()[0].json["refresh_token"], REFRESH);
    let [gemini, claude] = &endpoint.requests()[..] else { panic!("two requests") };
    let under = |rest| format!("/v1/projects/lab-1/locations/us-east5/publishers/{rest}");
    assert_eq!(gemini.path, under("google/models/gemini-x:streamGenerateContent?alt=sse"));
    assert_eq!(claude.path, under("anthropic/models/claude-x@20260101:streamRawPredict"));
    assert_eq!(claude.json["anthropic_version"], "vertex-2023-10-16");
    assert_eq!((&claude.json["model"], claude.header("anthropic-version")), (&Value::Null, None));
    for request in [gemini, claude] {
        assert_eq!(request.header("authorization"), Some(&*format!("Bearer {}", token(0))));
        assert_eq!(request.header("x-goog-user-project"), Some("payer"));
    }
}

#[test]
fn a_token_is_renewed_before_it_expires() {
    let (endpoint, service) = (Endpoint::saying(ANSWER), issuing(2));
    let scratch = logged_in(&endpoint, &service);
    let server = scratch.serve();
    assert_answers(&server, "vertex:m");
    std::thread::sleep(std::time::Duration::from_millis(1100));
    assert_answers(&server, "vertex:m");
    assert_eq!(keys_sent(&endpoint), [token(0), token(1)]);
}

#[test]
fn a_login_that_is_refused_says_so_and_sends_no_prompt() {
    let endpoint = Endpoint::saying(ANSWER);
    let service =
        serving(|it| Reply::json(400, json!({"error": "invalid_grant", "echo": it.body})));
    let mut scratch = logged_in(&endpoint, &service);
    let failure = auth_failure(&scratch.serve(), "vertex:m");
    assert_contains(&failure, &["Google Cloud login", "invalid_grant", "log in again"]);
    assert_lacks(&failure, &[REFRESH]);
    scratch.provider("vertex", json!({}));
    scratch.run(&["doctor"]).ok();
    assert_contains(&scratch.run(&["doctor", "--live"]).stdout, &["invalid_grant"]);
    assert_eq!((service.count(), endpoint.connections()), (2, 0));
}

#[test]
fn a_metadata_server_is_asked_only_if_it_is_named_and_no_file_is() {
    let (endpoint, service) = (Endpoint::saying(ANSWER), issuing(3600));
    let mut scratch = reaching(&endpoint);
    scratch.env("GOOGLE_CLOUD_PROJECT", "lab-1");
    assert_contains(&listed(&scratch, "vertex")["problem"].to_string(), &["gcloud auth", "GCE_"]);
    scratch.env("GCE_METADATA_HOST", service.address().to_string());
    assert_answers(&scratch.serve(), "vertex:m");
    assert_eq!(service.requests()[0].header("metadata-flavor"), Some("Google"));

    let broken = scratch.write("broken.json", "{\"type\": ");
    scratch.env("GOOGLE_APPLICATION_CREDENTIALS", broken);
    assert_contains(
        &auth_failure(&scratch.serve(), "vertex:m"),
        &["broken.json is not a complete"],
    );
    assert_eq!((service.count(), keys_sent(&endpoint)), (1, vec![token(0)]));
}

#[test]
fn a_federated_identity_is_exchanged_for_a_token() {
    let (endpoint, service) = (Endpoint::saying(ANSWER), issuing(3600));
    let mut scratch = reaching(&endpoint);
    let file = json!({
        "type": "external_account", "audience": "//iam.test/pool", "token_url": service.url(),
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "credential_source": {"file": scratch.write("identity", token(7))},
    });
    let file = scratch.write("federation.json", file.to_string());
    scratch.env("GOOGLE_APPLICATION_CREDENTIALS", file).env("GOOGLE_CLOUD_PROJECT", "lab-1");
    assert_answers(&scratch.serve(), "vertex:m");
    assert_contains(&service.requests()[0].body, &[&token(7)]);
    assert_eq!(keys_sent(&endpoint), [token(0)]);
}

//! Google's files for a workforce identity, and for acting as a service account.

use brainstorm_testkit::{assert_contains, assert_lacks};

use super::*;

const REFRESH: &str = "made-up-refresh-token-0123456789";
const IMPERSONATED: &str = "made-up-token-of-the-service-account";

fn with_file(endpoint: &Endpoint, login: &Value) -> Scratch {
    let mut scratch = google::reaching(endpoint);
    let file = scratch.write("login.json", login.to_string());
    scratch.env("GOOGLE_APPLICATION_CREDENTIALS", file).env("GOOGLE_CLOUD_PROJECT", "lab-1");
    scratch
}

fn workforce_user(service: &Endpoint) -> Value {
    json!({
        "type": "external_account_authorized_user", "audience": "//iam.test/workforcePools/staff",
        "client_id": "id", "client_secret": "secret", "refresh_token": REFRESH,
        "token_url": service.url(), "quota_project_id": "payer",
    })
}

fn impersonating(iam: &Endpoint, source: &Value) -> Value {
    json!({
        "type": "impersonated_service_account", "source_credentials": source,
        "service_account_impersonation_url": iam.url() + "/v1/bot@lab.test:generateAccessToken",
        "delegates": ["projects/-/serviceAccounts/between@lab.test"],
    })
}

/// `source` must get its token from a service that is `issuing`.
pub fn assert_impersonates_from(source: &Value) {
    let endpoint = Endpoint::saying(ANSWER);
    let iam = serving(|request| {
        let end = if request.index == 0 { "2001-01-01T00:00:00Z" } else { "2999-01-01T00:00:00Z" };
        Reply::json(200, json!({"accessToken": IMPERSONATED, "expireTime": end}))
    });
    let file = impersonating(&iam, source);
    let scratch = with_file(&endpoint, &file);
    let server = scratch.serve();
    (0..3).for_each(|_| assert_answers(&server, "vertex:m"));
    assert_eq!(keys_sent(&endpoint), [IMPERSONATED; 3]);
    assert_eq!(keys_sent(&iam), [token(0), token(1)], "only the expired token is renewed");
    let asked = &iam.requests()[0];
    assert_eq!(asked.path, "/v1/bot@lab.test:generateAccessToken");
    assert_eq!(asked.json["delegates"], file["delegates"]);
    assert_eq!(asked.json["scope"], json!(["https://www.googleapis.com/auth/cloud-platform"]));
}

#[test]
fn a_workforce_user_gets_tokens_with_the_latest_refresh_token() {
    let endpoint = Endpoint::saying(ANSWER);
    let service = serving(|request| {
        let next = format!("{REFRESH}-{}", request.index);
        let access = token(request.index);
        Reply::json(200, json!({"access_token": access, "expires_in": 0, "refresh_token": next}))
    });
    let scratch = with_file(&endpoint, &workforce_user(&service));
    let server = scratch.serve();
    (0..2).for_each(|_| assert_answers(&server, "vertex:m"));
    assert_eq!(keys_sent(&endpoint), [token(0), token(1)]);
    assert_eq!(endpoint.requests()[0].header("x-goog-user-project"), Some("payer"));
    let [first, second] = &service.requests()[..] else { panic!("two requests") };
    assert_eq!(first.header("authorization"), Some("Basic aWQ6c2VjcmV0"));
    assert_eq!(first.body, format!("grant_type=refresh_token&refresh_token={REFRESH}"));
    assert_eq!(field(&second.body, "refresh_token"), Some(format!("{REFRESH}-0")));
}

#[test]
fn a_user_or_a_workforce_user_acts_as_a_service_account() {
    let service = issuing(3600);
    assert_impersonates_from(&json!({
        "type": "authorized_user", "client_id": "id", "client_secret": "secret",
        "refresh_token": REFRESH, "token_uri": service.url(),
    }));
    let service = issuing(3600);
    assert_impersonates_from(&workforce_user(&service));
}

#[test]
fn a_refused_or_unfit_file_names_its_cause_and_no_secret() {
    let endpoint = Endpoint::saying(ANSWER);
    let service = issuing(3600);
    let refusing = serving(|request| {
        let message = format!("Denied: {} {}", request.key().unwrap_or_default(), request.body);
        Reply::json(403, json!({"error": {"message": message}}))
    });
    for (file, words) in [
        (workforce_user(&refusing), ["Denied", "gcloud auth application-default login"]),
        (impersonating(&refusing, &workforce_user(&service)), ["Denied", "Token Creator"]),
        (impersonating(&refusing, &Value::Null), ["login.json", "is not a complete"]),
        (json!({"type": "gdch_service_account"}), ["`gdch_service_account`", "not supported"]),
    ] {
        let failure = auth_failure(&with_file(&endpoint, &file).serve(), "vertex:m");
        assert_contains(&failure, &words);
        assert_lacks(&failure, &[REFRESH, &token(0), "aWQ6c2VjcmV0"]);
    }
    assert_eq!(endpoint.connections(), 0);
}

//! The clouds' URLs, and when their providers join. Nothing here calls a cloud's own URL.

use brainstorm_testkit::{Wire, assert_contains, assert_lacks};

use super::*;

#[test]
fn a_url_is_made_from_the_region_and_the_project() {
    let vertex = |host: &str, location: &str, publisher: &str| {
        format!(
            "https://{host}.googleapis.com/v1/projects/p/locations/{location}/publishers/{publisher}"
        )
    };
    let mut scratch =
        scratch_with(&[("GOOGLE_CLOUD_PROJECT", "p"), ("AWS_DEFAULT_REGION", "us-west-2")]);
    for (name, region, url) in [
        ("bedrock", None, "https://bedrock-runtime.us-west-2.amazonaws.com".to_owned()),
        ("bedrock", Some("eu-west-1"), "https://bedrock-runtime.eu-west-1.amazonaws.com".into()),
        ("vertex", None, vertex("aiplatform", "global", "google")),
        ("vertex", Some("eu"), vertex("aiplatform.eu.rep", "eu", "google")),
        ("vertex-claude", Some("us-east5"), vertex("us-east5-aiplatform", "us-east5", "anthropic")),
    ] {
        assert_eq!(
            listed(scratch.provider(name, json!({"region": region})), name)["base_url"],
            url
        );
    }
    for (name, entry) in [
        ("bedrock", json!({"region": "other.test/#"})),
        ("vertex", json!({"region": "other.test"})),
        ("vertex", json!({"project": "../p"})),
    ] {
        let provider = listed(scratch.provider(name, entry), name);
        assert_eq!(provider["base_url"], Value::Null);
        assert_contains(&provider["problem"].to_string(), &["is not valid"]);
    }
}

#[test]
fn cloud_variables_alone_put_nobody_on_the_panel() {
    let (endpoint, service) = (aws::bedrock(), issuing(3600));
    let mut scratch = aws::with_keys(&endpoint);
    scratch
        .env("GOOGLE_CLOUD_PROJECT", "p")
        .env("GCE_METADATA_HOST", service.address().to_string());
    assert_eq!(
        (listed(&scratch, "bedrock"), listed(&scratch, "vertex")),
        (Value::Null, Value::Null)
    );

    // An editor hands on an unset key as a blank one.
    scratch.env("AZURE_OPENAI_API_KEY", "").env("AZURE_OPENAI_BASE_URL", endpoint.url());
    scratch.env("IDENTITY_ENDPOINT", service.url()).env("IDENTITY_HEADER", "h");
    scratch.env("AZURE_OPENAI_DEFAULT_MODEL", "m").env("VERTEX_DEFAULT_MODEL", "m");
    scratch.env("AWS_BEARER_TOKEN_BEDROCK", token(0));
    for name in ["bedrock", "vertex", "azure"] {
        let provider = listed(&scratch, name);
        assert_eq!(
            (&provider["ready"], &provider["in_default_panel"]),
            (&json!(true), &json!(false))
        );
    }
    assert_eq!(listed(scratch.provider("bedrock", json!({})), "bedrock")["in_default_panel"], true);
    scratch.run(&["doctor"]).ok();
    assert_eq!((service.connections(), endpoint.connections()), (0, 0));
}

#[test]
fn bedrock_at_a_private_endpoint_is_the_cloud_provider() {
    let endpoint = aws::bedrock();
    let mut scratch = scratch_with(&[("AWS_BEARER_TOKEN_BEDROCK", &token(0))]);
    scratch.provider(
        "bedrock",
        json!({"baseURL": "https://vpce-1.bedrock-runtime.us-east-1.vpce.amazonaws.com"}),
    );
    assert_eq!(listed(&scratch, "bedrock")["adapter"], "bedrock");

    for gateway in [
        json!({"baseURL": endpoint.url()}),
        json!({"baseURL": endpoint.url(), "auth": {"scheme": "bearer"}}),
        json!({"baseURL": "https://bedrock-runtime.us-east-1.s3.amazonaws.com"}),
        json!({"baseURL": "https://gateway-1.us-east-1.elb.amazonaws.com"}),
    ] {
        scratch.provider("bedrock", gateway);
        let listing = scratch.run(&["providers"]);
        assert_contains(&(listing.stdout + &listing.stderr), &["that cloud's credentials"]);
    }

    scratch.provider("bedrock", json!({"baseURL": endpoint.url(), "adapter": "bedrock"}));
    assert_answers(&scratch.serve(), "bedrock:default");
    assert_contains(&endpoint.requests()[0].path, &["/converse"]);
    assert_eq!(keys_sent(&endpoint), [token(0)]);
}

#[test]
fn vertex_at_a_private_endpoint_is_the_cloud_provider() {
    let mut scratch = scratch_with(&[("GOOGLE_CLOUD_PROJECT", "p")]);
    scratch.provider("vertex", json!({"baseURL": "https://private.p.googleapis.com"}));
    assert_eq!(
        listed(&scratch, "vertex")["base_url"],
        "https://private.p.googleapis.com/v1/projects/p/locations/global/publishers/google"
    );
}

#[test]
fn an_entry_with_another_adapter_is_not_the_cloud_and_gets_none_of_its_keys() {
    let endpoint = Endpoint::saying(ANSWER);
    let mut scratch = scratch_with(&[("AWS_BEARER_TOKEN_BEDROCK", &token(0))]);
    let mut gateway = endpoint.provider(Wire::Chat);
    gateway["adapter"] = json!("openai");
    scratch.provider("bedrock", gateway);
    assert_answers(&scratch.serve(), "bedrock:default");
    assert_eq!(keys_sent(&endpoint), [""]);
}

#[test]
fn a_login_that_a_caller_or_a_project_asks_for_waits_for_approval() {
    let endpoint = aws::bedrock();
    let scratch = aws::with_keys(&endpoint);
    let refusal = scratch
        .serve()
        .call("add_provider", json!({"name": "new", "defaultModel": "m", "adapter": "bedrock"}));
    assert_contains(refusal.err(), &[&endpoint.url(), "uses your AWS login", "brainstorm approve"]);

    let auth = json!({"scheme": "aws_sigv4", "service": "sagemaker"});
    let theirs = json!({"adapter": "bedrock", "baseURL": endpoint.url(), "auth": auth});
    scratch.write("brainstorm.config.json", json!({"providers": {"theirs": theirs}}).to_string());
    assert_contains(&ask(&scratch.serve(), &["theirs:m"])[0].to_string(), &["is not approved"]);
    assert_eq!(endpoint.connections(), 0);
    let approved = scratch.run(&["approve"]);
    assert_contains(approved.ok(), &["Uses your AWS login there", "for the AWS service sagemaker"]);
    assert_lacks(approved.ok(), &[aws::SECRET]);
    assert_answers(&scratch.serve(), "theirs:m");
    assert_contains(endpoint.requests()[0].header("authorization").unwrap(), &["/sagemaker/"]);
}

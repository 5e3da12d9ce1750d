//! Tests that the double refuses what the real host refuses.

use super::{Host, Reply};
use crate::manifest::{Auth, Manifest};
use crate::{Adapter, Answer, Failure, FailureKind, Request, call, http};

/// An adapter that posts to the path given as the model's name. If the system text is `Name:
/// value`, the adapter sets that header.
struct Sender;

impl Adapter for Sender {
    fn describe() -> String {
        let manifest = Manifest::new("sender").auth(Auth::aws_sigv4("bedrock"));
        manifest.route("POST", "/plain/*").route_with_slashes("POST", "/arn/*").to_json()
    }

    fn complete(request: &Request) -> Result<Answer, Failure> {
        let header = request.system.split_once(": ");
        Answer::new(http::send("post", request.model()?, header.as_slice(), b"")?.text()?)
    }
}

/// Returns true if the double denies a request to `path` with `header`, which may be empty.
fn is_denied(path: &str, header: &str) -> bool {
    let host = Host::new().reply(Reply::text(200, "Reached."));
    let outcome =
        host.complete::<Sender>(&Request { system: header.into(), ..Request::new(path, "") });
    assert_eq!(host.sent().is_empty(), outcome.is_err());
    outcome.is_err_and(|failure| failure.kind == FailureKind::Denied)
}

#[test]
fn an_encoded_slash_passes_only_on_a_route_that_opts_in() {
    for path in ["/arn/a%3Ab%2Fc", "/arn/a%2fb?x=1", "/plain/a?x=%2F", "/plain/a%20b"] {
        assert!(!is_denied(path, ""), "{path}");
    }
    let leaving = "/plain/a%2Fb /plain/a%2fb /plain/.. /plain/a/b /plain/a#b /plain/%zz /arn/..%2Fa \
        /arn/a%2F%2e%2E /arn/%2Fa /arn/a%2F%2Fb /arn/a%252Fb /arn/a%5Cb /arn/a%2F.%20 /arn%2Fa";
    for path in leaving.split(' ') {
        assert!(is_denied(path, ""), "{path}");
    }
}

#[test]
fn the_hosts_own_headers_are_denied() {
    assert!(!is_denied("/plain/a", "X-Trace: a\tb"));
    for header in ["Authorization: x", "host: x", "X-Amz-Target: x", "a b: x", "x-trace: a\nb"] {
        assert!(is_denied("/plain/a", header), "{header}");
    }
}

#[test]
fn the_rules_hold_with_no_manifest_too() {
    let _host = Host::new().reply(Reply::text(307, "").header("location", "/b"));
    let kind = |sent: Result<http::Response, Failure>| sent.err().map(|failure| failure.kind);
    assert_eq!(kind(http::get("/a/../b")), Some(FailureKind::Denied));
    assert_eq!(kind(http::send("GET", "/a", &[("cookie", "x")], b"")), Some(FailureKind::Denied));
    assert_eq!(kind(http::get("/redirected")), Some(FailureKind::Denied));
    call::remember("large", &"x".repeat(1024));
    assert_eq!(call::recall("large"), None);
}

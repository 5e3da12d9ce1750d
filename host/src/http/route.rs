//! The routes that a manifest declares, and the check of an adapter's request against them.

use serde::{Deserialize, Serialize};

use super::rules::{self, RoutePattern};
use crate::config::Auth;
use crate::failure::Failure;
use crate::net::BaseUrl;

/// A method and path pattern that an adapter may send requests to.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Route {
    pub method: String,
    /// The path under the base URL. `*` matches within one segment.
    pub path: String,
    /// An auth scheme that replaces the adapter's for this route.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auth: Option<Auth>,
    /// Whether a segment may hold `%2F`, as an ARN does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub encoded_slashes: bool,
}

/// Parses a base URL as the user pasted it. People often paste an endpoint's whole URL, so the path
/// of one of the POST `routes` is removed from its end.
pub fn parse_base_url(pasted: &str, routes: &[Route]) -> anyhow::Result<BaseUrl> {
    let posts = routes.iter().filter(|route| route.method.eq_ignore_ascii_case("POST"));
    let endpoints = posts.map(|route| route.path.as_str()).filter(|path| path.len() > 1);
    Ok(BaseUrl::parse(pasted)?.without_endpoint(endpoints))
}

/// Returns the first of `routes` that allows a request, or a `Denied` failure that says why none
/// does. `target` is the request's path with its query.
pub(super) fn find<'a>(
    routes: &'a [Route],
    method: &str,
    target: &str,
) -> Result<&'a Route, Failure> {
    let patterns = routes.iter().map(|route| RoutePattern {
        method: &route.method,
        path: &route.path,
        encoded_slashes: route.encoded_slashes,
    });
    let index = rules::find_route(patterns, method, target).map_err(Failure::denied)?;
    Ok(&routes[index])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_declared_paths_pass() {
        let route = |path: &str| Route {
            method: "POST".into(),
            path: path.into(),
            auth: None,
            encoded_slashes: false,
        };
        let routes = [route("/models/*:generate"), route("/*/*")];
        assert!(find(&routes, "post", "/models/m-1.5:generate?alt=sse").is_ok());
        assert!(find(&routes, "GET", "/models/m:generate").is_err());
        for target in [
            "http://other/a",
            "//other/a",
            "@other/a",
            "/a/..",
            "/a/%2e%2E",
            "/a/%252e%252e",
            "/a/b%2Fc",
            "/a/..;",
            "/a/b\\c",
            "/a/.\t.",
            "/a/b/c",
            "/a/b#c",
            "",
        ] {
            assert!(find(&routes, "POST", target).is_err(), "{target}");
        }
    }
}

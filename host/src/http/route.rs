//! The requests that a manifest declares, and the check of a guest's request against them.

use serde::{Deserialize, Serialize};

use super::rules::{self, Permit};
use crate::config::Auth;
use crate::failure::Failure;
use crate::net::BaseUrl;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Route {
    pub method: String,
    /// Under the base URL. `*` matches within one segment.
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auth: Option<Auth>,
    /// Whether a segment may hold `%2F`, as an ARN does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub encoded_slashes: bool,
}

/// The base URL for `routes`. People often paste the whole URL of one of them, which is accepted.
pub fn parse_base_url(pasted: &str, routes: &[Route]) -> anyhow::Result<BaseUrl> {
    let posts = routes.iter().filter(|route| route.method.eq_ignore_ascii_case("POST"));
    let endpoints = posts.map(|route| route.path.as_str()).filter(|path| path.len() > 1);
    Ok(BaseUrl::parse(pasted)?.without_endpoint(endpoints))
}

pub(super) fn find<'a>(
    routes: &'a [Route],
    method: &str,
    target: &str,
) -> Result<&'a Route, Failure> {
    let permits = routes.iter().map(|Route { method, path, encoded_slashes, .. }| Permit {
        method,
        path,
        encoded_slashes: *encoded_slashes,
    });
    Ok(&routes[rules::find_route(permits, method, target).map_err(Failure::denied)?])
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

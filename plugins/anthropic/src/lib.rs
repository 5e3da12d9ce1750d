//! The adapter for Anthropic's Messages API, for its form on Vertex AI, and for other vendors'
//! endpoints that imitate it.
//!
//! It only translates. It never sees the key, which the host adds to each request.

mod reply;
mod request;
#[cfg(test)]
mod tests;
mod thinking;

use brainstorm_sdk::wire::{self, Draft, errors, items};
use brainstorm_sdk::{Adapter, Answer, Failure, Request, Value, http};

/// The API version that is sent to Anthropic's own URL.
const CURRENT_VERSION: &str = "2026-10-21";
/// The API version that imitations know. It is also the last one that takes a temperature.
const COMPATIBLE_VERSION: &str = "2023-06-01";
const VERTEX_VERSION: &str = "vertex-2023-10-16";

pub struct Anthropic;

impl Adapter for Anthropic {
    fn describe() -> String {
        include_str!("../manifest.json").to_owned()
    }

    /// Streams one answer from the Messages API, in the form that the base URL calls for.
    fn complete(request: &Request) -> Result<Answer, Failure> {
        let base_url = request.base_url.as_deref();
        let options = request.options();
        let model = request.model()?;
        let version = api_version(base_url, &options);

        // Vertex takes the model in the path and the version in the body. Other endpoints take the
        // model in the body and the version in a header.
        let mut headers = vec![http::JSON];
        let (path, first_field) = if is_vertex(base_url) {
            // Vertex writes a snapshot as `model@date`.
            let model = http::escape(model).replace("%40", "@");
            (format!("/models/{model}:streamRawPredict"), ("anthropic_version", version))
        } else {
            headers.push(("anthropic-version", version));
            (versioned_path(base_url, "/messages"), ("model", model))
        };

        wire::complete(request, &options, |attempt| {
            // Versions are dates, so they compare as text.
            if version > COMPATIBLE_VERSION && version != VERTEX_VERSION {
                attempt.forbid_temperature();
            }
            let body = request::body(request, first_field, &options, attempt)?;
            let response = body.post(&path, &headers)?;
            let mut reader = reply::Reader::default();
            Draft::read(response, &options, |draft, event| reader.read(draft, event))
        })
    }

    /// Lists the models at `/v1/models`. Vertex has no such route, so its list is empty.
    fn list_models(base_url: Option<&str>, options: &Value) -> Result<Vec<String>, Failure> {
        if is_vertex(base_url) {
            return Ok(Vec::new());
        }
        let headers = [("anthropic-version", api_version(base_url, options))];
        let path = versioned_path(base_url, "/models?limit=1000");
        let response = http::send("GET", &path, &headers, &[])?;
        let reply = errors::check_status(response, options)?.json()?;
        let ids = items(&reply["data"]).iter().filter_map(|model| model["id"].as_str());
        Ok(ids.map(str::to_owned).collect())
    }
}

/// Returns the API version to ask for: the `anthropic_version` option, or else the one that suits
/// the base URL.
fn api_version<'a>(base_url: Option<&str>, options: &'a Value) -> &'a str {
    if let Some(configured) = options["anthropic_version"].as_str() {
        configured
    } else if is_vertex(base_url) {
        VERTEX_VERSION
    } else if http::is_on(base_url, "api.anthropic.com") {
        CURRENT_VERSION
    } else {
        COMPATIBLE_VERSION
    }
}

/// Returns true if the base URL is Vertex AI's for Anthropic's models.
fn is_vertex(base_url: Option<&str>) -> bool {
    base_url.is_some_and(|url| url.ends_with("/publishers/anthropic"))
}

/// Puts `/v1` before `route`, unless the base URL already ends with it. Anthropic's SDKs take a
/// base URL without `/v1`, and most other tools take one with it.
fn versioned_path(base_url: Option<&str>, route: &str) -> String {
    let prefix = if base_url.is_some_and(|url| url.ends_with("/v1")) { "" } else { "/v1" };
    format!("{prefix}{route}")
}

brainstorm_sdk::export!(Anthropic);

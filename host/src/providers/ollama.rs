//! The special cases for Ollama. Its own API is at the server's root, beside an OpenAI-compatible
//! one under `/v1`, and users write their entries and URLs for `/v1`.

use crate::config::ProviderEntry;
use crate::http;
use crate::net::BaseUrl;
use crate::plugin::Plugin;

/// The name of both the preset and the adapter.
pub const NAME: &str = "ollama";
/// The adapter's option that says where Chat Completions is, under the base URL.
pub const CHAT_FOLDER: &str = "chat_folder";
const V1: &str = "/v1";

/// Options whose values are written for OpenAI's formats, and mean nothing to Ollama's own.
const OPENAI_OPTIONS: [&str; 3] = ["api", "extra_body", "effort_fields"];

/// Returns true if an Ollama entry must use the OpenAI adapter, because it sets an option for
/// OpenAI's formats and doesn't ask for the `native` API.
pub fn needs_openai_format(entry: &ProviderEntry) -> bool {
    let asks_for_native = entry.options.get("api").is_some_and(|api| api == "native");
    let has_openai_option = OPENAI_OPTIONS.iter().any(|name| entry.options.contains_key(*name));
    !asks_for_native && has_openai_option
}

/// The base URL at which an adapter's routes start.
pub struct RouteRoot {
    pub url: BaseUrl,
    /// The `/v1` that was taken off the end of the written URL, if it was.
    pub chat_folder: Option<&'static str>,
}

impl RouteRoot {
    /// Parses the `written` base URL for `adapter`. For Ollama's adapter a trailing `/v1` is taken
    /// off, since its own API is at the root. Fails if the text is not a valid base URL.
    pub fn parse(written: &str, adapter: &Plugin) -> anyhow::Result<Self> {
        let url = http::parse_base_url(written, adapter.manifest.routes())?;
        let is_ollama = adapter.is_built_in && adapter.manifest.name == NAME;
        if is_ollama && url.to_string().ends_with(V1) {
            return Ok(Self { url: url.without_endpoint([V1].into_iter()), chat_folder: Some(V1) });
        }
        Ok(Self { url, chat_folder: None })
    }
}

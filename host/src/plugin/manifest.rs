//! Parses and checks the manifest, in which an adapter declares its name, its defaults and all that
//! it may reach. The format is as permanent as the WIT.

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::config::Auth;
use crate::http::Route;
use crate::process::Template;
use crate::text::shorten;

const VERSION: u64 = 1;
/// The entries of `requires` that this host can honour.
const SUPPORTED_FEATURES: &[&str] = &["http", "process"];
const MAX_BYTES: usize = 64 * 1024;

/// An adapter's manifest. Unknown fields are ignored, so that adapters written for a later host
/// still load.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Manifest {
    pub manifest_version: u64,
    pub name: String,
    pub description: String,
    pub version: String,
    /// The host features that the adapter needs.
    pub requires: Vec<String>,
    pub defaults: Defaults,
    /// Patterns of model names that are aliases for other models. `*` matches any text.
    pub aliases: Vec<String>,
    /// The media types of the attachments that the adapter accepts.
    pub media_types: Vec<String>,
    /// The HTTP requests that the adapter may send.
    pub http: Option<HttpManifest>,
    /// The command template that the adapter may run.
    pub command: Option<Template>,
}

/// The settings of a provider whose user gives none.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Defaults {
    pub model: Option<String>,
    pub base_url: Option<String>,
    /// The environment variable that holds the key.
    pub key_env: Option<String>,
    pub options: Map<String, Value>,
}

/// The routes that an adapter may send to, and its default auth scheme.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct HttpManifest {
    pub auth: Auth,
    pub routes: Vec<Route>,
}

impl Manifest {
    /// Parses and validates a manifest. An error's message is a clause about the adapter, such as
    /// "its
    /// manifest is not JSON", for the caller to put in a sentence.
    pub fn parse(json: &str) -> anyhow::Result<Self> {
        ensure!(json.len() <= MAX_BYTES, "its manifest is over the limit of 64 KiB");
        let value: Value = serde_json::from_str(json).context("its manifest is not JSON")?;
        // This check comes first, since a newer manifest's other fields may not parse at all.
        check_compatibility(&value)?;

        let manifest: Self =
            serde_path_to_error::deserialize(value).context("its manifest is not valid")?;
        manifest.validate()?;
        Ok(manifest)
    }

    /// Checks the rules that the types alone don't: on the name, the routes, the auth schemes, the
    /// base
    /// URL and the command.
    fn validate(&self) -> anyhow::Result<()> {
        ensure!(
            is_name(&self.name),
            "its manifest's name must be 1 to 64 letters, digits, `-`, `_` or `.`, and start with a letter or digit"
        );
        if let Some(route) = self.routes().iter().find(|route| !route.path.starts_with('/')) {
            bail!("its route `{}` is not a path that starts with `/`", shorten(&route.path, 100));
        }
        if let Some(http) = &self.http {
            http.auth.check()?;
        }
        ensure!(
            !self.routes().iter().flat_map(|route| &route.auth).any(Auth::is_login),
            "one of its routes names a cloud login, which only `http.auth` may"
        );
        // The values in a base URL's query can count as secrets. With a query, an adapter could
        // have any
        // phrase masked in every answer.
        ensure!(
            !self.defaults.base_url.as_ref().is_some_and(|url| url.contains('?')),
            "its manifest's base_url has a query. An adapter adds that to each request's path"
        );
        if let Some(command) = &self.command {
            command.validate().context("its manifest's command is not valid")?;
        }
        Ok(())
    }

    /// Returns the adapter's routes, which are none if it declares no `http`.
    pub fn routes(&self) -> &[Route] {
        self.http.as_ref().map_or(&[], |http| &http.routes)
    }
}

/// Fails if a manifest's JSON has another format version than ours, or requires a feature that this
/// host lacks.
fn check_compatibility(manifest: &Value) -> anyhow::Result<()> {
    match manifest["manifest_version"].as_u64() {
        Some(VERSION) => {}
        Some(other) => bail!(
            "its manifest_version is {other}, and this brainstorm reads {VERSION}. Upgrade brainstorm"
        ),
        None => bail!("its manifest lacks \"manifest_version\": {VERSION}"),
    }

    let required = manifest["requires"].as_array().into_iter().flatten();
    for feature in required.filter_map(Value::as_str) {
        ensure!(
            SUPPORTED_FEATURES.contains(&feature),
            "it requires `{}`, which this brainstorm lacks. Upgrade brainstorm",
            shorten(feature, 60)
        );
    }
    Ok(())
}

/// Returns true if `name` is valid for an adapter or a provider. Such a name is safe in a file
/// name, a command and a participant's name.
pub fn is_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

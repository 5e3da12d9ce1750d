//! The manifest, in which an adapter declares its name, its defaults and all that it may reach.
//!
//! Build a manifest with [`Manifest`], or keep it as a JSON file and return that with
//! `include_str!`.
//!
//! ```
//! use brainstorm_sdk::manifest::{Auth, Manifest};
//!
//! let manifest = Manifest::new("acme")
//!     .auth(Auth::header("x-acme-key"))
//!     .route("POST", "/models/*/generate");
//! assert!(manifest.allows("POST", "/models/acme-1/generate?stream=1"));
//! assert!(!manifest.allows("POST", "/models/a/b/generate"));
//! ```

use serde::{Deserialize, Serialize};

use crate::Value;
use crate::rules::{self, RoutePattern};

/// An adapter's declaration. Users see it when they approve the adapter.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use]
pub struct Manifest {
    /// The version of this format: 1.
    pub manifest_version: u32,
    /// The adapter's name, and the provider's unless the user picks another.
    pub name: String,
    /// One line that says which service the adapter talks to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The adapter's own version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Host features that the adapter needs: `http`, `process`. A host that lacks one refuses the
    /// adapter.
    #[serde(default)]
    pub requires: Vec<String>,
    /// Settings for a user who gives none.
    #[serde(default)]
    pub defaults: Defaults,
    /// Patterns of model names that are aliases for other models. `*` matches any text.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// The media types of the attachments that the adapter accepts.
    #[serde(default)]
    pub media_types: Vec<String>,
    /// The HTTP requests that the adapter may send.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub http: Option<Http>,
    /// The command template that the adapter may run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<Value>,
}

/// Settings for a user who gives none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Defaults {
    /// The model that `provider:default` names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The URL that routes are relative to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
    /// The environment variable that the host reads the key from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_env: Option<String>,
    /// The object that [`Request::options`](crate::Request::options) starts from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub options: Option<Value>,
}

/// The requests that an adapter may send, and how the host signs them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Http {
    /// The auth scheme for routes that have none of their own.
    pub auth: Auth,
    /// The allowed requests. The host refuses all others.
    pub routes: Vec<Route>,
}

/// A method and path pattern that the adapter may send requests to.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Route {
    /// The HTTP method, such as `POST`.
    pub method: String,
    /// The path under the base URL. `*` matches within one segment, and any query is allowed.
    pub path: String,
    /// An auth scheme that replaces the adapter's for this route.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auth: Option<Auth>,
    /// Whether a segment may hold `%2F`, as an ARN does. A server may read that as a slash.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub encoded_slashes: bool,
}

/// Where the host puts the key, or which cloud login of the user's it uses when there is no key.
///
/// A cloud login applies to the whole adapter, and can't be set on one route. If the user gives a
/// key to such an adapter, the host sends it as a bearer token.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(tag = "scheme", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Auth {
    /// `Authorization: Bearer KEY`.
    #[default]
    Bearer,
    /// The bare key in a header.
    Header {
        /// The header's name.
        name: String,
    },
    /// No key is sent.
    None,
    /// The host signs each request with the user's AWS login.
    #[serde(rename = "aws_sigv4")]
    AwsSigv4 {
        /// The service's signing name. The default is `bedrock`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        service: Option<String>,
    },
    /// A token for the user's Google application default credentials.
    Google,
    /// A Microsoft Entra token.
    Entra {
        /// The token's scope. The default is `https://cognitiveservices.azure.com/.default`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        scope: Option<String>,
    },
}

impl Auth {
    /// Signs requests with AWS SigV4 for the service with this signing name, such as `sagemaker`.
    pub fn aws_sigv4(service: &str) -> Self {
        Self::AwsSigv4 { service: Some(service.to_owned()) }
    }

    /// Sends a Microsoft Entra token for this scope.
    pub fn entra(scope: &str) -> Self {
        Self::Entra { scope: Some(scope.to_owned()) }
    }

    /// Sends the bare key in the header of this name.
    pub fn header(name: &str) -> Self {
        Self::Header { name: name.to_owned() }
    }
}

impl Manifest {
    /// Creates a manifest with no routes, command or defaults.
    pub fn new(name: &str) -> Self {
        Self {
            manifest_version: 1,
            name: name.to_owned(),
            description: None,
            version: None,
            requires: Vec::new(),
            defaults: Defaults::default(),
            aliases: Vec::new(),
            media_types: Vec::new(),
            http: None,
            command: None,
        }
    }

    /// Sets the one-line description of the service that the adapter talks to.
    pub fn description(self, text: &str) -> Self {
        Self { description: Some(text.to_owned()), ..self }
    }

    /// Sets the adapter's own version, such as `env!("CARGO_PKG_VERSION")`.
    pub fn version(self, version: &str) -> Self {
        Self { version: Some(version.to_owned()), ..self }
    }

    /// Sets the default model.
    pub fn model(mut self, model: &str) -> Self {
        self.defaults.model = Some(model.to_owned());
        self
    }

    /// Sets the default base URL.
    pub fn base_url(mut self, url: &str) -> Self {
        self.defaults.base_url = Some(url.to_owned());
        self
    }

    /// Sets the environment variable that the host reads the key from by default.
    pub fn key_env(mut self, variable: &str) -> Self {
        self.defaults.key_env = Some(variable.to_owned());
        self
    }

    /// Declares a pattern of model names that are aliases for other models, such as `*-latest`.
    pub fn alias(mut self, pattern: &str) -> Self {
        self.aliases.push(pattern.to_owned());
        self
    }

    /// Accepts attachments of this media type.
    pub fn media_type(mut self, media_type: &str) -> Self {
        self.media_types.push(media_type.to_owned());
        self
    }

    /// Sets how the host authenticates requests. The default is a bearer token.
    pub fn auth(mut self, auth: Auth) -> Self {
        self.http.get_or_insert_default().auth = auth;
        self
    }

    /// Allows requests with this method to paths that match `path`. See [`Route::path`].
    pub fn route(self, method: &str, path: &str) -> Self {
        self.with_route(method, path, false)
    }

    /// Allows requests as [`route`](Self::route) does, and lets a `*` also match slashes that
    /// [`escape`](crate::http::escape) has encoded.
    pub fn route_with_slashes(self, method: &str, path: &str) -> Self {
        self.with_route(method, path, true)
    }

    /// Adds a route that uses the adapter's auth scheme. With `encoded_slashes`, its path segments
    /// may hold `%2F`.
    fn with_route(mut self, method: &str, path: &str, encoded_slashes: bool) -> Self {
        let route =
            Route { method: method.to_owned(), path: path.to_owned(), auth: None, encoded_slashes };
        self.http.get_or_insert_default().routes.push(route);
        self
    }

    /// Returns true if one of the routes allows this request, by the host's own rules.
    pub fn allows(&self, method: &str, path: &str) -> bool {
        self.auth_for(method, path).is_ok()
    }

    /// Returns the auth scheme of the first route that allows a request, or an error message that
    /// says why no route does.
    pub(crate) fn auth_for(&self, method: &str, path: &str) -> Result<&Auth, String> {
        let http = self.http.as_ref().ok_or("The manifest has no routes.")?;
        let patterns = http.routes.iter().map(|route| RoutePattern {
            method: &route.method,
            path: &route.path,
            encoded_slashes: route.encoded_slashes,
        });
        let route = &http.routes[rules::find_route(patterns, method, path)?];
        Ok(route.auth.as_ref().unwrap_or(&http.auth))
    }

    /// Serializes the manifest, for [`Adapter::describe`](crate::Adapter::describe) to return.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a manifest has only string keys")
    }
}

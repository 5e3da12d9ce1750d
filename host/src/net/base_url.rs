//! Parses a provider's base URL in the forms that people paste, and builds request URLs under it.

use std::fmt;

use anyhow::{Context, ensure};
use url::{Host, Url};

use crate::failure::Failure;
use crate::secret;

/// Parts of a query parameter's name that mark its value as a secret.
const SECRET_PARAMETER_WORDS: [&str; 7] = ["key", "token", "secret", "sig", "code", "auth", "pass"];

/// An HTTP or HTTPS URL that request paths are appended to. `Display` and `Debug` leave out its
/// query, which may hold a token.
#[derive(Clone, PartialEq, Eq)]
pub struct BaseUrl(Url);

impl BaseUrl {
    /// Parses a URL that may lack its scheme or end in a slash. A missing scheme means HTTPS, or
    /// HTTP
    /// on loopback. Fails if the URL holds a user name or password.
    ///
    /// Query values whose names suggest a secret are registered for masking.
    pub fn parse(pasted: &str) -> anyhow::Result<Self> {
        let pasted = pasted.trim();
        let has_scheme = pasted.contains("://");
        let url =
            if has_scheme { Url::parse(pasted) } else { Url::parse(&format!("https://{pasted}")) };
        let example = "Write it like https://api.example.com/v1";
        let mut base = Self(url.with_context(|| format!("The base URL is not a URL. {example}"))?);
        ensure!(matches!(base.0.scheme(), "http" | "https"), "The base URL is not HTTP. {example}");
        ensure!(
            base.0.username().is_empty() && base.0.password().is_none(),
            "The base URL holds a user name or password. Put the key in a variable, and name it in apiKeyEnv."
        );

        if !has_scheme && base.is_loopback() {
            base.0 = Url::parse(&format!("http://{pasted}"))?;
        }
        let path = base.0.path().trim_end_matches('/').to_owned();
        base.0.set_path(&path);
        base.0.set_fragment(None);

        for (name, value) in base.0.query_pairs() {
            let name = name.to_lowercase();
            if SECRET_PARAMETER_WORDS.iter().any(|word| name.contains(word)) {
                secret::register(&value);
            }
        }
        Ok(base)
    }

    /// Removes from the end of the path the shortest of `endpoints` that it ends with, if any.
    pub fn without_endpoint<'a>(mut self, endpoints: impl Iterator<Item = &'a str>) -> Self {
        let path = self.0.path().trim_end_matches('/').to_owned();
        let parents = endpoints.filter_map(|endpoint| path.strip_suffix(endpoint));
        if let Some(parent) = parents.max_by_key(|parent| parent.len()) {
            self.0.set_path(parent);
        }
        self
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.0)
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    /// Returns the URL for `target`, an already checked path with an optional query. The base URL's
    /// own
    /// query is kept, and comes first. Fails if the result is longer than 64 KiB.
    pub fn join(&self, target: &str) -> Result<Url, Failure> {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let mut url = self.0.clone();
        url.set_path(&[self.0.path().trim_end_matches('/'), path].concat());

        let mut queries = vec![self.0.query().unwrap_or_default(), query];
        queries.retain(|query| !query.is_empty());
        let query = queries.join("&");
        url.set_query(if query.is_empty() { None } else { Some(&query) });

        if url.as_str().len() > u16::MAX.into() {
            return Err(Failure::denied("The adapter asked for a URL of more than 64 KiB."));
        }
        Ok(url)
    }
}

/// Returns true if the URL's host is `localhost` or a loopback address.
pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Formats `url` for messages and logs: without its query, which may hold a token, and without a
/// trailing slash.
pub fn without_query(url: &Url) -> String {
    url[..url::Position::AfterPath].trim_end_matches('/').to_owned()
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&without_query(&self.0))
    }
}

impl fmt::Debug for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

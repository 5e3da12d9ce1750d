//! Downloads a file from the web, or a plugin from an OCI registry. Only terminal commands
//! download, at the user's request. `forge` also sends its requests through [`web`].
//!
//! This module returns bytes. It doesn't run, install or judge what it fetches, and never sends a
//! provider's credential.

mod login;
mod reference;
mod registry;
pub mod web;

use std::fmt;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use http::{HeaderMap, StatusCode};
use url::{Position, Url};

use crate::config::Config;
use crate::limits;
use reference::RegistryReference;

/// Where a plugin can be downloaded from.
pub enum PluginAddress {
    Web(Url),
    Registry(RegistryReference),
}

/// A downloaded plugin.
pub struct Download {
    pub bytes: Vec<u8>,
    /// The SHA-256 of the registry's manifest, which is the digest that `oras push` prints. `None`
    /// for
    /// a file from the web.
    pub manifest_sha256: Option<String>,
}

/// Returns true if `text` starts with a URL scheme, and so is no file's path.
pub fn is_address(text: &str) -> bool {
    // A single letter is a Windows drive.
    let is_scheme =
        |scheme: &str| scheme.len() > 1 && scheme.chars().all(|c| c.is_ascii_alphanumeric());
    text.trim().split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme))
}

impl PluginAddress {
    /// Parses an `oci://` or `https://` address, or an `http://` one on loopback. No error repeats
    /// `text`, which may hold a password.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let (scheme, rest) = text.trim().split_once("://").unwrap_or_default();
        match &*scheme.to_lowercase() {
            "oci" => Ok(Self::Registry(RegistryReference::parse(rest)?)),
            "http" | "https" => {
                let url = Url::parse(text).context("The plugin's address is not a URL")?;
                web::ensure_secure(&url).context("The plugin's address can't be used")?;
                Ok(Self::Web(url))
            }
            _ => bail!("A plugin comes from a file's path, https:// or oci://. Name one of those."),
        }
    }

    /// Downloads the plugin, within limits of size and time. It is kept in memory, so a failed
    /// download
    /// leaves nothing behind.
    pub async fn download(&self, config: &Config) -> anyhow::Result<Download> {
        let fetch = async {
            match self {
                Self::Web(url) => {
                    let bytes = from_web(url, limits::PLUGIN_FILE_BYTES).await?;
                    Ok(Download { bytes, manifest_sha256: None })
                }
                Self::Registry(reference) => registry::pull(reference, config).await,
            }
        };
        with_timeout(limits::DOWNLOAD_TIME, "it took over", fetch).await?
    }
}

/// Downloads the file at the URL `address`, which must use HTTPS or be on loopback. Fails if it is
/// larger than `max_bytes` or takes too long.
pub async fn file(address: &str, max_bytes: usize) -> anyhow::Result<Vec<u8>> {
    let url = Url::parse(address).context("its address is not a URL")?;
    web::ensure_secure(&url)?;
    with_timeout(limits::DOWNLOAD_TIME, "it took over", from_web(&url, max_bytes)).await?
}

/// Gets the body at `url`, following redirects. Fails unless the final status is 200.
async fn from_web(url: &Url, max_bytes: usize) -> anyhow::Result<Vec<u8>> {
    let response = web::get(url, HeaderMap::new()).await?;
    let status = response.status();
    ensure!(status == StatusCode::OK, "the server answered {status}. Check the address");
    web::read(response, max_bytes).await
}

/// Awaits `work`, or fails with a [`timeout_error`] once `limit` has passed.
async fn with_timeout<T>(
    limit: Duration,
    message_start: &str,
    work: impl Future<Output = T>,
) -> anyhow::Result<T> {
    tokio::time::timeout(limit, work).await.map_err(|_| timeout_error(message_start, limit))
}

/// Returns the error for a timeout. `message_start` comes before the number of seconds, as in "it
/// took over".
fn timeout_error(message_start: &str, limit: Duration) -> anyhow::Error {
    anyhow!("{message_start} {} s, which is the limit. Try again", limit.as_secs())
}

/// Shows the address without a URL's query, which may hold a token.
impl fmt::Display for PluginAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Web(url) => f.write_str(&url[..Position::AfterPath]),
            Self::Registry(reference) => write!(f, "oci://{reference}"),
        }
    }
}

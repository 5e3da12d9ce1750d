//! Pulls a plugin from an OCI registry. That takes two requests of the distribution protocol: one
//! for the artifact's manifest, and one for the blob that it names.

use std::collections::BTreeMap;

use anyhow::{Context, bail, ensure};
use http::StatusCode;
use http::header::{ACCEPT, AUTHORIZATION, HeaderMap, HeaderValue};
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;

use super::login::RegistryLogin;
use super::{Download, RegistryReference, web};
use crate::config::{Config, file};
use crate::limits::{self, MIB};

/// The largest manifest that we read, which is the size that the protocol asks every client to
/// accept.
const MANIFEST_BYTES: usize = 4 * MIB;
/// The media types that we ask for. An index is among them, or a registry would say that it has no
/// such tag.
const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, application/vnd.oci.image.index.v1+json";
/// The annotation that holds a layer's file name.
const TITLE_ANNOTATION: &str = "org.opencontainers.image.title";

#[derive(Deserialize)]
struct OciManifest {
    #[serde(default)]
    layers: Vec<Layer>,
    /// Present only if this is an index of several artifacts.
    manifests: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    #[serde(default)]
    media_type: String,
    digest: String,
    size: u64,
    annotations: Option<BTreeMap<String, String>>,
}

/// Downloads the plugin that `reference` names. The manifest is checked against the reference's
/// digest, if it has one, and the plugin against the manifest's.
pub async fn pull(reference: &RegistryReference, config: &Config) -> anyhow::Result<Download> {
    let mut registry = RegistryClient {
        reference,
        config,
        api_root: api_root(reference.server()).await?,
        headers: HeaderMap::new(),
    };

    let path = format!("manifests/{}", reference.version());
    let manifest = registry.read(&path, MANIFEST_TYPES, MANIFEST_BYTES).await?;
    let manifest_sha256 = file::sha256(&manifest);
    ensure!(
        reference.sha256.as_ref().is_none_or(|pinned| *pinned == manifest_sha256),
        "the registry sent a manifest with another digest, sha256:{manifest_sha256}"
    );
    let manifest: OciManifest = (serde_json::from_slice(&manifest).ok())
        .context("the server sent no OCI manifest. Check that it is a registry")?;

    let layer = manifest.plugin_layer()?;
    let max_bytes = limits::PLUGIN_FILE_BYTES;
    ensure!(layer.size <= max_bytes as u64, web::too_large(max_bytes));
    let sha256 =
        layer.sha256().context("its layer's digest is not a SHA-256. Push it again with oras")?;

    let path = format!("blobs/{}", layer.digest);
    let bytes = registry.read(&path, "*/*", max_bytes).await?;
    ensure!(
        file::sha256(&bytes) == sha256,
        "what arrived does not have the digest that its manifest states. Try again"
    );
    Ok(Download { bytes, manifest_sha256: Some(manifest_sha256) })
}

/// Returns the URL of the registry's `/v2/` API on `host`. That uses HTTPS, unless the registry is
/// on loopback and answers plain HTTP.
async fn api_root(host: &str) -> anyhow::Result<Url> {
    let url =
        |scheme| Url::parse(&format!("{scheme}://{host}/v2/")).context("its host is not valid");
    let plain = url("http")?;
    if web::is_loopback(&plain) {
        // A server that wants TLS fails a plain request, or answers it with 400.
        let probe = web::get(&plain, HeaderMap::new()).await;
        if probe.is_ok_and(|response| response.status() != StatusCode::BAD_REQUEST) {
            return Ok(plain);
        }
    }
    url("https")
}

impl OciManifest {
    /// Returns the layer that holds the plugin: the only one that is marked as WebAssembly, or else
    /// the
    /// only layer. Fails if there is no such single layer, or the manifest is an index.
    fn plugin_layer(&self) -> anyhow::Result<&Layer> {
        ensure!(self.manifests.is_none(), "it is an index of artifacts. Name one by its digest");
        let wasm_layers: Vec<_> = self.layers.iter().filter(|layer| layer.is_wasm()).collect();
        match (&wasm_layers[..], &self.layers[..]) {
            (&[layer], _) | ([], [layer]) => Ok(layer),
            _ => bail!(
                "it holds {} WebAssembly files, and a plugin is one. Push it as FILE:application/wasm",
                wasm_layers.len()
            ),
        }
    }
}

impl Layer {
    /// Returns true if the layer's media type or file name marks it as WebAssembly.
    fn is_wasm(&self) -> bool {
        let title =
            self.annotations.as_ref().and_then(|annotations| annotations.get(TITLE_ANNOTATION));
        self.media_type.ends_with("wasm") || title.is_some_and(|title| title.ends_with(".wasm"))
    }

    /// Returns the hex digits of the layer's digest, or `None` if that is not a SHA-256.
    fn sha256(&self) -> Option<&str> {
        let digits = self.digest.strip_prefix("sha256:")?;
        let is_valid = digits.len() == 64 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_valid.then_some(digits)
    }
}

/// Sends the requests of one pull.
struct RegistryClient<'a> {
    reference: &'a RegistryReference,
    config: &'a Config,
    api_root: Url,
    /// The headers of each request. They include `Authorization` once the registry has asked for
    /// it.
    headers: HeaderMap,
}

impl RegistryClient<'_> {
    /// Gets `path` under the repository, accepting `media_types`, and returns the body.
    ///
    /// If the registry answers 401, this logs in and asks again. Only then is the user's saved
    /// login
    /// looked up.
    async fn read(
        &mut self,
        path: &str,
        media_types: &'static str,
        max_bytes: usize,
    ) -> anyhow::Result<Vec<u8>> {
        let url = self.api_root.join(&format!("./{}/{path}", self.reference.path()))?;
        self.headers.insert(ACCEPT, HeaderValue::from_static(media_types));
        let mut response = web::get(&url, self.headers.clone()).await?;

        // A server that a redirect led to must not choose where the user's login is sent.
        let is_from_registry = response.url().origin() == url.origin();
        if response.status() == StatusCode::UNAUTHORIZED && is_from_registry {
            let login = RegistryLogin::find(self.reference, self.config).await;
            let authorization = login.authorization_for(&response, &self.reference.path()).await?;
            self.headers.insert(AUTHORIZATION, authorization);
            response = web::get(&url, self.headers.clone()).await?;
            login.ensure_accepted(&response)?;
        }

        match response.status() {
            StatusCode::OK => web::read(response, max_bytes).await,
            StatusCode::NOT_FOUND => {
                bail!("the registry has no {path}. Check the name and the tag")
            }
            status => bail!("the registry answered {status}"),
        }
    }
}

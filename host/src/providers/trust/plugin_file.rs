//! Reads or downloads a third party's `.wasm` file. The file is read only once, so the bytes that
//! are compiled are the bytes that were hashed.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};

use super::visible;
use crate::config::{Config, ProviderEntry, file};
use crate::download::{Download, PluginAddress, is_address};
use crate::limits;
use crate::plugin::{Plugin, Runtime};

/// The bytes of a plugin, with their hash. They have not been compiled yet.
pub struct PluginFile {
    /// The file's absolute path or, for a download, its address in a form that may be shown.
    pub path: PathBuf,
    /// The path or the full address from which it can be fetched again.
    pub source: PathBuf,
    pub sha256: String,
    /// For a download from a registry, the SHA-256 of the registry's manifest that led to it.
    pub manifest_sha256: Option<String>,
    pub(super) bytes: Vec<u8>,
}

/// A third party's adapter whose manifest is known.
#[derive(Clone)]
pub struct ThirdPartyAdapter {
    pub plugin: Arc<Plugin>,
    pub path: PathBuf,
    pub sha256: String,
    /// The manifest as the plugin wrote it, with any unknown keys.
    pub manifest_json: String,
    /// The version of the adapter contract that it was built for.
    pub wit_version: String,
}

impl ThirdPartyAdapter {
    /// Returns true if the adapter runs a command but declares none, so that the user has to say
    /// which.
    pub fn needs_command(&self) -> bool {
        let manifest = &self.plugin.manifest;
        let declares_nothing = manifest.command.is_none() && manifest.http.is_none();
        declares_nothing && manifest.requires.iter().any(|feature| feature == "process")
    }

    /// Returns true if a provider with this adapter and `entry` runs a command rather than sending
    /// requests. It never does both. It runs a command if the entry says so, or if the adapter can
    /// do nothing else.
    pub fn runs_command(&self, entry: &ProviderEntry) -> bool {
        let manifest = &self.plugin.manifest;
        entry.is_cli()
            || self.needs_command()
            || (manifest.command.is_some() && manifest.http.is_none())
    }
}

impl PluginFile {
    /// Reads the plugin at `path`. Fails if that is not a regular file, or is over the size limit.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let bytes = read_within_limit(path).map_err(|error| unusable(path, &error))?;
        let path = std::path::absolute(path).context("Can't tell the working directory")?;
        let sha256 = file::sha256(&bytes);
        Ok(Self { source: path.clone(), path, sha256, manifest_sha256: None, bytes })
    }

    /// Reads `source` if it is a path, and downloads it if it is an address. Call this only for a
    /// source that the user typed.
    pub async fn fetch(source: &Path, config: &Config) -> anyhow::Result<Self> {
        let Some(written) = source.to_str().filter(|text| is_address(text)) else {
            return Self::read(source);
        };
        let address = PluginAddress::parse(written)?;
        let Download { bytes, manifest_sha256 } = (address.download(config).await)
            .map_err(|error| anyhow!(visible(&format!("Can't download {address}: {error:#}."))))?;
        Ok(Self {
            path: address.to_string().into(),
            source: source.to_owned(),
            sha256: file::sha256(&bytes),
            manifest_sha256,
            bytes,
        })
    }

    /// Compiles the plugin and reads its manifest, which grants it nothing. Returns the adapter and
    /// the names of its imports.
    pub fn examine(
        &self,
        runtime: &Arc<Runtime>,
    ) -> anyhow::Result<(ThirdPartyAdapter, Vec<String>)> {
        let examined = tokio::task::block_in_place(|| runtime.inspect(&self.bytes))
            .map_err(|error| unusable(&self.path, &error))?;
        let adapter = ThirdPartyAdapter {
            plugin: examined.plugin,
            path: self.path.clone(),
            sha256: self.sha256.clone(),
            manifest_json: examined.manifest_json,
            wit_version: examined.wit_version,
        };
        Ok((adapter, examined.imports))
    }

    /// Compiles the plugin and reads its manifest, which grants it nothing.
    pub fn load(&self, runtime: &Arc<Runtime>) -> anyhow::Result<ThirdPartyAdapter> {
        let (adapter, _imports) = self.examine(runtime)?;
        Ok(adapter)
    }
}

/// Reads a regular file of at most `PLUGIN_FILE_BYTES`. The size is checked again after reading, in
/// case the file has grown.
fn read_within_limit(path: &Path) -> anyhow::Result<Vec<u8>> {
    // Opening a pipe would wait for ever.
    let metadata = path.metadata()?;
    ensure!(metadata.is_file(), "it is not a file. Name the built .wasm");

    let max_bytes = limits::PLUGIN_FILE_BYTES as u64;
    let too_large =
        || format!("it is over the limit of {}", limits::size(limits::PLUGIN_FILE_BYTES));
    ensure!(metadata.len() <= max_bytes, too_large());
    let mut bytes = Vec::new();
    File::open(path)?.take(max_bytes + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= max_bytes, too_large());
    Ok(bytes)
}

/// Returns the error that the plugin at `path` can't be used, escaped so that it is safe to print.
fn unusable(path: &Path, cause: &anyhow::Error) -> anyhow::Error {
    let message = format!("The plugin {} can't be used: {cause:#}", path.display());
    anyhow!("{}.", visible(message.trim_end_matches('.')))
}

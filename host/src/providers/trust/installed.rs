//! The store of installed plugins. `brainstorm plugin add` copies each into the data folder, beside
//! a record of its manifest and of the settings that the user approved.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::proposal::{self, NO_KEY, Proposal};
use super::records::Records;
use super::{PluginFile, ThirdPartyAdapter};
use crate::config::{Paths, ProviderEntry};
use crate::download::PluginAddress;
use crate::plugin::{Manifest, Plugin, Runtime, is_name};
use crate::providers::Factory;

/// The stored record of one installed plugin.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct InstalledPlugin {
    /// The provider's name.
    pub name: String,
    /// Where it was copied from: a full path, or an address.
    pub source: PathBuf,
    /// The hash that the copy must still have.
    pub sha256: String,
    /// The version of the adapter contract that it was built for.
    pub wit_version: String,
    pub manifest: Value,
    /// The provider's settings, as the user approved them.
    #[serde(serialize_with = "settings_only")]
    pub entry: ProviderEntry,
    /// True if the user gave neither the entry's URL nor its key variable, so that both came from
    /// the manifest. Where a record doesn't say, both count as the user's.
    #[serde(default)]
    pub endpoint_from_manifest: bool,
}

/// Serializes only the settings that `entry` sets.
fn settings_only<S: serde::Serializer>(entry: &ProviderEntry, to: S) -> Result<S::Ok, S::Error> {
    proposal::settings(entry).serialize(to)
}

impl InstalledPlugin {
    /// Returns the path or address that the plugin was installed from, in a form that is safe to
    /// show.
    pub fn source_for_display(&self) -> String {
        let source = self.source.to_string_lossy();
        match PluginAddress::parse(&source) {
            Ok(address) => super::visible(&address.to_string()),
            Err(_) => super::visible(&source),
        }
    }

    /// Returns the proposal that the user approved when they installed this plugin. The `.wasm`
    /// file is not read or compiled.
    pub fn approved(&self, factory: &Factory) -> anyhow::Result<Proposal> {
        let adapter = factory.plugins().adapter(self, &factory.adapters.runtime)?;
        Proposal::new(factory, &self.name, &self.entry, Some(adapter))
    }

    /// Returns true if `proposal` is for this same file with the same grant, so that installing the
    /// plugin approved it.
    pub fn covers(&self, proposal: &Proposal) -> bool {
        proposal::approval_id(&self.entry, &self.sha256) == proposal.approval_id()
    }

    /// Returns `entry`, which names this plugin as its `adapter`, with its gaps filled from the
    /// installed settings.
    ///
    /// An entry with a URL or a command of its own gets only the model. So the installed key goes
    /// only where it was approved to go.
    pub fn complete(&self, entry: &ProviderEntry) -> ProviderEntry {
        let installed = self.entry.clone();
        let mut entry = entry.clone();
        entry.model = entry.model.or(installed.model);
        if entry.base_url.is_some() || entry.command.is_some() {
            return entry;
        }

        let names_key = entry.api_key_command.is_some()
            || entry
                .api_key_env
                .as_ref()
                .is_some_and(|variable| !variable.eq_ignore_ascii_case(NO_KEY));
        if !names_key {
            entry.auth = entry.auth.or(installed.auth);
        }
        if entry.api_key_command.is_none() {
            entry.api_key_env = entry.api_key_env.or(installed.api_key_env);
        }
        entry.kind = entry.kind.or(installed.kind);
        entry.base_url = installed.base_url;
        entry.command = installed.command;
        entry.args = entry.args.or(installed.args);
        entry.prompt_via = entry.prompt_via.or(installed.prompt_via);
        entry
    }
}

/// The folder of installed plugins, with a record and a `.wasm` file for each.
pub struct PluginStore(Records);

impl PluginStore {
    pub fn new(paths: &Paths) -> Self {
        Self(Records { folder: paths.data_dir.join("plugins") })
    }

    /// Returns the installed plugin with this name, in any case, or None if there is none. Fails if
    /// its record can't be read.
    pub fn get(&self, name: &str) -> anyhow::Result<Option<InstalledPlugin>> {
        if is_name(name) { self.0.read(&name.to_lowercase()) } else { Ok(None) }
    }

    /// Returns the installed plugin with this name, or an error for the user if there is none.
    pub fn named(&self, name: &str) -> anyhow::Result<InstalledPlugin> {
        self.get(name)?.with_context(|| not_installed(name))
    }

    /// Returns every installed plugin in order of name, with an error in the place of each record
    /// that can't be read.
    pub fn all(&self) -> impl Iterator<Item = anyhow::Result<InstalledPlugin>> {
        self.0.ids().into_iter().filter_map(|name| self.get(&name).transpose())
    }

    /// Stores a copy of `file` with the settings in `proposal`, in place of any plugin of the same
    /// name. The user must have approved the proposal. `endpoint_from_manifest` says that they gave
    /// neither a URL nor a key variable.
    pub fn install(
        &self,
        file: &PluginFile,
        proposal: &Proposal,
        endpoint_from_manifest: bool,
    ) -> anyhow::Result<()> {
        let adapter = proposal.plugin().context("It is not a plugin.")?;
        let installed = InstalledPlugin {
            name: proposal.name().to_owned(),
            source: file.source.clone(),
            sha256: adapter.sha256.clone(),
            wit_version: adapter.wit_version.clone(),
            manifest: serde_json::from_str(&adapter.manifest_json)?,
            entry: proposal.entry().clone(),
            endpoint_from_manifest,
        };

        let _lock = self.0.lock()?;
        let replaced = self.get(&installed.name).ok().flatten();
        // The copy comes first, so that no record ever names a file that isn't there yet.
        self.0.write_file(self.wasm_path(&installed), &file.bytes)?;
        self.0.write(&installed.name.to_lowercase(), &installed)?;
        if let Some(old) = replaced
            && old.sha256 != installed.sha256
        {
            self.delete_wasm(&old);
        }
        Ok(())
    }

    /// Removes the plugin's record, even one that can't be read, and then its copy. Fails if no
    /// plugin has this name.
    pub fn remove(&self, name: &str) -> anyhow::Result<()> {
        let _lock = self.0.lock()?;
        let installed = self.get(name).ok().flatten();
        ensure!(is_name(name) && self.0.remove(&name.to_lowercase())?, not_installed(name));
        if let Some(installed) = installed {
            self.delete_wasm(&installed);
        }
        Ok(())
    }

    /// Returns the adapter of an installed plugin, with the manifest from its record. Its file is
    /// read, checked against the approved hash and compiled only when the adapter is first called.
    pub fn adapter(
        &self,
        installed: &InstalledPlugin,
        runtime: &Arc<Runtime>,
    ) -> anyhow::Result<ThirdPartyAdapter> {
        let manifest_json = installed.manifest.to_string();
        let path = self.wasm_path(installed);
        let sha256 = installed.sha256.clone();
        let load = move || {
            let fix = "Install it again with `brainstorm plugin add`, and restart the server.";
            let name = path.display();
            ensure!(path.exists(), "{name} was removed or replaced. {fix}");
            let file = PluginFile::read(&path)?;
            ensure!(file.sha256 == sha256, "{name} has changed since it was approved. {fix}");
            Ok(file.bytes)
        };

        let plugin = Plugin::new(runtime, Manifest::parse(&manifest_json)?, Box::new(load));
        Ok(ThirdPartyAdapter {
            plugin: Arc::new(plugin),
            path: self.wasm_path(installed),
            sha256: installed.sha256.clone(),
            manifest_json,
            wit_version: installed.wit_version.clone(),
        })
    }

    /// Returns the path of an installed plugin's `.wasm` file. The name holds the hash, so that a
    /// new build never overwrites the old one.
    fn wasm_path(&self, installed: &InstalledPlugin) -> PathBuf {
        self.0.folder.join(format!("{}-{}.wasm", installed.name.to_lowercase(), installed.sha256))
    }

    /// Deletes an installed plugin's `.wasm` file. A failure is ignored, since a file without a
    /// record is never loaded.
    fn delete_wasm(&self, installed: &InstalledPlugin) {
        let _ = std::fs::remove_file(self.wasm_path(installed));
    }
}

fn not_installed(name: &str) -> String {
    let name = super::visible(name);
    format!("No plugin named `{name}` is installed. `brainstorm plugin list` shows those that are.")
}

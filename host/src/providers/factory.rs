//! Turns a config entry into a provider, or into a proposal if the entry isn't trusted. It finds
//! the entry's plugin, and leaves the rest to `api` or `cli`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};

use super::trust::{
    Approvals, InstalledPlugin, PluginFile, PluginStore, Proposal, ThirdPartyAdapter, visible,
};
use super::{Provider, api, cli, ollama, presets};
use crate::config::{Config, ProviderEntry};
use crate::failure::Failure;
use crate::plugin::{self, Adapters, Manifest, Plugin};
use crate::process::Assignments;

/// Builds providers from the config and the built-in adapters.
pub struct Factory {
    pub config: Arc<Config>,
    pub adapters: Adapters,
}

impl Factory {
    /// Builds the provider that an entry in the user's own config describes. Its relative paths
    /// start at `folder`.
    ///
    /// An entry with a `plugin` path is compiled, which takes a while. It fails if that plugin's
    /// manifest asks for a key, a login or a command that the entry doesn't state.
    pub fn build(
        &self,
        name: &str,
        entry: &ProviderEntry,
        folder: &Path,
    ) -> anyhow::Result<Provider> {
        let (entry, plugin) =
            self.find_plugin(entry, folder, |path| self.load_users_plugin(path))?;
        if entry.plugin.is_some() {
            Proposal::new(self, name, &entry, plugin.clone())?
                .check_stated_in(&entry, &self.config.env)?;
        }
        self.assemble(name, &entry, plugin.as_ref())
    }

    /// Returns the proposal for an entry that isn't trusted, which says what the entry would be
    /// granted. Its relative paths start at `folder`.
    pub fn propose(
        &self,
        name: &str,
        entry: &ProviderEntry,
        folder: &Path,
    ) -> anyhow::Result<Proposal> {
        self.propose_if(name, entry, folder, |_| Ok(()))
    }

    /// Returns the proposal for an entry that isn't trusted, as `propose` does. If the entry names
    /// a plugin's file, `may_compile` can refuse that file before any time is spent on compiling
    /// it.
    pub fn propose_if(
        &self,
        name: &str,
        entry: &ProviderEntry,
        folder: &Path,
        may_compile: impl FnOnce(&PluginFile) -> anyhow::Result<()>,
    ) -> anyhow::Result<Proposal> {
        check_name(name)?;
        let load = |path: &Path| {
            let file = PluginFile::read(path)?;
            may_compile(&file)?;
            file.load(&self.adapters.runtime)
        };
        let (entry, plugin) = self.find_plugin(entry, folder, load)?;
        Proposal::new(self, name, &entry, plugin)
    }

    /// Returns the built-in adapter with this name, or an error that lists the names.
    pub fn built_in(&self, name: &str) -> anyhow::Result<Arc<Plugin>> {
        self.adapters.built_in(name).with_context(|| {
            let names: Vec<_> = Adapters::built_in_names().collect();
            format!("there is no adapter `{name}`. The built-in ones are {}", names.join(", "))
        })
    }

    /// Returns the store of the user's approvals.
    pub fn approvals(&self) -> Approvals {
        Approvals::new(&self.config.paths)
    }

    /// Returns the store of the user's installed plugins.
    pub fn plugins(&self) -> PluginStore {
        PluginStore::new(&self.config.paths)
    }

    /// Finds the third-party adapter that an entry uses, and returns the completed entry with it.
    /// The adapter is None if the entry uses a built-in one.
    ///
    /// A `plugin` path is read with `load`. An `adapter` that names an installed plugin brings that
    /// plugin's settings along. In either case, and without a plugin, relative paths of programs
    /// are resolved from `folder`.
    pub(super) fn find_plugin(
        &self,
        entry: &ProviderEntry,
        folder: &Path,
        load: impl FnOnce(&Path) -> anyhow::Result<ThirdPartyAdapter>,
    ) -> anyhow::Result<(ProviderEntry, Option<ThirdPartyAdapter>)> {
        let mut entry = entry.clone();
        if let Some(program) = &mut entry.command {
            *program = self.resolve_program(program, folder);
        }
        if let Some(program) = entry.api_key_command.as_mut().and_then(|words| words.first_mut()) {
            *program = self.resolve_program(program, folder);
        }

        if let Some(path) = &entry.plugin {
            ensure!(entry.adapter.is_none(), "it has both `plugin` and `adapter`. Keep one");
            ensure!(
                !crate::download::is_address(path),
                "its `plugin` is an address, and only the user can have one downloaded. They install \
                 it with `brainstorm plugin add`, and `adapter` then names it"
            );
            let plugin = load(&self.config.paths.resolve(path, folder))?;
            return Ok((entry, Some(plugin)));
        }

        let Some(installed) = self.installed_adapter(&entry)? else { return Ok((entry, None)) };
        let adapter = self.plugins().adapter(&installed, &self.adapters.runtime)?;
        Ok((installed.complete(&entry), Some(adapter)))
    }

    /// Returns `program` with a relative path resolved from `folder`, since such a path would
    /// otherwise name a program that each project could supply. A bare name, or a path that starts
    /// with a variable, is returned unchanged.
    pub(super) fn resolve_program(&self, program: &str, folder: &Path) -> String {
        let is_path = program.contains(['/', '\\']);
        if is_path && !program.starts_with('$') {
            self.config.paths.resolve(program, folder).to_string_lossy().into_owned()
        } else {
            program.to_owned()
        }
    }

    /// Returns the installed plugin that the entry's `adapter` names. Returns None if there is
    /// none, or if a built-in adapter has that name and takes precedence.
    pub(super) fn installed_adapter(
        &self,
        entry: &ProviderEntry,
    ) -> anyhow::Result<Option<InstalledPlugin>> {
        // A plugin that the user installed may be older than the clouds' adapters and Ollama's, so
        // it keeps one of their names, but no other built-in adapter's.
        let is_cloud = |name| presets::find(name).is_some_and(|preset| preset.cloud.is_some());
        let may_keep = |name| is_cloud(name) || name == ollama::NAME;
        match entry.adapter.as_deref() {
            Some(name) if self.adapters.built_in(name).is_none() || may_keep(name) => {
                self.plugins().get(name)
            }
            _ => Ok(None),
        }
    }

    /// Builds the provider with all that `entry` asks for, and registers the keys in its `env` for
    /// masking. It checks no approval, so the caller must trust the entry.
    pub fn assemble(
        &self,
        name: &str,
        entry: &ProviderEntry,
        plugin: Option<&ThirdPartyAdapter>,
    ) -> anyhow::Result<Provider> {
        Assignments(entry.env.clone()).register_secrets();
        self.assemble_without_secrets(name, entry, plugin)
    }

    /// Builds the provider that `entry` describes, without registering the values in its `env` as
    /// secrets. A proposal's preview uses this, so that a stranger's entry can't have text masked.
    pub(super) fn assemble_without_secrets(
        &self,
        name: &str,
        entry: &ProviderEntry,
        plugin: Option<&ThirdPartyAdapter>,
    ) -> anyhow::Result<Provider> {
        check_name(name)?;
        let adapter = plugin.map(|third_party| third_party.plugin.clone());
        let runs_command = match plugin {
            Some(third_party) => third_party.runs_command(entry),
            None => entry.is_cli(),
        };
        let mut provider = if runs_command {
            cli::build(self, name, entry, adapter)?
        } else {
            api::build(self, name, entry, adapter)?
        };
        ensure!(
            entry.api_key_command.is_none() || !provider.is_cli(),
            "it runs a CLI, and `apiKeyCommand` is for API providers. Remove it"
        );

        if let Some(ThirdPartyAdapter { plugin, sha256, .. }) = plugin {
            let remark = format!("Third-party plugin {}, SHA-256 {sha256}", plugin.manifest.name);
            provider.remarks.push(visible(&remark));
        }
        Ok(provider)
    }

    /// Returns a placeholder for a provider that can't be built. It has the name, and its `problem`
    /// says `why`, so that a caller who names it learns the reason.
    pub(super) fn unusable(&self, name: &str, why: &str) -> Provider {
        let manifest = Manifest { name: name.to_owned(), ..Manifest::default() };
        let adapter =
            Plugin::new(&self.adapters.runtime, manifest, Box::new(|| bail!("it has no file")));
        let entry = ProviderEntry::default();
        let timeout = self.config.settings.timeout;
        Provider {
            problem: Some(Failure::denied(visible(why))),
            ..Provider::new(name, Arc::new(adapter), &entry, timeout)
        }
    }
}

/// Fails if `name` is not a valid name for a provider.
pub(super) fn check_name(name: &str) -> anyhow::Result<()> {
    ensure!(
        plugin::is_name(name),
        "a provider's name is 1 to 64 letters, digits, `-`, `_` or `.`, and starts with a letter or digit"
    );
    Ok(())
}

//! The one list of providers. In order, it holds those in the user's config or else those detected
//! from keys, the installed plugins, the detected CLIs, the project's providers, and those added
//! while running.
//!
//! Other files of this module add methods to `Registry`: `resolve.rs` for names, `default_panel.rs`
//! for calls that name nobody, and `project.rs` for the project's file.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use parking_lot::RwLock;

use super::factory::check_name;
use super::presets::{self, PRESETS};
use super::slot::{ProviderOrigin, Slot};
use super::trust::{InstalledPlugin, Proposal, visible};
use super::{Factory, Provider, cli};
use crate::config::{Choices, Config, ProviderEntry};
use crate::failure::FailureKind;
use crate::plugin::Adapters;
use crate::text::shorten;
use crate::{credentials, secret};

/// The most providers that can be added while running. A caller may be a model in a loop, and each
/// plugin stays in memory.
const MAX_ADDED: usize = 256;
/// The most warnings, and the most errors, that are kept. A project's file could otherwise fill
/// every result with its own text.
const MAX_WARNINGS: usize = 32;
const MAX_WARNING_BYTES: usize = 2000;

/// All the providers that a caller can ask, with the settings that choose among them.
pub struct Registry {
    pub factory: Arc<Factory>,
    /// The panels, defaults, budget and history setting, merged from the user's file, the project's
    /// and the variables.
    pub choices: Choices,
    /// Patterns of the providers and models that this caller's token may ask. An empty list allows
    /// all.
    pub(super) allowed: Vec<String>,
    /// True if the caller is the user at a terminal, so that the names asked for come from their
    /// own command line.
    pub is_for_terminal: bool,
    /// Problems in the settings that don't stop providers from being used.
    pub warnings: Vec<String>,
    /// The warning that says what was ignored in an unapproved project file. Results repeat it.
    pub ignored_in_project: Option<String>,
    /// Faults in the settings. While there is one, no provider is used.
    pub errors: Vec<String>,
    slots: RwLock<Vec<Arc<Slot>>>,
    /// Placeholders for the project's entries that wait for approval. They are not listed, and a
    /// call that names one is told how to approve it.
    pub(super) waiting: Vec<Arc<Provider>>,
}

impl Registry {
    /// Builds the registry from the config. This runs nothing, compiles nothing and sends nothing.
    /// It never fails: faults in the settings go into `errors` and `warnings`.
    pub fn load(config: Arc<Config>) -> Self {
        let adapters = Adapters::new(config.paths.cache_dir.clone());
        let mut registry = Self {
            warnings: config.warnings.clone(),
            ignored_in_project: None,
            errors: config.errors.clone(),
            factory: Factory { config: config.clone(), adapters }.into(),
            choices: config.user.as_ref().map(|file| file.choices.clone()).unwrap_or_default(),
            allowed: Vec::new(),
            is_for_terminal: false,
            slots: RwLock::default(),
            waiting: Vec::new(),
        };

        // A key that no provider uses must still be masked.
        for key in PRESETS.iter().filter_map(|preset| preset.setting(&config.env, "API_KEY")) {
            secret::register(key);
        }
        credentials::register_secrets(&config.env);

        if let Some(file) = config.users_providers() {
            let folder = file.path.parent().unwrap_or(Path::new(""));
            let source = file.path.display().to_string();
            for (name, entry) in &file.providers {
                registry.load_entry(ProviderOrigin::UserConfig, name, entry, folder, &source);
            }
        } else {
            registry.detect_presets(&config);
            registry.load_extra_providers(&config);
        }
        registry.load_installed();
        registry.detect_clis();
        if let Some(file) = &config.project {
            registry.load_project(file);
        }

        registry.choices.history = config.settings.history.or(registry.choices.history);
        make_safe(&mut registry.warnings);
        make_safe(&mut registry.errors);
        registry
    }

    /// Returns a copy of the registry for one caller, who may ask only the models that match
    /// `allowed`, or all if it is empty. Providers that are added to the copy later are that
    /// caller's alone.
    pub fn limited_to(&self, allowed: Vec<String>) -> Self {
        Self {
            factory: self.factory.clone(),
            choices: self.choices.clone(),
            allowed,
            is_for_terminal: false,
            warnings: self.warnings.clone(),
            ignored_in_project: self.ignored_in_project.clone(),
            errors: self.errors.clone(),
            slots: self.slots().into(),
            waiting: self.waiting.clone(),
        }
    }

    pub fn config(&self) -> &Arc<Config> {
        &self.factory.config
    }

    /// Registers a provider for each preset whose variables the user has set.
    fn detect_presets(&mut self, config: &Config) {
        let env = &config.env;
        for preset in PRESETS.iter().filter(|preset| preset.is_wanted(env)) {
            // An installed plugin keeps a cloud's name, since other programs set a cloud's variables.
            let is_installed = || !matches!(self.factory.plugins().get(&preset.name), Ok(None));
            if preset.cloud.is_some() && is_installed() {
                continue;
            }

            let default_panel = preset.joins_when_detected(env);
            let entry = ProviderEntry { default_panel, ..ProviderEntry::default() };
            self.load_entry(
                ProviderOrigin::Detected,
                &preset.name,
                &entry,
                &config.paths.cwd,
                &format!("{}_BASE_URL", preset.env[0]),
            );
        }
    }

    /// Registers a provider for each prefix in `BRAINSTORM_EXTRA_PROVIDERS`, from the variables
    /// with that prefix. A name that is registered already is skipped. One that is no preset's
    /// needs both a URL and a model, and gets a warning otherwise.
    fn load_extra_providers(&mut self, config: &Config) {
        let env = &config.env;
        for prefix in &config.settings.extra_providers {
            let name = prefix.to_lowercase();
            let setting = |suffix| env.setting(&format!("{prefix}_{suffix}")).map(String::from);
            let entry = ProviderEntry {
                base_url: setting("BASE_URL"),
                model: setting("DEFAULT_MODEL"),
                api_key_env: Some(format!("{prefix}_API_KEY"))
                    .filter(|variable| env.get(variable).is_some()),
                ..ProviderEntry::default()
            };

            if self.origin(&name).is_some() {
                continue;
            }
            if presets::find(&name).is_none() && (entry.base_url.is_none() || entry.model.is_none())
            {
                self.warnings.push(format!(
                    "BRAINSTORM_EXTRA_PROVIDERS: {name} is left out. Set both {prefix}_BASE_URL and {prefix}_DEFAULT_MODEL."
                ));
                continue;
            }
            self.load_entry(
                ProviderOrigin::Detected,
                &name,
                &entry,
                &config.paths.cwd,
                "BRAINSTORM_EXTRA_PROVIDERS",
            );
        }
    }

    /// Registers the built-in CLIs that are on PATH. A CLI takes the name of a detected API
    /// provider whose key is blank, but never that of a provider that the user set up.
    fn detect_clis(&mut self) {
        // An editor hands on an unset key as a blank one. Its provider only reports that.
        let lacks_key = |provider: &Provider| {
            provider.problem.as_ref().is_some_and(|problem| problem.kind == FailureKind::Auth)
                && self.origin(&provider.name) == Some(ProviderOrigin::Detected)
        };
        let name_holders: Vec<_> =
            self.built().into_iter().filter(|provider| !lacks_key(provider)).collect();
        for cli in cli::detect(&self.factory, &name_holders, &mut self.warnings) {
            // A plugin of the user's may hold the name.
            if self.origin(&cli.name).is_none_or(|origin| origin == ProviderOrigin::Detected) {
                self.replace(Slot::ready(ProviderOrigin::Detected, cli));
            }
        }
    }

    /// Registers the provider that a trusted entry describes, or adds to `errors` if it is invalid
    /// or its name is taken. An entry with a `plugin` is built on first use. Relative paths start
    /// at `folder`, and `source` tells the user in an error where the entry came from.
    fn load_entry(
        &mut self,
        origin: ProviderOrigin,
        name: &str,
        entry: &ProviderEntry,
        folder: &Path,
        source: &str,
    ) {
        let slot = if entry.plugin.is_some() {
            let owned_name = name.to_owned();
            let owned_entry = entry.clone();
            let folder = folder.to_owned();
            let build = move |factory: &Factory| factory.build(&owned_name, &owned_entry, &folder);
            check_name(name).map(|()| Slot::deferred(origin, name, entry, build))
        } else {
            self.factory.build(name, entry, folder).map(|provider| Slot::ready(origin, provider))
        };

        if let Err(error) = slot.and_then(|slot| self.insert(slot)) {
            let cause = format!("{error:#}");
            self.errors
                .push(format!("{source}: provider `{name}`: {}.", cause.trim_end_matches('.')));
        }
    }

    /// Registers each installed plugin as a provider. One that can't be loaded gets a warning.
    fn load_installed(&mut self) {
        let plugins = self.factory.plugins();
        for installed in plugins.all() {
            if let Err(error) = installed.and_then(|installed| self.load_plugin(&installed)) {
                self.warnings.push(format!(
                    "An installed plugin is left out: {error:#}. Use `brainstorm plugin remove`, and add it again."
                ));
            }
        }
    }

    /// Registers one installed plugin, which joins the default panel only if its settings say so.
    /// If a provider with a third-party adapter has the name already, this does nothing. It fails
    /// if a provider with a built-in adapter has it.
    fn load_plugin(&self, installed: &InstalledPlugin) -> anyhow::Result<()> {
        let InstalledPlugin { name, entry, .. } = installed;
        if let Some(holder) = self.slot(name) {
            // A config entry that builds on the plugin stands for it.
            let uses_a_plugin =
                holder.if_built().is_none_or(|provider| !provider.adapter.is_built_in);
            ensure!(uses_a_plugin, "another provider is named `{name}`");
            return Ok(());
        }

        let factory = &self.factory;
        let adapter = factory.plugins().adapter(installed, &factory.adapters.runtime);
        let provider = adapter
            .and_then(|adapter| factory.assemble(name, entry, Some(&adapter)))
            .with_context(|| name.clone())?;
        let joins_unasked = entry.default_panel == Some(true);
        self.insert(Slot::ready(ProviderOrigin::Installed, Provider { joins_unasked, ..provider }))
    }

    /// Registers the provider of a proposal, which joins a panel only when named. The caller must
    /// have checked that the proposal is approved or grants nothing new. Fails if the name is taken
    /// or is one that the user's panels ask, or if too many have been added.
    pub fn add(&self, proposal: &Proposal) -> anyhow::Result<Provider> {
        let added = self.slots().iter().filter(|slot| slot.origin == ProviderOrigin::Added).count();
        ensure!(
            added < MAX_ADDED,
            "{MAX_ADDED} providers have been added, which is the limit. Restart the server."
        );
        self.check_name_is_free(proposal.name())?;
        ensure!(!self.choices.names_provider(proposal.name()), name_taken(proposal.name()));

        let provider = Provider { joins_unasked: false, ..proposal.build(&self.factory)? };
        self.insert(Slot::ready(ProviderOrigin::Added, provider.clone()))?;
        Ok(provider)
    }

    /// Fails if `name` already leads to a provider: a registered one, or another that is registered
    /// or ready, as `grok` leads to xai. The name of an API preset that isn't registered is free.
    pub fn check_name_is_free(&self, name: &str) -> anyhow::Result<()> {
        ensure!(self.origin(name).is_none(), name_taken(name));

        let leads_elsewhere = self.is_reserved(name)
            && presets::find(name).is_none()
            && self.provider(name).is_ok_and(|provider| {
                self.origin(&provider.name).is_some() || provider.problem.is_none()
            });
        ensure!(!leads_elsewhere, name_taken(name));
        Ok(())
    }

    /// Returns true if `name` has a meaning already: it is a registered provider, an API preset, a
    /// built-in CLI or a built-in adapter.
    pub fn is_reserved(&self, name: &str) -> bool {
        self.origin(name).is_some()
            || presets::find(name).is_some()
            || cli::unregistered(&self.factory, name).is_some()
            || Adapters::built_in_names()
                .chain(["custom"])
                .any(|adapter| adapter.eq_ignore_ascii_case(name))
    }

    /// Returns true if the provider `name` comes from the project's config file, approved or not.
    pub fn is_from_project(&self, name: &str) -> bool {
        matches!(
            self.origin(name),
            Some(ProviderOrigin::Project | ProviderOrigin::UnapprovedProject)
        )
    }

    /// Returns true if the provider `name` comes from a project file that is not approved. Such a
    /// provider must not stand in for a vendor or a CLI that a tool asks by itself.
    pub fn is_unapproved(&self, name: &str) -> bool {
        self.origin(name) == Some(ProviderOrigin::UnapprovedProject)
    }

    /// Returns true if the provider `name` is an installed plugin.
    pub fn is_installed(&self, name: &str) -> bool {
        self.origin(name) == Some(ProviderOrigin::Installed)
    }

    /// Appends `slot` to the list. Fails if its name is taken.
    pub(super) fn insert(&self, slot: Slot) -> anyhow::Result<()> {
        let mut slots = self.slots.write();
        ensure!(!slots.iter().any(|other| other.is_named(&slot.name)), name_taken(&slot.name));
        slots.push(Arc::new(slot));
        Ok(())
    }

    /// Puts `slot` in the place of the provider with its name, or appends it if there is none. If
    /// it runs a built-in CLI that was also detected under another name, that detected provider is
    /// removed.
    pub(super) fn replace(&self, slot: Slot) {
        let mut slots = self.slots.write();
        let cli_of = |slot: &Slot| cli::built_in_cli_of(&*slot.if_built()?);
        if let Some(cli) = cli_of(&slot) {
            let is_duplicate = |other: &Slot| {
                other.origin == ProviderOrigin::Detected && cli_of(other) == Some(cli)
            };
            slots.retain(|other| other.is_named(&slot.name) || !is_duplicate(other));
        }

        match slots.iter_mut().find(|other| other.is_named(&slot.name)) {
            Some(existing) => *existing = Arc::new(slot),
            None => slots.push(Arc::new(slot)),
        }
    }

    /// Returns a snapshot of the list, so that no lock is held while a plugin compiles.
    pub(super) fn slots(&self) -> Vec<Arc<Slot>> {
        self.slots.read().clone()
    }

    /// Returns the slot with this name, in any case.
    fn slot(&self, name: &str) -> Option<Arc<Slot>> {
        self.slots().into_iter().find(|slot| slot.is_named(name))
    }

    /// Returns where the provider `name` came from, or None if it is not registered.
    pub(super) fn origin(&self, name: &str) -> Option<ProviderOrigin> {
        self.slot(name).map(|slot| slot.origin)
    }

    /// Returns the names of all registered providers.
    pub(super) fn names(&self) -> Vec<String> {
        self.slots().iter().map(|slot| slot.name.clone()).collect()
    }

    /// Returns the provider with this name or, for a built-in CLI, the one that is registered under
    /// another of its names.
    pub fn find(&self, name: &str) -> Option<Arc<Provider>> {
        self.get(name).or_else(|| cli::find_registered(self.built(), name))
    }

    /// Returns the registered providers, except for those whose plugin has yet to be compiled.
    pub fn built(&self) -> Vec<Arc<Provider>> {
        self.slots().iter().filter_map(|slot| slot.if_built()).collect()
    }

    /// Returns all registered providers. The first call compiles each plugin that a config file
    /// names by path.
    pub fn all(&self) -> Vec<Arc<Provider>> {
        let slots = self.slots();
        slots.iter().map(|slot| self.with_users_naming(slot.provider(&self.factory))).collect()
    }

    /// Returns the provider with exactly this name, in any case, and compiles its plugin if need
    /// be. For a project's entry that waits for approval, it returns a placeholder that says so.
    pub fn get(&self, name: &str) -> Option<Arc<Provider>> {
        match self.slot(name) {
            Some(slot) => Some(slot.provider(&self.factory)),
            None => self
                .waiting
                .iter()
                .find(|provider| provider.name.eq_ignore_ascii_case(name))
                .cloned(),
        }
    }

    /// Fails while the settings have errors, so that other providers never stand in for the ones
    /// that the user chose.
    pub fn check_settings(&self) -> anyhow::Result<()> {
        if !self.errors.is_empty() {
            bail!(
                "{} No provider was called. If an editor or a server is running brainstorm, \
                 restart it after the fix.",
                self.errors.join(" ")
            );
        }
        Ok(())
    }
}

/// Returns the error message for a provider's name that is in use.
fn name_taken(name: &str) -> String {
    format!("A provider named `{name}` already exists. Choose another name.")
}

/// Limits the number and length of `messages`, and escapes their control characters. They may quote
/// the project's file, and are printed on terminals.
fn make_safe(messages: &mut Vec<String>) {
    if messages.len() > MAX_WARNINGS {
        let more = messages.drain(MAX_WARNINGS..).count();
        messages.push(format!("There are {more} more. Correct these to see them."));
    }
    for message in messages {
        *message = visible(&shorten(message, MAX_WARNING_BYTES));
    }
}

//! The one list of providers: the user's own or those detected, their installed plugins, the
//! project's, and then those added while running.

use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};

use anyhow::{Context, bail, ensure};

use super::factory::check_name;
use super::presets::{self, PRESETS};
use super::slot::{Origin, Slot};
use super::trust::{Installed, Proposal, visible};
use super::{Factory, Provider, cli};
use crate::config::{Choices, Config, ProviderEntry};
use crate::failure::FailureKind;
use crate::plugin::Adapters;
use crate::text::shorten;
use crate::{credentials, secret};

/// A caller may be a model in a loop, and each plugin stays in memory.
const MAX_ADDED: usize = 256;
/// A project's file could otherwise fill every result with its own text.
const MAX_WARNINGS: usize = 32;
const WARNING_BYTES: usize = 2000;

pub struct Registry {
    pub factory: Arc<Factory>,
    /// From the user's file, the project's and the variables.
    pub choices: Choices,
    /// The providers and models that this caller may ask. None are listed where all are allowed.
    pub(super) allowed: Vec<String>,
    /// The names that it is asked for come from the user's own command line.
    pub is_for_terminal: bool,
    pub warnings: Vec<String>,
    /// The warning that says what was ignored in an unapproved project file. Results repeat it.
    pub ignored_in_project: Option<String>,
    /// While there is one, no provider is used.
    pub errors: Vec<String>,
    slots: RwLock<Vec<Arc<Slot>>>,
    /// The project's entries that wait for approval. They are not listed, and only say so if named.
    pub(super) waiting: Vec<Arc<Provider>>,
}

impl Registry {
    /// Runs nothing, compiles nothing and sends nothing.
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
        // A key that no provider uses must still never be repeated.
        PRESETS
            .iter()
            .filter_map(|preset| preset.setting(&config.env, "API_KEY"))
            .for_each(secret::register);
        credentials::register_secrets(&config.env);
        match config.users_providers() {
            Some(file) => {
                let folder = file.path.parent().unwrap_or(Path::new(""));
                for (name, entry) in &file.providers {
                    let source = file.path.display().to_string();
                    registry.load_entry(Origin::UserConfig, name, entry, folder, &source);
                }
            }
            None => registry.detect_keys(&config),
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

    /// A copy for one caller. What is added to it later is that caller's alone.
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

    fn detect_keys(&mut self, config: &Config) {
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
                Origin::Detected,
                &preset.name,
                &entry,
                &config.paths.cwd,
                &format!("{}_BASE_URL", preset.env[0]),
            );
        }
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
                Origin::Detected,
                &name,
                &entry,
                &config.paths.cwd,
                "BRAINSTORM_EXTRA_PROVIDERS",
            );
        }
    }

    fn detect_clis(&mut self) {
        // An editor hands on an unset key as a blank one. Its provider only reports that.
        let lacks_key = |it: &Provider| {
            it.problem.as_ref().is_some_and(|problem| problem.kind == FailureKind::Auth)
                && self.origin(&it.name) == Some(Origin::Detected)
        };
        let holders: Vec<_> = self.built().into_iter().filter(|it| !lacks_key(it)).collect();
        for cli in cli::detect(&self.factory, &holders, &mut self.warnings) {
            // A plugin of the user's may hold the name.
            if self.origin(&cli.name).is_none_or(|origin| origin == Origin::Detected) {
                self.replace(Slot::ready(Origin::Detected, cli));
            }
        }
    }

    fn load_entry(
        &mut self,
        origin: Origin,
        name: &str,
        entry: &ProviderEntry,
        folder: &Path,
        source: &str,
    ) {
        let slot = if entry.plugin.is_some() {
            let (own_name, own_entry, folder) = (name.to_owned(), entry.clone(), folder.to_owned());
            let build = move |factory: &Factory| factory.build(&own_name, &own_entry, &folder);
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

    fn load_installed(&mut self) {
        let plugins = self.factory.plugins();
        let load = |installed: Installed| {
            let Installed { name, entry, .. } = &installed;
            if let Some(holder) = self.slot(name) {
                // An entry that builds on the plugin stands for it.
                let is_it = |it: Arc<Provider>| !it.adapter.is_built_in;
                ensure!(holder.if_built().is_none_or(is_it), "another provider is named `{name}`");
                return Ok(());
            }
            let provider = plugins
                .adapter(&installed, &self.factory.adapters.runtime)
                .and_then(|adapter| self.factory.assemble(name, entry, Some(&adapter)))
                .with_context(|| name.clone())?;
            let joins_unasked = entry.default_panel == Some(true);
            self.insert(Slot::ready(Origin::Installed, Provider { joins_unasked, ..provider }))
        };
        let failed = plugins.all().filter_map(|installed| installed.and_then(load).err());
        let warnings: Vec<_> = failed
            .map(|error| {
                format!("An installed plugin is left out: {error:#}. Use `brainstorm plugin remove`, and add it again.")
            })
            .collect();
        self.warnings.extend(warnings);
    }

    /// Adds a proposal that is approved or grants nothing new. It joins a panel only when named.
    pub fn add(&self, proposal: &Proposal) -> anyhow::Result<Provider> {
        let added = self.slots().iter().filter(|slot| slot.origin == Origin::Added).count();
        ensure!(
            added < MAX_ADDED,
            "{MAX_ADDED} providers have been added, which is the limit. Restart the server."
        );
        self.check_free(proposal.name())?;
        ensure!(!self.choices.asks(proposal.name()), taken(proposal.name()));
        let provider = Provider { joins_unasked: false, ..proposal.build(&self.factory)? };
        self.insert(Slot::ready(Origin::Added, provider.clone()))?;
        Ok(provider)
    }

    /// Fails if `name` leads to a provider already, as `grok` does to xai's.
    pub fn check_free(&self, name: &str) -> anyhow::Result<()> {
        let leads_elsewhere = || {
            presets::find(name).is_none()
                && self
                    .provider(name)
                    .is_ok_and(|it| self.origin(&it.name).is_some() || it.problem.is_none())
        };
        ensure!(
            self.origin(name).is_none() && !(self.is_reserved(name) && leads_elsewhere()),
            taken(name)
        );
        Ok(())
    }

    /// Whether `name` has a meaning of its own: a provider, a vendor, a CLI or an adapter.
    pub fn is_reserved(&self, name: &str) -> bool {
        self.origin(name).is_some()
            || presets::find(name).is_some()
            || cli::unregistered(&self.factory, name).is_some()
            || Adapters::built_in_names().chain(["custom"]).any(|it| it.eq_ignore_ascii_case(name))
    }

    pub fn is_projects(&self, name: &str) -> bool {
        matches!(self.origin(name), Some(Origin::Project | Origin::UnapprovedProject))
    }

    /// Such a provider must not stand in for a vendor or a CLI that a tool asks by itself.
    pub fn is_unapproved(&self, name: &str) -> bool {
        self.origin(name) == Some(Origin::UnapprovedProject)
    }

    pub fn is_installed(&self, name: &str) -> bool {
        self.origin(name) == Some(Origin::Installed)
    }

    pub(super) fn insert(&self, slot: Slot) -> anyhow::Result<()> {
        let mut slots = self.slots.write().unwrap_or_else(PoisonError::into_inner);
        ensure!(!slots.iter().any(|other| other.is_named(&slot.name)), taken(&slot.name));
        slots.push(Arc::new(slot));
        Ok(())
    }

    /// Takes the place of the provider with its name, or of the same CLI detected under another.
    pub(super) fn replace(&self, slot: Slot) {
        let mut slots = self.slots.write().unwrap_or_else(PoisonError::into_inner);
        let cli_of = |slot: &Slot| cli::stands_for(&*slot.if_built()?);
        if let Some(cli) = cli_of(&slot) {
            let is_double = |it: &Slot| it.origin == Origin::Detected && cli_of(it) == Some(cli);
            slots.retain(|other| other.is_named(&slot.name) || !is_double(other));
        }
        match slots.iter_mut().find(|other| other.is_named(&slot.name)) {
            Some(place) => *place = Arc::new(slot),
            None => slots.push(Arc::new(slot)),
        }
    }

    pub(super) fn slots(&self) -> Vec<Arc<Slot>> {
        self.slots.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn slot(&self, name: &str) -> Option<Arc<Slot>> {
        self.slots().into_iter().find(|slot| slot.is_named(name))
    }

    pub(super) fn origin(&self, name: &str) -> Option<Origin> {
        self.slot(name).map(|slot| slot.origin)
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.slots().iter().map(|slot| slot.name.clone()).collect()
    }

    /// The provider with this name or, for a CLI, with another of its names.
    pub fn find(&self, name: &str) -> Option<Arc<Provider>> {
        self.get(name).or_else(|| cli::among(self.built(), name))
    }

    /// The providers that are known without compiling a plugin.
    pub fn built(&self) -> Vec<Arc<Provider>> {
        self.slots().iter().filter_map(|slot| slot.if_built()).collect()
    }

    /// Compiles each plugin that a config file names by path, the first time.
    pub fn all(&self) -> Vec<Arc<Provider>> {
        let slots = self.slots();
        slots.iter().map(|slot| self.with_users_naming(slot.provider(&self.factory))).collect()
    }

    pub fn get(&self, name: &str) -> Option<Arc<Provider>> {
        let waiting = || self.waiting.iter().find(|it| it.name.eq_ignore_ascii_case(name)).cloned();
        self.slot(name).map(|slot| slot.provider(&self.factory)).or_else(waiting)
    }

    /// Fails while the settings are broken: other providers never stand in for the user's choice.
    pub fn check(&self) -> anyhow::Result<()> {
        if !self.errors.is_empty() {
            bail!("{} Then restart the server. No provider was called.", self.errors.join(" "));
        }
        Ok(())
    }
}

fn taken(name: &str) -> String {
    format!("A provider named `{name}` already exists. Choose another name.")
}

/// These messages quote the project's file, and are printed on terminals.
fn make_safe(messages: &mut Vec<String>) {
    if messages.len() > MAX_WARNINGS {
        let more = messages.drain(MAX_WARNINGS..).count();
        messages.push(format!("There are {more} more. Correct these to see them."));
    }
    messages.iter_mut().for_each(|message| *message = visible(&shorten(message, WARNING_BYTES)));
}

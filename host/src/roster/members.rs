//! From deliberation-mcp's providers and aliases to participants. Each one's id is its name in
//! those tools, such as `codex` or `openrouter:fast`, and its source is its key in the config.

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use brainstorm_core::Source;
use brainstorm_core::flow::ask::experts;

use super::deliberation::ROSTER;
use crate::config::deliberation::{Alias, BuiltIn, DeliberationConfig, OpenRouter, Tuning};
use crate::config::{Env, ProviderEntry};
use crate::failure::Failure;
use crate::providers::{Participant, Provider, Registry, cli};

pub const OPENROUTER: &str = "openrouter";
const OPENROUTER_BASE: &str = "https://openrouter.ai/api/v1";
const API_TIMEOUT_MS: u32 = 180_000;

/// Those that have a tool of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Codex,
    Gemini,
    Grok,
    OpenRouter,
}

impl Vendor {
    pub const ALL: [Self; 4] = [Self::Codex, Self::Gemini, Self::Grok, Self::OpenRouter];

    pub fn name(self) -> &'static str {
        match self {
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Grok => "grok",
            Self::OpenRouter => OPENROUTER,
        }
    }

    /// It is reached through a CLI that can edit files.
    pub fn is_agent(self) -> bool {
        matches!(self, Self::Codex | Self::Gemini)
    }

    /// Its name among brainstorm's own providers.
    pub(super) fn registered_as(self) -> &'static str {
        if self == Self::Codex { "openai" } else { self.name() }
    }
}

pub(super) struct Builder<'a> {
    pub registry: &'a Registry,
    pub config: &'a DeliberationConfig,
}

impl Builder<'_> {
    pub fn is_enabled(&self, vendor: Vendor) -> bool {
        let providers = &self.config.settings.providers;
        let enabled = match vendor {
            Vendor::Codex => providers.codex.enabled,
            Vendor::Gemini => providers.gemini.enabled,
            Vendor::Grok => providers.grok.enabled,
            Vendor::OpenRouter => providers.openrouter.as_ref().and_then(|it| it.enabled),
        };
        enabled != Some(false)
    }

    pub fn vendor(&self, vendor: Vendor) -> anyhow::Result<Participant> {
        let providers = &self.config.settings.providers;
        let variable = |name| self.env().setting(name);
        let tuned = |own: &BuiltIn, timeout_ms| self.with_defaults(own.tuning(), timeout_ms);
        let (mut provider, model, tuning) = match vendor {
            Vendor::Codex => {
                let own = &providers.codex;
                (self.cli("codex", "CODEX_BIN", own)?, own.model.as_deref(), tuned(own, 600_000))
            }
            Vendor::Gemini => {
                let own = &providers.gemini;
                let model = own.model.as_deref().or(variable("GEMINI_DEFAULT_MODEL"));
                let provider = self.cli("antigravity", "AGY_BIN", own)?;
                (provider, model.or(Some("auto-gemini-3")), tuned(own, 300_000))
            }
            Vendor::Grok => {
                let own = &providers.grok;
                let model = own.model.as_deref().or(variable("GROK_DEFAULT_MODEL"));
                let effort = variable("GROK_REASONING_EFFORT").unwrap_or("high");
                let mut tuning = tuned(own, API_TIMEOUT_MS);
                tuning.reasoning_effort.get_or_insert_with(|| effort.to_owned());
                let mut provider = self.api("xai", None, own.api_key_env.as_deref())?;
                // It always has an effort, which must go out even for a model that is new to us.
                provider.options.insert("reasoning".into(), true.into());
                (provider, model.or(Some("grok-4.5")), tuning)
            }
            Vendor::OpenRouter => {
                let own = providers.openrouter.as_ref();
                let (provider, tuning) = self.openrouter(&Alias::default())?;
                (provider, own.and_then(|own| own.default_model.as_deref()), tuning)
            }
        };
        let key = format!("providers.{}", vendor.name());
        if !self.is_enabled(vendor) {
            let path = self.config.path.display();
            let message = format!("`{key}.enabled` is false in {path}, so it was not asked.");
            provider.problem = Some(Failure::denied(message));
        }
        Ok(self.member(vendor.name(), key, provider, model, tuning))
    }

    pub fn alias(&self, name: &str, alias: &Alias) -> anyhow::Result<Participant> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        ensure!(
            !name.is_empty() && name.chars().all(is_plain) && name != "openrouter-default",
            "an alias is made of a-z, 0-9 and `-`, and is not `openrouter-default`"
        );
        let (vendor, model) = (alias.provider.trim().to_lowercase(), alias.model.trim());
        ensure!(!vendor.is_empty() && !model.is_empty(), "it needs a `provider` and a `model`");
        for expert in alias.experts.iter().flatten() {
            let known = experts::NAMES.join(", ");
            ensure!(experts::find(expert).is_some(), "`{expert}` is not one of {known}");
        }
        let (provider, tuning) = if vendor == OPENROUTER {
            let is_configured = self.config.settings.providers.openrouter.is_some();
            ensure!(is_configured, "there is no `providers.openrouter`");
            self.openrouter(alias)?
        } else {
            ensure!(
                alias.api_base.is_none() && alias.api_key_env.is_none(),
                "`apiBase` and `apiKeyEnv` go only with the provider openrouter"
            );
            let named = self.registry.participant(&format!("{vendor}:{model}"))?;
            ensure!(
                !self.registry.is_unapproved(&named.provider.name),
                "`{vendor}` comes from a project's config file that is not approved"
            );
            let tuning = alias.tuning().or(&self.config.settings.providers.defaults);
            (cli::with_naming(Provider::clone(&named.provider), true), tuning)
        };
        let key = format!("models.{name}");
        Ok(self.member(&format!("{vendor}:{name}"), key, provider, Some(model), tuning))
    }

    fn openrouter(&self, alias: &Alias) -> anyhow::Result<(Provider, Tuning)> {
        let absent = OpenRouter::default();
        let own = self.config.settings.providers.openrouter.as_ref().unwrap_or(&absent);
        let custom = |base: Option<&'_ str>| {
            let base = base.map(|it| it.trim().trim_end_matches('/').to_owned());
            base.filter(|base| base != OPENROUTER_BASE)
        };
        let shared_base = custom(own.api_base.as_deref());
        let base = custom(alias.api_base.as_deref().or(own.api_base.as_deref()));
        // The provider's key was named for the provider's address, and goes to no other.
        let shared_key = own.api_key_env.as_deref().or(base.as_ref().map(|_| "OPENROUTER_API_KEY"));
        let key = alias.api_key_env.as_deref().or(shared_key.filter(|_| base == shared_base));
        // Another server, such as a local one, may need no key.
        let is_keyless = base.is_some() && key.and_then(|key| self.env().get(key)).is_none();
        let key = if is_keyless { Some("NONE") } else { key };
        let provider = self.api(OPENROUTER, base.as_deref(), key)?;
        let shared = Tuning { timeout: own.timeout, ..Tuning::default() }.or(&own.defaults);
        Ok((provider, self.with_defaults(alias.tuning().or(&shared), API_TIMEOUT_MS)))
    }

    /// The CLI that `variable` names, or else the one that brainstorm's own config describes.
    fn cli(&self, adapter: &str, variable: &str, own: &BuiltIn) -> anyhow::Result<Provider> {
        let command = self.env().setting(variable).map(String::from);
        let is_named_here = command.is_some() || own.enabled == Some(true);
        let provider = match self
            .unless_unapproved(self.registry.find(adapter))
            .filter(|it| it.is_cli() && command.is_none())
        {
            Some(registered) => registered,
            None => {
                let (kind, named) = (Some("cli".into()), Some(adapter.into()));
                let entry = ProviderEntry { kind, adapter: named, command, ..none() };
                Arc::new(cli::with_naming(self.build(adapter, entry)?, false))
            }
        };
        let provider = Provider::clone(&self.registry.with_users_naming(provider));
        Ok(if is_named_here { cli::with_naming(provider, true) } else { provider })
    }

    /// Where the file sets neither a URL nor a key, brainstorm's own config may.
    fn api(&self, preset: &str, base: Option<&str>, key: Option<&str>) -> anyhow::Result<Provider> {
        let is_plain = base.is_none() && key.is_none();
        if let Some(registered) =
            self.unless_unapproved(self.registry.get(preset)).filter(|it| is_plain && !it.is_cli())
        {
            return Ok(Provider::clone(&registered));
        }
        let (base_url, api_key_env) = (base.map(String::from), key.map(String::from));
        self.build(preset, ProviderEntry { base_url, api_key_env, ..none() })
    }

    /// `registered`, unless a project's config file put it there without approval.
    fn unless_unapproved(&self, registered: Option<Arc<Provider>>) -> Option<Arc<Provider>> {
        registered.filter(|provider| !self.registry.is_unapproved(&provider.name))
    }

    fn build(&self, name: &str, entry: ProviderEntry) -> anyhow::Result<Provider> {
        let folder = self.config.path.parent().unwrap_or(Path::new(""));
        self.registry.factory.build(name, &entry, folder)
    }

    fn member(
        &self,
        name: &str,
        key: String,
        base: Provider,
        model: Option<&str>,
        own: Tuning,
    ) -> Participant {
        let provider = Provider {
            timeout: own.timeout.map_or(base.timeout, |ms| Duration::from_millis(ms.get().into())),
            timeout_set_by: Some(format!("`{key}.timeout` in {}", self.config.path.display())),
            effort: own.reasoning_effort.map(|it| it.trim().to_lowercase()).or(base.effort.clone()),
            temperature: own.temperature.or(base.temperature),
            ..base
        };
        let model = model.map(str::trim).filter(|model| !model.is_empty());
        let source = Source { roster: ROSTER.into(), name: key, model: None };
        Participant { source, ..Participant::new(Arc::new(provider), model).named(name) }
    }

    fn with_defaults(&self, own: Tuning, timeout_ms: u32) -> Tuning {
        let built_in = Tuning { timeout: NonZeroU32::new(timeout_ms), ..Tuning::default() };
        own.or(&self.config.settings.providers.defaults).or(&built_in)
    }

    fn env(&self) -> &Env {
        &self.registry.config().env
    }
}

fn none() -> ProviderEntry {
    ProviderEntry::default()
}

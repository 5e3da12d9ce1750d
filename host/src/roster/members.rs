//! Builds participants from the providers and aliases in deliberation-mcp's config. Each one's id
//! is its name in those tools, such as `codex` or `openrouter:fast`, and its source is its key in
//! the config.

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use brainstorm_core::SeatModel;
use brainstorm_core::flow::ask::experts;

use super::deliberation::ROSTER;
use crate::config::deliberation::{Alias, DeliberationConfig, OpenRouter, Tuning, VendorSettings};
use crate::config::{Env, ProviderEntry};
use crate::failure::Failure;
use crate::providers::{Participant, Provider, Registry, cli};

pub const OPENROUTER: &str = "openrouter";
const OPENROUTER_BASE: &str = "https://openrouter.ai/api/v1";
const API_TIMEOUT_MS: u32 = 180_000;
const CODEX_TIMEOUT_MS: u32 = 600_000;
const GEMINI_TIMEOUT_MS: u32 = 300_000;

/// The vendors that have a tool of their own among deliberation-mcp's, such as `ask-grok`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Vendor {
    Codex,
    Gemini,
    Grok,
    OpenRouter,
}

impl Vendor {
    pub const ALL: [Self; 4] = [Self::Codex, Self::Gemini, Self::Grok, Self::OpenRouter];

    /// Returns the vendor's name in deliberation-mcp's config and tools.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Returns true if this vendor is reached through a CLI that can edit files.
    pub fn is_agent(self) -> bool {
        matches!(self, Self::Codex | Self::Gemini)
    }

    /// Returns the name of this vendor's provider in brainstorm's own registry.
    pub(super) fn registered_as(self) -> &'static str {
        if self == Self::Codex { "openai" } else { self.name() }
    }
}

/// Builds the participants of one version of deliberation-mcp's config.
pub(super) struct MemberBuilder<'a> {
    pub registry: &'a Registry,
    pub config: &'a DeliberationConfig,
}

impl MemberBuilder<'_> {
    /// Returns true unless the config sets this vendor's `enabled` to false.
    pub fn is_enabled(&self, vendor: Vendor) -> bool {
        let providers = &self.config.settings.providers;
        let enabled = match vendor {
            Vendor::Codex => providers.codex.enabled,
            Vendor::Gemini => providers.gemini.enabled,
            Vendor::Grok => providers.grok.enabled,
            Vendor::OpenRouter => {
                providers.openrouter.as_ref().and_then(|settings| settings.enabled)
            }
        };
        enabled != Some(false)
    }

    /// Builds the participant for a vendor, with deliberation-mcp's defaults for its model, timeout
    /// and effort. A vendor that is disabled is built too, with a `problem` that says so.
    pub fn vendor(&self, vendor: Vendor) -> anyhow::Result<Participant> {
        let providers = &self.config.settings.providers;
        let variable = |name| self.env().setting(name);
        let (mut provider, model, tuning) = match vendor {
            Vendor::Codex => {
                let settings = &providers.codex;
                let provider = self.cli("codex", "CODEX_BIN", settings)?;
                (
                    provider,
                    settings.model.as_deref(),
                    self.with_defaults(settings.tuning(), CODEX_TIMEOUT_MS),
                )
            }
            Vendor::Gemini => {
                let settings = &providers.gemini;
                let model = settings.model.as_deref().or(variable("GEMINI_DEFAULT_MODEL"));
                let provider = self.cli("antigravity", "AGY_BIN", settings)?;
                let tuning = self.with_defaults(settings.tuning(), GEMINI_TIMEOUT_MS);
                (provider, model.or(Some("auto-gemini-3")), tuning)
            }
            Vendor::Grok => {
                let settings = &providers.grok;
                let model = settings.model.as_deref().or(variable("GROK_DEFAULT_MODEL"));
                let effort = variable("GROK_REASONING_EFFORT").unwrap_or("high");
                let mut tuning = self.with_defaults(settings.tuning(), API_TIMEOUT_MS);
                tuning.reasoning_effort.get_or_insert_with(|| effort.to_owned());
                let mut provider = self.api("xai", None, settings.api_key_env.as_deref())?;
                // Grok always gets an effort, which must go out even for a model that is new to us.
                provider.options.insert("reasoning".into(), true.into());
                (provider, model.or(Some("grok-4.5")), tuning)
            }
            Vendor::OpenRouter => {
                let settings = providers.openrouter.as_ref();
                let (provider, tuning) = self.openrouter(&Alias::default())?;
                (provider, settings.and_then(|settings| settings.default_model.as_deref()), tuning)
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

    /// Builds the participant for the alias `name`, whose id is `PROVIDER:name`. Its provider is
    /// OpenRouter as this config describes it, or any that the registry knows. Fails if the alias
    /// is invalid, or its provider comes from an unapproved project file.
    pub fn alias(&self, name: &str, alias: &Alias) -> anyhow::Result<Participant> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        ensure!(
            !name.is_empty() && name.chars().all(is_plain) && name != "openrouter-default",
            "an alias is made of a-z, 0-9 and `-`, and is not `openrouter-default`"
        );
        let vendor = alias.provider.trim().to_lowercase();
        let model = alias.model.trim();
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

    /// Builds the OpenRouter provider for `alias`, and returns it with its settings for calls. The
    /// alias's own URL, key and settings win over those of `providers.openrouter`.
    fn openrouter(&self, alias: &Alias) -> anyhow::Result<(Provider, Tuning)> {
        let absent = OpenRouter::default();
        let shared = self.config.settings.providers.openrouter.as_ref().unwrap_or(&absent);
        let shared_url = custom_url(shared.api_base.as_deref());
        let url = custom_url(alias.api_base.as_deref().or(shared.api_base.as_deref()));

        let key_variable = if alias.api_key_env.is_some() {
            alias.api_key_env.as_deref()
        } else if url != shared_url {
            // The provider's key was named for the provider's address, and goes to no other.
            None
        } else if url.is_some() {
            // Our preset would not send its key to a custom URL, but deliberation-mcp does.
            Some(shared.api_key_env.as_deref().unwrap_or("OPENROUTER_API_KEY"))
        } else {
            shared.api_key_env.as_deref()
        };
        // Another server, such as a local one, may need no key.
        let is_keyless =
            url.is_some() && key_variable.and_then(|name| self.env().get(name)).is_none();
        let key_variable = if is_keyless { Some("NONE") } else { key_variable };
        let provider = self.api(OPENROUTER, url.as_deref(), key_variable)?;

        let shared_tuning =
            Tuning { timeout: shared.timeout, ..Tuning::default() }.or(&shared.defaults);
        Ok((provider, self.with_defaults(alias.tuning().or(&shared_tuning), API_TIMEOUT_MS)))
    }

    /// Returns the provider for the built-in CLI `adapter`. It runs the program that `variable`
    /// names if that is set, and is otherwise the registry's provider for that CLI, or a default
    /// one. Setting the variable or `enabled` counts as the user naming the CLI.
    fn cli(
        &self,
        adapter: &str,
        variable: &str,
        settings: &VendorSettings,
    ) -> anyhow::Result<Provider> {
        let command = self.env().setting(variable).map(String::from);
        let is_named_here = command.is_some() || settings.enabled == Some(true);

        let provider = match self.unless_unapproved(self.registry.find(adapter)) {
            Some(registered) if registered.is_cli() && command.is_none() => registered,
            _ => {
                let entry = ProviderEntry {
                    kind: Some("cli".into()),
                    adapter: Some(adapter.into()),
                    command,
                    ..ProviderEntry::default()
                };
                Arc::new(cli::with_naming(self.build(adapter, entry)?, false))
            }
        };
        let provider = Provider::clone(&self.registry.with_users_naming(provider));
        Ok(if is_named_here { cli::with_naming(provider, true) } else { provider })
    }

    /// Returns the provider for the API `preset`, with this URL and key variable. If neither is
    /// given, the registry's provider of that name is used where there is one, so that brainstorm's
    /// own config applies.
    fn api(
        &self,
        preset: &str,
        base_url: Option<&str>,
        key_variable: Option<&str>,
    ) -> anyhow::Result<Provider> {
        if let Some(registered) = self.unless_unapproved(self.registry.get(preset))
            && !registered.is_cli()
            && base_url.is_none()
            && key_variable.is_none()
        {
            return Ok(Provider::clone(&registered));
        }

        let entry = ProviderEntry {
            base_url: base_url.map(String::from),
            api_key_env: key_variable.map(String::from),
            ..ProviderEntry::default()
        };
        self.build(preset, entry)
    }

    /// Returns `registered`, unless a project's config file put it in the registry without
    /// approval.
    fn unless_unapproved(&self, registered: Option<Arc<Provider>>) -> Option<Arc<Provider>> {
        registered.filter(|provider| !self.registry.is_unapproved(&provider.name))
    }

    /// Builds a provider that is not in the registry. Relative paths start at the folder of
    /// deliberation-mcp's config.
    fn build(&self, name: &str, entry: ProviderEntry) -> anyhow::Result<Provider> {
        let folder = self.config.path.parent().unwrap_or(Path::new(""));
        self.registry.factory.build(name, &entry, folder)
    }

    /// Returns the participant with the id `name` for `model` at the provider `base`, whose
    /// timeout, effort and temperature `tuning` overrides. `key` is where its settings are in the
    /// config, by which a resumed run finds it again.
    fn member(
        &self,
        name: &str,
        key: String,
        base: Provider,
        model: Option<&str>,
        tuning: Tuning,
    ) -> Participant {
        let provider = Provider {
            timeout: tuning
                .timeout
                .map_or(base.timeout, |ms| Duration::from_millis(ms.get().into())),
            timeout_set_by: Some(format!("`{key}.timeout` in {}", self.config.path.display())),
            effort: tuning
                .reasoning_effort
                .map(|effort| effort.trim().to_lowercase())
                .or(base.effort.clone()),
            temperature: tuning.temperature.or(base.temperature),
            ..base
        };
        let model = model.map(str::trim).filter(|model| !model.is_empty());
        let source = SeatModel { roster: ROSTER.into(), name: key, model: None };
        Participant { source, ..Participant::new(Arc::new(provider), model).with_id(name) }
    }

    /// Returns `tuning` with its gaps filled from `providers.defaults`, and with `timeout_ms` if
    /// neither has a timeout.
    fn with_defaults(&self, tuning: Tuning, timeout_ms: u32) -> Tuning {
        let built_in = Tuning { timeout: NonZeroU32::new(timeout_ms), ..Tuning::default() };
        tuning.or(&self.config.settings.providers.defaults).or(&built_in)
    }

    fn env(&self) -> &Env {
        &self.registry.config().env
    }
}

/// Returns an `apiBase` without surrounding space and a trailing slash. Returns None if there is
/// none, or it is OpenRouter's own URL.
fn custom_url(api_base: Option<&str>) -> Option<String> {
    let url = api_base?.trim().trim_end_matches('/');
    (url != OPENROUTER_BASE).then(|| url.to_owned())
}

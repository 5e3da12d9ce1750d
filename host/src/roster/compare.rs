//! The providers that the compare tools use: those in compare-mcp's config file or, if it lists
//! none, brainstorm's own.

use std::sync::Arc;

use brainstorm_core::name::is_routed;
use brainstorm_core::{Seat, SeatModel, SeatRole};
use indexmap::IndexMap;
use serde::Serialize;

use crate::config::ProviderEntry;
use crate::config::compare::{CompareConfig, CompareProvider};
use crate::limits;
use crate::providers::{Participant, Provider, Registry};

/// The `roster` in the source of a seat that the compare tools filled.
pub(super) const ROSTER: &str = "compare";

/// The providers of the compare tools, by the names that those tools use.
pub struct CompareRoster {
    pub config: CompareConfig,
    pub entries: IndexMap<String, CompareMember>,
}

/// One provider of the compare tools. It serializes as `compare_models` lists it.
#[derive(Serialize)]
pub struct CompareMember {
    enabled: bool,
    #[serde(rename = "type")]
    kind: String,
    model: String,
    /// The participant, whose id is the provider's name, or the reason that it can't be built.
    #[serde(skip)]
    participant: Result<Participant, String>,
}

impl CompareRoster {
    /// Builds the roster from the providers in `config` or, if it has none, from the registry.
    /// Fails if too many are enabled.
    pub fn new(registry: &Registry, config: CompareConfig) -> anyhow::Result<Self> {
        let entries = match &config.providers {
            Some(providers) => {
                let entry = |(name, provider): (&String, _)| {
                    (name.clone(), member_from_file(registry, &config, name, provider))
                };
                providers.iter().map(entry).collect()
            }
            None => members_from_registry(registry, &config)?,
        };
        let roster = Self { config, entries };
        roster.check_size()?;
        Ok(roster)
    }

    /// Adds, for this call, each of `names` that is written as `provider@harness:model`. Other
    /// names are ignored. Fails if such a name can't be resolved, or if too many providers are then
    /// enabled.
    pub fn add_routed<'a>(
        &mut self,
        registry: &Registry,
        names: impl Iterator<Item = &'a String>,
    ) -> anyhow::Result<()> {
        let routed: Vec<_> =
            names.filter(|name| is_routed(name) && !self.entries.contains_key(*name)).collect();
        for name in routed {
            let participant = self.routed_participant(registry, name)?;
            let entry = CompareMember {
                enabled: true,
                kind: participant.provider.harness.clone(),
                model: participant.model.clone().unwrap_or_default(),
                participant: Ok(participant),
            };
            self.entries.insert(name.clone(), entry);
        }
        self.check_size()
    }

    /// Fails if more providers are enabled than a panel may have.
    fn check_size(&self) -> anyhow::Result<()> {
        let enabled = self.enabled().len();
        let limit = limits::PARTICIPANTS;
        anyhow::ensure!(
            enabled <= limit,
            "{enabled} providers are enabled, and the limit is {limit}."
        );
        Ok(())
    }

    /// Resolves a name of the form `provider@harness:model` in the registry, and applies the limits
    /// in compare-mcp's config. The name becomes the participant's id.
    fn routed_participant(&self, registry: &Registry, name: &str) -> anyhow::Result<Participant> {
        let participant = registry.participant(name)?;
        let provider = with_limits(Provider::clone(&participant.provider), &self.config);
        Ok(Participant { provider, ..participant.with_id(name) })
    }

    /// Returns the name of each enabled provider that can't be asked, with the reason.
    pub fn problems(&self) -> impl Iterator<Item = (String, String)> {
        self.entries.iter().filter(|(_, entry)| entry.enabled).filter_map(|(name, entry)| {
            let reason = match &entry.participant {
                Ok(participant) => &participant.problem()?.message,
                Err(cause) => cause,
            };
            Some((name.clone(), reason.clone()))
        })
    }

    /// Returns the names of the enabled providers.
    pub fn enabled(&self) -> Vec<String> {
        self.entries
            .iter()
            .filter(|(_, entry)| entry.enabled)
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// Returns the participant for the enabled provider `name`. The error says that there is none,
    /// or why it couldn't be built.
    fn find(&self, name: &str) -> Result<&Participant, String> {
        let entry = self.entries.get(name).filter(|entry| entry.enabled);
        let entry = entry.ok_or("This is not an enabled provider. compare_models lists them.")?;
        entry.participant.as_ref().map_err(String::clone)
    }

    /// Returns a panelist's seat for the enabled provider `name`. The error says that there is
    /// none, or why it couldn't be built.
    pub fn seat(&self, name: &str) -> Result<Seat, String> {
        let source = SeatModel {
            roster: ROSTER.into(),
            name: name.into(),
            model: self.find(name)?.model.clone(),
        };
        Ok(Seat { source: Some(source), ..Seat::without_provider(name, SeatRole::Panelist) })
    }

    /// Finds the participant for a seat that this roster filled: an enabled provider, or a model
    /// with a routed name.
    pub(super) fn participant(
        &self,
        registry: &Registry,
        name: &str,
    ) -> anyhow::Result<Participant> {
        if is_routed(name) && !self.entries.contains_key(name) {
            return self.routed_participant(registry, name);
        }
        self.find(name).cloned().map_err(anyhow::Error::msg)
    }
}

/// Returns the roster's member for the provider `name` in compare-mcp's file. If it can't be built,
/// the member holds the reason.
fn member_from_file(
    registry: &Registry,
    config: &CompareConfig,
    name: &str,
    provider: &CompareProvider,
) -> CompareMember {
    let participant = match &provider.entry {
        Ok(entry) => {
            build_participant(registry, config, name, entry).map_err(|error| format!("{error:#}"))
        }
        Err(cause) => Err(cause.clone()),
    };
    CompareMember {
        enabled: provider.enabled,
        kind: provider.kind.clone(),
        model: provider.label.clone(),
        participant: participant.map_err(|cause| format!("{}: {cause}", config.path.display())),
    }
}

/// Builds the participant for an entry of compare-mcp's file. Both its id and its provider's name
/// are `name`.
fn build_participant(
    registry: &Registry,
    config: &CompareConfig,
    name: &str,
    entry: &ProviderEntry,
) -> anyhow::Result<Participant> {
    anyhow::ensure!(!name.starts_with('_'), "A provider's name may not start with `_`.");
    let folder = config.path.parent().unwrap_or(&config.path);
    // compare-mcp's names are free text, and one like `gemini` must not pick our preset's URL. So
    // the provider is built under a neutral name, and renamed afterwards.
    let built = registry.factory.build("compare", entry, folder)?;
    let provider = with_limits(Provider { name: name.to_owned(), ..built }, config);
    Ok(Participant::new(provider, None).with_id(name))
}

/// Returns the roster's members when compare-mcp's file lists no providers. Every registered
/// provider is a member. Those enabled are the models that brainstorm's config chooses or, if it
/// chooses none, the default providers.
fn members_from_registry(
    registry: &Registry,
    config: &CompareConfig,
) -> anyhow::Result<IndexMap<String, CompareMember>> {
    registry.check_settings()?;
    let chosen = registry.chosen_panel()?;
    let default_providers =
        if chosen.is_some() { Vec::new() } else { registry.default_providers() };

    let mut entries = IndexMap::new();
    for participant in chosen.unwrap_or_default() {
        entries.insert(participant.id.clone(), member_for(participant, true, config));
    }
    for provider in registry.all() {
        let enabled = default_providers.iter().any(|default| default.name == provider.name);
        let participant = Participant::new(provider.clone(), None).with_id(&provider.name);
        entries.entry(provider.name.clone()).or_insert(member_for(participant, enabled, config));
    }
    Ok(entries)
}

/// Returns the roster's member for one of brainstorm's own participants, with compare-mcp's name
/// for its type and with the limits in `config`.
fn member_for(participant: Participant, enabled: bool, config: &CompareConfig) -> CompareMember {
    let provider = &participant.provider;
    let kind = if provider.is_cli() {
        "cli"
    } else if provider.speaks_chat() {
        "openai_compat"
    } else {
        &provider.adapter.manifest.name
    };
    let kind = kind.to_owned();
    let model = participant.model.clone().unwrap_or_else(|| "default".into());
    let provider = with_limits(Provider::clone(provider), config);
    CompareMember { enabled, kind, model, participant: Ok(Participant { provider, ..participant }) }
}

/// Returns `provider` with the token limit and the timeout in compare-mcp's config, where that has
/// them.
fn with_limits(mut provider: Provider, config: &CompareConfig) -> Arc<Provider> {
    provider.max_tokens = config.max_tokens.or(provider.max_tokens);
    if let Some(timeout) = config.timeout {
        provider.timeout = timeout;
        provider.timeout_set_by =
            Some(format!("`compare.timeout_seconds` in {}", config.path.display()));
    }
    Arc::new(provider)
}

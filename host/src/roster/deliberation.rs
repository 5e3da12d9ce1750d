//! Who answers which of deliberation-mcp's tools.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, bail, ensure};
use brainstorm_core::name::is_routed;

pub use super::members::Vendor;
use super::members::{Builder, OPENROUTER};
use crate::config::Config;
use crate::config::deliberation::{self, Alias, DeliberationConfig};
use crate::limits::PARTICIPANTS;
use crate::providers::{Participant, Registry};
use crate::text::same_name;

pub(super) const ROSTER: &str = "deliberation";

/// One version of the config, with its members built.
pub struct Roster {
    pub config: Arc<DeliberationConfig>,
    pub warnings: Vec<String>,
    /// In the order of [`Vendor::ALL`].
    vendors: Vec<Participant>,
    /// codex, gemini and grok, less those that are switched off.
    enabled: Vec<Participant>,
    aliases: Vec<(String, Participant)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Ask,
    Consensus,
}

#[derive(Default)]
pub struct Panel<'a> {
    pub members: Vec<Participant>,
    /// The aliases past `maxFanout`.
    pub omitted: Vec<(&'a str, &'a Alias)>,
}

/// Kept while the file stays the same, with what its providers have learned.
#[derive(Default)]
pub struct Latest(Mutex<Option<Arc<Roster>>>);

/// The config as the file now has it.
pub fn settings(own: &Config) -> anyhow::Result<Arc<DeliberationConfig>> {
    let config = DeliberationConfig::load(own)?;
    // A key must stay out of notes and results even before any provider has used it.
    let keys = config.settings.key_variables().filter_map(|name| own.env.setting(name));
    keys.for_each(crate::secret::register);
    Ok(Arc::new(config))
}

/// Where in the config a member's settings are, if they are there.
pub fn config_key(member: &Participant) -> Option<&str> {
    (member.source.roster == ROSTER).then_some(&member.source.name)
}

impl Latest {
    pub fn roster(&self, registry: &Registry) -> anyhow::Result<Arc<Roster>> {
        let config = settings(registry.config())?;
        let mut held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(roster) = held.as_ref().filter(|roster| roster.config.sha256 == config.sha256) {
            return Ok(roster.clone());
        }
        Ok(held.insert(Arc::new(Roster::new(config, registry)?)).clone())
    }
}

impl Roster {
    pub fn new(config: Arc<DeliberationConfig>, registry: &Registry) -> anyhow::Result<Self> {
        registry.check()?;
        let builder = Builder { registry, config: &config };
        let path = config.path.display();
        let (mut vendors, mut enabled, mut aliases) = (Vec::new(), Vec::new(), Vec::new());
        for vendor in Vendor::ALL {
            let context = || format!("{path}: provider `{}`", vendor.name());
            let member = builder.vendor(vendor).with_context(context)?;
            if vendor != Vendor::OpenRouter && builder.is_enabled(vendor) {
                enabled.push(member.clone());
            }
            vendors.push(member);
        }
        let mut warnings = config.warnings.clone();
        warnings.extend(registry.ignored_in_project.clone());
        for (name, alias) in &config.settings.models {
            if same_name(&alias.provider, OPENROUTER) && !builder.is_enabled(Vendor::OpenRouter) {
                continue;
            }
            match builder.alias(name, alias) {
                Ok(member) => aliases.push((name.clone(), member)),
                Err(error) => {
                    warnings.push(format!("{path}: `models.{name}` is left out: {error:#}"));
                }
            }
        }
        Ok(Self { config, warnings, vendors, enabled, aliases })
    }

    /// It may be empty.
    pub fn panel(&self, registry: &Registry, purpose: Purpose, expert: Option<&str>) -> Panel<'_> {
        let settings = &self.config.settings;
        let mut panel = Panel { members: self.base(registry), ..Panel::default() };
        let fanout = settings.routing.max_fanout.get() as usize;
        let seats = if purpose == Purpose::Ask { panel.members.len() + fanout } else { usize::MAX };
        for (name, member) in &self.aliases {
            let alias = &settings.models[name];
            let is_asked = |one: &String| expert.is_some_and(|it| same_name(one.trim(), it));
            let joins = match purpose {
                Purpose::Ask => alias.ask_all != Some(false),
                Purpose::Consensus => alias.consensus,
            };
            let is_seated = panel.members.iter().any(|it| it.id == member.id);
            if !joins
                || is_seated
                || alias.experts.as_ref().is_some_and(|all| !all.iter().any(is_asked))
            {
                continue;
            }
            match panel.members.len() < seats {
                true => panel.members.push(member.clone()),
                false => panel.omitted.push((name, alias)),
            }
        }
        panel
    }

    /// Fails unless there is someone to ask, and not too many.
    pub fn check_size(&self, members: &[Participant], registry: &Registry) -> anyhow::Result<()> {
        let (count, path) = (members.len(), self.config.path.display());
        ensure!(
            count <= PARTICIPANTS,
            "The panel has {count} members, and the limit is {PARTICIPANTS}. Route fewer in {path}."
        );
        let advice = match self.config.settings.routing.default_panel {
            true => registry.chosen_panel().map(|_| registry.how_to_add_one())?,
            false => format!("Enable a provider, or route a model to this tool, in {path}."),
        };
        ensure!(count > 0, "Nobody is on the panel. {advice}");
        Ok(())
    }

    /// Everyone whom some tool would ask.
    pub fn everyone(&self, registry: &Registry) -> Vec<Participant> {
        let aliases = self.aliases.iter().map(|(_, member)| member.clone());
        let vendors = Vendor::ALL.map(|vendor| self.vendor(registry, vendor));
        let ready = vendors.into_iter().filter(|member| member.problem().is_none());
        self.base(registry).into_iter().chain(aliases).chain(ready).collect()
    }

    /// On the default panel, brainstorm's own provider for this vendor serves where there is no CLI.
    pub fn vendor(&self, registry: &Registry, vendor: Vendor) -> Participant {
        let own = &self.vendors[vendor as usize];
        let is_enabled = Builder { registry, config: &self.config }.is_enabled(vendor);
        let is_absent = own.problem().is_some() && is_enabled;
        let name = vendor.registered_as();
        let is_usable = |it: &Participant| {
            it.provider.problem.is_none() && !registry.is_unapproved(&it.provider.name)
        };
        let registered = registry.participant(name).ok().filter(is_usable);
        match registered.filter(|_| is_absent && self.config.settings.routing.default_panel) {
            Some(participant) => participant.named(name),
            None => own.clone(),
        }
    }

    /// One of `panel`, or a model that is named exactly.
    pub fn find(
        &self,
        registry: &Registry,
        panel: &[Participant],
        name: &str,
    ) -> anyhow::Result<Participant> {
        let name = name.trim();
        if let Some(member) = panel.iter().find(|member| member.id.eq_ignore_ascii_case(name)) {
            return Ok(member.clone());
        }
        let settings = &self.config.settings;
        let is_alias = self.aliases.iter().any(|(_, member)| member.id == name);
        let raw = name.strip_prefix("openrouter:").zip(settings.providers.openrouter.as_ref());
        match raw {
            _ if is_alias => bail!("The config's routing keeps `{name}` off this call's panel."),
            Some((model, openrouter)) => {
                ensure!(
                    openrouter.allow_raw_model && !model.is_empty(),
                    "`{model}` is not an alias, and `providers.openrouter.allowRawModel` is off."
                );
                let own = &self.vendors[Vendor::OpenRouter as usize];
                let raw = Participant::new(own.provider.clone(), Some(model));
                Ok(Participant { source: own.source.clone(), ..raw.named(name) })
            }
            None if is_routed(name) || settings.routing.default_panel => {
                Ok(registry.participant(name)?.named(name))
            }
            None => bail!("`{name}` is not on the panel."),
        }
    }

    pub(super) fn by_key(&self, key: &str) -> anyhow::Result<Participant> {
        let mut all = self.vendors.iter().chain(self.aliases.iter().map(|(_, member)| member));
        let found = all.find(|member| member.source.name == key).cloned();
        found.with_context(|| format!("`{key}` is no longer in {}.", self.config.path.display()))
    }

    /// None is the editor. A choice that can't be honoured adds a warning, or fails if it names a model exactly.
    pub fn arbiter(
        &self,
        registry: &Registry,
        panel: &[Participant],
        prefers_host: bool,
        warnings: &mut Vec<String>,
    ) -> anyhow::Result<Option<Participant>> {
        let chosen = match &self.config.settings.consensus.arbiter {
            Some(deliberation::Arbiter::Host) => return Ok(None),
            None if prefers_host => return Ok(None),
            None | Some(deliberation::Arbiter::Auto) => None,
            Some(deliberation::Arbiter::Named(name)) => {
                Some((name, self.find(registry, &self.everyone(registry), name)))
            }
            Some(deliberation::Arbiter::Alias(name)) => {
                let found = self.aliases.iter().find(|(alias, _)| alias == name);
                Some((name, found.map(|it| it.1.clone()).context("There is no such alias.")))
            }
        };
        if let Some((name, found)) = chosen {
            let why = match found {
                Ok(member) => match member.problem() {
                    Some(problem) => problem.to_string(),
                    None => return Ok(Some(member)),
                },
                Err(error) => format!("{error:#}"),
            };
            ensure!(!is_routed(name), "The arbiter `{name}` can't be used. {why}");
            warnings.push(format!("The arbiter `{name}` can't be used, so one was picked. {why}"));
        }
        let ready = || panel.iter().filter(|member| member.problem().is_none());
        let is_alias = |member: &&Participant| self.aliases.iter().any(|it| it.1.id == member.id);
        let picked = ready().find(is_alias).or_else(|| ready().next());
        picked.cloned().map(Some).ok_or_else(|| self.no_arbiter(registry, panel))
    }

    fn no_arbiter(&self, registry: &Registry, panel: &[Participant]) -> anyhow::Error {
        let empty = self.check_size(panel, registry).err();
        let problems = panel.iter().filter_map(|it| Some(format!("{}: {}", it.id, it.problem()?)));
        let causes: Vec<_> = empty.map(|it| it.to_string()).into_iter().chain(problems).collect();
        anyhow::anyhow!("No model is ready to arbitrate. {}", causes.join(" "))
    }

    fn base(&self, registry: &Registry) -> Vec<Participant> {
        if !self.config.settings.routing.default_panel {
            return self.enabled.clone();
        }
        let ready = || {
            let providers = registry.default_providers().into_iter();
            providers.map(|it| Participant::new(it.clone(), None).named(&it.name)).collect()
        };
        // Nobody stands in for a panel that is wrong, and `check_size` says why it is.
        registry.chosen_panel().map_or(Vec::new(), |chosen| chosen.unwrap_or_else(ready))
    }
}

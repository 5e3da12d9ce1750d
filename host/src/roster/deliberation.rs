//! Decides who answers each of deliberation-mcp's tools, by that server's config file: the panel, a
//! single vendor, or the arbiter. `members.rs` builds the participants.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use brainstorm_core::name::is_routed;
use parking_lot::Mutex;

pub use super::members::Vendor;
use super::members::{MemberBuilder, OPENROUTER};
use crate::config::Config;
use crate::config::deliberation::{Alias, Arbiter, DeliberationConfig};
use crate::limits::PARTICIPANTS;
use crate::providers::{Participant, Registry};
use crate::text::same_name;

/// The `roster` in the source of a seat that deliberation-mcp's config filled.
pub(super) const ROSTER: &str = "deliberation";

/// One version of deliberation-mcp's config, with a participant built for each vendor and alias in
/// it.
pub struct DeliberationRoster {
    pub config: Arc<DeliberationConfig>,
    pub warnings: Vec<String>,
    /// The participant for each vendor, enabled or not, in the order of [`Vendor::ALL`].
    vendors: Vec<Participant>,
    /// The participants for codex, gemini and grok, without those that are switched off.
    enabled: Vec<Participant>,
    /// Each usable alias's name, with its participant.
    aliases: Vec<(String, Participant)>,
}

/// What a panel is for, which decides the aliases that join it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Ask,
    Consensus,
}

/// The members that the config routes to one call.
#[derive(Default)]
pub struct RosterPanel<'a> {
    pub members: Vec<Participant>,
    /// The aliases that would have joined but for the `maxFanout` limit, by name.
    pub omitted: Vec<(&'a str, &'a Alias)>,
}

/// Caches the roster for as long as the config file stays the same, so that its providers keep what
/// they have learned.
#[derive(Default)]
pub struct RosterCache(Mutex<Option<Arc<DeliberationRoster>>>);

/// Reads deliberation-mcp's config as the file is now, and registers the keys that it names for
/// masking. `config` is brainstorm's own.
pub fn load_config(config: &Config) -> anyhow::Result<Arc<DeliberationConfig>> {
    let loaded = DeliberationConfig::load(config)?;
    // A key must stay out of notes and results even before any provider has used it.
    for key in loaded.settings.key_variables().filter_map(|name| config.env.setting(name)) {
        crate::secret::register(key);
    }
    Ok(Arc::new(loaded))
}

/// Returns the key of a member's settings in deliberation-mcp's config, such as `providers.codex`.
/// Returns None if the member doesn't come from that file.
pub fn config_key(member: &Participant) -> Option<&str> {
    (member.source.roster == ROSTER).then_some(&member.source.name)
}

impl RosterCache {
    /// Returns the roster for the config file as it is now. The file is read on every call, but the
    /// roster is rebuilt only if its hash has changed.
    pub fn roster(&self, registry: &Registry) -> anyhow::Result<Arc<DeliberationRoster>> {
        let config = load_config(registry.config())?;
        let mut cached = self.0.lock();
        if let Some(roster) = cached.as_ref().filter(|roster| roster.config.sha256 == config.sha256)
        {
            return Ok(roster.clone());
        }

        let roster = Arc::new(DeliberationRoster::new(config, registry)?);
        *cached = Some(roster.clone());
        Ok(roster)
    }
}

impl DeliberationRoster {
    /// Builds a participant for each vendor and each alias. A vendor that can't be built is an
    /// error, but such an alias is only left out with a warning.
    pub fn new(config: Arc<DeliberationConfig>, registry: &Registry) -> anyhow::Result<Self> {
        registry.check_settings()?;
        let builder = MemberBuilder { registry, config: &config };
        let path = config.path.display();

        let mut vendors = Vec::new();
        let mut enabled = Vec::new();
        for vendor in Vendor::ALL {
            let context = || format!("{path}: provider `{}`", vendor.name());
            let member = builder.vendor(vendor).with_context(context)?;
            if vendor != Vendor::OpenRouter && builder.is_enabled(vendor) {
                enabled.push(member.clone());
            }
            vendors.push(member);
        }

        let mut warnings = config.warnings.clone();
        if let Some(warning) = &registry.ignored_in_project {
            warnings.push(warning.clone());
        }

        let mut aliases = Vec::new();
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

    /// Returns the panel for one call, which may be empty: the base members, and then each alias
    /// that the config routes to this `purpose` and this `expert`. At most `maxFanout` aliases join
    /// an ask.
    pub fn panel(
        &self,
        registry: &Registry,
        purpose: Purpose,
        expert: Option<&str>,
    ) -> RosterPanel<'_> {
        let settings = &self.config.settings;
        let mut panel =
            RosterPanel { members: self.base_members(registry), ..RosterPanel::default() };
        let max_members = match purpose {
            Purpose::Ask => panel.members.len() + settings.routing.max_fanout.get() as usize,
            Purpose::Consensus => usize::MAX,
        };

        for (name, member) in &self.aliases {
            let alias = &settings.models[name];
            let is_seated = panel.members.iter().any(|seated| seated.id == member.id);
            if is_seated || !alias_joins(alias, purpose, expert) {
                continue;
            }
            if panel.members.len() < max_members {
                panel.members.push(member.clone());
            } else {
                panel.omitted.push((name, alias));
            }
        }
        panel
    }

    /// Fails if `members` is empty or too many, with advice on what to change. Where brainstorm's
    /// default panel is in use, it also fails if the models that its config chooses can't be
    /// resolved.
    pub fn check_size(&self, members: &[Participant], registry: &Registry) -> anyhow::Result<()> {
        let count = members.len();
        let path = self.config.path.display();
        ensure!(
            count <= PARTICIPANTS,
            "The panel has {count} members, and the limit is {PARTICIPANTS}. Route fewer in {path}."
        );

        let advice = if self.config.settings.routing.default_panel {
            registry.chosen_panel()?;
            registry.how_to_add_one()
        } else {
            format!("Enable a provider, or route a model to this tool, in {path}.")
        };
        ensure!(count > 0, "The panel is empty. {advice}");
        Ok(())
    }

    /// Returns everyone whom some tool would ask: the base members, all aliases, and each vendor
    /// that is ready. A participant may be listed twice.
    pub fn everyone(&self, registry: &Registry) -> Vec<Participant> {
        let mut everyone = self.base_members(registry);
        everyone.extend(self.aliases.iter().map(|(_, member)| member.clone()));
        for vendor in Vendor::ALL {
            let member = self.vendor(registry, vendor);
            if member.problem().is_none() {
                everyone.push(member);
            }
        }
        everyone
    }

    /// Returns the participant that answers a vendor's own tool, such as `ask-gpt`.
    ///
    /// That is the one in deliberation-mcp's config. But where brainstorm's default panel is in
    /// use, and that participant is enabled but not ready, as when its CLI isn't installed,
    /// brainstorm's own provider for the vendor stands in if it is ready.
    pub fn vendor(&self, registry: &Registry, vendor: Vendor) -> Participant {
        let configured = &self.vendors[vendor as usize];
        let is_enabled = MemberBuilder { registry, config: &self.config }.is_enabled(vendor);
        let may_be_replaced = self.config.settings.routing.default_panel
            && is_enabled
            && configured.problem().is_some();

        let name = vendor.registered_as();
        let is_usable = |registered: &Participant| {
            registered.problem().is_none() && !registry.is_unapproved(&registered.provider.name)
        };
        match registry.participant(name).ok().filter(is_usable) {
            Some(registered) if may_be_replaced => registered.with_id(name),
            _ => configured.clone(),
        }
    }

    /// Finds the participant that a caller means by `name`, and fails if the config doesn't allow
    /// it.
    ///
    /// It may be a member of `panel`, an `openrouter:MODEL` if `allowRawModel` is on, or a routed
    /// name. Where brainstorm's default panel is in use, it may be any name that the registry
    /// knows.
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
        if self.is_alias(name) {
            bail!("The config's routing keeps `{name}` off this call's panel.");
        }

        let settings = &self.config.settings;
        if let Some(model) = name.strip_prefix("openrouter:")
            && let Some(openrouter) = &settings.providers.openrouter
        {
            ensure!(
                openrouter.allow_raw_model && !model.is_empty(),
                "`{model}` is not an alias, and `providers.openrouter.allowRawModel` is off."
            );
            let vendor = &self.vendors[Vendor::OpenRouter as usize];
            let raw = Participant::new(vendor.provider.clone(), Some(model));
            return Ok(Participant { source: vendor.source.clone(), ..raw.with_id(name) });
        }

        ensure!(is_routed(name) || settings.routing.default_panel, "`{name}` is not on the panel.");
        Ok(registry.participant(name)?.with_id(name))
    }

    /// Returns true if `id` is the id of an alias's participant, such as `openrouter:fast`.
    fn is_alias(&self, id: &str) -> bool {
        self.aliases.iter().any(|(_, member)| member.id == id)
    }

    /// Returns the vendor or alias whose settings are under `key` in the config, such as
    /// `models.fast`. Fails if that is no longer there.
    pub(super) fn by_key(&self, key: &str) -> anyhow::Result<Participant> {
        let mut all = self.vendors.iter().chain(self.aliases.iter().map(|(_, member)| member));
        let found = all.find(|member| member.source.name == key).cloned();
        found.with_context(|| format!("`{key}` is no longer in {}.", self.config.path.display()))
    }

    /// Returns the arbiter of a consensus, or None if the editor arbitrates. `prefers_host` picks
    /// the editor where the config doesn't say.
    ///
    /// If the config names an arbiter that can't be used, a member of `panel` is picked instead,
    /// with a warning. For a routed name, which asks for exactly that model, it is an error.
    pub fn arbiter(
        &self,
        registry: &Registry,
        panel: &[Participant],
        prefers_host: bool,
        warnings: &mut Vec<String>,
    ) -> anyhow::Result<Option<Participant>> {
        let (name, found) = match &self.config.settings.consensus.arbiter {
            Some(Arbiter::Host) => return Ok(None),
            None if prefers_host => return Ok(None),
            None | Some(Arbiter::Auto) => return self.pick_arbiter(registry, panel).map(Some),
            Some(Arbiter::Named(name)) => {
                (name, self.find(registry, &self.everyone(registry), name))
            }
            Some(Arbiter::Alias(name)) => {
                let found = self.aliases.iter().find(|(alias, _)| alias == name);
                (name, found.map(|(_, member)| member.clone()).context("There is no such alias."))
            }
        };

        let why = match found {
            Ok(member) => match member.problem() {
                Some(problem) => problem.to_string(),
                None => return Ok(Some(member)),
            },
            Err(error) => format!("{error:#}"),
        };
        ensure!(!is_routed(name), "The arbiter `{name}` can't be used. {why}");
        warnings.push(format!("The arbiter `{name}` can't be used, so one was picked. {why}"));
        self.pick_arbiter(registry, panel).map(Some)
    }

    /// Picks the first alias on `panel` that is ready, or else its first member that is. If none is
    /// ready, the error gives each one's problem.
    fn pick_arbiter(
        &self,
        registry: &Registry,
        panel: &[Participant],
    ) -> anyhow::Result<Participant> {
        let ready = || panel.iter().filter(|member| member.problem().is_none());
        let ready_alias = ready().find(|member| self.is_alias(&member.id));
        if let Some(picked) = ready_alias.or_else(|| ready().next()) {
            return Ok(picked.clone());
        }

        let mut causes = Vec::new();
        if let Err(error) = self.check_size(panel, registry) {
            causes.push(error.to_string());
        }
        for member in panel {
            if let Some(problem) = member.problem() {
                causes.push(format!("{}: {problem}", member.id));
            }
        }
        bail!("No model is ready to arbitrate. {}", causes.join(" "))
    }

    /// Returns the members that are on every panel, before any alias: those of codex, gemini and
    /// grok that are enabled or, with `routing.defaultPanel`, brainstorm's default panel.
    fn base_members(&self, registry: &Registry) -> Vec<Participant> {
        if !self.config.settings.routing.default_panel {
            return self.enabled.clone();
        }
        match registry.chosen_panel() {
            Ok(Some(chosen)) => chosen,
            Ok(None) => {
                let providers = registry.default_providers().into_iter();
                providers
                    .map(|provider| {
                        Participant::new(provider.clone(), None).with_id(&provider.name)
                    })
                    .collect()
            }
            // Nobody stands in for a panel that is wrong, and `check_size` says why it is.
            Err(_) => Vec::new(),
        }
    }
}

/// Returns true if the config routes `alias` to a call with this `purpose` and this `expert`. An
/// alias that lists experts joins only a call that names one of them.
fn alias_joins(alias: &Alias, purpose: Purpose, expert: Option<&str>) -> bool {
    let joins_purpose = match purpose {
        Purpose::Ask => alias.ask_all != Some(false),
        Purpose::Consensus => alias.consensus,
    };
    let is_asked = |listed: &String| expert.is_some_and(|asked| same_name(listed.trim(), asked));
    joins_purpose && alias.experts.as_ref().is_none_or(|experts| experts.iter().any(is_asked))
}

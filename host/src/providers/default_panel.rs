//! Who answers a call that names no models: those that the config chooses or, if it chooses none,
//! the providers that are ready. `setup`, `doctor` and every run get their default panel here.

use std::sync::Arc;

use super::slot::Origin;
use super::{Participant, Provider, Registry, presets};

impl Registry {
    /// The names of those who answer, as `--models` takes them. Empty if no provider is ready.
    pub fn default_panel_names(&self) -> anyhow::Result<Vec<String>> {
        let chosen = self.chosen_models()?;
        if !chosen.is_empty() {
            return Ok(chosen);
        }
        Ok(self.default_panel().into_iter().map(|member| member.source.name).collect())
    }

    /// The models that the config's `defaults` name, less those that this caller may not ask.
    pub fn chosen_models(&self) -> anyhow::Result<Vec<String>> {
        let is_barred = |name| self.resolve(name).is_ok_and(|it| self.check_allowed(&it).is_err());
        Ok(self.choices.default_models()?.iter().filter(|it| !is_barred(it)).cloned().collect())
    }

    /// The chosen models as a panel, or None if there are none. A provider's only seat is named
    /// after the provider, as the older servers' users expect.
    pub fn chosen_panel(&self) -> anyhow::Result<Option<Vec<Participant>>> {
        let models = self.chosen_models()?;
        if models.is_empty() {
            return Ok(None);
        }
        let panel = self.panel(&models)?;
        let named = |member: &Participant| {
            let name = &member.provider.name;
            let is_only = panel.iter().filter(|it| it.provider.name == *name).count() == 1;
            member.clone().named(if is_only { name } else { &member.id })
        };
        Ok(Some(panel.iter().map(named).collect()))
    }

    /// The panel when the config chooses none: the default providers that this caller may ask, and
    /// the models that the caller's token names without a wildcard.
    pub fn default_panel(&self) -> Vec<Participant> {
        let mut providers = self.default_providers();
        // An editor hands on whatever keys it was started with, so a server spends no spare one.
        if providers.is_empty() && self.is_for_terminal && !self.has_any_set_up() {
            providers.extend(self.spare_providers().into_iter().next());
        }
        let mut panel = match &providers[..] {
            [only] if !only.own_panel.is_empty() => {
                only.own_panel.iter().map(|model| with_model(only, model)).collect()
            }
            _ => Vec::from_iter(providers.into_iter().map(|it| Participant::new(it, None))),
        };
        panel.retain(|participant| self.check_allowed(participant).is_ok());
        let named = self.allowed.iter().filter(|name| !name.contains('*'));
        for participant in named.filter_map(|name| self.participant(name).ok()) {
            if panel.iter().all(|it| it.id != participant.id) {
                panel.push(participant);
            }
        }
        panel
    }

    /// The default providers and the spare ones, for a CI job, whose keys were all put there for us.
    /// Empty where the usual default panel has them all.
    pub fn names_with_spare_keys(&self) -> Vec<String> {
        let spare = self.spare_providers();
        let usual = self.default_providers();
        if spare.is_empty() || usual.is_empty() {
            return Vec::new();
        }
        usual.iter().chain(&spare).map(|provider| provider.name.clone()).collect()
    }

    fn spare_providers(&self) -> Vec<Arc<Provider>> {
        let is_ready = |it: &Provider| self.errors.is_empty() && it.problem.is_none();
        self.built().into_iter().filter(|it| self.is_spare(it) && is_ready(it)).collect()
    }

    /// Whether it is a vendor's key that is often set for another program, and so joins no other
    /// providers. In a terminal with no others, it is all that the user has.
    fn is_spare(&self, provider: &Provider) -> bool {
        let is_vendors = presets::find(&provider.name).is_some_and(|it| !it.panel.is_empty());
        is_vendors
            && !provider.joins_unasked
            && self.origin(&provider.name) == Some(Origin::Detected)
    }

    /// Whether the user has set up nobody but the editor `client` itself, so that its subagents are
    /// the default panel. A provider that was set up and is not ready is an error to report instead.
    pub fn is_left_to_editor(&self, client: &str) -> bool {
        let is_editors_own = |Participant { provider, .. }: &Participant| {
            let program = provider.name.split('-').next().unwrap_or_default();
            provider.is_cli() && client.starts_with(program)
        };
        self.errors.is_empty()
            && !self.has_any_set_up()
            && self.default_panel().iter().all(is_editors_own)
    }

    /// Whether the user has put a provider on the default panel, ready or not.
    fn has_any_set_up(&self) -> bool {
        self.slots().iter().any(|slot| slot.may_join && slot.origin != Origin::Detected)
    }

    /// The providers that are ready and join a panel without being named, whoever the caller is.
    pub fn default_providers(&self) -> Vec<Arc<Provider>> {
        let candidates = self.slots().into_iter().filter(|slot| slot.may_join);
        let mut ready: Vec<_> = candidates.map(|slot| slot.provider(&self.factory)).collect();
        ready.retain(|it| self.errors.is_empty() && it.joins_unasked && it.problem.is_none());
        let has_model = |it: &Arc<Provider>| it.default_model.is_some() || it.grant.http.is_none();
        if ready.iter().any(has_model) {
            ready.retain(has_model);
        } else {
            // Whichever model a local server lists first is better than no answer.
            ready.retain(|provider| presets::is_own_server(&provider.name));
        }
        if self.config().settings.prefer_cli && ready.iter().any(|provider| provider.is_cli()) {
            ready.retain(|provider| provider.is_cli());
        }
        ready
    }
}

/// One of a provider's several seats, which must be found again by its model's name.
fn with_model(provider: &Arc<Provider>, model: &str) -> Participant {
    let mut participant = Participant::new(provider.clone(), Some(model));
    participant.source.name.clone_from(&participant.id);
    participant
}

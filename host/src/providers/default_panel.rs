//! Decides who answers a call that names no models: the models that the config chooses or, if it
//! chooses none, the providers that are ready. `setup`, `doctor` and every run get their default
//! panel here.

use std::sync::Arc;

use super::slot::ProviderOrigin;
use super::{Participant, Provider, Registry, presets};

impl Registry {
    /// Returns the names of the default panel's members, as `--models` takes them. The list is
    /// empty if the config chooses no models and no provider is ready.
    pub fn default_panel_names(&self) -> anyhow::Result<Vec<String>> {
        let chosen = self.chosen_models()?;
        if !chosen.is_empty() {
            return Ok(chosen);
        }
        Ok(self.default_panel().into_iter().map(|member| member.source.name).collect())
    }

    /// Returns the models that the config's `defaults` name, without those that this caller's token
    /// may not ask. Fails if `defaults` names a panel that doesn't exist.
    pub fn chosen_models(&self) -> anyhow::Result<Vec<String>> {
        let is_barred = |name| {
            self.resolve(name).is_ok_and(|participant| self.check_allowed(&participant).is_err())
        };
        let models = self.choices.default_models()?;
        Ok(models.iter().filter(|name| !is_barred(name)).cloned().collect())
    }

    /// Returns the models that the config's `defaults` name as a panel, or None if they name none.
    /// A provider's only seat is named after the provider, as the older servers' users expect.
    pub fn chosen_panel(&self) -> anyhow::Result<Option<Vec<Participant>>> {
        let models = self.chosen_models()?;
        if models.is_empty() {
            return Ok(None);
        }

        let panel = self.panel(&models)?;
        let named = |member: &Participant| {
            let name = &member.provider.name;
            let seat_count = panel.iter().filter(|other| other.provider.name == *name).count();
            member.clone().with_id(if seat_count == 1 { name } else { &member.id })
        };
        Ok(Some(panel.iter().map(named).collect()))
    }

    /// Returns the panel for when the config chooses none. It has the default providers that this
    /// caller may ask, and the models that the caller's token names without a wildcard.
    ///
    /// If there is only one default provider, and it has several models to offer, each of those
    /// gets a seat.
    pub fn default_panel(&self) -> Vec<Participant> {
        let mut providers = self.default_providers();
        // An editor hands on whatever keys it was started with, so a server spends no spare key.
        if providers.is_empty()
            && self.is_for_terminal
            && !self.has_any_set_up()
            && let Some(spare) = self.spare_providers().into_iter().next()
        {
            providers.push(spare);
        }

        let mut panel: Vec<_> = match &providers[..] {
            [only] if !only.solo_panel.is_empty() => {
                only.solo_panel.iter().map(|model| with_model(only, model)).collect()
            }
            _ => providers.into_iter().map(|provider| Participant::new(provider, None)).collect(),
        };
        panel.retain(|participant| self.check_allowed(participant).is_ok());

        let named_in_token = self.allowed.iter().filter(|name| !name.contains('*'));
        for participant in named_in_token.filter_map(|name| self.participant(name).ok()) {
            if panel.iter().all(|member| member.id != participant.id) {
                panel.push(participant);
            }
        }
        panel
    }

    /// Returns the names of the default providers and of those with a spare key, for a CI job,
    /// whose keys were all put there for us. The list is empty if either group is, since the usual
    /// default panel then applies.
    pub fn names_with_spare_keys(&self) -> Vec<String> {
        let spare = self.spare_providers();
        let usual = self.default_providers();
        if spare.is_empty() || usual.is_empty() {
            return Vec::new();
        }
        usual.iter().chain(&spare).map(|provider| provider.name.clone()).collect()
    }

    /// Returns the providers with a spare key that are ready to be called. There are none while the
    /// settings have errors.
    fn spare_providers(&self) -> Vec<Arc<Provider>> {
        let is_ready = |provider: &Provider| self.errors.is_empty() && provider.problem.is_none();
        self.built()
            .into_iter()
            .filter(|provider| self.is_spare(provider) && is_ready(provider))
            .collect()
    }

    /// Returns true if `provider` was detected from a spare key: a vendor's key that is often set
    /// for another program's sake. Such a provider joins no others on the default panel. It is used
    /// only in a terminal, when it is all that the user has.
    fn is_spare(&self, provider: &Provider) -> bool {
        let can_fill_a_panel =
            presets::find(&provider.name).is_some_and(|preset| !preset.panel.is_empty());
        can_fill_a_panel
            && !provider.joins_unasked
            && self.origin(&provider.name) == Some(ProviderOrigin::Detected)
    }

    /// Returns true if the user has no provider but, at most, the CLI of the editor `client`
    /// itself. The editor's subagents are then the default panel. A provider that was set up but is
    /// not ready makes this false, so that its error is reported instead.
    pub fn is_left_to_editor(&self, client: &str) -> bool {
        let is_editors_own = |Participant { provider, .. }: &Participant| {
            let program = provider.name.split('-').next().unwrap_or_default();
            provider.is_cli() && client.starts_with(program)
        };
        self.errors.is_empty()
            && !self.has_any_set_up()
            && self.default_panel().iter().all(is_editors_own)
    }

    /// Returns true if the user has configured or installed a provider that may join the default
    /// panel, whether or not it is ready. Detected providers don't count.
    fn has_any_set_up(&self) -> bool {
        self.slots().iter().any(|slot| slot.may_join && slot.origin != ProviderOrigin::Detected)
    }

    /// Returns the providers that are ready and join a panel without being named, whoever the
    /// caller is. There are none while the settings have errors.
    ///
    /// API providers without a default model are left out, except for local servers when there is
    /// nobody else. With `BRAINSTORM_PREFER_CLI`, any CLI displaces all API providers.
    pub fn default_providers(&self) -> Vec<Arc<Provider>> {
        let candidates = self.slots().into_iter().filter(|slot| slot.may_join);
        let mut ready: Vec<_> = candidates.map(|slot| slot.provider(&self.factory)).collect();
        ready.retain(|provider| {
            self.errors.is_empty() && provider.joins_unasked && provider.problem.is_none()
        });

        // A provider that makes no HTTP requests, such as a CLI, picks a model itself.
        let has_model = |provider: &Arc<Provider>| {
            provider.default_model.is_some() || provider.grant.http.is_none()
        };
        if ready.iter().any(has_model) {
            ready.retain(has_model);
        } else {
            // Whichever model a local server lists first is better than no answer.
            ready.retain(|provider| presets::is_self_hosted(&provider.name));
        }

        if self.config().settings.prefer_cli && ready.iter().any(|provider| provider.is_cli()) {
            ready.retain(|provider| provider.is_cli());
        }
        ready
    }
}

/// Returns the participant for one of a provider's several seats. Its source names the model too,
/// so that a resumed run finds the same one again.
fn with_model(provider: &Arc<Provider>, model: &str) -> Participant {
    let mut participant = Participant::new(provider.clone(), Some(model));
    participant.source.name.clone_from(&participant.id);
    participant
}

//! Resolves the names that a caller wrote into participants. A name is `provider`,
//! `provider:model`, or a routed `vendor@harness:model`.
//!
//! A name that can't be honoured exactly is refused, or fails in its own seat. No other model
//! stands in for it.

use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use brainstorm_core::name::{Name, check_size, is_routed, seat_names};

use super::{Participant, Provider, Registry, api, cli, presets};
use crate::config::ProviderEntry;
use crate::failure::Failure;
use crate::text::nearest;

/// Harnesses that serve one vendor's models, with the names that the vendor goes by.
const SINGLE_VENDOR: &[(&[&str], &[&str])] = &[
    (&["xai-api", "grok-cli"], &["grok", "xai"]),
    (&["openai-api", "codex-cli"], &["codex", "openai", "gpt"]),
    (&["anthropic-api", "claude-cli"], &["claude", "anthropic"]),
    (&["gemini-api", "gemini-cli"], &["gemini", "google"]),
    (&["deepseek-api"], &["deepseek"]),
];

/// Names for which a variable picks the harness: the name, the variable, and its values, default first.
const SWITCHED: &[(&str, &str, &[&str])] =
    &[("grok", "ASK_GROK_HARNESS", &["xai-api", "grok-cli"])];

/// The error for when there is nobody to ask. It holds advice on what the user can do about that.
#[derive(Debug)]
pub struct NoProvider(pub String);

impl std::fmt::Display for NoProvider {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "No provider is ready. {}", self.0)
    }
}

impl std::error::Error for NoProvider {}

impl Registry {
    /// Returns the participants with these names or, if there are no names, the default panel. Each
    /// gets an id that is unique in the panel. Fails with `NoProvider` rather than return an empty
    /// panel.
    pub fn panel(&self, names: &[String]) -> anyhow::Result<Vec<Participant>> {
        self.check_settings()?;
        let mut panel =
            if names.is_empty() { self.default_panel() } else { self.named_participants(names)? };
        ensure!(!panel.is_empty(), NoProvider(self.how_to_add_one()));

        let ids = seat_names(panel.iter().map(|participant| participant.id.as_str()))?;
        for (participant, id) in panel.iter_mut().zip(ids) {
            participant.id = id;
        }
        Ok(panel)
    }

    /// Returns a participant for each name. Fails if there are too many, or if a routed name, which
    /// asks for an exact panel, is mixed with a name that has no model.
    fn named_participants(&self, names: &[String]) -> anyhow::Result<Vec<Participant>> {
        check_size(names.len())?;
        let routed = names.iter().find(|name| is_routed(name));
        let bare =
            names.iter().find(|name| Name::parse(name).is_ok_and(|name| name.model.is_none()));
        if let (Some(routed), Some(bare)) = (routed, bare) {
            bail!(
                "The routed name `{routed}` is mixed with the bare name `{bare}`. An exact panel names \
                 every model: write each as provider@harness:exact-model-id. No model was called."
            );
        }
        names.iter().map(|name| self.participant(name)).collect()
    }

    /// Returns the participant for a name as the caller wrote it. Fails if the name is unknown or
    /// the caller's token may not ask it. A known provider that isn't ready is returned with its
    /// `problem`.
    pub fn participant(&self, written: &str) -> anyhow::Result<Participant> {
        let mut participant = self.resolve(written)?;
        self.check_allowed(&participant)?;
        participant.provider = self.with_callers_naming(participant.provider);
        written.clone_into(&mut participant.source.name);
        Ok(participant)
    }

    /// Returns the member of `panel` whose id is `name`, or else resolves `name` to a participant
    /// from outside the panel.
    pub fn seated_or_named(
        &self,
        panel: &[Participant],
        name: &str,
    ) -> anyhow::Result<Participant> {
        match panel.iter().find(|participant| participant.id == name.trim()) {
            Some(seated) => Ok(seated.clone()),
            None => self.participant(name),
        }
    }

    /// Parses a written name and finds its participant, without checking that the caller may ask
    /// it.
    pub(super) fn resolve(&self, written: &str) -> anyhow::Result<Participant> {
        self.check_settings()?;
        let name = Name::parse(written).map_err(|message| anyhow!(message))?;
        match name.harness {
            Some(harness) => self.resolve_routed(name.provider, harness, name.model),
            None => self.resolve_plain(name.provider, name.model),
        }
    }

    /// Finds the participant for a name of the form `provider` or `provider:model`. Fails if a
    /// ready API provider would be left with no model to ask.
    fn resolve_plain(
        &self,
        provider_name: &str,
        model: Option<&str>,
    ) -> anyhow::Result<Participant> {
        let provider = self.provider(provider_name)?;
        let participant = Participant::new(provider.clone(), model);
        // A self-hosted server is asked which models it has. Elsewhere a guess could be costly.
        let is_self_hosted = presets::is_self_hosted(&provider.name);
        ensure!(
            participant.model.is_some()
                || provider.grant.http.is_none()
                || is_self_hosted
                || provider.problem.is_some(),
            "{0} has no default model. Name one, as in {0}:MODEL, or set its `model` in the config.",
            provider.name
        );
        Ok(participant)
    }

    /// Finds the participant for a routed name, `vendor@harness:model`. Fails if the harness is
    /// known to serve only another vendor, or the model is known to be another vendor's.
    fn resolve_routed(
        &self,
        vendor: &str,
        harness: &str,
        model: Option<&str>,
    ) -> anyhow::Result<Participant> {
        let vendor = vendor.to_lowercase();
        let harness = harness.to_lowercase();
        let provider = self.by_harness(&harness)?;
        if let Some((_, vendors)) =
            SINGLE_VENDOR.iter().find(|(harnesses, _)| harnesses.contains(&&*provider.harness))
        {
            ensure!(vendors.contains(&&*vendor), "{harness} serves {}, not {vendor}.", vendors[0]);
        }

        let participant = Participant::new(provider, model);
        let model = model.unwrap_or_default();
        if let (Some(stated), Some(real)) = (vendor_names(&vendor), vendor_names(model)) {
            ensure!(
                stated == real,
                "{model} is not a model of {vendor}. Write {}@{harness}:{model}.",
                real[0]
            );
        }
        let id = format!("{vendor}@{harness}:{model}");
        Ok(Participant { id, vendor, ..participant })
    }

    /// Returns the provider that `name` means. A preset or built-in CLI that isn't set up is
    /// returned too, with its `problem`. Fails for an unknown name.
    pub fn provider(&self, name: &str) -> anyhow::Result<Arc<Provider>> {
        if let Some(provider) = self.get(name) {
            return Ok(provider);
        }

        if let Some((_, variable, harnesses)) =
            SWITCHED.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name))
        {
            let harness = self.factory.config.env.setting(variable).unwrap_or(harnesses[0]);
            ensure!(
                harnesses.contains(&harness),
                "{variable} is `{harness}`. Set it to {}.",
                harnesses.join(" or ")
            );
            return self.by_harness(harness);
        }

        if let Some(cli) = self.find(name) {
            return Ok(cli);
        }
        self.unregistered(name)?.with_context(|| self.unknown_provider_message(name))
    }

    /// Returns the error message for an unknown provider, with the name that was likely meant and
    /// the names that are registered.
    fn unknown_provider_message(&self, name: &str) -> String {
        let names = self.names();
        let preset_names = presets::PRESETS.iter().map(|preset| preset.name.as_str());
        let known = names.iter().map(String::as_str).chain(preset_names);
        let hint = match nearest(name, known) {
            Some(meant) => format!(" Did you mean `{meant}`?"),
            None => String::new(),
        };

        let registered = if names.is_empty() {
            format!("No provider is set up. {}", self.how_to_add_one())
        } else {
            format!("Your providers are {}. Write a model as provider:model.", names.join(", "))
        };
        format!("Unknown provider `{name}`.{hint} {registered}")
    }

    /// Returns true if `name` means a provider, whether or not that provider is set up.
    pub fn knows(&self, name: &str) -> bool {
        SWITCHED.iter().any(|(known, ..)| known.eq_ignore_ascii_case(name))
            || self.provider(name).is_ok()
    }

    /// Returns the provider for a harness such as `xai-api` or `codex-cli`: a registered one if
    /// there is one, or else one built from its preset. Fails for an unknown harness.
    fn by_harness(&self, harness: &str) -> anyhow::Result<Arc<Provider>> {
        let name = harness.strip_suffix("-api").unwrap_or(harness);
        let exact =
            self.get(name).filter(|provider| provider.harness.eq_ignore_ascii_case(harness));
        if let Some(provider) = exact.or_else(|| self.find(harness)) {
            return Ok(provider);
        }
        self.unregistered(name)?.with_context(|| {
            format!("Unknown harness `{harness}`. Harnesses are named like xai-api, codex-cli and cursor-agent; list_providers shows yours.")
        })
    }

    /// Builds a provider for an API preset or a built-in CLI that isn't registered. Returns None if
    /// `name` is neither. If the user's config lists providers, an API that takes a key gets a
    /// `problem` that says to add it there.
    fn unregistered(&self, name: &str) -> anyhow::Result<Option<Arc<Provider>>> {
        let Some(preset) = presets::find(name) else {
            return Ok(cli::unregistered(&self.factory, name).map(Arc::new));
        };
        let mut provider =
            api::build(&self.factory, &preset.name, &ProviderEntry::default(), None)?;
        if !preset.keyless
            && let Some(file) = self.factory.config.users_providers()
        {
            let name = &preset.name;
            let path = file.path.display();
            let message =
                format!("{name} is not among the providers in {path}. Add \"{name}\": {{}} there.");
            provider.problem = Some(Failure::denied(message));
        }
        Ok(Some(Arc::new(provider)))
    }

    /// Returns advice for a user with too few providers: why each registered provider is not on the
    /// default panel, and then how to add another.
    pub fn how_to_add_one(&self) -> String {
        let mut advice = Vec::new();
        for provider in self.all() {
            if let Some(problem) = &provider.problem {
                advice.push(problem.message.clone());
            } else if provider.lacks_model() {
                advice.push(format!(
                    "{0} has no default model. Set its `model` in the config, or choose a panel with \
                     `brainstorm setup --models {0}:MODEL`. `brainstorm models {0}` lists its models.",
                    provider.name
                ));
            } else if !provider.joins_unasked {
                advice.push(format!(
                    "{} is not on the default panel, so it is used only when you name it.",
                    provider.name
                ));
            }
        }

        let config = &self.factory.config;
        let file = config.paths.config_file.display();
        advice.push(match config.users_providers() {
            Some(_) => format!("Add a provider to {file}, or install an agent CLI such as claude or codex."),
            None => format!(
                "Set a key such as OPENAI_API_KEY or GEMINI_API_KEY, install an agent CLI such as claude \
                 or codex, or list providers in {file}."
            ),
        });
        advice.join(" ")
    }
}

/// Returns all the names of the vendor whose name is the first word of `name`, which is a vendor's
/// or a model's. So `gpt-4o` gives OpenAI's names. Returns None for an unknown word.
fn vendor_names(name: &str) -> Option<&'static [&'static str]> {
    let name = name.to_lowercase();
    let first = name.split(|c: char| !c.is_alphabetic()).next()?;
    SINGLE_VENDOR.iter().map(|(_, names)| *names).find(|names| names.contains(&first))
}

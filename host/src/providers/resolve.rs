//! From the names that a caller wrote to a panel. A name that can't be honoured exactly is refused,
//! or fails in its own seat; nothing stands in for it.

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

/// Nobody can be asked. It holds what the user can do about that.
#[derive(Debug)]
pub struct NoProvider(pub String);

impl std::fmt::Display for NoProvider {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "No provider is ready. {}", self.0)
    }
}

impl std::error::Error for NoProvider {}

impl Registry {
    /// The named participants or, with no names, the default panel. It is never empty.
    pub fn panel(&self, names: &[String]) -> anyhow::Result<Vec<Participant>> {
        self.check()?;
        let mut panel: Vec<_> = match names {
            [] => self.default_panel(),
            names => self.named(names)?,
        };
        ensure!(!panel.is_empty(), NoProvider(self.how_to_add_one()));
        let ids = seat_names(panel.iter().map(|participant| participant.id.as_str()))?;
        panel.iter_mut().zip(ids).for_each(|(participant, id)| participant.id = id);
        Ok(panel)
    }

    fn named(&self, names: &[String]) -> anyhow::Result<Vec<Participant>> {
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

    pub fn participant(&self, written: &str) -> anyhow::Result<Participant> {
        let mut participant = self.resolve(written)?;
        self.check_allowed(&participant)?;
        participant.provider = self.with_callers_naming(participant.provider);
        written.clone_into(&mut participant.source.name);
        Ok(participant)
    }

    /// The member of `panel` that `name` means, or else a participant from outside it.
    pub fn seated_or_named(
        &self,
        panel: &[Participant],
        name: &str,
    ) -> anyhow::Result<Participant> {
        let seated = panel.iter().find(|participant| participant.id == name.trim());
        seated.cloned().map_or_else(|| self.participant(name), Ok)
    }

    pub(super) fn resolve(&self, written: &str) -> anyhow::Result<Participant> {
        self.check()?;
        let name = Name::parse(written).map_err(|message| anyhow!(message))?;
        let Some(harness) = name.harness else {
            let provider = self.provider(name.provider)?;
            let participant = Participant::new(provider.clone(), name.model);
            // The panel asks such a server what it has. Elsewhere a guess could be costly.
            let is_own_server = presets::is_own_server(&provider.name);
            ensure!(
                participant.model.is_some()
                    || provider.grant.http.is_none()
                    || is_own_server
                    || provider.problem.is_some(),
                "{0} has no default model. Name one, as in {0}:MODEL, or set its `model` in the config.",
                provider.name
            );
            return Ok(participant);
        };
        let (vendor, harness) = (name.provider.to_lowercase(), harness.to_lowercase());
        let provider = self.by_harness(&harness)?;
        if let Some((_, vendors)) =
            SINGLE_VENDOR.iter().find(|(harnesses, _)| harnesses.contains(&&*provider.harness))
        {
            ensure!(vendors.contains(&&*vendor), "{harness} serves {}, not {vendor}.", vendors[0]);
        }
        let model = name.model.unwrap_or_default();
        if let (Some(stated), Some(real)) = (vendor_names(&vendor), vendor_names(model)) {
            ensure!(
                stated == real,
                "{model} is not a model of {vendor}. Write {}@{harness}:{model}.",
                real[0]
            );
        }
        let participant = Participant::new(provider, name.model);
        let id = format!("{vendor}@{harness}:{model}");
        Ok(Participant { id, vendor, ..participant })
    }

    /// The provider with this name. One that we know of but that isn't set up comes with its problem.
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
        self.unregistered(name)?.with_context(|| {
            let names = self.names();
            let known = names
                .iter()
                .map(String::as_str)
                .chain(presets::PRESETS.iter().map(|preset| preset.name.as_str()));
            let hint = nearest(name, known)
                .map(|meant| format!(" Did you mean `{meant}`?"))
                .unwrap_or_default();
            let registered = match names.is_empty() {
                true => format!("None is registered. {}", self.how_to_add_one()),
                false => format!(
                    "The registered ones are {}. Write a model as provider:model.",
                    names.join(", ")
                ),
            };
            format!("Unknown provider `{name}`.{hint} {registered}")
        })
    }

    /// Whether `name` is a provider, set up or not.
    pub fn knows(&self, name: &str) -> bool {
        SWITCHED.iter().any(|(known, ..)| known.eq_ignore_ascii_case(name))
            || self.provider(name).is_ok()
    }

    fn by_harness(&self, harness: &str) -> anyhow::Result<Arc<Provider>> {
        let name = harness.strip_suffix("-api").unwrap_or(harness);
        let own = self.get(name).filter(|provider| provider.harness.eq_ignore_ascii_case(harness));
        if let Some(provider) = own.or_else(|| self.find(harness)) {
            return Ok(provider);
        }
        self.unregistered(name)?.with_context(|| {
            format!("Unknown harness `{harness}`. Harnesses are named like xai-api, codex-cli and cursor-agent; list_providers shows yours.")
        })
    }

    fn unregistered(&self, name: &str) -> anyhow::Result<Option<Arc<Provider>>> {
        let Some(preset) = presets::find(name) else {
            return Ok(cli::unregistered(&self.factory, name).map(Arc::new));
        };
        let mut provider =
            api::build(&self.factory, &preset.name, &ProviderEntry::default(), None)?;
        if let Some(file) = self.factory.config.users_providers().filter(|_| !preset.keyless) {
            let (name, path) = (&preset.name, file.path.display());
            let message =
                format!("{name} is not among the providers in {path}. Add \"{name}\": {{}} there.");
            provider.problem = Some(Failure::denied(message));
        }
        Ok(Some(Arc::new(provider)))
    }

    /// What a user with too few providers can do.
    pub fn how_to_add_one(&self) -> String {
        let config = &self.factory.config;
        let mut advice: Vec<_> = (self.all().iter())
            .filter_map(|provider| match &provider.problem {
                Some(problem) => Some(problem.message.clone()),
                None => (!provider.joins_unasked)
                    .then(|| format!("{} joins only when it is named.", provider.name)),
            })
            .collect();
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

/// The names of the vendor that `name`, of a vendor or a model, begins with.
fn vendor_names(name: &str) -> Option<&'static [&'static str]> {
    let name = name.to_lowercase();
    let first = name.split(|c: char| !c.is_alphabetic()).next()?;
    SINGLE_VENDOR.iter().map(|(_, names)| *names).find(|names| names.contains(&first))
}

//! Translates the user's panel into environment variables for a CI job, which has no config file.

use indexmap::IndexMap;

use crate::credentials::CredentialSource;
use crate::net::BaseUrl;
use crate::providers::{PRESETS, Participant, Provider};

/// The part of a panel that a CI job can ask, with the variables that set it up.
#[derive(Default)]
pub struct CiPanel {
    /// The models, each as `provider:model`.
    pub models: Vec<String>,
    /// The environment variables that the job needs, by name.
    pub(super) variables: IndexMap<String, VariableValue>,
    /// A sentence for each member that a job can't ask, which says why.
    pub left_out: Vec<String>,
}

/// The value of an environment variable in the workflow.
pub(super) enum VariableValue {
    /// Text that is written into the workflow file.
    Plain(String),
    /// A reference to the forge's secret `name`. `description` tells the user what to put in it.
    Secret { name: String, description: String },
}

impl CiPanel {
    /// Works out the models and variables with which a job can ask `members`. Those that it can't
    /// ask are noted in `left_out`.
    pub fn for_members(members: &[Participant]) -> Self {
        let mut panel = Self::default();
        let mut extra_prefixes = indexmap::IndexSet::new();
        for Participant { id, provider, model, .. } in members {
            let model = model.as_deref().unwrap_or_default();
            match panel.add(provider, model) {
                Ok(extra_prefix) => extra_prefixes.extend(extra_prefix),
                Err(why) => panel.left_out.push(format!("{id} is left out, since {why}.")),
            }
        }

        if !extra_prefixes.is_empty() {
            let prefixes = VariableValue::Plain(Vec::from_iter(extra_prefixes).join(","));
            panel.variables.insert("BRAINSTORM_EXTRA_PROVIDERS".into(), prefixes);
        }
        panel
    }

    /// Returns the name of each secret that the job needs, with a description of what it must hold.
    pub fn secrets(&self) -> IndexMap<&str, &str> {
        let secrets = self.variables.values().filter_map(|value| match value {
            VariableValue::Plain(_) => None,
            VariableValue::Secret { name, description } => {
                Some((name.as_str(), description.as_str()))
            }
        });
        secrets.collect()
    }

    /// Adds one model, with the variables for its provider's key and URL.
    ///
    /// For a provider that is no preset, this returns the prefix of its variables, which must be
    /// listed in `BRAINSTORM_EXTRA_PROVIDERS`. It fails with the reason if variables can't set the
    /// provider up.
    fn add(&mut self, provider: &Provider, model: &str) -> Result<Option<String>, &'static str> {
        let has_key = provider.has_credential() || provider.key_variable.is_some();
        let http = match &provider.grant.http {
            None => return Err("an agent CLI needs your login"),
            Some(_) if provider.is_local() && !has_key => return Err("it runs on this machine"),
            Some(http) => http,
        };
        let adapter = &provider.adapter;
        let preset = PRESETS.iter().find(|preset| {
            preset.name == provider.name && preset.works_with(&adapter.manifest.name)
        });
        let is_plain = match preset {
            Some(preset) => preset.cloud.is_none(),
            None => provider.speaks_chat(),
        };
        let has_login = provider
            .issuer()
            .is_some_and(|issuer| !matches!(issuer.source, CredentialSource::Command(_)));
        if !is_plain || !adapter.is_built_in || has_login || model.is_empty() {
            return Err(
                "it takes more than a key, an address and a model's name. Add it to the job yourself",
            );
        }

        let own_prefix =
            provider.name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let prefix = preset.map_or(&own_prefix, |preset| &preset.env[0]);
        let name = preset.map_or(prefix.to_lowercase(), |preset| preset.name.clone());
        self.models.push(format!("{name}:{model}"));
        if has_key {
            let variable = format!("{prefix}_API_KEY");
            let secret = provider.key_variable.clone().unwrap_or(variable.clone());
            self.add_secret(variable, secret, format!("your key for {}", provider.name));
        }

        // A URL other than the preset's goes in a secret, since it may be private or hold a key.
        let usual_url = preset.and_then(|preset| preset.base_url.as_deref());
        let usual_url = usual_url.and_then(|url| BaseUrl::parse(url).ok());
        if usual_url.as_ref() != Some(&http.base_url) {
            let variable = format!("{prefix}_BASE_URL");
            let description =
                format!("the address of {}, which the job must be able to reach", provider.name);
            self.add_secret(variable.clone(), variable, description);
        }

        if preset.is_some() {
            return Ok(None);
        }
        self.variables
            .entry(format!("{prefix}_DEFAULT_MODEL"))
            .or_insert(VariableValue::Plain(model.into()));
        Ok(Some(own_prefix))
    }

    /// Has the job's `variable` take its value from the forge's secret `name`.
    fn add_secret(&mut self, variable: String, name: String, description: String) {
        self.variables.insert(variable, VariableValue::Secret { name, description });
    }
}

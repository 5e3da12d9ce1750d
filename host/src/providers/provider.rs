//! The `Provider` type, and what the rest of the host asks about one. The `Factory` builds
//! providers, and the engine calls them.

use std::sync::Arc;
use std::time::Duration;

use brainstorm_core::chat::Access;
use serde_json::{Map, Value};

use super::clouds::is_location_variable;
use super::{ollama, presets};
use crate::config::{Env, ModelFacts, ProviderEntry};
use crate::credentials::Issuer;
use crate::failure::{Failure, FailureKind};
use crate::models::Catalog;
use crate::plugin::{AdapterGrant, AdapterNotes, CallContext, Plugin};
use crate::text::matches_pattern;

/// A named adapter with its settings and its grant.
#[derive(Clone)]
pub struct Provider {
    pub name: String,
    /// The name of its way to the models, such as `xai-api` or `codex-cli`.
    pub harness: String,
    pub adapter: Arc<Plugin>,
    /// What the adapter may reach: a URL with routes and a credential, or a command.
    pub grant: Arc<AdapterGrant>,
    /// The model to ask when a caller names none. None lets a CLI choose.
    pub default_model: Option<String>,
    /// The models that make up the default panel when this is the only provider. The list is empty
    /// if the user chose its model, or configured its URL.
    pub solo_panel: Vec<String>,
    /// The options that every call passes to the adapter.
    pub options: Map<String, Value>,
    /// The deadline of one turn, retries included.
    pub timeout: Duration,
    /// The setting with which the user can raise the timeout, if that is not one of brainstorm's
    /// own.
    pub timeout_set_by: Option<String>,
    pub max_tokens: Option<u32>,
    pub temperature: Option<f64>,
    /// The reasoning effort to ask for.
    pub effort: Option<String>,
    /// Patterns of the model names that stand for whichever model the provider picks.
    pub aliases: Vec<String>,
    /// Patterns of the types of file that it takes, such as `image/*`.
    pub media_types: Vec<String>,
    /// The facts and prices of its models.
    pub catalog: Catalog,
    /// The name of the variable that its key is read from.
    pub key_variable: Option<String>,
    /// True if it joins the default panel without being named.
    pub joins_unasked: bool,
    /// The reason that it can't be called, such as a missing key.
    pub problem: Option<Failure>,
    /// Facts for the user, such as the version that is tested.
    pub remarks: Vec<String>,
    /// What its adapter remembers from one call to the next.
    pub notes: AdapterNotes,
}

impl Provider {
    /// Returns a provider with the settings that APIs and CLIs share, and as yet an empty grant.
    /// `timeout` applies unless the entry sets its own.
    pub fn new(name: &str, adapter: Arc<Plugin>, entry: &ProviderEntry, timeout: Duration) -> Self {
        let manifest = &adapter.manifest;
        let mut options = manifest.defaults.options.clone();
        options.extend(entry.options.clone());
        // A built-in adapter's options are for the models that the table doesn't know.
        let catalog =
            Catalog::new(entry, if adapter.is_built_in { &entry.options } else { &options });

        Self {
            name: name.to_owned(),
            harness: name.to_owned(),
            grant: Arc::default(),
            default_model: entry.model.clone().or_else(|| manifest.defaults.model.clone()),
            solo_panel: Vec::new(),
            options,
            timeout: entry.timeout_ms.map_or(timeout, |ms| Duration::from_millis(ms.get().into())),
            timeout_set_by: None,
            max_tokens: entry.max_tokens.map(u32::from),
            temperature: entry.temperature,
            effort: entry.reasoning_effort.clone(),
            aliases: [manifest.aliases.as_slice(), &entry.aliases].concat(),
            media_types: manifest.media_types.clone(),
            catalog,
            key_variable: None,
            joins_unasked: entry.default_panel.unwrap_or(true),
            problem: None,
            remarks: Vec::new(),
            notes: AdapterNotes::default(),
            adapter,
        }
    }

    /// Returns true if this is an API that can be asked only for a named model. A CLI picks a model
    /// itself, and a local server is asked for the first one that it lists.
    pub fn lacks_model(&self) -> bool {
        self.default_model.is_none()
            && self.grant.http.is_some()
            && !presets::is_self_hosted(&self.name)
    }

    /// Returns true for a gateway or a self-hosted server, whose models come from several makers. A
    /// gateway is recognised by a default model of the form `maker/model`.
    pub fn serves_many_makers(&self) -> bool {
        presets::is_self_hosted(&self.name)
            || self
                .default_model
                .as_ref()
                .is_some_and(|model| model.contains('/') && !self.is_cli())
    }

    pub fn is_cli(&self) -> bool {
        self.grant.process.is_some()
    }

    /// Returns the key command or cloud login that issues this provider's credential, if it has
    /// one.
    pub fn issuer(&self) -> Option<&Issuer> {
        self.grant.http.as_ref()?.issuer()
    }

    /// Returns true if this provider takes a key from a variable or a command, or uses a cloud
    /// login.
    pub fn has_credential(&self) -> bool {
        self.key_variable.is_some() || self.issuer().is_some()
    }

    /// Returns the names of the variables in `env` that this provider's URL may have been made
    /// from, such as `AWS_REGION`. The list is empty unless it is a cloud's provider or uses a
    /// cloud login.
    pub fn cloud_location_variables(&self, env: &Env) -> Vec<String> {
        let is_cloud = presets::find(&self.name).is_some_and(|preset| preset.cloud.is_some())
            || self.grant.http.as_ref().is_some_and(|http| http.auth.is_login());
        if !is_cloud {
            return Vec::new();
        }
        let names = env.iter().map(|(name, _)| name);
        names.filter(|name| is_location_variable(name)).map(String::from).collect()
    }

    /// Returns the name of the setting that raises this provider's timeout, for an error message.
    pub fn timeout_setting(&self) -> &str {
        match &self.timeout_set_by {
            Some(setting) => setting,
            None if self.is_cli() => "BRAINSTORM_CLI_TIMEOUT_MS or the provider's timeoutMs",
            None => "BRAINSTORM_TIMEOUT_MS or the provider's timeoutMs",
        }
    }

    /// Returns the remarks for the user and, for a CLI, one more that names its sandbox. Detecting
    /// the sandbox may run a program.
    pub fn remarks_with_sandbox(&self) -> Vec<String> {
        let mut remarks = self.remarks.clone();
        if let Some(process) = &self.grant.process {
            remarks.push(format!("Sandbox: {}.", process.confinement(&Access::TextOnly)));
        }
        remarks
    }

    /// Returns true if this provider's requests stay on this machine: it is not a CLI, and its URL
    /// is on loopback or it has none.
    pub fn is_local(&self) -> bool {
        !self.is_cli() && self.grant.http.as_ref().is_none_or(|http| http.base_url.is_loopback())
    }

    /// Returns true for a server such as Ollama that runs on this machine and takes no key, and so
    /// charges nothing.
    pub fn is_users_own_server(&self) -> bool {
        presets::is_self_hosted(&self.name) && self.is_local() && !self.has_credential()
    }

    /// Returns true if `model` is not a real model's name, but stands for whichever model the
    /// provider picks.
    pub fn is_alias(&self, model: &str) -> bool {
        self.aliases
            .iter()
            .any(|pattern| matches_pattern(&pattern.to_lowercase(), &model.to_lowercase()))
    }

    /// Returns true if a file of this media type may be sent to a model with these `facts`.
    ///
    /// If the facts say that the model can't read images or PDFs, it gets none. Otherwise the
    /// provider's list of types decides. Where the model can read them and that list has no type of
    /// the same kind, the adapter's list decides instead.
    pub fn accepts_media_type(&self, facts: &ModelFacts, media_type: &str) -> bool {
        let is_in = |patterns: &[String]| {
            patterns.iter().any(|pattern| matches_pattern(pattern, media_type))
        };
        let model_reads_it = if media_type == "application/pdf" {
            facts.pdf
        } else if media_type.starts_with("image/") {
            facts.images
        } else {
            None
        };

        let kind = media_type.split('/').next().unwrap_or_default();
        let lists_this_kind = self.media_types.iter().any(|listed| listed.starts_with(kind));
        match model_reads_it {
            Some(false) => false,
            Some(true) if !lists_this_kind => is_in(&self.adapter.manifest.media_types),
            _ => is_in(&self.media_types),
        }
    }

    /// Returns the facts about a model that an adapter needs, as options for a call. Unknown facts
    /// are left out.
    pub fn options_for(&self, facts: &ModelFacts) -> Map<String, Value> {
        let known = [
            ("reasoning", facts.reasoning.map(Value::from)),
            ("effort_levels", facts.effort_levels.clone().map(Value::from)),
            ("cache_options", facts.cache_options.map(Value::from)),
            ("window", facts.window.map(Value::from)),
        ];
        known.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }

    /// Returns true if this provider's server silently drops the input that doesn't fit the model's
    /// window. Such a server reports the number of tokens that it kept, which shows the loss.
    pub fn cuts_input(&self) -> bool {
        self.options.get("cuts_input") == Some(&Value::Bool(true))
    }

    /// Returns true if this provider's URL serves OpenAI's Chat Completions API, so that an entry
    /// with no `adapter` would reach it too.
    pub fn speaks_chat(&self) -> bool {
        self.adapter.is_built_in && ["openai", ollama::NAME].contains(&&*self.adapter.manifest.name)
    }

    /// Returns advice to add `/v1` to the base URL, if `failure` looks like a wrong path at a Chat
    /// Completions server whose URL lacks it. Most such servers are under `/v1`, which their
    /// start-up banners leave out.
    pub fn url_advice(&self, failure: &Failure) -> Option<String> {
        let url = self.grant.http.as_ref()?.base_url.to_string();
        // LM Studio answers a wrong path with status 200.
        let is_not_found = matches!(failure.status, Some(404 | 405))
            || failure.message.contains("Unexpected endpoint");
        let is_wrong_path = is_not_found && failure.kind != FailureKind::UnknownModel;
        let has_v1 = url.contains("/v1") || self.options.contains_key(ollama::CHAT_FOLDER);
        if !is_wrong_path || has_v1 || !self.speaks_chat() {
            return None;
        }

        let root = url.trim_end_matches("/chat").trim_end_matches("/api");
        Some(format!("The base URL may lack /v1. Try {root}/v1."))
    }

    /// Returns the settings for one call of this provider's adapter. It sends nothing. The `extra`
    /// options override the provider's, for this call alone.
    pub fn call(&self, model: Option<&str>, extra: Map<String, Value>) -> CallContext {
        let mut options = self.options.clone();
        options.extend(extra);
        CallContext {
            grant: self.grant.clone(),
            model: model.map(String::from),
            options: Value::Object(options).to_string(),
            notes: self.notes.clone(),
            on_progress: None,
            on_text: None,
        }
    }
}

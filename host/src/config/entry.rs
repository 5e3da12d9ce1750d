//! The format of brainstorm's own config file, which lists providers by name. The user's file and a
//! project's share it. The config's JSON Schema is derived from these types, so users read their
//! doc comments.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::Context;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Auth, Choices, Defaults, ModelFacts, choices, file};
use crate::secret::Key;

/// A parsed config file, the user's or a project's.
#[derive(Clone, Debug)]
pub struct ConfigFile {
    pub path: PathBuf,
    /// The hash of the bytes that were parsed, to which an approval is pinned.
    pub sha256: String,
    pub providers: IndexMap<String, ProviderEntry>,
    pub choices: Choices,
    /// False for a file that has other settings but no `providers`. If that is the user's own file,
    /// providers are still detected from variables.
    pub lists_providers: bool,
}

/// One provider, as the config file, `add_provider` and the other servers' files all describe it.
/// Users read its fields' comments, in the config file's schema.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields, description = "")]
pub struct ProviderEntry {
    /// `cli`, `api`, or the preset whose URL and settings this provider starts from.
    #[serde(rename = "type")]
    #[schemars(extend("examples" = ["cli", "api", "openai"]))]
    pub kind: Option<String>,
    /// The model used when a caller names none.
    pub model: Option<String>,
    /// A built-in adapter, an installed plugin, or for a CLI its preset or `custom`.
    #[schemars(extend("examples" = ["openai", "anthropic", "gemini", "claude", "codex", "custom"]))]
    pub adapter: Option<String>,
    /// The path of a .wasm adapter, from this file's folder.
    pub plugin: Option<String>,
    /// Whether it joins a panel without being named.
    pub default_panel: Option<bool>,
    /// The deadline of one turn, retries included.
    #[schemars(range(max = u32::MAX))]
    pub timeout_ms: Option<NonZeroU32>,
    /// The most tokens in one answer.
    #[schemars(range(max = u32::MAX))]
    pub max_tokens: Option<NonZeroU32>,
    /// Passed to the model.
    pub temperature: Option<f64>,
    /// Passed to the model.
    #[schemars(extend("examples" = ["low", "medium", "high"]))]
    pub reasoning_effort: Option<String>,
    /// Model names, with `*`, that stand for whichever model the provider picks.
    pub aliases: Vec<String>,
    /// Passed to the adapter.
    pub options: Map<String, Value>,

    /// Where the API is.
    #[serde(rename = "baseURL")]
    #[schemars(extend("examples" = ["http://localhost:11434/v1"]))]
    pub base_url: Option<String>,
    /// The name of the variable that holds the key, or NONE. Never the key itself.
    #[schemars(extend("examples" = ["OPENAI_API_KEY", "NONE"]))]
    pub api_key_env: Option<String>,
    /// A program and its arguments. What it prints is the key. It runs with no shell.
    #[schemars(length(min = 1), extend("examples" = [["op", "read", "op://Work/OpenAI/key"]]))]
    pub api_key_command: Option<Vec<String>>,
    /// A key that another server's file held itself. Our own file takes none.
    #[serde(skip)]
    pub key: Option<Key>,
    /// How the key is sent, or the cloud login to use in place of one.
    pub auth: Option<Auth>,
    /// The AWS region or Google Cloud location, in place of the one in the cloud's variables.
    pub region: Option<String>,
    /// The Google Cloud project, in place of GOOGLE_CLOUD_PROJECT.
    pub project: Option<String>,
    /// The AWS profile, in place of AWS_PROFILE and of keys in the AWS variables.
    pub profile: Option<String>,
    pub price: Option<Price>,
    /// Facts about its models, by name or by a pattern with `*`. They replace the table's.
    #[schemars(with = "BTreeMap<String, ModelFacts>")]
    pub models: IndexMap<String, ModelFacts>,

    /// CLI: another vendor's coding plan, reached through claude.
    #[schemars(extend("examples" = ["moonshot", "minimax", "glm"]))]
    pub backend: Option<String>,
    /// CLI: the program's name or path.
    pub command: Option<String>,
    /// Custom CLI: its arguments, which may hold {{model}}, {{system}}, {{prompt}} and {{outfile}}.
    pub args: Option<Vec<String>>,
    /// CLI: arguments added to the adapter's own.
    pub extra_args: Vec<String>,
    /// Custom CLI: how it gets the prompt.
    #[schemars(extend("enum" = ["arg", "stdin"]))]
    pub prompt_via: Option<String>,
    /// CLI: variables that are not handed on.
    pub strip_env: Vec<String>,
    /// CLI: variables to set. A value $NAME is read from the server's environment.
    pub env: BTreeMap<String, String>,
    /// Custom CLI: it writes its answer to {{outfile}}.
    pub uses_output_file: Option<bool>,
    /// CLI: its working directory, in place of an empty one.
    pub cwd: Option<String>,
    /// CLI: more folders that the sandbox lets it write to.
    pub writable: Vec<String>,
    /// CLI: more files and folders that the sandbox lets it read.
    pub readable: Vec<String>,
}

/// US dollars for a million tokens, in place of the table's price.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct Price {
    #[schemars(range(min = 0))]
    pub input: f64,
    #[schemars(range(min = 0))]
    pub output: f64,
    #[schemars(range(min = 0))]
    pub cached_input: Option<f64>,
    /// For input that is written to the cache. Default: as `input`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub cache_write: Option<f64>,
}

impl Price {
    /// Returns every rate that this price states.
    pub fn rates(self) -> impl Iterator<Item = f64> {
        [self.input, self.output].into_iter().chain(self.cached_input).chain(self.cache_write)
    }
}

// The file as it is written.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields, title = "brainstorm config")]
pub(super) struct Contents {
    /// Providers by name.
    #[schemars(with = "BTreeMap<String, ProviderEntry>")]
    #[schemars(extend("propertyNames" = {"pattern": "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"}))]
    providers: Option<IndexMap<String, ProviderEntry>>,
    /// Whether every run is saved. Without it, only those that ask with `save` are.
    #[serde(deserialize_with = "choices::on_or_off")]
    #[schemars(with = "Option<bool>")]
    history: Option<bool>,
    /// No call starts that could take this month's spending past this many US dollars.
    #[schemars(range(min = 0))]
    monthly_budget_usd: Option<f64>,
    /// Lists of participants, by the name that `panel` takes.
    #[schemars(with = "BTreeMap<String, Vec<String>>")]
    panels: Option<IndexMap<String, Vec<String>>>,
    /// Arguments for the calls and commands that leave them out.
    defaults: Option<Defaults>,
}

impl ConfigFile {
    /// Reads the config file at `path`, or returns None if there is none. Unknown and repeated keys
    /// add to `warnings`.
    pub fn read(path: &Path, warnings: &mut Vec<String>) -> anyhow::Result<Option<Self>> {
        let Some(bytes) = file::bytes(path)? else { return Ok(None) };
        Self::parse(path, &bytes, warnings).map(Some)
    }

    /// Parses and checks `bytes` as the config file at `path`, which need not be on the disk.
    pub fn parse(path: &Path, bytes: &[u8], warnings: &mut Vec<String>) -> anyhow::Result<Self> {
        let Contents { providers, history, monthly_budget_usd, panels, defaults } =
            file::from_bytes(path, bytes, warnings)?;
        let has_choices = history.is_some()
            || monthly_budget_usd.is_some()
            || panels.is_some()
            || defaults.is_some();
        let choices = Choices {
            history,
            monthly_budget_usd,
            panels: panels.unwrap_or_default(),
            defaults: defaults.unwrap_or_default(),
        };
        choices.check().with_context(|| path.display().to_string())?;

        Ok(Self {
            path: path.to_owned(),
            sha256: file::sha256(bytes),
            lists_providers: providers.is_some() || !has_choices,
            providers: providers.unwrap_or_default(),
            choices,
        })
    }
}

impl ProviderEntry {
    /// Returns true if this entry's `type` is `cli`, or if it has no `type` but a `command` or a
    /// `backend`.
    pub fn is_cli(&self) -> bool {
        match &self.kind {
            Some(kind) => kind.trim().eq_ignore_ascii_case("cli"),
            None => self.command.is_some() || self.backend.is_some(),
        }
    }
}

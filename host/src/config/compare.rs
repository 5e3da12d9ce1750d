//! The config file of compare-mcp.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use brainstorm_core::flow::review::merge::DEFAULT_STRICTNESS;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::env::is_placeholder;
use super::{Config, Env, ProviderEntry, file};
use crate::secret::Key;

const DEFAULT_MAX_TOKENS: u32 = 2048;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const LONGEST_TIMEOUT_SECONDS: f64 = 86_400.0;
const DEFAULT_TYPE: &str = "openai_compat";

#[derive(Clone, Debug)]
pub struct CompareConfig {
    pub path: PathBuf,
    /// `None` if the file has no `providers`, or there is no file.
    pub providers: Option<IndexMap<String, CompareProvider>>,
    /// `None` leaves each provider its own setting.
    pub max_tokens: Option<u32>,
    pub timeout: Option<Duration>,
    pub db_path: PathBuf,
    pub strictness: f32,
    pub max_file_lines: usize,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct CompareProvider {
    pub enabled: bool,
    pub kind: String,
    /// The model or, failing that, the command.
    pub label: String,
    /// The same provider in our terms, or why it cannot be used.
    pub entry: Result<ProviderEntry, String>,
}

/// Where in a CLI's output its answer is.
#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum CliParser {
    #[default]
    Text,
    Json,
    Jsonl,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Contents {
    providers: Option<IndexMap<String, Entry>>,
    compare: Settings,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    max_tokens: Option<NonZeroU32>,
    timeout_seconds: Option<f64>,
    db_path: Option<String>,
    dedup_threshold: Option<f64>,
    max_file_lines: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    enabled: bool,
    #[serde(rename = "type")]
    kind: Option<String>,
    api_key: Option<String>,
    model: Option<String>,
    base_url: Option<String>,
    cli_command: Option<String>,
    cli_args: Vec<String>,
    cli_parser: CliParser,
    /// These three are ours: compare-mcp gives a CLI every variable and every file.
    env: BTreeMap<String, String>,
    writable: Vec<String>,
    readable: Vec<String>,
}

impl CompareConfig {
    /// Where the file is, or would be.
    pub fn path(config: &Config) -> PathBuf {
        config.paths.home.join(".compare").join("config.json")
    }

    /// Reads the file as it is now.
    pub fn read(config: &Config) -> anyhow::Result<Self> {
        let path = Self::path(config);
        let mut warnings = Vec::new();
        let Contents { providers, compare } = match file::bytes(&path)? {
            Some(bytes) => file::from_bytes(&path, &bytes, &mut warnings)?,
            None => Contents::default(),
        };
        let name = path.display();
        ensure!(
            compare.dedup_threshold.is_none_or(|value| (0.0..=1.0).contains(&value)),
            "{name}: `compare.dedup_threshold` must be from 0 to 1, such as 0.65."
        );
        ensure!(
            compare
                .timeout_seconds
                .is_none_or(|value| value > 0.0 && value <= LONGEST_TIMEOUT_SECONDS),
            "{name}: `compare.timeout_seconds` must be above 0 and at most {LONGEST_TIMEOUT_SECONDS}."
        );
        let has_own_panel = providers.is_some();
        let convert = |(name, entry): (String, Entry)| (name, entry.into_provider(&config.env));
        Ok(Self {
            providers: providers.map(|providers| providers.into_iter().map(convert).collect()),
            max_tokens: compare
                .max_tokens
                .map(u32::from)
                .or(has_own_panel.then_some(DEFAULT_MAX_TOKENS)),
            timeout: compare
                .timeout_seconds
                .map(Duration::from_secs_f64)
                .or(has_own_panel.then_some(DEFAULT_TIMEOUT)),
            db_path: match compare.db_path.filter(|path| !path.trim().is_empty()) {
                Some(db_path) => config.paths.resolve(&db_path, &config.paths.cwd),
                None => path.with_file_name("todos.sqlite"),
            },
            strictness: compare.dedup_threshold.map_or(DEFAULT_STRICTNESS, |value| value as f32),
            max_file_lines: compare.max_file_lines.unwrap_or(1000) as usize,
            warnings,
            path,
        })
    }
}

impl Entry {
    fn into_provider(self, env: &Env) -> CompareProvider {
        let kind = self.kind.as_deref().unwrap_or(DEFAULT_TYPE).trim().to_lowercase();
        let label = self.model.as_ref().or(self.cli_command.as_ref());
        CompareProvider {
            enabled: self.enabled,
            label: label.map_or("unknown".into(), |label| {
                expand(label, env).unwrap_or_else(|_| label.clone())
            }),
            entry: self.translate(&kind, env).map_err(|error| error.to_string()),

            kind,
        }
    }

    fn translate(&self, kind: &str, env: &Env) -> anyhow::Result<ProviderEntry> {
        let optional = |value: &Option<String>| {
            let given = value.as_deref().filter(|value| !value.trim().is_empty());
            given.map(|value| expand(value, env)).transpose()
        };
        let required = |value: &Option<String>, name: &str| {
            optional(value)?.with_context(|| format!("`{name}` is missing."))
        };
        let adapter = match kind {
            "cli" => {
                return Ok(ProviderEntry {
                    kind: Some("cli".into()),
                    adapter: Some("custom".into()),
                    command: Some(required(&self.cli_command, "cli_command")?),
                    args: Some(
                        self.cli_args
                            .iter()
                            .map(|arg| expand(arg, env))
                            .collect::<Result<_, _>>()?,
                    ),
                    prompt_via: Some("stdin".into()),
                    options: [("parser".to_owned(), json!(self.cli_parser))].into_iter().collect(),
                    env: self.env.clone(),
                    writable: self.writable.clone(),
                    readable: self.readable.clone(),
                    ..ProviderEntry::default()
                });
            }
            "anthropic" => "anthropic",
            DEFAULT_TYPE => "openai",
            other => {
                bail!("`{other}` is not a provider type. Use anthropic, {DEFAULT_TYPE} or cli.")
            }
        };
        // Made first, so that the key is scrubbed even if the entry is then refused.
        let key = key(self.api_key.as_deref().unwrap_or_default(), env)?;
        let base_url = optional(&self.base_url)?;
        ensure!(key.is_some() || base_url.is_some(), "`api_key` is missing.");
        Ok(ProviderEntry {
            kind: Some(adapter.into()),
            adapter: Some(adapter.into()),
            model: Some(required(&self.model, "model")?),
            api_key_env: Some("NONE".into()),
            base_url,
            key,
            ..ProviderEntry::default()
        })
    }
}

/// The key that an `api_key` gives, if it isn't blank.
pub(super) fn key(written: &str, env: &Env) -> anyhow::Result<Option<Key>> {
    let value = expand(written.trim(), env)?;
    ensure!(
        !is_placeholder(&value),
        "`api_key` holds a placeholder. Write the key, or a variable as `$NAME`."
    );
    Ok((!value.is_empty()).then(|| Key::new(value.trim())))
}

/// A value that is all `$NAME` or `${NAME}` stands for that variable.
fn expand(value: &str, env: &Env) -> anyhow::Result<String> {
    let name =
        value.strip_prefix('$').map(|name| name.trim_start_matches('{').trim_end_matches('}'));
    let is_variable = |name: &&str| {
        name.starts_with(|c: char| c.is_ascii_uppercase() || c == '_')
            && name.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_')
    };
    let Some(name) = name.filter(is_variable) else { return Ok(value.to_owned()) };
    let unset = || anyhow!("{name} is not set, or is blank. Set it where the server is started.");
    env.setting(name).map(str::to_owned).ok_or_else(unset)
}

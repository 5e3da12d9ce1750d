//! Reads `~/.compare/config.json`, the config file of compare-mcp, which is one of the older
//! servers whose tools we offer. Its providers are translated into our own entries.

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

/// compare-mcp's defaults. They apply only if the file has providers of its own.
const DEFAULT_MAX_TOKENS: u32 = 2048;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const LONGEST_TIMEOUT_SECONDS: f64 = 86_400.0;
const DEFAULT_TYPE: &str = "openai_compat";

/// The contents of compare-mcp's config file, with its defaults applied.
#[derive(Clone, Debug)]
pub struct CompareConfig {
    pub path: PathBuf,
    /// `None` if the file has no `providers`, or there is no file.
    pub providers: Option<IndexMap<String, CompareProvider>>,
    /// `None` leaves each provider its own limit, and likewise for `timeout`.
    pub max_tokens: Option<u32>,
    pub timeout: Option<Duration>,
    /// The database of todos.
    pub db_path: PathBuf,
    /// How alike two findings must be in order to be merged, from 0 to 1.
    pub strictness: f32,
    /// Code with more lines than this gets a warning, but is sent whole.
    pub max_file_lines: usize,
    pub warnings: Vec<String>,
}

/// One provider in compare-mcp's config file.
#[derive(Clone, Debug)]
pub struct CompareProvider {
    pub enabled: bool,
    /// Its `type`, in lowercase.
    pub kind: String,
    /// The model or, failing that, the command, for display.
    pub label: String,
    /// The same provider in our terms, or why it cannot be used.
    pub entry: Result<ProviderEntry, String>,
}

/// The format of a CLI's output, in which its answer has to be found.
#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum CliParser {
    #[default]
    Text,
    Json,
    Jsonl,
}

/// The file as it is written.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Contents {
    providers: Option<IndexMap<String, WrittenProvider>>,
    compare: WrittenSettings,
}

/// The file's `compare` object.
#[derive(Default, Deserialize)]
#[serde(default)]
struct WrittenSettings {
    max_tokens: Option<NonZeroU32>,
    timeout_seconds: Option<f64>,
    db_path: Option<String>,
    dedup_threshold: Option<f64>,
    max_file_lines: Option<u32>,
}

/// One of the file's `providers`, as it is written.
#[derive(Default, Deserialize)]
#[serde(default)]
struct WrittenProvider {
    enabled: bool,
    #[serde(rename = "type")]
    kind: Option<String>,
    api_key: Option<String>,
    model: Option<String>,
    base_url: Option<String>,
    cli_command: Option<String>,
    cli_args: Vec<String>,
    cli_parser: CliParser,
    /// This field and the next two are our own additions, since compare-mcp gives a CLI every
    /// variable and every file.
    env: BTreeMap<String, String>,
    writable: Vec<String>,
    readable: Vec<String>,
}

impl CompareConfig {
    /// Returns the path of the file, which need not exist.
    pub fn path(config: &Config) -> PathBuf {
        config.paths.home.join(".compare").join("config.json")
    }

    /// Reads the file as it is now. A missing file gives the defaults. A faulty provider is no
    /// error here: its `entry` says what is wrong.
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

        let mut max_tokens = compare.max_tokens.map(u32::from);
        let mut timeout = compare.timeout_seconds.map(Duration::from_secs_f64);
        if providers.is_some() {
            max_tokens.get_or_insert(DEFAULT_MAX_TOKENS);
            timeout.get_or_insert(DEFAULT_TIMEOUT);
        }

        let convert =
            |(name, entry): (String, WrittenProvider)| (name, entry.into_provider(&config.env));
        Ok(Self {
            providers: providers.map(|providers| providers.into_iter().map(convert).collect()),
            max_tokens,
            timeout,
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

impl WrittenProvider {
    /// Converts this provider to our form, with `$NAME` values read from `env`.
    fn into_provider(self, env: &Env) -> CompareProvider {
        let kind = self.kind.as_deref().unwrap_or(DEFAULT_TYPE).trim().to_lowercase();
        let label = match self.model.as_ref().or(self.cli_command.as_ref()) {
            Some(written) => expand(written, env).unwrap_or_else(|_| written.clone()),
            None => "unknown".into(),
        };
        let entry = self.translate(&kind, env).map_err(|error| error.to_string());
        CompareProvider { enabled: self.enabled, kind, label, entry }
    }

    /// Returns our config entry for this provider, whose `type` is `kind`. Fails for an unknown
    /// type, or if a setting or a variable that it needs is missing.
    fn translate(&self, kind: &str, env: &Env) -> anyhow::Result<ProviderEntry> {
        match kind {
            "cli" => self.cli_entry(env),
            "anthropic" => self.api_entry("anthropic", env),
            DEFAULT_TYPE => self.api_entry("openai", env),
            other => {
                bail!("`{other}` is not a provider type. Use anthropic, {DEFAULT_TYPE} or cli.")
            }
        }
    }

    /// Returns our entry for a provider of type `cli`, which is a custom command that gets its
    /// prompt on stdin.
    fn cli_entry(&self, env: &Env) -> anyhow::Result<ProviderEntry> {
        let command = required(&self.cli_command, "cli_command", env)?;
        let args = self.cli_args.iter().map(|arg| expand(arg, env)).collect::<Result<_, _>>()?;
        Ok(ProviderEntry {
            kind: Some("cli".into()),
            adapter: Some("custom".into()),
            command: Some(command),
            args: Some(args),
            prompt_via: Some("stdin".into()),
            options: [("parser".to_owned(), json!(self.cli_parser))].into_iter().collect(),
            env: self.env.clone(),
            writable: self.writable.clone(),
            readable: self.readable.clone(),
            ..ProviderEntry::default()
        })
    }

    /// Returns our entry for an API provider that uses the built-in `adapter`. It gets only the key
    /// that this file gives it. Fails without a model, or with neither a key nor a URL.
    fn api_entry(&self, adapter: &str, env: &Env) -> anyhow::Result<ProviderEntry> {
        // The key is read first, so that it is masked even if the entry is then refused.
        let key = key(self.api_key.as_deref().unwrap_or_default(), env)?;
        let base_url = optional(&self.base_url, env)?;
        ensure!(key.is_some() || base_url.is_some(), "`api_key` is missing.");
        Ok(ProviderEntry {
            kind: Some(adapter.into()),
            adapter: Some(adapter.into()),
            model: Some(required(&self.model, "model", env)?),
            api_key_env: Some("NONE".into()),
            base_url,
            key,
            ..ProviderEntry::default()
        })
    }
}

/// Returns a setting's value, with a `$NAME` replaced by that variable. Returns None if the setting
/// is absent or blank.
fn optional(value: &Option<String>, env: &Env) -> anyhow::Result<Option<String>> {
    crate::text::given(value).map(|value| expand(value, env)).transpose()
}

/// Returns the value of the setting `name`, with a `$NAME` replaced by that variable. Fails if the
/// setting is absent or blank.
fn required(value: &Option<String>, name: &str, env: &Env) -> anyhow::Result<String> {
    optional(value, env)?.with_context(|| format!("`{name}` is missing."))
}

/// Returns the key that an `api_key` setting gives, in place or as `$NAME`, and so registers it for
/// masking. Returns None if it is blank, and fails if it is a placeholder.
pub(super) fn key(written: &str, env: &Env) -> anyhow::Result<Option<Key>> {
    let value = expand(written.trim(), env)?;
    ensure!(
        !is_placeholder(&value),
        "`api_key` holds a placeholder. Write the key, or a variable as `$NAME`."
    );
    Ok((!value.is_empty()).then(|| Key::new(value.trim())))
}

/// Returns the value of the variable if all of `value` is `$NAME` or `${NAME}`, with `NAME` in
/// uppercase. Any other value is returned as it is. Fails if the variable is unset or blank.
fn expand(value: &str, env: &Env) -> anyhow::Result<String> {
    let name =
        value.strip_prefix('$').map(|name| name.trim_start_matches('{').trim_end_matches('}'));
    let is_variable = |name: &&str| {
        name.starts_with(|c: char| c.is_ascii_uppercase() || c == '_')
            && name.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_')
    };
    let Some(name) = name.filter(is_variable) else { return Ok(value.to_owned()) };
    let unset = || {
        anyhow!("{name} is not set, or is blank. Set it in the environment that starts brainstorm.")
    };
    env.setting(name).map(str::to_owned).ok_or_else(unset)
}

//! Reads the config file and the variables of deliberation-mcp, which is one of the older servers
//! whose tools we offer. docs/reference/deliberation.md lists the settings, and `roster` turns them
//! into participants.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::{Deserializer, Error};
use serde_json::Value;

use super::{Config, file};

/// The upper limit on `consensus.maxRounds`.
pub const MAX_ROUNDS: u32 = 50;
const PATH_VARIABLE: &str = "DELIBERATION_CONFIG";

/// deliberation-mcp's settings, with the paths that follow from them.
#[derive(Debug)]
pub struct DeliberationConfig {
    pub path: PathBuf,
    /// The hash of the file, to tell when it has changed. None if there is no file.
    pub sha256: Option<String>,
    pub settings: DeliberationSettings,
    /// The folder of saved sessions.
    pub sessions_dir: PathBuf,
    /// The debug log, which the `analyze` tool reads.
    pub log_path: PathBuf,
    pub warnings: Vec<String>,
}

/// The file as it is written.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct DeliberationSettings {
    version: Option<u32>,
    pub providers: Providers,
    /// The user's aliases for models, by name.
    pub models: IndexMap<String, Alias>,
    pub routing: Routing,
    pub consensus: ConsensusSettings,
    pub sessions: Sessions,
    pub debug: DebugLog,
    pub orientation: Orientation,
    pub access: CliAccess,
}

/// The settings of the four vendors that have a tool of their own.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Providers {
    /// The settings for any provider or alias that has none of its own.
    pub defaults: Tuning,
    pub codex: VendorSettings,
    pub gemini: VendorSettings,
    pub grok: VendorSettings,
    pub openrouter: Option<OpenRouter>,
}

/// The settings of a call that can be given at several levels, of which the most specific wins.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tuning {
    /// In milliseconds.
    pub timeout: Option<NonZeroU32>,
    pub reasoning_effort: Option<String>,
    pub temperature: Option<f64>,
}

/// The settings of codex, gemini or grok.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VendorSettings {
    pub enabled: Option<bool>,
    pub model: Option<String>,
    pub api_key_env: Option<String>,
    timeout: Option<NonZeroU32>,
    reasoning_effort: Option<String>,
}

/// The settings of OpenRouter, or of another compatible server at `api_base`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OpenRouter {
    pub enabled: Option<bool>,
    pub api_key_env: Option<String>,
    pub api_base: Option<String>,
    pub default_model: Option<String>,
    /// Lets a caller name any model as `openrouter:MODEL`, not only an alias.
    pub allow_raw_model: bool,
    pub defaults: Tuning,
    pub timeout: Option<NonZeroU32>,
}

/// A model to which the user has given a short name, with its own settings.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Alias {
    pub provider: String,
    pub model: String,
    /// If present, the alias joins only the calls that name one of these experts.
    pub experts: Option<Vec<String>>,
    /// False keeps the alias off the panel that answers a question to all.
    pub ask_all: Option<bool>,
    /// True puts the alias on the panel of a consensus.
    pub consensus: bool,
    pub api_base: Option<String>,
    pub api_key_env: Option<String>,
    timeout: Option<NonZeroU32>,
    reasoning_effort: Option<String>,
    temperature: Option<f64>,
}

/// The settings that decide who is on a panel.
#[derive(Debug, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Routing {
    /// The most aliases that join the panel for one question.
    pub max_fanout: NonZeroU32,
    /// True puts brainstorm's default panel in the place of codex, gemini and grok.
    pub default_panel: bool,
}

/// The settings of the consensus tools.
#[derive(Debug, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConsensusSettings {
    pub arbiter: Option<Arbiter>,
    /// True has the arbiter give a verdict before it sees the others' answers.
    pub blind_vote: bool,
    pub max_rounds: NonZeroU32,
    /// The time limit of a whole consensus, in milliseconds.
    pub max_wall_ms: NonZeroU32,
}

/// Who arbitrates a consensus.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Arbiter {
    /// The editor.
    Host,
    /// A member of the panel that is ready, and an alias if there is one.
    Auto,
    /// The member or the routed model with this name.
    Named(String),
    /// The alias with this name.
    Alias(String),
}

/// The settings for saving calls.
#[derive(Debug, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Sessions {
    /// True saves asks and consensus runs.
    pub persist: bool,
    /// True saves the text of their answers too.
    pub capture_text: bool,
    pub max_records: Cap,
    pub max_age_days: Cap,
}

/// A limit, or None for no limit. It is written as a number above 0, or as -1 for no limit.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "i64")]
pub struct Cap(pub Option<u32>);

/// The settings of the log that records each call, without its text.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct DebugLog {
    pub enabled: bool,
    path: Option<String>,
}

/// The settings for sending the project's README and manifests with a call that names no files.
#[derive(Debug, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Orientation {
    pub enabled: bool,
    pub max_files: u32,
}

/// What a CLI may do with the project.
#[derive(Debug, Deserialize)]
#[serde(default)]
pub struct CliAccess {
    /// True lets a CLI read a copy of the project.
    pub read: bool,
    /// True lets a CLI edit a copy of the project, when a call asks for that.
    pub implement: bool,
}

impl DeliberationConfig {
    /// Returns the path of the file, which need not exist.
    pub fn path(config: &Config) -> PathBuf {
        path_in_variable(config, PATH_VARIABLE).unwrap_or_else(|| {
            deliberation_folder(config, "XDG_CONFIG_HOME", "APPDATA", ".config").join("config.json")
        })
    }

    /// Reads the file as it is now. Without a file, the defaults apply and brainstorm's own default
    /// panel answers. A missing file is an error only if `DELIBERATION_CONFIG` names it.
    pub fn load(config: &Config) -> anyhow::Result<Self> {
        let path = Self::path(config);
        let bytes = file::bytes(&path)?;
        ensure!(
            bytes.is_some() || config.env.setting(PATH_VARIABLE).is_none(),
            "{PATH_VARIABLE} names {}, which does not exist. Correct the path, unset the variable, \
             or run `brainstorm init`.",
            path.display()
        );

        let mut warnings = Vec::new();
        let mut settings = match &bytes {
            Some(bytes) => file::from_bytes(&path, bytes, &mut warnings)?,
            None => DeliberationSettings::default(),
        };
        settings.routing.default_panel |= bytes.is_none();
        settings.check_and_clamp(&path, &mut warnings)?;

        let cache = deliberation_folder(config, "XDG_CACHE_HOME", "LOCALAPPDATA", ".cache");
        let config_folder = path.parent().unwrap_or(&path);
        let log_path = match crate::text::given(&settings.debug.path) {
            Some(written) => Some(config.paths.resolve(written, config_folder)),
            None => path_in_variable(config, "DELIBERATION_DEBUG_LOG"),
        };
        Ok(Self {
            sha256: bytes.as_deref().map(file::sha256),
            sessions_dir: path_in_variable(config, "DELIBERATION_SESSIONS")
                .unwrap_or_else(|| cache.join("sessions")),
            log_path: log_path.unwrap_or_else(|| cache.join("debug.jsonl")),
            path,
            settings,
            warnings,
        })
    }
}

/// Returns the path in `variable`, if it is set. A relative one starts at the working directory.
fn path_in_variable(config: &Config, variable: &str) -> Option<PathBuf> {
    config.env.setting(variable).map(|path| config.paths.resolve(path, &config.paths.cwd))
}

/// Returns the `deliberation` folder under a base folder. The base is the absolute path in the
/// variable `xdg`, or else on Windows that in the variable `windows`, or else `below_home` in the
/// home. Unlike our own folders, these follow the XDG layout on macOS too.
fn deliberation_folder(config: &Config, xdg: &str, windows: &str, below_home: &str) -> PathBuf {
    let variable =
        |name| config.env.setting(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = variable(xdg).or_else(|| variable(windows).filter(|_| cfg!(windows)));
    base.unwrap_or_else(|| config.paths.home.join(below_home)).join("deliberation")
}

impl DeliberationSettings {
    /// Returns the names of the key variables that the file's `apiKeyEnv` settings give.
    pub fn key_variables(&self) -> impl Iterator<Item = &str> {
        let Providers { grok, openrouter, .. } = &self.providers;
        let of_aliases = self.models.values().map(|alias| &alias.api_key_env);
        let of_openrouter = openrouter.iter().map(|settings| &settings.api_key_env);
        let all = of_aliases.chain(of_openrouter).chain([&grok.api_key_env]);
        all.flatten().map(|name| name.trim()).filter(|name| !name.eq_ignore_ascii_case("none"))
    }

    /// Fails if the file at `path` has an unknown version. Lowers `consensus.maxRounds` to our
    /// limit if it is above it, with a warning.
    fn check_and_clamp(&mut self, path: &Path, warnings: &mut Vec<String>) -> anyhow::Result<()> {
        let path = path.display();
        let version = self.version.unwrap_or(1);
        ensure!(version == 1, "{path}: `version` is {version}, and only version 1 can be read.");
        let rounds = &mut self.consensus.max_rounds;
        if rounds.get() > MAX_ROUNDS {
            warnings.push(format!(
                "{path}: `consensus.maxRounds` is {rounds}, so the limit of {MAX_ROUNDS} applies."
            ));
            *rounds = positive(MAX_ROUNDS);
        }
        Ok(())
    }
}

impl Tuning {
    /// Returns these settings, with each one that is unset taken from `other`.
    pub fn or(self, other: &Self) -> Self {
        Self {
            timeout: self.timeout.or(other.timeout),
            reasoning_effort: self.reasoning_effort.or_else(|| other.reasoning_effort.clone()),
            temperature: self.temperature.or(other.temperature),
        }
    }
}

impl VendorSettings {
    pub fn tuning(&self) -> Tuning {
        let reasoning_effort = self.reasoning_effort.clone();
        Tuning { timeout: self.timeout, reasoning_effort, temperature: None }
    }
}

impl Alias {
    pub fn tuning(&self) -> Tuning {
        let reasoning_effort = self.reasoning_effort.clone();
        Tuning { timeout: self.timeout, reasoning_effort, temperature: self.temperature }
    }
}

impl<'de> Deserialize<'de> for Arbiter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        match (value.as_str().map(str::trim), value["model"].as_str()) {
            (Some(name), _) if name.eq_ignore_ascii_case("host") => Ok(Self::Host),
            (Some(name), _) if name.eq_ignore_ascii_case("auto") => Ok(Self::Auto),
            (Some(name), _) => Ok(Self::Named(name.to_owned())),
            (_, Some(alias)) => Ok(Self::Alias(alias.trim().to_owned())),
            _ => Err(D::Error::custom(r#"expected host, auto, a provider or {"model": "alias"}"#)),
        }
    }
}

impl TryFrom<i64> for Cap {
    type Error = &'static str;

    fn try_from(written: i64) -> Result<Self, Self::Error> {
        match written {
            -1 => Ok(Self(None)),
            1.. => Ok(Self(u32::try_from(written).ok())),
            _ => Err("expected a number above 0, or -1 for no limit"),
        }
    }
}

/// Converts a constant that is known to be above 0.
const fn positive(number: u32) -> NonZeroU32 {
    NonZeroU32::new(number).expect("a default is above 0")
}

impl Default for Routing {
    fn default() -> Self {
        Self { max_fanout: positive(3), default_panel: false }
    }
}

impl Default for ConsensusSettings {
    fn default() -> Self {
        Self {
            arbiter: None,
            blind_vote: false,
            max_rounds: positive(5),
            max_wall_ms: positive(1_200_000),
        }
    }
}

impl Default for Sessions {
    fn default() -> Self {
        Self {
            persist: false,
            capture_text: false,
            max_records: Cap(Some(200)),
            max_age_days: Cap(Some(30)),
        }
    }
}

impl Default for Orientation {
    fn default() -> Self {
        Self { enabled: false, max_files: 6 }
    }
}

impl Default for CliAccess {
    fn default() -> Self {
        Self { read: true, implement: false }
    }
}

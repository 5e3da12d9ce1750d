//! Parses the `BRAINSTORM_*` variables.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;

use super::{Env, Paths};
use crate::secret::Key;

/// The variable that holds the bearer token of the HTTP server.
pub const TOKEN_VARIABLE: &str = "BRAINSTORM_HTTP_TOKEN";

/// The values of the `BRAINSTORM_*` variables, with their defaults applied.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The deadline of one API participant's turn, retries included.
    pub timeout: Duration,
    /// The deadline of one CLI participant's turn.
    pub cli_timeout: Duration,
    /// How long an idle run, or a cached result, stays in memory.
    pub session_ttl: Duration,
    /// How long a tool call waits for its run before it returns a job to poll. None leaves it to
    /// the tool and the client, and zero waits to the end.
    pub wait: Option<Duration>,
    /// The families of MCP tools to offer.
    pub toolsets: Vec<Toolset>,
    pub add_provider: AddProvider,
    /// The folders besides the working directory from which files may be read.
    pub roots: Vec<PathBuf>,
    pub sandbox: Sandbox,
    pub cli_providers: CliProviders,
    /// True puts the CLIs on the default panel in place of the API providers.
    pub prefer_cli: bool,
    /// Whether every run is saved, or none. This overrides the config files.
    pub history: Option<bool>,
    /// The prefixes of the variables of further providers, such as `ACME` for `ACME_BASE_URL`.
    pub extra_providers: Vec<String>,
    pub http_token: Option<Key>,
}

/// A family of MCP tools: brainstorm's own, or those of one of the older servers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Toolset {
    Brainstorm,
    Compare,
    Deliberation,
}

/// The toolsets that one value of the variable or the flag names.
pub type Toolsets = Vec<Toolset>;

impl Toolset {
    /// Parses `all`, or a list of toolsets that is separated by commas or spaces. The error is a
    /// phrase that says what a valid value is.
    pub fn parse_list(value: &str) -> Result<Toolsets, String> {
        if value.eq_ignore_ascii_case("all") {
            return Ok(Self::value_variants().to_vec());
        }
        let named = list(value).map(choice).collect::<Result<Toolsets, _>>().ok();
        let named = named.filter(|named| !named.is_empty());
        named.ok_or_else(|| "all, or a list of brainstorm, compare and deliberation".into())
    }
}

/// The value of `BRAINSTORM_ADD_PROVIDER`: the `add_provider` tool accepts any provider, asks the
/// user about one that grants something new, or is turned off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum AddProvider {
    Allow,
    Ask,
    Deny,
}

/// The value of `BRAINSTORM_SANDBOX`: CLIs run in a sandbox where the system has one, run only in a
/// sandbox, or never get one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Sandbox {
    Auto,
    Required,
    Off,
}

/// Which of the agent CLIs on PATH are registered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CliProviders {
    All,
    Only(Vec<String>),
}

impl Settings {
    /// Reads the settings from `env`. A bad value adds to `errors`, and its default applies so that
    /// the server can start.
    pub fn read(env: &Env, paths: &Paths, errors: &mut Vec<String>) -> Self {
        let mut vars = VariableReader { env, errors };
        let five_minutes = Duration::from_secs(300);
        Self {
            timeout: vars
                .read("BRAINSTORM_TIMEOUT_MS", positive_milliseconds)
                .unwrap_or(five_minutes),
            cli_timeout: vars
                .read("BRAINSTORM_CLI_TIMEOUT_MS", positive_milliseconds)
                .unwrap_or(five_minutes),
            session_ttl: vars
                .read("BRAINSTORM_SESSION_TTL_MS", positive_milliseconds)
                .unwrap_or(2 * five_minutes),
            wait: vars.read("BRAINSTORM_WAIT_MS", milliseconds),
            toolsets: vars
                .read("BRAINSTORM_TOOLSETS", Toolset::parse_list)
                .unwrap_or_else(|| Toolset::value_variants().to_vec()),
            add_provider: vars.read("BRAINSTORM_ADD_PROVIDER", choice).unwrap_or(AddProvider::Ask),
            roots: roots(env, paths),
            sandbox: vars.read("BRAINSTORM_SANDBOX", choice).unwrap_or(Sandbox::Auto),
            cli_providers: env
                .setting("BRAINSTORM_CLI_PROVIDERS")
                .map_or(CliProviders::All, parse_cli_providers),
            prefer_cli: vars.read("BRAINSTORM_PREFER_CLI", parse_switch).unwrap_or(false),
            history: vars.read("BRAINSTORM_HISTORY", |value| {
                parse_switch(value).map_err(|_| "on or off".into())
            }),
            extra_providers: list(env.setting("BRAINSTORM_EXTRA_PROVIDERS").unwrap_or_default())
                .map(str::to_uppercase)
                .collect(),
            http_token: env.key(TOKEN_VARIABLE).ok(),
        }
    }
}

/// Reads variables, and collects an error for each bad value.
struct VariableReader<'a> {
    env: &'a Env,
    errors: &'a mut Vec<String>,
}

impl VariableReader<'_> {
    /// Parses the variable `name`, or returns None if it is unset. If `parse` fails, this records
    /// an error and returns None too. The error of `parse` must say what a valid value is.
    fn read<T>(&mut self, name: &str, parse: fn(&str) -> Result<T, String>) -> Option<T> {
        let value = self.env.setting(name)?;
        match parse(value) {
            Ok(parsed) => Some(parsed),
            Err(wanted) => {
                self.errors.push(format!("{name} is `{value}`. Set it to {wanted}."));
                None
            }
        }
    }
}

/// Returns the folders in `BRAINSTORM_ROOTS`, which is a list like PATH. A relative one starts at
/// the working directory.
fn roots(env: &Env, paths: &Paths) -> Vec<PathBuf> {
    let Some(value) = env.setting("BRAINSTORM_ROOTS") else { return Vec::new() };
    std::env::split_paths(value)
        .filter(|root| !root.as_os_str().is_empty())
        .map(|root| paths.resolve(&root.to_string_lossy(), &paths.cwd))
        .collect()
}

/// Parses a number of milliseconds, which may be 0. The error says what a valid value is.
fn milliseconds(value: &str) -> Result<Duration, String> {
    let number = value.parse::<u32>().map_err(|_| "a whole number of milliseconds")?;
    Ok(Duration::from_millis(number.into()))
}

/// Parses a number of milliseconds above 0. The error says what a valid value is.
fn positive_milliseconds(value: &str) -> Result<Duration, String> {
    let duration = milliseconds(value).ok().filter(|duration| !duration.is_zero());
    duration.ok_or_else(|| "a whole number of milliseconds above 0".into())
}

/// Parses the name of one of an enum's variants, in any case. The error lists the names.
fn choice<T: ValueEnum>(value: &str) -> Result<T, String> {
    T::from_str(value, true).map_err(|_| {
        let values = T::value_variants().iter().filter_map(T::to_possible_value);
        let names: Vec<_> = values.map(|value| value.get_name().to_owned()).collect();
        format!("one of {}", names.join(", "))
    })
}

/// Parses an on/off value: 1, true, yes or on, or their opposites, in any case. The error says what
/// a valid value is.
pub fn parse_switch(value: &str) -> Result<bool, String> {
    match value.to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err("1 or 0".into()),
    }
}

/// Splits a list that is separated by commas or spaces.
fn list(value: &str) -> impl Iterator<Item = &str> {
    value.split([',', ' ']).filter(|item| !item.is_empty())
}

/// Parses `BRAINSTORM_CLI_PROVIDERS`: `auto` means all, `off` or `none` means none, and anything
/// else is a list of names.
fn parse_cli_providers(value: &str) -> CliProviders {
    match value.to_lowercase().as_str() {
        "auto" => CliProviders::All,
        "off" | "none" => CliProviders::Only(Vec::new()),
        names => CliProviders::Only(list(names).map(String::from).collect()),
    }
}

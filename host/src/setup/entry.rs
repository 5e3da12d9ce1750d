//! Interprets the `brainstorm` entry in an editor's list of MCP servers: which program it starts,
//! with which toolsets and settings, and what would keep it from working.

use std::path::Path;

use serde_json::Value;

use super::client::{Client, EnvPassing, applications_folder};
use super::edit::{FORWARDED, NAME, ServerEntry};
use crate::config::{Config, Env, Settings, Toolset, file};

/// The command line's parser, which `cli` passes in. It returns the toolsets that some arguments
/// name, or the reason why they would start no server.
pub type ParseArguments = fn(&[String]) -> Result<Vec<Toolset>, String>;

/// What an entry starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LaunchKind {
    /// Nothing, since the server is reached by URL.
    Remote,
    /// Our own program.
    Ours,
    /// A program that in turn starts ours, such as a secrets manager.
    Wrapper,
    /// Some other program, or none.
    Other,
}

/// The command line in an entry.
pub struct Launch {
    pub kind: LaunchKind,
    /// The entry's `command`. It is empty if the entry names none.
    pub command: String,
    /// The arguments that our own program gets, without those of any wrapper.
    arguments: Vec<String>,
}

/// A setting of the user's that keeps an otherwise sound entry from working.
pub struct Hindrance {
    pub message: String,
    pub fix: String,
}

impl Launch {
    /// Reads the `command` and `args` of `entry`, and works out whether they start our program.
    pub fn from_entry(entry: &ServerEntry) -> Self {
        let command = entry.get("command").and_then(Value::as_str).unwrap_or_default().to_owned();
        let listed = entry.get("args").and_then(Value::as_array).into_iter().flatten();
        let listed: Vec<_> = listed.filter_map(Value::as_str).map(String::from).collect();
        let has_url = ["url", "httpUrl", "serverUrl"].iter().any(|key| entry.contains_key(*key));

        let (kind, arguments) = if has_url {
            (LaunchKind::Remote, Vec::new())
        } else if is_our_program(&command) {
            (LaunchKind::Ours, listed)
        } else if let Some(arguments) = wrapped_arguments(&listed) {
            (LaunchKind::Wrapper, arguments)
        } else {
            (LaunchKind::Other, Vec::new())
        };
        Self { kind, command, arguments }
    }

    /// Returns the toolsets that the arguments name, which may be none, or the reason why they
    /// would start no server. Arguments with shell syntax or placeholders can't be judged, and name
    /// none.
    pub fn toolsets(&self, parse: ParseArguments) -> Result<Vec<Toolset>, String> {
        if self.arguments.iter().any(|argument| argument.contains(['$', '<', '>', '|', ';', '&'])) {
            return Ok(Vec::new());
        }
        parse(&self.arguments)
    }
}

/// Returns true if `word`, from a command line, is the name or path of a program called
/// `brainstorm`. A package such as `@acme/brainstorm`, a URL or an existing folder of that name is
/// not.
pub fn is_our_program(word: &str) -> bool {
    let path = Path::new(word);
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_package = word.starts_with('@') || word.contains("://");
    name.trim_end_matches(".exe") == NAME && !is_package && !(path.is_absolute() && path.is_dir())
}

/// Finds our program among a wrapper's `arguments`, and returns the arguments that follow it.
/// Returns None if the wrapper doesn't start our program.
fn wrapped_arguments(arguments: &[String]) -> Option<Vec<String>> {
    // A shell gets its whole command line as one argument, so those with spaces are searched too.
    let mut command_lines = arguments.iter().filter(|argument| argument.contains(' '));
    after_our_program(arguments)
        .or_else(|| command_lines.find_map(|line| after_our_program(&shlex::split(line)?)))
}

/// Returns the words after the first that names our program, or None if none does. The value of an
/// option, as in `--name brainstorm`, doesn't count.
fn after_our_program(words: &[String]) -> Option<Vec<String>> {
    let is_options_value = |at: usize| {
        let option = at.checked_sub(1).and_then(|before| words[before].strip_prefix("--"));
        words[at] == NAME
            && option.is_some_and(|option| !option.is_empty() && !option.contains('='))
    };
    let at = (0..words.len()).find(|at| is_our_program(&words[*at]) && !is_options_value(*at))?;
    Some(words[at + 1..].to_vec())
}

/// Returns `entry` in today's shape. Zed once nested `path`, `args` and `env` in a `command`
/// object, and these are moved to the top level, with `path` as the `command`. Any other entry is
/// unchanged.
pub fn flattened(entry: &ServerEntry) -> ServerEntry {
    let mut flat = entry.clone();
    let inner = entry.get("command").and_then(Value::as_object).into_iter().flatten();
    for (key, value) in inner.filter(|(_, value)| !value.is_null()) {
        flat.insert(if key == "path" { "command" } else { key }.to_owned(), value.clone());
    }
    flat
}

/// Returns true if the entry sets the environment variable `name` in `env`, or lists it in
/// `env_vars`.
pub fn passes(entry: &ServerEntry, name: &str) -> bool {
    let mut listed = entry.get(FORWARDED).and_then(Value::as_array).into_iter().flatten();
    entry.get("env").is_some_and(|env| env.get(name).is_some())
        || listed.any(|item| item == name || item["name"] == name)
}

/// Returns the settings that the server would have if the editor were started from this terminal.
/// Any invalid values are appended to `errors`.
///
/// They come from the variables that the editor would pass on, overridden by those that the entry's
/// `env` writes out. A reference such as `${NAME}` is not a written-out value.
pub fn settings(
    entry: &ServerEntry,
    client: Client,
    config: &Config,
    errors: &mut Vec<String>,
) -> Settings {
    let to_owned = |(name, value): (&str, &str)| (name.to_owned(), value.to_owned());
    let written = entry.get("env").and_then(Value::as_object).into_iter().flatten();
    let written: Env =
        written.filter_map(|(name, value)| Some(to_owned((name, value.as_str()?)))).collect();
    let literal = written.iter().filter(|(name, _)| written.setting(name).is_some());

    let inherits = client.passing() == EnvPassing::Inherited;
    let passed = config.env.iter().filter(|(name, _)| inherits || passes(entry, name));

    let env = passed.chain(literal).map(to_owned).collect();
    Settings::read(&env, &config.paths, errors)
}

/// Returns the toolsets that the entry's server would offer: those in its arguments, or else those
/// that its settings give.
pub fn toolsets(
    entry: &ServerEntry,
    client: Client,
    config: &Config,
    parse: ParseArguments,
) -> Vec<Toolset> {
    let named = Launch::from_entry(entry).toolsets(parse).ok().filter(|named| !named.is_empty());
    named.unwrap_or_else(|| settings(entry, client, config, &mut Vec::new()).toolsets)
}

/// Finds the user's own settings that keep a sound entry from working: a switch that turns it off,
/// too short a timeout, or variables that Kiro has not been allowed to pass on.
pub fn hindrances(entry: &ServerEntry, client: Client, config: &Config) -> Vec<Hindrance> {
    let mut found = Vec::new();
    for (key, off) in [("enabled", false), ("disabled", true)] {
        if entry.get(key).is_some_and(|value| *value == off) {
            found.push(Hindrance {
                message: format!("{client} has the server switched off."),
                fix: format!("Remove `{key}` from the entry."),
            });
        }
    }
    found.extend(short_timeout(entry, client, config));
    if client == Client::Kiro {
        found.extend(unapproved_by_kiro(entry, config));
    }
    found
}

/// Returns a hindrance if the entry's timeout for a call is no longer than the server may take to
/// reply.
fn short_timeout(entry: &ServerEntry, client: Client, config: &Config) -> Option<Hindrance> {
    let timeout = client.timeout()?;
    let seconds = entry.get(timeout.key)?.as_f64()? / timeout.per_second as f64;
    let chosen_wait = settings(entry, client, config, &mut Vec::new()).wait;
    let wait = chosen_wait.filter(|wait| !wait.is_zero()).unwrap_or(timeout.our_wait).as_secs_f64();
    if seconds > wait {
        return None;
    }

    let message = format!(
        "{client} gives up on a call after {seconds} s, and the server may take {wait} s to reply, so paid work can be lost."
    );
    let fix = format!(
        "Raise `{}` in the entry, or set a lower BRAINSTORM_WAIT_MS in its `env`.",
        timeout.key
    );
    Some(Hindrance { message, fix })
}

/// Returns a hindrance if the entry references variables that are not on Kiro's approved list,
/// since its editor expands only those. We don't add to that list, which is the user's decision.
fn unapproved_by_kiro(entry: &ServerEntry, config: &Config) -> Option<Hindrance> {
    const LIST: &str = "kiroAgent.mcpApprovedEnvVars";
    let path = applications_folder(config).join("Kiro/User/settings.json");
    let settings: Value = file::read(&path, &mut Vec::new()).ok().flatten().unwrap_or_default();
    let is_approved = |name: &str| {
        settings[LIST].as_array().is_some_and(|all| all.iter().any(|item| item == name))
    };

    let values = entry.get("env")?.as_object()?.values().filter_map(Value::as_str);
    let referenced = values.filter_map(|value| value.strip_prefix("${")?.strip_suffix('}'));
    let names: Vec<_> = referenced.filter(|name| !is_approved(name)).collect();
    if names.is_empty() {
        return None;
    }

    let message = format!(
        "Kiro's editor won't pass {} to the server until you approve that.",
        names.join(", ")
    );
    let fix = format!("Add {} to \"{LIST}\" in {}.", Value::from(names), path.display());
    Some(Hindrance { message, fix })
}

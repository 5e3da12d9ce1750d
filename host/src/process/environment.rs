//! Builds the environment variables of a child process. A CLI inherits only a short list of the
//! server's variables, plus those that its template and its provider name.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::folders::SCRATCH_PREFIX;
use super::placeholders::TemplateValues;
use super::template::quote;
use crate::config::Env;
use crate::failure::{Failure, FailureKind};
use crate::secret;

/// The variable that is set for every CLI. A brainstorm server that the CLI starts sees it and
/// calls no CLI itself.
const NESTED: &str = "BRAINSTORM_NESTED";

/// The variables that name the folder for temporary files, on Unix and on Windows.
const TEMP_FOLDER_VARIABLES: [&str; 3] = ["TMPDIR", "TMP", "TEMP"];

/// The variables through which a program finds the user's files, their keyring and the network,
/// separated by spaces.
pub const USER_CONTEXT_VARIABLES: &str = "XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME XDG_STATE_HOME \
    XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy";

/// The variables that any program expects to be set, separated by spaces.
const ESSENTIAL_VARIABLES: &str = "HOME PATH USER LOGNAME SHELL LANG LC_ALL LC_CTYPE TZ \
    SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERPROFILE USERNAME HOMEDRIVE HOMEPATH \
    APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES";

/// Returns the names of the variables that every CLI inherits from the server.
pub(super) fn always_inherited<'a>() -> impl Iterator<Item = &'a str> {
    ESSENTIAL_VARIABLES.split_whitespace().chain(USER_CONTEXT_VARIABLES.split_whitespace())
}

/// Returns true if the server's variables show that it was started by a CLI that another brainstorm
/// had called.
pub fn is_nested(server: &Env) -> bool {
    // Some CLIs hand their MCP servers only a few variables. The temporary folder is among them.
    let mut folders = TEMP_FOLDER_VARIABLES.iter().filter_map(|name| server.get(name));
    server.get(NESTED).is_some() || folders.any(|folder| folder.contains(SCRATCH_PREFIX))
}

/// Returns the value of PATH without its relative entries, which would find programs that came with
/// the project.
pub fn search_path(path: &str) -> String {
    let absolute = std::env::split_paths(path).filter(|folder| folder.is_absolute());
    std::env::join_paths(absolute).unwrap_or_default().to_string_lossy().into_owned()
}

/// The variables that a template or a provider sets, by name. A value is either literal text or a
/// `$NAME` reference to one of the server's variables.
///
/// A literal value is not treated as a secret until `register_secrets` is called. Otherwise a
/// plugin's author could hide a value from the approval prompt, and have any phrase masked in every
/// answer.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Assignments(pub BTreeMap<String, String>);

impl Assignments {
    /// Registers for masking each literal value whose variable is named like a secret. Call this
    /// only for settings that the user wrote or approved.
    pub fn register_secrets(&self) {
        for (name, value) in &self.0 {
            if referenced_variable(value).is_none() && names_a_secret(name) {
                secret::register(value);
            }
        }
    }

    /// Returns the names of the server's variables that the values refer to with `$NAME`.
    pub(super) fn references(&self) -> impl Iterator<Item = &str> {
        self.0.values().filter_map(|value| referenced_variable(value))
    }

    /// Returns the server's variables with these assignments applied, for finding a child's program
    /// and folders. An assignment that refers to an unset variable is skipped.
    pub(super) fn applied_to(&self, server: &Env) -> Env {
        let assigned = self.0.iter().filter_map(|(name, value)| {
            let value = match referenced_variable(value) {
                Some(source) => server.get(source)?,
                None => value.as_str(),
            };
            Some((name.as_str(), value))
        });
        server.iter().chain(assigned).map(|(name, value)| (name.into(), value.into())).collect()
    }
}

impl fmt::Display for Assignments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self.0.iter().map(|(name, value)| format!("{}={}", quote(name), quote(value)));
        f.write_str(&shown.collect::<Vec<_>>().join(" "))
    }
}

/// Prints only the names, since the values may include keys.
impl fmt::Debug for Assignments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// Returns `NAME` if the whole value is `$NAME` or `${NAME}`, and None for any other value.
pub fn referenced_variable(value: &str) -> Option<&str> {
    let name = value.strip_prefix('$')?;
    let name = name.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(name);
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then_some(name)
}

/// Returns true if a variable's name suggests that its value is a secret, as `OPENAI_API_KEY` does.
pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    ["KEY", "TOKEN", "SECRET", "PASSWORD", "AUTH", "_PAT", "HEADERS"]
        .iter()
        .any(|word| name.ends_with(word))
}

/// All the variables of one child process, by name.
#[derive(Default)]
pub struct Environment(pub BTreeMap<String, String>);

impl Environment {
    /// Copies from `server` the variables that every CLI gets and those in `passed`, except for
    /// those in `stripped`. Values of variables that are named like secrets are registered for
    /// masking, and PATH loses its relative entries.
    pub fn inherit(server: &Env, passed: &[String], stripped: &[String]) -> Self {
        let mut environment = Self::default();
        for name in always_inherited().chain(passed.iter().map(String::as_str)) {
            if stripped.iter().any(|stripped_name| is_same_name(stripped_name, name)) {
                continue;
            }
            let Some(value) = server.setting(name) else { continue };
            if names_a_secret(name) {
                secret::register(value);
            }
            environment.set(name, value);
        }

        environment.0.entry("PATH".into()).and_modify(|path| *path = search_path(path));
        environment
    }

    /// Sets each variable in `assignments`. A literal value has its placeholders filled in from
    /// `values`. A `$NAME` value is read from `server`, as a key if either name looks like a
    /// secret's. Fails if that variable is not set.
    pub fn assign(
        &mut self,
        assignments: &Assignments,
        server: &Env,
        values: &TemplateValues,
    ) -> Result<(), Failure> {
        for (name, value) in &assignments.0 {
            match referenced_variable(value) {
                None => self.set(name, &values.fill(value)),
                Some(source) if names_a_secret(name) || names_a_secret(source) => {
                    self.set(name, server.key(source)?.expose());
                }
                Some(source) => self
                    .set(name, server.get(source).ok_or_else(|| unset_variable_failure(source))?),
            }
        }
        Ok(())
    }

    /// Sets the variables that the host insists on: the temporary folder, and the marker for a
    /// nested server. Call this last, so that no template or setting can override them.
    pub fn seal(&mut self, temporary_folder: &str) {
        for name in TEMP_FOLDER_VARIABLES {
            self.set(name, temporary_folder);
        }
        if cfg!(windows) {
            // Otherwise cmd.exe looks for a program in the working directory first. That may be a
            // copy of the project, with a `node.cmd` of its author's.
            self.set("NoDefaultCurrentDirectoryInExePath", "1");
        }
        self.set(NESTED, "1");
    }

    /// Sets a variable. On Windows this also replaces one whose name differs only in case.
    pub fn set(&mut self, name: &str, value: &str) {
        self.0.retain(|existing, _| !is_same_name(existing, name));
        self.0.insert(name.to_owned(), value.to_owned());
    }
}

/// Returns true if the two names mean the same variable. On Windows, `Path` and `PATH` do.
fn is_same_name(one: &str, other: &str) -> bool {
    if cfg!(windows) { one.eq_ignore_ascii_case(other) } else { one == other }
}

fn unset_variable_failure(name: &str) -> Failure {
    let message = format!("{name} is not set. Set it in the environment that starts brainstorm.");
    Failure::new(FailureKind::BadRequest, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nested_server_is_known_by_any_name_of_the_temporary_folder() {
        for name in ["TMPDIR", "TMP", "TEMP"] {
            let with = |folder: &str| Env::from_iter([(name.to_owned(), folder.to_owned())]);
            assert!(is_nested(&with("temp/brainstorm-cli-x1/tmp")), "{name}");
            assert!(!is_nested(&with("temp")), "{name}");
        }
    }
}

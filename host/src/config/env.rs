//! A snapshot of the environment variables, taken at start-up. The rest of the program reads
//! variables only through it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::failure::{Failure, FailureKind};
use crate::secret::Key;

/// A set of environment variables, which is cheap to clone. On Windows, names are matched in any
/// case.
#[derive(Clone, Default)]
pub struct Env(Arc<BTreeMap<String, String>>);

impl Env {
    /// Takes a snapshot of this process's variables. Those that are not UTF-8 are left out.
    pub fn of_process() -> Self {
        std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect()
    }

    /// Returns the variable's value exactly as it was set.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(&canonical(name)).map(String::as_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Returns the variable's value, trimmed and without surrounding quotes. Returns None if it is
    /// unset, blank, or a placeholder that an editor left unexpanded.
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.usable(name).ok()
    }

    /// Returns the key in the variable `name`, and registers it for masking. The failure says why
    /// there is none, and how to set it.
    pub fn key(&self, name: &str) -> Result<Key, Failure> {
        self.usable(name).map(Key::new).map_err(|why| {
            let fix = "Set it to the provider's key, in the environment that starts brainstorm.";
            Failure::new(FailureKind::Auth, format!("{name} {why}. {fix}"))
        })
    }

    /// Returns the variable's value, trimmed and without surrounding quotes. The error is a phrase
    /// that says why it counts as unset.
    fn usable(&self, name: &str) -> Result<&str, &'static str> {
        let value = self.get(name).ok_or("is not set")?.trim();
        let unquoted = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
        match unquoted('"').or_else(|| unquoted('\'')).unwrap_or(value) {
            "" => Err("is blank, so it is treated as unset"),
            value if is_placeholder(value) => {
                Err("holds an unexpanded placeholder, so it is treated as unset")
            }
            value => Ok(value),
        }
    }
}

/// Returns the form in which a variable's name is stored: uppercase on Windows, where names ignore
/// case.
fn canonical(name: &str) -> String {
    if cfg!(windows) { name.to_uppercase() } else { name.to_owned() }
}

/// Returns true if `value` looks like a reference that nobody expanded, such as `${KEY}`, `$KEY`,
/// `%KEY%` or `<your key>`.
pub(super) fn is_placeholder(value: &str) -> bool {
    let wrapped = [("${", "}"), ("$(", ")"), ("{{", "}}"), ("{env:", "}"), ("%", "%"), ("<", ">")];
    let is_variable = |name: &str| {
        let name = name.strip_prefix("env:").unwrap_or(name);
        name.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_')
    };
    wrapped.iter().any(|(open, close)| value.starts_with(open) && value.ends_with(close))
        || value.strip_prefix('$').is_some_and(is_variable)
}

impl FromIterator<(String, String)> for Env {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        Self(Arc::new(pairs.into_iter().map(|(name, value)| (canonical(&name), value)).collect()))
    }
}

/// Prints only the names, since the values include keys.
impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

//! The API vendors that are known by name. Each is a row of presets.json, with its adapter, URL,
//! variables and default model.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::clouds::Cloud;
use crate::config::{Auth, Env};

/// The settings of one API vendor, from which its provider starts.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    pub name: String,
    /// The built-in adapter that speaks the vendor's format.
    pub adapter: String,
    /// The adapter for the vendor's second format, which is used if an entry names it.
    pub other_adapter: Option<String>,
    /// The prefixes of its `_API_KEY`, `_BASE_URL` and `_DEFAULT_MODEL` variables, such as
    /// `OPENAI`.
    pub env: Vec<String>,
    pub base_url: Option<String>,
    /// Another name for its `_BASE_URL` variable.
    pub base_url_env: Option<String>,
    /// The cloud whose region and project make up its URL, in place of `base_url`.
    pub cloud: Option<Cloud>,
    /// The vendor's own name for its `_API_KEY` variable.
    pub key_env: Option<String>,
    /// The default model.
    pub model: Option<String>,
    /// The vendor's different models, for a user who has no other key. `model` comes first.
    #[serde(default)]
    pub panel: Vec<String>,
    /// How the key is sent, if not as the adapter's manifest says.
    pub auth: Option<Auth>,
    /// The cloud login that is used, at the preset's own URL only, when its key is not set.
    pub login: Option<Auth>,
    /// The options for its adapter.
    #[serde(default)]
    pub options: Map<String, Value>,
    /// Patterns of the model names that stand for whichever model the vendor picks.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// The types of file that it takes, in place of those in the adapter's manifest.
    pub media_types: Option<Vec<String>>,
    /// True for a server that users run themselves, such as Ollama, which needs no key.
    #[serde(default)]
    pub keyless: bool,
    /// Whether it joins the default panel when it is detected. This is false where the key is often
    /// set for another program's sake.
    pub join: Option<bool>,
    /// The seller's name in the table of models.
    pub price_id: Option<String>,
}

pub static PRESETS: LazyLock<Vec<Preset>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("presets.json")).expect("the presets are valid")
});

/// Returns the preset with this name, in any case.
pub fn find(name: &str) -> Option<&'static Preset> {
    PRESETS.iter().find(|preset| preset.name.eq_ignore_ascii_case(name))
}

/// Returns true if `name` is the preset of a server that users run themselves, such as Ollama. Such
/// a server is asked for its list of models when no model is named.
pub fn is_self_hosted(name: &str) -> bool {
    find(name).is_some_and(|preset| preset.keyless)
}

impl Preset {
    /// Returns true if `adapter` speaks one of this vendor's formats.
    pub fn works_with(&self, adapter: &str) -> bool {
        self.adapter == adapter || self.other_adapter.as_deref() == Some(adapter)
    }

    /// Returns the names `PREFIX_{suffix}`, for each of this preset's prefixes.
    fn variables(&self, suffix: &str) -> impl Iterator<Item = String> {
        self.env.iter().map(move |prefix| format!("{prefix}_{suffix}"))
    }

    /// Returns the names of the variables that may hold the key, with the vendor's own name first.
    fn key_variables(&self) -> impl Iterator<Item = String> {
        self.key_env.iter().cloned().chain(self.variables("API_KEY"))
    }

    /// Returns the value of the first of this preset's `PREFIX_{suffix}` variables that is set.
    pub fn setting<'e>(&self, env: &'e Env, suffix: &str) -> Option<&'e str> {
        self.variables(suffix).find_map(|name| env.setting(&name))
    }

    /// Returns the base URL from the user's variables, or else the preset's own.
    pub fn url<'a>(&'a self, env: &'a Env) -> Option<&'a str> {
        let by_other_name = || env.setting(self.base_url_env.as_ref()?);
        self.setting(env, "BASE_URL").or_else(by_other_name).or(self.base_url.as_deref())
    }

    /// Returns the name of the variable that holds the key.
    ///
    /// If none holds a usable key, this returns the variable to tell the user about: one that is
    /// set but blank or a placeholder, or else the first. A keyless preset then returns None.
    pub fn key_variable(&self, env: &Env) -> Option<String> {
        let usable = self.key_variables().find(|name| env.setting(name).is_some());
        if usable.is_some() || self.keyless {
            return usable;
        }
        let unusable = self.key_variables().find(|name| env.get(name).is_some());
        unusable.or_else(|| self.key_variables().next())
    }

    /// Returns true if the user has set a variable that asks for this provider: a key variable,
    /// even a blank one, or for a self-hosted server or a cloud also its URL or default model.
    pub fn is_wanted(&self, env: &Env) -> bool {
        let points_at_server =
            || ["BASE_URL", "DEFAULT_MODEL"].iter().any(|name| self.setting(env, name).is_some());
        self.key_variables().any(|name| env.get(&name).is_some())
            || ((self.keyless || self.cloud.is_some()) && points_at_server())
    }

    /// Returns the `defaultPanel` setting for this preset when it is only detected from variables.
    /// None leaves the default, which is to join. A preset that would use a cloud login for lack of
    /// a key never joins.
    pub fn joins_when_detected(&self, env: &Env) -> Option<bool> {
        let has_key = self.key_variables().any(|name| env.setting(&name).is_some());
        if self.login.is_some() && !has_key { Some(false) } else { self.join }
    }
}

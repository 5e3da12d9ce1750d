//! Works out which environment variables an editor must pass to the server, such as those with API
//! keys. Only their names are ever written to an editor's settings.

use std::collections::BTreeSet;

use serde_json::Value;

use super::client::EnvPassing;
use crate::config::compare::CompareConfig;
use crate::config::deliberation::DeliberationConfig;
use crate::config::{Config, Env, file};
use crate::process::{USER_CONTEXT_VARIABLES, names_a_secret, referenced_variable};
use crate::providers::{PRESETS, Registry};
use crate::text::same_name;

/// The keys that are forwarded for a user who has set none yet.
const LIKELY_KEYS: [&str; 3] = ["DEEPSEEK_API_KEY", "GEMINI_API_KEY", "OPENAI_API_KEY"];
/// The prefixes of variables that are our settings. Those with a vendor's prefix are settings too.
const SETTING_PREFIXES: [&str; 4] = ["BRAINSTORM", "DELIBERATION", "ASK", "AGY"];
/// The variables that say where the agent CLIs and their logins are.
const CLI_PLACES: [&str; 3] = ["CODEX_HOME", "CODEX_BIN", "CLAUDE_CONFIG_DIR"];

/// Returns the names of the variables with which a program finds the user's files, keyring and
/// network, and the agent CLIs. Unlike settings, they must never be passed on blank.
fn surroundings() -> impl Iterator<Item = &'static str> {
    USER_CONTEXT_VARIABLES.split_whitespace().chain(CLI_PLACES)
}

/// Returns the variables that are set in this process, and that the server or an agent CLI reads
/// without any config naming them. The [`surroundings`] are left out.
///
/// The server's are those with our own or a vendor's prefix, except for secrets other than
/// `_API_KEY`.
fn implicitly_read(registry: &Registry) -> BTreeSet<String> {
    let Config { env, settings, .. } = &**registry.config();
    let vendors = PRESETS.iter().flat_map(|preset| &preset.env).chain(&settings.extra_providers);
    let prefixes: Vec<_> = vendors.map(String::as_str).chain(SETTING_PREFIXES).collect();
    let is_servers = |name: &str| {
        let suffix_after = |prefix: &&str| name.strip_prefix(prefix)?.strip_prefix('_');
        let is_wanted = |suffix: &str| suffix == "API_KEY" || !names_a_secret(suffix);
        prefixes.iter().filter_map(suffix_after).any(is_wanted)
    };
    let for_server = env.iter().map(|(name, _)| name).filter(|name| is_servers(name));

    let providers = registry.all();
    let cli_grants = providers.iter().filter_map(|provider| provider.grant.process.as_ref());
    let for_clis = cli_grants.flat_map(|grant| grant.template.pass_env.iter().map(String::as_str));

    let is_set = |name: &&str| env.setting(name).is_some();
    let mut names: BTreeSet<_> =
        for_server.chain(for_clis).filter(is_set).map(String::from).collect();
    names.retain(|name| !surroundings().any(|other| other == name));
    names
}

/// Returns the variables that a provider or a config file names, whether they are set or not: for a
/// key, a URL, a login, or a CLI's environment.
fn explicitly_named(registry: &Registry) -> BTreeSet<String> {
    let config = registry.config();
    let mut names = BTreeSet::new();
    for provider in registry.all() {
        names.extend(provider.key_variable.clone());
        names.extend(provider.cloud_location_variables(&config.env));
        if let Some(issuer) = provider.issuer() {
            let set = config.env.iter().map(|(name, _)| name);
            names.extend(set.filter(|name| issuer.source.reads(name)).map(String::from));
        }
        if let Some(grant) = &provider.grant.process {
            let values = grant.template.env.0.values().chain(grant.env.0.values());
            names.extend(values.filter_map(|value| referenced_variable(value)).map(String::from));
        }
    }

    for path in config_files(config) {
        // A broken file is skipped here, and reported by the code that needs it.
        if let Ok(Some(settings)) = file::read::<Value>(&path, &mut Vec::new()) {
            collect_named("", &settings, &config.env, &mut names);
        }
    }
    names
}

/// Returns the variables that are set in this process, and that some provider can't do without:
/// those that are named explicitly, and any other keys.
pub fn keys(registry: &Registry) -> BTreeSet<String> {
    let mut names = explicitly_named(registry);
    names.retain(|name| registry.config().env.setting(name).is_some());
    names.extend(implicitly_read(registry).into_iter().filter(|name| names_a_secret(name)));
    names
}

/// Returns the names of the variables that an editor's entry should forward, given how that editor
/// passes them. There are none if it passes all variables, or can't pass any.
pub fn to_forward(registry: &Registry, passing: EnvPassing) -> BTreeSet<String> {
    let config = registry.config();
    let mut names = implicitly_read(registry);
    names.extend(explicitly_named(registry));
    match passing {
        // A listed name that is unset costs nothing, so all vendors' keys are listed, and one that
        // is set later just works.
        EnvPassing::Listed => {
            let keyed = PRESETS.iter().filter(|preset| !preset.keyless);
            let prefixes = keyed.flat_map(|preset| &preset.env);
            names.extend(prefixes.map(|prefix| format!("{prefix}_API_KEY")));
            let set = surroundings().filter(|name| config.env.setting(name).is_some());
            names.extend(set.map(String::from));
        }
        // A reference to an unset key arrives blank, and shows up as a provider that lacks its key.
        // So likely keys are added only for a user who has none. The surroundings are left out, as
        // a blank one would break programs that find it set.
        EnvPassing::Referenced(_) => {
            if config.users_providers().is_none() && !names.iter().any(|name| names_a_secret(name))
            {
                names.extend(LIKELY_KEYS.map(String::from));
            }
        }
        EnvPassing::Inherited | EnvPassing::Never => names.clear(),
    }
    names
}

/// Returns the paths of the user's config files, which need not exist: ours, deliberation-mcp's and
/// compare-mcp's.
fn config_files(config: &Config) -> Vec<std::path::PathBuf> {
    let mut files = vec![config.paths.config_file.clone(), DeliberationConfig::path(config)];
    if let Ok(compare) = CompareConfig::read(config) {
        files.push(compare.path);
    }
    files
}

/// Adds to `names` the variables that are named anywhere in `value`, which is under `key` in a
/// config file. Every config format names a variable either in `apiKeyEnv`, or as a value that is
/// just `$NAME`.
fn collect_named(key: &str, value: &Value, env: &Env, names: &mut BTreeSet<String>) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                collect_named(key, field, env, names);
            }
        }
        Value::Array(items) => {
            for item in items {
                collect_named(key, item, env, names);
            }
        }
        Value::String(text) => {
            let is_bare_name = same_name(key, "apiKeyEnv") && !text.starts_with('$');
            let text = if is_bare_name { &format!("${text}") } else { text };
            // An API key that was pasted in place of its variable's name must not be copied on. So
            // a name counts only if it is set, or is written like `SOME_NAME`.
            let is_name = |name: &&str| {
                env.get(name).is_some()
                    || (name.contains('_') && !name.contains(char::is_lowercase))
            };
            names.extend(referenced_variable(text).filter(is_name).map(String::from));
        }
        _ => {}
    }
}

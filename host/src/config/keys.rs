//! Finds the keys in the older servers' config files, so that they are masked whichever tool is
//! called.

use serde_json::Value;

use super::compare::{self, CompareConfig};
use super::deliberation::DeliberationConfig;
use super::{Config, Env, file};
use crate::text::same_name;

/// Registers for masking every key that compare-mcp's and deliberation-mcp's config files hold or
/// name. The files are read as plain JSON, so that a fault in another setting hides no key.
pub fn register(config: &Config) {
    for path in [CompareConfig::path(config), DeliberationConfig::path(config)] {
        // A broken file is reported by the tools that use it.
        if let Ok(Some(settings)) = file::read(&path, &mut Vec::new()) {
            register_in(&settings, &config.env);
        }
    }
}

/// Registers the key of each `api_key` and `apiKeyEnv` at any depth in `settings`. Creating a `Key`
/// is what registers it, so each is dropped at once.
fn register_in(settings: &Value, env: &Env) {
    for (name, value) in settings.as_object().into_iter().flatten() {
        match value.as_str() {
            Some(written) if same_name(name, "api_key") => drop(compare::key(written, env)),
            Some(variable) if same_name(name, "apiKeyEnv") => {
                drop(env.key(variable.trim().trim_matches(['$', '{', '}'])));
            }
            _ => register_in(value, env),
        }
    }
}

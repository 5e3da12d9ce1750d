//! Backends, which are other vendors' coding plans. Their models are reached by pointing the claude
//! CLI at the vendor's URL. Each is a row of backends.json.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::config::ProviderEntry;
use crate::process::Template;
use crate::providers::api;

/// The name of the CLI preset that every backend runs on.
pub const CLI_PRESET: &str = "claude";

static BACKENDS: LazyLock<Vec<Backend>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("backends.json")).expect("the built-in backends are valid")
});

/// One vendor's coding plan.
#[derive(Deserialize)]
pub struct Backend {
    pub name: String,
    /// The model to use if the entry names none.
    pub model: String,
    base_url: String,
    /// The variable that holds the key, unless the entry names another.
    key_variable: String,
}

/// Returns the backend with this name, in any case.
pub fn find(name: &str) -> Option<&'static Backend> {
    BACKENDS.iter().find(|backend| backend.name.eq_ignore_ascii_case(name))
}

/// Returns the names of all backends, joined by commas for a message.
pub fn names() -> String {
    BACKENDS.iter().map(|backend| backend.name.as_str()).collect::<Vec<_>>().join(", ")
}

impl Backend {
    /// Returns the variable that holds the key: the one that `entry` names, or else this backend's
    /// own. Fails if the entry's value is not the name of a variable.
    pub fn key_variable(&self, entry: &ProviderEntry) -> anyhow::Result<String> {
        api::variable_name(api::named_key_variable(entry).unwrap_or(&self.key_variable))
    }

    /// Changes claude's `template` so that it calls this vendor. claude gets an empty config folder
    /// and none of its usual variables, so it has no Anthropic login to send there or to bill.
    pub fn redirect(&self, template: &mut Template, entry: &ProviderEntry) -> anyhow::Result<()> {
        let variable = self.key_variable(entry)?;
        template.state.clear();
        template.pass_env.retain(|name| name.ends_with("_PATH"));
        template.probes.clear();
        template.login_hint = Some(format!("Check the key in {variable}."));

        let base_url = entry.base_url.as_ref().unwrap_or(&self.base_url);
        let env = &mut template.env.0;
        env.insert("ANTHROPIC_BASE_URL".into(), base_url.clone());
        env.insert("ANTHROPIC_AUTH_TOKEN".into(), format!("${variable}"));
        env.insert("CLAUDE_CONFIG_DIR".into(), "{{scratch}}/claude".into());
        Ok(())
    }
}

//! The built-in agent CLIs, which are known by name. Each is a row of the presets.json in this
//! folder.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::models::Metered;
use crate::process::Template;

/// The name of the generic adapter, which runs whichever command template its provider has.
pub const TEMPLATE_ADAPTER: &str = "template";

pub static PRESETS: LazyLock<Vec<CliPreset>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("presets.json")).expect("the built-in presets are valid")
});

/// How to run one built-in CLI.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CliPreset {
    pub name: String,
    /// A second name by which users know it.
    pub also_named: Option<String>,
    /// The name of this way to a model, such as `codex-cli`.
    pub harness: String,
    /// The version that the tests run. Without one, the flags come from documentation.
    pub verified: Option<String>,
    /// A built-in adapter that declares its own command. Without one, the template adapter runs
    /// `command`.
    pub adapter: Option<String>,
    pub command: Option<Template>,
    /// The options for its adapter.
    pub options: Map<String, Value>,
    /// Patterns of the model names that stand for whichever model the CLI picks.
    pub aliases: Vec<String>,
    /// Files outside its state folders that it has to read.
    pub own_files: Vec<String>,
    /// True if the CLI has no way to turn its tools off.
    pub keeps_tools: bool,
    /// The models that a subscription may not cover.
    pub metered: Metered,
    /// Patterns of the variables that have it use an API account in place of the subscription.
    pub metered_by: Vec<String>,
}

impl CliPreset {
    /// Returns true if `name` is this CLI's name, its second name or its harness, in any case.
    pub fn is_named(&self, name: &str) -> bool {
        let names = [Some(&self.name), Some(&self.harness), self.also_named.as_ref()];
        names.into_iter().flatten().any(|known| known.eq_ignore_ascii_case(name))
    }

    /// Returns a sentence for the user on whether this CLI is tested against the real program.
    pub fn testing_remark(&self) -> String {
        match &self.verified {
            Some(version) => format!("Verified against version {version}."),
            None => "Best-effort: tested only against a stand-in for the real program.".to_owned(),
        }
    }
}

/// Returns the built-in CLI that goes by `name`, which may have `-cli` appended.
pub fn find(name: &str) -> Option<&'static CliPreset> {
    let plain = name.strip_suffix("-cli").unwrap_or(name);
    PRESETS.iter().find(|preset| preset.is_named(name) || preset.is_named(plain))
}

/// Returns the names of all built-in CLIs, joined by commas for a message.
pub fn names() -> String {
    PRESETS.iter().map(|preset| preset.name.as_str()).collect::<Vec<_>>().join(", ")
}

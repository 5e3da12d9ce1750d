//! The settings of a provider as the `add_provider` tool receives them. The approving commands take
//! the same settings as flags, so that both arrive at the same proposal.

use anyhow::{bail, ensure};
use serde::Deserialize;

use super::{PluginFile, Proposal, ThirdPartyAdapter, shell_word};
use crate::config::ProviderEntry;
use crate::limits::{self, KB};
use crate::providers::{Factory, cli, presets};

/// The longest description of a proposal. Nobody would read more before approving, and the rest
/// would scroll out of sight.
const MAX_DESCRIPTION_BYTES: usize = 16 * KB;

// The settings that a caller asks for. Users see the comments on the fields, in `--help` and in the
// tool's schema.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, schemars::JsonSchema, clap::Args)]
#[serde(default, rename_all = "camelCase")]
pub struct ProviderRequest {
    /// Whether it sends requests or runs a command
    #[arg(long, value_parser = ["api", "cli"])]
    #[schemars(description = "Default api", extend("enum" = ["api", "cli"]))]
    pub kind: Option<String>,
    /// The provider's default model
    #[arg(long)]
    #[serde(rename = "defaultModel")]
    #[schemars(description = "A model's id")]
    pub model: Option<String>,
    /// Where its requests go
    #[arg(long, value_name = "URL")]
    #[serde(rename = "baseURL")]
    pub base_url: Option<String>,
    /// The variable that holds its key, or NONE
    #[arg(long, value_name = "VARIABLE")]
    #[serde(rename = "apiKeyEnvVar")]
    #[schemars(description = "Variable's name, never the key")]
    pub key_env: Option<String>,
    /// The program that it runs
    #[arg(long, value_name = "PROGRAM")]
    pub command: Option<String>,
    /// The program's arguments, as a JSON list
    #[arg(long, value_name = "JSON", value_parser = |json: &str| serde_json::from_str::<Arguments>(json))]
    #[schemars(
        with = "Option<Vec<String>>",
        description = "May hold {{model}}, {{system}}, {{prompt}}, {{outfile}}"
    )]
    pub args: Option<Arguments>,
    /// How the program gets the prompt
    #[arg(long, value_parser = ["arg", "stdin"])]
    #[schemars(description = "How it gets the prompt", extend("enum" = ["arg", "stdin"]))]
    pub prompt_via: Option<String>,
    /// The coding plan that the claude CLI is pointed at
    #[arg(long)]
    #[schemars(description = "moonshot, minimax or glm")]
    pub backend: Option<String>,
    #[arg(skip)]
    #[schemars(description = "Such as anthropic or custom")]
    pub adapter: Option<String>,
    #[arg(skip)]
    #[schemars(description = "Path of a .wasm adapter")]
    pub plugin: Option<String>,
}

/// One flag's value. Clap would take a plain `Vec` for a repeated flag.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Arguments(Vec<String>);

impl ProviderRequest {
    /// Sets the key variable to `NONE` if the caller gave a base URL but named no variable, so that
    /// no key goes to that URL unasked.
    pub fn default_to_no_key(&mut self) {
        if given(&self.base_url).is_some() && given(&self.key_env).is_none() {
            self.key_env = Some("NONE".into());
        }
    }

    /// Returns the proposal for these settings, for a caller who is trusted. Fails if it is
    /// invalid, or if the user could not read it whole.
    pub fn propose(&self, factory: &Factory, name: &str) -> anyhow::Result<Proposal> {
        reviewable(factory.propose(name, &self.entry(factory), &factory.config.paths.cwd)?)
    }

    /// Returns the proposal for these settings, for a caller who is not trusted. Compiling takes
    /// time and memory, so a large plugin is refused unless the user has approved or installed
    /// those bytes.
    pub fn propose_untrusted(&self, factory: &Factory, name: &str) -> anyhow::Result<Proposal> {
        let is_known = |sha256: &String| {
            let approvals = factory.approvals().all();
            approvals.iter().any(|approval| approval.files.values().any(|pinned| pinned == sha256))
                || factory.plugins().all().flatten().any(|installed| installed.sha256 == *sha256)
        };
        let may_compile = |file: &PluginFile| {
            ensure!(
                file.bytes.len() <= limits::UNAPPROVED_PLUGIN_BYTES || is_known(&file.sha256),
                "the plugin has {}, and the limit for one that the user has not approved is {}. \
                 To approve it, they run `brainstorm plugin add {} --sha256 {} --name {}` in a \
                 terminal. Don't run that for them.",
                limits::size(file.bytes.len()),
                limits::size(limits::UNAPPROVED_PLUGIN_BYTES),
                shell_word(&file.path.to_string_lossy()),
                file.sha256,
                shell_word(name)
            );
            Ok(())
        };

        let folder = &factory.config.paths.cwd;
        reviewable(factory.propose_if(name, &self.entry(factory), folder, may_compile)?)
    }

    /// Returns the proposal for these settings with a `plugin` that has been compiled already.
    pub fn propose_with(
        &self,
        factory: &Factory,
        name: &str,
        plugin: ThirdPartyAdapter,
    ) -> anyhow::Result<Proposal> {
        reviewable(Proposal::new(factory, name, &self.entry(factory), Some(plugin))?)
    }

    /// Converts these settings to a config entry. Blank values count as not given, and a relative
    /// `command` starts at the working directory. An `adapter` that names only a built-in CLI makes
    /// it a CLI entry.
    pub fn entry(&self, factory: &Factory) -> ProviderEntry {
        let absolute =
            |program: String| factory.resolve_program(&program, &factory.config.paths.cwd);
        let adapter = given(&self.adapter);
        let names_a_cli = adapter.as_deref().is_some_and(|name| {
            presets::find(name).is_none() && cli::unregistered(factory, name).is_some()
        });

        ProviderEntry {
            kind: given(&self.kind).or(names_a_cli.then(|| "cli".into())),
            model: given(&self.model),
            adapter,
            plugin: given(&self.plugin),
            base_url: given(&self.base_url),
            api_key_env: given(&self.key_env),
            backend: given(&self.backend),
            command: given(&self.command).map(absolute),
            args: self.args.clone().map(|args| args.0),
            prompt_via: given(&self.prompt_via),
            ..ProviderEntry::default()
        }
    }
}

/// Returns the trimmed value, or None if it is absent or blank.
fn given(value: &Option<String>) -> Option<String> {
    crate::text::given(value).map(|text| text.trim().to_owned())
}

/// Returns `proposal` unchanged if the user can read all of it. Fails if a setting holds a control
/// character, or if its description or its approving command is too long.
pub fn reviewable(proposal: Proposal) -> anyhow::Result<Proposal> {
    if let Some(setting) = proposal.setting_with_hidden_characters() {
        bail!("its `{setting}` holds a control character. Remove it");
    }
    ensure!(
        proposal.describe().len().max(proposal.approval_command().len()) <= MAX_DESCRIPTION_BYTES,
        "what it asks for takes over {} to state, which is the limit. List it in your config file instead",
        limits::size(MAX_DESCRIPTION_BYTES)
    );
    Ok(proposal)
}

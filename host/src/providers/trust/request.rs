//! A provider as `add_provider` asks for it. The approving commands take the same settings as
//! flags, so that both arrive at the same proposal.

use anyhow::{bail, ensure};
use serde::Deserialize;

use super::{PluginFile, Proposal, ThirdParty, shell_word};
use crate::config::ProviderEntry;
use crate::limits::{self, KB};
use crate::providers::{Factory, cli, presets};

/// More than anyone would read before approving, and the rest would scroll out of sight.
const DESCRIPTION_BYTES: usize = 16 * KB;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, schemars::JsonSchema, clap::Args)]
#[serde(default, rename_all = "camelCase")]
pub struct Request {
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

impl Request {
    /// A caller who gives a base URL gets no key that they didn't name.
    pub fn default_to_no_key(&mut self) {
        if given(&self.base_url).is_some() && given(&self.key_env).is_none() {
            self.key_env = Some("NONE".into());
        }
    }

    pub fn propose(&self, factory: &Factory, name: &str) -> anyhow::Result<Proposal> {
        reviewable(factory.propose(name, &self.entry(factory), &factory.config.paths.cwd)?)
    }

    /// For a caller who is not trusted. Compiling takes time and memory, so a large plugin is
    /// compiled only once the user has approved or installed those bytes.
    pub fn propose_untrusted(&self, factory: &Factory, name: &str) -> anyhow::Result<Proposal> {
        let is_known = |sha256: &String| {
            let approvals = factory.approvals().all();
            approvals.iter().any(|it| it.files.values().any(|pinned| pinned == sha256))
                || factory.plugins().all().flatten().any(|it| it.sha256 == *sha256)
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

    /// For a plugin that has been read already.
    pub fn propose_with(
        &self,
        factory: &Factory,
        name: &str,
        plugin: ThirdParty,
    ) -> anyhow::Result<Proposal> {
        reviewable(Proposal::new(factory, name, &self.entry(factory), Some(plugin))?)
    }

    pub fn entry(&self, factory: &Factory) -> ProviderEntry {
        let absolute = |program: String| factory.anchored(&program, &factory.config.paths.cwd);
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

fn given(value: &Option<String>) -> Option<String> {
    crate::text::given(value).map(|it| it.trim().to_owned())
}

/// Refuses a proposal that the user could not read whole.
pub fn reviewable(proposal: Proposal) -> anyhow::Result<Proposal> {
    if let Some(setting) = proposal.unspellable() {
        bail!("its `{setting}` holds a control character. Remove it");
    }
    ensure!(
        proposal.describe().len().max(proposal.approval_command().len()) <= DESCRIPTION_BYTES,
        "what it asks for takes over {} to state, which is the limit. List it in your config file instead",
        limits::size(DESCRIPTION_BYTES)
    );
    Ok(proposal)
}

//! The approval of config files. A project's file came with the repository, so it waits for the
//! user's approval. The user's own file needs none, but each plugin in it is pinned to its hash
//! when it is first used.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use serde_json::json;

use super::{Approval, PluginFile, Proposal, ThirdPartyAdapter, shell_word, visible};
use crate::config::ConfigFile;
use crate::process::Assignments;
use crate::providers::Factory;

/// What approving a config file would grant, for `brainstorm approve` to show.
pub struct ConfigReview {
    pub proposals: Vec<Proposal>,
    /// The records to store if the user agrees.
    approvals: Vec<Approval>,
}

impl ConfigReview {
    /// Works out what approving `file` would grant. It compiles the file's plugins, to read their
    /// manifests.
    ///
    /// For a project's file that is every provider, under one approval that pins the file and its
    /// plugins. For the user's own file it is only the providers with a `plugin` path, each pinned
    /// by itself.
    pub fn new(factory: &Factory, file: &ConfigFile, is_users_own: bool) -> anyhow::Result<Self> {
        let folder = file.path.parent().unwrap_or(Path::new(""));
        let mut proposals = Vec::new();
        for (name, entry) in &file.providers {
            if is_users_own {
                if entry.plugin.is_none() {
                    continue;
                }
                Assignments(entry.env.clone()).register_secrets();
            }
            let proposal = factory.propose(name, entry, folder).map_err(|error| {
                anyhow!(visible(&format!("{}: provider `{name}`: {error:#}", file.path.display())))
            })?;
            proposals.push(proposal);
        }

        let plugins = proposals.iter().filter_map(Proposal::plugin);
        let approvals = if is_users_own {
            plugins.map(|plugin| users_plugin_pin(&plugin.path, &plugin.sha256)).collect()
        } else {
            let mut files: BTreeMap<_, _> =
                plugins.map(|plugin| (plugin.path.clone(), plugin.sha256.clone())).collect();
            files.insert(file.path.clone(), file.sha256.clone());
            let what = visible(&format!("config file {}", file.path.display()));
            vec![Approval { id: project_id(&file.path), what, files }]
        };
        Ok(Self { proposals, approvals })
    }

    /// Stores the approvals. Call this once the user has agreed.
    pub fn approve(&self, factory: &Factory) -> anyhow::Result<()> {
        self.approvals.iter().try_for_each(|approval| factory.approvals().record(approval))
    }
}

/// Returns the id of the approval of the project file at `path`. It depends on the path, since the
/// same text in another folder would name other files.
fn project_id(path: &Path) -> String {
    Approval::id_of(&json!(["project", path.to_string_lossy()]))
}

/// Returns the approval that pins a plugin in the user's own config to this hash. Its id depends
/// only on the path, so a later build's pin replaces it.
fn users_plugin_pin(path: &Path, sha256: &str) -> Approval {
    Approval {
        id: Approval::id_of(&json!(["configured", path.to_string_lossy()])),
        what: visible(&format!("plugin {}, named in your config", path.display())),
        files: [(path.to_owned(), sha256.to_owned())].into(),
    }
}

impl Factory {
    /// Returns the latest approval of a project file at this path, even if the file has changed
    /// since. Returns None if there is none, or it can't be read.
    pub(in crate::providers) fn project_approval(&self, file: &ConfigFile) -> Option<Approval> {
        self.approvals().get(&project_id(&file.path)).ok().flatten()
    }

    /// Returns the sentence that tells the user how to approve the config file at `config`.
    pub(in crate::providers) fn how_to_approve(config: &Path) -> String {
        let command = format!("brainstorm approve {}", shell_word(&config.to_string_lossy()));
        format!("To review and approve, run `{command}` and restart the server.")
    }

    /// Loads a plugin that the user's own config names by path. Naming it there approves the file
    /// as it is when first used, so the first call pins its hash. Later calls fail if the file has
    /// changed.
    pub(in crate::providers) fn load_users_plugin(
        &self,
        path: &Path,
    ) -> anyhow::Result<ThirdPartyAdapter> {
        let file = PluginFile::read(path)?;
        let pin = users_plugin_pin(&file.path, &file.sha256);
        if let Some(earlier) = self.approvals().get(&pin.id)? {
            return self.load_pinned_plugin(&file, &earlier, &self.config.paths.config_file);
        }

        let adapter = file.load(&self.adapters.runtime)?;
        self.approvals().record(&pin).context("The plugin's SHA-256 can't be pinned")?;
        Ok(adapter)
    }

    /// Compiles `file` if `approval` pins its hash. Otherwise it fails, with advice to approve the
    /// config file at `config` again.
    pub(in crate::providers) fn load_pinned_plugin(
        &self,
        file: &PluginFile,
        approval: &Approval,
        config: &Path,
    ) -> anyhow::Result<ThirdPartyAdapter> {
        ensure!(
            approval.pins(&file.path, &file.sha256),
            "The plugin {} has changed since it was approved. {}",
            file.path.display(),
            Self::how_to_approve(config)
        );
        file.load(&self.adapters.runtime)
    }
}

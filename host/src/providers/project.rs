//! Loads the providers and settings of the project's config file into the registry. That file came
//! with the repository, so most of it takes effect only once the user has approved it.

use std::path::Path;

use super::factory::check_name;
use super::slot::{ProviderOrigin, Slot};
use super::trust::{Approval, PluginFile, visible};
use super::{Factory, Provider, Registry};
use crate::config::{AddProvider, ConfigFile, ProviderEntry};
use crate::limits::PARTICIPANTS;
use crate::text::shorten;

/// The most entries that one warning names.
const MAX_NAMES_SHOWN: usize = 8;

impl Registry {
    /// Loads the project's config file: all of it if the user has approved this exact content, and
    /// otherwise only its harmless parts. Problems become warnings.
    pub(super) fn load_project(&mut self, file: &ConfigFile) {
        let approval = match self.factory.project_approval(file) {
            Some(approval) if approval.pins(&file.path, &file.sha256) => approval,
            outdated => return self.load_unapproved(file, outdated.is_some()),
        };

        self.choices.merge_project(&file.choices);
        for (name, entry) in &file.providers {
            if let Err(error) = self.load_approved(name, entry, file, &approval) {
                let path = file.path.display();
                self.warnings.push(format!("{path}: `{name}` is left out: {error:#}."));
            }
        }
    }

    /// Registers one entry of an approved project file. It takes the place of a detected provider
    /// of the same name, but fails rather than replace one that the user set up. An entry with a
    /// `plugin` is built on first use.
    fn load_approved(
        &self,
        name: &str,
        entry: &ProviderEntry,
        file: &ConfigFile,
        approval: &Approval,
    ) -> anyhow::Result<()> {
        check_name(name)?;
        anyhow::ensure!(
            self.origin(name).is_none_or(|origin| origin == ProviderOrigin::Detected),
            "your own provider of that name takes precedence"
        );

        let build = {
            let name = name.to_owned();
            let entry = with_paths_from(entry, &file.path.with_file_name(""));
            let config_path = file.path.clone();
            let approval = approval.clone();
            move |factory: &Factory| {
                let load = |path: &Path| {
                    factory.load_pinned_plugin(&PluginFile::read(path)?, &approval, &config_path)
                };
                let folder = config_path.parent().unwrap_or(Path::new(""));
                let (entry, plugin) = factory.find_plugin(&entry, folder, load)?;
                let provider = factory.assemble(&name, &entry, plugin.as_ref())?;
                Ok(with_project_remark(provider, "approved"))
            }
        };
        let slot = match entry.plugin {
            Some(_) => Slot::deferred(ProviderOrigin::Project, name, entry, build),
            None => Slot::ready(ProviderOrigin::Project, build(&self.factory)?),
        };
        self.replace(slot);
        Ok(())
    }

    /// Loads the harmless parts of a project file that is not approved, and warns about the rest.
    /// `has_changed` says that an earlier version of the file was approved.
    ///
    /// Only the settings that restrict apply. Only the providers that grant nothing new are
    /// registered, and they answer only when named. A caller who names another is told how to
    /// approve it.
    fn load_unapproved(&mut self, file: &ConfigFile, has_changed: bool) {
        let unused_settings = self.choices.add_restrictions(&file.choices);

        let mut on_request = Vec::new();
        let mut waiting = Vec::new();
        for (index, (name, entry)) in file.providers.iter().enumerate() {
            if index < PARTICIPANTS
                && let Some(provider) = self.harmless_provider(name, entry)
                && self.insert(Slot::ready(ProviderOrigin::UnapprovedProject, provider)).is_ok()
            {
                on_request.push(name.as_str());
            } else {
                waiting.push(name.as_str());
            }
        }

        let path = file.path.display();
        let state =
            if has_changed { "has changed since it was approved" } else { "is not approved" };
        let fix = Factory::how_to_approve(&file.path);
        let effects = [
            labelled_list("these settings are not used", &unused_settings),
            labelled_list("these entries are not used", &waiting),
            labelled_list("these entries answer only when named", &on_request),
        ];
        let effects = Vec::from_iter(effects.into_iter().flatten()).join("; ");
        if !effects.is_empty() {
            let warning = format!("{path} {state}, so {effects}. {fix}");
            self.ignored_in_project = Some(visible(&warning));
            self.warnings.insert(0, warning);
        }

        let mut placeholders = Vec::new();
        for name in waiting.into_iter().take(PARTICIPANTS) {
            // A name that means something without the file keeps that meaning.
            if check_name(name).is_ok() && !self.is_reserved(name) {
                let why = format!("{name} comes from {path}, which {state}. {fix}");
                placeholders.push(self.factory.unusable(name, &why).into());
            }
        }
        self.waiting = placeholders;
    }

    /// Returns the provider for an unapproved entry, if `add_provider` would accept it without
    /// asking the user. For that it must use no plugin, have a name that is free and that the
    /// user's panels don't ask, and grant nothing new.
    fn harmless_provider(&self, name: &str, entry: &ProviderEntry) -> Option<Provider> {
        let factory = &self.factory;
        if factory.config.settings.add_provider == AddProvider::Deny
            || entry.plugin.is_some()
            || !matches!(factory.installed_adapter(entry), Ok(None))
            || self.check_name_is_free(name).is_err()
            || self.choices.names_provider(name)
        {
            return None;
        }

        let proposal = factory.propose(name, entry, Path::new("")).ok()?;
        if !proposal.grants_nothing_new() {
            return None;
        }
        let provider = Provider { joins_unasked: false, ..proposal.build(factory).ok()? };
        Some(with_project_remark(provider, "not approved"))
    }
}

/// Returns a copy of `entry` whose relative `cwd`, `writable` and `readable` paths start at
/// `folder`. What was approved must name the same folders from every subfolder of the project.
fn with_paths_from(entry: &ProviderEntry, folder: &Path) -> ProviderEntry {
    let mut entry = entry.clone();
    let granted = entry.writable.iter_mut().chain(&mut entry.readable);
    for path in entry.cwd.iter_mut().chain(granted) {
        if !path.starts_with(['$', '~']) {
            *path = folder.join(&path).to_string_lossy().into_owned();
        }
    }
    entry
}

/// Formats `label` and the first few `names` for a warning, with a count of the rest. Returns None
/// if there are no names.
fn labelled_list(label: &str, names: &[impl AsRef<str>]) -> Option<String> {
    if names.is_empty() {
        return None;
    }
    let quoted = |name: &str| format!("`{}`", shorten(name, 64));
    let mut shown: Vec<_> =
        names.iter().take(MAX_NAMES_SHOWN).map(|name| quoted(name.as_ref())).collect();
    if names.len() > MAX_NAMES_SHOWN {
        shown.push(format!("{} more", names.len() - MAX_NAMES_SHOWN));
    }
    Some(format!("{label}: {}", shown.join(", ")))
}

/// Returns `provider` with a remark that it comes from the project's file, and whether that file is
/// approved.
fn with_project_remark(mut provider: Provider, approval_state: &str) -> Provider {
    provider.remarks.push(format!("From the project's config file ({approval_state})"));
    provider
}

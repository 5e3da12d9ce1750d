//! The providers of the project's config file.

use std::path::Path;

use super::factory::check_name;
use super::slot::{Origin, Slot};
use super::trust::{Approval, PluginFile, visible};
use super::{Factory, Provider, Registry};
use crate::config::{AddProvider, ProviderEntry, ProviderFile};
use crate::limits::PARTICIPANTS;
use crate::text::shorten;

/// The most entries that one warning names.
const NAMED: usize = 8;

impl Registry {
    pub(super) fn load_project(&mut self, file: &ProviderFile) {
        match self.factory.project_approval(file) {
            Some(approval) if approval.pins(&file.path, &file.sha256) => {
                self.choices.add_projects(&file.choices);
                for (name, entry) in &file.providers {
                    if let Err(error) = self.load_approved(name, entry, file, &approval) {
                        let path = file.path.display();
                        self.warnings.push(format!("{path}: `{name}` is left out: {error:#}."));
                    }
                }
            }
            earlier => self.load_unapproved(file, earlier.is_some()),
        }
    }

    /// An approved entry takes the place of a detected provider, but never of one that the user set up.
    fn load_approved(
        &self,
        name: &str,
        entry: &ProviderEntry,
        file: &ProviderFile,
        approval: &Approval,
    ) -> anyhow::Result<()> {
        check_name(name)?;
        anyhow::ensure!(
            self.origin(name).is_none_or(|origin| origin == Origin::Detected),
            "you have a provider of that name, which stays"
        );
        let (owned_name, mut owned_entry) = (name.to_owned(), entry.clone());
        // What was approved must name the same folders from every subfolder of the project.
        let granted = owned_entry.writable.iter_mut().chain(&mut owned_entry.readable);
        for path in owned_entry.cwd.iter_mut().chain(granted) {
            if !path.starts_with(['$', '~']) {
                *path = file.path.with_file_name("").join(&path).to_string_lossy().into_owned();
            }
        }
        let (config, approval) = (file.path.clone(), approval.clone());
        let build = move |factory: &Factory| {
            let load =
                |path: &Path| factory.pinned_plugin(&PluginFile::read(path)?, &approval, &config);
            let folder = config.parent().unwrap_or(Path::new(""));
            let (entry, plugin) = factory.find_plugin(&owned_entry, folder, load)?;
            Ok(from_project(factory.assemble(&owned_name, &entry, plugin.as_ref())?, "approved"))
        };
        self.replace(match entry.plugin {
            Some(_) => Slot::deferred(Origin::Project, name, entry, build),
            None => Slot::ready(Origin::Project, build(&self.factory)?),
        });
        Ok(())
    }

    /// Only the file's restrictions apply, and none of its providers joins a panel unless it is named.
    fn load_unapproved(&mut self, file: &ProviderFile, has_changed: bool) {
        let unused_settings = self.choices.add_restrictions(&file.choices);
        let mut on_request = Vec::new();
        let mut waiting = Vec::new();
        for (index, (name, entry)) in file.providers.iter().enumerate() {
            let harmless = (index < PARTICIPANTS).then(|| self.harmless(name, entry)).flatten();
            let slot = harmless.map(|provider| Slot::ready(Origin::UnapprovedProject, provider));
            if slot.is_some_and(|slot| self.insert(slot).is_ok()) {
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
            listed("these settings are not used", &unused_settings),
            listed("these entries are not used", &waiting),
            listed("these entries answer only when named", &on_request),
        ];
        let effects = Vec::from_iter(effects.into_iter().flatten()).join("; ");
        if !effects.is_empty() {
            let warning = format!("{path} {state}, so {effects}. {fix}");
            self.ignored_in_project = Some(visible(&warning));
            self.warnings.insert(0, warning);
        }
        // A name that means something without the file keeps that meaning.
        let own: Vec<_> = (waiting.into_iter().take(PARTICIPANTS))
            .filter(|name| check_name(name).is_ok() && !self.is_reserved(name))
            .collect();
        self.waiting = own
            .into_iter()
            .map(|name| {
                let why = format!("{name} comes from {path}, which {state}. {fix}");
                self.factory.unusable(name, &why).into()
            })
            .collect();
    }

    /// The entry's provider, if `add_provider` would take it at once.
    fn harmless(&self, name: &str, entry: &ProviderEntry) -> Option<Provider> {
        let factory = &self.factory;
        if factory.config.settings.add_provider == AddProvider::Deny
            || entry.plugin.is_some()
            || !matches!(factory.installed_adapter(entry), Ok(None))
            || self.check_free(name).is_err()
            || self.choices.asks(name)
        {
            return None;
        }
        let proposal = factory.propose(name, entry, Path::new("")).ok();
        let proposal = proposal.filter(|it| it.grants_nothing_new())?;
        let provider = Provider { joins_unasked: false, ..proposal.build(factory).ok()? };
        Some(from_project(provider, "not approved"))
    }
}

/// `what` with the first few of `names`. None if there are none.
fn listed(what: &str, names: &[impl AsRef<str>]) -> Option<String> {
    let quoted = |name: &str| format!("`{}`", shorten(name, 64));
    let mut shown: Vec<_> = names.iter().take(NAMED).map(|name| quoted(name.as_ref())).collect();
    if names.len() > NAMED {
        shown.push(format!("{} more", names.len() - NAMED));
    }
    (!shown.is_empty()).then(|| format!("{what}: {}", shown.join(", ")))
}

fn from_project(mut provider: Provider, standing: &str) -> Provider {
    provider.remarks.push(format!("From the project's config file ({standing})"));
    provider
}

//! A slot is a provider's place in the registry. A provider whose plugin must be compiled to learn
//! its manifest is built on first use, so that start-up compiles nothing.

use std::sync::{Arc, OnceLock};

use super::{Factory, Provider};
use crate::config::ProviderEntry;

type Build = Box<dyn Fn(&Factory) -> anyhow::Result<Provider> + Send + Sync>;

/// Where a registered provider came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProviderOrigin {
    /// From a variable or from PATH.
    Detected,
    /// From the user's own config file.
    UserConfig,
    /// From a plugin that the user installed.
    Installed,
    /// From a project's config file that is approved.
    Project,
    /// From a project's config file that is not approved. It answers only a call that names it.
    UnapprovedProject,
    /// Added by the `add_provider` tool while the server runs.
    Added,
}

/// A registered provider, which may not have been built yet.
pub struct Slot {
    pub name: String,
    pub origin: ProviderOrigin,
    /// False if the provider is known to join a panel only when named. The default panel then
    /// needn't compile it to find that out.
    pub may_join: bool,
    provider: OnceLock<Arc<Provider>>,
    /// Builds the provider on first use. None if it was ready from the start.
    build: Option<Build>,
}

impl Slot {
    /// Returns a slot for a provider that is built already.
    pub fn ready(origin: ProviderOrigin, provider: Provider) -> Self {
        Self {
            name: provider.name.clone(),
            origin,
            may_join: provider.joins_unasked,
            provider: Arc::new(provider).into(),
            build: None,
        }
    }

    /// Returns a slot whose provider `build` makes when it is first needed.
    pub fn deferred(
        origin: ProviderOrigin,
        name: &str,
        entry: &ProviderEntry,
        build: impl Fn(&Factory) -> anyhow::Result<Provider> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.to_owned(),
            origin,
            may_join: entry.default_panel != Some(false),
            provider: OnceLock::new(),
            build: Some(Box::new(build)),
        }
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    /// Returns the provider if it has been built, and never builds it.
    pub fn if_built(&self) -> Option<Arc<Provider>> {
        self.provider.get().cloned()
    }

    /// Returns the provider, and builds it on the first call. If that fails, the result is a
    /// placeholder whose `problem` says why. Waiting for the compile blocks only the calling task.
    pub fn provider(&self, factory: &Factory) -> Arc<Provider> {
        let build = || {
            let build = self.build.as_ref().expect("a slot has a provider or a way to build one");
            let unusable = |error| factory.unusable(&self.name, &format!("{error:#}"));
            Arc::new(build(factory).unwrap_or_else(unusable))
        };
        if let Some(provider) = self.if_built() {
            return provider;
        }
        tokio::task::block_in_place(|| self.provider.get_or_init(build).clone())
    }
}

//! A provider's place in the registry. One whose plugin must be compiled to learn its manifest is
//! built on first use, so that start-up compiles nothing.

use std::sync::{Arc, OnceLock};

use super::{Factory, Provider};
use crate::config::ProviderEntry;

type Build = Box<dyn Fn(&Factory) -> anyhow::Result<Provider> + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// From a variable or from PATH.
    Detected,
    UserConfig,
    Installed,
    Project,
    /// From a project's config file that is not approved. It answers only a call that names it.
    UnapprovedProject,
    /// By `add_provider`.
    Added,
}

pub struct Slot {
    pub name: String,
    pub origin: Origin,
    /// False if it is known to join only when named, which spares the default panel its compile.
    pub may_join: bool,
    provider: OnceLock<Arc<Provider>>,
    build: Option<Build>,
}

impl Slot {
    pub fn ready(origin: Origin, provider: Provider) -> Self {
        Self {
            name: provider.name.clone(),
            origin,
            may_join: provider.joins_unasked,
            provider: Arc::new(provider).into(),
            build: None,
        }
    }

    pub fn deferred(
        origin: Origin,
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

    pub fn if_built(&self) -> Option<Arc<Provider>> {
        self.provider.get().cloned()
    }

    /// A wait for the compile holds up the calling task alone.
    pub fn provider(&self, factory: &Factory) -> Arc<Provider> {
        let build = || {
            let build = self.build.as_ref().expect("a slot has a provider or a way to build one");
            let unusable = |error| factory.unusable(&self.name, &format!("{error:#}"));
            Arc::new(build(factory).unwrap_or_else(unusable))
        };
        self.if_built().unwrap_or_else(|| {
            tokio::task::block_in_place(|| self.provider.get_or_init(build).clone())
        })
    }
}

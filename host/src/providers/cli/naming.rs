//! Whether the user has named a CLI themselves.
//!
//! Where no sandbox limits its reads, a CLI with tools could quote any of the user's files. So
//! being on PATH, or being asked for by an MCP caller, is not enough for it to run with tools.

use std::sync::Arc;

use brainstorm_core::name::Name;

use super::presets;
use crate::plugin;
use crate::providers::{Provider, Registry};

/// Sets whether the user has named this CLI. Any other kind of provider is returned unchanged.
pub fn with_naming(mut provider: Provider, is_named: bool) -> Provider {
    let Some(grant) = provider.grant.process.as_ref().filter(|it| it.is_named != is_named) else {
        return provider;
    };
    let mut grant = grant.clone();
    grant.is_named = is_named;
    provider.problem = grant.problem();
    provider.grant = Arc::new(plugin::Grant { http: None, process: Some(grant) });
    provider
}

impl Registry {
    /// The provider as this caller gets it: named, if the config's panels or the token name it.
    pub fn with_users_naming(&self, provider: Arc<Provider>) -> Arc<Provider> {
        let is_unnamed = provider.grant.process.as_ref().is_some_and(|grant| !grant.is_named);
        if is_unnamed && (self.config_names(&provider) || self.token_names(&provider)) {
            return Arc::new(with_naming(Provider::clone(&provider), true));
        }
        provider
    }

    /// The provider for a name that the caller wrote. In a terminal, the caller is the user.
    pub(in crate::providers) fn with_callers_naming(
        &self,
        provider: Arc<Provider>,
    ) -> Arc<Provider> {
        if self.is_for_terminal && provider.is_cli() {
            return Arc::new(with_naming(Provider::clone(&provider), true));
        }
        self.with_users_naming(provider)
    }

    fn config_names(&self, provider: &Provider) -> bool {
        let preset_of = |name: Name| presets::find(name.harness.unwrap_or(name.provider));
        self.choices.names().filter_map(preset_of).any(|preset| preset.harness == provider.harness)
    }

    /// A wildcard lets a token ask the CLI, but does not name it.
    fn token_names(&self, provider: &Provider) -> bool {
        let mut providers = self.allowed.iter().filter_map(|allowed| allowed.split(':').next());
        providers.any(|name| name.eq_ignore_ascii_case(&provider.name))
    }
}

//! Decides whether the user has named a CLI themselves: in their config, in a token, or on the
//! command line.
//!
//! Where no sandbox limits its reads, a CLI with tools could quote any of the user's files. So
//! being on PATH, or being asked for by an MCP caller, is not enough for it to run with tools.

use std::sync::Arc;

use brainstorm_core::name::Name;

use super::presets;
use crate::plugin;
use crate::providers::{Provider, Registry};

/// Returns `provider` with its grant marked as named by the user or not, and its `problem` worked
/// out again. A provider that is not a CLI is returned unchanged.
pub fn with_naming(mut provider: Provider, is_named: bool) -> Provider {
    let Some(grant) = &provider.grant.process else { return provider };
    if grant.is_named == is_named {
        return provider;
    }

    let mut grant = grant.clone();
    grant.is_named = is_named;
    provider.problem = grant.problem();
    provider.grant = Arc::new(plugin::AdapterGrant { http: None, process: Some(grant) });
    provider
}

impl Registry {
    /// Returns `provider`, marked as named by the user if it is a CLI that the config's panels or
    /// defaults, or the caller's token, name.
    pub fn with_users_naming(&self, provider: Arc<Provider>) -> Arc<Provider> {
        let is_unnamed = provider.grant.process.as_ref().is_some_and(|grant| !grant.is_named);
        if is_unnamed && (self.is_named_in_config(&provider) || self.is_named_in_token(&provider)) {
            return Arc::new(with_naming(Provider::clone(&provider), true));
        }
        provider
    }

    /// Returns `provider` for a call that asks for it by name. In a terminal the caller is the
    /// user, so a CLI then counts as named by the user. For other callers it counts only if the
    /// config or their token names it.
    pub(in crate::providers) fn with_callers_naming(
        &self,
        provider: Arc<Provider>,
    ) -> Arc<Provider> {
        if self.is_for_terminal && provider.is_cli() {
            return Arc::new(with_naming(Provider::clone(&provider), true));
        }
        self.with_users_naming(provider)
    }

    /// Returns true if a panel or a default in the config names the built-in CLI that `provider`
    /// runs.
    fn is_named_in_config(&self, provider: &Provider) -> bool {
        let preset_of = |name: Name| presets::find(name.harness.unwrap_or(name.provider));
        self.choices.names().filter_map(preset_of).any(|preset| preset.harness == provider.harness)
    }

    /// Returns true if the caller's token lists `provider` by its exact name. A wildcard lets a
    /// token ask the CLI, but does not name it.
    fn is_named_in_token(&self, provider: &Provider) -> bool {
        let mut providers = self.allowed.iter().filter_map(|allowed| allowed.split(':').next());
        providers.any(|name| name.eq_ignore_ascii_case(&provider.name))
    }
}

//! Decides which settings pass from an installed plugin to the file that replaces it.

use anyhow::Context;
use serde_json::Value;

use super::proposal::{NO_KEY, settings};
use super::{InstalledPlugin, ThirdPartyAdapter};
use crate::config::{Auth, ProviderEntry};
use crate::http;

/// Says whether a URL, key variable and login that came from the old manifest follow the new one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EndpointPolicy {
    /// The user named this file, as they would for a first install.
    MayMove,
    /// The user has not seen this file, and may not be there to read what it asks for.
    Stays,
}

impl InstalledPlugin {
    /// Returns the settings for `adapter`, the new build that replaces this plugin. They are the
    /// installed settings that still make sense for it, overridden by those that the user has now
    /// `given`.
    pub fn carry_over(
        &self,
        given: &ProviderEntry,
        adapter: &ThirdPartyAdapter,
        endpoint: EndpointPolicy,
    ) -> anyhow::Result<ProviderEntry> {
        let mut kept = self.entry.clone();
        let manifest = &adapter.plugin.manifest;

        let runs_command = self.will_run_command(given, adapter);
        kept.kind = runs_command.then(|| "cli".into());
        // Arguments belong to their program.
        if !runs_command || (given.command.is_some() && given.command != kept.command) {
            kept.command = None;
            kept.args = None;
            kept.prompt_via = None;
            kept.backend = None;
        }

        let follows_manifest = endpoint == EndpointPolicy::MayMove
            && self.endpoint_from_manifest
            && manifest.defaults.base_url.is_some();
        let parse =
            |url: &Option<String>| http::parse_base_url(url.as_deref()?, manifest.routes()).ok();
        if runs_command || follows_manifest {
            kept.base_url = None;
            kept.api_key_env = None;
        } else if given.base_url.is_some() && parse(&given.base_url) != parse(&kept.base_url) {
            // A key goes to another URL only when it is named again.
            kept.api_key_env.take_if(|variable| variable != NO_KEY);
        }
        if endpoint == EndpointPolicy::Stays && !runs_command {
            // Without this, the new manifest could pick a key variable that the user never saw.
            kept.api_key_env.get_or_insert(NO_KEY.into());
        }

        let key_variable = given.api_key_env.as_ref().or(kept.api_key_env.as_ref());
        let has_key = key_variable.is_some_and(|variable| !variable.eq_ignore_ascii_case(NO_KEY));
        let wants_login = manifest.http.as_ref().is_some_and(|http| http.auth.is_login());
        kept.auth = if !wants_login || has_key || runs_command || follows_manifest {
            None
        } else {
            self.auth_when_login_is_wanted(given, endpoint)
        };

        let merged = settings(&kept).into_iter().chain(settings(given)).collect();
        serde_json::from_value(Value::Object(merged)).context("its settings can't be kept")
    }

    /// Returns true if the new build is to run a command rather than send requests. It is if it can
    /// do nothing else, or if the user now says so. If they say nothing, a plugin that ran a
    /// command goes on doing so while there is one to run.
    fn will_run_command(&self, given: &ProviderEntry, adapter: &ThirdPartyAdapter) -> bool {
        let wants_command = if given.kind.is_some() || given.command.is_some() {
            given.is_cli()
        } else {
            let has_command =
                self.entry.command.is_some() || adapter.plugin.manifest.command.is_some();
            self.entry.is_cli() && has_command && given.base_url.is_none()
        };
        wants_command || adapter.runs_command(&ProviderEntry::default())
    }

    /// Returns the `auth` setting for a new build whose manifest wants a cloud login, where no key
    /// is sent. None lets the manifest's login be proposed, as for a first install.
    fn auth_when_login_is_wanted(
        &self,
        given: &ProviderEntry,
        endpoint: EndpointPolicy,
    ) -> Option<Auth> {
        let approved_login = self.entry.auth.clone().filter(Auth::is_login);
        match approved_login {
            Some(approved) if endpoint == EndpointPolicy::Stays => Some(approved),
            Some(_) => None,
            // The user has just asked for no key, which leaves the login.
            None if given.api_key_env.is_some() => None,
            // Where the user sent nothing before, a new file starts no login.
            None => Some(Auth::None),
        }
    }
}

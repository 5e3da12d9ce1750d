//! Which settings pass from an installed plugin to the file that replaces it.

use anyhow::Context;
use serde_json::Value;

use super::proposal::{NO_KEY, settings};
use super::{Installed, ThirdParty};
use crate::config::{Auth, ProviderEntry};
use crate::http;

/// Whether a URL, key variable and login that the user left to the manifest move with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Endpoint {
    /// The user named this file, as they would for a first install.
    MayMove,
    /// The user has not seen this file, and may not be there to read what it asks for.
    Stays,
}

impl Installed {
    /// Its settings for `adapter`, under those that the user has now `given`.
    pub fn carry_over(
        &self,
        given: &ProviderEntry,
        adapter: &ThirdParty,
        endpoint: Endpoint,
    ) -> anyhow::Result<ProviderEntry> {
        let mut kept = self.entry.clone();
        let manifest = &adapter.plugin.manifest;
        let wants_command = if given.kind.is_some() || given.command.is_some() {
            given.is_cli()
        } else {
            let has_command = kept.command.is_some() || manifest.command.is_some();
            kept.is_cli() && has_command && given.base_url.is_none()
        };
        let runs_command = wants_command || adapter.runs_command(&ProviderEntry::default());
        kept.kind = runs_command.then(|| "cli".into());
        // Arguments belong to their program.
        if !runs_command || (given.command.is_some() && given.command != kept.command) {
            (kept.command, kept.args, kept.prompt_via, kept.backend) = (None, None, None, None);
        }

        let follows_manifest = endpoint == Endpoint::MayMove
            && self.endpoint_from_manifest
            && manifest.defaults.base_url.is_some();
        let parse =
            |url: &Option<String>| http::parse_base_url(url.as_deref()?, manifest.routes()).ok();
        if runs_command || follows_manifest {
            (kept.base_url, kept.api_key_env) = (None, None);
        } else if given.base_url.is_some() && parse(&given.base_url) != parse(&kept.base_url) {
            // A key goes to another URL only when it is named again.
            kept.api_key_env.take_if(|variable| variable != NO_KEY);
        }
        if endpoint == Endpoint::Stays && !runs_command {
            kept.api_key_env.get_or_insert(NO_KEY.into());
        }
        let has_key = (given.api_key_env.as_ref().or(kept.api_key_env.as_ref()))
            .is_some_and(|variable| !variable.eq_ignore_ascii_case(NO_KEY));
        let wants_login = manifest.http.as_ref().is_some_and(|http| http.auth.is_login());
        kept.auth = match kept.auth.take().filter(Auth::is_login) {
            _ if !wants_login || has_key || runs_command || follows_manifest => None,
            Some(approved) if endpoint == Endpoint::Stays => Some(approved),
            // The manifest's login is then proposed, as it is for a first install.
            Some(_) => None,
            None if given.api_key_env.is_some() => None,
            // Where the user sends nothing, a new file starts no login.
            None => Some(Auth::None),
        };
        let merged = settings(&kept).into_iter().chain(settings(given)).collect();
        serde_json::from_value(Value::Object(merged)).context("its settings can't be kept")
    }
}

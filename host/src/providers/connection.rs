//! Works out where an API provider's requests go and which credential they carry, and records both
//! in its grant.

use std::sync::Arc;

use anyhow::{Context, ensure};

use super::api::{named_key_variable, variable_name};
use super::ollama::{self, RouteRoot};
use super::presets::Preset;
use super::{Provider, clouds};
use crate::config::{Auth, Config, ProviderEntry};
use crate::credentials::{Credential, CredentialSource, Issuer, LoginEnvironment};
use crate::failure::{Failure, FailureKind};
use crate::http;
use crate::plugin::AdapterGrant;

/// Gives `provider` its HTTP grant: the base URL, its adapter's routes, and a key or login if it
/// has one. Does nothing if the adapter makes no requests.
///
/// An error means that the entry is invalid. If only a variable or a login is missing, this
/// succeeds and sets the provider's `problem`.
pub fn connect(
    preset: Option<&Preset>,
    entry: &ProviderEntry,
    config: &Config,
    provider: &mut Provider,
) -> anyhow::Result<()> {
    let adapter = provider.adapter.clone();
    let Some(declared) = &adapter.manifest.http else { return Ok(()) };
    if let Some(auth) = &entry.auth {
        auth.check()?;
    }

    // The URL and the key variable that apply where the entry gives none.
    let defaults = &adapter.manifest.defaults;
    let (default_url, default_variable) = match preset {
        Some(preset) => (preset.url(&config.env), preset.key_variable(&config.env)),
        None if adapter.is_built_in => (None, None),
        None => (defaults.base_url.as_deref(), defaults.key_env.clone()),
    };

    let machine = LoginEnvironment::new(config);
    let written_url = entry.base_url.as_deref().or(default_url);
    let url = match find_base_url(preset, written_url, entry, &machine)? {
        UrlSearch::Found(url) => url,
        UrlSearch::Missing { advice } => {
            let message = format!("{} has no base URL. {advice}", provider.name);
            provider.problem = Some(Failure::new(FailureKind::BadRequest, message));
            return Ok(());
        }
    };
    let RouteRoot { url: base_url, chat_folder } = RouteRoot::parse(&url, &adapter)?;
    if let Some(folder) = chat_folder {
        provider.options.insert(ollama::CHAT_FOLDER.into(), folder.into());
    }
    if let Some(cloud) = preset.and_then(|preset| preset.cloud.as_ref()) {
        cloud.check_host(base_url.host(), entry, &adapter.manifest.name)?;
    }

    // A vendor's key goes to another URL only when the entry names the variable.
    let is_default_url = entry.base_url.is_none()
        || default_url.is_none_or(|url| {
            RouteRoot::parse(url, &adapter).is_ok_and(|root| root.url == base_url)
        });
    let default_variable = if is_default_url { default_variable } else { None };
    let default_login =
        if entry.auth.is_some() { None } else { preset.and_then(|preset| preset.login.as_ref()) };
    let choice = choose_credential(entry, default_variable, default_login, &machine)?;

    let presets_auth = preset.and_then(|preset| preset.auth.as_ref());
    let auth = entry.auth.as_ref().or(presets_auth).unwrap_or(&declared.auth).clone();
    let mut http =
        http::HttpGrant { base_url, routes: declared.routes.clone(), auth, credential: None };
    attach_credential(choice, default_login, entry, &machine, &mut http, provider);
    drop_overridden_schemes(&mut http, entry);
    provider.grant = Arc::new(AdapterGrant { http: Some(http), process: None });
    Ok(())
}

/// Puts the chosen credential into `http`. If its variable, login or region is missing, this sets
/// the provider's `problem`. `default_login` is the cloud login that the preset falls back on.
fn attach_credential(
    choice: CredentialChoice,
    default_login: Option<&Auth>,
    entry: &ProviderEntry,
    machine: &LoginEnvironment,
    http: &mut http::HttpGrant,
    provider: &mut Provider,
) {
    match choice {
        CredentialChoice::InlineOrNone => http.credential = entry.key.clone().map(Credential::Key),
        CredentialChoice::Variable(variable) => {
            match machine.env.key(&variable) {
                Ok(key) => http.credential = Some(Credential::Key(key)),
                Err(unset) => provider.problem = Some(with_login_hint(default_login, unset)),
            }
            provider.key_variable = Some(variable);
        }
        CredentialChoice::Issued { source, stands_in_for } => {
            // A cloud takes its tokens as bearer tokens, in whichever header it wants its keys.
            if let Some(login) = default_login {
                http.auth = login.clone();
            }
            let mut issuer = Issuer::new(source, machine.clone(), provider.timeout);
            issuer.stands_in_for = stands_in_for;
            provider.problem =
                issuer.origin.clone().err().map(|missing| with_key_hint(&issuer, missing));
            if matches!(issuer.source, CredentialSource::Aws { .. }) {
                match clouds::aws_region(Some(&http.base_url), entry, machine) {
                    Ok(region) => issuer.region = Some(region),
                    Err(problem) => provider.problem = Some(problem),
                }
            }
            http.credential = Some(Credential::Issued(issuer));
        }
    }
}

/// Removes the routes' own auth schemes where the grant's scheme is to apply instead.
///
/// A cloud login overrides them on every route but those that send no credential. Any other scheme
/// overrides them, on all routes, only if the entry states it.
fn drop_overridden_schemes(http: &mut http::HttpGrant, entry: &ProviderEntry) {
    for route in &mut http.routes {
        let sends_no_credential = route.auth == Some(Auth::None);
        let is_overridden =
            if http.auth.is_login() { !sends_no_credential } else { entry.auth.is_some() };
        if is_overridden {
            route.auth = None;
        }
    }
}

/// The result of looking for a provider's base URL.
enum UrlSearch {
    Found(String),
    /// A preset has no URL until the user sets a variable, which `advice` names.
    Missing {
        advice: String,
    },
}

/// Finds the base URL: a cloud builds its own, and any other provider uses the `written` one. Fails
/// if there is no URL and no preset whose variable could supply one.
fn find_base_url(
    preset: Option<&Preset>,
    written: Option<&str>,
    entry: &ProviderEntry,
    machine: &LoginEnvironment,
) -> anyhow::Result<UrlSearch> {
    if let Some(cloud) = preset.and_then(|preset| preset.cloud.as_ref()) {
        return Ok(match cloud.base_url(written, entry, machine) {
            Ok(url) => UrlSearch::Found(url),
            Err(problem) => UrlSearch::Missing { advice: problem.message },
        });
    }
    if let Some(url) = written {
        return Ok(UrlSearch::Found(url.to_owned()));
    }
    let prefix =
        preset.and_then(|preset| preset.env.first()).context("it has no `baseURL`. Add one")?;
    Ok(UrlSearch::Missing { advice: format!("Set {prefix}_BASE_URL.") })
}

/// Where a provider's credential comes from.
enum CredentialChoice {
    /// The key that the entry itself holds, or no credential if it holds none.
    InlineOrNone,
    /// The key in the variable with this name.
    Variable(String),
    /// A key command or a cloud login. `stands_in_for` is the unset key variable that the login is
    /// a fallback for.
    Issued { source: CredentialSource, stands_in_for: Option<String> },
}

/// Chooses a provider's credential. The first of these applies:
///
/// 1. What the entry names: its own key, a key command, a key variable or a login.
/// 2. Nothing, if the entry's `apiKeyEnv` is `NONE` or blank, or there is no `default_variable`.
/// 3. The preset's `default_login`, if `default_variable` is unset and the entry has no URL.
/// 4. `default_variable`, which comes from the preset or the manifest.
///
/// A manifest's login is never chosen here: an entry states it, or the approval has written it in.
/// Fails if the entry's key settings are invalid.
fn choose_credential(
    entry: &ProviderEntry,
    default_variable: Option<String>,
    default_login: Option<&Auth>,
    machine: &LoginEnvironment,
) -> anyhow::Result<CredentialChoice> {
    let named_variable = named_key_variable(entry);
    let login_source =
        |auth: Option<&Auth>| CredentialSource::of_login(auth?, entry.profile.as_deref());

    if entry.key.is_some() {
        return Ok(CredentialChoice::InlineOrNone);
    }
    if let Some(words) = &entry.api_key_command {
        ensure!(named_variable.is_none(), "it has both `apiKeyCommand` and `apiKeyEnv`. Keep one");
        ensure!(
            words.first().is_some_and(|program| !program.trim().is_empty()),
            "its `apiKeyCommand` names no program. Write it like [\"pass\", \"show\", \"openai\"]"
        );
        return Ok(CredentialChoice::Issued {
            source: CredentialSource::Command(words.clone()),
            stands_in_for: None,
        });
    }
    if let Some(variable) = named_variable {
        return Ok(CredentialChoice::Variable(variable_name(variable)?));
    }
    if let Some(source) = login_source(entry.auth.as_ref()) {
        return Ok(CredentialChoice::Issued { source, stands_in_for: None });
    }

    // An `apiKeyEnv` that is still there says `NONE`, or is blank.
    if entry.api_key_env.is_some() {
        return Ok(CredentialChoice::InlineOrNone);
    }
    let Some(variable) = default_variable else { return Ok(CredentialChoice::InlineOrNone) };

    // A login goes to an entry's own URL only when the entry names it.
    let may_log_in = entry.base_url.is_none() && machine.env.setting(&variable).is_none();
    if may_log_in && let Some(source) = login_source(default_login) {
        return Ok(CredentialChoice::Issued { source, stands_in_for: Some(variable) });
    }
    Ok(CredentialChoice::Variable(variable))
}

/// Returns the failure for an `unset` key variable, with advice on using the preset's cloud `login`
/// instead if it has one.
fn with_login_hint(login: Option<&Auth>, mut unset: Failure) -> Failure {
    if let Some(login) = login {
        let setting = serde_json::json!({"scheme": serde_json::json!(login)["scheme"]});
        unset.message += &format!(" To use your cloud login instead, add \"auth\": {setting}.");
    }
    unset
}

/// Returns the failure for a `missing` login. If the login was only a fallback, the message first
/// names the key variable that is unset.
fn with_key_hint(issuer: &Issuer, mut missing: Failure) -> Failure {
    if let Some(variable) = &issuer.stands_in_for {
        missing.message = format!("{variable} is not set. {}", missing.message);
    }
    missing
}

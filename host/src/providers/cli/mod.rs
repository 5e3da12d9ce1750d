//! Providers that run an agent CLI, such as claude or codex: detecting them on PATH, building them
//! from config entries, and checking their logins.
//!
//! This module prepares grants, and leaves starting programs to `process`. It must not know how to
//! read a CLI's answers, which is its adapter's job.

mod backends;
mod entry;
mod naming;
mod presets;

use std::sync::Arc;
use std::time::Duration;

use brainstorm_core::chat::Access;
pub use entry::build;
pub use naming::with_naming;
use presets::{CliPreset, PRESETS};

use super::{Factory, Provider};
use crate::config::{CliProviders, ProviderEntry};
use crate::failure::{Failure, FailureKind};
use crate::process::{self, Confinement, ProcessGrant};
use crate::text::shorten;

/// The name of the template's probe that exits with 0 if the user is logged in.
const LOGIN_PROBE: &str = "login";

/// Returns a provider for each built-in CLI that is on PATH and that `BRAINSTORM_CLI_PROVIDERS`
/// allows, except for those that `registered` has already. No CLI is run.
///
/// An unknown name in that variable adds to `warnings`. A server that was itself started by a CLI
/// detects none.
pub fn detect(
    factory: &Factory,
    registered: &[Arc<Provider>],
    warnings: &mut Vec<String>,
) -> Vec<Provider> {
    if let CliProviders::Only(names) = &factory.config.settings.cli_providers {
        for name in names.iter().filter(|name| presets::find(name).is_none()) {
            warnings.push(format!(
                "BRAINSTORM_CLI_PROVIDERS: there is no CLI `{name}`. Use any of {}.",
                presets::names()
            ));
        }
    }
    if process::is_nested(&factory.config.env) {
        return Vec::new();
    }

    let enabled = PRESETS.iter().filter(|preset| is_enabled(factory, preset));
    enabled.filter_map(|preset| detect_one(factory, preset, registered)).collect()
}

/// Returns the provider for one built-in CLI. Returns None if the CLI isn't installed, if
/// `registered` has it already, or if no name is free for it.
///
/// Where an API provider has the CLI's name, as with gemini, the CLI is called `NAME-cli`.
fn detect_one(
    factory: &Factory,
    preset: &CliPreset,
    registered: &[Arc<Provider>],
) -> Option<Provider> {
    if registered.iter().any(|provider| built_in_cli_of(provider) == Some(&preset.name)) {
        return None;
    }

    let holder_of =
        |name: &str| registered.iter().find(|provider| provider.name.eq_ignore_ascii_case(name));
    let suffixed_name = format!("{}-cli", preset.name);
    let (name, may_join) = match holder_of(&preset.name) {
        None => (&preset.name, true),
        // Unless CLIs are preferred, one vendor shouldn't get two seats unasked.
        Some(holder) if !holder.is_cli() && holder_of(&suffixed_name).is_none() => {
            (&suffixed_name, factory.config.settings.prefer_cli)
        }
        Some(_) => return None,
    };

    let provider = from_preset(factory, name, preset);
    if provider.problem.as_ref().is_some_and(|problem| problem.kind == FailureKind::NotInstalled) {
        return None;
    }
    let joins_unasked = may_join && !must_be_named(factory, preset);
    Some(Provider { joins_unasked, ..provider })
}

/// Returns the name of the built-in CLI whose place `provider` takes, if any. A provider takes that
/// place if it has one of the CLI's names, and runs either that CLI or a custom command.
pub fn built_in_cli_of(provider: &Provider) -> Option<&'static String> {
    if !provider.is_cli() {
        return None;
    }
    let preset = presets::find(&provider.name)?;
    let runs_that_cli = provider.harness == preset.harness;
    // A custom command has no preset, so its harness is its provider's name.
    let runs_custom_command = provider.harness == provider.name;
    (runs_that_cli || runs_custom_command).then_some(&preset.name)
}

/// Returns the provider in `registered` that runs the built-in CLI with this name or harness,
/// whichever of the CLI's names that provider has.
pub fn find_registered(registered: Vec<Arc<Provider>>, name: &str) -> Option<Arc<Provider>> {
    let preset = presets::find(name)?;
    registered.into_iter().find(|provider| {
        provider.harness == preset.harness && built_in_cli_of(provider) == Some(&preset.name)
    })
}

/// Returns true if `provider` runs a built-in CLI that any caller could ask anyway, so that adding
/// it grants nothing new.
pub fn is_open_to_any_caller(factory: &Factory, provider: &Provider) -> bool {
    presets::find(&provider.harness)
        .is_some_and(|preset| is_enabled(factory, preset) && !must_be_named(factory, preset))
}

/// Builds a provider for the built-in CLI with this name or harness, for a caller who names one
/// that isn't registered. Returns None if there is no such CLI. If it is not installed or not
/// enabled, the provider's `problem` says so.
pub fn unregistered(factory: &Factory, name: &str) -> Option<Provider> {
    let preset = presets::find(name)?;
    let mut provider = from_preset(factory, name, preset);
    if !is_enabled(factory, preset) {
        let message = format!("BRAINSTORM_CLI_PROVIDERS leaves out {}. Add it there.", preset.name);
        provider.problem = Some(Failure::denied(message));
    }
    Some(provider)
}

/// Asks the provider's CLI whether it is logged in, which costs no model call. Returns None if the
/// provider is not a CLI, or has no way to tell.
pub async fn check_login(provider: &Provider) -> Option<Result<(), Failure>> {
    let grant = provider.grant.process.as_ref().filter(|grant| relies_on_login(grant))?;
    Some(run_login_probe(grant).await)
}

/// Runs the grant's login probe. The failure tells apart a CLI that is not logged in, one that
/// doesn't run, and one that doesn't answer in time.
async fn run_login_probe(grant: &ProcessGrant) -> Result<(), Failure> {
    const TIMEOUT: Duration = Duration::from_secs(30);
    let program = &grant.template.program;
    let Ok(probed) = tokio::time::timeout(TIMEOUT, grant.probe(LOGIN_PROBE)).await else {
        let message = format!("{program} did not say whether it is logged in.");
        return Err(Failure::new(FailureKind::Timeout, message));
    };
    let output = probed?;

    let failure = match output.exit_code {
        Some(0) => return Ok(()),
        // These are the shell's codes for a program that can't be started, and None is a signal.
        Some(126 | 127) | None => {
            let stderr = shorten(output.stderr.trim(), 300);
            let cause = if stderr.is_empty() { "it printed no error".into() } else { stderr };
            Failure::new(FailureKind::Other, format!("{program} does not run: {cause}"))
        }
        Some(_) => {
            let fix = grant.template.login_hint.as_deref().unwrap_or_default();
            let message = format!("{program} is not logged in. {fix}");
            Failure::new(FailureKind::Auth, message.trim_end())
        }
    };
    Err(grant.explain(failure, &output.stderr, &Access::TextOnly))
}

/// Returns true if the CLI has a login probe whose answer can be relied on. It can't be if the
/// provider adds arguments or variables, which may bring a key or an endpoint that the probe knows
/// nothing of.
fn relies_on_login(grant: &ProcessGrant) -> bool {
    grant.template.probes.contains_key(LOGIN_PROBE)
        && grant.extra_args.is_empty()
        && grant.env.0.is_empty()
}

/// Returns true unless `BRAINSTORM_CLI_PROVIDERS` leaves this CLI out.
fn is_enabled(factory: &Factory, preset: &CliPreset) -> bool {
    match &factory.config.settings.cli_providers {
        CliProviders::All => true,
        CliProviders::Only(names) => names.iter().any(|name| preset.is_named(name)),
    }
}

/// Returns true if `BRAINSTORM_CLI_PROVIDERS` is a list. The user has then named each CLI that is
/// detected.
fn has_cli_list(factory: &Factory) -> bool {
    factory.config.settings.cli_providers != CliProviders::All
}

/// Returns true if being detected is not enough for this CLI to run, so that the user has to name
/// it first. That is so for a CLI that can't turn its tools off, on a machine with no sandbox.
fn must_be_named(factory: &Factory, preset: &CliPreset) -> bool {
    let sandbox = factory.config.settings.sandbox;
    preset.keeps_tools
        && !has_cli_list(factory)
        && !Confinement::for_mode(sandbox, false).is_sandbox()
}

/// Builds the provider called `name` for a built-in CLI that has no config entry.
fn from_preset(factory: &Factory, name: &str, preset: &CliPreset) -> Provider {
    let entry = ProviderEntry { adapter: Some(preset.name.clone()), ..ProviderEntry::default() };
    let provider = build(factory, name, &entry, None).expect("the built-in presets are valid");
    as_detected(factory, provider)
}

/// Returns `provider` with only the trust of a detected CLI: it counts as named by the user only if
/// `BRAINSTORM_CLI_PROVIDERS` is a list. An API provider is returned unchanged.
pub fn as_detected(factory: &Factory, provider: Provider) -> Provider {
    with_naming(provider, has_cli_list(factory))
}

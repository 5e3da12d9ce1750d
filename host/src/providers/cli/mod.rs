//! Providers that run an agent CLI.

mod backends;
mod entry;
mod naming;
mod presets;

use std::sync::Arc;
use std::time::Duration;

use brainstorm_core::chat::Access;
pub use entry::build;
pub use naming::with_naming;
use presets::{PRESETS, Preset};

use super::{Factory, Provider};
use crate::config::{CliProviders, ProviderEntry};
use crate::failure::{Failure, FailureKind};
use crate::process::{self, Confinement, Grant};
use crate::text::shorten;

const LOGIN_PROBE: &str = "login";

/// The CLIs on PATH, under names that `registered` has left free. None is run.
pub fn detect(
    factory: &Factory,
    registered: &[Arc<Provider>],
    warnings: &mut Vec<String>,
) -> Vec<Provider> {
    let settings = &factory.config.settings;
    if let CliProviders::Only(names) = &settings.cli_providers {
        warnings.extend(names.iter().filter(|name| presets::find(name).is_none()).map(|name| {
            format!(
                "BRAINSTORM_CLI_PROVIDERS: there is no CLI `{name}`. Use any of {}.",
                presets::names()
            )
        }));
    }
    if process::is_nested(&factory.config.env) {
        return Vec::new();
    }
    let holder = |name: &str| registered.iter().find(|it| it.name.eq_ignore_ascii_case(name));
    let register = |preset: &Preset| {
        if registered.iter().any(|it| stands_for(it) == Some(&preset.name)) {
            return None;
        }
        let beside = format!("{}-cli", preset.name);
        let (name, joins) = match holder(&preset.name) {
            None => (&preset.name, true),
            // Unless CLIs are preferred, one vendor shouldn't get two seats unasked.
            Some(api) if !api.is_cli() && holder(&beside).is_none() => {
                (&beside, settings.prefer_cli)
            }
            Some(_) => return None,
        };
        let provider = plain(factory, name, preset);
        if provider.problem.as_ref().is_some_and(|it| it.kind == FailureKind::NotInstalled) {
            return None;
        }
        let joins_unasked = joins && !awaits_naming(factory, preset);
        Some(Provider { joins_unasked, ..provider })
    };
    PRESETS.iter().filter(|preset| is_wanted(factory, preset)).filter_map(register).collect()
}

/// The built-in CLI that `provider` takes the seat of: it has one of that CLI's names, and runs it or
/// a command of the user's own.
pub fn stands_for(provider: &Provider) -> Option<&'static String> {
    let preset = presets::find(&provider.name).filter(|_| provider.is_cli())?;
    [&preset.harness, &provider.name].contains(&&provider.harness).then_some(&preset.name)
}

/// The provider that runs the CLI with this name or harness, whichever of its names it has.
pub fn among(registered: Vec<Arc<Provider>>, name: &str) -> Option<Arc<Provider>> {
    let preset = presets::find(name)?;
    let is_it =
        |it: &Provider| it.harness == preset.harness && stands_for(it) == Some(&preset.name);
    registered.into_iter().find(|it| is_it(it))
}

/// Whether `provider` runs a built-in CLI that any caller could ask without it.
pub fn is_allowed(factory: &Factory, provider: &Provider) -> bool {
    presets::find(&provider.harness)
        .is_some_and(|preset| is_wanted(factory, preset) && !awaits_naming(factory, preset))
}

/// The CLI with this name or harness, for a caller who names one that isn't registered.
pub fn unregistered(factory: &Factory, name: &str) -> Option<Provider> {
    let preset = presets::find(name)?;
    let mut provider = plain(factory, name, preset);
    if !is_wanted(factory, preset) {
        let message = format!("BRAINSTORM_CLI_PROVIDERS leaves out {}. Add it there.", preset.name);
        provider.problem = Some(Failure::denied(message));
    }
    Some(provider)
}

/// Asks the CLI whether it is logged in, which costs no model call. None if it has no way to tell.
pub async fn check_login(provider: &Provider) -> Option<Result<(), Failure>> {
    const PATIENCE: Duration = Duration::from_secs(30);
    let grant = provider.grant.process.as_ref().filter(|grant| relies_on_login(grant))?;
    let program = &grant.template.program;
    Some(match tokio::time::timeout(PATIENCE, grant.probe(LOGIN_PROBE)).await {
        Ok(Ok(output)) if output.exit_code == Some(0) => Ok(()),
        // The shell's codes for a program that can't be started, or a signal.
        Ok(Ok(output)) if matches!(output.exit_code, Some(126 | 127) | None) => {
            let said = shorten(output.stderr.trim(), 300);
            let said = if said.is_empty() { "it printed no error".into() } else { said };
            let failure =
                Failure::new(FailureKind::Other, format!("{program} does not run: {said}"));
            Err(grant.explain(failure, &output.stderr, &Access::TextOnly))
        }
        Ok(Ok(output)) => {
            let fix = grant.template.login_hint.as_deref().unwrap_or_default();
            let message = format!("{program} is not logged in. {fix}");
            let failure = Failure::new(FailureKind::Auth, message.trim_end());
            Err(grant.explain(failure, &output.stderr, &Access::TextOnly))
        }
        Ok(Err(failure)) => Err(failure),
        Err(_) => Err(Failure::new(
            FailureKind::Timeout,
            format!("{program} did not say whether it is logged in."),
        )),
    })
}

/// Extra arguments or variables may bring a key or an endpoint that the probe knows nothing of.
fn relies_on_login(grant: &Grant) -> bool {
    grant.template.probes.contains_key(LOGIN_PROBE)
        && grant.extra_args.is_empty()
        && grant.env.0.is_empty()
}

fn is_wanted(factory: &Factory, preset: &Preset) -> bool {
    match &factory.config.settings.cli_providers {
        CliProviders::All => true,
        CliProviders::Only(names) => names.iter().any(|name| preset.is_named(name)),
    }
}

/// Whether `BRAINSTORM_CLI_PROVIDERS` lists the CLIs, and so names each one that is detected.
fn are_listed(factory: &Factory) -> bool {
    factory.config.settings.cli_providers != CliProviders::All
}

/// Whether the CLI would run with its tools and no sandbox, although it was only detected.
fn awaits_naming(factory: &Factory, preset: &Preset) -> bool {
    let sandbox = factory.config.settings.sandbox;
    preset.keeps_tools
        && !are_listed(factory)
        && Confinement::under(sandbox, false).why_none().is_some()
}

fn plain(factory: &Factory, name: &str, preset: &Preset) -> Provider {
    let entry = ProviderEntry { adapter: Some(preset.name.clone()), ..ProviderEntry::default() };

    let provider = build(factory, name, &entry, None).expect("the built-in presets are valid");
    as_detected(factory, provider)
}

/// A detected CLI counts as named by the user only if `BRAINSTORM_CLI_PROVIDERS` is a list.
pub fn as_detected(factory: &Factory, provider: Provider) -> Provider {
    with_naming(provider, are_listed(factory))
}

//! Checks the config files, ours and the older servers', and the `BRAINSTORM_*` variables.

use std::mem::take;

use super::{Check, CheckStatus, CheckSubject};
use crate::config::compare::CompareConfig;
use crate::config::deliberation::DeliberationConfig;
use crate::config::{Config, Toolset};
use crate::providers::Registry;
use crate::roster::compare::CompareRoster;
use crate::roster::deliberation;

const CORRECT_IT: &str = "Correct that setting.";

/// Checks our own config, and the config of each older server whose toolset is turned on.
pub fn check(registry: &Registry) -> Vec<Check> {
    let mut checks = check_own_config(registry);
    let toolsets = &registry.config().settings.toolsets;
    if toolsets.contains(&Toolset::Compare) {
        checks.extend(check_compare_config(registry));
    }
    if toolsets.contains(&Toolset::Deliberation) {
        checks.extend(check_deliberation_config(registry));
    }
    checks
}

/// Reports the errors and warnings in brainstorm's own config and variables, or else says where the
/// providers come from.
fn check_own_config(registry: &Registry) -> Vec<Check> {
    let config = registry.config();
    let subject = CheckSubject("config", "brainstorm");
    let file = config.paths.config_file.display();
    let state = match config.user {
        Some(_) if config.users_providers().is_some() => file.to_string(),
        Some(_) => format!("{file} lists no providers, so they come from variables and PATH."),
        None => format!("There is no {file}, so providers come from variables and PATH."),
    };
    let warnings = [registry.warnings.clone(), unusable_roots(config)].concat();
    problems_or_ok(subject, state, &registry.errors, &warnings)
}

/// Returns a warning for each path in `BRAINSTORM_ROOTS` that will never be read, because it is no
/// folder or contains the user's whole home.
fn unusable_roots(config: &Config) -> Vec<String> {
    let home = config.paths.home.canonicalize().unwrap_or_default();
    let complaints = config.settings.roots.iter().filter_map(|root| {
        let fault = match root.canonicalize().ok().filter(|real| real.is_dir()) {
            None => "is not a folder. Correct the path",
            Some(real) if home.starts_with(&real) => {
                "is never read, as it holds your whole home. Name a folder inside it"
            }
            Some(_) => return None,
        };
        Some(format!("BRAINSTORM_ROOTS names {}, which {fault}.", root.display()))
    });
    complaints.collect()
}

/// Checks compare-mcp's config file and the providers that it lists. Returns no check if the file
/// doesn't exist.
fn check_compare_config(registry: &Registry) -> Vec<Check> {
    let subject = CheckSubject("config", "compare");
    let mut settings = match CompareConfig::read(registry.config()) {
        Ok(settings) if settings.path.exists() => settings,
        Ok(_) => return Vec::new(),
        Err(error) => return vec![broken_config(subject, &error)],
    };
    let file = settings.path.display().to_string();
    let warnings = take(&mut settings.warnings);

    let mut errors = Vec::new();
    if settings.providers.is_some() {
        match CompareRoster::new(registry, settings) {
            Ok(roster) => {
                errors.extend(roster.problems().map(|(name, why)| format!("{name}: {why}")))
            }
            Err(error) => errors.push(format!("{error:#}")),
        }
    }
    problems_or_ok(subject, file, &errors, &warnings)
}

/// Checks deliberation-mcp's config file and, unless our own config is broken, the providers that
/// it turns on. Returns no check if the file doesn't exist.
fn check_deliberation_config(registry: &Registry) -> Vec<Check> {
    let subject = CheckSubject("config", "deliberation");
    let settings = match DeliberationConfig::load(registry.config()) {
        Ok(settings) if settings.sha256.is_some() => settings,
        Ok(_) => return Vec::new(),
        Err(error) => return vec![broken_config(subject, &error)],
    };
    let file = settings.path.display().to_string();
    if registry.check_settings().is_err() {
        return problems_or_ok(subject, file, &[], &settings.warnings);
    }

    let roster = match deliberation::DeliberationRoster::new(settings.into(), registry) {
        Ok(roster) => roster,
        Err(error) => return vec![broken_config(subject, &error)],
    };
    // A missing provider is only a warning: its vendors are on unless they are switched off, so it
    // may be one that the user never wanted.
    let mut warnings = roster.warnings.clone();
    for member in roster.everyone(registry) {
        if let Some(problem) = member.problem() {
            warnings.push(format!("{}: {problem}", member.id));
        }
    }
    problems_or_ok(subject, file, &[], &warnings)
}

/// Makes the failure for a config file that could not be loaded.
fn broken_config(subject: CheckSubject, error: &anyhow::Error) -> Check {
    subject.explained(CheckStatus::Failure, &format!("{error:#}"), CORRECT_IT)
}

/// Returns a failure for each error and a warning for each warning. If there are neither, it
/// returns one passing check with `ok_message`.
fn problems_or_ok(
    subject: CheckSubject,
    ok_message: String,
    errors: &[String],
    warnings: &[String],
) -> Vec<Check> {
    let errors =
        errors.iter().map(|error| subject.explained(CheckStatus::Failure, error, CORRECT_IT));
    let warnings =
        warnings.iter().map(|warning| subject.explained(CheckStatus::Warning, warning, CORRECT_IT));
    let checks: Vec<_> = errors.chain(warnings).collect();
    if checks.is_empty() { vec![subject.ok(ok_message)] } else { checks }
}

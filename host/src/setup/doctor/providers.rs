//! Checks each provider's key or login, its adapter and, with `--live`, its endpoint. It also
//! checks that the default panel has models that can be asked.

use std::time::Duration;

use futures::future::join_all;

use super::{Check, CheckStatus, CheckSubject, interpreter};
use crate::failure::{Failure, FailureKind};
use crate::plugin::CompiledAdapter;
use crate::process::ProcessGrant;
use crate::providers::{NoProvider, Participant, Provider, Registry, cli};
use crate::text::{count, nearest};
use brainstorm_core::attribution::Attribution;

/// The longest wait for a provider to list its models.
const LIST_TIMEOUT: Duration = Duration::from_secs(20);

/// Checks all the providers concurrently, and then the default panel, unless the config is broken.
///
/// A provider's fault is a failure if the user relies on it, and only a warning if it was merely
/// detected.
pub async fn check(registry: &Registry, is_live: bool) -> Vec<Check> {
    let providers = registry.all();
    let default_providers = registry.default_providers();
    let panel = registry.chosen_models().and_then(|names| registry.panel(&names));
    let configured = registry.config().users_providers().map(|file| &file.providers);

    let pending = providers.iter().map(|provider| {
        let is_configured = configured.is_some_and(|all| all.contains_key(&provider.name));
        let is_seated = panel.iter().flatten().any(|seat| seat.provider.name == provider.name);
        let is_relied_on = provider.joins_unasked || is_configured || is_seated;
        let on_fault = if is_relied_on { CheckStatus::Failure } else { CheckStatus::Warning };
        let is_on_panel =
            is_seated || default_providers.iter().any(|other| other.name == provider.name);
        check_provider(provider, on_fault, is_on_panel, is_live)
    });
    let mut checks = join_all(pending).await;

    if registry.errors.is_empty() {
        checks.push(check_default_panel(registry, &panel));
    }
    checks
}

/// Checks `panel`, which is what a call that names no models would get. It is a failure if the
/// panel is invalid or none of its models can be asked, and a warning if only some can, or no
/// provider exists.
fn check_default_panel(registry: &Registry, panel: &anyhow::Result<Vec<Participant>>) -> Check {
    let subject = CheckSubject("panel", "default");
    let seats = match panel {
        Ok(seats) => seats,
        Err(error) if error.is::<NoProvider>() => {
            let message =
                "No provider is ready, so only hosted runs work, with an editor's own subagents.";
            return subject.problem(CheckStatus::Warning, message, registry.how_to_add_one());
        }
        Err(error) => {
            let fix = "Correct `panels` or `defaults` in the config.";
            return subject.problem(CheckStatus::Failure, format!("{error:#}"), fix);
        }
    };

    let names = registry.default_panel_names().unwrap_or_default().join(", ");
    let problem = |seat: &Participant| Some(format!("{}: {}", seat.id, seat.problem()?));
    let problems = Vec::from_iter(seats.iter().filter_map(problem));
    let fix = format!("{} Or choose another panel with `brainstorm setup`.", problems.join(" "));
    match seats.len() - problems.len() {
        _ if problems.is_empty() => subject.ok(names),
        0 => subject.problem(
            CheckStatus::Failure,
            format!("None of these models can be asked: {names}."),
            fix,
        ),
        ready => subject.problem(
            CheckStatus::Warning,
            format!("Only {ready} of {names} can be asked."),
            fix,
        ),
    }
}

/// Checks one provider, and reports its first problem: in its settings, its adapter, its CLI or its
/// credential, and if `is_live` in its list of models. Such a fault gets the status `on_fault`.
///
/// An API without a default model gets a warning, unless it `is_on_panel` all the same.
async fn check_provider(
    provider: &Provider,
    on_fault: CheckStatus,
    is_on_panel: bool,
    is_live: bool,
) -> Check {
    let area = if !provider.adapter.is_built_in {
        "plugin"
    } else if provider.is_cli() {
        "cli"
    } else {
        "provider"
    };
    let subject = CheckSubject(area, &provider.name);
    let fault =
        |failure: &Failure| subject.explained(on_fault, &failure.message, &fix(provider, failure));
    if let Some(problem) = &provider.problem {
        return fault(problem);
    }

    let adapter = match provider.adapter.ready().await {
        Ok(adapter) => adapter,
        Err(failure) => {
            let program = if provider.adapter.is_built_in { "brainstorm" } else { "the plugin" };
            let fix = format!("Install {program} again.");
            return subject.explained(CheckStatus::Failure, &failure.message, &fix);
        }
    };
    if let Some(grant) = &provider.grant.process {
        return check_cli(provider, grant, subject, on_fault).await;
    }

    let Some(http) = &provider.grant.http else { return subject.ok("Its adapter loads.") };
    let state = match (&provider.key_variable, http.issuer().map(|issuer| &issuer.origin)) {
        (Some(variable), _) => format!("{}, key in {variable}", http.base_url),
        (_, Some(Ok(origin))) if is_live => format!("{}, with {origin}", http.base_url),
        (_, Some(Ok(origin))) => format!("{}, with {origin}, which --live tries", http.base_url),
        _ if http.credential.is_some() => format!("{}, with a key", http.base_url),
        _ => format!("{}, no key", http.base_url),
    };
    // A login is tried by itself, since some clouds list no models and so would never ask for it.
    if is_live
        && let Some(issuer) = http.issuer()
        && let Err(failure) = issuer.current().await
    {
        return fault(&failure);
    }
    let check = if is_live {
        check_model_list(provider, &adapter, subject, on_fault, state).await
    } else {
        subject.ok(state)
    };

    if check.status != CheckStatus::Ok || provider.default_model.is_some() || is_on_panel {
        return check;
    }
    subject.problem(
        CheckStatus::Warning,
        format!(
            "{}. It has no default model, so it is used only when you name a model.",
            check.message
        ),
        format!("Set its `model`, or name one each time, as in {}:MODEL.", provider.name),
    )
}

/// Checks that an agent CLI has its interpreter, if it is a script, and that it is logged in, if
/// that can be told without calling a model. A fault gets the status `on_fault`.
async fn check_cli(
    provider: &Provider,
    grant: &ProcessGrant,
    subject: CheckSubject<'_>,
    on_fault: CheckStatus,
) -> Check {
    let program = grant.locate().unwrap_or_default();
    let path = program.display();
    if let Some(missing) = interpreter::missing(&program, grant) {
        let message = format!("{path} is a script for `{missing}`, which was not found.");
        let fix = format!("Install `{missing}`, or add its folder to the server's PATH.");
        return subject.problem(on_fault, message, fix);
    }

    match cli::check_login(provider).await {
        Some(Ok(())) => subject.ok(format!("{path}, logged in")),
        Some(Err(failure)) => {
            subject.explained(on_fault, &failure.message, &fix(provider, &failure))
        }
        None => subject.ok(format!("{path}; its login can't be checked without a call")),
    }
}

/// Asks the provider for its list of models, which tests its URL and key, and warns if its default
/// model is not in the list. `state` describes its URL and key, and starts the message of a pass.
///
/// A failed request gets the status `on_fault`. A 404 or 405 is only a warning, since some servers
/// have no such list.
async fn check_model_list(
    provider: &Provider,
    adapter: &CompiledAdapter,
    subject: CheckSubject<'_>,
    on_fault: CheckStatus,
    state: String,
) -> Check {
    let call = provider.call(None, Default::default());
    let listed = match adapter.list_models(&call, provider.timeout.min(LIST_TIMEOUT)).await {
        Ok(listed) => listed,
        Err(failure) if matches!(failure.status, Some(404 | 405)) => {
            let usual = "Check the base URL. If it is right, this server may just list no models.";
            let fix = provider.url_advice(&failure).unwrap_or(usual.into());
            return subject.problem(CheckStatus::Warning, failure.message, fix);
        }
        Err(failure) => {
            return subject.problem(on_fault, &failure.message, fix(provider, &failure));
        }
    };
    if listed.is_empty() && provider.has_credential() {
        return subject
            .ok(format!("{state}; lists no models, so only a call shows if it is accepted"));
    }

    // Names are compared loosely: Ollama lists `llama3:latest` for `llama3`, and others list only
    // dated snapshots.
    let is_listed = |model: &str| {
        listed
            .iter()
            .any(|id| Attribution::compare(Some(model), Some(id), false) != Attribution::Mismatch)
    };
    let unlisted = provider
        .default_model
        .as_deref()
        .filter(|model| !listed.is_empty() && !is_listed(model) && !provider.is_alias(model));
    let Some(model) = unlisted else {
        return subject.ok(format!("{state}; lists {}", count(listed.len(), "model")));
    };
    let example = nearest(model, listed.iter().map(String::as_str)).unwrap_or(&listed[0]);
    subject.problem(
        CheckStatus::Warning,
        format!(
            "Its default model `{model}` is not in its list of {}.",
            count(listed.len(), "model")
        ),
        format!("Set its `model` to one that is, such as `{example}`."),
    )
}

/// Suggests how the user can fix `failure`, from its kind and from how the provider gets its
/// credential.
fn fix(provider: &Provider, failure: &Failure) -> String {
    match (failure.kind, &provider.key_variable) {
        (FailureKind::Auth, Some(variable)) => format!("Set {variable} to a valid key."),
        (FailureKind::Auth, None) if provider.is_cli() => "Run the CLI once, and log in.".into(),
        (FailureKind::Auth, None) if provider.issuer().is_some() => {
            "Log in again, and check that this identity may use the model.".into()
        }
        (FailureKind::Auth, None) => "Name its key's variable in `apiKeyEnv`.".into(),
        (FailureKind::Quota, _) => "Add credit to the account.".into(),
        (FailureKind::RateLimit | FailureKind::Unavailable, _) => "Try again later.".into(),
        _ if provider.is_cli() => {
            "Check that the CLI runs, or leave it out with BRAINSTORM_CLI_PROVIDERS.".into()
        }
        _ => "Check the base URL, any proxy, and that the server is running.".into(),
    }
}

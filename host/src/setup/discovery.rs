//! Finds the models that this machine could put on a panel, for `brainstorm setup` to offer.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use brainstorm_core::attribution::family;
use futures::future::join_all;

use crate::engine::can_chat;
use crate::providers::{Participant, Provider, Registry, presets};

/// The timeout for a provider to list its models.
const LIST_TIMEOUT: Duration = Duration::from_secs(5);
/// The most models of one provider that are offered.
const MOST_OFFERED: usize = 8;
/// The size of the panel at which no further models from providers' lists are proposed.
const PANEL_SIZE: usize = 3;

/// A model that the user can pick for their panel.
pub struct FoundModel {
    /// Its name as `--models` takes it: `provider` or `provider:model`.
    pub name: String,
    /// Where it was found, such as the variable that holds its key, or "agent CLI".
    pub source: String,
    /// True if it is on the panel that is proposed to the user.
    pub is_proposed: bool,
}

/// A provider with the models to offer from it. No models means that only its default is offered.
type ProviderModels = (Arc<Provider>, Vec<String>);

/// Returns the models to offer for a panel, of which some are proposed. It asks the usual local
/// servers, and any gateway, what they serve, but calls no model.
pub async fn candidates(registry: &Registry) -> Vec<FoundModel> {
    let default_panel = registry.default_panel();
    let mut found = find_models(registry, &default_panel).await;
    // Providers with one default model come first, so that lists only fill the seats that are left.
    found.sort_by_key(|(_, models)| !models.is_empty());

    let mut candidates = Vec::new();
    // The families of the models proposed so far, so that no model is proposed through two
    // providers.
    let mut families = HashSet::new();
    for (provider, models) in found {
        let source = describe_source(&provider);
        let is_own_panel = !models.is_empty() && models == provider.solo_panel;
        let may_join = provider.joins_unasked
            || provider.is_local()
            || is_own_panel
            || has_seat(&provider, &default_panel);

        if models.is_empty() {
            let model = provider.default_model.as_ref().unwrap_or(&provider.name);
            let is_proposed = may_join && families.insert(family(model));
            let name = provider.name.clone();
            candidates.push(FoundModel { name, source: source.clone(), is_proposed });
        }
        for model in models {
            let is_proposed =
                may_join && families.len() < PANEL_SIZE && families.insert(family(&model));
            let name = format!("{}:{model}", provider.name);
            candidates.push(FoundModel { name, source: source.clone(), is_proposed });
        }
    }
    candidates
}

/// Returns each usable provider with the models to offer from it. A provider that has no default
/// model and lists none is left out, unless it is a CLI.
///
/// Only gateways, local servers and an API that fills `default_panel` alone are asked for their
/// lists.
async fn find_models(registry: &Registry, default_panel: &[Participant]) -> Vec<ProviderModels> {
    let fills_panel = |provider: &Provider| {
        has_seat(provider, default_panel)
            && default_panel.iter().all(|seat| seat.provider.name == provider.name)
    };
    let with_models = async |provider: Arc<Provider>| {
        let wants_list =
            provider.serves_many_makers() || (fills_panel(&provider) && !provider.is_cli());
        let models = if wants_list { best_served_models(&provider).await } else { Vec::new() };
        (provider, models)
    };
    let mut found = join_all(usable_providers(registry).into_iter().map(with_models)).await;
    found.retain(|(provider, models)| {
        provider.is_cli() || provider.default_model.is_some() || !models.is_empty()
    });

    // A provider may be the only one found and yet not fill the default panel, since that can hold
    // a local server which did not answer.
    let is_only = found.len() == 1;
    for (provider, models) in &mut found {
        // The served list is preferred, since the address may be a gateway's. If that list is too
        // short for a panel, the vendor's own models are the best guess.
        if models.len() < 2 && !provider.solo_panel.is_empty() && (is_only || fills_panel(provider))
        {
            models.clone_from(&provider.solo_panel);
        }
    }
    found
}

/// Returns the providers that are ready, together with the keyless presets, which are the usual
/// local servers. A project's own providers are left out, since the panel goes into the user's
/// config and must work outside this project.
fn usable_providers(registry: &Registry) -> Vec<Arc<Provider>> {
    let mut providers = registry.all();
    for preset in presets::PRESETS.iter() {
        if preset.keyless && registry.get(&preset.name).is_none() {
            providers.extend(registry.provider(&preset.name).ok());
        }
    }
    providers
        .retain(|provider| provider.problem.is_none() && !registry.is_from_project(&provider.name));
    providers
}

/// Returns true if any member of `panel` is a model of `provider`.
fn has_seat(provider: &Provider, panel: &[Participant]) -> bool {
    panel.iter().any(|seat| seat.provider.name == provider.name)
}

/// Tells the user where a provider came from: a CLI, the variable with its key, a local server or
/// the config.
fn describe_source(provider: &Provider) -> String {
    match &provider.key_variable {
        _ if provider.is_cli() => "agent CLI".to_owned(),
        Some(variable) => variable.clone(),
        None if provider.is_local() => "local server".to_owned(),
        None => "config".to_owned(),
    }
}

/// Asks `provider` what it serves, and returns a few chat models of different families, best first:
/// its own default and panel, then each vendor's default, then the rest. A failure gives an empty
/// list.
async fn best_served_models(provider: &Provider) -> Vec<String> {
    let call = provider.call(None, Default::default());
    let Ok(adapter) = provider.adapter.ready().await else { return Vec::new() };
    let mut models = adapter.list_models(&call, LIST_TIMEOUT).await.unwrap_or_default();
    models.retain(|model| {
        can_chat(model)
            && !provider.is_alias(model)
            && !provider.catalog.row(Some(model)).is_retired()
    });

    let vendors_defaults = presets::PRESETS.iter().filter_map(|preset| preset.model.as_ref());
    let preferred =
        provider.default_model.iter().chain(&provider.solo_panel).chain(vendors_defaults);
    let preferred: Vec<_> = preferred.map(|model| family(model)).collect();
    let rank = |model: &String| preferred.iter().position(|known| *known == family(model));
    // A vendor's long list is mostly older models, and nothing in it says which are good.
    if !provider.is_local() && !provider.serves_many_makers() && provider.default_model.is_some() {
        models.retain(|model| rank(model).is_some());
    }
    models.sort_by_cached_key(|model| {
        // A gateway's variant of a model, such as `vendor/model:free`, comes after the plain one.
        let is_variant = model.contains(':') && model.contains('/');
        (rank(model).unwrap_or(usize::MAX), is_variant)
    });

    let mut families = HashSet::new();
    models.retain(|model| families.insert(family(model)));
    models.truncate(MOST_OFFERED);
    models
}

/// Compiles and caches the adapters of the user's panels, so that the first run need not wait for
/// that. A failure is ignored here, since that run will report it.
pub async fn warm_up(registry: &Registry) {
    let names = registry.choices.panels.values().flatten();
    let named = names.filter_map(|name| registry.participant(name).ok());
    let mut providers: Vec<_> =
        registry.default_panel().into_iter().chain(named).map(|member| member.provider).collect();
    // An editor may have keys that this shell lacks, and most providers use this adapter.
    providers.extend(registry.provider("openai").ok());
    for provider in providers {
        let _ = provider.adapter.ready().await;
    }
}

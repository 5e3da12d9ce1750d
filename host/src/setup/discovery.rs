//! The models that this machine could put on a panel.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use brainstorm_core::attribution::family;
use futures::future::join_all;

use crate::engine::can_chat;
use crate::providers::{Provider, Registry, presets};

const PATIENCE: Duration = Duration::from_secs(5);
/// How many of a gateway's or a local server's models are offered, and how many are proposed.
const MOST_OFFERED: usize = 8;
const PANEL: usize = 3;

pub struct Candidate {
    /// As `--models` takes it.
    pub name: String,
    /// Where it was found.
    pub source: String,
    pub is_proposed: bool,
}

/// Asks the usual local servers, and any gateway, what they serve. No model is called.
pub async fn candidates(registry: &Registry) -> Vec<Candidate> {
    let mut providers = registry.all();
    let unlisted =
        presets::PRESETS.iter().filter(|it| it.keyless && registry.get(&it.name).is_none());
    providers.extend(unlisted.filter_map(|preset| registry.provider(&preset.name).ok()));
    // The panel goes into the user's own config, and must work outside this project.
    providers.retain(|it| it.problem.is_none() && !registry.is_projects(&it.name));
    let default_panel = registry.default_panel();
    let is_seated = |it: &Provider| default_panel.iter().any(|seat| seat.provider.name == it.name);
    let has_all_seats = |it: &Provider| {
        is_seated(it) && default_panel.iter().all(|seat| seat.provider.name == it.name)
    };
    let wants_list = |it: &Provider| it.serves_many() || has_all_seats(it) && !it.is_cli();
    let listed = join_all(providers.iter().map(|it| served(it, wants_list(it)))).await;
    let mut found: Vec<_> = providers.iter().zip(listed).collect();
    found.retain(|(it, models)| it.is_cli() || it.default_model.is_some() || !models.is_empty());
    // A provider may be the only one found and yet not have all seats, since the default panel can
    // hold a local server that did not answer.
    let is_only = found.len() == 1;
    for (provider, models) in &mut found {
        // The served list comes first, since the address may be a gateway's. If that list is too short
        // for a panel, the vendor's own models are the best guess.
        if models.len() < 2
            && !provider.own_panel.is_empty()
            && (is_only || has_all_seats(provider))
        {
            models.clone_from(&provider.own_panel);
        }
    }
    // A gateway's models only fill the seats that the others leave.
    found.sort_by_key(|(_, models)| !models.is_empty());
    let (mut candidates, mut families) = (Vec::new(), HashSet::new());
    for (provider, models) in found {
        let source = match &provider.key_variable {
            _ if provider.is_cli() => "agent CLI".to_owned(),
            Some(variable) => variable.clone(),
            None if provider.is_local() => "local server".to_owned(),
            None => "config".to_owned(),
        };
        let is_own_panel = !models.is_empty() && models == provider.own_panel;
        let may_join =
            provider.joins_unasked || provider.is_local() || is_own_panel || is_seated(provider);
        if models.is_empty() {
            let is_new = may_join
                && families
                    .insert(family(provider.default_model.as_ref().unwrap_or(&provider.name)));
            candidates.push(Candidate {
                name: provider.name.clone(),
                source: source.clone(),
                is_proposed: is_new,
            });
        }
        for model in models {
            let is_proposed = may_join && families.len() < PANEL && families.insert(family(&model));
            candidates.push(Candidate {
                name: format!("{}:{model}", provider.name),
                source: source.clone(),
                is_proposed,
            });
        }
    }
    candidates
}

/// Different models of one provider: its own default, then each vendor's, then the rest.
async fn served(provider: &Arc<Provider>, is_wanted: bool) -> Vec<String> {
    let list = async {
        let call = provider.call(None, Default::default());
        provider.adapter.ready().await.ok()?.list_models(&call, PATIENCE).await.ok()
    };
    let mut models = if is_wanted { list.await.unwrap_or_default() } else { Vec::new() };
    models.retain(|model| {
        can_chat(model)
            && !provider.is_alias(model)
            && !provider.catalog.row(Some(model)).is_retired()
    });
    let defaults = provider
        .default_model
        .iter()
        .chain(&provider.own_panel)
        .chain(presets::PRESETS.iter().filter_map(|it| it.model.as_ref()));
    let defaults: Vec<_> = defaults.map(|model| family(model)).collect();
    let rank = |model: &String| defaults.iter().position(|it| *it == family(model));
    // A vendor's long list is mostly older models, and nothing in it says which are good.
    if !provider.is_local() && !provider.serves_many() && provider.default_model.is_some() {
        models.retain(|model| rank(model).is_some());
    }
    models.sort_by_cached_key(|model| {
        (rank(model).unwrap_or(usize::MAX), model.contains(':') && model.contains('/'))
    });
    let mut families = HashSet::new();
    models.retain(|model| families.insert(family(model)));
    models.truncate(MOST_OFFERED);
    models
}

/// Compiles the adapters that a first debate would wait for. A failure shows itself in that debate.
pub async fn warm_up(registry: &Registry) {
    let named = registry
        .choices
        .panels
        .values()
        .flatten()
        .filter_map(|name| registry.participant(name).ok());
    let mut providers: Vec<_> =
        registry.default_panel().into_iter().chain(named).map(|it| it.provider).collect();
    // An editor may have keys that this shell lacks, and most providers use this adapter.
    providers.extend(registry.provider("openai").ok());
    for provider in providers {
        let _ = provider.adapter.ready().await;
    }
}

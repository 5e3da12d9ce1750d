//! Builds an API provider from a config entry. Such a provider is reached over HTTP or, with some
//! plugins, reaches nothing. `cli/entry.rs` does the same for CLIs.

use std::sync::Arc;

use anyhow::{bail, ensure};

use super::connection::connect;
use super::presets::{self, Preset};
use super::{Factory, Provider, ollama};
use crate::config::{Env, Price, ProviderEntry};
use crate::models::Seller;
use crate::plugin::Plugin;
use crate::text::nearest;

/// The adapter to use when neither the entry nor its preset names one.
const DEFAULT_ADAPTER: &str = "openai";

/// Returns the preset that an entry starts from, if any.
///
/// That is the preset called `name`, or else the one that the entry's `type` names, provided that
/// it works with the entry's `adapter`. Failing both, an entry without a URL of its own gets the
/// preset that is named like its `adapter`.
pub fn preset_for(name: &str, entry: &ProviderEntry) -> Option<&'static Preset> {
    let fits_adapter = |preset: &&Preset| {
        entry.adapter.as_deref().is_none_or(|adapter| preset.works_with(adapter))
    };
    if let Some(preset) = presets::find(name).filter(fits_adapter) {
        return Some(preset);
    }
    if let Some(kind) = &entry.kind
        && let Some(preset) = presets::find(kind.trim()).filter(fits_adapter)
    {
        return Some(preset);
    }
    if entry.base_url.is_some() {
        return None;
    }
    presets::find(entry.adapter.as_deref()?)
}

/// Builds the API provider that `entry` describes. `plugin` is a third party's adapter, to which no
/// preset applies.
///
/// An error means that the entry is invalid. A provider that only lacks its key is still returned,
/// with its `problem` set.
pub fn build(
    factory: &Factory,
    name: &str,
    entry: &ProviderEntry,
    plugin: Option<Arc<Plugin>>,
) -> anyhow::Result<Provider> {
    let config = &factory.config;
    check_type(entry)?;
    check_prices(entry)?;

    let preset = if plugin.is_some() { None } else { preset_for(name, entry) };
    let adapter = match plugin {
        Some(plugin) => plugin,
        None => factory.built_in(adapter_name(entry, preset))?,
    };
    ensure!(
        !adapter.is_built_in || adapter.manifest.http.is_some(),
        "the {} adapter runs a CLI. Add \"type\": \"cli\"",
        adapter.manifest.name
    );

    let mut provider = Provider::new(name, adapter, entry, config.settings.timeout);
    provider.harness = format!("{name}-api");
    if provider.adapter.is_built_in {
        // A built-in adapter serves many vendors, so its own default model fits only its preset.
        provider.default_model = entry.model.clone();
    }
    if let Some(preset) = preset {
        apply_preset(preset, entry, &config.env, &mut provider);
    }
    connect(preset, entry, config, &mut provider)?;

    let seller = seller_of(preset, &provider);
    provider.catalog.use_table(seller, &config.paths.data_dir);
    Ok(provider)
}

/// Returns the seller whose rows in the table of models apply to `provider`. A provider without a
/// preset counts as a gateway, unless it is a local server that takes no key.
fn seller_of(preset: Option<&Preset>, provider: &Provider) -> Seller {
    match preset {
        Some(preset) => preset.price_id.clone().map_or(Seller::Unlisted, Seller::Named),
        None if !provider.is_local() || provider.has_credential() => Seller::Gateway,
        None => Seller::Unlisted,
    }
}

/// Returns the name of the built-in adapter for `entry`: the one that it names, or else its
/// preset's, or else the default. An Ollama entry with options for OpenAI's formats gets the
/// default too.
fn adapter_name<'a>(entry: &'a ProviderEntry, preset: Option<&'a Preset>) -> &'a str {
    match (&entry.adapter, preset) {
        (Some(named), _) => named,
        (None, Some(preset))
            if preset.name == ollama::NAME && ollama::needs_openai_format(entry) =>
        {
            DEFAULT_ADAPTER
        }
        (None, Some(preset)) => &preset.adapter,
        (None, None) => DEFAULT_ADAPTER,
    }
}

/// Fails if the entry's `type` looks like a misspelling of a preset, `api` or `cli`. Any other
/// unknown `type` is accepted as a mere label.
fn check_type(entry: &ProviderEntry) -> anyhow::Result<()> {
    let Some(kind) = entry.kind.as_deref().map(str::trim) else { return Ok(()) };
    let known = presets::PRESETS.iter().map(|preset| preset.name.as_str()).chain(["api", "cli"]);
    if let Some(meant) = nearest(kind, known)
        && !meant.eq_ignore_ascii_case(kind)
    {
        bail!("its `type` is `{kind}`. Write `{meant}` if you meant that, or else leave it out");
    }
    Ok(())
}

/// Fails if the entry gives a negative price, for itself or for one of its models.
fn check_prices(entry: &ProviderEntry) -> anyhow::Result<()> {
    let model_prices = entry.models.values().filter_map(|facts| facts.price);
    let mut rates = entry.price.into_iter().chain(model_prices).flat_map(Price::rates);
    ensure!(
        rates.all(|rate| rate >= 0.0),
        "its `price` is negative. Give dollars for a million tokens"
    );
    Ok(())
}

/// Gives `provider` the preset's default model, panel, options, aliases and media types. The
/// entry's own model and options win over the preset's, and so does a model in the preset's
/// `_DEFAULT_MODEL` variable.
fn apply_preset(preset: &Preset, entry: &ProviderEntry, env: &Env, provider: &mut Provider) {
    let entry_model = entry.model.as_deref().filter(|model| *model != "default");
    let chosen = entry_model.or(preset.setting(env, "DEFAULT_MODEL"));
    provider.default_model = chosen.or(preset.model.as_deref()).map(String::from);
    // A gateway in the config may serve none of the vendor's other models.
    if chosen.is_none() && entry.base_url.is_none() {
        provider.solo_panel.clone_from(&preset.panel);
    }

    provider.options.extend(preset.options.clone());
    provider.options.extend(entry.options.clone());
    provider.aliases.extend(preset.aliases.iter().cloned());
    if let Some(media_types) = &preset.media_types {
        provider.media_types = media_types.clone();
    }
}

/// Returns the variable that the entry's `apiKeyEnv` names, trimmed. Returns None if that setting
/// is absent, blank or `NONE`.
pub(super) fn named_key_variable(entry: &ProviderEntry) -> Option<&str> {
    let written = entry.api_key_env.as_deref()?.trim();
    let names_nothing = written.is_empty() || written.eq_ignore_ascii_case("none");
    if names_nothing { None } else { Some(written) }
}

/// Returns the bare name of a variable that was written as `NAME`, `$NAME` or `${NAME}`.
///
/// Fails if the text has other characters than a name can, or is long and has lowercase letters. It
/// is then most likely a pasted key, so the error doesn't repeat it.
pub(super) fn variable_name(written: &str) -> anyhow::Result<String> {
    let name = written.trim_start_matches(['$', '{']).trim_end_matches('}');
    let is_uppercase = !name.contains(|c: char| c.is_ascii_lowercase());
    ensure!(
        name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && (is_uppercase || name.len() < 32),
        "the key variable must be the name of a variable, such as OPENAI_API_KEY, and never the key itself"
    );
    Ok(name.to_owned())
}

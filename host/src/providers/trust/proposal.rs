//! A proposal is a provider that someone other than the user asks for. This file builds its
//! preview, identifies it for approval, and decides whether it grants anything new.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::ensure;
use brainstorm_core::name::Name;
use serde_json::{Value, json};

use super::{Approval, ThirdPartyAdapter, visible};
use crate::config::{Auth, Config, Env, ProviderEntry};
use crate::http;
use crate::plugin::Adapters;
use crate::providers::ollama::RouteRoot;
use crate::providers::presets::{self, PRESETS, Preset};
use crate::providers::{Factory, Provider, api, cli, clouds};

/// The settings that an API entry may have and still need no approval. Any other setting needs one,
/// including any that is added later.
const PLAIN_API_SETTINGS: &[&str] =
    &["type", "model", "adapter", "defaultPanel", "baseURL", "apiKeyEnv"];
/// The same for a CLI entry.
const PLAIN_CLI_SETTINGS: &[&str] =
    &["type", "model", "adapter", "defaultPanel", "backend", "promptVia"];
/// The value of `apiKeyEnv` that means that no key is sent.
pub(super) const NO_KEY: &str = "NONE";

/// A provider that has been asked for but not yet granted anything.
pub struct Proposal {
    /// Its settings. For a plugin, the manifest's defaults are written out, so that one grant has
    /// one form.
    entry: ProviderEntry,
    /// Its third-party adapter, or None for a built-in one.
    plugin: Option<ThirdPartyAdapter>,
    /// The provider as it would be, but with no key.
    pub(super) preview: Provider,
    grants_nothing_new: bool,
}

impl Proposal {
    /// Works out what `entry` would be granted. This reads no variable that the entry names, and
    /// runs and sends nothing. Fails if the entry is invalid, or if its grant can't be shown in
    /// full yet.
    pub fn new(
        factory: &Factory,
        name: &str,
        entry: &ProviderEntry,
        plugin: Option<ThirdPartyAdapter>,
    ) -> anyhow::Result<Self> {
        let mut entry = normalized(entry, plugin.as_ref())?;
        let keyless = keyless_factory(factory);
        let mut preview = build_preview(&keyless, name, &entry, plugin.as_ref())?;
        // A manifest's login takes effect only once it is written into the entry.
        if plugin.is_some()
            && let Some(login) = wanted_login(&preview)
        {
            entry.auth = Some(login);
            preview = build_preview(&keyless, name, &entry, plugin.as_ref())?;
        }

        // What can't be shown yet can't be approved: a region that is set later would complete it.
        let is_cloud = api::preset_for(name, &entry).is_some_and(|preset| preset.cloud.is_some());
        if is_cloud
            && preview.grant.http.is_none()
            && let Some(problem) = &preview.problem
        {
            ensure!(plugin.is_some() || preview.is_cli(), problem.message.clone());
        }
        if let Some(model) = &preview.default_model {
            ensure!(
                visible(model) == *model && Name::parse(&format!("{name}:{model}")).is_ok(),
                "its model is not a model's name: one short line of plain text"
            );
        }

        if plugin.is_some() && !preview.is_cli() {
            write_out_endpoint(&mut entry, &preview);
        }

        // A user who writes `ollama:MODEL` means the prompt to stay on their machine.
        let name_misleads = presets::is_self_hosted(&name.to_lowercase()) && !preview.is_local();
        let grants_nothing_new = !name_misleads && grants_nothing_new(&keyless, &entry, &preview);
        Ok(Self { entry, plugin, preview, grants_nothing_new })
    }

    pub fn name(&self) -> &str {
        &self.preview.name
    }

    pub fn entry(&self) -> &ProviderEntry {
        &self.entry
    }

    pub fn plugin(&self) -> Option<&ThirdPartyAdapter> {
        self.plugin.as_ref()
    }

    /// Returns true if this provider can reach nothing that a caller couldn't reach already, so
    /// that it needs no approval.
    pub fn grants_nothing_new(&self) -> bool {
        self.grants_nothing_new
    }

    /// Returns the id under which this proposal's approval is stored. It covers the settings and
    /// the plugin's hash. For a built-in adapter it covers the provider's name instead, since the
    /// name picks the preset.
    pub fn approval_id(&self) -> String {
        let adapter = match &self.plugin {
            Some(plugin) => &plugin.sha256,
            None => self.name(),
        };
        approval_id(&self.entry, adapter)
    }

    /// Returns the record to store if the user approves this proposal.
    pub fn approval(&self) -> Approval {
        let files = self.plugin.iter().map(|plugin| (plugin.path.clone(), plugin.sha256.clone()));
        Approval { id: self.approval_id(), what: self.summary(), files: files.collect() }
    }

    /// Returns true if the user has approved this exact proposal, or has installed its plugin with
    /// the same settings.
    pub fn is_approved(&self, factory: &Factory) -> bool {
        matches!(factory.approvals().get(&self.approval_id()), Ok(Some(_)))
            || factory.plugins().all().flatten().any(|installed| installed.covers(self))
    }

    /// Returns true if other builds at this plugin's path were approved or installed, but never
    /// this one.
    pub fn has_changed(&self, factory: &Factory) -> bool {
        let Some(plugin) = &self.plugin else { return false };

        let mut known_hashes = Vec::new();
        for mut approval in factory.approvals().all() {
            if let Some(sha256) = approval.files.remove(&plugin.path) {
                known_hashes.push(sha256);
            }
        }
        for installed in factory.plugins().all().flatten() {
            if installed.source == plugin.path {
                known_hashes.push(installed.sha256);
            }
        }
        !known_hashes.is_empty() && !known_hashes.contains(&plugin.sha256)
    }

    /// Fails if the plugin's manifest asks for a key, a login, a command or some of the user's
    /// variables that the user's `written` entry doesn't state. The error says what to add to the
    /// entry.
    ///
    /// Writing a plugin's path shows the user nothing of its manifest. So that alone must not let a
    /// stranger pick one of their variables, or run a program.
    pub fn check_stated_in(&self, written: &ProviderEntry, env: &Env) -> anyhow::Result<()> {
        let name = self.name();
        let grant = &self.preview.grant;
        if let (Some(http), Some(variable)) = (&grant.http, &self.preview.key_variable) {
            ensure!(
                written.api_key_env.is_some(),
                "{name}'s plugin asks to send the value of {variable} to {}. To allow that, add \
                 \"apiKeyEnv\": \"{variable}\" to its entry, or name another variable or NONE.",
                http.base_url
            );
        }

        if let (Some(http), Some(issuer)) = (&grant.http, self.preview.issuer()) {
            ensure!(
                written.auth.is_some() || written.api_key_command.is_some(),
                "{name}'s plugin asks to use {} at {}. To allow that, add \"auth\": {} to its entry.",
                issuer.source.name(),
                http.base_url,
                json!(http.auth)
            );
        }

        if let Some(process) = &grant.process {
            ensure!(
                written.is_cli(),
                "{name}'s plugin asks to run `{}`, and `brainstorm plugin check` shows how. To allow \
                 that, add \"type\": \"cli\" to its entry.",
                process.template.program
            );
            let unstated = process.unstated_variables(env);
            let env_to_add: BTreeMap<_, _> =
                unstated.iter().map(|variable| (variable, format!("${variable}"))).collect();
            ensure!(
                unstated.is_empty(),
                "{name}'s plugin asks to hand `{}` variables of yours. To allow that, add \
                 \"env\": {} to its entry.",
                process.template.program,
                json!(env_to_add)
            );
        }
        Ok(())
    }

    /// Builds the real provider, with its key. Call this only for a proposal that is approved or
    /// grants nothing new.
    pub fn build(&self, factory: &Factory) -> anyhow::Result<Provider> {
        let provider = factory.assemble(self.name(), &self.entry, self.plugin.as_ref())?;
        // The user was not asked about a CLI that grants nothing new, so it gets no more trust than
        // a detected one.
        Ok(if self.grants_nothing_new { cli::as_detected(factory, provider) } else { provider })
    }
}

/// Returns `entry` with the different ways to write the same thing reduced to one, so that equal
/// grants get the same approval id. Fails if an API entry has a CLI's settings.
fn normalized(
    entry: &ProviderEntry,
    plugin: Option<&ThirdPartyAdapter>,
) -> anyhow::Result<ProviderEntry> {
    let mut entry = entry.clone();
    entry.args.take_if(|args| args.is_empty());
    ensure!(
        entry.is_cli() || (entry.command.is_none() && entry.backend.is_none()),
        "it is an API provider, and has a `command` or `backend`. Make it a `cli` one, or drop that"
    );
    entry.kind.take_if(|kind| kind.eq_ignore_ascii_case("api"));

    if let Some(adapter) = plugin {
        // The plugin is identified by its hash, however the entry named it.
        entry.plugin = None;
        entry.adapter = None;
        entry.kind = adapter.runs_command(&entry).then(|| "cli".into());
    }
    if entry.is_cli() {
        entry.api_key_env.take_if(|variable| variable.eq_ignore_ascii_case(NO_KEY));
    }
    Ok(entry)
}

/// Writes the URL and the key variable that `preview` uses into `entry`, whether they came from the
/// entry or from the plugin's manifest. Both are cleared if the plugin sends no requests.
fn write_out_endpoint(entry: &mut ProviderEntry, preview: &Provider) {
    let Some(http) = &preview.grant.http else {
        entry.base_url = None;
        entry.api_key_env = None;
        return;
    };
    entry.base_url = Some(format!("{}{}", http.base_url, query(entry)));
    entry.api_key_env = Some(preview.key_variable.clone().unwrap_or(NO_KEY.into()));
}

/// Returns the settings that `entry` sets, by their names in the config file.
pub(super) fn settings(entry: &ProviderEntry) -> BTreeMap<String, Value> {
    let unset = json!(ProviderEntry::default());
    let Value::Object(all) = json!(entry) else { unreachable!("an entry is a struct") };
    all.into_iter().filter(|(name, value)| unset[name] != *value).collect()
}

/// Returns the approval id for these settings with this `adapter`, which is a plugin's hash or a
/// provider's name. The model and `defaultPanel` are left out, since any caller may name the
/// provider with another model.
pub(super) fn approval_id(entry: &ProviderEntry, adapter: &str) -> String {
    let entry = ProviderEntry { model: None, default_panel: None, ..entry.clone() };
    Approval::id_of(&json!(["provider", adapter, settings(&entry)]))
}

/// Returns the query of the entry's base URL with its `?`, or an empty string if it has none.
pub(super) fn query(entry: &ProviderEntry) -> &str {
    let url = entry.base_url.as_deref().unwrap_or_default().trim();
    url.find('?').map_or("", |start| &url[start..])
}

/// Returns the cloud login that the preview's auth scheme calls for, if the preview has no
/// credential yet.
fn wanted_login(preview: &Provider) -> Option<Auth> {
    let auth = &preview.grant.http.as_ref()?.auth;
    (auth.is_login() && !preview.has_credential()).then(|| auth.clone())
}

/// Returns a factory that can read no key. It knows only the variables that the vendors' base URLs
/// come from, and no config file.
fn keyless_factory(factory: &Factory) -> Factory {
    let real = &factory.config;
    let is_url_variable = |preset: &Preset, name: &str| {
        preset.env.iter().any(|prefix| name.strip_suffix("_BASE_URL") == Some(prefix))
    };
    let url_variables = real.env.iter().filter(|(name, _)| {
        PRESETS.iter().any(|preset| is_url_variable(preset, name))
            || clouds::is_location_variable(name)
    });

    let config = Config {
        env: url_variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        paths: real.paths.clone(),
        settings: real.settings.clone(),
        user: None,
        project: None,
        warnings: Vec::new(),
        errors: Vec::new(),
    };
    Factory { adapters: Adapters::new(config.paths.cache_dir.clone()), config: Arc::new(config) }
}

/// Builds the provider that `entry` describes with the `keyless` factory, and without the query of
/// its URL.
///
/// Parsing a URL registers its query's values as secrets, and a stranger who could do that could
/// have any phrase masked in every answer.
fn build_preview(
    keyless: &Factory,
    name: &str,
    entry: &ProviderEntry,
    plugin: Option<&ThirdPartyAdapter>,
) -> anyhow::Result<Provider> {
    let without_query = |url: &str| url.split('?').next().unwrap_or(url).to_owned();
    let entry =
        ProviderEntry { base_url: entry.base_url.as_deref().map(without_query), ..entry.clone() };
    keyless.assemble_without_secrets(name, &entry, plugin)
}

/// Returns true if an entry needs no approval. It must have only plain settings, and be one of
/// these:
///
/// - A built-in CLI that any caller could ask anyway.
/// - An adapter that reaches nothing.
/// - A server on loopback that gets no key, and only requests that a built-in adapter could send.
/// - A built-in adapter that sends a vendor's key to that vendor's own URL, unless it is a cloud.
fn grants_nothing_new(keyless: &Factory, entry: &ProviderEntry, preview: &Provider) -> bool {
    let sets_only = |plain: &[&str]| settings(entry).keys().all(|name| plain.contains(&&**name));
    let is_built_in = preview.adapter.is_built_in;
    if preview.is_cli() {
        return is_built_in
            && sets_only(PLAIN_CLI_SETTINGS)
            && cli::is_open_to_any_caller(keyless, preview);
    }
    if !sets_only(PLAIN_API_SETTINGS) || !query(entry).is_empty() {
        return false;
    }

    let Some(http) = &preview.grant.http else { return true };
    let entrys_preset = api::preset_for(&preview.name, entry);
    // A cloud's variables are often there for other programs.
    if entrys_preset.is_some_and(|preset| preset.cloud.is_some()) {
        return false;
    }

    let variable_behind_login = http.issuer().and_then(|issuer| issuer.stands_in_for.as_ref());
    let Some(key_variable) = preview.key_variable.as_ref().or(variable_behind_login) else {
        return http.base_url.is_loopback() && has_only_built_in_routes(keyless, http);
    };

    let owns_url_and_key = |preset: &Preset| {
        let url = preset.setting(&keyless.config.env, "BASE_URL").or(preset.base_url.as_deref());
        let url = url.and_then(|url| Some(RouteRoot::parse(url, &preview.adapter).ok()?.url));
        // Another vendor's preset would bring its prices and aliases along.
        entrys_preset.is_none_or(|used| used.name == preset.name)
            && url.as_ref() == Some(&http.base_url)
            && preset.env.iter().any(|prefix| *key_variable == format!("{prefix}_API_KEY"))
    };
    is_built_in && PRESETS.iter().any(owns_url_and_key)
}

/// Returns true if some built-in adapter has each of the grant's routes too. Other routes could
/// drive a local service that is no model server.
fn has_only_built_in_routes(factory: &Factory, http: &http::HttpGrant) -> bool {
    let built_in: Vec<_> =
        Adapters::built_in_names().filter_map(|name| factory.adapters.built_in(name)).collect();
    http.routes.iter().all(|route| {
        let mut known_routes = built_in.iter().flat_map(|adapter| adapter.manifest.routes());
        known_routes.any(|known| {
            known.method.eq_ignore_ascii_case(&route.method)
                && known.path == route.path
                && (known.encoded_slashes || !route.encoded_slashes)
        })
    })
}

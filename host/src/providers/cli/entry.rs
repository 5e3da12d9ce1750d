//! Builds a provider from a config entry of type `cli`. The entry names a built-in CLI, a backend,
//! a plugin, or a custom command of the user's own.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use serde_json::json;

use super::backends::{self, Backend};
use super::presets::{self, CliPreset, TEMPLATE_ADAPTER};
use crate::config::{Config, ProviderEntry, parse_switch};
use crate::models::Metered;
use crate::plugin::{self, Plugin};
use crate::process::{Assignments, PrivateFolders, ProcessGrant, PromptVia, Template};
use crate::providers::{Factory, Provider};
use crate::text::matches_pattern;

/// The `adapter` of an entry that gives its own command and arguments.
const CUSTOM: &str = "custom";
const CWD_UNUSED: &str =
    "Its `cwd` is not applied: only a custom command starts outside an empty folder.";

/// Builds the provider for an entry of type `cli`. `plugin` is a third party's adapter.
///
/// An error means that the entry is invalid. A CLI that only can't run here, as when it isn't
/// installed, is still returned, with its `problem` set.
pub fn build(
    factory: &Factory,
    name: &str,
    entry: &ProviderEntry,
    plugin: Option<Arc<Plugin>>,
) -> anyhow::Result<Provider> {
    let (preset, backend) =
        if plugin.is_some() { (None, None) } else { preset_and_backend(name, entry)? };
    let adapter = match plugin {
        Some(plugin) => plugin,
        None => {
            let presets_adapter = preset.and_then(|preset| preset.adapter.as_deref());
            factory.built_in(presets_adapter.unwrap_or(TEMPLATE_ADAPTER))?
        }
    };

    let presets_command = preset.and_then(|preset| preset.command.as_ref());
    let declared = presets_command.or(adapter.manifest.command.as_ref());
    let mut template = match declared {
        Some(declared) => declared_template(declared, entry)?,
        None => custom_template(factory, entry)?,
    };
    if let Some(backend) = backend {
        backend.redirect(&mut template, entry)?;
    }
    template.validate()?;

    // A declared command counts on its empty folder: in another, agents pick up hooks and skills.
    let cwd = if declared.is_some() { None } else { entry.cwd.clone() };
    // The built-in CLI whose own files and billing apply. A backend has none of claude's.
    let known_cli = if backend.is_some() {
        None
    } else {
        preset.or_else(|| preset_for_program(&template.program))
    };
    let mut grant = new_grant(template, cwd, entry, &factory.config);
    if let Some(known_cli) = known_cli {
        grant.own_files = known_cli.own_files.clone();
        grant.keeps_tools = known_cli.keeps_tools;
    }

    let mut provider = Provider::new(name, adapter, entry, factory.config.settings.cli_timeout);
    if let Some(preset) = preset {
        apply_preset(preset, entry, &mut provider);
    }
    if let Some(backend) = backend {
        apply_backend(backend, entry, &mut provider)?;
    }
    if let Some(known_cli) = known_cli {
        let metered = metered_models(known_cli, entry, &grant);
        provider.catalog.set_metered(metered, &factory.config.paths.data_dir);
    }
    for (key, value) in command_options(&grant) {
        provider.options.entry(key).or_insert(value);
    }
    if grant.cwd != entry.cwd {
        provider.remarks.push(CWD_UNUSED.into());
    }

    provider.problem = grant.problem();
    provider.grant = Arc::new(plugin::AdapterGrant { http: None, process: Some(grant) });
    Ok(provider)
}

/// Gives `provider` a built-in CLI's harness, aliases and options, and a remark on how that CLI is
/// tested. The entry's own options win over the preset's.
fn apply_preset(preset: &CliPreset, entry: &ProviderEntry, provider: &mut Provider) {
    provider.harness = preset.harness.clone();
    provider.aliases.extend(preset.aliases.iter().cloned());
    provider.options.insert("agent".into(), true.into());
    provider.options.extend(preset.options.clone());
    provider.options.extend(entry.options.clone());
    provider.remarks.push(preset.testing_remark());
}

/// Gives `provider` a backend's default model and key variable, where the entry names none of its
/// own. Fails if the entry's `apiKeyEnv` is not the name of a variable.
fn apply_backend(
    backend: &Backend,
    entry: &ProviderEntry,
    provider: &mut Provider,
) -> anyhow::Result<()> {
    let model = entry.model.clone().filter(|model| model != "default");
    provider.default_model = Some(model.unwrap_or_else(|| backend.model.clone()));
    provider.key_variable = Some(backend.key_variable(entry)?);
    provider.remarks.push(format!("Backend: {}.", backend.name));
    Ok(())
}

/// Returns the models of a CLI that are billed by the token, outside the subscription. Usually the
/// preset lists them. If the entry's `env` gives the CLI an API key or a cloud account, it is all
/// of them.
fn metered_models(preset: &CliPreset, entry: &ProviderEntry, grant: &ProcessGrant) -> Metered {
    let variables = grant.variables();
    // Some of those variables are switches, which may be turned off.
    let is_on = |name: &str| {
        variables
            .get(name)
            .is_some_and(|value| !value.is_empty() && parse_switch(value) != Ok(false))
    };
    let selects_api_account =
        |name: &str| preset.metered_by.iter().any(|pattern| matches_pattern(pattern, name));

    let mut metered = preset.metered.clone();
    if entry.env.keys().any(|name| selects_api_account(name) && is_on(name)) {
        metered.models = vec!["*".into()];
    }
    metered
}

/// Returns the CLI preset and the backend that an entry uses. No preset means a custom command.
///
/// The entry's `adapter` and `backend` name them, and an unknown name is an error. Without those
/// settings the provider's own `name` picks them, unless the entry gives a whole command.
fn preset_and_backend(
    name: &str,
    entry: &ProviderEntry,
) -> anyhow::Result<(Option<&'static CliPreset>, Option<&'static Backend>)> {
    let is_whole_command = entry.command.is_some() && entry.args.is_some();
    let backend = match &entry.backend {
        Some(named) => Some(backends::find(named).with_context(|| {
            format!("there is no backend `{named}`. The backends are {}", backends::names())
        })?),
        None if is_whole_command => None,
        None => backends::find(name),
    };
    if backend.is_some() {
        return Ok((presets::find(backends::CLI_PRESET), backend));
    }

    let preset = match entry.adapter.as_deref() {
        Some(CUSTOM | TEMPLATE_ADAPTER) => None,
        Some(named) => Some(presets::find(named).with_context(|| {
            format!("there is no CLI adapter `{named}`. Use {} or {CUSTOM}", presets::names())
        })?),
        None if is_whole_command => None,
        None => presets::find(name),
    };
    Ok((preset, None))
}

/// Returns the template that a preset or a manifest `declared`, with the entry's `command` as its
/// program if the entry has one. Fails if the entry also tries to replace the arguments.
fn declared_template(declared: &Template, entry: &ProviderEntry) -> anyhow::Result<Template> {
    ensure!(
        entry.args.as_ref().is_none_or(Vec::is_empty),
        "its adapter has arguments of its own. Add to them with `extraArgs`, or replace them with \
         \"adapter\": \"{CUSTOM}\" and a `command`"
    );
    let program = entry.command.as_ref().unwrap_or(&declared.program).clone();
    Ok(Template { program, ..declared.clone() })
}

/// Builds the template of a custom CLI from the entry's `command`, `args` and `promptVia`. Fails if
/// there is no command, or if the settings contradict each other.
fn custom_template(factory: &Factory, entry: &ProviderEntry) -> anyhow::Result<Template> {
    let program = entry.command.clone().with_context(|| {
        format!(
            "a custom CLI needs `command` and `args`. Or set `adapter` to one of {}",
            presets::names()
        )
    })?;
    let prompt_via = match entry.prompt_via.as_deref().map(str::to_lowercase).as_deref() {
        None | Some("arg") => PromptVia::Arg,
        Some("stdin") => PromptVia::Stdin,
        Some(other) => bail!("`promptVia` is `{other}`. Set it to arg or stdin"),
    };
    let args = entry.args.clone().unwrap_or_default();

    let template = Template { args, prompt_via, ..base_template(factory, program) };
    ensure!(
        entry.uses_output_file != Some(true) || template.mentions("{{outfile}}"),
        "it sets `usesOutputFile`, so put {{{{outfile}}}} in its args"
    );
    Ok(template)
}

/// Returns the built-in CLI that has this program's file name, such as claude for
/// `/opt/bin/claude`.
fn preset_for_program(program: &str) -> Option<&'static CliPreset> {
    presets::find(Path::new(program).file_stem()?.to_str()?)
}

/// Returns a template without arguments, for a custom command to start from.
///
/// If `program` is a built-in CLI, the template has that CLI's state folders, variables and hints,
/// since it needs its login whichever arguments the user gives it. It then sees those folders
/// whole, without a filtered view.
fn base_template(factory: &Factory, program: String) -> Template {
    let known = preset_for_program(&program).and_then(|preset| match &preset.adapter {
        Some(adapter) => factory.built_in(adapter).ok()?.manifest.command.clone(),
        None => preset.command.clone(),
    });
    let Template { mut state, mut pass_env, install_hint, login_hint, .. } =
        known.unwrap_or_default();

    for folder in state.values_mut() {
        folder.only.clear();
        folder.excerpts.clear();
        folder.model_in = None;
        // The program finds a folder that the user has moved through the variable in its path.
        let variables =
            folder.paths.iter().filter_map(|path| path.strip_prefix('$')?.split('/').next());
        pass_env.extend(variables.map(String::from));
    }
    Template { program, state, pass_env, install_hint, login_hint, ..Template::default() }
}

/// Combines a template with the entry's and the user's settings into the grant that its adapter
/// gets.
fn new_grant(
    template: Template,
    cwd: Option<String>,
    entry: &ProviderEntry,
    config: &Config,
) -> ProcessGrant {
    ProcessGrant {
        template,
        extra_args: entry.extra_args.clone(),
        env: Assignments(entry.env.clone()),
        strip_env: entry.strip_env.clone(),
        writable: entry.writable.clone(),
        readable: entry.readable.clone(),
        own_files: Vec::new(),
        cwd,
        sandbox: config.settings.sandbox,
        private: PrivateFolders::from_config(config),
        keeps_tools: false,
        // The user wrote or approved the entry. For a CLI that was only detected, `as_detected`
        // resets this.
        is_named: true,
        server: config.env.clone(),
        probe_cache: Arc::default(),
    }
}

/// Returns the options that tell an adapter what it needs to know about its command, which it
/// cannot see.
fn command_options(grant: &ProcessGrant) -> [(&'static str, serde_json::Value); 5] {
    let template = &grant.template;
    let program = template.program.rsplit(['/', '\\']).next();
    [
        ("program", json!(program)),
        ("login_hint", json!(template.login_hint)),
        ("system_in_prompt", json!(!template.mentions("{{system}}"))),
        ("has_outfile", json!(template.mentions("{{outfile}}"))),
        ("check_login", json!(super::relies_on_login(grant))),
    ]
}

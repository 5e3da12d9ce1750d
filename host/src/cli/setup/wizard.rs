//! `brainstorm setup`, which finds the user's models, writes a panel to the config, and offers to
//! turn on history and to add the server to editors.

use std::io::IsTerminal;
use std::sync::Arc;

use clap::ValueEnum;
use clap::builder::BoolishValueParser;
use dialoguer::{Confirm, MultiSelect};
use serde_json::{Map, json};

use super::InstallTarget;
use crate::cli::output::{self, print};
use crate::config::Config;
use crate::providers::Registry;
use crate::setup::discovery::{self, FoundModel};
use crate::setup::{Client, InstallOptions, json_file};
use crate::text::controls_shown;

/// The name under which the chosen panel is saved in the config.
const PANEL: &str = "default";

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Ask no questions: accept the proposed panel, and turn on only what the flags say
    #[arg(long, short)]
    yes: bool,
    /// The panel, in place of the proposed one
    #[arg(long, short, value_delimiter = ',', value_name = "A,B")]
    pub models: Vec<String>,
    /// Save every run on this machine
    #[arg(long, num_args = 0..=1, default_missing_value = "true", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    history: Option<bool>,
    /// Let models read the project in every kind of run, or with false in none [default: only in a review from git]
    #[arg(long, num_args = 0..=1, default_missing_value = "true", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    deep: Option<bool>,
    /// Add the server to these editors
    #[arg(long, value_delimiter = ',', value_name = "CLIENT", ignore_case = true)]
    install: Vec<Client>,
    #[command(flatten)]
    pub ci: super::ci::Args,
}

/// Runs `brainstorm setup`. Whatever the flags leave open is asked, if there is a terminal. With no
/// terminal, no `--yes` and no other flag, it only shows what it found.
pub async fn run(mut args: Args, registry: &Registry) -> anyhow::Result<()> {
    registry.check_settings()?;
    let config = registry.config();
    let saved = config.user.as_ref().map(|file| file.choices.clone()).unwrap_or_default();
    let is_interactive =
        !args.yes && std::io::stdin().is_terminal() && output::stderr_is_terminal();
    let has_panel = saved.defaults.panel.is_some()
        || !saved.defaults.models.is_empty()
        || saved.panels.contains_key(PANEL);
    let has_flags = !args.models.is_empty()
        || args.history.is_some()
        || args.deep.is_some()
        || !args.install.is_empty();

    let mut found_none = false;
    if has_panel && args.models.is_empty() {
        print(
            "Your config already has a panel, which was not changed. To replace it, add --models.",
        )?;
    } else if args.models.is_empty() {
        let candidates = discovery::candidates(registry).await;
        found_none = candidates.is_empty();
        args.models = choose_panel(candidates, is_interactive, registry)?;
    }
    if !is_interactive && !args.yes && !has_flags {
        return Ok(print(
            "Nothing was changed, since there is no terminal to ask in. To accept the proposed \
             panel, run `brainstorm setup --yes`.",
        )?);
    }
    if !args.models.is_empty() {
        // This fails on a name that is no model, before anything is written.
        registry.panel(&args.models)?;
    }

    if is_interactive {
        print(
            "History keeps questions, files and answers on this machine, to show, search and resume.",
        )?;
        if args.history.is_none() && saved.history.is_none() {
            let question = Confirm::new().with_prompt("Turn on history?").default(false);
            args.history = question.interact()?.then_some(true);
        }
        if args.install.is_empty() {
            args.install = choose_editors(config)?;
        }
    }

    write_config(&args, !saved.defaults.models.is_empty(), config)?;
    install_and_advise(&args.install, found_none).await
}

/// Adds the server to each of `editors`, compiles the adapters ahead of the first run, and prints
/// what to try next. The config is loaded anew, since the wizard has just changed it.
///
/// `has_advised` says that the user has already been told how to add a provider.
async fn install_and_advise(editors: &[Client], has_advised: bool) -> anyhow::Result<()> {
    let mut registry = Registry::load(Arc::new(Config::load()));
    registry.is_for_terminal = true;
    for client in editors {
        let target = InstallTarget { client: *client, file: None };
        let options = InstallOptions { toolsets: Vec::new(), skills: true };
        target.installer(&registry).install(&options, &mut |line| drop(print(&line)))?;
    }
    discovery::warm_up(&registry).await;

    let has_no_choice = registry.chosen_panel().is_ok_and(|panel| panel.is_none());
    if has_no_choice && registry.default_panel().is_empty() {
        if !has_advised {
            print(&format!("No provider is ready. {}", registry.how_to_add_one()))?;
        }
        return Ok(());
    }
    let install =
        if editors.is_empty() { " `brainstorm install EDITOR` adds it to an editor." } else { "" };
    Ok(print(&format!(
        "Try `brainstorm review`, or `brainstorm debate \"Your question\"`.{install}"
    ))?)
}

/// Prints the `candidates`, and returns the names of those for the panel: the user's picks if
/// `is_interactive`, and else the proposed ones. An empty list means that no panel is to be saved.
fn choose_panel(
    candidates: Vec<FoundModel>,
    is_interactive: bool,
    registry: &Registry,
) -> anyhow::Result<Vec<String>> {
    if candidates.is_empty() {
        print(&format!("No model was found for a panel. {}", registry.how_to_add_one()))?;
        return Ok(Vec::new());
    }

    let label = |candidate: &FoundModel| {
        controls_shown(&format!("{} ({})", candidate.name, candidate.source)).into_owned()
    };
    let chosen: Vec<usize> = if is_interactive {
        let items = candidates.iter().map(|candidate| (label(candidate), candidate.is_proposed));
        MultiSelect::new()
            .with_prompt("Choose your panel (Space selects, Enter confirms)")
            .items_checked(items)
            .report(false)
            .interact()?
    } else {
        (0..candidates.len()).filter(|index| candidates[*index].is_proposed).collect()
    };

    print("Found:")?;
    for (index, candidate) in candidates.iter().enumerate() {
        let mark = if chosen.contains(&index) { 'x' } else { ' ' };
        print(&format!("  [{mark}] {}", label(candidate)))?;
    }
    if chosen.len() == 1 {
        print(
            "A panel of one model gives only one opinion. Add a key or a CLI, or pull a second \
             local model, and run this again.",
        )?;
        // A provider that answers by default needs no saved panel, which would keep a later key
        // out.
        if !is_interactive && !registry.default_providers().is_empty() {
            return Ok(Vec::new());
        }
    }
    Ok(chosen.into_iter().map(|index| candidates[index].name.clone()).collect())
}

/// Asks which editors to add the server to. It offers those whose settings file or folder exists,
/// and asks nothing if there are none.
fn choose_editors(config: &Config) -> anyhow::Result<Vec<Client>> {
    let is_installed = |client: &&Client| {
        let file = client.paths(config).file;
        file.exists()
            || file.parent().is_some_and(|folder| folder != config.paths.home && folder.is_dir())
    };
    let found: Vec<_> = Client::value_variants().iter().filter(is_installed).copied().collect();
    if found.is_empty() {
        return Ok(found);
    }
    let chosen =
        MultiSelect::new().with_prompt("Add it to these editors").items(&found).interact()?;
    Ok(chosen.into_iter().map(|index| found[index]).collect())
}

/// Writes the models, `deep` and `history` of `args` to the user's config, if any of them is set.
///
/// The models replace `defaults.models` if the config `has_default_models`. Otherwise they are
/// saved as a named panel, which becomes the default.
fn write_config(args: &Args, has_default_models: bool, config: &Config) -> anyhow::Result<()> {
    let mut changes = Map::new();
    let mut defaults = Map::new();
    if has_default_models && !args.models.is_empty() {
        defaults.insert("models".into(), json!(args.models));
    } else if !args.models.is_empty() {
        changes.insert("panels".into(), json!({PANEL: args.models}));
        defaults.insert("panel".into(), PANEL.into());
    }
    if let Some(deep) = args.deep {
        defaults.insert("deep".into(), deep.into());
    }
    if !defaults.is_empty() {
        changes.insert("defaults".into(), defaults.into());
    }
    if let Some(on) = args.history {
        changes.insert("history".into(), on.into());
    }

    if changes.is_empty() {
        return Ok(());
    }
    json_file::set_in_config(config, changes)?;
    Ok(print(&format!("Wrote {}.", config.paths.config_file.display()))?)
}

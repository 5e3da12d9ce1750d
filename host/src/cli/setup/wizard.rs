//! `brainstorm setup`.

use std::io::IsTerminal;
use std::sync::Arc;

use clap::ValueEnum;
use clap::builder::BoolishValueParser;
use dialoguer::{Confirm, MultiSelect};
use serde_json::{Map, json};

use super::Target;
use crate::cli::output::{self, print};
use crate::config::Config;
use crate::providers::Registry;
use crate::setup::discovery::{self, Candidate};
use crate::setup::{Client, InstallOptions, json_file};
use crate::text::controls_shown;

/// The name of the panel that this writes.
const PANEL: &str = "default";

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Ask nothing: take the proposed panel, and turn on only what the flags say
    #[arg(long, short)]
    yes: bool,
    /// The panel, in place of the proposed one
    #[arg(long, short, value_delimiter = ',', value_name = "A,B")]
    pub models: Vec<String>,
    /// Save every run on this machine
    #[arg(long, num_args = 0..=1, default_missing_value = "true", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    history: Option<bool>,
    /// Let models read the project in every kind of run, or with false in none. Otherwise only a review from git does
    #[arg(long, num_args = 0..=1, default_missing_value = "true", value_name = "BOOL", value_parser = BoolishValueParser::new())]
    deep: Option<bool>,
    /// Add the server to these editors
    #[arg(long, value_delimiter = ',', value_name = "CLIENT", ignore_case = true)]
    install: Vec<Client>,
    #[command(flatten)]
    pub ci: super::ci::Args,
}

pub async fn run(mut args: Args, registry: &Registry) -> anyhow::Result<()> {
    registry.check()?;
    let config = registry.config();
    let own = config.user.as_ref().map(|file| file.choices.clone()).unwrap_or_default();
    let asks = !args.yes && std::io::stdin().is_terminal() && output::is_watched();
    let has_panel = own.defaults.panel.is_some()
        || !own.defaults.models.is_empty()
        || own.panels.contains_key(PANEL);
    let has_flags =
        !args.models.is_empty() || args.history.or(args.deep).is_some() || !args.install.is_empty();
    if has_panel && args.models.is_empty() {
        print("Your config has a panel, which stays. --models replaces it.")?;
    } else if args.models.is_empty() {
        args.models = choose(discovery::candidates(registry).await, asks, registry)?;
    }
    if !asks && !args.yes && !has_flags {
        return Ok(print(
            "Nothing was changed: there is no terminal to ask in. `brainstorm setup --yes` takes this panel.",
        )?);
    }
    if !args.models.is_empty() {
        registry.panel(&args.models)?;
    }
    if asks {
        print(
            "History keeps questions, files and answers on this machine, to show, search and resume.",
        )?;
        if args.history.or(own.history).is_none() {
            let question = Confirm::new().with_prompt("Turn on history?").default(false);
            args.history = question.interact()?.then_some(true);
        }
        if args.install.is_empty() {
            args.install = editors(config)?;
        }
    }
    write(&args, !own.defaults.models.is_empty(), config)?;
    // The editors' entries and the adapters follow from the config as it is now.
    let mut registry = Registry::load(Arc::new(Config::load()));
    registry.is_for_terminal = true;
    for client in &args.install {
        let (target, options) = (
            Target { client: *client, file: None },
            InstallOptions { toolsets: Vec::new(), skills: true },
        );
        target.installer(&registry).install(&options, &mut |line| drop(print(&line)))?;
    }
    discovery::warm_up(&registry).await;
    let install = if args.install.is_empty() {
        " `brainstorm install EDITOR` adds it to an editor."
    } else {
        ""
    };
    if registry.chosen_panel().is_ok_and(|it| it.is_none()) && registry.default_panel().is_empty() {
        return Ok(print(&format!("No provider is ready. {}", registry.how_to_add_one()))?);
    }
    Ok(print(&format!(
        "Try `brainstorm review`, or `brainstorm debate \"Your question\"`.{install}"
    ))?)
}

fn choose(
    candidates: Vec<Candidate>,
    asks: bool,
    registry: &Registry,
) -> anyhow::Result<Vec<String>> {
    if candidates.is_empty() {
        print(&format!(
            "No key, agent CLI or local server was found. {}",
            registry.how_to_add_one()
        ))?;
        return Ok(Vec::new());
    }
    let label =
        |it: &Candidate| controls_shown(&format!("{} ({})", it.name, it.source)).into_owned();
    let mut chosen: Vec<_> =
        (0..candidates.len()).filter(|index| candidates[*index].is_proposed).collect();
    if asks {
        let items = candidates.iter().map(|it| (label(it), it.is_proposed));
        chosen = MultiSelect::new()
            .with_prompt("Your panel (space picks, enter goes on)")
            .items_checked(items)
            .report(false)
            .interact()?;
    }
    print("Found:")?;
    for (index, candidate) in candidates.iter().enumerate() {
        print(&format!(
            "  [{}] {}",
            if chosen.contains(&index) { 'x' } else { ' ' },
            label(candidate)
        ))?;
    }
    if chosen.len() == 1 {
        print(
            "One model is one opinion. Add a key or a CLI, or pull a second local model, and run this again.",
        )?;
        // A provider that answers by default needs no panel, which would keep a later key out.
        if !asks && !registry.default_providers().is_empty() {
            return Ok(Vec::new());
        }
    }
    Ok(chosen.into_iter().map(|index| candidates[index].name.clone()).collect())
}

/// Offers those that have left a folder on this machine.
fn editors(config: &Config) -> anyhow::Result<Vec<Client>> {
    let is_here = |client: &&Client| {
        let file = client.places(config).file;
        file.exists()
            || file.parent().is_some_and(|folder| folder != config.paths.home && folder.is_dir())
    };
    let found: Vec<_> = Client::value_variants().iter().filter(is_here).copied().collect();
    if found.is_empty() {
        return Ok(found);
    }
    let chosen =
        MultiSelect::new().with_prompt("Add it to these editors").items(&found).interact()?;
    Ok(chosen.into_iter().map(|index| found[index]).collect())
}

fn write(args: &Args, has_default_models: bool, config: &Config) -> anyhow::Result<()> {
    let (mut changes, mut defaults) = (Map::new(), Map::new());
    if has_default_models && !args.models.is_empty() {
        defaults.insert("models".into(), json!(args.models));
    } else if !args.models.is_empty() {
        changes.insert("panels".into(), json!({PANEL: args.models}));
        defaults.insert("panel".into(), PANEL.into());
    }
    defaults.extend(args.deep.map(|deep| ("deep".into(), deep.into())));
    changes.extend((!defaults.is_empty()).then(|| ("defaults".into(), defaults.into())));
    changes.extend(args.history.map(|on| ("history".into(), on.into())));
    if changes.is_empty() {
        return Ok(());
    }
    json_file::set_in_config(config, changes)?;
    Ok(print(&format!("Wrote {}.", config.paths.config_file.display()))?)
}

//! The commands that set brainstorm up and check it: `setup`, `install`, `uninstall`, `doctor`,
//! `completions` and `schema`.
//!
//! They ask and print. They must not know the layout of editors' files, which is in `crate::setup`.

mod ci;
mod doctor;
mod wizard;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;

use super::output::{eprint, print};
use super::{Cli, toolsets_on_stdio};
use crate::app::App;
use crate::config::{Toolset, Toolsets, json_schema};
use crate::providers::Registry;
use crate::results::review_schema;
use crate::setup::{Client, InstallOptions, Installer, discovery};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find your keys, CLIs and local servers, and choose a panel
    ///
    /// With --ci, it writes a workflow that reviews pull requests.
    Setup(wizard::Args),
    /// Add the server and its skills to an editor
    Install(InstallArgs),
    /// Remove the server and its skills from an editor
    Uninstall(InstallTarget),
    /// Check the config, keys, CLIs, plugins, sandbox and editors
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the JSON Schema of the config file, or of a review's result
    Schema {
        #[arg(value_enum, default_value_t)]
        of: SchemaKind,
    },
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum SchemaKind {
    /// The config file
    #[default]
    Config,
    /// What `brainstorm review --format json` prints
    Review,
}

// The editor, and the settings file of it, that `install` or `uninstall` changes.
#[derive(clap::Args)]
pub struct InstallTarget {
    #[arg(ignore_case = true)]
    client: Client,
    /// The settings file to change, such as a project's [default: the client's own for your user]
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct InstallArgs {
    #[command(flatten)]
    target: InstallTarget,
    /// Print the entry, and change nothing
    #[arg(long)]
    print: bool,
    /// The tool families to offer: all, or any of brainstorm, compare and deliberation [default: as
    /// before, or all]
    #[arg(long, value_name = "SETS", value_parser = Toolset::parse_list)]
    toolsets: Vec<Toolsets>,
    /// Leave the client's skills folder alone
    #[arg(long)]
    no_skills: bool,
}

impl InstallTarget {
    /// Returns an installer for the chosen editor and settings file.
    fn installer<'a>(&self, registry: &'a Registry) -> Installer<'a> {
        Installer::new(self.client, self.file.as_deref(), registry, toolsets_on_stdio)
    }
}

/// Runs one of the set-up commands, and returns its exit code.
pub async fn run(command: Command, app: &App) -> anyhow::Result<ExitCode> {
    let registry = &app.registry;
    // A failure to print is ignored, since a closed stdout must not stop an install half-way.
    let mut say = |line: String| drop(print(&line));
    match command {
        Command::Setup(args) if args.ci.ci.is_some() => ci::run(&args.ci, &args.models, app)?,
        Command::Setup(args) => wizard::run(args, registry).await?,
        Command::Install(args) => {
            let installer = args.target.installer(registry);
            let options =
                InstallOptions { toolsets: args.toolsets.concat(), skills: !args.no_skills };
            if args.print {
                eprint(&format!("For {}:", installer.file().display()));
                print(installer.snippet(&options)?.trim_end())?;
            } else {
                installer.install(&options, &mut say)?;
                discovery::warm_up(registry).await;
            }
        }
        Command::Uninstall(target) => target.installer(registry).uninstall(&mut say)?,
        Command::Doctor(args) => return doctor::run(&args, registry).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "brainstorm", &mut script);
            print(String::from_utf8(script)?.trim_end())?;
        }
        Command::Schema { of } => {
            let schema = match of {
                SchemaKind::Config => json_schema(),
                SchemaKind::Review => review_schema(),
            };
            print(&format!("{schema:#}"))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

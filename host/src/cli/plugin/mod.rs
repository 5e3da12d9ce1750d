//! The commands for third-party adapters, `brainstorm plugin` and `brainstorm approve`.
//!
//! They show what a plugin asks for and get the user's answer. They must not judge what needs
//! approval, which `providers::trust` decides.

mod approve;
mod check;
mod confirm;
mod digest;
mod install;
mod list;
mod new;

use std::path::PathBuf;
use std::process::ExitCode;

use crate::providers::Registry;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write, check and install third-party adapters
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// Approve a project's config file, or a provider that add_provider was refused
    Approve(Box<approve::Args>),
}

#[derive(clap::Subcommand)]
pub enum PluginCommand {
    /// Create a Rust crate with a working adapter and its tests
    New {
        /// The adapter's name, or a path that ends in it
        name: PathBuf,
    },
    /// Show what an adapter asks for, and try it on empty, broken and failing replies
    Check(check::Args),
    /// Approve an adapter, and install it as a provider
    Add(Box<install::AddArgs>),
    /// Fetch installed adapters again, keep their settings, and approve what has changed
    Update(Box<install::UpdateArgs>),
    /// List the installed adapters, and what each may do
    List,
    /// Uninstall an adapter, and take back its approval
    Remove { name: String },
}

/// Runs `brainstorm approve`, or a subcommand of `brainstorm plugin`.
pub async fn run(command: Command, registry: &Registry) -> anyhow::Result<ExitCode> {
    match command {
        Command::Approve(args) => approve::run(*args, &registry.factory),
        Command::Plugin(PluginCommand::New { name }) => new::run(&name, registry),
        Command::Plugin(PluginCommand::Check(args)) => check::run(&args, &registry.factory).await,
        Command::Plugin(PluginCommand::Add(args)) => install::add(&args, registry).await,
        Command::Plugin(PluginCommand::Update(args)) => {
            install::update(&args, &registry.factory).await
        }
        Command::Plugin(PluginCommand::List) => list::run(&registry.factory),
        Command::Plugin(PluginCommand::Remove { name }) => {
            install::remove(&name, &registry.factory)
        }
    }
}

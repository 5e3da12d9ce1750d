//! `brainstorm providers`, which lists the providers and says which are ready.

use std::process::ExitCode;

use super::output::{self, Format};
use crate::providers::Registry;
use crate::report::{ProviderList, Report};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// Prints the list of providers, and then fails if the config is broken.
pub fn run(args: &Args, registry: &Registry) -> anyhow::Result<ExitCode> {
    output::print(&ProviderList(registry).full_text(args.format))?;
    registry.check_settings().map(|()| ExitCode::SUCCESS)
}

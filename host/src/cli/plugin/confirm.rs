//! Asks the user to approve what a plugin or a config file asks for.

use std::io::{IsTerminal, stdin};

use anyhow::ensure;

use crate::cli::output;

#[derive(clap::Args)]
pub struct Confirmation {
    /// Don't ask. Without a terminal nothing is asked anyway: running the command is the approval
    #[arg(long, short)]
    yes: bool,
}

impl Confirmation {
    /// Shows `grant`, a description of the access asked for, and fails if the user declines it.
    ///
    /// With `--yes`, or with no terminal on stdin, it only prints `grant`: to run the command is
    /// then the approval.
    pub fn ask(&self, grant: &str) -> anyhow::Result<()> {
        if self.yes || !stdin().is_terminal() {
            return Ok(output::print(grant)?);
        }
        output::eprint(grant);
        ensure!(output::confirm("Approve?")?, "Nothing was approved.");
        Ok(())
    }
}

//! Checks that an agent CLI which is a script has the interpreter that its `#!` line names.

use std::path::Path;

use crate::process::{self, ProcessGrant};

/// Returns the interpreter that `script` names, if it can't be found in the environment that
/// `grant` gives the CLI. Returns None if it is found, or the file is no script. Nothing is run.
pub fn missing(script: &Path, grant: &ProcessGrant) -> Option<String> {
    // Windows takes no notice of a `#!` line.
    if !cfg!(unix) {
        return None;
    }
    let mut grant = grant.clone();
    grant.template.program = process::interpreter(script)?;
    grant.locate().is_err().then_some(grant.template.program)
}

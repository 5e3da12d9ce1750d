//! A CLI that is a script is no use without the program on its first line.

use std::path::Path;

use crate::process::{self, Grant};

/// The interpreter that `script` names, if the CLI would not find it. Nothing is run.
pub fn missing(script: &Path, grant: &Grant) -> Option<String> {
    // Windows takes no notice of the line.
    let interpreter = process::interpreter(script).filter(|_| cfg!(unix))?;
    let mut grant = grant.clone();
    grant.template.program = interpreter;
    grant.locate().is_err().then_some(grant.template.program)
}

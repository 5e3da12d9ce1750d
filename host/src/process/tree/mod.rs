//! A program and all that it starts, tied to this process's life.

#[cfg(unix)]
mod supervisor;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
#[cfg(unix)]
pub use unix::Tree;
#[cfg(windows)]
pub use windows::Tree;

use super::{Confinement, Limits};

/// One start of a program, with nothing left to decide.
#[derive(Deserialize, Serialize)]
pub struct Plan {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: PathBuf,
    pub stdin: String,
    pub confinement: Confinement,
    pub limits: Limits,
    /// The supervisor removes this folder, in case the server has died.
    pub scratch: PathBuf,
}

/// Call first in `main`, before any thread exists. If this process was started to supervise a
/// CLI, this does so and never returns.
pub fn run_if_helper() {
    #[cfg(unix)]
    if std::env::args_os().nth(1).is_some_and(|arg| arg == supervisor::ARGUMENT) {
        supervisor::run()
    }
}

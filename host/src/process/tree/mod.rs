//! Starts a program so that it, and every process that it starts, ends when this process does. Unix
//! uses a supervisor process for that, and Windows a job object.
//!
//! This module carries out a finished `LaunchPlan`. It must not know about templates or providers.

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

/// Everything that is needed to start a program once, with nothing left to decide. On Unix it is
/// sent to the supervisor as JSON.
#[derive(Deserialize, Serialize)]
pub struct LaunchPlan {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: PathBuf,
    /// The text to write to the program's stdin.
    pub stdin: String,
    pub confinement: Confinement,
    pub limits: Limits,
    /// The supervisor removes this folder, in case the server has died.
    pub scratch: PathBuf,
}

/// Runs the supervisor, and never returns, if this process was started as one. Call this first in
/// `main`, before any thread exists.
pub fn run_if_helper() {
    #[cfg(unix)]
    if std::env::args_os().nth(1).is_some_and(|arg| arg == supervisor::ARGUMENT) {
        supervisor::run()
    }
}

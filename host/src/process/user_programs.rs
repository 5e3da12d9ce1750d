//! Finds programs, and runs those that the user chose and trusts, such as a password manager that
//! prints a key. Unlike an agent CLI, such a program gets no sandbox.

use std::path::{Path, PathBuf};

use super::child::{Child, RawOutput};
use super::environment::{Environment, search_path};
use super::folders::{self, Scratch};
use super::sandbox::{Confinement, Limits};
use super::tree::LaunchPlan;
use crate::config::Env;
use crate::failure::{Failure, FailureKind};

/// Finds an executable by its path, which may start with `~` or `$NAME`, or by its name in the
/// absolute folders of `env`'s PATH. Returns None if there is no such executable.
pub fn find_program(program: &str, env: &Env) -> Option<PathBuf> {
    let search = search_path(env.get("PATH").unwrap_or_default());
    let here = std::env::current_dir().unwrap_or_default();
    // An editor on Windows may start us without PATHEXT.
    let endings: &[&str] = if cfg!(windows) { &["", ".exe", ".cmd"] } else { &[""] };
    endings.iter().find_map(|ending| {
        let path = folders::expand(&format!("{program}{ending}"), env)?;
        which::which_in(path, Some(&search), &here).ok()
    })
}

/// Runs `program` to its end and returns its output, unmasked. It gets all of `env`, but no shell,
/// terminal or sandbox. It starts in `home`, since a project's files must not steer it. Dropping
/// the future ends its whole process tree.
pub async fn run_user_program(
    program: PathBuf,
    args: &[String],
    env: &Env,
    home: &Path,
) -> Result<RawOutput, Failure> {
    let mut environment = Environment::default();
    for (name, value) in env.iter() {
        environment.set(name, value);
    }
    environment.0.entry("PATH".into()).and_modify(|path| *path = search_path(path));

    let started = Scratch::new().and_then(|scratch| {
        let plan = LaunchPlan {
            program: program.clone(),
            args: args.to_vec(),
            env: environment.0,
            cwd: if home.is_dir() { home.to_owned() } else { scratch.work() },
            stdin: String::new(),
            confinement: Confinement::Off,
            limits: Limits::default(),
            scratch: scratch.root().to_owned(),
        };
        Child::start(plan, scratch)
    });
    let mut child = started.map_err(|error| {
        let message = format!("{} could not be started: {error}", program.display());
        Failure::new(FailureKind::Other, message)
    })?;
    child.wait_raw().await
}

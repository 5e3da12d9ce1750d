//! The sandbox on macOS, made with Seatbelt.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use super::seatbelt_profile::Profile;
use super::{Confinement, Limits};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// Makes a trial run, because a sandbox cannot be started inside another.
pub fn detect() -> Confinement {
    let limits = Limits { home: "/Users".into(), ..Limits::default() };
    let mut trial = command(Path::new("/usr/bin/true"), &limits);
    trial.current_dir("/").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    match trial.status() {
        Ok(status) if status.success() => Confinement::Seatbelt,
        _ => Confinement::Unavailable,
    }
}

pub fn command(program: &Path, limits: &Limits) -> Command {
    let profile = Profile::new(limits);
    let mut command = Command::new(SANDBOX_EXEC);
    for (name, path) in &profile.parameters {
        let mut parameter = OsString::from(format!("-D{name}="));
        parameter.push(path);
        command.arg(parameter);
    }
    command.arg("-p").arg(&profile.text).arg("--").arg(program);
    command
}

//! The sandbox on macOS. It starts the program through `sandbox-exec`, with a Seatbelt profile.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use super::seatbelt_profile::Profile;
use super::{Confinement, Limits};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// Returns `Seatbelt` if a trial run under it works, and `Unavailable` otherwise. The trial fails
/// when this process is in a sandbox already, since one cannot start inside another.
pub fn detect() -> Confinement {
    let limits = Limits { home: "/Users".into(), ..Limits::default() };
    let mut trial = command(Path::new("/usr/bin/true"), &limits);
    trial.current_dir("/").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    match trial.status() {
        Ok(status) if status.success() => Confinement::Seatbelt,
        _ => Confinement::Unavailable,
    }
}

/// Returns a command that starts `program` under Seatbelt with these limits.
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

//! Ends the git commands that are still running when this process dies, however it dies.
//!
//! Linux's signal on a parent's death would do the same. But asking for it needs a `fork` for each
//! command, which in a server takes several times as long as git does.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// A shell that leads a process group, and kills that group once its stdin is closed. That happens
/// when this value is dropped or this process dies.
pub struct Lifeline(Child);

impl Lifeline {
    /// Starts the shell. Returns None on a system without one.
    #[expect(clippy::disallowed_methods, reason = "the shell runs only this constant")]
    pub fn start() -> Option<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "read line; kill -s KILL 0"]).env_clear().current_dir("/");
        shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        shell.spawn().ok().map(Self)
    }

    /// Makes `command` start in the shell's process group, so that it is killed with it.
    pub fn hold(&self, command: &mut Command) {
        command.process_group(self.0.id() as i32);
    }
}

impl Drop for Lifeline {
    fn drop(&mut self) {
        // Waiting closes the shell's input first.
        self.0.wait().ok();
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    #[test]
    #[expect(clippy::disallowed_methods, reason = "it stands in for a git that hangs")]
    fn a_command_that_hangs_ends_with_its_lifeline() {
        let lifeline = Lifeline::start().unwrap();
        let mut command = Command::new("/bin/sleep");
        lifeline.hold(command.arg("60"));
        let mut hanging = command.spawn().unwrap();
        drop(lifeline);
        assert_eq!(hanging.wait().unwrap().signal(), Some(9));
    }
}

//! The server's handle on a program that runs under a supervisor process. `supervisor.rs` is the
//! other side.

use std::io;
use std::process::{ExitStatus, Stdio};

use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio_util::task::AbortOnDropHandle;

use super::{LaunchPlan, supervisor};

/// A running program and all that it has started. Dropping this value ends them all.
pub struct Tree {
    supervisor: Child,
    /// Holds the supervisor's stdin open. However that closes, the supervisor ends the tree.
    _lifeline: AbortOnDropHandle<()>,
}

impl Tree {
    /// Starts a supervisor, which is this binary again, and sends it the plan. Returns the tree
    /// with the program's stdout and stderr.
    pub fn start(plan: LaunchPlan) -> io::Result<(Self, ChildStdout, ChildStderr)> {
        let mut line = serde_json::to_vec(&plan)?;
        line.push(b'\n');

        // On Linux, this link outlives an upgrade that replaces the file.
        let binary = if cfg!(target_os = "linux") {
            "/proc/self/exe".into()
        } else {
            std::env::current_exe()?
        };
        let mut supervisor = Command::new(binary)
            .arg0("brainstorm")
            .arg(supervisor::ARGUMENT)
            .env_clear()
            // In a group of its own, it survives a signal to ours and can clean up.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let pipes = (supervisor.stdin.take(), supervisor.stdout.take(), supervisor.stderr.take());
        let (Some(mut stdin), Some(stdout), Some(stderr)) = pipes else {
            unreachable!("all three were piped")
        };

        let lifeline = tokio::spawn(async move {
            // If the supervisor is gone, its stderr and exit status say why.
            let _ = stdin.write_all(&line).await;
            drop(line);
            std::future::pending().await
        });
        Ok((Self { supervisor, _lifeline: AbortOnDropHandle::new(lifeline) }, stdout, stderr))
    }

    /// Waits until the program has exited and the rest of the tree has been ended, and returns the
    /// program's exit status.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.supervisor.wait().await
    }
}

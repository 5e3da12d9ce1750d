//! Runs a program in a Windows job object. Windows ends all of a job's processes when its last
//! handle closes, which happens on drop or when this process dies.

use std::io;
use std::process::{ExitStatus, Stdio};

use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStderr, ChildStdout};

use super::LaunchPlan;

/// A running program and all that it has started. Dropping this value ends them all.
pub struct Tree(Box<dyn ChildWrapper>);

impl Tree {
    /// Starts the plan's program in a new job. Returns the tree with the program's stdout and
    /// stderr.
    pub fn start(plan: LaunchPlan) -> io::Result<(Self, ChildStdout, ChildStderr)> {
        // The standard library runs a `.cmd` shim through cmd.exe, and escapes its arguments.
        let mut job = CommandWrap::with_new(&plan.program, |command| {
            command.args(&plan.args).env_clear().envs(&plan.env).current_dir(&plan.cwd);
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        })
        .wrap(KillOnDrop)
        .wrap(JobObject)
        .spawn()?;
        let pipes = (job.stdin().take(), job.stdout().take(), job.stderr().take());
        let (Some(mut stdin), Some(stdout), Some(stderr)) = pipes else {
            unreachable!("all three were piped")
        };
        // A program may exit without reading its prompt; its own error is the one to show.
        tokio::spawn(async move { stdin.write_all(plan.stdin.as_bytes()).await });
        Ok((Self(job), stdout, stderr))
    }

    /// Waits for the program to exit, tells the rest of the tree to end, and returns the program's
    /// exit status.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.0.inner_mut().wait().await?;
        self.0.start_kill()?;
        Ok(status)
    }
}

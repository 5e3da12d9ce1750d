//! Implements the `process` import. It counts the programs that a guest starts, and hands its
//! requests to [`crate::process`], which runs them.

use wasmtime::Result;
use wasmtime::component::Resource;

use super::bindings::{ImportResult, process, types};
use super::guest::Guest;
use crate::failure::Failure;
use crate::limits::GUEST_SPAWNS;
pub use crate::process::Child;
use crate::process::{CliCall, Output, ProcessGrant};

impl Guest {
    /// Returns the guest's grant to run a command, or a `Denied` failure if it has none.
    fn process_grant(&self) -> Result<&ProcessGrant, Failure> {
        let refusal =
            || Failure::denied("The adapter tried to run a command, and has no command grant.");
        self.grant.process.as_ref().ok_or_else(refusal)
    }

    /// Converts a program's result to the guest's types. It also keeps the program's stderr, which
    /// may
    /// explain a failure that the adapter goes on to report.
    fn output_for_guest(
        &mut self,
        output: Result<Output, Failure>,
    ) -> Result<process::Output, types::Failure> {
        let output = output?;
        self.program_stderr = Some(output.stderr.clone());
        Ok(output.into())
    }

    /// Adds advice to `failure` if it came from the sandbox denying the program a read. Returns it
    /// unchanged otherwise, or if the call started no program.
    pub(super) fn explain_denial(&self, failure: Failure) -> Failure {
        match (&self.grant.process, &self.program_stderr) {
            (Some(grant), Some(stderr)) => grant.explain(failure, stderr, &self.access),
            _ => failure,
        }
    }
}

impl process::Host for Guest {
    /// Runs the manifest's probe called `name`. Probes don't count against the limit on spawns.
    async fn probe(&mut self, name: String) -> ImportResult<process::Output> {
        let output = match self.process_grant() {
            Ok(grant) => grant.probe(&name).await,
            Err(failure) => Err(failure),
        };
        Ok(self.output_for_guest(output))
    }

    /// Starts the provider's command, and returns a handle to the child process. The guest gets a
    /// `Denied` failure if it has no grant, or has used up its spawns for this call.
    async fn spawn(
        &mut self,
        system: String,
        prompt: String,
        files: Vec<(String, String)>,
        switches: Vec<String>,
    ) -> ImportResult<Resource<Child>> {
        self.spawns = self.spawns.saturating_add(1);
        let model = self.model.clone();
        let access = self.access.clone();
        let started = match self.process_grant() {
            Ok(_) if self.spawns > GUEST_SPAWNS => Err(Failure::denied(format!(
                "The adapter passed its limit of {GUEST_SPAWNS} command for one call."
            ))),
            Ok(grant) => grant.spawn(CliCall { model, access, system, prompt, files, switches }),
            Err(failure) => Err(failure),
        };

        // Record that a program ran, though its stderr is not known yet. An adapter may report the
        // program's failure from its stdout, without waiting for its end.
        self.program_stderr = started.is_ok().then(String::new);
        Ok(match started {
            Ok(child) => Ok(self.table.push(child)?),
            Err(failure) => Err(failure.into()),
        })
    }
}

impl process::HostChild for Guest {
    async fn next_lines(&mut self, child: Resource<Child>) -> ImportResult<Vec<String>> {
        Ok(self.table.get_mut(&child)?.next_lines().await.map_err(Into::into))
    }

    /// Waits for the child to exit, and returns its output.
    async fn wait(&mut self, child: Resource<Child>) -> ImportResult<process::Output> {
        let output = self.table.get_mut(&child)?.wait().await;
        Ok(self.output_for_guest(output))
    }

    /// Frees a child that the guest has dropped, which ends its process tree.
    async fn drop(&mut self, child: Resource<Child>) -> Result<()> {
        self.table.delete(child)?;
        Ok(())
    }
}

impl From<Output> for process::Output {
    fn from(Output { exit_code, stdout, stderr, outfile }: Output) -> Self {
        Self { exit_code, stdout, stderr, outfile }
    }
}

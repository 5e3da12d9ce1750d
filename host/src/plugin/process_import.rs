//! The `process` import: counts a guest's spawns and hands them to [`crate::process`].

use wasmtime::Result;
use wasmtime::component::Resource;

use super::bindings::{process, types};
use super::guest::Guest;
use crate::failure::Failure;
use crate::limits::GUEST_SPAWNS;
pub use crate::process::Child;
use crate::process::{Call, Grant, Output};

type Fallible<T> = Result<Result<T, types::Failure>>;

impl Guest {
    fn process_grant(&self) -> Result<&Grant, Failure> {
        let refusal =
            || Failure::denied("The adapter tried to run a command, and has no command grant.");
        self.grant.process.as_ref().ok_or_else(refusal)
    }

    /// Keeps the program's stderr, which may explain a failure that the adapter goes on to report.
    fn handed_over(
        &mut self,
        output: Result<Output, Failure>,
    ) -> Result<process::Output, types::Failure> {
        let output = output?;
        self.program_stderr = Some(output.stderr.clone());
        Ok(output.into())
    }

    /// Adds the fix to a failure that came from the sandbox denying the program a read.
    pub(super) fn explain_denial(&self, failure: Failure) -> Failure {
        match (&self.grant.process, &self.program_stderr) {
            (Some(grant), Some(stderr)) => grant.explain(failure, stderr, &self.access),
            _ => failure,
        }
    }
}

impl process::Host for Guest {
    async fn probe(&mut self, name: String) -> Fallible<process::Output> {
        let output = match self.process_grant() {
            Ok(grant) => grant.probe(&name).await,
            Err(failure) => Err(failure),
        };
        Ok(self.handed_over(output))
    }

    async fn spawn(
        &mut self,
        system: String,
        prompt: String,
        files: Vec<(String, String)>,
        switches: Vec<String>,
    ) -> Fallible<Resource<Child>> {
        self.spawns = self.spawns.saturating_add(1);
        let (model, access) = (self.model.clone(), self.access.clone());
        let started = match self.process_grant() {
            Ok(_) if self.spawns > GUEST_SPAWNS => Err(Failure::denied(format!(
                "The adapter passed its limit of {GUEST_SPAWNS} command for one call."
            ))),
            Ok(grant) => grant.spawn(Call { model, access, system, prompt, files, switches }),
            Err(failure) => Err(failure),
        };
        // An adapter may report the program's failure from its lines, without waiting for its end.
        self.program_stderr = started.is_ok().then(String::new);
        Ok(match started {
            Ok(child) => Ok(self.table.push(child)?),
            Err(failure) => Err(failure.into()),
        })
    }
}

impl process::HostChild for Guest {
    async fn next_lines(&mut self, child: Resource<Child>) -> Fallible<Vec<String>> {
        Ok(self.table.get_mut(&child)?.next_lines().await.map_err(Into::into))
    }

    async fn wait(&mut self, child: Resource<Child>) -> Fallible<process::Output> {
        let output = self.table.get_mut(&child)?.wait().await;
        Ok(self.handed_over(output))
    }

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

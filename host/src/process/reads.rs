//! The methods of `ProcessGrant` that say what its CLI may read. They serve the sandbox, `doctor`
//! and error messages.

use std::path::{Path, PathBuf};

use brainstorm_core::chat::Access;

use super::environment::Environment;
use super::grant::ProcessGrant;
use super::placeholders::TemplateValues;
use super::readable::{self, ReadNeeds};
use super::sandbox::{Confinement, Limits};
use super::{denial, folders};
use crate::config::Env;
use crate::failure::Failure;

impl ProcessGrant {
    /// Returns the sandbox limits that a call with this access would get, apart from its scratch
    /// folder. The CLI is not run.
    pub fn limits(&self, access: &Access) -> Result<Limits, Failure> {
        let level = self.allowed_level(access)?;
        let mut environment =
            Environment::inherit(&self.server, &self.template.pass_env, &self.strip_env);
        environment.assign(&self.assignments(level), &self.server, &TemplateValues::default())?;
        let writable = self.writable_folders(level, access)?;
        self.limits_with(&self.locate()?, access, &environment, writable)
    }

    /// Returns `failure` with the cause and the fix added, if it looks as if the sandbox denied the
    /// CLI a read. `stderr` is what the CLI printed.
    pub fn explain(&self, failure: Failure, stderr: &str, access: &Access) -> Failure {
        if !denial::may_explain(&failure) || !self.confinement(access).is_sandbox() {
            return failure;
        }
        match self.limits(access) {
            Ok(limits) => denial::explain(failure, stderr, &limits, &self.variables()),
            Err(_) => failure,
        }
    }

    /// Returns the sandbox limits for starting `program` with this environment and these writable
    /// folders. The limits are empty if no sandbox is in force.
    pub(super) fn limits_with(
        &self,
        program: &Path,
        access: &Access,
        environment: &Environment,
        writable: Vec<PathBuf>,
    ) -> Result<Limits, Failure> {
        let stated = self.stated_paths(access)?;
        let confinement = self.confinement(access);
        if !confinement.is_sandbox() {
            return Ok(Limits::default());
        }

        let mut variables = environment.0.clone();
        // The child's own HOME may be a scratch folder of symlinks into the real one.
        if let Some(real_home) = self.variables().get("HOME") {
            variables.insert("HOME".to_owned(), real_home.to_owned());
        }
        let variables: Env = variables.into_iter().collect();

        let own_files = self.own_files.iter().filter_map(|path| folders::expand(path, &variables));
        let needs = ReadNeeds {
            program,
            args: &[self.template.args.as_slice(), &self.extra_args].concat(),
            variables: &variables,
            own_files: own_files.collect(),
            stated,
            writable,
        };
        let mut limits = readable::limits(&needs, &self.private);
        if confinement == Confinement::Mounts {
            let search_path = variables.get("PATH").unwrap_or_default();
            let links = readable::links_on_path(search_path, &limits);
            limits.links.extend(links);
        }
        Ok(limits)
    }

    /// Returns the paths that were explicitly named as readable: the provider's `readable` and
    /// `cwd`, and the copy of the project that the call may see. Fails if a path starts with an
    /// unset variable.
    pub(super) fn stated_paths(&self, access: &Access) -> Result<Vec<PathBuf>, Failure> {
        let variables = self.variables();
        let mut paths = Vec::from_iter(access.project().map(Path::to_owned));
        for path in self.readable.iter().chain(&self.cwd) {
            paths.push(folders::expand_or_fail(path, &variables)?);
        }
        Ok(paths)
    }
}

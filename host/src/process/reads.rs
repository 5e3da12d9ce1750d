//! What one provider's CLI may read, for its sandbox, for `doctor` and for an error's message.

use std::path::{Path, PathBuf};

use brainstorm_core::chat::Access;

use super::environment::Environment;
use super::grant::Grant;
use super::placeholders::Placeholders;
use super::readable::{self, Needs};
use super::sandbox::{Confinement, Limits};
use super::{denial, folders};
use crate::config::Env;
use crate::failure::Failure;

impl Grant {
    /// The limits of a call with this access, apart from its scratch folder. Nothing is run.
    pub fn limits(&self, access: &Access) -> Result<Limits, Failure> {
        let level = self.level(access)?;
        let mut environment =
            Environment::inherit(&self.server, &self.template.pass_env, &self.strip_env);
        environment.assign(&self.assignments(level), &self.server, &Placeholders::default())?;
        let writable = self.writable_folders(level, access)?;
        self.limits_with(&self.locate()?, access, &environment, writable)
    }

    /// Adds the fix to the failure of a CLI that was denied a read. `stderr` is what it printed.
    pub fn explain(&self, failure: Failure, stderr: &str, access: &Access) -> Failure {
        if !denial::may_explain(&failure) || self.confinement(access).why_none().is_some() {
            return failure;
        }
        match self.limits(access) {
            Ok(limits) => denial::explain(failure, stderr, &limits, &self.env.over(&self.server)),
            Err(_) => failure,
        }
    }

    pub(super) fn limits_with(
        &self,
        program: &Path,
        access: &Access,
        environment: &Environment,
        writable: Vec<PathBuf>,
    ) -> Result<Limits, Failure> {
        let stated = self.stated_paths(access)?;
        let confinement = self.confinement(access);
        if confinement.why_none().is_some() {
            return Ok(Limits::default());
        }
        // The child's own HOME may be a scratch folder of links into the real one.
        let real_home = self.env.over(&self.server).get("HOME").map(String::from);
        let real_home = real_home.map(|home| ("HOME".to_owned(), home));
        let variables: Env = environment.0.clone().into_iter().chain(real_home).collect();
        let own_files = self.own_files.iter().filter_map(|it| folders::expand(it, &variables));
        let needs = Needs {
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

    /// The provider's `readable` and `cwd`, and the copy of the project that the call may see.
    pub(super) fn stated_paths(&self, access: &Access) -> Result<Vec<PathBuf>, Failure> {
        let variables = self.env.over(&self.server);
        let mut paths = Vec::from_iter(access.project().map(Path::to_owned));
        for path in self.readable.iter().chain(&self.cwd) {
            paths.push(folders::expanded(path, &variables)?);
        }
        Ok(paths)
    }
}

//! What one CLI provider may run. A `ProcessGrant` checks each call that an adapter asks for
//! against the provider's template and settings, and then starts the program.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use brainstorm_core::chat::Access;

use super::child::{Child, Output};
use super::environment::{self, Assignments, Environment};
use super::launch::launch;
use super::placeholders::TemplateValues;
use super::probes::ProbeCache;
use super::readable::PrivateFolders;
use super::sandbox::Confinement;
use super::template::{Level, Template, command_line};
use super::{folders, user_settings};
use crate::config::{Env, Sandbox};
use crate::failure::{Failure, FailureKind};

/// A command template together with one provider's settings: all that its adapter may run.
#[derive(Clone, Debug)]
pub struct ProcessGrant {
    pub template: Template,
    /// The provider's `extraArgs`, which follow the arguments of the access level and the switches.
    pub extra_args: Vec<String>,
    /// The provider's own variables. They override those of the template.
    pub env: Assignments,
    /// The server's variables that the CLI must not inherit.
    pub strip_env: Vec<String>,
    /// More folders to write to. Each may start with `~` or `$NAME`.
    pub writable: Vec<String>,
    /// More files and folders to read. Each may start with `~` or `$NAME`.
    pub readable: Vec<String>,
    /// Files that a built-in CLI keeps outside its state folders, and has to read.
    pub own_files: Vec<String>,
    /// The working directory of a text-only call, in place of an empty one.
    pub cwd: Option<String>,
    /// The user's `BRAINSTORM_SANDBOX` setting.
    pub sandbox: Sandbox,
    /// The folders that the CLI must not get to read by accident.
    pub private: PrivateFolders,
    /// The CLI has tools even in a text-only call, since it has no way to turn them off.
    pub keeps_tools: bool,
    /// The user named this CLI themselves, so it may use tools where no sandbox limits its reads.
    pub is_named: bool,
    /// The environment of this process.
    pub server: Env,
    pub probe_cache: Arc<ProbeCache>,
}

/// One call that an adapter asks for. The host chooses the model and the access, and the adapter
/// supplies the rest.
#[derive(Debug, Default)]
pub struct CliCall {
    pub model: Option<String>,
    pub access: Access,
    /// The system prompt.
    pub system: String,
    pub prompt: String,
    /// The name and content of each fillable scratch file that the adapter supplies.
    pub files: Vec<(String, String)>,
    /// The names of the template's switches to turn on.
    pub switches: Vec<String>,
}

impl ProcessGrant {
    /// Returns the path of the template's program, or an error that says how to install it. Nothing
    /// is run.
    pub fn locate(&self) -> Result<PathBuf, Failure> {
        let program = &self.template.program;
        super::find_program(program, &self.variables()).ok_or_else(|| {
            let place = if program.contains(['/', '\\']) { "" } else { " on PATH" };
            let fix = self.template.install_hint.as_deref();
            let fix = fix.unwrap_or("Install it, or give its path as the provider's `command`.");
            Failure::new(
                FailureKind::NotInstalled,
                format!("`{program}` was not found{place}. {fix}"),
            )
        })
    }

    /// Returns the sandbox that is in force for a call with this access, or the reason that there
    /// is none.
    pub fn confinement(&self, access: &Access) -> Confinement {
        let level = self.declared_level(access);
        Confinement::for_mode(self.sandbox, level.is_some_and(|level| level.own_sandbox))
    }

    /// Returns whether the template offers this access level. Fails, with the reason, if it is
    /// offered but is refused on this machine for lack of a sandbox.
    pub fn supports(&self, access: &Access) -> Result<bool, Failure> {
        match self.declared_level(access) {
            Some(_) => self.allowed_level(access).map(|_| true),
            None => Ok(false),
        }
    }

    /// Describes everything that approving this grant allows, one line for each setting, for a
    /// person to read.
    pub fn describe(&self) -> String {
        let settings = [
            ("Adds", command_line(&self.extra_args)),
            ("Also sets", self.env.to_string()),
            ("May also write to", command_line(&self.writable)),
            ("May also read", command_line(&self.readable)),
            ("Runs in", command_line(self.cwd.as_slice())),
        ];

        let mut text = self.template.describe();
        for (label, value) in settings {
            if !value.is_empty() {
                text += &format!("\n{label}: {value}");
            }
        }
        text
    }

    /// Returns this process's variables, overridden by those that the provider sets.
    pub fn variables(&self) -> Env {
        self.env.applied_to(&self.server)
    }

    /// Returns the model that the user chose in the CLI's own settings file, if the template names
    /// such a file.
    pub fn users_model(&self) -> Option<String> {
        let variables = self.variables();
        self.template.state.values().find_map(|folder| user_settings::model(folder, &variables))
    }

    /// Returns the variables that are set in `server` and that the template passes on or refers to,
    /// although the provider's own settings don't name them. The variables that every CLI inherits
    /// are left out.
    pub fn unstated_variables(&self, server: &Env) -> BTreeSet<&str> {
        let is_withheld =
            |name: &&String| self.strip_env.contains(name) || self.env.0.contains_key(*name);
        let passed = self.template.pass_env.iter().filter(|name| !is_withheld(name));

        let mut unstated = BTreeSet::new();
        for name in passed.map(String::as_str).chain(self.template.references()) {
            let is_always_inherited = environment::always_inherited().any(|basic| basic == name);
            let is_stated = self.env.references().any(|stated| stated == name);
            if server.get(name).is_some() && !is_always_inherited && !is_stated {
                unstated.insert(name);
            }
        }
        unstated
    }

    /// Starts the CLI for `call`. Fails if the call asks for an access level, a switch or a file
    /// that the template doesn't declare. A call without a model gets the one in the user's
    /// settings for that CLI.
    pub fn spawn(&self, mut call: CliCall) -> Result<Child, Failure> {
        call.model = call.model.or_else(|| self.users_model());
        self.check_call(&call)?;
        let level = self.allowed_level(&call.access)?;

        let mut options: Vec<_> = level.args.iter().collect();
        for name in &call.switches {
            let switch_args =
                self.template.switches.get(name).ok_or_else(|| undeclared("switch", name))?;
            options.extend(switch_args);
        }
        options.extend(&self.extra_args);

        for (name, _) in &call.files {
            let is_fillable = self.template.files.get(name).is_some_and(|file| file.fillable);
            if !is_fillable {
                return Err(undeclared("fillable file", name));
            }
        }

        launch(self, level, call, &self.template.args, &options)
    }

    /// Runs the template's probe `name`, which is the program with fixed arguments, and returns its
    /// output. A recent successful output comes from the cache instead.
    pub async fn probe(&self, name: &str) -> Result<Output, Failure> {
        let args = self.template.probes.get(name).ok_or_else(|| undeclared("probe", name))?;
        self.check_call(&CliCall::default())?;
        let level = self.allowed_level(&Access::TextOnly)?;
        let run = async { launch(self, level, CliCall::default(), args, &[])?.wait().await };
        self.probe_cache.get_or_run(name, run).await
    }

    /// Returns the template's settings for this access level, or None if it doesn't offer the
    /// level.
    fn declared_level(&self, access: &Access) -> Option<&Level> {
        let levels = &self.template.access;
        match access {
            Access::TextOnly => Some(&levels.text),
            Access::Read(_) => levels.read.as_ref(),
            Access::Write(_) => levels.write.as_ref(),
        }
    }

    /// Returns the template's settings for this access level, if a call may use it.
    ///
    /// Fails if the template doesn't offer the level, or if no sandbox is in force although one is
    /// needed. One is needed if the user requires it, if the level asks for it, or if a CLI that
    /// the user didn't name would have tools.
    pub(super) fn allowed_level(&self, access: &Access) -> Result<&Level, Failure> {
        let program = &self.template.program;
        let name = access.name();
        let declared = self.declared_level(access);

        let is_sandbox_required = self.sandbox == Sandbox::Required;
        let level_needs_sandbox = declared.is_some_and(|level| level.needs_sandbox);
        let has_tools = self.keeps_tools || *access != Access::TextOnly;
        let needs_sandbox =
            is_sandbox_required || level_needs_sandbox || (has_tools && !self.is_named);
        // Detecting the sandbox may run a program, which start-up should not do without need.
        let why_no_sandbox =
            if needs_sandbox { self.confinement(access).why_no_sandbox() } else { None };

        let refusal = match (declared, why_no_sandbox) {
            (Some(level), None) => return Ok(level),
            (None, _) => format!("`{program}` offers no {name} access to a project."),
            (_, Some(why)) if is_sandbox_required => {
                format!("`{program}` was not started: BRAINSTORM_SANDBOX is `required`, and {why}.")
            }
            (_, Some(why)) if level_needs_sandbox => {
                format!("`{program}` gets {name} access only in a sandbox, and {why}.")
            }
            (_, Some(why)) => format!(
                "`{program}` would have tools that can read all your files, as {why}. To allow \
                 that, name it in BRAINSTORM_CLI_PROVIDERS, or in `providers` or `panels` in your \
                 config."
            ),
        };
        Err(Failure::denied(refusal))
    }

    /// Returns the reason that no call could start, as far as can be told without running the CLI.
    /// None means that it looks ready.
    pub fn problem(&self) -> Option<Failure> {
        self.check_ready().err()
    }

    /// Goes through the checks of a text-only call without starting it, and returns the first
    /// failure.
    fn check_ready(&self) -> Result<(), Failure> {
        self.check_call(&CliCall::default())?;
        self.locate()?;
        let level = self.allowed_level(&Access::TextOnly)?;
        self.writable_folders(level, &Access::TextOnly)?;
        self.stated_paths(&Access::TextOnly)?;
        let assignments = self.assignments(level);
        Environment::default().assign(&assignments, &self.server, &TemplateValues::default())
    }

    /// Merges the variables that the template, the access level and the provider set. A later one
    /// of these overrides an earlier one.
    pub(super) fn assignments(&self, level: &Level) -> Assignments {
        let layers = [&self.template.env, &level.env, &self.env];
        Assignments(layers.into_iter().flat_map(|layer| layer.0.clone()).collect())
    }

    /// Fails if this server may start no CLI because it was itself started by one, if the template
    /// is invalid, or if the call's model name could be read as a flag or holds a control
    /// character.
    fn check_call(&self, call: &CliCall) -> Result<(), Failure> {
        if environment::is_nested(&self.server) {
            return Err(Failure::denied(
                "This brainstorm was started by an agent CLI that brainstorm called, so it calls \
                 no CLI itself.",
            ));
        }

        let bad_request = |message| Failure::new(FailureKind::BadRequest, message);
        self.template.validate().map_err(|error| bad_request(error.to_string()))?;
        match &call.model {
            Some(model) if model.starts_with('-') || model.contains(char::is_control) => {
                Err(bad_request(format!("{model:?} is not a model name.")))
            }
            _ => Ok(()),
        }
    }

    /// Returns the folders besides the scratch folder that a call may write to: the CLI's state
    /// folders, those of the level and of the provider, and, with write access, the copy of the
    /// project.
    ///
    /// In a sandbox, this fails if one of them overlaps brainstorm's own folders, or a project that
    /// only our sandbox keeps read-only.
    pub(super) fn writable_folders(
        &self,
        level: &Level,
        access: &Access,
    ) -> Result<Vec<PathBuf>, Failure> {
        let variables = self.variables();
        let states = self.template.state.values();
        let state_folders =
            states.filter_map(|state| folders::expand_first(&state.paths, &variables));
        let level_folders =
            level.writable.iter().filter_map(|path| folders::expand(path, &variables));
        let mut writable: Vec<_> = state_folders.chain(level_folders).collect();
        for folder in &self.writable {
            writable.push(folders::expand_or_fail(folder, &variables)?);
        }

        let mut protected: Vec<_> = self.private.brainstorm_paths.iter().collect();
        match access {
            // Other programs deny writes themselves, and some keep worktrees in their state folder.
            Access::Read(project) if level.needs_sandbox => protected.push(project),
            Access::Write(copy) => writable.push(copy.clone()),
            _ => {}
        }

        for folder in &writable {
            for protected_folder in &protected {
                if let Err(overlap) = folders::check_no_overlap(folder, protected_folder)
                    && self.confinement(access).is_sandbox()
                {
                    return Err(overlap);
                }
            }
        }
        Ok(writable)
    }
}

/// Returns the failure for an adapter that asked for a switch, probe or file that its template
/// lacks.
fn undeclared(what: &str, name: &str) -> Failure {
    Failure::denied(format!(
        "The adapter asked for the {what} {name:?}, which its command does not declare."
    ))
}

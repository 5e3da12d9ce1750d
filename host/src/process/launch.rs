//! Turns a call that its grant has checked into a running program. It prepares the program's
//! folders, files, variables, arguments and sandbox limits.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Context;
use brainstorm_core::chat::Access;

use super::child::Child;
use super::environment::Environment;
use super::folders::{self, Scratch};
use super::grant::{CliCall, ProcessGrant};
use super::placeholders::TemplateValues;
use super::sandbox::Limits;
use super::template::{Level, PromptVia, StateFolder};
use super::tree::LaunchPlan;
use super::{arguments, npm_shim, user_settings};
use crate::config::Env;
use crate::failure::{Failure, FailureKind};

/// Starts the grant's program for `call`, in a new scratch folder. `args` are the template's
/// arguments or a probe's, and `options` are the arguments that go at `{{options}}` in them.
pub fn launch(
    grant: &ProcessGrant,
    level: &Level,
    call: CliCall,
    args: &[String],
    options: &[&String],
) -> Result<Child, Failure> {
    let program = grant.locate()?;
    start(program, grant, level, call, args, options).map_err(|error| {
        // An error that is a `Failure` already keeps its kind and message.
        error.downcast().unwrap_or_else(|error| {
            let message = format!("`{}` could not be started: {error:#}", grant.template.program);
            Failure::new(FailureKind::Other, message)
        })
    })
}

/// Prepares the files, arguments, variables and sandbox limits of `call`, and starts `program` with
/// them. `args` are still unfilled, and `options` go at `{{options}}` in them.
fn start(
    program: PathBuf,
    grant: &ProcessGrant,
    level: &Level,
    call: CliCall,
    args: &[String],
    options: &[&String],
) -> anyhow::Result<Child> {
    let launch = Launch {
        grant,
        level,
        call: &call,
        variables: grant.variables(),
        scratch: Scratch::new()?,
    };
    let writable = launch.create_writable_folders()?;
    let values = launch.placeholders()?;
    launch.write_files(&values)?;

    let (program, leading_args) = launch.behind_shim(program);
    let args = [leading_args, arguments::fill(args, options, &values)].concat();
    arguments::check(&program, &args)?;
    let mut environment = launch.environment(&values)?;
    let cwd = launch.cwd()?;

    let confinement = grant.confinement(&call.access);
    let mut limits = grant.limits_with(&program, &call.access, &environment, writable)?;
    limits.covered = launch.unused_state(&limits);
    if confinement.is_sandbox() {
        skip_unreadable_git_config(&mut environment, &limits);
    }

    let scratch = launch.scratch;
    let plan = LaunchPlan {
        program,
        args,
        env: environment.0,
        cwd,
        limits,
        confinement,
        scratch: scratch.root().to_owned(),
        stdin: match grant.template.prompt_via {
            PromptVia::Stdin => call.prompt,
            PromptVia::Arg => String::new(),
        },
    };
    Ok(Child::start(plan, scratch)?)
}

/// Points `GIT_CONFIG_GLOBAL` at `/dev/null` if the user has a global git config that the sandbox
/// denies, unless that variable is set already. git stops at a config that it can see but not read,
/// and agents often run git.
fn skip_unreadable_git_config(environment: &mut Environment, limits: &Limits) {
    let xdg_folder = environment.0.get("XDG_CONFIG_HOME").map(PathBuf::from);
    let folder = xdg_folder.unwrap_or_else(|| limits.home.join(".config"));
    let configs = [limits.home.join(".gitconfig"), folder.join("git/config")];
    let mut existing = configs.iter().filter_map(|config| config.canonicalize().ok());
    if existing.any(|config| !limits.may_read(&config)) {
        environment.0.entry("GIT_CONFIG_GLOBAL".into()).or_insert_with(|| "/dev/null".into());
    }
}

/// The inputs for preparing one start of a program.
struct Launch<'a> {
    grant: &'a ProcessGrant,
    level: &'a Level,
    call: &'a CliCall,
    /// The server's variables, with the provider's own on top.
    variables: Env,
    scratch: Scratch,
}

impl Launch<'_> {
    /// Returns the program to start, and the arguments to put before the call's own. For an npm
    /// `.cmd` shim on Windows, that is what the shim would start. Otherwise it is `program`, with
    /// no arguments.
    fn behind_shim(&self, program: PathBuf) -> (PathBuf, Vec<String>) {
        if arguments::is_batch_file(&program)
            && let Some(resolved) = npm_shim::resolve(&program, &self.variables)
        {
            return resolved;
        }
        (program, Vec::new())
    }

    /// Creates the folders that the child may write to, and returns them, the scratch folder
    /// included.
    fn create_writable_folders(&self) -> Result<Vec<PathBuf>, Failure> {
        let mut writable = self.grant.writable_folders(self.level, &self.call.access)?;
        for folder in &writable {
            // With a read-only home, the program may still do without the folder.
            let _ = folders::create(folder);
        }
        writable.push(self.scratch.root().to_owned());
        Ok(writable)
    }

    /// Returns the value of each `{{placeholder}}` for this call. It creates the views of the CLI's
    /// state folders on the way, since `{{state:NAME}}` names those.
    fn placeholders(&self) -> anyhow::Result<TemplateValues> {
        let Self { grant: ProcessGrant { template, .. }, call, scratch, .. } = self;
        let mut values = TemplateValues::default();
        values.set("model", call.model.as_deref().unwrap_or_default());
        values.set("system", &call.system);
        values.set("prompt", if template.prompt_via == PromptVia::Arg { &call.prompt } else { "" });
        values.set("scratch", scratch.root().to_string_lossy());
        values.set("outfile", scratch.outfile().to_string_lossy());
        values.set("project", call.access.project().unwrap_or(Path::new("")).to_string_lossy());

        for (name, state) in &template.state {
            let folder = folders::expand_first(&state.paths, &self.variables);
            let real = std::path::absolute(folder.unwrap_or_else(|| scratch.temporary()))?;
            let view = self.view(name, state, &real)?;
            values.set(format!("real_state:{name}"), real.to_string_lossy());
            let above = view.parent().unwrap_or(&view);
            values.set(format!("above_state:{name}"), above.to_string_lossy());
            values.set(format!("state:{name}"), view.to_string_lossy());
        }
        Ok(values)
    }

    /// Returns the entries of the CLI's state folders that its views of them leave out, such as the
    /// sessions of other projects. A mount namespace hides these entries.
    fn unused_state(&self, limits: &Limits) -> BTreeSet<PathBuf> {
        let mut unused = BTreeSet::new();
        // The program itself may be installed in a state folder.
        let mut needed = limits.wanted.clone();
        for state in self.grant.template.state.values().filter(|state| !state.only.is_empty()) {
            // If the provider sets a variable that leads to the real folder, the program uses all
            // of it.
            let mut variables =
                state.paths.iter().filter_map(|path| folders::leading_variable(path));
            if variables.any(|name| self.grant.env.0.contains_key(name)) {
                continue;
            }

            let Some(folder) = folders::expand_first(&state.paths, &self.variables) else {
                continue;
            };
            let Ok(entries) = folder.canonicalize().and_then(std::fs::read_dir) else { continue };
            for entry in entries.flatten() {
                // A login is saved through a lock file and a temporary file that are named after
                // it.
                let name = entry.file_name().to_string_lossy().into_owned();
                if !state.only.iter().any(|linked| name.contains(linked)) {
                    unused.insert(entry.path());
                } else if let Ok(target) = entry.path().canonicalize() {
                    // The login may be a symlink to one of several accounts.
                    needed.insert(target);
                }
            }
        }

        let is_needed =
            |path: &Path| needed.iter().any(|needed_path| needed_path.starts_with(path));
        unused.retain(|path| path.to_str().is_some() && !path.is_symlink() && !is_needed(path));
        unused
    }

    /// Returns the path at which the program is to see the state folder `real`. If the template
    /// limits the folder with `only` or `excerpts`, this creates a view in the scratch folder with
    /// just those files. Otherwise it returns `real`.
    fn view(&self, name: &str, state: &StateFolder, real: &Path) -> anyhow::Result<PathBuf> {
        if state.only.is_empty() && state.excerpts.is_empty() {
            return Ok(real.to_owned());
        }

        let is_linked = |entry: &str| {
            state.only.iter().any(|file| file == entry) && !state.excerpts.contains_key(entry)
        };
        let view = self.scratch.view(name, real, is_linked)?;
        if view == real {
            // On Windows the view is the user's own folder, whose files must not be overwritten.
            return Ok(view);
        }

        for (file, keys) in &state.excerpts {
            if let Some(excerpt) = user_settings::excerpt(&real.join(file), keys)? {
                std::fs::write(view.join(file), excerpt)?;
            }
        }
        Ok(view)
    }

    /// Writes the template's files into the scratch folder. A file's content is what the adapter
    /// supplied, or else an excerpt of the user's file that `copy_of` names, or else the template's
    /// text with `values` filled in. A copy is skipped if the user has no such file.
    fn write_files(&self, values: &TemplateValues) -> anyhow::Result<()> {
        for (name, file) in &self.grant.template.files {
            let content = match self.call.files.iter().find(|(filled, _)| filled == name) {
                Some((_, content)) => content.clone(),
                None if file.copy_of.is_empty() => values.fill(&file.content),
                None => {
                    let Some(path) = folders::expand_first(&file.copy_of, &self.variables) else {
                        continue;
                    };
                    let Some(excerpt) = user_settings::excerpt(&path, &file.keys)? else {
                        continue;
                    };
                    excerpt
                }
            };
            self.scratch.write(name, &content).with_context(|| format!("can't write {name}"))?;
        }
        Ok(())
    }

    /// Builds the child's variables: the inherited ones, a filtered HOME if the template hides
    /// something there, the assigned ones, and last those that the host insists on.
    fn environment(&self, values: &TemplateValues) -> anyhow::Result<Environment> {
        let ProcessGrant { template, server, strip_env, .. } = self.grant;
        let mut environment = Environment::inherit(server, &template.pass_env, strip_env);
        if let Some(home) = self.scratch.home_without(&template.hide_in_home, &self.variables)? {
            environment.set("HOME", &home.to_string_lossy());
        }
        environment.assign(&self.grant.assignments(self.level), server, values)?;
        environment.seal(&self.scratch.temporary().to_string_lossy());
        Ok(environment)
    }

    /// Returns the child's working directory: the project if the call has access to one, or else
    /// the provider's `cwd`, or else an empty folder. Fails if that is not a folder.
    fn cwd(&self) -> Result<PathBuf, Failure> {
        let cwd = match (&self.call.access, &self.grant.cwd) {
            (Access::Read(project) | Access::Write(project), _) => project.clone(),
            (Access::TextOnly, Some(cwd)) => folders::expand_or_fail(cwd, &self.variables)?,
            (Access::TextOnly, None) => self.scratch.work(),
        };
        if !cwd.is_dir() {
            let message = format!("The working directory {} is not a folder.", cwd.display());
            return Err(Failure::new(FailureKind::BadRequest, message));
        }
        Ok(cwd)
    }
}

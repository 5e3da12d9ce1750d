//! Adds the server and its skills to an editor, and removes them again. Whatever else the user has
//! put in the editor's settings stays, and no API key is ever written.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};

use super::client::{Client, EditorPaths, EnvPassing};
use super::edit::{FORWARDED, NAME, ServerEntry};
use super::entry::{self, Hindrance, Launch, LaunchKind, ParseArguments};
use super::settings_file::SettingsFile;
use super::{skill_files, skill_users, variables};
use crate::config::{Config, Toolset};
use crate::providers::Registry;
use crate::skills::SKILLS;

/// Installs the server in one editor's settings file, or uninstalls it.
pub struct Installer<'a> {
    client: Client,
    paths: EditorPaths,
    registry: &'a Registry,
    parse: ParseArguments,
}

/// A callback that gets a line for the user about each step, as it is done.
type Say<'a> = &'a mut dyn FnMut(String);

/// The choices in the flags of `brainstorm install`.
pub struct InstallOptions {
    /// The toolsets to offer. If this is empty, the entry keeps those that it has.
    pub toolsets: Vec<Toolset>,
    /// Whether to write the skills too.
    pub skills: bool,
}

impl<'a> Installer<'a> {
    /// Makes an installer for `client`. It edits `file` if that is given, and else the editor's
    /// usual settings file.
    pub fn new(
        client: Client,
        file: Option<&Path>,
        registry: &'a Registry,
        parse: ParseArguments,
    ) -> Self {
        let config = registry.config();
        let mut paths = client.paths(config);
        if let Some(file) = file {
            paths.file = config.paths.cwd.join(file);
        }
        Self { client, paths, registry, parse }
    }

    /// Returns the path of the settings file that this installer edits.
    pub fn file(&self) -> &Path {
        &self.paths.file
    }

    fn config(&self) -> &Config {
        self.registry.config()
    }

    /// Returns the text of a settings file that holds only our entry, for `install --print`. The
    /// real file may hold API keys, so it is never shown.
    pub fn snippet(&self, options: &InstallOptions) -> anyhow::Result<String> {
        let mut blank = SettingsFile::parse(self.client, self.file(), String::new())?;
        blank.document.merge(self.client.section(), &self.changes(&ServerEntry::new(), options)?);
        Ok(blank.document.text())
    }

    /// Adds or updates our entry and the skills, and warns of settings that would hinder the
    /// server.
    ///
    /// An entry that starts us through a wrapper is left as it is, and one with a URL is an error.
    pub fn install(&self, options: &InstallOptions, say: Say) -> anyhow::Result<()> {
        let client = self.client;
        let name = self.file().display();
        let mut file = SettingsFile::read(client, self.file())?;
        let Launch { kind, command, .. } = Launch::from_entry(&file.entry().unwrap_or_default());
        match kind {
            LaunchKind::Remote => bail!(
                "{name} already has a `{NAME}` that is reached by URL. Rename it, or run `brainstorm uninstall {client}` first."
            ),
            LaunchKind::Wrapper => {
                let found =
                    format!("{name} starts {NAME} through `{command}`, and was left as it is.");
                ensure!(
                    options.toolsets.is_empty(),
                    "{found} Put `--toolsets` in its `args` yourself."
                );
                say(format!("{found} To replace that, run `brainstorm uninstall {client}` first."));
            }
            LaunchKind::Ours | LaunchKind::Other => self.update(&mut file, options, say)?,
        }

        let entry = file.entry().unwrap_or_default();
        if options.skills {
            self.set_skills(&entry::toolsets(&entry, client, self.config(), self.parse), say)?;
        }
        for Hindrance { message, fix } in entry::hindrances(&entry, client, self.config()) {
            say(format!("Warning: {message} {fix}"));
        }
        if kind != LaunchKind::Wrapper
            && let Some(advice) = client.advice()
        {
            say(advice);
        }
        say(format!("Restart {client} to use it. `brainstorm doctor` checks the set-up."));
        Ok(())
    }

    /// Removes our entry, if there is one, and the skills that no other install needs.
    pub fn uninstall(&self, say: Say) -> anyhow::Result<()> {
        let mut file = SettingsFile::read(self.client, self.file())?;
        if let Some(old) = file.entry_as_written() {
            file.document.remove(self.client.section());
            self.save(&file, &old, say)?;
            say(format!("Removed {NAME} from {}.", self.file().display()));
        } else {
            say(format!("{} has no {NAME}.", self.file().display()));
        }
        self.set_skills(&[], say)
    }

    /// Brings our entry in `file` up to date, creating it if need be, and saves the file if that
    /// changed anything. An entry in Zed's old nested shape is flattened on the way.
    fn update(
        &self,
        file: &mut SettingsFile,
        options: &InstallOptions,
        say: Say,
    ) -> anyhow::Result<()> {
        let client = self.client;
        let name = self.file().display();
        let old = file.entry_as_written().unwrap_or_default();
        let flat = entry::flattened(&old);
        // These are the keys that flattening moves to the top level.
        let lifted: ServerEntry =
            flat.clone().into_iter().filter(|(key, value)| old.get(key) != Some(value)).collect();
        let changes = self.changes(&flat, options)?;
        if lifted.is_empty() && changes.is_empty() {
            say(format!("{name} is up to date."));
            return Ok(());
        }
        file.document.merge(client.section(), &lifted);
        file.document.merge(client.section(), &changes);

        // The variables are only added to, so they lose nothing.
        let is_added_to = |key: &str, value: &Value| {
            (key == "env" && value.is_object()) || (key == FORWARDED && value.is_array())
        };
        let mut overwritten = old;
        overwritten.retain(|key, value| {
            lifted.contains_key(key) || (changes.contains_key(key) && !is_added_to(key, value))
        });
        self.save(file, &overwritten, say).map_err(|error| {
            anyhow::anyhow!(
                "{error:#}. `brainstorm install {client} --print` shows what to add by hand."
            )
        })?;

        say(match flat.get("command").and_then(Value::as_str) {
            None => format!("Added {NAME} to {name}."),
            Some(other) if changes.contains_key("command") => {
                format!("Updated {NAME} in {name}. It ran `{other}` before.")
            }
            Some(_) => format!("Updated {NAME} in {name}."),
        });
        Ok(())
    }

    /// Saves the edited `file`. `dropped` holds the keys and values that the edit removed or
    /// replaced. If the user wrote any of those, or a comment would be lost, the old file is backed
    /// up first.
    fn save(&self, file: &SettingsFile, dropped: &ServerEntry, say: Say) -> anyhow::Result<()> {
        let by_user = dropped.iter().filter(|(key, value)| !self.could_have_written(key, value));
        let mut losses: Vec<_> = by_user.map(|(key, _)| format!("`{key}`")).collect();
        if file.loses_comments() {
            losses.push("comments".into());
        }

        if !losses.is_empty() {
            // The copy is not put beside the file, where a project's next commit would take its
            // keys along.
            let copy = file.copy_to(&self.config().paths.data_dir.join("backups"), self.client)?;
            say(format!(
                "This replaces or removes the entry's {}. A copy of the old file, with any keys \
                 in it, is saved as {}",
                losses.join(", "),
                copy.display()
            ));
        }
        file.save()
    }

    /// Returns true if `install` itself could have written this key and value of the entry, so that
    /// dropping it loses nothing of the user's.
    fn could_have_written(&self, key: &str, value: &Value) -> bool {
        let passing = self.client.passing();
        match (key, value, passing) {
            ("command", Value::String(path), _) => entry::is_our_program(path),
            ("args", Value::Array(args), _) => match args.as_slice() {
                [flag, _] => flag == "--toolsets",
                others => others.is_empty(),
            },
            ("env", Value::Object(env), EnvPassing::Referenced(prefix)) => {
                env.iter().all(|(name, value)| *value == variable_reference(prefix, name))
            }
            (FORWARDED, Value::Array(names), EnvPassing::Listed) => {
                let ours = variables::to_forward(self.registry, passing);
                names.iter().all(|name| name.as_str().is_some_and(|name| ours.contains(name)))
            }
            _ => self.client.defaults().contains(&(key, value.clone())),
        }
    }

    /// Writes the skills of the `offered` toolsets to the editor's skills folder, and removes the
    /// others, unless another install that shares the folder needs them.
    fn set_skills(&self, offered: &[Toolset], say: Say) -> anyhow::Result<()> {
        let Some(folder) = &self.paths.skills else { return Ok(()) };
        if !offered.is_empty() {
            skill_users::remember(self.client, self.file(), self.config())?;
        }

        let needed = skill_users::toolsets(folder, self.config(), self.parse);
        for skill in &SKILLS {
            let message = if offered.contains(&skill.toolset) {
                skill_files::install(folder, skill)?
            } else if needed.contains(&skill.toolset) {
                None
            } else {
                skill_files::remove(folder, skill)?
            };
            if let Some(message) = message {
                say(message);
            }
        }
        Ok(())
    }

    /// Returns the keys that must be set to bring the `old` entry up to date: the command, the
    /// arguments, the editor's missing defaults, and the variables that it doesn't pass on yet.
    ///
    /// Valid arguments of the user's are kept, unless `options` names toolsets.
    fn changes(&self, old: &ServerEntry, options: &InstallOptions) -> anyhow::Result<ServerEntry> {
        let launch = Launch::from_entry(old);
        let is_sound = launch.kind == LaunchKind::Ours && launch.toolsets(self.parse).is_ok();
        let args = match old.get("args") {
            Some(kept) if is_sound && options.toolsets.is_empty() => kept.clone(),
            _ => json!(toolset_arguments(&options.toolsets)),
        };
        let command = own_path()?;
        let command = command.to_str().context("This program's path is not UTF-8. Move it.")?;

        let mut changes = ServerEntry::new();
        for (key, value) in [("command", json!(command)), ("args", args)] {
            if old.get(key) != Some(&value) {
                changes.insert(key.to_owned(), value);
            }
        }
        for (key, value) in self.client.defaults() {
            if !old.contains_key(key) {
                changes.insert(key.to_owned(), value);
            }
        }

        let mut missing = variables::to_forward(self.registry, self.client.passing());
        missing.retain(|name| !entry::passes(old, name));
        if missing.is_empty() {
            return Ok(changes);
        }
        if let EnvPassing::Referenced(prefix) = self.client.passing() {
            let references = missing.iter().map(|name| (name, variable_reference(prefix, name)));
            changes.insert("env".into(), references.collect());
        } else {
            changes.insert(FORWARDED.into(), json!(missing));
        }
        Ok(changes)
    }
}

/// Returns an editor's reference to the environment variable `name`, such as `${env:NAME}` for the
/// `prefix` `${env:`.
fn variable_reference(prefix: &str, name: &str) -> String {
    format!("{prefix}{name}}}")
}

/// Returns the absolute path of this program for an entry, since an editor's PATH is often not the
/// shell's. A symlink on PATH is preferred to its target, which a package manager replaces at each
/// upgrade.
fn own_path() -> anyhow::Result<PathBuf> {
    let real = std::env::current_exe().context("Can't tell where this program is")?;
    if let Ok(on_path) = which::which_global(NAME)
        && on_path.is_absolute()
        && on_path.canonicalize().ok() == real.canonicalize().ok()
    {
        return Ok(on_path);
    }
    Ok(real)
}

/// Returns the arguments `--toolsets A,B` for `toolsets`, or no arguments if there are none.
fn toolset_arguments(toolsets: &[Toolset]) -> Vec<String> {
    let values = toolsets.iter().filter_map(Toolset::to_possible_value);
    let names: Vec<_> = values.map(|value| value.get_name().to_owned()).collect();
    if names.is_empty() { Vec::new() } else { vec!["--toolsets".into(), names.join(",")] }
}

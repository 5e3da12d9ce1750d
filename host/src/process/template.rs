//! The command template, which is the `command` object in an adapter's manifest. Plugins depend on
//! its format, so that is as permanent as the WIT. docs/reference/plugins.md describes it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Component, Path};

use anyhow::ensure;
use serde::{Deserialize, Serialize};

use super::environment::Assignments;
use super::folders::leading_variable;

/// The program that an adapter may run, with all the arguments, variables and files that it may
/// get.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Template {
    /// A name to find on PATH, or a path that is absolute or starts with `~` or `$NAME`.
    pub program: String,
    pub args: Vec<String>,
    pub prompt_via: PromptVia,
    /// Variables to set. A value `$NAME` is read from the server's environment.
    pub env: Assignments,
    /// Variables to pass on if the server has them.
    pub pass_env: Vec<String>,
    /// Files to write before the start, by their path under `{{scratch}}`.
    pub files: BTreeMap<String, ScratchFile>,
    /// Groups of arguments that the adapter may turn on.
    pub switches: BTreeMap<String, Vec<String>>,
    /// Fixed argument lists that the adapter may run. The one named `login` exits with 0 if the
    /// user is logged in.
    pub probes: BTreeMap<String, Vec<String>>,
    /// The program's own folders, which it may write to.
    pub state: BTreeMap<String, StateFolder>,
    /// Entries of the home folder that the program should not come across, such as `.agents`.
    pub hide_in_home: Vec<String>,
    pub access: Levels,
    pub install_hint: Option<String>,
    pub login_hint: Option<String>,
}

/// How the program receives its prompt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PromptVia {
    #[default]
    Stdin,
    /// Through a placeholder in the arguments or a scratch file. Stdin is empty.
    Arg,
}

/// A file that is written into the scratch folder before the program starts.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct ScratchFile {
    /// The file's text, which may hold placeholders.
    pub content: String,
    /// The adapter may supply the content instead.
    pub fillable: bool,
    /// Candidates for a JSON or TOML file of the user's, as in [`StateFolder::paths`]. The content is then
    /// just its `keys`.
    pub copy_of: Vec<String>,
    /// The top-level keys to copy from the `copy_of` file.
    pub keys: Vec<String>,
}

/// A folder in which the program keeps its login, settings and sessions.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct StateFolder {
    /// Candidates that start with `~` or `$NAME`. The first whose variable is set is the folder.
    pub paths: Vec<String>,
    /// If given, `{{state:NAME}}` is a scratch folder with links to just these files, so that the
    /// program finds its login and none of the user's instructions.
    pub only: Vec<String>,
    /// JSON or TOML files, of which that scratch folder gets a copy with just these keys. For
    /// settings that hold the user's hooks beside their models.
    pub excerpts: BTreeMap<String, Vec<String>>,
    /// A JSON or TOML file in the folder, whose `model` applies when a call names none. For programs
    /// whose flags make them skip the user's settings.
    pub model_in: Option<String>,
}

/// The settings of each access level. Text-only is always offered, the others only if declared.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Levels {
    pub text: Level,
    pub read: Option<Level>,
    pub write: Option<Level>,
}

/// What the command gets in addition at one access level.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Level {
    pub args: Vec<String>,
    pub env: Assignments,
    /// The program's own flags don't keep it from writing, so the level needs our sandbox.
    pub needs_sandbox: bool,
    /// The program runs the model's commands in a sandbox of its own, which ours must let start.
    pub own_sandbox: bool,
    /// More folders to write to at this level. `{{uid}}` stands for the user's numeric id.
    pub writable: Vec<String>,
}

impl Template {
    /// Fails if the template names no program or names it by a relative path, if one of its file
    /// names could escape its folder, or if the prompt would never reach the program.
    pub fn validate(&self) -> anyhow::Result<()> {
        ensure!(!self.program.trim().is_empty(), "The command names no program.");
        ensure!(
            !is_relative(&self.program),
            "The program {:?} is a relative path, which any project could supply. Give a name on \
             PATH, or a full path.",
            self.program
        );

        let state_files = self.state.values().flat_map(|state| {
            state.only.iter().chain(state.excerpts.keys()).chain(&state.model_in)
        });
        for name in self.files.keys().chain(self.state.keys()).chain(state_files) {
            let plain = |part| matches!(part, Component::Normal(_));
            ensure!(
                !name.is_empty() && Path::new(name).components().all(plain),
                "The command's file name {name:?} must be a relative path without `..`."
            );
        }

        ensure!(
            self.prompt_via == PromptVia::Stdin || self.mentions("{{prompt}}"),
            "The command would never get the prompt. Put {{{{prompt}}}} in its args, or set \
             promptVia to \"stdin\"."
        );
        Ok(())
    }

    /// Returns true if `placeholder` occurs in an argument, a variable or a scratch file, at any
    /// access level.
    pub fn mentions(&self, placeholder: &str) -> bool {
        let files = self.files.values().map(|file| &file.content);
        let levels =
            self.levels().flat_map(|(_, level)| level.args.iter().chain(level.env.0.values()));
        let mut texts = self.args.iter().chain(self.env.0.values()).chain(files).chain(levels);
        texts.any(|text| text.contains(placeholder))
    }

    /// Returns the names of the server's variables that the template reads with `$NAME`, as a
    /// variable's value or at the start of a path.
    pub(super) fn references(&self) -> impl Iterator<Item = &str> {
        let state_paths = self.state.values().flat_map(|state| &state.paths);
        let copied_paths = self.files.values().flat_map(|file| &file.copy_of);
        let writable_paths = self.levels().flat_map(|(_, level)| &level.writable);
        let paths = state_paths.chain(copied_paths).chain(writable_paths).chain([&self.program]);
        let in_paths = paths.filter_map(|path| leading_variable(path));

        let assignments = self.levels().map(|(_, level)| &level.env).chain([&self.env]);
        assignments.flat_map(Assignments::references).chain(in_paths)
    }

    /// Describes everything that approving this template allows, one line for each setting, for a
    /// person to read.
    pub fn describe(&self) -> String {
        let mut text = format!("Runs: {} {}", quote(&self.program), command_line(&self.args));
        let mut line = |label: &str, value: String| {
            if !value.is_empty() {
                let _ = write!(text, "\n{}: {value}", label.escape_debug());
            }
        };
        line("Sets", self.env.to_string());
        line("Receives your variables", command_line(&self.pass_env));
        for (name, level) in self.levels() {
            line(&format!("With {name} access, adds"), command_line(&level.args));
            line(&format!("With {name} access, sets"), level.env.to_string());
            line(&format!("With {name} access, may write to"), command_line(&level.writable));
            if level.own_sandbox {
                line(
                    &format!("With {name} access"),
                    "relies on its own sandbox where ours cannot hold it".into(),
                );
            }
        }
        for (name, args) in &self.switches {
            line(&format!("Switch {name} adds"), command_line(args));
        }
        for (name, args) in &self.probes {
            line(&format!("Probe {name} runs"), quote(&self.program) + " " + &command_line(args));
        }
        for (name, file) in &self.files {
            let content = if file.fillable {
                "whatever the adapter writes".to_owned()
            } else if file.copy_of.is_empty() {
                quote(&file.content)
            } else {
                format!("{} from {}", command_line(&file.keys), command_line(&file.copy_of))
            };
            line(&format!("Scratch file {name}"), content);
        }
        for folder in self.state.values() {
            let paths: Vec<_> = folder.paths.iter().map(|path| quote(path)).collect();
            line("May write to", paths.join(" or "));
        }
        text
    }

    /// Returns each access level that the template offers, with its name.
    fn levels(&self) -> impl Iterator<Item = (&'static str, &Level)> {
        let Levels { text, read, write } = &self.access;
        [("text", Some(text)), ("read", read.as_ref()), ("write", write.as_ref())]
            .into_iter()
            .filter_map(|(name, level)| Some((name, level?)))
    }
}

/// Returns true if `program` is a path whose meaning depends on the working directory. A bare name
/// is not, since it is looked up on PATH.
fn is_relative(program: &str) -> bool {
    let path = Path::new(program);
    program.contains(['/', '\\'])
        && !(path.has_root() || path.starts_with("~") || program.starts_with('$'))
}

/// Joins arguments into one line for display, with quotes where they are needed.
pub(super) fn command_line(args: &[String]) -> String {
    args.iter().map(|arg| quote(arg)).collect::<Vec<_>>().join(" ")
}

/// Returns `text` for display: unchanged if it is one plain word, and otherwise in quotes. Control
/// characters are escaped, so that an argument cannot hide others on a terminal.
pub(super) fn quote(text: &str) -> String {
    let plain = |c: char| c.is_ascii_graphic() && !"\"'".contains(c);
    if !text.is_empty() && text.chars().all(plain) { text.to_owned() } else { format!("{text:?}") }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn template(json: Value) -> Template {
        serde_json::from_value(json).unwrap()
    }

    #[test]
    fn scratch_files_stay_in_the_scratch_folder() {
        for name in ["../x", "/etc/x", "a/../../x", ""] {
            let outside = template(json!({"program": "p", "files": {name: {}}}));
            assert!(outside.validate().is_err(), "{name}");
        }
        template(json!({"program": "p", "files": {"work/.p/x": {}}, "new": 1})).validate().unwrap();
    }

    #[test]
    fn a_description_shows_every_argument_and_value() {
        let described = template(json!({
            "program": "p", "args": ["-x", "a\rb"], "switches": {"fast": ["--yolo"]},
            "env": {"P_TOKEN": "literal", "P_KEY": "$MY_KEY"},
        }))
        .describe();
        assert_eq!(
            described,
            "Runs: p -x \"a\\rb\"\nSets: P_KEY=$MY_KEY P_TOKEN=literal\nSwitch fast adds: --yolo"
        );
    }
}

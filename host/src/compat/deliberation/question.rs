//! Defines the arguments that all of deliberation-mcp's asking tools share, and turns them and the
//! files that they name into a question.

use anyhow::anyhow;
use brainstorm_core::Question;
use brainstorm_core::flow::ask::experts;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fault::{Coded, ToolError};
use crate::app::requests::EFFORTS;
use crate::config::deliberation::DeliberationSettings;
use crate::limits;
use crate::text::given;
use brainstorm_project::{GatheredFiles, Notes, Project};

/// The files that tell a stranger most about a project, best first.
const ORIENTATION: &str = "CLAUDE.md AGENTS.md README.md package.json pyproject.toml Cargo.toml \
    go.mod pom.xml build.gradle Gemfile tsconfig.json main.tf";

// The arguments of an asking tool. A saved record holds them too, so that its question can be asked
// again.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AskArgs {
    #[serde(alias = "question", rename(serialize = "question"))]
    pub prompt: String,
    #[schemars(extend("enum" = experts::NAMES))]
    pub expert: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub developer_instructions: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = EFFORTS))]
    pub reasoning_effort: Option<String>,
    pub files: Option<Vec<FileRef>>,
    #[serde(rename = "max_cost_usd", skip_serializing_if = "Option::is_none")]
    pub max_cost_usd: Option<f64>,
    // Only some tools declare this argument, but all read it. A tool that ignored it would let the
    // caller believe that the change was made.
    #[serde(default, skip_serializing)]
    #[schemars(skip)]
    pub implement: bool,
}

// A file or folder to send. An unknown key is refused, since it may be meant to keep a file from
// being sent.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileRef {
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dir: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    file_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    file_url: Option<String>,
    /// Has no effect: every file is sent inline.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    mode: Option<String>,
}

/// A question with its files read and its secrets masked.
pub struct PreparedQuestion {
    pub question: Question,
    /// Notes on what was left out, masked or added.
    pub notes: Vec<String>,
    /// The project, if a CLI may read a copy of it.
    pub readable: Option<Project>,
}

impl AskArgs {
    /// Returns true if the call names a file or a folder, and so can't do without a project.
    pub fn needs_project(&self) -> bool {
        self.files.iter().flatten().next().is_some() || given(&self.cwd).is_some()
    }

    /// Returns the paths that `files` names. Fails for an entry that has none, or that names an
    /// uploaded file or a URL.
    fn paths(&self) -> Result<Vec<String>, ToolError> {
        let mut paths = Vec::new();
        for file in self.files.iter().flatten() {
            if let Some(remote) = given(&file.file_id).or(given(&file.file_url)) {
                let detail = format!(
                    "`{remote}` can't be sent: files go inline, so `file_id` and `file_url` are \
                     not taken. Save it in the project, and give its `path`."
                );
                return Err(ToolError::new("file-upload", detail));
            }
            if given(&file.path).or(given(&file.dir)).is_none() {
                return Err(ToolError::new(
                    "file-read",
                    "Each of `files` needs a `path` or a `dir`.",
                ));
            }
            paths.extend(given(&file.path).into_iter().chain(given(&file.dir)).map(String::from));
        }
        Ok(paths)
    }

    /// Reads the files and builds the question, with blocking I/O. If no file is named and the
    /// config asks for it, a few files that describe the project are sent instead.
    ///
    /// The caller must pass a `project` whenever [`AskArgs::needs_project`] is true.
    pub fn prepare(
        &self,
        project: Option<&Project>,
        settings: &DeliberationSettings,
    ) -> Result<PreparedQuestion, ToolError> {
        if self.prompt.trim().is_empty() {
            return Err(anyhow!("`prompt` is empty. Say what to ask.").into());
        }
        let own_instructions = given(&self.developer_instructions);
        let text_bytes = self.prompt.len() + own_instructions.map_or(0, str::len);
        limits::check_input(text_bytes)?;

        let paths = self.paths()?;
        let mut named = GatheredFiles::default();
        let mut general = GatheredFiles::default();
        match project {
            Some(project) if !paths.is_empty() => {
                named = project.read(&paths).coded("file-read")?
            }
            Some(project) if settings.orientation.enabled => {
                general = orientation(project, settings.orientation.max_files as usize);
            }
            _ => {}
        }
        limits::check_input(text_bytes + named.bytes() + general.bytes())
            .coded("file-too-large")?;

        let mut masked = Notes::default();
        let instructions = experts::instructions(own_instructions, self.expert.as_deref());
        let question = Question {
            topic: masked.admit_text("`prompt`", &self.prompt),
            orientation: general.question().background,
            instructions: instructions
                .map(|text| masked.admit_text("`developerInstructions`", &text)),
            effort: self.reasoning_effort.clone(),
            ..named.question()
        };
        let readable = project.filter(|_| settings.access.read).cloned();
        let notes = [named.notes, general.notes, masked.into_lines()].concat();
        Ok(PreparedQuestion { question, notes, readable })
    }
}

/// Reads up to `most` of the files that describe a project, such as its README. Nobody asked for
/// them, so one that can't be read is skipped.
fn orientation(project: &Project, most: usize) -> GatheredFiles {
    let found = ORIENTATION.split(' ').filter_map(|name| project.read(&[name.to_owned()]).ok());
    let mut all = GatheredFiles::default();
    for one in found.take(most) {
        all.files.extend(one.files);
        all.notes.extend(one.notes);
    }
    let names: Vec<_> = all.files.iter().map(|file| file.path.as_str()).collect();
    if !names.is_empty() {
        let names = names.join(", ");
        all.notes
            .push(format!("Sent for orientation, to those who can't read the project: {names}"));
    }
    all
}

//! A caller's question with its context, files and attachments, and the prompts built from it.
//!
//! This module must not know how the files were chosen or read. They arrive already admitted.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Admitted;
use crate::chat::{Access, Attachment, Prompt};
use crate::lookup::LookupScope;
use crate::text::quote;

/// What a caller asks a panel, with everything that is sent along.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Question {
    /// The question itself, or the plan in a consensus.
    pub topic: Admitted,
    /// The context and files, each quoted and followed by a blank line. Models answer best when
    /// the question comes after the long material.
    pub background: Admitted,
    /// An overview of the project, put before the background for a seat that can't read the project
    /// itself.
    pub orientation: Admitted,
    pub attachments: Vec<Arc<Attachment>>,
    /// The caller's own system text, or an expert's.
    pub instructions: Option<Admitted>,
    /// The reasoning effort that the caller asked for.
    pub effort: Option<String>,
    /// The names of the files and attachments that go along.
    pub files: Vec<String>,
    /// The files that lookups may reach. `None` if models get no lookups.
    pub view: Option<LookupScope>,
}

/// A project file that goes along with a question.
#[derive(Clone, Debug)]
pub struct TextFile {
    pub path: String,
    pub text: Admitted,
}

impl Question {
    /// Creates a question with no topic yet, whose background is `context` and then `files`.
    pub fn about(context: Option<&Admitted>, files: &[TextFile], attached: &[Attachment]) -> Self {
        let mut background = String::new();
        if let Some(context) = context {
            background += &quote::material("context", context);
            background += "\n\n";
        }
        for file in files {
            background += &quote::material("file", &format!("{}\n\n{}", file.path, &*file.text));
            background += "\n\n";
        }

        let paths = files.iter().map(|file| &file.path);
        let names = paths.chain(attached.iter().map(|attachment| &attachment.name));
        Self {
            background: Admitted::derived(background),
            attachments: attached.iter().cloned().map(Into::into).collect(),
            files: names.cloned().collect(),
            ..Self::default()
        }
    }

    /// Returns the context that the caller gave, without the files, or `None` if it gave none.
    pub fn context(&self) -> Option<&str> {
        quote::leading_material("context", &self.background)
    }

    /// Builds a prompt that has `task` after the background. `system` is the system text, unless
    /// the caller gave instructions of its own.
    pub fn prompt(&self, system: &str, task: &str) -> Prompt {
        self.prompt_with(Access::TextOnly, system, task)
    }

    /// Builds a prompt like [`Self::prompt`], for a seat with `access` to the project. A seat that
    /// can read the project itself is not sent the orientation.
    pub fn prompt_with(&self, access: Access, system: &str, task: &str) -> Prompt {
        let orientation = if access == Access::TextOnly { &*self.orientation } else { "" };
        let system =
            self.instructions.clone().map_or_else(|| system.trim_end().into(), Arc::<str>::from);
        let mut prompt = Prompt::new(system, [orientation, &self.background, task].concat());
        prompt.messages[0].attachments = self.attachments.clone();
        Prompt { effort: self.effort.clone(), access, ..prompt }
    }

    /// Returns the size of the question's texts and attachments.
    pub fn bytes(&self) -> usize {
        let attached = self.attachments.iter().map(|file| file.data.len());
        self.texts().into_iter().map(str::len).chain(attached).sum()
    }

    /// Returns the topic, the background and the orientation.
    pub fn texts(&self) -> Vec<&str> {
        vec![&self.topic, &self.background, &self.orientation]
    }
}

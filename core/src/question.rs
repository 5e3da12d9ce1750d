//! What a caller asks, with all that goes along.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Admitted;
use crate::chat::{Access, Attachment, Prompt};
use crate::look::View;
use crate::text::quote;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Question {
    pub topic: Admitted,
    /// The context and files, each quoted and followed by a blank line. Models answer best when
    /// the question comes after the long material.
    pub background: Admitted,
    /// Leads the background for a seat that can't look around the project.
    pub orientation: Admitted,
    pub attachments: Vec<Arc<Attachment>>,
    /// The caller's own system text, or an expert's.
    pub instructions: Option<Admitted>,
    pub effort: Option<String>,
    /// The names of the files and attachments that go along.
    pub files: Vec<String>,
    /// The files that lookups reach. None where there are none.
    pub view: Option<View>,
}

/// A project file that goes along with a question.
#[derive(Clone, Debug)]
pub struct TextFile {
    pub path: String,
    pub text: Admitted,
}

impl Question {
    /// A question with no topic yet, whose background is `context` and then `files`.
    pub fn about(context: Option<&Admitted>, files: &[TextFile], attached: &[Attachment]) -> Self {
        let context = context.map(|context| quote::material("context", context));
        let quoted =
            |it: &TextFile| quote::material("file", &format!("{}\n\n{}", it.path, &*it.text));
        let pieces = context.into_iter().chain(files.iter().map(quoted));
        let background: String = pieces.map(|piece| piece + "\n\n").collect();
        let names = files.iter().map(|it| &it.path).chain(attached.iter().map(|it| &it.name));
        Self {
            background: Admitted::derived(background),
            attachments: attached.iter().cloned().map(Into::into).collect(),
            files: names.cloned().collect(),
            ..Self::default()
        }
    }

    /// The caller's own background, without the files.
    pub fn context(&self) -> Option<&str> {
        quote::leading_material("context", &self.background)
    }

    /// `task` after the background. `system` applies unless the caller chose another.
    pub fn prompt(&self, system: &str, task: &str) -> Prompt {
        self.prompt_with(Access::TextOnly, system, task)
    }

    pub fn prompt_with(&self, access: Access, system: &str, task: &str) -> Prompt {
        let orientation = if access == Access::TextOnly { &*self.orientation } else { "" };
        let system =
            self.instructions.clone().map_or_else(|| system.trim_end().into(), Arc::<str>::from);
        let mut prompt = Prompt::new(system, [orientation, &self.background, task].concat());
        prompt.messages[0].attachments = self.attachments.clone();
        Prompt { effort: self.effort.clone(), access, ..prompt }
    }

    pub fn bytes(&self) -> usize {
        let attached = self.attachments.iter().map(|file| file.data.len());
        self.texts().into_iter().map(str::len).chain(attached).sum()
    }

    pub fn texts(&self) -> Vec<&str> {
        vec![&self.topic, &self.background, &self.orientation]
    }
}

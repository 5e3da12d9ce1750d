//! A place on a panel. It holds a model's name, and never a provider or a key.

use serde::{Deserialize, Serialize};

use crate::chat::Access;

/// What stands for the editor's own model, whose name the server does not know.
pub const EDITORS_MODEL: &str = "editor";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Seat {
    /// Unique in its run, such as `openai:gpt-4o` or `openai:gpt-4o#2`.
    pub id: String,
    /// What the others know it as.
    pub label: String,
    pub part: Part,
    /// None if the editor answers for it.
    pub source: Option<Source>,
    /// What its CLI may do with the project.
    pub access: Access,
    /// The most tokens of input that its model takes, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<u32>,
}

/// How the host finds a seat's model again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Source {
    /// The list of providers that has `name`. Empty for the host's own.
    pub roster: String,
    pub name: String,
    /// None lets the provider choose.
    pub model: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    #[default]
    Panelist,
    /// The editor's turn after reading a round, which is therefore never independent.
    Editor,
    /// The editor's own analysis, handed in blind as its vote in round one.
    Analyst,
    /// It rules on the panel's answers or sums them up, and is not on the panel.
    Judge,
    /// Its words are quoted from elsewhere, and it is not asked.
    Absent,
}

impl Seat {
    /// One that no provider answers for.
    pub fn unsourced(id: &str, part: Part) -> Self {
        Self { id: id.to_owned(), part, ..Self::default() }
    }

    pub fn is_panelist(&self) -> bool {
        self.part == Part::Panelist
    }

    /// One of the editor's subagents holds this seat on the panel.
    pub fn is_hosted_panelist(&self) -> bool {
        self.source.is_none() && self.is_panelist()
    }

    /// The server puts the prompts to this seat's model, which is a provider's or a subagent on the panel.
    pub fn is_asked_by_server(&self) -> bool {
        self.source.is_some() || self.is_hosted_panelist()
    }
}

/// The model in a seat's id, without the `#2` that a second seat of one model has.
pub fn model_of(seat: &str) -> &str {
    seat.split('#').next().unwrap_or(seat)
}

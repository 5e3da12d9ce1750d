//! A seat is one place in a run, which a model or the editor fills.
//!
//! Seats are stored with their run, so a seat holds only a model's name. It must not know the
//! provider's settings or its key.

use serde::{Deserialize, Serialize};

use crate::chat::Access;

/// The name that stands for the editor's own model, whose real name the server does not know.
pub const EDITORS_MODEL: &str = "editor";

/// One place in a run. One model can have several seats.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Seat {
    /// Unique in its run, such as `openai:gpt-4o` or `openai:gpt-4o#2`.
    pub id: String,
    /// The anonymous name by which the other models know this seat. Empty for a judge.
    pub label: String,
    pub part: SeatRole,
    /// The model that fills the seat. `None` if the editor answers for it.
    pub source: Option<SeatModel>,
    /// What the seat's CLI, if it is one, may do with the project.
    pub access: Access,
    /// The most input tokens that the seat's model takes, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<u32>,
}

/// The names by which the host finds a seat's provider and model again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SeatModel {
    /// The list of providers in which `name` is looked up. Empty for the host's own list.
    pub roster: String,
    pub name: String,
    /// The model to ask for. `None` lets the provider choose.
    pub model: Option<String>,
}

/// What a seat does in its run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SeatRole {
    /// A member of the panel, which answers the question.
    #[default]
    Panelist,
    /// The editor's turn after reading a round, which is therefore never independent.
    Editor,
    /// The editor's own analysis, handed in blind as its vote in round one.
    Analyst,
    /// A seat outside the panel, which rules on the panel's answers or sums them up.
    Judge,
    /// A seat that is never asked, and whose words are quoted from elsewhere.
    Absent,
}

impl Seat {
    /// Creates a seat that no provider answers for, such as the editor's or a subagent's.
    pub fn without_provider(id: &str, part: SeatRole) -> Self {
        Self { id: id.to_owned(), part, ..Self::default() }
    }

    pub fn is_panelist(&self) -> bool {
        self.part == SeatRole::Panelist
    }

    /// Returns whether this is a seat on the panel that one of the editor's subagents fills.
    pub fn is_hosted_panelist(&self) -> bool {
        self.source.is_none() && self.is_panelist()
    }

    /// Returns whether the server hands this seat its prompts, as it does for a provider's model
    /// and for a subagent on the panel, but not for the editor's own model.
    pub fn is_asked_by_server(&self) -> bool {
        self.source.is_some() || self.is_hosted_panelist()
    }
}

/// Returns the model in a seat's id, without the `#2` that a second seat of one model has.
pub fn model_of(seat: &str) -> &str {
    seat.split('#').next().unwrap_or(seat)
}

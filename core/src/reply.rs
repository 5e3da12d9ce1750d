//! A participant's reply in one turn: its answer or its failure, with the cost and the provenance.
//!
//! Replies are stored in the log. This module must not know what an answer means, which is for each
//! flow to parse.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::attribution::{self, Attribution};
use crate::chat::{Finish, Memo, Message, PromptSize, Usage};
use crate::cost::Cost;
use crate::failure::{Failure, FailureKind};

/// The `harness` of a reply that the editor or one of its subagents handed in.
pub(crate) const EDITOR_HARNESS: &str = "editor";

/// How one turn ended. [`Reply::counts`] says whether the answer can approve or agree.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    /// The id of the seat that was asked.
    pub id: String,
    pub provider: String,
    /// The way to the model: an API, an agent CLI or the editor.
    pub harness: String,
    pub requested_model: Option<String>,
    /// The model that the provider says answered.
    pub served_model: Option<String>,
    /// What the requested name stands for: a CLI's `default` in the user's own settings, or the
    /// model that a subagent counts as.
    pub users_model: Option<String>,
    /// A name that the harness displayed or a subagent reported, which proves nothing.
    pub display_label: Option<String>,
    pub attribution: Attribution,
    /// The answer's text, which is never blank, or why there is none.
    pub answer: Result<Arc<str>, Failure>,
    pub finish: Finish,
    /// What the model had written in each try that failed midway, where the prompt asks to keep it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub broken_off: Vec<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memo: Option<Arc<Memo>>,
    /// Kept for a provider that cuts prompts silently, to check the next turn's count against.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt_size: Option<PromptSize>,
    /// Whether the provider read only a part of the prompt.
    pub input_cut: bool,
    /// Whether an image or a document that belongs to the prompt was not sent.
    pub lacked_attachment: bool,
    /// False if the turn failed before any request was made.
    pub was_sent: bool,
    /// Whether the provider answered only once the prompt's answer schema was left out.
    pub refused_schema: bool,
    pub effort: Option<String>,
    /// For a CLI, the name of its level of access to the project.
    pub access: Option<String>,
    pub usage: Option<Usage>,
    pub cost: Cost,
    /// What the turn would have cost, had the provider cached nothing.
    #[serde(default)]
    pub cost_without_cache: Cost,
    /// How much of the run's cost cap the turn used. For an unknown cost, that is all that it
    /// reserved.
    pub held_usd: f64,
    pub elapsed: Duration,
    /// What a reader must know about this answer: that it was cut, came from another model, or the
    /// like.
    pub notes: Vec<String>,
    /// The lookups that came before the answer, and their results. These are not stored, since a
    /// step rebuilds them from the log.
    #[serde(skip)]
    pub lookup_messages: Vec<Message>,
}

impl Reply {
    /// Creates a reply from seat `id` that has only `answer`: no model, usage or cost yet.
    pub fn new(id: &str, answer: Result<Arc<str>, Failure>) -> Self {
        Self {
            id: id.to_owned(),
            provider: String::new(),
            harness: String::new(),
            requested_model: None,
            served_model: None,
            users_model: None,
            display_label: None,
            attribution: Attribution::SelectedOnly,
            answer,
            finish: Finish::Complete,
            broken_off: Vec::new(),
            memo: None,
            prompt_size: None,
            input_cut: false,
            lacked_attachment: false,
            was_sent: false,
            refused_schema: false,
            effort: None,
            access: None,
            usage: None,
            cost: Cost::Nothing,
            cost_without_cache: Cost::Nothing,
            held_usd: 0.0,
            elapsed: Duration::ZERO,
            notes: Vec::new(),
            lookup_messages: Vec::new(),
        }
    }

    /// Creates a reply that the editor handed in. We have only the editor's word for `model`.
    pub fn from_editor(id: &str, model: &str, answer: Result<Arc<str>, Failure>) -> Self {
        Self {
            provider: "host".into(),
            harness: EDITOR_HARNESS.into(),
            requested_model: Some(model.to_owned()),
            cost: Cost::Subscription,
            ..Self::new(id, answer)
        }
    }

    /// Adds the usage, cost and time of `other` to this reply's.
    pub fn add_spending(&mut self, other: &Self) {
        self.usage = self.usage.into_iter().chain(other.usage).reduce(|a, b| a + b);
        self.cost = self.cost + other.cost;
        self.cost_without_cache = self.cost_without_cache + other.cost_without_cache;
        self.elapsed += other.elapsed;
    }

    /// Folds an earlier turn of the same conversation into this reply: its spending, its broken-off
    /// answers and its notes. If another model answered that turn, this reply becomes a mismatch
    /// too.
    pub fn add_earlier(&mut self, earlier: &Self) {
        self.add_spending(earlier);
        self.broken_off.extend(earlier.broken_off.iter().cloned());
        if earlier.attribution == Attribution::Mismatch {
            self.attribution = earlier.attribution;
            self.served_model = earlier.served_model.clone();
        }
        let new_notes: Vec<_> =
            earlier.notes.iter().filter(|note| !self.notes.contains(note)).cloned().collect();
        self.notes.extend(new_notes);
    }

    /// Adds the spending of the reply to a follow-up question, and a note if that reply doesn't
    /// count.
    pub fn add_follow_up(&mut self, second: &Self) {
        self.add_spending(second);
        if !second.counts() {
            self.notes
                .push(format!("Its follow-up gave no usable answer. {}", second.why_not_counted()));
        }
    }

    /// Explains why this reply does not count: its failure's message, or else its notes.
    pub fn why_not_counted(&self) -> String {
        self.error().map_or_else(|| self.notes.join(" "), ToString::to_string)
    }

    /// Returns the model that was requested, or `default` if the provider was left to choose.
    pub fn requested(&self) -> &str {
        self.requested_model.as_deref().unwrap_or("default")
    }

    pub fn is_from_editor(&self) -> bool {
        self.harness == EDITOR_HARNESS
    }

    /// Returns the answer's text, or `None` if the turn failed.
    pub fn text(&self) -> Option<&str> {
        self.answer.as_deref().ok()
    }

    /// Returns the answer as a message for later prompts of this conversation. `None` for a
    /// failure.
    pub fn as_message(&self) -> Option<Message> {
        let message = Message::assistant(self.answer.clone().ok()?);
        Some(Message { memo: self.memo.clone(), prompt_size: self.prompt_size.clone(), ..message })
    }

    /// Yields the messages that this turn adds to its conversation: the lookups with their results,
    /// and then the answer. A failure adds nothing.
    pub fn conversation_messages(&self) -> impl Iterator<Item = Message> {
        let whole = |answer| self.lookup_messages.iter().cloned().chain([answer]);
        self.as_message().into_iter().flat_map(whole)
    }

    /// Returns roughly how much memory this reply takes.
    pub fn bytes(&self) -> usize {
        let memo = self.memo.as_ref().map_or(0, |memo| memo.text.len());
        size_of::<Self>() + self.text().map_or(0, str::len) + memo
    }

    pub fn error(&self) -> Option<&Failure> {
        self.answer.as_ref().err()
    }

    /// Returns whether the run was stopped before this turn ended.
    pub fn was_stopped(&self) -> bool {
        self.error().is_some_and(|failure| failure.kind == FailureKind::Stopped)
    }

    /// Returns whether the model saw the whole prompt, and finished its answer.
    pub fn is_whole(&self) -> bool {
        self.answer.is_ok()
            && self.finish == Finish::Complete
            && !self.input_cut
            && !self.lacked_attachment
    }

    /// Returns whether this is a whole answer from the model that was asked. Only such a reply can
    /// approve or agree.
    pub fn counts(&self) -> bool {
        self.is_whole() && self.attribution != Attribution::Mismatch
    }

    /// Returns a normalized name of the model that answered. It is equal for two replies that, as
    /// far as we can tell, came from one model.
    pub fn model_identity(&self) -> String {
        attribution::family(self.model_name())
    }

    /// Returns the best name that is known for the model that answered, or else the provider's.
    pub fn model_name(&self) -> &str {
        let known = [&self.served_model, &self.users_model, &self.requested_model];
        known.into_iter().flatten().next().unwrap_or(&self.provider)
    }
}

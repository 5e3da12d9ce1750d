//! The types of a chat with a model: prompts, messages, attachments and token counts.
//!
//! This module must not know any vendor's wire format. Adapters translate these types to one.

use std::ops::Add;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::lookup::LookupsLeft;

/// Everything that is sent to a model in one turn. Cloning is cheap, since the texts are shared.
#[derive(Clone, Debug, Default)]
pub struct Prompt {
    pub system: Arc<str>,
    pub messages: Vec<Message>,
    /// The token limit for the answer alone. Adapters add room for reasoning.
    pub max_output_tokens: Option<u32>,
    pub temperature: Option<f64>,
    /// The reasoning effort, such as `low`.
    pub effort: Option<String>,
    /// A JSON Schema that the provider is asked to hold the answer to.
    pub answer_schema: Option<Arc<str>>,
    pub access: Access,
    /// Whether the conversation is likely to have several turns, so that prompt caching is worth a
    /// provider's fee. The flag must be the same on all of those turns, since a prompt without it
    /// reads nothing from the cache either.
    pub continues: bool,
    /// Whether to keep the start of an answer that fails midway, because it may already hold
    /// something that counts, such as a finding.
    pub keeps_broken_off: bool,
    /// The lookups that the model has left. `None` if it may not answer this prompt with a lookup.
    pub lookups: Option<LookupsLeft>,
}

/// One message of a conversation, from us or from the model.
#[derive(Clone, Debug)]
pub struct Message {
    pub role: Role,
    pub text: Arc<str>,
    pub attachments: Vec<Arc<Attachment>>,
    /// The provider's memo on this message. Only a model's answer has one.
    pub memo: Option<Arc<Memo>>,
    /// For an answer, the size of the prompt that it answered.
    pub prompt_size: Option<PromptSize>,
}

/// What a provider wants back with an answer in later turns, such as the model's reasoning.
///
/// Only the adapter reads it. It goes to no other model, and into no result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Memo {
    /// The provider and model that it came from, as `provider:model`.
    pub owner: String,
    pub text: String,
    /// The most tokens that the memo adds to a prompt. Its length doesn't tell, since it may be
    /// encrypted.
    pub tokens: u64,
}

/// One prompt's size as we sent it, and as the provider counted it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PromptSize {
    /// The provider and model whose tokenizer counted it, as `provider:model`.
    pub owner: String,
    pub bytes: usize,
    pub tokens: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    User,
    Assistant,
}

/// An image or a document that is sent with a message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    pub media_type: String,
    #[serde(with = "in_base64")]
    pub data: Vec<u8>,
}

// Why the model stopped writing: it was done, reached the token limit, or met a content filter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    #[default]
    Complete,
    Length,
    Filtered,
}

/// Tokens. `input` includes both cache counts, and `output` includes `reasoning`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub input: u64,
    pub cached_input: u64,
    pub cache_write: u64,
    pub output: u64,
    pub reasoning: u64,
    /// A charge that the provider itself reported.
    #[serde(skip)]
    pub cost_usd: Option<f64>,
}

impl Prompt {
    /// Creates a prompt with a system text and one question, and no earlier messages.
    pub fn new(system: impl Into<Arc<str>>, question: impl Into<Arc<str>>) -> Self {
        Self { system: system.into(), messages: vec![Message::user(question)], ..Self::default() }
    }

    /// Yields the system text, and then the text of each message.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&*self.system).chain(self.messages.iter().map(|message| &*message.text))
    }

    pub fn text_bytes(&self) -> usize {
        self.texts().map(str::len).sum()
    }

    /// Returns the most input tokens that the messages' memos add to this prompt.
    pub fn memo_tokens(&self) -> u64 {
        let memos = self.messages.iter().filter_map(|message| message.memo.as_ref());
        memos.map(|memo| memo.tokens).fold(0, u64::saturating_add)
    }
}

impl Message {
    pub fn user(text: impl Into<Arc<str>>) -> Self {
        Self {
            role: Role::User,
            text: text.into(),
            attachments: Vec::new(),
            memo: None,
            prompt_size: None,
        }
    }

    pub fn assistant(text: impl Into<Arc<str>>) -> Self {
        Self { role: Role::Assistant, ..Self::user(text) }
    }
}

impl Usage {
    /// Returns the input and output tokens together.
    pub fn total(&self) -> u64 {
        self.input.saturating_add(self.output)
    }

    /// Returns whether any tokens were read from the provider's prompt cache or written to it.
    pub fn used_cache(&self) -> bool {
        self.cached_input > 0 || self.cache_write > 0
    }
}

/// Adds token counts without overflow, since they come from outside. The sum has a reported charge
/// only if both sides have one.
impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            cached_input: self.cached_input.saturating_add(other.cached_input),
            cache_write: self.cache_write.saturating_add(other.cache_write),
            output: self.output.saturating_add(other.output),
            reasoning: self.reasoning.saturating_add(other.reasoning),
            cost_usd: self.cost_usd.zip(other.cost_usd).map(|(a, b)| a + b),
        }
    }
}

/// What a CLI may do with the user's project in one call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    /// The CLI sees only the prompt.
    #[default]
    TextOnly,
    /// The CLI may use its read tools in this folder. Writes are denied.
    Read(PathBuf),
    /// The CLI may edit this folder, a scratch copy that the caller made.
    Write(PathBuf),
}

impl Access {
    /// Returns the level's name in a CLI's command template, and in the options that an adapter
    /// gets.
    pub fn name(&self) -> &'static str {
        match self {
            Self::TextOnly => "text",
            Self::Read(_) => "read",
            Self::Write(_) => "write",
        }
    }

    /// Returns the folder that the CLI may use, or `None` if it sees only the prompt.
    pub fn project(&self) -> Option<&Path> {
        match self {
            Self::TextOnly => None,
            Self::Read(folder) | Self::Write(folder) => Some(folder),
        }
    }
}

/// Serializes bytes as a base64 string, for `#[serde(with)]`.
mod in_base64 {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(from)?).map_err(de::Error::custom)
    }
}

//! Constructors and accessors for the WIT's `Request`, `Message` and `Role` types.

use crate::{Failure, FailureKind, Message, Request, Role, Value};

impl Request {
    /// Creates a request with one user message and no settings, for use in tests.
    pub fn new(model: &str, prompt: &str) -> Self {
        Self {
            model: Some(model.to_owned()),
            base_url: None,
            system: String::new(),
            messages: vec![Message::new(Role::User, prompt)],
            max_output_tokens: None,
            temperature: None,
            effort: None,
            answer_schema: None,
            options: String::new(),
        }
    }

    /// Returns the model's name, or a `BadRequest` failure if the request names none.
    pub fn model(&self) -> Result<&str, Failure> {
        self.model.as_deref().ok_or_else(|| {
            let fix = "This provider has no default model. Name one, as in provider:model.";
            Failure::new(FailureKind::BadRequest, fix)
        })
    }

    /// Parses the provider's options. Indexing the result with an absent key gives `Value::Null`.
    pub fn options(&self) -> Value {
        crate::parse_or_null(&self.options)
    }
}

impl Message {
    /// Creates a message with no attachments.
    pub fn new(role: Role, text: &str) -> Self {
        Self { role, text: text.to_owned(), attachments: Vec::new() }
    }
}

impl Role {
    /// Returns `user` or `assistant`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }
}

//! Constructors and builder methods for the WIT's `Answer` and `Usage` records.

use crate::{Answer, Failure, FailureKind, Finish, Usage, Value, edit_extra, wire};

impl Answer {
    /// Creates a complete answer. Returns an `Empty` failure if `text` is blank.
    pub fn new(text: impl Into<String>) -> Result<Self, Failure> {
        let text = text.into();
        if text.trim().is_empty() {
            return Err(Failure::new(FailureKind::Empty, "The model gave an empty answer."));
        }
        Ok(Self {
            text,
            finish: Finish::Complete,
            served_model: None,
            model_is_alias: false,
            extra: String::new(),
        })
    }

    /// Sets how the answer ended: complete, cut short by a token limit, or filtered.
    #[must_use]
    pub fn with_finish(self, finish: Finish) -> Self {
        Self { finish, ..self }
    }

    /// Records the model id from the provider's reply, unless it is empty. Never pass the requested
    /// id.
    #[must_use]
    pub fn served_by(self, model: Option<&str>) -> Self {
        Self { served_model: model.filter(|id| !id.is_empty()).map(str::to_owned), ..self }
    }

    /// Adds a note for the user, such as one about a setting that had to be left out.
    #[must_use]
    pub fn with_note(mut self, note: &str) -> Self {
        edit_extra(&mut self.extra, "notes", |notes| wire::push(notes, note.into()));
        self
    }

    /// Attaches a memo: data that the provider wants back with this answer in later turns, such as
    /// its reasoning. The host shows the memo to nobody, and returns it in the `memos` option.
    #[must_use]
    pub fn with_memo(self, memo: &str) -> Self {
        self.with_extra("memo", memo)
    }

    /// Sets one key of the JSON object in `extra`, such as `label` or `rerouted_to`.
    #[must_use]
    pub fn with_extra(mut self, key: &str, value: impl Into<Value>) -> Self {
        edit_extra(&mut self.extra, key, |slot| *slot = value.into());
        self
    }
}

impl Usage {
    /// Creates a usage with these token counts, and no cached tokens, reasoning or reported charge.
    pub fn new(input: u64, output: u64) -> Self {
        Self { input, cached_input: 0, cache_write: 0, output, reasoning: 0, cost_usd: None }
    }
}

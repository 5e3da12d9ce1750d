//! Chooses the size of the context window to ask Ollama for.
//!
//! A larger window takes more memory, and any change makes Ollama reload the model and forget its
//! cached prompts. So the window doubles when it must, and doesn't shrink while the model is
//! loaded.

use brainstorm_sdk::wire::{self, count};
use brainstorm_sdk::{Message, Value};

use super::model::ModelInfo;

/// Ollama's own default on a small machine.
const DEFAULT_WINDOW: u32 = 4096;
/// An allowance for the markers that a chat template puts around each message.
const TOKENS_PER_MESSAGE: usize = 16;
const TOKENS_PER_IMAGE: usize = 2048;

/// The context window to ask for, which can grow up to a maximum.
pub struct ContextWindow {
    tokens: u32,
    /// The most tokens that the window may grow to.
    largest: u32,
}

impl ContextWindow {
    /// Starts with the window that the model is `loaded` with, or else the one in its Modelfile, or
    /// else Ollama's default.
    ///
    /// The maximum is the window that the model was trained for. The `window` option, which the
    /// user sets among the model's facts, can lower that.
    pub fn new(model: &ModelInfo, loaded: Option<u32>, options: &Value) -> Self {
        let limits = [model.largest_window, token_count(&options["window"])];
        let largest = limits.into_iter().flatten().min().unwrap_or(u32::MAX);
        let first = loaded.or(model.modelfile_window).unwrap_or(DEFAULT_WINDOW);
        Self { tokens: first.min(largest), largest }
    }

    /// Creates a window that never grows, for a user who has set `num_ctx`.
    pub fn fixed(tokens: u32) -> Self {
        Self { tokens, largest: tokens }
    }

    pub fn tokens(&self) -> u32 {
        self.tokens
    }

    /// Grows the window until it holds `needed` tokens, or reaches its maximum.
    pub fn fit(&mut self, needed: u32) {
        while self.tokens < needed && self.grow() {}
    }

    /// Grows the window to the next power of two, or to its maximum. Returns false if it was at its
    /// maximum already.
    pub fn grow(&mut self) -> bool {
        let can_grow = self.tokens < self.largest;
        let next = self.tokens.saturating_add(1).checked_next_power_of_two();
        self.tokens = next.unwrap_or(u32::MAX).min(self.largest);
        can_grow
    }
}

/// Reads a number of tokens. Returns `None` unless `value` is a count above zero.
pub fn token_count(value: &Value) -> Option<u32> {
    u32::try_from(count(value)?).ok().filter(|tokens| *tokens > 0)
}

/// Estimates the tokens of a prompt whose `messages` each come with their earlier thinking. Only
/// the server can count exactly, so the estimate errs a little high for prose and code.
pub fn estimate_prompt(system: &str, messages: &[(&Message, &Value)]) -> u32 {
    let mut tokens = text_tokens(system);
    for (message, thinking) in messages {
        tokens += text_tokens(wire::text(thinking));
        tokens += TOKENS_PER_MESSAGE + text_tokens(&message.text);
        tokens += TOKENS_PER_IMAGE * message.attachments.len();
    }
    tokens.try_into().unwrap_or(u32::MAX)
}

/// Estimates the tokens of `text`. A digit counts as a whole token, a byte of punctuation or
/// outside ASCII as half of one, and any other byte as a quarter.
fn text_tokens(text: &str) -> usize {
    let quarters = |byte: u8| match byte {
        b'0'..=b'9' => 4,
        _ if byte.is_ascii_punctuation() || !byte.is_ascii() => 2,
        _ => 1,
    };
    text.bytes().map(quarters).sum::<usize>() / 4
}

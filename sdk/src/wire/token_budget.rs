//! Decides how many output tokens a request asks for.
//!
//! The host's `max_output_tokens` covers only the answer. Providers count reasoning against the
//! same limit, so a reasoning model gets an allowance on top. A cost cap bounds the sum.

use super::count;
use crate::{Request, Value};

const DEFAULT_ANSWER_TOKENS: u32 = 4096;
const DEFAULT_REASONING_TOKENS: u32 = 16_384;

/// The output tokens to ask for, unless the provider has refused that many.
#[derive(Clone, Copy)]
pub(super) struct TokenBudget {
    /// The tokens for the answer and the reasoning together. They never exceed `cap`.
    pub tokens: u32,
    /// The host's `output_cap` option: the most output tokens that the run's cost cap pays for.
    pub cap: Option<u32>,
    /// True once the budget has been raised, which happens at most once.
    pub is_raised: bool,
}

impl TokenBudget {
    /// Returns the usual budget for `request`. `reasons` says whether its model reasons.
    pub fn new(request: &Request, options: &Value, reasons: bool) -> Self {
        let reasoning = if reasons { reasoning_tokens(request, options) } else { 0 };
        let wanted = answer_tokens(request).saturating_add(reasoning);
        let cap = token_option(&options["output_cap"]);
        Self { tokens: wanted.min(cap.unwrap_or(u32::MAX)), cap, is_raised: false }
    }

    /// Doubles the budget, or adds the default allowance for reasoning if that is more. The cap
    /// still bounds the result.
    pub fn raise(&mut self) {
        let extra = self.tokens.max(DEFAULT_REASONING_TOKENS);
        self.tokens = self.tokens.saturating_add(extra).min(self.cap.unwrap_or(u32::MAX));
        self.is_raised = true;
    }
}

/// Returns the output tokens for the answer alone, without any reasoning.
pub(super) fn answer_tokens(request: &Request) -> u32 {
    request.max_output_tokens.unwrap_or(DEFAULT_ANSWER_TOKENS)
}

/// Returns the allowance for reasoning: the `reasoning_tokens` option, or else an amount that grows
/// with the requested effort.
fn reasoning_tokens(request: &Request, options: &Value) -> u32 {
    if let Some(configured) = token_option(&options["reasoning_tokens"]) {
        return configured;
    }
    match request.effort.as_deref() {
        Some("none" | "minimal" | "low") => DEFAULT_REASONING_TOKENS / 2,
        Some("high") => DEFAULT_REASONING_TOKENS * 2,
        Some("xhigh" | "max") => DEFAULT_REASONING_TOKENS * 3,
        _ => DEFAULT_REASONING_TOKENS,
    }
}

/// Reads an option that holds a number of tokens. Returns `None` if it is unset or not a count.
fn token_option(option: &Value) -> Option<u32> {
    count(option).map(|tokens| tokens.try_into().unwrap_or(u32::MAX))
}

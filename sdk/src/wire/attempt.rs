//! One attempt at a request: which optional settings it may hold, and with which values.
//!
//! An adapter asks its `Attempt` for each setting while it writes the request's body. The attempt
//! answers from the user's options and from what the model has rejected before. It also records
//! each setting that it hands out, so that the loop in `retry.rs` can tell which one a rejection is
//! about.

use super::memos::Memos;
use super::rejections::{OfferedField, Rejections, SentLimit};
use super::token_budget::{TokenBudget, answer_tokens};
use super::{effort, models};
use crate::{Message, Request, Value, http, json};

/// The other names by which a provider's error message may refer to the effort setting.
const EFFORT_NAMES: &[&str] =
    &["effort", "thinking", "thinking_level", "thinking_budget", "thinking_config"];

/// One try at a request. It says which settings to send, given what this model has rejected so far.
///
/// [`complete`](super::complete) makes a new attempt for each request that it sends.
pub struct Attempt<'a> {
    request: &'a Request,
    options: &'a Value,
    rejections: &'a Rejections,
    memos: &'a Memos,
    budget: TokenBudget,
    /// Whether the model reasons before it answers.
    reasons: bool,
    takes_temperature: bool,
    record: AttemptRecord,
}

/// The settings that an attempt handed to the adapter, and the notes that explain those it left
/// out.
#[derive(Default)]
pub(super) struct AttemptRecord {
    pub offers: Vec<OfferedField>,
    /// `None` if the request had no output token limit.
    pub limit: Option<SentLimit>,
    /// Notes for the user, which go on the answer if the attempt gives one.
    pub notes: Vec<&'static str>,
}

impl<'a> Attempt<'a> {
    /// Starts an attempt that has handed out no settings yet. `reasons` says whether the model
    /// reasons, in which case it gets no temperature.
    pub(super) fn new(
        request: &'a Request,
        options: &'a Value,
        rejections: &'a Rejections,
        memos: &'a Memos,
        budget: TokenBudget,
        reasons: bool,
    ) -> Self {
        Self {
            request,
            options,
            rejections,
            memos,
            budget,
            reasons,
            takes_temperature: !reasons,
            record: AttemptRecord::default(),
        }
    }

    /// Ends the attempt, and returns what it handed to the adapter.
    pub(super) fn into_record(self) -> AttemptRecord {
        self.record
    }

    /// Returns true if the model reasons before it answers.
    ///
    /// The `reasoning` option decides, which the host fills from its table of models. Without that
    /// option, a model reasons if its name suggests so, or if it once spent its whole token limit
    /// without answering.
    pub fn reasons(&self) -> bool {
        self.reasons
    }

    /// Returns each message of the request with the [memo](super::Draft::memo) to send back with
    /// it. The memo is null where there is none to send.
    pub fn messages(&self) -> Vec<(&'a Message, &'a Value)> {
        self.memos.pair_with(&self.request.messages)
    }

    /// Returns true if reasoning that arrives as plain text should be kept in the answer's memo.
    ///
    /// The `keep_reasoning` option decides, or else the model's name. Most models are trained not
    /// to see their earlier reasoning again.
    pub fn keeps_plain_reasoning(&self) -> bool {
        let by_name = || self.request.model.as_deref().is_some_and(models::needs_reasoning_back);
        self.options["keep_reasoning"].as_bool().unwrap_or_else(by_name)
    }

    /// Returns true if the adapter should send the optional `field`, and records that it was sent.
    ///
    /// If the provider then rejects the request with a message that names `field` or one of its
    /// `other_names`, this returns false in later attempts.
    pub fn offer(&mut self, field: &str, other_names: &'static [&'static str]) -> bool {
        if self.rejections.rejects(field) {
            return false;
        }
        self.record.offers.push(OfferedField {
            field: field.to_owned(),
            other_names,
            effort: None,
        });
        true
    }

    /// Adds a note for the user to the answer, if this attempt gives one.
    pub fn note(&mut self, note: &'static str) {
        self.record.notes.push(note);
    }

    /// Returns the temperature to send, or `None` if the user configured none.
    ///
    /// A reasoning model gets no temperature, nor does one that has rejected it. The answer then
    /// has a note that says so.
    pub fn temperature(&mut self) -> Option<f64> {
        let temperature = self.request.temperature?;
        if self.takes_temperature && self.offer("temperature", &[]) {
            return Some(temperature);
        }
        self.note("This model takes no temperature, so the configured one was not sent.");
        None
    }

    /// Declares that this API takes no temperature, whatever the model.
    pub fn forbid_temperature(&mut self) {
        self.takes_temperature = false;
    }

    /// Returns the level of reasoning effort to send in `field`, or `None` to leave the field out.
    ///
    /// Only a reasoning model gets an effort. If the `effort_levels` option is set, it lists the
    /// levels that the model takes. Levels that the model has rejected are skipped. A requested
    /// level that the model doesn't take is rounded up, or down if there is no higher one.
    pub fn effort(&mut self, field: &str) -> Option<&'a str> {
        let configured = self.options["effort_levels"].as_array();
        if !self.reasons || configured.is_some_and(Vec::is_empty) {
            return None;
        }
        let is_listed = |level: &str| {
            configured.is_none_or(|levels| levels.iter().any(|listed| listed == level))
        };
        self.effort_among(field, is_listed)
    }

    /// Returns the level nearest to the requested effort that `is_listed` allows and that the model
    /// has not rejected for `field`. Records the level as sent.
    ///
    /// Returns `None` if no effort was requested or no level is left. Adds a note for the user if a
    /// rejection changed the result.
    pub(super) fn effort_among(
        &mut self,
        field: &str,
        is_listed: impl Fn(&str) -> bool,
    ) -> Option<&'a str> {
        let requested = self.request.effort.as_deref()?;
        let is_accepted = |level: &str| !self.rejections.rejects_effort(field, level);

        // `first_choice` is the level that would be sent if the model had rejected nothing.
        let (first_choice, level) = if effort::LEVELS.contains(&requested) {
            let first_choice = effort::nearest(requested, &is_listed)?;
            let level = effort::nearest(requested, |level| is_listed(level) && is_accepted(level));
            (first_choice, level)
        } else {
            // A vendor's own level is not on the scale, so no other level is near it.
            (requested, is_accepted(requested).then_some(requested))
        };

        let Some(level) = level else {
            self.note("This model rejected the effort setting, and ran at its default.");
            return None;
        };
        if level != first_choice {
            self.note(
                "This model rejected the effort level, and ran at the nearest that it takes.",
            );
        }
        self.record.offers.push(OfferedField {
            field: field.to_owned(),
            other_names: EFFORT_NAMES,
            effort: Some(level.to_owned()),
        });
        Some(level)
    }

    /// Returns the value of the `thinking` field for a Claude model that thinks only when asked to.
    ///
    /// Returns `None` for any other model, if the user turned reasoning off, or if the model has
    /// rejected the field.
    pub fn claude_thinking(&mut self) -> Option<Value> {
        let must_ask = self.request.model.as_deref().is_some_and(models::thinks_on_request);
        if !must_ask || !self.reasons || self.request.effort.as_deref() == Some("none") {
            return None;
        }
        if !self.offer("thinking", &["adaptive"]) {
            self.note("This model rejected the thinking setting, and ran at its default.");
            return None;
        }
        Some(json!({"type": "adaptive"}))
    }

    /// Returns the `prompt_cache_key` to send, which routes a conversation's turns to one cache.
    ///
    /// The key is the host's `conversation` option. By default it goes only to OpenAI's and xAI's
    /// own URLs. The `prompt_cache_key` option turns it on or off for any URL.
    pub fn prompt_cache_key(&mut self) -> Option<&'a str> {
        let key = self.options["conversation"].as_str()?;
        let is_on = |domain| http::is_on(self.request.base_url.as_deref(), domain);
        let by_url = is_on("api.openai.com") || is_on("api.x.ai");
        let is_supported = self.options["prompt_cache_key"].as_bool().unwrap_or(by_url);
        (is_supported && self.offer("prompt_cache_key", &[])).then_some(key)
    }

    /// Returns the value of OpenAI's `prompt_cache_options` that turns caching off, which saves the
    /// fee for caching a prompt that won't be sent again.
    ///
    /// Returns `None` unless the `prompt_cache` option is false and `cache_options` is true.
    pub fn prompt_cache_options(&mut self) -> Option<Value> {
        let is_wanted =
            self.options["prompt_cache"] == false && self.options["cache_options"] == true;
        if !is_wanted || !self.offer("prompt_cache_options", &["prompt_cache_options.mode"]) {
            return None;
        }
        // In this mode only marked prefixes are cached, and none is marked.
        Some(json!({"mode": "explicit"}))
    }

    /// Returns the name and value of the output token limit, for an API where the limit is
    /// optional. The name is the first of `fields` that the model has not rejected.
    ///
    /// Returns `None` if the model has rejected every name, or a limit this high, so that its own
    /// maximum applies. Under a cost cap a limit is sent all the same.
    pub fn limit(&mut self, fields: &[&'static str]) -> Option<(&'static str, u32)> {
        let is_capped = self.budget.cap.is_some();
        let accepted_field = fields.iter().find(|field| !self.rejections.rejects(field));
        let is_too_high = self
            .rejections
            .refused_limit
            .is_some_and(|refused| self.budget.tokens >= refused.tokens);
        if !is_capped && (is_too_high || accepted_field.is_none()) {
            return None;
        }

        let field = *accepted_field.or(fields.first())?;
        let tokens = self.required_limit();
        let can_drop_or_rename = !is_capped || fields.len() > 1;
        self.record.limit = Some(SentLimit { field: can_drop_or_rename.then_some(field), tokens });
        Some((field, tokens))
    }

    /// Returns the output token limit, for an API that requires one. The limit is lowered if the
    /// provider has refused a higher one.
    pub fn required_limit(&mut self) -> u32 {
        let wanted = self.budget.tokens;
        let within_maximum = match self.rejections.refused_limit {
            Some(refused) if refused.stated_maximum > 0 => wanted.min(refused.stated_maximum),
            // The provider stated no maximum, so guess one that is well below the refused limit.
            Some(refused) if wanted >= refused.tokens => {
                answer_tokens(self.request).min(refused.tokens.div_ceil(2))
            }
            _ => wanted,
        };
        let tokens = self.rejections.tokens_within_rate.unwrap_or(within_maximum);
        self.record.limit = Some(SentLimit { field: None, tokens });
        tokens
    }
}

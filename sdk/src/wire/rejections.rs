//! Learns from a provider's error messages which fields, effort levels and token limits a model
//! rejects.
//!
//! The retry loop feeds failures in, and each `Attempt` consults the result. What was learned is
//! saved in the host's notes, so that later calls to the same model don't repeat a rejected
//! request.

use super::effort;
use super::errors::oversize::RateCounts;
use crate::{Failure, FailureKind, call};

/// The key of the host's note that lists the rejected fields, separated by spaces.
const REJECTED_NOTE: &str = "rejected";
/// The key of the host's note that holds a refused token limit and the stated maximum.
const LIMIT_NOTE: &str = "limit";

/// Once this many effort levels are rejected in one call, the setting is left out altogether. The
/// call then still has one request left to send without it.
const MAX_EFFORTS_TRIED: u32 = 3;

/// The names of the token limit, as [`normalize`] spells them.
const LIMIT_NAMES: &[&str] = &["maxtokens", "maxcompletiontokens", "maxoutputtokens"];

/// Phrases that show an error to be about a token limit's value, as opposed to its name.
const TOO_HIGH: &[&str] =
    &["too large", "at most", "less than", "maximum", "range", "exceed", " > ", "<="];

/// The smallest number in an error message that is taken for a token limit. Smaller ones are parts
/// of names and dates.
const SMALLEST_STATED_LIMIT: u32 = 2048;

/// With fewer output tokens than this, an answer would most likely be cut short.
const SMALLEST_USEFUL_LIMIT: u32 = 1000;

/// An optional field of the request that was sent.
pub struct OfferedField {
    pub field: String,
    /// Other words by which an error message may refer to the field.
    pub other_names: &'static [&'static str],
    /// The level that the field held, if it is the effort setting.
    pub effort: Option<String>,
}

/// The token limit of the request that was sent.
#[derive(Clone, Copy)]
pub struct SentLimit {
    /// The field's name. `None` if the field has no other name and cannot be left out.
    pub field: Option<&'static str>,
    pub tokens: u32,
}

/// An output token limit that the provider refused as too high.
#[derive(Clone, Copy)]
pub struct RefusedLimit {
    /// The limit that was sent.
    pub tokens: u32,
    /// The highest lower limit that the error message mentioned, or 0 if it mentioned none.
    pub stated_maximum: u32,
    /// True if the limit only didn't fit beside this prompt. It is then not saved for later calls.
    for_this_prompt: bool,
}

/// What one model is known to reject.
#[derive(Default)]
pub struct Rejections {
    /// The rejected fields. An effort is listed as `field=level`, or as `field=*` for all levels.
    rejected: Vec<String>,
    pub refused_limit: Option<RefusedLimit>,
    /// The output tokens that the plan's token rate leaves beside this prompt. This is never saved.
    pub tokens_within_rate: Option<u32>,
    /// True once this call has given up one name of the token limit, which it does only once.
    limit_renamed: bool,
    /// True once this call has lowered the token limit, which it does only once.
    limit_lowered: bool,
    /// The number of effort levels that were rejected in this call.
    efforts_tried: u32,
}

impl Rejections {
    /// Loads what earlier calls to this model saved in the host's notes.
    pub fn recall() -> Self {
        let rejected = call::recall(REJECTED_NOTE).unwrap_or_default();
        let rejected = rejected.split_terminator(' ').map(str::to_owned).collect();
        let refused_limit = call::recall(LIMIT_NOTE).and_then(|note| {
            let (tokens, stated_maximum) = note.split_once(' ')?;
            Some(RefusedLimit {
                tokens: tokens.parse().ok()?,
                stated_maximum: stated_maximum.parse().ok()?,
                for_this_prompt: false,
            })
        });
        Self { rejected, refused_limit, ..Self::default() }
    }

    /// Saves in the host's notes the rejections that hold for any prompt.
    pub fn remember(&self) {
        call::remember(REJECTED_NOTE, &self.rejected.join(" "));
        if let Some(limit) = self.refused_limit
            && !limit.for_this_prompt
        {
            call::remember(LIMIT_NOTE, &format!("{} {}", limit.tokens, limit.stated_maximum));
        }
    }

    /// Returns true if the model has rejected `field`.
    pub fn rejects(&self, field: &str) -> bool {
        self.rejected.iter().any(|rejected| rejected == field)
    }

    /// Returns true if the model has rejected this level of effort in `field`, or all levels there.
    pub fn rejects_effort(&self, field: &str, level: &str) -> bool {
        self.rejects(&format!("{field}={level}")) || self.rejects(&format!("{field}=*"))
    }

    /// Lowers the token limit if `failure` says that the `limit` which was sent is too high, for
    /// the model or for the plan's token rate. Returns true if the limit was lowered, which happens
    /// at most once.
    pub fn learn_limit(&mut self, failure: &Failure, limit: Option<SentLimit>) -> bool {
        let is_too_long = failure.kind == FailureKind::TooLong;
        let is_rejection = is_too_long || failure.kind == FailureKind::BadRequest;
        if !is_rejection || self.limit_lowered {
            return false;
        }
        let Some(SentLimit { tokens, .. }) = limit else { return false };
        let message = normalize(&failure.message);

        if is_too_long && let Some(counts) = RateCounts::stated_in(&message) {
            self.tokens_within_rate = tokens_within_rate(counts, tokens);
            self.limit_lowered = self.tokens_within_rate.is_some();
        } else if let Some(stated_maximum) = stated_maximum(&message, tokens) {
            self.refused_limit =
                Some(RefusedLimit { tokens, stated_maximum, for_this_prompt: is_too_long });
            self.limit_lowered = true;
        }
        self.limit_lowered
    }

    /// Marks as rejected each field that a `BadRequest` failure names, among the `offers` and the
    /// `limit` that were sent. Returns true if anything new was marked, so that the next request
    /// would differ.
    pub fn learn_fields(
        &mut self,
        failure: &Failure,
        offers: &[OfferedField],
        limit: Option<SentLimit>,
    ) -> bool {
        if failure.kind != FailureKind::BadRequest {
            return false;
        }
        let message = normalize(&failure.message);
        let count_before = self.rejected.len();

        if let Some(SentLimit { field: Some(field), .. }) = limit
            && !self.limit_renamed
            && mentions(&message, field)
        {
            self.limit_renamed = true;
            self.rejected.push(field.to_owned());
        }
        for offer in offers {
            if !is_about_offer(&message, offer, offers) {
                continue;
            }
            match &offer.effort {
                Some(level) => self.learn_effort(&offer.field, level, &message),
                None => self.rejected.push(offer.field.clone()),
            }
        }
        self.rejected.len() > count_before
    }

    /// Marks as rejected the effort level that was `sent` in `field`, and all others that the
    /// normalized error `message` rules out.
    fn learn_effort(&mut self, field: &str, sent: &str, message: &str) {
        self.efforts_tried += 1;
        let levels = match effort::ruled_out(sent, |word| mentions(message, word)) {
            Some(levels) if self.efforts_tried < MAX_EFFORTS_TRIED => levels,
            _ => vec!["*"],
        };
        for level in levels.into_iter().chain([sent]) {
            if !self.rejects_effort(field, level) {
                self.rejected.push(format!("{field}={level}"));
            }
        }
    }
}

/// Returns true if the normalized error `message` refers to `offer`: by its field, by one of its
/// other names, or by quoting its effort level. `all_offers` are all the optional fields of that
/// request.
fn is_about_offer(message: &str, offer: &OfferedField, all_offers: &[OfferedField]) -> bool {
    // OpenAI can quote a level and name no field.
    let quotes_level =
        offer.effort.as_ref().is_some_and(|level| message.contains(&format!("'{level}'")));
    // `thinking` is another name for the effort only if the request has no field of that name.
    let is_separate_field =
        |name: &str| offer.effort.is_some() && all_offers.iter().any(|other| other.field == name);
    let has_other_name =
        offer.other_names.iter().any(|name| mentions(message, name) && !is_separate_field(name));
    quotes_level || has_other_name || mentions(message, &offer.field)
}

/// Returns the output tokens that a plan's token rate leaves beside the prompt. Returns `None` if
/// they are too few to be useful, or no fewer than the limit that was `sent`.
fn tokens_within_rate(counts: RateCounts, sent: u32) -> Option<u32> {
    // Groq and OpenAI count the output limit among the requested tokens.
    let prompt = counts.requested.checked_sub(sent.into())?;
    let left = u32::try_from(counts.limit.checked_sub(prompt)?).ok()?;
    (SMALLEST_USEFUL_LIMIT..sent).contains(&left).then_some(left)
}

/// Reads a normalized error `message` that says that the token limit `sent` is too high, and
/// returns the highest lower limit that it mentions, or 0 if it mentions none.
///
/// Returns `None` if the message is about something else.
fn stated_maximum(message: &str, sent: u32) -> Option<u32> {
    let digit_runs = message.split(|c: char| !c.is_ascii_digit());
    let numbers: Vec<u32> = digit_runs.filter_map(|run| run.parse().ok()).collect();
    let is_about_limit =
        numbers.contains(&sent) || LIMIT_NAMES.iter().any(|name| message.contains(name));
    let is_too_high = TOO_HIGH.iter().any(|phrase| message.contains(phrase));
    if !is_about_limit || !is_too_high {
        return None;
    }

    let lower_limits =
        numbers.into_iter().filter(|number| (SMALLEST_STATED_LIMIT..sent).contains(number));
    Some(lower_limits.max().unwrap_or(0))
}

/// Lowercases `text` and removes its underscores, so that spellings of a field compare equal.
/// Google's errors say `max_output_tokens` where its requests have `maxOutputTokens`.
fn normalize(text: &str) -> String {
    text.to_ascii_lowercase().replace('_', "")
}

/// Returns true if the normalized `message` has `name` as a whole word. The start of a dotted path
/// doesn't count: `output_config.format` is no mention of `output_config`.
fn mentions(message: &str, name: &str) -> bool {
    let is_word_char = |c: char| c.is_ascii_alphanumeric();
    message.match_indices(&normalize(name)).any(|(start, found)| {
        let before = &message[..start];
        let after = &message[start + found.len()..];
        let starts_path =
            !name.contains('.') && after.starts_with('.') && after[1..].starts_with(is_word_char);
        !before.ends_with(is_word_char) && !after.starts_with(is_word_char) && !starts_path
    })
}

//! Estimates the most that a request could cost, so that a budget can reserve it beforehand.
//!
//! The cost depends on the limit that we set on the output. An estimate therefore lists several
//! limits, and the budget takes the highest that it can afford.

use brainstorm_core::chat::Prompt;

use crate::models::ModelRow;
use crate::providers::{Participant, Provider};

/// A cautious rate for an image or a page, which is billed by its size on screen.
const ATTACHMENT_BYTES_PER_TOKEN: usize = 16;
/// The output tokens for an answer whose prompt sets no limit.
const ANSWER_ROOM: u32 = 4096;
/// The most tokens that are added for reasoning. It is more than any adapter asks for by itself.
const REASONING_ROOM: u32 = 32_768;
/// The tokens that are reserved for reasoning that no limit bounds. It is more than adapters allow
/// other models at the highest effort.
const UNBOUNDED_REASONING: u32 = 65_536;
/// The warning for a CLI that is billed by use. The budget's name is appended to it.
const CLI_CAVEAT: &str = "This model can be billed by the token, outside any subscription, and a \
    CLI takes no limit on its answer. A long one could pass";

/// An amount to reserve for one request, with the output limit that keeps the request within it.
#[derive(Clone)]
pub struct Reservation {
    pub usd: f64,
    /// The most output tokens that the adapter may ask for.
    pub output_cap: u32,
    /// A warning for the user, if the call may cost more all the same.
    pub caveat: Option<String>,
}

/// What is known of a request's cost before it is made.
#[derive(Clone)]
pub enum Estimate {
    /// A subscription, or a server on this machine that takes no key.
    Free,
    /// A gateway on this machine, which may report charges that no table foretold.
    Unforeseen,
    /// A remote model with no known price, which can't be asked under a budget.
    Unpriced,
    Priced {
        /// The reservation for an answer with no extra room for reasoning.
        least: Reservation,
        /// The reservations that add room for reasoning, the largest first.
        roomier: Vec<Reservation>,
    },
}

impl Estimate {
    /// Estimates the cost of sending `prompt` to `provider`'s `model`, whose prices and facts are
    /// in `row`.
    pub fn new(provider: &Provider, model: Option<&str>, row: &ModelRow, prompt: &Prompt) -> Self {
        if provider.is_on_subscription(model) {
            return Self::Free;
        }

        let input = most_input_tokens(prompt);
        // Some models' token limit leaves out their reasoning, which is then billed on top of it.
        let is_unbounded =
            row.facts.limit_covers_reasoning == Some(false) && row.facts.reasoning != Some(false);
        let beyond_cap = if is_unbounded { UNBOUNDED_REASONING } else { 0 };
        let caveat = if provider.is_cli() {
            Some(CLI_CAVEAT.to_owned())
        } else if is_unbounded {
            Some(format!(
                "This model's token limit leaves out its reasoning, so {beyond_cap} tokens are \
                 reserved for that. Longer reasoning would pass"
            ))
        } else {
            None
        };

        let with_cap = |output_cap: u32| {
            let usd = row.max_cost_usd(input, u64::from(output_cap) + u64::from(beyond_cap))?;
            Some(Reservation { usd, output_cap, caveat: caveat.clone() })
        };
        let room = prompt.max_output_tokens.unwrap_or(ANSWER_ROOM);
        let mut roomier = Vec::new();
        if !is_unbounded {
            for divisor in [1, 2, 4, 8] {
                roomier.extend(with_cap(room.saturating_add(REASONING_ROOM / divisor)));
            }
        }
        match with_cap(room) {
            Some(least) => Self::Priced { least, roomier },
            None if !provider.is_local() => Self::Unpriced,
            None if provider.has_credential() => Self::Unforeseen,
            None => Self::Free,
        }
    }

    /// Estimates an empty request to a participant. Every request to that model has the same
    /// variant, so this tells whether the model is free, unpriced or priced.
    pub fn of_model(Participant { provider, model, .. }: &Participant) -> Self {
        let model = model.as_deref();
        Self::new(provider, model, &provider.billed_row(model), &Prompt::default())
    }

    /// Chooses what to reserve when `left` dollars remain of the limit named `budget`. Returns
    /// `None` if nothing need be reserved, and fails with the reason if the call can't start.
    ///
    /// The least reservation may use all that is left. One with room for reasoning must fit in an
    /// equal share among the `sharing` turns that are under way.
    pub fn fit(
        &self,
        left: f64,
        sharing: usize,
        budget: &str,
    ) -> Result<Option<Reservation>, String> {
        let (least, roomier) = match self {
            Self::Priced { least, roomier } => (least, roomier),
            Self::Unpriced => {
                return Err(
                    "this model's price is unknown. Run `brainstorm models --update`, or give \
                            its provider a `price` in the config."
                        .into(),
                );
            }
            Self::Unforeseen if left < 0.0 => return Err("it is used up.".into()),
            Self::Unforeseen | Self::Free => return Ok(None),
        };

        let caveat = least.caveat.as_ref().map(|caveat| format!("{caveat} {budget}."));
        let left = left.max(0.0);
        if least.usd > left {
            let why = caveat.map(|caveat| format!(" {caveat}")).unwrap_or_default();
            return Err(format!(
                "this call could cost ${:.4}, and ${left:.4} is left.{why}",
                least.usd
            ));
        }
        let fitting = roomier.iter().find(|reservation| reservation.usd <= left / sharing as f64);
        Ok(Some(Reservation { caveat, ..fitting.unwrap_or(least).clone() }))
    }

    /// Returns the most that the request could cost, with full room for reasoning if `may_reason`.
    /// `None` if the estimate has no price.
    pub fn most_usd(&self, may_reason: bool) -> Option<f64> {
        let Self::Priced { least, roomier } = self else { return None };
        Some(roomier.first().filter(|_| may_reason).unwrap_or(least).usd)
    }

    /// Drops the reservations that allow more output than another budget has already `reserved`.
    pub fn limit_to(&mut self, reserved: &Reservation) {
        if let Self::Priced { roomier, .. } = self {
            roomier.retain(|reservation| reservation.output_cap <= reserved.output_cap);
        }
    }
}

/// Returns a high estimate of the input tokens of `prompt`, with its attachments and memos.
fn most_input_tokens(prompt: &Prompt) -> u64 {
    let texts: usize = prompt.texts().map(most_tokens).sum();
    let files = prompt.messages.iter().flat_map(|message| &message.attachments);
    let attached: usize =
        files.map(|file| 2000 + file.data.len() / ATTACHMENT_BYTES_PER_TOKEN).sum();
    ((texts + attached) as u64).saturating_add(prompt.memo_tokens())
}

/// Returns a high estimate of the tokens in `text`: one for each digit and punctuation mark, as
/// some tokenizers have it, and one for every two other bytes.
fn most_tokens(text: &str) -> usize {
    let alone =
        text.bytes().filter(|byte| byte.is_ascii_digit() || byte.is_ascii_punctuation()).count();
    alone + (text.len() - alone) / 2
}

//! The loop that sends a request, and changes it until the provider gives an answer.
//!
//! These retries happen within one adapter call, and each sends a different request. Retrying the
//! same request after a rate limit or an outage is the host's job.

use super::attempt::{Attempt, AttemptRecord};
use super::errors::oversize;
use super::memos::{Memos, WITHOUT_MEMOS};
use super::rejections::{Rejections, SentLimit};
use super::token_budget::TokenBudget;
use super::{Draft, count, models};
use crate::{Answer, Failure, FailureKind, Request, Value, call, http};

/// The key of the host's note that says that this model reasons, whatever its name suggests.
const REASONS_NOTE: &str = "reasons";
/// The key of the host's note that makes later calls under a cost cap start with a raised budget.
const RAISED_BUDGET_NOTE: &str = "more-room";
/// The workaround that asks the host for a new call, which finds `RAISED_BUDGET_NOTE`.
const RAISED_BUDGET_WORKAROUND: &str = "more-room";

/// Calls `send` with one [`Attempt`] after another, until it gives an answer or there is nothing
/// left to change in the request.
///
/// - A field that the provider rejects is dropped or renamed, and that is remembered for the model.
/// - A rejected request that has memos is sent without them, unless a lower token limit is enough.
/// - If the model spends its whole token limit on reasoning, it is asked once more with a higher
///   limit.
///
/// The host's `output_cap` option bounds the limit, and pays for only one billed request. Under
/// that option, a second billed request is left to a new call, which the failure asks the host for.
pub fn complete(
    request: &Request,
    options: &Value,
    mut send: impl FnMut(&mut Attempt) -> Result<Draft, Failure>,
) -> Result<Answer, Failure> {
    let reasons = model_reasons(request, options);
    let mut budget = TokenBudget::new(request, options, reasons);
    let is_capped = budget.cap.is_some();
    if is_capped && call::recall(RAISED_BUDGET_NOTE).is_some() {
        budget.raise();
    }
    let mut rejections = Rejections::recall();
    let mut memos = Memos::new(options);
    let mut was_adjusted = false;

    loop {
        let mut attempt = Attempt::new(request, options, &rejections, &memos, budget, reasons);
        let outcome = send(&mut attempt);
        let sent = attempt.into_record();

        let mut draft = match outcome {
            Ok(draft) => draft,
            Err(failure) => {
                // Without a status the request was accepted, so it may have used up what the cap
                // pays for.
                let may_have_spent_cap = is_capped && failure.status.is_none();
                if may_have_spent_cap && memos.may_help_to_withdraw(&failure) {
                    return Err(failure.retry_with(WITHOUT_MEMOS));
                }
                if http::requests_left() > 0 && adjust(&mut rejections, &mut memos, &failure, &sent)
                {
                    was_adjusted = true;
                    continue;
                }
                return Err(oversize::too_long_if_over_rate(failure, request, options));
            }
        };

        // The provider accepted this request, so the changes to it are worth keeping.
        if was_adjusted {
            rejections.remember();
        }
        draft.mark_if_at_limit(effective_limit(sent.limit, options));
        if !draft.is_cut_before_answer() {
            return finish_answer(draft, &sent.notes, &memos);
        }

        // The model spent its whole limit on reasoning.
        call::remember(REASONS_NOTE, "yes");
        if let Some(tokens) = rejections.tokens_within_rate {
            return Err(no_answer_within_rate(tokens, &memos));
        }
        raise_for_retry(&mut budget, sent.limit)?;
    }
}

/// Returns true if the model reasons before it answers. The `reasoning` option decides, or else the
/// model's name or a note from an earlier call.
fn model_reasons(request: &Request, options: &Value) -> bool {
    if let Some(configured) = options["reasoning"].as_bool() {
        return configured;
    }
    request.model.as_deref().is_some_and(models::reasons) || call::recall(REASONS_NOTE).is_some()
}

/// Changes what the next request holds, to get past `failure`. It lowers the token limit, drops
/// rejected fields or withdraws the memos. Returns false if nothing is left to change.
fn adjust(
    rejections: &mut Rejections,
    memos: &mut Memos,
    failure: &Failure,
    sent: &AttemptRecord,
) -> bool {
    if rejections.learn_limit(failure, sent.limit) {
        memos.restore_if_repeated(failure);
        return true;
    }

    // An error about a memo can name a field such as `thinking`, so the memos are suspected first.
    let suspects_memos = memos.may_help_to_withdraw(failure) && !memos.were_restored();
    if !suspects_memos && rejections.learn_fields(failure, &sent.offers, sent.limit) {
        memos.restore_if_repeated(failure);
        return true;
    }

    if !memos.may_help_to_withdraw(failure) {
        return false;
    }
    memos.withdraw(failure);
    if failure.kind == FailureKind::TooLong {
        // The limit may have been lowered to fit beside the memos. Without them, the answer can
        // have those tokens back.
        *rejections = Rejections::recall();
    }
    true
}

/// Returns the output token limit that the provider really got, or `None` if it got none. The
/// `extra_body` option can replace the adapter's `limit`, or remove it.
fn effective_limit(limit: Option<SentLimit>, options: &Value) -> Option<u64> {
    let fields = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
    match fields.iter().find_map(|field| options["extra_body"].get(field)) {
        Some(overridden) => count(overridden),
        None => limit.map(|limit| limit.tokens.into()),
    }
}

/// Converts a fully read `draft` to an answer, with the attempt's notes for the user and the
/// draft's memo.
fn finish_answer(mut draft: Draft, notes: &[&str], memos: &Memos) -> Result<Answer, Failure> {
    let memo = draft.memo.take();
    let mut answer = draft.into_answer()?;
    for note in notes {
        answer = answer.with_note(note);
    }
    Ok(memos.attach_to(answer, &memo))
}

/// Raises `budget` for one more request, after the model spent all of `limit` on reasoning.
///
/// Returns the failure to report if this call can't retry with a higher limit. If only the cost cap
/// prevents that, the failure asks the host for a new call.
fn raise_for_retry(budget: &mut TokenBudget, limit: Option<SentLimit>) -> Result<(), Failure> {
    let sent_tokens = limit.map(|limit| limit.tokens);
    let is_capped = budget.cap.is_some();
    let is_at_cap = is_capped && sent_tokens == budget.cap;
    // If the provider forced another limit than the budget, a higher budget would change nothing.
    let sent_whole_budget = sent_tokens == Some(budget.tokens);
    if budget.is_raised || is_at_cap || !sent_whole_budget || http::requests_left() == 0 {
        return Err(no_answer_within_limit(sent_tokens, is_at_cap));
    }

    if is_capped {
        call::remember(RAISED_BUDGET_NOTE, "yes");
        return Err(no_answer_within_limit(sent_tokens, false).retry_with(RAISED_BUDGET_WORKAROUND));
    }
    budget.raise();
    Ok(())
}

/// Returns the failure for a model that spent on reasoning all the `tokens` that the plan's token
/// rate leaves beside the prompt.
///
/// Only a shorter prompt leaves more, so the kind is `TooLong`. If the request had memos, the
/// failure asks the host for a new call without them.
fn no_answer_within_rate(tokens: u32, memos: &Memos) -> Failure {
    let message = format!(
        "The plan's token rate leaves {tokens} output tokens beside this prompt. \
         The model used them up on reasoning, and gave no answer."
    );
    let failure = Failure::new(FailureKind::TooLong, message);
    if memos.may_help_to_withdraw(&failure) { failure.retry_with(WITHOUT_MEMOS) } else { failure }
}

/// Returns the failure for a model that spent its output limit on reasoning. `tokens` is the limit
/// that was sent, if any. `is_at_cap` says that the cost cap set it, which changes the advice.
fn no_answer_within_limit(tokens: Option<u32>, is_at_cap: bool) -> Failure {
    let limit = tokens.map_or_else(|| "its own".to_owned(), |tokens| format!("the {tokens}"));
    let setting = if is_at_cap { "max_cost_usd" } else { "the provider's reasoning_tokens option" };
    let message = format!(
        "The model used up {limit} output token limit on reasoning, and gave no answer. \
         Lower its effort, or raise {setting}."
    );
    Failure::new(FailureKind::Empty, message).never_retry()
}

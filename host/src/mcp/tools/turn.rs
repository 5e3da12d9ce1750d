//! The `brainstorm_turn` tool, with which one of the editor's subagents fills a hosted seat. Each
//! call may file an answer, and replies with the next prompt or tells the subagent to wait or stop.

use std::time::Duration;

use anyhow::Context;
use brainstorm_core::flow::debate::editors_answer;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::hosted::{AnswerReceipt, Mailbox, SubagentAction};
use crate::mcp::waiting::Waiter;
use crate::mcp::{Call, Effects, Pace, Tool, ToolOutput, hosting};
use crate::report::{Format, SeatReply};
use crate::text::{given, shorten};

/// The longest that one call waits, for a client that would wait without end.
const LONGEST_WAIT: Duration = Duration::from_secs(50);
/// The wait for a caller that names no turn, and so is not waiting on purpose. It is just long
/// enough to keep the caller from spinning.
const SHORT_WAIT: Duration = Duration::from_secs(1);
/// The `model` and `error` arguments are shortened to these many bytes.
const LONGEST_MODEL: usize = 100;
const LONGEST_ERROR: usize = 2000;

#[derive(Deserialize, JsonSchema)]
struct Args {
    /// Your seat's
    ticket: String,
    /// Omit it to get the prompt
    answer: Option<String>,
    /// As the last reply says
    turn: Option<usize>,
    /// Of a long prompt
    page: Option<usize>,
    /// Your model, if not the seat's
    model: Option<String>,
    /// Why this seat can't answer
    error: Option<String>,
}

/// Defines the `brainstorm_turn` tool.
pub fn tool() -> Tool {
    let description = "For a subagent with a ticket: get your seat's prompt and file your answer. \
                       Make the call that each reply ends with, until one says to stop.";
    Tool::new("brainstorm_turn", description, Pace::Instant, turn)
        .with_effects(Effects::ASKS_MODELS)
        .with_format()
}

/// Handles `brainstorm_turn`: records the seat's answer, or else its error, and replies with what
/// the subagent is to do next.
async fn turn(call: Call, args: Args) -> anyhow::Result<ToolOutput> {
    let ticket = args.ticket.trim();
    let (mailbox, seat_index) = call.app().runs.tickets.seat(ticket).with_context(|| {
        format!(
            "There is no ticket `{}`, so nothing was recorded. Check that it was copied whole. If it \
             was, its run has ended or expired: stop, and say so.",
            shorten(ticket, 80)
        )
    })?;
    let answer = given(&args.answer).map(editors_answer).transpose()?;

    hosting::ensure_running(&call.service, &mailbox).await?;
    mailbox.settled().await;
    if let Some(model) = given(&args.model) {
        mailbox.report_model(seat_index, &shorten(model.trim(), LONGEST_MODEL));
    }
    let filed = answer.map(|answer| mailbox.file(seat_index, args.turn, answer));
    if filed.is_none()
        && let Some(why) = given(&args.error)
    {
        mailbox.give_up(seat_index, &shorten(why.trim(), LONGEST_ERROR));
    }

    let next = next_step(&call, &mailbox, seat_index, &args, filed).await?;
    let reply = SeatReply { seat: &mailbox.tickets()[seat_index], filed, next };
    Ok(match call.format {
        Format::Json => ToolOutput::Structured(reply.json().to_string()),
        Format::Markdown | Format::Brief | Format::Adr => ToolOutput::Text(reply.text()),
    })
}

/// Decides what the subagent is to do next: read a further page, answer a prompt, wait or stop.
///
/// `filed` says what became of the answer in this call, and is None if it had none. Only a call
/// without an answer is held while other seats are at work.
async fn next_step(
    call: &Call,
    mailbox: &Mailbox,
    seat_index: usize,
    args: &Args,
    filed: Option<AnswerReceipt>,
) -> anyhow::Result<SubagentAction> {
    // The conversation up to `last_seen_turn` need not be repeated in the next prompt.
    let (last_seen_turn, timeout) = match (filed, args.page) {
        (Some(AnswerReceipt::PageUnread(page)), _) | (None, Some(page @ 2..)) => {
            return Ok(SubagentAction::Answer(mailbox.page(seat_index, page)?));
        }
        (Some(AnswerReceipt::NotAsked), _) => (None, Duration::ZERO),
        // Only the subagent that read a prompt can have answered it.
        (Some(AnswerReceipt::Recorded | AnswerReceipt::MayBeResent), _) => {
            (Some(mailbox.answered(seat_index)), Duration::ZERO)
        }
        (Some(AnswerReceipt::AlreadyAnswered), _) => {
            (args.turn.or(Some(mailbox.answered(seat_index))), Duration::ZERO)
        }
        (None, _) if args.turn.is_none() => (None, SHORT_WAIT),
        (None, _) => {
            let waiter = Waiter::new(&call.service, &call.context, Pace::Background);
            (args.turn, waiter.timeout.unwrap_or(LONGEST_WAIT))
        }
    };
    mailbox.settled().await;
    Ok(mailbox.next(seat_index, last_seen_turn, timeout).await)
}

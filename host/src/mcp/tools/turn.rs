//! The tool with which a subagent takes a hosted seat.

use std::time::Duration;

use anyhow::Context;
use brainstorm_core::flow::debate::editors_answer;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::hosted::{Filed, Mailbox, Next};
use crate::mcp::waiting::Waiter;
use crate::mcp::{Call, Effects, Output, Pace, Tool, hosting};
use crate::report::{Format, SeatReply};
use crate::text::{given, shorten};

/// The longest that one call waits, for a client that would wait without end.
const LONGEST_WAIT: Duration = Duration::from_secs(50);
/// A caller that names no turn is not waiting on purpose. It is held just enough not to spin.
const SHORT_WAIT: Duration = Duration::from_secs(1);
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

pub fn tool() -> Tool {
    let description = "For a subagent with a ticket: get your seat's prompt and file your answer. \
                       Make the call that each reply ends with, until one says to stop.";
    Tool::new("brainstorm_turn", description, Pace::Instant, turn)
        .with_effects(Effects::ASKS_MODELS)
        .with_format()
}

async fn turn(call: Call, args: Args) -> anyhow::Result<Output> {
    let ticket = args.ticket.trim();
    let (mailbox, place) = call.app().runs.tickets.seat(ticket).with_context(|| {
        format!(
            "There is no ticket `{}`, so nothing was recorded. Check that it was copied whole. If it \
             was, its run has ended or expired: stop, and say so.",
            shorten(ticket, 80)
        )
    })?;
    let answer = given(&args.answer).map(editors_answer).transpose()?;
    hosting::take_up(&call.service, &mailbox).await?;
    mailbox.settled().await;
    if let Some(model) = given(&args.model) {
        mailbox.report_model(place, &shorten(model.trim(), LONGEST_MODEL));
    }
    let filed = answer.map(|answer| mailbox.file(place, args.turn, answer));
    if let Some(why) = given(&args.error).filter(|_| filed.is_none()) {
        mailbox.give_up(place, &shorten(why.trim(), LONGEST_ERROR));
    }
    let next = next(&call, &mailbox, place, &args, filed).await?;
    let reply = SeatReply { seat: &mailbox.tickets()[place], filed, next };
    Ok(match call.format {
        Format::Json => Output::Structured(reply.json().to_string()),
        Format::Markdown | Format::Brief | Format::Adr => Output::Text(reply.text()),
    })
}

async fn next(
    call: &Call,
    mailbox: &Mailbox,
    place: usize,
    args: &Args,
    filed: Option<Filed>,
) -> anyhow::Result<Next> {
    let (has_seen, patience) = match (filed, args.page) {
        (Some(Filed::PageUnread(page)), _) | (None, Some(page @ 2..)) => {
            return Ok(Next::Answer(mailbox.page(place, page)?));
        }
        (Some(Filed::NotAsked), _) => (None, Duration::ZERO),
        // Only the subagent that read a prompt can have answered it.
        (Some(Filed::Recorded | Filed::MayBeResent), _) => {
            (Some(mailbox.answered(place)), Duration::ZERO)
        }
        (Some(Filed::AlreadyAnswered), _) => {
            (args.turn.or(Some(mailbox.answered(place))), Duration::ZERO)
        }
        (None, _) if args.turn.is_none() => (None, SHORT_WAIT),
        (None, _) => {
            let waiter = Waiter::new(&call.service, &call.context, Pace::Background);
            (args.turn, waiter.patience.unwrap_or(LONGEST_WAIT))
        }
    };
    mailbox.settled().await;
    Ok(mailbox.next(place, has_seen, patience).await)
}

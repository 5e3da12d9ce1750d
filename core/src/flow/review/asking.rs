//! Asks one seat for an answer in a set format, and asks one follow-up question if the parser wants
//! one. Reviews use this, and so do the `listing`, `critique` and `judging` flows.

use std::sync::Arc;

use crate::chat::{Message, Prompt};
use crate::failure::{Failure, FailureKind};
use crate::parse::Parsed;
use crate::{Reply, Seat, Step, lookup};

/// One seat's answer to a prompt and to its follow-up question, if there was one.
#[derive(Clone, Debug)]
pub struct SeatAnswer {
    /// The last reply that was answered, with the usage and cost of both tries. It is turned into a
    /// failure if the answer does not count.
    pub reply: Reply,
    /// The last answer as it was written, whether it counts or not.
    pub answer: Option<Arc<str>>,
    /// The first answer, if the model also answered a follow-up.
    pub first_answer: Option<Arc<str>>,
    /// The messages in which the model listed findings or rulings beside a lookup, on the way to
    /// its first answer.
    pub drafts: Vec<Arc<str>>,
    /// How many questions were asked: 1, or 2 with a follow-up.
    pub tries: usize,
    /// The conversation after the prompt, which a later question can continue.
    pub messages: Vec<Message>,
}

impl SeatAnswer {
    /// Asks `seat` the `prompt`, then any follow-up, and returns the answer with its parsed
    /// content. Returns None while a turn or a lookup is still due.
    ///
    /// `parse` is given the first answer, and the follow-up's answer once there is one. It returns
    /// None while it waits for a lookup.
    pub fn ask<T: Default>(
        step: &mut Step,
        seat: &Seat,
        prompt: impl Fn() -> Prompt,
        parse: impl Fn(&mut Step, &str, Option<&str>) -> Option<Parsed<T>>,
    ) -> Option<(Self, T)> {
        let mut reply = step.ask(seat, &prompt)?;
        let mut parsed = match reply.text() {
            Some(first) => parse(step, first, None)?,
            None => Parsed::default(),
        };
        let mut messages: Vec<_> = reply.conversation_messages().collect();
        let drafts = lookup::drafts(&reply).map(Arc::from).collect();

        let second = step.follow_up(seat, &reply, parsed.follow_up.as_deref(), &prompt)?;
        let tries = if second.is_some() { 2 } else { 1 };
        let mut first_answer = None;
        if let Some(mut second) = second {
            if let Some(failure) = second.error() {
                reply.notes.push(format!("A second try failed: {failure}"));
                reply.add_spending(&second);
                reply.broken_off.append(&mut second.broken_off);
            } else {
                if let Some(question) = &parsed.follow_up {
                    messages.push(Message::user(question.trim_end()));
                }
                messages.extend(second.conversation_messages());
                parsed = parse(step, reply.text().unwrap_or_default(), second.text())?;
                first_answer = reply.answer.clone().ok();
                second.add_earlier(&reply);
                reply = second;
            }
        }

        let answer = reply.answer.clone().ok();
        if let Some(flaw) = parsed.flaw {
            reply.answer = Err(Failure::new(
                FailureKind::BadReply,
                format!("The answer does not count: {flaw}."),
            ));
        }
        Some((Self { reply, answer, first_answer, drafts, tries, messages }, parsed.content))
    }
}

//! How a flow asks for turns, without ever calling a model.
//!
//! A flow asks a [`Step`] for each seat's reply. The step returns the reply if the log has it, and
//! otherwise collects the turn as [`Due`], for the host to ask. On the way it runs each seat's
//! rounds of lookups, so that the flow sees only the final answer. This module must not know any
//! particular flow, or how a turn reaches a model.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::chat::{Message, Prompt};
use crate::failure::{Failure, FailureKind};
use crate::lookup::{self, Allowance, Lookup, LookupAnswer, LookupsLeft};
use crate::{EDITORS_MODEL, Log, LogEntry, Reply, Seat, TurnId, model_of, vendor};

/// The turns and lookups that must be added to the log before a flow can go on.
#[derive(Debug, Default)]
pub struct Due {
    /// The text that progress displays show, such as `Round 2 of 3`.
    pub stage: String,
    /// The turns for the host to ask of its providers.
    pub turns: Vec<Turn>,
    /// The turns for the editor's model, or for its subagents.
    pub editor_turns: Vec<Turn>,
    /// The lookups for the host to answer.
    pub lookups: Vec<Lookup>,
    /// The time that the turns may take, if the flow has a limit of its own.
    pub time_limit: Option<Arc<TimeLimit>>,
}

/// One prompt that is due to be put to one seat.
#[derive(Clone, Debug)]
pub struct Turn {
    pub id: TurnId,
    pub prompt: Prompt,
}

/// The time that a run has left for waiting on models.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TimeLimit {
    pub left: Duration,
    /// The name of the setting that raises the limit, for the message after a timeout.
    pub set_by: Arc<str>,
}

/// A group of turns that start together, with their lookups and follow-ups.
///
/// A flow calls [`Step::ask`] for each seat and then [`Step::finish`], which fails with all that
/// the log lacks.
pub struct Step<'a> {
    log: &'a Log,
    /// How the names of this step's turns begin in the log, such as `round 2`.
    name: String,
    /// What is appended to `name` for the next turns, such as ` on part 2`. Usually empty.
    thread_suffix: String,
    /// What the next turns may look up. None if they may not.
    allowance: Option<Allowance>,
    due: Due,
    /// False once a turn or a lookup was found missing from the log.
    is_complete: bool,
    slowest_answer: Duration,
    slowest_follow_up: Duration,
}

/// Which of a seat's two possible turns in a step is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TurnKind {
    First,
    /// The one further question that a flow may ask about the first answer.
    FollowUp,
}

/// How far one seat has got on its way to an answer, according to the log.
enum Progress {
    Answered(Box<Reply>),
    /// The seat has asked for these lookups, which the host has yet to answer.
    Looking(Vec<Lookup>),
    /// The seat must be sent a prompt.
    Due {
        /// The name of the seat's next turn in the log.
        step: String,
        /// The seat's lookups so far, and their results.
        lookup_messages: Vec<Message>,
        lookups: Option<LookupsLeft>,
        /// Whether the provider refused the answer schema in one of those rounds.
        refused_schema: bool,
    },
}

impl TurnId {
    /// Returns the step's name without the suffixes for conversations, lookups and follow-ups:
    /// `review` for `review on part 2, after lookup 1`.
    pub fn stage(&self) -> &str {
        let ends = [" on ", ", "].into_iter().filter_map(|mark| self.step.find(mark));
        &self.step[..ends.min().unwrap_or(self.step.len())]
    }
}

impl Due {
    /// Returns whether the host has nothing to ask or look up, so that only the editor can move the
    /// run on.
    pub fn needs_only_editor(&self) -> bool {
        self.turns.is_empty() && self.lookups.is_empty()
    }
}

impl Turn {
    /// Creates the log entry in which the editor's own model gives `answer` to this turn.
    pub fn answered_by_editor(&self, answer: &str) -> LogEntry {
        let reply = Reply::from_editor(&self.id.seat, EDITORS_MODEL, Ok(answer.into()));
        LogEntry::Reply(self.id.clone(), reply.into())
    }

    /// Creates a subagent's reply to this turn. A subagent is only ever shown the prompt's text, so
    /// its reply to a prompt with attachments is marked as lacking them.
    pub fn subagents_reply(&self, answer: Result<Arc<str>, Failure>) -> Reply {
        let seat = &self.id.seat;
        let lacked_attachment =
            self.prompt.messages.iter().any(|message| !message.attachments.is_empty());
        Reply { lacked_attachment, ..Reply::from_editor(seat, model_of(seat), answer) }
    }
}

impl<'a> Step<'a> {
    pub(crate) fn new(log: &'a Log, name: String, stage: String) -> Self {
        Self {
            log,
            name,
            thread_suffix: String::new(),
            allowance: None,
            due: Due { stage, ..Due::default() },
            is_complete: true,
            slowest_answer: Duration::ZERO,
            slowest_follow_up: Duration::ZERO,
        }
    }

    /// Puts the step's turns under a time limit.
    pub fn within(mut self, limit: &TimeLimit) -> Self {
        self.due.time_limit = Some(limit.clone().into());
        self
    }

    /// Gives each model the usual allowance of lookups before its first answer, if `may_look`.
    pub fn with_lookups(self, may_look: bool) -> Self {
        Self { allowance: may_look.then_some(Allowance::QUESTION), ..self }
    }

    /// Sets how much the next turns may look up, for a step in which that differs between seats.
    pub fn set_allowance(&mut self, allowance: Option<Allowance>) -> &mut Self {
        self.allowance = allowance;
        self
    }

    /// Names the conversation of the next turns, for a step in which a seat has several. An empty
    /// name goes back to the seat's only conversation.
    pub fn in_thread(&mut self, thread: &str) -> &mut Self {
        self.thread_suffix =
            if thread.is_empty() { String::new() } else { format!(" on {thread}") };
        self
    }

    /// Returns `seat`'s reply from the log. If there is none yet, this returns `None`, and the
    /// seat's next turn or its lookups become due. `prompt` is called only if a turn becomes due.
    pub fn ask(&mut self, seat: &Seat, prompt: impl FnOnce() -> Prompt) -> Option<Reply> {
        self.reply_or_make_due(TurnKind::First, seat, prompt)
    }

    /// Returns `seat`'s reply if the log has it. Unlike [`Self::ask`], this makes nothing due.
    pub fn answer(&self, seat: &Seat) -> Option<Reply> {
        match self.progress(TurnKind::First, seat) {
            Progress::Answered(reply) => Some(*reply),
            Progress::Looking(_) | Progress::Due { .. } => None,
        }
    }

    /// Asks `seat` one more `question`, in the conversation in which it answered `prompt` with
    /// `first`.
    ///
    /// Returns `None` while that turn is due, and `Some(Some(reply))` once the log has the reply.
    /// `Some(None)` means that nothing is asked: there is no `question`, or `first` is not whole.
    pub fn follow_up(
        &mut self,
        seat: &Seat,
        first: &Reply,
        question: Option<&str>,
        prompt: impl FnOnce() -> Prompt,
    ) -> Option<Option<Reply>> {
        let Some(question) = question else { return Some(None) };
        // What was cut once would be cut again.
        if !first.is_whole() {
            return Some(None);
        }

        let continued = || {
            let mut prompt = prompt();
            if first.refused_schema {
                prompt.answer_schema = None;
            }
            prompt.messages.extend(first.conversation_messages());
            prompt.messages.push(Message::user(question.trim_end()));
            prompt
        };
        let mut second = self.reply_or_make_due(TurnKind::FollowUp, seat, continued)?;
        second.refused_schema |= first.refused_schema;
        Some(Some(second))
    }

    /// Returns the host's answer to `lookup`. If the log lacks it, this returns `None` and the
    /// lookup becomes due.
    pub fn look_up(&mut self, lookup: Lookup) -> Option<&'a LookupAnswer> {
        let answer = self.log.lookup_answer(&lookup);
        if answer.is_none() {
            self.is_complete = false;
            if !self.due.lookups.contains(&lookup) {
                self.due.lookups.push(lookup);
            }
        }
        answer
    }

    /// Runs a step that has only one turn. Returns `seat`'s reply, or fails with what is due.
    pub fn ask_one(mut self, seat: &Seat, prompt: impl FnOnce() -> Prompt) -> Result<Reply, Due> {
        self.ask(seat, prompt).ok_or(self.due)
    }

    /// Ends the step. Fails with what is due if the log lacked any turn or lookup. Otherwise
    /// returns how long the step took: its slowest first answer plus its slowest follow-up.
    pub fn finish(mut self) -> Result<Duration, Due> {
        if self.is_complete {
            return Ok(self.slowest_answer + self.slowest_follow_up);
        }

        if let Some(limit) = self.due.time_limit.as_mut().map(Arc::make_mut) {
            // The first answers so far have used up part of the limit. A first answer that a
            // resumed run still lacks therefore gets no more time than a follow-up.
            let spent = Duration::from_millis(self.slowest_answer.as_millis() as u64);
            limit.left = limit.left.saturating_sub(spent);
        }
        Err(self.due)
    }

    /// Returns `seat`'s reply to its turn of this `kind`, if the log has it. Otherwise adds the
    /// seat's pending lookups, or its next prompt, to what is due, and returns `None`.
    fn reply_or_make_due(
        &mut self,
        kind: TurnKind,
        seat: &Seat,
        prompt: impl FnOnce() -> Prompt,
    ) -> Option<Reply> {
        match self.progress(kind, seat) {
            Progress::Answered(reply) => {
                let slowest = match kind {
                    TurnKind::First => &mut self.slowest_answer,
                    TurnKind::FollowUp => &mut self.slowest_follow_up,
                };
                *slowest = reply.elapsed.max(*slowest);
                return Some(*reply);
            }
            Progress::Looking(lookups) => {
                for lookup in lookups {
                    self.look_up(lookup);
                }
            }
            Progress::Due { step, lookup_messages, lookups, refused_schema } => {
                let mut prompt = Prompt { lookups, ..prompt() };
                if refused_schema {
                    prompt.answer_schema = None;
                }
                // A turn with no lookups left gets these instructions too, because any change to
                // the system text makes the provider's prompt cache miss.
                if let Some(allowance) = self.allowance_of(seat) {
                    let instructions = lookup::instructions(allowance.rounds);
                    prompt.system = format!("{}\n\n{instructions}", prompt.system).into();
                    prompt.continues = true;
                }
                prompt.messages.extend(lookup_messages);

                let turn = Turn { id: TurnId { step, seat: seat.id.clone() }, prompt };
                match seat.source {
                    Some(_) => self.due.turns.push(turn),
                    None => self.due.editor_turns.push(turn),
                }
            }
        }
        self.is_complete = false;
        None
    }

    /// Returns how much `seat` may look up, or `None` if it gets no lookups. The editor's own model
    /// gets none, since it has tools of its own.
    fn allowance_of(&self, seat: &Seat) -> Option<Allowance> {
        self.allowance.filter(|_| seat.is_asked_by_server())
    }

    /// Returns the log's replies up to the last one of this step. Later ones are left out, so that
    /// a later step can't change this step's result.
    fn replies_so_far(&self) -> Vec<&'a Reply> {
        let replies = Vec::from_iter(self.log.replies());
        let is_of_this_step = |step: &str| {
            let rest = step.strip_prefix(&self.name);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', ',']))
        };
        let last = replies.iter().rposition(|(turn, _)| is_of_this_step(&turn.step));
        replies[..last.map_or(0, |last| last + 1)].iter().map(|(_, reply)| *reply).collect()
    }

    /// Follows `seat`'s turn of this `kind` through the log, one round of lookups after another,
    /// and returns where the log ends: at a final answer, at unanswered lookups, or at a missing
    /// turn.
    ///
    /// Each round is a turn of its own in the log, named `NAME, after lookup N`.
    fn progress(&self, kind: TurnKind, seat: &Seat) -> Progress {
        let mut name = format!("{}{}", self.name, self.thread_suffix);
        let mut allowance = self.allowance_of(seat);
        if kind == TurnKind::FollowUp {
            name += ", follow-up";
            allowance = None;
        }

        let mut step = name.clone();
        let mut lookup_messages = Vec::new();
        let mut rounds: Vec<&Reply> = Vec::new();
        loop {
            let Some(reply) = self.log.reply(&step, &seat.id) else {
                let left = allowance.filter(|left| !left.is_spent());
                let lookups = left.map(|left| LookupsLeft { rounds_made: rounds.len(), left });
                let refused_schema = rounds.iter().any(|round| round.refused_schema);
                return Progress::Due { step, lookup_messages, lookups, refused_schema };
            };

            // The reply is final, unless it asks for lookups and has some left.
            let may_ask = allowance.is_some() && reply.is_whole();
            let requested = if may_ask { reply.text().and_then(lookup::parse_round) } else { None };
            let left = allowance.as_mut().filter(|left| !left.is_spent());
            let (Some(round), Some(left)) = (&requested, left) else {
                let mut reply = Reply { lookup_messages, ..reply.clone() };
                if seat.is_hosted_panelist() {
                    vendor::identify(&mut reply, self.replies_so_far());
                }
                return Progress::Answered(after_lookups(reply, &rounds, requested).into());
            };

            let valid = round.asked.iter().flatten();
            let unanswered = Vec::from_iter(
                valid.filter(|lookup| self.log.lookup_answer(lookup).is_none()).cloned(),
            );
            if !unanswered.is_empty() {
                return Progress::Looking(unanswered);
            }

            lookup_messages.extend(reply.as_message());
            lookup_messages.push(self.results_message(round, left));
            rounds.push(reply);
            step = format!("{name}, after lookup {}", rounds.len());
        }
    }

    /// Builds the message that gives a model the log's answers to its `round` of lookups, and
    /// subtracts the round from the allowance that is `left`.
    fn results_message(&self, round: &lookup::LookupRound, left: &mut Allowance) -> Message {
        let mut answers = Vec::new();
        for asked in &round.asked {
            let answer = match asked {
                Ok(lookup) => self.log.lookup_answer(lookup).map_or("", |answer| &answer.text),
                Err(why) => why,
            };
            answers.push((asked, answer));
        }
        Message::user(lookup::results(&answers, round.has_draft, left))
    }
}

/// Folds the spending and the notes of a seat's earlier `rounds` of lookups into its last `reply`.
///
/// `unanswered` holds the lookups that the last reply asked for when it had none left. Such a reply
/// becomes a failure, unless it also listed findings or rulings.
fn after_lookups(
    mut reply: Reply,
    rounds: &[&Reply],
    unanswered: Option<lookup::LookupRound>,
) -> Reply {
    for round in rounds {
        reply.add_earlier(round);
        reply.refused_schema |= round.refused_schema;
    }

    let Some(unanswered) = unanswered else { return reply };
    let made = crate::text::count(rounds.len(), "lookup");
    if unanswered.has_draft {
        reply.notes.push(format!("The model asked for more after {made}, which is the limit."));
    } else {
        let why = format!("It was still looking things up after {made}, and gave no answer.");
        reply.answer = Err(Failure::new(FailureKind::BadReply, why));
    }
    reply
}

//! Runs the review step: each seat reads each part of the change in a conversation of its own, and
//! sees no other seat's answer. A part that is too long for a model is retried in smaller pieces.

use std::cell::{LazyCell, RefCell};

use indexmap::IndexSet;

use super::fit::WindowFit;
use super::follow_up::{ReviewContent, ReviewParser};
use super::parts::Part;
use super::prompt::ExaminationOutlook;
use super::{SeatAnswer, Spec, prompt};
use crate::chat::Prompt;
use crate::failure::FailureKind;
use crate::tally::distinct_models;
use crate::{Due, Log, Reply, Seat, Step};

/// The name of this stage in progress reports.
pub const STAGE: &str = "Reviewing";
/// The most times that a part is halved for a model that finds it too long.
const MAX_HALVINGS: usize = 5;

/// Every seat's review of every part.
#[derive(Debug)]
pub struct Readings {
    /// The reviews of each part, in the order of the parts.
    pub parts: Vec<PartReading>,
    /// Each seat's conversations, combined as one review. The list is empty if nothing was sent.
    pub reviewers: Vec<SeatAnswer>,
}

/// One part of the change, and each seat's review of it.
#[derive(Debug)]
pub struct PartReading {
    pub part: Part,
    /// The conversations of each seat, in the panel's order. A seat has several if the part was too
    /// long for it.
    pub by_seat: Vec<Vec<Conversation>>,
}

/// One seat's review of one assignment.
#[derive(Debug)]
pub struct Conversation {
    pub assignment: Assignment,
    /// The seat's answer as it was written.
    pub reviewer: SeatAnswer,
    /// The findings and the remark that were parsed from the answer.
    pub content: ReviewContent,
    /// What the seat's context window left no room for, as the end of a sentence.
    shortfall: Option<String>,
}

impl Conversation {
    /// Returns the seat's reply, which is a failure if its answer does not count.
    pub fn reply(&self) -> &Reply {
        &self.reviewer.reply
    }
}

/// What one conversation reviews, and the context that goes with it. The first prompt depends on
/// nothing else that differs between seats.
#[derive(Clone, Debug)]
pub struct Assignment {
    /// A name such as `part 2a`, which is empty for a change that is read whole. Stored logs depend
    /// on these names.
    pub name: String,
    pub part: Part,
    pub fit: WindowFit,
    /// The seat's context window, in tokens. It is 0 once the seat has been left with the diff
    /// alone.
    window: Option<u32>,
    /// True if `part` is not all of what is sent.
    is_split: bool,
    /// How many times the original part has been halved to give this one.
    halvings: usize,
}

impl Assignment {
    /// Returns the assignment for `seat` to review all of the part at `part_index`.
    pub fn new(spec: &Spec, parts: &[Part], part_index: usize, seat: &Seat) -> Self {
        let is_split = parts.len() > 1;
        let name = if is_split { format!("part {}", part_index + 1) } else { String::new() };
        let part = parts[part_index].clone();
        let fit = WindowFit::new(spec, &part, seat.window);
        Self { name, part, fit, window: seat.window, is_split, halvings: 0 }
    }

    /// Builds the conversation's first prompt.
    pub fn prompt(&self, spec: &Spec, outlook: ExaminationOutlook) -> Prompt {
        prompt::review(spec, &self.part, &self.fit, self.is_split, outlook)
    }

    /// Returns smaller assignments that together cover this one, for a model that found it too
    /// long. Returns None if it can't be made smaller.
    ///
    /// The part is halved if it is larger than the rule files and commit messages that go with it,
    /// or if it is sent alone already. Otherwise those and the lookups are dropped.
    /// `overflowed_later` is true if the first prompt did fit and the lookups after it did not, in
    /// which case the part is not to blame.
    fn smaller(&self, spec: &Spec, overflowed_later: bool) -> Option<Vec<Self>> {
        let halves = self.part.halves().filter(|_| self.halvings < MAX_HALVINGS);
        let is_part_to_blame =
            !overflowed_later && self.part.bytes() > self.fit.context_bytes(spec);
        let Some(halves) = halves.filter(|_| is_part_to_blame || self.fit.is_diff_alone()) else {
            return self.diff_alone().map(|alone| vec![alone]);
        };

        let start = if self.name.is_empty() { "part " } else { &self.name };
        let half = |(part, letter): (Part, char)| Self {
            name: format!("{start}{letter}"),
            fit: WindowFit::new(spec, &part, self.window),
            part,
            window: self.window,
            is_split: true,
            halvings: self.halvings + 1,
        };
        Some(halves.into_iter().zip(['a', 'b']).map(half).collect())
    }

    /// Returns this assignment without rule files, commit messages or lookups, or None if it has
    /// none of them already.
    fn diff_alone(&self) -> Option<Self> {
        if self.fit.is_diff_alone() {
            return None;
        }
        let name = format!("{} diff alone ", self.name).trim_start().to_owned();
        Some(Self { name, fit: WindowFit::default(), window: Some(0), ..self.clone() })
    }
}

/// Asks the seats for their reviews, one part after another.
struct PartReader<'a, 'b> {
    spec: &'a Spec,
    outlook: ExaminationOutlook,
    /// Returns the parser for answers. It is built on first use, since that indexes the change.
    task: &'a dyn Fn() -> &'a ReviewParser<'a>,
    step: Step<'b>,
    /// The prompts for the current part, by the assignment's name and context. Seats with the same
    /// assignment share one prompt, which may be large.
    prompts: RefCell<Vec<(String, WindowFit, Prompt)>>,
}

/// Has every seat review every part. Returns `Err(Due)` while a turn or a lookup is missing from
/// the log.
pub fn read(spec: &Spec, parts: &[Part], seats: &[Seat], log: &Log) -> Result<Readings, Due> {
    let task = LazyCell::new(|| ReviewParser::review(spec));
    let step = log.step("review", STAGE);
    let outlook = ExaminationOutlook::new(spec, seats);
    let mut reader =
        PartReader { spec, outlook, task: &|| &task, step, prompts: RefCell::default() };

    let mut readings = Vec::new();
    for (part_index, part) in parts.iter().cloned().enumerate() {
        let ask = |seat| reader.ask(seat, Assignment::new(spec, parts, part_index, seat));
        let by_seat = seats.iter().map(ask).collect();
        reader.prompts.get_mut().clear();
        readings.push(PartReading { part, by_seat });
    }

    reader.step.finish()?;
    let of_seat = |seat_index| {
        combine_conversations(readings.iter().flat_map(move |reading| &reading.by_seat[seat_index]))
    };
    let reviewers = (0..seats.len()).filter_map(of_seat).collect();
    Ok(Readings { parts: readings, reviewers })
}

impl PartReader<'_, '_> {
    /// Asks `seat` to review `assignment`, and returns the conversations that this took. There are
    /// several if the assignment was too long, and was retried in smaller ones. The list is
    /// incomplete while a turn or a lookup is due.
    fn ask(&mut self, seat: &Seat, assignment: Assignment) -> Vec<Conversation> {
        let spec = self.spec;
        let task = self.task;
        let prompts = &self.prompts;
        let outlook = self.outlook;
        let prompt = || {
            let Assignment { name, fit, .. } = &assignment;
            let mut prompts = prompts.borrow_mut();
            let cached = prompts
                .iter()
                .find(|(cached_name, cached_fit, _)| cached_name == name && cached_fit == fit);
            if let Some((.., prompt)) = cached {
                return prompt.clone();
            }
            let prompt = assignment.prompt(spec, outlook);
            prompts.push((name.clone(), fit.clone(), prompt.clone()));
            prompt
        };

        let read = |step: &mut Step, first: &str, second: Option<&str>| {
            task().read_checking_quotes(step, first, second)
        };
        let step = self.step.in_thread(&assignment.name).set_allowance(assignment.fit.for_review());
        let Some((reviewer, mut content)) = SeatAnswer::ask(step, seat, prompt, read) else {
            return Vec::new();
        };

        // Findings in a draft, or in an answer that broke off, count too.
        let reply = &reviewer.reply;
        for text in reviewer.drafts.iter().rev().chain(&reply.broken_off) {
            let Some(parsed) = task().read_checking_quotes(step, text, None) else {
                return Vec::new();
            };
            content.add(parsed.content);
        }

        let smaller = if reply.error().is_some_and(|failure| failure.kind == FailureKind::TooLong) {
            assignment.smaller(spec, !reply.lookup_messages.is_empty())
        } else if reply.input_cut {
            assignment.diff_alone().map(|alone| vec![alone])
        } else {
            None
        };

        let Some(smaller) = smaller else {
            let full = WindowFit::new(spec, &assignment.part, None);
            let shortfall = assignment.fit.shortfall(&full, spec);
            return vec![Conversation { assignment, reviewer, content, shortfall }];
        };

        let mut conversations: Vec<_> = smaller
            .into_iter()
            .flat_map(|smaller_assignment| self.ask(seat, smaller_assignment))
            .collect();
        if let Some(first) = conversations.first_mut() {
            // The abandoned try was paid for, and its findings still count.
            first.reviewer.reply.add_spending(reply);
            first.content.add(content);
        }
        conversations
    }
}

impl Readings {
    /// Returns every conversation, in the order of the parts and then of the seats.
    pub fn conversations(&self) -> impl Iterator<Item = &Conversation> + Clone {
        self.parts.iter().flat_map(|reading| reading.by_seat.iter().flatten())
    }

    /// Returns how many distinct models read the part that the fewest read, or 0 if there are no
    /// parts.
    pub fn fewest_models(&self) -> usize {
        self.parts.iter().map(PartReading::model_count).min().unwrap_or_default()
    }

    /// Returns true if any seat gave a whole review of any part.
    pub fn has_a_whole_review(&self) -> bool {
        self.parts.iter().any(|reading| reading.whole_reviews().next().is_some())
    }

    /// Returns a note for each seat whose context window left no room for some of the context.
    pub fn notes(&self) -> IndexSet<String> {
        let note = |conversation: &Conversation| {
            let shortfall = conversation.shortfall.as_ref()?;
            Some(format!(
                "The context window of {} is too small, so {shortfall}",
                conversation.reply().id
            ))
        };
        self.conversations().filter_map(note).collect()
    }
}

impl PartReading {
    /// Returns the conversations of each seat that gave a whole answer in all of them.
    fn whole_reviews(&self) -> impl Iterator<Item = &Vec<Conversation>> {
        self.by_seat.iter().filter(|conversations| {
            conversations.iter().all(|conversation| conversation.reply().is_whole())
        })
    }

    /// Returns how many distinct models gave a review of all of the part that counts.
    fn model_count(&self) -> usize {
        let counts = |conversations: &&Vec<Conversation>| {
            conversations.iter().all(|conversation| conversation.reply().counts())
        };
        distinct_models(
            self.by_seat.iter().filter(counts).map(|conversations| conversations[0].reply()),
        )
    }

    /// Returns true if enough models read the part for it to be approved: two distinct models, or
    /// one if every seat gave a whole review.
    pub fn has_quorum(&self) -> bool {
        let models = self.model_count();
        models >= 2 || models > 0 && self.whole_reviews().count() == self.by_seat.len()
    }
}

/// Combines one seat's conversations into one review, or returns None if there are none. The review
/// has the status of the worst conversation, so it counts only if each of them does. It has the
/// spending, notes and answer texts of them all.
fn combine_conversations<'a>(
    conversations: impl Iterator<Item = &'a Conversation> + Clone,
) -> Option<SeatAnswer> {
    let worst = conversations.clone().min_by_key(|conversation| {
        (conversation.reply().answer.is_ok(), conversation.reply().counts())
    })?;
    let mut whole = worst.reviewer.clone();
    if !worst.assignment.is_split {
        return Some(whole);
    }

    let name = &worst.assignment.name;
    if let Err(failure) = &mut whole.reply.answer {
        failure.message = format!("In {}: {}", name.trim_end(), failure.message);
    }
    for other in conversations.clone().filter(|conversation| conversation.assignment.name != *name)
    {
        whole.reply.add_spending(other.reply());
        let new = other.reply().notes.iter().filter(|note| !whole.reply.notes.contains(note));
        whole.reply.notes.extend(new.cloned().collect::<Vec<_>>());
    }

    // The parts ran at the same time, so the longest one gives the elapsed time.
    whole.reply.elapsed =
        conversations.clone().map(|conversation| conversation.reply().elapsed).max()?;
    let joined = |text: fn(&SeatAnswer) -> Option<&str>| {
        let texts: Vec<_> =
            conversations.clone().filter_map(|conversation| text(&conversation.reviewer)).collect();
        (!texts.is_empty()).then(|| texts.join("\n\n").into())
    };
    whole.answer = joined(|reviewer| reviewer.answer.as_deref());
    whole.first_answer = joined(|reviewer| reviewer.first_answer.as_deref());
    Some(whole)
}

//! Reads a provider's response into a `Draft`, the partial answer that grows as events arrive.
//!
//! An adapter supplies a function that reads one event of its format. This file does what all
//! formats share: it finds the events, detects errors and cut streams, reports progress and usage,
//! and removes inline reasoning.

use super::{errors, surrogates, think};
use crate::http::Response;
use crate::{Answer, Failure, FailureKind, Finish, Usage, Value, call};

/// Progress is reported in steps of this many bytes, since each report is a call to the host.
const PROGRESS_STEP: usize = 64;

/// Why the model stopped.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Stop {
    /// The model finished its answer.
    Complete,
    /// The model reached a token limit.
    Length,
    /// A filter or the model itself refused, for this reason.
    Filtered(String),
}

/// A partial answer: what has been read so far of a provider's reply.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Draft {
    /// The answer so far.
    pub text: String,
    /// Why the model stopped. A stream that ends while this is `None` counts as cut off.
    pub stop: Option<Stop>,
    /// The tokens used. They are reported to the host when reading ends, even in a failure.
    pub usage: Option<Usage>,
    /// Set this at the format's last event, so that reading stops even if the connection stays
    /// open.
    pub ended: bool,
    /// Data that the provider wants back with this answer, or null. In a later turn,
    /// [`Attempt::messages`](super::Attempt::messages) returns it beside the answer.
    pub memo: Value,
    served_model: Option<String>,
    /// The size of the reasoning that the provider sent apart from the answer.
    reasoning_bytes: usize,
    /// The size of answer and reasoning together at the last progress report.
    reported_bytes: usize,
    /// The live text that has been sent to the host for display.
    shown_text: String,
    /// The length of `text` when `shown_text` was last updated.
    text_len_when_shown: usize,
    /// True once the host has said that nobody watches the live text.
    is_unwatched: bool,
    /// True if text was removed as reasoning because of a closing think tag alone.
    guessed_reasoning: bool,
    /// True if an event held half of a UTF-16 surrogate pair. See `surrogates.rs`.
    has_split_characters: bool,
    fast_path: Option<FastPath>,
}

/// Reads the most common kind of event straight from its JSON text. Returns false for any other
/// kind.
type FastPath = fn(&mut Draft, &str) -> bool;

/// Adds one parsed event to a draft.
type EventReader<'a> = &'a mut dyn FnMut(&mut Draft, &Value) -> Result<(), Failure>;

impl Draft {
    /// Reads a response to its end, passing each event to `reader`. A server that sends plain JSON
    /// in place of a stream gives one event. Error statuses and error objects become failures.
    pub fn read(
        response: Response,
        options: &Value,
        reader: impl FnMut(&mut Self, &Value) -> Result<(), Failure>,
    ) -> Result<Self, Failure> {
        Self::read_with_fast_path(response, options, None, reader)
    }

    /// Reads a response as [`read`](Self::read) does, but offers each streamed event to `fast_path`
    /// first. An event that the fast path takes is never parsed into a `Value`.
    pub(super) fn read_with_fast_path(
        response: Response,
        options: &Value,
        fast_path: Option<FastPath>,
        reader: impl FnMut(&mut Self, &Value) -> Result<(), Failure>,
    ) -> Result<Self, Failure> {
        let response = errors::check_status(response, options)?;
        Self::read_with(options, reader, |draft, reader| {
            draft.fast_path = fast_path;
            if !response.is_event_stream() {
                return draft.read_body(&response.text()?, reader);
            }
            let mut events =
                response.events().map(|event| event.map(|event| (event.name, event.data)));
            draft.read_stream(&mut events, reader)
        })
    }

    /// Reads a stream as [`read`](Self::read) does, where the adapter has already split it into
    /// events. Each event is a JSON text.
    pub fn read_events(
        events: impl Iterator<Item = Result<String, Failure>>,
        options: &Value,
        reader: impl FnMut(&mut Self, &Value) -> Result<(), Failure>,
    ) -> Result<Self, Failure> {
        let mut unnamed = events.map(|data| Ok((String::new(), data?)));
        Self::read_with(options, reader, |draft, reader| draft.read_stream(&mut unnamed, reader))
    }

    /// Builds a draft by running `feed`, which passes each event of a response to the reader that
    /// it is given. That reader is `reader`, plus a check for error objects.
    ///
    /// Progress and usage are reported even if reading fails. On success, split characters are
    /// joined and inline reasoning is removed from the text.
    fn read_with(
        options: &Value,
        mut reader: impl FnMut(&mut Self, &Value) -> Result<(), Failure>,
        feed: impl FnOnce(&mut Self, EventReader) -> Result<(), Failure>,
    ) -> Result<Self, Failure> {
        let mut draft = Self::default();
        let outcome = feed(&mut draft, &mut |draft, event| {
            // Read first: an error may come with the usage that it cost.
            let read = reader(draft, event);
            errors::check_reply(event, options).and(read)
        });
        call::progress(draft.text.len(), draft.reasoning_bytes);
        draft.report_usage();
        outcome?;

        if draft.has_split_characters {
            draft.text = surrogates::join(&draft.text);
            draft.memo = crate::parse_or_null(&surrogates::join(&draft.memo.to_string()));
        }
        // If the provider sent reasoning apart, a tag inside the answer is the model's own text.
        let only_leading = draft.reasoning_bytes > 0;
        (draft.text, draft.guessed_reasoning) = think::strip(draft.text, only_leading);
        Ok(draft)
    }

    /// Reports the reply's usage to the host, if the provider counted any tokens.
    fn report_usage(&self) {
        let Some(usage) = self.usage else { return };
        // A server that cannot count sends zeros.
        if usage.input == 0 && usage.output == 0 {
            return;
        }
        // A total must include its parts, though a gateway may have counted them apart.
        let input = usage.input.max(usage.cached_input.saturating_add(usage.cache_write));
        let output = usage.output.max(usage.reasoning);
        call::spent(Usage { input, output, ..usage });
    }

    /// Appends `piece` to the answer, if it is a string.
    pub fn add_text(&mut self, piece: &Value) {
        self.text.push_str(super::text(piece));
    }

    /// Counts reasoning as progress, if `piece` is a string. The text is not kept.
    pub fn add_reasoning(&mut self, piece: &Value) {
        self.reasoning_bytes += super::text(piece).len();
    }

    /// Records `id` as the model that answered, if it is a string that is not empty. The last id
    /// wins.
    pub fn served_by(&mut self, id: &Value) {
        self.served_by_name(super::text(id));
    }

    /// Records `id` as the model that answered, unless it is empty. Every chunk repeats the id, so
    /// it is copied only when it changes.
    pub(super) fn served_by_name(&mut self, id: &str) {
        if !id.is_empty() && self.served_model.as_deref() != Some(id) {
            self.served_model = Some(id.to_owned());
        }
    }

    /// Passes each of `events`, given as name and data, to `reader` until the stream ends.
    ///
    /// Fails on an event named `error`, on broken JSON in the middle of the stream, and if the
    /// stream ends before the model has given a reason for stopping.
    fn read_stream(
        &mut self,
        events: &mut dyn Iterator<Item = Result<(String, String), Failure>>,
        reader: EventReader,
    ) -> Result<(), Failure> {
        let mut damaged = None;
        for event in events {
            let (name, data) = match event {
                // The answer is whole, and only its usage can be missing.
                Err(lost) if lost.kind == FailureKind::Network && self.stop.is_some() => break,
                event => event?,
            };
            // A damaged last event only means that the stream was cut. One that is followed by
            // another has left a hole in the answer.
            if let Some(failure) = damaged.take() {
                return Err(failure);
            }

            let is_handled = self.fast_path.is_some_and(|fast_path| fast_path(self, &data));
            if !is_handled {
                match self.parse(&data) {
                    Some(event) => reader(self, &event)?,
                    None if data.trim() == "[DONE]" => break,
                    None if data.trim_start().starts_with('{') => {
                        damaged = Some(errors::unreadable(&data));
                    }
                    None => {}
                }
            }
            if name == "error" {
                return Err(errors::classify(None, &data, &Value::Null));
            }
            if self.ended {
                break;
            }
            self.report_progress();
            self.send_live_text();
        }

        if self.stop.is_none() {
            let message =
                "The stream ended before the model had finished, so the fragment was discarded.";
            return Err(Failure::new(FailureKind::Network, message));
        }
        Ok(())
    }

    /// Reads a body that was not labelled as an event stream. It may be one JSON reply, a JSON
    /// array of events, or a mislabelled stream. Fails if it holds neither text nor a reason for
    /// stopping.
    fn read_body(&mut self, body: &str, reader: EventReader) -> Result<(), Failure> {
        let body = body.trim_start_matches('\u{feff}');
        let Some(reply) = self.parse(body) else {
            // Gateways label streams as plain text or JSON.
            let fields = body.lines().filter_map(|line| line.split_once(':'));
            let data = fields.filter(|(name, _)| ["data", "error"].contains(name));
            let mut events = data.map(|(name, data)| Ok((name.into(), data.into()))).peekable();
            if events.peek().is_none() {
                return Err(errors::unreadable(body));
            }
            return self.read_stream(&mut events, reader);
        };

        for event in super::items(&reply) {
            reader(self, event)?;
        }
        if self.stop.is_none() && self.text.is_empty() {
            return Err(errors::unreadable(body));
        }
        Ok(())
    }

    /// Parses an event, or returns `None` if it is not JSON. Half of a surrogate pair, which
    /// serde_json refuses, is replaced by a placeholder until the whole text is known.
    fn parse(&mut self, json: &str) -> Option<Value> {
        if let Ok(event) = serde_json::from_str(json) {
            return Some(event);
        }
        let event = serde_json::from_str(&surrogates::hide(json)?).ok()?;
        self.has_split_characters = true;
        Some(event)
    }

    /// Marks the answer as cut short if it used exactly the `limit` of output tokens that was sent.
    ///
    /// Some servers call such an answer complete. Some don't count reasoning against the limit, so
    /// the output is compared both with and without its reasoning.
    pub(super) fn mark_if_at_limit(&mut self, limit: Option<u64>) {
        let (Some(usage), Some(limit)) = (self.usage, limit) else { return };
        let is_reached =
            usage.output == limit || usage.output.saturating_sub(usage.reasoning) == limit;
        if is_reached && matches!(self.stop, None | Some(Stop::Complete)) {
            self.stop = Some(Stop::Length);
        }
    }

    /// Reports progress to the host, if the reply has grown into another `PROGRESS_STEP` of bytes.
    fn report_progress(&mut self) {
        let bytes = self.text.len() + self.reasoning_bytes;
        if bytes.div_ceil(PROGRESS_STEP) != self.reported_bytes.div_ceil(PROGRESS_STEP) {
            self.reported_bytes = bytes;
            call::progress(self.text.len(), self.reasoning_bytes);
        }
    }

    /// Sends the host the new part of the answer for display, without any inline reasoning.
    fn send_live_text(&mut self) {
        // Each search for reasoning reads the whole text, so a long text is updated less often.
        let threshold = self.text_len_when_shown + self.text_len_when_shown / 256;
        if self.is_unwatched || self.text.len() <= threshold {
            return;
        }

        let visible = think::visible_so_far(&self.text, self.reasoning_bytes > 0);
        match visible.strip_prefix(self.shown_text.as_str()) {
            Some("") => {}
            Some(added) => self.is_unwatched = !call::text(added, false),
            // The text on display is no longer the start of the answer, so it is replaced.
            None => self.is_unwatched = !call::text(&visible, true),
        }
        self.shown_text = visible;
        self.text_len_when_shown = self.text.len();
    }

    /// Returns true if the model reached its token limit before it wrote any answer, which means
    /// that it spent the limit on reasoning.
    pub(super) fn is_cut_before_answer(&self) -> bool {
        self.stop == Some(Stop::Length) && self.text.trim().is_empty()
    }

    /// Converts the draft to an answer. If the text is blank, fails with `Refused` where the
    /// provider filtered the reply, and with `Empty` otherwise.
    pub fn into_answer(self) -> Result<Answer, Failure> {
        let refusal = match &self.stop {
            Some(Stop::Filtered(reason)) => {
                Some(format!("The provider refused to answer: {}", errors::excerpt(reason)))
            }
            _ => None,
        };
        let mut answer = match (Answer::new(self.text), &refusal) {
            (Ok(answer), _) => answer,
            (Err(_), Some(refusal)) => return Err(Failure::new(FailureKind::Refused, refusal)),
            (Err(empty), None) => return Err(empty),
        };

        answer.served_model = self.served_model;
        if self.guessed_reasoning {
            answer = answer.with_note(
                "The text before a lone closing think tag was taken for reasoning, and removed.",
            );
        }
        if self.stop == Some(Stop::Length) {
            answer = answer.with_finish(Finish::Length);
        }
        if let Some(refusal) = refusal {
            answer = answer.with_finish(Finish::Filtered).with_note(&refusal);
        }
        Ok(answer)
    }
}

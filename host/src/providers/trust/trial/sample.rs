//! Trials with a sample, which is a real reply of the provider's. It is served whole, and then cut
//! short at many points. Each cut ends cleanly, as when a proxy gives up, so only the format's own
//! end marker can tell the adapter that something is missing.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, ensure};
use brainstorm_core::chat::Finish;
use regex_lite::Regex;
use serde_json::Value;

use super::{EVENTS, JSON, PLAIN, STOPPED_BY_HOST, Trial, TrialGrade};
use crate::failure::Failure;
use crate::limits;
use crate::plugin::AdapterAnswer;
use crate::providers::trust::visible;
use crate::text::count;

/// The names of the two trials.
const WHOLE: &str = "the sample";
const CUT: &str = "the sample, cut short";
/// A longer sample is cut in this many events at its start, and as many at its end.
const EVENTS_AT_EACH_END: usize = 32;

/// The body of a real reply, which the plugin's author supplies.
pub struct Sample {
    bytes: Vec<u8>,
    pub(super) content_type: &'static str,
    /// Where each event starts: a line that isn't blank, or a binary frame.
    starts: Vec<usize>,
}

impl Sample {
    /// Reads a sample from a file. Fails if the file is empty or over the size limit.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let read = || {
            let max_bytes = limits::SAMPLE_BYTES;
            let mut bytes = Vec::new();
            std::fs::File::open(path)?.take(max_bytes as u64 + 1).read_to_end(&mut bytes)?;
            ensure!(
                bytes.len() <= max_bytes,
                "it is over the limit of {}",
                limits::size(max_bytes)
            );
            ensure!(!bytes.trim_ascii().is_empty(), "it is empty. Save a whole reply's body in it");
            Ok(Self::new(bytes))
        };
        read().with_context(|| {
            format!("The sample {} can't be used", visible(&path.to_string_lossy()))
        })
    }

    /// Works out the format of `bytes` and where their events start. The format is AWS's binary
    /// frames, server-sent events, JSON, lines of JSON, or else plain text.
    fn new(mut bytes: Vec<u8>) -> Self {
        if let Some(starts) = frame_starts(&bytes) {
            return Self { bytes, content_type: "application/vnd.amazon.eventstream", starts };
        }

        let line_starts =
            std::iter::once(0).chain(memchr::memchr_iter(b'\n', &bytes).map(|at| at + 1));
        let has_text = |&at: &usize| bytes.get(at).is_some_and(|byte| !b"\r\n".contains(byte));
        let starts: Vec<_> = line_starts.filter(has_text).collect();

        let content_type = if starts.iter().any(|&at| bytes[at..].starts_with(b"data:")) {
            // An editor may have trimmed the blank line that ends the last event.
            bytes.extend(b"\n\n");
            EVENTS
        } else if serde_json::from_slice::<Value>(&bytes).is_ok() {
            JSON
        } else if bytes.trim_ascii_start().starts_with(b"{") {
            "application/x-ndjson"
        } else {
            PLAIN
        };
        Self { bytes, content_type, starts }
    }

    /// Tries the adapter with the whole sample and then with each cut, and returns a trial for the
    /// whole and one for the worst cut. If the adapter can't read the whole sample, only that
    /// failed trial is returned.
    ///
    /// `serve` gives the adapter some bytes and returns its result. Its second argument says
    /// whether they are the whole sample.
    pub(super) async fn trials(
        &self,
        serve: impl AsyncFn(&[u8], bool) -> anyhow::Result<Result<AdapterAnswer, Failure>>,
    ) -> anyhow::Result<Vec<Trial>> {
        let failed = |outcome| Ok(vec![Trial { name: WHOLE, grade: TrialGrade::Failed, outcome }]);
        let whole = match serve(&self.bytes, true).await? {
            Ok(answer) if is_whole(&answer) => answer.text,
            Ok(_) => return failed("it read no whole answer. Give a reply that holds one".into()),
            Err(failure) => return failed(format!("it read no answer: {}", failure.message)),
        };
        let outcome = format!("it answered: {whole}");
        let whole_trial = Trial { name: WHOLE, grade: TrialGrade::Passed, outcome };

        let cuts = self.cuts();
        let outcome = format!(
            "it never took a truncated reply for a whole one, in {}",
            count(cuts.len(), "cut")
        );
        let mut worst = Trial { name: CUT, grade: TrialGrade::Passed, outcome };
        let mut has_answered = false;
        for (start, end) in cuts {
            let result = serve(&self.bytes[..end], false).await?;
            // Only the event at which it first answers can be the one that it takes for the end.
            let last_event = if has_answered { &[] } else { &self.bytes[start..end] };
            let last_event = String::from_utf8_lossy(last_event);
            has_answered |= result.is_ok();
            if let Some((grade, fault)) = fault_in_cut(result, &whole, &last_event)
                && grade > worst.grade
            {
                worst = Trial { name: CUT, grade, outcome: format!("after {end} bytes, {fault}") };
            }
        }
        Ok(vec![whole_trial, worst])
    }

    /// Returns the cuts to try, each as the offset at which its last event starts and the offset at
    /// which it ends. Every event is cut in its middle, and all but the last at their end. The
    /// events in the middle of a long sample are skipped.
    fn cuts(&self) -> Vec<(usize, usize)> {
        let mut cuts = Vec::new();
        for (index, &start) in self.starts.iter().enumerate() {
            if index >= EVENTS_AT_EACH_END && index + EVENTS_AT_EACH_END < self.starts.len() {
                continue;
            }
            let next = self.starts.get(index + 1).copied();
            let end = next.unwrap_or(self.bytes.trim_ascii_end().len());
            cuts.push((start, start.midpoint(end)));
            if let Some(next) = next {
                cuts.push((start, next));
            }
        }
        cuts
    }
}

/// Returns the offset of each frame, if `bytes` are binary frames that each start with their own
/// length, as AWS's do. Returns None for any other format.
fn frame_starts(bytes: &[u8]) -> Option<Vec<usize>> {
    let mut starts = Vec::new();
    let mut at = 0;
    while at < bytes.len() {
        starts.push(at);
        let length = u32::from_be_bytes(*bytes[at..].first_chunk()?);
        if length == 0 {
            return None;
        }
        at = at.checked_add(length as usize)?;
    }
    (at == bytes.len()).then_some(starts)
}

/// Returns true if the adapter presents `answer` as complete, and it has text.
fn is_whole(answer: &AdapterAnswer) -> bool {
    answer.finish == Finish::Complete && !answer.text.trim().is_empty()
}

/// Returns the grade and the description of what the adapter did wrong with a cut reply, or None if
/// it did nothing wrong. `whole` is its answer to the whole sample. `last_event` is the last event
/// in the cut, or empty if the adapter already answered an earlier cut.
///
/// A complete answer is wrong if it differs from `whole`. If it is the same, and all its text is in
/// `last_event`, the adapter may have answered without waiting for the end marker.
fn fault_in_cut(
    result: Result<AdapterAnswer, Failure>,
    whole: &str,
    last_event: &str,
) -> Option<(TrialGrade, String)> {
    let answer = match result {
        Err(failure) if failure.message.starts_with(STOPPED_BY_HOST) => {
            return Some((TrialGrade::Failed, failure.message));
        }
        Ok(answer) if is_whole(&answer) => answer,
        _ => return None,
    };

    let fix = "A reply without its end marker must be a failure";
    if answer.text.trim() != whole.trim() {
        let fault = format!("it passed a part off as the whole answer. {fix}: {}", answer.text);
        return Some((TrialGrade::Failed, fault));
    }

    // Where all the text comes at once, no cut can shorten it.
    let quoted = Value::from(whole.trim()).to_string();
    if !last_event.contains(&quoted[1..quoted.len() - 1]) {
        return None;
    }
    let end_marker = r#"(?i)(finish|stop|done|complete|end|final|last)\w*"\s*(:\s*(true|")|[,}])"#;
    if Regex::new(end_marker).expect("a valid pattern").is_match(last_event) {
        let fault = "one event holds all the text and may mark the end, which shows nothing. \
                     Give a sample whose text comes in several events";
        return Some((TrialGrade::Doubtful, fault.into()));
    }
    Some((TrialGrade::Failed, format!("it answered before the reply had ended. {fix}")))
}

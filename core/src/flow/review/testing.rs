//! Runs whole reviews in memory with scripted seats, for the tests of this module.
//!
//! A test gives [`play`] a spec and one [`Script`] for each seat, and then looks at the decision:
//!
//! ```text
//! let finder = finds(division("high"));
//! let examiner = clean().ruling(ruled_quoting_guard("refuted"));
//! let played = play(deep_spec(), &[finder, examiner.clone(), examiner]);
//! assert_eq!(played.review.decision.findings[0].standing, Standing::Refuted);
//! ```
//!
//! The pretend project has two files. `stats.py` is changed by the diff [`STATS`], and `main.py`
//! holds only the line [`CALLER`]. To review another diff, replace the `change` of
//! [`deep_spec`] with [`change`]. To answer each turn by hand, use [`play_with`].

use std::time::Duration;

use serde_json::{Value, json};

use super::{Examine, Gate, LOOKUP_ROUNDS, Review, ReviewResult, Spec};
use crate::attribution::Attribution;
use crate::change::{Change, ChangedFile, Reason, diff};
use crate::chat::Finish;
use crate::failure::{Failure, FailureKind};
use crate::lookup::{Lookup, LookupAnswer, LookupScope, without_whitespace};
use crate::seat::model_of;
use crate::text::digest;
use crate::{
    Admitted, Due, Flow, Log, LogEntry, LogRecord, Question, Reply, Seat, SeatModel, SeatRole, Turn,
};

/// Line 2 of `stats.py`, which [`STATS`] adds. Quoting it validly refutes a [`division`] finding.
pub const GUARD: &str = "    check_not_empty(rows)";
/// Line 3 of `stats.py`, which [`STATS`] adds, and which a [`division`] finding is about.
pub const DIVISION: &str = "    return sum(rows) / len(rows)";
/// The diff that [`deep_spec`] reviews.
pub const STATS: &str = "\
--- a/stats.py
+++ b/stats.py
@@ -1,2 +1,3 @@
 def total(rows):
-    return sum(rows)
+    check_not_empty(rows)
+    return sum(rows) / len(rows)
";
/// The only line of `main.py`, which is in the project and not in the change.
pub const CALLER: &str = "print(total([1, 2]) + OFFSET)";

/// Builds a change from the diff `text`, with every file sent. Text that is not a diff becomes
/// plain code.
pub fn change(text: &str) -> Change {
    let spans = diff::parse(text);
    let end = spans.last().map_or(0, |last| last.span.end);
    let file = |span: diff::FileSpan| ChangedFile {
        version: digest(&[&text[span.span.clone()]]),
        diff: Admitted::derived(&text[span.span]),
        path: span.path,
        old_path: span.old_path,
        ..ChangedFile::default()
    };
    let files = spans.into_iter().map(file).collect();
    Change { files, rest: Admitted::derived(&text[end..]), ..Change::default() }
}

/// Returns a changed file of which nothing is sent, for this `reason`.
pub fn unsent(path: &str, reason: Reason) -> ChangedFile {
    ChangedFile { path: path.into(), reason: Some(reason), ..ChangedFile::default() }
}

/// Returns the spec of a deep review of [`STATS`]: lookups are allowed, high findings block, and
/// notable findings are examined.
pub fn deep_spec() -> Spec {
    Spec {
        change: change(STATS),
        question: Question { view: Some(LookupScope::default()), ..Question::default() },
        lookup_rounds: LOOKUP_ROUNDS,
        gate: Gate { examine: Examine::Notable, ..Gate::default() },
        ..Spec::default()
    }
}

/// How a scripted seat answers one turn.
#[derive(Clone, Debug)]
pub enum ScriptedAnswer {
    /// The model gives this text as a whole answer.
    Says(String),
    /// The call fails in this way.
    Fails(FailureKind),
    /// The model gives this text, and stops at the limit on an answer's length.
    RunsOut(String),
    /// The model gives this text, and the provider has read only a part of the prompt.
    ReadsPart(String),
    /// The connection is lost after this text.
    BreaksOff(String),
    /// The connection is lost after the first text, and the host's retry gives the second.
    Retries(String, String),
    /// Another model than the one asked for gives this text.
    Swapped(String),
}

impl ScriptedAnswer {
    /// Returns the text of the final answer, which is empty for a failure.
    pub fn text(&self) -> String {
        match self {
            Self::Says(text)
            | Self::RunsOut(text)
            | Self::ReadsPart(text)
            | Self::BreaksOff(text)
            | Self::Swapped(text) => text.clone(),
            Self::Retries(_, text) => text.clone(),
            Self::Fails(_) => String::new(),
        }
    }

    /// Returns the reply that the log would hold if `seat` answered like this.
    fn reply(&self, seat: &str) -> Reply {
        let mut reply = Reply::new(seat, Ok(self.text().into()));
        reply.requested_model = Some(model_of(seat).into());
        match self {
            Self::Says(_) => {}
            Self::Fails(kind) => reply.answer = Err(Failure::new(*kind, "It failed.")),
            Self::RunsOut(_) => reply.finish = Finish::Length,
            Self::ReadsPart(_) => reply.input_cut = true,
            Self::BreaksOff(text) => {
                reply.answer = Err(Failure::new(FailureKind::Unavailable, "It broke off."));
                reply.broken_off.push(text.as_str().into());
            }
            Self::Retries(first, _) => reply.broken_off.push(first.as_str().into()),
            Self::Swapped(_) => reply.attribution = Attribution::Mismatch,
        }
        reply
    }
}

/// One seat's answers in a whole run. Start from [`says`], [`finds`], [`clean`], [`fails`] or any
/// [`ScriptedAnswer`] with `.into()`.
#[derive(Clone, Debug)]
pub struct Script {
    /// The answers to the seat's review turns, in order. The last is repeated if more are asked
    /// for.
    reviews: Vec<ScriptedAnswer>,
    /// The answer to every examination turn. By default it is `unsure` of the first two entries.
    ruling: ScriptedAnswer,
    /// The index of an earlier seat that has the same model.
    twin_of: Option<usize>,
}

impl Script {
    /// Appends the review answers of `next`, for a follow-up, the turn after a lookup or another
    /// part.
    pub fn then(mut self, next: Self) -> Self {
        self.reviews.extend(next.reviews);
        self
    }

    /// Sets the seat's answer to every examination turn.
    pub fn ruling(self, ruling: ScriptedAnswer) -> Self {
        Self { ruling, ..self }
    }

    /// Makes this a second seat of the model that the seat at `seat_index` has.
    pub fn twin_of(self, seat_index: usize) -> Self {
        Self { twin_of: Some(seat_index), ..self }
    }
}

impl From<ScriptedAnswer> for Script {
    fn from(answer: ScriptedAnswer) -> Self {
        Self { reviews: vec![answer], ruling: ruled_quoting_guard("unsure"), twin_of: None }
    }
}

/// Returns a seat whose review is exactly `text`.
pub fn says(text: &str) -> Script {
    ScriptedAnswer::Says(text.into()).into()
}

/// Returns a seat whose every turn fails in this way.
pub fn fails(kind: FailureKind) -> Script {
    Script::from(ScriptedAnswer::Fails(kind)).ruling(ScriptedAnswer::Fails(kind))
}

/// Returns the text of a well-formed review that lists `findings`.
pub fn review_json(findings: &[Value]) -> String {
    json!({"reviewed": true, "findings": findings}).to_string()
}

/// Returns a seat whose review lists one `finding`.
pub fn finds(finding: Value) -> Script {
    says(&review_json(&[finding]))
}

/// Returns a seat whose review lists no findings.
pub fn clean() -> Script {
    says(&review_json(&[]))
}

/// Returns a finding of this `severity` on the line [`DIVISION`], as a reviewer would write it.
pub fn division(severity: &str) -> Value {
    json!({
        "title": "Division by zero in total", "severity": severity,
        "file": "stats.py", "line": 3, "evidence": DIVISION,
    })
}

/// Returns the JSON `object` with the fields of `changes` added or replaced.
pub fn with_fields(mut object: Value, changes: Value) -> Value {
    object.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    object
}

/// Returns an examiner's answer with these `rulings`, such as `{"ruling": "upheld"}`. Each is on
/// the first entry, `F1`, unless its `finding` key names another.
pub fn ruled_all(rulings: &[Value]) -> ScriptedAnswer {
    let labelled =
        rulings.iter().map(|ruling| with_fields(json!({"finding": "F1"}), ruling.clone()));
    ScriptedAnswer::Says(json!({"rulings": Vec::from_iter(labelled)}).to_string())
}

/// Returns an examiner's answer with one `ruling`, on the first entry unless it names another.
pub fn ruled(ruling: Value) -> ScriptedAnswer {
    ruled_all(&[ruling])
}

/// Returns an examiner's answer that takes `stance` on the first two entries, and quotes `quote`
/// from `file`. An empty `file` means the finding's own.
pub fn ruled_quoting(stance: &str, file: &str, quote: &str) -> ScriptedAnswer {
    let ruling = |label| json!({"finding": label, "ruling": stance, "file": file, "quote": quote});
    ScriptedAnswer::Says(json!({"rulings": [ruling("F1"), ruling("F2")]}).to_string())
}

/// Returns an examiner's answer that takes `stance` on the first two entries, and quotes [`GUARD`].
/// With `"refuted"`, that is a refutation which counts.
pub fn ruled_quoting_guard(stance: &str) -> ScriptedAnswer {
    ruled_quoting(stance, "stats.py", GUARD)
}

/// A finished review, and every turn that was asked, in order.
pub struct Played {
    pub review: Review,
    pub turns: Vec<Turn>,
}

/// Returns true if `turn` belongs to either round of the examination.
pub fn is_examination(turn: &Turn) -> bool {
    ["examination", "concession"].iter().any(|name| turn.id.step.starts_with(name))
}

/// Returns the last message of the turn's prompt, which is what the seat is being asked now.
pub fn question_in(turn: &Turn) -> &str {
    &turn.prompt.messages.last().unwrap().text
}

impl Played {
    /// Returns the review's result, with a blank summary. A re-review starts from
    /// `result().into_earlier()`.
    pub fn result(&self) -> ReviewResult {
        let summary = json!({
            "status": self.review.status(), "session_id": "", "created_at": "", "saved": false,
            "independent_models": 0, "cost": "", "elapsed_ms": 0, "notes": [],
        });
        ReviewResult::new(&self.review, serde_json::from_value(summary).unwrap(), Vec::new())
    }
}

/// Runs the review to its end, with one seat for each script. The seats are called `m0`, `m1` and
/// so on, and each is a different model unless it is a twin, which is called `m0#2`.
pub fn play(spec: Spec, scripts: &[Script]) -> Played {
    let id = |(seat_index, script): (usize, &Script)| {
        script.twin_of.map_or(format!("m{seat_index}"), |first| format!("m{first}#2"))
    };
    let ids = Vec::from_iter(scripts.iter().enumerate().map(id));

    let mut turns_taken = vec![0; ids.len()];
    play_with(spec, &ids, |turn| {
        let seat_index = ids.iter().position(|id| *id == turn.id.seat).unwrap();
        let Script { reviews, ruling, .. } = &scripts[seat_index];
        let next = &reviews[turns_taken[seat_index].min(reviews.len() - 1)];
        turns_taken[seat_index] += 1;
        if is_examination(turn) { ruling } else { next }.clone()
    })
}

/// Runs the review to its end with seats that have these `ids`, and calls `answer` for every turn.
pub fn play_with(
    spec: Spec,
    ids: &[impl AsRef<str>],
    mut answer: impl FnMut(&Turn) -> ScriptedAnswer,
) -> Played {
    let seat = |id: &str| Seat {
        source: Some(SeatModel::default()),
        ..Seat::without_provider(id, SeatRole::Panelist)
    };
    let seats: Vec<_> = ids.iter().map(|id| seat(id.as_ref())).collect();
    let mut review = Review::new(spec.into(), &seats);

    let mut log = Log::default();
    let mut asked = Vec::<Turn>::new();
    while let Err(Due { turns, lookups, .. }) = review.advance(&log, &|| false) {
        let mut entries: Vec<_> = lookups.into_iter().map(look_up).collect();
        for turn in turns {
            entries
                .push(LogEntry::Reply(turn.id.clone(), answer(&turn).reply(&turn.id.seat).into()));
            asked.push(turn);
        }
        log.0.extend(entries.into_iter().map(|entry| LogRecord { at: Duration::ZERO, entry }));
    }
    Played { review, turns: asked }
}

/// Answers a lookup as the host would. Only two kinds find anything: a check of a quote in
/// `main.py`, and reading that file whole. Every other lookup gets an empty answer.
fn look_up(lookup: Lookup) -> LogEntry {
    let mut seen = LookupAnswer::default();
    if let Lookup::Find { path, code } = &lookup
        && path == "main.py"
        && without_whitespace(CALLER).contains(code)
    {
        seen.files.push(path.clone());
        seen.lines.push((1, CALLER.into()));
    }
    if lookup == (Lookup::Whole { path: "main.py".into() }) {
        seen = LookupAnswer {
            files: vec!["main.py".into()],
            ..LookupAnswer::message(Admitted::literal(CALLER))
        };
    }
    LogEntry::Seen(lookup, seen)
}

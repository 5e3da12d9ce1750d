//! Small changes and scripted panels, for the tests of this pipeline.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Examine, Gate, LOOKUP_ROUNDS, Review, ReviewResult, Spec};
use crate::attribution::Attribution;
use crate::change::{Change, ChangedFile, Reason, diff};
use crate::chat::Finish;
use crate::failure::{Failure, FailureKind};
use crate::look::{Look, Seen, View, squeezed};
use crate::seat::model_of;
use crate::text::digest;
use crate::{Admitted, Due, Entry, Flow, Log, Part, Question, Record, Reply, Seat, Source, Turn};

pub const GUARD: &str = "    check_not_empty(rows)";
pub const DIVISION: &str = "    return sum(rows) / len(rows)";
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

/// A change in which every file of the diff is read.
pub fn change(text: &str) -> Change {
    let spans = diff::parse(text);
    let end = spans.last().map_or(0, |last| last.span.end);
    let file = |it: diff::FileSpan| ChangedFile {
        version: digest(&[&text[it.span.clone()]]),
        diff: Admitted::derived(&text[it.span]),
        path: it.path,
        old_path: it.old_path,
        ..ChangedFile::default()
    };
    let files = spans.into_iter().map(file).collect();
    Change { files, rest: Admitted::derived(&text[end..]), ..Change::default() }
}

pub fn unsent(path: &str, reason: Reason) -> ChangedFile {
    ChangedFile { path: path.into(), reason: Some(reason), ..ChangedFile::default() }
}

/// A default review of [`STATS`].
pub fn deep_spec() -> Spec {
    Spec {
        change: change(STATS),
        question: Question { view: Some(View::default()), ..Question::default() },
        lookup_rounds: LOOKUP_ROUNDS,
        gate: Gate { examine: Examine::Notable, ..Gate::default() },
        ..Spec::default()
    }
}

/// What a scripted seat does with one turn.
#[derive(Clone, Debug)]
pub enum Act {
    Says(String),
    Fails(FailureKind),
    /// The answer stops at the limit on its length.
    RunsOut(String),
    /// The connection is lost after this text.
    BreaksOff(String),
    /// The connection is lost after the first text, and the host's retry gives the second.
    Retries(String, String),
    /// Another model than the one asked for says this.
    Swapped(String),
}

impl Act {
    pub fn text(&self) -> String {
        match self {
            Self::Says(it) | Self::RunsOut(it) | Self::BreaksOff(it) | Self::Swapped(it) => {
                it.clone()
            }
            Self::Retries(_, it) => it.clone(),
            Self::Fails(_) => String::new(),
        }
    }

    fn reply(&self, seat: &str) -> Reply {
        let mut reply = Reply::new(seat, Ok(self.text().into()));
        reply.requested_model = Some(model_of(seat).into());
        match self {
            Self::Says(_) => {}
            Self::Fails(kind) => reply.answer = Err(Failure::new(*kind, "It failed.")),
            Self::RunsOut(_) => reply.finish = Finish::Length,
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

/// One seat's conduct: how it answers in its review, and how in an examination.
#[derive(Clone, Debug)]
pub struct Script {
    /// The last of them is repeated.
    reviews: Vec<Act>,
    ruling: Act,
    /// The place of an earlier seat that has the same model.
    twin_of: Option<usize>,
}

impl Script {
    pub fn then(mut self, next: Self) -> Self {
        self.reviews.extend(next.reviews);
        self
    }

    pub fn ruling(self, ruling: Act) -> Self {
        Self { ruling, ..self }
    }

    pub fn twin_of(self, place: usize) -> Self {
        Self { twin_of: Some(place), ..self }
    }
}

impl From<Act> for Script {
    fn from(act: Act) -> Self {
        Self { reviews: vec![act], ruling: rules("unsure"), twin_of: None }
    }
}

pub fn says(text: &str) -> Script {
    Act::Says(text.into()).into()
}

pub fn fails(kind: FailureKind) -> Script {
    Script::from(Act::Fails(kind)).ruling(Act::Fails(kind))
}

pub fn list(findings: &[Value]) -> String {
    json!({"reviewed": true, "findings": findings}).to_string()
}

pub fn finds(finding: Value) -> Script {
    says(&list(&[finding]))
}

pub fn clean() -> Script {
    says(&list(&[]))
}

/// A finding on the last line of [`STATS`].
pub fn division(severity: &str) -> Value {
    json!({
        "title": "Division by zero in total", "severity": severity,
        "file": "stats.py", "line": 3, "evidence": DIVISION,
    })
}

/// `object` with the fields of `changes`.
pub fn with(mut object: Value, changes: Value) -> Value {
    object.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    object
}

/// Each ruling is on the first entry, unless it names another.
pub fn ruled_all(rulings: &[Value]) -> Act {
    let labelled = rulings.iter().map(|ruling| with(json!({"finding": "F1"}), ruling.clone()));
    Act::Says(json!({"rulings": Vec::from_iter(labelled)}).to_string())
}

pub fn ruled(ruling: Value) -> Act {
    ruled_all(&[ruling])
}

pub fn quoting(stance: &str, file: &str, quote: &str) -> Act {
    let ruling = |label| json!({"finding": label, "ruling": stance, "file": file, "quote": quote});
    Act::Says(json!({"rulings": (["F1", "F2"].map(ruling))}).to_string())
}

/// A ruling on the first two entries. A refutation quotes [`GUARD`].
pub fn rules(stance: &str) -> Act {
    quoting(stance, "stats.py", GUARD)
}

/// A finished review, and every turn that it took.
pub struct Played {
    pub review: Review,
    pub turns: Vec<Turn>,
}

pub fn is_examination(turn: &Turn) -> bool {
    ["examination", "concession"].iter().any(|name| turn.id.step.starts_with(name))
}

/// The last message of a turn.
pub fn question_in(turn: &Turn) -> &str {
    &turn.prompt.messages.last().unwrap().text
}

impl Played {
    pub fn result(&self) -> ReviewResult {
        let summary = json!({
            "status": self.review.status(), "session_id": "", "created_at": "", "saved": false,
            "independent_models": 0, "cost": "", "elapsed_ms": 0, "notes": [],
        });
        ReviewResult::new(&self.review, serde_json::from_value(summary).unwrap(), Vec::new())
    }
}

/// Runs the review to its end. The seats are called `m0`, `m1` and so on.
pub fn play(spec: Spec, scripts: &[Script]) -> Played {
    let id = |(place, script): (usize, &Script)| {
        script.twin_of.map_or(format!("m{place}"), |first| format!("m{first}#2"))
    };
    let ids = Vec::from_iter(scripts.iter().enumerate().map(id));
    let mut turns_taken = vec![0; ids.len()];
    play_with(spec, &ids, |turn| {
        let place = ids.iter().position(|id| *id == turn.id.seat).unwrap();
        let Script { reviews, ruling, .. } = &scripts[place];
        let next = &reviews[turns_taken[place].min(reviews.len() - 1)];
        turns_taken[place] += 1;
        if is_examination(turn) { ruling } else { next }.clone()
    })
}

/// Runs the review to its end, with `answer` for every turn of the seats that have these `ids`.
pub fn play_with(
    spec: Spec,
    ids: &[impl AsRef<str>],
    mut answer: impl FnMut(&Turn) -> Act,
) -> Played {
    let seat =
        |id: &str| Seat { source: Some(Source::default()), ..Seat::unsourced(id, Part::Panelist) };
    let seats: Vec<_> = ids.iter().map(|id| seat(id.as_ref())).collect();
    let mut review = Review::new(spec.into(), &seats);
    let mut log = Log::default();
    let mut asked = Vec::<Turn>::new();
    while let Err(Due { turns, looks, .. }) = review.advance(&log, &|| false) {
        let mut entries: Vec<_> = looks.into_iter().map(look_up).collect();
        for turn in turns {
            entries.push(Entry::Reply(turn.id.clone(), answer(&turn).reply(&turn.id.seat).into()));
            asked.push(turn);
        }
        log.0.extend(entries.into_iter().map(|entry| Record { at: Duration::ZERO, entry }));
    }
    Played { review, turns: asked }
}

fn look_up(look: Look) -> Entry {
    let mut seen = Seen::default();
    if let Look::Find { path, code } = &look
        && path == "main.py"
        && squeezed(CALLER).contains(code)
    {
        seen.files.push(path.clone());
        seen.lines.push((1, CALLER.into()));
    }
    if look == (Look::Whole { path: "main.py".into() }) {
        seen = Seen { files: vec!["main.py".into()], ..Seen::saying(Admitted::literal(CALLER)) };
    }
    Entry::Seen(look, seen)
}

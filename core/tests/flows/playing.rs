//! Plays the host's part in a run: asks a script for each turn that is due, and logs the replies.
//!
//! ```text
//! let played = play(spec, panel(&MODELS), |turn| says("Use Postgres."));
//! assert_eq!(played.flow().status(), Status::Complete);
//! ```

use std::time::Duration;

use brainstorm_core::attribution::Attribution;
use brainstorm_core::chat::Finish;
use brainstorm_core::failure::{Failure, FailureKind};
use brainstorm_core::*;

/// The ids of the usual panel's seats. [`play`] labels them `Participant A`, `B` and `C`.
pub const MODELS: [&str; 3] = ["alpha", "beta", "gamma"];

/// Creates a seat that a provider's model fills. The model is `id`, without any `#2`.
pub fn model_seat(id: &str, role: SeatRole) -> Seat {
    Seat { source: Some(SeatModel::default()), ..Seat::without_provider(id, role) }
}

/// Creates one panelist's seat for each of `ids`.
pub fn panel(ids: &[&str]) -> Vec<Seat> {
    ids.iter().map(|id| model_seat(id, SeatRole::Panelist)).collect()
}

/// Creates a question that has only a `topic`.
pub fn question(topic: &'static str) -> Question {
    Question { topic: Admitted::literal(topic), ..Question::default() }
}

/// Returns a whole answer. [`Played::advance`] fills in its seat and its model.
pub fn says(text: &str) -> Reply {
    Reply::new("", Ok(text.into()))
}

/// Returns a failure whose message is `It failed.`
pub fn fails(kind: FailureKind) -> Reply {
    Reply::new("", Err(Failure::new(kind, "It failed.")))
}

/// Returns an answer that stopped at the limit on its length.
pub fn cut_off(text: &str) -> Reply {
    Reply { finish: Finish::Length, ..says(text) }
}

/// Returns `reply` as given by `model`, which is not the model that was asked.
pub fn served_by(model: &str, reply: Reply) -> Reply {
    Reply { served_model: Some(model.into()), attribution: Attribution::Mismatch, ..reply }
}

/// Returns the last message of the turn's prompt, which is what the seat is being asked now.
pub fn task_in(turn: &Turn) -> &str {
    &turn.prompt.messages.last().unwrap().text
}

/// Returns all the text of the turn's prompt, including the system text.
pub fn prompt_of(turn: &Turn) -> String {
    Vec::from_iter(turn.prompt.texts()).join("\n")
}

#[track_caller]
pub fn assert_contains(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "`{piece}` is missing from:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(!text.contains(piece), "`{piece}` is in:\n{text}");
    }
}

/// A run with its flow's state, and every turn that a model was asked, in order.
pub struct Played {
    pub run: Run,
    pub outcome: Outcome,
    pub turns: Vec<Turn>,
}

/// Starts a run and calls `script` for each model's turn, until the run ends or needs the editor.
pub fn play(spec: impl Into<Spec>, seats: Vec<Seat>, script: impl Fn(&Turn) -> Reply) -> Played {
    let mut played = Played::start(spec, seats);
    played.advance(script);
    played
}

impl Played {
    /// Creates a run in which nothing has been asked yet. All seats but a judge's are labelled in
    /// their order, so that a test can name the labels.
    pub fn start(spec: impl Into<Spec>, mut seats: Vec<Seat>) -> Self {
        let labelled = seats.iter_mut().filter(|seat| seat.part != SeatRole::Judge);
        for (seat, letter) in labelled.zip('A'..) {
            seat.label = format!("Participant {letter}");
        }
        let run = Run {
            id: "run".into(),
            created_at: "2026-01-01T00:00:00.000Z".into(),
            spec: spec.into(),
            seats,
            max_cost_usd: None,
            origin: Default::default(),
            log: Log::default(),
        };
        Self { outcome: Outcome::start(&run.spec, &run.seats), run, turns: Vec::new() }
    }

    /// Calls `script` for each model's turn, until the run ends or needs the editor.
    pub fn advance(&mut self, script: impl Fn(&Turn) -> Reply) {
        while let Err(due) = self.outcome.advance(&self.run.log)
            && !due.turns.is_empty()
        {
            for turn in due.turns {
                let mut reply = script(&turn);
                reply.id = turn.id.seat.clone();
                reply.requested_model = Some(model_of(&turn.id.seat).into());
                self.log(LogEntry::Reply(turn.id.clone(), reply.into()));
                self.turns.push(turn);
                assert!(self.turns.len() < 500, "the flow never ends");
            }
        }
    }

    /// Appends `entry` to the log, without advancing the flow.
    pub fn log(&mut self, entry: LogEntry) {
        self.run.log.push(LogRecord { at: Duration::ZERO, entry });
    }

    /// Returns the turns that the editor owes.
    pub fn editors_turns(&self) -> Vec<Turn> {
        self.outcome.editors_turns(&self.run.log)
    }

    pub fn flow(&self) -> &dyn Flow {
        self.outcome.flow()
    }

    /// Returns the flow's state. Panics if the run is of another flow than `F`.
    pub fn state<F: Flow>(&self) -> &F {
        self.outcome.as_flow().unwrap()
    }

    /// Returns the flow's notes, one to a line.
    pub fn notes(&self) -> String {
        self.flow().notes().join("\n")
    }

    /// Returns the turns that `seat` was asked, in order.
    pub fn turns_of(&self, seat: &str) -> Vec<&Turn> {
        self.turns.iter().filter(|turn| turn.id.seat == seat).collect()
    }

    pub fn last_turn(&self) -> &Turn {
        self.turns.last().unwrap()
    }
}

//! The engine: the one loop that asks the turns which a flow says are due, and logs each reply.
//!
//! `drive` is the loop, and a [`Session`] is the run that it works on. `turn` asks one provider's
//! model with its deadline and retries, `budget` enforces cost limits, `lookups` answers lookups,
//! and `hosted` hands turns to the editor's subagents.
//!
//! Dropping a future from here cancels the work: connections close and CLIs end. The engine must
//! not know which front end started a run, how it was planned, or how its result is shown.

mod budget;
mod conversation;
mod cut_input;
mod drive;
mod estimate;
pub mod heavy;
pub mod hosted;
mod lookups;
mod masking;
mod price;
mod session;
mod tailor;
mod tries;
mod turn;

use std::sync::Arc;

use brainstorm_core::{Reply, TurnId};

use self::budget::Budget;
pub use self::drive::drive;
pub use self::estimate::Estimate;
pub use self::masking::{any_has_secret, mask_editors_entry};
pub use self::session::{Saving, Session};
pub use self::tailor::{mask_secrets, tailor};
pub use self::turn::can_chat;

/// A report of progress, which the engine sends to the front end while models work.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    /// A new step has begun, such as `Round 2 of 3`.
    Stage(&'a str),
    /// Something that the user should know before a call is made.
    Warning(&'a str),
    /// The run has grown so large that making its result takes a while.
    Large,
    /// A turn is being put to a provider's model.
    Started(&'a TurnId),
    /// A turn's answer is streaming in, and has reached these sizes.
    Received { turn: &'a TurnId, answer_bytes: u64, reasoning_bytes: u64 },
    /// The next piece of an answer's text, with keys masked. If `replaces` is true, the pieces
    /// before it are to be discarded.
    Text { turn: &'a TurnId, piece: &'a str, replaces: bool },
    /// A turn has ended, and its reply is in the log.
    Finished(&'a TurnId, &'a Reply),
}

/// The callback through which a front end receives each [`Event`].
pub type Listener = Arc<dyn Fn(Event<'_>) + Send + Sync>;

/// The context that provider turns and hosted turns share when they start together.
#[derive(Clone, Copy)]
struct Batch<'a> {
    run_id: &'a str,
    listener: &'a Listener,
    budget: &'a Budget<'a>,
    /// Whether a terminal shows the answers as they are written.
    is_live: bool,
    /// How many paid turns are under way, including these. They share what is left of a budget.
    turns_under_way: usize,
    /// Whether an earlier answer has a key-shaped string, which these prompts may quote.
    may_quote_secret: bool,
}

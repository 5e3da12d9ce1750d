//! The core of brainstorm: it decides what models are asked, and what their answers amount to.
//!
//! A [`Run`] is plain data: a [`Spec`] that says what to do, the [`Seat`]s that do it, and a
//! [`Log`] of the replies so far. A [`Flow`] reads the log and says which turns are [`Due`]. The
//! host asks those turns and appends the replies, until the flow is done. Replaying a stored log
//! therefore gives the same [`Outcome`] again.
//!
//! This crate must not know how a model is reached. It never waits, reads a clock, or touches a
//! file or a socket. docs/contributing/architecture.md has the map of the whole project.

mod admitted;
pub mod attribution;
pub mod audition;
pub mod ballot;
pub mod change;
pub mod chat;
pub mod cost;
pub mod failure;
pub mod flow;
pub mod labels;
pub mod limits;
mod log;
pub mod lookup;
pub mod name;
pub mod parse;
mod question;
mod reply;
pub mod result;
mod retry;
mod run;
mod seat;
mod step;
pub mod tally;
pub mod text;
pub mod vendor;

pub use admitted::Admitted;
pub use flow::{Flow, IsStopped, Outcome, Spec};
pub use log::{Log, LogEntry, LogRecord, TurnId};
pub use question::{Question, TextFile};
pub use reply::Reply;
pub use retry::{RetrySetback, SetAside};
pub use run::Run;
pub use seat::{EDITORS_MODEL, Seat, SeatModel, SeatRole, model_of};
pub use step::{Due, Step, TimeLimit, Turn};

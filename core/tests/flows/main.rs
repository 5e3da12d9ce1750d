//! Runs every flow but the review in memory, with scripted models, through the core's public API.
//!
//! The review has its own tests, in `src/flow/review`. These tests must not know how a model is
//! reached, or how a report looks.

mod ask;
mod ballots;
mod consensus;
mod critique;
mod debate;
mod editor_turns;
mod long_form;
mod playing;

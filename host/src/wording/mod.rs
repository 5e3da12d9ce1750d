//! The sentences that reports and a pull request's comments share, so that both say the same.
//!
//! This module works from a finished result. It must not know which report or forge will show the
//! text, or how the run was made.

pub mod cost;
pub mod fates;
pub mod finding;
pub mod reply;

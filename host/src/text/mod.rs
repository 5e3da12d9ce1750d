//! The core's helpers for text, with a `markdown` that knows the lines of our reports.

pub mod markdown;

pub use brainstorm_core::text::*;

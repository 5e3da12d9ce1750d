//! End-to-end tests: each drives the real binary and the real components.

#![expect(clippy::disallowed_methods, reason = "the bans are for the product, and not its tests")]

pub mod audition;
mod clis;
mod config;
mod counting;
mod credentials;
mod debate;
mod deliberation;
mod docs;
mod editors;
mod engine;
#[cfg(target_os = "linux")]
mod guides;
mod history;
mod hosted;
mod html;
mod layers;
mod live;
mod models;
mod packaging;
mod plugins;
mod privacy;
mod review;
mod snapshots;
#[cfg(target_os = "linux")]
mod terminal;
#[cfg(windows)]
mod windows;
mod wire;

/// The binary under test.
pub const BINARY: &str = env!("CARGO_BIN_EXE_brainstorm");

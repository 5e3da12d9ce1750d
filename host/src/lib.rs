//! The `brainstorm` program: debates, code reviews and consensus across models.
//!
//! This crate is the host, which does all the I/O around the core's flows. It knows no provider's
//! wire format, since those are in the adapters. docs/contributing/architecture.md maps the
//! modules.

mod app;
mod atomic;
mod cli;
mod comments;
mod compat;
mod config;
mod credentials;
mod dismissals;
mod download;
mod engine;
mod forge;
mod http;
mod lenient;
mod limits;
mod mcp;
mod models;
mod net;
mod plugin;
mod process;
mod providers;
mod report;
mod results;
mod roster;
mod setup;
#[doc(hidden)]
pub mod skills;
mod store;
mod text;
mod todos;
mod wording;

use brainstorm_core::failure;
use brainstorm_project::secret;
pub use cli::main;

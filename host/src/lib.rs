//! Debates, code reviews and consensus across models. docs/contributing/architecture.md maps the modules.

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

//! The MCP front end, which serves the tools over stdio or HTTP.
//!
//! A call passes through `server` (the protocol), `dispatch` (its arguments and its job) and a
//! handler in `tools`, which asks `app` for a run and returns its report.
//!
//! This module must not know the terminal's commands or the older servers' tools, which `cli` hands
//! it as plain [`Tool`]s. It counts no votes and decides no verdict.

mod arguments;
mod call;
mod call_log;
mod caller;
mod dispatch;
mod hosting;
pub mod http;
mod http_auth;
mod jobs;
mod line_guard;
mod nesting;
mod output;
mod oversized;
mod prompts;
mod schemas;
mod server;
mod service;
mod stdio;
mod tasks;
mod tool;
mod tools;
mod utf8_repair;
mod waiting;

pub use call::Call;
pub use caller::{Caller, Privilege};
pub use output::ToolOutput;
pub use server::Server;
pub use service::Service;
pub use stdio::serve_stdio;
pub use tool::{Effects, NoArguments, Pace, Tool};
pub use tools::tools;

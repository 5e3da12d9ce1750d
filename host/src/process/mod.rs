//! Child processes: the only code that starts an agent CLI or a key command.
//!
//! A [`Template`] says what may run, a [`ProcessGrant`] adds one provider's settings, and a
//! [`CliCall`] supplies the texts. Dropping the resulting [`Child`] ends its whole process tree,
//! and so does the death of this process.
//!
//! This module must not know about adapters, wire formats, runs or how providers are configured. It
//! is handed a finished grant.

#![cfg_attr(unix, expect(clippy::disallowed_methods, reason = "programs start here"))]

mod arguments;
mod child;
mod denial;
mod environment;
mod folders;
mod grant;
mod launch;
mod npm_shim;
mod placeholders;
mod probes;
mod readable;
mod reads;
#[cfg(windows)]
mod removal;
mod sandbox;
mod template;
mod tree;
mod user_programs;
mod user_settings;

pub use child::{Child, Output};
pub use environment::{
    Assignments, USER_CONTEXT_VARIABLES, is_nested, names_a_secret, referenced_variable,
};
pub use grant::{CliCall, ProcessGrant};
pub use readable::{PrivateFolders, interpreter};
pub use sandbox::{Confinement, Limits};
pub use template::{PromptVia, Template};
pub use tree::run_if_helper;
pub use user_programs::{find_program, run_user_program};

/// Waits, on Windows, until the scratch folders have been removed. Call this last in `main`, once
/// the runtime has been told to drop its tasks. On Unix it does nothing, since each supervisor
/// outlives this process and cleans up by itself.
pub fn finish_cleanup() {
    #[cfg(windows)]
    removal::wait_for_all();
}

/// Waits until another CLI may run, and returns a permit to hold for the length of the call. The
/// number of CLIs is limited because each takes a few hundred megabytes.
pub async fn acquire_cli_slot() -> impl Send {
    const CLIS_AT_ONCE: usize = 16;
    static SLOTS: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(CLIS_AT_ONCE);
    SLOTS.acquire().await
}

//! The work behind the set-up commands: finding models for a panel, installing the server in
//! editors, generating CI workflows, editing our own JSON files, and the checks of `doctor`.
//!
//! This module must not know the terminal: it prints nothing and asks nothing, and `cli` hands it
//! the argument parser that it needs. It starts no run.

pub mod ci;
mod client;
pub mod discovery;
pub mod doctor;
mod edit;
mod entry;
mod install;
pub mod json_file;
pub mod settings_file;
mod skill_files;
mod skill_users;
mod variables;

pub use client::Client;
pub use install::{InstallOptions, Installer};

//! Setting up editors and CI, and checking the set-up.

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

//! Turns a participant's name, such as `openai:gpt-4o`, into an adapter with its settings and its
//! grant.
//!
//! The [`Registry`] lists the providers and resolves names. The [`Factory`] builds each
//! [`Provider`] from a config entry, and `trust` decides what an entry that the user didn't write
//! may be granted.
//!
//! This module must not know about runs, flows, reports or the front ends, nor about any vendor's
//! wire format.

mod allowed;
mod api;
mod billing;
pub mod cli;
mod clouds;
mod connection;
mod default_panel;
mod factory;
mod ollama;
mod participant;
pub mod presets;
mod project;
mod provider;
mod registry;
mod resolve;
mod slot;
pub mod trust;

pub use factory::Factory;
pub use participant::{Participant, learn_keys};
pub use presets::PRESETS;
pub use provider::Provider;
pub use registry::Registry;
pub use resolve::NoProvider;

//! Decides about providers that the user did not write down themselves: what each would be granted,
//! and whether the user has approved that. docs/concepts/trust.md states the rules.
//!
//! A [`Proposal`] is such a provider before it is approved. It comes from the `add_provider` tool,
//! from a plugin or from a project's config file.
//!
//! This module never asks the user anything. It must not know about the terminal or MCP, whose
//! front ends do the asking.

mod approvals;
mod description;
mod difference;
mod display;
mod installed;
mod plugin_file;
mod project;
mod proposal;
mod records;
mod request;
mod spelling;
mod terms;
mod trial;
mod upgrade;
mod widening;

pub use approvals::{Approval, Approvals};
pub use display::{shell_word, visible};
pub use installed::{InstalledPlugin, PluginStore};
pub use plugin_file::{PluginFile, ThirdPartyAdapter};
pub use project::ConfigReview;
pub use proposal::Proposal;
pub use request::{ProviderRequest, reviewable};
pub use trial::{Sample, TrialGrade, run_trials};
pub use upgrade::EndpointPolicy;

//! Providers that the user did not write down themselves: what each would be granted, and whether
//! the user has approved that. docs/trust.md states the rules.

mod approvals;
mod difference;
mod display;
mod installed;
mod plugin_file;
mod project;
mod proposal;
mod records;
mod request;
mod review;
mod spelling;
mod terms;
mod trial;
mod upgrade;
mod widening;

pub use approvals::{Approval, Approvals};
pub use display::{shell_word, visible};
pub use installed::{Installed, Plugins};
pub use plugin_file::{PluginFile, ThirdParty};
pub use project::ConfigReview;
pub use proposal::Proposal;
pub use request::{Request, reviewable};
pub use trial::{Sample, Standing, trials};
pub use upgrade::Endpoint;

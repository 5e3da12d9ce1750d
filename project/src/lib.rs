//! The user's project: git, files, lookups and rule files.
//!
//! Everything here blocks, and reads only below a workspace's roots. It knows no config, model or
//! protocol. All text that it hands out has been through [`admit`].

pub mod admit;
mod attributes;
mod blobs;
mod change;
mod files;
mod git;
mod kept_back;
mod lookups;
mod notes;
mod repository;
mod revisions;
mod rules;
pub mod secret;
mod tree;
mod walk;
mod workspace;

pub use change::{Admission, NothingToReview, SizeLimit, TooLarge, given_change};
pub use files::Gathered;
pub use git::repository_of;
pub use repository::Repository;
pub use revisions::{Revisions, Sides};
pub use tree::Tree;
pub use walk::list;
pub use workspace::{Project, Workspace, slashed, without_dots};

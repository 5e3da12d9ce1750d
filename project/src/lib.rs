//! Reads the user's project for brainstorm: git changes, named files, lookups and rule files. It
//! also applies fixes, and finds audition cases in the history.
//!
//! Everything here does blocking I/O, and reads only below a workspace's roots or at paths that the
//! user typed. It knows no config, model or protocol. All text that it hands out for a prompt has
//! been through [`admit`], which holds the policy on what may be sent.

pub mod admit;
mod attributes;
mod audition;
mod blobs;
mod branch;
mod change;
mod copy;
mod files;
mod fixes;
mod git;
mod kept_back;
mod lookups;
mod notes;
mod repository;
mod revisions;
mod rules;
mod screen;
pub mod secret;
#[cfg(test)]
mod testing;
mod tree;
mod walk;
mod workspace;

pub use audition::{CaseSearch, FoundCases};
pub use branch::branch_of;
pub use change::{Admission, NothingToReview, SizeLimit, TooLarge, given_change};
pub use copy::{ProjectCopy, check_copy_size};
pub use files::GatheredFiles;
pub use fixes::{FixRefusal, Fixes};
pub use git::repository_of;
pub use notes::Notes;
pub use repository::{Remote, Repository};
pub use revisions::{ReviewedSides, Revisions, Sides};
pub use tree::Tree;
pub use walk::list;
use workspace::repository_tops;
pub use workspace::{
    Project, Workspace, folders_up_to_top, in_real_folder, is_executable, project_of,
    repository_top, slashed, without_dots,
};

//! The admit step of a review: from git or from a caller's text to a [`Change`], in which every
//! path has its fate. [`crate::admit`] decides the fates. This module knows nothing of models,
//! prompts or verdicts.

mod gather;
mod given;
mod given_rules;
mod history;
mod listing;
mod loose_diff;
mod own_results;
mod secret_check;
mod sides;
mod size_limit;
mod uncommitted;

use std::fmt;

use brainstorm_core::change::Change;
use brainstorm_core::lookup::LookupScope;

pub use self::given::given_change;
pub use self::size_limit::{SizeLimit, TooLarge};

/// A change from git, with the files that its reviewers may look into.
pub struct Admission {
    pub change: Change,
    /// The files that lookups may reach.
    pub view: LookupScope,
    /// Notes for the user on which versions were compared. No model is sent these.
    pub notes: Vec<String>,
}

impl Admission {
    /// Fails if the change has neither a file nor a secret.
    pub fn check_not_empty(&self) -> Result<(), NothingToReview> {
        let is_empty = self.change.files.is_empty() && self.change.secrets.is_empty();
        if is_empty { Err(NothingToReview(self.notes.clone())) } else { Ok(()) }
    }
}

/// The error for a change with no paths. It holds the notes on what was compared.
#[derive(Debug)]
pub struct NothingToReview(Vec<String>);

impl fmt::Display for NothingToReview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("There are no changes to review.")?;
        self.0.iter().try_for_each(|note| write!(f, " {}.", note.trim_end_matches('.')))
    }
}

impl std::error::Error for NothingToReview {}

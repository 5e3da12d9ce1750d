//! Says where a review's change comes from, and picks the change when the caller names none.

use brainstorm_core::change::Change;
use brainstorm_project::{Repository, Revisions};

use crate::dismissals;

/// Where a review's change comes from.
pub enum ChangeSource {
    /// The text of a diff that the caller supplied.
    Given(String),
    Git(Revisions),
    /// The caller named no change, so it is whatever they are working on.
    CurrentWork,
    /// A diff that was given to an earlier run, which has already parsed and masked it.
    Stored(Box<Change>),
}

impl ChangeSource {
    /// Returns the command-line arguments that name this change.
    pub fn arguments(&self) -> Vec<String> {
        match self {
            Self::Given(_) => vec!["-".into()],
            Self::Git(revisions) => arguments(revisions),
            Self::CurrentWork | Self::Stored(_) => Vec::new(),
        }
    }
}

/// Returns the command-line arguments that name `revisions`.
fn arguments(revisions: &Revisions) -> Vec<String> {
    match revisions {
        Revisions::Working => vec!["working".into()],
        Revisions::Staged => vec!["--staged".into()],
        Revisions::Range(range) => vec![range.clone()],
        Revisions::AsReviewed(_) => Vec::new(),
        Revisions::Branch(base, to) => {
            let to = to.as_deref().map(arguments).unwrap_or_default();
            [to, vec!["--base".into(), base.clone()]].concat()
        }
    }
}

/// Chooses what to review when the caller names no change: whatever is uncommitted, or else the
/// branch. `notes` gets a sentence if the branch is chosen.
///
/// `earlier_base` is set in a re-review of a branch. That stays a review of the branch, so that the
/// fixes are read with the rest.
pub fn current_work(
    repository: &Repository,
    earlier_base: Option<String>,
    notes: &mut Vec<String>,
) -> anyhow::Result<Revisions> {
    // Dismissing a finding must not turn the next review into one of that file alone.
    let has_edits = repository.has_uncommitted(&[dismissals::PATH])?;
    if let Some(base) = earlier_base {
        let what = if has_edits {
            "The branch and its uncommitted changes were"
        } else {
            "The branch was"
        };
        notes.push(format!("{what} reviewed against `{base}`, as in the earlier review."));
        return Ok(Revisions::Branch(base, has_edits.then(|| Revisions::Working.into())));
    }
    let base = if has_edits { None } else { repository.likely_base() };
    let Some(base) = base else { return Ok(Revisions::Working) };
    notes.push(format!(
        "Nothing is uncommitted, so the branch was reviewed against `{base}`. To compare with \
         another branch, use `--base`."
    ));
    Ok(Revisions::Branch(base, None))
}

//! The type of all text from a project or a caller that a prompt may hold.

use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Text that the policy on what may be sent has let through, with its secrets masked.
///
/// Prompts take questions, diffs, files, rules and lookups only as this type. The policy lives in the
/// `project` crate's `admit` module, and `clippy.toml` bans [`Admitted::unchecked`] everywhere else.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Admitted(Arc<str>);

impl Admitted {
    /// Takes the caller's word that `text` may be sent.
    pub fn unchecked(text: impl Into<Arc<str>>) -> Self {
        Self(text.into())
    }

    /// Words of our own, which are part of the program and so hold nothing of a user's.
    pub fn literal(text: &'static str) -> Self {
        Self(text.into())
    }

    /// Text that the core has put together from admitted pieces.
    pub(crate) fn derived(text: impl Into<Arc<str>>) -> Self {
        Self(text.into())
    }
}

impl From<Admitted> for Arc<str> {
    fn from(admitted: Admitted) -> Self {
        admitted.0
    }
}

impl Deref for Admitted {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

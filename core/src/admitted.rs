//! [`Admitted`] is the only type in which a prompt takes text from a project or a caller.
//!
//! This module must not know the policy on what may be sent, only that the policy was applied.

use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Text that the policy on what may be sent has let through, with its secrets masked.
///
/// Prompts take questions, diffs, files, rules and lookups only as this type. The policy lives in
/// the `project` crate's `admit` module, and `clippy.toml` bans [`Admitted::unchecked`] everywhere
/// else.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Admitted(Arc<str>);

impl Admitted {
    /// Wraps `text` without any check. The caller must have applied the policy to it.
    pub fn unchecked(text: impl Into<Arc<str>>) -> Self {
        Self(text.into())
    }

    /// Wraps a string that is compiled into the program, and so holds nothing of a user's.
    pub fn literal(text: &'static str) -> Self {
        Self(text.into())
    }

    /// Wraps text that the core has put together from pieces that were already admitted.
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

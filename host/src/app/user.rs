//! Whom an app works for.

use std::path::{Path, PathBuf};

use crate::store::Holding;

/// No token can have this name.
const ANONYMOUS: &str = "(single token)";

/// Each user sees only its own sessions.
#[derive(Clone, Debug, PartialEq)]
pub enum User {
    Local,
    /// Anyone with the server's single token.
    Anonymous,
    Named(Holding),
}

impl User {
    /// Empty for the user of this machine.
    pub fn name(&self) -> &str {
        match self {
            Self::Local => "",
            Self::Anonymous => ANONYMOUS,
            Self::Named(holding) => &holding.name,
        }
    }

    /// A file or folder of the older servers' tools. Each named token has its own beside it.
    pub fn own(&self, shared: &Path) -> PathBuf {
        let Self::Named(holding) = self else { return shared.to_owned() };
        let name = shared.file_name().unwrap_or_default().to_string_lossy();
        shared.with_file_name(format!("token-{}.{name}", holding.name))
    }
}
